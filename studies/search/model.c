#include "studies/search/model.h"

#include "base/units.h"
#include "frontends/model/parallelism.h"
#include "studies/search/bounds.h"
#include "studies/search/estimate.h"
#include "studies/search/trials.h"

#include <math.h>

enum {
    MOST_CHOICES = 64,
    MOST_SEQUENCES_PER_DEVICE = 1024,
    MOST_PARTS = 256,
    BATCH_REFINEMENTS = 8
};

enum {
    INPUT = 1 << POD_LAYER_INPUT,
    QKV = 1 << POD_QUERIES | 1 << POD_KEYS | 1 << POD_VALUES,
    CONTEXT = 1 << POD_CONTEXT,
    OUT = 1 << POD_ATTENTION_OUT,
    MLP_IN = POD_MLP_IN_PARTS
};

enum { VOCAB_TILES = 8 };
/* These are shares of HBM. */
#define LARGE_LOGITS_SHARE 0.25
#define LARGE_KEYS_SHARE 0.03

/* The remat policies that are tried, from the most memory to the least. */
static const struct policy {
    pod_remat remat;
    unsigned saved, offloaded;
    bool offloads_optimizer;
} policies[] = {{POD_REMAT_NONE, 0, 0, false},
                {POD_REMAT_MINIMAL, CONTEXT, 0, false},
                {POD_REMAT_MINIMAL, 0, 0, false},
                {POD_REMAT_FULL, QKV | CONTEXT | OUT, MLP_IN, false},
                {POD_REMAT_FULL, QKV | CONTEXT | OUT, 0, false},
                {POD_REMAT_FULL, CONTEXT, 0, false},
                {POD_REMAT_FULL, 0, 0, false},
                {POD_REMAT_FULL, 0, INPUT | QKV | CONTEXT | OUT, false},
                {POD_REMAT_FULL, 0, INPUT, false},
                {POD_REMAT_FULL, 0, INPUT, true}};

typedef struct model_search {
    pod_model_space given;
    pod_model_sums sums;
    unsigned mlp_in_parts;
    pod_candidates of_mesh;             /* whose plans are being offered */
    pod_divisibility_error indivisible; /* of the mesh's first plan that did not divide */
} model_search;

typedef struct choices {
    int count;
    int64_t at[MOST_CHOICES];
} choices;

static choices only(int64_t value)
{
    return (choices){1, {value}};
}

/* Divisors of `number`, each at least twice the one before. */
static choices sparse_divisors(int64_t number, int64_t least, int64_t most)
{
    choices c = {0};
    for (int64_t d = least; d <= pod_min(number, most); d++)
        if (number % d == 0 && (!c.count || d >= 2 * c.at[c.count - 1]))
            c.at[c.count++] = d;
    return c;
}

/* This compares all that a search may change. */
static bool is_same_plan(const pod_run_config *a, const pod_run_config *b)
{
    return memcmp(a->degrees, b->degrees, sizeof a->degrees) == 0 && a->batch == b->batch &&
           a->remat == b->remat && a->saved == b->saved && a->offloaded == b->offloaded &&
           a->accumulation_steps == b->accumulation_steps && a->microbatches == b->microbatches &&
           a->pipeline_repeats == b->pipeline_repeats && a->schedule == b->schedule &&
           a->shards_optimizer == b->shards_optimizer && a->uses_tp_as_ep == b->uses_tp_as_ep &&
           a->shards_cache == b->shards_cache && a->vocab_tiles == b->vocab_tiles &&
           a->context_parallel == b->context_parallel;
}

static bool is_default(const model_search *space, const pod_run_config *run)
{
    return space->given.by_default && is_same_plan(run, space->given.by_default);
}

/* Doubling an axis of the mesh moves a plan by 1/2, doubling another count by 1/4, and the next
 * policy or a switch by 1/8. */
