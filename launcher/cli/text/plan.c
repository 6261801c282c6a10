/* The sections that the reports of all programs and models have. */
#include "launcher/cli/text/sections.h"

#include "base/units.h"

#include <string.h>

#define LEAST_SHARE 0.005
enum { MOST_PATH_ROWS = 4 };

static void add_step(const pod_printer *p, json_object *step, pod_table *table)
{
    pod_strings operands = pod_json_texts(p->arena, step, "operands");
    const char *place = pod_json_text(step, "location");
    bool repeats = pod_json_real(step, "count") > 1;
    pod_table_row(table, "%s\t%s\t%s\t%s%s\t%s%s%s\t%s", pod_show_seconds(p, step, "time_s"),
                  repeats ? pod_led_by(p, "x ", pod_json_text(step, "count")) : "",
                  pod_json_text(step, "unit"), pod_json_text(step, "op"),
                  pod_led_by(p, " over ", pod_json_text(step, "over")),
                  pod_join(p->arena, &operands, ", "), operands.count ? " -> " : "",
                  pod_json_text(step, "result"), *place ? place : pod_json_text(step, "name"));
}

void pod_print_steps(const pod_printer *p)
{
    pod_table steps = {.arena = p->arena};
    FOR_EACH_ENTRY (step, p->report, "steps")
        add_step(p, step, &steps);
    int count = (int)pod_json_real(p->report, "step_count");
    if (count > steps.rows.count)
        pod_print_section(
            p,
            pod_format(p->arena,
                       "Ops: those that take the most time, of the %d that each device runs",
                       count),
            &steps);
    else if (count > 0)
        pod_print_section(p, "Ops that each device runs, in the order they start", &steps);
}

static void add_activity(const pod_printer *p, const char *name, const char *meaning,
                         pod_table *table)
{
    double time_s = pod_json_real(p->report, pod_format(p->arena, "time.%s_s", name));
    double whole_s = pod_json_real(p->report, "time_s");
    if (time_s > 0 || p->request->command != POD_COLLECTIVE)
        pod_table_row(table, "%s\t%s\t%.0f%%\t%s", name, pod_format_seconds(p->arena, time_s),
                      whole_s > 0 ? 100 * time_s / whole_s : 0, meaning);
}

/* Describes work that overlaps with the cores' own. `path` leads to its whole time. */
static const char *exposed_part_of(const pod_printer *p, const char *path, const char *work)
{
    return pod_format(p->arena, "the exposed (not hidden) part of %s of %s",
                      pod_show_seconds(p, p->report, path), work);
}

static void print_activities(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    add_activity(p, "compute", "running on the MXUs and vector units", &table);
    add_activity(p, "memory", "waiting for HBM", &table);
    add_activity(p, "network", exposed_part_of(p, "time.communication_s", "communication"), &table);
    if (pod_json_real(p->report, "time.lookups_s") > 0)
        add_activity(p, "sparse_core", exposed_part_of(p, "time.lookups_s", "lookups"), &table);
    double transfers_s = pod_json_real(p->report, "time.transfers_s");
    if (pod_json_real(p->report, "time.host_s") > transfers_s)
        add_activity(p, "host", "waiting for the software on the host, and for any transfers",
                     &table);
    else if (transfers_s > 0)
        add_activity(p, "host",
                     exposed_part_of(p, "time.transfers_s", "transfers to and from the host"),
                     &table);
    if (pod_json_real(p->report, "time.idle_s") > 0)
        add_activity(p, "idle", "waiting for other devices' work, in the mean", &table);
    add_activity(p, "overhead", "launching ops", &table);
    const char *bound = pod_json_text(p->report, "bound");
    bool needs_article = strcmp(bound, "network") == 0 || strcmp(bound, "host") == 0;
    if (strcmp(bound, "idle") == 0)
        bound = "waiting for other devices";
    pod_print_section(p,
                      pod_format(p->arena, "Time: %s, bound by %s%s",
                                 pod_show_seconds(p, p->report, "time_s"),
                                 needs_article ? "the " : "", bound),
                      &table);
}

/* "chip 0,3 at pp=1,fsdp=2 (2 times as slow), and 7 like it" */
static const char *name_cohort(const pod_printer *p, json_object *cohort)
{
    pod_strings place = {0};
    FOR_EACH_MEMBER (axis, cohort, "position")
        POD_PUSH(p->arena, &place,
                 pod_format(p->arena, "%s=%s", axis.key, pod_json_text(axis.val, "")));
    double slowdown = pod_json_real(cohort, "slowdown"),
           others = pod_json_real(cohort, "alike_devices") - 1;
    return pod_format(p->arena, "chip %s%s%s%s", pod_json_text(cohort, "chip"),
                      pod_led_by(p, " at ", pod_join(p->arena, &place, ",")),
                      slowdown > 1 ? pod_format(p->arena, " (%.3g times as slow)", slowdown) : "",
                      others > 0 ? pod_format(p->arena, ", and %.0f like it", others) : "");
}

