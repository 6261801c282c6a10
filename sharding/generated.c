#include "sharding/generated.h"

#include "base/units.h"
#include "program/rewrite.h"

/* Bounds the work that is repeated for each sharding, and the recursion that does it. */
enum { LONGEST_CHAIN = 16 };

typedef struct finder {
    bool *is_generated;
    int64_t *chain_lengths;
} finder;

static void visit(pod_op *op, void *context)
{
    const finder *f = context;
    if (op->code != POD_OP_CONSTANT && op->code != POD_OP_IOTA && op->code != POD_OP_ELEMENTWISE &&
        op->code != POD_OP_BROADCAST_IN_DIM && op->code != POD_OP_RESHAPE &&
        op->code != POD_OP_TRANSPOSE)
        return;
    int64_t longest = 0;
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        if (f->is_generated[operand->id])
            longest = pod_max(longest, f->chain_lengths[operand->id]);
        else if (operand->type.rank > 0)
            return;
    }
    const pod_value *result = op->results.items[0];
    f->is_generated[result->id] = result->type.rank > 0 && !result->spec && longest < LONGEST_CHAIN;
    f->chain_lengths[result->id] = longest + 1;
}

bool *pod_find_generated(pod_arena *arena, const pod_graph *graph)
{
    finder f = {POD_NEW(arena, bool, graph->value_count),
                POD_NEW(arena, int64_t, graph->value_count)};
    pod_walk(graph->main, visit, &f);
    return f.is_generated;
}
