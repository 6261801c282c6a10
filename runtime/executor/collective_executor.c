#include "runtime/executor/collective_executor.h"

#include "runtime/executor/device_transfer.h"

#include <float.h>

/* A batch that has grown to this many moves is run, so that its lists stay small. */
enum { MOST_BATCHED_MOVES = 16 * 1024 };

typedef struct trace_run {
    pod_arena *arena;
    pod_epoch *epoch;
    const pod_compute *compute;
    const pod_traced_collective *collective;
    const pod_trace *trace;
    pod_block_array *arrays; /* of the operands, the results, and the crossings that are staged */
    bool *is_at_home;        /* by home; NULL if nothing crosses */
    POD_LIST(pod_move) moves;
    POD_LIST(pod_chain) chains;
    POD_LIST(pod_transfer) transfers;
    POD_LIST(int) staged; /* the crossings that have memory of their own */
} trace_run;

static int array_count(const pod_trace *trace)
{
    return trace->devices.count + trace->result_count + trace->crossing_count;
}

pod_block_array *pod_trace_arrays(pod_arena *arena, const pod_trace *trace)
{
    return POD_NEW(arena, pod_block_array, array_count(trace));
}

static int array_of_crossing(const pod_trace *trace, int crossing)
{
    return trace->devices.count + trace->result_count + crossing;
}

static pod_batch_span span_of_slot(const pod_trace *trace, int array, int slot)
{
    return (pod_batch_span){array, slot / trace->atom_count, trace->cuts[slot % trace->atom_count]};
}

static pod_batch_span span_of_home(const pod_trace *trace, int home)
{
    return span_of_slot(trace, trace->devices.count + home / trace->result_slots,
                        home % trace->result_slots);
}

static pod_batch_span span_of_parcel(const pod_trace *trace, const pod_parcel *parcel)
{
    return (pod_batch_span){array_of_crossing(trace, parcel->crossing), 0, parcel->first};
}

/* Where an operand's term lies, or one that has come. */
static pod_batch_span span_of_term(const trace_run *r, pod_term term)
{
    const pod_trace *trace = r->trace;
    if (term < 0)
        return span_of_slot(trace, pod_term_device(trace, term), pod_term_slot(trace, term));
    const pod_parcel *parcel = &trace->parcels[trace->nodes[term].left];
    pod_batch_span span = span_of_parcel(trace, parcel);
    return r->arrays[span.array].data ? span : span_of_home(trace, parcel->home);
}

/* ---- Batches */

static void run_batch(trace_run *r)
{
    pod_batch batch = {.dtype = r->collective->schedule->collective.dtype,
                       .reducer = r->collective->reducer,
                       .arrays = r->arrays,
                       .moves = r->moves.items,
                       .chains = r->chains.items,
                       .array_count = array_count(r->trace),
                       .move_count = r->moves.count,
                       .chain_count = r->chains.count,
                       .largest = r->collective->largest};
    pod_checkpoint(r->arena);
    if (batch.chain_count > 0)
        r->compute->backend->run_batch(r->arena, r->compute, &batch);
    r->moves.count = r->chains.count = 0;
}

static pod_batch_span temporary(int number)
{
    return (pod_batch_span){.array = POD_TEMPORARY, .block = number};
}

/* Adds the moves that put a sum in `to`. They may use the temporaries from `spare` on. The side
 * that needs more of them goes first. */
static void add_up(trace_run *r, pod_batch_span to, pod_term sum, int spare)
{
    const pod_term terms[] = {r->trace->nodes[sum].left, r->trace->nodes[sum].right};
    pod_batch_span spans[2];
    int side = pod_term_temporaries(r->trace, terms[1]) > pod_term_temporaries(r->trace, terms[0]);
    for (int i = 0; i < 2; i++, side = !side) {
        bool is_sum = pod_term_temporaries(r->trace, terms[side]) > 0;
        spans[side] = is_sum ? temporary(spare) : span_of_term(r, terms[side]);
        if (is_sum)
            add_up(r, spans[side], terms[side], spare++);
    }
    POD_PUSH(r->arena, &r->moves, (pod_move){POD_MOVE_REDUCE, to, spans[0], spans[1]});
}

static bool continues(pod_batch_span span, pod_batch_span before, int64_t elements)
{
    return span.array == before.array && span.block == before.block &&
           span.first == before.first + elements;
}

