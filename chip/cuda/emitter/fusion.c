/* Plans a fusion. Most ops only become nodes, which are computed by whichever kernel needs them. An
 * op with kernels of its own stores its results. What is still unwritten at the end goes into
 * loops. */
#include "chip/cuda/emitter/emitter.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/region.h"
#include "program/rewrite.h"

#include <assert.h>

/* Each element of a fused concatenate computes one of every operand. */
enum { FEW_PIECES = 4, MOST_PIECES = 128, SMALL_ELEMENTS = 1 << 20 };

typedef struct planning {
    pod_cuda_emitter e;
    const pod_fusion *fusion;
    pod_map nodes; /* by the id of a value */
} planning;

static void **slot_of(planning *f, const pod_value *value)
{
    return pod_map_slot(f->e.arena, &f->nodes, &value->id, sizeof value->id);
}

static void set_node(planning *f, const pod_value *value, pod_cuda_node *node)
{
    *slot_of(f, value) = node;
    for (int i = 0; i < f->e.writes.count; i++)
        if (f->fusion->writes.items[i] == value)
            f->e.writes.items[i].node = node;
}

static int add_buffer(pod_cuda_planner *p, pod_cuda_buffer_kind kind, int index,
                      const pod_value *value)
{
    POD_PUSH(p->arena, &p->plan.buffers,
             (pod_cuda_buffer){kind, index, pod_type_bytes(&value->type), NULL});
    return p->plan.buffers.count - 1;
}

/* Buffer i is read i. */
static void add_buffers(planning *f)
{
    const pod_fusion *fusion = f->fusion;
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_value *read = fusion->reads.items[i].value;
        set_node(
            f, read,
            pod_cuda_stored_node(
                &f->e, (pod_cuda_array){read->type, add_buffer(f->e.p, POD_CUDA_READ, i, read)}));
    }
    for (int i = 0; i < fusion->writes.count; i++)
        POD_PUSH(f->e.arena, &f->e.writes,
                 (pod_cuda_output){
                     .buffer = add_buffer(f->e.p, POD_CUDA_WRITE, i, fusion->writes.items[i])});
}

static bool only_renames(const pod_op *op)
{
    return op->code == POD_OP_TRANSFER || op->code == POD_OP_OPTIMIZATION_BARRIER ||
           op->code == POD_OP_SHARDING_CONSTRAINT || pod_keeps_order(op);
}

static bool is_renaming_of(const pod_value *value, const pod_value *original)
{
    while (value != original && value->op && value->op->operands.count == 1 &&
           only_renames(value->op))
        value = value->op->operands.items[0];
    return value == original;
}

/* A result goes straight into a write that is the result in any shape. */
static pod_cuda_array array_for(planning *f, const pod_value *result)
{
    for (int i = 0; i < f->e.writes.count; i++)
        if (is_renaming_of(f->fusion->writes.items[i], result)) {
            f->e.writes.items[i].is_done = true;
            return (pod_cuda_array){result->type, f->e.writes.items[i].buffer};
        }
    return pod_cuda_temporary(f->e.p, result->type);
}

static bool can_overwrite(const planning *f, int buffer)
{
    const pod_fusion *fusion = f->fusion;
    if (buffer < 0 || buffer >= fusion->reads.count)
        return false;
    const pod_value *read = fusion->reads.items[buffer].value, *write = fusion->writes.items[0];
    return read->type.dtype == write->type.dtype &&
           pod_type_bytes(&read->type) == pod_type_bytes(&write->type) &&
           pod_is_last_use(fusion, read);
}

/* Computes all else that needs the updated array, before that changes. Gives false if the update
 * itself needs all of it. */
static bool finish_with_updated(planning *f, const pod_op *op, pod_cuda_node **operands)
{
    pod_cuda_emitter *e = &f->e;
    int updated = operands[0]->buffer;
    for (int i = 1; i < op->operands.count; i++) {
        if (operands[i]->buffer == updated)
            return false;
        if (pod_cuda_loads_from(e, operands[i], updated))
            pod_cuda_materialise(e, operands[i]);
    }
    for (pod_cuda_output *write = e->writes.items; write < e->writes.items + e->writes.count;
         write++)
        if (!write->is_done && pod_cuda_loads_from(e, write->node, updated))
            pod_cuda_emit_loop(e, &write, 1, NULL, NULL);
    return true;
}

static void begin_update(planning *f, const pod_op *op, pod_cuda_node **operands,
                         const pod_cuda_array *results)
{
    bool is_in_place = op == f->fusion->op && pod_is_update(op) &&
                       can_overwrite(f, operands[0]->buffer) &&
                       finish_with_updated(f, op, operands);
    for (int i = 0; i < op->results.count; i++) {
        /* A call that may be skipped must write nothing else. */
        pod_cuda_emitter alone = {.p = f->e.p, .arena = f->e.arena};
        pod_cuda_emit_copy(&alone, operands[i], results[i].buffer)->is_skipped_in_place =
            is_in_place;
    }
    if (is_in_place)
        f->e.p->plan.overwritten = operands[0]->buffer;
}

