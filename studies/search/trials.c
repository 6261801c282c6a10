#include "studies/search/trials.h"

#include "base/progress.h"
#include "base/workers.h"

static const char *copy_text(pod_arena *arena, const char *text)
{
    return pod_format(arena, "%s", text ? text : "");
}

static pod_strings copy_texts(pod_arena *arena, const pod_strings *texts)
{
    pod_strings copy = {0};
    for (int i = 0; i < texts->count; i++)
        POD_PUSH(arena, &copy, copy_text(arena, texts->items[i]));
    return copy;
}

static const pod_mesh *copy_placed_mesh(pod_arena *arena, const pod_mesh *mesh)
{
    pod_mesh *copy = pod_arena_copy(arena, mesh, 1, sizeof *mesh);
    copy->names = copy_texts(arena, &mesh->names);
    copy->device_at = pod_arena_copy(arena, mesh->device_at, mesh->device_count, sizeof(int));
    return copy;
}

static pod_sharded_arrays copy_arrays(pod_arena *arena, const pod_values *wholes,
                                      const pod_values *shards)
{
    pod_sharded_arrays arrays = {0};
    for (int i = 0; i < shards->count; i++) {
        const pod_value *shard = shards->items[i];
        POD_PUSH(arena, &arrays,
                 (pod_sharded_array){copy_text(arena, wholes->items[i]->name), shard->whole->type,
                                     *shard->spec});
    }
    return arrays;
}

static void keep_profile(pod_arena *arena, const pod_profile *profile, pod_trial_outcome *outcome)
{
    const pod_block *whole = profile->executable->graph->main;
    const pod_block *device = profile->executable->device_graph->main;
    outcome->summary = profile->summary;
    outcome->times = profile->timeline.times;
    outcome->mesh = copy_placed_mesh(arena, profile->executable->graph->mesh);
    outcome->arguments = copy_arrays(arena, &whole->arguments, &device->arguments);
    outcome->results = copy_arrays(arena, &whole->results, &device->results);
}

static void judge(const pod_search *search, pod_trial_outcome *outcome)
{
    const pod_summary *summary = &outcome->summary;
    bool is_kept_full = search->ranks_by_rate && outcome->job->run.phase == POD_DECODING;
    outcome->demand.time_s = is_kept_full ? summary->period_s : summary->time_s;
    outcome->demand.hbm_bytes = (double)summary->hbm_peak_bytes;
    outcome->meets_latency = summary->period_s <= search->latency_limit_s;
}

typedef struct timing {
    const pod_search *search;
    const pod_trial *trial;
} timing;

static pod_status make_outcome(pod_arena *arena, void *context, pod_error *err)
{
    const timing *t = context;
    pod_experiment setup = t->search->options.setup;
    if (t->trial->placement == POD_PLACE_FOLDED)
        setup.compile.placement = "folded";
    setup.threads = t->search->options.threads;
    setup.tries_placements |= t->trial->placement == POD_PLACE_BEST;

    pod_trial_outcome outcome = {.arena = arena};
    pod_arena *scratch = pod_arena_child(arena);
    pod_profile *profile;
    POD_TRY(t->search->space.simulate(scratch, t->search, t->trial->plan, &setup, &outcome,
                                      &profile, err));
    outcome.notes = copy_texts(arena, &outcome.notes);
    keep_profile(arena, profile, &outcome);
    pod_arena_destroy(scratch);
    judge(t->search, &outcome);
    *t->trial->outcome = outcome;
    return POD_OK;
}

/* The part's own arena ends with the part, so the outcome gets one that is kept. */
static pod_status run_trial(pod_arena *part, void *context, pod_error *err)
{
    return pod_arena_run_and_keep(pod_arena_monitor(part), make_outcome, context, err);
}

typedef struct trial_loop {
    const pod_search *search;
    const pod_trials *trials;
} trial_loop;

static void time_trial(void *context, int index)
{
    const trial_loop *loop = context;
    timing t = {loop->search, loop->trials->items[index]};
    pod_trial_outcome *outcome = t.trial->outcome;
    outcome->status = pod_run_part(loop->search->arena, run_trial, &t, &outcome->error);
}

static void release_outcome(void *outcome)
{
    pod_arena_release(((pod_trial_outcome *)outcome)->arena);
}

void pod_search_time(pod_search *search, const pod_trials *trials)
{
    for (int i = 0; i < trials->count; i++) {
        pod_trial *trial = trials->items[i];
        trial->outcome = pod_arena_resource(search->arena, sizeof *trial->outcome, release_outcome);
        POD_PUSH(search->arena, &search->timed, trial);
    }
    /* A plan that tries many placements has work for every thread by itself. */
    bool go_in_turn = trials->count > 0 && trials->items[0]->placement == POD_PLACE_BEST;
    pod_parallel_for(go_in_turn ? 1 : search->options.threads, trials->count, time_trial,
                     &(trial_loop){search, trials});
    pod_checkpoint(search->arena);
}

pod_status pod_search_profile(const pod_search *search, const pod_trial *trial,
                              const pod_profile **out, pod_error *err)
{
    pod_experiment setup = search->options.setup;
    setup.tries_placements = false;
    setup.compile.placement = NULL;
    setup.compile.devices = trial->outcome->mesh->device_at;
    setup.compile.device_count = trial->outcome->mesh->device_count;
    pod_trial_outcome unused = {.arena = search->arena};
    pod_profile *profile;
    POD_TRY(
        search->space.simulate(search->arena, search, trial->plan, &setup, &unused, &profile, err));
    *out = profile;
    return POD_OK;
}
