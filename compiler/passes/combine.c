/* XLA's combiner passes: small collectives of one kind, over the same groups, become one op with
 * several arrays, and so pay their latency once. Each array keeps its own schedule, and thus its
 * order of sums and its bytes on each link.
 *
 * The pass goes through a block in stretches. In a stretch each fusion is a small collective, or
 * depends on one, or is free of them all. The free ones then go first, and the dependent ones last.
 * A stretch ends before both of those classes hold real work, since that work could have hidden the
 * collectives one by one. So only small fusions ever change places with others. */
#include "compiler/passes/passes.h"

#include "base/units.h"

#include <string.h>

typedef enum role { FREE, MEMBER, DEPENDENT } role;

/* Collectives that will be one. */
typedef struct bundle {
    int positions[POD_MOST_COMBINED];
    int count;
    int64_t bytes;
} bundle;

/* This bounds the search for a collective's bundle. */
enum { MOST_OPEN_BUNDLES = 16 };

typedef struct combiner {
    pod_arena *scratch;
    int64_t most_bytes;
    int *stretch_of; /* by value id: the stretch whose collectives it depends on */
    int stretch;
    /* These describe the stretch. */
    pod_fusion *fusions;
    role *roles;
    int first; /* its position in the block */
    bundle bundles[MOST_OPEN_BUNDLES];
    int bundle_count;
    bool has_work[DEPENDENT + 1];
} combiner;

static int64_t collective_bytes(const pod_op *op)
{
    return pod_max(pod_type_packed_bytes(pod_operand_type(op, 0)),
                   pod_type_packed_bytes(pod_result_type(op, 0)));
}

static bool can_combine(const combiner *c, const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    if (op->code != POD_OP_COLLECTIVE || op->collective->groups.size == 1 ||
        fusion->trip_shift != POD_OWN_TRIP)
        return false;
    pod_collective_kind kind = op->collective->kind;
    return (kind == POD_ALL_REDUCE || kind == POD_ALL_GATHER || kind == POD_REDUCE_SCATTER) &&
           collective_bytes(op) < c->most_bytes;
}

static bool is_work(const combiner *c, const pod_fusion *fusion)
{
    int64_t bytes = 0;
    for (int i = 0; i < fusion->writes.count; i++)
        bytes = pod_max(bytes, pod_type_packed_bytes(&fusion->writes.items[i]->type));
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_read *read = &fusion->reads.items[i];
        bytes = pod_max(bytes, pod_packed_bytes(read->value->type.dtype, read->elements));
    }
    return bytes >= c->most_bytes || fusion->matmul || fusion->regions || fusion->communicates ||
           fusion->calls_host || pod_calls_kernel(fusion) || fusion->op->code == POD_OP_CHECK;
}

static bool are_alike(const pod_op *a, const pod_op *b)
{
    const pod_collective_op *x = a->collective, *y = b->collective;
    bool reduces_alike =
        x->reducer == y->reducer && pod_operand_type(a, 0)->dtype == pod_operand_type(b, 0)->dtype;
    return x->kind == y->kind && (x->kind == POD_ALL_GATHER || reduces_alike) &&
           x->groups.count == y->groups.count && x->groups.size == y->groups.size &&
           memcmp(x->groups.members, y->groups.members,
                  sizeof *x->groups.members * x->groups.count * x->groups.size) == 0;
}

/* Gives NULL if the stretch has no room for the collective. */
static bundle *bundle_for(combiner *c, const pod_op *op)
{
    for (bundle *b = c->bundles; b < c->bundles + c->bundle_count; b++)
        if (are_alike(c->fusions[b->positions[0]].op, op))
            return b->count < POD_MOST_COMBINED && b->bytes + collective_bytes(op) <= c->most_bytes
                       ? b
                       : NULL;
    if (c->bundle_count == MOST_OPEN_BUNDLES)
        return NULL;
    c->bundles[c->bundle_count] = (bundle){0};
    return &c->bundles[c->bundle_count++];
}

/* What follows the last member of a bundle of several stays where it is. */
static void reorder_stretch(const combiner *c)
{
    int last = -1;
    for (const bundle *b = c->bundles; b < c->bundles + c->bundle_count; b++)
        if (b->count > 1)
            last = (int)pod_max(last, b->positions[b->count - 1]);
    if (last < 0)
        return;
    pod_fusion *order = POD_NEW(c->scratch, pod_fusion, last + 1 - c->first), *next = order;
    for (int i = c->first; i <= last; i++)
        if (c->roles[i] == FREE)
            *next++ = c->fusions[i];
    for (const bundle *b = c->bundles; b < c->bundles + c->bundle_count; b++) {
        for (int i = 0; i < b->count && b->positions[i] <= last; i++) {
            *next = c->fusions[b->positions[i]];
            next++->joins_previous = i > 0;
        }
    }
    for (int i = c->first; i <= last; i++)
        if (c->roles[i] == DEPENDENT)
            *next++ = c->fusions[i];
    memcpy(c->fusions + c->first, order, sizeof *order * (next - order));
}

static void end_stretch(combiner *c)
{
    reorder_stretch(c);
    c->stretch++;
    c->bundle_count = 0;
    c->has_work[FREE] = c->has_work[DEPENDENT] = false;
}

static bool is_dependent(const combiner *c, const pod_fusion *fusion)
{
    for (int i = 0; i < fusion->reads.count; i++)
        if (c->stretch_of[fusion->reads.items[i].value->id] == c->stretch)
            return true;
    return false;
}

/* Gives false if the fusion must begin another stretch. */
static bool join_stretch(combiner *c, int position)
{
    const pod_fusion *fusion = &c->fusions[position];
    role own = is_dependent(c, fusion) ? DEPENDENT : FREE;
    if (c->bundle_count == 0)
        c->first = position;
    if (can_combine(c, fusion)) {
        bundle *b = own == FREE ? bundle_for(c, fusion->op) : NULL;
        if (!b)
            return false;
        b->positions[b->count++] = position;
        b->bytes += collective_bytes(fusion->op);
        own = MEMBER;
    } else if (c->bundle_count > 0 && is_work(c, fusion)) {
        if (c->has_work[own == FREE ? DEPENDENT : FREE])
            return false;
        c->has_work[own] = true;
    }
    c->roles[position] = own;
    for (int i = 0; own != FREE && i < fusion->writes.count; i++)
        c->stretch_of[fusion->writes.items[i]->id] = c->stretch;
    return true;
}

static void combine_within(combiner *c, pod_fusions *block)
{
    c->fusions = block->list.items;
    c->roles = POD_NEW(c->scratch, role, block->list.count);
    for (int i = 0; i < block->list.count; i++)
        while (!join_stretch(c, i))
            end_stretch(c);
    end_stretch(c);
    for (int i = 0; i < block->list.count; i++) {
        const pod_fusion *fusion = &block->list.items[i];
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            combine_within(c, &fusion->regions[r]);
    }
}

void pod_combine_collectives(const pod_graph *graph, pod_fusions *fusions, int64_t most_bytes)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    combiner c = {.scratch = scratch,
                  .most_bytes = most_bytes,
                  .stretch_of = POD_NEW(scratch, int, graph->value_count),
                  .stretch = 1};
    combine_within(&c, fusions);
    pod_arena_destroy(scratch);
}
