/* A kernel's parameters, together with the arrays that its call gives them. */
#ifndef POD_CHIP_CUDA_SIGNATURE_H
#define POD_CHIP_CUDA_SIGNATURE_H

#include "chip/cuda/plan.h"
#include "chip/cuda/text.h"

/* It begins as {planner}. */
typedef struct pod_cuda_signature {
    pod_cuda_planner *p;
    pod_strings parameters;
    POD_LIST(pod_cuda_array) arrays;
} pod_cuda_signature;

/* These add `count` arrays, whose names are `stem` and a number from 0. */
void pod_cuda_reads(pod_cuda_signature *s, const char *stem, const pod_cuda_array *arrays,
                    int count);
void pod_cuda_writes(pod_cuda_signature *s, const char *stem, const pod_cuda_array *arrays,
                     int count);

/* Adds a call of the kernel, whose parameters this sets. */
void pod_cuda_call_with(const pod_cuda_signature *s, pod_cuda_kernel kernel, int64_t blocks);

/* The body of a kernel with a thread for each `i` below `count` begins with the first of these, and
 * the second adds its call. */
void pod_cuda_begin_each(pod_cuda_text *text, int64_t count);
void pod_cuda_call_each(const pod_cuda_signature *s, const char *stem, const char *header,
                        const pod_cuda_text *text, int64_t count);

typedef struct pod_cuda_argument {
    const char *name;
    pod_cuda_array array;
    bool is_written;
    const char *record; /* a struct of device code that the array holds; NULL for its elements */
} pod_cuda_argument;

enum { POD_CUDA_MOST_ARGUMENTS = 12 };

/* Those without a name are left out. No other may share the buffer of one that is written. */
typedef struct pod_cuda_arguments {
    pod_cuda_argument at[POD_CUDA_MOST_ARGUMENTS];
} pod_cuda_arguments;

/* As pod_cuda_call_with, for arrays that each have a name of their own. */
pod_cuda_call *pod_cuda_call_named(pod_cuda_planner *p, pod_cuda_kernel kernel, int64_t blocks,
                                   const pod_cuda_arguments *arguments);

#endif
