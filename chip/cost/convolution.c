/* The lanes and sublanes hold the features and the batch, in whichever order pads less, and the
 * window slides from register to register. Features that do not fill an MXU's depth are packed side
 * by side with those of other taps, which the vector unit does a register at a time. */
#include "chip/cost/convolution.h"

#include "base/units.h"
#include "chip/cost/window.h"
#include "chip/memory.h"
#include "program/flops.h"
#include "program/window.h"

#include <math.h>

/* The product that one tap makes at one place. */
typedef struct tap {
    int64_t groups, batch, inputs, outputs; /* the features are those of one group */
    double count;                           /* over all places */
} tap;

static tap tap_of(const pod_op *op)
{
    const pod_convolution *conv = op->convolution;
    const int64_t *kernel = pod_operand_type(op, 1)->dims;
    tap t = {.groups = conv->feature_groups * conv->batch_groups,
             .batch = pod_result_type(op, 0)->dims[conv->output.at[POD_BATCH_DIM]],
             .inputs = kernel[conv->kernel.at[POD_INPUT_FEATURE_DIM]]};
    t.outputs = kernel[conv->kernel.at[POD_OUTPUT_FEATURE_DIM]] / t.groups;
    double flops = pod_dot_flops((pod_dot_size){t.groups, t.batch, t.inputs, t.outputs});
    t.count = flops > 0 ? pod_matmul_flops(op) / flops : 0;
    return t;
}

static double registers_with_batch_in_lanes(const pod_chip_spec *chip, int64_t batch,
                                            int64_t features)
{
    return pod_place_registers(chip, batch, pod_round_up(features, chip->sublanes));
}

static double least_registers(const pod_chip_spec *chip, int64_t batch, int64_t features)
{
    return fmin(pod_place_registers(chip, features, batch),
                registers_with_batch_in_lanes(chip, batch, features));
}

bool pod_is_depthwise(const pod_op *op)
{
    if (op->code != POD_OP_CONVOLUTION)
        return false;
    tap t = tap_of(op);
    return t.groups > 1 && (op->convolution->batch_groups > 1 ? t.batch : t.inputs) == 1;
}

static bool packs_taps(const pod_chip_spec *chip, const pod_op *op)
{
    int64_t inputs = tap_of(op).inputs;
    return inputs < chip->mxu_side && pod_matmul_size(op).depth > inputs;
}

pod_instructions pod_convolution_instructions(const pod_chip_spec *chip, const pod_op *op)
{
    tap t = tap_of(op);
    double cycles = 0;
    if (pod_is_depthwise(op)) /* Either the batch or the inputs are 1. */
        cycles = least_registers(chip, t.batch * t.inputs, t.groups * t.outputs) *
                 chip->cycles_per_window_tap;
    else if (packs_taps(chip, op))
        cycles = least_registers(chip, t.batch, t.groups * t.inputs) * chip->cycles_per_patch_tap;
    return (pod_instructions){.loop_cycles = cycles * t.count};
}

void pod_map_convolution(const pod_chip_spec *chip, const pod_op *op, pod_dot_work *work)
{
    tap t = tap_of(op);
    if (t.count == 0)
        return;
    /* Groups that share a register's lanes are multiplied as one, by a block-diagonal kernel. */
    int64_t joined = pod_max(1, pod_min(t.groups, POD_LANES / pod_max(t.inputs, t.outputs)));
    work->size.batch = pod_ceil_div(t.groups, joined);
    work->size.depth *= joined;
    work->size.columns *= joined;
    /* The lanes of the result come from the operand that the MXUs hold. */
    int64_t outputs = t.groups * t.outputs;
    work->holds_rhs = pod_place_registers(chip, outputs, t.batch) <=
                      registers_with_batch_in_lanes(chip, t.batch, outputs);
}
