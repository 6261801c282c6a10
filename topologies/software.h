/* Software stacks: files that set the keys of the group `software`, and no others. */
#ifndef POD_TOPOLOGIES_SOFTWARE_H
#define POD_TOPOLOGIES_SOFTWARE_H

#include "topologies/keys.h"

#define POD_DEFAULT_SOFTWARE "tuned-jax"

pod_strings pod_software_names(pod_arena *arena);

/* Sets the draft's stack: the file `text`, which messages call `name`; or else the built-in stack
 * `name`; or else, if that is NULL too, the one that the draft names. The draft keeps the constants
 * that a pod file gave it only if they are for that built-in stack, as a calibration's are. */
pod_status pod_draft_set_software(pod_arena *arena, pod_draft *draft, const char *name,
                                  const char *text, pod_error *err);

#endif
