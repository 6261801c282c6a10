/* The report of calibrate. */
#include "launcher/cli/text/sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORST_SHOWN = 5 };

static double error_of(json_object *timing)
{
    return pod_json_real(timing, "fitted_s") / pod_json_real(timing, "measured_s") - 1;
}

static int worse_first(const void *a, const void *b)
{
    json_object *left = *(json_object *const *)a, *right = *(json_object *const *)b;
    double gap = fabs(error_of(right)) - fabs(error_of(left));
    return gap != 0 ? (gap > 0) - (gap < 0)
                    : (int)(pod_json_real(left, "line") - pod_json_real(right, "line"));
}

static void print_constants(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "key\tbefore\tfitted\ttimings affected");
    FOR_EACH_ENTRY (constant, p->report, "constants")
        pod_table_row(&table, "%s\t%g\t%g\t%s", pod_json_text(constant, "key"),
                      pod_json_real(constant, "before"), pod_json_real(constant, "fitted"),
                      pod_json_text(constant, "timings"));
    pod_print_section(p, "Constants", &table);
}

static void print_errors(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "kind\ttimings\tbefore\tfitted\tmodels left out\tsources left out");
    FOR_EACH_MEMBER (kind, p->report, "errors")
        pod_table_row(&table, "%s\t%s\t%s\t%s\t%s\t%s", kind.key,
                      pod_json_text(kind.val, "timings"), pod_show_percent(p, kind.val, "before"),
                      pod_show_percent(p, kind.val, "fitted"),
                      pod_show_percent(p, kind.val, "model_held_out"),
                      pod_show_percent(p, kind.val, "source_held_out"));
    pod_print_section(p, "Mean absolute error", &table);
}

static void print_worst(const pod_printer *p)
{
    POD_LIST(json_object *) timings = {0};
    FOR_EACH_ENTRY (timing, p->report, "timings")
        POD_PUSH(p->arena, &timings, timing);
    if (timings.count > 1)
        qsort(timings.items, timings.count, sizeof(json_object *), worse_first);
    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "line or op\tmeasured\tpredicted\terror");
    for (int i = 0; i < timings.count && i < WORST_SHOWN; i++) {
        json_object *timing = timings.items[i];
        pod_table_row(&table, "%s\t%s\t%s\t%.1f%%",
                      pod_json_text(timing, pod_json_at(timing, "op") ? "op" : "line"),
                      pod_show_seconds(p, timing, "measured_s"),
                      pod_show_seconds(p, timing, "fitted_s"), 100 * error_of(timing));
        pod_table_note(&table, pod_json_text(timing, "args"));
    }
    pod_print_section(p, "Timings with the largest errors after the fit", &table);
}

void pod_print_calibration(const pod_printer *p)
{
    json_object *report = p->report;
    int count = pod_json_count(pod_json_at(report, "timings"));
    fprintf(p->out, "Fitted %s to %d timing%s from %s, using %s\n",
            pod_json_text(report, "generation"), count, count == 1 ? "" : "s",
            pod_json_text(report, "file"), pod_show_count(p, report, "runs", "simulated run"));
    print_constants(p);
    print_errors(p);
    print_worst(p);
    const char *written = pod_json_text(report, "written");
    if (*written)
        fprintf(p->out, "\nWrote %s. To use it, give --pod %s%s and the slice's --shape\n", written,
                strpbrk(written, "./") ? "" : "./", written);
}
