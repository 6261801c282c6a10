/* Files, read whole and written whole. */
#ifndef POD_BASE_FILE_H
#define POD_BASE_FILE_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Reads text as people save it. The result is UTF-8 with no byte order mark, and each line of it
 * ends in one line feed. Refuses a folder, binary data and more than `limit_bytes`. */
pod_status pod_read_text(pod_arena *arena, const char *path, size_t limit_bytes, char **out,
                         pod_error *err);

/* Opens a regular file for reading, until the arena goes. Refuses all else, without waiting. */
pod_status pod_open_regular(pod_arena *arena, const char *path, FILE **out, int64_t *out_bytes,
                            pod_error *err);

/* Makes the folder and any missing parents, and checks that files can be written there. */
pod_status pod_make_folder(pod_arena *arena, const char *path, pod_error *err);

/* A file that appears under its name only once it is whole; any older one stays until then. If it
 * is not committed, it goes with the arena. Writes to its stream need no check. */
typedef struct pod_new_file {
    FILE *stream;
    const char *path;
    struct pod_temporary *temporary;
} pod_new_file;

pod_status pod_new_file_open(pod_arena *arena, const char *path, pod_new_file *out, pod_error *err);
/* Closes the file and gives it its name, or removes it if any write failed. */
pod_status pod_new_file_commit(pod_new_file *file, pod_error *err);
/* Does nothing to a file that is committed or discarded already. */
void pod_new_file_discard(pod_new_file *file);

/* Removes every file that is not yet committed. Safe in the handler of a fatal signal. */
void pod_new_files_abandon(void);

#endif
