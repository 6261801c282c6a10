/* Large tiles load least for each multiply-add, and small ones fill the GPU and waste less at the
 * edges. A count of instructions and of waits for memory, on a GPU like an H100, weighs the two. */
#include "chip/cuda/products/tiles.h"

#include "base/units.h"

#include <math.h>

enum {
    MULTIPROCESSORS = 132,
    LANES = 128,           /* of a multiprocessor, each of which takes an instruction in a cycle */
    MEMORY_CYCLES = 600,   /* that a load takes */
    LOAD_INSTRUCTIONS = 6, /* that bring one element to shared memory */
    SLAB_INSTRUCTIONS = 30,
    TENSOR_SPEEDUP = 16,   /* of mma.sync over fused multiply-adds */
    LONE_STEP_CYCLES = 40, /* of a lane that loads its own factors */
    LONE_LOADS_AHEAD = 4,
    MOST_WIDE_SUMS = 16 /* of a thread, if each is wider than a register */
};

const pod_cuda_tile pod_cuda_small_tensor_tile = {64, 64, 32, 0, 0, 256, 2};

static const pod_cuda_tile *const tiles[] = {
    &(const pod_cuda_tile){128, 256, 8, 8, 16, 256, 1},
    &(const pod_cuda_tile){128, 128, 8, 8, 8, 256, 1},
    &(const pod_cuda_tile){128, 64, 16, 8, 4, 256, 2},
    &(const pod_cuda_tile){64, 64, 16, 4, 4, 256, 2},
    &(const pod_cuda_tile){32, 32, 32, 4, 2, 128, 4},
    &(const pod_cuda_tile){8, 32, 64, 2, 1, 128, 4},
    &(const pod_cuda_tile){32, 8, 64, 1, 2, 128, 4},
    &(const pod_cuda_tile){128, 128, 32, 0, 0, 256, 1},
    &pod_cuda_small_tensor_tile,
};

/* These two are how long a multiprocessor is busy with one slab of one block. */
static double filling_cycles(const pod_cuda_tile *tile)
{
    double loads = (double)tile->depth * (tile->rows + tile->columns);
    return (LOAD_INSTRUCTIONS * loads + SLAB_INSTRUCTIONS * tile->threads) / LANES;
}

static double summing_cycles(const pod_cuda_tile *tile)
{
    double steps = (double)tile->rows * tile->columns;
    int64_t shared_loads = pod_ceil_div(tile->own_rows, 4) + pod_ceil_div(tile->own_columns, 4);
    steps = tile->own_rows ? steps + 2.0 * (double)shared_loads * tile->threads
                           : steps / TENSOR_SPEEDUP;
    return tile->depth * steps / LANES;
}

/* Filling the first slab and storing the sums count as two more slabs. */
static double tiled_cycles(pod_dot_size size, const pod_cuda_tile *tile)
{
    int64_t blocks = size.batch * pod_ceil_div(size.rows, tile->rows) *
                     pod_ceil_div(size.columns, tile->columns);
    int64_t turns = pod_ceil_div(blocks, MULTIPROCESSORS);
    double waits =
        (double)pod_ceil_div(turns, tile->least_blocks) * (MEMORY_CYCLES + filling_cycles(tile));
    return (double)(pod_ceil_div(size.depth, tile->depth) + 2) *
           fmax((double)turns * (filling_cycles(tile) + summing_cycles(tile)), waits);
}

static double lone_cycles(pod_dot_size size)
{
    double turns = (double)(size.batch * size.rows * size.columns) / (MULTIPROCESSORS * LANES);
    return (double)size.depth *
           fmax(turns * LONE_STEP_CYCLES, (double)MEMORY_CYCLES / LONE_LOADS_AHEAD);
}

pod_cuda_tiling pod_cuda_choose_tiling(pod_dot_size size, int sum_bytes, bool may_reorder)
{
    pod_cuda_tiling best = {.cycles = lone_cycles(size)};
    for (int i = 0; i < POD_COUNT(tiles); i++) {
        pod_cuda_tile tile = *tiles[i];
        int words = sum_bytes / (int)sizeof(float);
        if (tile.own_rows ? words > 1 && tile.own_rows * tile.own_columns > MOST_WIDE_SUMS
                          : !may_reorder)
            continue;
        tile.depth /= words; /* so that the slabs take the same shared memory */
        double cycles = tiled_cycles(size, &tile);
        if (cycles < best.cycles)
            best = (pod_cuda_tiling){tile, cycles};
    }
    return best;
}
