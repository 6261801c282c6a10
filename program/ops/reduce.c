/* Reductions: along whole dimensions, over windows, and the gradient of a window's maximum. */
#include "program/reducer.h"
#include "program/window.h"

/* Inputs of one shape and their initial values give results of shape `shape`. */
static pod_status require_reduction(const pod_verifier *v, const pod_type *shape)
{
    int count = v->op->results.count;
    POD_REQUIRE(v, v->op->operands.count == 2 * count,
                "it needs an input and an initial value for each result");
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++) {
        pod_dtype dtype = pod_operand_type(v->op, i)->dtype;
        POD_TRY(pod_require_operand(v, count + i, (pod_type){.dtype = dtype}));
        POD_TRY(pod_require_result(v, i, pod_retype(shape, dtype)));
    }
    return pod_require_combiner(v, 0, count);
}

/* ---- reduce */

static pod_status verify_reduce(const pod_verifier *v)
{
    const pod_type *input = pod_operand_type(v->op, 0);
    pod_type shape = {0};
    unsigned reduced = 0;
    POD_TRY(pod_require_dims(v, "reduced", &v->op->dims, input->rank, &reduced));
    for (int d = 0; d < input->rank; d++)
        if (!(reduced >> d & 1))
            shape.dims[shape.rank++] = input->dims[d];
    return require_reduction(v, &shape);
}

/* Whether the region picks among its arguments, as argmax does, so that the initial values may be
 * offered any number of times. */
static bool only_selects(const pod_block *region)
{
    for (int i = 0; i < region->results.count; i++) {
        const pod_op *op = region->results.items[i]->op;
        if (!pod_op_applies(op, POD_FN_SELECT) || op->operands.items[1]->op ||
            op->operands.items[2]->op)
            return false;
    }
    return true;
}

static void reduce_factors(const pod_op *op, pod_rule *rule)
{
    const pod_block *region = op->regions.items[0];
    pod_factor_kind kind = pod_region_reducer(region, &rule->reducer) ? POD_FACTOR_REDUCED
                           : only_selects(region)                     ? POD_FACTOR_RANKED
                                                                      : POD_FACTOR_WHOLE;
    for (int d = 0, kept = 0; d < pod_operand_type(op, 0)->rank; d++) {
        bool is_kept = pod_dims_find(&op->dims, d) < 0;
        pod_factor_range factor = pod_add_factor(rule, is_kept ? POD_FACTOR_PARALLEL : kind, 0);
        for (int i = 0; i < op->results.count; i++) {
            rule->operands[i][d] = factor;
            if (is_kept)
                rule->results[i][kept] = factor;
        }
        kept += is_kept;
    }
}

const pod_op_def pod_reduce_def = {
    .name = "reduce",
    .operand_count = POD_SOME,
    .result_count = POD_SOME,
    .region_count = 1,
    .verify = verify_reduce,
    .print = pod_print_op_dims,
    .can_merge = true,
    .fusion = POD_FUSION_ROOT,
    .find_factors = reduce_factors,
};

/* ---- reduce_window */

static pod_status slide_over_operand(const pod_verifier *v, pod_type *out)
{
    *out = *pod_operand_type(v->op, 0);
    double window_elements = 1;
    for (int d = 0; d < out->rank; d++) {
        POD_TRY(pod_slide_window(v, v->op->window, d, &out->dims[d]));
        window_elements *= (double)v->op->window->dims[d].size;
    }
    POD_REQUIRE(v, window_elements <= (double)POD_MAX_SIZE, "its window is too large");
    return POD_OK;
}

static pod_status verify_reduce_window(const pod_verifier *v)
{
    pod_type shape;
    POD_TRY(slide_over_operand(v, &shape));
    return require_reduction(v, &shape);
}

static void print_window(pod_printer *p, const pod_op *op)
{
    pod_print_window(p, op->window, pod_operand_type(op, 0)->rank);
}

static void reduce_window_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < pod_operand_type(op, 0)->rank; d++)
        pod_share_factor(op, rule, d, pod_window_kind(&op->window->dims[d]), 0);
}

const pod_op_def pod_reduce_window_def = {
    .name = "reduce_window",
    .operand_count = POD_SOME,
    .result_count = POD_SOME,
    .region_count = 1,
    .verify = verify_reduce_window,
    .print = print_window,
    .can_merge = true,
    .fusion = POD_FUSION_ROOT,
    .find_factors = reduce_window_factors,
};

/* ---- select_and_scatter */

static pod_status verify_select_and_scatter(const pod_verifier *v)
{
    pod_type source;
    POD_TRY(slide_over_operand(v, &source));
    POD_TRY(pod_require_operand(v, 1, source));
    POD_TRY(pod_require_operand(v, 2, (pod_type){.dtype = source.dtype}));
    POD_TRY(pod_require_comparator(v, 0, 1));
    POD_TRY(pod_require_combiner(v, 1, 1));
    return pod_require_result(v, 0, *pod_operand_type(v->op, 0));
}

/* A halo also holds windows that do not exist, which must scatter zero to no effect. Where it
 * overhangs the array, it must hold a value that is never selected. */
static bool can_take_halo(const pod_op *op, int d)
{
    const pod_window_dim *window = &op->window->dims[d];
    pod_function reducer;
    bool adds = pod_region_reducer(op->regions.items[1], &reducer) && reducer == POD_FN_ADD;
    bool is_padded = window->low > 0 || window->high > 0;
    /* Some one-byte types have no infinity. */
    bool can_fill = pod_selection_of(op) != POD_SELECTS_OTHERWISE &&
                    pod_dtypes[pod_operand_type(op, 0)->dtype].bytes > 1;
    return adds && window->stride <= pod_operand_type(op, 0)->dims[d] &&
           window->base_dilation == 1 && window->window_dilation == 1 && (!is_padded || can_fill);
}

static void select_and_scatter_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < pod_operand_type(op, 0)->rank; d++) {
        const pod_window_dim *window = &op->window->dims[d];
        int64_t windows = pod_operand_type(op, 1)->dims[d];
        bool tiles = window->size == window->stride && !window->low && !window->high &&
                     windows * window->size == pod_operand_type(op, 0)->dims[d];
        if (tiles && window->size == 1)
            pod_share_parallel(op, rule, d);
        else if (can_take_halo(op, d))
            pod_share_factor(op, rule, d, POD_FACTOR_SHIFTED, 0);
        else if (tiles) /* such windows can be dealt out whole */
            pod_share_factor(op, rule, d, POD_FACTOR_PARALLEL, windows);
        else
            pod_share_factor(op, rule, d, POD_FACTOR_WHOLE, 0);
    }
}

const pod_op_def pod_select_and_scatter_def = {
    .name = "select_and_scatter",
    .operand_count = 3,
    .result_count = 1,
    .region_count = 2,
    .verify = verify_select_and_scatter,
    .print = print_window,
    .fusion = POD_FUSION_ROOT,
    .find_factors = select_and_scatter_factors,
};
