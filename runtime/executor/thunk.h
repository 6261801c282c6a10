/* A thunk is a fusion that is ready to run: the back end has prepared it or, if it is a loop or a
 * branch, the thunks of its regions. Thunks never change, so all runs of a program share them. */
#ifndef POD_RUNTIME_EXECUTOR_THUNK_H
#define POD_RUNTIME_EXECUTOR_THUNK_H

#include "chip/backend.h"
#include "runtime/executor/trace_cache.h"
#include "runtime/executor/weight.h"

typedef struct pod_thunks pod_thunks;

typedef struct pod_thunk {
    const pod_fusion *fusion;
    const pod_prepared_fusion *prepared; /* NULL for control flow, which has the rest */
    pod_placed_ops placed_ops;
    const pod_weight_recipe *weight; /* may be NULL */
    const pod_thunks *regions;
    pod_values *leftovers;  /* by region: its arguments and its own results, to clear at its end */
    pod_values handed_over; /* a loop's operands that nothing else needs once it has begun */
} pod_thunk;

struct pod_thunks {
    pod_thunk *items;
    int count;
};

typedef struct pod_loaded_program {
    const pod_graph *graph;
    const pod_fusions *fusions;
    pod_thunks main;
    pod_trace_cache *traces;       /* by fusion id */
    const pod_op *bodiless_kernel; /* if there is one, the program cannot run */
    int most_reads, most_results;  /* of any launch */
    int64_t scratch_bytes;         /* likewise */
} pod_loaded_program;

/* The fusions have their liveness. */
pod_loaded_program *pod_load_program(pod_arena *arena, const pod_compute *compute,
                                     const pod_graph *graph, const pod_fusions *fusions);

/* A number that two positions have in common only if the ops do the same at both. */
int64_t pod_piece_at(const pod_placed_ops *ops, const pod_mesh *mesh, int position);

#endif