static void print_critical_path(const pod_printer *p)
{
    json_object *straggler = pod_json_at(p->report, "straggler");
    double whole_s = pod_json_real(p->report, "time_s");
    if (!straggler || pod_json_real(p->report, "time.idle_s") < LEAST_SHARE * whole_s)
        return;
    pod_table table = {.arena = p->arena};
    if (!pod_json_at(p->report, "critical_path"))
        pod_table_row(&table, "%s waits least, for %s", name_cohort(p, straggler),
                      pod_show_seconds(p, straggler, "idle_s"));
    FOR_EACH_ENTRY (part, p->report, "critical_path")
        if (table.rows.count < MOST_PATH_ROWS &&
            pod_json_real(part, "time_s") >= LEAST_SHARE * whole_s)
            pod_table_row(&table, "%.0f%%\t%s\t%s", 100 * pod_json_real(part, "time_s") / whole_s,
                          pod_show_seconds(p, part, "time_s"), name_cohort(p, part));
    if (table.rows.count > 0)
        pod_print_section(p, "Critical path: the devices that the others wait for", &table);
}

static void print_utilisation(const pod_printer *p)
{
    json_object *report = p->report;
    pod_table use = {.arena = p->arena};
    if (pod_json_real(report, "flops") > 0 && !pod_json_at(report, "model"))
        pod_table_row(&use,
                      "MFU\t%s\t%s of useful work on the pod, or %s of what the MXUs execute with "
                      "padding and replication",
                      pod_show_percent(p, report, "mfu"),
                      pod_format_si(p->arena, pod_json_real(report, "flops"), "FLOP"),
                      pod_show_percent(p, report, "mxu_useful_share"));
    if (pod_json_real(report, "hbm_utilisation") > 0)
        pod_table_row(&use, "HBM\t%s\tof the peak bandwidth",
                      pod_show_percent(p, report, "hbm_utilisation"));
    if (pod_json_at(report, "links.busiest"))
        pod_table_row(&use, "busiest link\t%s\t%s carries %s; all links together carry %s",
                      pod_show_percent(p, report, "links.busiest.utilisation"),
                      pod_json_text(report, "links.busiest.name"),
                      pod_show_bytes(p, report, "links.busiest.bytes"),
                      pod_show_bytes(p, report, "links.bytes_priced"));
    if (use.rows.count)
        pod_print_section(p, "Utilisation", &use);
}

void pod_print_time(const pod_printer *p)
{
    print_activities(p);
    print_critical_path(p);
    print_utilisation(p);
}

/* Three significant figures would show a limit of 15.75 GiB as 15.8 GiB, which overstates it. */
static const char *show_hbm(const pod_printer *p, const char *path)
{
    double gib = pod_json_real(p->report, path) / (double)POD_GIB;
    return gib >= 1 ? pod_format(p->arena, "%.2f GiB", gib) : pod_show_bytes(p, p->report, path);
}

static const char *doubt_of_fit(const pod_printer *p)
{
    if (!pod_json_bool(p->report, "fit_is_close"))
        return "";
    return pod_format(p->arena,
                      "\n  The margin is within the error of about %.0f%%, so on a real pod it %s",
                      100 * pod_json_real(p->report, "hbm_spread"),
                      pod_json_bool(p->report, "fits") ? "may not fit" : "may yet fit");
}

void pod_print_memory(const pod_printer *p, const pod_table *parts)
{
    json_object *report = p->report;
    double excess_bytes =
        pod_json_real(report, "hbm_peak_bytes") - pod_json_real(report, "hbm_capacity_bytes");
    bool is_per_chip = pod_json_real(report, "pod.devices") == pod_json_real(report, "pod.chips");
    pod_print_section(
        p,
        pod_format(p->arena, "Peak memory per %s: %s of %s usable HBM%s; %s of %s VMEM%s",
                   is_per_chip ? "chip" : "device", show_hbm(p, "hbm_peak_bytes"),
                   show_hbm(p, "hbm_capacity_bytes"),
                   excess_bytes > 0 ? pod_format(p->arena, ", so it DOES NOT FIT, by %s",
                                                 pod_format_bytes(p->arena, excess_bytes))
                                    : "",
                   pod_show_bytes(p, report, "vmem_peak_bytes"),
                   pod_show_bytes(p, report, "vmem_capacity_bytes"), doubt_of_fit(p)),
        parts);
}
