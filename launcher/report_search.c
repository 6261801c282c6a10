/* The report of a search. */
#include "launcher/report.h"

static void print_csv(const pod_page *page)
{
    static const char *const paths[] = {"time_s",         "tokens_per_s",   "mfu",
                                        "time.network_s", "hbm_peak_bytes", "fits",
                                        "bound",          "recipe.mesh",    "maxtext"};
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "time_s\ttokens_per_s\tmfu\tnetwork_s\thbm_peak_"
                          "bytes\tfits\tbound\tmesh\tmaxtext\tcommand");
    FOR_EACH_ENTRY (plan, page->report, "plans") {
        pod_table_start_row(&table);
        for (int i = 0; i < POD_COUNT(paths); i++)
            pod_table_cell(&table, pod_json_text(plan, paths[i]));
        pod_table_cell(&table, pod_show_command(page, plan, "args"));
    }
    pod_table_print_csv(&table, page->out);
}

static void print_plans(const pod_page *page)
{
    pod_table table = {.arena = page->arena};
    bool has_tokens = pod_json_at(page->report, "tokens_per_s");
    pod_table_row(&table, "\ttime\t%sMFU\tnetwork\tHBM\tplan", has_tokens ? "tokens/s\t" : "");
    FOR_EACH_ENTRY (plan, page->report, "plans") {
        pod_table_row(&table, "%d\t%s", table.rows.count, pod_show_seconds(page, plan, "time_s"));
        if (has_tokens)
            pod_table_cell(&table, pod_show_amount(page, plan, "tokens_per_s"));
        pod_table_cell(&table, pod_show_percent(page, plan, "mfu"));
        pod_table_cell(&table, pod_show_seconds(page, plan, "time.network_s"));
        pod_table_cell(&table, pod_show_bytes(page, plan, "hbm_peak_bytes"));
        pod_table_cell(&table, pod_format(page->arena, "%s%s", pod_json_text(plan, "choice"),
                                          pod_json_real(plan, "fits") ? "" : "  (does not fit)"));
    }
    pod_table_print(&table, page->out);
}

static void print_cost(const pod_page *page)
{
    json_object *report = page->report;
    if (pod_json_at(report, "usd_per_million_tokens"))
        fprintf(page->out, "\nThe first costs $%s a million tokens, at $%.2f a chip-hour\n",
                pod_show_amount(page, report, "usd_per_million_tokens"),
                pod_json_real(report, "price.usd_per_chip_hour"));
    if (pod_json_at(report, "budget"))
        fprintf(page->out, "  %s tokens take %s days and %s chip-hours%s%s\n",
                pod_show_amount(page, report, "budget.tokens"),
                pod_show_amount(page, report, "budget.days"),
                pod_show_amount(page, report, "budget.chip_hours"),
                pod_json_at(report, "budget.usd") ? ", for $" : "",
                pod_json_at(report, "budget.usd") ? pod_show_amount(page, report, "budget.usd")
                                                  : "");
}

static void print_the_rest(const pod_page *page)
{
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "%s\tplans that were timed", pod_json_text(page->report, "search.timed"));
    FOR_EACH_ENTRY (reject, page->report, "rejected") {
        const char *example = pod_json_text(reject, "example");
        pod_table_row(&table, "%s\t%s%s%s", pod_json_text(reject, "count"),
                      pod_json_text(reject, "reason"), *example ? ", such as " : "", example);
    }
    bool is_complete = pod_json_real(page->report, "search.is_complete") != 0;
    if (!is_complete)
        pod_table_row(
            &table, "%s\tplans that looked worse, and were not tried; a larger --budget tries more",
            pod_json_text(page->report, "search.untried"));
    fprintf(page->out, "\nSearched%s\n", is_complete ? ", leaving no plan that could win" : "");
    pod_table_print(&table, page->out);
}

static void print_to_paste(const pod_page *page, const char *title, const char *text)
{
    if (*text)
        fprintf(page->out, "\n%s\n%s\n", title, text);
}

void pod_print_search(const pod_page *page, const pod_request *request)
{
    if (pod_option_value(request, POD_OPT_CSV)) {
        print_csv(page);
        return;
    }
    json_object *best = pod_json_at(page->report, "plans.0");
    pod_print_pod(page);
    fprintf(page->out, "\nPlans to %s %s, best first\n",
            request->command == POD_MATMUL ? "shard" : pod_command_names[request->command],
            pod_json_text(page->report, "program"));
    print_plans(page);
    print_cost(page);
    fputs("\nWhy the first\n", page->out);
    FOR_EACH_ENTRY (reason, page->report, "why")
        fprintf(page->out, "  %s\n", pod_json_text(reason, ""));
    print_the_rest(page);
    print_to_paste(page, "To run it here:", pod_show_command(page, best, "args"));
    print_to_paste(page, "In MaxText:", pod_json_text(best, "maxtext"));
    print_to_paste(page, "In JAX:", pod_json_text(best, "jax"));
}
