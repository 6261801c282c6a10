/* A phase whose messages are listed one by one, since no pattern gives them. Synthesized schedules
 * and those of a user's table have such phases. */
#ifndef POD_COLLECTIVES_LISTING_H
#define POD_COLLECTIVES_LISTING_H

#include "collectives/schedule.h"

typedef struct pod_listed_message {
    int step, from_device, to_device;
    int first_link, link_count; /* within the listing's `links`; with none, the router chooses */
    uint32_t subject;           /* tells the listing's maker what the message carries */
    int64_t bytes;
} pod_listed_message;

/* A run of chunks of one block. Blocks and origins count as the members of the group do. */
typedef struct pod_piece {
    int block;
    int origin; /* in an all-to-all, the member that the block sets out from */
    int64_t first_chunk, chunks;
    bool is_added; /* to what the receiver has, rather than put in its place */
} pod_piece;
typedef POD_LIST(pod_piece) pod_pieces;

/* Appends the pieces of one of the listing's messages. */
typedef void pod_piece_lister(pod_arena *arena, const void *context,
                              const pod_listed_message *message, pod_pieces *out);

struct pod_listing {
    const pod_listed_message *messages;
    int message_count, step_count;
    const int *links;
    pod_piece_lister *list_pieces;
    const void *context;
    /* pod_add_listed_phase sets the rest. The two tables are by step, and then by device. */
    int device_count;
    int *first_sent; /* within `order`, and with one more entry at the end */
    int *expected_counts;
    int *order;    /* of the messages, by step and sender */
    int64_t flows; /* about how many the engine would simulate */
};

/* Takes a listing with the fields before `device_count` set. What it points to is borrowed. */
void pod_add_listed_phase(pod_arena *arena, const pod_network *network, pod_channel *channel,
                          pod_listing listing);

/* For pod_send_list_fill. */
void pod_listing_fill(const pod_listing *listing, int step, int device, pod_send_list *sends);

/* The first element of a chunk, within a block that is cut into `chunk_count` equal chunks. */
static inline int64_t pod_chunk_start(int64_t block_elements, int64_t chunk_count, int64_t chunk)
{
    __extension__ typedef __int128 wide;
    return (int64_t)((wide)block_elements * chunk / chunk_count);
}

static inline int64_t pod_chunk_elements(const pod_schedule *schedule, int64_t first, int64_t count)
{
    return pod_chunk_start(schedule->block_elements, schedule->chunks_per_block, first + count) -
           pod_chunk_start(schedule->block_elements, schedule->chunks_per_block, first);
}

/* What the engine and the executor need to know of a listed stage of such a collective. */
pod_action pod_listed_action(pod_collective_kind kind);

#endif
