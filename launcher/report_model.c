/* The report of train, prefill and decode. */
#include "launcher/report.h"

#include "base/units.h"

#include <string.h>

/* Of the HBM in use, or of the work: what takes less is left to --json. */
#define NOTABLE_SHARE 0.002

/* "70.6 B", as people count parameters and tokens. */
static char *show_many(const pod_page *page, json_object *root, const char *path)
{
    static const char *const suffixes[] = {"", " k", " M", " B", " T"};
    double count = pod_json_real(root, path);
    int thousands = 0;
    for (; count >= 999.5 && thousands + 1 < POD_COUNT(suffixes); thousands++)
        count /= 1000;
    return pod_format(page->arena, count < 999.5 ? "%.3g%s" : "%.0f%s", count, suffixes[thousands]);
}

static char *show_list(const pod_page *page, const char *before, const char *path)
{
    pod_strings items = pod_json_texts(page->arena, page->report, path);
    return pod_format(page->arena, "%s%s", items.count ? before : "",
                      pod_join(page->arena, &items, ","));
}

static void print_job(const pod_page *page)
{
    json_object *report = page->report, *recipe = pod_json_at(report, "recipe");
    bool is_sparse = pod_json_real(report, "active_params") < pod_json_real(report, "params");
    fprintf(page->out, "%s %s: %s parameters%s\n", pod_json_text(report, "command"),
            pod_json_text(report, "model.name"), show_many(page, report, "params"),
            is_sparse ? pod_format(page->arena, ", of which a token meets %s",
                                   show_many(page, report, "active_params"))
                      : "");
    fprintf(page->out, "Batch: %s of %s; %s matmuls, %s weights, ",
            pod_show_count(page, recipe, "batch", "sequence"),
            pod_show_count(page, recipe, "seq", "token"), pod_json_text(recipe, "dtype"),
            pod_json_text(recipe, "param_dtype"));
    if (pod_json_at(recipe, "remat"))
        fprintf(page->out, "%s remat%s%s%s\n", pod_json_text(recipe, "remat"),
                show_list(page, ", saving ", "recipe.saved"),
                show_list(page, ", offloading ", "recipe.offloaded"),
                pod_json_real(recipe, "accumulation_steps") > 1
                    ? pod_format(page->arena, ", accumulated in %s",
                                 pod_show_count(page, recipe, "accumulation_steps", "step"))
                    : "");
    else
        fprintf(page->out, "%s cache of %s a token\n", pod_json_text(recipe, "kv_dtype"),
                pod_show_bytes(page, report, "kv_bytes_per_token"));
}

static void add_costs(const pod_page *page, pod_table *table)
{
    json_object *report = page->report, *budget = pod_json_at(report, "budget");
    double days = pod_json_real(budget, "days");
    const char *date = pod_json_text(report, "price.date");
    if (pod_json_at(report, "price"))
        pod_table_row(table, "cost\t$%.3g a million tokens, at $%.2f a chip-hour%s%s",
                      pod_json_real(report, "usd_per_million_tokens"),
                      pod_json_real(report, "price.usd_per_chip_hour"),
                      *date ? " on demand in " : "", date);
    if (budget)
        pod_table_row(
            table, "%s tokens\t%s days, %s chip-hours%s%s", show_many(page, budget, "tokens"),
            pod_format(page->arena, days < 100 ? "%.3g" : "%.0f", days),
            show_many(page, budget, "chip_hours"), pod_json_at(budget, "usd") ? ", $" : "",
            pod_json_at(budget, "usd") ? show_many(page, budget, "usd") : "");
}

