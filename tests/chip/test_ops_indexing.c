#include "tests/chip/ops.h"

typedef struct problem {
    pod_indexing indexing;
    pod_tensor operand, indices;
    pod_type batch; /* of a gather's result, or a scatter's updates */
    int64_t slice[POD_MAX_RANK];
} problem;

static void push(pod_dims *dims, int dim)
{
    dims->at[dims->count++] = dim;
}

/* The indices have two batch dimensions, and the index vector before, between or after them. */
static problem random_problem(pod_random *random)
{
    problem p = {.indexing.index_vector_dim = pod_random_below(random, 3)};
    pod_indexing *x = &p.indexing;
    pod_type operand = random_type(POD_I32, 1 + pod_random_below(random, 4), 5, random);
    pod_type indices = random_type(POD_I16, 3, 3, random), window = {0};
    pod_dims order = random_order(operand.rank, random);
    for (int d = 0; d < operand.rank; d++) {
        int role = pod_random_below(random, 4);
        p.slice[d] = 1;
        if (role == 0 && x->operand_batching_dims.count == 0) {
            int paired = (x->index_vector_dim + 1 + pod_random_below(random, 2)) % 3;
            push(&x->operand_batching_dims, d);
            push(&x->indices_batching_dims, paired);
            indices.dims[paired] = operand.dims[d];
        } else if (role == 1) {
            push(&x->collapsed_dims, d);
        } else {
            window.dims[window.rank++] = p.slice[d] =
                1 + pod_random_below(random, (int)operand.dims[d]);
        }
    }
    for (int i = 0; i < operand.rank; i++)
        if (pod_dims_find(&x->operand_batching_dims, order.at[i]) < 0 &&
            pod_random_below(random, 3))
            push(&x->start_index_map, order.at[i]);
    indices.dims[x->index_vector_dim] = x->start_index_map.count;

    p.batch = (pod_type){.dtype = POD_I32, .rank = window.rank + 2};
    order = random_order(p.batch.rank, random);
    for (int d = 0, taken = 0; d < p.batch.rank; d++)
        if (order.at[d] < window.rank) {
            p.batch.dims[d] = window.dims[x->offset_dims.count];
            push(&x->offset_dims, d);
        } else {
            p.batch.dims[d] = indices.dims[taken + (taken >= x->index_vector_dim)];
            taken++;
        }
    p.operand = whole_numbers(operand, 0, 999, random);
    p.indices = whole_numbers(indices, -1, 3, random);
    return p;
}

/* The specification's formula for the operand's element that goes with one of the batch. */
static int64_t operand_element(const problem *p, int64_t flat, bool *was_clamped)
{
    const pod_indexing *x = &p->indexing;
    position in_batch = position_of(p->batch, flat), in_indices = {{0}}, result = {{0}};
    for (int d = 0, taken = 0; d < p->batch.rank; d++)
        if (pod_dims_find(&x->offset_dims, d) < 0) {
            in_indices.at[taken + (taken >= x->index_vector_dim)] = in_batch.at[d];
            taken++;
        }
    *was_clamped = false;
    for (int d = 0, offsets = 0; d < p->operand.type.rank; d++) {
        int in_vector = pod_dims_find(&x->start_index_map, d);
        if (in_vector >= 0) {
            in_indices.at[x->index_vector_dim] = in_vector;
            int64_t start = (int64_t)value_at(p->indices, flat_of(p->indices.type, in_indices));
            result.at[d] = pod_min(pod_max(start, 0), p->operand.type.dims[d] - p->slice[d]);
            *was_clamped |= result.at[d] != start;
        }
        if (pod_dims_find(&x->operand_batching_dims, d) >= 0)
            result.at[d] += in_indices.at[x->indices_batching_dims.at[0]];
        else if (pod_dims_find(&x->collapsed_dims, d) < 0)
            result.at[d] += in_batch.at[x->offset_dims.at[offsets++]];
    }
    return flat_of(p->operand.type, result);
}

