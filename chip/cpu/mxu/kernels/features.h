/* What a host can do, as far as the choice of a kernel depends on it. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_FEATURES_H
#define POD_CHIP_CPU_MXU_KERNELS_FEATURES_H

#include "chip/cpu/mxu/kernels/kernel.h"

/* A set of features is asked about in this order, and only until one is missing. The last two cost
 * something: a request to the operating system, and a race. */
typedef enum pod_feature {
    POD_HAS_AVX2 = 1 << 0,
    POD_HAS_AVX512 = 1 << 1,
    POD_HAS_VNNI = 1 << 2,
    POD_HAS_AVX512BF16 = 1 << 3,
    POD_HAS_AVXVNNI = 1 << 4,
    POD_HAS_AMX = 1 << 5,
    POD_HAS_FAST_BF16 = 1 << 6 /* vdpbf16ps is faster than FMA */
} pod_feature;

typedef bool pod_host_probe(pod_feature feature);

/* The real host. It answers in the same way for the life of the process. */
pod_host_probe pod_host_has;

/* The first kernel that `host` can run, that keeps to `sums`, and that has the name if one is
 * given. Without a name, that is the fastest. Gives NULL if there is none. */
const pod_kernel *pod_kernel_on(pod_host_probe *host, const char *name, pod_sums sums);

/* Whether `challenger` is the faster, given the seconds that each takes for the same work. */
bool pod_wins_race(const pod_multiplier *challenger, const pod_multiplier *holder,
                   double (*time_s)(const pod_multiplier *));

#endif
