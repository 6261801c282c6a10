/* Chunks do not affect each other, so they are followed one at a time. Neighbouring chunks that the
 * same sends carry are followed as one. */
#include "collectives/table/tracking.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of 64 terms or fewer, moved by one send. */
#define MOST_TRACKED_WORDS 1e8
enum { MOST_CARRIERS = 1 << 24, NO_TERM = -1 };

typedef struct holder {
    const pod_send *writer; /* the latest; NULL if it has what it began with */
    int64_t chunk_number;   /* `writer` holds only while the tracker is at this chunk */
} holder;

/* How far one term of a sum has come. */
typedef struct trail {
    int term;
    int member; /* the last that it has reached */
    const pod_send *arrival, *loss;
} trail;

typedef struct tracker {
    pod_arena *arena;
    const char *name;
    const pod_schedule *schedule;
    const int *cell_of;
    int size, words; /* of a group, and of a set of its members */
    bool sums;
    double tracked_words;
    /* The chunk at hand. Blocks and origins count as members do. */
    int first_cell, block, origin;
    int64_t chunk, chunk_number;
    const pod_send **carriers;
    int carrier_count;
    holder *holders;
    uint64_t *terms, *earlier_terms; /* by member: now, and before its latest step with a write */
    trail trail;
} tracker;

static int member_of(const tracker *t, int device)
{
    return t->cell_of[device] % t->size;
}

static int device_of(const tracker *t, int member)
{
    return t->schedule->collective.groups.members[t->first_cell + member];
}

static const pod_send *writer_of(const tracker *t, int member)
{
    return t->holders[member].chunk_number == t->chunk_number ? t->holders[member].writer : NULL;
}

static const char *chunk_name(const tracker *t)
{
    const char *name = pod_format(t->arena, "chunk %" PRId64, t->chunk);
    if (t->schedule->block_count > 1)
        name = pod_format(t->arena, "%s of block %d", name, device_of(t, t->block));
    if (t->schedule->collective.kind == POD_ALL_TO_ALL)
        name = pod_format(t->arena, "%s from origin %d", name, device_of(t, t->origin));
    return name;
}

static const char *step_name(const tracker *t, const pod_send *send)
{
    const pod_send_row *row = send->row;
    return pod_format(t->arena, "step %d%s%s%s", send->step,
                      row->wave ? pod_format(t->arena, " of wave %d", row->wave) : "",
                      row->channel ? pod_format(t->arena, " of channel %d", row->channel) : "",
                      row->stage ? pod_format(t->arena, " of stage %d", row->stage) : "");
}

static const char *step_and_line(const tracker *t, const pod_send *send)
{
    return pod_format(t->arena, "%s (line %d)", step_name(t, send), send->row->line);
}

static bool starts_with_chunk(const tracker *t, int member)
{
    pod_collective_kind kind = t->schedule->collective.kind;
    return member == (kind == POD_ALL_TO_ALL ? t->origin : kind == POD_BROADCAST ? 0 : t->block);
}

static bool must_end_with_chunk(const tracker *t, int member)
{
    pod_collective_kind kind = t->schedule->collective.kind;
    return member == t->block || (kind != POD_ALL_TO_ALL && kind != POD_REDUCE_SCATTER);
}

/* A device does not begin a step until its sends of the step before are done. */
static pod_status refuse_wait(const tracker *t, const pod_send *send, pod_error *err)
{
    const char *why = "which no row brings it";
    for (int i = t->carrier_count - 1; i >= 0; i--)
        if (t->carriers[i]->row->to_device == send->row->from_device)
            why = pod_format(t->arena, "which it receives only in %s",
                             step_and_line(t, t->carriers[i]));
    return pod_fail(err, POD_EINVAL, "deadlock: to begin %s, device %d waits for %s, %s",
                    step_name(t, send), send->row->from_device, chunk_name(t), why);
}

