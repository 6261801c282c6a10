/* The CPU back end. Device memory is the host's bulk memory, and work is done before its call
 * returns. */
#include "chip/backend.h"

#include "chip/cpu/batch.h"
#include "chip/cpu/evaluate.h"
#include "chip/cpu/steps.h"

static void *same_memory(pod_arena *arena, void *memory, size_t bytes)
{
    (void)arena, (void)bytes;
    return memory;
}

static void *moved_memory(pod_arena *arena, void *memory, size_t bytes)
{
    (void)bytes;
    pod_bulk_move(arena, memory);
    return memory;
}

static void copy(void *to, const void *from, size_t bytes)
{
    if (bytes > 0) /* An empty array of the user's may have no address. */
        memcpy(to, from, bytes);
}

static void zero(void *memory, size_t bytes)
{
    memset(memory, 0, bytes);
}

static void synchronise(void)
{
}

const pod_backend pod_cpu_backend = {.name = "cpu",
                                     .find_kernel = pod_kernel_choose,
                                     .kernel_name = pod_kernel_name,
                                     .allocate = pod_bulk_alloc,
                                     .deallocate = pod_bulk_free,
                                     .move = pod_bulk_move,
                                     .upload = moved_memory,
                                     .download = moved_memory,
                                     .map = same_memory,
                                     .borrow = same_memory,
                                     .copy = copy,
                                     .zero = zero,
                                     .cut = pod_tensor_cut,
                                     .paste = pod_tensor_paste,
                                     .prepare = pod_cpu_prepare,
                                     .launch = pod_cpu_launch,
                                     .packed_bytes = pod_mxu_packed_bytes,
                                     .pack = pod_cpu_pack,
                                     .run_batch = pod_cpu_run_batch,
                                     .synchronise = synchronise};
