/* A batch is the copies and additions that a collective needs at one time. A CPU spreads it over
 * its threads, and a GPU does it in one launch.
 *
 * A batch is made of chains. No chain writes what another reads or writes, so they may run in any
 * order. All moves of a chain have the same number of elements, and element i of a move depends
 * only on element i of the moves before it. So each element of a chain can be worked off alone. */
#ifndef POD_CHIP_BATCH_H
#define POD_CHIP_BATCH_H

#include "program/function.h"

/* An array in device memory, seen as blocks that lie side by side. Each block has rows of `row`
 * elements, which are `stride` elements apart. */
typedef struct pod_block_array {
    void *data;
    int64_t row, stride;
} pod_block_array;

/* A temporary holds a partial sum until its chain ends. It has the batch's element type. */
enum { POD_TEMPORARY = -1, POD_MOST_TEMPORARIES = 16 };

/* A run of elements, from number `first` of a block on. */
typedef struct pod_batch_span {
    int array; /* among the batch's, or POD_TEMPORARY */
    int block; /* or the number of the temporary */
    int64_t first;
} pod_batch_span;

typedef enum pod_move_kind {
    POD_MOVE_ZERO,  /* to = zero bits */
    POD_MOVE_COPY,  /* to = left */
    POD_MOVE_REDUCE /* to = reducer(left, right), rounded to the type; `to` may be either */
} pod_move_kind;

typedef struct pod_move {
    pod_move_kind kind;
    pod_batch_span to, left, right;
} pod_move;

typedef struct pod_chain {
    int64_t elements; /* at least 1 */
    int first_move, move_count;
} pod_chain;

/* The lists are in the host's memory, and last only for the call. */
typedef struct pod_batch {
    pod_dtype dtype;
    pod_function reducer;
    const pod_block_array *arrays;
    const pod_move *moves;
    const pod_chain *chains;
    int array_count, move_count, chain_count;
    /* NULL, unless a check needs a bound on the rounding. The call then raises it to the largest
     * finite magnitude among each addition's `right` and `to`, before it returns. */
    double *largest;
} pod_batch;

/* The index in its array of element `i` of a span. */
static inline int64_t pod_batch_span_index(const pod_block_array *array, pod_batch_span span,
                                           int64_t i)
{
    int64_t element = span.first + i;
    return span.block * array->row + element / array->row * array->stride + element % array->row;
}

#endif
