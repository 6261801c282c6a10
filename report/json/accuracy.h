/* How far a prediction can be trusted, by the timings that its pod file was checked against. */
#ifndef POD_REPORT_JSON_ACCURACY_H
#define POD_REPORT_JSON_ACCURACY_H

#include "report/json/json.h"
#include "studies/accuracy.h"

/* Adds "accuracy", with a range for the report's "time_s". Gives a sentence that states the range
 * in percent, which serves for many runs. */
const char *pod_describe_accuracy(pod_arena *arena, const pod_predicted_run *run,
                                  json_object *report);

/* Gives `part` the accuracy of the report that it is part of, with a range for its own time. */
void pod_share_accuracy(pod_arena *arena, json_object *whole, json_object *part);

#endif
