/* Writes a copy wherever an array does not lie as an op needs it, and wherever an argument that is
 * not donated would otherwise be changed, or returned as another array. */
#include "compiler/passes/layout_rules.h"

#include "program/fusion.h"
#include "program/rewrite.h"

/* The last copy of a value, which the other ops of that block can share. */
typedef struct known_copy {
    const pod_block *block;
    pod_value *value;
} known_copy;

typedef struct copier {
    const pod_chip_spec *chip;
    pod_graph *graph;
    /* These are by value id, for the values that the graph had before the pass. */
    const bool *is_generated;
    bool *is_callers; /* it is the memory of an argument that the caller keeps */
    known_copy *copies;
    int value_count;
} copier;

/* The copy is another shard of the same array, and works for the op `user`, which may be NULL. */
static pod_value *add_copy(pod_builder *builder, const pod_op *user, pod_value *value,
                           pod_layout layout)
{
    const pod_op *origin = user ? user : value->op;
    builder->location = origin ? origin->location : NULL;
    pod_value *copy = pod_add_unary(builder, POD_OP_COPY, value, &value->type);
    copy->op->name = origin ? origin->name : NULL;
    copy->op->uneven = origin && !pod_is_control_flow(origin) ? origin->uneven : NULL;
    copy->layout = layout;
    copy->name = value->name;
    copy->kind = value->kind;
    copy->spec = value->spec;
    copy->whole = value->whole;
    return copy;
}

static bool must_move(const copier *c, const pod_value *value, pod_layout layout)
{
    return pod_layout_is_set(layout) && !pod_layouts_equal(layout, value->layout) &&
           pod_is_tiled(c->chip, value) && !c->is_generated[value->id];
}

/* The value itself, if it lies so or `layout` is not set; or else a copy. */
static pod_value *in_layout(copier *c, pod_builder *builder, const pod_op *user, pod_value *value,
                            pod_layout layout)
{
    if (!must_move(c, value, layout))
        return value;
    known_copy *known = &c->copies[value->id];
    if (known->block != builder->block || !pod_layouts_equal(known->value->layout, layout))
        *known = (known_copy){builder->block, add_copy(builder, user, value, layout)};
    return known->value;
}

/* An op that takes a part of an array reads that in any layout. */
static pod_layout layout_for_operand(const copier *c, const pod_op *op, int i)
{
    pod_tie tie = {op, op->operands.items[i], pod_tied_result(op, i)};
    if (!tie.to)
        return pod_needed_layout(c->chip, op, i);
    bool is_free = op->code == POD_OP_RESHAPE || !pod_is_tiled(c->chip, tie.to) ||
                   pod_type_elements(&tie.from->type) > pod_type_elements(&tie.to->type);
    return is_free ? (pod_layout){0} : pod_carry_back(c->chip, tie, tie.to->layout);
}

/* A vector lies as a matrix does whose rows fill the lanes once. */
static bool lies_as_vector(const pod_chip_spec *chip, const pod_value *value)
{
    const pod_type *type = &value->type;
    return !pod_is_tiled(chip, value) ||
           (value->layout.lanes == type->rank - 1 && value->layout.sublanes == type->rank - 2 &&
            type->dims[type->rank - 1] == POD_LANES &&
            type->dims[type->rank - 2] % chip->sublanes == 0);
}

static bool reshape_moves(const copier *c, const pod_op *op)
{
    pod_tie tie = {op, op->operands.items[0], op->results.items[0]};
    if (c->is_generated[tie.from->id] || pod_is_offloaded(tie.from) || pod_is_offloaded(tie.to) ||
        (lies_as_vector(c->chip, tie.from) && lies_as_vector(c->chip, tie.to)))
        return false;
    return !pod_is_tiled(c->chip, tie.from) || !pod_is_tiled(c->chip, tie.to) ||
           !pod_layouts_equal(pod_carry_forward(c->chip, tie, tie.from->layout), tie.to->layout);
}

static bool has_whole_rows_of_lanes(const pod_chip_spec *chip, const pod_value *value)
{
    int last = value->type.rank - 1;
    while (last > 0 && value->type.dims[last] == 1)
        last--;
    return !pod_is_tiled(chip, value) || value->type.dims[last] % POD_LANES == 0;
}

