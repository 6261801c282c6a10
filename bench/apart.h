/* oneDNN and SimGrid can each be set up only once in a process, so each trial gets its own. */
#ifndef POD_BENCH_APART_H
#define POD_BENCH_APART_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs the job in a child process, which prints its error. Gives whether it succeeded. */
static inline bool run_apart(pod_arena_job *job, void *context)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        pod_error err;
        pod_status status = pod_arena_run(job, context, &err);
        if (status != POD_OK)
            fprintf(stderr, "%s\n", err.message);
        fflush(stdout);
        _exit((int)status);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

#endif
