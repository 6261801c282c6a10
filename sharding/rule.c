#include "sharding/rule.h"

#include "base/units.h"
#include "program/reducer.h"
#include "sharding/halo.h"
#include "sharding/specs.h"

static const pod_type *type_of(const pod_op *op, int tensor)
{
    return &pod_op_tensor(op, tensor)->type;
}

static pod_factor_range add_factor(pod_rule *rule, pod_factor_kind kind, int64_t size)
{
    rule->factors[rule->factor_count] = (pod_factor){kind, size};
    return (pod_factor_range){(uint8_t)rule->factor_count++, 1};
}

static pod_factor_range add_parallel(pod_rule *rule)
{
    return add_factor(rule, POD_FACTOR_PARALLEL, 0);
}

/* Makes dimension d of every tensor one factor. Scalars have no such dimension. */
static void share(const pod_op *op, pod_rule *rule, int d, pod_factor_kind kind, int64_t size)
{
    pod_factor_range factor = add_factor(rule, kind, size);
    for (int t = 0; t < op->operands.count + op->results.count; t++)
        if (d < type_of(op, t)->rank)
            rule->dims[t][d] = factor;
}

/* ---- Ops that keep their dimensions in place */

static void elementwise_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < op->results.items[0]->type.rank; d++)
        share(op, rule, d, POD_FACTOR_PARALLEL, 0);
}

static void constant_rule(const pod_op *op, pod_rule *rule)
{
    if (op->constant.type.rank == 0)
        elementwise_rule(op, rule);
}

static void bitcast_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank && d < type_of(op, 1)->rank; d++)
        share(op, rule, d, POD_FACTOR_PARALLEL, 0);
}

static void collective_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++)
        if (op->collective->split[d] <= 1 && op->collective->concat[d] <= 1)
            share(op, rule, d, POD_FACTOR_PARALLEL, 0);
}

static void reverse_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++)
        if (pod_dims_find(&op->dims, d) >= 0)
            share(op, rule, d, POD_FACTOR_MIRRORED, type_of(op, 0)->dims[d]);
        else
            share(op, rule, d, POD_FACTOR_PARALLEL, 0);
}

static void slice_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++) {
        bool is_kept = type_of(op, 0)->dims[d] == type_of(op, 1)->dims[d];
        share(op, rule, d, is_kept ? POD_FACTOR_PARALLEL : POD_FACTOR_SHIFTED, 0);
    }
}

static void pad_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++) {
        bool is_kept = !op->pad->low[d] && !op->pad->interior[d] &&
                       type_of(op, 0)->dims[d] == type_of(op, 2)->dims[d];
        share(op, rule, d, is_kept ? POD_FACTOR_PARALLEL : POD_FACTOR_SHIFTED, 0);
    }
}

static void concatenate_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++)
        share(op, rule, d, d == op->dim ? POD_FACTOR_SHIFTED : POD_FACTOR_PARALLEL, 0);
}

static void sort_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++)
        share(op, rule, d, d == op->dim ? POD_FACTOR_WHOLE : POD_FACTOR_PARALLEL, 0);
}

static void top_k_rule(const pod_op *op, pod_rule *rule)
{
    int last = type_of(op, 0)->rank - 1;
    for (int d = 0; d < last; d++)
        share(op, rule, d, POD_FACTOR_PARALLEL, 0);
    rule->dims[0][last] = add_factor(rule, POD_FACTOR_RANKED, type_of(op, 0)->dims[last]);
}

/* ---- Ops that move dimensions */

static void broadcast_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 1)->rank; d++)
        rule->dims[1][d] = add_parallel(rule);
    for (int d = 0; d < op->dims.count; d++)
        if (type_of(op, 0)->dims[d] == type_of(op, 1)->dims[op->dims.at[d]])
            rule->dims[0][d] = rule->dims[1][op->dims.at[d]];
}

static void transpose_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < op->dims.count; d++)
        rule->dims[1][d] = rule->dims[0][op->dims.at[d]] = add_parallel(rule);
}

