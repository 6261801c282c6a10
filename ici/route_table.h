/* Routes that were chosen for one pattern of traffic, in place of the static ones. The bytes from
 * one chip to another are cut into equal parts, each of which takes a path of its own or stays on
 * the static routes. */
#ifndef POD_ICI_ROUTE_TABLE_H
#define POD_ICI_ROUTE_TABLE_H

#include "ici/route.h"

/* One part of all that a chip sends. */
typedef struct pod_part_paths {
    POD_LIST(int) links; /* of the paths, receiver by receiver; none for the static routes */
    int *ends;           /* by receiver, within `links` */
} pod_part_paths;

typedef struct pod_chip_routes {
    int receiver_count;
    const int *receivers; /* chips, in rising order */
    pod_part_paths *parts;
} pod_chip_routes;

enum { POD_MOST_PARTS = 32 };

struct pod_route_table {
    int part_count;
    pod_chip_routes *chips;
};

/* The paths that one message takes besides its static routes. */
typedef struct pod_extra_paths {
    int count;
    struct pod_extra_path {
        const int *links;
        int link_count;
        int64_t bytes;
    } items[POD_MOST_PARTS];
    int64_t static_bytes; /* that are left */
} pod_extra_paths;

void pod_look_up_paths(const pod_route_table *table, int from_chip, int to_chip, int64_t bytes,
                       pod_extra_paths *out);

#endif
