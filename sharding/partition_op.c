/* One op by its rule: choose a strategy, bring the operands to it, run, and settle the results. */
#include "sharding/local.h"
#include "sharding/partitioner.h"

void pod_partition_settle(pod_partitioner *p, const pod_value *value, pod_unsettled made,
                          const pod_spec *wanted)
{
    pod_spec to = wanted ? *wanted : made.layout.spec;
    bool is_asked = value->spec && !value->spec->open_dims;
    made.shard->name = value->name;
    pod_value *shard = pod_shards_move(&p->shards, value, made.shard, made.layout, &to,
                                       is_asked ? "as asked" : "for the ops that use it");
    pod_shards_define(&p->shards, value, &to, shard);
    if (!made.layout.unreduced && shard != made.shard)
        pod_shards_define(&p->shards, value, &made.layout.spec, made.shard);
    bool was_whole = !made.layout.unreduced && !pod_spec_mask(&made.layout.spec);
    if ((was_whole || !pod_spec_mask(&to)) && !p->shards.scope->is_private &&
        !p->is_generated[value->id])
        pod_warn_of_replication(&p->shards.warnings, &p->shards.builder, value);
}

static const pod_spec *wanted_spec(const pod_partitioner *p, pod_arena *arena,
                                   const pod_value *value)
{
    pod_spec plain = pod_plain_spec(p->mesh, value->spec);
    return value->spec ? pod_arena_copy(arena, &plain, 1, sizeof plain) : NULL;
}

/* ---- Partial sums that are added to one another need one collective between them */

/* Whether the operand only scales the other one, which may then be a partial sum. */
static bool is_scale(const pod_op *op, const pod_value *operand)
{
    return pod_op_applies(op, POD_FN_MULTIPLY) && operand->type.rank == 0 &&
           op->results.items[0]->type.rank > 0;
}

static bool is_linear(const pod_op *op)
{
    return op->code == POD_OP_RESHAPE || op->code == POD_OP_TRANSPOSE ||
           pod_op_applies(op, POD_FN_NEGATE) ||
           (op->operands.count == 2 && is_scale(op, op->operands.items[1]));
}

void pod_find_summands(pod_partitioner *p, const pod_block *block)
{
    for (int i = block->ops.count - 1; i >= 0; i--) {
        const pod_op *op = block->ops.items[i];
        if (op->results.count != 1 || p->is_generated[op->results.items[0]->id])
            continue;
        if (!pod_op_applies(op, POD_FN_ADD) && !pod_op_applies(op, POD_FN_SUBTRACT) &&
            op->code != POD_OP_SHARDING_CONSTRAINT &&
            !(is_linear(op) && p->is_summand[op->results.items[0]->id]))
            continue;
        for (int k = 0; k < op->operands.count; k++) {
            const pod_value *operand = op->operands.items[k];
            p->is_summand[operand->id] = p->uses[operand->id] == 1 && !is_scale(op, operand);
        }
    }
}

/* If all operands are partial sums that lie alike, and the op can run on them as they lie, gives
 * their unreduced axes and the strategy that does so. */
static unsigned keep_partial(const pod_partitioner *p, const pod_op *op, const pod_rule *rule,
                             pod_factor_axes *strategy)
{
    const pod_layout *layout = NULL;
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        const pod_unsettled *partial = p->partials[operand->id];
        if (is_scale(op, operand))
            continue;
        if (!partial || (layout && (layout->unreduced != partial->layout.unreduced ||
                                    !pod_spec_equal(&layout->spec, &partial->layout.spec))))
            return 0;
        layout = &partial->layout;
        for (int d = 0; d < operand->type.rank; d++)
            if (pod_rule_split(p->mesh, rule, rule->dims[i][d], &layout->spec.dims[d], strategy) <
                layout->spec.dims[d].count)
                return 0;
    }
    pod_layout result;
    return layout && pod_strategy_layout(p->mesh, op, rule, strategy, op->operands.count, &result)
               ? layout->unreduced
               : 0;
}

