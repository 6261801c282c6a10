/* A schedule: every message of a collective. The executor moves bytes by it and the engine times
 * it. A pattern's messages are worked out on demand, so they take no memory.
 *
 *   stage    starts once the stage before it has ended on every device
 *   channel  one slice of every block, side by side with the other channels
 *   phase    one pattern along one dimension of the channel's grid, or a listing (listing.h)
 *   step     a device begins one when its messages of the step before are sent and received */
#ifndef POD_COLLECTIVES_SCHEDULE_H
#define POD_COLLECTIVES_SCHEDULE_H

#include "collectives/grid.h"
#include "collectives/pattern.h"

typedef enum pod_action {
    POD_GATHER,  /* the receiver keeps the parts */
    POD_REDUCE,  /* the pattern runs backwards, and the receiver adds */
    POD_SCATTER, /* backwards too, out from the first cell, and the receiver keeps */
    POD_EXCHANGE /* the receiver files its own part under the chunk range's origin, and keeps the
                    rest */
} pod_action;

typedef struct pod_listing pod_listing;

typedef struct pod_phase {
    const pod_pattern *pattern;
    const pod_listing *listing; /* if there is one, it gives the messages */
    pod_row row;
    int dim;
    int first_step, step_count;
    unsigned settled_dims; /* along these a device holds only the blocks at its own position */
    int blocks_per_part;
} pod_phase;

typedef struct pod_channel {
    const pod_grid *grid;
    int64_t first_element, elements; /* within each block */
    int first_wave;                  /* in a pipelined stage, the wave of its first phase */
    int phase_count;
    pod_phase phases[POD_AXIS_COUNT];
} pod_channel;

typedef struct pod_stage {
    pod_action action;
    pod_dtype dtype;
    bool is_whole;     /* the buffer is one block, and a message carries all of it */
    bool is_pipelined; /* a device begins a wave of phases when it has ended the wave before */
    POD_LIST(pod_channel) channels;
} pod_stage;

/* The buffer has a block for each member, in their order, padded to equal sizes as XLA does. */
typedef struct pod_schedule {
    pod_collective collective;
    const char *algorithm;
    int chunks;       /* pipelined behind each other */
    int64_t least_ps; /* it counts as taking at least this long; select.c says why */
    int64_t block_elements;
    int block_count;
    int64_t chunks_per_block; /* if its phases are listed; else 0 */
    bool is_outline; /* it has only `network` and the fields up to `least_ps`; see algorithm.h */
    int stage_count;
    pod_stage stages[2];
    const pod_network
        *network; /* on which it is routed, if that is not the pod's; see adaptive.h */
} pod_schedule;

static inline const pod_network *pod_network_for(const pod_schedule *schedule,
                                                 const pod_network *pod)
{
    return schedule->network ? schedule->network : pod;
}

typedef struct pod_step {
    const pod_stage *stage;
    const pod_channel *channel;
    const pod_phase *phase;
    int index; /* within the phase */
} pod_step;

typedef struct pod_message {
    int to_device;
    pod_chunk_range range; /* of a pattern's message */
    int link_count;        /* of its own route; 0 if the router chooses */
    const int *links;
    int64_t bytes;
    const struct pod_listed_message *listed; /* NULL for a pattern's */
} pod_message;

/* Fills the router's paths for `bytes` that go the message's way. */
static inline void pod_route_message(pod_router *router, int from_device,
                                     const pod_message *message, int64_t bytes)
{
    if (message->link_count > 0)
        pod_route_along(router, message->links, message->link_count, bytes);
    else
        pod_route(router, from_device, message->to_device, bytes);
}

/* What one device sends in one step, and how many messages it waits for. */
typedef struct pod_send_list {
    pod_message *sent;
    int sent_count, expected_count;
    int receiver_count; /* of those that are sent */
    pod_arena *arena;
    int capacity;         /* of `sent` */
    int *partners;        /* scratch */
    pod_message *earlier; /* scratch */
} pod_send_list;

pod_send_list pod_send_list_make(pod_arena *arena, const pod_network *network);
/* `device` must be in a group. */
void pod_send_list_fill(pod_send_list *sends, const pod_step *step, int device);
/* The same, and gives how many steps from this one on send the same bytes to the same partners. */
int pod_send_list_fill_run(pod_send_list *sends, const pod_step *step, int device);

/* Every cell takes part in a step, but for those that a scatter has not yet reached. */
bool pod_step_involves(const pod_step *step, int cell);

/* The elements in an even-numbered or an odd-numbered half of the channel's slice of a block. */
static inline int64_t pod_half_elements(const pod_channel *channel, int half)
{
    return (channel->elements + (half % 2 == 0)) / 2;
}

#endif
