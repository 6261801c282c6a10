/* A block as a device runs it: tasks, each of which reads arrays from HBM and writes arrays back.
 */
#ifndef POD_PROGRAM_TASKS_H
#define POD_PROGRAM_TASKS_H

#include "program/graph.h"

typedef struct pod_tasks pod_tasks;

typedef struct pod_read {
    const pod_value *value;
    int64_t elements; /* fewer than all, for a slice */
} pod_read;

typedef struct pod_task {
    const pod_op *op;             /* whose results it writes */
    const pod_op *matmul;         /* the dot or convolution among its ops, if any */
    POD_LIST(const pod_op *) ops; /* `op` and those fused into it, whose results never reach HBM */
    POD_LIST(pod_read) reads;     /* each once; for control flow, also what its regions use */
    pod_tasks *regions;           /* of a while or a case */
    bool communicates;            /* it is a collective, or holds one */
    /* Set by pod_mark_deaths. */
    POD_LIST(const pod_value *) dying; /* what no later task needs */
    const pod_op *const *last_users;   /* by value id: the `op` of the task in which it dies */
    /* Set by the timeline. Start and end count from the start of the block. */
    int64_t runs, busy_ps, start_ps, end_ps;
    const struct pod_times *times; /* of one run; all 0 for a collective */
    int64_t hbm_held_bytes;        /* while it runs; set by the memory plan */
} pod_task;

struct pod_tasks {
    const pod_block *block;
    POD_LIST(pod_task) list;
    /* Set by the timeline: the time of one pass, and the passes in one run of the op that holds
     * the block. Of a case, only the branch that is timed has one. */
    int64_t pass_ps, passes;
};

/* The tasks of main. Without `fuses`, every op is one. */
pod_tasks *pod_fuse(pod_arena *arena, const pod_graph *graph, bool fuses);

/* Finds each value's last use, for the order in which the tasks now stand. A block's results do
 * not die in it, and neither does what it uses of the blocks around it. */
void pod_mark_deaths(pod_arena *arena, const pod_graph *graph, pod_tasks *tasks);

static inline bool pod_dies_in(const pod_task *task, const pod_value *value)
{
    return task->last_users && task->last_users[value->id] == task->op;
}

static inline bool pod_is_control_flow(const pod_op *op)
{
    return op->code == POD_OP_WHILE || op->code == POD_OP_CASE;
}

/* Whether the op changes a part of its first operand, and so can work in place. */
static inline bool pod_is_update(const pod_op *op)
{
    return op->code == POD_OP_DYNAMIC_UPDATE_SLICE ||
           (op->code == POD_OP_SCATTER && op->results.count == 1);
}

/* The op that the task is named after. */
const pod_op *pod_chief_op(const pod_task *task);

/* One line for each task: its ops, what it reads and writes, and perhaps what dies with it. */
char *pod_tasks_format(pod_arena *arena, const pod_tasks *tasks, bool shows_deaths);

#endif