static pod_cuda_hero *hero_of(const pod_op *op)
{
    int pieces = op->operands.count;
    switch (op->code) {
    case POD_OP_REDUCE:
        return pod_cuda_emit_reduce;
    case POD_OP_SCATTER:
        return pod_cuda_emit_scatter;
    case POD_OP_DYNAMIC_UPDATE_SLICE:
        return pod_cuda_emit_update_slice;
    case POD_OP_CONCATENATE:
        return pieces > MOST_PIECES ||
                       (pieces > FEW_PIECES &&
                        pieces * pod_type_elements(pod_result_type(op, 0)) > SMALL_ELEMENTS)
                   ? pod_cuda_emit_concatenate
                   : NULL;
    default:
        return NULL;
    }
}

static void lower(planning *f, const pod_op *op, pod_cuda_node **operands,
                  const pod_cuda_array *results)
{
    pod_cuda_array *arrays = POD_NEW(f->e.arena, pod_cuda_array, op->operands.count);
    for (int i = 0; i < op->operands.count; i++) {
        pod_cuda_materialise(&f->e, operands[i]);
        arrays[i] = (pod_cuda_array){*pod_operand_type(op, i), operands[i]->buffer};
    }
    pod_cuda_lowering_of(op)(f->e.p, op, arrays, results);
}

static void add_stored_op(planning *f, const pod_op *op, pod_cuda_node **operands)
{
    pod_cuda_array *results = POD_NEW(f->e.arena, pod_cuda_array, op->results.count);
    for (int i = 0; i < op->results.count; i++)
        results[i] = array_for(f, op->results.items[i]);
    if (pod_type_elements(&results->type) > 0) {
        if (op->code == POD_OP_SCATTER || op->code == POD_OP_DYNAMIC_UPDATE_SLICE)
            begin_update(f, op, operands, results);
        if (hero_of(op))
            hero_of(op)(&f->e, op, operands, results);
        else
            lower(f, op, operands, results);
    }
    for (int i = 0; i < op->results.count; i++)
        set_node(f, op->results.items[i], pod_cuda_stored_node(&f->e, results[i]));
}

static void add_op(planning *f, const pod_op *op)
{
    pod_cuda_node **operands = POD_NEW(f->e.arena, pod_cuda_node *, op->operands.count);
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = *slot_of(f, op->operands.items[i]);
    if (only_renames(op))
        for (int i = 0; i < op->results.count; i++)
            set_node(f, op->results.items[i], operands[i]);
    else if (hero_of(op) || pod_cuda_lowering_of(op))
        add_stored_op(f, op, operands);
    else
        set_node(f, op->results.items[0], pod_cuda_op_node(&f->e, op, operands));
}

/* The last loop may store each element where it has just loaded one. */
static int find_overwritten(const planning *f)
{
    for (int read = 0; read < f->fusion->reads.count; read++) {
        bool may = can_overwrite(f, read);
        for (int i = 0; i < f->e.reindexed_buffers.count; i++)
            may &= f->e.reindexed_buffers.items[i] != read;
        if (may)
            return read;
    }
    return -1;
}

static void write_the_rest(planning *f)
{
    pod_cuda_emitter *e = &f->e;
    const pod_cuda_output *first = e->writes.items;
    assert(first);
    bool ends_in_loop = !first->is_done && first->node->elements > 0;
    for (int i = 1; i < e->writes.count; i++)
        if (e->writes.items[i].node->elements != first->node->elements)
            pod_cuda_emit_writes(e, e->writes.items[i].node->elements, NULL, NULL, NULL);
    pod_cuda_emit_writes(e, first->node->elements, NULL, NULL, NULL);
    if (ends_in_loop)
        e->p->plan.overwritten = find_overwritten(f);
}

/* A run refuses such a region earlier, but --dump gets here. */
static void require_scalar_regions(pod_arena *arena, const pod_op *op)
{
    for (int i = 0; i < op->regions.count; i++) {
        if (pod_cuda_is_scalar_region(arena, op->regions.items[i]))
            continue;
        pod_error cause;
        pod_error_set(&cause,
                      "%s has no kernel: a scalar region may use only its arguments, constants and "
                      "elementwise ops on them",
                      pod_op_label(arena, op));
        pod_arena_fail(arena, &cause);
    }
}

static bool is_the_runtimes(const pod_op *op)
{
    return op->results.count == 0 || op->code == POD_OP_COLLECTIVE || pod_is_host_transfer(op) ||
           pod_runs_blocks(op);
}

pod_cuda_plan pod_cuda_plan_fusion(pod_cuda_planner *p, const pod_fusion *fusion)
{
    p->plan = (pod_cuda_plan){.overwritten = -1};
    if (is_the_runtimes(fusion->op) || pod_cuda_is_blank(fusion))
        return p->plan;
    planning f = {.e = {.p = p, .arena = p->arena}, .fusion = fusion};
    add_buffers(&f);
    for (int i = 0; i < fusion->ops.count; i++)
        require_scalar_regions(p->arena, fusion->ops.items[i]);
    for (int i = 0; i < fusion->ops.count; i++)
        add_op(&f, fusion->ops.items[i]);
    write_the_rest(&f);
    return p->plan;
}
