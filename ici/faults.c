#include "ici/faults.h"

#include "base/units.h"
#include "topologies/shape.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { MOST_NAMED = 6 };

/* One --fail or --slow, cut at its colons. A failure is a speed of 0. */
typedef struct fault {
    pod_arena *arena;
    pod_network *network;
    pod_strings fields;
    double speed;
} fault;

pod_status pod_chip_parse(pod_arena *arena, const pod_network *network, const char *text, int *out,
                          pod_error *err)
{
    const pod_slice_spec *spec = &network->torus.spec;
    pod_strings halves = pod_split(arena, text, '/');
    pod_strings numbers = pod_split(arena, halves.items[halves.count - 1], ',');
    if (halves.count > 2 || numbers.count < (spec->shape[2] > 1 ? 3 : 2) ||
        numbers.count > POD_AXES)
        return pod_fail(err, POD_EINVAL, "'%s' is not a chip; write its coordinates, as in %s",
                        text, pod_chip_name(arena, network, network->chip_count - 1));
    int64_t slice = 0, coordinate;
    if (halves.count == 2 && pod_parse_integer(halves.items[0], 0, spec->count - 1, &slice, err))
        return pod_fail(err, POD_EINVAL, "no slice '%s'; they run from 0 to %d", halves.items[0],
                        spec->count - 1);
    pod_vector coordinates = {0};
    for (int axis = 0; axis < numbers.count; axis++) {
        if (pod_parse_integer(numbers.items[axis], 0, spec->shape[axis] - 1, &coordinate, err))
            return pod_fail(err, POD_EINVAL, "no chip at %s: %s runs from 0 to %d", text,
                            pod_axis_names[axis], spec->shape[axis] - 1);
        coordinates.at[axis] = (int)coordinate;
    }
    *out = (int)slice * network->torus.chip_count + pod_torus_chip(&network->torus, coordinates);
    return POD_OK;
}

static void scale_port(const fault *f, int chip, int port)
{
    pod_link *link = &f->network->links[pod_link_id(f->network, chip, port)];
    link->ps_per_byte = f->speed > 0 ? link->ps_per_byte / f->speed : 0;
    f->network->is_impaired[chip] = true;
}

static void scale_cable(const fault *f, int chip, int direction)
{
    int neighbour = pod_neighbour(f->network, chip, direction);
    if (neighbour == POD_NO_CHIP)
        return;
    scale_port(f, chip, direction);
    scale_port(f, neighbour, direction ^ 1);
}

/* A slow chip also drives its links slowly. A dead one takes its cables with it. */
static void scale_chip(const fault *f, int chip)
{
    f->network->chip_speed[chip] *= f->speed;
    for (int port = 0; port < f->network->port_count; port++) {
        if (f->speed == 0 && port < POD_DIRECTIONS)
            scale_cable(f, chip, port);
        else if (f->speed > 0 && (port <= POD_PORT_PCIE_IN || port >= POD_PORT_CORE))
            scale_port(f, chip, port);
    }
}

static int axis_named(const char *text)
{
    int axis = tolower((unsigned char)text[0]) - 'x';
    return strlen(text) == 1 && 0 <= axis && axis < POD_AXES ? axis : -1;
}

static pod_status hit_link(const fault *f, int chip, pod_error *err)
{
    const char *way = f->fields.items[2];
    int axis = way[0] == '+' || way[0] == '-' ? axis_named(way + 1) : -1;
    if (axis < 0)
        return pod_fail(err, POD_EINVAL, "'%s' is not a direction; have +x, -x, +y, -y, +z, -z",
                        way);
    int direction = 2 * axis + (way[0] == '-');
    if (pod_neighbour(f->network, chip, direction) == POD_NO_CHIP)
        return pod_fail(err, POD_EINVAL,
                        "that chip has no %s link: it is at the end of an axis that does not wrap",
                        way);
    scale_cable(f, chip, direction);
    return POD_OK;
}

static pod_status hit_chip(const fault *f, int chip, pod_error *err)
{
    (void)err;
    scale_chip(f, chip);
    return POD_OK;
}

static pod_status hit_host(const fault *f, int chip, pod_error *err)
{
    (void)err;
    for (int other = 0; other < f->network->chip_count; other++)
        if (pod_host_start(f->network, other) == pod_host_start(f->network, chip))
            scale_chip(f, other);
    return POD_OK;
}

