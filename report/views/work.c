#include "report/views/work.h"

#include "base/units.h"
#include "program/flops.h"
#include "report/views/document.h"

enum { MOST_OPERANDS = 3, MOST_FUSED_NAMES = 8 };

const char *const pod_track_names[POD_TRACK_COUNT] = {
    "Loops",     "MXU",     "Vector unit", "SparseCore", "HBM",        "To host",
    "From host", "x links", "y links",     "z links",    "Core links", "Between slices"};

/* Every op of a JAX program starts with the same "jit(step)/". */
static const char *without_entry(const char *name)
{
    const char *end = strncmp(name, "jit(", 4) == 0 ? strstr(name, ")/") : NULL;
    return end ? end + 2 : name;
}

/* "mlp/up/dot_general"                    an op in a JAX scope
 * "layers.mlp_up: dot_general"            an op of a model
 * "all-gather W for mlp/up/dot_general"   a collective for either
 * "tanh at model.py:7:4"                  any other */
static const char *name_of(pod_arena *arena, const pod_fusion *fusion)
{
    const pod_op *op = pod_chief_op(fusion);
    const char *array = fusion->op->results.count ? fusion->op->results.items[0]->name : NULL;
    const char *what = array && !fusion->regions
                           ? pod_format(arena, "%s %s", pod_op_name(op), array)
                           : pod_op_name(op);
    const char *own = op->name ? without_entry(op->name) : NULL;
    bool is_collective = op->code == POD_OP_COLLECTIVE;
    bool is_place = own && op->location && strcmp(own, op->location) == 0; /* as in a model */
    if (own && is_collective && (is_place || strchr(own, '/')))
        return pod_format(arena, "%s for %s", what, own);
    if (is_place && !fusion->regions)
        return pod_format(arena, "%s: %s", own, pod_op_name(op));
    if (is_place || (own && strchr(own, '/')))
        return own;
    /* With no scope, it may be no more than "add". */
    what = own && !is_collective ? own : what;
    return op->location ? pod_format(arena, "%s at %s", what, op->location) : what;
}

static unsigned tracks_of(const pod_work *work)
{
    const pod_op *op = work->fusion->op;
    const pod_times *times = &work->event->times;
    if (work->exchange)
        return work->exchange->use.axes << POD_TRACK_LINKS;
    if (pod_crosses_pcie(op))
        return 1U << (pod_goes_to_host(op) ? POD_TRACK_TO_HOST : POD_TRACK_FROM_HOST);
    unsigned tracks = 1U << (times->padded_flops > 0 ? POD_TRACK_MXU : POD_TRACK_VECTOR);
    tracks |= (unsigned)(times->memory_ps > 0) << POD_TRACK_HBM;
    return tracks | (unsigned)(times->sparse_core_ps > 0) << POD_TRACK_SPARSE_CORE;
}

typedef struct lister {
    pod_arena *arena;
    pod_step_work step;
    /* The most that fusions with no slice of their own have held since the last with one. It counts
     * towards a neighbour, so that no peak is lost. */
    int64_t unclaimed_bytes;
} lister;

static void claim_memory(lister *l, pod_work *work)
{
    work->hbm_bytes = pod_max(work->hbm_bytes, l->unclaimed_bytes);
    l->unclaimed_bytes = 0;
}

static void note_memory(lister *l, const pod_fusion *fusion)
{
    l->unclaimed_bytes = pod_max(
        l->unclaimed_bytes, pod_saturating_times(l->step.profile->memory.held_bytes[fusion->id],
                                                 l->step.profile->shares));
}

static pod_works list_block(lister *l, const pod_fusions *fusions, int64_t pass_ps, int64_t runs);

static void list_regions(lister *l, pod_work *work)
{
    const pod_fusion *fusion = work->fusion;
    for (int r = 0; r < fusion->op->regions.count; r++) {
        const pod_region_time *region = &work->event->regions[r];
        bool is_test = fusion->op->code == POD_OP_WHILE && r == 0;
        if (region->passes == 0)
            continue;
        pod_works inner = list_block(l, &fusion->regions[r], region->pass_ps,
                                     pod_saturating_times(work->runs, region->passes));
        if (is_test) {
            work->test = inner;
        } else {
            work->body = inner;
            work->trips = region->passes;
        }
    }
    work->tracks = 1U << POD_TRACK_FLOW;
    for (int inner = work->index + 1; inner < l->step.all.count; inner++) {
        work->tracks |= l->step.all.items[inner]->tracks;
        work->hbm_bytes = pod_max(work->hbm_bytes, l->step.all.items[inner]->hbm_bytes);
    }
}

static pod_work *add_work(lister *l, const pod_fusion *fusion, int64_t runs)
{
    pod_work *work = POD_NEW(l->arena, pod_work, 1);
    const pod_event *event = pod_event_of(l->step.profile, fusion->id);
    *work = (pod_work){.fusion = fusion,
                       .event = event,
                       .index = l->step.all.count,
                       .name = pod_clip(l->arena, name_of(l->arena, fusion)),
                       .vmem_bytes = event->times.vmem_peak_bytes,
                       .runs = runs};
    POD_PUSH(l->arena, &l->step.all, work);
    if (fusion->op->code == POD_OP_COLLECTIVE)
        work->exchange = pod_instance_of(&l->step.profile->executable->collectives, fusion->op);
    if (fusion->regions)
        list_regions(l, work);
    else
        work->tracks = tracks_of(work);
    return work;
}

