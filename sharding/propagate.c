#include "sharding/propagate.h"

#include "program/rewrite.h"

static void pass_forward(pod_op *op, void *context)
{
    (void)context;
    if (op->code == POD_OP_ELEMENTWISE && op->operands.count == 1 && !op->results.items[0]->spec)
        op->results.items[0]->spec = op->operands.items[0]->spec;
}

void pod_propagate(pod_arena *arena, pod_graph *graph)
{
    pod_walk(graph->main, pass_forward, arena);
}
