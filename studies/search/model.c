/* The plans of a model: every mesh that divides, with each way to split the batch and to trade
 * memory for time. A flag that the user gave leaves one choice. */
#include "base/units.h"
#include "studies/maxtext/maxtext.h"
#include "studies/search/demand.h"
#include "workloads/model/ways.h"

#include <inttypes.h>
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
    OUT = 1 << POD_ATTENTION_OUT
};

/* From the most memory to the least. */
static const struct policy {
    pod_remat remat;
    unsigned saved, offloaded;
    bool offloads_optimizer;
} policies[] = {{POD_REMAT_NONE, 0, 0, false},
                {POD_REMAT_MINIMAL, CONTEXT, 0, false},
                {POD_REMAT_MINIMAL, 0, 0, false},
                {POD_REMAT_FULL, QKV | CONTEXT | OUT, 0, false},
                {POD_REMAT_FULL, CONTEXT, 0, false},
                {POD_REMAT_FULL, 0, 0, false},
                {POD_REMAT_FULL, 0, INPUT | QKV | CONTEXT | OUT, false},
                {POD_REMAT_FULL, 0, INPUT, false},
                {POD_REMAT_FULL, 0, INPUT, true}};

typedef struct model_space {
    pod_model_job job;
    pod_model_sums sums;
    int held[POD_PARALLELISM_COUNT]; /* 0 for an axis that is free */
    bool holds_mesh;
    pod_recipe usual;
    int layout;
    pod_misfit misfit; /* of the mesh's first plan that did not divide */
} model_space;

typedef struct choices {
    int count;
    int64_t at[MOST_CHOICES];
} choices;

static bool is_given(const pod_search *search, pod_option option)
{
    return pod_option_value(search->study->request, option);
}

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

static void offer(pod_search *search, const pod_recipe *recipe, int policy, int layout)
{
    const model_space *space = search->context;
    const pod_hardware *hardware = &search->study->hardware;
    pod_trial trial = {.plan = pod_arena_copy(search->arena, recipe, 1, sizeof *recipe),
                       .layout = layout,
                       .work = (double)recipe->batch,
                       .least = pod_least_demand(&space->sums, recipe, hardware),
                       .guess = pod_guess_demand(&space->sums, recipe, hardware)};
    if (is_given(search, POD_OPT_SKIP_ZERO_TILES))
        trial.least.time_s = 0;
    const pod_recipe *usual = &space->usual;
    trial.is_usual = memcmp(recipe->ways, usual->ways, sizeof usual->ways) == 0 &&
                     recipe->batch == usual->batch && recipe->remat == usual->remat &&
                     recipe->saved == usual->saved && recipe->offloaded == usual->offloaded &&
                     recipe->accumulation_steps == usual->accumulation_steps &&
                     recipe->microbatches == usual->microbatches &&
                     recipe->pipeline_repeats == usual->pipeline_repeats &&
                     recipe->shards_optimizer == usual->shards_optimizer &&
                     recipe->shards_cache == usual->shards_cache;
    float *at = trial.at;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        *at++ = log2f((float)recipe->ways[axis]) / 2;
    *at++ = (float)policy / 8;
    *at++ = log2f((float)recipe->accumulation_steps) / 4;
    *at++ = log2f((float)recipe->microbatches) / 4;
    *at++ = log2f((float)recipe->pipeline_repeats) / 4;
    *at++ = log2f((float)recipe->batch) / 4;
    *at = (float)(recipe->shards_optimizer || recipe->shards_cache) / 8;
    pod_search_offer(search, trial);
}

static void offer_policies(pod_search *search, pod_recipe recipe)
{
    const model_space *space = search->context;
    bool adds = !is_given(search, POD_OPT_SAVE) && !is_given(search, POD_OPT_OFFLOAD);
    if (recipe.phase != POD_TRAINING || is_given(search, POD_OPT_REMAT)) {
        offer(search, &recipe, 0, space->layout);
        return;
    }
    for (const struct policy *p = policies; p < policies + POD_COUNT(policies); p++) {
        recipe.remat = p->remat;
        if (adds) {
            recipe.saved = p->saved;
            recipe.offloaded = p->offloaded;
            recipe.offloads_optimizer = p->offloads_optimizer;
        }
        if ((adds || !(p->saved | p->offloaded)) &&
            (!p->offloads_optimizer || recipe.optimizer == POD_ADAMW))
            offer(search, &recipe, (int)(p - policies), space->layout);
    }
}