/* Most such reshapes move whole rows of lanes, or can be done by a transposing copy. */
static void become_copy(const copier *c, pod_op *reshape)
{
    bool moves_rows = has_whole_rows_of_lanes(c->chip, reshape->operands.items[0]) &&
                      has_whole_rows_of_lanes(c->chip, reshape->results.items[0]);
    reshape->shifts_lanes = !moves_rows && !pod_layout_is_set(pod_bitcast_layout(c->chip, reshape));
    reshape->code = POD_OP_COPY;
}

/* The op gets a new result in the layout that it gives, and its old one becomes a copy of that. */
static void copy_result(const copier *c, pod_builder *builder, pod_op *op, int i)
{
    pod_value *result = op->results.items[i];
    pod_layout layout = pod_needed_layout(c->chip, op, op->operands.count + i);
    if (!must_move(c, result, layout))
        return;
    pod_value *given = add_copy(builder, op, result, layout);
    pod_op *copy = result->op = given->op;
    copy->results.items[0] = result;
    copy->operands.items[0] = op->results.items[i] = given;
    given->op = op;
}

static bool is_callers(const copier *c, const pod_value *value)
{
    return value->id < c->value_count && c->is_callers[value->id];
}

static void copy_in_block(copier *c, pod_block *block);

static void copy_in_regions(copier *c, const pod_op *op)
{
    for (int r = 0; r < op->regions.count; r++) {
        pod_builder end = {.graph = c->graph, .block = op->regions.items[r]};
        pod_value **results = end.block->results.items;
        copy_in_block(c, end.block);
        for (int i = 0; (op->code == POD_OP_CASE || r > 0) && i < op->results.count; i++)
            if (pod_is_tiled(c->chip, op->results.items[i]))
                results[i] = in_layout(c, &end, op, results[i], op->results.items[i]->layout);
    }
}

static void copy_around(copier *c, pod_builder *builder, pod_op *op)
{
    pod_value **operands = op->operands.items;
    for (int i = 0; i < op->operands.count; i++)
        if (pod_is_tiled(c->chip, operands[i]))
            operands[i] = in_layout(c, builder, op, operands[i], layout_for_operand(c, op, i));
    if (op->code == POD_OP_RESHAPE && reshape_moves(c, op))
        become_copy(c, op);
    if (pod_is_update(op) && is_callers(c, operands[0]))
        operands[0] = add_copy(builder, op, operands[0], operands[0]->layout);
    if (pod_is_bitcast(op))
        c->is_callers[op->results.items[0]->id] = is_callers(c, operands[0]);
    if (pod_is_control_flow(op))
        copy_in_regions(c, op);
    POD_PUSH(c->graph->arena, &builder->block->ops, op);
    for (int i = 0; i < op->results.count; i++)
        copy_result(c, builder, op, i);
}

static void copy_in_block(copier *c, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = c->graph, .block = block};
    for (int i = 0; i < old.ops.count; i++)
        copy_around(c, &builder, old.ops.items[i]);
}

void pod_write_copies(pod_arena *scratch, const pod_chip_spec *chip, const pod_graph *whole,
                      pod_graph *graph, const bool *is_generated)
{
    copier c = {.chip = chip,
                .graph = graph,
                .is_generated = is_generated,
                .is_callers = POD_NEW(scratch, bool, graph->value_count),
                .copies = POD_NEW(scratch, known_copy, graph->value_count),
                .value_count = graph->value_count};
    pod_builder end = {.graph = graph, .block = graph->main};
    for (int i = 0; i < end.block->arguments.count; i++) {
        const pod_value *argument = end.block->arguments.items[i];
        c.is_callers[argument->id] = !argument->is_donated && pod_is_tiled(chip, argument);
    }
    copy_in_block(&c, end.block);
    for (int i = 0; i < end.block->results.count; i++) {
        pod_value **result = &end.block->results.items[i];
        pod_layout layout = pod_boundary_layout(chip, whole, &whole->result_layouts, i, *result);
        *result = in_layout(&c, &end, NULL, *result, layout);
        if ((*result)->op && is_callers(&c, *result))
            *result = add_copy(&end, NULL, *result, (*result)->layout);
    }
}
