#include "topologies/slice.h"

#include "base/units.h"
#include "topologies/networks.h"

#include <string.h>

static const char *shape_text(pod_arena *arena, const pod_slice_spec *slice)
{
    return pod_shape_format(arena, slice->shape, slice->axes);
}

static bool is_same_block(const int a[POD_AXES], const int b[POD_AXES])
{
    pod_slice_shape sorted_a = pod_shape_sorted(a), sorted_b = pod_shape_sorted(b);
    return memcmp(sorted_a.lengths, sorted_b.lengths, sizeof sorted_a.lengths) == 0;
}

static bool can_be_rented(const pod_draft *draft)
{
    const int *shape = draft->hardware.slice.shape;
    for (int i = 0; i < draft->cloud.shapes.count; i++)
        if (is_same_block(shape, draft->cloud.shapes.items[i].lengths))
            return true;
    return pod_shape_is_whole_cubes(shape) &&
           pod_shape_chips(shape) / POD_CUBE_CHIPS <= draft->hardware.ocs.cubes_per_slice;
}

static pod_status settle_shape(pod_arena *arena, pod_draft *draft, pod_strings *notes,
                               pod_error *err)
{
    const char *name = draft->hardware.name, *generation = draft->hardware.generation;
    pod_slice_spec *slice = &draft->hardware.slice;
    bool has_shape = pod_draft_place(draft, slice->shape);
    if (!has_shape && !pod_draft_place(draft, draft->cloud.default_shape))
        return pod_fail(err, POD_EINVAL, "%s gives no shape; add slice = { shape = \"4x4\"; };",
                        name);
    if (!has_shape)
        memcpy(slice->shape, draft->cloud.default_shape, sizeof slice->shape);
    slice->axes = slice->shape[2] > 1 ? POD_AXES : draft->torus.axes;

    const char *shape = shape_text(arena, slice);
    if (pod_shape_chips(slice->shape) * slice->count > POD_MAX_CHIPS)
        return pod_fail(err, POD_EINVAL, "%s: %d slices of %s are above the limit of %d chips",
                        pod_draft_place(draft, &slice->count), slice->count, shape, POD_MAX_CHIPS);
    if (!has_shape)
        POD_PUSH(arena, notes,
                 pod_format(arena, "%s gives no shape, so this is the default, %s", name, shape));
    if (slice->axes > draft->torus.axes && pod_draft_place(draft, &draft->torus.axes))
        POD_PUSH(arena, notes,
                 pod_format(arena, "%s chips have links on two axes; %s assumes a third like them",
                            generation, shape));
    else if (draft->cloud.shapes.count && !can_be_rented(draft))
        POD_PUSH(arena, notes,
                 pod_format(arena, "a %s slice of %s cannot be rented", generation, shape));
    return POD_OK;
}

static void settle_wrap(pod_arena *arena, pod_draft *draft, pod_strings *notes)
{
    pod_slice_spec *slice = &draft->hardware.slice;
    bool is_asked = pod_draft_place(draft, slice->wrap);
    bool is_all = slice->wrap[0] && slice->wrap[1] && slice->wrap[2];
    bool is_torus =
        slice->twist || (draft->torus.wrap_whole_cubes && pod_shape_is_whole_cubes(slice->shape));
    for (int a = 0; a < POD_AXES; a++) {
        if (!is_asked)
            slice->wrap[a] = is_torus || slice->shape[a] == draft->torus.wrap_length;
        else if (slice->wrap[a] && slice->shape[a] == 1 && !is_all)
            POD_PUSH(arena, notes,
                     pod_format(arena, "axis %c has one chip, so it does not wrap", 'x' + a));
        slice->wrap[a] = slice->wrap[a] && slice->shape[a] > 1;
    }
}

static pod_status check_twist(pod_arena *arena, const pod_draft *draft, pod_strings *notes,
                              pod_error *err)
{
    const pod_slice_spec *slice = &draft->hardware.slice;
    const char *place = pod_draft_place(draft, &slice->twist);
    int k = pod_shape_sorted(slice->shape).lengths[0];
    if (!pod_shape_can_twist(slice->shape))
        return pod_fail(
            err, POD_EINVAL,
            "%s: %s cannot be twisted; that takes k x k x 2k or k x 2k x 2k with k of 2 "
            "or more, such as 4x4x8 or 4x8x8",
            place, shape_text(arena, slice));
    if (!slice->wrap[0] || !slice->wrap[1] || !slice->wrap[2])
        return pod_fail(err, POD_EINVAL,
                        "%s: a twisted torus wraps on every axis, but %s asks for %s; drop one of "
                        "the two",
                        place, pod_draft_place(draft, slice->wrap),
                        pod_wrap_format(arena, slice->wrap));
    if (draft->cloud.shapes.count && !draft->cloud.offers_twist)
        POD_PUSH(
            arena, notes,
            pod_format(arena, "a twisted torus is not offered on %s", draft->hardware.generation));
    else if (draft->cloud.shapes.count && k % POD_CUBE_SIDE != 0)
        POD_PUSH(arena, notes,
                 pod_format(arena, "a twisted torus is offered only where k is a multiple of %d",
                            POD_CUBE_SIDE));
    return POD_OK;
}

/* One of Google's recipes says that Cloud twists such a slice by default; no other source does. */
static void note_unstated_twist(pod_arena *arena, const pod_draft *draft, pod_strings *notes)
{
    const pod_slice_spec *slice = &draft->hardware.slice;
    bool is_stated = pod_draft_place(draft, &slice->twist) || pod_draft_place(draft, slice->wrap);
    if (!is_stated && draft->cloud.offers_twist && pod_shape_can_twist(slice->shape) &&
        pod_shape_is_whole_cubes(slice->shape) && can_be_rented(draft))
        POD_PUSH(arena, notes,
                 pod_format(arena,
                            "this slice is untwisted, but Cloud may twist one of %s by default; "
                            "end the pod's name in _twisted or _untwisted to choose",
                            shape_text(arena, slice)));
}

/* Turns the host's block the way that needs fewest hosts, so that axis order does not matter. */
static void settle_hosts(pod_host_spec *host, const int shape[POD_AXES])
{
    static const int turns[][POD_AXES] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1},
                                          {2, 1, 0}, {1, 2, 0}, {2, 0, 1}};
    const pod_host_spec given = *host;
    int64_t fewest = INT64_MAX;
    for (int t = 0; t < POD_COUNT(turns); t++) {
        int block[POD_AXES];
        int64_t hosts = 1;
        for (int a = 0; a < POD_AXES; a++) {
            block[a] = (int)pod_min(given.shape[turns[t][a]], shape[a]);
            hosts *= pod_ceil_div(shape[a], block[a]);
        }
        if (hosts < fewest) {
            fewest = hosts;
            memcpy(host->shape, block, sizeof block);
        }
    }
}

pod_status pod_draft_settle_slice(pod_arena *arena, pod_draft *draft, pod_strings *notes,
                                  pod_error *err)
{
    POD_TRY(settle_shape(arena, draft, notes, err));
    settle_hosts(&draft->hardware.host, draft->hardware.slice.shape);
    if (!pod_draft_has_torus(draft))
        return POD_OK;
    settle_wrap(arena, draft, notes);
    note_unstated_twist(arena, draft, notes);
    return draft->hardware.slice.twist ? check_twist(arena, draft, notes, err) : POD_OK;
}
