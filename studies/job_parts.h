/* The parts of pod_read_model_job that serve other commands too. */
#ifndef POD_STUDIES_JOB_PARTS_H
#define POD_STUDIES_JOB_PARTS_H

#include "studies/model_options.h"

/* All but the mesh, and unchecked. The batch is 0 if none is given. */
pod_status pod_read_job_settings(pod_study *study, pod_model_job *out, pod_error *err);

/* The root reads any file, and every rank gets the model. */
pod_status pod_study_load_model(pod_study *study, const char *text, pod_model *model,
                                pod_strings *notes, pod_error *err);

/* Takes "tp" or "tensor". */
pod_status pod_find_parallelism(pod_arena *arena, const char *name, pod_parallelism *out,
                                pod_error *err);

#endif
