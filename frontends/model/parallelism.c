#include "frontends/model/parallelism.h"

#include "base/units.h"
#include "frontends/model/expert_load.h"
#include "frontends/model/footprint.h"

#include <limits.h>
#include <math.h>

#define MOST_HBM_SHARE 0.8 /* which leaves room for a step's temporary arrays */

/* Beyond this degree, tp's collectives outlast the matmuls of a training step. */
enum { MOST_USEFUL_TRAINING_TP = 8 };

int64_t pod_batch_multiple(const pod_run_config *run)
{
    int64_t multiple = (int64_t)run->microbatches * run->degrees[POD_DP];
    if (run->phase != POD_TRAINING)
        return multiple;
    return pod_saturating_times(multiple * run->degrees[POD_FSDP] * run->degrees[POD_EP],
                                run->accumulation_steps);
}

int64_t pod_pipeline_periods(const pod_model *model)
{
    pod_layer_range regular = pod_regular_layers(model);
    return (regular.end - regular.first) / pod_layer_period(model);
}

int64_t pod_piped_periods(int64_t periods, const pod_run_config *run)
{
    /* The stages of 1F1B may be unequal, but each has the same work in all its repeats. */
    int64_t multiple =
        (int64_t)run->pipeline_repeats * (run->schedule == POD_1F1B ? 1 : run->degrees[POD_PP]);
    return periods / multiple * multiple;
}

int64_t pod_piped_layers(const pod_model *model, const pod_run_config *run)
{
    return pod_piped_periods(pod_pipeline_periods(model), run) * pod_layer_period(model);
}

/* What is left of tp after the KV heads splits each one's queries, and copies the KV head. */
static bool heads_divide(const pod_model *model, int64_t tp)
{
    return model->heads / model->kv_heads % (tp / pod_gcd(tp, model->kv_heads)) == 0;
}

int pod_layer_cache_copies(const pod_model *model, const pod_run_config *run, int64_t layer)
{
    int tp = run->degrees[POD_TP];
    if (run->shards_cache)
        return 1;
    /* A latent cache has no heads to share out. */
    return model->latent.kv_rank ? tp
                                 : tp / (int)pod_gcd(tp, pod_layer_heads(model, layer).kv_heads);
}

/* No layer has fewer KV heads than a global one. */
int pod_cache_copies(const pod_model *model, const pod_run_config *run)
{
    return pod_layer_cache_copies(model, run, pod_window_period(model) - 1 - model->global_shift);
}

/* The last shard is padded if need be. Beside cp, that would move tokens from shard to shard of cp.
 */
bool pod_shards_sequence(const pod_run_config *run)
{
    int64_t cp = run->degrees[POD_CP];
    return run->shards_sequence && run->phase != POD_DECODING &&
           ((cp == 1 && run->seq > 1) || run->seq % (cp * run->degrees[POD_TP]) == 0);
}

pod_divisibility_error pod_find_divisibility_error(const pod_model *model,
                                                   const pod_run_config *run)
{
    const int *degrees = run->degrees;
    if (!heads_divide(model, degrees[POD_TP]))
        return POD_INDIVISIBLE_HEADS;
    if (pod_max(model->experts.count, 1) % pod_expert_devices(run))
        return POD_INDIVISIBLE_EXPERTS;
    if (run->phase != POD_DECODING && run->seq % degrees[POD_CP])
        return POD_INDIVISIBLE_SEQ;
    if (degrees[POD_PP] > 1 &&
        pod_pipeline_periods(model) < (int64_t)degrees[POD_PP] * run->pipeline_repeats)
        return POD_INDIVISIBLE_LAYERS;
    bool has_partial_round = run->schedule == POD_1F1B && run->microbatches % degrees[POD_PP];
    if (run->pipeline_repeats > 1 && (run->microbatches < degrees[POD_PP] || has_partial_round))
        return POD_INDIVISIBLE_REPEATS;
    return run->batch % pod_batch_multiple(run) ? POD_INDIVISIBLE_BATCH : POD_DIVIDES;
}

/* Like an odometer: an axis takes its next divisor from tp, or gives all back and carries. */
bool pod_next_degrees(int degrees[POD_PARALLELISM_COUNT])
{
    for (int axis = POD_TP - 1; axis >= 0; axis--) {
        int pool = degrees[axis] * degrees[POD_TP], next = degrees[axis] + 1;
        while (next < pool && pool % next)
            next++;
        degrees[axis] = next <= pool ? next : 1;
        degrees[POD_TP] = pool / degrees[axis];
        if (next <= pool)
            return true;
    }
    return false;
}

/* A server's fsdp gathers every weight for every step, which takes many times as long as the step.
 * ep or tp spreads the weights as widely, and leaves them where they are. */
