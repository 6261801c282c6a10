/* A step as a trace in the Trace Event format, which Perfetto opens. */
#ifndef POD_STUDIES_VIEWS_TRACE_H
#define POD_STUDIES_VIEWS_TRACE_H

#include "runtime/plan.h"
#include "studies/views/document.h"

/* Adds what had to be left out to `omissions`, whose texts live in `arena`. */
pod_document pod_make_trace(pod_arena *arena, const pod_plan *plan, const pod_strings *args,
                            pod_strings *omissions);

#endif
