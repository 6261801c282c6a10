/* What the kernel of rng_bit_generator needs. */
#ifndef POD_CHIP_CUDA_DEVICE_RNG_H
#define POD_CHIP_CUDA_DEVICE_RNG_H

#include "base/arithmetic/random_bits.h"

POD_INLINE uint64_t pod_philox_alone(pod_bit_stream stream, const uint64_t *state, int64_t place)
{
    uint64_t draw[2];
    pod_philox_draw(stream, state, place, draw);
    return pod_philox_element(stream, draw, place);
}

#endif
