#include "sharding/strategy.h"

#include <math.h>

enum { MOST_OPTIONS = 16 };

/* The prefixes of the axes that a factor has in any operand or result. */
typedef struct options {
    int count;
    pod_axes axes[MOST_OPTIONS];
} options;

/* Compared field by field; less is better. */
typedef struct score {
    double repeated_work, bytes, partial_sums, work;
} score;

typedef struct search {
    const pod_mesh *mesh;
    const pod_op *op;
    const pod_rule *rule;
    const pod_spec *const *specs;
    options options[POD_MAX_FACTORS];
    unsigned dividing_axes; /* those that shard a factor of an operand that a result has too */
    pod_strategy trial, best;
    score best_score;
} search;

static const pod_type *type_of(const pod_op *op, int tensor)
{
    return tensor < op->operands.count ? &op->operands.items[tensor]->type
                                       : &op->results.items[tensor - op->operands.count]->type;
}

pod_layout pod_strategy_layout(const pod_op *op, const pod_rule *rule, const pod_strategy *strategy,
                               int tensor)
{
    pod_layout layout = {0};
    for (int d = 0; d < type_of(op, tensor)->rank; d++)
        if (rule->factor_of[tensor][d] != POD_STAYS_WHOLE)
            layout.spec.dims[d] = strategy->axes[rule->factor_of[tensor][d]];
    for (int f = 0; tensor >= op->operands.count && f < rule->factor_count; f++)
        if (rule->is_summed[f])
            layout.unreduced |= pod_axes_mask(&strategy->axes[f]);
    return layout;
}

static void add_prefixes(options *o, const pod_axes *axes, int shortest)
{
    for (int length = axes->count; length >= shortest && o->count < MOST_OPTIONS; length--) {
        pod_axes prefix = pod_axes_range(axes, 0, length);
        int i = 0;
        while (i < o->count && !pod_axes_equal(&o->axes[i], &prefix))
            i++;
        o->axes[i] = prefix;
        o->count += i == o->count;
    }
}

static void list_options(search *s, int factor)
{
    const pod_axes *seen[MOST_OPTIONS], none = {0};
    int seen_count = 0, agreed = POD_MAX_MESH_AXES;
    for (int t = 0; t < s->op->operands.count + s->op->results.count; t++) {
        for (int d = 0; s->specs[t] && d < type_of(s->op, t)->rank; d++) {
            if (s->rule->factor_of[t][d] != factor || seen_count == MOST_OPTIONS)
                continue;
            seen[seen_count++] = &s->specs[t]->dims[d];
            int common = pod_axes_common_prefix(seen[0], &s->specs[t]->dims[d]);
            agreed = common < agreed ? common : agreed;
            if (t < s->op->operands.count && !s->rule->is_summed[factor])
                s->dividing_axes |= pod_axes_mask(&s->specs[t]->dims[d]);
        }
    }
    if (!s->rule->is_summed[factor] || seen_count == 0)
        agreed = 0;
    pod_axes least = pod_axes_range(seen_count ? seen[0] : &none, 0, agreed);
    add_prefixes(&s->options[factor], &least, agreed);
    for (int i = 0; i < seen_count; i++)
        add_prefixes(&s->options[factor], seen[i], agreed);
}

static bool is_better(const score *a, const score *b)
{
    return a->repeated_work != b->repeated_work ? a->repeated_work < b->repeated_work
           : a->bytes != b->bytes               ? a->bytes < b->bytes
           : a->partial_sums != b->partial_sums ? a->partial_sums < b->partial_sums
                                                : a->work < b->work;
}

static int size_of_mask(const pod_mesh *mesh, unsigned mask)
{
    pod_axes axes = pod_axes_of_mask(mask);
    return pod_axes_size(mesh, &axes);
}

static void judge_trial(search *s, unsigned used)
{
    double ways = size_of_mask(s->mesh, used);
    score trial = {.repeated_work = fmax(1, size_of_mask(s->mesh, s->dividing_axes) / ways),
                   .work = 1 / ways};
    if (trial.repeated_work > s->best_score.repeated_work)
        return;
    for (int t = 0; t < s->op->operands.count + s->op->results.count; t++) {
        pod_layout layout = pod_strategy_layout(s->op, s->rule, &s->trial, t);
        const pod_type *type = type_of(s->op, t);
        if (t < s->op->operands.count)
            trial.bytes +=
                pod_reshard_bytes(s->mesh, type, (pod_layout){*s->specs[t], 0}, &layout.spec);
        else
            trial.bytes +=
                pod_reshard_bytes(s->mesh, type, layout, s->specs[t] ? s->specs[t] : &layout.spec);
        trial.partial_sums += __builtin_popcount(layout.unreduced);
    }
    if (is_better(&trial, &s->best_score)) {
        s->best_score = trial;
        s->best = s->trial;
    }
}

static void try_from(search *s, int factor, unsigned used)
{
    if (factor == s->rule->factor_count) {
        judge_trial(s, used);
        return;
    }
    for (int i = 0; i < s->options[factor].count; i++) {
        s->trial.axes[factor] = s->options[factor].axes[i];
        unsigned mask = pod_axes_mask(&s->trial.axes[factor]);
        if (!(mask & used))
            try_from(s, factor + 1, used | mask);
    }
}

pod_strategy pod_choose_strategy(const pod_mesh *mesh, const pod_op *op, const pod_rule *rule,
                                 const pod_spec *const *specs)
{
    search s = {
        .mesh = mesh, .op = op, .rule = rule, .specs = specs, .best_score = {INFINITY, 0, 0, 0}};
    for (int factor = 0; factor < rule->factor_count; factor++)
        list_options(&s, factor);
    try_from(&s, 0, 0);
    return s.best;
}