static void offer_if_it_divides(pod_search *search, pod_recipe recipe)
{
    model_space *space = search->context;
    pod_misfit misfit = pod_find_misfit(&space->job.model, &recipe);
    if (misfit != POD_DIVIDES) {
        space->misfit = space->misfit == POD_DIVIDES ? misfit : space->misfit;
        return;
    }
    offer_policies(search, recipe);
    if (recipe.phase == POD_TRAINING && recipe.ways[POD_DP] > 1 && recipe.optimizer == POD_ADAMW &&
        !recipe.shards_optimizer) {
        recipe.shards_optimizer = true;
        offer_policies(search, recipe);
    }
    if (recipe.phase != POD_TRAINING && pod_cache_copies(&space->job.model, &recipe) > 1) {
        recipe.shards_cache = true;
        offer_policies(search, recipe);
    }
}

/* A pipeline splits the batch into microbatches, and any other plan by accumulation. */
static void offer_splits(pod_search *search, pod_recipe recipe)
{
    const model_space *space = search->context;
    int stages = recipe.ways[POD_PP];
    bool holds_parts = is_given(search, POD_OPT_MICROBATCHES);
    if (stages == 1 && pod_settle_without_pipeline(&recipe, &(pod_error){0}) != POD_OK)
        return;
    if (stages == 1)
        holds_parts |= recipe.phase != POD_TRAINING || is_given(search, POD_OPT_ACCUMULATE);
    int *split = stages > 1 ? &recipe.microbatches : &recipe.accumulation_steps;
    int64_t spare = pod_max(recipe.batch / pod_batch_multiple(&recipe), 1);
    choices parts = holds_parts ? only(*split) : sparse_divisors(spare, stages, MOST_PARTS);
    if (!parts.count)
        parts = only(spare);
    choices repeats = only(recipe.pipeline_repeats);
    if (stages > 1 && !is_given(search, POD_OPT_PIPELINE_REPEATS))
        repeats = sparse_divisors(pod_max(pod_pipeline_periods(&space->job.model) / stages, 1), 1,
                                  MOST_PARTS);
    for (int p = 0; p < parts.count; p++) {
        for (int r = 0; r < repeats.count; r++) {
            *split = (int)parts.at[p];
            recipe.pipeline_repeats = (int)repeats.at[r];
            offer_if_it_divides(search, recipe);
        }
    }
}

static void offer_batches(pod_search *search, pod_recipe recipe)
{
    if (recipe.batch) {
        offer_splits(search, recipe);
        return;
    }
    const model_space *space = search->context;
    int64_t most = (int64_t)search->study->network->device_count * MOST_SEQUENCES_PER_DEVICE;
    for (recipe.batch = pod_batch_multiple(&recipe); recipe.batch <= most; recipe.batch *= 2) {
        offer_splits(search, recipe);
        if (pod_least_demand(&space->sums, &recipe, &search->study->hardware).hbm_bytes >
            search->capacity_bytes)
            break;
    }
}

