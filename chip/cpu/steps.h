/* The CPU runs a fusion as steps, most of which never hold their whole array. So the host needs
 * little more memory than the device would. steps.c works the steps out, streaming.c compiles
 * those that are streamed, and launch.c runs them. */
#ifndef POD_CHIP_CPU_STEPS_H
#define POD_CHIP_CPU_STEPS_H

#include "chip/backend.h"
#include "chip/cpu/stream/stream.h"

typedef enum pod_step_kind {
    POD_STEP_READ,       /* an array from HBM */
    POD_STEP_SPLAT,      /* one element, everywhere */
    POD_STEP_IOTA,       /* one line, repeated */
    POD_STEP_VIEW,       /* its operand's memory, with other strides */
    POD_STEP_SAME_ORDER, /* the stream of its operand, in another shape */
    POD_STEP_MAP,        /* a stream that is computed as it is read */
    POD_STEP_REDUCE,     /* a reduce that takes its terms from a stream */
    POD_STEP_UPDATE,     /* a dynamic update whose new part is streamed into its place */
    POD_STEP_WHOLE       /* an op that takes and gives whole arrays */
} pod_step_kind;

/* A fusion with a dot may run in two parts. The first packs the dot's right operand, and the second
 * takes that in place of the steps that make it. */
typedef enum pod_cpu_run { POD_RUN_ALL = 1, POD_RUN_PACK = 2, POD_RUN_PACKED = 4 } pod_cpu_run;

typedef struct pod_cpu_step {
    pod_step_kind kind;
    const pod_op *op; /* NULL for a read */
    const pod_value *value;
    const int *operands; /* steps */
    bool is_stored;      /* it becomes a dense array */
    int write;      /* its place among the fusion's writes; 0 for the root, and if it has none */
    bool is_dense;  /* it is one without a copy */
    bool is_copied; /* a view that is stored in memory of its own */
    /* What a splat, an iota or a view shows. The offset is from its operand's first element. */
    const pod_view *shown;
    int base;    /* the step whose memory it may show */
    int runs_at; /* the step by which its memory is filled: a later one, if they share a stream */
    const pod_stream **streams; /* the one that runs here, or one for each input taken in slabs */
    int last_use;               /* the step after which its own memory can go */
    POD_LIST(int) frees;        /* the steps whose memory goes after this one */
    unsigned needed_by;         /* the kinds of pod_cpu_run, as bits */
} pod_cpu_step;

typedef struct pod_cpu_fusion {
    const pod_fusion *fusion;
    POD_LIST(pod_cpu_step) steps; /* the reads first, and the fusion's own op last */
    int most_tensors;             /* that one step needs for its operands and results */
    int dot;                      /* its step, or -1 */
} pod_cpu_fusion;

/* `prepare`, `launch` and `pack` of chip/backend.h. The code of a prepared fusion is a
 * pod_cpu_fusion. */
void pod_cpu_prepare(pod_arena *arena, const pod_compute *compute, const pod_graph *graph,
                     const pod_fusion *const *fusions, int count, pod_prepared_fusion *out);
pod_status pod_cpu_launch(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                          pod_error *err);
void *pod_cpu_pack(pod_arena *arena, const pod_compute *compute, const pod_launch *launch);

/* Gives the fusion, or a copy whose dot does without the transposes of its operands. */
const pod_fusion *pod_fold_transposes(pod_arena *arena, const pod_fusion *fusion);

/* Sets the steps' `runs_at` and `streams`. A stream's arrays are numbered as the steps are. */
void pod_compile_streams(pod_arena *arena, pod_numerics numerics, pod_cpu_fusion *code);

static inline bool pod_step_has_view(const pod_cpu_step *step)
{
    return step->is_stored || (step->kind != POD_STEP_SAME_ORDER && step->kind != POD_STEP_MAP);
}

/* How the step lies in memory once it has been run, from its first element on. */
pod_view pod_step_view(const pod_cpu_step *step);

/* Any other reduce takes its inputs a few slabs at a time. Each slab gives results of its own. */
typedef struct pod_slabs {
    int dim_count; /* the leading dimensions that number them */
    int64_t count, elements, at_a_time;
} pod_slabs;
pod_slabs pod_slabs_of(const pod_op *reduce, int threads);

/* How many of an op's first operands are taken in slabs. */
static inline int pod_slab_inputs(const pod_op *op)
{
    bool has_slabs = op->code == POD_OP_REDUCE && pod_type_elements(&op->operands.items[0]->type);
    return has_slabs ? op->results.count : 0;
}

#endif