static pod_status hit_nic(const fault *f, int chip, pod_error *err)
{
    if (f->network->torus.spec.count == 1)
        return pod_fail(err, POD_EINVAL, "a NIC carries nothing within one slice; add --slices");
    if (f->speed == 0)
        return pod_fail(err, POD_ECANNOT, "that cuts the host's chips off from the other slices");
    scale_port(f, pod_host_start(f->network, chip), POD_PORT_NIC_OUT);
    scale_port(f, pod_host_start(f->network, chip), POD_PORT_NIC_IN);
    return POD_OK;
}

/* An optical switch serves one place on the faces of every cube, along one axis. */
static pod_status hit_switch(const fault *f, int chip, pod_error *err)
{
    const pod_torus *torus = &f->network->torus;
    int axis = axis_named(f->fields.items[2]), start = pod_slice_start(f->network, chip);
    if (axis < 0)
        return pod_fail(err, POD_EINVAL, "'%s' is not an axis; have x, y, z", f->fields.items[2]);
    if (!f->network->hardware->ocs.cubes || !pod_shape_is_whole_cubes(torus->spec.shape))
        return pod_fail(err, POD_EINVAL, "only whole 4x4x4 cubes are joined by optical switches");
    pod_vector place = torus->coordinates[chip - start];
    place.at[axis] = POD_CUBE_SIDE - 1;
    for (int other = 0; other < torus->chip_count; other++) {
        bool is_served = true;
        for (int a = 0; a < POD_AXES; a++)
            is_served &=
                torus->coordinates[other].at[a] % POD_CUBE_SIDE == place.at[a] % POD_CUBE_SIDE;
        if (is_served)
            scale_cable(f, start + other, 2 * axis);
    }
    return POD_OK;
}

static const struct {
    const char *name, *example;
    int field_count;
    pod_status (*hit)(const fault *f, int chip, pod_error *err);
} kinds[] = {
    {"link", "link:1,2,0:+x", 3, hit_link},      {"chip", "chip:1,2,0", 2, hit_chip},
    {"host", "host:1,2,0", 2, hit_host},         {"nic", "nic:1,2,0", 2, hit_nic},
    {"switch", "switch:1,2,0:x", 3, hit_switch},
};

/* fault = kind ":" chip [":" detail] ["=" speed] */
static pod_status apply_one(pod_arena *arena, pod_network *network, const char *text, bool is_slow,
                            pod_error *err)
{
    pod_strings sides = pod_split(arena, text, '='), names = {0};
    fault f = {arena, network, pod_split(arena, sides.items[0], ':'), 0};
    for (int i = 0; i < POD_COUNT(kinds); i++)
        POD_PUSH(arena, &names, kinds[i].name);
    int kind, chip;
    POD_TRY(pod_choose(arena, "part", f.fields.items[0], &names, &kind, err));
    if (f.fields.count != kinds[kind].field_count || sides.count != 1 + is_slow)
        return pod_fail(err, POD_EINVAL, "write it as %s%s", kinds[kind].example,
                        is_slow ? "=0.5" : "");
    if (is_slow && (pod_parse_real(sides.items[1], &f.speed, err) || f.speed < 1e-6 || f.speed > 1))
        return pod_fail(err, POD_EINVAL,
                        "'%s' is not a share of full speed from 0.000001 to 1; for 0, use --fail",
                        sides.items[1]);
    POD_TRY(pod_chip_parse(arena, network, f.fields.items[1], &chip, err));
    network->has_faults = true;
    network->has_dead_links |= !is_slow;
    return kinds[kind].hit(&f, chip, err);
}

static char *first_few(pod_arena *arena, pod_strings names)
{
    int more = names.count - MOST_NAMED;
    names.count = (int)pod_min(names.count, MOST_NAMED);
    return pod_format(arena, "%s%s", pod_join(arena, &names, " "),
                      more > 0 ? pod_format(arena, " and %d more", more) : "");
}

