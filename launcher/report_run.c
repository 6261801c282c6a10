/* The report of matmul, collective and run. */
#include "launcher/report.h"

#include "base/units.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_ARRAYS = 6, MOST_LISTED_COLLECTIVES = 16 };

static bool is_command(const pod_page *page, const char *name)
{
    return strcmp(pod_json_text(page->report, "command"), name) == 0;
}

void pod_print_section(const pod_page *page, const char *title, const pod_table *table)
{
    fprintf(page->out, "\n%s\n", title);
    pod_table_print(table, page->out);
}

static void add_arrays(const pod_page *page, const char *key, const char *role, pod_table *table)
{
    int count = pod_json_count(pod_json_at(page->report, key)), shown = 0;
    FOR_EACH_ENTRY (array, page->report, key)
        if (shown++ < MOST_LISTED_ARRAYS - (count > MOST_LISTED_ARRAYS))
            pod_table_row(table, "%s\t%s\t%s\t%s", role, pod_json_text(array, "type"),
                          pod_json_text(array, "shard"), pod_json_text(array, "name"));
    if (count > MOST_LISTED_ARRAYS)
        pod_table_row(table, "%s\tand %d more", role, count - MOST_LISTED_ARRAYS + 1);
}

static void print_arrays(const pod_page *page)
{
    pod_table arrays = {.arena = page->arena};
    add_arrays(page, "inputs", "in", &arrays);
    add_arrays(page, "outputs", "out", &arrays);
    pod_print_section(page, "Arrays: whole, and on each device", &arrays);
}

void pod_print_plan(const pod_page *page)
{
    pod_table steps = {.arena = page->arena};

    FOR_EACH_ENTRY (step, page->report, "steps") {
        pod_strings operands = pod_json_texts(page->arena, step, "operands");
        const char *over = pod_json_text(step, "over"), *place = pod_json_text(step, "location");
        pod_table_row(&steps, "%s\t%s\t%s\t%s%s%s\t%s%s%s\t%s",
                      pod_show_seconds(page, step, "time_s"),
                      pod_json_real(step, "count") > 1
                          ? pod_format(page->arena, "x %s", pod_json_text(step, "count"))
                          : "",
                      pod_json_text(step, "unit"), pod_json_text(step, "op"), *over ? " over " : "",
                      over, pod_join(page->arena, &operands, ", "), operands.count ? " -> " : "",
                      pod_json_text(step, "result"), *place ? place : pod_json_text(step, "name"));
    }
    int count = (int)pod_json_real(page->report, "step_count");
    if (count > steps.rows.count)
        pod_print_section(
            page, pod_format(page->arena, "Plan: the costliest of each device's %d steps", count),
            &steps);
    else if (count > 0)
        pod_print_section(page, "Plan: each device's steps, in the order they start", &steps);
}

/* Collectives of one kind and size, over the same axes. */
typedef struct alike {
    json_object *first;
    const char *key;
    double count, total_s;
    int others;
} alike;
typedef POD_LIST(alike) alike_list;

static alike_list merge_collectives(const pod_page *page)
{
    alike_list rows = {0};
    FOR_EACH_ENTRY (collective, page->report, "collectives") {
        const char *key =
            pod_format(page->arena, "%s %s %s", pod_json_text(collective, "op"),
                       pod_json_text(collective, "over"), pod_json_text(collective, "bytes"));
        int i = is_command(page, "run") ? 0 : rows.count;
        while (i < rows.count && strcmp(rows.items[i].key, key) != 0)
            i++;
        if (i == rows.count)
            POD_PUSH(page->arena, &rows, (alike){collective, key, 0, 0, -1});
        rows.items[i].others++;
        rows.items[i].count += pod_json_real(collective, "count");
        rows.items[i].total_s +=
            pod_json_real(collective, "count") * pod_json_real(collective, "time_s");
    }
    return rows;
}

static int longer_first(const void *a, const void *b)
{
    double left_s = ((const alike *)a)->total_s, right_s = ((const alike *)b)->total_s;
    return (left_s < right_s) - (left_s > right_s);
}

static void add_collective(const pod_page *page, const alike *row, pod_table *table)
{
    json_object *collective = row->first;
    double chunks = pod_json_real(collective, "chunks");
    const char *place = pod_json_text(collective, "location");
    pod_table_row(table, "%s\t%s\t%s\t%s\t%.0f\t%s\t%s%s\t%s", pod_json_text(collective, "op"),
                  pod_json_text(collective, "over"), pod_json_text(collective, "group_size"),
                  pod_show_bytes(page, collective, "bytes"), row->count,
                  pod_show_seconds(page, collective, "time_s"),
                  pod_json_text(collective, "algorithm"),
                  chunks > 1 ? pod_format(page->arena, " in %.0f chunks", chunks) : "",
                  pod_json_text(collective, "bound"));
    if (is_command(page, "run"))
        pod_table_note(
            table,
            pod_format(page->arena, "%s%s%s%s", place, *place ? ": " : "",
                       pod_json_text(collective, "reason"),
                       row->others ? pod_format(page->arena, "; and %d more like it", row->others)
                                   : ""));
    else if (pod_json_real(collective, "time_s") > pod_json_real(collective, "alone_s"))
        pod_table_note(table, pod_format(page->arena, "shares links; alone it takes %s",
                                         pod_show_seconds(page, collective, "alone_s")));
}

