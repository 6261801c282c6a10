/* Blocks of the GPU's memory, in the stream's order: one can be given back while work on it is
 * still queued. Any thread may call these. */
#ifndef POD_CHIP_CUDA_POOL_H
#define POD_CHIP_CUDA_POOL_H

#include "base/arena.h"
#include "chip/cuda/api.h"

typedef struct pod_gpu_block {
    pod_cu_address start;
    size_t bytes;  /* at least 1 */
    bool is_blank; /* as memory.h tells */
} pod_gpu_block;

/* If the GPU is full or has failed, this leaves the arena's job. */
pod_gpu_block pod_pool_take(pod_arena *arena, size_t bytes);
void pod_pool_give_back(pod_gpu_block block);
/* Hands the blocks that are kept for reuse back to the driver's pool. */
void pod_pool_drop_spares(void);

/* `free_bytes` and `reserve` of chip/backend.h. */
double pod_gpu_free_bytes(void);
void pod_gpu_reserve(size_t bytes);

#endif
