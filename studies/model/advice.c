/* What would fit. Each answer is a memory plan of the changed job, not an estimate. */
#include "studies/model/step.h"

#include "chip/memory.h"
#include "sharding/mesh.h"
#include "studies/road.h"
#include "topologies/load.h"
#include "workloads/model/ways.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_BATCH = 1 << 24 };

typedef struct adviser {
    pod_study *study;
    const pod_model_job *job;
    int64_t capacity_bytes;
    json_object *remedies;
} adviser;

static pod_status least_memory(const pod_study *study, const pod_model_job *job, int64_t *out_bytes,
                               pod_error *err)
{
    pod_arena *scratch = pod_arena_child(study->arena);
    pod_model_step step;
    POD_TRY(pod_model_build(scratch, &job->model, &job->recipe, pod_mesh_copy(scratch, job->mesh),
                            &step, err));
    POD_TRY(pod_study_least_memory(study, step.graph, out_bytes, err));
    pod_arena_destroy(scratch);
    return POD_OK;
}

/* A job that cannot be run at all needs more than any device has. */
static int64_t bytes_for(const adviser *a, const pod_model_job *job)
{
    int64_t bytes;
    pod_error ignored;
    bool can_run =
        pod_recipe_check(a->study->arena, &job->model, &job->recipe, &ignored) == POD_OK &&
        least_memory(a->study, job, &bytes, &ignored) == POD_OK;
    return can_run ? bytes : INT64_MAX;
}

/* ---- The batch */

/* Its multiples give every device the same work, which serving does not insist on. */
static int64_t batch_unit(const pod_recipe *recipe)
{
    int64_t padded =
        recipe->phase == POD_TRAINING ? 1 : recipe->ways[POD_FSDP] * recipe->ways[POD_EP];
    return pod_batch_multiple(recipe) * padded;
}

typedef struct trial {
    int64_t units, bytes;
} trial;

/* Memory is nearly a straight line in the batch, so two trials say where to make the next. */
static int64_t next_units(trial fitting, trial other, int64_t capacity_bytes, int round)
{
    double slope = (double)(other.bytes - fitting.bytes) / (double)(other.units - fitting.units);
    if (round % 4 == 3 || !(slope > 0) || other.bytes == INT64_MAX)
        return other.bytes > capacity_bytes ? (fitting.units + other.units) / 2 : 2 * fitting.units;
    return fitting.units +
           (int64_t)fmin((double)(capacity_bytes - fitting.bytes) / slope, MOST_BATCH);
}

/* `own` is the plan's. Gives 0 units if not even one fits. */
static trial largest_batch(const adviser *a, trial own)
{
    pod_model_job job = *a->job;
    int64_t unit = batch_unit(&job.recipe);
    trial fitting = {0}, other = {0}, too_large = {MOST_BATCH / unit + 1, INT64_MAX};
    *(own.bytes <= a->capacity_bytes ? &fitting : &too_large) = own;
    for (int round = 0; too_large.units - fitting.units > 1; round++) {
        int64_t units = fitting.units == 0 ? 1
                        : too_large.bytes < INT64_MAX
                            ? next_units(fitting, too_large, a->capacity_bytes, round)
                        : other.units ? next_units(fitting, other, a->capacity_bytes, round)
                                      : 2 * fitting.units;
        units = pod_max(fitting.units + 1, pod_min(units, too_large.units - 1));
        job.recipe.batch = units * unit;
        trial made = {units, bytes_for(a, &job)};
        other = made.bytes <= a->capacity_bytes ? fitting : made;
        *(made.bytes <= a->capacity_bytes ? &fitting : &too_large) = made;
    }
    return fitting;
}

/* ---- Other remedies */

static void list_remedy(const adviser *a, const char *change, int64_t bytes)
{
    json_object *remedy = pod_json_put_object(a->remedies, NULL);
    pod_json_put_text(remedy, "change", change);
    pod_json_put_integer(remedy, "hbm_bytes", bytes);
}

