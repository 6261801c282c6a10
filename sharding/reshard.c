#include "sharding/reshard.h"

#include "sharding/trade.h"

#include <math.h>

typedef struct resharding {
    const pod_mesh *mesh;
    const pod_type *whole;
    const pod_partial_spec *from;
    const pod_spec *to;
    int kept[POD_MAX_RANK]; /* how many of each dimension's present axes can stay */
    unsigned used;          /* the axes that shard it at present */
} resharding;

/* Where shards end in padding, those of a finer cut do not nest in those of a coarser one. Such a
 * dimension changes its axes only by way of being whole. */
static bool is_even(const resharding *r, const pod_spec *spec, int d)
{
    return pod_spec_is_even(r->mesh, spec, r->whole, d);
}

/* The axes that dimension d wants next, as far as they are all in `mask`. It takes none until it is
 * rid of those that cannot stay. */
static pod_axes wanted_next(const resharding *r, int d, unsigned mask)
{
    const pod_axes *wanted = &r->to->dims[d];
    int first = r->kept[d], end = first;
    if (r->from->spec.dims[d].count > first)
        return (pod_axes){0};
    while (end < wanted->count && mask >> wanted->at[end] & 1)
        end++;
    if (end < wanted->count && !is_even(r, r->to, d))
        return (pod_axes){0};
    return pod_axes_range(wanted, first, end);
}

/* Each move below fills in a step and gives true, if it has a use. next_move takes the first. */

static bool add_wanted(const resharding *r, unsigned mask, pod_reshard_step *step)
{
    for (int d = 0; d < r->whole->rank; d++)
        step->added.dims[d] = wanted_next(r, d, mask);
    step->axes = pod_spec_axes(&step->added);
    return step->axes.count > 0;
}

static bool slice_locally(const resharding *r, pod_reshard_step *step)
{
    step->is_local = add_wanted(r, ~(r->used | r->from->unreduced), step);
    return step->is_local;
}

static bool reduce(const resharding *r, pod_reshard_step *step)
{
    step->kind = POD_REDUCE_SCATTER;
    if (!add_wanted(r, r->from->unreduced, step)) {
        step->kind = POD_ALL_REDUCE;
        step->axes = pod_axes_of_mask(r->from->unreduced);
    }
    step->after.unreduced &= ~pod_axes_mask(&step->axes);
    return step->axes.count > 0;
}

/* The last axes of one dimension are the next that another wants. */
static bool move_axes(const resharding *r, pod_reshard_step *step)
{
    step->kind = POD_ALL_TO_ALL;
    for (int giver = 0; giver < r->whole->rank; giver++) {
        const pod_axes *held = &r->from->spec.dims[giver];
        int last_cut = is_even(r, &r->from->spec, giver) ? held->count - 1 : 0;
        for (int cut = r->kept[giver]; cut <= last_cut && cut < held->count; cut++) {
            step->axes = pod_axes_range(held, cut, held->count);
            for (int taker = 0; taker < r->whole->rank; taker++) {
                pod_axes wanted = wanted_next(r, taker, pod_axes_mask(&step->axes));
                if (pod_axes_equal(&wanted, &step->axes)) {
                    step->removed.dims[giver] = step->added.dims[taker] = step->axes;
                    return true;
                }
            }
        }
    }
    return false;
}

/* Finds a spec with the shard sizes of `from` that is the goal but for some minor axes. */
static bool find_permutation(const resharding *r, const pod_spec *from, pod_spec *out)
{
    unsigned spare = pod_spec_mask(from) & ~pod_spec_mask(r->to);
    *out = *r->to;
    for (int d = 0; d < r->whole->rank; d++) {
        int shards = pod_axes_size(r->mesh, &from->dims[d]);
        for (int axis = 0; is_even(r, from, d) && spare >> axis; axis++) {
            int finer = pod_axes_size(r->mesh, &out->dims[d]) * r->mesh->sizes[axis];
            if (spare >> axis & 1 && shards % finer == 0) {
                pod_axes_add(&out->dims[d], axis);
                spare &= ~(1U << axis);
            }
        }
        if (pod_axes_size(r->mesh, &out->dims[d]) != shards)
            return false;
    }
    return true;
}

static bool needs_only_gathers(const resharding *r)
{
    for (int d = 0; d < r->whole->rank; d++)
        if (!pod_axes_begin_with(&r->from->spec.dims[d], &r->to->dims[d]))
            return false;
    return true;
}

