#include "launcher/request/shell_words.h"

#include <popt.h>
#include <stdlib.h>
#include <string.h>

static void free_words(void *resource)
{
    free(*(void **)resource);
}

/* popt takes a quote that is never closed, so one more
 * word is appended, which such a quote would swallow. */
pod_status pod_split_shell_words(pod_arena *arena, const char *text, pod_strings *out,
                                 pod_error *err)
{
    const char ***words = pod_arena_resource(arena, sizeof *words, free_words);
    int count;
    int result = poptParseArgvString(pod_format(arena, "%s .", text), &count, words);
    if (result == POPT_ERROR_MALLOC)
        pod_arena_exhaust(arena);
    if (result != 0 || strcmp((*words)[count - 1], ".") != 0)
        return pod_fail(err, POD_EINVAL, "the command has a quote that is never closed");
    *out = (pod_strings){*words, count - 1, count - 1};
    return POD_OK;
}
