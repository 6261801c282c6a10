#include "program/verify.h"

#include "program/op_def.h"

bool pod_has_unknown_size(const pod_type *type)
{
    for (int d = 0; d < type->rank; d++)
        if (type->dims[d] == POD_UNKNOWN_SIZE)
            return true;
    return false;
}

bool pod_type_fits(const pod_type *partial, const pod_type *type)
{
    bool fits = partial->dtype == type->dtype && partial->rank == type->rank;
    for (int d = 0; fits && d < type->rank; d++)
        fits = partial->dims[d] == type->dims[d] || partial->dims[d] == POD_UNKNOWN_SIZE;
    return fits;
}

int64_t pod_dilate(int64_t size, int64_t step)
{
    const int64_t too_large = INT64_C(1) << 60; /* but not to add a few sizes to */
    if (size == 0)
        return 0;
    return (double)(size - 1) * (double)step > (double)too_large ? too_large
                                                                 : (size - 1) * step + 1;
}

static pod_status require_count(const pod_verifier *v, const char *what, int count, int wanted)
{
    POD_REQUIRE(v, wanted != POD_SOME || count > 0, "it has no %s", what);
    POD_REQUIRE(v, wanted < 0 || count == wanted, "it has %d %s, but should have %d", count, what,
                wanted);
    return POD_OK;
}

/* The unknown sizes that an op's own check could not work out are refused only here. */
static pod_status require_valid(const pod_verifier *v, const pod_value *value)
{
    for (int d = 0; d < value->type.rank; d++)
        POD_REQUIRE(v, value->type.dims[d] >= 0, "dimension %d of %s has no known, valid size", d,
                    pod_type_text(v, &value->type));
    POD_TRY(pod_type_check(&value->type, v->err));
    return value->spec ? pod_require_spec(v, value->spec, value->type.rank) : POD_OK;
}

static pod_status verify_op(const pod_verifier *v)
{
    const pod_op *op = v->op;
    const pod_op_def *def = pod_def_of(op);
    POD_TRY(require_count(v, "operands", op->operands.count, def->operand_count));
    POD_TRY(require_count(v, "results", op->results.count, def->result_count));
    POD_TRY(require_count(v, "regions", op->regions.count, def->region_count));
    for (int i = 0; i < op->results.count; i++)
        POD_TRY(pod_type_check(pod_result_type(v->op, i), v->err));
    POD_TRY(def->verify(v));
    for (int i = 0; i < op->results.count; i++)
        POD_TRY(require_valid(v, op->results.items[i]));
    return POD_OK;
}

pod_status pod_verify_op(const pod_graph *graph, const pod_op *op, pod_error *err)
{
    pod_status status = verify_op(&(pod_verifier){graph, op, err});
    if (status != POD_OK)
        pod_error_locate(err, "%s", pod_op_name(op));
    return status;
}

static void set_visible(bool *is_visible, const pod_values *values, bool to)
{
    for (int i = 0; i < values->count; i++)
        is_visible[values->items[i]->id] = to;
}

static pod_status require_visible(const pod_verifier *v, const bool *is_visible, const char *what,
                                  const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        POD_REQUIRE(v, is_visible[values->items[i]->id], "%s %d is not defined where it is used",
                    what, i);
    return POD_OK;
}

/* Leaves `v` at the op that fails. */
static pod_status verify_block(pod_verifier *v, bool *is_visible, const pod_block *block)
{
    for (int i = 0; i < block->arguments.count; i++)
        POD_TRY(require_valid(v, block->arguments.items[i]));
    set_visible(is_visible, &block->arguments, true);
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        for (int r = 0; r < op->regions.count; r++)
            POD_TRY(verify_block(v, is_visible, op->regions.items[r]));
        v->op = op;
        POD_TRY(require_visible(v, is_visible, "operand", &op->operands));
        POD_TRY(pod_verify_op(v->graph, op, v->err));
        set_visible(is_visible, &op->results, true);
    }
    POD_TRY(require_visible(v, is_visible, "a block's result", &block->results));
    set_visible(is_visible, &block->arguments, false);
    for (int i = 0; i < block->ops.count; i++)
        set_visible(is_visible, &block->ops.items[i]->results, false);
    return POD_OK;
}

pod_status pod_verify(const pod_graph *graph, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    pod_verifier v = {.graph = graph, .err = err};
    bool *is_visible = POD_NEW(scratch, bool, graph->value_count);
    pod_status status = verify_block(&v, is_visible, graph->main);
    for (int i = 0; status == POD_OK && i < graph->functions.count; i++)
        status = verify_block(&v, is_visible, graph->functions.items[i]);
    if (status != POD_OK && v.op && v.op->location)
        pod_error_locate(err, "%s", v.op->location);
    pod_arena_destroy(scratch);
    return status;
}
