#include "program/trips.h"

#include "base/units.h"
#include "program/rewrite.h"

#include <stdlib.h>

/* Counters beyond this are not followed, so that no sum of two overflows. */
#define MOST_COUNT (INT64_C(1) << 61)

static bool keeps_integer(const pod_op *op)
{
    if (!pod_op_applies(op, POD_FN_CONVERT))
        return op->code == POD_OP_RESHAPE || op->code == POD_OP_BROADCAST_IN_DIM ||
               op->code == POD_OP_SHARDING_CONSTRAINT;
    const pod_dtype_info *from = &pod_dtypes[pod_operand_type(op, 0)->dtype];
    const pod_dtype_info *to = &pod_dtypes[pod_result_type(op, 0)->dtype];
    return from->kind == to->kind && from->bits <= to->bits;
}

/* Looks through the ops that leave one integer as it is. */
static const pod_value *origin_of(const pod_value *value)
{
    while (value->op && keeps_integer(value->op))
        value = value->op->operands.items[0];
    return value;
}

/* Which of the block's arguments the value is, or -1. */
static int slot_of(const pod_block *block, const pod_value *value)
{
    value = origin_of(value);
    for (int i = 0; !value->op && i < block->arguments.count; i++)
        if (block->arguments.items[i] == value)
            return i;
    return -1;
}

static bool find_integer(const pod_known_integers *known, const pod_value *value, int64_t *out)
{
    const pod_op *op = origin_of(value)->op;
    if (!op || op->code != POD_OP_CONSTANT)
        return known && (known->find(known->context, value, out) ||
                         known->find(known->context, origin_of(value), out));
    if (!pod_dtype_is_integer(op->constant.type.dtype) ||
        pod_type_elements(&op->constant.type) != 1)
        return false;
    *out = pod_load_integer(op->constant.type.dtype, op->constant.data, 0);
    return true;
}

/* Whether a value seen in `block` is a constant, or one that the loop carries unchanged. */
static bool find_constant(const pod_op *loop, const pod_known_integers *known,
                          const pod_block *block, const pod_value *value, int64_t *out)
{
    const pod_block *body = loop->regions.items[1];
    int slot = slot_of(block, value);
    if (slot >= 0 && slot_of(body, body->results.items[slot]) == slot)
        value = loop->operands.items[slot];
    return find_integer(known, value, out) && *out < MOST_COUNT &&
           *out >= (value->type.dtype == POD_U64 ? 0 : -MOST_COUNT);
}

bool pod_find_loop_step(const pod_op *loop, const pod_known_integers *known, int slot, int64_t *out)
{
    const pod_block *body = loop->regions.items[1];
    const pod_op *op = origin_of(body->results.items[slot])->op;
    bool adds = pod_op_applies(op, POD_FN_ADD);
    if (!adds && !pod_op_applies(op, POD_FN_SUBTRACT))
        return false;
    const pod_value *left = op->operands.items[0], *right = op->operands.items[1];
    if (slot_of(body, left) != slot)
        return adds && slot_of(body, right) == slot && find_constant(loop, known, body, left, out);
    if (!find_constant(loop, known, body, right, out))
        return false;
    *out = adds ? *out : -*out;
    return true;
}

/* How many of 0, step, 2 step, ... stand in this relation to `distance` before one does not. */
static int64_t count_trips(pod_comparison comparison, int64_t distance, int64_t step)
{
    switch (comparison) {
    case POD_LT:
        if (distance <= 0)
            return 0;
        return step > 0 ? pod_ceil_div(distance, step) : POD_UNKNOWN_TRIPS;
    case POD_LE:
        return count_trips(POD_LT, distance + 1, step);
    case POD_GT:
        return count_trips(POD_LT, -distance, -step);
    case POD_GE:
        return count_trips(POD_LE, -distance, -step);
    case POD_EQ:
        if (distance != 0)
            return 0;
        return step != 0 ? 1 : POD_UNKNOWN_TRIPS;
    case POD_NE:
        if (distance == 0)
            return 0;
        if (step != 0 && distance % step == 0 && distance / step > 0)
            return distance / step;
    }
    return POD_UNKNOWN_TRIPS;
}

static bool can_hold(pod_dtype dtype, int64_t value)
{
    int64_t stored;
    pod_store_integer(dtype, &stored, 0, value);
    return pod_load_integer(dtype, &stored, 0) == value && (dtype != POD_U64 || value >= 0);
}

int64_t pod_trip_count_given(const pod_op *loop, const pod_known_integers *known)
{
    static const pod_comparison mirrored[] = {
        [POD_EQ] = POD_EQ, [POD_NE] = POD_NE, [POD_GE] = POD_LE,
        [POD_GT] = POD_LT, [POD_LE] = POD_GE, [POD_LT] = POD_GT};
    const pod_block *condition = loop->regions.items[0];
    const pod_op *test = origin_of(condition->results.items[0])->op;
    for (int side = 0; side < 2 && pod_op_applies(test, POD_FN_COMPARE); side++) {
        const pod_value *counter = test->operands.items[side],
                        *limit = test->operands.items[1 - side];
        int slot = slot_of(condition, counter);
        int64_t start, bound, step;
        if (slot < 0 ||
            !find_constant(loop, known, condition, loop->operands.items[slot], &start) ||
            !find_constant(loop, known, condition, limit, &bound) ||
            !pod_find_loop_step(loop, known, slot, &step))
            continue;
        pod_comparison comparison = test->elementwise.comparison;
        int64_t trips = count_trips(side ? mirrored[comparison] : comparison, bound - start, step);
        /* A counter that wraps around on its last step would go on. */
        if (trips >= 0 && can_hold(loop->operands.items[slot]->type.dtype, start + trips * step))
            return trips;
    }
    return POD_UNKNOWN_TRIPS;
}

