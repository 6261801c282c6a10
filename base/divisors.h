#ifndef POD_BASE_DIVISORS_H
#define POD_BASE_DIVISORS_H

/* The largest divisor that is at most the square root. */
static inline int pod_middle_divisor(int count)
{
    int divisor = 1;
    for (int size = 2; size * size <= count; size++)
        divisor = count % size ? divisor : size;
    return divisor;
}

#endif