static void set_coordinates(const pod_run_config *run, int policy, float *coordinate)
{
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        *coordinate++ = log2f((float)run->degrees[axis]) / 2;
    *coordinate++ = (float)policy / 8;
    *coordinate++ = log2f((float)run->accumulation_steps) / 4 + (float)(run->vocab_tiles > 1) / 8;
    *coordinate++ = log2f((float)run->microbatches) / 4;
    *coordinate++ = log2f((float)run->pipeline_repeats) / 4 + (float)run->schedule / 8;
    *coordinate++ = log2f((float)run->batch) / 4;
    *coordinate++ =
        (float)run->uses_tp_as_ep / 4 + (float)(run->context_parallel == POD_RING_OF_KEYS) / 8;
    *coordinate = (float)(run->shards_optimizer || run->shards_cache) / 8;
}

/* A family of plans differs only in its policy, unless the user holds that. */
static bool tries_policies(const model_search *space)
{
    return space->given.job.run.phase == POD_TRAINING && !space->given.holds_remat;
}

static bool can_take(const model_search *space, const struct policy *policy)
{
    return !(space->given.holds_checkpoints && (policy->saved || policy->offloaded)) &&
           !(policy->offloads_optimizer && !pod_has_momentum(&space->given.job.run));
}

static void set_policy(const model_search *space, const struct policy *policy, pod_run_config *run)
{
    if (!tries_policies(space))
        return;
    run->remat = policy->remat;
    if (space->given.holds_checkpoints)
        return;
    run->saved = policy->saved;
    run->offloaded = policy->offloaded & (~MLP_IN | space->mlp_in_parts);
    run->offloads_optimizer = policy->offloads_optimizer;
}

static void describe(const pod_search *search, const pod_candidate *candidate, pod_trial *trial)
{
    pod_run_config *run = pod_arena_copy(search->arena, candidate->family, 1, sizeof *run);
    set_policy(search->space.context, &policies[candidate->variant], run);
    set_coordinates(run, candidate->variant, trial->coordinates);
    trial->plan = run;
}

static void offer_policies(pod_search *search, pod_run_config run)
{
    model_search *space = search->space.context;
    const pod_run_config *family = pod_arena_copy(search->arena, &run, 1, sizeof run);
    pod_family_estimate shared = pod_estimate_family(&space->sums, family, search->hardware);
    for (int i = 0; i < (tries_policies(space) ? POD_COUNT(policies) : 1); i++) {
        if (!can_take(space, &policies[i]))
            continue;
        set_policy(space, &policies[i], &run);
        pod_demand bound = pod_least_demand(&space->sums, &run, &search->hardware->chip);
        pod_candidate candidate = {.bound = bound,
                                   .estimate = pod_estimate_model(&shared, &run, bound),
                                   .work = (double)run.batch,
                                   .family = family,
                                   .variant = i,
                                   .is_default = is_default(space, &run)};
        if (search->options.setup.simulate.skipped_share > 0) /* which beats the datasheet */
            candidate.bound.time_s = 0;
        POD_PUSH(search->arena, &space->of_mesh, candidate);
    }
}

/* Tiles of logits and a ring of keys are tried only where the arrays that they cut up are large. */
static void offer_methods(pod_search *search, pod_run_config run)
{
    const model_search *space = search->space.context;
    const pod_model *model = &space->given.job.model;
    double tokens = pod_step_tokens(&run) / run.accumulation_steps / pod_device_count(&run);
    double logits_bytes = sizeof(float) * tokens * (double)model->vocab;
    double gathered_keys_bytes = pod_dtypes[POD_BF16].bytes * tokens * run.degrees[POD_CP] * 2.0 *
                                 (double)(model->kv_heads * model->head_dim);
    bool tries_tiles = run.phase == POD_TRAINING && !space->given.holds_vocab_tiles &&
                       run.seq % VOCAB_TILES == 0 &&
                       logits_bytes > LARGE_LOGITS_SHARE * search->capacity_bytes;
    bool tries_ring = run.phase != POD_DECODING && !space->given.holds_context_parallel &&
                      run.degrees[POD_CP] > 1 && !run.has_dense_attention &&
                      gathered_keys_bytes > LARGE_KEYS_SHARE * search->capacity_bytes;
    for (int tiles = 0; tiles <= tries_tiles; tiles++)
        for (int ring = 0; ring <= tries_ring; ring++) {
            pod_run_config plan = run;
            plan.vocab_tiles = tiles ? VOCAB_TILES : run.vocab_tiles;
            plan.context_parallel = ring ? POD_RING_OF_KEYS : run.context_parallel;
            offer_policies(search, plan);
        }
}

