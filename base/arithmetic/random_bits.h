/* Threefry-2x32-20 and Philox-4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2,
 * 3", 2011), with the counters and the layout that XLA gives them. The state is a 64-bit key and
 * then a counter. An element narrower than 32 bits is the low end of a word. */
#ifndef POD_BASE_ARITHMETIC_RANDOM_BITS_H
#define POD_BASE_ARITHMETIC_RANDOM_BITS_H

#include "base/arithmetic/portable.h"

POD_INLINE uint64_t pod_threefry(uint64_t key, uint64_t counter)
{
    const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    uint32_t keys[3] = {(uint32_t)key, (uint32_t)(key >> 32)};
    keys[2] = keys[0] ^ keys[1] ^ 0x1bd11bda;
    uint32_t x = (uint32_t)counter + keys[0], y = (uint32_t)(counter >> 32) + keys[1];
    POD_UNROLL
    for (int round = 1; round <= 20; round++) {
        int by = rotations[(round - 1) % 8];
        x += y;
        y = x ^ (y << by | y >> (32 - by));
        if (round % 4 == 0) {
            x += keys[round / 4 % 3];
            y += keys[(round / 4 + 1) % 3] + round / 4;
        }
    }
    return (uint64_t)y << 32 | x;
}

POD_INLINE void pod_philox(uint64_t key, uint64_t low, uint64_t high, uint64_t out[2])
{
    uint32_t key0 = (uint32_t)key, key1 = (uint32_t)(key >> 32);
    POD_UNROLL
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
        uint64_t first = (uint32_t)low * (uint64_t)0xd2511f53;
        uint64_t second = (uint32_t)high * (uint64_t)0xcd9e8d57;
        low = second << 32 | ((second ^ low) >> 32 ^ key0);
        high = first << 32 | ((first ^ high) >> 32 ^ key1);
    }
    out[0] = low;
    out[1] = high;
}

/* How the draws fill a whole array, any element of which can be made by itself. */
typedef struct pod_bit_stream {
    int state_words;
    bool is_wide; /* an element takes 64 bits */
    /* The two words of a Threefry draw go to neighbours along one dimension. These are its size and
     * its stride. */
    int64_t length, inner;
    uint64_t draws;
} pod_bit_stream;

POD_INLINE uint64_t pod_threefry_element(pod_bit_stream s, const uint64_t *state, int64_t place)
{
    int64_t line = place / s.inner, row = line % s.length;
    int64_t pair = line / s.length * ((s.length + 1) / 2) + row / 2;
    uint64_t counter = state[1] + (uint64_t)(pair * s.inner + place % s.inner);
    return pod_threefry(state[0], counter) >> (row % 2 * 32);
}

/* The draw that holds an element. A state of two words takes the key as the high half of its
 * counter. */
POD_INLINE void pod_philox_draw(pod_bit_stream s, const uint64_t *state, int64_t place,
                                uint64_t draw[2])
{
    uint64_t low = state[1] + (uint64_t)(place >> (s.is_wide ? 1 : 2));
    pod_philox(state[0], low, state[s.state_words > 2 ? 2 : 0] + (low < state[1]), draw);
}

POD_INLINE uint64_t pod_philox_element(pod_bit_stream s, const uint64_t draw[2], int64_t place)
{
    uint64_t half = place & (s.is_wide ? 1 : 2) ? draw[1] : draw[0];
    return s.is_wide ? half : half >> (place % 2 * 32);
}

POD_INLINE void pod_advance_state(pod_bit_stream s, uint64_t *next, const uint64_t *state)
{
    next[0] = state[0];
    next[1] = state[1] + s.draws;
    if (s.state_words > 2)
        next[2] = state[2] + (next[1] < s.draws);
}

#endif
