/* The headers of this folder hold the Fourier transforms and the linear algebra of every back end.
 * Like those of base/arithmetic/, they are valid as C11 and as CUDA C++.
 *
 * A team works on one matrix or one line. On a GPU it is a block, all of whose threads run through
 * the code, and on a CPU it is one thread. A function that is "for the team" must be called by all
 * the members, and ends with their meeting. Who does which element never shows in the bits. */
#ifndef POD_CHIP_LINALG_TEAM_H
#define POD_CHIP_LINALG_TEAM_H

#include "base/arithmetic/portable.h"

#ifdef __cplusplus

#include "chip/cuda/device/prelude.h"

#define POD_MEMBER ((int64_t)threadIdx.x)
#define POD_MEMBERS ((int64_t)blockDim.x)
#define POD_MEET() __syncthreads()

/* For the team: gives the leader's value. */
POD_INLINE int64_t pod_follow_leader(int64_t value)
{
    __shared__ int64_t leaders;
    if (POD_MEMBER == 0)
        leaders = value;
    POD_MEET();
    value = leaders;
    POD_MEET();
    return value;
}

template <class Job>
POD_INLINE void pod_share_out(int, int64_t items, int64_t, Job job, const void *context)
{
    for (int64_t item = POD_MEMBER; item < items; item += POD_MEMBERS)
        job(context, item, item + 1, (int)POD_MEMBER);
    POD_MEET();
}

#else

#include "base/arithmetic/complex.h"
#include "chip/cpu/ops/parallel.h"

#define POD_MEMBER 0
#define POD_MEMBERS 1
#define POD_MEET() (void)0

POD_INLINE int64_t pod_follow_leader(int64_t value)
{
    return value;
}

/* For the team: does items that are independent, with the help of other threads if it pays. */
POD_INLINE void pod_share_out(int threads, int64_t items, int64_t elements, pod_range_job *job,
                              const void *context)
{
    pod_parallel(pod_parallel_parts(threads, items, elements), items, job, context);
}

#endif

#define POD_LEADS (POD_MEMBER == 0)

/* Each member takes its own values of `i`, and the same ones in every such loop. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i` */
#define POD_SHARED_LOOP(i, count) for (int64_t i = POD_MEMBER; i < (count); i += POD_MEMBERS)

POD_INLINE pod_c128 pod_from_real(double x)
{
    return pod_make_complex(x, 0);
}

#endif
