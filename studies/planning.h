/* What helps to plan a model, besides the commands that time one. */
#ifndef POD_STUDIES_PLANNING_H
#define POD_STUDIES_PLANNING_H

#include "studies/study.h"

/* Replaces the request of a model command by one with flags in place of MaxText's settings. A flag
 * that the user gave wins over a setting. Needs no pod yet, since a setting may name it. */
pod_status pod_maxtext_read(pod_study *study, pod_error *err);

pod_status pod_study_search(pod_study *study, pod_error *err);
pod_status pod_study_models(pod_arena *arena, const pod_request *request, const pod_host *host,
                            json_object *report, pod_error *err);

#endif
