/* libpodsim: the values a TPU pod would compute, and the time it would take.
 *
 * The library takes the commands of the podsim program and gives their reports as JSON. It never
 * prints, exits, handles signals or starts MPI, and keeps no state between calls, so any function
 * may be called from several threads at once.
 *
 * Link with `pkg-config --libs podsim`, or with CMake's podsim::podsim. A program that was built
 * against one version runs with any later one that has the same soname. */
#ifndef PODSIM_H
#define PODSIM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The numbers are also the exit statuses of the podsim program. */
typedef enum pod_status {
    POD_OK = 0,
    POD_ECHECK = 1,      /* values failed a check */
    POD_EINVAL = 2,      /* bad input */
    POD_ECANNOT = 3,     /* cannot run: memory exhausted, chips cut off, a file not written */
    POD_ECANCELLED = 130 /* by pod_monitor_cancel */
} pod_status;

/* One sentence that names the place, the cause and, where there is one, the fix. It is set only by
 * a call that fails. */
typedef struct pod_error {
    char message[1024];
} pod_error;

/* Of the library that is loaded, such as "0.1.0". */
const char *pod_version(void);

/* Runs a command of the podsim program in this process, which hosts all the chips. `words` is its
 * command line after the program's name, such as {"topo", "--pod", "v5e-16"}.
 *
 * *out_json is the report that --json prints, which the caller frees with free(). It is NULL if the
 * run failed before it had one. A failed check leaves a report, and so does a sweep of which only
 * some runs failed. LC_NUMERIC must have a decimal point, as it has until setlocale changes it. */
pod_status pod_run(int count, const char *const *words, char **out_json, pod_error *err);

/* An option of some command, as --help lists it. Its strings are never freed. */
typedef struct pod_flag {
    const char *name;       /* with its dashes */
    const char *value_name; /* NULL for a switch */
    const char *help;
    bool repeats; /* it may be given several times, and all its values apply */
} pod_flag;

/* For building a front end: count `index` up from 0 until this is false. */
bool pod_flag_at(int index, pod_flag *out);
/* Whether the command that `words` name, such as {"sweep", "train"}, takes a flag such as "--seq".
 * False also if there is no such command or flag. */
bool pod_takes_flag(int count, const char *const *words, const char *flag);

/* Lets other threads follow one run, and cancel it. */
typedef struct pod_monitor pod_monitor;

typedef struct pod_progress {
    const char *stage;   /* such as "searching", or "" before the first; it is never freed */
    int64_t done, total; /* in the stage's own units; a total of 0 is not known */
} pod_progress;

/* NULL if memory is exhausted. */
pod_monitor *pod_monitor_create(void);
/* The run must have returned. NULL may be destroyed. */
void pod_monitor_destroy(pod_monitor *monitor);

/* As pod_run. */
pod_status pod_run_monitored(pod_monitor *monitor, int count, const char *const *words,
                             char **out_json, pod_error *err);

pod_progress pod_monitor_read(const pod_monitor *monitor);

/* Makes the run free its memory and return POD_ECANCELLED, with no report, as soon as the op in
 * hand is done. A run that has yet to start is cancelled too. Safe in a signal handler. */
void pod_monitor_cancel(pod_monitor *monitor);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
