#include "chip/cost/fusion.h"

#include "base/units.h"
#include "chip/cost/attention.h"
#include "chip/cost/convolution.h"
#include "chip/cost/grouped_matmul.h"
#include "chip/cost/kernel.h"
#include "chip/cost/linalg.h"
#include "chip/cost/movement.h"
#include "chip/cost/sparse_core.h"
#include "chip/cost/vector.h"
#include "chip/cost/window.h"
#include "chip/memory.h"
#include "program/flops.h"

#include <math.h>

static double elements_of(const pod_value *value)
{
    return (double)pod_type_elements(&value->type);
}

/* The part of an array that lies in HBM. */
static double stored_bytes(const pod_costing *costing, const pod_value *value)
{
    return (double)pod_stored_bytes(costing->chip, value) *
           (1 - pod_share_on_chip(&costing->memory_spaces, value));
}

double pod_read_hbm_bytes(const pod_costing *costing, const pod_read *read)
{
    if (read->elements == 0 || pod_is_already_fetched(&costing->memory_spaces, read))
        return 0;
    return stored_bytes(costing, read->value) * ((double)read->elements / elements_of(read->value));
}

static double hbm_bytes_of(const pod_costing *costing, const pod_fusion *fusion)
{
    double bytes = 0;
    for (int i = 0; i < fusion->reads.count; i++)
        bytes += pod_read_hbm_bytes(costing, &fusion->reads.items[i]) *
                 (double)pod_fetches_of(costing->chip, fusion, fusion->reads.items[i].value);
    const pod_op *op = fusion->op;
    for (int i = pod_is_update(op); i < fusion->writes.count; i++)
        bytes += stored_bytes(costing, fusion->writes.items[i]);
    if (op->code == POD_OP_DYNAMIC_UPDATE_SLICE)
        return bytes + (double)pod_stored_bytes(costing->chip, op->operands.items[1]);
    if (pod_is_update(op)) /* a scatter reads each place and writes it back */
        return bytes + 2 * (double)pod_stored_bytes(costing->chip, op->operands.items[2]);
    return bytes;
}

static bool renames(const pod_op *op)
{
    return pod_is_bitcast(op) || op->code == POD_OP_OPTIMIZATION_BARRIER;
}

static bool computes_on_arrays(const pod_op *op)
{
    return pod_op_computes(op) &&
           (elements_of(op->results.items[0]) > 1 || elements_of(op->operands.items[0]) > 1);
}

/* The scalar unit reads only its own memory, which has room for small tables. An element of a
 * larger array is fetched by an op that is launched like any other. */
static bool scalar_unit_can_read(const pod_chip_spec *chip, const pod_read *read)
{
    return read->elements <= 1 && elements_of(read->value) <= chip->scalar_table_elements;
}

static bool is_scalar_work(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    bool only_scalars = !fusion->matmul;
    for (int i = 0; i < fusion->ops.count; i++)
        only_scalars &= !computes_on_arrays(fusion->ops.items[i]);
    for (int i = 0; i < fusion->reads.count; i++)
        only_scalars &= scalar_unit_can_read(chip, &fusion->reads.items[i]);
    for (int i = 0; i < fusion->writes.count; i++)
        only_scalars &= elements_of(fusion->writes.items[i]) <= 1;
    return only_scalars;
}

/* Renaming an array takes no time. The scalar unit and the host work beside the other units. */
bool pod_fusion_is_launched(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    if (op->code == POD_OP_KERNEL)
        return true;
    bool only_renames = true;
    for (int i = 0; i < fusion->ops.count; i++)
        only_renames &= renames(fusion->ops.items[i]);
    if (only_renames || op->code == POD_OP_CHECK)
        return false;
    bool is_already_stored =
        op->is_uninitialized || (op->code == POD_OP_CONSTANT && op->constant.type.rank > 0);
    bool only_copies_on_host = !op->runs_on_host && pod_is_offloaded(op->results.items[0]);
    return !is_already_stored && !is_scalar_work(chip, fusion) && !only_copies_on_host;
}

/* Counts the fusion's ops on scalars, in additions. */
static double scalar_ops(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    double ops = 0;
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        bool only_names = renames(op) || op->code == POD_OP_CONSTANT ||
                          op->code == POD_OP_BROADCAST_IN_DIM || op->code == POD_OP_CHECK;
        if (!only_names && elements_of(op->results.items[0]) == 1 && !computes_on_arrays(op))
            ops += op->code == POD_OP_ELEMENTWISE ? fmax(pod_instructions_of(chip, op).alu, 1) : 1;
    }
    return ops;
}

