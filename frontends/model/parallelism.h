/* The ways to spread a model over devices, and which of them divide. */
#ifndef POD_FRONTENDS_MODEL_PARALLELISM_H
#define POD_FRONTENDS_MODEL_PARALLELISM_H

#include "frontends/model/run_config.h"

typedef enum pod_divisibility_error {
    POD_DIVIDES,
    POD_INDIVISIBLE_HEADS,
    POD_INDIVISIBLE_EXPERTS,
    POD_INDIVISIBLE_SEQ,
    POD_INDIVISIBLE_LAYERS,
    POD_INDIVISIBLE_REPEATS,
    POD_INDIVISIBLE_BATCH,
    POD_DIVISIBILITY_ERROR_COUNT
} pod_divisibility_error;

/* The first thing that the run's mesh does not divide. */
pod_divisibility_error pod_find_divisibility_error(const pod_model *model,
                                                   const pod_run_config *run);
/* Fails, with that thing and the nearest flags or mesh that would work. There must be one. */
pod_status pod_refuse_indivisible(pod_arena *arena, const pod_model *model,
                                  const pod_run_config *run, pod_error *err);

/* The batch must be a multiple of this. */
int64_t pod_batch_multiple(const pod_run_config *run);
/* The whole periods of alike layers that a pipeline can share out. */
int64_t pod_pipeline_periods(const pod_model *model);
/* The rest run outside the pipeline. */
int64_t pod_piped_layers(const pod_model *model, const pod_run_config *run);
/* The same in periods, given pod_pipeline_periods. */
int64_t pod_piped_periods(int64_t periods, const pod_run_config *run);
/* Of each entry of the cache, along tp. */
int pod_layer_cache_copies(const pod_model *model, const pod_run_config *run, int64_t layer);
/* The most that any layer has. */
int pod_cache_copies(const pod_model *model, const pod_run_config *run);

/* Whether tp shards the sequence between the matmuls. */
bool pod_shards_sequence(const pod_run_config *run);

/* Steps through every way to factor the product of `degrees`, starting from all of it in tp. False
 * after the last. */
bool pod_next_degrees(int degrees[POD_PARALLELISM_COUNT]);

/* Gives the run with the nearest mesh of so many devices that divides, fits and suits the phase, or
 * false if none divides. Its pipeline, if it has one, may be shorter or gone. */
bool pod_recommend_mesh(const pod_model *model, const pod_run_config *run, int devices,
                        pod_run_config *out);
/* Does the same, but keeps the run's own mesh if that divides. */
bool pod_nearest_mesh(const pod_model *model, const pod_run_config *run, int devices,
                      pod_run_config *out);
/* Whether the run leaves room in HBM, and is not a server that gathers its weights at every step.
 */
bool pod_is_worth_recommending(const pod_model *model, const pod_run_config *run);
/* Ends a message, as in "--mesh fsdp=16,tp=4 would work". It names any other flag that must change,
 * and says so if even that mesh cannot fit. */
const char *pod_suggest_mesh(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                             int devices);

/* "fsdp=16,tp=4" */
const char *pod_format_degrees(pod_arena *arena, const int degrees[POD_PARALLELISM_COUNT]);

#endif
