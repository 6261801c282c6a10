/* Fusion, much as XLA does it. An op joins the fusion of its users when they are all in one fusion.
 * An op that only maps one array to another no narrower, or changes how it is indexed, joins each
 * of its users' fusions. A fusion has at most one matmul, which only elementwise ops, a reduce or
 * an update may follow. Only converts follow a reduce or a copy. */
#include "compiler/passes/passes.h"

#include "base/units.h"
#include "chip/memory.h"
#include "program/op_def.h"
#include "program/rewrite.h"
#include "program/trips.h"

/* This bounds the recursion, and how much of a chain is recomputed for each of its users. */
enum { DEEPEST_FUSION = 128 };

/* The root of a fusion is its last op, whose results it stores. */
typedef struct value_facts {
    const pod_block *block;
    const pod_op *user;  /* the root of a fusion that uses it */
    bool has_many_users; /* in different fusions */
    bool must_be_stored, is_fused;
    /* On the way from it to a root there is: */
    bool is_computed_on;  /* an op besides converts and bitcasts */
    bool is_reindexed;    /* an op that takes its elements in another order */
    bool is_shifted;      /* a concatenate, with no arithmetic before that */
    bool is_copied;       /* a copy, likewise */
    bool is_repeated;     /* a broadcast, likewise */
    int overwriting_uses; /* by loops that replace all of it unseen */
    int slice_count;      /* among its users */
    bool is_epilogue;     /* it is best stored by the matmul that it follows */
    bool has_matmul;      /* of a root's first result: its fusion has one, or a window */
    int depth;            /* below the root */
    int seen_by;          /* the number of the last fusion that listed it, */
    int read_index;       /* and its place among that fusion's reads */
    int64_t wanted,
        sliced; /* of a fused value: the elements that the fusion needs, and its slices do */
} value_facts;

typedef struct fuser {
    pod_arena *arena;
    bool fuses;
    value_facts *facts;
    const int *uses;
    int fusion_number;
} fuser;

/* A broadcast takes next to no memory, however large its shape. */
static bool is_broadcast(const pod_value *value)
{
    return value->type.rank == 0 ||
           (value->op && (value->op->code == POD_OP_BROADCAST_IN_DIM ||
                          value->op->code == POD_OP_CONSTANT || value->op->code == POD_OP_IOTA));
}

/* Whether the op reads no more than it would write, so that each user does better to recompute
 * it. */
static bool is_cheaper_again(const pod_op *op)
{
    int bits = 0;
    for (int i = 0; i < op->operands.count; i++)
        if (!is_broadcast(op->operands.items[i]))
            bits += pod_dtypes[op->operands.items[i]->type.dtype].bits;
    const pod_type *result = pod_result_type(op, 0);
    return result->rank > 0 && bits <= pod_dtypes[result->dtype].bits;
}

/* XLA turns a gather of one slice into a dynamic slice. */
static bool gathers_one_slice(const pod_op *op)
{
    if (op->code != POD_OP_GATHER)
        return false;
    return pod_type_elements(pod_operand_type(op, 1)) == op->indexing->start_index_map.count;
}

static pod_fusion_role role_of(const pod_op *op)
{
    if (gathers_one_slice(op))
        return POD_FUSION_POINTWISE;
    if (op->code == POD_OP_CONSTANT && op->constant.type.rank > 0)
        return POD_FUSION_NONE; /* only a splat is made where it is used */
    if (op->code == POD_OP_RAGGED_DOT && !op->ragged_dot.is_fusible)
        return POD_FUSION_NONE; /* XLA calls a kernel for it */
    if (op->code == POD_OP_ELEMENTWISE && is_cheaper_again(op))
        return POD_FUSION_VIEW;
    return pod_def_of(op)->fusion;
}

static value_facts *facts_of(const fuser *f, const pod_op *root)
{
    return &f->facts[root->results.items[0]->id];
}

static bool only_converts(const pod_op *op)
{
    return pod_op_applies(op, POD_FN_CONVERT) || pod_is_bitcast(op);
}

static bool is_slice(const pod_op *op)
{
    return op->code == POD_OP_SLICE || op->code == POD_OP_DYNAMIC_SLICE ||
           op->code == POD_OP_TAKE_SHARD;
}

