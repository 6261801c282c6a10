#include "sharding/rule.h"

static void dot_rule(const pod_op *op, pod_rule *rule)
{
    const pod_dot *dot = &op->dot;
    int *result = rule->factor_of[2], rank = 0;
    for (int i = 0; i < dot->batch[POD_LHS].count; i++)
        result[rank++] = rule->factor_of[POD_LHS][dot->batch[POD_LHS].at[i]] =
            rule->factor_of[POD_RHS][dot->batch[POD_RHS].at[i]] = rule->factor_count++;
    for (pod_side side = POD_LHS; side <= POD_RHS; side++) {
        pod_dims free = pod_dot_free_dims(dot, side, op->operands.items[side]->type.rank);
        for (int i = 0; i < free.count; i++)
            result[rank++] = rule->factor_of[side][free.at[i]] = rule->factor_count++;
    }
    for (int i = 0; i < dot->contracting[POD_LHS].count; i++) {
        rule->is_summed[rule->factor_count] = true;
        rule->factor_of[POD_LHS][dot->contracting[POD_LHS].at[i]] =
            rule->factor_of[POD_RHS][dot->contracting[POD_RHS].at[i]] = rule->factor_count++;
    }
}

static void elementwise_rule(const pod_op *op, pod_rule *rule)
{
    rule->factor_count = op->results.items[0]->type.rank;
    for (int t = 0; t <= op->operands.count; t++)
        for (int d = 0; d < rule->factor_count; d++)
            rule->factor_of[t][d] = d;
}

static void transpose_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < op->dims.count; d++)
        rule->factor_of[1][d] = rule->factor_of[0][op->dims.at[d]] = rule->factor_count++;
}

static void sum_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0, kept = 0; d < op->operands.items[0]->type.rank; d++) {
        rule->factor_of[0][d] = rule->factor_count++;
        rule->is_summed[d] = pod_dims_find(&op->dims, d) >= 0;
        if (!rule->is_summed[d])
            rule->factor_of[2][kept++] = d;
    }
}

pod_rule pod_rule_of(pod_arena *arena, const pod_op *op)
{
    static void (*const rules[POD_OPCODE_COUNT])(const pod_op *, pod_rule *) = {
        [POD_OP_DOT_GENERAL] = dot_rule,
        [POD_OP_ELEMENTWISE] = elementwise_rule,
        [POD_OP_SHARDING_CONSTRAINT] = elementwise_rule,
        [POD_OP_TRANSPOSE] = transpose_rule,
        [POD_OP_REDUCE] = sum_rule,
    };
    int tensor_count = op->operands.count + op->results.count;
    pod_rule rule = {.factor_of = pod_arena_alloc(arena, tensor_count, sizeof *rule.factor_of)};
    for (int t = 0; t < tensor_count; t++)
        for (int d = 0; d < POD_MAX_RANK; d++)
            rule.factor_of[t][d] = POD_STAYS_WHOLE;
    if (rules[op->code])
        rules[op->code](op, &rule);
    return rule;
}
