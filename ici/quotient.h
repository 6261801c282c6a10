/* Symmetry. If shifting the whole pod leaves its traffic unchanged, chips that the shift swaps
 * behave alike, and one of each class can be simulated for all. The result is exact: the flows on
 * any link match, one for one, the hops that the simulated chips make on links of its class. */
#ifndef POD_ICI_QUOTIENT_H
#define POD_ICI_QUOTIENT_H

#include "ici/network.h"

/* By axis, the hops after which the traffic repeats. All are 0 if no symmetry was looked for. */
typedef struct pod_periods {
    int hops[POD_AXIS_COUNT];
} pod_periods;

typedef struct pod_quotient {
    const pod_network *network;
    int class_count;
    int *class_of_chip;
    int *chip_of_class;
    int copies_per_slice; /* of each class */
    /* The classes of the graphs' links follow those of the ports. The two tables count from the
     * first such link and class, and are NULL if each link is its own class. */
    int graph_class_count;
    int *class_of_graph_link, *link_of_graph_class;
    pod_periods periods;
} pod_quotient;

/* Every chip moves `hops` up `axis`, which is x, y, z or slice, and becomes image[chip]. A graph
 * has only x, along which a hop is one step of its rotation. */
typedef struct pod_shift {
    pod_axis axis;
    int hops;
    const int *image;
} pod_shift;

/* Says whether the traffic is the same after the shift. Where the axis does not wrap, the traffic
 * must also stay within aligned blocks of `hops` chips. */
typedef bool pod_shift_test(const void *traffic, const pod_shift *shift);

/* Each chip is its own class. */
pod_quotient pod_quotient_identity(pod_arena *arena, const pod_network *network);

/* Whether it is worth looking for any. A pod with faults has none. */
static inline bool pod_has_symmetry(const pod_network *network)
{
    return !network->has_faults && !network->routes;
}

/* The network must have symmetry. */
pod_periods pod_find_periods(pod_arena *arena, const pod_network *network, pod_shift_test *test,
                             const void *traffic);
pod_quotient pod_quotient_by(pod_arena *arena, const pod_network *network, pod_periods periods);

/* Whether the device is on the chip that stands for its class. */
static inline bool pod_quotient_simulates(const pod_quotient *quotient, int device)
{
    int chip = pod_device_chip(quotient->network, device);
    return quotient->chip_of_class[quotient->class_of_chip[chip]] == chip;
}

static inline int pod_link_class_count(const pod_quotient *quotient)
{
    return quotient->class_count * quotient->network->port_count + quotient->graph_class_count;
}

static inline int pod_link_class(const pod_quotient *quotient, int link)
{
    int ports = quotient->network->port_count,
        past_ports = link - quotient->network->first_graph_link;
    if (past_ports >= 0)
        return quotient->class_count * ports + (quotient->class_of_graph_link
                                                    ? quotient->class_of_graph_link[past_ports]
                                                    : past_ports);
    return quotient->class_of_chip[link / ports] * ports + link % ports;
}

/* The link that a link class is simulated as. */
static inline int pod_simulated_link(const pod_quotient *quotient, int link_class)
{
    int ports = quotient->network->port_count,
        past_ports = link_class - quotient->class_count * ports;
    if (past_ports >= 0)
        return quotient->network->first_graph_link +
               (quotient->link_of_graph_class ? quotient->link_of_graph_class[past_ports]
                                              : past_ports);
    return quotient->chip_of_class[link_class / ports] * ports + link_class % ports;
}

/* How many real flows one simulated flow stands for. A slice has a single link to the data-centre
 * network, which all its copies cross. */
static inline int pod_flow_copies(const pod_quotient *quotient, int link)
{
    if (link >= quotient->network->first_graph_link)
        return link >= quotient->network->first_dcn_link ? quotient->copies_per_slice : 1;
    int port = link % quotient->network->port_count;
    return port == POD_PORT_DCN_OUT || port == POD_PORT_DCN_IN ? quotient->copies_per_slice : 1;
}

/* Adds `times` the bytes on each link class to every real link of its class. */
void pod_expand_class_bytes(const pod_quotient *quotient, const int64_t *class_bytes, int64_t times,
                            int64_t *link_bytes);

#endif
