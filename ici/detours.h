/* The pod as adaptive routing may see it: with some of its slow links switched off. */
#ifndef POD_ICI_DETOURS_H
#define POD_ICI_DETOURS_H

#include "base/text.h"
#include "ici/network.h"

/* Sets network->detours. The network has had these faults applied. */
void pod_find_detours(pod_arena *arena, pod_network *network, const pod_strings *failed,
                      const pod_strings *slowed);

#endif
