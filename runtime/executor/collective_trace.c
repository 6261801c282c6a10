#include "runtime/executor/collective_trace.h"

#include "base/map.h"
#include "chip/batch.h"
#include "runtime/executor/message_parts.h"

#include <limits.h>

/* Parts this long cross one by one, so that each can go straight from an array into an array. */
enum { LONG_CROSSING_BYTES = 64 * 1024 };

/* A message that a device of this rank receives at the end of the round. */
typedef struct delivery {
    pod_step step;
    pod_message message;
} delivery;

typedef struct tracer {
    pod_arena *scratch;
    pod_trace *trace;
    const pod_schedule *schedule;
    const bool *joins;
    pod_part_lister lister;
    pod_send_list sends;
    pod_router router;
    int64_t *link_bytes;
    int round, slots;           /* in a device's bank */
    pod_term *banks[POD_BANKS]; /* by device and slot */
    pod_map relayed;
    POD_LIST(delivery) deliveries;
    POD_LIST(pod_term) carried; /* by the round's deliveries, in their order */
    POD_LIST(pod_crossing) crossings;
    POD_LIST(pod_parcel) parcels;
    pod_trace_node *nodes; /* bulk memory, since a large pod has millions */
    int node_count, node_capacity;
} tracer;

static bool is_local(const tracer *t, int device)
{
    pod_device_range range = t->trace->devices;
    return range.first <= device && device < range.first + range.count;
}

static int member_of(const tracer *t, int local)
{
    return t->lister.member_index[t->trace->devices.first + local] %
           t->schedule->collective.groups.size;
}

