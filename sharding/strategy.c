#include "sharding/strategy.h"

#include "program/flops.h"
#include "sharding/halo.h"
#include "sharding/rule_variants.h"

#include <math.h>

/* Only meshes of many axes come near these limits on the search. */
enum { MOST_OPTIONS = 16, MOST_TRIALS = 4096 };

/* A halo serves one op, where a gathered operand may serve the next too. */
static const double halo_surcharge = 1.25;
/* A table that is gathered for a lookup also has to be held, which is what its sharding avoids. */
static const double table_surcharge = 2;

/* The ways of sharding one factor. */
typedef struct options {
    int count;
    pod_axes axes[MOST_OPTIONS]; /* the first has none */
    int tensor_count;            /* that have the factor, and a sharding of their own */
    pod_axes agreed;             /* the major axes that it has in all of those */
} options;

/* Costs are compared field by field, and less is better. */
typedef struct score {
    double repeated_work; /* how many devices do the same part of a product, where one might */
    double broken_agreements;
    double bytes;        /* that a device sends */
    double partial_sums; /* axes that the results are not reduced along */
    double work;         /* a device's share */
    double result_bytes; /* the part of `bytes` that is for the results */
} score;

typedef struct search {
    const pod_mesh *mesh;
    pod_reshard_costs *costs;
    const pod_op *op;
    const pod_rule *rule;
    const pod_spec_list *specs;
    unsigned reserved;
    options options[POD_MAX_FACTORS];
    unsigned dividing_axes; /* of a product: those that shard an operand other than along a sum */
    unsigned stray_axes;    /* those that shard an operand where the op would rather they did not */
    pod_factor_axes trial, best;
    score best_score;
    int trials;
} search;

bool pod_strategy_spec(const pod_mesh *mesh, const pod_op *op, const pod_rule *rule,
                       const pod_factor_axes *strategy, int tensor, pod_partial_spec *out)
{
    *out = (pod_partial_spec){.reducer = rule->reducer};
    for (int d = 0; d < pod_op_tensor(op, tensor)->type.rank; d++)
        if (!pod_rule_join(mesh, rule, rule->dims[tensor][d], strategy, &out->spec.dims[d]))
            return false;
    for (int f = 0; tensor >= op->operands.count && f < rule->factor_count; f++)
        if (rule->factors[f].kind == POD_FACTOR_REDUCED ||
            rule->factors[f].kind == POD_FACTOR_INDEXED ||
            rule->factors[f].kind == POD_FACTOR_SLIDING)
            out->unreduced |= pod_axes_mask(&strategy->of[f]);
    return true;
}

/* ---- What to try */

static void add_option(options *o, const pod_axes *axes)
{
    for (int i = 0; i < o->count; i++)
        if (pod_axes_equal(&o->axes[i], axes))
            return;
    if (o->count < MOST_OPTIONS)
        o->axes[o->count++] = *axes;
}

/* A factor may run on any prefix of the axes that it has in some tensor. */
static void note_dimension(search *s, int tensor, int d, const pod_spec *spec, bool is_own)
{
    pod_factor_range dim = s->rule->dims[tensor][d];
    pod_factor_axes held;
    pod_rule_split(s->mesh, s->rule, dim, &spec->dims[d], &held);
    bool is_operand = is_own && tensor < s->op->operands.count;
    unsigned strays = pod_axes_mask(&spec->dims[d]);
    for (int f = dim.first; f < dim.first + dim.count; f++) {
        pod_factor_kind kind = s->rule->factors[f].kind;
        options *o = &s->options[f];
        for (int length = held.of[f].count; kind != POD_FACTOR_WHOLE && length > 0; length--) {
            pod_axes prefix = pod_axes_range(&held.of[f], 0, length);
            add_option(o, &prefix);
        }
        if (is_own && o->tensor_count++ == 0)
            o->agreed = held.of[f];
        else if (is_own)
            o->agreed.count = (uint8_t)pod_axes_common_prefix(&o->agreed, &held.of[f]);
        if (kind == POD_FACTOR_PARALLEL && is_operand && pod_op_is_product(s->op))
            s->dividing_axes |= pod_axes_mask(&held.of[f]);
        if (kind != POD_FACTOR_WHOLE && kind != POD_FACTOR_SHIFTED)
            strays &= ~pod_axes_mask(&held.of[f]);
    }
    if (is_operand)
        s->stray_axes |= strays;
}