static bool try_remedy(const adviser *a, const pod_model_job *job, const char *change)
{
    int64_t bytes = bytes_for(a, job);
    if (bytes <= a->capacity_bytes)
        list_remedy(a, change, bytes);
    return bytes <= a->capacity_bytes;
}

static void try_accumulating(const adviser *a)
{
    pod_model_job job = *a->job;
    int64_t own = job.recipe.accumulation_steps, most = job.recipe.batch / batch_unit(&job.recipe);
    for (int64_t factor = 2; factor <= most; factor++) {
        if (most % factor != 0)
            continue;
        job.recipe.accumulation_steps = (int)(own * factor);
        if (try_remedy(a, &job, pod_format(a->study->arena, "--accumulate %" PRId64, own * factor)))
            return;
        factor += factor / 2; /* a long search is not worth a closer answer */
    }
}

static void try_training_remedies(const adviser *a)
{
    const pod_recipe *own = &a->job->recipe;
    pod_model_job job = *a->job;
    job.recipe.remat = POD_REMAT_FULL;
    job.recipe.saved = 0;
    if (own->remat != POD_REMAT_FULL || own->saved)
        try_remedy(a, &job, own->saved ? "--remat full, without --save" : "--remat full");
    try_accumulating(a);
    job = *a->job;
    job.recipe.offloaded |= 1U << POD_LAYER_INPUT;
    if (job.recipe.offloaded != own->offloaded)
        try_remedy(a, &job, "--offload layer_input");
    job = *a->job;
    job.recipe.shards_optimizer = true;
    if (!own->shards_optimizer && own->ways[POD_DP] > 1)
        try_remedy(a, &job, "--shard-optimizer");
    job = *a->job;
    job.recipe.offloads_optimizer = true;
    if (!own->offloads_optimizer && own->optimizer == POD_ADAMW)
        try_remedy(a, &job, "--offload optimizer");
}

static void try_serving_remedies(const adviser *a)
{
    pod_model_job weights = *a->job, cache = *a->job, both = *a->job;
    weights.recipe.param_dtype = both.recipe.param_dtype = POD_I8;
    cache.recipe.kv_dtype = both.recipe.kv_dtype = POD_I8;
    bool is_enough = try_remedy(a, &weights, "--param-dtype int8");
    pod_model_job sharded = *a->job;
    sharded.recipe.shards_cache = true;
    if (pod_cache_copies(&a->job->model, &a->job->recipe) > 1)
        try_remedy(a, &sharded, "--shard-cache");
    if (!try_remedy(a, &cache, "--kv-dtype int8") && !is_enough)
        try_remedy(a, &both, "--param-dtype int8 --kv-dtype int8");
}

/* To the recipe's ways, and gives them as text. */
static const char *set_mesh(pod_arena *arena, pod_model_job *job)
{
    const char *text = pod_format_ways(arena, job->recipe.ways);
    (void)pod_mesh_parse(arena, text, pod_device_count(&job->recipe), &job->mesh, &(pod_error){0});
    return text;
}

static void try_sharding_replicas(const adviser *a)
{
    pod_model_job job = *a->job;
    int *ways = job.recipe.ways,
        replicas = ways[POD_DP] / (int)pod_gcd(ways[POD_DP], a->study->hardware.slice.count);
    ways[POD_DP] /= replicas;
    ways[job.recipe.phase == POD_TRAINING ? POD_FSDP : POD_TP] *= replicas;
    if (replicas > 1)
        try_remedy(a, &job,
                   pod_format(a->study->arena, "--mesh %s", set_mesh(a->study->arena, &job)));
}

/* Doubles the axis that frees the most memory, and gives what is then needed. A server that
 * gathered its weights for every token would be of no use. */
