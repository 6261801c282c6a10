#include "program/reducer.h"

static bool is_commutative(pod_function function)
{
    return function == POD_FN_ADD || function == POD_FN_MULTIPLY || function == POD_FN_MAXIMUM ||
           function == POD_FN_MINIMUM || function == POD_FN_AND || function == POD_FN_OR ||
           function == POD_FN_XOR;
}

bool pod_region_reducer(const pod_block *region, pod_function *function)
{
    if (region->arguments.count != 2 || region->results.count != 1)
        return false;
    const pod_op *op = region->results.items[0]->op;
    if (!op || op->code != POD_OP_ELEMENTWISE || !is_commutative(op->elementwise.function))
        return false;
    pod_value *const *arguments = region->arguments.items, *const *operands = op->operands.items;
    bool is_in_order = operands[0] == arguments[0] && operands[1] == arguments[1];
    bool is_swapped = operands[0] == arguments[1] && operands[1] == arguments[0];
    if (!is_in_order && !is_swapped)
        return false;
    *function = op->elementwise.function;
    return true;
}

pod_block *pod_make_reducer(pod_graph *graph, pod_function function, pod_dtype dtype)
{
    pod_builder region = {.graph = graph, .block = POD_NEW(graph->arena, pod_block, 1)};
    pod_type scalar = {.dtype = dtype};
    pod_add_argument(&region, &scalar);
    pod_add_argument(&region, &scalar);
    pod_op *op = pod_add_op(&region, POD_OP_ELEMENTWISE, region.block->arguments.items, 2);
    op->elementwise.function = function;
    POD_PUSH(graph->arena, &region.block->results, pod_add_result(graph, op, &scalar));
    return region.block;
}
