/* Counted loops, and variables that they change. A loop carries each variable that its body uses.
 */
#ifndef POD_WORKLOADS_LETTERED_LOOP_H
#define POD_WORKLOADS_LETTERED_LOOP_H

#include "workloads/lettered/array.h"

typedef struct pod_variable {
    pod_array *array;      /* a loop that does not change the variable may read this directly */
    struct pod_loop *loop; /* to whose body `array` belongs */
} pod_variable;

/* Every later array of the variable has the first one's shape, name, kind and memory. */
pod_variable *pod_variable_of(pod_array *first);
/* One that outlives all the loops that are open. */
pod_variable *pod_outer_variable(pod_array *first_of_main);
/* Zeros, written before all the loops that are open. */
pod_array *pod_outer_zeros(pod_tracer *t, const pod_shape *shape);

pod_array *pod_get(pod_variable *variable);
void pod_set(pod_variable *variable, pod_array *array);

/* Gives the number of the trip, an int32 from 0. */
pod_array *pod_loop_begin(pod_tracer *t, int64_t trips);
void pod_loop_end(pod_tracer *t);

#endif
