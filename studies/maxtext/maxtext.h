/* MaxText's key=value settings, to and from podsim's flags. */
#ifndef POD_STUDIES_MAXTEXT_MAXTEXT_H
#define POD_STUDIES_MAXTEXT_MAXTEXT_H

#include "studies/model/job.h"
#include "studies/study.h"

/* The settings that run `job`, which was read from `request`. A comment at their end names what
 * they cannot say. pod_maxtext_read, in study.h, goes the other way. */
const char *pod_maxtext_format(pod_arena *arena, const pod_hardware *hardware,
                               const pod_request *request, const pod_model_job *job);
/* Adds to a message that offers another mesh the settings that would give it. */
void pod_maxtext_reword(const pod_study *study, const pod_model_job *job, pod_error *err);

typedef struct pod_maxtext_size {
    const char *key, *field; /* MaxText's name, and that of --model */
    int64_t standard; /* in MaxText's default model; 0 for a size of experts, which that lacks */
    /* The doublings of global_parameter_scale go round three sets of sizes. This is the size's
     * set, from 1 to 3, or 0 if it is never doubled. */
    int turn;
} pod_maxtext_size;
/* Ends with a NULL key. */
extern const pod_maxtext_size pod_maxtext_sizes[];

/* MaxText's word for each pod_parallelism. */
extern const char *const pod_parallelism_words[POD_PARALLELISM_COUNT];
/* Its keys for each of POD_CHECKPOINT_NAMES, with commas between them. */
extern const char *const pod_maxtext_tensors[POD_CHECKPOINT_COUNT];

#endif
