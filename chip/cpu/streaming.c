/* Compiles the steps of a fusion that are streamed. A stream ends in a step that is stored, in a
 * reduce or in an update. Streams that share work or inputs become one, which runs at the last of
 * their steps, unless some step before that needs an array of theirs in memory. */
#include "chip/cpu/ops/map.h"
#include "chip/cpu/steps.h"

enum { NONE = -1 };

typedef struct step_facts {
    int joined;     /* the later step whose stream has taken this one's in, or itself */
    bool is_closed; /* its stream can wait no longer */
    int reader;     /* the last step whose stream reads it */
    int first_member, next_member; /* list the steps of a stream, from its end and back to it */
    int node, node_of;             /* its node in the stream of that number */
} step_facts;

typedef struct planner {
    pod_arena *arena, *scratch;
    pod_numerics numerics;
    pod_cpu_step *steps;
    step_facts *facts;
    pod_stream_builder *builder;
    int stream_number;
} planner;

static bool is_stream(const pod_cpu_step *step)
{
    return step->kind == POD_STEP_MAP || step->kind == POD_STEP_SAME_ORDER;
}

static int64_t elements_of(const planner *p, int s)
{
    return pod_type_elements(&p->steps[s].value->type);
}

/* The step whose elements the stream that ends in `s` computes. */
static int source_of(const planner *p, int s)
{
    const pod_cpu_step *step = &p->steps[s];
    return step->kind == POD_STEP_REDUCE   ? step->operands[0]
           : step->kind == POD_STEP_UPDATE ? step->operands[1]
                                           : s;
}

/* The step whose memory `s` shows whole and in order, or else `s`. */
static int shown_by(const planner *p, int s)
{
    const pod_cpu_step *step = &p->steps[s];
    bool is_shown = step->kind == POD_STEP_VIEW && step->is_dense && !step->is_stored;
    return is_shown ? shown_by(p, step->operands[0]) : s;
}

static int leader_of(const planner *p, int s)
{
    while (p->facts[s].joined != s)
        s = p->facts[s].joined;
    return s;
}

/* Step `user` needs step `s` by itself, and so needs in memory all that `s` is made from. */
static void close_streams_above(planner *p, int s, int user)
{
    const pod_cpu_step *step = &p->steps[s];
    if (pod_step_has_view(step)) {
        p->facts[leader_of(p, shown_by(p, s))].is_closed = true;
    } else if (p->facts[s].reader != user) {
        p->facts[s].reader = user;
        for (int i = 0; i < step->op->operands.count; i++)
            close_streams_above(p, step->operands[i], user);
    }
}

static void join(planner *p, int earlier, int end)
{
    int leader = leader_of(p, earlier);
    if (leader == end || p->facts[leader].is_closed)
        return;
    if (elements_of(p, leader) == elements_of(p, source_of(p, end)))
        p->facts[leader].joined = end;
    else
        p->facts[leader].is_closed = true;
}

/* Visits what the stream that ends in `end` reads, from step `s` up. */
static void join_streams_above(planner *p, int s, int end)
{
    const pod_cpu_step *step = &p->steps[s];
    int reader = p->facts[s].reader;
    if (reader == end)
        return;
    p->facts[s].reader = end;
    if (reader != NONE && step->kind != POD_STEP_SPLAT && elements_of(p, s) > 1)
        join(p, reader, end);
    if (s != end && pod_step_has_view(step))
        join(p, shown_by(p, s), end);
    else
        for (int i = 0; i < step->op->operands.count; i++)
            join_streams_above(p, step->operands[i], end);
}

static void group_step(planner *p, int s)
{
    const pod_cpu_step *step = &p->steps[s];
    bool is_open = is_stream(step) && step->is_stored;
    bool is_fed = step->kind == POD_STEP_REDUCE || step->kind == POD_STEP_UPDATE;
    p->facts[s] = (step_facts){s, !is_open, .reader = NONE, .node_of = NONE};
    if (step->op && !is_stream(step) && shown_by(p, s) == s)
        for (int i = 0; i < step->op->operands.count; i++)
            if (!is_fed || i != (step->kind == POD_STEP_UPDATE))
                close_streams_above(p, step->operands[i], s);
    if (is_open || is_fed)
        join_streams_above(p, source_of(p, s), s);
}

static int node_of(planner *p, int s, int end);

static int add_node(planner *p, int s, int end)
{
    const pod_cpu_step *step = &p->steps[s];
    int shown = shown_by(p, s);
    if (pod_step_has_view(step) &&
        (!is_stream(&p->steps[shown]) || p->steps[shown].runs_at != end)) {
        pod_view view = pod_step_view(step);
        return pod_stream_input(p->builder, s, &view);
    }
    int operands[POD_MAP_OPERANDS] = {0};
    for (int i = 0; i < step->op->operands.count; i++)
        operands[i] = node_of(p, step->operands[i], end);
    bool computes = step->kind == POD_STEP_MAP || step->op->code == POD_OP_BITCAST_CONVERT;
    return computes ? pod_stream_apply(p->builder, step->op, operands) : operands[0];
}

static int node_of(planner *p, int s, int end)
{
    if (p->facts[s].node_of != p->stream_number) {
        p->facts[s].node = add_node(p, s, end);
        p->facts[s].node_of = p->stream_number;
    }
    return p->facts[s].node;
}

/* The stream that runs at step `end`, and whose result is step `source` or a reduce of it. */
static const pod_stream *compile(planner *p, int source, int end)
{
    p->builder = pod_stream_begin(p->arena, p->scratch, p->numerics, elements_of(p, source));
    p->stream_number++;
    for (int s = p->facts[end].first_member; s != end; s = p->facts[s].next_member)
        pod_stream_write(p->builder, node_of(p, s, end), s);
    int result = node_of(p, source, end);
    return p->steps[end].kind == POD_STEP_REDUCE
               ? pod_stream_finish_reduce(p->builder, result, p->steps[end].op)
               : pod_stream_finish(p->builder, result);
}

static void compile_step(planner *p, int s)
{
    pod_cpu_step *step = &p->steps[s];
    int slab_inputs = step->kind == POD_STEP_WHOLE ? pod_slab_inputs(step->op) : 0;
    bool ends_stream = (is_stream(step) && step->is_stored && step->runs_at == s) ||
                       step->kind == POD_STEP_REDUCE || step->kind == POD_STEP_UPDATE;
    if (!ends_stream && !slab_inputs)
        return;
    step->streams = POD_NEW(p->arena, const pod_stream *, ends_stream + slab_inputs);
    if (ends_stream)
        step->streams[0] = compile(p, source_of(p, s), s);
    for (int k = 0; k < slab_inputs; k++)
        step->streams[k] = compile(p, step->operands[k], s);
}

void pod_compile_streams(pod_arena *arena, pod_numerics numerics, pod_cpu_fusion *code)
{
    int count = code->steps.count;
    planner p = {arena, pod_arena_child(arena), numerics, .steps = code->steps.items};
    p.facts = POD_NEW(p.scratch, step_facts, count);
    for (int s = 0; s < count; s++)
        group_step(&p, s);
    for (int s = count - 1; s >= 0; s--) {
        int joined = p.facts[s].joined, end = joined == s ? s : p.steps[joined].runs_at;
        p.steps[s].runs_at = end;
        p.facts[s].next_member = joined == s ? s : p.facts[end].first_member;
        p.facts[end].first_member = s;
    }
    for (int s = code->fusion->reads.count; s < count; s++)
        compile_step(&p, s);
    pod_arena_destroy(p.scratch);
}
