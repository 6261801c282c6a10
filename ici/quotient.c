#include "ici/quotient.h"

#include "base/units.h"

static void fill_image(const pod_network *network, pod_axis axis, int hops, int *image)
{
    int per_slice = network->torus.chip_count;
    for (int chip = 0; chip < network->chip_count; chip++) {
        if (axis == POD_AXIS_SLICE)
            image[chip] = (chip + hops * per_slice) % network->chip_count;
        else if (chip < per_slice)
            image[chip] = pod_torus_shift(&network->torus, chip, (int)axis, hops);
        else
            image[chip] = image[chip - per_slice] + per_slice;
    }
}

/* Chips that share a NIC must still share one. A single slice uses none. It is enough to look along
 * the three edges from a corner, since hosts are boxes and a shift moves all of a line alike. */
static bool keeps_hosts_whole(const pod_network *network, const int *image)
{
    for (int axis = 0; network->torus.spec.count > 1 && axis < POD_AXES; axis++) {
        for (pod_vector at = {0}; at.at[axis] < network->torus.spec.shape[axis]; at.at[axis]++) {
            int chip = pod_torus_chip(&network->torus, at);
            if (pod_host_start(network, image[chip]) != image[pod_host_start(network, chip)])
                return false;
        }
    }
    return true;
}

/* Union-find, in which a class's root is its lowest chip. */
static int root_of(int *parent, int chip)
{
    while (parent[chip] != chip)
        chip = parent[chip] = parent[parent[chip]];
    return chip;
}

static void merge_classes(int *parent, const int *image, int chip_count)
{
    for (int chip = 0; chip < chip_count; chip++) {
        int a = root_of(parent, chip), b = root_of(parent, image[chip]);
        parent[a > b ? a : b] = a > b ? b : a;
    }
}

static void merge_along(pod_arena *arena, const pod_network *network, pod_axis axis,
                        pod_shift_test *test, const void *traffic, int *parent)
{
    int length = pod_axis_length(network->hardware, axis);
    int *image = POD_NEW(arena, int, length > 1 ? network->chip_count : 0);
    for (int hops = 1; hops < length; hops++) {
        if (length % hops)
            continue;
        fill_image(network, axis, hops, image);
        if (keeps_hosts_whole(network, image) && test(traffic, &(pod_shift){axis, hops, image})) {
            merge_classes(parent, image, network->chip_count);
            return;
        }
    }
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

pod_quotient pod_quotient_find(pod_arena *arena, const pod_network *network, pod_shift_test *test,
                               const void *traffic)
{
    if (network->has_faults)
        return pod_quotient_identity(arena, network);
    pod_arena *scratch = pod_arena_child(arena);
    int *parent = POD_NEW(scratch, int, network->chip_count);
    for (int chip = 0; chip < network->chip_count; chip++)
        parent[chip] = chip;
    for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++)
        if (axis == POD_AXIS_SLICE ? !network->dcn
                                   : axis != POD_AXIS_CORE && !pod_is_graph(network))
            merge_along(scratch, network, axis, test, traffic, parent);

    pod_quotient quotient = {.network = network,
                             .class_of_chip = POD_NEW(arena, int, network->chip_count),
                             .chip_of_class = POD_NEW(arena, int, network->chip_count)};
    for (int chip = 0; chip < network->chip_count; chip++) {
        int root = root_of(parent, chip);
        if (root == chip)
            quotient.chip_of_class[quotient.class_count] = chip;
        quotient.class_of_chip[chip] =
            root == chip ? quotient.class_count++ : quotient.class_of_chip[root];
        quotient.copies_per_slice += root == 0 && chip < network->torus.chip_count;
    }
    /* Slices that are graphs can be alike only as wholes, and the first ones stand for the rest. */
    quotient.graph_class_count =
        pod_is_graph(network) && !network->dcn
            ? pod_first_link_of_slice(network, quotient.class_count / network->torus.chip_count) -
                  network->first_graph_link
            : network->link_count - network->first_graph_link;
    pod_arena_destroy(scratch);
    return quotient;
}

void pod_expand_class_bytes(const pod_quotient *quotient, const int64_t *class_bytes, int64_t times,
                            int64_t *link_bytes)
{
    const pod_network *network = quotient->network;
    for (int chip = 0; chip < network->chip_count; chip++) {
        const int64_t *bytes = &class_bytes[quotient->class_of_chip[chip] * network->port_count];
        int64_t *totals = &link_bytes[pod_link_id(network, chip, 0)];
        for (int port = 0; port < network->port_count; port++)
            if (bytes[port] && pod_link_works(network, chip, port))
                totals[port] =
                    pod_saturating_add(totals[port], pod_saturating_times(bytes[port], times));
    }
    for (int link = network->first_graph_link; link < network->link_count; link++)
        link_bytes[link] = pod_saturating_add(
            link_bytes[link],
            pod_saturating_times(class_bytes[pod_link_class(quotient, link)], times));
}
