/* A schedule as a table of sends: the form in which a user gives one, and in which any schedule can
 * be shown. docs/schedules.md has the meaning of each field. */
#ifndef POD_COLLECTIVES_TABLE_TABLE_H
#define POD_COLLECTIVES_TABLE_TABLE_H

#include "collectives/listing.h"

enum {
    POD_NO_DEVICE = -1,
    POD_TABLE_MOST_ROWS = 300000,
    POD_TABLE_MOST_SENDS = 5000000, /* counting each repeat of a row */
    POD_TABLE_MOST_STEPS = 100000,
    POD_TABLE_MOST_CHANNELS = 1024,
    POD_TABLE_MOST_STAGES = 2
};
#define POD_TABLE_MOST_CHUNKS (INT64_C(1) << 60)
#define POD_TABLE_ALGORITHM "file"

typedef struct pod_send_row {
    int line;
    int stage, channel, wave, step;
    int from_device, to_device;
    int block;   /* the device that owns it; POD_NO_DEVICE if the whole buffer is one block */
    int origin;  /* in an all-to-all, the device that the block starts on; else POD_NO_DEVICE */
    int repeats; /* in so many steps in a row, each time with the next chunks */
    int64_t first_chunk, chunks;
    bool is_added;
    int first_link, link_count; /* within the table's `links`; with none, the router chooses */
} pod_send_row;

/* Its numbers are within the limits above, its devices are the pod's, and its routes lead from
 * their senders to their receivers. Rows with the same route have the same `first_link`. */
typedef struct pod_send_table {
    const char *name; /* for messages */
    POD_LIST(pod_send_row) rows;
    POD_LIST(int) links;
} pod_send_table;

/* Follows every chunk through the table, and fails, naming the chunk and the step, unless it does
 * the collective. The schedule needs nothing of the table's memory. */
pod_status pod_schedule_of_table(pod_arena *arena, const pod_network *network,
                                 const pod_collective *collective, const pod_send_table *table,
                                 const pod_schedule **out, pod_error *err);

/* Fails for a schedule that no table can hold. */
pod_status pod_table_of_schedule(pod_arena *arena, const pod_network *network,
                                 const pod_schedule *schedule, pod_send_table *out, pod_error *err);

#endif
