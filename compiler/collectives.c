#include "compiler/collectives.h"

#include "base/map.h"
#include "collectives/outline.h"
#include "collectives/table/table.h"
#include "sharding/mesh.h"

#include <math.h>

/* A hash key that equal traffic shares. It leaves out the members, of which a pod has thousands. */
typedef struct traffic_key {
    int64_t kind, dtype, elements, group_count, group_size;
} traffic_key;

typedef struct known_traffic {
    pod_collective in_positions;
    pod_selection selection;
    pod_link_use use;
    int index;
    struct known_traffic *next; /* with the same traffic_key */
} known_traffic;

typedef struct selector {
    pod_arena *arena;
    const pod_network *network;
    const pod_mesh *mesh;
    pod_network_options options;
    pod_collectives *collectives;
    pod_map known; /* from a traffic_key to a list of known_traffic */
} selector;

static bool same_ints(const int *a, const int *b, int count)
{
    return a == b || (a && b && memcmp(a, b, count * sizeof *a) == 0);
}

static traffic_key key_of(const pod_collective *collective)
{
    return (traffic_key){collective->kind, collective->dtype, collective->elements,
                         collective->groups.count, collective->groups.size};
}

static bool is_same_traffic(const pod_collective *a, const pod_collective *b)
{
    return a->kind == b->kind && a->dtype == b->dtype && a->elements == b->elements &&
           a->groups.count == b->groups.count && a->groups.size == b->groups.size &&
           same_ints(a->groups.members, b->groups.members, a->groups.count * a->groups.size) &&
           same_ints(a->targets, b->targets, a->groups.size);
}

/* It counts the elements of the operand with its padding or, for a gather, of the result. */
static pod_collective traffic_of(const pod_op *op)
{
    const pod_collective_op *collective = op->collective;
    pod_type operand = op->operands.items[0]->type;
    if (collective->is_ragged)
        operand.dims[0] = collective->timed_rows;
    int64_t elements = collective->kind == POD_ALL_GATHER ? collective->groups.size : 1;
    for (int d = 0; d < operand.rank; d++)
        elements *= pod_round_up(operand.dims[d], pod_max(collective->split[d], 1));
    if (collective->is_ragged)
        elements = pod_round_up(elements, collective->groups.size);
    return (pod_collective){collective->kind, collective->groups, operand.dtype, elements,
                            collective->targets};
}

typedef struct link_sums {
    pod_link_use use;
    double busiest_ps[POD_AXIS_COUNT];
} link_sums;

static inline void add_link(const selector *s, int link, pod_axis axis, bool is_chips_ici,
                            int64_t bytes, link_sums *sums)
{
    if (is_chips_ici)
        sums->use.ici_bytes_per_device += (double)bytes / s->mesh->device_count;
    sums->use.axes |= 1U << axis;
    double busy_ps = (double)bytes * s->network->links[link].ps_per_byte;
    if (busy_ps > sums->busiest_ps[axis])
        sums->busiest_ps[axis] = busy_ps;
}

/* The chips' ports go first, and apart, since their kinds then take no divisions to tell. */
static link_sums sum_links(const selector *s, const int64_t *bytes)
{
    const pod_network *network = s->network;
    link_sums sums = {0};
    int link = 0;
    while (link < network->first_graph_link)
        for (int port = 0; port < network->port_count; port++, link++)
            if (bytes[link])
                add_link(s, link, pod_port_axis(port), port < POD_DIRECTIONS, bytes[link], &sums);
    for (; link < network->link_count; link++)
        if (bytes[link])
            add_link(s, link, pod_link_axis(network, link), pod_is_chips_ici_link(network, link),
                     bytes[link], &sums);
    return sums;
}

static pod_link_use link_use_of(const selector *s, const pod_network_time *timing)
{
    size_t table_bytes = s->network->link_count * sizeof(int64_t);
    int64_t *bytes = memset(pod_bulk_alloc(s->arena, table_bytes), 0, table_bytes);
    pod_count_link_bytes(timing, 1, bytes);
    link_sums sums = sum_links(s, bytes);
    pod_bulk_free(bytes);
    const double *busiest_ps = sums.busiest_ps;
    int64_t ici_ps = pod_ceil_ps(
        fmax(busiest_ps[POD_AXIS_X], fmax(busiest_ps[POD_AXIS_Y], busiest_ps[POD_AXIS_Z])));
    sums.use.dcn_ps = pod_ceil_ps(busiest_ps[POD_AXIS_SLICE]);
    sums.use.busiest_ps =
        pod_add_ps(pod_add_ps(ici_ps, pod_ceil_ps(busiest_ps[POD_AXIS_CORE])), sums.use.dcn_ps);
    return sums.use;
}