/* The writer that counts is the first, since a later one brings nothing new. */
static pod_status follow_copy(tracker *t, const pod_send *send, pod_error *err)
{
    int from = member_of(t, send->row->from_device), to = member_of(t, send->row->to_device);
    const pod_send *source = writer_of(t, from);
    if (!starts_with_chunk(t, from) && (!source || pod_are_in_one_step(source, send)))
        return refuse_wait(t, send, err);
    if (!writer_of(t, to))
        t->holders[to] = (holder){send, t->chunk_number};
    return POD_OK;
}

static bool has_term(const uint64_t *terms, int term)
{
    return terms[term / 64] >> term % 64 & 1;
}

static void follow_trail(tracker *t, const pod_send *send, const uint64_t *sent,
                         const uint64_t *own)
{
    trail *way = &t->trail;
    int to = member_of(t, send->row->to_device);
    bool brings = has_term(sent, way->term), has = has_term(own, way->term);
    if (brings && !has)
        *way = (trail){way->term, to, send, NULL};
    else if (!brings && has && !send->row->is_added && to == way->member)
        way->loss = send;
}

/* A send carries what its sender had when the step began. */
static pod_status follow_sum(tracker *t, const pod_send *send, pod_error *err)
{
    size_t from = member_of(t, send->row->from_device), to = member_of(t, send->row->to_device);
    const pod_send *source = writer_of(t, (int)from), *rival = writer_of(t, (int)to);
    uint64_t *own = &t->terms[to * t->words];
    if (!rival || !pod_are_in_one_step(rival, send))
        memcpy(&t->earlier_terms[to * t->words], own, t->words * sizeof *own);
    else if (!rival->row->is_added || !send->row->is_added)
        return pod_fail(err, POD_EINVAL,
                        "in %s, device %d receives %s here and on line %d, and one of the two is a "
                        "copy, so the result would depend on which comes first",
                        step_name(t, send), send->row->to_device, chunk_name(t), rival->row->line);
    const uint64_t *sent = &(
        source && pod_are_in_one_step(source, send) ? t->earlier_terms : t->terms)[from * t->words];
    if (t->trail.term != NO_TERM)
        follow_trail(t, send, sent, own);
    for (int word = 0; word < t->words; word++) {
        uint64_t kept = send->row->is_added ? own[word] : 0;
        if (kept & sent[word])
            return pod_fail(
                err, POD_EINVAL, "in %s, device %d adds device %d's term of %s a second time",
                step_name(t, send), send->row->to_device,
                device_of(t, 64 * word + __builtin_ctzll(kept & sent[word])), chunk_name(t));
        own[word] = kept | sent[word];
    }
    t->holders[to] = (holder){send, t->chunk_number};
    return POD_OK;
}

static pod_status follow_send(tracker *t, int index, pod_error *err)
{
    const pod_send *send = t->carriers[index];
    const pod_send_row *row = send->row, *before = t->carriers[pod_max(index - 1, 0)]->row;
    if (row->stage == before->stage && row->channel != before->channel)
        return pod_fail(err, POD_EINVAL,
                        "%s moves in channel %d here and in channel %d on line %d, but channels "
                        "run side by side, and so must share no chunk",
                        chunk_name(t), row->channel, before->channel, before->line);
    return t->sums ? follow_sum(t, send, err) : follow_copy(t, send, err);
}

static pod_status follow_chunk(tracker *t, pod_error *err)
{
    t->chunk_number++;
    if (t->sums)
        memset(t->terms, 0, (size_t)t->size * t->words * sizeof *t->terms);
    for (size_t member = 0; t->sums && member < (size_t)t->size; member++)
        t->terms[member * t->words + member / 64] = UINT64_C(1) << member % 64;
    for (int i = 0; i < t->carrier_count; i++)
        POD_TRY_AT(follow_send(t, i, err), err, "%s:%d", t->name, t->carriers[i]->row->line);
    return POD_OK;
}