/* The shards are already the right ones, or parts of them, on the wrong devices. */
static bool permute(const resharding *r, pod_reshard_step *step)
{
    if (needs_only_gathers(r) || !find_permutation(r, &r->from->spec, &step->added))
        return false;
    step->kind = POD_PERMUTE;
    step->removed = r->from->spec;
    step->axes = pod_axes_of_mask(r->used | pod_spec_mask(&step->added));
    return true;
}

/* Takes idle axes out of turn, if a permute can then put them in order: x to (x,y) to (y,x). */
static bool slice_to_permute(const resharding *r, pod_reshard_step *step)
{
    pod_spec finer = r->from->spec, permuted;
    step->added = pod_spec_within(r->mesh, r->to, ~r->used);
    for (int d = 0; d < r->whole->rank; d++) {
        pod_axes_append(&finer.dims[d], &step->added.dims[d]);
        if (step->added.dims[d].count && !is_even(r, &finer, d))
            return false;
    }
    step->axes = pod_spec_axes(&step->added);
    step->is_local = true;
    return step->axes.count > 0 && find_permutation(r, &finer, &permuted);
}

/* Brings to the front of each dimension the axes that are to stay in it: (x,y) to (y,x), so that x
 * can then leave. */
static bool reorder(const resharding *r, pod_reshard_step *step)
{
    step->kind = POD_PERMUTE;
    step->removed = step->added = r->from->spec;
    bool gains = false;
    for (int d = 0; d < r->whole->rank; d++) {
        const pod_axes *wanted = &r->to->dims[d];
        unsigned rest = pod_axes_mask(&r->from->spec.dims[d]);
        int front = 0;
        while (front < wanted->count && rest >> wanted->at[front] & 1)
            rest &= ~(1U << wanted->at[front++]);
        if (front == r->kept[d] || !is_even(r, &r->from->spec, d) || !is_even(r, r->to, d))
            continue;
        pod_axes back = pod_spec_within(r->mesh, &r->from->spec, rest).dims[d];
        step->added.dims[d] = pod_axes_range(wanted, 0, front);
        pod_axes_append(&step->added.dims[d], &back);
        gains = true;
    }
    step->axes = pod_axes_of_mask(r->used);
    return gains;
}

/* Gathers every axis that is wanted nowhere, or failing that, enough to undo a deadlock. */
static bool gather(const resharding *r, pod_reshard_step *step)
{
    unsigned wanted = pod_spec_mask(r->to);
    for (int d = 0; d < r->whole->rank; d++) {
        const pod_axes *held = &r->from->spec.dims[d];
        int cut = held->count;
        while (cut > r->kept[d] && !(wanted >> held->at[cut - 1] & 1))
            cut--;
        if (cut == 0 || is_even(r, &r->from->spec, d))
            step->removed.dims[d] = pod_axes_range(held, cut, held->count);
    }
    for (int d = r->whole->rank - 1; d >= 0 && pod_spec_axes(&step->removed).count == 0; d--)
        step->removed.dims[d] =
            pod_axes_range(&r->from->spec.dims[d], r->kept[d], r->from->spec.dims[d].count);
    step->axes = pod_spec_axes(&step->removed);
    /* A dimension of one element lies in its first shard. */
    step->kind = POD_BROADCAST;
    for (int d = 0; d < r->whole->rank; d++)
        if (step->removed.dims[d].count && r->whole->dims[d] != 1)
            step->kind = POD_ALL_GATHER;
    return true;
}

/* The next step that moves whole axes. */
static bool next_move(const pod_mesh *mesh, const pod_type *whole, const pod_partial_spec *from,
                      const pod_spec *to, pod_reshard_step *out)
{
    static bool (*const moves[])(const resharding *, pod_reshard_step *) = {
        slice_locally, reduce, permute, slice_to_permute, move_axes, reorder, gather};
    if (!from->unreduced && pod_spec_equal(&from->spec, to))
        return false;
    resharding r = {mesh, whole, from, to, {0}, pod_spec_mask(&from->spec)};
    for (int d = 0; d < whole->rank; d++)
        if (pod_axes_equal(&from->spec.dims[d], &to->dims[d]) ||
            (is_even(&r, &from->spec, d) && is_even(&r, to, d)))
            r.kept[d] = pod_axes_common_prefix(&from->spec.dims[d], &to->dims[d]);
    for (int i = 0; i < POD_COUNT(moves); i++) {
        *out = (pod_reshard_step){.after = *from};
        if (moves[i](&r, out))
            break;
    }
    for (int d = 0; d < whole->rank; d++) {
        pod_axes *axes = &out->after.spec.dims[d];
        axes->count -= out->removed.dims[d].count;
        pod_axes_append(axes, &out->added.dims[d]);
    }
    return true;
}

