/* Gives buffers their places in HBM, as XLA does. Each argument and each result has an allocation
 * for the whole run, and the temporaries share one heap. */
#ifndef POD_COMPILER_HEAP_H
#define POD_COMPILER_HEAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* The room of an array, and of the arrays that overwrite it in place. */
typedef struct pod_heap_buffer {
    int64_t bytes;
    int start_tick, end_tick; /* it is live until before end_tick */
    int latest_end_tick;      /* to which the scheduler may stretch it; 0 if it may not */
    bool may_start_early;     /* it needs no operand, and starts a loop's state */
    bool is_argument, is_result;
    /* Set by pod_pack_heap. */
    int64_t offset_bytes; /* the allocations come first, and the heap follows them */
    int reserved_from_tick, reserved_until_tick;
} pod_heap_buffer;

/* The offset of a temporary that is taken to fit in the gaps between the larger ones. */
enum { POD_IN_GAPS = -1 };
/* The end of a buffer that outlives the run. */
enum { POD_STILL_LIVE = INT32_MAX };

typedef struct pod_heap {
    pod_heap_buffer *buffers;
    const int *matmul_ticks; /* increasing */
    int buffer_count, matmul_count;
    int64_t live_bytes; /* the most that the arrays hold at once */
    /* Set by pod_pack_heap. */
    double slack_matmuls;
    int64_t allocated_bytes; /* for the arguments and results */
    int64_t temporary_bytes;
} pod_heap;

/* A buffer that may be stretched stays reserved for `slack_matmuls` more matmuls after its last
 * use, and one that may start early for as many before its first. Gives the HBM that all the
 * buffers then take. */
int64_t pod_pack_heap(pod_arena *arena, pod_heap *heap, double slack_matmuls);

/* Packs with as much of `most_slack` as fits in `room_bytes`, or else with none. */
int64_t pod_pack_heap_within(pod_arena *arena, pod_heap *heap, double most_slack,
                             int64_t room_bytes);

#endif