static pod_works list_block(lister *l, const pod_fusions *fusions, int64_t pass_ps, int64_t runs)
{
    pod_works works = {.pass_ps = pass_ps};
    for (int t = 0; t < fusions->list.count; t++) {
        const pod_fusion *fusion = &fusions->list.items[t];
        pod_work *work = pod_event_of(l->step.profile, fusion->id)->busy_ps > 0
                             ? add_work(l, fusion, runs)
                             : NULL;
        note_memory(l, fusion);
        if (work)
            POD_PUSH(l->arena, &works.list, work);
        if (work && !fusion->regions)
            claim_memory(l, work);
    }
    if (works.list.count)
        claim_memory(l, l->step.all.items[l->step.all.count - 1]);
    return works;
}

pod_step_work pod_list_work(pod_arena *arena, const pod_profile *profile)
{
    lister l = {.arena = arena, .step.profile = profile};
    l.step.main = list_block(&l, profile->timeline.order, profile->timeline.schedule_ps, 1);
    return l.step;
}

static void put_types(pod_arena *arena, json_object *facts, const char *key,
                      const pod_values *values)
{
    pod_strings types = {0};
    for (int i = 0; i < pod_min(values->count, MOST_OPERANDS + 1); i++)
        POD_PUSH(arena, &types,
                 i == MOST_OPERANDS ? "..." : pod_type_format(arena, &values->items[i]->type));
    if (types.count)
        pod_json_put_text(facts, key, pod_join(arena, &types, ", "));
}

static void put_collective(pod_arena *arena, const pod_profile *profile, const pod_work *work,
                           json_object *facts)
{
    const pod_collective_instance *exchange = work->exchange;
    const pod_collective_op *op = exchange->op->collective;
    const pod_schedule *schedule = exchange->selection->schedule;
    pod_put_clipped(arena, facts, "over",
                    pod_axes_format(arena, profile->executable->device_graph->mesh, &op->axes));
    pod_json_put_integer(facts, "bytes", pod_collective_bytes(&schedule->collective));
    pod_json_put_text(facts, "algorithm", schedule->algorithm);
    pod_json_put_real(facts, "exposed_s", pod_seconds(work->event->exposed_ps));
    pod_put_clipped(arena, facts, "reason", op->reason);
}

/* Attention's backward passes share their matmuls unevenly, and only the cost model knows how. */
double pod_work_flops(const pod_work *work)
{
    const pod_fusion *fusion = work->fusion;
    if (pod_chief_op(fusion)->code == POD_OP_ATTENTION)
        return work->event->times.padded_flops;
    double flops = 0;
    for (int i = 0; i < fusion->ops.count; i++)
        flops += pod_matmul_flops(fusion->ops.items[i]) * (1 - fusion->ops.items[i]->idle_share);
    return flops;
}

static void put_computation(pod_arena *arena, const pod_work *work, json_object *facts)
{
    const pod_fusion *fusion = work->fusion;
    const pod_event *event = work->event;
    pod_strings fused = {0};
    double flops = pod_work_flops(work);
    for (int i = 0; i < fusion->ops.count && fused.count < MOST_FUSED_NAMES; i++)
        pod_strings_include(arena, &fused, pod_op_name(fusion->ops.items[i]));
    if (fused.count > 1)
        pod_json_put_text(facts, "fused", pod_join(arena, &fused, ", "));
    if (flops > 0)
        pod_json_put_real(facts, "flops", flops);
    pod_json_put_real(facts, "hbm_bytes", event->times.hbm_bytes);
    if (event->times.prefetched_bytes > 0)
        pod_json_put_real(facts, "prefetched_bytes", event->times.prefetched_bytes);
    pod_json_put_real(facts, "compute_s", pod_seconds(event->times.activity_ps[POD_COMPUTING]));
    pod_json_put_real(facts, "memory_s", pod_seconds(event->times.memory_ps));
}

json_object *pod_work_facts(pod_arena *arena, const pod_profile *profile, const pod_work *work)
{
    const pod_fusion *fusion = work->fusion;
    const pod_op *op = pod_chief_op(fusion);
    json_object *facts = json_object_new_object();
    pod_json_put_text(facts, "op", pod_op_name(op));
    pod_put_clipped(arena, facts, "location", op->location);
    if (fusion->regions) {
        pod_json_put_integer(facts, "trips", work->trips);
        return facts;
    }
    put_types(arena, facts, "operands", &op->operands);
    put_types(arena, facts, "results", &fusion->writes);
    if (work->exchange)
        put_collective(arena, profile, work, facts);
    else if (pod_crosses_pcie(op))
        pod_json_put_integer(facts, "bytes", pod_pcie_bytes(op));
    else
        put_computation(arena, work, facts);
    return facts;
}

static int64_t pass_link_bytes(const pod_works *works, int link)
{
    int64_t bytes = 0;
    for (int i = 0; i < works->list.count; i++) {
        const pod_work *work = works->list.items[i];
        if (!work->fusion->communicates)
            continue;
        int64_t times = work->exchange ? 1 : work->trips;
        bytes =
            pod_saturating_add(bytes, pod_saturating_times(pod_work_link_bytes(work, link), times));
        bytes = pod_saturating_add(bytes, pass_link_bytes(&work->test, link));
    }
    return bytes;
}

int64_t pod_work_link_bytes(const pod_work *work, int link)
{
    if (!work->exchange)
        return pod_saturating_add(pass_link_bytes(&work->test, link),
                                  pass_link_bytes(&work->body, link));
    const pod_network_time *timing = &work->exchange->selection->timing;
    int64_t bytes = 0;
    for (int i = 0; i < timing->loads.count; i++) {
        const pod_link_load *load = &timing->loads.items[i];
        bytes = pod_saturating_add(bytes, load->class_bytes[pod_link_class(&load->quotient, link)]);
    }
    return bytes;
}
