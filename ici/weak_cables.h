/* Cables between slices that are slow as they were built, and that a route could go around. */
#ifndef POD_ICI_WEAK_CABLES_H
#define POD_ICI_WEAK_CABLES_H

#include "ici/graph_parts.h"

/* Lists both directions of each cable whose ends are also joined by a path of working cables that
 * are all at least twice as fast. So the graph stays connected without all of them. */
pod_link_ids pod_weak_dcn_links(pod_arena *arena, const pod_network *network);

#endif
