#include "runtime/executor/collective_executor.h"

#include "base/map.h"
#include "collectives/listing.h"
#include "ici/route.h"
#include "runtime/executor/device_transfer.h"

#include <float.h>
#include <math.h>

/* A stretch of a device's memory that one message reads or writes. */
typedef struct span {
    char *data;
    int64_t bytes;
    bool is_added; /* if it is written */
} span;

/* A message that this rank sends or receives. */
typedef struct delivery {
    pod_step step;
    int from_device;
    pod_message message;
    char *data;
    int64_t bytes;
    bool is_staged; /* `data` is its own memory, not a device's */
    bool needs_unpacking;
} delivery;

typedef struct stage_run {
    pod_collective_executor *executor;
    const pod_backend *backend;
    pod_arena *scratch;
    const pod_schedule *schedule;
    const pod_stage *stage;
    pod_function reducer;
    const bool *joins;
    void **banks[2]; /* an all-to-all takes parts from one and delivers them to the other */
    const int *member_index;
    pod_send_list sends;
    pod_router router;
    pod_pieces pieces;
    pod_map relayed; /* the blocks of a listed all-to-all that devices hold for others */
    POD_LIST(span) spans;
    POD_LIST(delivery) deliveries;
    POD_LIST(pod_transfer) transfers;
    double largest_term;
} stage_run;

static bool is_local(const stage_run *r, int device)
{
    return r->executor->first_device <= device &&
           device < r->executor->first_device + r->executor->local_count;
}

static char *bank_of(const stage_run *r, const pod_step *step, int device, bool has_arrived)
{
    int phase = (int)(step->phase - step->channel->phases);
    int bank = r->stage->action == POD_EXCHANGE ? (phase + has_arrived) % 2 : 0;
    return r->banks[bank][device - r->executor->first_device];
}

static void add_span(stage_run *r, char *bank, int64_t first_element, int64_t elements,
                     bool is_added)
{
    char *data = bank + first_element * pod_dtypes[r->stage->dtype].bytes;
    int64_t bytes = elements * pod_dtypes[r->stage->dtype].bytes;
    span *last = r->spans.count ? &r->spans.items[r->spans.count - 1] : NULL;
    if (last && last->data + last->bytes == data && last->is_added == is_added)
        last->bytes += bytes;
    else
        POD_PUSH(r->scratch, &r->spans, (span){data, bytes, is_added});
}

/* Adds one half of every block of a part: those that agree with `cell` along the dimensions of
 * `fixed`, from dimension `dim` on. */
static void add_blocks(stage_run *r, const pod_channel *channel, char *bank, int cell,
                       unsigned fixed, int dim, int half)
{
    const pod_grid *grid = channel->grid;
    if (dim == grid->dim_count) {
        int block = r->member_index[grid->device_at[cell]] % grid->size;
        int64_t within = channel->first_element + half * pod_half_elements(channel, 0);
        add_span(r, bank, block * r->schedule->block_elements + within,
                 pod_half_elements(channel, half), r->stage->action == POD_REDUCE);
        return;
    }
    int own = pod_grid_position(grid, cell, dim), stride = grid->dims[dim].stride;
    int first = fixed >> dim & 1 ? own : 0,
        last = fixed >> dim & 1 ? own : grid->dims[dim].length - 1;
    for (int position = first; position <= last; position++)
        add_blocks(r, channel, bank, cell + (position - own) * stride, fixed, dim + 1, half);
}

/* Lists where a chunk range lies in the memory of the device that sends it or receives it. */
static void find_range(stage_run *r, const pod_step *step, int device, pod_chunk_range range,
                       bool receives)
{
    const pod_channel *channel = step->channel;
    const pod_phase *phase = step->phase;
    r->spans.count = 0;
    if (r->stage->is_whole) {
        add_span(r, bank_of(r, step, device, receives), channel->first_element, channel->elements,
                 r->stage->action == POD_REDUCE);
        return;
    }
    int cell = channel->grid->cell_of[device],
        own = pod_grid_position(channel->grid, cell, phase->dim);
    for (int i = 0; i < range.halves; i++) {
        int half = pod_wrap(range.first_half + i, 2 * phase->row.length), part = half / 2;
        bool has_arrived = receives && r->stage->action == POD_EXCHANGE && part == own;
        if (has_arrived)
            part = pod_wrap(range.origin, phase->row.length);
        add_blocks(r, channel, bank_of(r, step, device, has_arrived),
                   cell + (part - own) * channel->grid->dims[phase->dim].stride,
                   phase->settled_dims | 1U << phase->dim, 0, half % 2);
    }
}

/* Where a device keeps the block of a listed piece. */
static char *block_of(stage_run *r, int device, const pod_piece *piece)
{
    int local = device - r->executor->first_device;
    int member = r->member_index[device] % r->schedule->collective.groups.size;
    int64_t block_bytes = r->schedule->block_elements * pod_dtypes[r->stage->dtype].bytes;
    if (r->stage->action != POD_EXCHANGE || piece->origin == member)
        return (char *)r->banks[0][local] + piece->block * block_bytes;
    if (piece->block == member)
        return (char *)r->banks[1][local] + piece->origin * block_bytes;
    const int key[] = {device, piece->origin, piece->block};
    void **held = pod_map_slot(r->scratch, &r->relayed, key, sizeof key);
    if (!*held)
        *held = r->backend->allocate(r->scratch, block_bytes);
    return *held;
}

