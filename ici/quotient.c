#include "ici/quotient.h"

#include "base/cache.h"
#include "base/disjoint_sets.h"
#include "base/units.h"

static void fill_image(const pod_network *network, pod_axis axis, int hops, int *image)
{
    int per_slice = network->torus.chip_count;
    for (int chip = 0; chip < network->chip_count; chip++) {
        if (axis == POD_AXIS_SLICE)
            image[chip] = (chip + hops * per_slice) % network->chip_count;
        else if (chip < per_slice && pod_is_graph(network))
            image[chip] =
                pod_turned_end(network->wiring, chip, hops * network->wiring->rotation.places);
        else if (chip < per_slice)
            image[chip] = pod_torus_shift(&network->torus, chip, (int)axis, hops);
        else
            image[chip] = image[chip - per_slice] + per_slice;
    }
}

/* Chips that share a NIC must still share one. A single slice uses none. On a torus it is enough to
 * look along the three edges from a corner, since hosts are boxes and a shift moves all of a line
 * alike. */
static bool keeps_hosts_whole(const pod_network *network, const int *image)
{
    for (int chip = 0;
         network->torus.spec.count > 1 && pod_is_graph(network) && chip < network->torus.chip_count;
         chip++)
        if (pod_host_start(network, image[chip]) != image[pod_host_start(network, chip)])
            return false;
    for (int axis = 0; network->torus.spec.count > 1 && axis < POD_AXES; axis++) {
        for (pod_vector at = {0}; at.at[axis] < network->torus.spec.shape[axis]; at.at[axis]++) {
            int chip = pod_torus_chip(&network->torus, at);
            if (pod_host_start(network, image[chip]) != image[pod_host_start(network, chip)])
                return false;
        }
    }
    return true;
}

static int shift_count(const pod_network *network, pod_axis axis)
{
    if (axis == POD_AXIS_CORE || (axis == POD_AXIS_SLICE && network->dcn))
        return 1;
    if (axis == POD_AXIS_SLICE || !pod_is_graph(network))
        return pod_axis_length(network->hardware, axis);
    return axis == POD_AXIS_X ? network->wiring->rotation.steps : 1;
}

static int period_along(const pod_network *network, pod_axis axis, pod_shift_test *test,
                        const void *traffic, int *image)
{
    int length = shift_count(network, axis);
    for (int hops = 1; hops < length; hops++) {
        if (length % hops)
            continue;
        fill_image(network, axis, hops, image);
        if (keeps_hosts_whole(network, image) && test(traffic, &(pod_shift){axis, hops, image}))
            return hops;
    }
    return length;
}

pod_periods pod_find_periods(pod_arena *arena, const pod_network *network, pod_shift_test *test,
                             const void *traffic)
{
    int *image = pod_bulk_alloc(arena, network->chip_count * sizeof *image);
    pod_periods periods;
    for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++)
        periods.hops[axis] = period_along(network, axis, test, traffic, image);
    pod_bulk_free(image);
    return periods;
}

/* The first slices stand for the others, and in each the first steps of each run of arcs. */
static void classify_graph_links(pod_arena *arena, pod_quotient *quotient)
{
    const int *periods = quotient->periods.hops;
    const pod_network *network = quotient->network;
    int count = network->link_count - network->first_graph_link, classes = 0;
    quotient->graph_class_count = count;
    if (!pod_is_graph(network) || quotient->class_count == network->chip_count)
        return;
    const pod_rotation *rotation = &network->wiring->rotation;
    int arcs = 2 * network->wiring->cables.count, period = periods[POD_AXIS_X];
    int slice_period = network->dcn ? network->torus.spec.count : periods[POD_AXIS_SLICE];
    int *class_of = quotient->class_of_graph_link = POD_NEW(arena, int, count);
    int *link_of = quotient->link_of_graph_class = POD_NEW(arena, int, count);
    for (int i = 0; i < count; i++) {
        bool is_dcn = network->first_graph_link + i >= network->first_dcn_link;
        bool is_turned = !is_dcn && rotation->steps > 1;
        int link = is_turned ? i - i % arcs + rotation->arc_at[i % arcs] : i;
        if (!is_dcn && i / arcs >= slice_period) {
            class_of[link] = class_of[link - slice_period * arcs];
        } else if (is_turned && i % rotation->steps >= period) {
            class_of[link] = class_of[i - i % arcs + rotation->arc_at[i % arcs - period]];
        } else {
            link_of[classes] = link;
            class_of[link] = classes++;
        }
    }
    quotient->graph_class_count = classes;
}