/* Walks both shapes from the major end, taking off what their present dimensions have in common.
 * Where that is nothing, as after the 2 of [6,4] and [4,6], the rest stays whole until the two
 * come to the end of a dimension together. */
static void reshape_rule(const pod_op *op, pod_rule *rule)
{
    const pod_type *types[2] = {type_of(op, 0), type_of(op, 1)};
    int d[2] = {-1, -1};
    int64_t left[2] = {1, 1};
    for (;;) {
        for (int t = 0; t < 2; t++)
            while (left[t] == 1 && d[t] + 1 < types[t]->rank)
                left[t] = types[t]->dims[++d[t]];
        if (left[0] == 1)
            return;
        int64_t common = pod_gcd(left[0], left[1]);
        if (common <= 1) {
            while (left[0] != left[1]) {
                int t = left[1] < left[0];
                left[t] *= types[t]->dims[++d[t]];
            }
            left[0] = left[1] = 1;
            continue;
        }
        bool is_kept = common == types[0]->dims[d[0]] && common == types[1]->dims[d[1]];
        pod_factor_range factor = add_factor(rule, POD_FACTOR_PARALLEL, is_kept ? 0 : common);
        for (int t = 0; t < 2; t++) {
            if (rule->dims[t][d[t]].count++ == 0)
                rule->dims[t][d[t]] = factor;
            left[t] /= common;
        }
    }
}

/* ---- Ops that take indices */

/* Indices are made local in 64-bit signed arithmetic. */
static bool has_signed_range(const pod_op *op, int tensor)
{
    return type_of(op, tensor)->dtype != POD_U64;
}

static void dynamic_slice_rule(const pod_op *op, pod_rule *rule)
{
    const pod_type *slice = &op->results.items[0]->type;
    for (int d = 0; d < slice->rank; d++)
        if (slice->dims[d] == type_of(op, 0)->dims[d])
            share(op, rule, d, POD_FACTOR_PARALLEL, 0);
        else if (slice->dims[d] == 1 && has_signed_range(op, 1 + d))
            rule->dims[0][d] = add_factor(rule, POD_FACTOR_INDEXED, 0);
}

static void dynamic_update_slice_rule(const pod_op *op, pod_rule *rule)
{
    const pod_type *update = type_of(op, 1);
    for (int d = 0; d < update->rank; d++) {
        bool is_full = update->dims[d] == type_of(op, 0)->dims[d];
        bool has_one_owner = update->dims[d] == 1 && has_signed_range(op, 2 + d);
        share(op, rule, d, is_full || has_one_owner ? POD_FACTOR_PARALLEL : POD_FACTOR_WHOLE, 0);
        if (!is_full)
            rule->dims[1][d].count = 0;
    }
}

/* The tensors of a gather or scatter: `slices` is the result of one and the updates of the other.
 * `lookups` is the factor of a list of indices, and `indexed` the kind of what they point into. */
typedef struct indexing_roles {
    int indices, slices;
    pod_factor lookups;
    pod_factor_kind indexed;
} indexing_roles;

static void indexing_rule(const pod_op *op, pod_rule *rule, indexing_roles roles)
{
    const pod_indexing *indexing = op->indexing;
    const pod_type *operand = type_of(op, 0), *slices = type_of(op, roles.slices);
    for (int d = 0, index_dim = 0; d < slices->rank; d++) {
        if (pod_dims_find(&indexing->offset_dims, d) >= 0)
            continue;
        index_dim += index_dim == indexing->index_vector_dim;
        int batch = pod_dims_find(&indexing->indices_batching_dims, index_dim);
        pod_factor_range *factor = &rule->dims[roles.indices][index_dim++];
        if (batch >= 0)
            *factor = rule->dims[0][indexing->operand_batching_dims.at[batch]] = add_parallel(rule);
        else
            *factor = add_factor(rule, roles.lookups.kind, roles.lookups.size * slices->dims[d]);
        rule->dims[roles.slices][d] = *factor;
    }
    for (int d = 0, offset = 0; d < operand->rank; d++) {
        if (pod_dims_find(&indexing->operand_batching_dims, d) >= 0)
            continue;
        bool is_collapsed = pod_dims_find(&indexing->collapsed_dims, d) >= 0;
        bool is_indexed = pod_dims_find(&indexing->start_index_map, d) >= 0;
        int slice_dim = is_collapsed ? -1 : indexing->offset_dims.at[offset++];
        int64_t extent = is_collapsed ? 1 : slices->dims[slice_dim];
        /* A slice of the whole dimension fits only at index 0, in the array as in a shard. */
        if (!is_collapsed && extent == operand->dims[d])
            rule->dims[0][d] = rule->dims[roles.slices][slice_dim] = add_parallel(rule);
        else if (is_indexed && extent == 1 && has_signed_range(op, roles.indices))
            rule->dims[0][d] = add_factor(rule, roles.indexed, 0);
        else
            rule->dims[0][d] = add_factor(rule, POD_FACTOR_WHOLE, 0);
    }
}