/* Stray axes may move to a dimension that they divide: an all-to-all instead of a gather. */
static void offer_stray_axes(search *s)
{
    const pod_type *type = pod_operand_type(s->op, 0);
    pod_axes strays = pod_axes_of_mask(s->stray_axes);
    for (int d = 0; d < type->rank; d++) {
        pod_factor_range dim = s->rule->dims[0][d];
        const pod_factor *factor = &s->rule->factors[dim.first];
        pod_axes axes = s->specs[0].items[0]->dims[d];
        if (!dim.count || factor->kind != POD_FACTOR_PARALLEL ||
            pod_axes_mask(&axes) & s->stray_axes)
            continue;
        pod_axes_append(&axes, &strays);
        if ((factor->size ? factor->size : type->dims[d]) % pod_axes_size(s->mesh, &axes) == 0)
            add_option(&s->options[dim.first], &axes);
    }
}

static void list_options(search *s)
{
    for (int f = 0; f < s->rule->factor_count; f++)
        s->options[f].count = 1;
    for (int t = 0; t < pod_tensor_count(s->op); t++)
        for (int i = 0; i < s->specs[t].count; i++)
            for (int d = 0; d < pod_op_tensor(s->op, t)->type.rank; d++)
                note_dimension(s, t, d, s->specs[t].items[i], i == 0);
    if (s->stray_axes && s->specs[0].count)
        offer_stray_axes(s);
}

/* ---- What it costs */

static int size_of_mask(const pod_mesh *mesh, unsigned mask)
{
    int size = 1;
    for (; mask; mask &= mask - 1)
        size *= mesh->sizes[__builtin_ctz(mask)];
    return size;
}

static bool needs_halo(const pod_op *op, int operand, pod_factor_kind kind)
{
    bool is_updated = op->code == POD_OP_DYNAMIC_UPDATE_SLICE && operand == 0;
    return (kind == POD_FACTOR_SHIFTED && !is_updated) ||
           (kind == POD_FACTOR_SLIDING && operand == 0);
}

/* The bytes that the op itself sends because of an operand's sharding. They are infinite if it
 * cannot run so. */
static double exchanged_bytes(const search *s, int operand, const pod_spec *spec)
{
    const pod_type *type = pod_operand_type(s->op, operand);
    const pod_type *result = pod_result_type(s->op, 0);
    pod_type shard = pod_shard_type(s->mesh, spec, type);
    double bytes = 0, shard_bytes = (double)pod_type_packed_bytes(&shard);
    for (int d = 0; d < type->rank; d++) {
        int shards = pod_axes_size(s->mesh, &spec->dims[d]);
        if (shards == 1)
            continue;
        pod_factor_kind kind = s->rule->factors[s->rule->dims[operand][d].first].kind;
        pod_halo halo;
        if (kind == POD_FACTOR_MIRRORED) {
            bytes += shard_bytes;
        } else if (needs_halo(s->op, operand, kind)) {
            if (!pod_find_halo(s->op, operand, d, shards, &halo))
                return INFINITY;
            double share =
                (double)pod_halo_fetched(&halo) * (double)halo.dilation / (double)halo.shard;
            bytes += halo_surcharge * shard_bytes * share;
        } else if (kind == POD_FACTOR_RANKED) {
            bool is_top_k = s->op->code == POD_OP_TOP_K; /* which also gathers indices */
            int64_t picks = is_top_k ? result->dims[d] : 1;
            if (picks > shard.dims[d])
                return INFINITY;
            double slab_bytes = shard_bytes / (double)shard.dims[d];
            bytes += slab_bytes * (double)picks * (shards - 1) * (is_top_k ? 2 : 1);
        }
    }
    return bytes;
}

static double operand_bytes(const search *s, int operand, const pod_spec *spec)
{
    const pod_spec_list *at_hand = &s->specs[operand];
    double bytes = at_hand->count ? INFINITY : 0;
    for (int i = 0; i < at_hand->count && bytes > 0; i++)
        bytes =
            fmin(bytes, pod_reshard_cost(s->costs, pod_operand_type(s->op, operand),
                                         &(pod_partial_spec){.spec = *at_hand->items[i]}, spec));
    if (s->op->code == POD_OP_GATHER && operand == 0)
        bytes *= table_surcharge;
    return bytes + exchanged_bytes(s, operand, spec);
}

static bool is_better(const score *a, const score *b)
{
    if (a->repeated_work != b->repeated_work)
        return a->repeated_work < b->repeated_work;
    if (a->broken_agreements != b->broken_agreements)
        return a->broken_agreements < b->broken_agreements;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes;
    if (a->partial_sums != b->partial_sums)
        return a->partial_sums < b->partial_sums;
    if (a->work != b->work)
        return a->work < b->work;
    return a->result_bytes < b->result_bytes;
}