/* Lists where a message lies in the memory of its sender or of its receiver. */
static void find_spans(stage_run *r, const delivery *p, bool receives)
{
    int device = receives ? p->message.to_device : p->from_device;
    const pod_listing *listing = p->step.phase->listing;
    if (!listing) {
        find_range(r, &p->step, device, p->message.range, receives);
        return;
    }
    const pod_schedule *schedule = r->schedule;
    r->spans.count = r->pieces.count = 0;
    listing->list_pieces(r->scratch, listing->context, p->message.listed, &r->pieces);
    for (int i = 0; i < r->pieces.count; i++) {
        const pod_piece *piece = &r->pieces.items[i];
        add_span(r, block_of(r, device, piece), pod_chunk_elements(schedule, 0, piece->first_chunk),
                 pod_chunk_elements(schedule, piece->first_chunk, piece->chunks), piece->is_added);
    }
}

/* A relay overwrites the very places that it sends from, so its messages always need a copy. So do
 * listed ones, which may do the same. */
static void choose_buffer(stage_run *r, delivery *p, bool may_use_spans)
{
    bool relays = r->stage->action == POD_EXCHANGE && p->step.phase->step_count > 1;
    p->is_staged = !may_use_spans || relays || p->message.listed || r->spans.count != 1;
    p->bytes = 0;
    for (int i = 0; i < r->spans.count; i++)
        p->bytes += r->spans.items[i].bytes;
    p->data = p->is_staged ? r->backend->allocate(r->scratch, p->bytes) : r->spans.items[0].data;
}

static void pack(stage_run *r, delivery *p)
{
    find_spans(r, p, false);
    choose_buffer(r, p, true);
    pod_dtype dtype = r->stage->dtype;
    int64_t bytes = 0;
    for (const span *s = r->spans.items; s < r->spans.items + r->spans.count; bytes += s++->bytes)
        if (p->is_staged)
            r->backend->copy(p->data + bytes, s->data, s->bytes);
    pod_route_message(&r->router, p->from_device, &p->message,
                      pod_packed_bytes(dtype, bytes / pod_dtypes[dtype].bytes));
    pod_route_count(&r->router, r->executor->link_bytes);
}

static void unpack(stage_run *r, delivery *p)
{
    pod_dtype dtype = r->stage->dtype;
    find_spans(r, p, true);
    const char *from = p->data;
    for (const span *s = r->spans.items; s < r->spans.items + r->spans.count; from += s++->bytes) {
        int64_t count = s->bytes / pod_dtypes[dtype].bytes;
        if (!s->is_added) {
            r->backend->copy(s->data, from, s->bytes);
            continue;
        }
        pod_block_array arrays[] = {{s->data, count, count}, {(void *)from, count, count}};
        pod_move sum = {.kind = POD_MOVE_REDUCE, .right.array = 1};
        pod_batch batch = {dtype, r->reducer, arrays,          &sum, &(pod_chain){count, 0, 1}, 2,
                           1,     count > 0,  &r->largest_term};
        r->backend->run_batch(r->scratch, r->executor->compute, &batch);
    }
}

static void add_delivery(stage_run *r, delivery p)
{
    bool sends = is_local(r, p.from_device), receives = is_local(r, p.message.to_device);
    if (sends) {
        pack(r, &p);
    } else if (receives) {
        find_spans(r, &p, true);
        choose_buffer(r, &p, r->stage->action != POD_REDUCE);
    } else {
        return;
    }
    p.needs_unpacking = receives && (sends || p.is_staged);
    POD_PUSH(r->scratch, &r->deliveries, p);
    int other = sends ? p.message.to_device : p.from_device;
    if (sends != receives)
        POD_PUSH(r->scratch, &r->transfers,
                 (pod_transfer){
                     pod_rank_of_device(r->executor->epoch->ranks, r->executor->network, other),
                     sends, p.data, p.bytes});
}

/* Every rank lists the step's messages in this same order, which is also the order of additions. */
static void add_step(stage_run *r, const pod_step *step)
{
    const pod_grid *grid = step->channel->grid;
    for (int cell = 0; cell < grid->cell_count; cell++) {
        int device = grid->device_at[cell];
        if (!r->joins[device])
            continue;
        pod_send_list_fill(&r->sends, step, device);
        for (int i = 0; i < r->sends.sent_count; i++)
            add_delivery(
                r, (delivery){.step = *step, .from_device = device, .message = r->sends.sent[i]});
        /* In an all-to-all, the part that a device has for itself changes banks too. */
        if (r->stage->action == POD_EXCHANGE && !r->stage->is_whole && step->index == 0 &&
            !step->phase->listing) {
            int own = pod_grid_position(grid, cell, step->phase->dim);
            int64_t bytes = pod_packed_bytes(r->stage->dtype, step->phase->blocks_per_part *
                                                                  step->channel->elements);
            add_delivery(r, (delivery){.step = *step,
                                       .from_device = device,
                                       .message = {.to_device = device,
                                                   .range = {2 * own, 2, own},
                                                   .bytes = bytes}});
        }
    }
}

