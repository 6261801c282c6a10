/* The links and switches of a graph, as --fail spells them.
 *
 *   link:A:B           the cables between two nodes of a slice's graph
 *   switch:NAME        all of a switch's cables
 *   dcn:A:B            the same between slices
 *   dcn:switch:NAME
 *
 * A node is a chip's number, a slice's, or switch:NAME. On a multislice, "1/" stands before A or
 * NAME to name a part of slice 1. */
#ifndef POD_ICI_GRAPH_PARTS_H
#define POD_ICI_GRAPH_PARTS_H

#include "ici/network.h"

typedef POD_LIST(int) pod_link_ids;

/* Whether the text is for this file to read, on this network. */
bool pod_names_graph_part(const pod_network *network, const char *text);

/* Lists both directions of each cable of the part. */
pod_status pod_graph_part_parse(pod_arena *arena, const pod_network *network, const char *text,
                                pod_link_ids *out, pod_error *err);

/* Of a link from first_graph_link on. Its data goes from A to B. */
char *pod_graph_link_name(pod_arena *arena, const pod_network *network, int link);

#endif
