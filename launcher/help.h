/* --help and --version. */
#ifndef POD_LAUNCHER_HELP_H
#define POD_LAUNCHER_HELP_H

#include "studies/request.h"

typedef struct pod_command_help {
    const char *operands, *summary, *details, *examples;
} pod_command_help;
extern const pod_command_help pod_command_helps[POD_COMMAND_COUNT];

/* The text that a command line asks for, or NULL if it asks for none. */
const char *pod_help_for(pod_arena *arena, const pod_strings *words);

#endif
