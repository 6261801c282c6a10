/* A trace is what a schedule does to the data of one rank's devices. It is found by following the
 * schedule's messages with names in place of values. A message between two of the rank's devices
 * only passes a name on, or names a new sum. So what is left to do with the values is to add up
 * each sum, in the schedule's order, and to send the messages that cross to other ranks.
 *
 * All blocks are cut at the same places into atoms, which no message splits. A slot is one atom of
 * one block, and is numbered block by block. */
#ifndef POD_RUNTIME_EXECUTOR_COLLECTIVE_TRACE_H
#define POD_RUNTIME_EXECUTOR_COLLECTIVE_TRACE_H

#include "collectives/schedule.h"

/* Names the elements of an atom. A negative term is a slot of an operand, and a positive one is an
 * index into the trace's nodes. */
typedef int pod_term;
enum { POD_ZERO_TERM = 0, POD_NOWHERE = -1 };

/* reducer(left, right), or else an atom that has come from another rank. */
typedef struct pod_trace_node {
    pod_term left, right; /* the `left` of what has come is its parcel */
    int temporaries;      /* that it takes to add up a sum; 0 for what has come */
} pod_trace_node;

/* An atom in a crossing. */
typedef struct pod_parcel {
    pod_term term;
    int atom, crossing;
    int home;      /* of a node: an index into the trace's `results`, or POD_NOWHERE */
    int64_t first; /* its first element within the crossing */
} pod_parcel;

/* A message to or from another rank, or a part of a long one. */
typedef struct pod_crossing {
    int round, peer_device;
    bool is_send;
    int first_parcel, parcel_count;
    int64_t elements;
    int last_round; /* in which its memory is read; INT_MAX if the results need it */
} pod_crossing;

typedef struct pod_link_bytes {
    int link;
    int64_t bytes;
} pod_link_bytes;

/* The devices of one rank. */
typedef struct pod_device_range {
    int first, count;
} pod_device_range;

/* It never changes. Devices are numbered within the range. */
typedef struct pod_trace {
    pod_device_range devices;
    int atom_count;
    const int64_t *cuts; /* each atom's first element, and then the block's length */
    int operand_slots, result_slots;
    const pod_trace_node *nodes;
    /* Members of a group that end with the same elements have one result between them. */
    int result_count;
    const pod_term *results;       /* by result and slot */
    const int *result_of;          /* by device; POD_NOWHERE for one that sits out */
    const pod_crossing *crossings; /* in the order of their rounds */
    const pod_parcel *parcels;
    const pod_link_bytes *loads; /* of what these devices send */
    int crossing_count, load_count;
    int64_t bytes; /* that the trace takes */
} pod_trace;

/* Devices that `joins` does not mark sit out, a whole group at a time. */
pod_trace *pod_trace_schedule(pod_arena *arena, const pod_network *network,
                              const pod_schedule *schedule, pod_device_range devices,
                              const bool *joins);

static inline pod_term pod_operand_term(const pod_trace *trace, int device, int slot)
{
    return -1 - (device * trace->operand_slots + slot);
}

static inline int pod_term_device(const pod_trace *trace, pod_term operand)
{
    return (-1 - operand) / trace->operand_slots;
}

static inline int pod_term_slot(const pod_trace *trace, pod_term operand)
{
    return (-1 - operand) % trace->operand_slots;
}

/* 0 for all but a sum. */
static inline int pod_term_temporaries(const pod_trace *trace, pod_term term)
{
    return term > 0 ? trace->nodes[term].temporaries : 0;
}

static inline int64_t pod_atom_elements(const pod_trace *trace, int atom)
{
    return trace->cuts[atom + 1] - trace->cuts[atom];
}

/* Whether the operand and the result are each one flat array, which may end before its blocks. */
static inline bool pod_is_flat(const pod_schedule *schedule)
{
    pod_collective_kind kind = schedule->collective.kind;
    return kind == POD_ALL_REDUCE || kind == POD_BROADCAST || kind == POD_PERMUTE;
}

/* How many slots of the operand or the result come before the end of such an array. */
int pod_filled_slots(const pod_trace *trace, const pod_schedule *schedule, int slots);

#endif