/* Whether the op can take operand i tile by tile, as a matmul gives it. */
static bool takes_in_order(const pod_op *op, int i)
{
    return op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_REDUCE ||
           op->code == POD_OP_FILL_PADDING || op->code == POD_OP_BITCAST_CONVERT ||
           op->code == POD_OP_TRANSPOSE || pod_is_bitcast(op) ||
           (op->code == POD_OP_DYNAMIC_UPDATE_SLICE && i == 1);
}

/* XLA makes a concatenate of pads, which shift their operands as they load them. */
static bool shifts_tiles(const pod_op *op)
{
    pod_layout layout =
        op->code == POD_OP_CONCATENATE ? op->results.items[0]->layout : (pod_layout){0};
    return pod_layout_is_set(layout) && (op->dim == layout.lanes || op->dim == layout.sublanes);
}

static bool slides_or_multiplies(const pod_op *op)
{
    return op->code == POD_OP_REDUCE_WINDOW || role_of(op) == POD_FUSION_MATMUL;
}

/* Arithmetic is stored before it is sliced twice, moved or repeated. */
static bool can_compute_in_users(const pod_op *op, const value_facts *result)
{
    if (result->slice_count > 1 || (result->has_many_users && result->is_epilogue))
        return false;
    return only_converts(op) || !(result->is_shifted || result->is_copied || result->is_repeated);
}

static bool can_fuse(const fuser *f, const pod_op *op)
{
    if (!f->fuses || op->results.count != 1)
        return false;
    const value_facts *result = facts_of(f, op);
    if (result->must_be_stored || !result->user || result->depth > DEEPEST_FUSION)
        return false;
    if (op->code == POD_OP_REDUCE || op->code == POD_OP_COPY)
        return !result->has_many_users && !result->is_computed_on;
    if (slides_or_multiplies(op))
        return !result->has_many_users && !result->is_reindexed &&
               !facts_of(f, result->user)->has_matmul;
    if (op->code == POD_OP_ELEMENTWISE && pod_result_type(op, 0)->rank > 0 &&
        !can_compute_in_users(op, result))
        return false;
    if (result->is_copied && (is_slice(op) || op->code == POD_OP_CONCATENATE))
        return false;
    return role_of(op) == POD_FUSION_VIEW ||
           (role_of(op) == POD_FUSION_POINTWISE && !result->has_many_users);
}

/* Runs from last op to first, so that all of an op's users are settled before it is. */
static void decide(fuser *f, const pod_block *block, const pod_op *op)
{
    value_facts own = {.user = op};
    if (can_fuse(f, op)) {
        facts_of(f, op)->is_fused = true;
        own = *facts_of(f, op);
    }
    if (slides_or_multiplies(op) && own.user->results.count > 0)
        facts_of(f, own.user)->has_matmul = true;
    bool repeats = op->code == POD_OP_BROADCAST_IN_DIM && !pod_is_bitcast(op);
    for (int i = 0; i < op->operands.count; i++) {
        value_facts *operand = &f->facts[op->operands.items[i]->id];
        bool is_indexed = i == 0 && (pod_is_update(op) || op->code == POD_OP_GATHER);
        operand->must_be_stored |=
            role_of(op) == POD_FUSION_NONE || is_indexed || operand->block != block;
        operand->has_many_users |=
            own.has_many_users || (operand->user && operand->user != own.user);
        operand->is_computed_on |= own.is_computed_on || !only_converts(op);
        operand->is_reindexed |= own.is_reindexed || !takes_in_order(op, i);
        operand->is_copied |= op->code == POD_OP_COPY || (own.is_copied && only_converts(op));
        operand->is_repeated |= repeats || (own.is_repeated && only_converts(op));
        operand->is_shifted |=
            shifts_tiles(op) || (own.is_shifted && (only_converts(op) || is_slice(op)));
        operand->slice_count += op->code == POD_OP_SLICE ? 1
                                : pod_is_bitcast(op)     ? own.slice_count
                                                         : 0;
        operand->user = own.user;
        operand->depth = (int)pod_max(operand->depth, own.depth + 1);
    }
}

