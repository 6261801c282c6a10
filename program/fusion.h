/* A block as a device runs it: a sequence of fusions, each of which reads arrays from HBM and
 * writes arrays back. An op that cannot be fused, such as a collective, is a fusion by itself. */
#ifndef POD_PROGRAM_FUSION_H
#define POD_PROGRAM_FUSION_H

#include "program/graph.h"

typedef struct pod_fusions pod_fusions;
typedef POD_LIST(const pod_value *) pod_value_list;

typedef struct pod_read {
    const pod_value *value;
    int64_t elements; /* fewer than all, for a slice */
} pod_read;

/* The trip of its loop during which a transfer runs. */
typedef enum pod_trip_shift { POD_OWN_TRIP, POD_TRIP_EARLY, POD_TRIP_LATE } pod_trip_shift;

enum { POD_MOST_COMBINED = 64 }; /* collectives in one op */

typedef struct pod_fusion {
    int id;                       /* unique in the program */
    const pod_op *op;             /* the last of its ops */
    const pod_op *matmul;         /* the dot or convolution among its ops, if any */
    POD_LIST(const pod_op *) ops; /* `op` and those fused into it */
    pod_values writes;            /* the results of `op`, and then any others that reach HBM */
    POD_LIST(pod_read) reads;     /* each once; for control flow, also what its regions use */
    pod_fusions *regions;         /* of a while or a case */
    pod_fusions *body;            /* of a kernel; it gives values, and takes no time or memory */
    bool communicates;            /* it is a collective, or holds one */
    bool calls_host;              /* it is a send or a recv, or holds one */
    bool is_unread; /* loops overwrite all of its one result, so it need only be allocated */
    pod_trip_shift trip_shift;
    bool joins_previous; /* The collective is one op with the fusion before it. */
    /* Set by pod_analyse_liveness. */
    pod_value_list frees; /* the values that no later fusion needs, by increasing id */
} pod_fusion;

struct pod_fusions {
    const pod_block *block;
    POD_LIST(pod_fusion) list;
    int id_count; /* above the id of each fusion in it, at any depth */
    /* Of a branch: what its case frees, and only other branches need. */
    pod_value_list unneeded;
    bool shifts_transfers; /* Of a loop's body: the timeline has taken up its `trip_shift`s. */
};

/* Puts what the fusion frees in the order in which pod_is_last_use searches it. */
void pod_sort_frees(pod_fusion *fusion);
bool pod_is_last_use(const pod_fusion *fusion, const pod_value *value);

static inline bool pod_is_control_flow(const pod_op *op)
{
    return op->code == POD_OP_WHILE || op->code == POD_OP_CASE;
}

/* Whether the op's regions are fused and run as blocks, and not element by element. */
static inline bool pod_runs_blocks(const pod_op *op)
{
    return pod_is_control_flow(op) || op->code == POD_OP_KERNEL;
}

/* Whether the fusion is one call of a kernel, whose arrays are all in HBM. */
static inline bool pod_calls_kernel(const pod_fusion *fusion)
{
    pod_opcode code = fusion->op->code;
    return code == POD_OP_ATTENTION || code == POD_OP_KERNEL ||
           (code == POD_OP_RAGGED_DOT && !fusion->matmul);
}

static inline bool pod_sends_remotely(const pod_op *op)
{
    return op->code == POD_OP_KERNEL && op->kernel->remote_copies.count > 0;
}

/* Whether the op changes a part of its first operand, and so can work in place. */
static inline bool pod_is_update(const pod_op *op)
{
    return op->code == POD_OP_DYNAMIC_UPDATE_SLICE ||
           (op->code == POD_OP_SCATTER && op->results.count == 1);
}

/* Whether the op gives its operand's tiles, as they lie, another shape. */
bool pod_is_bitcast(const pod_op *op);
/* Whether the fusion is nothing but such ops, so that what it writes is what it reads. */
bool pod_only_bitcasts(const pod_fusion *fusion);

/* Whether the op is a copy over PCIe. */
static inline bool pod_crosses_pcie(const pod_op *op)
{
    return op->code == POD_OP_TRANSFER || pod_is_host_transfer(op);
}

/* These two describe such a copy. */
static inline bool pod_goes_to_host(const pod_op *op)
{
    return op->code == POD_OP_SEND ||
           (op->code == POD_OP_TRANSFER && pod_is_offloaded(op->results.items[0]));
}

static inline int64_t pod_pcie_bytes(const pod_op *op)
{
    return pod_type_packed_bytes(op->code == POD_OP_SEND ? pod_operand_type(op, 0)
                                                         : pod_result_type(op, 0));
}

/* The array in HBM of which a shifted transfer needs a second buffer. */
static inline const pod_value *pod_double_buffered(const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    bool is_result =
        op->code == POD_OP_TRANSFER ? !pod_goes_to_host(op) : fusion->trip_shift == POD_TRIP_EARLY;
    return is_result ? op->results.items[0] : op->operands.items[0];
}

/* A copy whose fusions can be put in another order. It has no liveness yet, and no kernels'
 * bodies. */
pod_fusions *pod_fusions_copy(pod_arena *arena, const pod_fusions *fusions);

/* The op that the fusion is named after. */
const pod_op *pod_chief_op(const pod_fusion *fusion);

/* Prints a line for each fusion, with its ops and what it reads and writes. With `shows_liveness`,
 * the line also lists what the fusion frees. */
char *pod_fusions_format(pod_arena *arena, const pod_fusions *fusions, bool shows_liveness);

#endif
