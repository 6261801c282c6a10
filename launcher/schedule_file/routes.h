/* A route as text: the nodes after the sender's chip, up to the receiver's.
 *
 *   route = hop {">" hop}
 *   hop   = (chip's number | "switch:" name) ["#" which of the working links that run side by side]
 */
#ifndef POD_LAUNCHER_SCHEDULE_FILE_ROUTES_H
#define POD_LAUNCHER_SCHEDULE_FILE_ROUTES_H

#include "base/map.h"
#include "collectives/table/table.h"
#include "ici/graph.h"

typedef struct pod_route_speller {
    pod_arena *arena;
    const pod_network *network;
    pod_ici_graph graph;
    const char **node_names;
    int *ranks;     /* by link: from 1, among the links with its two ends */
    pod_map hops;   /* from a node and the text of a hop, to the link */
    pod_map routes; /* from the links of a route, to their place in the table */
} pod_route_speller;

pod_route_speller pod_route_speller_make(pod_arena *arena, const pod_network *network);

/* Sets the row's route, which is added to the table's links unless it is there already. The row has
 * its two devices. */
pod_status pod_route_parse(pod_route_speller *speller, const char *text, pod_arena *table_arena,
                           pod_send_table *table, pod_send_row *row, pod_error *err);

const char *pod_route_format(pod_arena *arena, const pod_route_speller *speller, const int *links,
                             int count);

#endif
