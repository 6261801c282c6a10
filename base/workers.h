/* Loops that are shared among threads.
 *
 * Each calling thread has a team of workers, which start when a loop first needs them. If the host
 * refuses a thread, the loop runs on fewer; OpenMP's runtime would end the process instead. */
#ifndef POD_BASE_WORKERS_H
#define POD_BASE_WORKERS_H

#include <stdbool.h>
#include <stdint.h>

enum { POD_MOST_THREADS = 1024 };

/* A job must return, and so must not allocate from the caller's arena or pass its checkpoints. */
typedef void pod_loop_job(void *context, int index);

/* Calls `job` for each index below `count`, on at most `threads` threads, and waits for them all.
 * Thread n starts with index n if it comes in time, where the caller is thread 0. The other indices
 * go to whichever thread is free, so a job must never wait for one that has not started.
 *
 * A loop inside a shared loop is helped by those of the outer loop's `threads` that have started
 * and are idle. A loop inside that one stays on its own thread. */
void pod_parallel_for(int threads, int count, pod_loop_job *job, void *context);
/* Calls `job` once on each of `threads` threads that have started, with the thread's number. */
void pod_on_each_thread(int threads, pod_loop_job *job, void *context);

/* A job of a shared loop waits for another with this, and helps with inner loops meanwhile. The
 * other calls pod_workers_announce once it has made `is_over` true. */
void pod_workers_help_until(bool (*is_over)(void *context), void *context);
void pod_workers_announce(void);

/* Starts workers ahead of a loop, and returns how many of `threads` it will have: at least 1. */
int pod_workers_start(int threads);
/* Returns how many of `threads` are left, if the host has refused any so far. */
int pod_workers_allowed(int threads);
/* Ends the caller's workers. They also end when it does, and a child process has none. */
void pod_workers_stop(void);

/* The number of CPUs that the caller may run on. */
int pod_usable_cpus(void);
/* Sets the entry of each of those CPUs to 1, and the others to 0. */
void pod_mark_usable_cpus(int64_t marks[POD_MOST_THREADS]);
/* The number in OMP_NUM_THREADS, which job scripts set for all numerical programs, or else 0. */
int pod_threads_from_environment(void);

#endif