/* Gives false once the channel has no step of that number. */
static bool find_step(const pod_stage *stage, const pod_channel *channel, int number, pod_step *out)
{
    for (const pod_phase *phase = channel->phases; phase < channel->phases + channel->phase_count;
         number -= phase++->step_count) {
        *out = (pod_step){stage, channel, phase, number};
        if (number < phase->step_count)
            return true;
    }
    return false;
}

/* Channels share no data, so each round takes one step of them all. */
static bool run_round(stage_run *r, int round)
{
    bool has_steps = false;
    r->deliveries.count = r->transfers.count = 0;
    for (int l = 0; l < r->stage->channels.count; l++) {
        pod_step step;
        if (find_step(r->stage, &r->stage->channels.items[l], round, &step)) {
            add_step(r, &step);
            has_steps = true;
        }
    }
    pod_transfer_on_devices(r->executor->epoch, r->backend, r->stage->dtype, r->transfers.items,
                            r->transfers.count);
    for (int i = 0; i < r->deliveries.count; i++) {
        delivery *p = &r->deliveries.items[i];
        if (p->needs_unpacking)
            unpack(r, p);
        if (p->is_staged)
            r->backend->deallocate(p->data);
    }
    return has_steps;
}

/* Each addition on an element's way can be off by one rounding of the largest term, and any term
 * can be flushed to zero. */
static double rounding_error_of(const stage_run *r)
{
    int additions = 0;
    for (int l = 0; l < r->stage->channels.count; l++) {
        const pod_channel *channel = &r->stage->channels.items[l];
        int in_channel = 0;
        for (int p = 0; p < channel->phase_count; p++)
            in_channel += channel->phases[p].row.length - 1;
        additions = (int)pod_max(additions, in_channel);
    }
    additions = (int)pod_min(additions, r->schedule->collective.groups.size - 1);
    double roundoff = pod_dtype_roundoff(r->schedule->collective.dtype);
    double flushed = roundoff > 0 ? 2 * r->schedule->collective.groups.size * (double)FLT_MIN : 0;
    return (additions + 2) * r->largest_term * roundoff + flushed;
}

/* No listed message carries the block of an all-to-all that a device has for itself. */
static void keep_own_blocks(stage_run *r)
{
    int64_t bytes = r->schedule->block_elements * pod_dtypes[r->stage->dtype].bytes;
    for (int i = 0; i < r->executor->local_count; i++) {
        if (!r->banks[0][i])
            continue;
        int64_t start =
            r->member_index[r->executor->first_device + i] % r->schedule->block_count * bytes;
        r->backend->copy((char *)r->banks[1][i] + start, (char *)r->banks[0][i] + start, bytes);
    }
}

static void run_stage(stage_run *r)
{
    pod_collective_executor *executor = r->executor;
    int64_t bytes =
        r->schedule->block_count * r->schedule->block_elements * pod_dtypes[r->stage->dtype].bytes;
    bool exchanges = r->stage->action == POD_EXCHANGE;
    for (int i = 0; exchanges && i < executor->local_count; i++)
        if (r->banks[0][i]) /* A device that no one sends to gets zeros. */
            r->banks[1][i] = pod_device_zeros(executor->epoch->arena, r->backend, bytes);
    bool is_listed = r->schedule->chunks_per_block > 0;
    if (exchanges && is_listed)
        keep_own_blocks(r);
    for (int round = 0; run_round(r, round);)
        round++;
    int final = is_listed ? 1 : r->stage->channels.items->phase_count % 2;
    for (int i = 0; exchanges && i < executor->local_count; i++) {
        void *kept = r->banks[final][i];
        r->backend->deallocate(r->banks[1 - final][i]);
        r->banks[0][i] = kept;
    }
    if (r->stage->action == POD_REDUCE)
        executor->rounding_error += rounding_error_of(r);
}

void pod_run_schedule(pod_collective_executor *executor, const pod_schedule *schedule,
                      pod_function reducer, const bool *joins, void **buffers)
{
    pod_arena *scratch = pod_arena_child(executor->epoch->arena);
    const pod_network *network = executor->network;
    stage_run r = {.executor = executor,
                   .backend = executor->compute->backend,
                   .scratch = scratch,
                   .schedule = schedule,
                   .reducer = reducer,
                   .joins = joins,
                   .banks = {buffers, POD_NEW(scratch, void *, executor->local_count)},
                   .member_index = pod_groups_index(scratch, &schedule->collective.groups,
                                                    network->device_count),
                   .sends = pod_send_list_make(scratch, network),
                   .router = pod_router_make(scratch, pod_network_for(schedule, network))};
    for (r.stage = schedule->stages; r.stage < schedule->stages + schedule->stage_count; r.stage++)
        run_stage(&r);
    pod_arena_destroy(scratch);
}
