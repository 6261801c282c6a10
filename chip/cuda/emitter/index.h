/* Index arithmetic on constant shapes. An index is a sum of multiples of atoms whose ranges are
 * known. So most divisions are done here and not on the GPU, a reshape there and back cancels, and
 * it is plain which accesses are contiguous and aligned. */
#ifndef POD_CHIP_CUDA_EMITTER_INDEX_H
#define POD_CHIP_CUDA_EMITTER_INDEX_H

#include "base/map.h"
#include "base/tensor.h"

typedef struct pod_atom pod_atom;

typedef struct pod_index_term {
    pod_atom *atom;
    int64_t factor;
} pod_index_term;

typedef struct pod_index {
    int64_t constant;
    int count;
    const pod_index_term *terms; /* by increasing id of their atoms */
} pod_index;

/* A variable of the kernel, or the quotient or the remainder of an index. None is negative. */
struct pod_atom {
    int id;
    int64_t most;
    bool is_per_lane; /* it differs between the elements that one thread takes together */
    const char *name; /* a quotient or a remainder has none until the kernel needs it */
    pod_index dividend;
    int64_t divisor;          /* 0 for a variable */
    const pod_atom *quotient; /* of a remainder */
};

/* Holds each atom once. It begins as {arena}. */
typedef struct pod_atoms {
    pod_arena *arena;
    pod_map known;
    int count;
} pod_atoms;

static inline pod_index pod_index_constant(int64_t constant)
{
    return (pod_index){.constant = constant};
}

/* A variable from 0 to count - 1. */
pod_index pod_index_variable(pod_atoms *atoms, const char *name, int64_t count, bool is_per_lane);
/* Gives a + factor * b. */
pod_index pod_index_add(pod_atoms *atoms, pod_index a, int64_t factor, pod_index b);
/* Gives the quotient, rounded down. */
pod_index pod_index_divide(pod_atoms *atoms, pod_index index, int64_t divisor,
                           pod_index *remainder);
/* The same if that needs no new atom, which it tells. */
bool pod_index_split(pod_atoms *atoms, pod_index index, int64_t divisor, pod_index *quotient,
                     pod_index *remainder);

/* Between a place in row-major order and its coordinates. */
void pod_index_unravel(pod_atoms *atoms, pod_index flat, const pod_type *shape,
                       pod_index *coordinates);
pod_index pod_index_ravel(pod_atoms *atoms, const pod_index *coordinates, const pod_type *shape);

/* Bounds, which need not be reached. */
int64_t pod_index_least(pod_index index);
int64_t pod_index_most(pod_index index);
bool pod_index_is_per_lane(pod_index index);
/* Equal indices have equal keys. */
const char *pod_index_key(pod_arena *arena, pod_index index);

#endif
