/* Whether a table of sends does its collective. No values are needed: it is enough to know, for
 * each chunk, which devices hold it or, in a sum, whose terms each device's copy has in it. */
#ifndef POD_COLLECTIVES_TABLE_TRACKING_H
#define POD_COLLECTIVES_TABLE_TRACKING_H

#include "collectives/table/table.h"

/* One repeat of a row. */
typedef struct pod_send {
    const pod_send_row *row;
    int step;
} pod_send;

static inline int64_t pod_send_first_chunk(const pod_send *send)
{
    return send->row->first_chunk + (send->step - send->row->step) * send->row->chunks;
}

/* Whether two sends fall in one step of one channel. */
static inline bool pod_are_in_one_step(const pod_send *a, const pod_send *b)
{
    return a->step == b->step && a->row->wave == b->row->wave &&
           a->row->channel == b->row->channel && a->row->stage == b->row->stage;
}

/* The sends are in order of stage, channel, wave and step, and each names the devices of one group.
 * `cell_of` is by device. The schedule has its collective, its blocks and its chunks. */
pod_status pod_track_chunks(pod_arena *arena, const char *name, const pod_schedule *schedule,
                            const int *cell_of, const pod_send *sends, int send_count,
                            pod_error *err);

#endif
