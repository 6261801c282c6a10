#include "launcher/maxtext/maxtext.h"
#include "launcher/search/search.h"
#include "studies/search/einsum.h"

pod_request pod_request_of_plan(const pod_search_invocation *search, const pod_trial *trial)
{
    pod_arena *arena = search->inv->arena;
    pod_request request = search->base;
    if (request.command == POD_MATMUL) {
        const pod_einsum_plan *plan = trial->plan;
        request.operands = (pod_strings){0};
        POD_PUSH(arena, &request.operands, plan->text);
    } else {
        pod_set_model_flags(search, trial->plan, &request);
    }
    if (trial->placement != POD_PLACE_AS_SET_UP)
        pod_option_set(arena, &request, POD_OPT_PLACEMENT,
                       trial->placement == POD_PLACE_BEST ? "best" : "folded");
    return request;
}

/* What sets a plan apart from the others: its einsum or its mesh, and the flags that the search
 * chose. */
static const char *choice_of(pod_arena *arena, const pod_request *base, const pod_request *request)
{
    pod_strings words = {0};
    if (request->operands.count)
        POD_PUSH(arena, &words, request->operands.items[0]);
    for (int i = 0; i < POD_OPTION_COUNT; i++) {
        pod_option option = (pod_option)((POD_OPT_MESH + i) % POD_OPTION_COUNT); /* mesh first */
        const char *value = pod_option_value(request, option);
        const char *given = pod_option_value(base, option);
        bool is_model_mesh = option == POD_OPT_MESH && !request->operands.count;
        if (value && (is_model_mesh || !given || strcmp(given, value) != 0))
            POD_PUSH(arena, &words, pod_option_format(arena, option, value));
    }
    return pod_join(arena, &words, " ");
}

typedef struct speller {
    const pod_search_invocation *search;
    pod_settings_writer model_settings; /* unless it is for an einsum */
} speller;

static pod_plan_words spell(const void *context, const pod_trial *trial)
{
    const speller *s = context;
    const pod_search_invocation *search = s->search;
    pod_arena *arena = search->inv->arena;
    pod_request request = pod_request_of_plan(search, trial);
    pod_plan_words words = {.choice = choice_of(arena, &search->base, &request),
                            .args = pod_request_words(arena, &request),
                            .placement = pod_option_value(&request, POD_OPT_PLACEMENT)};
    if (trial->outcome->job)
        words.maxtext = pod_maxtext_format(&s->model_settings, &search->inv->topology->hardware,
                                           &request, trial->outcome->job);
    return words;
}

pod_plan_speller pod_speller_of(const pod_search_invocation *search)
{
    const pod_model_job *job = search->found.plans.items[0]->outcome->job;
    speller *s = POD_NEW(search->inv->arena, speller, 1);
    s->search = search;
    if (job)
        s->model_settings = pod_maxtext_settings_of(search->inv->arena, &job->model);
    return (pod_plan_speller){spell, s};
}