static int64_t double_an_axis(const adviser *a, pod_model_job *job)
{
    pod_model_job best = *job;
    int64_t least_bytes = INT64_MAX;
    for (int kind = POD_DP; kind < POD_PARALLELISM_COUNT; kind++) {
        if (kind == (job->recipe.phase == POD_TRAINING ? POD_DP : POD_FSDP))
            continue;
        pod_model_job grown = *job;
        grown.recipe.ways[kind] *= 2;
        set_mesh(a->study->arena, &grown);
        int64_t bytes = bytes_for(a, &grown);
        best = bytes < least_bytes ? grown : best;
        least_bytes = pod_min(bytes, least_bytes);
        if (kind == POD_FSDP && bytes < INT64_MAX)
            break; /* it halves all that the others do, for less traffic */
    }
    *job = best;
    return least_bytes;
}

/* The Cloud's name for one slice of so many chips of this generation, or NULL. It counts chips or
 * cores. */
static const char *name_slice(const pod_study *study, int64_t chips)
{
    for (int cores = 1; cores <= 2; cores++) {
        pod_choice choice = {.pod = pod_format(study->arena, "%s-%" PRId64,
                                               study->hardware.generation, chips * cores)};
        pod_hardware named;
        if (pod_hardware_load(study->arena, &choice, &named, &(pod_strings){0}, &(pod_error){0}) ==
                POD_OK &&
            (int64_t)named.slice.shape[0] * named.slice.shape[1] * named.slice.shape[2] == chips)
            return choice.pod;
    }
    return NULL;
}

/* The slice grows while there is a larger one, and then the number of slices. */
static void try_more_chips(const adviser *a)
{
    pod_arena *arena = a->study->arena;
    pod_model_job job = *a->job;
    const char *slice = a->study->hardware.name;
    int64_t slices = a->study->hardware.slice.count, chips = a->study->network->chip_count / slices,
            bytes = 0;
    job.recipe.shards_cache = job.recipe.phase != POD_TRAINING;
    while (bytes < INT64_MAX && 2 * chips * slices <= POD_MAX_CHIPS) {
        const char *larger = name_slice(a->study, 2 * chips);
        slice = larger ? larger : slice;
        *(larger ? &chips : &slices) *= 2;
        bytes = double_an_axis(a, &job);
        if (bytes > a->capacity_bytes)
            continue;
        pod_recipe as_given = job.recipe;
        as_given.shards_cache = a->job->recipe.shards_cache;
        bool needs_flag = job.recipe.shards_cache && pod_cache_copies(&job.model, &as_given) > 1;
        list_remedy(a,
                    pod_format(arena, "--pod %s%s --mesh %s%s", slice,
                               slices > 1 ? pod_format(arena, " --slices %" PRId64, slices) : "",
                               pod_mesh_format(arena, job.mesh),
                               needs_flag ? " --shard-cache" : ""),
                    bytes);
        return;
    }
}

void pod_advise_on_memory(pod_study *study, const pod_model_job *job, const pod_plan *plan)
{
    adviser a = {study, job, pod_hbm_capacity_bytes(&study->hardware.chip), NULL};
    int64_t unit = batch_unit(&job->recipe);
    trial largest =
        largest_batch(&a, (trial){pod_ceil_div(job->recipe.batch, unit), plan->hbm_peak_bytes});
    pod_json_put_integer(study->report, "largest_batch", largest.units * unit);
    if (plan->fits)
        return;
    a.remedies = pod_json_put_array(study->report, "remedies");
    if (largest.units > 0)
        list_remedy(&a, pod_format(study->arena, "--batch %" PRId64, largest.units * unit),
                    largest.bytes);
    (job->recipe.phase == POD_TRAINING ? try_training_remedies : try_serving_remedies)(&a);
    pod_model_job flash = *job;
    flash.recipe.has_dense_attention = false;
    if (job->recipe.has_dense_attention)
        try_remedy(&a, &flash, "--attention flash");
    try_sharding_replicas(&a);
    try_more_chips(&a);
}
