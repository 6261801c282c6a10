/* MaxText's settings, to and from podsim's flags. */
#ifndef POD_LAUNCHER_MAXTEXT_MAXTEXT_H
#define POD_LAUNCHER_MAXTEXT_MAXTEXT_H

#include "launcher/invocation.h"
#include "launcher/maxtext/writer.h"
#include "launcher/model/job.h"

/* The settings that run `job`, which was read from `request`. A comment at their end names what
 * they cannot say, and why MaxText would refuse them. pod_maxtext_read, in invocation.h, goes the
 * other way. `model_settings` is from pod_maxtext_settings_of, which is slow, and so is called once
 * for all of a model's jobs. */
const char *pod_maxtext_format(const pod_settings_writer *model_settings,
                               const pod_hardware *hardware, const pod_request *request,
                               const pod_model_job *job);
pod_settings_writer pod_maxtext_settings_of(pod_arena *arena, const pod_model *model);
/* Adds to a message that offers another mesh the settings that would give it. */
void pod_maxtext_reword(const pod_invocation *inv, const pod_model_job *job, pod_error *err);

/* Why MaxText would refuse a run config that podsim can time: a phrase for each reason. */
pod_strings pod_maxtext_objections(pod_arena *arena, const pod_model *model,
                                   const pod_run_config *run);
/* Warns where MaxText would not run the job that its settings gave. */
void pod_maxtext_warn(pod_invocation *inv, const pod_model_job *job);
/* The per_device_batch_size from which MaxText, which rounds down, gets this batch. */
const char *pod_maxtext_batch(pod_arena *arena, const pod_run_config *run);
/* The least max_target_length that MaxText takes for this run. */
int64_t pod_maxtext_length(const pod_run_config *run);

/* MaxText's word for each pod_parallelism. */
extern const char *const pod_parallelism_words[POD_PARALLELISM_COUNT];
/* The name in mesh_axes of the axis that ici_WORD_parallelism sizes. */
const char *pod_maxtext_axis_name(const char *word);

#endif
