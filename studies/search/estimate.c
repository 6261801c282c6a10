#include "studies/search/estimate.h"

#include "base/units.h"
#include "chip/cost/cost.h"
#include "frontends/model/parallelism.h"
#include "frontends/model/weights.h"
#include "sharding/placement/placement.h"

#include <math.h>

#define WORK_OVER_MATMULS 1.25  /* all computing, over the matmuls' time at the peak rate */
#define UNOVERLAPPED_SHARE 0.15 /* of computing, HBM's traffic and the weights' */
#define EXPOSED_SHARE 0.7       /* of the traffic that later work waits for */
#define LAUNCH_S 1e-6           /* so that no guess is zero */

enum { BF16_BYTES = 2, F32_BYTES = 4 };
/* These are the collectives of one pass through one layer. */
enum { TP_COLLECTIVES = 4, EP_COLLECTIVES = 2 };

/* ---- A model */

typedef struct model_plan {
    const pod_model_sums *sums;
    const pod_run_config *run;
    const pod_hardware *hardware;
    int slices[POD_PARALLELISM_COUNT]; /* that each axis spans */
    bool trains;
    double bubble;       /* as a factor */
    double layer_passes; /* that a device makes in a step */
    double weight_bytes; /* that a stage's devices each multiply by, were it the only stage */
} model_plan;

/* Times `count` all-gathers of `bytes` over the axes in `mask`, as if those made a compact block of
 * the torus. A reduce-scatter or an all-to-all is taken to cost the same. */
static double gathers_s(const model_plan *p, unsigned mask, double bytes, double count)
{
    const pod_hardware *hardware = p->hardware;
    double devices = 1, slices = 1;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++) {
        if (mask >> axis & 1) {
            devices *= p->run->degrees[axis];
            slices *= p->slices[axis];
        }
    }
    if (devices == 1)
        return 0;
    const pod_link_spec *link = &hardware->ici.axis[0];
    double in_slice = devices / slices, side = hardware->slice.shape[1];
    double dims = fmax(1, fmin(hardware->slice.axes, log(in_slice) / log(fmax(side, 2))));
    bool has_rings = hardware->ici.network.wiring || (hardware->slice.wrap[1] && in_slice >= side);
    double links = dims * (has_rings ? 2 : 1) / hardware->chip.devices;
    double hops = in_slice > 1 ? dims * pow(in_slice, 1 / dims) : 0;
    double ici_s = bytes * (1 - 1 / in_slice) / (links * link->link_gbytes_per_s * 1e9);
    double dcn_s =
        bytes / in_slice * (1 - 1 / slices) / (hardware->dcn.gbytes_per_s_per_chip * 1e9);
    double latency_us = hops * link->hop_latency_us + (slices - 1) * hardware->dcn.latency_us;
    return count * (ici_s + dcn_s + 1e-6 * latency_us);
}

/* Weights and their gradients travel beside other work. */
static double weights_traffic_s(const model_plan *p)
{
    const pod_model_sums *sums = p->sums;
    const int *degrees = p->run->degrees;
    double bytes_per_param = BF16_BYTES / (double)sums->model->layers / degrees[POD_TP];
    unsigned expert_axes = 1U << POD_FSDP | (p->trains ? 1U << POD_CP : 0);
    unsigned other_axes = expert_axes | (p->trains ? 1U << POD_EP : 0);
    double time_s = gathers_s(p, other_axes, (sums->params - sums->expert_params) * bytes_per_param,
                              p->layer_passes);
    if (sums->expert_params > 0)
        time_s += gathers_s(p, expert_axes, sums->expert_params * bytes_per_param / degrees[POD_EP],
                            p->layer_passes);
    return time_s;
}