static void settle_if_partial(pod_partitioner *p, pod_arena *arena, const pod_value *value)
{
    if (!p->partials[value->id])
        return;
    const char *location = p->shards.builder.location;
    p->shards.builder.location = value->op->location;
    pod_partition_settle(p, value, *p->partials[value->id], wanted_spec(p, arena, value));
    p->partials[value->id] = NULL;
    p->shards.builder.location = location;
}

/* A partial sum goes straight to the sharding that is asked for, so that it can be scattered. */
void pod_partition_constraint(pod_partitioner *p, const pod_op *op)
{
    const pod_value *operand = op->operands.items[0], *result = op->results.items[0];
    pod_spec spec = pod_plain_spec(p->mesh, result->spec);
    p->partials[result->id] = p->partials[operand->id];
    if (!p->partials[result->id])
        pod_shards_alias(&p->shards, result, pod_partition_fetch(p, operand, &spec, "as asked"));
    else if (!p->is_summand[result->id])
        settle_if_partial(p, p->shards.scratch, result);
}

/* ---- The op itself */

static pod_factor_axes choose(pod_partitioner *p, pod_arena *arena, const pod_op *op,
                              const pod_rule *rule, const pod_spec *const *wanted)
{
    pod_spec_list *specs = POD_NEW(arena, pod_spec_list, op->operands.count + op->results.count);
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        settle_if_partial(p, arena, operand);
        if (!p->is_generated[operand->id])
            specs[i] = pod_shards_at_hand(&p->shards, arena, operand);
    }
    for (int i = 0; i < op->results.count; i++)
        if (wanted[i])
            POD_PUSH(arena, &specs[op->operands.count + i], wanted[i]);
    return pod_choose_strategy(p->mesh, op, rule, specs);
}

void pod_partition_by_rule(pod_partitioner *p, const pod_op *op, const pod_spec *wanted)
{
    pod_arena *arena = pod_arena_child(p->shards.scratch);
    int operand_count = op->operands.count, result_count = op->results.count;
    const pod_spec **goals = POD_NEW(arena, const pod_spec *, result_count);
    for (int i = 0; i < result_count; i++)
        goals[i] = wanted ? wanted : wanted_spec(p, arena, op->results.items[i]);
    pod_rule rule = pod_rule_of(arena, op);
    pod_factor_axes strategy = {0};
    unsigned unreduced = keep_partial(p, op, &rule, &strategy);
    if (!unreduced)
        strategy = choose(p, arena, op, &rule, goals);
    pod_layout *layouts = POD_NEW(arena, pod_layout, operand_count + result_count);
    for (int t = 0; t < operand_count + result_count; t++)
        pod_strategy_layout(p->mesh, op, &rule, &strategy, t, &layouts[t]);

    pod_local local = {&p->shards, op,  &rule,
                       layouts,    *op, POD_NEW(arena, pod_value *, result_count)};
    const char *purpose = pod_format(arena, "for %s", pod_op_name(op));
    local.draft.operands.items = POD_NEW(arena, pod_value *, operand_count);
    for (int i = 0; i < operand_count; i++) {
        const pod_value *operand = op->operands.items[i];
        local.draft.operands.items[i] =
            unreduced && p->partials[operand->id]
                ? p->partials[operand->id]->shard
                : pod_partition_fetch(p, operand, &layouts[i].spec, purpose);
    }
    memset(&local.draft.regions, 0, sizeof local.draft.regions);
    for (int i = 0; i < op->regions.count; i++)
        POD_PUSH(p->shards.builder.graph->arena, &local.draft.regions,
                 pod_partition_scalar_region(p, op->regions.items[i]));
    pod_run_locally(&local);

    for (int i = 0; i < result_count; i++) {
        const pod_value *result = op->results.items[i];
        pod_unsettled made = {local.results[i], layouts[operand_count + i]};
        made.layout.unreduced |= unreduced;
        if (made.layout.unreduced && rule.reducer == POD_FN_ADD && p->is_summand[result->id])
            p->partials[result->id] = pod_arena_copy(p->shards.scratch, &made, 1, sizeof made);
        else
            pod_partition_settle(p, result, made, goals[i]);
    }
    pod_arena_destroy(arena);
}