/* The atom that begins at an element. */
static int atom_at(const pod_trace *trace, int64_t element)
{
    int low = 0;
    for (int high = trace->atom_count; low < high;) {
        int middle = (low + high) / 2;
        if (trace->cuts[middle] < element)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int pod_filled_slots(const pod_trace *trace, const pod_schedule *schedule, int slots)
{
    int64_t elements = schedule->collective.elements, block = schedule->block_elements;
    if (!pod_is_flat(schedule) || block == 0)
        return slots;
    return (int)(elements / block) * trace->atom_count + atom_at(trace, elements % block);
}

static pod_term *terms_of(const tracer *t, int bank, int local, int block)
{
    return t->banks[bank] + (int64_t)local * t->slots + block * t->trace->atom_count;
}

/* The terms of the block in which a part lies. */
static pod_term *block_of(tracer *t, int device, const pod_message_part *part)
{
    if (part->bank != POD_RELAY_BANK)
        return terms_of(t, part->bank, device - t->trace->devices.first, part->block);
    const int key[] = {device, part->origin, part->block};
    void **held = pod_map_slot(t->scratch, &t->relayed, key, sizeof key);
    if (!*held)
        *held = POD_NEW(t->scratch, pod_term, t->trace->atom_count);
    return *held;
}

static pod_term add_node(tracer *t, pod_trace_node node)
{
    if (t->node_count == t->node_capacity) {
        if (t->node_capacity > INT_MAX / 2)
            pod_arena_exhaust(t->scratch);
        t->node_capacity = (int)pod_max(64, 2 * t->node_capacity);
        pod_trace_node *grown = pod_bulk_alloc(t->scratch, t->node_capacity * sizeof node);
        if (t->nodes)
            memcpy(grown, t->nodes, t->node_count * sizeof node);
        pod_bulk_free(t->nodes);
        t->trace->nodes = t->nodes = grown;
    }
    t->nodes[t->node_count] = node;
    return t->node_count++;
}

/* The temporaries are counted as Sethi and Ullman (1970) count registers. Zeros are only padding,
 * which is added only to padding. */
static pod_term add_sum(tracer *t, pod_term left, pod_term right)
{
    if (left == POD_ZERO_TERM || right == POD_ZERO_TERM)
        return POD_ZERO_TERM;
    int for_left = pod_term_temporaries(t->trace, left);
    int for_right = pod_term_temporaries(t->trace, right);
    int temporaries = for_left == for_right ? for_left + 1 : (int)pod_max(for_left, for_right);
    if (temporaries > POD_MOST_TEMPORARIES)
        pod_arena_exhaust(t->scratch);
    return add_node(t, (pod_trace_node){left, right, temporaries});
}

#define FOR_EACH_ATOM(atom, trace, part)                                                           \
    for (int(atom) = atom_at(trace, (part)->first);                                                \
         (trace)->cuts[atom] < (part)->first + (part)->elements; (atom)++)

/* Adds the listed parts, which lie on `device`, to the crossings. */
static void cross(tracer *t, int device, int peer_device, bool is_send)
{
    int64_t element_bytes = pod_dtypes[t->schedule->collective.dtype].bytes;
    pod_crossing *open = NULL;
    for (int i = 0; i < t->lister.parts.count; i++) {
        const pod_message_part *part = &t->lister.parts.items[i];
        if (part->elements == 0)
            continue;
        if (!open || part->elements * element_bytes >= LONG_CROSSING_BYTES)
            POD_PUSH(t->scratch, &t->crossings,
                     (pod_crossing){t->round, peer_device, is_send, t->parcels.count,
                                    .last_round = t->round});
        open = &t->crossings.items[t->crossings.count - 1];
        const pod_term *held = block_of(t, device, part);
        FOR_EACH_ATOM (atom, t->trace, part) {
            pod_term term =
                is_send ? held[atom] : add_node(t, (pod_trace_node){.left = t->parcels.count});
            POD_PUSH(t->scratch, &t->parcels,
                     (pod_parcel){term, atom, t->crossings.count - 1, POD_NOWHERE, open->elements});
            if (!is_send)
                POD_PUSH(t->scratch, &t->carried, term);
            open->parcel_count++;
            open->elements += pod_atom_elements(t->trace, atom);
        }
    }
}

static void carry(tracer *t, int device)
{
    for (int i = 0; i < t->lister.parts.count; i++) {
        const pod_message_part *part = &t->lister.parts.items[i];
        const pod_term *held = block_of(t, device, part);
        FOR_EACH_ATOM (atom, t->trace, part)
            POD_PUSH(t->scratch, &t->carried, held[atom]);
    }
}

static void count_on_links(tracer *t, int device, const pod_message *message)
{
    int64_t elements = 0;
    for (int i = 0; i < t->lister.parts.count; i++)
        elements += t->lister.parts.items[i].elements;
    pod_route_message(&t->router, device, message,
                      pod_packed_bytes(t->schedule->collective.dtype, elements));
    pod_route_count(&t->router, t->link_bytes);
}

static void post(tracer *t, const pod_step *step, int sender, const pod_message *message)
{
    int receiver = message->to_device;
    bool sends = is_local(t, sender), receives = is_local(t, receiver);
    if (!sends && !receives)
        return;
    pod_list_parts(&t->lister, step, message, sends ? sender : receiver, !sends);
    if (sends)
        count_on_links(t, sender, message);
    if (sends && receives)
        carry(t, sender);
    else
        cross(t, sends ? sender : receiver, sends ? receiver : sender, sends);
    if (receives)
        POD_PUSH(t->scratch, &t->deliveries, (delivery){*step, *message});
}

/* Every rank lists the step's messages in this same order, which is also the order of additions. */
static void post_step(tracer *t, const pod_step *step)
{
    const pod_grid *grid = step->channel->grid;
    bool keeps_part = step->stage->action == POD_EXCHANGE && !step->stage->is_whole &&
                      step->index == 0 && !step->phase->listing;
    for (int cell = 0; cell < grid->cell_count; cell++) {
        int device = grid->device_at[cell];
        if (!t->joins[device])
            continue;
        pod_send_list_fill(&t->sends, step, device);
        for (int i = 0; i < t->sends.sent_count; i++)
            post(t, step, device, &t->sends.sent[i]);
        if (keeps_part) { /* The part that a device has for itself changes banks too. */
            int own = pod_grid_position(grid, cell, step->phase->dim);
            post(t, step, device, &(pod_message){.to_device = device, .range = {2 * own, 2, own}});
        }
    }
}

/* All of a round's messages have left before any arrives. */
static void deliver_all(tracer *t)
{
    int next = 0;
    for (int d = 0; d < t->deliveries.count; d++) {
        const delivery *arriving = &t->deliveries.items[d];
        int device = arriving->message.to_device;
        pod_list_parts(&t->lister, &arriving->step, &arriving->message, device, true);
        for (int i = 0; i < t->lister.parts.count; i++) {
            const pod_message_part *part = &t->lister.parts.items[i];
            pod_term *held = block_of(t, device, part);
            FOR_EACH_ATOM (atom, t->trace, part) {
                pod_term term = t->carried.items[next++];
                held[atom] = part->is_added ? add_sum(t, held[atom], term) : term;
            }
        }
    }
    t->deliveries.count = t->carried.count = 0;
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
static bool trace_round(tracer *t, const pod_stage *stage, int number)
{
    bool has_steps = false;
    pod_checkpoint(t->scratch);
    for (int c = 0; c < stage->channels.count; c++) {
        pod_step step;
        if (find_step(stage, &stage->channels.items[c], number, &step)) {
            post_step(t, &step);
            has_steps = true;
        }
    }
    deliver_all(t);
    t->round += has_steps;
    return has_steps;
}

static pod_term *new_bank(const tracer *t)
{
    return POD_NEW(t->scratch, pod_term, (size_t)t->trace->devices.count * t->slots);
}

/* No listed message carries the block of an all-to-all that a device has for itself. */
static void keep_own_blocks(const tracer *t)
{
    for (int local = 0; local < t->trace->devices.count; local++) {
        if (!t->joins[t->trace->devices.first + local])
            continue;
        int block = member_of(t, local) % t->schedule->block_count;
        memcpy(terms_of(t, 1, local, block), terms_of(t, 0, local, block),
               t->trace->atom_count * sizeof(pod_term));
    }
}

static void trace_stage(tracer *t, const pod_stage *stage)
{
    bool exchanges = stage->action == POD_EXCHANGE, is_listed = t->schedule->chunks_per_block > 0;
    if (exchanges) /* A device that no one sends to gets zeros. */
        t->banks[1] = new_bank(t);
    if (exchanges && is_listed)
        keep_own_blocks(t);
    for (int number = 0; trace_round(t, stage, number);)
        number++;
    if (exchanges)
        t->banks[0] = t->banks[is_listed ? 1 : stage->channels.items->phase_count % POD_BANKS];
}

/* An all-gather's operand and a reduce-scatter's result are only the member's own block. */
static pod_term *own_terms(const tracer *t, int local, int slots)
{
    return terms_of(t, 0, local, slots < t->slots ? member_of(t, local) : 0);
}

static void deal_operands(tracer *t)
{
    const pod_trace *trace = t->trace;
    int filled = pod_filled_slots(trace, t->schedule, trace->operand_slots);
    t->banks[0] = new_bank(t);
    for (int local = 0; local < trace->devices.count; local++) {
        if (!t->joins[trace->devices.first + local])
            continue;
        pod_term *held = own_terms(t, local, trace->operand_slots);
        for (int slot = 0; slot < filled; slot++)
            held[slot] = pod_operand_term(trace, local, slot);
    }
}

static void *keep(pod_arena *arena, pod_trace *trace, const void *items, size_t bytes)
{
    void *kept = pod_bulk_alloc(arena, bytes);
    trace->bytes += (int64_t)bytes;
    return items ? memcpy(kept, items, bytes) : kept;
}

/* What comes from another rank twice has two names, so the terms do not show that the members of a
 * group have the same result. A listed all-reduce may add in another order for each member. */
static bool may_skip_comparison(const tracer *t)
{
    pod_collective_kind kind = t->schedule->collective.kind;
    return t->crossings.count > 0 &&
           (kind == POD_ALL_GATHER || kind == POD_BROADCAST ||
            (kind == POD_ALL_REDUCE && t->schedule->chunks_per_block == 0));
}

static void keep_results(pod_arena *arena, const tracer *t)
{
    pod_trace *trace = t->trace;
    const pod_groups *groups = &t->schedule->collective.groups;
    int slots = trace->result_slots, filled = pod_filled_slots(trace, t->schedule, slots);
    int *result_of = keep(arena, trace, NULL, trace->devices.count * sizeof *result_of);
    const pod_term **distinct = POD_NEW(t->scratch, const pod_term *, trace->devices.count);
    int *latest = POD_NEW(t->scratch, int, groups->count); /* counted from 1 */
    for (int local = 0; local < trace->devices.count; local++) {
        int device = trace->devices.first + local;
        result_of[local] = POD_NOWHERE;
        if (!t->joins[device])
            continue;
        const pod_term *held = own_terms(t, local, slots);
        int *in_group = &latest[t->lister.member_index[device] / groups->size];
        if (!*in_group || (!may_skip_comparison(t) &&
                           memcmp(distinct[*in_group - 1], held, filled * sizeof *held) != 0)) {
            distinct[trace->result_count] = held;
            *in_group = ++trace->result_count;
        }
        result_of[local] = *in_group - 1;
    }
    pod_term *results =
        keep(arena, trace, NULL, (size_t)trace->result_count * slots * sizeof *results);
    for (int r = 0; r < trace->result_count; r++)
        for (int slot = 0; slot < slots; slot++)
            results[r * slots + slot] = slot < filled ? distinct[r][slot] : POD_ZERO_TERM;
    trace->results = results;
    trace->result_of = result_of;
}

static void find_homes(const tracer *t, int *home_of)
{
    const pod_trace *trace = t->trace;
    for (int node = 0; node < t->node_count; node++)
        home_of[node] = POD_NOWHERE;
    for (int home = 0; home < trace->result_count * trace->result_slots; home++)
        if (trace->results[home] > 0)
            home_of[trace->results[home]] = home;
    for (int p = 0; p < t->parcels.count; p++)
        if (t->parcels.items[p].term > 0)
            t->parcels.items[p].home = home_of[t->parcels.items[p].term];
}

static void need_until(int *last_round_of, pod_term term, int round)
{
    if (term > 0 && last_round_of[term] < round)
        last_round_of[term] = round;
}

/* A sum is added up only when it is sent, or at the end. What has come stays in its crossing until
 * then, unless it has a home, to which it moves before the next round. */
static void find_last_rounds(const tracer *t, const int *home_of)
{
    int *last_round_of = POD_NEW(t->scratch, int, t->node_count);
    for (int p = 0; p < t->parcels.count; p++)
        need_until(last_round_of, t->parcels.items[p].term,
                   t->crossings.items[t->parcels.items[p].crossing].round);
    for (int n = t->node_count - 1; n > 0; n--) {
        const pod_trace_node *node = &t->nodes[n];
        bool has_home = home_of[n] != POD_NOWHERE;
        if (node->temporaries > 0) {
            need_until(last_round_of, node->left, has_home ? INT_MAX : last_round_of[n]);
            need_until(last_round_of, node->right, has_home ? INT_MAX : last_round_of[n]);
            continue;
        }
        pod_crossing *crossing = &t->crossings.items[t->parcels.items[node->left].crossing];
        crossing->last_round =
            (int)pod_max(crossing->last_round, has_home ? crossing->round + 1 : last_round_of[n]);
    }
}

static void keep_crossings(pod_arena *arena, const tracer *t)
{
    pod_trace *trace = t->trace;
    int *home_of = POD_NEW(t->scratch, int, t->node_count);
    find_homes(t, home_of);
    find_last_rounds(t, home_of);
    trace->crossing_count = t->crossings.count;
    trace->crossings =
        keep(arena, trace, t->crossings.items, t->crossings.count * sizeof(pod_crossing));
    trace->parcels = keep(arena, trace, t->parcels.items, t->parcels.count * sizeof(pod_parcel));
}

static void keep_loads(pod_arena *arena, const tracer *t, int link_count)
{
    POD_LIST(pod_link_bytes) loads = {0};
    for (int link = 0; link < link_count; link++)
        if (t->link_bytes[link] > 0)
            POD_PUSH(t->scratch, &loads, (pod_link_bytes){link, t->link_bytes[link]});
    t->trace->load_count = loads.count;
    t->trace->loads = keep(arena, t->trace, loads.items, loads.count * sizeof *loads.items);
}

static void cut_into_atoms(pod_arena *arena, tracer *t)
{
    const pod_schedule *schedule = t->schedule;
    const pod_collective *collective = &schedule->collective;
    pod_trace *trace = t->trace;
    pod_cuts cuts =
        pod_list_cuts(&t->lister, collective->elements % pod_max(1, schedule->block_elements));
    trace->cuts = keep(arena, trace, cuts.items, cuts.count * sizeof *cuts.items);
    trace->atom_count = cuts.count - 1;
    if ((double)trace->devices.count * schedule->block_count * trace->atom_count >= INT_MAX)
        pod_arena_exhaust(arena);
    t->slots = schedule->block_count * trace->atom_count;
    trace->operand_slots = collective->kind == POD_ALL_GATHER ? trace->atom_count : t->slots;
    trace->result_slots = collective->kind == POD_REDUCE_SCATTER ? trace->atom_count : t->slots;
}

pod_trace *pod_trace_schedule(pod_arena *arena, const pod_network *network,
                              const pod_schedule *schedule, pod_device_range devices,
                              const bool *joins)
{
    pod_trace *trace = pod_bulk_alloc(arena, sizeof *trace);
    *trace = (pod_trace){.devices = devices, .bytes = sizeof *trace};
    pod_arena *scratch = pod_arena_child(arena);
    tracer t = {.scratch = scratch,
                .trace = trace,
                .schedule = schedule,
                .joins = joins,
                .lister = {scratch, schedule,
                           .member_index = pod_groups_index(scratch, &schedule->collective.groups,
                                                            network->device_count)},
                .sends = pod_send_list_make(scratch, network),
                .router = pod_router_make(scratch, pod_network_for(schedule, network)),
                .link_bytes = POD_NEW(scratch, int64_t, network->link_count)};
    add_node(&t, (pod_trace_node){0}); /* No node has the number of POD_ZERO_TERM. */
    cut_into_atoms(arena, &t);
    deal_operands(&t);
    for (int s = 0; s < schedule->stage_count; s++)
        trace_stage(&t, &schedule->stages[s]);
    keep_results(arena, &t);
    if (t.crossings.count > 0)
        keep_crossings(arena, &t);
    keep_loads(arena, &t, network->link_count);
    pod_bulk_move(arena, t.nodes);
    trace->bytes += t.node_capacity * (int64_t)sizeof *t.nodes;
    pod_arena_destroy(scratch);
    return trace;
}