static void offer_if_it_divides(pod_search *search, pod_run_config run)
{
    model_search *space = search->space.context;
    pod_divisibility_error indivisible = pod_find_divisibility_error(&space->given.job.model, &run);
    if (indivisible != POD_DIVIDES) {
        if (space->indivisible == POD_DIVIDES)
            space->indivisible = indivisible;
        return;
    }
    offer_methods(search, run);
    if (run.phase == POD_TRAINING && run.degrees[POD_DP] > 1 && pod_has_momentum(&run) &&
        !run.shards_optimizer) {
        run.shards_optimizer = true;
        offer_methods(search, run);
    }
    if (run.phase != POD_TRAINING && pod_cache_copies(&space->given.job.model, &run) > 1) {
        run.shards_cache = true;
        offer_methods(search, run);
    }
}

/* 1F1B saves only memory, and only where it has more microbatches than stages. */
static void offer_schedules(pod_search *search, pod_run_config run)
{
    const model_search *space = search->space.context;
    offer_if_it_divides(search, run);
    run.schedule = POD_1F1B;
    if (run.phase == POD_TRAINING && !space->given.holds_schedule && run.degrees[POD_PP] > 1 &&
        pod_held_microbatches(&run) < run.microbatches)
        offer_if_it_divides(search, run);
}

/* A pipeline splits the batch into microbatches, and any other plan by accumulation. */
static void offer_splits(pod_search *search, pod_run_config run)
{
    const model_search *space = search->space.context;
    int stages = run.degrees[POD_PP];
    bool holds_parts = space->given.holds_microbatches;
    if (stages == 1 && pod_settle_without_pipeline(&run, &(pod_error){0}) != POD_OK)
        return;
    if (stages == 1)
        holds_parts |= run.phase != POD_TRAINING || space->given.holds_accumulation;
    int *split = stages > 1 ? &run.microbatches : &run.accumulation_steps;
    int64_t most_parts = pod_max(run.batch / pod_batch_multiple(&run), 1);
    choices parts = holds_parts ? only(*split) : sparse_divisors(most_parts, stages, MOST_PARTS);
    if (!parts.count)
        parts = only(most_parts);
    choices repeats = only(run.pipeline_repeats);
    if (stages > 1 && !space->given.holds_pipeline_repeats)
        repeats = sparse_divisors(
            pod_max(pod_pipeline_periods(&space->given.job.model) / stages, 1), 1, MOST_PARTS);
    for (int p = 0; p < parts.count; p++) {
        for (int r = 0; r < repeats.count; r++) {
            *split = (int)parts.at[p];
            run.pipeline_repeats = (int)repeats.at[r];
            offer_schedules(search, run);
        }
    }
}

/* A batch that is not given doubles until it cannot fit. */
static void offer_batches(pod_search *search, pod_run_config run)
{
    if (run.batch) {
        offer_splits(search, run);
        return;
    }
    const model_search *space = search->space.context;
    int64_t most = (int64_t)search->device_count * MOST_SEQUENCES_PER_DEVICE;
    for (run.batch = pod_batch_multiple(&run); run.batch <= most; run.batch *= 2) {
        offer_splits(search, run);
        if (pod_least_demand(&space->sums, &run, &search->hardware->chip).hbm_bytes >
            search->capacity_bytes)
            break;
    }
}

/* tp may cut each dropless expert, or share them out whole. */
static void offer_expert_layouts(pod_search *search, pod_run_config run)
{
    const model_search *space = search->space.context;
    offer_batches(search, run);
    if (!space->given.job.model.experts.count || run.capacity_factor > 0 || run.uses_tp_as_ep ||
        run.degrees[POD_TP] == 1)
        return;
    run.uses_tp_as_ep = true;
    offer_batches(search, run);
}

