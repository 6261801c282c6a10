/* What C's <complex.h> has and CUDA lacks, under C's names. Zeros, infinities and NaNs follow
 * Annex G of the C standard. The inverse functions are Kahan's ("Branch cuts for complex elementary
 * functions", 1987), and division is Smith's ("Algorithm 116", 1962). */
#ifndef POD_CHIP_CUDA_DEVICE_COMPLEX_H
#define POD_CHIP_CUDA_DEVICE_COMPLEX_H

#include "base/arithmetic/libm.h"

struct pod_c64 {
    float re, im;
};

struct pod_c128 {
    double re, im;
};

POD_INLINE pod_c128 pod_make_complex(double real, double imaginary)
{
    return {real, imaginary};
}
POD_INLINE double creal(pod_c128 z)
{
    return z.re;
}
POD_INLINE double cimag(pod_c128 z)
{
    return z.im;
}
POD_INLINE pod_c128 conj(pod_c128 z)
{
    return {z.re, -z.im};
}

/* What rounding takes from x * x. */
POD_INLINE double pod_square_error(double x)
{
    return fma(x, x, -(x * x));
}

/* CUDA's hypot may be 2 ULPs off. A step of Newton's on the exact residual nearly always gives the
 * nearest double, as the C library does. */
POD_RARE double cabs(pod_c128 z)
{
    if (!isfinite(z.re) || !isfinite(z.im))
        return isinf(z.re) || isinf(z.im) ? INFINITY : NAN;
    double x = fmax(fabs(z.re), fabs(z.im)), scale = x > 0x1p400    ? 0x1p-600
                                                     : x < 0x1p-400 ? 0x1p700
                                                                    : 1;
    double y = fmin(fabs(z.re), fabs(z.im)) * scale;
    x *= scale;
    double root = sqrt(x * x + y * y);
    double residual = (x * x - root * root) + y * y +
                      (pod_square_error(x) + pod_square_error(y) - pod_square_error(root));
    return root == 0 ? 0 : (root + residual / (2 * root)) / scale;
}

POD_INLINE pod_c128 operator-(pod_c128 z)
{
    return {-z.re, -z.im};
}
POD_INLINE pod_c128 operator+(pod_c128 a, pod_c128 b)
{
    return {a.re + b.re, a.im + b.im};
}
POD_INLINE pod_c128 operator+(double a, pod_c128 b)
{
    return {a + b.re, b.im};
}
POD_INLINE pod_c128 operator-(pod_c128 a, pod_c128 b)
{
    return {a.re - b.re, a.im - b.im};
}
POD_INLINE bool operator==(pod_c128 a, pod_c128 b)
{
    return a.re == b.re && a.im == b.im;
}
POD_INLINE bool operator==(pod_c128 a, double b)
{
    return a.re == b && a.im == 0;
}

POD_INLINE bool pod_is_infinite(pod_c128 z)
{
    return isinf(z.re) || isinf(z.im);
}
POD_INLINE bool pod_is_finite(pod_c128 z)
{
    return isfinite(z.re) && isfinite(z.im);
}
POD_INLINE double pod_longer_part(pod_c128 z)
{
    return fmax(fabs(z.re), fabs(z.im));
}
POD_INLINE pod_c128 pod_scale(pod_c128 z, double factor)
{
    return {z.re * factor, z.im * factor};
}
POD_INLINE pod_c128 pod_swap_parts(pod_c128 z)
{
    return {z.im, z.re};
}

