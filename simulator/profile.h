/* The profile of podsim.h: all that is known of a run without computing a value. */
#ifndef POD_SIMULATOR_PROFILE_H
#define POD_SIMULATOR_PROFILE_H

#include "compiler/buffer_assignment.h"
#include "simulator/devices.h"

struct pod_profile {
    pod_arena *arena; /* kept; it holds the executable too */
    const pod_executable *executable;
    pod_simulate_options options;
    pod_flow flow;
    pod_summary summary;
    pod_timeline timeline;
    pod_device_times devices;
    /* One device's arrays, in the timeline's order. If the program does not fit, they are in the
     * order that needs the least. */
    pod_buffer_assignment memory;
    int64_t tight_bytes; /* what those arrays take when they are packed without slack */
    int shares;          /* of the arrays that the fullest device holds: more than 1 if it
                            stands in for a dead chip */
    pod_collective_info *collectives; /* as the executable lists them */
};

/* pod_simulate, for a run whose loops and branches go as `flow` says. */
pod_status pod_simulate_flow(const pod_executable *executable, const pod_simulate_options *options,
                             const pod_flow *flow, pod_profile **out, pod_error *err);

/* The same run again, with its timeline's tasks listed even if all devices are alike. */
pod_status pod_simulate_with_tasks(const pod_profile *profile, pod_monitor *monitor,
                                   pod_profile **out, pod_error *err);

static inline const pod_event *pod_event_of(const pod_profile *profile, int fusion_id)
{
    return &profile->timeline.events[fusion_id];
}

/* The bytes on each link, over all runs of all collectives. The executable was compiled with no
 * schedule cache, which does not keep them. */
int64_t *pod_simulated_link_bytes(pod_arena *arena, const pod_profile *profile);
/* Those, and what the idle stages of any pipeline send in a run with values. */
int64_t *pod_executed_link_bytes(pod_arena *arena, const pod_profile *profile);

/* The HBM that one device needs when nothing runs ahead, so the least with which a profile
 * would fit. It takes no timing, and only the passes through POD_LAST_UNPLACED_PASS. Gives
 * INT64_MAX if what the program offloads overflows the host. */
int64_t pod_least_hbm_bytes(pod_arena *arena, const pod_executable *executable);

/* Whether a real pod could well give the other answer to whether the program fits. */
bool pod_fit_is_close(const pod_profile *profile);

/* "a device needs 20.00 GiB of HBM and has 15.75 GiB. The largest arrays are ..." */
const char *pod_describe_overflow(pod_arena *arena, const pod_profile *profile);
/* Fails with POD_ECANNOT, naming the arrays that fill HBM, unless the program fits. */
pod_status pod_profile_check_fit(pod_arena *arena, const pod_profile *profile, pod_error *err);

#endif
