/* Convolution as a product for each group, whose left operand is never built. A row is a position
 * of the output, and the depth runs over the taps in row-major order and, within a tap, over the
 * input features. */
#include "base/units.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/products/product.h"
#include "program/window.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct convolution {
    pod_arena *arena;
    const pod_convolution *how;
    const pod_type *input, *kernel, *output;
    int spatial_rank;
    pod_dims positions; /* of the output: its batch and its spatial dimensions */
    pod_dims depth;     /* of the kernel: its spatial dimensions and its input features */
} convolution;

static int64_t stride_of(const pod_type *type, int dim)
{
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(type, strides);
    return strides[dim];
}

static const char *position_digit(const convolution *c, int i)
{
    return pod_cuda_digit(c->arena, "line", c->output, &c->positions, i);
}

static const char *depth_digit(const convolution *c, int i)
{
    return pod_cuda_digit(c->arena, "k", c->kernel, &c->depth, i);
}

/* The place in the dilated input that is under a tap. The tests that cannot fail are left out. */
static void write_place(const convolution *c, pod_cuda_text *text, int d)
{
    const pod_window_dim *window = &c->how->window.dims[d];
    int dim = c->how->input.at[POD_FIRST_SPATIAL_DIM + d];
    pod_cuda_line(text, "place = %s * %" PRId64 " + %s * %" PRId64 " - (%" PRId64 ");",
                  position_digit(c, 1 + d), window->stride, depth_digit(c, d),
                  window->window_dilation, window->low);
    if (window->low > 0 || window->high > 0)
        pod_cuda_line(text, "is_inside &= place >= 0 && place <= %" PRId64 ";",
                      (c->input->dims[dim] - 1) * window->base_dilation);
    if (window->base_dilation > 1)
        pod_cuda_line(text, "is_inside &= place %% %" PRId64 " == 0;\nplace /= %" PRId64 ";",
                      window->base_dilation, window->base_dilation);
    pod_cuda_line(text, "at += place * %" PRId64 ";", stride_of(c->input, dim));
}

static pod_cuda_factor patches_of(const convolution *c)
{
    int batch_dim = c->how->input.at[POD_BATCH_DIM],
        feature_dim = c->how->input.at[POD_FEATURE_DIM];
    int grouped = c->how->batch_groups > 1 ? batch_dim : feature_dim;
    int64_t share = c->input->dims[grouped] / (c->how->batch_groups * c->how->feature_groups);
    pod_cuda_text text = {.arena = c->arena};
    pod_cuda_line(&text, "Index at = batch * %" PRId64 " + %s * %" PRId64 " + %s * %" PRId64 ";",
                  share * stride_of(c->input, grouped), position_digit(c, 0),
                  stride_of(c->input, batch_dim), depth_digit(c, c->spatial_rank),
                  stride_of(c->input, feature_dim));
    pod_cuda_line(&text, "bool is_inside = true;%s", c->spatial_rank ? "\nIndex place;" : "");
    for (int d = 0; d < c->spatial_rank; d++)
        write_place(c, &text, d);
    pod_cuda_line(&text, "if (!is_inside) {\nreturn {};\n}\nreturn input[at];");
    return (pod_cuda_factor){pod_cuda_body(&text),
                             pod_cuda_has_minor_dim(c->input, &(pod_dims){1, {feature_dim}})};
}

static pod_cuda_factor weights_of(const convolution *c)
{
    pod_strings terms = {0};
    int outputs = c->how->kernel.at[POD_OUTPUT_FEATURE_DIM];
    bool has_reversal = false;
    for (int i = 0; i < c->depth.count; i++) {
        const char *digit = depth_digit(c, i);
        if (i < c->spatial_rank && c->how->window.dims[i].is_reversed) {
            digit = pod_format(c->arena, "(%" PRId64 " - %s)", c->kernel->dims[c->depth.at[i]] - 1,
                               digit);
            has_reversal = true;
        }
        POD_PUSH(
            c->arena, &terms,
            pod_format(c->arena, "%s * %" PRId64, digit, stride_of(c->kernel, c->depth.at[i])));
    }
    const char *offset = has_reversal ? pod_join(c->arena, &terms, " + ")
                                      : pod_cuda_offset(c->arena, "k", c->kernel, &c->depth);
    return (pod_cuda_factor){
        pod_format(c->arena, "return weights[(batch * size.columns + line) * %" PRId64 " + %s];",
                   stride_of(c->kernel, outputs), offset),
        pod_cuda_has_minor_dim(c->kernel, &c->depth)};
}

/* An index is computed even for a place in the padding, before it is known to be one. */
static int64_t largest_index_of(const convolution *c)
{
    int64_t largest = pod_type_elements(c->input);
    for (int d = 0; d < c->spatial_rank; d++) {
        const pod_window_dim *window = &c->how->window.dims[d];
        int dim = c->how->input.at[POD_FIRST_SPATIAL_DIM + d];
        int64_t reach = pod_saturating_times(c->input->dims[dim], window->base_dilation);
        reach = pod_saturating_add(reach, llabs(window->low) + llabs(window->high));
        largest = pod_saturating_add(
            largest, pod_saturating_times(reach, pod_max(stride_of(c->input, dim), 1)));
    }
    return largest;
}

static convolution convolution_of(pod_arena *arena, const pod_convolution *how,
                                  const pod_cuda_array *operands, const pod_cuda_array *results)
{
    int spatial_rank = how->input.count - POD_FIRST_SPATIAL_DIM;
    convolution c = {arena,
                     how,
                     &operands[0].type,
                     &operands[1].type,
                     &results->type,
                     spatial_rank,
                     {spatial_rank + 1, {how->output.at[POD_BATCH_DIM]}},
                     {.count = spatial_rank + 1}};
    for (int d = 0; d < spatial_rank; d++) {
        c.positions.at[1 + d] = how->output.at[POD_FIRST_SPATIAL_DIM + d];
        c.depth.at[d] = how->kernel.at[POD_FIRST_SPATIAL_DIM + d];
    }
    c.depth.at[spatial_rank] = how->kernel.at[POD_INPUT_FEATURE_DIM];
    return c;
}

void pod_cuda_lower_convolution(pod_cuda_planner *p, const pod_op *op,
                                const pod_cuda_array *operands, const pod_cuda_array *results)
{
    const pod_convolution *how = op->convolution;
    convolution c = convolution_of(p->arena, how, operands, results);
    int feature_dim = how->output.at[POD_FEATURE_DIM];
    int64_t groups = how->feature_groups * how->batch_groups,
            features = c.output->dims[feature_dim];
    pod_cuda_product product = {
        .stem = "convolution",
        .size = {.batch = groups,
                 .rows = pod_type_elements(c.output) / features,
                 .depth = pod_type_elements(c.kernel) / features,
                 .columns = features / groups},
        .dtype = c.input->dtype,
        .result_dtype = c.output->dtype,
        .precision = how->precision,
        .arguments = {{{.name = "input", .array = operands[0]},
                       {.name = "weights", .array = operands[1]},
                       {.name = "output", .array = *results, .is_written = true}}},
        .factors = {patches_of(&c), weights_of(&c)},
        .store = pod_format(p->arena,
                            "output[%s + (batch * size.columns + column) * %" PRId64 "] = value;",
                            pod_cuda_offset(p->arena, "row", c.output, &c.positions),
                            stride_of(c.output, feature_dim)),
        .largest_index = largest_index_of(&c),
        .is_batch_minor = pod_cuda_has_minor_dim(c.output, &(pod_dims){1, {feature_dim}}),
    };
    pod_cuda_multiply(p, &product);
}
