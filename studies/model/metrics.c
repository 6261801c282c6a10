#include "studies/model/metrics.h"

#include <math.h>
#include <stdlib.h>

#define SECONDS_PER_HOUR 3600.0
#define HOURS_PER_DAY 24
#define TEMPORARIES "temporaries"

const char *const pod_memory_kinds[POD_MEMORY_KIND_COUNT] = {
    POD_MEMORY_WEIGHTS, POD_MEMORY_OPTIMIZER, POD_MEMORY_GRADIENTS, POD_MEMORY_SAVED,
    POD_MEMORY_CACHE,   POD_MEMORY_LOGITS,    POD_MEMORY_GATHERED,  TEMPORARIES};

static bool is_gathered(const pod_value *shard)
{
    const pod_op *op = shard->op;
    if (op && op->code == POD_OP_COPY)
        return is_gathered(op->operands.items[0]);
    return op && op->code == POD_OP_COLLECTIVE && op->collective->kind == POD_ALL_GATHER;
}

/* A weight that needs no conversion is gathered as it is stored, so both are one whole array. */
static const char *kind_of(const pod_value *shard)
{
    const char *kind = shard->whole && shard->whole->kind ? shard->whole->kind : TEMPORARIES;
    return strcmp(kind, POD_MEMORY_WEIGHTS) == 0 && is_gathered(shard) ? POD_MEMORY_GATHERED : kind;
}

static int64_t bytes_of_kind(const pod_profile *profile, const char *kind)
{
    int64_t bytes = 0;
    for (int i = 0; i < profile->memory.arrays.count; i++) {
        const pod_value *shard = profile->memory.arrays.items[i].value;
        if (strcmp(kind_of(shard), kind) == 0)
            bytes = pod_saturating_add(bytes, pod_type_packed_bytes(&shard->type));
    }
    return pod_saturating_times(bytes, profile->shares);
}

static pod_model_memory measure_memory(const pod_profile *profile)
{
    int64_t live_bytes = pod_saturating_times(profile->memory.heap.live_bytes, profile->shares);
    pod_model_memory memory = {.padding_bytes = live_bytes,
                               .slack_bytes = profile->summary.hbm_peak_bytes - live_bytes};
    for (int k = 0; k < POD_MEMORY_KIND_COUNT; k++) {
        memory.bytes[k] = bytes_of_kind(profile, pod_memory_kinds[k]);
        memory.padding_bytes = pod_max(memory.padding_bytes - memory.bytes[k], 0);
    }
    return memory;
}

/* The parts of a split axis go by the name of the whole axis. */
static const char *name_axes(pod_arena *arena, const pod_mesh *mesh, const pod_axes *axes)
{
    pod_strings names = {0};
    for (int axis = 0; axis < mesh->names.count; axis++)
        if (pod_axes_mask(axes) >> axis & 1)
            pod_strings_include(arena, &names,
                                pod_split(arena, mesh->names.items[axis], ':').items[0]);
    return pod_join(arena, &names, ",");
}

/* This adds an entry if there is none for those axes yet. */
static pod_axis_traffic *traffic_over(pod_arena *arena, pod_axis_traffics *all, const char *over)
{
    for (int i = 0; i < all->count; i++)
        if (strcmp(all->items[i].over, over) == 0)
            return &all->items[i];
    POD_PUSH(arena, all, (pod_axis_traffic){.over = pod_format(arena, "%s", over)});
    return &all->items[all->count - 1];
}

static pod_axis_traffics sum_traffic(pod_arena *arena, const pod_profile *profile)
{
    const pod_executable *executable = profile->executable;
    pod_arena *scratch = pod_arena_child(arena);
    pod_axis_traffics all = {0};
    for (int i = 0; i < executable->collectives.all.count; i++) {
        const pod_collective_instance *instance = executable->collectives.all.items[i];
        const pod_collective_op *op = instance->op->collective;
        const pod_collective_info *info = &profile->collectives[i];
        pod_axis_traffic *sum = traffic_over(
            arena, &all, name_axes(scratch, executable->device_graph->mesh, &op->axes));
        double runs = (double)info->count * pod_event_of(profile, instance->fusion_id)->mean_share;
        sum->kinds |= 1U << op->kind;
        sum->crosses_slices |= instance->use.axes >> POD_AXIS_SLICE & 1;
        sum->bytes += runs * (double)info->bytes;
        sum->time_s += runs * info->alone_s;
        sum->exposed_s += runs * info->exposed_s;
    }
    pod_arena_destroy(scratch);
    return all;
}

static bool carries_weights(pod_arena *arena, const pod_axis_traffic *traffic)
{
    pod_strings names = pod_split(arena, traffic->over, ',');
    return pod_strings_find(&names, "dp") >= 0 || pod_strings_find(&names, "fsdp") >= 0;
}

