#include "studies/accuracy.h"

int pod_timing_kind_of(pod_arena *arena, const pod_request *request)
{
    pod_strings names = pod_split(arena, POD_TIMING_KIND_NAMES, ',');
    return request->is_sweep ? -1 : pod_strings_find(&names, pod_command_names[request->command]);
}

const char *pod_timing_kind_name(pod_arena *arena, pod_timing_kind kind)
{
    return pod_split(arena, POD_TIMING_KIND_NAMES, ',').items[kind];
}

/* Errors on other kinds of run are the best guide that there is. */
static const char *summary_without_timings(const pod_study *study, const char *kind_name)
{
    pod_arena *arena = study->arena;
    const pod_hardware *hardware = &study->hardware;
    pod_strings others = {0};
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++)
        if (hardware->accuracy[kind].timings > 0)
            POD_PUSH(arena, &others,
                     pod_format(arena, "%.1f%% on %d %s runs",
                                100 * hardware->accuracy[kind].held_out_error,
                                hardware->accuracy[kind].timings,
                                pod_timing_kind_name(arena, kind)));
    if (others.count == 0)
        return pod_format(arena, "unknown, as %s has no measurements", hardware->generation);
    return pod_format(arena, "%s has no measurements of '%s'; its cross-validated error is %s",
                      hardware->generation, kind_name, pod_join(arena, &others, ", "));
}

static bool changes_the_pod(const pod_request *request)
{
    return pod_option_value(request, POD_OPT_SET) || pod_option_value(request, POD_OPT_FAIL) ||
           pod_option_value(request, POD_OPT_SLOW);
}

void pod_describe_accuracy(const pod_study *study)
{
    int kind = pod_timing_kind_of(study->arena, study->request);
    if (kind < 0 || !pod_json_at(study->report, "time_s"))
        return;
    const char *name = pod_timing_kind_name(study->arena, (pod_timing_kind)kind);
    const pod_accuracy *known = &study->hardware.accuracy[kind];
    bool is_ideal = pod_option_value(study->request, POD_OPT_IDEAL);
    json_object *entry = pod_json_put_object(study->report, "accuracy");
    pod_json_put_text(entry, "kind", name);
    pod_json_put_text(entry, "generation", study->hardware.generation);
    pod_json_put_integer(entry, "timings", is_ideal ? 0 : known->timings);
    if (is_ideal || known->timings == 0) {
        pod_json_put_text(entry, "summary",
                          is_ideal ? "not measured, as --ideal leaves out a real pod's losses"
                                   : summary_without_timings(study, name));
        return;
    }
    pod_json_put_real(entry, "error", known->error);
    pod_json_put_real(entry, "held_out_error", known->held_out_error);
    pod_json_put_text(
        entry, "summary",
        pod_format(study->arena,
                   "mean error %.1f%% (%.1f%% cross-validated) on %d measured %s run%s on %s%s",
                   100 * known->error, 100 * known->held_out_error, known->timings, name,
                   known->timings == 1 ? "" : "s", study->hardware.generation,
                   changes_the_pod(study->request) ? ", without these changes to the pod" : ""));
}
