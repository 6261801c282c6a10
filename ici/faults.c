#include "ici/faults.h"

#include "base/units.h"
#include "ici/failover.h"
#include "ici/graph_parts.h"
#include "topologies/shape.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define LEAST_SPEED 1e-6

/* One --fail or --slow, cut at its colons. A failure is a speed of 0. */
typedef struct fault {
    pod_arena *arena;
    pod_network *network;
    const char *text;
    pod_strings fields;
    double speed;
    const char **slowed_by; /* by link: the latest --slow to reach it */
    const char *overlapped; /* an earlier --slow that reached one of this one's links */
    bool has_effect;
} fault;

static void scale_link(fault *f, int id)
{
    pod_link *link = &f->network->links[id];
    if (link->ps_per_byte == 0)
        return;
    f->has_effect = true;
    link->ps_per_byte = f->speed > 0 ? link->ps_per_byte / f->speed : 0;
    if (f->speed > 0) {
        f->overlapped = f->slowed_by[id] ? f->slowed_by[id] : f->overlapped;
        f->slowed_by[id] = f->text;
    }
}

static void scale_port(fault *f, int chip, int port)
{
    f->network->is_impaired[chip] = true;
    scale_link(f, pod_link_id(f->network, chip, port));
}

static void scale_graph_link(fault *f, int id)
{
    pod_network *network = f->network;
    if (pod_is_chips_ici_link(network, id))
        network->is_impaired[network->graph_ends[id - network->first_graph_link].source] = true;
    scale_link(f, id);
}

static void scale_graph_links_of(fault *f, int chip)
{
    const pod_network *network = f->network;
    int slice = chip / network->torus.chip_count;
    for (int id = pod_first_link_of_slice(network, slice);
         id < pod_first_link_of_slice(network, slice + 1); id++) {
        const pod_link_ends *ends = &network->graph_ends[id - network->first_graph_link];
        if (ends->source == chip || (f->speed == 0 && ends->target == chip))
            scale_graph_link(f, id);
    }
}

static void scale_cable(fault *f, int chip, int direction)
{
    int neighbour = pod_neighbour(f->network, chip, direction);
    if (neighbour == POD_NO_CHIP)
        return;
    scale_port(f, chip, direction);
    scale_port(f, neighbour, direction ^ 1);
}

/* A slow chip also drives its links slowly. A dead one takes its cables with it. */
static void scale_chip(fault *f, int chip)
{
    if (f->network->chip_speed[chip] == 0)
        return;
    f->network->chip_speed[chip] *= f->speed;
    if (pod_is_graph(f->network))
        scale_graph_links_of(f, chip);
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

static pod_status hit_link(fault *f, int chip, pod_error *err)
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

static pod_status hit_chip(fault *f, int chip, pod_error *err)
{
    (void)err;
    scale_chip(f, chip);
    return POD_OK;
}

static pod_status hit_host(fault *f, int chip, pod_error *err)
{
    (void)err;
    for (int other = 0; other < f->network->chip_count; other++)
        if (pod_host_start(f->network, other) == pod_host_start(f->network, chip))
            scale_chip(f, other);
    return POD_OK;
}

static pod_status hit_nic(fault *f, int chip, pod_error *err)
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
static pod_status hit_switch(fault *f, int chip, pod_error *err)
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

typedef struct part {
    const char *name, *example;
    int field_count;
    bool can_be_bypassed; /* by other routes, once it is dead */
    pod_status (*hit)(fault *f, int chip, pod_error *err);
} part;

static const part parts[] = {
    {"link", "link:1,2,0:+x", 3, true, hit_link},      {"chip", "chip:1,2,0", 2, false, hit_chip},
    {"host", "host:1,2,0", 2, false, hit_host},        {"nic", "nic:1,2,0", 2, false, hit_nic},
    {"switch", "switch:1,2,0:x", 3, true, hit_switch},
};

static pod_status find_part(pod_arena *arena, const char *name, const part **out, pod_error *err)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(parts); i++)
        POD_PUSH(arena, &names, parts[i].name);
    int choice;
    POD_TRY(pod_choose(arena, "part", name, &names, &choice, err));
    *out = &parts[choice];
    return POD_OK;
}

/* What a --slow does that its user may not expect. */
static void note_surprises(const fault *f, const part *kind, pod_strings *notes)
{
    pod_arena *arena = f->arena;
    if (!f->has_effect)
        POD_PUSH(
            arena, notes,
            pod_format(arena, "--slow %s changes nothing, since that part has failed", f->text));
    if (f->overlapped)
        POD_PUSH(arena, notes,
                 pod_format(arena,
                            "--slow %s and --slow %s overlap, and there their speeds multiply",
                            f->overlapped, f->text));
    if (f->has_effect && kind->can_be_bypassed && f->speed < 1 &&
        !f->network->hardware->ici.adaptive_routing)
        pod_strings_include(arena, notes,
                            "static routes go around a dead link but not a slow one, so a slow "
                            "link can cost more; --routing adaptive avoids it");
}

