/* A stretch is a run of fusions that need no other device. Its launches are listed before any of
 * them runs, and all names are given and dropped then. Devices on which a fusion reads the same
 * arrays get one launch between them, and share its results. */
#ifndef POD_RUNTIME_EXECUTOR_STRETCH_H
#define POD_RUNTIME_EXECUTOR_STRETCH_H

#include "runtime/executor/buffer_table.h"
#include "runtime/executor/thunk.h"

/* One launch, for one device or several. */
typedef struct pod_task {
    const pod_thunk *thunk;
    int local;               /* the first of its devices */
    int sharers;             /* how many it has */
    int first_entry;         /* among the stretch's: its reads, and then its results */
    int previous;            /* the task before it that may have the same reads, or -1 */
    int64_t piece;           /* equal on devices whose positions make no difference to the fusion */
    pod_table_entry *packed; /* its weight, which the first task to need it packs; or NULL */
    atomic_bool is_taken;
} pod_task;

/* The lists keep their memory from one stretch to the next. */
typedef struct pod_stretch {
    POD_LIST(int) locals; /* the active devices */
    POD_LIST(pod_task) tasks;
    POD_LIST(pod_table_entry *) entries;
    POD_LIST(int) task_of; /* by launched fusion, and then by active device */
    double work_elements;
    int64_t shared_bytes; /* of packed weights, and of results that several devices have */
} pod_stretch;

#endif
