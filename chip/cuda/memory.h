/* Arrays in the GPU's memory. Each function is the one of its name in chip/backend.h. */
#ifndef POD_CHIP_CUDA_MEMORY_H
#define POD_CHIP_CUDA_MEMORY_H

#include "base/arena.h"

void *pod_gpu_allocate(pod_arena *arena, size_t bytes);
void pod_gpu_deallocate(void *memory);
void pod_gpu_move(pod_arena *to, void *memory);
void *pod_gpu_upload(pod_arena *arena, void *bulk, size_t bytes);
void *pod_gpu_download(pod_arena *arena, void *memory, size_t bytes);
void *pod_gpu_map(pod_arena *arena, void *memory, size_t bytes);
void *pod_gpu_borrow(pod_arena *arena, void *memory, size_t bytes);
void pod_gpu_copy(void *to, const void *from, size_t bytes);
void pod_gpu_zero(void *memory, size_t bytes);

/* A blank array has no contents yet, so an update of it need not copy the rest. */
void pod_gpu_set_blank(void *memory, bool is_blank);
bool pod_gpu_is_blank(const void *memory);

#endif
