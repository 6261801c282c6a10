#include "launcher/cli/text/report.h"

#include "launcher/cli/text/sections.h"

static void print_body(const pod_printer *p)
{
    static void (*const by_command[POD_COMMAND_COUNT])(const pod_printer *) = {
        [POD_TOPO] = pod_print_topo,        [POD_OCS] = pod_print_ocs,
        [POD_MATMUL] = pod_print_run,       [POD_COLLECTIVE] = pod_print_run,
        [POD_RUN] = pod_print_run,          [POD_TRAIN] = pod_print_model,
        [POD_PREFILL] = pod_print_model,    [POD_DECODE] = pod_print_model,
        [POD_MODELS] = pod_print_catalogue, [POD_CALIBRATE] = pod_print_calibration,
        [POD_COMPARE] = pod_print_sweep,    [POD_JOBS] = pod_print_jobs};
    if (pod_json_at(p->report, "dump"))
        fputs(pod_json_text(p->report, "dump"), p->out);
    else if (p->request->is_sweep)
        pod_print_sweep(p);
    else if (p->request->is_search)
        pod_print_search(p);
    else
        by_command[p->request->command](p);
}

static void print_remarks(json_object *report, FILE *out)
{
    FOR_EACH_ENTRY (note, report, "notes")
        fprintf(out, "Note: %s\n", pod_json_text(note, ""));
    FOR_EACH_ENTRY (warning, report, "warnings")
        fprintf(out, "Warning: %s\n", pod_json_text(warning, ""));
}

void pod_print_report(pod_arena *arena, const pod_request *request, json_object *report, FILE *out,
                      FILE *aside)
{
    if (pod_option_given(request, POD_OPT_JSON)) {
        fprintf(out, "%s\n", pod_json_format(report));
        return;
    }
    pod_printer p = {arena, request, report, out, pod_option_given(request, POD_OPT_CSV)};
    print_body(&p);
    if (p.is_csv || pod_json_at(report, "dump")) {
        fflush(out); /* so that on a terminal they come after it */
        print_remarks(report, aside);
        return;
    }
    if (pod_json_at(report, "accuracy"))
        fprintf(out, "\nAccuracy: %s\n", pod_json_text(report, "accuracy.summary"));
    if (pod_json_at(report, "notes.0") || pod_json_at(report, "warnings.0"))
        fputc('\n', out);
    print_remarks(report, out);
}
