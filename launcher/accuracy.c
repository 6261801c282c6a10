#include "launcher/accuracy.h"

#include "program/collective.h"
#include "report/json/accuracy.h"
#include "topologies/software.h"

#include <string.h>
#include <strings.h>

int pod_timing_kind_of(pod_arena *arena, const pod_request *request)
{
    pod_strings names = pod_split(arena, POD_TIMING_KIND_NAMES, ',');
    return request->is_sweep ? -1 : pod_strings_find(&names, pod_command_names[request->command]);
}

const char *pod_collective_asked_for(pod_arena *arena, const pod_request *request)
{
    pod_collective_kind kind;
    if (request->command != POD_COLLECTIVE || request->operands.count == 0 ||
        pod_collective_parse(arena, request->operands.items[0], &kind, &(pod_error){0}) != POD_OK)
        return NULL;
    return pod_collective_names[kind];
}

typedef struct trait {
    bool applies;
    const char *words;
} trait;

static pod_strings those_that_apply(pod_arena *arena, const trait *traits, int count)
{
    pod_strings found = {0};
    for (int i = 0; i < count; i++)
        if (traits[i].applies)
            POD_PUSH(arena, &found, traits[i].words);
    return found;
}

static bool splits_model_over(json_object *report, const char *name)
{
    FOR_EACH_ENTRY (axis, report, "mesh")
        if (strcmp(pod_json_text(axis, "name"), name) == 0)
            return pod_json_at(report, "recipe") && pod_json_real(axis, "size") > 1;
    return false;
}

/* The words are those of accuracy.KIND.traits in a pod file. */
static pod_strings traits_of(const pod_invocation *inv)
{
    json_object *report = inv->report;
    const pod_hardware *hardware = &inv->topology->hardware;
    const char *dtype = pod_json_text(report, "recipe.dtype");
    const trait traits[] = {
        {pod_json_real(report, "model.experts") > 1, "experts"},
        {splits_model_over(report, "ep"), "expert parallelism"},
        {splits_model_over(report, "tp"), "tensor parallelism"},
        {splits_model_over(report, "cp"), "context parallelism"},
        {splits_model_over(report, "pp"), "a pipeline"},
        {pod_json_real(report, "offloaded_bytes") > 0, "offloading"},
        {*dtype && strcmp(dtype, "bf16") != 0, pod_format(inv->arena, "%s matmuls", dtype)},
        {hardware->slice.count > 1, "several slices"},
        {pod_option_given(inv->request, POD_OPT_SAME_OPERANDS), "--same-operands"},
        {strcmp(hardware->software.name, POD_DEFAULT_SOFTWARE) != 0,
         pod_format(inv->arena, "the software %s", hardware->software.name)}};
    return those_that_apply(inv->arena, traits, POD_COUNT(traits));
}

static pod_strings what_ifs_of(const pod_invocation *inv)
{
    const pod_request *request = inv->request;
    const char *overlap = pod_option_value(request, POD_OPT_OVERLAP);
    const trait what_ifs[] = {
        {inv->topology->failed.count > 0, "dead parts"},
        {inv->topology->slowed.count > 0, "slow parts"},
        {pod_option_given(request, POD_OPT_SKIP_ZERO_TILES), "--skip-zero-tiles"},
        {pod_option_given(request, POD_OPT_ALGORITHM), "a set algorithm"},
        {pod_option_given(request, POD_OPT_SCHEDULE), "a set schedule"},
        {overlap && strcasecmp(overlap, "off") == 0, "--overlap off"},
        {strcmp(pod_json_text(inv->report, "command"), "script") == 0, "a whole script"}};
    return those_that_apply(inv->arena, what_ifs, POD_COUNT(what_ifs));
}

void pod_report_accuracy(pod_invocation *inv)
{
    const pod_request *request = inv->request;
    if (!inv->figures.is_timed || !pod_is_root(inv))
        return;
    pod_predicted_run run = {.topology = inv->topology,
                             .kind = (pod_timing_kind)pod_timing_kind_of(inv->arena, request),
                             .collective = pod_collective_asked_for(inv->arena, request),
                             .traits = traits_of(inv),
                             .what_ifs = what_ifs_of(inv),
                             .is_ideal = pod_option_given(request, POD_OPT_IDEAL)};
    inv->accuracy = pod_describe_accuracy(inv->arena, &run, inv->report);
    /* A search lists many plans, each with a time of its own. */
    if (request->is_search)
        pod_json_put_text(pod_json_at(inv->report, "accuracy"), "summary", inv->accuracy);
}

void pod_report_accuracy_of_jobs(pod_invocation *inv, const pod_job_entries *jobs)
{
    const pod_accuracy *known = inv->topology->hardware.accuracy;
    pod_predicted_run run = {.topology = inv->topology,
                             .what_ifs = what_ifs_of(inv),
                             .is_ideal = pod_option_given(inv->request, POD_OPT_IDEAL)};
    for (int i = 0; i < jobs->count; i++) {
        pod_timing_kind kind =
            (pod_timing_kind)pod_timing_kind_of(inv->arena, &jobs->items[i].request);
        run.kind = i == 0 || known[kind].spread > known[run.kind].spread ? kind : run.kind;
    }
    POD_PUSH(inv->arena, &run.what_ifs, "several jobs on one pod");
    const char *summary = pod_describe_accuracy(inv->arena, &run, inv->report);
    pod_json_put_text(pod_json_at(inv->report, "accuracy"), "summary", summary);
}