static void gather_rule(const pod_op *op, pod_rule *rule)
{
    indexing_rule(op, rule, (indexing_roles){1, 2, {POD_FACTOR_PARALLEL, 0}, POD_FACTOR_INDEXED});
}

static void scatter_rule(const pod_op *op, pod_rule *rule)
{
    int count = op->results.count;
    /* Padded updates need an identity, which we have only for sums and products. */
    pod_factor lookups = {POD_FACTOR_WHOLE, 0};
    if (pod_region_reducer(op->regions.items[0], &rule->reducer))
        lookups = (pod_factor){POD_FACTOR_REDUCED, pod_is_idempotent(rule->reducer)};
    indexing_rule(op, rule, (indexing_roles){count, count + 1, lookups, POD_FACTOR_PARALLEL});
    for (int i = 0; i < count; i++) {
        for (int d = 0; d < POD_MAX_RANK; d++) {
            rule->dims[i][d] = rule->dims[op->operands.count + i][d] = rule->dims[0][d];
            rule->dims[count + 1 + i][d] = rule->dims[count + 1][d];
        }
    }
}

/* ---- Products, reductions and windows */

static void dot_rule(const pod_op *op, pod_rule *rule)
{
    const pod_dot *dot = &op->dot;
    pod_factor_range *lhs = rule->dims[POD_LHS], *rhs = rule->dims[POD_RHS],
                     *result = rule->dims[2];
    for (int i = 0; i < dot->batch[POD_LHS].count; i++)
        *result++ = lhs[dot->batch[POD_LHS].at[i]] = rhs[dot->batch[POD_RHS].at[i]] =
            add_parallel(rule);
    for (pod_side side = POD_LHS; side <= POD_RHS; side++) {
        pod_dims free = pod_dot_free_dims(dot, side, op->operands.items[side]->type.rank);
        for (int i = 0; i < free.count; i++)
            *result++ = rule->dims[side][free.at[i]] = add_parallel(rule);
    }
    for (int i = 0; i < dot->contracting[POD_LHS].count; i++)
        lhs[dot->contracting[POD_LHS].at[i]] = rhs[dot->contracting[POD_RHS].at[i]] =
            add_factor(rule, POD_FACTOR_REDUCED, 0);
}

/* The gradients of keys and values are sums over the queries. */
static void attention_rule(const pod_op *op, pod_rule *rule)
{
    pod_attention_pass pass = op->attention.pass;
    pod_factor_kind kind = pass == POD_KEY_GRAD_PASS ? POD_FACTOR_REDUCED : POD_FACTOR_PARALLEL;
    int leading = type_of(op, POD_KEY)->rank - 2, operand_count = op->operands.count;
    for (int d = 0; d < leading; d++)
        share(op, rule, d, POD_FACTOR_PARALLEL, 0);
    pod_factor_range heads = add_factor(rule, kind, 0), queries = add_factor(rule, kind, 0);
    for (int t = 0; t < operand_count + op->results.count; t++) {
        int like = t < operand_count ? t : (int)pod_attention_result_like(pass, t - operand_count);
        if (like == POD_POSITION) {
            rule->dims[t][0] = queries;
        } else if (like != POD_KEY && like != POD_VALUE) {
            rule->dims[t][leading] = heads;
            rule->dims[t][leading + 1] = queries;
        }
    }
}