/* Follows the chunk again, to tell where the term was left behind. */
static pod_status refuse_sum(tracker *t, int member, int term, pod_error *err)
{
    const pod_send *last = writer_of(t, member);
    t->trail = (trail){term, term, NULL, NULL};
    POD_TRY(follow_chunk(t, err));
    const trail *left = &t->trail;
    return pod_fail(
        err, POD_EINVAL,
        "%s: device %d ends with a sum of %s that lacks device %d's term%s. That term %s device "
        "%d%s%s",
        t->name, device_of(t, member), chunk_name(t), device_of(t, term),
        last ? pod_format(t->arena, ", as last written in %s", step_and_line(t, last)) : "",
        left->arrival ? "last reaches" : "never leaves", device_of(t, left->member),
        left->arrival ? pod_format(t->arena, ", in %s", step_and_line(t, left->arrival)) : "",
        left->loss ? pod_format(t->arena, ", and a copy overwrites it there in %s",
                                step_and_line(t, left->loss))
                   : "");
}

static pod_status check_result(tracker *t, int member, pod_error *err)
{
    for (int word = 0; t->sums && word < t->words; word++) {
        uint64_t lacking = ~t->terms[(size_t)member * t->words + word];
        if (lacking && 64 * word + __builtin_ctzll(lacking) < t->size)
            return refuse_sum(t, member, 64 * word + __builtin_ctzll(lacking), err);
    }
    if (t->sums || starts_with_chunk(t, member) || writer_of(t, member))
        return POD_OK;
    const pod_send *last = t->carrier_count ? t->carriers[t->carrier_count - 1] : NULL;
    return pod_fail(err, POD_EINVAL, "%s: device %d never receives %s, which %s", t->name,
                    device_of(t, member), chunk_name(t),
                    last ? pod_format(t->arena, "last moves in %s, to device %d",
                                      step_and_line(t, last), last->row->to_device)
                         : "no row sends");
}