/* Later work mostly waits for activations, and for the traffic of the weights' update. */
static double blocking_traffic_s(const model_plan *p)
{
    const pod_run_config *run = p->run;
    const pod_model *model = p->sums->model;
    const int *degrees = run->degrees;
    double tokens = pod_step_tokens(run) / run->accumulation_steps / run->microbatches *
                    degrees[POD_PP] / pod_device_count(run); /* on a device, in one pass */
    double row_bytes = BF16_BYTES * (double)model->d_model;
    double cp_row_bytes =
        run->phase == POD_DECODING ? row_bytes : BF16_BYTES * (double)pod_cached_elements(model, 0);
    double state_bytes = pod_stored_params(p->sums, run) * F32_BYTES;

    double time_s = gathers_s(p, 1U << POD_TP, tokens * degrees[POD_TP] * row_bytes,
                              p->layer_passes * TP_COLLECTIVES / (run->uses_tp_as_ep ? 2 : 1));
    time_s += gathers_s(p, 1U << POD_CP, tokens * degrees[POD_CP] * cp_row_bytes, p->layer_passes);
    unsigned expert_axes = 1U << POD_EP | (unsigned)run->uses_tp_as_ep << POD_TP;
    time_s += gathers_s(p, expert_axes, tokens * (double)model->experts.top_k * row_bytes,
                        p->layer_passes * EP_COLLECTIVES);
    if (p->trains) /* an all-reduce is a scatter and a gather */
        time_s += gathers_s(p, 1U << POD_DP, state_bytes, 2);
    return time_s;
}

/* Each part of the batch reads the weights anew, and in training four times. */
static double hbm_traffic_s(const model_plan *p, double cache_bytes)
{
    const pod_run_config *run = p->run;
    int stages = run->degrees[POD_PP];
    double parts = fmax(run->microbatches, p->trains ? 1 : stages) * run->accumulation_steps;
    double read_bytes = p->weight_bytes / stages * parts * (p->trains ? 4 : 1);
    return (read_bytes + cache_bytes) * p->bubble / pod_hbm_bytes_per_s(&p->hardware->chip);
}

static model_plan model_plan_of(const pod_model_sums *sums, const pod_run_config *run,
                                const pod_hardware *hardware)
{
    const int *degrees = run->degrees;
    model_plan p = {.sums = sums,
                    .run = run,
                    .hardware = hardware,
                    .trains = run->phase == POD_TRAINING,
                    .bubble = pod_bubble_factor(sums, run)};
    for (int axis = 0, left = hardware->slice.count; axis < POD_PARALLELISM_COUNT; axis++)
        p.slices[axis] = pod_take_slices(degrees[axis], &left);
    p.layer_passes = (double)sums->model->layers / degrees[POD_PP] * run->microbatches *
                     run->accumulation_steps * p.bubble * (p.trains ? 3 : 1);
    p.weight_bytes = fmin(pod_param_bytes(run), BF16_BYTES) / degrees[POD_TP] *
                     (sums->params - sums->expert_params + sums->expert_params / degrees[POD_EP]);
    return p;
}

pod_family_estimate pod_estimate_family(const pod_model_sums *sums, const pod_run_config *run,
                                        const pod_hardware *hardware)
{
    model_plan p = model_plan_of(sums, run, hardware);
    double cache_bytes = pod_kv_cache_bytes(sums, run);
    int cache_copies = pod_cache_copies(sums->model, run);
    return (pod_family_estimate){.sums = sums,
                                 .hardware = hardware,
                                 .bubble = p.bubble,
                                 .weight_bytes = p.weight_bytes,
                                 .copied_cache_bytes = cache_bytes * (cache_copies - 1),
                                 .hbm_s = hbm_traffic_s(&p, cache_bytes * cache_copies),
                                 .weights_s = weights_traffic_s(&p),
                                 .blocking_s = blocking_traffic_s(&p)};
}

/* Estimates what is in HBM at its peak, beside what the bound counts and copies of the cache. */
static double temporary_bytes(const pod_family_estimate *family, const pod_run_config *run)
{
    const pod_model_sums *sums = family->sums;
    double layers = (double)sums->model->layers;
    double tokens = pod_step_tokens(run) / run->accumulation_steps / pod_device_count(run);
    double in_bubble = pod_checkpoint_bytes(sums, run, false) * (family->bubble - 1);
    double in_mlp = 0;
    for (pod_activation part = POD_MLP_GATE; part <= POD_EXPERTS_UP; part++)
        in_mlp += F32_BYTES * tokens * sums->widths[part] / layers;
    if (run->phase != POD_TRAINING)
        return in_bubble + in_mlp;
    if (run->schedule == POD_1F1B) { /* The last stage makes a whole microbatch's logits. */
        double microbatch_share = (double)run->degrees[POD_PP] / run->microbatches;
        in_bubble = 0;
        in_mlp *= microbatch_share;
        tokens *= microbatch_share;
    }
    double gradients = F32_BYTES * pod_stored_params(sums, run);
    double logits = F32_BYTES * tokens * (double)sums->model->vocab / fmax(run->vocab_tiles, 1);
    double gathered_layers = 4 * family->weight_bytes / layers;
    return in_bubble + in_mlp + gradients + logits + gathered_layers;
}

