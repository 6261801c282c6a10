/* How plain loops become vector code. The instruction set changes their speed, never their bits. */
#ifndef POD_BASE_SIMD_H
#define POD_BASE_SIMD_H

#include "base/arithmetic/portable.h"

/* Compiles a function for AVX-512, AVX2 and any x86-64; the loader picks one. It does so before
 * ThreadSanitizer has started, which that cannot bear. */
#if defined __x86_64__ && __GNUC__ >= 12 && !defined __SANITIZE_THREAD__
#define POD_CLONED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define POD_CLONED
#endif

#endif
