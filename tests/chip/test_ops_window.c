#include "tests/chip/ops.h"

/* Gives the number of positions. */
static int64_t random_window_dim(struct pod_window_dim *dim, int64_t length, pod_random *random)
{
    *dim = (struct pod_window_dim){0};
    dim->size = 1 + pod_random_below(random, 3);
    dim->stride = 1 + pod_random_below(random, 3);
    dim->low = pod_random_below(random, 4) - 1;
    dim->high = pod_random_below(random, 4) - 1;
    dim->base_dilation = 1 + pod_random_below(random, 3);
    dim->window_dilation = 1 + pod_random_below(random, 2);
    int64_t room = (length - 1) * dim->base_dilation + dim->low + dim->high -
                   (dim->size - 1) * dim->window_dilation;
    return room < 0 ? 0 : room / dim->stride + 1;
}

/* Negative between elements. */
static int64_t element_under(const struct pod_window_dim *dim, int64_t place, int64_t tap)
{
    int64_t at = place * dim->stride + tap * dim->window_dilation - dim->low;
    return at % dim->base_dilation == 0 ? at / dim->base_dilation : -1;
}

static void check_window_sum(pod_tensor x, int initial, const pod_window *window, pod_type type)
{
    pod_type taps = {.rank = type.rank};
    for (int d = 0; d < type.rank; d++)
        taps.dims[d] = window->dims[d].size;
    pod_tensor want = pod_tensor_alloc(arena, &type);
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        double sum = initial;
        for (int64_t j = 0; j < pod_type_elements(&taps); j++) {
            position p = position_of(type, i), tap = position_of(taps, j);
            for (int d = 0; d < type.rank; d++)
                p.at[d] = element_under(&window->dims[d], p.at[d], tap.at[d]);
            sum += flat_of(x.type, p) < 0 ? initial : value_at(x, flat_of(x.type, p));
        }
        pod_store_real(type.dtype, want.data, i, sum);
    }
    test_op t =
        op_of(POD_OP_REDUCE_WINDOW, (pod_tensor[]){x, SCALAR(type.dtype, initial)}, 2, &type, 1);
    t.op->window = window;
    add_reducer(t, POD_FN_ADD);
    CHECK_SAME(*run(t), want);
}

static void reduces_dilated_padded_windows(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        test_context("trial %d", trial);
        pod_tensor x = whole_numbers(random_type(POD_I32, trial % 4, 6, &random), 0, 99, &random);
        pod_type type = x.type;
        pod_window window;
        for (int d = 0; d < type.rank; d++)
            type.dims[d] = random_window_dim(&window.dims[d], x.type.dims[d], &random);
        check_window_sum(x, 1000, &window, type);
    }
}

static void sums_cumulatively_both_ways(void)
{
    pod_random random = {2};
    for (int trial = 0; trial < 12; trial++) {
        test_context("trial %d", trial);
        int dim = trial % 3;
        pod_type type = TYPE(POD_F32, 2, 3, 2);
        type.dims[dim] = 60 + trial;
        pod_window window;
        for (int d = 0; d < type.rank; d++)
            window.dims[d] = (struct pod_window_dim){1, 1, 0, 0, 1, 1, false};
        window.dims[dim].size = type.dims[dim];
        *(trial % 2 ? &window.dims[dim].low : &window.dims[dim].high) = type.dims[dim] - 1;
        check_window_sum(whole_numbers(type, 0, 99, &random), trial / 6, &window, type);
    }
}

/* Windows of 2 with a stride of 1, of which the first covers only padding. */
static void scatters_to_the_first_maximum_of_each_window(void)
{
    pod_type types[] = {TYPE(POD_F32, 4)};
    pod_tensor operands[] = {TENSOR(*types, -5, 3, 3, 1),
                             TENSOR(TYPE(POD_F32, 6), 1, 2, 4, 8, 16, 32), SCALAR(POD_F32, 100)};
    test_op t = OP(POD_OP_SELECT_AND_SCATTER, operands, types);
    pod_window window = {{{2, 1, 2, 1, 1, 1, false}}};
    t.op->window = &window;
    add_comparator(t, POD_GE);
    add_reducer(t, POD_FN_ADD);
    CHECK_VALUES(*run(t), 102, 112, 116, 132);
}

/* Where a padded window of 3 x 3, with a stride of 2, has its first maximum in
 * [batch][row][column]. */
static int64_t place_of_maximum(pod_tensor x, position p)
{
    int64_t best = -1;
    for (int tap = 0; tap < 9; tap++) {
        int64_t at = flat_of(
            x.type, (position){{p.at[0], 2 * p.at[1] + tap / 3 - 1, 2 * p.at[2] + tap % 3 - 1}});
        best = at >= 0 && (best < 0 || value_at(x, at) > value_at(x, best)) ? at : best;
    }
    return best;
}

