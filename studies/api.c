/* The functions of podsim.h. */
#include "base/units.h"
#include "studies/study.h"

#include <omp.h>
#include <stdlib.h>

typedef struct call {
    int count;
    const char *const *words;
    json_object *report;
} call;

const char *pod_version(void)
{
    return POD_VERSION;
}

static pod_status run_call(pod_arena *arena, void *context, pod_error *err)
{
    const call *c = context;
    pod_strings words = {0};
    for (int i = 0; i < c->count; i++)
        POD_PUSH(arena, &words, c->words[i]);
    pod_request request;
    pod_host host = {.ranks = pod_ranks_alone(), .threads = omp_get_max_threads()};
    POD_TRY(pod_request_parse(arena, &words, &request, err));
    POD_TRY(pod_option_integer(&request, POD_OPT_THREADS, 1, POD_MOST_THREADS, &host.threads, err));
    return pod_study_run(arena, &request, &host, c->report, err);
}

pod_status pod_run(int count, const char *const *words, char **out_json, pod_error *err)
{
    call c = {count, words, json_object_new_object()};
    pod_status status = pod_arena_run(run_call, &c, err);
    *out_json = pod_json_at(c.report, "schema") ? strdup(pod_json_format(c.report)) : NULL;
    json_object_put(c.report);
    return status;
}