/* Whether the op is a matmul, or the only user of an epilogue and no wider than that. */
static bool is_epilogue(const fuser *f, const pod_op *op)
{
    if (op->code != POD_OP_ELEMENTWISE && !pod_is_bitcast(op))
        return role_of(op) == POD_FUSION_MATMUL;
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        if (f->facts[operand->id].is_epilogue && f->uses[operand->id] == 1 &&
            pod_dtypes[operand->type.dtype].bits >= pod_dtypes[pod_result_type(op, 0)->dtype].bits)
            return true;
    }
    return false;
}

static void add_read(fuser *f, pod_fusion *fusion, const pod_value *value)
{
    value_facts *facts = &f->facts[value->id];
    if (fusion->reads.count == 0 || facts->seen_by != f->fusion_number) {
        facts->seen_by = f->fusion_number;
        facts->read_index = fusion->reads.count;
        POD_PUSH(f->arena, &fusion->reads, (pod_read){value, 0});
    }
}

static void add_op(fuser *f, pod_fusion *fusion, const pod_op *op)
{
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        value_facts *facts = &f->facts[operand->id];
        if (!facts->is_fused) {
            add_read(f, fusion, operand);
        } else if (facts->seen_by != f->fusion_number) {
            facts->seen_by = f->fusion_number;
            facts->wanted = facts->sliced = 0;
            add_op(f, fusion, operand->op);
        }
    }
    POD_PUSH(f->arena, &fusion->ops, op);
    if (role_of(op) == POD_FUSION_MATMUL)
        fusion->matmul = op;
}

/* HBM gives whole rows of lanes, so a slice also reads the lanes that it leaves out of them. Where
 * it picks one of a stack of arrays, XLA copies the stack once, and each slice then reads its own.
 */
static int64_t elements_fetched(const pod_op *slice, int64_t wanted)
{
    const pod_value *from = slice->operands.items[0];
    if (wanted <= 1 || !pod_layout_is_set(from->layout))
        return wanted;
    int8_t dim = from->layout.lanes;
    int64_t kept = pod_result_type(slice, 0)->dims[dim], start = slice->slice->start[dim];
    if (kept == 1 && from->type.rank > 2)
        return wanted;
    int64_t last = start + (kept - 1) * slice->slice->stride[dim];
    int64_t rows = pod_min(kept, last / POD_LANES - start / POD_LANES + 1);
    return pod_ceil_div(wanted, kept) * pod_min(rows * POD_LANES, from->type.dims[dim]);
}

/* How many elements of operand i the op needs, to make `wanted` of its result's. */
static int64_t elements_needed(const pod_op *op, int i, int64_t wanted)
{
    int64_t elements = pod_type_elements(pod_operand_type(op, i));
    if (i == 0 && pod_is_update(op))
        return 0;
    if (op->code == POD_OP_SLICE)
        wanted = elements_fetched(op, wanted);
    bool picks = role_of(op) >= POD_FUSION_POINTWISE || (i == 0 && op->code == POD_OP_GATHER);
    return picks ? pod_min(elements, wanted) : elements;
}

/* Slices are taken to want different elements of a fused value, and other users the same ones. */
static void ask_for(const fuser *f, pod_fusion *fusion, const pod_op *user, const pod_value *value,
                    int64_t elements)
{
    value_facts *facts = &f->facts[value->id];
    int64_t all = pod_type_elements(&value->type);
    if (!facts->is_fused) {
        pod_read *read = &fusion->reads.items[facts->read_index];
        read->elements = pod_min(read->elements + elements, all);
        return;
    }
    if (user->code == POD_OP_SLICE || user->code == POD_OP_DYNAMIC_SLICE)
        elements = facts->sliced = pod_min(facts->sliced + elements, all);
    facts->wanted = pod_max(facts->wanted, elements);
}

