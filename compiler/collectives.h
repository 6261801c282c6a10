/* The collectives of a device program, each with its schedule on the pod. */
#ifndef POD_COMPILER_COLLECTIVES_H
#define POD_COMPILER_COLLECTIVES_H

#include "collectives/adaptive.h"
#include "program/fusion.h"

typedef struct pod_link_use {
    unsigned axes;      /* a bit for each pod_axis whose links carry something */
    int64_t busiest_ps; /* how long the busiest links of ICI, of the cores and between slices do */
    int64_t dcn_ps;     /* the last of those */
    double ici_bytes_per_device; /* that it sends or passes on, in the mean */
} pod_link_use;

/* One op. Ops that ask for the same traffic share a selection. */
typedef struct pod_collective_instance {
    const pod_op *op;
    int fusion_id;
    int kernel_copies; /* if it is one of a kernel's remote copies, how many those are */
    int traffic_index; /* below the program's traffic_count, and equal for equal traffic */
    const pod_selection *selection;
    pod_link_use use;
} pod_collective_instance;

typedef struct pod_send_table pod_send_table;

typedef struct pod_network_options {
    const pod_algorithm *algorithm; /* for every collective that it can do; NULL for the fastest */
    bool forbids_shortcuts;
    pod_routing routing;
    /* The program will be simulated, but not run or drawn, and no link's bytes will be counted. So
     * a selection may be an outline (collectives/algorithm.h), with no loads. */
    bool needs_only_times;
    const pod_send_table *schedule; /* if not NULL, of every collective; it is borrowed */
} pod_network_options;

typedef POD_LIST(pod_collective_instance *) pod_collective_instances;

typedef struct pod_collectives {
    pod_collective_instances all;        /* in the program's order */
    pod_collective_instances in_kernels; /* which only give values, and so are not among `all` */
    pod_collective_instance **by_result; /* by value id */
    pod_collective_instances *remote_copies; /* by fusion id; they are among `all` */
    int traffic_count;
} pod_collectives;

/* The mesh of the device graph is placed. */
pod_status pod_schedule_collectives(pod_arena *arena, const pod_network *network,
                                    const pod_graph *device_graph, const pod_fusions *fusions,
                                    pod_network_options options, pod_collectives *out,
                                    pod_error *err);

static inline const pod_collective_instance *pod_instance_of(const pod_collectives *collectives,
                                                             const pod_op *op)
{
    return collectives->by_result[op->results.items[0]->id];
}

static inline const pod_collective_instances *
pod_remote_copies_of(const pod_collectives *collectives, const pod_fusion *fusion)
{
    return &collectives->remote_copies[fusion->id];
}

/* The time of schedules that start together, or an error if that is too much to simulate. */
pod_status pod_time_together(pod_arena *arena, const pod_network *network, bool forbids_shortcuts,
                             const pod_schedule *const *schedules, int count, pod_network_time *out,
                             pod_error *err);

#endif