/* Whether a chain's moves go on where those of the chain before it end. */
static bool extends_last_chain(const trace_run *r, int first_move)
{
    const pod_chain *last = &r->chains.items[r->chains.count - 1];
    bool extends = last->move_count == r->moves.count - first_move;
    for (int i = 0; extends && i < last->move_count; i++) {
        const pod_move *move = &r->moves.items[first_move + i], *before = move - last->move_count;
        const pod_batch_span spans[][2] = {
            {move->to, before->to}, {move->left, before->left}, {move->right, before->right}};
        int span_count = move->kind == POD_MOVE_ZERO ? 1 : move->kind == POD_MOVE_COPY ? 2 : 3;
        extends = move->kind == before->kind;
        for (int s = 0; s < span_count; s++)
            extends &= continues(spans[s][0], spans[s][1],
                                 spans[s][0].array == POD_TEMPORARY ? 0 : last->elements);
    }
    return extends;
}

static void end_chain(trace_run *r, int first_move, int atom)
{
    int64_t elements = pod_atom_elements(r->trace, atom);
    if (r->chains.count > 0 && extends_last_chain(r, first_move)) {
        r->chains.items[r->chains.count - 1].elements += elements;
        r->moves.count = first_move;
        return;
    }
    POD_PUSH(r->arena, &r->chains, (pod_chain){elements, first_move, r->moves.count - first_move});
    if (r->moves.count >= MOST_BATCHED_MOVES)
        run_batch(r);
}

static void copy_atom(trace_run *r, pod_batch_span to, pod_batch_span from, int atom)
{
    POD_PUSH(r->arena, &r->moves, (pod_move){.kind = POD_MOVE_COPY, .to = to, .left = from});
    end_chain(r, r->moves.count - 1, atom);
}

static void put_term(trace_run *r, pod_batch_span to, pod_term term, int atom)
{
    int first_move = r->moves.count;
    if (term == POD_ZERO_TERM)
        POD_PUSH(r->arena, &r->moves, (pod_move){.kind = POD_MOVE_ZERO, .to = to});
    else if (pod_term_temporaries(r->trace, term) > 0)
        add_up(r, to, term, 0);
    else
        POD_PUSH(r->arena, &r->moves,
                 (pod_move){.kind = POD_MOVE_COPY, .to = to, .left = span_of_term(r, term)});
    end_chain(r, first_move, atom);
}

/* ---- Crossings */

/* Where a parcel's elements lie apart from the crossing, or are to lie in the end. */
static bool find_parcel(const trace_run *r, const pod_parcel *parcel, bool is_sent,
                        pod_batch_span *out)
{
    bool is_stored = parcel->term != POD_ZERO_TERM && !pod_term_temporaries(r->trace, parcel->term);
    if (is_sent && is_stored)
        *out = span_of_term(r, parcel->term);
    else if (parcel->home != POD_NOWHERE)
        *out = span_of_home(r->trace, parcel->home);
    return (is_sent && is_stored) || parcel->home != POD_NOWHERE;
}

/* The address at which all of a crossing's parcels lie one after another, or NULL. */
static char *find_crossing(const trace_run *r, const pod_crossing *crossing)
{
    pod_batch_span span = {0};
    int array = 0;
    int64_t start = 0;
    for (int i = 0; i < crossing->parcel_count; i++) {
        const pod_parcel *parcel = &r->trace->parcels[crossing->first_parcel + i];
        if (!find_parcel(r, parcel, crossing->is_send, &span))
            return NULL;
        int64_t last = pod_atom_elements(r->trace, parcel->atom) - 1;
        int64_t index = pod_batch_span_index(&r->arrays[span.array], span, 0);
        array = i == 0 ? span.array : array;
        start = i == 0 ? index : start;
        if (span.array != array || index != start + parcel->first ||
            pod_batch_span_index(&r->arrays[array], span, last) != index + last)
            return NULL;
    }
    return (char *)r->arrays[array].data +
           start * pod_dtypes[r->collective->schedule->collective.dtype].bytes;
}

static void *stage_crossing(trace_run *r, int index, int64_t bytes)
{
    const pod_crossing *crossing = &r->trace->crossings[index];
    void *data = r->compute->backend->allocate(r->arena, bytes);
    r->arrays[array_of_crossing(r->trace, index)] =
        (pod_block_array){data, crossing->elements, crossing->elements};
    POD_PUSH(r->arena, &r->staged, index);
    for (int i = 0; crossing->is_send && i < crossing->parcel_count; i++) {
        const pod_parcel *parcel = &r->trace->parcels[crossing->first_parcel + i];
        pod_batch_span from, to = span_of_parcel(r->trace, parcel);
        if (find_parcel(r, parcel, true, &from))
            copy_atom(r, to, from, parcel->atom);
        else
            put_term(r, to, parcel->term, parcel->atom);
    }
    return data;
}