pod_status pod_time_together(pod_arena *arena, const pod_network *network, bool forbids_shortcuts,
                             const pod_schedule *const *schedules, int count, pod_network_time *out,
                             pod_error *err)
{
    pod_timing_limits limits = {forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0};
    POD_TRY(pod_time_schedules(arena, network, schedules, count, limits, out, err));
    if (out->too_large)
        return pod_fail(err, POD_ECANNOT,
                        "this %s is above the limit of %.0e flows to simulate one by one",
                        pod_collective_names[schedules[0]->collective.kind], POD_MOST_FLOWS);
    return POD_OK;
}

static pod_status schedule_by_table(const selector *s, const pod_collective *placed,
                                    known_traffic *traffic, pod_error *err)
{
    pod_selection *selection = &traffic->selection;
    POD_TRY(pod_schedule_of_table(s->arena, s->network, placed, s->options.schedule,
                                  &selection->schedule, err));
    POD_TRY(pod_time_together(s->arena, s->network, true, &selection->schedule, 1,
                              &selection->timing, err));
    if (selection->timing.time_ps == POD_FOREVER_PS)
        return pod_fail(err, POD_EINVAL, "%s takes longer than the limit of 53 days",
                        s->options.schedule->name);
    traffic->use = link_use_of(s, &selection->timing);
    return POD_OK;
}

static pod_status select_anew(const selector *s, const pod_collective *placed,
                              const pod_algorithm *algorithm, known_traffic *traffic,
                              pod_error *err)
{
    pod_selection *selection = &traffic->selection;
    pod_arena *own = pod_arena_child(s->arena);
    POD_TRY(pod_select_routed_schedule(own, s->network, s->options.routing, placed, algorithm,
                                       selection, err));
    if (s->options.forbids_shortcuts)
        POD_TRY(pod_time_together(own, s->network, true, &selection->schedule, 1,
                                  &selection->timing, err));
    traffic->use = link_use_of(s, &selection->timing);
    /* A synthesized schedule's messages may take many megabytes. */
    if (s->options.needs_only_times && pod_can_outline(selection->schedule)) {
        *selection = pod_outline_of(s->arena, selection);
        pod_arena_destroy(own);
    }
    return POD_OK;
}

/* The schedule has won its contest before, so only it is laid out and timed. */
static pod_status fill_in_selection(const selector *s, pod_selection *selection, pod_error *err)
{
    selection->schedule = pod_fill_in_schedule(s->arena, s->network, selection->schedule);
    return pod_time_together(s->arena, s->network, s->options.forbids_shortcuts,
                             &selection->schedule, 1, &selection->timing, err);
}

static pod_status schedule_traffic(const selector *s, known_traffic *traffic, pod_error *err)
{
    pod_collective placed = traffic->in_positions;
    placed.groups = pod_mesh_devices(s->arena, s->mesh, &placed.groups);
    const pod_network_options *options = &s->options;
    if (options->schedule)
        return schedule_by_table(s, &placed, traffic, err);

    const pod_algorithm *algorithm = options->algorithm;
    if (algorithm && !pod_algorithm_does(algorithm, placed.kind))
        algorithm = NULL;
    pod_lookup *lookup = pod_network_lookup(s->arena, s->network, "selection");
    POD_LOOKUP_KEY(lookup, (intptr_t)algorithm, options->forbids_shortcuts, options->routing.detour,
                   options->routing.is_static, s->mesh->device_count);
    pod_key_collective(lookup, &placed);
    bool is_known = pod_lookup_find(lookup);
    pod_status status = is_known ? POD_OK : select_anew(s, &placed, algorithm, traffic, err);
    if (is_known || (status == POD_OK && pod_can_outline(traffic->selection.schedule))) {
        pod_transfer_selection(lookup, s->arena, &placed, &traffic->selection);
        pod_lookup_transfer(lookup, &traffic->use, sizeof traffic->use);
    }
    pod_lookup_end(lookup);
    return is_known && !options->needs_only_times ? fill_in_selection(s, &traffic->selection, err)
                                                  : status;
}

static pod_status schedule_instance(selector *s, pod_collective_instance *instance, pod_error *err)
{
    pod_collective wanted = traffic_of(instance->op);
    traffic_key key = key_of(&wanted);
    void **list = pod_map_slot(s->arena, &s->known, &key, sizeof key);
    known_traffic *known = *list;
    while (known && !is_same_traffic(&known->in_positions, &wanted))
        known = known->next;
    if (!known) {
        known = POD_NEW(s->arena, known_traffic, 1);
        *known = (known_traffic){
            .in_positions = wanted, .index = s->collectives->traffic_count++, .next = *list};
        *list = known;
        POD_TRY(schedule_traffic(s, known, err));
    }
    instance->traffic_index = known->index;
    instance->selection = &known->selection;
    instance->use = known->use;
    return POD_OK;
}

