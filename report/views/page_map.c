/* The chips that a page draws. Of a pod that has too many, it takes the slices and the block of
 * each that hold the busiest link. */
#include "base/units.h"
#include "report/views/document.h"
#include "report/views/loads.h"
#include "report/views/page_data.h"
#include "topologies/shape.h"

#include <math.h>

enum {
    MOST_CHIPS = 12 * 1024,
    MOST_SLICES = 64,
    MOST_GRAPHS = 4,
    LOAD_STEPS = 10 * 1000,
    NO_LINK = -1
};

typedef struct window {
    int origin[POD_AXES], shape[POD_AXES];
    POD_LIST(int) slices;
    POD_LIST(int) chips; /* slice by slice, in row-major order */
} window;

/* Halves the longest side until the block is small enough, and puts it round the chip `centre`. */
static void crop(const pod_torus *torus, int centre, window *w)
{
    memcpy(w->shape, torus->spec.shape, sizeof w->shape);
    while (pod_shape_chips(w->shape) > MOST_CHIPS) {
        int longest = 0;
        for (int axis = 0; axis < POD_AXES; axis++)
            longest = w->shape[axis] > w->shape[longest] ? axis : longest;
        w->shape[longest] = (w->shape[longest] + 1) / 2;
    }
    for (int axis = 0; axis < POD_AXES; axis++)
        w->origin[axis] =
            (int)pod_min(pod_max(torus->coordinates[centre].at[axis] - w->shape[axis] / 2, 0),
                         torus->spec.shape[axis] - w->shape[axis]);
}

static bool is_within(const window *w, pod_vector coordinates)
{
    for (int axis = 0; axis < POD_AXES; axis++)
        if (coordinates.at[axis] < w->origin[axis] ||
            coordinates.at[axis] >= w->origin[axis] + w->shape[axis])
            return false;
    return true;
}

static window choose_window(pod_arena *arena, const pod_loads *loads)
{
    const pod_network *network = loads->network;
    const pod_torus *torus = &network->torus;
    window w = {0};
    crop(torus, loads->chips[0] % torus->chip_count, &w);
    bool *is_shown = POD_NEW(arena, bool, torus->spec.count);
    int64_t room = pod_min(MOST_CHIPS / pod_shape_chips(w.shape),
                           pod_is_graph(network) ? MOST_GRAPHS : MOST_SLICES);
    for (int i = 0; i < network->chip_count && room > 0; i++) {
        int slice = loads->chips[i] / torus->chip_count;
        room -= !is_shown[slice];
        is_shown[slice] = true;
    }
    for (int slice = 0; slice < torus->spec.count; slice++) {
        if (is_shown[slice])
            POD_PUSH(arena, &w.slices, slice);
        for (int chip = 0; is_shown[slice] && chip < torus->chip_count; chip++)
            if (is_within(&w, torus->coordinates[chip]))
                POD_PUSH(arena, &w.chips, slice * torus->chip_count + chip);
    }
    return w;
}

static void put_integers(json_object *parent, const char *key, const int *numbers, int count)
{
    json_object *array = pod_json_put_array(parent, key);
    for (int i = 0; i < count; i++)
        pod_json_put_integer(array, NULL, numbers[i]);
}

/* An entry of a sparse list. */
static void put_speed(json_object *list, int index, double speed)
{
    if (speed == 1)
        return;
    pod_json_put_integer(list, NULL, index);
    pod_json_put_integer(list, NULL, (int64_t)ceil(speed * LOAD_STEPS));
}

/* Whether the link wraps round a short axis of a twisted torus, and so ends elsewhere. */
static bool is_twisted(const pod_torus *torus, int chip, int direction)
{
    int axis = direction / 2, own = torus->coordinates[chip % torus->chip_count].at[axis];
    int edge = direction % 2 ? 0 : torus->twist_hops - 1;
    return torus->spec.shape[axis] == torus->twist_hops && own == edge;
}

/* Six to a chip. A load and a speed are in steps of the most bytes and of full speed. */
static void put_links(pod_arena *arena, json_object *map, const pod_loads *loads, const window *w)
{
    const pod_network *network = loads->network;
    int64_t most_bytes = 0;
    for (int link = 0; link < network->first_graph_link; link++)
        if (link % network->port_count < POD_DIRECTIONS)
            most_bytes = pod_max(most_bytes, loads->bytes[link]);
    pod_json_put_integer(map, "steps", LOAD_STEPS);
    pod_json_put_integer(map, "most_bytes", most_bytes);
    json_object *steps = pod_json_put_array(map, "loads");
    json_object *speeds = pod_json_put_array(map, "link_speeds");
    json_object *twists = pod_json_put_array(map, "twists");
    for (int i = 0; i < w->chips.count * POD_DIRECTIONS; i++) {
        int chip = w->chips.items[i / POD_DIRECTIONS], direction = i % POD_DIRECTIONS;
        int link = pod_link_id(network, chip, direction);
        double share = (double)loads->bytes[link] / (double)pod_max(most_bytes, 1);
        pod_json_put_integer(steps, NULL,
                             pod_link_exists(loads, link) ? (int64_t)ceil(share * LOAD_STEPS)
                                                          : NO_LINK);
        put_speed(speeds, i, pod_link_speed(loads, link));
        if (is_twisted(&network->torus, chip, direction)) {
            pod_json_put_integer(twists, NULL, i);
            pod_json_put_text(
                twists, NULL,
                pod_chip_name(arena, network, pod_neighbour(network, chip, direction)));
        }
    }
}

