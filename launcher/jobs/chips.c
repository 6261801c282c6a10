#include "launcher/jobs/chips.h"

#include "base/text.h"
#include "base/units.h"

#define EXAMPLES "0-15, 0-30:2 or x=0-3,y=4-7"

/* In the order in which they count the chips, slowest first. */
static const pod_axis axes[] = {POD_AXIS_SLICE, POD_AXIS_X, POD_AXIS_Y, POD_AXIS_Z};
enum { AXIS_COUNT = POD_COUNT(axes), BY_NUMBER = AXIS_COUNT };

static int coordinate_of(const pod_network *network, int chip, int axis)
{
    return axis == BY_NUMBER
               ? chip
               : pod_device_coordinate(network, chip * network->hardware->chip.devices, axes[axis]);
}

static int length_of(const pod_network *network, int axis)
{
    return axis == BY_NUMBER ? network->chip_count : pod_axis_length(network->hardware, axes[axis]);
}

static pod_status mark_range(pod_arena *arena, const char *text, const char *what, int length,
                             bool *marks, pod_error *err)
{
    pod_strings halves = pod_split(arena, text, ':'), ends = pod_split(arena, halves.items[0], '-');
    int64_t first, last, stride = 1;
    if (halves.count > ends.count || ends.count > 2 ||
        pod_parse_integer(ends.items[0], 0, INT32_MAX, &first, err) ||
        pod_parse_integer(ends.items[ends.count - 1], first, INT32_MAX, &last, err) ||
        (halves.count == 2 && pod_parse_integer(halves.items[1], 1, INT32_MAX, &stride, err)))
        return pod_fail(err, POD_EINVAL,
                        "'%.100s' is not a number or a rising range; write the chips as " EXAMPLES,
                        text);
    if (last >= length)
        return pod_fail(err, POD_EINVAL, "%.100s is outside the pod, whose %s from 0 to %d", text,
                        what, length - 1);
    for (int64_t at = first; at <= last; at += stride)
        marks[at] = true;
    return POD_OK;
}

static pod_status find_axis(pod_arena *arena, const char *name, int *out, pod_error *err)
{
    pod_strings names = {0};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        POD_PUSH(arena, &names, pod_axis_names[axes[axis]]);
    return pod_choose(arena, "axis", name, &names, out, err);
}

/* `marks` is by axis. It stays NULL for one that the text leaves whole. */
static pod_status mark_items(pod_arena *arena, const pod_network *network, const char *text,
                             bool **marks, pod_error *err)
{
    pod_strings items = pod_split(arena, text, ',');
    for (int i = 0, axis = BY_NUMBER; i < items.count; i++) {
        pod_strings sides = pod_split(arena, items.items[i], '=');
        if (sides.count > 2 || (sides.count == 2 && marks[BY_NUMBER]))
            return pod_fail(err, POD_EINVAL,
                            "give either chips' numbers or coordinates, as in " EXAMPLES);
        if (sides.count == 2)
            POD_TRY(find_axis(arena, sides.items[0], &axis, err));
        int length = length_of(network, axis);
        if (!marks[axis])
            marks[axis] = POD_NEW(arena, bool, length);
        const char *what = axis == BY_NUMBER
                               ? "chips run"
                               : pod_format(arena, "%s runs", pod_axis_names[axes[axis]]);
        POD_TRY(mark_range(arena, sides.items[sides.count - 1], what, length, marks[axis], err));
    }
    return POD_OK;
}

pod_status pod_parse_chips(pod_arena *arena, const pod_network *network, const char *text,
                           pod_chip_list *out, pod_error *err)
{
    bool *marks[BY_NUMBER + 1] = {0};
    POD_TRY(mark_items(arena, network, text, marks, err));
    *out = (pod_chip_list){0};
    for (int chip = 0; chip < network->chip_count; chip++) {
        bool is_chosen = true;
        for (int axis = 0; axis <= BY_NUMBER; axis++)
            is_chosen &= !marks[axis] || marks[axis][coordinate_of(network, chip, axis)];
        if (is_chosen)
            POD_PUSH(arena, out, chip);
    }
    return POD_OK;
}

static int count_coordinates(pod_arena *arena, const pod_network *network,
                             const pod_chip_list *chips, int axis)
{
    bool *is_seen = POD_NEW(arena, bool, length_of(network, axis));
    int count = 0;
    for (int i = 0; i < chips->count; i++) {
        bool *seen = &is_seen[coordinate_of(network, chips->items[i], axis)];
        count += !*seen;
        *seen = true;
    }
    return count;
}

static void order_by_locality(pod_arena *arena, const pod_network *network, pod_chip_list *chips)
{
    bool *is_chosen = POD_NEW(arena, bool, network->chip_count);
    for (int i = 0; i < chips->count; i++)
        is_chosen[chips->items[i]] = true;
    for (int place = 0, count = 0; place < network->chip_count; place++) {
        int start = pod_slice_start(network, place);
        int chip = start + network->wiring->locality.end_at[place - start];
        if (is_chosen[chip])
            chips->items[count++] = chip;
    }
}

static bool fills_slices_evenly(const pod_network *network, const pod_chip_list *chips, int slices)
{
    int each = slices > 0 ? chips->count / slices : 0;
    bool is_even = each > 0 && each * slices == chips->count;
    for (int i = 0; is_even && i < chips->count; i++)
        is_even = pod_slice_start(network, chips->items[i]) ==
                  pod_slice_start(network, chips->items[i - i % each]);
    return is_even;
}

pod_hardware pod_hardware_of_chips(pod_arena *arena, const pod_network *network,
                                   pod_chip_list *chips)
{
    pod_hardware hardware = *network->hardware;
    pod_slice_spec *part = &hardware.slice;
    hardware.dcn.network = (pod_network_spec){.name = "flat"};
    int grid_chips = part->count = count_coordinates(arena, network, chips, 0);
    if (chips->count == part->count * network->torus.chip_count)
        return hardware;
    for (int axis = 0; axis < POD_AXES; axis++) {
        int length = count_coordinates(arena, network, chips, axis + 1);
        part->wrap[axis] &= !part->twist && length == part->shape[axis];
        grid_chips *= part->shape[axis] = length;
    }
    part->twist = false;
    hardware.ici.network = (pod_network_spec){.name = "torus"};
    bool has_levels = pod_has_levels(network->hardware);
    if (has_levels)
        order_by_locality(arena, network, chips);
    if (has_levels || grid_chips != chips->count) {
        int slices = fills_slices_evenly(network, chips, part->count) ? part->count : 1;
        *part = (pod_slice_spec){
            .count = slices, .axes = part->axes, .shape = {chips->count / slices, 1, 1}};
    }
    return hardware;
}
