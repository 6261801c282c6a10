/* What a schedule's messages carry, in the order in which all ranks list it. */
#ifndef POD_RUNTIME_EXECUTOR_MESSAGE_PARTS_H
#define POD_RUNTIME_EXECUTOR_MESSAGE_PARTS_H

#include "collectives/listing.h"

/* A device holds a row of blocks. An all-to-all takes parts from one such bank, and delivers them
 * to another. A listed one also leaves blocks with devices that only pass them on. */
enum { POD_BANKS = 2, POD_RELAY_BANK = POD_BANKS };

/* Elements that follow each other in one block. */
typedef struct pod_message_part {
    int bank, block;
    int origin; /* of a block in the relay bank */
    int64_t first, elements;
    bool is_added;
} pod_message_part;

typedef struct pod_part_lister {
    pod_arena *arena;
    const pod_schedule *schedule;
    const int *member_index; /* by device, into the groups' members */
    POD_LIST(pod_message_part) parts;
    pod_pieces pieces; /* scratch */
} pod_part_lister;

/* Sets `parts` to where a message lies on `device`, which sends it or receives it. */
void pod_list_parts(pod_part_lister *lister, const pod_step *step, const pod_message *message,
                    int device, bool receives);

/* The elements of a block at which a part may begin or end, in order, from 0 to its length. */
typedef POD_LIST(int64_t) pod_cuts;
pod_cuts pod_list_cuts(pod_part_lister *lister, int64_t extra_cut);

#endif
