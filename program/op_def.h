/* All that the compiler knows of one kind of op. The definitions are in program/ops/, and
 * CONTRIBUTING.md tells how to add one. */
#ifndef POD_PROGRAM_OP_DEF_H
#define POD_PROGRAM_OP_DEF_H

#include "program/factors.h"
#include "program/printer.h"
#include "program/require.h"

/* These stand for a count of operands, results or regions that is not fixed. */
enum { POD_ANY = -1, POD_SOME = -2 /* one or more */ };

/* How an op joins others in a fusion. Each role allows what those before it do. */
typedef enum pod_fusion_role {
    POD_FUSION_NONE,      /* its operands and results are all stored */
    POD_FUSION_ROOT,      /* the ops that make its operands may join it */
    POD_FUSION_MATMUL,    /* it may join its users, if they are in one fusion with no matmul */
    POD_FUSION_POINTWISE, /* beside a matmul too; and it reads no more than its users ask for */
    POD_FUSION_VIEW       /* it joins each of its users' fusions */
} pod_fusion_role;

/* When an op on constants becomes one. */
typedef enum pod_folding {
    POD_FOLD_NEVER,
    POD_FOLD_SMALL, /* if its arrays are small */
    POD_FOLD_SPLATS /* also at any size if they are splats, since it only rearranges operand 0 */
} pod_folding;

typedef struct pod_op_def {
    const char *name; /* as StableHLO spells it, without the dialect */
    int operand_count, result_count, region_count;
    /* Checks the op, whose counts are right and whose operands have valid types, and gives its
     * results their sizes with pod_require_result. */
    pod_status (*verify)(const pod_verifier *v);

    /* The rest may be left out. The op is then never merged, folded or fused, each device runs all
     * of it, and it takes the time of one pass over its arrays. */

    /* This gives the name of an op whose name depends on its attributes. */
    const char *(*name_of)(const pod_op *op);
    /* Prints the attributes, each after a space. */
    void (*print)(pod_printer *p, const pod_op *op);
    /* Two ops that print alike, with the same operands and types, may be computed once. */
    bool can_merge;
    pod_folding folding;
    pod_fusion_role fusion;
    /* Says which dimensions can be sharded together. No array of the op is empty. */
    void (*find_factors)(const pod_op *op, pod_rule *rule);
    /* Gives the op's work for the vector unit, counted in additions. Elementwise ops, reductions,
     * windows and sorts have none, since chip/cost/vector.c counts their instructions. */
    double (*vector_ops)(const pod_op *op);
    /* These give the op's work for the MXUs: the size of its matmul, and its FLOPs where those do
     * not follow from that size. */
    pod_dot_size (*matmul_size)(const pod_op *op);
    double (*matmul_flops)(const pod_op *op);
} pod_op_def;

#define POD_OP_DECLARATION(code, definition) extern const pod_op_def definition;
POD_OPS(POD_OP_DECLARATION)

extern const pod_op_def *const pod_op_defs[POD_OPCODE_COUNT];

static inline const pod_op_def *pod_def_of(const pod_op *op)
{
    return pod_op_defs[op->code];
}

#endif
