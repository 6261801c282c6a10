#include "studies/model/advice.h"

#include "frontends/model/parallelism.h"
#include "sharding/placement/placement.h"
#include "topologies/load.h"
#include "topologies/shape.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_BATCH = 1 << 24 };
/* Padding makes steps in the line of memory, on which interpolation alone could crawl. */
enum { ROUNDS_PER_CAUTIOUS_ONE = 4 };

typedef struct adviser {
    pod_arena *arena;
    const pod_model_job *job;
    const pod_profile *profile; /* of the job as it is */
    const pod_hardware *hardware;
    int64_t capacity_bytes;
    pod_memory_advice *advice;
} adviser;

/* The job is compiled without a placement, so its mesh may be larger than the pod. */
static pod_status least_hbm_bytes(pod_arena *scratch, const pod_model_job *job,
                                  const pod_executable *like, int64_t *out_bytes, pod_error *err)
{
    POD_TRY(pod_run_config_check(scratch, &job->model, &job->run, err));
    pod_model_step step;
    POD_TRY(pod_model_build(scratch, &job->model, &job->run, pod_mesh_copy(scratch, job->mesh),
                            &step, err));
    pod_compile_options options = {
        .size = sizeof options, .numerics = like->numerics, .monitor = pod_arena_monitor(scratch)};
    pod_compile_extras extras = {.last_pass = POD_LAST_UNPLACED_PASS, .skips_placement = true};
    pod_executable *executable;
    POD_TRY(pod_compile_with(&(pod_program){.graph = step.graph}, like->topology, &options, extras,
                             &executable, err));
    pod_arena_adopt(scratch, executable->arena);
    *out_bytes = pod_least_hbm_bytes(scratch, executable);
    return POD_OK;
}

/* A job that cannot be run at all needs more than any device has. */
static int64_t bytes_for(const adviser *a, const pod_model_job *job)
{
    pod_arena *scratch = pod_arena_child(a->arena);
    int64_t bytes;
    pod_status status =
        least_hbm_bytes(scratch, job, a->profile->executable, &bytes, &(pod_error){0});
    pod_arena_destroy(scratch);
    return status == POD_OK ? pod_saturating_times(bytes, a->profile->shares) : INT64_MAX;
}

/* ---- The batch */

/* Batches are counted in this unit. Its multiples give every device the same work, which serving
 * does not insist on. */
static int64_t batch_unit(const pod_run_config *run)
{
    int64_t padded = run->phase == POD_TRAINING ? 1 : run->degrees[POD_FSDP] * run->degrees[POD_EP];
    return pod_batch_multiple(run) * padded;
}

typedef struct batch_trial {
    int64_t units, bytes;
} batch_trial;

/* The answer is at least `fitting`, and below `too_large`. A trial of 0 units is not yet made. */
typedef struct bracket {
    batch_trial fitting, too_large;
    batch_trial smaller; /* the one that fitted before `fitting` */
} bracket;

static void narrow(const adviser *a, bracket *b, batch_trial made)
{
    if (made.bytes > a->capacity_bytes) {
        b->too_large = made;
    } else {
        b->smaller = b->fitting;
        b->fitting = made;
    }
}

static batch_trial try_batch(const adviser *a, int64_t units)
{
    pod_model_job job = *a->job;
    job.run.batch = units * batch_unit(&job.run);
    return (batch_trial){units, bytes_for(a, &job)};
}

/* Memory is nearly a straight line in the batch, so the line through two trials says where to make
 * the next. Without such a line, or if `is_cautious`, this bisects, or doubles until it can. */
static int64_t next_units(const adviser *a, const bracket *b, bool is_cautious)
{
    batch_trial fitting = b->fitting, other = b->too_large.units ? b->too_large : b->smaller;
    double slope = (double)(other.bytes - fitting.bytes) / (double)(other.units - fitting.units);
    if (is_cautious || other.units == 0 || other.bytes == INT64_MAX || slope <= 0)
        return b->too_large.units ? (fitting.units + b->too_large.units) / 2 : 2 * fitting.units;
    double room_units = (double)(a->capacity_bytes - fitting.bytes) / slope;
    return fitting.units + (int64_t)fmax(1, fmin(room_units, MOST_BATCH));
}

