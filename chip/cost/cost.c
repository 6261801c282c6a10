#include "chip/cost/cost.h"

#include "base/units.h"
#include "chip/cost/memory_spaces.h"
#include "chip/cost/systolic.h"
#include "chip/memory.h"

#include <inttypes.h>
#include <math.h>

enum { SUM_BYTES = 4 };

/* A dot, with the bytes that the three matrices of one of its products take in HBM. */
typedef struct matmul {
    pod_dot_size size;
    double operand_bytes, result_bytes; /* of one element */
    int passes;
    double lhs_hbm_bytes, rhs_hbm_bytes, result_hbm_bytes;
} matmul;

/* A way to cut a matmul into blocks that fit in VMEM. */
typedef struct blocking {
    double hbm_bytes, vmem_bytes;
} blocking;

/* A way to feed the MXUs: tiles of weights, the rows that pass through each, and the time. */
typedef struct feeding {
    double tiles, rows, beats;
} feeding;

static int64_t cores_per_device(const pod_chip_spec *chip)
{
    return chip->cores / chip->devices;
}

static int64_t mxus_per_device(const pod_chip_spec *chip)
{
    return cores_per_device(chip) * chip->mxus_per_core;
}

static int64_t vector_ops_per_cycle(const pod_chip_spec *chip)
{
    return cores_per_device(chip) * chip->vector_alus * chip->sublanes * POD_LANES;
}

static double bf16_beats_per_s(const pod_chip_spec *chip)
{
    return chip->clock_mhz * 1e6 * chip->macs_per_cell_per_cycle;
}

double pod_peak_flops_per_s(const pod_chip_spec *chip)
{
    return 2.0 * chip->mxu_side * chip->mxu_side * (double)mxus_per_device(chip) *
           bf16_beats_per_s(chip);
}

double pod_peak_hbm_bytes_per_s(const pod_chip_spec *chip)
{
    return chip->hbm_gbytes_per_s * 1e9 / chip->devices;
}

double pod_hbm_bytes_per_s(const pod_chip_spec *chip)
{
    return chip->hbm_gbytes_per_s * 1e9 * chip->hbm_efficiency / chip->devices;
}

int64_t pod_cost_ps(const pod_cost *cost)
{
    int64_t slower_ps = pod_max(cost->compute_ps, cost->memory_ps),
            faster_ps = pod_min(cost->compute_ps, cost->memory_ps);
    return pod_add_ps(pod_add_ps(slower_ps, pod_ceil_ps((double)faster_ps * cost->window_share)),
                      cost->overhead_ps);
}

static int64_t time_ps(double amount, double per_s)
{
    return pod_ceil_ps(amount * POD_PS_PER_S / per_s);
}

/* The cost of an op that computes nothing. All of `hbm_bytes` crosses VMEM too, besides the
 * `unit_bytes` that a unit reads and writes there. */
static pod_cost traffic_cost(const pod_chip_spec *chip, double hbm_bytes, double unit_bytes)
{
    double vmem_bytes_per_s = chip->vmem_gbytes_per_s * 1e9 / chip->devices;
    double sustained_bytes = fmax(hbm_bytes - chip->hbm_burst_gib * (double)POD_GIB, 0);
    double slowed_bytes = hbm_bytes + sustained_bytes * (1 / chip->hbm_sustained_share - 1);
    return (pod_cost){
        .memory_ps = pod_max(time_ps(slowed_bytes, pod_hbm_bytes_per_s(chip)),
                             time_ps(hbm_bytes + unit_bytes, vmem_bytes_per_s)),
        .window_share = fmin(1, chip->window_mib * (double)POD_MIB / fmax(hbm_bytes, 1)),
        .overhead_ps = pod_ceil_ps(chip->op_overhead_us * POD_PS_PER_US),
        .hbm_bytes = hbm_bytes,
    };
}

pod_cost pod_vector_cost(const pod_chip_spec *chip, int64_t element_ops, int64_t hbm_bytes)
{
    int64_t ops_per_cycle = vector_ops_per_cycle(chip);
    pod_cost cost = traffic_cost(chip, (double)hbm_bytes, (double)hbm_bytes);
    cost.compute_ps =
        time_ps(ceil((double)element_ops / (double)ops_per_cycle), chip->clock_mhz * 1e6);
    cost.vmem_bytes = pod_min(hbm_bytes, pod_vmem_capacity_bytes(chip));
    return cost;
}

