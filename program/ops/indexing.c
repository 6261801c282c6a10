/* gather and scatter, which mirror each other. The "slices" are the result of one and the updates
 * of the other. */
#include "program/op_def.h"
#include "program/reducer.h"

#include <inttypes.h>

static bool is_ascending(const pod_dims *dims)
{
    for (int i = 1; i < dims->count; i++)
        if (dims->at[i] <= dims->at[i - 1])
            return false;
    return true;
}

/* The dimension numbers suit the operand and the indices. */
static pod_status require_indexing(const pod_verifier *v, const pod_type *indices)
{
    const pod_indexing *indexing = v->op->indexing;
    const pod_type *operand = pod_operand_type(v->op, 0);
    int vector_dim = indexing->index_vector_dim;
    POD_REQUIRE(v, pod_dtype_is(indices->dtype, POD_INTEGERS), "its indices are not integers");
    POD_REQUIRE(v, vector_dim >= 0 && vector_dim <= indices->rank,
                "index_vector_dim is out of range");
    int64_t vector_size = vector_dim < indices->rank ? indices->dims[vector_dim] : 1;
    POD_REQUIRE(v, vector_size == indexing->start_index_map.count,
                "each index has %" PRId64 " numbers, for %d dimensions", vector_size,
                indexing->start_index_map.count);

    unsigned batching = 0;
    POD_TRY(pod_require_dims(v, "batching", &indexing->operand_batching_dims, operand->rank,
                             &batching));
    POD_TRY(pod_require_dims(v, "collapsed", &indexing->collapsed_dims, operand->rank,
                             &(unsigned){batching}));
    POD_TRY(pod_require_dims(v, "indexed", &indexing->start_index_map, operand->rank, &batching));
    POD_TRY(pod_require_dims(v, "the indices' batching", &indexing->indices_batching_dims,
                             indices->rank, &(unsigned){1U << vector_dim}));
    bool batches_agree =
        indexing->operand_batching_dims.count == indexing->indices_batching_dims.count;
    for (int i = 0; batches_agree && i < indexing->operand_batching_dims.count; i++)
        batches_agree = operand->dims[indexing->operand_batching_dims.at[i]] ==
                        indices->dims[indexing->indices_batching_dims.at[i]];
    POD_REQUIRE(v, batches_agree, "the batching dimensions of its operand and indices differ");
    int listed = indexing->offset_dims.count + indexing->collapsed_dims.count +
                 indexing->operand_batching_dims.count;
    POD_REQUIRE(v, is_ascending(&indexing->offset_dims) && listed == operand->rank,
                "its window, collapsed and batching dimensions do not make up %s",
                pod_type_text(v, operand));
    return POD_OK;
}

/* Checks that the windows of `slices` fit in the operand, and sets its other dimensions to those of
 * the indices. */
static pod_status shape_slices(const pod_verifier *v, const pod_type *indices, pod_type *slices)
{
    const pod_indexing *indexing = v->op->indexing;
    const pod_type *operand = pod_operand_type(v->op, 0);
    POD_TRY(require_indexing(v, indices));
    int rank =
        indexing->offset_dims.count + indices->rank - (indexing->index_vector_dim < indices->rank);
    POD_REQUIRE(v, slices->rank == rank, "%s should have %d dimensions", pod_type_text(v, slices),
                rank);
    unsigned offsets = 0;
    POD_TRY(pod_require_dims(v, "window", &indexing->offset_dims, rank, &offsets));
    for (int d = 0, operand_dim = 0, indices_dim = 0; d < rank; d++)
        if (offsets >> d & 1) {
            while (pod_dims_find(&indexing->collapsed_dims, operand_dim) >= 0 ||
                   pod_dims_find(&indexing->operand_batching_dims, operand_dim) >= 0)
                operand_dim++;
            POD_REQUIRE(v, slices->dims[d] <= operand->dims[operand_dim],
                        "its window is larger than dimension %d of %s", operand_dim,
                        pod_type_text(v, operand));
            operand_dim++;
        } else {
            indices_dim += indices_dim == indexing->index_vector_dim;
            slices->dims[d] = indices->dims[indices_dim++];
        }
    return POD_OK;
}

static void print_indexing(pod_printer *p, const pod_op *op)
{
    const pod_indexing *indexing = op->indexing;
    pod_print_dims(p, "offset", &indexing->offset_dims);
    pod_print_dims(p, "collapsed", &indexing->collapsed_dims);
    pod_print_dims(p, "indexed", &indexing->start_index_map);
    pod_print_dims(p, "operand_batch", &indexing->operand_batching_dims);
    pod_print_dims(p, "indices_batch", &indexing->indices_batching_dims);
    pod_print(p, " index_vector=%d", indexing->index_vector_dim);
}

/* What gather and scatter differ in. */
typedef struct indexing_roles {
    int indices, slices;     /* the numbers of these tensors */
    pod_factor_kind lookups; /* along a list of indices */
    bool lookups_may_be_padded;
    pod_factor_kind indexed; /* along what they point into */
} indexing_roles;

