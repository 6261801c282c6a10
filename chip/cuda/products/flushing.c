#include "chip/cuda/products/flushing.h"

#include "base/map.h"

#include <float.h>
#include <math.h>

typedef struct facts {
    bool has_no_subnormals, only_feeds_arithmetic;
} facts;

typedef struct move {
    facts *from, *to;
} move;

struct pod_flushing {
    pod_arena *arena;
    pod_map facts; /* by the address of a value */
    POD_LIST(move) moves;
};

static facts *facts_of(pod_flushing *f, const pod_value *value, bool at_first)
{
    uintptr_t key = (uintptr_t)value;
    void **slot = pod_map_slot(f->arena, &f->facts, &key, sizeof key);
    if (!*slot)
        *slot = pod_arena_copy(f->arena, &(facts){at_first, at_first}, 1, sizeof(facts));
    return *slot;
}

static void add_move(pod_flushing *f, const pod_value *from, const pod_value *to)
{
    if (from->type.dtype == to->type.dtype)
        POD_PUSH(f->arena, &f->moves, (move){facts_of(f, from, true), facts_of(f, to, true)});
}

static void give_any_bits(pod_flushing *f, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        facts_of(f, values->items[i], true)->has_no_subnormals = false;
}

static void need_all_bits(pod_flushing *f, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        facts_of(f, values->items[i], true)->only_feeds_arithmetic = false;
}

static bool is_flushed_type(const pod_type *type)
{
    return type->dtype == POD_BF16 || type->dtype == POD_F32;
}

static bool is_on_flushed_types(const pod_op *op)
{
    return is_flushed_type(pod_operand_type(op, 0)) && is_flushed_type(pod_result_type(op, 0));
}

static bool is_arithmetic(const pod_op *op)
{
    static const bool rounds[POD_FUNCTION_COUNT] = {
        [POD_FN_ADD] = true,         [POD_FN_SUBTRACT] = true, [POD_FN_MULTIPLY] = true,
        [POD_FN_DIVIDE] = true,      [POD_FN_MAXIMUM] = true,  [POD_FN_MINIMUM] = true,
        [POD_FN_EXPONENTIAL] = true, [POD_FN_TANH] = true,     [POD_FN_LOGISTIC] = true};
    if (op->code != POD_OP_ELEMENTWISE || !is_on_flushed_types(op))
        return false;
    if (op->elementwise.function == POD_FN_CONVERT)
        return pod_operand_type(op, 0)->dtype != pod_result_type(op, 0)->dtype;
    return rounds[op->elementwise.function];
}

/* A collective that adds is one too, since a group of one device only copies. */
static bool only_moves(const pod_op *op)
{
    static const bool moves[POD_OPCODE_COUNT] = {[POD_OP_BROADCAST_IN_DIM] = true,
                                                 [POD_OP_RESHAPE] = true,
                                                 [POD_OP_TRANSPOSE] = true,
                                                 [POD_OP_REVERSE] = true,
                                                 [POD_OP_SLICE] = true,
                                                 [POD_OP_DYNAMIC_SLICE] = true,
                                                 [POD_OP_DYNAMIC_UPDATE_SLICE] = true,
                                                 [POD_OP_PAD] = true,
                                                 [POD_OP_CONCATENATE] = true,
                                                 [POD_OP_GATHER] = true,
                                                 [POD_OP_COPY] = true,
                                                 [POD_OP_COLLECTIVE] = true};
    return moves[op->code] || pod_op_applies(op, POD_FN_SELECT) ||
           pod_op_applies(op, POD_FN_NEGATE);
}

static bool gives_no_subnormals(const pod_op *op)
{
    if (op->code == POD_OP_DOT_GENERAL)
        return is_on_flushed_types(op);
    if (op->code != POD_OP_CONSTANT || op->constant.type.rank > 0 ||
        !is_flushed_type(&op->constant.type))
        return false;
    double value = pod_load_real(op->constant.type.dtype, op->constant.data, 0);
    return value == 0 || fabs(value) >= FLT_MIN;
}

static void follow_block(pod_flushing *f, const pod_block *block);

static void follow_loop(pod_flushing *f, const pod_op *loop)
{
    const pod_block *condition = loop->regions.items[0], *body = loop->regions.items[1];
    for (int i = 0; i < loop->operands.count; i++) {
        const pod_value *carried = body->arguments.items[i];
        add_move(f, loop->operands.items[i], carried);
        add_move(f, carried, condition->arguments.items[i]);
    }
    follow_block(f, condition);
    follow_block(f, body);
    for (int i = 0; i < loop->operands.count; i++) {
        add_move(f, body->results.items[i], body->arguments.items[i]);
        add_move(f, body->arguments.items[i], loop->results.items[i]);
    }
}

static void follow_closed_block(pod_flushing *f, const pod_block *block)
{
    give_any_bits(f, &block->arguments);
    follow_block(f, block);
    need_all_bits(f, &block->results);
}

static void follow_op(pod_flushing *f, const pod_op *op)
{
    for (int r = 0; r < op->results.count; r++)
        facts_of(f, op->results.items[r], true);
    if (op->code == POD_OP_WHILE) {
        follow_loop(f, op);
    } else if (op->code == POD_OP_OPTIMIZATION_BARRIER) {
        for (int i = 0; i < op->operands.count; i++)
            add_move(f, op->operands.items[i], op->results.items[i]);
    } else if (op->results.count == 1 && only_moves(op)) {
        for (int i = 0; i < op->operands.count; i++)
            add_move(f, op->operands.items[i], op->results.items[0]);
    } else if (!is_arithmetic(op)) {
        need_all_bits(f, &op->operands);
        if (!gives_no_subnormals(op))
            give_any_bits(f, &op->results);
        for (int r = 0; r < op->regions.count; r++)
            follow_closed_block(f, op->regions.items[r]);
    }
}

static void follow_block(pod_flushing *f, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++)
        follow_op(f, block->ops.items[i]);
}

/* Gives whether that changes the fact. */
static bool rest_on(bool *fact, bool premise)
{
    bool falls = *fact && !premise;
    *fact &= premise;
    return falls;
}

pod_flushing *pod_find_flushing(pod_arena *arena, const pod_block *main)
{
    pod_flushing *f = POD_NEW(arena, pod_flushing, 1);
    *f = (pod_flushing){.arena = arena};
    follow_closed_block(f, main);
    for (bool changes = true; changes;) {
        changes = false;
        for (int i = 0; i < f->moves.count; i++) {
            move next = f->moves.items[i], last = f->moves.items[f->moves.count - 1 - i];
            changes |= rest_on(&next.to->has_no_subnormals, next.from->has_no_subnormals);
            changes |= rest_on(&last.from->only_feeds_arithmetic, last.to->only_feeds_arithmetic);
        }
    }
    return f;
}

bool pod_has_no_subnormals(pod_flushing *flushing, const pod_value *value)
{
    return flushing && facts_of(flushing, value, false)->has_no_subnormals;
}

bool pod_only_feeds_arithmetic(pod_flushing *flushing, const pod_value *value)
{
    return flushing && facts_of(flushing, value, false)->only_feeds_arithmetic;
}