static void offer_meshes(pod_search *search)
{
    static const char *const reasons[POD_DIVISIBILITY_ERROR_COUNT] = {
        [POD_INDIVISIBLE_HEADS] = "meshes whose tp does not divide the heads",
        [POD_INDIVISIBLE_EXPERTS] = "meshes whose ep does not divide the experts",
        [POD_INDIVISIBLE_SEQ] = "meshes whose cp does not divide the sequence",
        [POD_INDIVISIBLE_LAYERS] = "meshes with more stages than the layers can fill",
        [POD_INDIVISIBLE_REPEATS] = "meshes with more stages than microbatches",
        [POD_INDIVISIBLE_BATCH] = "meshes that do not divide the batch"};
    model_search *space = search->space.context;
    pod_run_config run = space->given.job.run;
    run.degrees[POD_TP] = search->device_count;
    do {
        bool is_wanted = true;
        for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
            is_wanted &= !space->given.held_degrees[axis] ||
                         space->given.held_degrees[axis] == run.degrees[axis];
        space->of_mesh.count = 0;
        space->indivisible = POD_DIVIDES;
        if (is_wanted)
            offer_expert_layouts(search, run);
        if (space->of_mesh.count > 0) {
            pod_search_offer(search, space->of_mesh.items, space->of_mesh.count);
        } else if (space->indivisible != POD_DIVIDES) {
            pod_reject *reject = pod_search_reject(search, reasons[space->indivisible]);
            if (!reject->example_mesh)
                reject->example_mesh = pod_format_degrees(search->arena, run.degrees);
        }
    } while (pod_next_degrees(run.degrees));
}

/* Batches double, so a larger one may still fit between this and the next. */
static void refine_batch(const pod_search *search, const pod_trial *trial, pod_trials *variants)
{
    pod_run_config run = *(const pod_run_config *)trial->plan;
    int64_t doubled = 2 * run.batch;
    int64_t step =
        pod_round_up(pod_ceil_div(run.batch, BATCH_REFINEMENTS), pod_batch_multiple(&run));
    for (run.batch += step; run.batch < doubled; run.batch += step) {
        const model_search *space = search->space.context;
        pod_trial larger = {.plan = pod_arena_copy(search->arena, &run, 1, sizeof run),
                            .layout = trial->layout,
                            .is_default = is_default(space, &run),
                            .work = (double)run.batch};
        POD_PUSH(search->arena, variants, pod_arena_copy(search->arena, &larger, 1, sizeof larger));
    }
}

static pod_status simulate(pod_arena *scratch, const pod_search *search, const void *plan,
                           const pod_experiment *setup, pod_trial_outcome *outcome,
                           pod_profile **out, pod_error *err)
{
    const model_search *space = search->space.context;
    pod_model_job *job = pod_arena_copy(outcome->arena, &space->given.job, 1, sizeof *job);
    job->run = *(const pod_run_config *)plan;
    if (!job->mesh)
        pod_model_job_make_mesh(outcome->arena, job);
    pod_model_job_note_hardware(scratch, search->hardware, job);
    pod_model_step step;
    POD_TRY(pod_model_job_simulate(scratch, job, setup, &step, out, &outcome->notes, err));
    job->run.dispatch = step.dispatch;
    outcome->job = job;
    outcome->metrics = pod_measure_model(outcome->arena, job, &step, *out);
    return POD_OK;
}

pod_status pod_search_model(pod_arena *arena, const pod_model_space *space,
                            const pod_search_options *options, pod_findings *out, pod_error *err)
{
    *out = (pod_findings){0};
    const pod_model_job *job = &space->job;
    model_search context = {.given = *space,
                            .sums = pod_sum_model(arena, &job->model, &job->run),
                            .mlp_in_parts = pod_mlp_in_parts(&job->model)};
    if (!job->model.experts.count && !space->held_degrees[POD_EP])
        context.given.held_degrees[POD_EP] = 1;
    bool searches_batch = !job->run.batch;
    pod_search search = pod_search_make(
        arena, options,
        (pod_search_space){describe, simulate, searches_batch ? refine_batch : NULL, &context});
    search.ranks_by_rate = searches_batch;
    if (job->latency_limit_s > 0)
        search.latency_limit_s = job->latency_limit_s;
    offer_meshes(&search);
    if (search.waiting_count)
        return pod_search_run(&search, out, err);
    if (!space->by_default)
        return pod_fail(err, POD_EINVAL, "no plan with these flags divides");
    return pod_fail(err, POD_EINVAL, "no plan with these flags divides; --mesh %s would",
                    pod_format_degrees(arena, space->by_default->degrees));
}
