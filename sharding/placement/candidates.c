/* Placements worth timing: the default, those on whole sides, the folded one, and then those that
 * split sides, with the fewest cuts first. On a graph with levels they are the orders of the axes.
 */
#include "sharding/placement/parts.h"

#include <string.h>

typedef struct search {
    pod_arena *arena;
    pod_slice_mesh mesh;
    int limit;
    pod_assignment assignment;
    pod_placements found; /* in one slice */
} search;

static void offer(search *s, pod_placement placement)
{
    size_t bytes = (size_t)s->mesh.device_count * sizeof *placement.device_at;
    for (int i = 0; i < s->found.count; i++)
        if (memcmp(s->found.items[i].device_at, placement.device_at, bytes) == 0)
            return;
    if (s->found.count < s->limit)
        POD_PUSH(s->arena, &s->found, placement);
}

static bool is_shared(const search *s, int side)
{
    int users = 0;
    for (int axis = 0; axis < s->mesh.axes; axis++)
        users += s->assignment.block[axis].on[side] > 1;
    return users > 1;
}

/* Offers the assignment with each shared side, from `side` on, in both orders. */
static void offer_orders(search *s, int side)
{
    if (side == POD_SIDES) {
        offer(s, (pod_placement){pod_assignment_describe(s->arena, &s->mesh, &s->assignment),
                                 pod_assignment_devices(s->arena, &s->mesh, &s->assignment, NULL)});
        return;
    }
    for (int reversed = 0; reversed <= is_shared(s, side); reversed++) {
        s->assignment.reversed[side] = reversed;
        offer_orders(s, side + 1);
    }
}

/* Deals what is `left` of the slice to `axis` and those before it, with just `cuts` more cuts. */
static void deal(search *s, int axis, pod_sides left, int cuts)
{
    if (axis < 0) {
        if (cuts == 0)
            offer_orders(s, 0);
        return;
    }
    pod_arena *scratch = pod_arena_child(s->arena);
    pod_blocks blocks = pod_blocks_of(scratch, left, s->mesh.sizes[axis]);
    for (int i = 0; i < blocks.count && s->found.count < s->limit; i++) {
        pod_sides block = s->assignment.block[axis] = blocks.items[i];
        int cuts_left = cuts;
        for (int side = 0; side < POD_SIDES; side++)
            cuts_left -= block.on[side] > 1 && block.on[side] < left.on[side];
        if (cuts_left >= 0)
            deal(s, axis - 1, pod_box_divide(left, block), cuts_left);
    }
    pod_arena_destroy(scratch);
}

static void offer_on_torus(search *s)
{
    int split_axis, last = s->mesh.axes - 1;
    offer(s, pod_place_jax(s->arena, &s->mesh, &split_axis));
    deal(s, last, s->mesh.box, 0);
    offer(s, pod_place_folded(s->arena, &s->mesh, &(pod_strings){0}));
    for (int cuts = 1; cuts <= last * POD_SIDES; cuts++)
        deal(s, last, s->mesh.box, cuts);
}

static void swap(int *order, int a, int b)
{
    int kept = order[a];
    order[a] = order[b];
    order[b] = kept;
}

/* Offers each order of the axes from `first` on. Those of size 1 stay where they are. */
static void offer_in_line(search *s, int *order, int first)
{
    if (first == s->mesh.axes) {
        offer(s, pod_place_in_line(s->arena, &s->mesh, order));
        return;
    }
    for (int i = first; i < s->mesh.axes && s->found.count < s->limit; i++) {
        if (i > first && (s->mesh.sizes[order[i]] == 1 || s->mesh.sizes[order[first]] == 1))
            continue;
        swap(order, first, i);
        offer_in_line(s, order, first + 1);
        swap(order, first, i);
    }
}

pod_placements pod_placement_candidates(pod_arena *arena, const pod_hardware *hardware,
                                        const pod_mesh *mesh, int limit)
{
    search s = {
        .arena = pod_arena_child(arena), .mesh = pod_slice_mesh_of(hardware, mesh), .limit = limit};
    int order[POD_MAX_MESH_AXES];
    for (int axis = 0; axis < POD_MAX_MESH_AXES; axis++)
        order[axis] = axis;
    if (pod_has_levels(hardware))
        offer_in_line(&s, order, 0);
    else
        offer_on_torus(&s);

    pod_placements placements = {0};
    for (int i = 0; i < s.found.count; i++)
        POD_PUSH(
            arena, &placements,
            (pod_placement){pod_format(arena, "%s", s.found.items[i].description),
                            pod_repeat_over_slices(arena, &s.mesh, s.found.items[i].device_at)});
    pod_arena_destroy(s.arena);
    return placements;
}