/* The dimensions of the slices that come from the indices. */
static void add_lookup_factors(const pod_op *op, pod_rule *rule, indexing_roles roles)
{
    const pod_indexing *indexing = op->indexing;
    const pod_type *slices = &pod_op_tensor(op, roles.slices)->type;
    for (int d = 0, index_dim = 0; d < slices->rank; d++) {
        if (pod_dims_find(&indexing->offset_dims, d) >= 0)
            continue;
        if (index_dim == indexing->index_vector_dim)
            index_dim++;
        int batch = pod_dims_find(&indexing->indices_batching_dims, index_dim);
        pod_factor_range factor;
        if (batch >= 0)
            factor = rule->operands[0][indexing->operand_batching_dims.at[batch]] =
                pod_add_parallel(rule);
        else
            factor = pod_add_factor(rule, roles.lookups,
                                    roles.lookups_may_be_padded ? 0 : slices->dims[d]);
        rule->dims[roles.slices][d] = rule->dims[roles.indices][index_dim++] = factor;
    }
}

static void indexing_factors(const pod_op *op, pod_rule *rule, indexing_roles roles)
{
    const pod_indexing *indexing = op->indexing;
    const pod_type *operand = pod_operand_type(op, 0);
    const pod_type *slices = &pod_op_tensor(op, roles.slices)->type;
    add_lookup_factors(op, rule, roles);
    for (int d = 0, offset = 0; d < operand->rank; d++) {
        if (pod_dims_find(&indexing->operand_batching_dims, d) >= 0)
            continue;
        bool is_collapsed = pod_dims_find(&indexing->collapsed_dims, d) >= 0;
        bool is_indexed = pod_dims_find(&indexing->start_index_map, d) >= 0;
        int slice_dim = is_collapsed ? -1 : indexing->offset_dims.at[offset++];
        int64_t extent = is_collapsed ? 1 : slices->dims[slice_dim];
        /* A slice of the whole dimension fits only at index 0, in the array as in a shard. */
        if (!is_collapsed && extent == operand->dims[d])
            rule->operands[0][d] = rule->dims[roles.slices][slice_dim] = pod_add_parallel(rule);
        else if (is_indexed && extent == 1 && pod_can_localise_indices(op, roles.indices))
            rule->operands[0][d] = pod_add_factor(rule, roles.indexed, 0);
        else
            rule->operands[0][d] = pod_add_factor(rule, POD_FACTOR_WHOLE, 0);
    }
}

/* ---- gather */

static pod_status verify_gather(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v->op, 0);
    pod_type type = pod_retype(pod_result_type(v->op, 0), operand->dtype);
    POD_TRY(shape_slices(v, pod_operand_type(v->op, 1), &type));
    POD_TRY(pod_type_check(&type, v->err));
    POD_REQUIRE(v, pod_type_elements(operand) > 0 || pod_type_elements(&type) == 0,
                "there is nothing to take from %s", pod_type_text(v, operand));
    return pod_require_result(v, 0, type);
}

static void gather_factors(const pod_op *op, pod_rule *rule)
{
    indexing_factors(op, rule,
                     (indexing_roles){.indices = 1,
                                      .slices = 2,
                                      .lookups = POD_FACTOR_PARALLEL,
                                      .lookups_may_be_padded = true,
                                      .indexed = POD_FACTOR_INDEXED});
}

const pod_op_def pod_gather_def = {
    .name = "gather",
    .operand_count = 2,
    .result_count = 1,
    .verify = verify_gather,
    .print = print_indexing,
    .can_merge = true,
    .folding = POD_FOLD_SMALL,
    .fusion = POD_FUSION_ROOT,
    .find_factors = gather_factors,
};

/* ---- scatter */

static pod_status verify_scatter(const pod_verifier *v)
{
    int count = v->op->results.count;
    POD_REQUIRE(v, v->op->operands.count == 2 * count + 1,
                "it needs indices, and an input and updates for each result");
    pod_type updates = *pod_operand_type(v->op, count + 1);
    POD_TRY(shape_slices(v, pod_operand_type(v->op, count), &updates));
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++) {
        const pod_type *input = pod_operand_type(v->op, i);
        POD_TRY(pod_require_operand(v, count + 1 + i, pod_retype(&updates, input->dtype)));
        POD_TRY(pod_require_result(v, i, *input));
    }
    return pod_require_combiner(v, 0, count);
}

static void scatter_factors(const pod_op *op, pod_rule *rule)
{
    int count = op->results.count;
    bool reduces = pod_region_reducer(op->regions.items[0], &rule->reducer);
    /* Padded updates need an identity, which we have only for sums, products and xor. */
    indexing_factors(op, rule,
                     (indexing_roles){.indices = count,
                                      .slices = count + 1,
                                      .lookups = reduces ? POD_FACTOR_REDUCED : POD_FACTOR_WHOLE,
                                      .lookups_may_be_padded = !pod_is_idempotent(rule->reducer),
                                      .indexed = POD_FACTOR_PARALLEL});
    for (int i = 0; i < count; i++) {
        for (int d = 0; d < POD_MAX_RANK; d++) {
            rule->operands[i][d] = rule->results[i][d] = rule->operands[0][d];
            rule->operands[count + 1 + i][d] = rule->operands[count + 1][d];
        }
    }
}

static double scatter_ops(const pod_op *op)
{
    return (double)pod_type_elements(pod_operand_type(op, op->operands.count - 1));
}

const pod_op_def pod_scatter_def = {
    .name = "scatter",
    .operand_count = POD_SOME,
    .result_count = POD_SOME,
    .region_count = 1,
    .verify = verify_scatter,
    .print = print_indexing,
    .can_merge = true,
    .fusion = POD_FUSION_ROOT,
    .find_factors = scatter_factors,
    .vector_ops = scatter_ops,
};