static double pcie_s(const pod_hardware *hardware, double bytes)
{
    return bytes / (hardware->host.pcie_gbytes_per_s_per_chip * 1e9);
}

/* Offloaded checkpoints travel there and back beside other work, but the update waits for both
 * moments of an offloaded optimizer. */
pod_demand pod_estimate_model(const pod_family_estimate *family, const pod_run_config *run,
                              pod_demand bound)
{
    const pod_model_sums *sums = family->sums;
    const pod_hardware *hardware = family->hardware;
    double compute_s =
        pod_matmul_time_s(sums, run, &hardware->chip) * family->bubble * WORK_OVER_MATMULS;
    double background_s = family->weights_s, blocking_s = family->blocking_s;
    if (run->offloaded)
        background_s +=
            pcie_s(hardware, pod_checkpoint_bytes(sums, run, true) * 2 * run->accumulation_steps);
    if (run->offloads_optimizer)
        blocking_s += pcie_s(hardware, pod_stored_params(sums, run) * F32_BYTES * 4);
    double overlapped_s = fmax(fmax(compute_s, family->hbm_s), background_s);
    double serial_s = compute_s + family->hbm_s + background_s;
    return (pod_demand){(1 - UNOVERLAPPED_SHARE) * overlapped_s + UNOVERLAPPED_SHARE * serial_s +
                            EXPOSED_SHARE * blocking_s,
                        bound.hbm_bytes + family->copied_cache_bytes +
                            temporary_bytes(family, run)};
}

/* ---- An einsum */

/* An array travels if it is not split as the work is, and so does a result of partial sums. */
pod_demand pod_estimate_einsum(const pod_einsum *einsum, const pod_einsum_array *arrays,
                               const pod_axes *work, const pod_hardware *hardware)
{
    double flops = 2;
    unsigned work_axes = 0;
    for (int label = 0; label < einsum->labels.count; label++) {
        flops *= ceil((double)einsum->sizes[label] / pod_axes_size(einsum->mesh, &work[label]));
        work_axes |= pod_axes_mask(&work[label]);
    }
    double moved_bytes = 0, read_bytes = 0, held_bytes = 1;
    const pod_einsum_array *result = &arrays[einsum->operands.count];
    for (const pod_einsum_array *array = arrays; array <= result; array++) {
        double used_bytes = BF16_BYTES, stored_bytes = BF16_BYTES;
        unsigned own_axes = 0;
        bool travels = false;
        for (int d = 0; d < array->labels.count; d++) {
            int label = array->labels.at[d];
            double size = (double)einsum->sizes[label];
            used_bytes *= size / pod_axes_size(einsum->mesh, &work[label]);
            stored_bytes *= size / pod_axes_size(einsum->mesh, &array->spec.dims[d]);
            own_axes |= pod_axes_mask(&work[label]);
            travels |= !pod_axes_equal(&work[label], &array->spec.dims[d]);
        }
        if (travels || (array == result && own_axes != work_axes))
            moved_bytes += used_bytes;
        read_bytes += used_bytes;
        held_bytes += stored_bytes;
    }
    double two_way_bytes_per_s = 2e9 * hardware->ici.axis[0].link_gbytes_per_s;
    return (pod_demand){LAUNCH_S + flops / pod_peak_flops_per_s(&hardware->chip) +
                            read_bytes / pod_hbm_bytes_per_s(&hardware->chip) +
                            moved_bytes / two_way_bytes_per_s,
                        held_bytes};
}
