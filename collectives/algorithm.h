/* The algorithms, and what they use to lay out a schedule. To add one, write a file in
 * algorithms/ with a pod_plan_ function, and give it a row of POD_ALGORITHMS below. */
#ifndef POD_COLLECTIVES_ALGORITHM_H
#define POD_COLLECTIVES_ALGORITHM_H

#include "base/text.h"
#include "collectives/schedule.h"

/* An algorithm is called once for each stage, to add its channels. */
typedef struct pod_planner {
    pod_arena *arena;
    const pod_network *network;
    const pod_collective *collective;
    const pod_grid *box; /* the groups along the physical axes */
    int chunks;          /* to pipeline, if the algorithm can */
    double most_work;    /* that synthesis may need, in looks at a link; 0 for its own limit */
    int64_t least_ps;    /* for the schedule */
    pod_schedule *schedule;
    pod_stage *stage;
    POD_LIST(double) shares; /* by channel */
    bool can_pipeline;       /* set by an algorithm that more chunks might speed up */
    bool is_redundant;       /* set by one that, on these groups, can do no better than another */
    bool is_too_large;       /* set by one that would need more work, and so has added nothing */
} pod_planner;

/* Adds a channel, which gets the buffer in proportion to `share`. */
pod_channel *pod_add_channel(pod_planner *planner, const pod_grid *grid, double share);
/* Phases are added in the order of a reduce-scatter; a gather runs them in reverse. */
pod_phase *pod_add_phase(pod_channel *channel, const pod_pattern *pattern, int dim);

typedef struct pod_algorithm {
    const char *name;
    void (*plan)(pod_planner *planner);
    bool has_all_to_all;
    bool has_broadcast; /* otherwise a broadcast is a scatter and this one's all-gather */
    bool has_permute;
    bool is_for_faults;  /* so it enters no contest on a pod without faults */
    bool is_synthesized; /* so it is called only once, and lays out the whole schedule */
} pod_algorithm;

/* If two algorithms tie, the earlier one is chosen. */
#define POD_ALGORITHMS(X)                                                                          \
    X("hierarchical", pod_plan_hierarchical, .has_all_to_all = true)                               \
    X("bucket", pod_plan_bucket, .has_all_to_all = true)                                           \
    X("ring", pod_plan_ring, .has_all_to_all = true)                                               \
    X("direct", pod_plan_direct, .has_all_to_all = true, .has_permute = true)                      \
    X("one-way-ring", pod_plan_one_way_ring, .has_all_to_all = true)                               \
    X("line", pod_plan_line, .has_all_to_all = true, .is_for_faults = true)                        \
    X("halving-doubling", pod_plan_halving_doubling, .has_all_to_all = false)                      \
    X("tree", pod_plan_tree, .has_broadcast = true)                                                \
    X("synthesized", pod_plan_synthesized, .has_all_to_all = true, .is_synthesized = true)

#define POD_DECLARE_PLAN(name, plan, ...) void plan(pod_planner *planner);
POD_ALGORITHMS(POD_DECLARE_PLAN)

/* The rows of POD_ALGORITHMS, followed by a row with no name. */
extern const pod_algorithm pod_algorithms[];

/* Gives NULL for "auto", which stands for the fastest. */
pod_status pod_algorithm_find(pod_arena *arena, const char *name, const pod_algorithm **out,
                              pod_error *err);
const pod_algorithm *pod_synthesizer(void);
bool pod_algorithm_does(const pod_algorithm *algorithm, pod_collective_kind kind);
pod_strings pod_algorithms_for(pod_arena *arena, pod_collective_kind kind);

/* Takes a planner with the fields before `schedule` set, and leaves the algorithm's flags in it. */
pod_schedule *pod_plan_schedule(pod_planner *planner, const pod_algorithm *algorithm);

/* On any network, in looks at a link. */
double pod_least_synthesis_work(const pod_collective *collective);

/* A caller that knows a schedule's time may never need its messages, and so keeps an outline. This
 * lays an outline's schedule out again, and gives any other back as it is. */
const pod_schedule *pod_fill_in_schedule(pod_arena *arena, const pod_network *network,
                                         const pod_schedule *schedule);

/* Pieces that algorithms share. */
const pod_pattern *pod_two_way_pattern(pod_action action, bool is_closed);
const pod_pattern *pod_direct_pattern(pod_action action);
void pod_plan_colours(pod_planner *planner, bool slices_come_last);
void pod_plan_scatter(pod_planner *planner);

#endif
