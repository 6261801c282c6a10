/* The vectors of the decompositions, in double precision, real or complex. They use only the four
 * operations and square roots, in a fixed order, which every host rounds alike. That rules out
 * hypot(), cabs() and C's own complex products and quotients. One thread runs each function. */
#ifndef POD_CHIP_LINALG_VECTOR_H
#define POD_CHIP_LINALG_VECTOR_H

#include "chip/linalg/team.h"

typedef struct pod_dense_vector {
    double *parts;
    int64_t length;
    int width; /* the doubles in an element: 1, or 2 if it is complex */
} pod_dense_vector;

/* NOLINTNEXTLINE(readability-non-const-parameter): the vector may change them */
POD_INLINE pod_dense_vector pod_vector_at(double *parts, int64_t length, int width)
{
    pod_dense_vector x = {parts, length, width};
    return x;
}

POD_INLINE pod_c128 pod_get(pod_dense_vector x, int64_t i)
{
    return pod_make_complex(x.parts[i * x.width], x.width == 2 ? x.parts[2 * i + 1] : 0);
}

/* A real vector drops the imaginary part. */
POD_INLINE void pod_set(pod_dense_vector x, int64_t i, pod_c128 value)
{
    x.parts[i * x.width] = creal(value);
    if (x.width == 2)
        x.parts[2 * i + 1] = cimag(value);
}

POD_INLINE void pod_swap(pod_dense_vector x, int64_t i, pod_dense_vector y, int64_t k)
{
    pod_c128 held = pod_get(x, i);
    pod_set(x, i, pod_get(y, k));
    pod_set(y, k, held);
}

/* The elements from `first` on. */
POD_INLINE pod_dense_vector pod_tail(pod_dense_vector x, int64_t first)
{
    return pod_vector_at(x.parts + first * x.width, x.length - first, x.width);
}

POD_INLINE pod_c128 pod_times(pod_c128 a, pod_c128 b)
{
    return pod_complex_multiply(a, b, true);
}

/* The divisor is scaled first, so that its square is in range. */
POD_RARE pod_c128 pod_over(pod_c128 a, pod_c128 b)
{
    if (cimag(b) == 0)
        return pod_complex_shrink(a, creal(b));
    double scale = fmax(fabs(creal(b)), fabs(cimag(b)));
    pod_c128 unit = pod_complex_shrink(b, scale);
    return pod_complex_shrink(pod_times(pod_complex_shrink(a, scale), conj(unit)),
                              creal(pod_times(unit, conj(unit))));
}

POD_RARE double pod_norm(pod_dense_vector x)
{
    int64_t count = x.length * x.width;
    double largest = 0, sum = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabs(x.parts[i]) > largest || isnan(x.parts[i]))
            largest = fabs(x.parts[i]);
    if (largest == 0 || !isfinite(largest))
        return largest;
    /* Scaling by a power of two is exact. */
    int exponent = ilogb(largest);
    for (int64_t i = 0; i < count; i++) {
        double scaled = scalbn(x.parts[i], -exponent);
        sum += scaled * scaled;
    }
    return scalbn(sqrt(sum), exponent);
}

/* sqrt(x^2 + y^2), with no overflow on the way. */
POD_RARE double pod_hypot(double x, double y)
{
    double sides[] = {x, y};
    return pod_norm(pod_vector_at(sides, 2, 1));
}

/* Several running sums keep the host's adders busy. */
POD_RARE double pod_sum_products(const double *x, const double *y, int64_t count)
{
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, total = 0;
    int64_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (int k = 0; k < SUMS; k++)
            sums[k] += x[i + k] * y[i + k];
    for (; i < count; i++)
        total += x[i] * y[i];
    for (int k = 0; k < SUMS; k++)
        total += sums[k];
    return total;
}

/* x^H y */
POD_RARE pod_c128 pod_inner_product(pod_dense_vector x, pod_dense_vector y)
{
    double imaginary = 0;
    for (int64_t i = 0; x.width == 2 && i < 2 * x.length; i += 2)
        imaginary += x.parts[i] * y.parts[i + 1] - x.parts[i + 1] * y.parts[i];
    return pod_make_complex(pod_sum_products(x.parts, y.parts, x.length * x.width), imaginary);
}

/* y += scale x */
POD_RARE void pod_add_multiple(pod_dense_vector y, pod_c128 scale, pod_dense_vector x)
{
    double real = creal(scale), imaginary = cimag(scale);
    for (int64_t i = 0; i < x.length * x.width; i++)
        y.parts[i] += real * x.parts[i];
    for (int64_t i = 0; x.width == 2 && i < 2 * x.length; i += 2) {
        y.parts[i] -= imaginary * x.parts[i + 1];
        y.parts[i + 1] += imaginary * x.parts[i];
    }
}

POD_RARE void pod_divide(pod_dense_vector x, pod_c128 divisor)
{
    for (int64_t i = 0; i < x.length; i++)
        pod_set(x, i, pod_over(pod_get(x, i), divisor));
}

#endif