int64_t pod_trip_count(const pod_op *loop)
{
    return pod_trip_count_given(loop, NULL);
}

/* An integer that changes by the same amount on each trip, on the first trip and on the last. */
typedef struct progression {
    int64_t first, last;
} progression;

/* Follows a value of the body to a counter, through sums and differences with constants. */
static bool find_progression(const pod_op *loop, int64_t trips, const pod_value *value,
                             progression *out)
{
    const pod_block *body = loop->regions.items[1];
    const pod_op *op = origin_of(value)->op;
    int slot = slot_of(body, value), sign = pod_op_applies(op, POD_FN_SUBTRACT) ? -1 : 1;
    bool is_sum = sign < 0 || pod_op_applies(op, POD_FN_ADD);
    int64_t fixed, step;
    progression other;
    if (slot >= 0) {
        if (!find_constant(loop, NULL, body, loop->operands.items[slot], &fixed) ||
            !pod_find_loop_step(loop, NULL, slot, &step) || (step != 1 && step != -1))
            return false;
        *out = (progression){fixed, fixed + (trips - 1) * step};
    } else if (is_sum && find_constant(loop, NULL, body, op->operands.items[0], &fixed) &&
               find_progression(loop, trips, op->operands.items[1], &other)) {
        *out = (progression){fixed + sign * other.first, fixed + sign * other.last};
    } else if (is_sum && find_constant(loop, NULL, body, op->operands.items[1], &fixed) &&
               find_progression(loop, trips, op->operands.items[0], &other)) {
        *out = (progression){other.first + sign * fixed, other.last + sign * fixed};
    } else {
        return false;
    }
    pod_dtype dtype = origin_of(value)->type.dtype;
    return llabs(out->first) < MOST_COUNT && can_hold(dtype, out->first) &&
           can_hold(dtype, out->last);
}

bool pod_loop_overwrites(const pod_op *loop, int slot, const int *uses)
{
    const pod_block *condition = loop->regions.items[0], *body = loop->regions.items[1];
    const pod_value *before = body->arguments.items[slot], *after = body->results.items[slot];
    const pod_op *update = after->op;
    if (!update || update->code != POD_OP_DYNAMIC_UPDATE_SLICE || before->type.rank == 0 ||
        update->operands.items[0] != before || uses[before->id] != 1 || uses[after->id] != 1 ||
        uses[condition->arguments.items[slot]->id] != 0)
        return false;
    pod_type slice = before->type;
    slice.dims[0] = 1;
    int64_t trips = pod_trip_count(loop);
    progression index;
    return trips == before->type.dims[0] && pod_type_equal(&slice, pod_operand_type(update, 1)) &&
           find_progression(loop, trips, update->operands.items[2], &index) &&
           pod_min(index.first, index.last) == 0;
}

static void mark(bool *marks, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        marks[values->items[i]->id] = true;
}

static void mark_inputs(pod_op *op, void *marks)
{
    mark(marks, &op->operands);
    for (int r = 0; r < op->regions.count; r++)
        mark(marks, &op->regions.items[r]->results);
}

/* Marks all that the block's marked values are made from. */
static void mark_sources(bool *marks, const pod_block *block)
{
    for (int i = block->ops.count - 1; i >= 0; i--) {
        pod_op *op = block->ops.items[i];
        bool is_needed = false;
        for (int r = 0; r < op->results.count; r++)
            is_needed |= marks[op->results.items[r]->id];
        if (!is_needed)
            continue;
        mark_inputs(op, marks);
        for (int r = 0; r < op->regions.count; r++)
            pod_walk(op->regions.items[r], mark_inputs, marks);
    }
}

void pod_mark_deciding(bool *marks, const pod_op *loop)
{
    const pod_block *condition = loop->regions.items[0], *body = loop->regions.items[1];
    mark(marks, &condition->results);
    mark_sources(marks, condition);
    for (bool has_grown = true; has_grown; mark_sources(marks, body)) {
        has_grown = false;
        for (int i = 0; i < loop->results.count; i++) {
            bool *decides = &marks[loop->results.items[i]->id];
            if (!*decides &&
                (marks[condition->arguments.items[i]->id] || marks[body->arguments.items[i]->id]))
                has_grown = *decides = marks[body->results.items[i]->id] = true;
        }
    }
}

bool pod_loop_may_repeat(const pod_op *loop)
{
    int64_t trips = pod_trip_count(loop);
    return trips == POD_UNKNOWN_TRIPS || trips > 1;
}
