/* What the files of the verifier share. A rule may count on the numbers of operands, results and
 * regions that its row in verify.c gives, and on sound operand types. */
#ifndef POD_PROGRAM_VERIFY_PARTS_H
#define POD_PROGRAM_VERIFY_PARTS_H

#include "program/verify.h"

typedef struct pod_verifier {
    const pod_graph *graph;
    const pod_op *op;
    pod_error *err;
} pod_verifier;

#define POD_REQUIRE(v, condition, ...)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return pod_fail((v)->err, POD_EINVAL, __VA_ARGS__);                                    \
    } while (0)

static inline const pod_type *pod_operand_type(const pod_verifier *v, int index)
{
    return &v->op->operands.items[index]->type;
}

static inline const pod_type *pod_result_type(const pod_verifier *v, int index)
{
    return &v->op->results.items[index]->type;
}

static inline pod_type pod_retype(const pod_type *shape, pod_dtype dtype)
{
    pod_type type = *shape;
    type.dtype = dtype;
    return type;
}

static inline bool pod_is_within(int64_t value, int64_t least)
{
    return value >= least && value <= POD_MAX_SIZE;
}

/* For a message. */
const char *pod_type_text(const pod_verifier *v, const pod_type *type);

pod_status pod_require_operand(const pod_verifier *v, int index, pod_type type);
/* Also fills in the result's unknown sizes. */
pod_status pod_require_result(const pod_verifier *v, int index, pod_type type);
/* The dimensions are below `rank`, and neither repeat nor are in *seen, to which they are added. */
pod_status pod_require_dims(const pod_verifier *v, const char *what, const pod_dims *dims, int rank,
                            unsigned *seen);
/* The first `count` operands have one shape. */
pod_status pod_require_one_shape(const pod_verifier *v, int count);
/* The region takes a scalar of each of the first `count` operands, then another of each, and gives
 * one of each. */
pod_status pod_require_combiner(const pod_verifier *v, int region, int count);
/* The region takes two scalars of the first operand, two of the next and so on, and gives a bool.
 */
pod_status pod_require_comparator(const pod_verifier *v, int region, int count);

typedef pod_status pod_op_rule(const pod_verifier *v);

/* verify_movement.c */
pod_op_rule pod_verify_bitcast, pod_verify_broadcast, pod_verify_reshape, pod_verify_transpose,
    pod_verify_reverse, pod_verify_slice, pod_verify_dynamic_slice, pod_verify_dynamic_update,
    pod_verify_pad, pod_verify_concatenate, pod_verify_gather, pod_verify_scatter;

/* verify_arithmetic.c */
pod_op_rule pod_verify_elementwise, pod_verify_dot, pod_verify_convolution, pod_verify_reduce,
    pod_verify_reduce_window, pod_verify_select_and_scatter, pod_verify_sort, pod_verify_top_k,
    pod_verify_rng, pod_verify_attention;

/* verify_mesh.c */
pod_op_rule pod_verify_collective, pod_verify_manual, pod_verify_take_shard,
    pod_verify_fill_padding;
pod_status pod_require_spec(const pod_verifier *v, const pod_spec *spec, int rank);

#endif