int64_t pod_scalar_ps(const pod_chip_spec *chip, double ops)
{
    return time_ps(ops * chip->cycles_per_scalar_op, chip->clock_mhz * 1e6);
}

/* The array multiplies 8 significant bits at a time. Of the products between the parts of two
 * wider numbers, only the triangle that reaches the result is taken. */
static int passes_of(pod_dtype dtype, pod_precision precision)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    int parts = pod_dtype_is_integer(dtype) ? info->bytes : info->fraction_bits / 8 + 1;
    if (dtype == POD_F16 || dtype == POD_F32 || dtype == POD_C64)
        parts = (int)precision + 1;
    return parts * (parts + 1) / 2 * (info->kind == POD_KIND_COMPLEX ? 4 : 1);
}

/* A type is widened to the narrowest one that the arrays multiply and that holds it. */
double pod_mxu_speedup(const pod_chip_spec *chip, pod_dtype dtype)
{
    const struct {
        pod_dtype dtype;
        double speedup;
    } native[] = {
        {POD_I4, chip->int4_speedup},      {POD_U4, chip->int4_speedup},
        {POD_I8, chip->int8_speedup},      {POD_U8, chip->int8_speedup},
        {POD_F4E2M1FN, chip->fp4_speedup}, {POD_F8E4M3FN, chip->fp8_speedup},
        {POD_F8E5M2, chip->fp8_speedup},   {POD_F8E4M3B11FNUZ, chip->fp8_speedup},
    };
    if (pod_dtypes[dtype].bytes > 1)
        return 1;
    pod_dtype stored = dtype == POD_BOOL ? POD_U8 : dtype;
    for (int i = 0; i < POD_COUNT(native); i++)
        if (native[i].speedup > 0 && pod_dtype_holds(native[i].dtype, stored) &&
            pod_dtype_is_integer(native[i].dtype) == pod_dtype_is_integer(dtype))
            return native[i].speedup;
    return 1;
}

static double matrix_bytes(const pod_chip_spec *chip, pod_dtype dtype, int64_t rows,
                           int64_t columns)
{
    return (double)pod_compact_bytes(chip, &(pod_type){dtype, 2, {rows, columns}});
}

/* Operands and results have two buffers each, so that HBM works while the arrays do. The sums need
 * one of their own only if the result is narrower. */
static double vmem_bytes_of(const matmul *op, double rows, double depth, double columns)
{
    return 2 * (rows + columns) * depth * op->operand_bytes +
           rows * columns * ((op->result_bytes < SUM_BYTES ? SUM_BYTES : 0) + 2 * op->result_bytes);
}

int64_t pod_scoped_vmem_bytes(const pod_chip_spec *chip)
{
    double bytes = chip->scoped_vmem_mib_per_core * (double)(POD_MIB * cores_per_device(chip));
    int64_t capacity_bytes = pod_vmem_capacity_bytes(chip);
    return bytes > 0 ? pod_min((int64_t)bytes, capacity_bytes) : capacity_bytes;
}

/* An operand that is small enough is fetched whole into the spare VMEM, and so only once. */
static double fetched_bytes(const pod_chip_spec *chip, double bytes, double reads)
{
    return bytes <= (double)pod_spare_vmem_bytes(chip) ? bytes : bytes * reads;
}

/* The blocks have `rows` x `depth` elements, and as many columns as fit. An operand is read once
 * for each block along the other's free dimension, unless its block has the whole depth and so can
 * stay in VMEM. */
static blocking widest_blocking(const pod_chip_spec *chip, const matmul *op, double rows,
                                double depth)
{
    double side = chip->mxu_side, fixed_bytes = vmem_bytes_of(op, rows, depth, 0);
    double tiles_held = floor(((double)pod_scoped_vmem_bytes(chip) - fixed_bytes) /
                              (vmem_bytes_of(op, rows, depth, side) - fixed_bytes));
    if (tiles_held < 1)
        return (blocking){INFINITY, 0};
    double tiles = fmax(1, ceil((double)op->size.columns / side));
    double column_blocks = ceil(tiles / tiles_held),
           row_blocks = ceil((double)op->size.rows / rows);
    double lhs_bytes = fetched_bytes(chip, op->lhs_hbm_bytes, column_blocks),
           rhs_bytes = fetched_bytes(chip, op->rhs_hbm_bytes, row_blocks);
    double read_bytes = depth < (double)op->size.depth
                            ? lhs_bytes + rhs_bytes
                            : fmin(op->lhs_hbm_bytes + rhs_bytes, lhs_bytes + op->rhs_hbm_bytes);
    return (blocking){(double)op->size.batch * (read_bytes + op->result_hbm_bytes),
                      vmem_bytes_of(op, rows, depth, ceil(tiles / column_blocks) * side)};
}