/* The factors of a product that the trial cuts otherwise than its operands and result all do. */
static int count_broken_agreements(const search *s)
{
    int count = 0;
    for (int f = 0; pod_op_is_product(s->op) && f < s->rule->factor_count; f++)
        count += s->rule->factors[f].kind == POD_FACTOR_PARALLEL &&
                 s->options[f].tensor_count > 1 &&
                 !pod_axes_begin_with(&s->trial.of[f], &s->options[f].agreed);
    return count;
}

/* A trial's bytes only grow as its tensors are gone over, so it can be given up early. */
static bool has_lost(const score *so_far, const score *best)
{
    score at_best = {.repeated_work = so_far->repeated_work,
                     .broken_agreements = so_far->broken_agreements,
                     .bytes = so_far->bytes};
    return is_better(best, &at_best);
}

static void judge_trial(search *s, unsigned used)
{
    double ways = size_of_mask(s->mesh, used);
    score trial = {.repeated_work = fmax(1, size_of_mask(s->mesh, s->dividing_axes) / ways),
                   .broken_agreements = count_broken_agreements(s),
                   .work = 1 / ways};
    for (int t = 0; t < pod_tensor_count(s->op); t++) {
        const pod_type *type = &pod_op_tensor(s->op, t)->type;
        pod_partial_spec sharding;
        if (has_lost(&trial, &s->best_score) ||
            !pod_strategy_spec(s->mesh, s->op, s->rule, &s->trial, t, &sharding))
            return;
        if (t < s->op->operands.count) {
            trial.bytes += operand_bytes(s, t, &sharding.spec);
            continue;
        }
        const pod_spec *to = s->specs[t].count ? s->specs[t].items[0] : &sharding.spec;
        if (sharding.reducer == POD_FN_ADD)
            sharding.unreduced &= ~to->unreduced;
        trial.result_bytes += pod_reshard_cost(s->costs, type, &sharding, to);
        trial.partial_sums += __builtin_popcount(sharding.unreduced);
    }
    trial.bytes += trial.result_bytes;
    if (trial.bytes < INFINITY && is_better(&trial, &s->best_score)) {
        s->best_score = trial;
        s->best = s->trial;
    }
}

static void try_from(search *s, int factor, unsigned used)
{
    if (factor == s->rule->factor_count) {
        s->trials++;
        judge_trial(s, used);
        return;
    }
    const options *o = &s->options[factor];
    /* As in XLA, a product or a reduction sums its own shards first, however small they are. */
    bool keeps_agreed = (pod_op_is_product(s->op) || s->op->code == POD_OP_REDUCE) &&
                        s->rule->factors[factor].kind == POD_FACTOR_REDUCED;
    /* Option 0, no axes, goes last, so that a search that is cut short has seen the finest. */
    for (int i = 1; i <= o->count && s->trials < MOST_TRIALS; i++) {
        const pod_axes *axes = &o->axes[i % o->count];
        s->trial.of[factor] = *axes;
        if (!(pod_axes_mask(axes) & (used | s->reserved)) &&
            (!keeps_agreed || pod_axes_begin_with(axes, &o->agreed)))
            try_from(s, factor + 1, used | pod_axes_mask(axes));
    }
}

static void run_search(search *s)
{
    list_options(s);
    try_from(s, 0, 0);
}

pod_factor_axes pod_choose_strategy(pod_arena *arena, pod_reshard_costs *costs, const pod_op *op,
                                    const pod_spec_list *specs, unsigned reserved, pod_rule *rule)
{
    if (!pod_op_has_elements(op) || (rule->factor_count == 0 && op->code != POD_OP_RESHAPE))
        return (pod_factor_axes){0};
    const pod_mesh *mesh = costs->mesh;
    search own = {.mesh = mesh,
                  .costs = costs,
                  .op = op,
                  .rule = rule,
                  .specs = specs,
                  .reserved = reserved,
                  .best_score = {.repeated_work = INFINITY}};
    run_search(&own);
    pod_rule variant;
    if (!pod_rule_variant(arena, mesh, op, specs, &variant))
        return own.best;
    search other = {.mesh = mesh,
                    .costs = costs,
                    .op = op,
                    .rule = &variant,
                    .specs = specs,
                    .reserved = reserved,
                    .best_score = own.best_score};
    run_search(&other);
    if (other.best_score.bytes >= own.best_score.bytes)
        return own.best;
    *rule = variant;
    return other.best;
}