POD_INLINE pod_c128 pod_plain_product(pod_c128 a, pod_c128 b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Where an infinite number points. Of any other, it only clears the NaNs. */
POD_INLINE pod_c128 pod_direction(pod_c128 z)
{
    if (pod_is_infinite(z))
        return {copysign(isinf(z.re) ? 1.0 : 0.0, z.re), copysign(isinf(z.im) ? 1.0 : 0.0, z.im)};
    return {isnan(z.re) ? 0 : z.re, isnan(z.im) ? 0 : z.im};
}

POD_RARE pod_c128 operator*(pod_c128 a, pod_c128 b)
{
    pod_c128 product = pod_plain_product(a, b);
    bool overflows = pod_is_infinite(pod_scale(a, b.re)) || pod_is_infinite(pod_scale(a, b.im));
    if (isnan(product.re) && isnan(product.im) &&
        (pod_is_infinite(a) || pod_is_infinite(b) || overflows))
        return pod_scale(pod_plain_product(pod_direction(a), pod_direction(b)), INFINITY);
    return product;
}

POD_INLINE pod_c128 pod_smith_quotient(pod_c128 a, pod_c128 b)
{
    bool swaps = fabs(b.re) < fabs(b.im);
    if (swaps)
        a = pod_swap_parts(a), b = pod_swap_parts(b);
    double ratio = b.im / b.re, divisor = b.im * ratio + b.re;
    pod_c128 part =
        fabs(ratio) > 0x1p-1022 ? pod_scale(a, ratio) : pod_scale({a.re / b.re, a.im / b.re}, b.im);
    return {(a.re + part.im) / divisor, (swaps ? part.re - a.im : a.im - part.re) / divisor};
}

/* The sign of a NaN can decide that of a zero, and a GPU's product need not keep it. */
POD_INLINE pod_c128 pod_scale_numbers(pod_c128 z, double factor)
{
    return {isnan(z.re) ? z.re : z.re * factor, isnan(z.im) ? z.im : z.im * factor};
}

POD_RARE pod_c128 operator/(pod_c128 a, pod_c128 b)
{
    /* Scaling both keeps the steps clear of overflow and of subnormals. */
    double size = fabs(fabs(b.re) < fabs(b.im) ? b.im : b.re);
    bool has_subnormal = fmin(fabs(a.re), fabs(a.im)) < 0x1p-1022;
    bool is_tiny =
        size < 0x1p-52 || (has_subnormal && pod_longer_part(a) < 0x1p970 && size < 0x1p970);
    double factor = size >= 0x1p1023 ? 0.5 : is_tiny ? 0x1p52 : 1;
    a = pod_scale_numbers(a, factor), b = pod_scale_numbers(b, factor);
    pod_c128 quotient = pod_smith_quotient(a, b);
    if (!isnan(quotient.re) || !isnan(quotient.im))
        return quotient;
    if (b == 0)
        return pod_scale(a, copysign((double)INFINITY, b.re));
    if (pod_is_infinite(a) && pod_is_finite(b))
        return pod_scale(pod_plain_product(pod_direction(a), conj(b)), INFINITY);
    if (pod_is_infinite(b) && pod_is_finite(a))
        return pod_scale(pod_plain_product(a, conj(pod_direction(b))), 0);
    return quotient;
}

POD_INLINE pod_c128 operator/(double a, pod_c128 b)
{
    return pod_make_complex(a, 0) / b;
}

POD_RARE pod_c128 csqrt(pod_c128 z)
{
    if (isinf(z.im))
        return {INFINITY, z.im};
    if (z == 0)
        return {0, z.im};
    double size = pod_longer_part(z), root = size > 0x1p1000 ? 0.5 : size < 0x1p-1000 ? 0x1p54 : 1;
    pod_c128 scaled = pod_scale(z, root * root);
    double longer = sqrt(0.5 * (cabs(scaled) + fabs(scaled.re))) / root;
    double shorter = z.re == 0 ? longer : 0.5 * (fabs(z.im) / longer);
    return {z.re < 0 ? shorter : longer, copysign(z.re < 0 ? longer : shorter, z.im)};
}

/* share * factor * e^x, even where e^x alone is too large. */
POD_RARE double pod_times_exp(double factor, double x, double share = 1)
{
    double part = exp(x > 709 ? x / 4 : x), first = share * part * factor;
    return x > 709 ? first * part * part * part : first;
}

POD_RARE pod_c128 pod_unit_circle(double angle)
{
    return {cos(angle), sin(angle)};
}

POD_RARE pod_c128 cexp(pod_c128 z)
{
    if (isinf(z.re) && !isfinite(z.im))
        return z.re < 0 ? pod_make_complex(0, copysign(0.0, z.im)) : pod_make_complex(z.re, NAN);
    pod_c128 unit = pod_unit_circle(z.im);
    return {pod_times_exp(unit.re, z.re), z.im == 0 ? z.im : pod_times_exp(unit.im, z.re)};
}

/* |z|^2 - 1, without the cancellation near the unit circle. */
POD_INLINE double pod_norm_minus_one(pod_c128 z)
{
    double x = fabs(z.re) < fabs(z.im) ? z.im : z.re, y = fabs(z.re) < fabs(z.im) ? z.re : z.im;
    return (x * x - 1) + y * y + (pod_square_error(x) + pod_square_error(y));
}

POD_RARE double pod_log_abs(pod_c128 z)
{
    double size = pod_longer_part(z), shift = size > 0x1p1000 ? -1 : size < 0x1p-1000 ? 54 : 0;
    if (size > 0.7 && size < 1.4)
        return log1p(pod_norm_minus_one(z)) / 2;
    return log(cabs(pod_scale(z, ldexp(1.0, (int)shift)))) - shift * POD_LN_2;
}

POD_RARE pod_c128 clog(pod_c128 z)
{
    return {pod_log_abs(z), atan2(z.im, z.re)};
}
POD_RARE pod_c128 cpow(pod_c128 a, pod_c128 b)
{
    return cexp(b * clog(a));
}

/* Gives {factors.re * sinh(x), factors.im * cosh(x)}. */
POD_RARE pod_c128 pod_times_hyperbolic(pod_c128 factors, double x)
{
    if (fabs(x) > 709)
        return {pod_times_exp(factors.re, fabs(x), copysign(0.5, x)),
                pod_times_exp(factors.im, fabs(x), 0.5)};
    return {factors.re * sinh(x), factors.im * cosh(x)};
}

POD_RARE pod_c128 csinh(pod_c128 z)
{
    if (!isfinite(z.im) && (z.re == 0 || isinf(z.re)))
        return {z.re == 0 ? z.re : INFINITY, NAN};
    pod_c128 w = pod_times_hyperbolic(pod_unit_circle(z.im), z.re);
    return {w.re, z.im == 0 ? z.im : w.im};
}

POD_RARE pod_c128 ccosh(pod_c128 z)
{
    if (!isfinite(z.im) && (z.re == 0 || isinf(z.re)))
        return z.re == 0 ? pod_make_complex(NAN, 0) : pod_make_complex(INFINITY, NAN);
    pod_c128 w = pod_times_hyperbolic(pod_swap_parts(pod_unit_circle(z.im)), z.re);
    return {w.im, z.im != 0 ? w.re : signbit(z.re) && !isnan(z.re) ? -z.im : z.im};
}

POD_RARE pod_c128 ctanh(pod_c128 z)
{
    if (!isfinite(z.im))
        return isinf(z.re) ? pod_make_complex(copysign(1.0, z.re), copysign(0.0, z.im))
                           : pod_make_complex(z.re == 0 ? z.re : NAN, NAN);
    pod_c128 unit = pod_unit_circle(z.im), grown = pod_times_hyperbolic({1, 1}, z.re);
    if (fabs(z.re) > 354)
        return {copysign(1.0, z.re), pod_times_exp(4 * unit.re * unit.im, -2 * fabs(z.re))};
    double divisor = grown.re * grown.re + unit.re * unit.re;
    return {grown.re * grown.im / divisor, z.im == 0 ? z.im : unit.im * unit.re / divisor};
}

POD_INLINE pod_c128 csin(pod_c128 z)
{
    return pod_swap_parts(csinh(pod_swap_parts(z)));
}
POD_INLINE pod_c128 ccos(pod_c128 z)
{
    return ccosh({-z.im, z.re});
}
POD_INLINE pod_c128 ctan(pod_c128 z)
{
    return pod_swap_parts(ctanh(pod_swap_parts(z)));
}

/* Beside such a number, 1 is lost in the rounding. */
POD_INLINE bool pod_is_far(pod_c128 z)
{
    return pod_longer_part(z) > 0x1p60;
}

POD_RARE pod_c128 casin(pod_c128 z)
{
    if (pod_is_far(z))
        return {atan2(z.re, fabs(z.im)), copysign(pod_log_abs(z) + POD_LN_2, z.im)};
    pod_c128 a = csqrt(1 + -z), b = csqrt(1 + z);
    return {z.re == 0 ? z.re : atan2(z.re, a.re * b.re - a.im * b.im),
            copysign(asinh(a.re * b.im - a.im * b.re), z.im)};
}

POD_RARE pod_c128 cacos(pod_c128 z)
{
    double angle =
        pod_is_far(z) ? atan2(fabs(z.im), z.re) : 2 * atan2(csqrt(1 + -z).re, csqrt(1 + z).re);
    return {z.re == 0 ? POD_PI / 2 : angle, -casin(z).im};
}

POD_RARE pod_c128 catanh(pod_c128 z)
{
    double x = fabs(z.re), y = fabs(z.im), real;
    if (pod_is_infinite(z) || x == 0)
        real = 0;
    else if (pod_is_far(z))
        real = x / 4 / cabs(pod_scale(z, 0.5)) / cabs(pod_scale(z, 0.5));
    else if (x == 1 && y < 0x1p-60)
        real = (POD_LN_2 - log(y)) / 2;
    else
        real = log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    bool is_right_angle = isinf(y) || (pod_is_far(z) && !isnan(x) && !isnan(y));
    double angle = is_right_angle ? POD_PI : atan2(2 * y, 0 - pod_norm_minus_one(z));
    return {copysign(real, z.re), copysign(angle / 2, z.im)};
}

POD_INLINE pod_c128 casinh(pod_c128 z)
{
    return pod_swap_parts(casin(pod_swap_parts(z)));
}
POD_INLINE pod_c128 catan(pod_c128 z)
{
    return pod_swap_parts(catanh(pod_swap_parts(z)));
}

POD_INLINE pod_c128 cacosh(pod_c128 z)
{
    pod_c128 w = cacos(z);
    return {fabs(w.im), isnan(z.im) ? w.re : copysign(w.re, z.im)};
}

#include "base/arithmetic/complex.h"

#endif