/* Chooses the blocks with the least HBM traffic, and among those the least VMEM. The traffic is
 * infinite if no block fits. */
static blocking best_blocking(const pod_chip_spec *chip, const matmul *op)
{
    int64_t depths[] = {chip->mxu_side, pod_round_up(pod_max(op->size.depth, 1), chip->mxu_side)};
    blocking best = {INFINITY, 0};
    for (int64_t blocks = 1, rows = 0; rows != chip->sublanes; blocks += 1 + blocks / 4) {
        rows = pod_round_up(pod_ceil_div(op->size.rows, blocks), chip->sublanes);
        for (int i = 0; i < POD_COUNT(depths); i++) {
            blocking next = widest_blocking(chip, op, (double)rows, (double)depths[i]);
            if (next.hbm_bytes < best.hbm_bytes ||
                (next.hbm_bytes == best.hbm_bytes && next.vmem_bytes < best.vmem_bytes))
                best = next;
        }
    }
    return best;
}

/* The MXUs hold `held` columns of one operand as weights, and `streamed` rows of the other pass
 * through them. */
static feeding feed(const pod_chip_spec *chip, const matmul *op, int64_t streamed, int64_t held,
                    double skipped_share)
{
    int weight_rows = (int)pod_min(pod_round_up(op->size.depth, chip->sublanes), chip->mxu_side);
    pod_systolic_array array = {chip->mxu_side, chip->weight_rows_per_beat, chip->sublanes,
                                weight_rows};
    double tiles = (double)op->size.batch * (double)pod_ceil_div(op->size.depth, array.side) *
                   (double)pod_ceil_div(held, array.side) * op->passes;
    pod_systolic_work kept = {tiles - round(tiles * skipped_share), streamed};
    return (feeding){
        tiles, (double)pod_round_up(streamed, chip->sublanes),
        pod_systolic_beats(array, pod_systolic_share(array, mxus_per_device(chip), kept))};
}

/* The compiler may make either operand the weights. Only the right operand's zero tiles are
 * skipped. */
static feeding best_feeding(const pod_chip_spec *chip, const matmul *op, double skipped_share)
{
    feeding straight = feed(chip, op, op->size.rows, op->size.columns, skipped_share),
            swapped = feed(chip, op, op->size.columns, op->size.rows, 0);
    return swapped.beats < straight.beats ? swapped : straight;
}

pod_status pod_dot_cost(const pod_chip_spec *chip, pod_dot_work work, pod_cost *out, pod_error *err)
{
    pod_dot_size size = work.size;
    if (size.batch == 0 || size.rows == 0 || size.columns == 0) {
        *out = traffic_cost(chip, 0, 0);
        return POD_OK;
    }
    matmul op = {size,
                 pod_dtypes[work.dtype].bits / 8.0,
                 pod_dtypes[work.result_dtype].bits / 8.0,
                 passes_of(work.dtype, work.precision),
                 matrix_bytes(chip, work.dtype, size.rows, size.depth),
                 matrix_bytes(chip, work.dtype, size.depth, size.columns),
                 matrix_bytes(chip, work.result_dtype, size.rows, size.columns)};
    int side = chip->mxu_side;
    blocking blocks = best_blocking(chip, &op);
    if (isinf(blocks.hbm_bytes))
        return pod_fail(
            err, POD_ECANNOT,
            "VMEM of %" PRId64 " bytes cannot hold the smallest tiles of a matmul: "
            "%s[%d,%d] of activations, %s[%d,%d] of weights and their sums take %.0f "
            "bytes with double buffering; raise chip.%svmem_mib_per_core",
            pod_scoped_vmem_bytes(chip), pod_dtypes[work.dtype].name, chip->sublanes, side,
            pod_dtypes[work.dtype].name, side, side, vmem_bytes_of(&op, chip->sublanes, side, side),
            pod_scoped_vmem_bytes(chip) < pod_vmem_capacity_bytes(chip) ? "scoped_" : "");

    feeding fed = work.holds_rhs ? feed(chip, &op, size.rows, size.columns, work.skipped_share)
                                 : best_feeding(chip, &op, work.skipped_share);
    double fed_bytes = fed.tiles * (fed.rows + side) * side * fmin(op.operand_bytes, 2);
    *out =
        traffic_cost(chip, blocks.hbm_bytes, fed_bytes + (double)size.batch * op.result_hbm_bytes);
    double beats_per_s =
        bf16_beats_per_s(chip) * pod_mxu_speedup(chip, work.dtype) * chip->mxu_efficiency;
    out->compute_ps = time_ps(fed.beats, beats_per_s);
    /* Any op's overhead includes filling and draining its unit, which the beats count too. */
    out->overhead_ps = pod_max(out->overhead_ps - time_ps(2.0 * (side - 1), beats_per_s), 0);
    out->reread_bytes =
        blocks.hbm_bytes -
        (double)size.batch * (op.lhs_hbm_bytes + op.rhs_hbm_bytes + op.result_hbm_bytes);
    out->vmem_bytes = (int64_t)blocks.vmem_bytes;
    out->padded_flops = 2 * fed.tiles * fed.rows * side * side;
    return POD_OK;
}

