/* --help and --version. */
#ifndef POD_LAUNCHER_HELP_H
#define POD_LAUNCHER_HELP_H

#include "base/text.h"

/* The text that a command line asks for, or NULL if it asks for none. */
const char *pod_help_for(pod_arena *arena, const pod_strings *words);

#endif
