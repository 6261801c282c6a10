/* The first expert gets `expert_skew` times the mean load, and the others share the rest evenly. */
#include "frontends/model/expert_load.h"

#include "base/units.h"

#include <math.h>

/* So that a whole number of rows is not rounded up for an error in its last bit. */
#define ROUNDING_ROWS 1e-6

/* A router is never even, so training that drops no token needs this much room over an even load.
 */
#define TRAINING_BUFFER_FACTOR 2

static bool moves_rows(const pod_model *model, const pod_run_config *run)
{
    return model->experts.count && pod_expert_devices(run) > 1 && run->capacity_factor <= 0;
}

bool pod_load_can_be_uneven(const pod_model *model, const pod_run_config *run)
{
    return moves_rows(model, run) && model->experts.count > model->experts.top_k;
}

/* A gather brings a token to every device, and an all-to-all to at most top_k of them. Training has
 * too many tokens for a gather's fewer ops to make up for more bytes. */
bool pod_has_dispatch_to_choose(const pod_model *model, const pod_run_config *run)
{
    return moves_rows(model, run) && run->dispatch == POD_FASTER_DISPATCH &&
           (run->phase != POD_TRAINING || run->degrees[POD_EP] <= model->experts.top_k);
}

static int64_t whole_rows(double rows)
{
    return pod_max((int64_t)ceil(rows - ROUNDING_ROWS), 1);
}

/* The most experts with work that any device has, on average. Each expert is taken to get work by
 * itself, with that chance, so a device's count is binomial. */
static double most_busy_experts(int64_t local_experts, int devices, double chance)
{
    if (chance >= 1)
        return (double)local_experts;
    double most = 0, at_most = 0, log_exactly = (double)local_experts * log1p(-chance);
    for (int64_t busy = 0; busy < local_experts; busy++) {
        at_most = fmin(at_most + exp(log_exactly), 1);
        most += 1 - pow(at_most, devices);
        log_exactly +=
            log((double)(local_experts - busy) / (double)(busy + 1) * chance / (1 - chance));
    }
    return most;
}

pod_expert_load pod_expert_load_of(const pod_experts *experts, const pod_run_config *run,
                                   int64_t tokens, int64_t padded_tokens)
{
    int64_t local_experts = experts->count / pod_expert_devices(run);
    double count = (double)experts->count, local = (double)local_experts;
    /* These are the chances that a token chooses the mean expert, the first, and any other. */
    double mean = (double)experts->top_k / count, hot = fmin(mean * fmax(run->expert_skew, 1), 1);
    double cold = count > 1 ? (mean * count - hot) / (count - 1) : hot;

    double factor = run->kernels.buffer_factor;
    if (factor == 0 && run->phase == POD_TRAINING)
        factor = TRAINING_BUFFER_FACTOR;
    double rows_per_token = hot + (local - 1) * cold;
    double room_per_token = fmin(fmax(rows_per_token, local * mean * factor),
                                 (double)pod_min(experts->top_k, local_experts));
    double unchosen = pow(1 - hot, (double)tokens) + (local - 1) * pow(1 - cold, (double)tokens);
    /* A layer waits for the device that has the most matrices to read. */
    double most_busy = most_busy_experts(local_experts, pod_expert_devices(run),
                                         1 - pow(1 - mean, (double)tokens));
    unchosen = fmin(unchosen, local - fmin(most_busy, (double)(tokens * experts->top_k)));
    return (pod_expert_load){.rows = whole_rows((double)tokens * rows_per_token),
                             .buffer_rows = whole_rows((double)padded_tokens * room_per_token),
                             /* Some expert of the fullest device has work. */
                             .idle_share = fmin(unchosen, local - 1) / local,
                             .others_share = fmin(local * cold / rows_per_token, 1)};
}
