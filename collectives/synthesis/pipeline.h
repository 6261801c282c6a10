/* A forest, laid out in steps. Each tree's share is cut into chunks, which follow each other a step
 * apart and move one level in each step. All that crosses one arc in one step is one message, so a
 * schedule has far fewer messages than its trees have branches. */
#ifndef POD_COLLECTIVES_SYNTHESIS_PIPELINE_H
#define POD_COLLECTIVES_SYNTHESIS_PIPELINE_H

#include "collectives/listing.h"
#include "collectives/synthesis/forest.h"

typedef struct pod_pipeline {
    int chunks; /* of each tree */
    double estimated_ps;
} pod_pipeline;

/* The number of chunks that looks fastest, among those that take at most `most_flows` to simulate.
 * One chunk is always allowed. */
pod_pipeline pod_choose_pipeline(pod_arena *arena, const pod_network *network,
                                 const pod_collective *collective, const pod_forest *forest,
                                 double most_flows);

/* Sets the schedule's chunks, and gives its messages. They need nothing of the forest's memory. */
pod_listing pod_list_pipeline(pod_arena *arena, const pod_forest *forest, int chunks,
                              pod_schedule *schedule);

#endif