static void offer_meshes(pod_search *search)
{
    static const char *const reasons[POD_MISFIT_COUNT] = {
        [POD_MISFIT_HEADS] = "meshes whose tp does not divide the heads",
        [POD_MISFIT_EXPERTS] = "meshes whose ep does not divide the experts",
        [POD_MISFIT_SEQ] = "meshes whose cp does not divide the sequence",
        [POD_MISFIT_LAYERS] = "meshes with more stages than the layers can fill",
        [POD_MISFIT_REPEATS] = "meshes with more stages than microbatches",
        [POD_MISFIT_BATCH] = "meshes that do not divide the batch"};
    model_space *space = search->context;
    pod_recipe recipe = space->job.recipe;
    recipe.ways[POD_TP] = search->study->network->device_count;
    do {
        bool is_wanted = true;
        for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
            is_wanted &= !space->held[axis] || space->held[axis] == recipe.ways[axis];
        int offered = search->waiting.count;
        space->misfit = POD_DIVIDES;
        if (is_wanted)
            offer_batches(search, recipe);
        if (search->waiting.count > offered) {
            space->layout++;
        } else if (space->misfit != POD_DIVIDES) {
            pod_reject *reject = pod_search_reject(search, reasons[space->misfit]);
            if (!reject->example)
                reject->example = pod_format(search->arena, "--mesh %s",
                                             pod_format_ways(search->arena, recipe.ways));
        }
    } while (pod_next_ways(recipe.ways));
}

/* A mesh that fills the pod is held whole, and any other holds only the axes that it names. */
static pod_status read_held_axes(pod_search *search, model_space *space, pod_error *err)
{
    const char *text = pod_option_value(search->study->request, POD_OPT_MESH);
    pod_strings axes = text ? pod_split(search->arena, text, ',') : (pod_strings){0};
    int64_t devices = search->study->network->device_count, product = 1;
    for (int i = 0; i < axes.count; i++) {
        pod_strings sides = pod_split(search->arena, axes.items[i], '=');
        pod_parallelism kind;
        int64_t size = -1;
        if (sides.count == 2)
            POD_TRY(pod_find_parallelism(search->arena, sides.items[0], &kind, err));
        if (sides.count != 2 || pod_parse_integer(sides.items[1], 1, devices, &size, err) ||
            space->held[kind] || devices % (product *= size)) {
            space->holds_mesh = true; /* for the mesh's own reader to resolve, or to refuse */
            return POD_OK;
        }
        space->held[kind] = (int)size;
    }
    space->holds_mesh = text && product == devices;
    if (!space->job.model.experts.count && !space->held[POD_EP])
        space->held[POD_EP] = 1;
    return POD_OK;
}

static const char *names_of(pod_arena *arena, unsigned bits)
{
    pod_strings known = pod_split(arena, POD_CHECKPOINT_NAMES ",optimizer", ','), names = {0};
    for (int i = 0; i < known.count; i++)
        if (bits >> i & 1)
            POD_PUSH(arena, &names, known.items[i]);
    return names.count ? pod_join(arena, &names, ",") : NULL;
}

static void spell_count(pod_arena *arena, pod_request *request, pod_option option, int64_t count,
                        bool is_wanted)
{
    pod_option_set(arena, request, option, is_wanted ? pod_format(arena, "%" PRId64, count) : NULL);
}

static void spell(const pod_search *search, const void *plan, pod_request *request)
{
    const model_space *space = search->context;
    const pod_recipe *recipe = plan;
    pod_arena *arena = search->arena;
    if (!space->holds_mesh)
        pod_option_set(arena, request, POD_OPT_MESH, pod_format_ways(arena, recipe->ways));
    spell_count(arena, request, POD_OPT_BATCH, recipe->batch,
                !is_given(search, POD_OPT_BATCH_PER_DEVICE));
    spell_count(arena, request, POD_OPT_MICROBATCHES, recipe->microbatches,
                recipe->ways[POD_PP] > 1);
    spell_count(arena, request, POD_OPT_PIPELINE_REPEATS, recipe->pipeline_repeats,
                recipe->pipeline_repeats > 1);
    pod_option_set(arena, request, POD_OPT_SHARD_CACHE, recipe->shards_cache ? "" : NULL);
    if (recipe->phase != POD_TRAINING)
        return;
    spell_count(arena, request, POD_OPT_ACCUMULATE, recipe->accumulation_steps,
                recipe->accumulation_steps > 1);
    pod_option_set(arena, request, POD_OPT_REMAT,
                   pod_split(arena, POD_REMAT_NAMES, ',').items[recipe->remat]);
    pod_option_set(arena, request, POD_OPT_SAVE, names_of(arena, recipe->saved));
    pod_option_set(arena, request, POD_OPT_OFFLOAD,
                   names_of(arena, recipe->offloaded | (unsigned)recipe->offloads_optimizer
                                                           << POD_CHECKPOINT_COUNT));
    pod_option_set(arena, request, POD_OPT_SHARD_OPTIMIZER, recipe->shards_optimizer ? "" : NULL);
}

