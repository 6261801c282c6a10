/* Layout assignment. Ties join the arrays into regions, and a layout that is given to one array
 * spreads through its region. The firmest claims go first: the arguments and the results of
 * kernels, then what kernels and main's results need, then reshapes, which would rather move
 * nothing, and then matmuls and windows. What is left pads least. */
#include "compiler/passes/layout_rules.h"
#include "compiler/passes/passes.h"

#include <stdlib.h>

/* A tie, in the list of one of its ends. */
typedef struct tie_link {
    pod_tie tie;
    const struct tie_link *next;
} tie_link;

typedef struct chooser {
    pod_arena *scratch;
    const pod_chip_spec *chip;
    bool picks_layouts;
    const tie_link **ties;        /* by value id */
    bool *is_generated;           /* likewise */
    POD_LIST(const pod_op *) ops; /* at any depth */
    pod_values values, pending;
} chooser;

static void add_tie(chooser *c, const pod_op *op, pod_value *from, pod_value *to)
{
    if (!to || !pod_is_tiled(c->chip, from) || !pod_is_tiled(c->chip, to))
        return;
    tie_link *links = POD_NEW(c->scratch, tie_link, 2);
    links[0] = (tie_link){{op, from, to}, c->ties[from->id]};
    c->ties[from->id] = &links[0];
    links[1] = (tie_link){{op, from, to}, c->ties[to->id]};
    c->ties[to->id] = &links[1];
}

static bool generates(const chooser *c, const pod_op *op)
{
    if (op->code == POD_OP_CONSTANT || op->code == POD_OP_IOTA ||
        (op->code == POD_OP_BROADCAST_IN_DIM && !pod_tied_result(op, 0)))
        return true;
    bool all_are = op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_RESHAPE ||
                   op->code == POD_OP_TRANSPOSE || op->code == POD_OP_BROADCAST_IN_DIM ||
                   op->code == POD_OP_SLICE || op->code == POD_OP_TAKE_SHARD;
    for (int i = 0; all_are && i < op->operands.count; i++)
        all_are = c->is_generated[op->operands.items[i]->id] || pod_operand_type(op, i)->rank == 0;
    return all_are;
}

static void survey_block(chooser *c, const pod_block *block);

/* What a loop carries has one layout throughout, and so has what the branches of a case give. */
static void survey_regions(chooser *c, const pod_op *op)
{
    for (int r = 0; r < op->regions.count; r++) {
        const pod_block *region = op->regions.items[r];
        bool is_test = op->code == POD_OP_WHILE && r == 0;
        survey_block(c, region);
        for (int i = 0; op->code == POD_OP_WHILE && i < op->results.count; i++)
            add_tie(c, op, op->results.items[i], region->arguments.items[i]);
        for (int i = 0; !is_test && i < op->results.count; i++)
            add_tie(c, op, region->results.items[i], op->results.items[i]);
    }
}

static void survey_block(chooser *c, const pod_block *block)
{
    for (int i = 0; i < block->arguments.count; i++)
        POD_PUSH(c->scratch, &c->values, block->arguments.items[i]);
    for (int n = 0; n < block->ops.count; n++) {
        const pod_op *op = block->ops.items[n];
        POD_PUSH(c->scratch, &c->ops, op);
        for (int i = 0; i < op->results.count; i++) {
            POD_PUSH(c->scratch, &c->values, op->results.items[i]);
            c->is_generated[op->results.items[i]->id] = generates(c, op);
        }
        for (int i = 0; i < op->operands.count; i++)
            add_tie(c, op, op->operands.items[i], pod_tied_result(op, i));
        if (pod_is_control_flow(op))
            survey_regions(c, op);
    }
}

/* Where the arguments' layouts are free, weights and caches are not padded to suit their slices. */
static bool would_pad_state(const chooser *c, const pod_value *part, const pod_value *whole,
                            pod_layout layout)
{
    return c->picks_layouts && pod_type_elements(&part->type) < pod_type_elements(&whole->type) &&
           pod_bytes_in_layout(c->chip, &whole->type, layout) >
               pod_compact_bytes(c->chip, &whole->type);
}

/* A generated array takes the layout of one user, and does not pass it on to the others. */
static void spread(chooser *c, pod_value *first, bool keeps_size)
{
    POD_PUSH(c->scratch, &c->pending, first);
    while (c->pending.count > 0) {
        const pod_value *value = c->pending.items[--c->pending.count];
        for (const tie_link *link = c->ties[value->id]; link; link = link->next) {
            bool goes_forward = link->tie.from == value;
            pod_value *other = goes_forward ? link->tie.to : link->tie.from;
            if (pod_layout_is_set(other->layout) || (goes_forward && c->is_generated[value->id]) ||
                (keeps_size && pod_type_elements(&other->type) != pod_type_elements(&value->type)))
                continue;
            pod_layout layout = goes_forward ? pod_carry_forward(c->chip, link->tie, value->layout)
                                             : pod_carry_back(c->chip, link->tie, value->layout);
            if (!pod_layout_is_set(layout) || would_pad_state(c, value, other, layout))
                continue;
            other->layout = layout;
            POD_PUSH(c->scratch, &c->pending, other);
        }
    }
}