/* Names the smaller side of a cut, and the dead links around it. */
static pod_status refuse_cut(pod_arena *arena, const pod_network *network, int start,
                             const int *hops, bool names_reached, pod_error *err)
{
    pod_strings chips = {0}, links = {0};
    for (int chip = start; chip < start + network->torus.chip_count; chip++) {
        if (network->chip_speed[chip] == 0 || (hops[chip - start] >= 0) != names_reached)
            continue;
        POD_PUSH(arena, &chips, pod_chip_name(arena, network, chip));
        for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
            int next = pod_neighbour(network, chip, direction);
            if (next != POD_NO_CHIP &&
                (network->chip_speed[next] == 0 || (hops[next - start] >= 0) != names_reached))
                POD_PUSH(arena, &links,
                         pod_link_name(arena, network, pod_link_id(network, chip, direction)));
        }
    }
    return pod_fail(err, POD_ECANNOT,
                    "the pod is cut in two: no route leads from %s %s to the rest. The cut is %s; "
                    "one of those links must work",
                    chips.count > 1 ? "chips" : "chip", first_few(arena, chips),
                    first_few(arena, links));
}

static pod_status check_connected(pod_arena *arena, const pod_network *network, int start,
                                  pod_error *err)
{
    int chip_count = network->torus.chip_count, first = POD_NO_CHIP, alive = 0, reached = 0;
    for (int chip = start; chip < start + chip_count; chip++)
        if (network->chip_speed[chip] > 0 && alive++ == 0)
            first = chip;
    if (alive == 0)
        return pod_fail(err, POD_ECANNOT, "every chip of slice %d has failed", start / chip_count);
    int *hops = POD_NEW(arena, int, chip_count);
    pod_hops_from(network, first, hops, POD_NEW(arena, int, chip_count));
    for (int chip = 0; chip < chip_count; chip++)
        reached += hops[chip] >= 0;
    return reached == alive ? POD_OK
                            : refuse_cut(arena, network, start, hops, 2 * reached <= alive, err);
}

/* Gives each dead chip's work to the nearest of the least burdened chips. */
static void appoint_stand_ins(pod_arena *arena, pod_network *network, pod_strings *notes)
{
    int *guests = POD_NEW(arena, int, network->chip_count);
    pod_strings pairs = {0};
    for (int dead = 0; dead < network->chip_count; dead++) {
        if (network->chip_speed[dead] > 0)
            continue;
        int start = pod_slice_start(network, dead);
        int64_t least_rank = INT64_MAX;
        for (int chip = start; chip < start + network->torus.chip_count; chip++) {
            int64_t rank = (int64_t)guests[chip] * INT_MAX +
                           pod_torus_hops(&network->torus, dead - start, chip - start);
            if (network->chip_speed[chip] > 0 && rank < least_rank) {
                least_rank = rank;
                network->stand_in[dead] = chip;
            }
        }
        guests[network->stand_in[dead]]++;
        POD_PUSH(arena, &pairs,
                 pod_format(arena, "%s->%s", pod_chip_name(arena, network, dead),
                            pod_chip_name(arena, network, network->stand_in[dead])));
    }
    if (pairs.count)
        POD_PUSH(arena, notes,
                 pod_format(arena,
                            "a working chip takes on each dead chip's arrays and work (%s); a real "
                            "job would stop and restart on spare chips",
                            first_few(arena, pairs)));
}

pod_status pod_faults_apply(pod_arena *arena, pod_network *network, const pod_strings *failed,
                            const pod_strings *slowed, pod_strings *notes, pod_error *err)
{
    for (int i = 0; i < failed->count + slowed->count; i++) {
        bool is_slow = i >= failed->count;
        const char *text = is_slow ? slowed->items[i - failed->count] : failed->items[i];
        pod_status status = apply_one(arena, network, text, is_slow, err);
        if (status != POD_OK) {
            pod_error_locate(err, "%s %s", is_slow ? "--slow" : "--fail", text);
            return status;
        }
    }
    if (!network->has_dead_links)
        return POD_OK;
    for (int start = 0; start < network->chip_count; start += network->torus.chip_count)
        POD_TRY(check_connected(arena, network, start, err));
    appoint_stand_ins(arena, network, notes);
    return POD_OK;
}

pod_burden pod_worst_burden(pod_arena *arena, const pod_network *network)
{
    pod_burden worst = {1, 1};
    int *shares = POD_NEW(arena, int, network->chip_count);
    for (int chip = 0; chip < network->chip_count; chip++) {
        int worker = network->stand_in[chip];
        worst.shares = (int)pod_max(worst.shares, ++shares[worker]);
        worst.slowdown = fmax(worst.slowdown, shares[worker] / network->chip_speed[worker]);
    }
    return worst;
}