static void describe(const pod_search *search, const pod_trial *trial, json_object *entry)
{
    pod_model_job job = ((const model_space *)search->context)->job;
    pod_study quiet = *search->study;
    quiet.request = &trial->outcome->request;
    quiet.notes = quiet.warnings = (pod_strings){0};
    if (pod_read_model_job(&quiet, &job, &(pod_error){0}) != POD_OK)
        return;
    pod_json_put_text(entry, "maxtext", pod_maxtext_format(&quiet, &job));
}

/* Batches double, so a larger one may still fit between this and the next. */
static void vary_batch(pod_search *search, const pod_trial *trial)
{
    const model_space *space = search->context;
    pod_recipe recipe = *(const pod_recipe *)trial->plan;
    int64_t first = recipe.batch, step = pod_round_up(pod_ceil_div(first, BATCH_REFINEMENTS),
                                                      pod_batch_multiple(&recipe));
    for (recipe.batch += step; !space->job.recipe.batch && recipe.batch < 2 * first;
         recipe.batch += step)
        offer(search, &recipe, 0, trial->layout);
}

/* The job that the command would run by itself, which also vets the flags. */
static pod_status read_usual(pod_search *search, model_space *space, pod_error *err)
{
    pod_study quiet = *search->study;
    pod_request request = search->base;
    quiet.request = &request;
    quiet.notes = quiet.warnings = (pod_strings){0};
    if (!space->holds_mesh)
        pod_option_set(search->arena, &request, POD_OPT_MESH, NULL);
    pod_model_job job;
    pod_status status = pod_read_model_job(&quiet, &job, err);
    if (status == POD_OK) {
        space->usual = job.recipe;
        space->usual.batch = space->job.recipe.batch; /* with none, no plan is the usual one */
    }
    if (status == POD_OK && space->holds_mesh)
        memcpy(space->held, job.recipe.ways, sizeof space->held);
    return status;
}

pod_status pod_search_model(pod_search *search, pod_error *err)
{
    static const pod_space functions = {spell, describe, vary_batch};
    pod_study *study = search->study;
    model_space *space = search->context = POD_NEW(search->arena, model_space, 1);
    pod_recipe *recipe = &space->job.recipe;
    search->space = &functions;
    POD_TRY(pod_read_job_settings(study, &space->job, err));
    if (!recipe->batch && recipe->phase == POD_TRAINING) {
        recipe->batch = (int64_t)study->network->device_count * recipe->accumulation_steps *
                        recipe->microbatches;
        spell_count(search->arena, &search->base, POD_OPT_BATCH, recipe->batch, true);
        POD_PUSH(search->arena, &study->notes,
                 pod_format(search->arena,
                            "assumed --batch %" PRId64 ", a sequence for each device",
                            recipe->batch));
    }
    if (space->job.latency_limit_s > 0)
        search->latency_limit_s = space->job.latency_limit_s;
    POD_TRY(read_held_axes(search, space, err));
    pod_status usual_status = read_usual(search, space, err);
    if (space->holds_mesh)
        POD_TRY(usual_status);
    space->sums = pod_sum_model(search->arena, &space->job.model, recipe);
    pod_json_put_text(study->report, "program", space->job.model.name);
    pod_json_put_integer(study->report, "params", (int64_t)space->sums.params);
    pod_json_put_text(study->report, "ranked_by", recipe->batch ? "time_s" : "tokens_per_s");
    search->ranks_by_rate = !recipe->batch;
    offer_meshes(search);
    if (search->waiting.count || usual_status != POD_OK)
        return search->waiting.count ? POD_OK : usual_status;
    return pod_fail(err, POD_EINVAL, "no plan with these flags divides; --mesh %s would",
                    pod_format_ways(search->arena, space->usual.ways));
}
