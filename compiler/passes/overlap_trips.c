/* Software pipelining, as XLA's collective pipeliner does it. A transfer that needs only what a
 * loop carries unchanged can run during the trip before its own, such as the all-gather of a
 * layer's weights. One whose result is only stored can run during the trip after, such as the
 * reduce-scatter of their gradient. The values are the same, so the pass only marks the fusions. */
#include "chip/memory.h"
#include "compiler/passes/passes.h"
#include "program/trips.h"

typedef struct fact {
    bool is_late;   /* It cannot be made before the trip in which it is used. */
    bool is_needed; /* Its own trip, or the next, computes with it. */
    int readers;
    const pod_value *next; /* of a loop's state, its value in the next trip */
} fact;

typedef struct pipeliner {
    const pod_chip_spec *chip;
    fact *facts; /* by value id */
    int64_t most_bytes;
} pipeliner;

static bool is_transfer(const pod_fusion *fusion)
{
    return fusion->op->code == POD_OP_COLLECTIVE || fusion->op->code == POD_OP_TRANSFER;
}

/* XLA moves only slices, conversions and the like along with a transfer. */
static bool is_light(const pod_fusion *fusion)
{
    return !fusion->matmul && !fusion->regions && !fusion->calls_host && !pod_calls_kernel(fusion);
}

/* Counters are known a trip ahead, and so are the arrays that never change. */
static void mark_state(const pipeliner *p, const pod_block *body)
{
    for (int i = 0; i < body->arguments.count; i++) {
        const pod_value *state = body->arguments.items[i], *next = body->results.items[i];
        bool is_counter = state->type.rank == 0 && pod_dtype_is_integer(state->type.dtype);
        p->facts[state->id].is_late = next != state && !is_counter;
        p->facts[state->id].next = next;
    }
}

static bool take_room(const pipeliner *p, const pod_fusion *fusion, int64_t *room_bytes)
{
    int64_t bytes = pod_compact_bytes(p->chip, &pod_double_buffered(fusion)->type);
    if (bytes > *room_bytes)
        return false;
    *room_bytes -= bytes;
    return true;
}

/* The first transfers gain most, since no work comes before them to hide behind. */
static void start_early(const pipeliner *p, pod_fusions *body, int64_t room_bytes)
{
    for (int f = 0; f < body->list.count; f++) {
        pod_fusion *fusion = &body->list.items[f];
        bool is_late = !is_light(fusion);
        for (int i = 0; i < fusion->reads.count; i++) {
            fact *read = &p->facts[fusion->reads.items[i].value->id];
            is_late |= read->is_late;
            read->readers++;
        }
        if (is_late) {
            for (int i = 0; i < fusion->writes.count; i++)
                p->facts[fusion->writes.items[i]->id].is_late = true;
        } else if (is_transfer(fusion)) {
            fusion->trip_shift = POD_TRIP_EARLY;
            if (!take_room(p, fusion, &room_bytes))
                fusion->trip_shift = POD_OWN_TRIP;
        }
    }
}

/* Whether the value is the next state of an array that the fusion updates and nothing else reads.
 */
static bool only_updates_state(const pipeliner *p, const pod_fusion *fusion, const pod_value *value)
{
    for (int i = 0; i < fusion->reads.count; i++) {
        const fact *read = &p->facts[fusion->reads.items[i].value->id];
        if (read->next == value && read->readers == 1)
            return true;
    }
    return false;
}

static bool is_carried(const pod_block *body, const pod_value *value)
{
    for (int i = 0; i < body->results.count; i++)
        if (body->results.items[i] == value)
            return true;
    return false;
}

static bool is_needed(const pipeliner *p, const pod_block *body, const pod_fusion *fusion)
{
    if (!is_light(fusion))
        return true;
    for (int i = 0; i < fusion->writes.count; i++) {
        const pod_value *result = fusion->writes.items[i];
        if (p->facts[result->id].is_needed ||
            (is_carried(body, result) && !only_updates_state(p, fusion, result)))
            return true;
    }
    return false;
}

/* Here the last transfers gain most. */
static void end_late(const pipeliner *p, pod_fusions *body, int64_t room_bytes)
{
    for (int f = body->list.count - 1; f >= 0; f--) {
        pod_fusion *fusion = &body->list.items[f];
        if (is_needed(p, body->block, fusion)) {
            for (int i = 0; i < fusion->reads.count; i++)
                p->facts[fusion->reads.items[i].value->id].is_needed = true;
        } else if (is_transfer(fusion) && fusion->trip_shift == POD_OWN_TRIP) {
            fusion->trip_shift = POD_TRIP_LATE;
            if (!take_room(p, fusion, &room_bytes))
                fusion->trip_shift = POD_OWN_TRIP;
        }
    }
}

/* Facts about a value of an outer block hold only for that block's loop. */
static void forget_reads(const pipeliner *p, const pod_fusions *body)
{
    for (int f = 0; f < body->list.count; f++)
        for (int i = 0; i < body->list.items[f].reads.count; i++)
            p->facts[body->list.items[f].reads.items[i].value->id] = (fact){0};
}

static bool has_transfers(const pod_fusions *body)
{
    for (int f = 0; f < body->list.count; f++)
        if (is_transfer(&body->list.items[f]))
            return true;
    return false;
}

static void pipeline_loops(const pipeliner *p, pod_fusions *fusions)
{
    for (int f = 0; f < fusions->list.count; f++) {
        pod_fusion *fusion = &fusions->list.items[f];
        const pod_op *op = fusion->op;
        if (!fusion->regions)
            continue;
        for (int r = 0; r < op->regions.count; r++)
            pipeline_loops(p, &fusion->regions[r]);
        if (op->code != POD_OP_WHILE || !pod_loop_may_repeat(op) || pod_depends_on_data(op) ||
            !has_transfers(&fusion->regions[1]))
            continue;
        pod_fusions *body = &fusion->regions[1];
        mark_state(p, body->block);
        start_early(p, body, p->most_bytes / 2);
        end_late(p, body, p->most_bytes / 2);
        forget_reads(p, body);
    }
}

void pod_overlap_trips(const pod_hardware *hardware, const pod_graph *device_graph,
                       pod_fusions *fusions)
{
    pod_arena *scratch = pod_arena_child(device_graph->arena);
    pipeliner p = {&hardware->chip, POD_NEW(scratch, fact, device_graph->value_count),
                   pod_ahead_bytes(hardware)};
    pipeline_loops(&p, fusions);
    pod_arena_destroy(scratch);
}
