/* The kernel visits each tile of rows once for each group that has rows in it, so a boundary
 * between two groups costs a whole tile. The time cannot depend on the data, so every boundary is
 * taken to fall inside a tile.
 *
 * A grid step computes on one set of blocks while the DMAs move those of its neighbours, so it
 * takes the longer of the two. A step that brings a new group's matrix may therefore wait for HBM,
 * even if the kernel as a whole does not. */
#include "chip/cost/grouped_matmul.h"

#include "base/units.h"
#include "chip/memory.h"
#include "program/flops.h"

#include <limits.h>
#include <math.h>

enum { MOST_TUNED_ROWS = 1024 };

/* XLA does not publish its tiles. These agree best with its measured times. */
static const pod_tiles xla_tiles = {256, 8192, 512}, xla_summing_tiles = {512, 512, 512};

/* The steps of a grid: most move only the blocks that change at every step, and the others more. */
typedef struct grid {
    double steps, step_bytes;
    double heavy_steps, extra_bytes;
    double vmem_bytes;
} grid;

static double block_bytes(pod_dtype dtype, int64_t rows, int64_t columns)
{
    return (double)rows * (double)columns * pod_dtypes[dtype].bits / CHAR_BIT;
}

static grid grid_of(const pod_grouped_work *work, pod_tiles tiles)
{
    double groups = (double)work->groups;
    double visits = (double)pod_ceil_div(work->rows, tiles.rows) + groups - 1;
    double depth_tiles = (double)pod_ceil_div(work->depth, tiles.depth);
    double sweeps = (double)work->batch * (double)pod_ceil_div(work->columns, tiles.columns);
    double lhs = block_bytes(work->lhs_dtype, tiles.rows, tiles.depth);
    if (work->sums_rows) {
        double rhs = block_bytes(work->rhs_dtype, tiles.rows, tiles.columns);
        double result = block_bytes(work->result_dtype, tiles.depth, tiles.columns);
        return (grid){sweeps * depth_tiles * visits, lhs + rhs, sweeps * depth_tiles * groups,
                      result,
                      2 * (lhs + rhs + result) + block_bytes(POD_F32, tiles.depth, tiles.columns)};
    }
    double rhs = block_bytes(work->rhs_dtype, tiles.depth, tiles.columns);
    double result = block_bytes(work->result_dtype, tiles.rows, tiles.columns);
    double vmem = 2 * (lhs + rhs + result) + block_bytes(POD_F32, tiles.rows, tiles.columns);
    /* A block of a matrix that has the whole depth stays in VMEM until its group ends. */
    if (depth_tiles == 1)
        return (grid){sweeps * visits, lhs + result, sweeps * groups, rhs, vmem};
    return (grid){sweeps * visits * depth_tiles, lhs + rhs, sweeps * visits, result, vmem};
}

static pod_dot_work step_work(const pod_grouped_work *work, pod_tiles tiles, double skipped_share)
{
    bool is_lhs_wider = pod_dtypes[work->lhs_dtype].bits >= pod_dtypes[work->rhs_dtype].bits;
    return (pod_dot_work){.size = work->sums_rows
                                      ? (pod_dot_size){1, tiles.depth, tiles.rows, tiles.columns}
                                      : (pod_dot_size){1, tiles.rows, tiles.depth, tiles.columns},
                          .dtype = is_lhs_wider ? work->lhs_dtype : work->rhs_dtype,
                          .result_dtype = work->result_dtype,
                          .precision = work->precision,
                          .skipped_share = skipped_share};
}

static pod_tiles within_arrays(const pod_chip_spec *chip, const pod_grouped_work *work,
                               pod_tiles tiles)
{
    return (pod_tiles){pod_min(tiles.rows, pod_round_up(work->rows, chip->sublanes)),
                       pod_min(tiles.depth, work->depth), pod_min(tiles.columns, work->columns)};
}

pod_cost pod_grouped_matmul_cost(const pod_chip_spec *whole_chip, const pod_grouped_work *work,
                                 double skipped_share)
{
    pod_chip_spec chip = *whole_chip;
    if (work->batch == 0 || work->groups == 0 || work->rows == 0 || work->depth == 0 ||
        work->columns == 0)
        return pod_stream_cost(&chip, 0);
    if (work->uses_one_core)
        chip.cores = chip.devices;
    pod_tiles tiles = within_arrays(whole_chip, work, work->tiles);
    grid g = grid_of(work, tiles);
    pod_dot_work step = step_work(work, tiles, skipped_share);
    pod_mxu_time mxu = pod_blocks_mxu_time(&chip, step, g.steps);
    /* After each product, the vector unit adds it to the sums. */
    double sums = g.steps * (double)step.size.rows * (double)step.size.columns;
    double busy_ps = mxu.ps + pod_vector_ps(&chip, sums);

    double ps_per_byte = POD_PS_PER_S / pod_hbm_bytes_per_s(&chip), step_ps = busy_ps / g.steps;
    double pipeline_ps =
        (g.steps - g.heavy_steps) * fmax(step_ps, g.step_bytes * ps_per_byte) +
        g.heavy_steps * fmax(step_ps, (g.step_bytes + g.extra_bytes) * ps_per_byte);
    double grid_ps = pod_grid_ps(&chip, g.steps);
    pod_cost cost = pod_stream_cost(&chip, g.steps * g.step_bytes + g.heavy_steps * g.extra_bytes);
    cost.compute_ps = pod_ceil_ps(busy_ps + grid_ps);
    pod_stall_cost(&cost, pipeline_ps + grid_ps);
    cost.overhead_ps += pod_ceil_ps(chip.group_setup_us * POD_PS_PER_US);
    cost.vmem_bytes = (int64_t)fmin(g.vmem_bytes, (double)pod_vmem_capacity_bytes(&chip));
    cost.padded_flops = mxu.padded_flops;
    return cost;
}

