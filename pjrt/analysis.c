/* What compiled.cost_analysis() and compiled.memory_analysis() show. Figures are for one device. */
#include "pjrt/executable.h"
#include "program/flops.h"

#define COST(key, value) PJRT_NAMED(key, PJRT_FLOAT, .real = (float)(value), .count = 1)

/* XLA has the first four. */
void pjrt_describe_costs(pjrt_executable *e)
{
    const pod_profile *profile = e->program->profile;
    const pod_summary *summary = &profile->summary;
    const pod_executable *compiled = e->program->executable;
    pod_arithmetic work =
        pod_count_arithmetic(compiled->device_graph->main, compiled->assumed_trips);
    const pjrt_named_value costs[] = {
        COST("flops", work.flops),
        COST("transcendentals", work.transcendentals),
        COST("bytes accessed", pod_hbm_traffic_bytes(&profile->timeline.times)),
        COST("optimal_seconds", summary->time_s),
        COST("time_s", summary->time_s),
        COST("mfu", summary->mfu)};
    e->costs = (pjrt_counted_list){
        POD_COUNT(costs), pod_arena_copy(e->arena, costs, POD_COUNT(costs), sizeof *costs)};
}

static pjrt_error *costs(pjrt_query *q)
{
    q->counted_list = ((const pjrt_executable *)q->self)->costs;
    return NULL;
}

/* An argument that a result takes over counts among the arguments, the results and the aliases. */
typedef struct memory_use {
    int64_t code_bytes, argument_bytes, result_bytes, alias_bytes, temporary_bytes;
} memory_use;

typedef struct memory_args {
    pjrt_head head;
    const pjrt_executable *executable;
    memory_use hbm, host;
    int64_t peak_bytes, total_bytes;
} memory_args;

static memory_use *use_of(memory_args *a, const pod_array_info *array)
{
    return array->memory == POD_MEMORY_DEVICE ? &a->hbm : &a->host;
}

static void split_peak(memory_use *use, int64_t peak_bytes)
{
    use->alias_bytes = pod_min(use->alias_bytes, use->result_bytes);
    use->temporary_bytes =
        pod_max(0, peak_bytes - use->argument_bytes - use->result_bytes + use->alias_bytes);
}

static pjrt_error *memory(memory_args *a)
{
    const pod_script_program *program = a->executable->program;
    const pod_executable *compiled = program->executable;
    const pod_chip_spec *chip = &compiled->topology->hardware.chip;
    memset(&a->hbm, 0, a->head.size - offsetof(memory_args, hbm));
    for (int i = 0; i < pod_executable_argument_count(compiled); i++) {
        const pod_array_info *argument = &compiled->arguments[i];
        int64_t bytes = pod_array_hbm_bytes(chip, &argument->shard, POD_MEMORY_DEVICE);
        use_of(a, argument)->argument_bytes += bytes;
        use_of(a, argument)->alias_bytes += argument->is_donated ? bytes : 0;
    }
    for (int i = 0; i < pod_executable_result_count(compiled); i++)
        use_of(a, &compiled->results[i])->result_bytes +=
            pod_array_hbm_bytes(chip, &compiled->results[i].shard, POD_MEMORY_DEVICE);
    split_peak(&a->hbm, program->profile->memory.peak_bytes);
    split_peak(&a->host, program->profile->summary.offloaded_bytes);
    a->peak_bytes = program->profile->memory.peak_bytes;
    if (PJRT_HAS(a, total_bytes))
        a->total_bytes = a->peak_bytes;
    return NULL;
}

static pjrt_error *code_size(pjrt_query *q)
{
    q->wide_number = 0;
    return NULL;
}

const pjrt_slot pjrt_analysis_slots[] = {
    PJRT_SLOT(45, Executable_SizeOfGeneratedCodeInBytes, code_size),
    PJRT_SLOT(46, Executable_GetCostAnalysis, costs),
    PJRT_SLOT(96, Executable_GetCompiledMemoryStats, memory),
    {0},
};
