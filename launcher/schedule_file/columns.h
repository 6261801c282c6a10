/* The columns of a schedule file, in the order in which podsim writes them. */
#ifndef POD_LAUNCHER_SCHEDULE_FILE_COLUMNS_H
#define POD_LAUNCHER_SCHEDULE_FILE_COLUMNS_H

typedef enum pod_send_column {
    POD_SEND_STAGE,
    POD_SEND_CHANNEL,
    POD_SEND_WAVE,
    POD_SEND_STEP,
    POD_SEND_FROM,
    POD_SEND_TO,
    POD_SEND_ORIGIN,
    POD_SEND_BLOCK,
    POD_SEND_CHUNK,
    POD_SEND_COUNT,
    POD_SEND_REPEATS,
    POD_SEND_OP,
    POD_SEND_ROUTE,
    POD_SEND_NOTE,
    POD_SEND_COLUMNS
} pod_send_column;
extern const char *const pod_send_column_names[POD_SEND_COLUMNS];

#endif
