#include "runtime/executor/prologue.h"

/* A smaller operand is made in about the time that another launch takes. */
enum { LEAST_ELEMENTS = 16 * 1024 };
enum { IN_PROLOGUE = 1, IN_REST = 2 };

/* The tables are by value id. */
struct pod_prologue_splitter {
    pod_arena *arena;
    bool *is_written;     /* by some fusion, whose name for it a prologue must not disturb */
    unsigned char *sides; /* that need it, within the fusion at hand */
};

static void mark_writes(bool *is_written, const pod_fusions *fusions)
{
    for (int f = 0; f < fusions->list.count; f++) {
        const pod_fusion *fusion = &fusions->list.items[f];
        for (int i = 0; i < fusion->writes.count; i++)
            is_written[fusion->writes.items[i]->id] = true;
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            mark_writes(is_written, &fusion->regions[r]);
        if (fusion->body)
            mark_writes(is_written, fusion->body);
    }
}

pod_prologue_splitter *pod_prologue_splitter_make(pod_arena *arena, const pod_graph *graph,
                                                  const pod_fusions *fusions)
{
    pod_prologue_splitter *s = POD_NEW(arena, pod_prologue_splitter, 1);
    *s = (pod_prologue_splitter){arena, POD_NEW(arena, bool, graph->value_count),
                                 POD_NEW(arena, unsigned char, graph->value_count)};
    mark_writes(s->is_written, fusions);
    return s;
}

/* The rest reads `operand`, and so does not need its op. */
static int sides_of(const pod_prologue_splitter *s, const pod_op *op, const pod_value *operand)
{
    int sides = 0;
    for (int i = 0; i < op->results.count; i++)
        sides |= s->sides[op->results.items[i]->id];
    return op == operand->op ? IN_PROLOGUE : sides;
}

static void find_sides(const pod_prologue_splitter *s, const pod_fusion *fusion,
                       const pod_value *operand)
{
    for (int i = 0; i < fusion->reads.count; i++)
        s->sides[fusion->reads.items[i].value->id] = 0;
    for (int i = 0; i < fusion->ops.count; i++)
        for (int r = 0; r < fusion->ops.items[i]->results.count; r++)
            s->sides[fusion->ops.items[i]->results.items[r]->id] = 0;
    for (int i = 0; i < fusion->writes.count; i++)
        s->sides[fusion->writes.items[i]->id] = IN_REST;
    for (int i = fusion->ops.count - 1; i >= 0; i--) {
        const pod_op *op = fusion->ops.items[i];
        for (int k = 0; k < op->operands.count; k++)
            s->sides[op->operands.items[k]->id] |= sides_of(s, op, operand);
    }
}

static bool is_large_map(const pod_op *op)
{
    return op->code == POD_OP_ELEMENTWISE &&
           pod_type_elements(pod_result_type(op, 0)) >= LEAST_ELEMENTS;
}

/* A prologue must have arithmetic to save, and none that the rest would have to repeat. */
static bool is_worth_splitting(const pod_prologue_splitter *s, const pod_fusion *fusion,
                               const pod_value *operand)
{
    bool saves = false;
    for (int i = 0; i < fusion->ops.count; i++) {
        int sides =
            is_large_map(fusion->ops.items[i]) ? sides_of(s, fusion->ops.items[i], operand) : 0;
        if (sides == (IN_PROLOGUE | IN_REST))
            return false;
        saves |= sides == IN_PROLOGUE;
    }
    return saves;
}

/* The ops and the reads of one side. What the fusion frees goes with the last side to need it. */
static pod_fusion *side_of(const pod_prologue_splitter *s, const pod_fusion *fusion,
                           const pod_value *operand, int side)
{
    pod_fusion *part = POD_NEW(s->arena, pod_fusion, 1);
    part->id = fusion->id;
    for (int i = 0; i < fusion->ops.count; i++)
        if (sides_of(s, fusion->ops.items[i], operand) & side)
            POD_PUSH(s->arena, &part->ops, part->op = fusion->ops.items[i]);
    for (int i = 0; i < fusion->reads.count; i++)
        if (s->sides[fusion->reads.items[i].value->id] & side)
            POD_PUSH(s->arena, &part->reads, fusion->reads.items[i]);
    for (int i = 0; i < fusion->frees.count; i++)
        if ((s->sides[fusion->frees.items[i]->id] == IN_PROLOGUE) == (side == IN_PROLOGUE))
            POD_PUSH(s->arena, &part->frees, fusion->frees.items[i]);
    return part;
}

const pod_fusion *pod_split_prologue(pod_prologue_splitter *s, const pod_fusion **fusion,
                                     pod_side side)
{
    const pod_fusion *whole = *fusion;
    pod_value *operand = whole->matmul->operands.items[side];
    if (s->is_written[operand->id] || !operand->op || operand->op->results.count != 1)
        return NULL;
    find_sides(s, whole, operand);
    if (!is_worth_splitting(s, whole, operand))
        return NULL;
    pod_fusion *prologue = side_of(s, whole, operand, IN_PROLOGUE);
    pod_fusion *rest = side_of(s, whole, operand, IN_REST);
    POD_PUSH(s->arena, &prologue->writes, operand);
    rest->matmul = whole->matmul;
    rest->writes = whole->writes;
    POD_PUSH(s->arena, &rest->reads, (pod_read){operand, pod_type_elements(&operand->type)});
    POD_PUSH(s->arena, &rest->frees, operand);
    pod_sort_frees(rest);
    *fusion = rest;
    return prologue;
}