/* A remote copy is scheduled as a collective-permute of its bytes, which is in no block. */
static const pod_op *permute_of(pod_arena *arena, const pod_mesh *mesh, const pod_op *kernel,
                                const pod_remote_copy *copy)
{
    int *positions = POD_NEW(arena, int, mesh->device_count);
    unsigned axes = 0;
    for (int position = 0; position < mesh->device_count; position++) {
        positions[position] = position;
        int target = copy->targets[position];
        for (int axis = 0; target != POD_NO_MEMBER && axis < mesh->names.count; axis++) {
            pod_axes one = {1, {(uint8_t)axis}};
            if (pod_axes_index(mesh, &one, position) != pod_axes_index(mesh, &one, target))
                axes |= 1U << axis;
        }
    }
    pod_collective_op permute = {.kind = POD_PERMUTE,
                                 .groups = {1, mesh->device_count, positions},
                                 .targets = copy->targets,
                                 .axes = pod_axes_of_mask(axes),
                                 .reason =
                                     pod_format(arena, "a remote copy in %s", pod_op_name(kernel))};
    pod_value bytes = {.type = {POD_U8, 1, {copy->bytes}}};
    pod_op op = {.code = POD_OP_COLLECTIVE,
                 .location = kernel->location,
                 .collective = pod_arena_copy(arena, &permute, 1, sizeof permute)};
    POD_PUSH(arena, &op.operands, pod_arena_copy(arena, &bytes, 1, sizeof bytes));
    op.results = op.operands;
    return pod_arena_copy(arena, &op, 1, sizeof op);
}

static void list_remote_copies(pod_arena *arena, const pod_mesh *mesh, const pod_fusion *fusion,
                               pod_collectives *out)
{
    const pod_kernel_call *kernel = fusion->op->kernel;
    for (int i = 0; i < kernel->remote_copies.count; i++) {
        pod_collective_instance *instance = POD_NEW(arena, pod_collective_instance, 1);
        *instance = (pod_collective_instance){
            .op = permute_of(arena, mesh, fusion->op, &kernel->remote_copies.items[i]),
            .fusion_id = fusion->id,
            .kernel_copies = kernel->remote_copies.count};
        POD_PUSH(arena, &out->all, instance);
        POD_PUSH(arena, &out->remote_copies[fusion->id], instance);
    }
}

static void list_instances(pod_arena *arena, const pod_mesh *mesh, const pod_fusions *fusions,
                           bool is_in_kernel, pod_collectives *out)
{
    for (int i = 0; i < fusions->list.count; i++) {
        const pod_fusion *fusion = &fusions->list.items[i];
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            list_instances(arena, mesh, &fusion->regions[r], is_in_kernel, out);
        if (fusion->body)
            list_instances(arena, mesh, fusion->body, true, out);
        if (pod_sends_remotely(fusion->op))
            list_remote_copies(arena, mesh, fusion, out);
        if (fusion->op->code != POD_OP_COLLECTIVE)
            continue;
        pod_collective_instance *instance = POD_NEW(arena, pod_collective_instance, 1);
        *instance = (pod_collective_instance){.op = fusion->op, .fusion_id = fusion->id};
        out->by_result[fusion->op->results.items[0]->id] = instance;
        POD_PUSH(arena, is_in_kernel ? &out->in_kernels : &out->all, instance);
    }
}

pod_status pod_schedule_collectives(pod_arena *arena, const pod_network *network,
                                    const pod_graph *device_graph, const pod_fusions *fusions,
                                    pod_network_options options, pod_collectives *out,
                                    pod_error *err)
{
    *out = (pod_collectives){
        .by_result = POD_NEW(arena, pod_collective_instance *, device_graph->value_count),
        .remote_copies = POD_NEW(arena, pod_collective_instances, fusions->id_count)};
    list_instances(arena, device_graph->mesh, fusions, false, out);
    selector s = {arena, network, device_graph->mesh, options, out, {0}};
    for (int i = 0; i < out->all.count; i++)
        POD_TRY(schedule_instance(&s, out->all.items[i], err));
    for (int i = 0; i < out->in_kernels.count; i++)
        POD_TRY(schedule_instance(&s, out->in_kernels.items[i], err));
    return POD_OK;
}
