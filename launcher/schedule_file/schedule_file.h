/* A collective's schedule as a CSV file, for --schedule and --write-schedule (docs/schedules.md).
 */
#ifndef POD_LAUNCHER_SCHEDULE_FILE_SCHEDULE_FILE_H
#define POD_LAUNCHER_SCHEDULE_FILE_SCHEDULE_FILE_H

#include "collectives/table/table.h"
#include "launcher/invocation.h"

/* `text` is as pod_read_text gives it, and `name` is for messages. */
pod_status pod_parse_schedule(pod_arena *arena, const pod_network *network, const char *name,
                              const char *text, pod_send_table *out, pod_strings *notes,
                              pod_error *err);

/* The table of --schedule, on every rank, or NULL. */
pod_status pod_read_schedule(pod_invocation *inv, const pod_send_table **out, pod_error *err);

pod_status pod_write_schedule(pod_arena *arena, const pod_network *network,
                              const pod_schedule *schedule, const char *path, pod_error *err);

#endif