/* The windows overlap, and in bf16 the order of an element's updates shows. */
static void pools_a_batch_on_several_threads(void)
{
    pod_random random = {5};
    pod_type whole[] = {TYPE(POD_BF16, 7, 199, 200)}, pooled[] = {TYPE(POD_BF16, 7, 100, 100)};
    pod_tensor x = whole_numbers(*whole, 1, 30, &random),
               source = pod_tensor_random(arena, pooled, &random);
    pod_tensor maxima = pod_tensor_alloc(arena, pooled), sums = pod_tensor_zeros(arena, whole);
    for (int64_t i = 0; i < pod_type_elements(pooled); i++) {
        int64_t at = place_of_maximum(x, position_of(*pooled, i));
        pod_store_real(POD_BF16, maxima.data, i, value_at(x, at));
        pod_store_real(POD_BF16, sums.data, at, (float)(value_at(sums, at) + value_at(source, i)));
    }
    pod_window window = {
        {{1, 1, 0, 0, 1, 1, false}, {3, 2, 1, 1, 1, 1, false}, {3, 2, 1, 0, 1, 1, false}}};
    pod_tensor forward[] = {x, SCALAR(POD_BF16, 0)}, backward[] = {x, source, SCALAR(POD_BF16, 0)};
    test_op pool = OP(POD_OP_REDUCE_WINDOW, forward, pooled),
            gradient = OP(POD_OP_SELECT_AND_SCATTER, backward, whole);
    pool.op->window = gradient.op->window = &window;
    pool.mxu.threads = gradient.mxu.threads = 3;
    add_reducer(pool, POD_FN_MAXIMUM);
    add_comparator(gradient, POD_GE);
    add_reducer(gradient, POD_FN_ADD);
    CHECK_SAME(*run(pool), maxima);
    CHECK_SAME(*run(gradient), sums);
}

static pod_tensor plain_convolution(const pod_convolution *c, pod_tensor x, pod_tensor kernel,
                                    pod_type type)
{
    pod_tensor want = pod_tensor_alloc(arena, &type);
    pod_type taps = kernel.type;
    taps.dims[c->kernel.at[0]] = 1;
    int64_t per_group = type.dims[c->output.at[1]] / (c->feature_groups * c->batch_groups);
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        position out = position_of(type, i), in = {{0}};
        int64_t feature = out.at[c->output.at[1]], group = feature / per_group;
        double sum = 0;
        for (int64_t j = 0; j < pod_type_elements(&taps); j++) {
            position k = position_of(taps, j);
            k.at[c->kernel.at[0]] = feature;
            in.at[c->input.at[0]] =
                out.at[c->output.at[0]] + group % c->batch_groups * type.dims[c->output.at[0]];
            in.at[c->input.at[1]] =
                k.at[c->kernel.at[1]] + group % c->feature_groups * taps.dims[c->kernel.at[1]];
            for (int d = 2; d < type.rank; d++) {
                const struct pod_window_dim *dim = &c->window.dims[d - 2];
                int64_t tap = k.at[c->kernel.at[d]];
                in.at[c->input.at[d]] = element_under(dim, out.at[c->output.at[d]],
                                                      dim->is_reversed ? dim->size - 1 - tap : tap);
            }
            if (flat_of(x.type, in) >= 0)
                sum += value_at(x, flat_of(x.type, in)) * value_at(kernel, flat_of(kernel.type, k));
        }
        pod_store_real(type.dtype, want.data, i, sum);
    }
    return want;
}

static void check_convolution(const pod_convolution *c, pod_type input, pod_type kernel,
                              pod_type output, pod_random *random)
{
    pod_tensor operands[] = {whole_numbers(input, -9, 9, random),
                             whole_numbers(kernel, 1, 9, random)};
    test_op t = op_of(POD_OP_CONVOLUTION, operands, 2, &output, 1);
    t.op->convolution = c;
    CHECK_SAME(*run(t), plain_convolution(c, operands[0], operands[1], output));
}

static void convolves_in_any_layout_and_grouping(void)
{
    pod_random random = {3};
    for (int trial = 0; trial < 150; trial++) {
        test_context("trial %d", trial);
        int rank = 2 + trial % 4;
        pod_convolution c = {.feature_groups = trial % 3 == 1 ? 2 : 1,
                             .batch_groups = trial % 3 == 2 ? 3 : 1};
        c.input = random_order(rank, &random);
        c.kernel = random_order(rank, &random);
        c.output = random_order(rank, &random);
        pod_type input = random_type(trial % 5 ? POD_BF16 : POD_I8, rank, 4, &random),
                 kernel = input;
        pod_type output = random_type(trial % 5 ? POD_F32 : POD_I32, rank, 2, &random);
        input.dims[c.input.at[0]] = output.dims[c.output.at[0]] * c.batch_groups;
        kernel.dims[c.kernel.at[0]] = output.dims[c.output.at[1]] *=
            c.feature_groups * c.batch_groups;
        kernel.dims[c.kernel.at[1]] = input.dims[c.input.at[1]];
        input.dims[c.input.at[1]] *= c.feature_groups;
        for (int d = 2; d < rank; d++) {
            struct pod_window_dim *dim = &c.window.dims[d - 2];
            output.dims[c.output.at[d]] =
                random_window_dim(dim, input.dims[c.input.at[d]], &random);
            kernel.dims[c.kernel.at[d]] = dim->size;
            dim->is_reversed = pod_random_below(&random, 2);
        }
        check_convolution(&c, input, kernel, output, &random);
    }
}

/* Each image's patches take more than one block. */
static void convolves_a_large_input_in_blocks(void)
{
    pod_random random = {4};
    pod_dims layout = {3, {0, 1, 2}};
    pod_convolution c = {{{{90, 2, 5, 5, 1, 1, false}}}, layout, layout, layout, 1, 1,
                         POD_PRECISION_DEFAULT,          0};
    check_convolution(&c, TYPE(POD_F64, 2, 1, 6080), TYPE(POD_F64, 1, 1, 90),
                      TYPE(POD_F64, 2, 1, 3001), &random);
}

TEST_MAIN(TEST(reduces_dilated_padded_windows), TEST(sums_cumulatively_both_ways),
          TEST(scatters_to_the_first_maximum_of_each_window),
          TEST(pools_a_batch_on_several_threads), TEST(convolves_in_any_layout_and_grouping),
          TEST(convolves_a_large_input_in_blocks))
