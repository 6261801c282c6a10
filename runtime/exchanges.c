#include "runtime/exchanges.h"

#include "base/random.h"
#include "program/rewrite.h"
#include "runtime/price_cache.h"
#include "sharding/mesh.h"

/* Collectives that have been priced together. */
typedef struct known_batch {
    int count;
    const pod_schedule **schedules;
    pod_price price;
} known_batch;

typedef struct pod_known_traffic {
    pod_collective in_positions;
    pod_winner winner;
    pod_link_use use;
    POD_LIST(known_batch *) batches; /* in which it comes first */
    int index;                       /* in the list of them all */
    struct pod_known_traffic *next;  /* in its bucket */
} known_traffic;

static bool same_ints(const int *a, const int *b, int count)
{
    return a == b || (a && b && memcmp(a, b, count * sizeof *a) == 0);
}

bool pod_same_traffic(const pod_collective *a, const pod_collective *b)
{
    return a->kind == b->kind && a->dtype == b->dtype && a->elements == b->elements &&
           a->groups.count == b->groups.count && a->groups.size == b->groups.size &&
           same_ints(a->groups.members, b->groups.members, a->groups.count * a->groups.size) &&
           same_ints(a->targets, b->targets, a->groups.size);
}

/* The operand's blocks, padding included, or the gathered result's. */
static pod_collective traffic_of(const pod_op *op)
{
    const pod_collective_op *collective = op->collective;
    const pod_type *operand = &op->operands.items[0]->type;
    int64_t elements = collective->kind == POD_ALL_GATHER ? collective->groups.size : 1;
    for (int d = 0; d < operand->rank; d++)
        elements *= pod_round_up(operand->dims[d], pod_max(collective->split[d], 1));
    return (pod_collective){collective->kind, collective->groups, operand->dtype, elements,
                            collective->targets};
}

static pod_link_use link_use_of(const pod_exchanges *e, const pod_price *price)
{
    const pod_network *network = e->network;
    int64_t *bytes = pod_buffer_alloc(e->arena, network->link_count * sizeof *bytes);
    pod_price_count_bytes(price, 1, memset(bytes, 0, network->link_count * sizeof *bytes));
    pod_link_use use = {0};
    int64_t busiest_by_kind_ps[POD_AXIS_COUNT] = {0};
    for (int link = 0; link < network->link_count; link++) {
        if (bytes[link] == 0)
            continue;
        pod_axis axis = pod_port_axis(link % network->port_count);
        int64_t *busiest_ps = &busiest_by_kind_ps[axis <= POD_AXIS_Z ? POD_AXIS_X : axis];
        if (axis <= POD_AXIS_Z)
            use.ici_bytes_per_device += (double)bytes[link] / network->device_count;
        use.axes |= 1U << axis;
        *busiest_ps = pod_max(*busiest_ps,
                              pod_ceil_ps((double)bytes[link] * network->links[link].ps_per_byte));
    }
    for (int axis = 0; axis < POD_AXIS_COUNT; axis++)
        use.busiest_ps = pod_add_ps(use.busiest_ps, busiest_by_kind_ps[axis]);
    use.dcn_ps = busiest_by_kind_ps[POD_AXIS_SLICE];
    pod_buffer_free(bytes);
    return use;
}

static pod_status price_schedules(const pod_exchanges *e, const pod_schedule *const *schedules,
                                  int count, pod_price *out, pod_error *err)
{
    pod_price_limits limits = {e->options.forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0};
    POD_TRY(pod_price_schedules(e->arena, e->network, schedules, count, limits, out, err));
    if (out->too_large)
        return pod_fail(err, POD_ECANNOT,
                        "this %s is above the limit of %.0e flows to simulate one by one",
                        pod_collective_names[schedules[0]->collective.kind], POD_MOST_FLOWS);
    return POD_OK;
}

static pod_status schedule_traffic(pod_exchanges *e, known_traffic *traffic, pod_error *err)
{
    pod_collective placed = traffic->in_positions;
    placed.groups = pod_mesh_devices(e->arena, e->program->mesh, &placed.groups);

    const pod_algorithm *algorithm = e->options.algorithm;
    if (algorithm && !pod_algorithm_does(algorithm, placed.kind))
        algorithm = NULL;
    pod_winner *winner = &traffic->winner;
    pod_price_cache *cache = e->options.cache;
    if (cache && pod_price_cache_find(cache, e->arena, e->network, &placed, winner, &traffic->use))
        return POD_OK;
    POD_TRY(pod_choose_schedule(e->arena, e->network, &placed, algorithm, winner, err));
    if (e->options.forbids_shortcuts)
        POD_TRY(price_schedules(e, &winner->schedule, 1, &winner->price, err));
    traffic->use = link_use_of(e, &winner->price);
    if (cache)
        pod_price_cache_add(cache, e->arena, winner, traffic->use);
    return POD_OK;
}

