#include "chip/cuda/text.h"

#include <string.h>

enum { INDENT = 4 };

void pod_cuda_line(pod_cuda_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    pod_strings lines = pod_split(text->arena, pod_vformat(text->arena, format, args), '\n');
    va_end(args);
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (!line[0])
            continue;
        text->depth -= line[0] == '}';
        POD_PUSH(text->arena, &text->lines,
                 pod_format(text->arena, "%*s%s\n", INDENT * (text->depth + 1), "", line));
        text->depth += line[strlen(line) - 1] == '{';
    }
}

const char *pod_cuda_body(const pod_cuda_text *text)
{
    return pod_join(text->arena, &text->lines, "");
}