static void claim(chooser *c, pod_value *value, pod_layout layout)
{
    if (!pod_layout_is_set(value->layout) && pod_layout_is_set(layout)) {
        value->layout = layout;
        spread(c, value, false);
    }
}

static void claim_ports(chooser *c, const pod_op *op)
{
    for (int port = op->operands.count + op->results.count - 1; port >= 0; port--)
        if (!pod_layout_is_set(pod_port(op, port)->layout))
            claim(c, pod_port(op, port), pod_needed_layout(c->chip, op, port));
}

static bool calls_kernel(const pod_op *op)
{
    return op->code == POD_OP_KERNEL || op->code == POD_OP_ATTENTION;
}

static int larger_first(const void *a, const void *b)
{
    const pod_value *left = *(pod_value *const *)a, *right = *(pod_value *const *)b;
    int64_t more = pod_type_elements(&right->type) - pod_type_elements(&left->type);
    return more != 0 ? (more > 0) - (more < 0) : left->id - right->id;
}

static void spread_all(chooser *c, bool keeps_size)
{
    pod_values settled = {0};
    for (int i = 0; i < c->values.count; i++)
        if (pod_layout_is_set(c->values.items[i]->layout))
            POD_PUSH(c->scratch, &settled, c->values.items[i]);
    if (settled.count > 1)
        qsort(settled.items, settled.count, sizeof(pod_value *), larger_first);
    for (int i = 0; i < settled.count; i++)
        spread(c, settled.items[i], keeps_size);
}

/* These arrays have no choice. Each first claims the arrays of its own size, and the larger go
 * first, so that where two of them meet, it is a slice or a shard that is copied. */
static void spread_given_layouts(chooser *c, const pod_graph *whole, const pod_values *arguments)
{
    for (int i = 0; i < arguments->count; i++)
        arguments->items[i]->layout =
            pod_boundary_layout(c->chip, whole, &whole->argument_layouts, i, arguments->items[i]);
    for (int n = 0; n < c->ops.count; n++) {
        const pod_op *op = c->ops.items[n];
        for (int i = 0; calls_kernel(op) && i < op->results.count; i++)
            op->results.items[i]->layout = pod_needed_layout(c->chip, op, op->operands.count + i);
    }
    spread_all(c, true);
    spread_all(c, false);
}

/* A reshape that moves nothing in the most compact layout leaves the choice to others. */
static void claim_for_reshape(chooser *c, const pod_op *op)
{
    pod_tie tie = {op, op->operands.items[0], op->results.items[0]};
    if (pod_layout_is_set(tie.from->layout) || pod_layout_is_set(tie.to->layout) ||
        c->is_generated[tie.from->id] || !pod_is_tiled(c->chip, tie.from))
        return;
    pod_layout compact = pod_compact_layout(c->chip, &tie.from->type);
    if (!pod_layout_is_set(pod_carry_forward(c->chip, tie, compact)))
        claim(c, tie.from, pod_bitcast_layout(c->chip, op));
}

const bool *pod_choose_layouts(pod_arena *scratch, const pod_chip_spec *chip,
                               const pod_graph *whole, pod_graph *graph)
{
    chooser c = {.scratch = scratch,
                 .chip = chip,
                 .picks_layouts = whole->picks_layouts,
                 .ties = POD_NEW(scratch, const tie_link *, graph->value_count),
                 .is_generated = POD_NEW(scratch, bool, graph->value_count)};
    const pod_values *results = &graph->main->results;
    survey_block(&c, graph->main);
    spread_given_layouts(&c, whole, &graph->main->arguments);
    for (int n = 0; n < c.ops.count; n++)
        if (calls_kernel(c.ops.items[n]))
            claim_ports(&c, c.ops.items[n]);
    for (int i = 0; i < results->count; i++)
        claim(&c, results->items[i],
              pod_boundary_layout(chip, whole, &whole->result_layouts, i, results->items[i]));
    for (int n = 0; n < c.ops.count; n++)
        if (c.ops.items[n]->code == POD_OP_RESHAPE)
            claim_for_reshape(&c, c.ops.items[n]);
    for (int n = 0; n < c.ops.count; n++)
        claim_ports(&c, c.ops.items[n]);
    for (int takes_generated = 0; takes_generated < 2; takes_generated++)
        for (int i = 0; i < c.values.count; i++) {
            pod_value *value = c.values.items[i];
            if (!pod_layout_is_set(value->layout) && c.is_generated[value->id] == takes_generated)
                claim(&c, value, pod_compact_layout(chip, &value->type));
        }
    return c.is_generated;
}

void pod_assign_layouts(const pod_chip_spec *chip, const pod_graph *whole, pod_graph *device_graph)
{
    pod_arena *scratch = pod_arena_child(device_graph->arena);
    pod_write_copies(scratch, chip, whole, device_graph,
                     pod_choose_layouts(scratch, chip, whole, device_graph));
    pod_arena_destroy(scratch);
}