static void add_transfer(trace_run *r, int index)
{
    const pod_crossing *crossing = &r->trace->crossings[index];
    int64_t bytes =
        crossing->elements * pod_dtypes[r->collective->schedule->collective.dtype].bytes;
    void *data = find_crossing(r, crossing);
    for (int i = 0; data && !crossing->is_send && i < crossing->parcel_count; i++)
        r->is_at_home[r->trace->parcels[crossing->first_parcel + i].home] = true;
    pod_transfer transfer = {
        pod_rank_of_device(r->epoch->ranks, r->collective->network, crossing->peer_device),
        crossing->is_send, data ? data : stage_crossing(r, index, bytes), bytes};
    POD_PUSH(r->arena, &r->transfers, transfer);
}

/* Puts the nodes of a crossing in their homes. */
static void bring_home(trace_run *r, const pod_crossing *crossing)
{
    for (int i = 0; i < crossing->parcel_count; i++) {
        const pod_parcel *parcel = &r->trace->parcels[crossing->first_parcel + i];
        if (parcel->home == POD_NOWHERE || r->is_at_home[parcel->home])
            continue;
        put_term(r, span_of_home(r->trace, parcel->home), parcel->term, parcel->atom);
        r->is_at_home[parcel->home] = true;
    }
}

static void free_staged(trace_run *r, int round)
{
    int kept = 0;
    for (int i = 0; i < r->staged.count; i++) {
        int index = r->staged.items[i];
        pod_block_array *array = &r->arrays[array_of_crossing(r->trace, index)];
        if (r->trace->crossings[index].last_round > round) {
            r->staged.items[kept++] = index;
        } else {
            r->compute->backend->deallocate(array->data);
            array->data = NULL;
        }
    }
    r->staged.count = kept;
}

/* Runs the round of the crossings from `first` on, and gives the one after them. It leaves a batch
 * that brings home what has come. */
static int run_round(trace_run *r, int first)
{
    const pod_crossing *crossings = r->trace->crossings;
    int end = first, round = crossings[first].round;
    for (; end < r->trace->crossing_count && crossings[end].round == round; end++)
        if (crossings[end].is_send)
            bring_home(r, &crossings[end]);
    run_batch(r);
    r->transfers.count = 0;
    for (int i = first; i < end; i++)
        add_transfer(r, i);
    run_batch(r);
    pod_transfer_on_devices(r->epoch, r->compute->backend,
                            r->collective->schedule->collective.dtype, r->transfers.items,
                            r->transfers.count);
    free_staged(r, round);
    for (int i = first; i < end; i++)
        if (!crossings[i].is_send)
            bring_home(r, &crossings[i]);
    return end;
}

static void fill_results(trace_run *r)
{
    const pod_trace *trace = r->trace;
    int filled = pod_filled_slots(trace, r->collective->schedule, trace->result_slots);
    for (int result = 0; result < trace->result_count; result++) {
        if (!r->arrays[trace->devices.count + result].data)
            continue;
        for (int slot = 0, home = result * trace->result_slots; slot < filled; slot++, home++)
            if (!r->is_at_home || !r->is_at_home[home])
                put_term(r, span_of_home(trace, home), trace->results[home],
                         slot % trace->atom_count);
    }
    run_batch(r);
}

void pod_run_trace(pod_arena *arena, pod_epoch *epoch, const pod_compute *compute,
                   const pod_traced_collective *collective)
{
    const pod_trace *trace = collective->trace;
    trace_run r = {arena, epoch, compute, collective, trace, .arrays = collective->arrays};
    if (trace->crossing_count > 0)
        r.is_at_home = POD_NEW(arena, bool, (size_t)trace->result_count * trace->result_slots);
    for (int first = 0; first < trace->crossing_count;)
        first = run_round(&r, first);
    fill_results(&r);
}

/* Each addition on an element's way can be off by one rounding of the largest term, and any term
 * can be flushed to zero. */
double pod_rounding_error_of(const pod_schedule *schedule, double largest_term)
{
    const pod_stage *stage = schedule->stages;
    if (schedule->stage_count == 0 || stage->action != POD_REDUCE)
        return 0;
    int additions = 0;
    for (int l = 0; l < stage->channels.count; l++) {
        const pod_channel *channel = &stage->channels.items[l];
        int in_channel = 0;
        for (int p = 0; p < channel->phase_count; p++)
            in_channel += channel->phases[p].row.length - 1;
        additions = (int)pod_max(additions, in_channel);
    }
    additions = (int)pod_min(additions, schedule->collective.groups.size - 1);
    double roundoff = pod_dtype_roundoff(schedule->collective.dtype);
    double flushed = roundoff > 0 ? 2 * schedule->collective.groups.size * (double)FLT_MIN : 0;
    return (additions + 2) * largest_term * roundoff + flushed;
}
