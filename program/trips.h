/* How often a loop runs, where that follows from the program alone. */
#ifndef POD_PROGRAM_TRIPS_H
#define POD_PROGRAM_TRIPS_H

#include "program/graph.h"

enum { POD_UNKNOWN_TRIPS = -1 };

/* Gives the trip count of a while op, without calls, that steps an integer from a constant to a
 * constant by a constant, as scan and fori_loop do. Any other loop gives POD_UNKNOWN_TRIPS. */
int64_t pod_trip_count(const pod_op *loop);

/* Integers from outside a loop that are known when it starts, although they are no constants. */
typedef struct pod_known_integers {
    bool (*find)(const void *context, const pod_value *value, int64_t *out);
    const void *context;
} pod_known_integers;

/* pod_trip_count, with these as if they were constants. `known` may be NULL. */
int64_t pod_trip_count_given(const pod_op *loop, const pod_known_integers *known);

/* Whether each trip adds the same integer to what the loop carries in `slot`. */
bool pod_find_loop_step(const pod_op *loop, const pod_known_integers *known, int slot,
                        int64_t *out);

/* Marks, by value id, the loop's results that its condition reads, on the next trip or on any later
 * one. The loop never ends once these repeat, whatever else it carries. */
void pod_mark_deciding(bool *marks, const pod_op *loop);

/* Whether the loop replaces all of the array in `slot`, a slice on each trip, and never looks at
 * it. A scan stacks its outputs so. `uses` is from pod_count_uses. */
bool pod_loop_overwrites(const pod_op *loop, int slot, const int *uses);

/* Whether moving work out of a while op can save any. */
bool pod_loop_may_repeat(const pod_op *loop);

#endif
