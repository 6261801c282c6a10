/* Messages in flight, and the sharing of links among them.
 *
 * Each link divides its bandwidth equally among the flows that still need it, and a message is
 * through once every link of its route has carried it. Nothing depends on the order of events
 * that fall on one instant. */
#ifndef POD_ICI_FLOWS_H
#define POD_ICI_FLOWS_H

#include "base/units.h"
#include "ici/quotient.h"
#include "ici/route.h"

typedef struct pod_flows pod_flows;

/* The caller's own name for a message. */
typedef struct pod_flow_tag {
    int sender, receiver, step;
} pod_flow_tag;

/* Either an alarm rings, or a message has been carried and is sure to arrive. */
typedef struct pod_flow_event {
    int64_t now_ps;
    int alarm; /* -1 for a message */
    pod_flow_tag tag;
    int64_t arrival_ps;
} pod_flow_event;

/* Counts what each link carries into `class_bytes`, which is indexed by link class. */
pod_flows *pod_flows_create(pod_arena *arena, const pod_quotient *quotient, int64_t *class_bytes);

/* Starts a message now, on the router's latest route. */
void pod_flows_send(pod_flows *flows, const pod_router *router, pod_flow_tag tag);
void pod_flows_set_alarm(pod_flows *flows, int64_t time_ps, int alarm);

/* Runs to the next event. Gives false when nothing is left to happen. */
bool pod_flows_next(pod_flows *flows, pod_flow_event *out);

/* What a link class has done so far. */
typedef struct pod_link_activity {
    int64_t busy_ps;
    int64_t share_ps; /* of that, what one of its flows has had */
} pod_link_activity;
pod_link_activity pod_flows_activity(const pod_flows *flows, int link_class);

/* How long a link that has nothing else to do takes over `bytes`. */
static inline int64_t pod_link_work_ps(const pod_quotient *quotient, int link, int64_t bytes)
{
    return pod_times_ps(pod_ceil_ps((double)bytes * quotient->network->links[link].ps_per_byte),
                        pod_flow_copies(quotient, link));
}

#endif
