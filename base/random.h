/* Seeded random numbers: SplitMix64 (Steele, Lea and Flood, 2014). */
#ifndef POD_BASE_RANDOM_H
#define POD_BASE_RANDOM_H

#include <stdint.h>

typedef struct pod_random {
    uint64_t state;
} pod_random;

/* A one-to-one scramble in which each bit of the input moves every bit of the output. */
static inline uint64_t pod_scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* The generator as it will be after so many draws. */
static inline pod_random pod_random_after(pod_random random, uint64_t draws)
{
    return (pod_random){random.state + draws * UINT64_C(0x9e3779b97f4a7c15)};
}

static inline uint64_t pod_random_bits(pod_random *random)
{
    *random = pod_random_after(*random, 1);
    return pod_scramble(random->state);
}

static inline int pod_random_below(pod_random *random, int bound)
{
    return (int)(pod_random_bits(random) % (uint64_t)bound);
}

/* Uniform in [0, 1). */
static inline double pod_random_unit(pod_random *random)
{
    return (double)(int64_t)(pod_random_bits(random) >> 11) * 0x1p-53;
}

#endif
