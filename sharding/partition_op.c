/* Partitions one op by its sharding rule: chooses a strategy, reshards the operands for it, emits
 * the op on shards, and reshards the results. */
#include "sharding/local.h"
#include "sharding/partitioner.h"
#include "sharding/unreduced.h"

/* For each result, the sharding that it should end in, or NULL if any will do. */
static const pod_spec **goals_of(const pod_partitioner *p, pod_arena *arena, const pod_op *op,
                                 const pod_spec *wanted)
{
    const pod_spec **goals = POD_NEW(arena, const pod_spec *, op->results.count);
    for (int i = 0; i < op->results.count; i++) {
        goals[i] = wanted;
        const pod_value *result = op->results.items[i];
        if (!wanted && result->spec) {
            pod_spec plain = pod_declared_spec(p, result, result->spec).spec;
            plain.unreduced = p->unreduced[result->id];
            goals[i] = pod_arena_copy(arena, &plain, 1, sizeof plain);
        }
    }
    return goals;
}

static pod_factor_axes choose(pod_partitioner *p, pod_arena *arena, const pod_op *op,
                              pod_rule *rule, const pod_spec *const *goals)
{
    pod_spec_list *specs = POD_NEW(arena, pod_spec_list, pod_tensor_count(op));
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        pod_settle_if_partial(p, operand);
        if (p->terms[operand->id])
            POD_PUSH(arena, &specs[i], &p->terms[operand->id]->sharding.spec);
        else if (!p->is_generated[operand->id])
            specs[i] = pod_shards_at_hand(&p->shards, arena, operand);
    }
    for (int i = 0; i < op->results.count; i++)
        if (goals[i])
            POD_PUSH(arena, &specs[op->operands.count + i], goals[i]);
    return pod_choose_strategy(arena, &p->costs, op, specs, pod_axes_kept_unreduced(p, op), rule);
}

/* With `stay_partial`, those that are partial sums are taken as they lie. */
static pod_values fetch_operands(pod_partitioner *p, pod_arena *arena, const pod_op *op,
                                 const pod_partial_spec *shardings, bool stay_partial)
{
    const char *purpose = pod_format(arena, "for %s", pod_op_name(op));
    unsigned declared = pod_axes_kept_unreduced(p, op);
    pod_values shards = {0};
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        const pod_unsettled *partial = stay_partial ? p->partials[operand->id] : NULL;
        pod_partial_spec sharding = {.spec = shardings[i].spec};
        if (declared && pod_runs_on_terms(op, i, p->unreduced))
            sharding.unreduced = declared;
        pod_value *shard =
            partial ? partial->shard : pod_fetch_terms(p, operand, &sharding, purpose);
        POD_PUSH(arena, &shards, shard);
    }
    return shards;
}

void pod_partition_by_rule(pod_partitioner *p, const pod_op *op, const pod_spec *wanted)
{
    pod_arena *arena = pod_arena_child(p->shards.scratch);
    const pod_spec **goals = goals_of(p, arena, op, wanted);
    pod_rule rule = pod_rule_of(arena, op);
    pod_factor_axes strategy = {0};
    unsigned unreduced =
        pod_axes_kept_unreduced(p, op) ? 0 : pod_keep_partial(p, op, &rule, &strategy);
    if (!unreduced)
        strategy = choose(p, arena, op, &rule, goals);
    pod_partial_spec *shardings = POD_NEW(arena, pod_partial_spec, pod_tensor_count(op));
    for (int t = 0; t < pod_tensor_count(op); t++)
        pod_strategy_spec(p->mesh, op, &rule, &strategy, t, &shardings[t]);

    pod_local local = {.partitioner = p,
                       .shards = &p->shards,
                       .builder = &p->shards.builder,
                       .mesh = p->mesh,
                       .op = op,
                       .rule = &rule,
                       .shardings = shardings,
                       .draft = *op,
                       .results = POD_NEW(arena, pod_value *, op->results.count)};
    local.draft.operands = fetch_operands(p, arena, op, shardings, unreduced != 0);
    local.draft.regions = pod_partition_scalar_regions(p, op);
    pod_run_locally(&local);

    for (int i = 0; i < op->results.count; i++) {
        const pod_value *result = op->results.items[i];
        pod_unsettled made = {local.results[i], shardings[op->operands.count + i]};
        made.sharding.unreduced |= unreduced | pod_axes_kept_unreduced(p, op);
        if (made.sharding.unreduced && rule.reducer == POD_FN_ADD && p->is_summand[result->id] &&
            !p->unreduced[result->id])
            p->partials[result->id] = pod_arena_copy(p->shards.scratch, &made, 1, sizeof made);
        else
            pod_partition_settle(p, result, made, goals[i]);
    }
    pod_arena_destroy(arena);
}
