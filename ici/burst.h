/* A shortcut for messages that all start at once, as in a direct all-to-all. Equal flows on one
 * link then end together, so a tally per link gives what pod_flows would, with no events and no
 * memory per message. */
#ifndef POD_ICI_BURST_H
#define POD_ICI_BURST_H

#include "ici/fold.h"

typedef struct pod_burst pod_burst;

/* Counts what each link carries into `folded_bytes`, which is indexed by folded link. */
pod_burst *pod_burst_create(pod_arena *arena, const pod_fold *fold, int64_t *folded_bytes);
void pod_burst_send(pod_burst *burst, int from_device, int to_device, int64_t bytes);

/* When the last message arrives. */
int64_t pod_burst_ps(const pod_burst *burst);

#endif