/* `own` is the job's own batch. The result has 0 units if not even one fits. */
static batch_trial largest_batch(const adviser *a, batch_trial own)
{
    bracket b = {0};
    narrow(a, &b, own);
    if (b.fitting.units == 0 && own.units > 1)
        narrow(a, &b, try_batch(a, 1));
    for (int round = 1; b.fitting.units > 0; round++) {
        int64_t most_units =
            b.too_large.units ? b.too_large.units - 1 : MOST_BATCH / batch_unit(&a->job->run);
        if (b.fitting.units >= most_units)
            break;
        int64_t units = next_units(a, &b, round % ROUNDS_PER_CAUTIOUS_ONE == 0);
        narrow(a, &b, try_batch(a, pod_min(units, most_units)));
    }
    return b.fitting;
}

/* ---- Other changes to the run config */

static void add_remedy(const adviser *a, pod_remedy remedy)
{
    POD_PUSH(a->arena, &a->advice->remedies, remedy);
}

/* This adds the remedy, and returns true, if the changed job fits. */
static bool try_remedy(const adviser *a, pod_remedy_kind kind, const pod_model_job *job)
{
    int64_t bytes = bytes_for(a, job);
    if (bytes > a->capacity_bytes)
        return false;
    add_remedy(a, (pod_remedy){.kind = kind, .job = *job, .hbm_bytes = bytes});
    return true;
}

static void try_accumulating(const adviser *a)
{
    pod_model_job job = *a->job;
    int64_t own = job.run.accumulation_steps, units = job.run.batch / batch_unit(&job.run);
    /* Each try is half as large again as the last: a closer answer is not worth a long search. */
    for (int64_t factor = 2, failed = 0; factor <= units; factor++) {
        if (units % factor != 0 || factor <= failed + failed / 2)
            continue;
        job.run.accumulation_steps = (int)(own * factor);
        if (try_remedy(a, POD_REMEDY_ACCUMULATION, &job))
            return;
        failed = factor;
    }
}

static void try_training_remedies(const adviser *a)
{
    const pod_run_config *own = &a->job->run;
    if (own->remat != POD_REMAT_FULL || own->saved) {
        pod_model_job job = *a->job;
        job.run.remat = POD_REMAT_FULL;
        job.run.saved = 0;
        try_remedy(a, POD_REMEDY_FULL_REMAT, &job);
    }
    try_accumulating(a);
    if (!(own->offloaded >> POD_LAYER_INPUT & 1)) {
        pod_model_job job = *a->job;
        job.run.offloaded |= 1U << POD_LAYER_INPUT;
        try_remedy(a, POD_REMEDY_OFFLOAD, &job);
    }
    if (!own->shards_optimizer && own->degrees[POD_DP] > 1) {
        pod_model_job job = *a->job;
        job.run.shards_optimizer = true;
        try_remedy(a, POD_REMEDY_SHARDED_OPTIMIZER, &job);
    }
    if (!own->offloads_optimizer && pod_has_momentum(own)) {
        pod_model_job job = *a->job;
        job.run.offloads_optimizer = true;
        try_remedy(a, POD_REMEDY_OFFLOAD, &job);
    }
}

static void try_serving_remedies(const adviser *a)
{
    pod_model_job weights = *a->job, sharded = *a->job, cache = *a->job, both = *a->job;
    weights.run.param_dtype = both.run.param_dtype = POD_I8;
    cache.run.kv_dtype = both.run.kv_dtype = POD_I8;
    sharded.run.shards_cache = true;
    bool weights_suffice = try_remedy(a, POD_REMEDY_INT8_WEIGHTS, &weights);
    if (pod_cache_copies(&a->job->model, &a->job->run) > 1)
        try_remedy(a, POD_REMEDY_SHARDED_CACHE, &sharded);
    bool cache_suffices = try_remedy(a, POD_REMEDY_INT8_CACHE, &cache);
    if (!weights_suffice && !cache_suffices)
        try_remedy(a, POD_REMEDY_INT8_WEIGHTS_AND_CACHE, &both);
}

static void try_flash_attention(const adviser *a)
{
    pod_model_job job = *a->job;
    job.run.has_dense_attention = false;
    try_remedy(a, POD_REMEDY_FLASH_ATTENTION, &job);
}

/* ---- The mesh and the pod */

/* The dp within a slice copies the weights, so this turns it into an axis that shards them. */
static void try_sharding_replicas(const adviser *a)
{
    pod_model_job job = *a->job;
    int *degrees = job.run.degrees;
    int slices_left = a->hardware->slice.count;
    pod_take_slices(degrees[POD_PP], &slices_left);
    int replicas = degrees[POD_DP] / pod_take_slices(degrees[POD_DP], &slices_left);
    if (replicas == 1)
        return;
    degrees[POD_DP] /= replicas;
    degrees[job.run.phase == POD_TRAINING ? POD_FSDP : POD_TP] *= replicas;
    pod_model_job_make_mesh(a->arena, &job);
    try_remedy(a, POD_REMEDY_OTHER_MESH, &job);
}