static double step_bytes(const pod_mesh *mesh, const pod_type *whole, const pod_spec *from,
                         const pod_reshard_step *step)
{
    double after = pod_shard_bytes(mesh, &step->after.spec, whole);
    double others = 1 - 1.0 / pod_axes_size(mesh, &step->axes);
    if (step->is_local)
        return 0;
    if (step->trade_members)
        return (others + 1 - 1.0 / step->trade_members) * after;
    return (step->kind == POD_ALL_REDUCE ? 2 : 1) * others *
           fmax(pod_shard_bytes(mesh, from, whole), after);
}

typedef bool stepper(const pod_mesh *mesh, const pod_type *whole, const pod_partial_spec *from,
                     const pod_spec *to, pod_reshard_step *out);

static double route_bytes(stepper *next, const pod_mesh *mesh, const pod_type *whole,
                          pod_partial_spec from, const pod_spec *to)
{
    double bytes = 0;
    for (pod_reshard_step step; next(mesh, whole, &from, to, &step); from = step.after)
        bytes += step_bytes(mesh, whole, &from.spec, &step);
    return bytes;
}

bool pod_reshard_next(const pod_mesh *mesh, const pod_type *whole, const pod_partial_spec *from,
                      const pod_spec *to, pod_reshard_step *out)
{
    if (!next_move(mesh, whole, from, to, out))
        return false;
    pod_trade trade;
    if (out->is_local || from->unreduced || pod_spec_equal(&out->after.spec, to) ||
        !pod_find_trade(mesh, whole, &from->spec, to, &trade))
        return true;
    pod_reshard_step traded = {.kind = POD_PERMUTE,
                               .trade_members = trade.members,
                               .axes = trade.axes,
                               .after = {.spec = *to}};
    if (step_bytes(mesh, whole, &from->spec, &traded) <
        route_bytes(next_move, mesh, whole, *from, to))
        *out = traded;
    return true;
}

double pod_reshard_bytes(const pod_mesh *mesh, const pod_type *whole, pod_partial_spec from,
                         const pod_spec *to)
{
    return route_bytes(pod_reshard_next, mesh, whole, from, to);
}

/* Four bits hold an axis or a count of them. */
static uint64_t packed_axes(const pod_axes *axes)
{
    _Static_assert(POD_MAX_MESH_AXES < 16, "the axes and their count must fit in a word");
    uint64_t word = 0;
    for (int i = 0; i < axes->count; i++)
        word = word << 4 | axes->at[i];
    return word << 4 | axes->count;
}

double pod_reshard_cost(pod_reshard_costs *costs, const pod_type *whole,
                        const pod_partial_spec *from, const pod_spec *to)
{
    if (!from->unreduced && pod_spec_equal(&from->spec, to))
        return 0;
    uint64_t key[1 + 3 * POD_MAX_RANK], *end = key;
    *end++ = (uint64_t)whole->dtype << 32 | from->unreduced;
    for (int d = 0; d < whole->rank; d++) {
        *end++ = (uint64_t)whole->dims[d];
        *end++ = packed_axes(&from->spec.dims[d]);
        *end++ = packed_axes(&to->dims[d]);
    }
    void **known = pod_map_slot(costs->arena, &costs->known, key, (end - key) * sizeof *key);
    if (!*known) {
        double bytes = pod_reshard_bytes(costs->mesh, whole, *from, to);
        *known = pod_arena_copy(costs->arena, &bytes, 1, sizeof bytes);
    }
    return *(const double *)*known;
}

/* Copy c of shard s goes to whoever is to hold copy c of shard s. */
int *pod_reshard_targets(pod_arena *arena, const pod_mesh *mesh, const pod_spec *from,
                         const pod_reshard_step *step)
{
    pod_axes before = pod_shards_then_copies(from, &step->axes);
    pod_axes after = pod_shards_then_copies(&step->after.spec, &step->axes);
    int size = pod_axes_size(mesh, &step->axes);
    int *receivers = POD_NEW(arena, int, size), *targets = POD_NEW(arena, int, size);
    for (int position = 0; position < mesh->device_count; position++)
        receivers[pod_axes_index(mesh, &after, position)] =
            pod_axes_index(mesh, &step->axes, position);
    for (int position = 0; position < mesh->device_count; position++)
        targets[pod_axes_index(mesh, &step->axes, position)] =
            receivers[pod_axes_index(mesh, &before, position)];
    return targets;
}