/* The next smaller tile, of whole MXU tiles. It is 0 after the smallest. */
static int64_t halved(const pod_chip_spec *chip, int64_t size)
{
    return size <= chip->mxu_side ? 0 : pod_round_up(pod_ceil_div(size, 2), chip->mxu_side);
}

/* Cuts the longer side of the matrix's block until the blocks fit in the VMEM of one core. */
static pod_tiles fitting_tiles(const pod_chip_spec *chip, const pod_grouped_work *work,
                               pod_tiles tiles, bool keeps_depth)
{
    while (grid_of(work, tiles).vmem_bytes > chip->vmem_mib_per_core * (double)POD_MIB) {
        bool cuts_columns =
            halved(chip, tiles.columns) && (keeps_depth || tiles.columns > tiles.depth);
        int64_t *side = cuts_columns ? &tiles.columns : &tiles.depth;
        if (!halved(chip, *side))
            break;
        *side = halved(chip, *side);
    }
    return tiles;
}

/* Tiles that wait for HBM nearly tie. Their arithmetic must count too, since it sets the time once
 * the weights are prefetched; or else fewer rows could get slower tiles. */
static int64_t tuning_score_ps(const pod_cost *cost)
{
    return pod_add_ps(pod_cost_ps(cost), cost->compute_ps);
}

/* The cost with the fastest of the tiles that an autotuner would try. */
static pod_cost tuned_cost(const pod_chip_spec *chip, pod_grouped_work work, double skipped_share)
{
    pod_cost best = {.compute_ps = POD_FOREVER_PS};
    for (int64_t rows = chip->sublanes; rows <= MOST_TUNED_ROWS; rows *= 2) {
        for (int keeps_depth = 0; keeps_depth < 2; keeps_depth++) {
            pod_tiles whole = {rows, work.depth, work.columns};
            work.tiles = fitting_tiles(chip, &work, whole, keeps_depth);
            pod_cost cost = pod_grouped_matmul_cost(chip, &work, skipped_share);
            if (tuning_score_ps(&cost) < tuning_score_ps(&best))
                best = cost;
        }
    }
    return best;
}

/* Each group multiplies all the rows, with those of the other groups masked. For each group the
 * masked rows are made and stored, then read by the product, and the other array of rows is read
 * and written. None of that runs beside the MXUs. */
static pod_cost expanded_cost(const pod_chip_spec *chip, const pod_grouped_work *work)
{
    enum { LHS_PASSES = 4, ROW_PASSES = 2 };
    double products = (double)work->batch * (double)work->groups;
    pod_mxu_time mxu = pod_blocks_mxu_time(
        chip, step_work(work, (pod_tiles){work->rows, work->depth, work->columns}, 0), products);
    double bytes = LHS_PASSES * block_bytes(work->lhs_dtype, work->rows, work->depth) +
                   ROW_PASSES * block_bytes(work->rhs_dtype, work->rows, work->columns) +
                   block_bytes(work->rhs_dtype, work->depth, work->columns);
    pod_cost cost = pod_stream_cost(chip, products * bytes);
    cost.compute_ps = pod_ceil_ps(mxu.ps);
    cost.window_share = 1;
    cost.padded_flops = mxu.padded_flops;
    return cost;
}

bool pod_ragged_dot_is_expanded(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_op *rhs = op->operands.items[POD_RHS]->op;
    return chip->expands_ragged_dots && op->ragged_dot.tiling == POD_XLA_TILES &&
           !(rhs && rhs->code == POD_OP_TRANSPOSE);
}

pod_cost pod_ragged_dot_cost(const pod_chip_spec *chip, const pod_op *op, double skipped_share)
{
    const pod_ragged_dot *dot = &op->ragged_dot;
    pod_ragged_size size = pod_ragged_size_of(op);
    pod_grouped_work work = {.batch = size.batch,
                             .groups = size.groups,
                             .rows = size.lists * size.filled_rows,
                             .depth = size.depth,
                             .columns = size.columns,
                             .tiles = dot->tiles,
                             .lhs_dtype = pod_operand_type(op, POD_LHS)->dtype,
                             .rhs_dtype = pod_operand_type(op, POD_RHS)->dtype,
                             .result_dtype = pod_result_type(op, 0)->dtype,
                             .precision = dot->precision,
                             .sums_rows = dot->sums_rows};
    if (pod_ragged_dot_is_expanded(chip, op))
        return expanded_cost(chip, &work);
    if (dot->tiling == POD_TUNED_TILES) { /* its idle_share counts the groups without rows */
        pod_cost cost = tuned_cost(chip, work, skipped_share);
        cost.reread_bytes = fmax(cost.hbm_bytes - pod_op_bytes(op), 0);
        return cost;
    }
    if (dot->tiling == POD_XLA_TILES)
        work.tiles = dot->sums_rows ? xla_summing_tiles : xla_tiles;
    if (!dot->sums_rows && op->idle_share == 0) /* which would count the same groups again */
        work.groups = pod_min(work.groups, work.rows);
    return pod_grouped_matmul_cost(chip, &work, skipped_share);
}
