#include "studies/sweep/sweep.h"

#include "base/progress.h"
#include "base/workers.h"

#include <pthread.h>
#include <string.h>

typedef struct running {
    pod_arena *arena;
    pthread_mutex_t lock; /* for handing memory to the arena */
    pod_point_job *job;
    void *context;
    pod_sweep *sweep;
    const int *order;
    pod_error *errors;
} running;

typedef struct running_point {
    running *whole;
    int index;
} running_point;

/* A point's arena goes as soon as the point has run. What outlasts it is copied in small pieces of
 * bulk memory, which can change hands. */
static void *keep(pod_arena *arena, running *r, const void *data, size_t bytes)
{
    void *copy = memcpy(pod_bulk_alloc(arena, bytes), data, bytes);
    pthread_mutex_lock(&r->lock);
    pod_bulk_move(r->arena, copy);
    pthread_mutex_unlock(&r->lock);
    return copy;
}

static const char *keep_text(pod_arena *arena, running *r, const char *text)
{
    return text ? keep(arena, r, text, strlen(text) + 1) : NULL;
}

static pod_strings keep_texts(pod_arena *arena, running *r, const pod_strings *texts)
{
    if (texts->count == 0)
        return (pod_strings){0};
    const char **items =
        (const char **)keep(arena, r, (const void *)texts->items, texts->count * sizeof *items);
    for (int i = 0; i < texts->count; i++)
        items[i] = keep_text(arena, r, items[i]);
    return (pod_strings){items, texts->count, texts->count};
}

static pod_status run_and_keep(pod_arena *arena, void *context, pod_error *err)
{
    const running_point *point = context;
    running *r = point->whole;
    pod_point_result result = {0};
    pod_status status = r->job(arena, r->context, point->index, &result, err);
    result.generation = keep_text(arena, r, result.generation);
    result.accuracy = keep_text(arena, r, result.accuracy);
    result.notes = keep_texts(arena, r, &result.notes);
    result.warnings = keep_texts(arena, r, &result.warnings);
    r->sweep->points[point->index].result = result;
    return status;
}

static void run_point(void *context, int turn)
{
    running *r = context;
    int index = r->order[turn];
    pod_sweep_point *point = &r->sweep->points[index];
    point->status =
        pod_run_part(r->arena, run_and_keep, &(running_point){r, index}, &r->errors[index]);
    point->error = point->status == POD_OK ? NULL : r->errors[index].message;
}

void pod_run_sweep(pod_arena *arena, pod_sweep *sweep, const int *order, int threads,
                   pod_point_job *job, void *context)
{
    running r = {.arena = arena,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .job = job,
                 .context = context,
                 .sweep = sweep,
                 .order = order,
                 .errors = POD_NEW(arena, pod_error, sweep->count)};
    pod_progress_begin(arena, "sweeping", sweep->count);
    pod_parallel_for(threads, sweep->count, run_point, &r);
    pod_checkpoint(arena);
}
