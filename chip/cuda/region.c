#include "chip/cuda/region.h"

#include "base/map.h"
#include "chip/cuda/scalar.h"
#include "program/reducer.h"

/* It bounds the recursion, and is as deep as the CPU goes. */
enum { DEEPEST = 8192 };

/* Whether an op on a single element leaves its bits as they are. */
static bool only_retypes(pod_opcode code)
{
    return code == POD_OP_BITCAST_CONVERT || code == POD_OP_BROADCAST_IN_DIM ||
           code == POD_OP_RESHAPE;
}

static void **slot_of(pod_arena *arena, pod_map *values, const pod_value *value)
{
    return pod_map_slot(arena, values, &value->id, sizeof value->id);
}

static bool is_scalar_code(pod_arena *arena, pod_map *seen, pod_value *value, int depth)
{
    void **slot = slot_of(arena, seen, value);
    if (*slot)
        return true;
    *slot = value;
    const pod_op *op = value->op;
    bool holds =
        op && depth <= DEEPEST && pod_type_elements(&value->type) == 1 &&
        (op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_CONSTANT || only_retypes(op->code));
    for (int i = 0; holds && i < op->operands.count; i++)
        holds = is_scalar_code(arena, seen, op->operands.items[i], depth + 1);
    return holds;
}

bool pod_cuda_is_scalar_region(pod_arena *arena, const pod_block *region)
{
    pod_map seen = {0};
    for (int i = 0; i < region->arguments.count; i++)
        *slot_of(arena, &seen, region->arguments.items[i]) = region->arguments.items[i];
    for (int i = 0; i < region->results.count; i++)
        if (!is_scalar_code(arena, &seen, region->results.items[i], 0))
            return false;
    return true;
}

typedef struct writer {
    const pod_cuda_planner *p;
    pod_cuda_text *text;
    pod_map names;
    int count;
} writer;

static const char *name_of(writer *w, const pod_value *value)
{
    pod_arena *arena = w->p->arena;
    void **slot = slot_of(arena, &w->names, value);
    if (*slot)
        return *slot;
    const pod_op *op = value->op;
    const char **operands = POD_NEW(arena, const char *, op->operands.count), *expression;
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = name_of(w, op->operands.items[i]);
    if (op->code == POD_OP_CONSTANT)
        expression = pod_cuda_literal(arena, value->type.dtype, op->constant.data);
    else if (op->code == POD_OP_ELEMENTWISE)
        expression = pod_cuda_apply_op(w->p, op, operands);
    else
        expression =
            pod_cuda_bitcast(arena, value->type.dtype, pod_operand_type(op, 0)->dtype, operands[0]);
    char *name = pod_format(arena, "r%d", w->count++);
    pod_cuda_line(w->text, "const %s %s = %s; // %s", pod_cuda_ctype(value->type.dtype), name,
                  expression, pod_op_name(op));
    return *slot = name;
}

/* Writes all but the end of the lambda, whose first `changed` parameters are references. */
static pod_strings open_lambda(writer *w, const pod_block *region, const char *name, int changed)
{
    pod_arena *arena = w->p->arena;
    pod_strings parameters = {0}, results = {0};
    /* As on the CPU, a plain reducer takes its operands in order, even if its op has them swapped.
     */
    pod_function reducer;
    const pod_values *arguments = pod_region_reducer(region, &reducer)
                                      ? &region->results.items[0]->op->operands
                                      : &region->arguments;
    for (int i = 0; i < arguments->count; i++) {
        const pod_value *argument = arguments->items[i];
        *slot_of(arena, &w->names, argument) = pod_format(arena, "a%d", i);
        POD_PUSH(arena, &parameters,
                 pod_format(arena, "%s %sa%d", pod_cuda_ctype(argument->type.dtype),
                            i < changed ? "&" : "", i));
    }
    pod_cuda_line(w->text, "const auto %s = [](%s) {", name, pod_join(arena, &parameters, ", "));
    for (int i = 0; i < region->results.count; i++)
        POD_PUSH(arena, &results, name_of(w, region->results.items[i]));
    return results;
}

void pod_cuda_define_region(const pod_cuda_planner *p, pod_cuda_text *text, const pod_block *region,
                            const char *name)
{
    pod_strings results = open_lambda(&(writer){.p = p, .text = text}, region, name, 0);
    pod_cuda_line(text, "return %s;\n};", pod_strings_at(&results, 0));
}

void pod_cuda_define_fold(const pod_cuda_planner *p, pod_cuda_text *text, const pod_block *region,
                          const char *name)
{
    pod_strings results =
        open_lambda(&(writer){.p = p, .text = text}, region, name, region->results.count);
    /* A result may be an argument, which another result is about to replace. */
    for (int i = 0; i < results.count; i++) {
        if (region->results.items[i]->op)
            continue;
        pod_cuda_line(text, "const auto kept%d = %s;", i, results.items[i]);
        results.items[i] = pod_format(p->arena, "kept%d", i);
    }
    for (int i = 0; i < results.count; i++)
        pod_cuda_line(text, "a%d = %s;", i, results.items[i]);
    pod_cuda_line(text, "};");
}