static void print_collectives(const pod_page *page)
{
    alike_list all = merge_collectives(page);
    if (all.count == 0) {
        fputs("\nCollectives: none\n", page->out);
        return;
    }
    const char *title = "Collectives";
    if (all.count > MOST_LISTED_COLLECTIVES) {
        qsort(all.items, all.count, sizeof *all.items, longer_first);
        title = pod_format(
            page->arena, "Collectives: the longest of %d kinds; --json lists them all", all.count);
        all.count = MOST_LISTED_COLLECTIVES;
    }
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "op\tover\tgroup\tbytes\tcount\ttime\talgorithm\tbound");
    for (int i = 0; i < all.count; i++)
        add_collective(page, &all.items[i], &table);
    pod_print_section(page, title, &table);
}

static void add_activity(const pod_page *page, const char *name, const char *meaning,
                         pod_table *table)
{
    double time_s = pod_json_real(page->report, pod_format(page->arena, "time.%s_s", name));
    double whole_s = pod_json_real(page->report, "time_s");
    if (time_s > 0 || !is_command(page, "collective"))
        pod_table_row(table, "%s\t%s\t%.0f%%\t%s", name, pod_format_seconds(page->arena, time_s),
                      whole_s > 0 ? 100 * time_s / whole_s : 0, meaning);
}

void pod_print_time(const pod_page *page)
{
    json_object *report = page->report;
    pod_table split = {.arena = page->arena}, use = {.arena = page->arena};
    add_activity(page, "compute", "MXUs and vector units at work", &split);
    add_activity(page, "memory", "waiting for HBM", &split);
    add_activity(page, "network",
                 pod_format(page->arena, "exposed, of %s of communication",
                            pod_show_seconds(page, report, "time.communication_s")),
                 &split);
    if (pod_json_real(report, "time.lookups_s") > 0)
        add_activity(page, "sparse_core",
                     pod_format(page->arena, "exposed, of %s of lookups",
                                pod_show_seconds(page, report, "time.lookups_s")),
                     &split);
    if (pod_json_real(report, "time.transfers_s") > 0)
        add_activity(page, "host",
                     pod_format(page->arena, "exposed, of %s of transfers to and from the host",
                                pod_show_seconds(page, report, "time.transfers_s")),
                     &split);
    add_activity(page, "overhead", "starting ops", &split);
    const char *bound = pod_json_text(report, "bound");
    pod_print_section(page,
                      pod_format(page->arena, "Time: %s, bound by %s%s",
                                 pod_show_seconds(page, report, "time_s"),
                                 strcmp(bound, "network") == 0 ? "the " : "", bound),
                      &split);

    if (pod_json_real(report, "flops") > 0 && !pod_json_at(report, "model"))
        pod_table_row(
            &use,
            "MFU\t%s\t%s over the pod, which is %s of the MXUs' work with padding and replicas",
            pod_show_percent(page, report, "mfu"),
            pod_format_si(page->arena, pod_json_real(report, "flops"), "FLOP"),
            pod_show_percent(page, report, "mxu_useful_share"));
    if (pod_json_real(report, "hbm_utilisation") > 0)
        pod_table_row(&use, "HBM\t%s\tof its bandwidth",
                      pod_show_percent(page, report, "hbm_utilisation"));
    if (pod_json_at(report, "links.busiest"))
        pod_table_row(&use, "busiest link\t%s\t%s carries %s, of %s on all links",
                      pod_show_percent(page, report, "links.busiest.utilisation"),
                      pod_json_text(report, "links.busiest.name"),
                      pod_show_bytes(page, report, "links.busiest.bytes"),
                      pod_show_bytes(page, report, "links.bytes_priced"));
    if (use.rows.count)
        pod_print_section(page, "Utilisation", &use);
}

static pod_table list_largest_arrays(const pod_page *page)
{
    pod_table table = {.arena = page->arena};
    FOR_EACH_ENTRY (array, page->report, "largest_arrays") {
        pod_table_row(&table, "%s\t%s", pod_show_bytes(page, array, "bytes"),
                      pod_json_text(array, "name"));
        if (pod_json_real(array, "bytes") > 1.1 * pod_json_real(array, "unpadded_bytes"))
            pod_table_cell(&table, pod_format(page->arena, "padded from %s",
                                              pod_show_bytes(page, array, "unpadded_bytes")));
    }
    return table;
}

