/* MaxText's key=value settings, to and from podsim's flags. */
#ifndef POD_STUDIES_MAXTEXT_H
#define POD_STUDIES_MAXTEXT_H

#include "studies/model_options.h"
#include "studies/planning.h"

/* The settings that run this job, whose mesh has its slices along the first axes. */
const char *pod_maxtext_format(pod_arena *arena, const pod_model_job *job,
                               const pod_hardware *hardware);

/* MaxText's word for each pod_parallelism. */
extern const char *const pod_parallelism_words[POD_PARALLELISM_COUNT];
/* Its keys for each of POD_CHECKPOINT_NAMES, with commas between them. */
extern const char *const pod_maxtext_tensors[POD_CHECKPOINT_COUNT];

#endif