pod_mxu_time pod_blocks_mxu_time(const pod_chip_spec *chip, pod_dot_work block, double count)
{
    /* Over this many products, filling and draining the arrays takes no time to speak of. */
    enum { STEADY_PRODUCTS = 4096 };
    matmul op = {.size = block.size, .passes = passes_of(block.dtype, block.precision)};
    op.size.batch = STEADY_PRODUCTS;
    feeding fed = best_feeding(chip, &op, block.skipped_share);
    double beats_per_s =
        bf16_beats_per_s(chip) * pod_mxu_speedup(chip, block.dtype) * chip->mxu_efficiency;
    double times = count * (double)block.size.batch / STEADY_PRODUCTS;
    return (pod_mxu_time){times * fed.beats * POD_PS_PER_S / beats_per_s,
                          times * 2 * fed.tiles * fed.rows * chip->mxu_side * chip->mxu_side};
}

double pod_vector_ps(const pod_chip_spec *chip, double element_ops)
{
    return element_ops * POD_PS_PER_S /
           ((double)vector_ops_per_cycle(chip) * chip->clock_mhz * 1e6);
}

double pod_transcendental_ops(const pod_chip_spec *chip)
{
    return chip->cycles_per_transcendental * chip->vector_alus;
}

double pod_grid_ps(const pod_chip_spec *chip, double steps)
{
    return steps * chip->grid_step_us * POD_PS_PER_US / (double)cores_per_device(chip);
}

pod_cost pod_stream_cost(const pod_chip_spec *chip, double hbm_bytes)
{
    pod_cost cost = traffic_cost(chip, hbm_bytes, hbm_bytes);
    cost.vmem_bytes = (int64_t)fmin(hbm_bytes, (double)pod_vmem_capacity_bytes(chip));
    return cost;
}

void pod_stall_cost(pod_cost *cost, double least_ps)
{
    double slower_ps = (double)pod_max(cost->compute_ps, cost->memory_ps);
    double faster_ps = (double)pod_min(cost->compute_ps, cost->memory_ps);
    cost->window_share =
        fmin(1, cost->window_share + fmax(least_ps - slower_ps, 0) / fmax(faster_ps, 1));
}

void pod_append_cost(pod_cost *total, const pod_cost *part, int64_t runs)
{
    int64_t *bound_ps = part->compute_ps > part->memory_ps ? &total->compute_ps : &total->memory_ps;
    double busy_ps = (double)(pod_cost_ps(part) - part->overhead_ps);
    *bound_ps = pod_add_ps(*bound_ps, pod_ceil_ps(busy_ps * (double)runs));
    total->overhead_ps =
        pod_add_ps(total->overhead_ps, pod_ceil_ps((double)part->overhead_ps * (double)runs));
    total->hbm_bytes += part->hbm_bytes * (double)runs;
    total->padded_flops += part->padded_flops * (double)runs;
    total->vmem_bytes = pod_max(total->vmem_bytes, part->vmem_bytes);
}

void pod_scale_cost(pod_cost *cost, double share)
{
    cost->compute_ps = pod_ceil_ps((double)cost->compute_ps * share);
    cost->memory_ps = pod_ceil_ps((double)cost->memory_ps * share);
    cost->hbm_bytes *= share;
    cost->reread_bytes *= share;
    cost->padded_flops *= share;
}