static pod_run_config without_gathered_weights(const pod_model *model, pod_run_config run)
{
    if (run.phase == POD_TRAINING)
        return run;
    int *heir = &run.degrees[model->experts.count ? POD_EP : POD_TP];
    *heir = (int)pod_min((int64_t)*heir * run.degrees[POD_FSDP], INT_MAX);
    run.degrees[POD_FSDP] = 1;
    return run;
}

/* The sizes may be any that the user wrote, so their product may not fit in an int. */
static bool has_devices(const pod_run_config *run, int devices)
{
    int64_t product = 1;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        product = pod_saturating_times(product, run->degrees[axis]);
    return product == devices;
}

/* The sum of the logarithms of the factors that the axes change by. An axis with a low weight grows
 * first and shrinks last: in this phase, it saves memory at little cost. A pipeline never grows. */
static double distance(const pod_run_config *from, const pod_run_config *to)
{
    static const double training[POD_PARALLELISM_COUNT] = {
        [POD_PP] = 0.7, [POD_FSDP] = 1, [POD_EP] = 1.1,
        [POD_DP] = 1.2, [POD_TP] = 1.3, [POD_CP] = 1.4};
    static const double serving[POD_PARALLELISM_COUNT] = {
        [POD_PP] = 0.7, [POD_EP] = 1,   [POD_TP] = 1.1,
        [POD_DP] = 1.2, [POD_CP] = 1.4, [POD_FSDP] = 1000};
    const double *weights = from->phase == POD_TRAINING ? training : serving;
    double sum = 0;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++) {
        double change = log((double)to->degrees[axis] / from->degrees[axis]);
        sum += change > 0 ? change * weights[axis] : -change / weights[axis];
    }
    return sum;
}

static double log_of_excess(double ratio)
{
    return log(fmax(1, ratio));
}

/* Outweighs any distance if the run leaves too little of HBM, if an axis other than pp and dp would
 * cross the slow network between slices, or if training gets a large tp that nobody asked for. */
static double penalty(const pod_model *model, const pod_run_config *asked,
                      const pod_run_config *trial)
{
    const double hbm_penalty = 100, slice_penalty = 20, tp_penalty = 3;
    const int *degrees = trial->degrees;
    int slices = trial->limits.slices;
    int64_t spanned = slices / pod_gcd(slices, degrees[POD_PP] * degrees[POD_DP]);
    double sum = hbm_penalty * log_of_excess(pod_hbm_share(model, trial) / MOST_HBM_SHARE) +
                 slice_penalty * log_of_excess((double)spanned);
    if (trial->phase == POD_TRAINING && degrees[POD_TP] != asked->degrees[POD_TP])
        sum += tp_penalty * log_of_excess((double)degrees[POD_TP] / MOST_USEFUL_TRAINING_TP);
    return sum;
}

bool pod_is_worth_recommending(const pod_model *model, const pod_run_config *run)
{
    bool gathers_weights = run->phase != POD_TRAINING && run->degrees[POD_FSDP] > 1;
    return !gathers_weights && pod_hbm_share(model, run) <= MOST_HBM_SHARE;
}

bool pod_nearest_mesh(const pod_model *model, const pod_run_config *run, int devices,
                      pod_run_config *out)
{
    if (!has_devices(run, devices) || pod_find_divisibility_error(model, run) != POD_DIVIDES)
        return pod_recommend_mesh(model, run, devices, out);
    *out = *run;
    return true;
}

bool pod_recommend_mesh(const pod_model *model, const pod_run_config *run, int devices,
                        pod_run_config *out)
{
    const pod_run_config asked = without_gathered_weights(model, *run);
    bool has_default_microbatches = asked.microbatches == asked.degrees[POD_PP];
    pod_run_config trial = asked;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        trial.degrees[axis] = axis == POD_TP ? devices : 1;
    double least = INFINITY;
    do {
        bool is_piped = trial.degrees[POD_PP] > 1;
        trial.microbatches =
            is_piped && !has_default_microbatches ? asked.microbatches : trial.degrees[POD_PP];
        trial.schedule = is_piped ? asked.schedule : POD_GPIPE;
        trial.pipeline_repeats = is_piped ? asked.pipeline_repeats : 1;
        double cost = distance(&asked, &trial) + penalty(model, &asked, &trial);
        if (cost < least && pod_find_divisibility_error(model, &trial) == POD_DIVIDES) {
            least = cost;
            *out = trial;
        }
    } while (pod_next_degrees(trial.degrees) && trial.degrees[POD_PP] <= asked.degrees[POD_PP]);
    return isfinite(least);
}

const char *pod_format_degrees(pod_arena *arena, const int degrees[POD_PARALLELISM_COUNT])
{
    pod_strings names = pod_split(arena, POD_PARALLELISM_NAMES, ','), axes = {0};
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        if (degrees[axis] > 1)
            POD_PUSH(arena, &axes, pod_format(arena, "%s=%d", names.items[axis], degrees[axis]));
    return axes.count ? pod_join(arena, &axes, ",") : "dp=1";
}