static pod_status read_speed(fault *f, const char *text, pod_error *err)
{
    if (pod_parse_real(text, &f->speed, err) || f->speed < LEAST_SPEED || f->speed > 1)
        return pod_fail(err, POD_EINVAL,
                        "'%s' is not a share of full speed from %f to 1; for 0, use --fail", text,
                        LEAST_SPEED);
    return POD_OK;
}

/* A switch's name may hold an equals sign, so the speed follows the last one. */
static pod_status apply_graph_fault(fault *f, bool is_slow, pod_strings *notes, pod_error *err)
{
    const char *end = is_slow ? strrchr(f->text, '=') : f->text + strlen(f->text);
    if (!end)
        return pod_fail(err, POD_EINVAL, "write it as %s=0.5", f->text);
    if (is_slow)
        POD_TRY(read_speed(f, end + 1, err));
    pod_link_ids links;
    POD_TRY(pod_graph_part_parse(f->arena, f->network, pod_trim(f->arena, f->text, end - f->text),
                                 &links, err));
    for (int i = 0; i < links.count; i++)
        scale_graph_link(f, links.items[i]);
    if (is_slow)
        note_surprises(f, &(part){.can_be_bypassed = true}, notes);
    return POD_OK;
}

/* fault = part ":" chip [":" detail] ["=" speed] */
static pod_status apply_fault(fault *f, bool is_slow, pod_strings *notes, pod_error *err)
{
    if (pod_names_graph_part(f->network, f->text))
        return apply_graph_fault(f, is_slow, notes, err);
    pod_strings sides = pod_split(f->arena, f->text, '=');
    f->fields = pod_split(f->arena, sides.items[0], ':');
    const part *kind;
    POD_TRY(find_part(f->arena, f->fields.items[0], &kind, err));
    if (pod_is_graph(f->network) && kind->can_be_bypassed)
        return pod_fail(err, POD_EINVAL, "write it as link:A:B or switch:NAME, with no spaces");
    if (f->fields.count != kind->field_count || sides.count != (is_slow ? 2 : 1))
        return pod_fail(err, POD_EINVAL, "write it as %s%s", kind->example, is_slow ? "=0.5" : "");
    if (is_slow)
        POD_TRY(read_speed(f, sides.items[1], err));
    int chip;
    POD_TRY(pod_chip_parse(f->arena, f->network, f->fields.items[1], &chip, err));
    POD_TRY(kind->hit(f, chip, err));
    if (is_slow)
        note_surprises(f, kind, notes);
    return POD_OK;
}

pod_status pod_faults_apply(pod_arena *arena, pod_network *network, const pod_strings *failed,
                            const pod_strings *slowed, pod_strings *notes, pod_error *err)
{
    network->has_faults |= failed->count + slowed->count > 0;
    network->has_dead_links |= failed->count > 0;
    const char **slowed_by = POD_NEW(arena, const char *, slowed->count ? network->link_count : 0);
    for (int i = 0; i < failed->count; i++) {
        fault f = {
            .arena = arena, .network = network, .text = failed->items[i], .slowed_by = slowed_by};
        POD_TRY_AT(apply_fault(&f, false, notes, err), err, "--fail %s", f.text);
    }
    for (int i = 0; i < slowed->count; i++) {
        fault f = {
            .arena = arena, .network = network, .text = slowed->items[i], .slowed_by = slowed_by};
        POD_TRY_AT(apply_fault(&f, true, notes, err), err, "--slow %s", f.text);
    }
    return network->has_dead_links ? pod_fail_over(arena, network, notes, err) : POD_OK;
}

double pod_avoidable_speed(pod_arena *arena, const pod_network *network, const char *slowed)
{
    const part *kind = &(part){.can_be_bypassed = true};
    double speed = 1;
    pod_error ignored;
    if (!pod_names_graph_part(network, slowed))
        (void)find_part(arena, pod_split(arena, slowed, ':').items[0], &kind, &ignored);
    if (kind->can_be_bypassed)
        (void)pod_parse_real(pod_split(arena, strrchr(slowed, '='), '=').items[1], &speed,
                             &ignored);
    return speed;
}

pod_burdens pod_find_burdens(pod_arena *arena, const pod_network *network, const int *devices,
                             int device_count)
{
    pod_burdens burdens = {POD_NEW(arena, double, device_count), 1};
    int *shares = POD_NEW(arena, int, network->chip_count);
    bool *is_counted = POD_NEW(arena, bool, network->chip_count);
    for (int i = 0; i < device_count; i++) {
        int chip = pod_device_chip(network, devices[i]);
        shares[network->failover[chip]] += !is_counted[chip];
        is_counted[chip] = true;
    }
    for (int i = 0; i < device_count; i++) {
        int worker = pod_working_chip(network, devices[i]);
        burdens.most_shares = (int)pod_max(burdens.most_shares, shares[worker]);
        burdens.slowdowns[i] = shares[worker] / network->chip_speed[worker];
    }
    return burdens;
}