int64_t pod_fusion_scalar_ps(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    return fusion->op->code == POD_OP_KERNEL ? 0 : pod_scalar_ps(chip, scalar_ops(chip, fusion));
}

static int64_t saturated(double amount)
{
    return (int64_t)fmin(amount, 0x1p62);
}

static pod_precision precision_of(const pod_op *matmul)
{
    return matmul->code == POD_OP_CONVOLUTION ? matmul->convolution->precision
                                              : matmul->dot.precision;
}

static pod_status matmul_cost(const pod_costing *costing, const pod_fusion *fusion, pod_cost *out,
                              pod_error *err)
{
    const pod_op *op = fusion->matmul;
    const pod_chip_spec *chip = costing->chip;
    if (op->code == POD_OP_RAGGED_DOT) {
        *out = pod_ragged_dot_cost(chip, op, costing->skipped_share);
        return POD_OK;
    }
    pod_dot_work work = {pod_matmul_size(op),
                         op->operands.items[0]->type.dtype,
                         op->results.items[0]->type.dtype,
                         precision_of(op),
                         costing->skipped_share,
                         false};
    if (op->code == POD_OP_CONVOLUTION)
        pod_map_convolution(chip, op, &work);
    return pod_dot_cost(chip, work, out, err);
}

static bool is_operand(const pod_op *op, const pod_value *value)
{
    for (int i = 0; i < op->operands.count; i++)
        if (op->operands.items[i] == value)
            return true;
    return false;
}

static bool is_partly_on_chip(const pod_costing *costing, const pod_fusion *fusion)
{
    const pod_memory_spaces *spaces = &costing->memory_spaces;
    bool found = pod_share_on_chip(spaces, fusion->op->results.items[0]) > 0;
    for (int i = 0; i < fusion->reads.count; i++)
        found |= pod_share_on_chip(spaces, fusion->reads.items[i].value) > 0 ||
                 pod_is_already_fetched(spaces, &fusion->reads.items[i]);
    return found;
}

/* XLA gives the vector unit a dot that multiplies vectors by vectors, and one that sharding
 * has left with nothing to sum. */
static bool suits_vector_unit(const pod_op *matmul)
{
    pod_dot_size size = pod_matmul_size(matmul);
    return matmul->code == POD_OP_DOT_GENERAL &&
           (size.depth == 1 || (size.rows == 1 && size.columns == 1));
}

/* The cost of the fusion's matmul, if it has one, together with `ops` operations of the vector
 * unit. */
static pod_status tensor_core_cost(const pod_costing *costing, const pod_fusion *fusion, double ops,
                                   double hbm_bytes, pod_cost *out, pod_error *err)
{
    const pod_chip_spec *chip = costing->chip;
    bool is_vector_dot = fusion->matmul && suits_vector_unit(fusion->matmul);
    if (!fusion->matmul || is_vector_dot || pod_is_depthwise(fusion->matmul)) {
        ops += is_vector_dot ? pod_matmul_flops(fusion->matmul) : 0;
        *out = pod_vector_cost(chip, saturated(ops), saturated(hbm_bytes));
        return POD_OK;
    }
    POD_TRY(matmul_cost(costing, fusion, out, err));
    if (fusion->ops.count == 1 && fusion->op->code == POD_OP_DOT_GENERAL &&
        !is_partly_on_chip(costing, fusion))
        return POD_OK;
    /* The vector unit works beside the MXUs. Blocks that VMEM cannot keep are still read again. */
    pod_cost vector =
        pod_vector_cost(chip, saturated(ops), saturated(hbm_bytes + out->reread_bytes));
    double shorter_ps = (double)pod_min(out->compute_ps, vector.compute_ps);
    out->compute_ps = pod_add_ps(pod_max(out->compute_ps, vector.compute_ps),
                                 pod_ceil_ps(shorter_ps * chip->exposed_vector_share));
    out->memory_ps = vector.memory_ps;
    /* A grouped matmul has worked out its own stalls. */
    if (fusion->matmul->code != POD_OP_RAGGED_DOT)
        out->window_share = vector.window_share;
    out->hbm_bytes = vector.hbm_bytes;
    return POD_OK;
}

