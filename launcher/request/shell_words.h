/* A command line that stands in a file or in another argument. */
#ifndef POD_LAUNCHER_REQUEST_SHELL_WORDS_H
#define POD_LAUNCHER_REQUEST_SHELL_WORDS_H

#include "base/text.h"

/* Splits as a shell does, with no expansion. */
pod_status pod_split_shell_words(pod_arena *arena, const char *text, pod_strings *out,
                                 pod_error *err);

#endif
