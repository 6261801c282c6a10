/* The section on a run's values: the outcome of its checks, and the emulator's own speed. */
#include "launcher/cli/text/sections.h"

#include "base/units.h"

static void add_losses(const pod_printer *p, json_object *losses, pod_table *table)
{
    int steps = pod_json_count(losses);
    double first = pod_json_real(losses, "0");
    if (steps == 1)
        pod_table_row(table, "loss\t%.4f", first);
    else if (steps > 1)
        pod_table_row(table, "loss\t%.4f at step 1, and %.4f at step %d", first,
                      pod_json_real(losses, pod_format(p->arena, "%d", steps - 1)), steps);
}

static const char *verdict_of(json_object *check)
{
    return pod_json_bool(check, "passed") ? "agrees with" : "DIFFERS from";
}

static void add_check(json_object *check, pod_table *table)
{
    if (pod_json_bool(check, "passed") && pod_json_real(check, "max_error") == 0)
        pod_table_row(table, "check\tequal to %s", pod_json_text(check, "against"));
    else
        pod_table_row(table, "check\t%s %s: largest error %.3g, where rounding allows %.3g",
                      verdict_of(check), pod_json_text(check, "against"),
                      pod_json_real(check, "max_error"), pod_json_real(check, "tolerance"));
}

static void add_verification(json_object *verify, pod_table *table)
{
    pod_table_row(
        table, "verify\t%s the unsharded run; the tolerance is %.2g of each result's largest value",
        verdict_of(verify), pod_json_real(verify, "tolerance"));
    if (pod_json_at(verify, "first_unequal_op"))
        pod_table_row(table, "\tthe first op with any difference is %s",
                      pod_json_text(verify, "first_unequal_op"));
    else
        pod_table_row(table, "\tevery op gives the same bits");
}

static void add_files(const pod_printer *p, pod_table *table)
{
    pod_strings paths = pod_json_texts(p->arena, p->report, "written");
    if (paths.count == 1)
        pod_table_row(table, "wrote\t%s", paths.items[0]);
    else if (paths.count > 1)
        pod_table_row(table, "wrote\t%s to %s", paths.items[0], paths.items[paths.count - 1]);
}

static void add_host(const pod_printer *p, json_object *host, pod_table *table)
{
    double flops_per_s = 1e9 * pod_json_real(host, "mxu_gflops");
    const char *kernel =
        pod_format(p->arena, "; the %s matmul kernel ran at %s", pod_json_text(host, "kernel"),
                   pod_format_si(p->arena, flops_per_s, "FLOP/s"));
    const char *means = pod_json_at(host, "gpu")
                            ? pod_format(p->arena, "the GPU %s", pod_json_text(host, "gpu"))
                            : pod_show_count(p, host, "threads", "thread");
    pod_table_row(table, "emulator\t%s of wall time on %s with %s%s",
                  pod_show_seconds(p, host, "execute_s"), pod_show_count(p, host, "ranks", "rank"),
                  means, flops_per_s > 0 ? kernel : "");
}

void pod_print_values(const pod_printer *p)
{
    json_object *report = p->report;
    if (!pod_json_at(report, "checksum"))
        return;
    pod_table table = {.arena = p->arena};
    add_losses(p, pod_json_at(report, "losses"), &table);
    if (pod_json_at(report, "check"))
        add_check(pod_json_at(report, "check"), &table);
    if (pod_json_at(report, "verify"))
        add_verification(pod_json_at(report, "verify"), &table);
    if (pod_json_bool(report, "links.moved_as_priced") &&
        pod_json_real(report, "links.bytes_moved") > 0)
        pod_table_row(&table, "links\tthe bytes sent over every link match the simulation");
    if (pod_json_real(report, "zero_tile_share") > 0)
        pod_table_row(&table,
                      "zero tiles\t%s of the weight tiles are all zero, on the device with the "
                      "smallest share",
                      pod_show_percent(p, report, "zero_tile_share"));
    pod_table_row(&table, "checksum\t%s", pod_json_text(report, "checksum"));
    add_files(p, &table);
    add_host(p, pod_json_at(report, "host"), &table);
    pod_print_section(p, "Values", &table);
}
