#include "tests/chip/ops.h"

enum { TRIALS = 200 };

/* One type of each width. */
static pod_tensor random_operand(int trial, int longest, pod_random *random)
{
    static const pod_dtype dtypes[] = {POD_I8, POD_BF16, POD_F32, POD_I64, POD_C128};
    test_context("trial %d", trial);
    pod_type type = random_type(dtypes[trial % 5], pod_random_below(random, 5), longest, random);
    return whole_numbers(type, -100, 100, random);
}

/* Element p of `got` is element p[dims[d]] * steps[d] + starts[d] of `from`. */
static void check_moved(pod_tensor got, pod_tensor from, pod_dims dims, position starts,
                        position steps)
{
    pod_tensor want = pod_tensor_alloc(arena, &got.type);
    for (int64_t i = 0; i < pod_type_elements(&got.type); i++) {
        position to = position_of(got.type, i), source = {{0}};
        for (int d = 0; d < from.type.rank; d++)
            source.at[d] = to.at[dims.at[d]] * steps.at[d] + starts.at[d];
        pod_store_real(want.type.dtype, want.data, i, value_at(from, flat_of(from.type, source)));
    }
    CHECK_SAME(got, want);
}

static const pod_dims in_order = {4, {0, 1, 2, 3}};
static const position zeros = {{0}}, ones = {{1, 1, 1, 1}};

static void check_transpose(pod_tensor x, pod_dims order)
{
    pod_type type = x.type;
    pod_dims inverse = {0};
    for (int d = 0; d < order.count; d++) {
        type.dims[d] = x.type.dims[order.at[d]];
        inverse.at[order.at[d]] = d;
    }
    test_op t = op_of(POD_OP_TRANSPOSE, &x, 1, &type, 1);
    t.op->dims = order;
    t.mxu.threads = 2;
    check_moved(*run(t), x, inverse, zeros, ones);
}

static void transposes(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        pod_tensor x = random_operand(trial, 10, &random);
        check_transpose(x, random_order(x.type.rank, &random));
    }
    for (int i = 0; i < 4; i++) /* in whole squares of cache lines, and in overlapping ones */
        check_transpose(
            pod_tensor_random(
                arena, &TYPE(((pod_dtype[]){POD_U8, POD_BF16, POD_F32, POD_F64})[i], 270, 2, 70),
                &random),
            (pod_dims){3, {2, 1, 0}});
    check_transpose(whole_numbers(TYPE(POD_F32, 301, 3, 77), 0, 9999, &random),
                    (pod_dims){3, {2, 1, 0}});
}

static void broadcasts(void)
{
    pod_random random = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        pod_tensor x = random_operand(trial, 3, &random);
        pod_type type =
            random_type(x.type.dtype, x.type.rank + 1, x.type.rank < 2 ? 80 : 4, &random);
        pod_dims dims = random_order(type.rank, &random);
        position steps = {{0}};
        for (int d = 0; d < x.type.rank; d++)
            if (x.type.dims[d] > 1) {
                type.dims[dims.at[d]] = x.type.dims[d];
                steps.at[d] = 1;
            }
        test_op t = op_of(POD_OP_BROADCAST_IN_DIM, &x, 1, &type, 1);
        dims.count--;
        t.op->dims = dims;
        check_moved(*run(t), x, dims, zeros, steps);
    }
}

static void slices_and_reverses(void)
{
    pod_random random = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        pod_tensor x = random_operand(trial, 7, &random);
        pod_type type = x.type;
        pod_slice slice;
        position starts = zeros, steps = ones, ends = zeros, signs = ones;
        test_op reverse = op_of(POD_OP_REVERSE, &x, 1, &x.type, 1);
        for (int d = 0; d < type.rank; d++) {
            starts.at[d] = slice.start[d] = pod_random_below(&random, (int)type.dims[d] + 1);
            steps.at[d] = slice.stride[d] = 1 + pod_random_below(&random, 3);
            type.dims[d] = pod_ceil_div(type.dims[d] - slice.start[d], slice.stride[d]);
            if (pod_random_below(&random, 2)) {
                reverse.op->dims.at[reverse.op->dims.count++] = d;
                ends.at[d] = x.type.dims[d] - 1;
                signs.at[d] = -1;
            }
        }
        test_op t = op_of(POD_OP_SLICE, &x, 1, &type, 1);
        t.op->slice = &slice;
        check_moved(*run(t), x, in_order, starts, steps);
        check_moved(*run(reverse), x, in_order, ends, signs);
    }
}

