/* How a product is shared among a GPU's blocks. */
#ifndef POD_CHIP_CUDA_PRODUCTS_TILES_H
#define POD_CHIP_CUDA_PRODUCTS_TILES_H

#include "program/dot.h"

typedef struct pod_cuda_tile {
    int rows, columns, depth;  /* of a block's sums, and of a slab of their factors */
    int own_rows, own_columns; /* of a thread's sums; 0 on the tensor cores */
    int threads;
    int least_blocks; /* as in pod_cuda_kernel */
} pod_cuda_tile;

typedef struct pod_cuda_tiling {
    pod_cuda_tile tile; /* zeros if each thread computes one element by itself */
    double cycles;      /* a rough guess, only for comparing */
} pod_cuda_tiling;

/* The smaller of the tensor cores' tiles. */
extern const pod_cuda_tile pod_cuda_small_tensor_tile;

/* It depends on nothing else, so that fast sums give the same bits on every GPU of one kind. */
pod_cuda_tiling pod_cuda_choose_tiling(pod_dot_size size, int sum_bytes, bool may_reorder);

#endif
