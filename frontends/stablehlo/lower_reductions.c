/* Reductions, windows and the ops that rank elements. */
#include "base/units.h"
#include "frontends/stablehlo/lower.h"

#include <math.h>

pod_window pod_read_window(pod_op_site *site, int rank, const int64_t *sizes,
                           const char *base_dilation_key, const char *window_dilation_key)
{
    const int64_t *strides = pod_get_integers(site, "window_strides", rank, 1);
    const int64_t *padding = pod_get_integers(site, "padding", 2 * rank, 0);
    const int64_t *base_dilations = pod_get_integers(site, base_dilation_key, rank, 1);
    const int64_t *window_dilations = pod_get_integers(site, window_dilation_key, rank, 1);
    pod_window window = {0};
    for (int d = 0; d < rank; d++)
        window.dims[d] = (pod_window_dim){.size = sizes[d],
                                          .stride = strides[d],
                                          .low = padding[2 * d],
                                          .high = padding[2 * d + 1],
                                          .base_dilation = base_dilations[d],
                                          .window_dilation = window_dilations[d]};
    return window;
}

pod_block *pod_lower_per_element(pod_op_site *site, int index)
{
    pod_op_scope scope = site->scope;
    scope.is_per_element = true;
    const pod_mlir_op *owner = site->op;
    if (owner->regions.count == 0)
        owner =
            pod_function_named(scope.reader, pod_need_attribute(site, "called_computations"))->op;
    return pod_lower_region(scope, owner->regions.items[index], NULL, site->op->at);
}

pod_op *pod_put_combining(pod_op_site *site, pod_opcode code)
{
    pod_block *body = pod_lower_per_element(site, 0);
    pod_values *operands = &site->operands;
    int count = body->results.count;
    for (int i = 0; 2 * count <= operands->count && i < count; i++) {
        pod_dtype dtype = body->results.items[i]->type.dtype;
        pod_value **input = &operands->items[i];
        pod_value **other = &operands->items[operands->count - count + i]; /* initial, or updates */
        if (pod_dtypes[dtype].bits > pod_dtypes[(*input)->type.dtype].bits) {
            *input = pod_add_convert(&site->scope.builder, *input, dtype);
            *other = pod_add_convert(&site->scope.builder, *other, dtype);
        }
    }
    pod_op *op = pod_put_op(site, code);
    POD_PUSH(site->scope.builder.graph->arena, &op->regions, body);
    return op;
}

void pod_lower_reduce(pod_op_site *site)
{
    pod_dims dims = pod_dims_of(site, pod_need_attribute(site, "dimensions"));
    pod_put_combining(site, POD_OP_REDUCE)->dims = dims;
}

static const pod_window *read_sliding_window(pod_op_site *site)
{
    int rank = site->operands.items[0]->type.rank;
    pod_window window =
        pod_read_window(site, rank, pod_get_integers(site, "window_dimensions", rank, 1),
                        "base_dilations", "window_dilations");
    return POD_KEEP(site, window);
}

void pod_lower_reduce_window(pod_op_site *site)
{
    const pod_window *window = read_sliding_window(site);
    pod_put_combining(site, POD_OP_REDUCE_WINDOW)->window = window;
}

void pod_lower_select_and_scatter(pod_op_site *site)
{
    pod_op *op = pod_put_op(site, POD_OP_SELECT_AND_SCATTER);
    op->window = read_sliding_window(site);
    for (int r = 0; r < 2; r++)
        POD_PUSH(site->scope.builder.graph->arena, &op->regions, pod_lower_per_element(site, r));
}

static pod_op *emit_sort(pod_op_site *site, int64_t dim)
{
    int rank = site->operands.items[0]->type.rank;
    if (dim < -rank || dim >= rank)
        pod_refuse_op(site, "the dimension to sort is out of range for rank %d", rank);
    pod_op *op = pod_put_op(site, POD_OP_SORT);
    op->dim = pod_wrap((int)dim, rank);
    POD_PUSH(site->scope.builder.graph->arena, &op->regions, pod_lower_per_element(site, 0));
    return op;
}

void pod_lower_sort(pod_op_site *site)
{
    emit_sort(site, *pod_get_integers(site, "dimension", 1, -1));
}

void pod_lower_top_k(pod_op_site *site)
{
    pod_open_dictionary(site, "composite_attributes");
    pod_open_dictionary(site, "mhlo.attributes");
    pod_type *values = &site->types.items[0];
    values->dims[pod_max(values->rank - 1, 0)] = pod_need_below(site, "k", INT32_MAX);
    pod_put_op(site, POD_OP_TOP_K);
}

/* With about k / (1 - recall) bins, that share of the top k are each the best of their bin. This
 * gives 0 if all of the `length` elements must be sorted. */
static int64_t bins_for_recall(pod_op_site *site, int64_t k, int64_t length)
{
    const pod_attribute *recall = pod_find_attribute(&site->attributes, "recall_target");
    if (!recall || recall->kind != POD_ATTRIBUTE_REAL || !(recall->real > 0 && recall->real < 1))
        return 0;
    double bins = round((double)k / (1 - recall->real));
    return bins < (double)length ? (int64_t)bins : 0;
}

/* The exact answer meets any recall target. The operands are the inputs and their initial values.
 */
void pod_lower_approx_top_k(pod_op_site *site)
{
    if (site->operands.count != 2 * site->types.count)
        pod_refuse_op(site, "ApproxTopK needs an input and an initial value for each result");
    pod_open_dictionary(site, "mhlo.backend_config");
    int dim = pod_need_below(site, "reduction_dim", site->operands.items[0]->type.rank);
    int64_t kept = site->types.items[0].dims[dim];
    site->operands.count /= 2;
    site->types = pod_types_of(site->scope.reader->scratch, &site->operands);
    emit_sort(site, dim)->bins = bins_for_recall(site, kept, site->types.items[0].dims[dim]);
    pod_slice slice = {0};
    for (int d = 0; d < POD_MAX_RANK; d++)
        slice.stride[d] = 1;
    for (int i = 0; i < site->results.count; i++) {
        site->types.items[i].dims[dim] = kept;
        site->results.items[i] =
            pod_put_slice(site, site->results.items[i], &slice, &site->types.items[i]);
    }
    pod_reader_note(site->scope.reader,
                    "approx_top_k is computed exactly, but timed as the approximation");
}
