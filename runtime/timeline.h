/* The simulated clock. All devices run one program, and a step waits for the slowest, so one
 * timeline stands for them all. */
#ifndef POD_RUNTIME_TIMELINE_H
#define POD_RUNTIME_TIMELINE_H

#include "program/tasks.h"
#include "runtime/exchanges.h"

/* What the device's TensorCores are doing. These add up to the whole time. */
typedef enum pod_activity {
    POD_COMPUTING,
    POD_WAITING_FOR_MEMORY,
    POD_WAITING_FOR_NETWORK, /* the exposed communication */
    POD_STARTING_OPS,
    POD_WAITING_FOR_SPARSE_CORES,
    POD_WAITING_FOR_HOST,
    POD_ACTIVITY_COUNT
} pod_activity;

typedef struct pod_times {
    int64_t total_ps;
    int64_t activity_ps[POD_ACTIVITY_COUNT];
    int64_t network_ps;        /* with any collective under way, hidden or not */
    int64_t sparse_core_ps;    /* with the SparseCores at work, hidden or not */
    int64_t host_ps;           /* of transfers to and from the host, hidden or not */
    int64_t memory_ps;         /* with HBM at work, hidden or not */
    int64_t hidden_compute_ps; /* the computing done by tasks that HBM holds back */
    double hbm_bytes, padded_flops;
    int64_t vmem_peak_bytes;
} pod_times;

typedef struct pod_timeline_options {
    bool overlaps;        /* otherwise each task waits for the one before */
    int64_t ahead_bytes;  /* the HBM that tasks may fill by running before their turn */
    double slowdown;      /* of the slowest chip */
    double skipped_share; /* of the MXUs' tiles of weights */
    int assumed_trips;    /* of a loop that depends on the data */
} pod_timeline_options;

typedef struct pod_timeline {
    pod_times times;
    pod_strings assumptions;                  /* about control flow that depends on the data */
    bool knows_all_traffic;                   /* no collective is under such control flow */
    POD_LIST(const pod_op *) sparse_core_ops; /* the gathers and scatters that ran there */
} pod_timeline;

/* Puts the tasks in the order in which they start, and sets each collective's runs and time. */
pod_status pod_simulate(pod_arena *arena, pod_exchanges *exchanges, pod_tasks *tasks,
                        pod_timeline_options options, pod_timeline *out, pod_error *err);

#endif