void pod_print_memory(const pod_page *page, const pod_table *parts)
{
    json_object *report = page->report;
    double excess =
        pod_json_real(report, "hbm_peak_bytes") - pod_json_real(report, "hbm_capacity_bytes");
    bool is_per_chip = pod_json_real(report, "pod.devices") == pod_json_real(report, "pod.chips");
    pod_print_section(page,
                      pod_format(page->arena, "Memory per %s: %s of %s of HBM%s; %s of %s of VMEM",
                                 is_per_chip ? "chip" : "device",
                                 pod_show_bytes(page, report, "hbm_peak_bytes"),
                                 pod_show_bytes(page, report, "hbm_capacity_bytes"),
                                 excess > 0 ? pod_format(page->arena, ", so it DOES NOT FIT, by %s",
                                                         pod_format_bytes(page->arena, excess))
                                            : "",
                                 pod_show_bytes(page, report, "vmem_peak_bytes"),
                                 pod_show_bytes(page, report, "vmem_capacity_bytes")),
                      parts);
}

static void add_verdicts(json_object *report, pod_table *table)
{
    json_object *check = pod_json_at(report, "check"), *verify = pod_json_at(report, "verify");
    if (check && pod_json_real(check, "passed") && pod_json_real(check, "max_error") == 0)
        pod_table_row(table, "check\tequal to %s", pod_json_text(check, "against"));
    else if (check)
        pod_table_row(table, "check\t%s %s: largest error %.3g, where rounding allows %.3g",
                      pod_json_real(check, "passed") ? "agrees with" : "DIFFERS from",
                      pod_json_text(check, "against"), pod_json_real(check, "max_error"),
                      pod_json_real(check, "tolerance"));
    if (!verify)
        return;
    pod_table_row(
        table, "verify\t%s the unsharded run; the tolerance is %.2g of each result's largest value",
        pod_json_real(verify, "passed") ? "agrees with" : "DIFFERS from",
        pod_json_real(verify, "tolerance"));
    if (pod_json_at(verify, "first_unequal_op"))
        pod_table_row(table, "\tthe first op to differ at all is %s",
                      pod_json_text(verify, "first_unequal_op"));
    else
        pod_table_row(table, "\tevery op gives the same bits");
}

void pod_print_values(const pod_page *page)
{
    json_object *report = page->report;
    if (!pod_json_at(report, "checksum"))
        return;
    pod_table table = {.arena = page->arena};
    json_object *losses = pod_json_at(report, "losses");
    int steps = pod_json_count(losses);
    if (steps > 0)
        pod_table_row(
            &table, "loss\t%.4f%s", pod_json_real(losses, "0"),
            steps > 1
                ? pod_format(page->arena, " at first, and %.4f at step %d",
                             pod_json_real(losses, pod_format(page->arena, "%d", steps - 1)), steps)
                : "");
    add_verdicts(report, &table);
    if (pod_json_real(report, "links.moved_as_priced") &&
        pod_json_real(report, "links.bytes_moved") > 0)
        pod_table_row(&table, "links\teach carried just the bytes that were priced");
    if (pod_json_real(report, "zero_tile_share") > 0)
        pod_table_row(&table, "zero tiles\t%s of the tiles of weights, on the device with fewest",
                      pod_show_percent(page, report, "zero_tile_share"));
    pod_table_row(&table, "checksum\t%s", pod_json_text(report, "checksum"));
    pod_strings written = pod_json_texts(page->arena, report, "written");
    if (written.count)
        pod_table_row(&table, "wrote\t%s%s%s", written.items[0], written.count > 1 ? " to " : "",
                      written.count > 1 ? written.items[written.count - 1] : "");
    double gflops = pod_json_real(report, "host.mxu_gflops");
    pod_table_row(&table, "host\t%s on %s of %s%s",
                  pod_show_seconds(page, report, "host.execute_s"),
                  pod_show_count(page, report, "host.ranks", "rank"),
                  pod_show_count(page, report, "host.threads", "thread"),
                  gflops > 0 ? pod_format(page->arena, "; the %s kernel at %s",
                                          pod_json_text(report, "host.kernel"),
                                          pod_format_si(page->arena, gflops * 1e9, "FLOP/s"))
                             : "");
    pod_print_section(page, "Values", &table);
}

void pod_print_run(const pod_page *page)
{
    fprintf(page->out, "%s\n", pod_json_text(page->report, "program"));
    pod_print_pod(page);
    pod_print_mesh(page);
    if (!is_command(page, "collective")) {
        print_arrays(page);
        pod_print_plan(page);
    }
    print_collectives(page);
    pod_print_time(page);
    pod_table arrays = list_largest_arrays(page);
    pod_print_memory(page, &arrays);
    pod_print_values(page);
}