/* The HBM traffic that the fusion's other ops would have if they stored the operands of its
 * root. */
static double feeding_bytes_of(const pod_costing *costing, const pod_fusion *fusion)
{
    double bytes = 0;
    for (int i = 0; i < fusion->reads.count; i++)
        if (!is_operand(fusion->op, fusion->reads.items[i].value))
            bytes += pod_read_hbm_bytes(costing, &fusion->reads.items[i]);
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_value *result = fusion->ops.items[i]->results.items[0];
        if (is_operand(fusion->op, result))
            bytes += (double)pod_stored_bytes(costing->chip, result);
    }
    return bytes;
}

/* Most of an op's overhead is the wait for its first window to come from HBM, and for its last to
 * get there. This gives the time of those waits that the fusion does not have. */
static int64_t saved_waits_ps(const pod_costing *costing, const pod_fusion *fusion,
                              double hbm_bytes)
{
    double read_bytes = 0;
    for (int i = 0; i < fusion->reads.count; i++)
        read_bytes += pod_read_hbm_bytes(costing, &fusion->reads.items[i]);
    int waits = (read_bytes > 0) + (hbm_bytes > read_bytes);
    const pod_chip_spec *chip = costing->chip;
    double wait_us = fmax(chip->op_overhead_us - chip->issue_overhead_us, 0) / 2;
    return pod_ceil_ps((2 - waits) * wait_us * POD_PS_PER_US);
}

/* Whether most of the traffic is an argument that stays in VMEM. A copy of its own brings that, and
 * only a matmul's is started early. */
static bool awaits_whole_argument(const pod_costing *costing, const pod_fusion *fusion,
                                  double hbm_bytes)
{
    for (int i = 0; !fusion->matmul && i < fusion->reads.count; i++) {
        const pod_read *read = &fusion->reads.items[i];
        if (costing->memory_spaces.only_reads[read->value->id] == read &&
            2 * pod_read_hbm_bytes(costing, read) > hbm_bytes)
            return true;
    }
    return false;
}

static pod_status unfused_kernel_cost(const pod_costing *costing, const pod_op *op, pod_cost *out,
                                      pod_error *err)
{
    const pod_chip_spec *chip = costing->chip;
    if (op->code == POD_OP_KERNEL)
        return pod_kernel_cost(chip, op, out, err);
    *out = op->code == POD_OP_ATTENTION ? pod_attention_op_cost(chip, op)
                                        : pod_ragged_dot_cost(chip, op, costing->skipped_share);
    return POD_OK;
}

pod_status pod_fusion_cost(const pod_costing *costing, const pod_fusion *fusion, pod_cost *out,
                           pod_error *err)
{
    const pod_chip_spec *chip = costing->chip;
    *out = (pod_cost){0};
    if (!pod_fusion_is_launched(chip, fusion))
        return POD_OK;
    if (pod_calls_kernel(fusion))
        return unfused_kernel_cost(costing, fusion->op, out, err);
    if (pod_op_is_linalg(fusion->op))
        return pod_linalg_cost(chip, fusion->op, out, err);
    double hbm_bytes = hbm_bytes_of(costing, fusion);
    POD_TRY(tensor_core_cost(costing, fusion, pod_fusion_vector_ops(chip, fusion, NULL), hbm_bytes,
                             out, err));
    out->overhead_ps = pod_max(out->overhead_ps - saved_waits_ps(costing, fusion, hbm_bytes), 0);
    if (awaits_whole_argument(costing, fusion, hbm_bytes))
        out->window_share = 1;
    for (int i = 0; i < fusion->ops.count; i++)
        pod_add_scan_passes(chip, fusion->ops.items[i], out);
    if (!pod_sparse_cores_can_run(chip, fusion->op))
        return POD_OK;

    /* The TensorCores make the indices and the updates, and then hand the op over. */
    pod_cost lookup = pod_sparse_core_cost(chip, fusion->op), shared;
    POD_TRY(tensor_core_cost(costing, fusion, pod_fusion_vector_ops(chip, fusion, fusion->op),
                             feeding_bytes_of(costing, fusion), &shared, err));
    shared.sparse_core_ps = lookup.sparse_core_ps;
    shared.hbm_bytes += lookup.hbm_bytes;
    if (pod_add_ps(pod_cost_ps(&shared), shared.sparse_core_ps) < pod_cost_ps(out))
        *out = shared;
    return POD_OK;
}
