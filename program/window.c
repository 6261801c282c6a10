#include "program/window.h"

pod_status pod_slide_window(const pod_verifier *v, const pod_window *window, int dim, int64_t *size)
{
    const pod_window_dim *w = &window->dims[dim];
    int least_size = v->op->code == POD_OP_CONVOLUTION ? 0 : 1; /* a kernel may be empty */
    bool is_in_range = pod_is_within(w->size, least_size) && pod_is_within(w->stride, 1) &&
                       pod_is_within(w->base_dilation, 1) && pod_is_within(w->window_dilation, 1) &&
                       pod_is_within(w->low, -POD_MAX_SIZE) &&
                       pod_is_within(w->high, -POD_MAX_SIZE);
    POD_REQUIRE(v, is_in_range,
                "the size, stride, padding or dilation of window dimension %d is out of range",
                dim);
    int64_t span = pod_dilate(w->size, w->window_dilation);
    int64_t padded = w->low + pod_dilate(*size, w->base_dilation) + w->high;
    POD_REQUIRE(v, span <= POD_MAX_SIZE && padded <= POD_MAX_SIZE,
                "window dimension %d is dilated too far", dim);
    *size = padded <= 0 || span > padded ? 0 : (padded - span) / w->stride + 1;
    return POD_OK;
}

void pod_print_window(pod_printer *p, const pod_window *window, int rank)
{
    int64_t size[POD_MAX_RANK], stride[POD_MAX_RANK], low[POD_MAX_RANK], high[POD_MAX_RANK];
    int64_t base_dilation[POD_MAX_RANK], window_dilation[POD_MAX_RANK];
    pod_dims reversed = {0};
    for (int d = 0; d < rank; d++) {
        const pod_window_dim *w = &window->dims[d];
        size[d] = w->size;
        stride[d] = w->stride;
        low[d] = w->low;
        high[d] = w->high;
        base_dilation[d] = w->base_dilation;
        window_dilation[d] = w->window_dilation;
        if (w->is_reversed)
            reversed.at[reversed.count++] = d;
    }
    pod_print_sizes(p, "window", size, rank, 1);
    pod_print_sizes(p, "stride", stride, rank, 1);
    pod_print_sizes(p, "low", low, rank, 0);
    pod_print_sizes(p, "high", high, rank, 0);
    pod_print_sizes(p, "base_dilation", base_dilation, rank, 1);
    pod_print_sizes(p, "window_dilation", window_dilation, rank, 1);
    pod_print_dims(p, "reversed", &reversed);
}

pod_factor_kind pod_window_kind(const pod_window_dim *window)
{
    bool is_pointwise = window->size == 1 && window->base_dilation == 1 && window->stride == 1 &&
                        !window->low && !window->high;
    return is_pointwise ? POD_FACTOR_PARALLEL : POD_FACTOR_SHIFTED;
}

pod_selection pod_selection_of(const pod_op *op)
{
    const pod_block *comparator = op->regions.items[0];
    const pod_op *test = comparator->results.items[0]->op;
    if (!pod_op_applies(test, POD_FN_COMPARE) ||
        test->operands.items[0] != comparator->arguments.items[0] ||
        test->operands.items[1] != comparator->arguments.items[1])
        return POD_SELECTS_OTHERWISE;
    pod_comparison how = test->elementwise.comparison;
    return how == POD_GE || how == POD_GT   ? POD_SELECTS_LARGEST
           : how == POD_LE || how == POD_LT ? POD_SELECTS_SMALLEST
                                            : POD_SELECTS_OTHERWISE;
}

bool pod_kernel_outspans_result(const pod_op *op, int i)
{
    const pod_window_dim *window = &op->convolution->window.dims[i - POD_FIRST_SPATIAL_DIM];
    return !window->is_reversed &&
           window->size > op->results.items[0]->type.dims[op->convolution->output.at[i]];
}

int pod_scanned_dim(const pod_op *op)
{
    enum { LONGEST_DIRECT_SCAN = 32 };
    int scanned = -1;
    for (int d = 0; d < pod_result_type(op, 0)->rank; d++) {
        const struct pod_window_dim *dim = &op->window->dims[d];
        int64_t length = pod_operand_type(op, 0)->dims[d];
        if (dim->stride != 1 || dim->base_dilation != 1 || dim->window_dilation != 1 ||
            pod_result_type(op, 0)->dims[d] != length ||
            (dim->low != 0 && dim->low != dim->size - 1))
            return -1;
        if (dim->size == 1)
            continue;
        if (scanned >= 0 || dim->size != length || length <= LONGEST_DIRECT_SCAN)
            return -1;
        scanned = d;
    }
    return scanned;
}
