/* The C library's functions and constants. CUDA has the functions built in. */
#ifndef POD_BASE_ARITHMETIC_LIBM_H
#define POD_BASE_ARITHMETIC_LIBM_H

#include "base/arithmetic/bits.h"

#ifndef __cplusplus
#include <math.h>
#elif !defined NAN
#define NAN pod_f32_from_bits(0x7fc00000)
#define INFINITY pod_f32_from_bits(0x7f800000)
#endif

#define POD_LN_2 0.6931471805599453
#define POD_PI 3.141592653589793
#define POD_TWO_OVER_ROOT_PI 1.1283791670955126

#endif
