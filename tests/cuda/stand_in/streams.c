/* Streams and events. Work runs as late as CUDA allows, so a missing wait leaves garbage. */
#include "stand_in.h"

#include <stdlib.h>
#include <time.h>

enum { LONGEST_QUEUE = 1024, DISABLE_TIMING = 2 };

typedef struct task {
    struct task *next;
    void (*run)(void *work);
    max_align_t work[];
} task;

struct stream {
    stream *next;
    int gpu;
    task *first, *last;
    int64_t queued, done;
};

typedef struct event {
    unsigned flags;
    stream *stream;
    int64_t after; /* this many of its stream's tasks */
    double time_ms;
} event;

static stream *streams;

static void run_until(stream *s, int64_t done)
{
    for (; s->done < done; s->done++) {
        task *t = s->first;
        s->first = t->next;
        t->run(t->work);
        free(t);
    }
}

static stream *checked(stream *s)
{
    EXPECT(s, "the stand-in lacks the default stream");
    EXPECT(s->gpu == current_gpu(), "the stream is of GPU %d, and the context of GPU %d", s->gpu,
           current_gpu());
    return s;
}

void *defer(stream *s, void (*run)(void *work), size_t bytes)
{
    run_until(s, checked(s)->queued - LONGEST_QUEUE);
    task *t = zeroed(sizeof *t + bytes);
    t->run = run;
    *(s->first ? &s->last->next : &s->first) = t;
    s->last = t;
    s->queued++;
    return t->work;
}

EXPORTED int cuStreamCreate(stream **out, unsigned flags)
{
    ENTER();
    EXPECT(flags <= 1, "cuStreamCreate: no such flags, %u", flags);
    *out = zeroed(sizeof **out);
    **out = (stream){.next = streams, .gpu = current_gpu()};
    streams = *out;
    return SUCCESS;
}

EXPORTED int cuStreamSynchronize(stream *s)
{
    ENTER();
    run_until(s, checked(s)->queued);
    return SUCCESS;
}

EXPORTED int cuEventCreate(event **out, unsigned flags)
{
    ENTER();
    *out = zeroed(sizeof **out);
    (*out)->flags = flags;
    return SUCCESS;
}

static void note_time(void *work)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    (*(event **)work)->time_ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

EXPORTED int cuEventRecord(event *e, stream *s)
{
    ENTER();
    *(event **)defer(s, note_time, sizeof e) = e;
    e->stream = s;
    e->after = s->queued;
    return SUCCESS;
}

EXPORTED int cuEventSynchronize(event *e)
{
    ENTER();
    if (e->stream)
        run_until(e->stream, e->after);
    return SUCCESS;
}

static bool has_time(const event *e)
{
    return e->stream && e->stream->done >= e->after && !(e->flags & DISABLE_TIMING);
}

EXPORTED int cuEventElapsedTime(float *ms, const event *start, const event *end)
{
    ENTER();
    EXPECT(has_time(start) && has_time(end), "cuEventElapsedTime: an event has no time yet");
    *ms = (float)(end->time_ms - start->time_ms);
    return SUCCESS;
}