static pod_factor_kind window_kind(const struct pod_window_dim *window)
{
    bool is_pointwise = window->size == 1 && window->base_dilation == 1 && window->stride == 1 &&
                        !window->low && !window->high;
    return is_pointwise ? POD_FACTOR_PARALLEL : POD_FACTOR_SHIFTED;
}

/* Of a dimension that is in groups, only whole groups are sharded. */
static void convolution_rule(const pod_op *op, pod_rule *rule)
{
    const pod_convolution *conv = op->convolution;
    pod_factor_range *input = rule->dims[0], *kernel = rule->dims[1], *output = rule->dims[2];
    int64_t groups = conv->feature_groups * conv->batch_groups;
    pod_factor_range features = add_factor(rule, POD_FACTOR_PARALLEL, groups > 1 ? groups : 0);
    kernel[conv->kernel.at[0]] = output[conv->output.at[1]] = features;
    if (conv->batch_groups > 1)
        input[conv->input.at[0]] = features;
    else
        input[conv->input.at[0]] = output[conv->output.at[0]] = add_parallel(rule);
    if (conv->feature_groups > 1)
        input[conv->input.at[1]] = features;
    else
        input[conv->input.at[1]] = kernel[conv->kernel.at[1]] =
            add_factor(rule, POD_FACTOR_REDUCED, 0);
    for (int i = 2; i < conv->input.count; i++) {
        const struct pod_window_dim *window = &conv->window.dims[i - 2];
        pod_factor_kind kind = window_kind(window);
        if (kind == POD_FACTOR_SHIFTED && pod_kernel_outspans_result(op, i))
            input[conv->input.at[i]] = kernel[conv->kernel.at[i]] =
                add_factor(rule, POD_FACTOR_SLIDING, window->size);
        else
            input[conv->input.at[i]] = output[conv->output.at[i]] = add_factor(rule, kind, 0);
    }
}

/* Whether the region picks among its arguments, as argmax does, so that the initial values may be
 * offered any number of times. */
static bool only_selects(const pod_block *region)
{
    for (int i = 0; i < region->results.count; i++) {
        const pod_op *op = region->results.items[i]->op;
        if (!op || op->code != POD_OP_ELEMENTWISE || op->elementwise.function != POD_FN_SELECT ||
            op->operands.items[1]->op || op->operands.items[2]->op)
            return false;
    }
    return true;
}

static void reduce_rule(const pod_op *op, pod_rule *rule)
{
    const pod_block *region = op->regions.items[0];
    pod_factor_kind kind = pod_region_reducer(region, &rule->reducer) ? POD_FACTOR_REDUCED
                           : only_selects(region)                     ? POD_FACTOR_RANKED
                                                                      : POD_FACTOR_WHOLE;
    for (int d = 0, kept = 0; d < type_of(op, 0)->rank; d++) {
        bool is_kept = pod_dims_find(&op->dims, d) < 0;
        pod_factor_range factor = add_factor(rule, is_kept ? POD_FACTOR_PARALLEL : kind, 0);
        for (int i = 0; i < op->results.count; i++) {
            rule->dims[i][d] = factor;
            if (is_kept)
                rule->dims[op->operands.count + i][kept] = factor;
        }
        kept += is_kept;
    }
}

static void reduce_window_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++)
        share(op, rule, d, window_kind(&op->window->dims[d]), 0);
}

/* Windows that tile a dimension can be dealt out whole. */
static void select_and_scatter_rule(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < type_of(op, 0)->rank; d++) {
        const struct pod_window_dim *window = &op->window->dims[d];
        int64_t windows = type_of(op, 1)->dims[d];
        if (window->size == window->stride && !window->low && !window->high &&
            windows * window->size == type_of(op, 0)->dims[d])
            share(op, rule, d, POD_FACTOR_PARALLEL, window->size > 1 ? windows : 0);
        else
            share(op, rule, d, POD_FACTOR_WHOLE, 0);
    }
}

