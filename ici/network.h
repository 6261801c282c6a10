/* Every link of a pod: ICI within each slice, and PCIe, NICs and the data-centre network between.
 *
 * Chips count slice by slice, and devices chip by chip. A link carries data one way. The first ids
 * are the chips' ports, which hold a torus's links. If the slices are graphs instead, their links
 * follow, slice by slice, and then come those of any graph between the slices. */
#ifndef POD_ICI_NETWORK_H
#define POD_ICI_NETWORK_H

#include "ici/torus.h"
#include "topologies/wiring/wiring.h"

#include <stdint.h>

/* The first ports are the torus's directions. A host's NIC hangs on the host's first chip, and a
 * slice's share of the data-centre network on the slice's. Each device has its own core port. */
enum {
    POD_PORT_PCIE_OUT = POD_DIRECTIONS,
    POD_PORT_PCIE_IN,
    POD_PORT_NIC_OUT,
    POD_PORT_NIC_IN,
    POD_PORT_DCN_OUT,
    POD_PORT_DCN_IN,
    POD_PORT_CORE
};

/* The axes of the physical mesh, which also name the kinds of link. */
typedef enum pod_axis {
    POD_AXIS_X,
    POD_AXIS_Y,
    POD_AXIS_Z,
    POD_AXIS_CORE,
    POD_AXIS_SLICE,
    POD_AXIS_COUNT
} pod_axis;
extern const char *const pod_axis_names[POD_AXIS_COUNT];

typedef struct pod_link {
    double ps_per_byte; /* 0 where there is no link, or a dead one */
    int64_t latency_ps;
} pod_link;

/* Of a graph's link. Within slices the nodes are the pod's chips and then its switches, slice by
 * slice. Between slices they are those of that graph's wiring. */
typedef struct pod_link_ends {
    int source, target;
    pod_axis axis;
} pod_link_ends;

typedef struct pod_fabric pod_fabric;
typedef struct pod_route_table pod_route_table;

typedef struct pod_network {
    const pod_hardware *hardware;
    pod_torus torus;          /* of each slice; on a graph it has only the chips' coordinates */
    const pod_wiring *wiring; /* of each slice, or NULL for a torus */
    int chip_count, device_count, host_count;
    int port_count, link_count;
    int first_graph_link, first_dcn_link;
    pod_link *links;
    pod_link_ends *graph_ends; /* by link, from first_graph_link */
    /* By axis: a torus's links in a slice, two for each chip, over those that the graph has. */
    double crowding[POD_AXES];
    const pod_fabric *healthy;  /* a slice's routing table without faults; NULL for a torus */
    const pod_fabric **fabrics; /* by slice */
    const pod_fabric *dcn;      /* NULL if the network between slices is flat */
    double *chip_speed;         /* 1 at full speed */
    int *failover;              /* the chip that does each chip's work: itself, unless it is dead */
    bool *is_impaired;          /* by chip: it, or one of its links, is dead or slow */
    bool has_faults;
    bool has_dead_links;
    /* For adaptive routing. The first is NULL but in a copy that one schedule has for itself. */
    const pod_route_table *routes;
    POD_LIST(const struct pod_network *) detours; /* see detours.h */
    /* A topology's network and its detours have these two, and other networks need not. The cache
     * has what was worked out on any of them, so each key begins with the network's address. */
    struct pod_cache *cache;
    const struct pod_network *without_faults;
} pod_network;

/* `hardware` is borrowed and must outlive the network. */
pod_network *pod_network_build(pod_arena *arena, const pod_hardware *hardware);
/* The network as it was built, which may be `network` itself. */
const pod_network *pod_without_faults(pod_arena *arena, const pod_network *network);
/* Begins a lookup (base/cache.h) of a result that depends on the network. */
struct pod_lookup *pod_network_lookup(pod_arena *arena, const pod_network *network,
                                      const char *subject);

static inline bool pod_is_graph(const pod_network *network)
{
    return network->wiring != NULL;
}

static inline int pod_first_link_of_slice(const pod_network *network, int slice)
{
    return network->first_graph_link + slice * 2 * network->wiring->cables.count;
}

static inline int pod_link_id(const pod_network *network, int chip, int port)
{
    return chip * network->port_count + port;
}

static inline bool pod_link_works(const pod_network *network, int chip, int port)
{
    return network->links[pod_link_id(network, chip, port)].ps_per_byte > 0;
}

/* Most chips are one device, and every message would pay for the division. */
static inline int pod_device_chip(const pod_network *network, int device)
{
    return network->device_count == network->chip_count ? device
                                                        : device / network->hardware->chip.devices;
}

/* The chip that does the device's work: its own, unless that is dead. */
static inline int pod_working_chip(const pod_network *network, int device)
{
    return network->failover[pod_device_chip(network, device)];
}

/* The first chip of the slice that holds `chip`. */
static inline int pod_slice_start(const pod_network *network, int chip)
{
    return chip < network->torus.chip_count ? 0 : chip - chip % network->torus.chip_count;
}

/* The first chip of the host that holds `chip`. */
int pod_host_start(const pod_network *network, int chip);

/* The chip at the far end of a link, working or not, or POD_NO_CHIP. */
int pod_neighbour(const pod_network *network, int chip, int direction);

/* Across the healthy network, whichever slices the two are in. */
int pod_device_hops(const pod_network *network, int device, int other);

int pod_axis_length(const pod_hardware *hardware, pod_axis axis);
int pod_device_coordinate(const pod_network *network, int device, pod_axis axis);
/* The same in the levels of a graph (pod_locality). On a torus those are its axes. */
int pod_level_count(const pod_hardware *hardware, pod_axis axis);
int pod_device_level(const pod_network *network, int device, pod_axis axis);

static inline pod_axis pod_port_axis(int port)
{
    return port < POD_DIRECTIONS   ? (pod_axis)(port / 2)
           : port >= POD_PORT_CORE ? POD_AXIS_CORE
                                   : POD_AXIS_SLICE;
}

static inline pod_axis pod_link_axis(const pod_network *network, int link)
{
    return link < network->first_graph_link
               ? pod_port_axis(link % network->port_count)
               : network->graph_ends[link - network->first_graph_link].axis;
}

/* Whether the link is one of a slice's ICI, and a chip sends on it, not a switch. */
static inline bool pod_is_chips_ici_link(const pod_network *network, int link)
{
    return pod_link_axis(network, link) <= POD_AXIS_Z &&
           (link < network->first_graph_link ||
            network->graph_ends[link - network->first_graph_link].source < network->chip_count);
}

/* Sets hops[c], for each chip c of the slice, to its distance from `chip` over working links, or
 * to -1. Both arrays hold a slice's chips; `queue` is scratch. */
void pod_hops_from(const pod_network *network, int chip, int *hops, int *queue);

/* For each coordinate along the axis, whether a chip there is impaired, in any slice. */
bool *pod_impaired_planes(pod_arena *arena, const pod_network *network, int axis);

/* As --fail spells them: "1,2,0", "link:1,2,0:+x", or on a graph "7", "link:7:switch:a"; with "1/"
 * in front on a multislice. */
char *pod_chip_name(pod_arena *arena, const pod_network *network, int chip);
char *pod_link_name(pod_arena *arena, const pod_network *network, int link);

/* chip = [slice "/"] x "," y ["," z], or on a graph also [slice "/"] number */
pod_status pod_chip_parse(pod_arena *arena, const pod_network *network, const char *text, int *out,
                          pod_error *err);

#endif
