/* The message engine: it walks every device through its steps, and sends each message through the
 * shared links. It is the reference that all shortcuts must match. */
#ifndef POD_COLLECTIVES_TIMING_ENGINE_H
#define POD_COLLECTIVES_TIMING_ENGINE_H

#include "collectives/schedule.h"
#include "ici/flows.h"

/* The engine's work is counted in flows: one path of one message on one link. */
#define POD_MOST_FLOWS 1e9

/* Stages that run one after another. Several jobs start together and share the links. */
typedef struct pod_job {
    const pod_stage *stages;
    int stage_count;
    const pod_network *network; /* on which it is routed, if that is not the engine's */
    int64_t end_ps;
    bool ends_in_step; /* all devices finished at the same instant */
} pod_job;

/* The first step of every phase of the jobs. */
typedef POD_LIST(pod_step) pod_steps;
pod_steps pod_first_steps(pod_arena *arena, const pod_job *jobs, int job_count);

/* Sets each job's end. One that has not ended by `deadline_ps` gets POD_FOREVER_PS. Fails if a
 * device is left waiting for a message that no one sends. */
pod_status pod_engine_run(pod_arena *arena, const pod_quotient *quotient, pod_job *jobs,
                          int job_count, int64_t deadline_ps, int64_t *class_bytes, pod_error *err);

/* The same engine, for a caller that starts each job when it likes, and as often. */
typedef struct pod_engine pod_engine;
pod_engine *pod_engine_create(pod_arena *arena, const pod_quotient *quotient, int64_t *class_bytes);
/* Gives the job's number. The job is borrowed, and has at least one stage. */
int pod_engine_add(pod_engine *engine, pod_job *job);
/* The job is not running. If its first step would lie in the past, it takes that step now. */
void pod_engine_start(pod_engine *engine, int job, int64_t start_ps);

/* Either a job has ended, at its `end_ps`, or its first device has ended a step. */
typedef struct pod_engine_event {
    int job;
    bool has_ended;
    int64_t now_ps;
} pod_engine_event;
/* Gives false when nothing is left to happen. */
bool pod_engine_next(pod_engine *engine, pod_engine_event *out);
const pod_flows *pod_engine_flows(const pod_engine *engine);

/* The fitted pause before each step. */
int64_t pod_step_overhead_ps(const pod_network *network);

/* A device starts two messages in each such pause, so a step with more lasts at least this long. */
int64_t pod_issue_ps(const pod_network *network, int message_count);

#endif