pod_rule pod_rule_of(pod_arena *arena, const pod_op *op)
{
    static void (*const rules[POD_OPCODE_COUNT])(const pod_op *, pod_rule *) = {
        [POD_OP_CONSTANT] = constant_rule,
        [POD_OP_IOTA] = elementwise_rule,
        [POD_OP_ELEMENTWISE] = elementwise_rule,
        [POD_OP_BITCAST_CONVERT] = bitcast_rule,
        [POD_OP_BROADCAST_IN_DIM] = broadcast_rule,
        [POD_OP_RESHAPE] = reshape_rule,
        [POD_OP_TRANSPOSE] = transpose_rule,
        [POD_OP_REVERSE] = reverse_rule,
        [POD_OP_SLICE] = slice_rule,
        [POD_OP_DYNAMIC_SLICE] = dynamic_slice_rule,
        [POD_OP_DYNAMIC_UPDATE_SLICE] = dynamic_update_slice_rule,
        [POD_OP_PAD] = pad_rule,
        [POD_OP_CONCATENATE] = concatenate_rule,
        [POD_OP_GATHER] = gather_rule,
        [POD_OP_SCATTER] = scatter_rule,
        [POD_OP_DOT_GENERAL] = dot_rule,
        [POD_OP_CONVOLUTION] = convolution_rule,
        [POD_OP_REDUCE] = reduce_rule,
        [POD_OP_REDUCE_WINDOW] = reduce_window_rule,
        [POD_OP_SELECT_AND_SCATTER] = select_and_scatter_rule,
        [POD_OP_SORT] = sort_rule,
        [POD_OP_TOP_K] = top_k_rule,
        [POD_OP_ATTENTION] = attention_rule,
        [POD_OP_TRANSFER] = elementwise_rule,
        [POD_OP_COLLECTIVE] = collective_rule,
        [POD_OP_SHARDING_CONSTRAINT] = elementwise_rule,
    };
    int tensor_count = op->operands.count + op->results.count;
    pod_rule rule = {.dims = pod_arena_alloc(arena, tensor_count, sizeof *rule.dims),
                     .reducer = POD_FN_ADD};
    bool has_elements = true;
    for (int t = 0; t < tensor_count; t++)
        has_elements &= pod_type_elements(type_of(op, t)) > 0;
    if (rules[op->code] && has_elements)
        rules[op->code](op, &rule);
    return rule;
}

int pod_rule_split(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_axes *axes, pod_factor_axes *out)
{
    int dealt = 0;
    bool is_spent = true;
    for (int f = dim.first; f < dim.first + dim.count; f++) {
        int64_t left = rule->factors[f].size;
        int first = dealt;
        while (is_spent && dealt < axes->count && left % mesh->sizes[axes->at[dealt]] == 0)
            left /= mesh->sizes[axes->at[dealt++]];
        out->of[f] = pod_axes_range(axes, first, dealt);
        is_spent &= left == 1;
    }
    return dealt;
}

int pod_rule_fitting_part(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                          const pod_axes *axes, int *axis)
{
    pod_factor_axes held;
    int dealt = pod_rule_split(mesh, rule, dim, axes, &held);
    for (int f = dim.first; dealt < axes->count && f < dim.first + dim.count; f++) {
        int64_t left = rule->factors[f].size / pod_axes_size(mesh, &held.of[f]);
        *axis = axes->at[dealt];
        if (left > 1)
            return (int)pod_gcd(left, mesh->sizes[*axis]);
    }
    return 1;
}

bool pod_rule_join(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_factor_axes *factors, pod_axes *out)
{
    bool is_spent = true;
    *out = (pod_axes){0};
    for (int f = dim.first; f < dim.first + dim.count; f++) {
        const pod_axes *axes = &factors->of[f];
        if (axes->count && (!is_spent || pod_axes_mask(axes) & pod_axes_mask(out)))
            return false;
        pod_axes_append(out, axes);
        is_spent &= pod_axes_size(mesh, axes) == rule->factors[f].size;
    }
    return true;
}
