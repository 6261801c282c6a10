/* Device source, written line by line. */
#ifndef POD_CHIP_CUDA_TEXT_H
#define POD_CHIP_CUDA_TEXT_H

#include "base/text.h"

/* It begins as {arena}. */
typedef struct pod_cuda_text {
    pod_arena *arena;
    pod_strings lines;
    int depth;
} pod_cuda_text;

/* Adds one line or several, and indents them by their braces: a line that ends with "{" opens a
 * level, and one that begins with "}" closes it. */
void pod_cuda_line(pod_cuda_text *text, const char *format, ...) POD_PRINTF(2);
/* The lines, as the body of a function. */
const char *pod_cuda_body(const pod_cuda_text *text);

#endif