/* The kinds of link, in the order of the page's table. */
enum { KIND_PCIE = POD_AXES, KIND_NIC, KIND_DCN, KIND_CORE, KIND_COUNT };

static int kind_of_link(const pod_network *network, int link)
{
    pod_axis axis = pod_link_axis(network, link);
    if (axis != POD_AXIS_SLICE)
        return axis == POD_AXIS_CORE ? KIND_CORE : (int)axis;
    return link >= network->first_dcn_link
               ? KIND_DCN
               : KIND_PCIE + (link % network->port_count - POD_PORT_PCIE_OUT) / 2;
}

/* The totals of the pod's links of one kind. */
static void put_kind(pod_arena *arena, json_object *kinds, const pod_loads *loads, int wanted)
{
    static const char *const names[KIND_COUNT] = {"x", "y", "z", "PCIe", "NIC", "DCN", "core"};
    const pod_network *network = loads->network;
    int count = 0, used = 0, faulty = 0, busiest = 0;
    double bytes = 0;
    for (int link = 0; link < network->link_count; link++) {
        if (!pod_link_exists(loads, link) || kind_of_link(network, link) != wanted)
            continue;
        if (count++ == 0 || pod_link_busy_ps(loads, link) > pod_link_busy_ps(loads, busiest))
            busiest = link;
        used += loads->bytes[link] > 0;
        faulty += pod_link_speed(loads, link) != 1;
        bytes += (double)loads->bytes[link];
    }
    if (count == 0)
        return;
    json_object *kind = pod_json_put_object(kinds, NULL);
    pod_json_put_text(kind, "name", names[wanted]);
    pod_json_put_integer(kind, "count", count);
    pod_json_put_integer(kind, "used", used);
    pod_json_put_integer(kind, "faulty", faulty);
    pod_json_put_real(kind, "bytes", bytes);
    pod_json_put_real(kind, "bytes_per_s",
                      POD_PS_PER_S / loads->healthy->links[busiest].ps_per_byte);
    pod_json_put_text(kind, "busiest", pod_link_name(arena, network, busiest));
    pod_json_put_real(kind, "busiest_s", pod_link_busy_ps(loads, busiest) / POD_PS_PER_S);
}

static void put_kinds(pod_arena *arena, json_object *map, const pod_loads *loads)
{
    const pod_hardware *hardware = loads->network->hardware;
    json_object *kinds = pod_json_put_array(map, "kinds");
    for (int kind = 0; kind < (hardware->slice.count > 1 ? KIND_CORE : KIND_PCIE); kind++)
        put_kind(arena, kinds, loads, kind);
    if (hardware->chip.devices > 1)
        put_kind(arena, kinds, loads, KIND_CORE);
}

/* The mesh position of each device of each chip. */
static void put_mesh(pod_arena *arena, json_object *map, const pod_network *network,
                     const pod_mesh *mesh, const window *w)
{
    json_object *names = pod_json_put_array(map, "mesh_names");
    for (int axis = 0; axis < mesh->names.count; axis++)
        pod_json_put_text(names, NULL, pod_clip(arena, mesh->names.items[axis]));
    put_integers(map, "mesh_sizes", mesh->sizes, mesh->names.count);
    int *position_of = pod_groups_index(
        arena, &(pod_groups){1, mesh->device_count, mesh->device_at}, network->device_count);
    int devices = network->hardware->chip.devices;
    json_object *positions = pod_json_put_array(map, "positions");
    for (int i = 0; i < w->chips.count * devices; i++)
        pod_json_put_integer(positions, NULL,
                             position_of[w->chips.items[i / devices] * devices + i % devices]);
}

void pod_add_map(pod_page_data *data, const pod_network *network, const pod_mesh *mesh,
                 const pod_profile *profile)
{
    pod_arena *arena = data->arena;
    const pod_slice_spec *slice = &network->torus.spec;
    pod_loads loads = pod_find_loads(arena, network, profile);
    window w = choose_window(arena, &loads);
    pod_page_limit(data, network->chip_count, w.chips.count, "chips");
    json_object *map = pod_json_put_object(data->root, "map");
    pod_json_put_integer(map, "axes", slice->axes);
    put_integers(map, "slice_shape", slice->shape, POD_AXES);
    put_integers(map, "origin", w.origin, POD_AXES);
    put_integers(map, "shape", w.shape, POD_AXES);
    put_integers(map, "slices", w.slices.items, w.slices.count);
    json_object *speeds = pod_json_put_array(map, "chip_speeds");
    for (int i = 0; i < w.chips.count; i++)
        put_speed(speeds, i, network->chip_speed[w.chips.items[i]]);
    if (!pod_is_graph(network))
        put_links(arena, map, &loads, &w);
    pod_add_graphs(data, map, &loads, w.slices.items, w.slices.count);
    put_kinds(arena, map, &loads);
    if (mesh)
        put_mesh(arena, map, network, mesh, &w);
}