/* `buckets` is a hash table with a place for each collective of the program. */
static pod_status plan_exchange(pod_exchanges *e, known_traffic **buckets,
                                pod_exchange_plan *exchange, pod_error *err)
{
    pod_collective wanted = traffic_of(exchange->op);
    known_traffic **known = &buckets[pod_scramble(wanted.elements) % e->all.count];
    while (*known && !pod_same_traffic(&(*known)->in_positions, &wanted))
        known = &(*known)->next;
    if (!*known) {
        *known = POD_NEW(e->arena, known_traffic, 1);
        **known = (known_traffic){.in_positions = wanted, .index = e->known.count};
        POD_PUSH(e->arena, &e->known, *known);
        POD_TRY(schedule_traffic(e, *known, err));
    }
    exchange->traffic = *known;
    exchange->winner = &(*known)->winner;
    exchange->use = (*known)->use;
    return POD_OK;
}

static void list_exchange(pod_op *op, void *context)
{
    pod_exchanges *e = context;
    if (op->code != POD_OP_COLLECTIVE)
        return;
    pod_exchange_plan *exchange = POD_NEW(e->arena, pod_exchange_plan, 1);
    exchange->op = op;
    e->by_result[op->results.items[0]->id] = exchange;
    POD_PUSH(e->arena, &e->all, exchange);
}

pod_status pod_plan_exchanges(pod_arena *arena, const pod_network *network,
                              const pod_graph *program, pod_network_options options,
                              pod_exchanges *out, pod_error *err)
{
    *out = (pod_exchanges){.arena = arena,
                           .network = network,
                           .program = program,
                           .options = options,
                           .by_result = POD_NEW(arena, pod_exchange_plan *, program->value_count)};
    pod_walk(program->main, list_exchange, out);
    known_traffic **buckets = POD_NEW(arena, known_traffic *, out->all.count);
    for (int i = 0; i < out->all.count; i++)
        POD_TRY(plan_exchange(out, buckets, out->all.items[i], err));
    return POD_OK;
}

static bool is_batch_of(const known_batch *known, pod_exchange_plan *const *batch, int count)
{
    bool is_same = known->count == count;
    for (int i = 0; is_same && i < count; i++)
        is_same = known->schedules[i] == batch[i]->winner->schedule;
    return is_same;
}

pod_status pod_price_together(pod_exchanges *exchanges, pod_exchange_plan *const *batch, int count,
                              pod_error *err)
{
    if (count == 1) {
        batch[0]->time_ps = batch[0]->winner->price.time_ps;
        return POD_OK;
    }
    known_traffic *first = batch[0]->traffic;
    int b = 0;
    while (b < first->batches.count && !is_batch_of(first->batches.items[b], batch, count))
        b++;
    if (b == first->batches.count) {
        known_batch *added = POD_NEW(exchanges->arena, known_batch, 1);
        added->count = count;
        added->schedules = POD_NEW(exchanges->arena, const pod_schedule *, count);
        for (int i = 0; i < count; i++)
            added->schedules[i] = batch[i]->winner->schedule;
        POD_TRY(price_schedules(exchanges, added->schedules, count, &added->price, err));
        POD_PUSH(exchanges->arena, &first->batches, added);
    }
    for (int i = 0; i < count; i++)
        batch[i]->time_ps = first->batches.items[b]->price.ends_ps[i];
    return POD_OK;
}

int64_t *pod_priced_link_bytes(pod_arena *arena, const pod_exchanges *exchanges)
{
    int64_t *link_bytes = POD_NEW(arena, int64_t, exchanges->network->link_count);
    int64_t *runs = POD_NEW(arena, int64_t, exchanges->known.count);
    for (int i = 0; i < exchanges->all.count; i++) {
        int index = exchanges->all.items[i]->traffic->index;
        runs[index] = pod_saturating_add(runs[index], exchanges->all.items[i]->runs);
    }
    for (int i = 0; i < exchanges->known.count; i++)
        pod_price_count_bytes(&exchanges->known.items[i]->winner.price, runs[i], link_bytes);
    return link_bytes;
}