/* This doubles the axis that frees the most memory, and returns what is then needed. Training
 * passes over dp, which copies the weights, and serving over fsdp, which would gather them for
 * every token. */
static int64_t double_an_axis(const adviser *a, pod_model_job *job)
{
    pod_model_job best = *job;
    int64_t least_bytes = INT64_MAX;
    for (int kind = POD_DP; kind < POD_PARALLELISM_COUNT; kind++) {
        if (kind == (job->run.phase == POD_TRAINING ? POD_DP : POD_FSDP))
            continue;
        pod_model_job grown = *job;
        grown.run.degrees[kind] *= 2;
        pod_model_job_make_mesh(a->arena, &grown);
        int64_t bytes = bytes_for(a, &grown);
        if (bytes < least_bytes) {
            best = grown;
            least_bytes = bytes;
        }
        if (kind == POD_FSDP && bytes < INT64_MAX)
            break; /* it halves all that the others do, for less traffic */
    }
    *job = best;
    return least_bytes;
}

/* The Cloud's name for one slice of so many chips of this generation, or NULL. The name counts
 * chips or cores. There is none that a link file fits. */
static const char *name_slice(const adviser *a, int64_t chips)
{
    for (int cores = 1; cores <= 2; cores++) {
        pod_choice choice = {
            .pod = pod_format(a->arena, "%s-%" PRId64, a->hardware->generation, chips * cores),
            .network = a->hardware->ici.network.name};
        pod_hardware named;
        pod_status status =
            pod_hardware_load(a->arena, &choice, &named, &(pod_strings){0}, &(pod_error){0});
        if (status == POD_OK && pod_shape_chips(named.slice.shape) == chips)
            return choice.pod;
    }
    return NULL;
}

/* The slice doubles while there is a larger one, and then the number of slices does. */
static void try_more_chips(const adviser *a)
{
    pod_remedy remedy = {.kind = POD_REMEDY_LARGER_POD,
                         .job = *a->job,
                         .hbm_bytes = INT64_MAX,
                         .slice_name = a->hardware->name,
                         .slice_count = a->hardware->slice.count};
    remedy.job.run.shards_cache = remedy.job.run.phase != POD_TRAINING;
    int64_t slice_chips = pod_network_of(a->profile->executable)->chip_count / remedy.slice_count;
    while (remedy.hbm_bytes > a->capacity_bytes) {
        if (2 * slice_chips * remedy.slice_count > POD_MAX_CHIPS)
            return;
        const char *larger = name_slice(a, 2 * slice_chips);
        if (!larger && a->hardware->dcn.network.file_text)
            return;
        if (larger) {
            remedy.slice_name = larger;
            slice_chips *= 2;
        } else {
            remedy.slice_count *= 2;
        }
        remedy.hbm_bytes = double_an_axis(a, &remedy.job);
        if (remedy.hbm_bytes == INT64_MAX)
            return;
    }
    add_remedy(a, remedy);
}

pod_memory_advice pod_advise_on_memory(pod_arena *arena, const pod_model_job *job,
                                       const pod_profile *profile)
{
    pod_memory_advice advice = {0};
    adviser a = {.arena = arena,
                 .job = job,
                 .profile = profile,
                 .hardware = &profile->executable->topology->hardware,
                 .capacity_bytes = profile->summary.hbm_capacity_bytes,
                 .advice = &advice};
    int64_t unit = batch_unit(&job->run);
    batch_trial own = {pod_ceil_div(job->run.batch, unit), profile->summary.hbm_peak_bytes};
    batch_trial largest = largest_batch(&a, own);
    advice.largest_batch = largest.units * unit;
    if (profile->summary.fits)
        return advice;
    if (advice.largest_batch > 0) {
        pod_remedy smaller = {
            .kind = POD_REMEDY_SMALLER_BATCH, .job = *job, .hbm_bytes = largest.bytes};
        smaller.job.run.batch = advice.largest_batch;
        add_remedy(&a, smaller);
    }
    if (job->run.phase == POD_TRAINING)
        try_training_remedies(&a);
    else
        try_serving_remedies(&a);
    if (job->run.has_dense_attention)
        try_flash_attention(&a);
    try_sharding_replicas(&a);
    try_more_chips(&a);
    return advice;
}
