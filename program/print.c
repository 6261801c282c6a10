#include "program/print.h"

#include "program/op_def.h"
#include "program/reducer.h"

/* The numbers that the values of one function go by. */
typedef struct numbering {
    int *of; /* by value id */
    int count;
} numbering;

/* As XLA does, this lists the dimensions from minor to major. Row-major goes without saying. */
static void print_layout(pod_printer *p, const pod_value *value)
{
    pod_layout layout = value->layout;
    int last = value->type.rank - 1;
    if (!pod_layout_is_set(layout) || (layout.lanes == last && layout.sublanes == last - 1))
        return;
    pod_print(p, " {%d,%d", layout.lanes, layout.sublanes);
    for (int d = last; d >= 0; d--)
        if (d != layout.lanes && d != layout.sublanes)
            pod_print(p, ",%d", d);
    pod_print(p, "}");
}

/* In a device program, a shard also shows the whole that it is a part of. */
static void print_type(pod_printer *p, const pod_value *value)
{
    bool is_sharded =
        value->spec && (pod_spec_axes(value->spec).count > 0 || value->spec->unreduced);
    if (value->spec && !value->whole) {
        pod_print_sharded(p, value->spec, &value->type);
        if (!is_sharded && !value->spec->open_dims && value->type.rank > 0)
            pod_print(p, " replicated");
    } else {
        pod_print(p, "%s", pod_type_format(p->arena, &value->type));
        if (is_sharded) {
            pod_print(p, " of ");
            pod_print_sharded(p, value->spec, &value->whole->type);
        }
    }
    print_layout(p, value);
    if (value->layout.is_narrowed)
        pod_print(p, " as bf16");
    if (value->name)
        pod_print(p, " \"%s\"", value->name);
    if (value->is_donated)
        pod_print(p, " donated");
}

static void number_values(numbering *numbers, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        numbers->of[values->items[i]->id] = numbers->count++;
}

static void print_values(pod_printer *p, const numbering *numbers, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        pod_print(p, "%s %%%d", pod_comma(i), numbers->of[values->items[i]->id]);
}

static void print_block(pod_printer *p, numbering *numbers, const pod_block *block, int indent);

/* A region that only applies one function goes by that function's name. */
static void print_op(pod_printer *p, numbering *numbers, const pod_op *op, int indent)
{
    pod_function reducer;
    bool is_brief = op->code != POD_OP_SORT && op->code != POD_OP_MANUAL_COMPUTATION &&
                    op->regions.count == 1 && pod_region_reducer(op->regions.items[0], &reducer);
    number_values(numbers, &op->results);
    pod_print(p, "%*s", indent - 1, "");
    print_values(p, numbers, &op->results);
    pod_print(p, "%s %s", op->results.count > 0 ? " =" : "", pod_op_name(op));
    print_values(p, numbers, &op->operands);
    if (is_brief)
        pod_print(p, " by=%s", pod_functions[reducer].name);
    if (pod_def_of(op)->print)
        pod_def_of(op)->print(p, op);
    for (int i = 0; i < op->results.count; i++) {
        pod_print(p, i > 0 ? ", " : " : ");
        print_type(p, op->results.items[i]);
    }
    if (op->location)
        pod_print(p, "  // %s", op->location);
    pod_print(p, "\n");
    for (int r = 0; !is_brief && r < op->regions.count; r++) {
        pod_print(p, "%*s", indent, "");
        print_block(p, numbers, op->regions.items[r], indent);
    }
}

static void print_block(pod_printer *p, numbering *numbers, const pod_block *block, int indent)
{
    number_values(numbers, &block->arguments);
    pod_print(p, "(");
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        pod_print(p, "%s%%%d: ", i > 0 ? ", " : "", numbers->of[argument->id]);
        print_type(p, argument);
    }
    pod_print(p, ") {\n");
    for (int i = 0; i < block->ops.count; i++)
        print_op(p, numbers, block->ops.items[i], indent + 2);
    pod_print(p, "%*sreturn", indent + 2, "");
    print_values(p, numbers, &block->results);
    pod_print(p, "\n%*s}\n", indent, "");
}

static void print_function(pod_printer *p, numbering *numbers, const char *name,
                           const pod_block *body)
{
    pod_print(p, "@%s", name);
    numbers->count = 0;
    print_block(p, numbers, body, 0);
}

char *pod_graph_format(pod_arena *arena, const pod_graph *graph)
{
    pod_printer p = {.arena = pod_arena_child(arena), .mesh = graph->mesh};
    numbering numbers = {.of = POD_NEW(p.arena, int, graph->value_count)};
    pod_print(&p, "mesh");
    for (int axis = 0; axis < graph->mesh->names.count; axis++)
        pod_print(&p, " %s=%d", graph->mesh->names.items[axis], graph->mesh->sizes[axis]);
    pod_print(&p, "\n");
    print_function(&p, &numbers, "main", graph->main);
    for (int i = 0; i < graph->functions.count; i++)
        print_function(&p, &numbers, graph->functions.items[i]->name, graph->functions.items[i]);
    pod_print_bytes(&p, "", 1);
    char *text = pod_arena_copy(arena, p.text.items, p.text.count, 1);
    pod_arena_destroy(p.arena);
    return text;
}