static int longer_first(const void *a, const void *b)
{
    const pod_axis_traffic *left = a, *right = b;
    if (left->time_s != right->time_s)
        return left->time_s < right->time_s ? 1 : -1;
    return strcmp(left->over, right->over);
}

static pod_axis_traffics measure_communication(pod_arena *arena, const pod_run_config *run,
                                               const pod_profile *profile)
{
    const pod_times *times = &profile->timeline.times;
    double work_s = pod_seconds(times->total_ps - times->activity_ps[POD_WAITING_FOR_NETWORK] -
                                times->activity_ps[POD_WAITING_FOR_HOST] -
                                times->activity_ps[POD_WAITING_FOR_OTHERS]);
    pod_axis_traffics all = sum_traffic(arena, profile);
    for (int i = 0; i < all.count; i++) {
        pod_axis_traffic *traffic = &all.items[i];
        traffic->share_of_work = traffic->time_s / work_s;
        traffic->critical_tokens = run->phase == POD_TRAINING && carries_weights(arena, traffic)
                                       ? pod_step_tokens(run) * traffic->time_s / work_s
                                       : NAN;
    }
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, longer_first);
    return all;
}

/* A checkpoint holds the weights and the optimizer's state, in HBM or offloaded. */
static double state_bytes(const pod_graph *graph)
{
    double bytes = 0;
    for (int i = 0; i < graph->main->arguments.count; i++) {
        const pod_value *argument = graph->main->arguments.items[i];
        const char *kind = argument->whole ? argument->whole->kind : argument->kind;
        if (kind && (!strcmp(kind, POD_MEMORY_WEIGHTS) || !strcmp(kind, POD_MEMORY_OPTIMIZER)))
            bytes += (double)pod_type_packed_bytes(&argument->type);
    }
    return bytes;
}

static pod_training_run training_run(const pod_model_job *job, const pod_profile *profile)
{
    const pod_executable *executable = profile->executable;
    return (pod_training_run){.steps = job->token_budget / pod_step_tokens(&job->run),
                              .step_s = profile->summary.period_s,
                              .state_bytes = state_bytes(executable->graph),
                              .device_state_bytes = state_bytes(executable->device_graph),
                              .slices = executable->topology->hardware.slice.count,
                              .chips = executable->topology->network->chip_count};
}

static pod_model_cost measure_cost(const pod_model_job *job, const pod_profile *profile)
{
    const pod_topology *topology = profile->executable->topology;
    const pod_price_spec *listed = &topology->hardware.price;
    bool is_listed = job->usd_per_chip_hour == 0;
    pod_model_cost cost = {.usd_per_chip_hour =
                               is_listed ? listed->usd_per_chip_hour : job->usd_per_chip_hour,
                           .price_year_month = is_listed ? listed->year_month : 0};
    double token_s = profile->summary.period_s / pod_step_tokens(&job->run);
    if (job->reliability.chip_mtbf_s > 0) {
        pod_training_run run = training_run(job, profile);
        cost.goodput = pod_expect_goodput(&topology->hardware, &run, &job->reliability);
        cost.checkpoint_bytes = run.state_bytes;
        token_s = cost.goodput.wall_s / job->token_budget;
    }
    double token_chip_hours = topology->network->chip_count * token_s / SECONDS_PER_HOUR;
    cost.budget_days = job->token_budget * token_s / SECONDS_PER_HOUR / HOURS_PER_DAY;
    cost.budget_chip_hours = job->token_budget * token_chip_hours;
    if (cost.usd_per_chip_hour > 0) {
        cost.usd_per_million_tokens = 1e6 * token_chip_hours * cost.usd_per_chip_hour;
        cost.budget_usd = cost.budget_chip_hours * cost.usd_per_chip_hour;
    }
    return cost;
}

pod_model_metrics pod_measure_model(pod_arena *arena, const pod_model_job *job,
                                    const pod_model_step *step, const pod_profile *profile)
{
    const pod_topology *topology = profile->executable->topology;
    const pod_summary *summary = &profile->summary;
    int chips = topology->network->chip_count;
    double tokens = pod_step_tokens(&job->run), tokens_per_s = tokens / summary->period_s;
    return (pod_model_metrics){
        .period_s = summary->period_s,
        .tokens = tokens,
        .tokens_per_s = tokens_per_s,
        .tokens_per_s_per_chip = tokens_per_s / chips,
        .tflops_per_s_per_chip = summary->flops / 1e12 / summary->time_s / chips,
        .meets_latency = job->latency_limit_s == 0 || summary->period_s <= job->latency_limit_s,
        .pipelined_layers = step->pipelined_layers,
        .bubble_share = step->bubble_share,
        .memory = measure_memory(profile),
        .communication = measure_communication(arena, &job->run, profile),
        .cost = measure_cost(job, profile)};
}