static void gather_clamps_and_scatter_drops(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < 500; trial++) {
        test_context("trial %d", trial);
        problem p = random_problem(&random);
        pod_tensor updates = whole_numbers(p.batch, 1, 99, &random);
        pod_tensor gathered = pod_tensor_alloc(arena, &p.batch);
        pod_tensor scattered = pod_tensor_convert(arena, &p.operand, POD_I32, POD_NUMERICS_IEEE);
        for (int64_t i = 0; i < pod_type_elements(&p.batch); i++) {
            bool was_clamped;
            int64_t at = operand_element(&p, i, &was_clamped);
            ((int32_t *)gathered.data)[i] = ((int32_t *)p.operand.data)[at];
            ((int32_t *)scattered.data)[at] -= was_clamped ? 0 : ((int32_t *)updates.data)[i];
        }
        pod_tensor operands[] = {p.operand, p.indices, updates};
        test_op gather = op_of(POD_OP_GATHER, operands, 2, &p.batch, 1);
        test_op scatter = op_of(POD_OP_SCATTER, operands, 3, &p.operand.type, 1);
        gather.op->indexing = scatter.op->indexing = &p.indexing;
        add_reducer(scatter, POD_FN_SUBTRACT);
        CHECK_SAME(*run(gather), gathered);
        CHECK_SAME(*run(scatter), scattered);
    }
}

/* Each index is a scalar, and picks a row. */
static const pod_indexing rows = {.offset_dims = {1, {1}},
                                  .collapsed_dims = {1, {0}},
                                  .start_index_map = {1, {0}},
                                  .index_vector_dim = 1};

static void threads_share_an_embedding_lookup(void)
{
    enum { TOKENS = 700, WIDTH = 100 };
    pod_random random = {2};
    pod_tensor operands[] = {whole_numbers(TYPE(POD_I16, 50, WIDTH), 0, 9999, &random),
                             whole_numbers(TYPE(POD_U8, TOKENS), 0, 49, &random)};
    pod_type types[] = {TYPE(POD_I16, TOKENS, WIDTH)};
    pod_tensor want = pod_tensor_alloc(arena, types);
    for (int i = 0; i < TOKENS * WIDTH; i++)
        ((int16_t *)want.data)[i] =
            ((int16_t *)operands[0]
                 .data)[((uint8_t *)operands[1].data)[i / WIDTH] * WIDTH + i % WIDTH];
    test_op t = OP(POD_OP_GATHER, operands, types);
    t.op->indexing = &rows;
    t.mxu.threads = 2;
    CHECK_SAME(*run(t), want);
}

static void the_last_update_wins_in_every_input(void)
{
    pod_type types[] = {TYPE(POD_I8, 3, 1), TYPE(POD_F64, 3, 1)};
    pod_tensor operands[] = {TENSOR(types[0], 1, 2, 3), TENSOR(types[1], 4, 5, 6),
                             TENSOR(TYPE(POD_I64, 3), 2, 0x1p63, 2), TENSOR(types[0], 10, 20, 30),
                             TENSOR(types[1], 40, 50, 60)};
    test_op t = OP(POD_OP_SCATTER, operands, types);
    t.op->indexing = &rows;
    pod_block *set = add_region(t, (pod_dtype[]){POD_I8, POD_F64, POD_I8, POD_F64}, 4).block;
    POD_PUSH(arena, &set->results, set->arguments.items[2]);
    POD_PUSH(arena, &set->results, set->arguments.items[3]);
    pod_tensor *results = run(t);
    CHECK_VALUES(results[0], 1, 2, 30);
    CHECK_VALUES(results[1], 4, 5, 60);
}

/* In bf16, the order of an element's updates shows in their sum. */
static void single_elements_are_updated_in_order(void)
{
    enum { UPDATES = 5000 };
    pod_random random = {7};
    for (int bins = 1; bins <= 1000; bins *= 10) {
        pod_type types[] = {TYPE(POD_BF16, bins, 1)};
        pod_tensor want = pod_tensor_zeros(arena, types);
        pod_tensor operands[] = {pod_tensor_zeros(arena, types),
                                 whole_numbers(TYPE(POD_I32, UPDATES), 0, bins - 1, &random),
                                 pod_tensor_random(arena, &TYPE(POD_BF16, UPDATES, 1), &random)};
        for (int i = 0; i < UPDATES; i++) {
            int bin = (int)value_at(operands[1], i);
            pod_store_real(POD_BF16, want.data, bin,
                           (float)(value_at(want, bin) + value_at(operands[2], i)));
        }
        test_op t = OP(POD_OP_SCATTER, operands, types);
        t.op->indexing = &rows;
        add_reducer(t, POD_FN_ADD);
        CHECK_SAME(*run(t), want);
    }
}

TEST_MAIN(TEST(gather_clamps_and_scatter_drops), TEST(threads_share_an_embedding_lookup),
          TEST(the_last_update_wins_in_every_input), TEST(single_elements_are_updated_in_order))
