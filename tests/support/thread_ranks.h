/* Ranks that are threads of this process, with a small MPI of their own. A run on them starts in
 * microseconds, so a test can try thousands. No rank may fail. */
#ifndef POD_TESTS_SUPPORT_THREAD_RANKS_H
#define POD_TESTS_SUPPORT_THREAD_RANKS_H

#include "runtime/ranks.h"

enum { MOST_THREAD_RANKS = 16 };

/* Calls `job` on each rank, and waits for all. Gives false if a message was lost, or had another
 * length than its receiver expected. */
bool run_on_ranks(int count, void (*job)(const pod_ranks *ranks, void *context), void *context);

#endif