static void pads_with_negative_edges_and_interiors(void)
{
    pod_random random = {4};
    for (int trial = 0; trial < TRIALS; trial++) {
        pod_tensor x = random_operand(trial, 5, &random);
        pod_tensor operands[] = {x, SCALAR(x.type.dtype, 111)};
        pod_type types[] = {random_type(x.type.dtype, x.type.rank, 8, &random)};
        pod_pad pad;
        for (int d = 0; d < x.type.rank; d++) {
            pad.low[d] = pod_random_below(&random, 7) - 3;
            pad.interior[d] = pod_random_below(&random, 3);
        }
        pod_tensor want = whole_numbers(*types, 111, 111, &random);
        for (int64_t i = 0; i < pod_type_elements(&x.type); i++) {
            position p = position_of(x.type, i);
            for (int d = 0; d < x.type.rank; d++)
                p.at[d] = pad.low[d] + p.at[d] * (pad.interior[d] + 1);
            if (flat_of(*types, p) >= 0)
                pod_store_real(x.type.dtype, want.data, flat_of(*types, p), value_at(x, i));
        }
        test_op t = OP(POD_OP_PAD, operands, types);
        t.op->pad = &pad;
        CHECK_SAME(*run(t), want);
    }
}

static void dynamic_starts_are_clamped(void)
{
    pod_tensor x = TENSOR(TYPE(POD_I32, 3, 3), 1, 2, 3, 4, 5, 6, 7, 8, 9);
    pod_tensor slice[] = {x, SCALAR(POD_U64, 0x1p64), SCALAR(POD_U64, 0)};
    pod_type box[] = {TYPE(POD_I32, 2, 2)}, whole[] = {x.type};
    CHECK_VALUES(*run(OP(POD_OP_DYNAMIC_SLICE, slice, box)), 4, 5, 7, 8);
    pod_tensor update[] = {x, TENSOR(*box, -1, -2, -3, -4), SCALAR(POD_I64, -0x1p63),
                           SCALAR(POD_I64, 2)};
    CHECK_VALUES(*run(OP(POD_OP_DYNAMIC_UPDATE_SLICE, update, whole)), 1, -1, -2, 4, -3, -4, 7, 8,
                 9);
}

static void concatenates_empty_parts_too(void)
{
    pod_tensor parts[] = {TENSOR(TYPE(POD_F16, 2, 1), 1, 2),
                          pod_tensor_alloc(arena, &TYPE(POD_F16, 2, 0)),
                          TENSOR(TYPE(POD_F16, 2, 2), 3, 4, 5, 6)};
    pod_type types[] = {TYPE(POD_F16, 2, 3)};
    test_op t = OP(POD_OP_CONCATENATE, parts, types);
    t.op->dim = 1;
    CHECK_VALUES(*run(t), 1, 3, 4, 2, 5, 6);
}

static void makes_constants_iotas_and_bitcasts(void)
{
    test_op t = op_of(POD_OP_CONSTANT, NULL, 0, &TYPE(POD_BF16, 3), 1);
    t.op->constant = SCALAR(POD_BF16, 7);
    CHECK_VALUES(*run(t), 7, 7, 7);
    t.op->constant = TENSOR(TYPE(POD_BF16, 3), 1, 2, 3);
    CHECK_VALUES(*run(t), 1, 2, 3);

    t = op_of(POD_OP_IOTA, NULL, 0, &TYPE(POD_C64, 2, 3, 2), 1);
    t.op->dim = 1;
    CHECK_VALUES(*run(t), 0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2);
    CHECK_EQUAL(value_at(*run(op_of(POD_OP_IOTA, NULL, 0, &TYPE(POD_I32, 3000), 1)), 2999), 2999);

    pod_tensor one = SCALAR(POD_F32, 1);
    CHECK_VALUES(*run(op_of(POD_OP_BITCAST_CONVERT, &one, 1, &TYPE(POD_U16, 2), 1)), 0, 0x3f80);
}

TEST_MAIN(TEST(transposes), TEST(broadcasts), TEST(slices_and_reverses),
          TEST(pads_with_negative_edges_and_interiors), TEST(dynamic_starts_are_clamped),
          TEST(concatenates_empty_parts_too), TEST(makes_constants_iotas_and_bitcasts))