static void print_speed(const pod_page *page)
{
    json_object *report = page->report, *pipeline = pod_json_at(report, "pipeline");
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "throughput\t%s tokens/s, or %s a chip",
                  show_many(page, report, "tokens_per_s"),
                  show_many(page, report, "tokens_per_s_per_chip"));
    pod_table_row(
        &table, "MFU\t%s, or %.3g TFLOP/s a chip: useful matmul FLOPs over the bf16 peak,",
        pod_show_percent(page, report, "mfu"), pod_json_real(report, "tflops_per_s_per_chip"));
    pod_table_row(&table, "\twithout recomputation, and with causal attention halved");
    if (pipeline)
        pod_table_row(&table, "bubble\t%s, with %s, %s microbatches and %s",
                      pod_show_percent(page, pipeline, "bubble"),
                      pod_show_count(page, pipeline, "stages", "stage"),
                      pod_json_text(pipeline, "microbatches"),
                      pod_show_count(page, pipeline, "repeats", "repeat"));
    if (pipeline && pod_json_at(report, "time_per_token_s"))
        pod_table_row(&table,
                      "\tof a lone step; the time per token is that of a pipeline kept full");
    add_costs(page, &table);
    bool decodes = pod_json_at(report, "time_per_token_s");
    const char *what = decodes                                        ? "Time per token"
                       : pod_json_at(report, "time_to_first_token_s") ? "Time to first token"
                                                                      : "Step";
    bool is_late = pod_json_at(report, "meets_latency") && !pod_json_real(report, "meets_latency");
    pod_print_section(
        page,
        pod_format(page->arena, "%s: %s%s%s", what,
                   pod_show_seconds(page, report, decodes ? "time_per_token_s" : "time_s"),
                   is_late ? ", ABOVE --latency" : "",
                   pod_json_real(report, "fits") ? "" : ", but it DOES NOT FIT"),
        &table);
}

static void print_traffic(const pod_page *page)
{
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "over\tlinks\tbytes\ttime\texposed\tof the work\t%s\tops",
                  pod_json_at(page->report, "recipe.remat") ? "critical batch" : "");
    FOR_EACH_ENTRY (sum, page->report, "communication") {
        if (table.rows.count > 1 && pod_json_real(sum, "share_of_work") < NOTABLE_SHARE)
            continue;
        pod_strings ops = pod_json_texts(page->arena, sum, "ops");
        pod_table_row(
            &table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", pod_json_text(sum, "over"),
            pod_json_text(sum, "network"), pod_show_bytes(page, sum, "bytes"),
            pod_show_seconds(page, sum, "time_s"), pod_show_seconds(page, sum, "exposed_s"),
            pod_show_percent(page, sum, "share_of_work"),
            pod_json_at(sum, "critical_tokens")
                ? pod_format(page->arena, "%s tokens", show_many(page, sum, "critical_tokens"))
                : "",
            pod_join(page->arena, &ops, ", "));
    }
    pod_table_note(&table,
                   "exposed is waiting, and the cores' own part in a collective that they overlap");
    if (table.rows.count > 1)
        pod_print_section(page, "Communication of each device in one step", &table);
}

static void print_memory(const pod_page *page)
{
    json_object *report = page->report;
    pod_table parts = {.arena = page->arena}, remedies = {.arena = page->arena};
    json_object_object_foreach(pod_json_at(report, "memory"), key, bytes)
    {
        char *name = pod_format(page->arena, "%.*s", (int)(strlen(key) - strlen("_bytes")), key),
             *gap = strchr(name, '_');
        if (gap)
            *gap = ' ';
        if (pod_json_real(bytes, "") > NOTABLE_SHARE * pod_json_real(report, "hbm_peak_bytes"))
            pod_table_row(&parts, "%s\t%s", pod_show_bytes(page, bytes, ""), name);
    }
    if (pod_json_real(report, "offloaded_bytes") > 0)
        pod_table_row(&parts, "%s\ton the host, besides",
                      pod_show_bytes(page, report, "offloaded_bytes"));
    if (pod_json_real(report, "largest_batch") > 0)
        pod_table_note(&parts, pod_format(page->arena, "the largest batch that fits is %s",
                                          pod_json_text(report, "largest_batch")));
    pod_print_memory(page, &parts);

    FOR_EACH_ENTRY (remedy, report, "remedies")
        pod_table_row(&remedies, "%s\t%s", pod_show_bytes(page, remedy, "hbm_bytes"),
                      pod_json_text(remedy, "change"));
    if (pod_json_at(report, "remedies"))
        pod_print_section(
            page,
            remedies.rows.count
                ? "Any one of these makes it fit; 'podsim search' tries other meshes too"
                : "No single change makes it fit; 'podsim search' tries several at once",
            &remedies);
}

void pod_print_model(const pod_page *page)
{
    print_job(page);
    pod_print_pod(page);
    pod_print_mesh(page);
    print_speed(page);
    print_memory(page);
    pod_print_time(page);
    print_traffic(page);
    pod_print_plan(page);
    pod_print_values(page);
}