/* Runs from last op to first, so that all of an op's users have asked before it does. */
static void count_elements_read(const fuser *f, pod_fusion *fusion)
{
    for (int n = fusion->ops.count - 1; n >= 0; n--) {
        const pod_op *op = fusion->ops.items[n];
        int64_t wanted = op != fusion->op    ? facts_of(f, op)->wanted
                         : op->results.count ? pod_type_elements(pod_result_type(op, 0))
                                             : 0;
        for (int i = 0; i < op->operands.count; i++)
            ask_for(f, fusion, op, op->operands.items[i], elements_needed(op, i, wanted));
    }
}

static void add_outer_reads(fuser *f, pod_fusion *fusion, const pod_fusions *region)
{
    for (int t = 0; t < region->list.count; t++) {
        const pod_fusion *inner = &region->list.items[t];
        fusion->communicates |= inner->communicates;
        fusion->calls_host |= inner->calls_host;
        for (int i = 0; i < inner->reads.count; i++)
            if (f->facts[inner->reads.items[i].value->id].block != region->block)
                add_read(f, fusion, inner->reads.items[i].value);
    }
    for (int i = 0; i < region->block->results.count; i++)
        if (f->facts[region->block->results.items[i]->id].block != region->block)
            add_read(f, fusion, region->block->results.items[i]);
}

static void decide_block(fuser *f, const pod_block *block)
{
    for (int i = 0; i < block->arguments.count; i++)
        f->facts[block->arguments.items[i]->id].block = block;
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        for (int r = 0; r < op->results.count; r++)
            f->facts[op->results.items[r]->id] =
                (value_facts){.block = block, .is_epilogue = is_epilogue(f, op)};
    }
    for (int i = 0; i < block->results.count; i++)
        f->facts[block->results.items[i]->id].must_be_stored = true;
    for (int i = block->ops.count - 1; i >= 0; i--) {
        const pod_op *op = block->ops.items[i];
        for (int r = 0; pod_runs_blocks(op) && r < op->regions.count; r++)
            decide_block(f, op->regions.items[r]);
        for (int slot = 0; op->code == POD_OP_WHILE && slot < op->operands.count; slot++)
            f->facts[op->operands.items[slot]->id].overwriting_uses +=
                pod_loop_overwrites(op, slot, f->uses);
        decide(f, block, op);
    }
}

/* Unfused ops keep their values, since --verify looks at each. */
static bool is_unread(const fuser *f, const pod_op *op)
{
    return f->fuses && op->code == POD_OP_CONSTANT &&
           facts_of(f, op)->overwriting_uses == f->uses[op->results.items[0]->id];
}

static pod_fusions list_fusions(fuser *f, const pod_block *block)
{
    pod_fusions fusions = {.block = block};
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->results.count > 0 && facts_of(f, op)->is_fused)
            continue;
        pod_fusion fusion = {.op = op,
                             .writes = op->results,
                             .communicates =
                                 pod_sends_remotely(op) || op->code == POD_OP_COLLECTIVE,
                             .calls_host = pod_is_host_transfer(op),
                             .is_unread = is_unread(f, op)};
        int region_count = pod_runs_blocks(op) ? op->regions.count : 0;
        pod_fusions *regions = region_count ? POD_NEW(f->arena, pod_fusions, region_count) : NULL;
        for (int r = 0; r < region_count; r++)
            regions[r] = list_fusions(f, op->regions.items[r]);
        *(op->code == POD_OP_KERNEL ? &fusion.body : &fusion.regions) = regions;
        fusion.id = f->fusion_number++;
        add_op(f, &fusion, op);
        count_elements_read(f, &fusion);
        for (int r = 0; r < region_count; r++)
            add_outer_reads(f, &fusion, &regions[r]);
        POD_PUSH(f->arena, &fusions.list, fusion);
    }
    fusions.id_count = f->fusion_number;
    return fusions;
}

pod_fusions *pod_fuse(pod_arena *arena, const pod_graph *graph, bool fuses)
{
    pod_arena *scratch = pod_arena_child(arena);
    fuser f = {arena, fuses, POD_NEW(scratch, value_facts, graph->value_count),
               pod_count_uses(scratch, graph), 0};
    decide_block(&f, graph->main);
    pod_fusions fusions = list_fusions(&f, graph->main);
    pod_arena_destroy(scratch);
    return pod_arena_copy(arena, &fusions, 1, sizeof fusions);
}