static pod_status track_chunk(tracker *t, pod_error *err)
{
    POD_TRY(follow_chunk(t, err));
    if (!must_end_with_chunk(t, (t->block + 1) % t->size))
        return check_result(t, t->block, err);
    for (int member = 0; member < t->size; member++)
        POD_TRY(check_result(t, member, err));
    return POD_OK;
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* The chunks at which the set of sends changes. Each stands for the run of chunks up to the next.
 */
typedef struct borders {
    int64_t *chunks;
    int count;
} borders;

static borders find_borders(pod_arena *arena, const tracker *t, const pod_send *const *sends,
                            int count)
{
    int64_t *chunks = POD_NEW(arena, int64_t, 2 * (size_t)count + 2);
    chunks[1] = t->schedule->chunks_per_block;
    for (int i = 0; i < count; i++) {
        chunks[2 * i + 2] = pod_send_first_chunk(sends[i]);
        chunks[2 * i + 3] = chunks[2 * i + 2] + sends[i]->row->chunks;
    }
    qsort(chunks, 2 * (size_t)count + 2, sizeof *chunks, by_value);
    int kept = 1;
    for (int i = 1; i < 2 * count + 2; i++)
        if (chunks[i] != chunks[kept - 1])
            chunks[kept++] = chunks[i];
    return (borders){chunks, kept};
}

static int run_at(const borders *b, int64_t chunk)
{
    return (int)((const int64_t *)bsearch(&chunk, b->chunks, b->count, sizeof chunk, by_value) -
                 b->chunks);
}

/* Takes the sends of one block, in their order, and sorts them by the runs that they carry. */
static pod_status track_block(tracker *t, pod_arena *scratch, const pod_send *const *sends,
                              int count, pod_error *err)
{
    borders b = find_borders(scratch, t, sends, count);
    int *first = POD_NEW(scratch, int, b.count + 2), total = 0;
    for (int i = 0; i < count; i++) {
        int64_t start = pod_send_first_chunk(sends[i]), end = start + sends[i]->row->chunks;
        for (int run = run_at(&b, start); b.chunks[run] < end && total <= MOST_CARRIERS; total++)
            first[run++ + 2]++;
    }
    t->tracked_words += (double)total * t->words;
    if (total > MOST_CARRIERS || t->tracked_words > MOST_TRACKED_WORDS)
        return pod_fail(err, POD_EINVAL,
                        "%s: the rows' runs of chunks overlap in too many ways to be checked; cut "
                        "the blocks into fewer chunks",
                        t->name);
    for (int run = 0; run < b.count; run++)
        first[run + 2] += first[run + 1];
    const pod_send **carriers = POD_NEW(scratch, const pod_send *, total);
    for (int i = 0; i < count; i++) {
        int64_t start = pod_send_first_chunk(sends[i]), end = start + sends[i]->row->chunks;
        for (int run = run_at(&b, start); b.chunks[run] < end; run++)
            carriers[first[run + 1]++] = sends[i];
    }
    for (int run = 0; run + 1 < b.count; run++) {
        t->chunk = b.chunks[run];
        t->carriers = carriers + first[run];
        t->carrier_count = first[run + 1] - first[run];
        POD_TRY(track_chunk(t, err));
    }
    return POD_OK;
}

typedef struct keyed_send {
    int64_t block_number;
    const pod_send *send;
} keyed_send;

static int origin_count(const tracker *t)
{
    return t->schedule->collective.kind == POD_ALL_TO_ALL ? t->size : 1;
}

/* Blocks count by group, then by owner, and then by origin. */
static int64_t block_number_of(const tracker *t, const pod_send_row *row)
{
    int64_t group = t->cell_of[row->from_device] / t->size;
    int block = row->block == POD_NO_DEVICE ? 0 : member_of(t, row->block);
    int origin = row->origin == POD_NO_DEVICE ? 0 : member_of(t, row->origin);
    return (group * t->schedule->block_count + block) * origin_count(t) + origin;
}

static int by_block(const void *left, const void *right)
{
    const keyed_send *a = left, *b = right;
    int order = by_value(&a->block_number, &b->block_number);
    return order ? order : (a->send > b->send) - (a->send < b->send);
}

static pod_status track_blocks(tracker *t, const keyed_send *sorted, int send_count, pod_error *err)
{
    int blocks = t->schedule->block_count, origins = origin_count(t);
    const pod_send **own = POD_NEW(t->arena, const pod_send *, send_count);
    const keyed_send *next = sorted;
    int64_t block_count = (int64_t)t->schedule->collective.groups.count * blocks * origins;
    for (int64_t number = 0; number < block_count; number++) {
        int count = 0;
        for (; next < sorted + send_count && next->block_number == number; next++)
            own[count++] = next->send;
        t->origin = (int)(number % origins);
        t->block = (int)(number / origins % blocks);
        t->first_cell = (int)(number / origins / blocks) * t->size;
        pod_arena *scratch = pod_arena_child(t->arena);
        pod_checkpoint(scratch);
        POD_TRY(track_block(t, scratch, own, count, err));
        pod_arena_destroy(scratch);
    }
    return POD_OK;
}

pod_status pod_track_chunks(pod_arena *arena, const char *name, const pod_schedule *schedule,
                            const int *cell_of, const pod_send *sends, int send_count,
                            pod_error *err)
{
    pod_arena *scratch = pod_arena_child(arena);
    int size = schedule->collective.groups.size;
    bool sums = pod_listed_action(schedule->collective.kind) == POD_REDUCE;
    tracker t = {.arena = scratch,
                 .name = name,
                 .schedule = schedule,
                 .cell_of = cell_of,
                 .size = size,
                 .words = sums ? (int)pod_ceil_div(size, 64) : 1,
                 .sums = sums,
                 .holders = POD_NEW(scratch, holder, size),
                 .trail.term = NO_TERM};
    t.terms = POD_NEW(scratch, uint64_t, (size_t)size * t.words);
    t.earlier_terms = POD_NEW(scratch, uint64_t, (size_t)size * t.words);
    keyed_send *sorted = POD_NEW(scratch, keyed_send, send_count);
    for (int i = 0; i < send_count; i++)
        sorted[i] = (keyed_send){block_number_of(&t, sends[i].row), &sends[i]};
    qsort(sorted, send_count, sizeof *sorted, by_block);
    pod_status status = track_blocks(&t, sorted, send_count, err);
    pod_arena_destroy(scratch);
    return status;
}
