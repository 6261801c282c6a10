/* Functions of complex numbers that the C library lacks. On a GPU, chip/cuda/device/complex.h has
 * already given the type, and what the C library has. */
#ifndef POD_BASE_ARITHMETIC_COMPLEX_H
#define POD_BASE_ARITHMETIC_COMPLEX_H

#include "base/arithmetic/libm.h"

#ifndef __cplusplus
#include <complex.h>

typedef double complex pod_c128;

/* Unlike x + y * I, this keeps infinities and the signs of zeros. */
POD_INLINE pod_c128 pod_make_complex(double real, double imaginary)
{
    union {
        double parts[2];
        pod_c128 value;
    } number = {{real, imaginary}};
    return number.value;
}
#endif

/* Four real products, each rounded to the type, as a machine without complex units takes them. */
POD_INLINE pod_c128 pod_complex_multiply(pod_c128 a, pod_c128 b, bool is_f64)
{
    double products[] = {creal(a) * creal(b), cimag(a) * cimag(b), creal(a) * cimag(b),
                         cimag(a) * creal(b)};
    for (int i = 0; i < POD_LENGTH(products) && !is_f64; i++)
        products[i] = (float)products[i];
    return pod_make_complex(products[0] - products[1], products[2] + products[3]);
}

POD_INLINE pod_c128 pod_complex_square(pod_c128 z)
{
    return pod_make_complex((creal(z) - cimag(z)) * (creal(z) + cimag(z)), 2 * creal(z) * cimag(z));
}

/* Compilers differ on whether z / x first makes x complex, which matters if z is infinite. */
POD_INLINE pod_c128 pod_complex_shrink(pod_c128 z, double x)
{
    return pod_make_complex(creal(z) / x, cimag(z) / x);
}

/* The order is lexicographic. */
POD_INLINE bool pod_complex_less(pod_c128 a, pod_c128 b)
{
    return creal(a) < creal(b) || (creal(a) == creal(b) && cimag(a) < cimag(b));
}

POD_INLINE bool pod_complex_has_nan(pod_c128 z)
{
    return isnan(creal(z)) || isnan(cimag(z));
}

/* These two keep their accuracy near zero. */
POD_RARE pod_c128 pod_complex_expm1(pod_c128 z)
{
    double x = creal(z), y = cimag(z), half_sine = sin(y / 2);
    return pod_make_complex(expm1(x) * cos(y) - 2 * half_sine * half_sine,
                            y == 0 ? y : exp(x) * sin(y));
}

POD_RARE pod_c128 pod_complex_log1p(pod_c128 z)
{
    double x = creal(z), y = cimag(z);
    return cabs(z) < 0.5 ? pod_make_complex(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x))
                         : clog(pod_make_complex(1 + x, y));
}

POD_RARE pod_c128 pod_complex_atan2(pod_c128 a, pod_c128 b)
{
    return pod_make_complex(-0.0, -1) *
           clog((b + pod_make_complex(0, 1) * a) / csqrt(a * a + b * b));
}

#endif