pod_quotient pod_quotient_identity(pod_arena *arena, const pod_network *network)
{
    int *itself = POD_NEW(arena, int, network->chip_count);
    for (int chip = 0; chip < network->chip_count; chip++)
        itself[chip] = chip;
    return (pod_quotient){network,
                          network->chip_count,
                          itself,
                          itself,
                          .copies_per_slice = 1,
                          .graph_class_count = network->link_count - network->first_graph_link};
}

static pod_disjoint_sets join_alike_chips(pod_arena *arena, const pod_network *network,
                                          pod_periods periods)
{
    pod_disjoint_sets classes = pod_disjoint_sets_make(arena, network->chip_count);
    int *image = POD_NEW(arena, int, network->chip_count);
    for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++) {
        if (periods.hops[axis] == shift_count(network, axis))
            continue;
        fill_image(network, axis, periods.hops[axis], image);
        for (int chip = 0; chip < network->chip_count; chip++)
            pod_join_sets(classes, chip, image[chip]);
    }
    return classes;
}

static void classify_chips(pod_arena *arena, pod_quotient *quotient)
{
    const pod_network *network = quotient->network;
    pod_arena *scratch = pod_arena_child(arena);
    pod_disjoint_sets classes = join_alike_chips(scratch, network, quotient->periods);
    quotient->class_of_chip = POD_NEW(arena, int, network->chip_count);
    quotient->chip_of_class = POD_NEW(arena, int, network->chip_count);
    for (int chip = 0; chip < network->chip_count; chip++) {
        int root = pod_set_of(classes, chip);
        if (root == chip)
            quotient->chip_of_class[quotient->class_count] = chip;
        quotient->class_of_chip[chip] =
            root == chip ? quotient->class_count++ : quotient->class_of_chip[root];
        quotient->copies_per_slice += root == 0 && chip < network->torus.chip_count;
    }
    pod_arena_destroy(scratch);
}

pod_quotient pod_quotient_by(pod_arena *arena, const pod_network *network, pod_periods periods)
{
    if (periods.hops[POD_AXIS_X] == 0)
        return pod_quotient_identity(arena, network);
    pod_quotient q = {.network = network, .periods = periods};
    pod_lookup *lookup = pod_network_lookup(arena, network, "quotient");
    pod_lookup_key(lookup, &periods, sizeof periods);
    if (!pod_lookup_find(lookup))
        classify_chips(arena, &q);
    pod_lookup_transfer(lookup, &q.class_count, sizeof q.class_count);
    pod_lookup_transfer(lookup, &q.copies_per_slice, sizeof q.copies_per_slice);
    q.class_of_chip = pod_lookup_transfer_array(lookup, arena, q.class_of_chip,
                                                network->chip_count * sizeof(int));
    q.chip_of_class =
        pod_lookup_transfer_array(lookup, arena, q.chip_of_class, q.class_count * sizeof(int));
    pod_lookup_end(lookup);
    classify_graph_links(arena, &q);
    return q;
}

void pod_expand_class_bytes(const pod_quotient *quotient, const int64_t *class_bytes, int64_t times,
                            int64_t *link_bytes)
{
    const pod_network *network = quotient->network;
    int ports = network->port_count;
    for (int port = 0; port < ports; port++) {
        bool is_used = false;
        for (int own_class = 0; own_class < quotient->class_count && !is_used; own_class++)
            is_used = class_bytes[own_class * ports + port] != 0;
        for (int chip = 0; is_used && chip < network->chip_count; chip++) {
            int64_t bytes = class_bytes[quotient->class_of_chip[chip] * ports + port];
            int64_t *total = &link_bytes[pod_link_id(network, chip, port)];
            if (bytes && pod_link_works(network, chip, port))
                *total = pod_saturating_add(*total, pod_saturating_times(bytes, times));
        }
    }
    for (int link = network->first_graph_link; link < network->link_count; link++)
        link_bytes[link] = pod_saturating_add(
            link_bytes[link],
            pod_saturating_times(class_bytes[pod_link_class(quotient, link)], times));
}
