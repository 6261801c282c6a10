/* Queues the calls of one fusion, for one device. */
#include "chip/cuda/program.h"

#include "chip/cuda/cublas.h"
#include "chip/cuda/memory.h"
#include "chip/cuda/modules.h"
#include "chip/cuda/timing.h"

typedef struct run {
    pod_arena *arena;
    const pod_launch *launch;
    const pod_cuda_fusion *code;
    void **addresses; /* by buffer */
    void **arguments; /* room for those of any call */
    int timing_weight;
    double untimed_flops;
} run;

static pod_status check_on_host(pod_arena *arena, const pod_compute *compute,
                                const pod_launch *launch, pod_error *err)
{
    const pod_cuda_fusion *code = launch->fusion->code;
    pod_arena *scratch = pod_arena_child(arena);
    void **reads = POD_NEW(scratch, void *, code->fusion->reads.count);
    for (int i = 0; i < code->fusion->reads.count; i++)
        reads[i] = pod_gpu_map(scratch, launch->reads[i],
                               pod_type_bytes(&code->fusion->reads.items[i].value->type));
    pod_launch on_host = *launch;
    on_host.fusion = code->on_host;
    on_host.reads = reads;
    pod_compute cpu = {.backend = &pod_cpu_backend, .threads = 1, .numerics = compute->numerics};
    pod_status status = pod_cpu_backend.launch(scratch, &cpu, &on_host, err);
    pod_arena_destroy(scratch);
    return status;
}

static void place_buffers(const run *r)
{
    const pod_launch *launch = r->launch;
    const pod_values *writes = &r->code->fusion->writes;
    for (int i = 0; i < writes->count; i++)
        launch->results[i] =
            i == 0 && launch->is_in_place
                ? launch->reads[launch->fusion->overwritten]
                : pod_gpu_allocate(r->arena, pod_type_bytes(&writes->items[i]->type));
    for (int b = 0; b < r->code->plan.buffers.count; b++) {
        const pod_cuda_buffer *buffer = &r->code->plan.buffers.items[b];
        r->addresses[b] = buffer->kind == POD_CUDA_READ    ? launch->reads[buffer->index]
                          : buffer->kind == POD_CUDA_WRITE ? launch->results[buffer->index]
                                                           : r->code->lives[b].constant;
    }
}

/* Devices share a blank array, so all but the last take new memory for their first update of it. */
static bool needs_no_copy(const run *r)
{
    const pod_launch *launch = r->launch;
    return launch->is_in_place || pod_gpu_is_blank(launch->reads[launch->fusion->overwritten]);
}

static void queue_call(const run *r, int c)
{
    const pod_cuda_call *call = &r->code->plan.calls.items[c];
    const int *buffers = call->buffers.items;
    if (call->is_skipped_in_place && needs_no_copy(r))
        return;
    if (call->gemm) {
        pod_cublas_multiply(call->gemm, r->addresses[buffers[0]], r->addresses[buffers[1]],
                            r->addresses[buffers[2]]);
        return;
    }
    for (int i = 0; i < call->buffers.count; i++)
        r->arguments[i] = &r->addresses[buffers[i]];
    r->arguments[call->buffers.count] = (void *)&r->launch->position;
    pod_cuda_start_kernel(r->code->functions[c], call->blocks, call->kernel->threads, r->arguments);
}

static void run_call(run *r, int c)
{
    const pod_cuda_plan *plan = &r->code->plan;
    const pod_cuda_call *call = &plan->calls.items[c];
    for (int i = 0; i < call->buffers.count; i++) {
        int b = call->buffers.items[i];
        if (!r->addresses[b])
            r->addresses[b] = pod_gpu_allocate(r->arena, plan->buffers.items[b].bytes);
    }
    bool is_timed = call->is_matmul && r->timing_weight > 0;
    if (is_timed)
        pod_timing_begin();
    queue_call(r, c);
    if (is_timed) {
        pod_timing_end(r->launch->counters->meter, r->untimed_flops, r->timing_weight);
        r->untimed_flops = 0;
    }
    for (int i = 0; i < call->buffers.count; i++) {
        int b = call->buffers.items[i];
        if (plan->buffers.items[b].kind == POD_CUDA_TEMPORARY && r->code->lives[b].last_call == c) {
            pod_gpu_deallocate(r->addresses[b]);
            r->addresses[b] = NULL;
        }
    }
}

pod_status pod_cuda_launch(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                           pod_error *err)
{
    const pod_cuda_fusion *code = launch->fusion->code;
    if (code->on_host)
        return check_on_host(arena, compute, launch, err);
    int buffer_count = code->plan.buffers.count;
    void **lists = pod_bulk_alloc(arena, (buffer_count + code->most_arguments) * sizeof *lists);
    bool is_metered = launch->counters->meter && code->matmul_flops > 0;
    run r = {.arena = arena,
             .launch = launch,
             .code = code,
             .addresses = lists,
             .arguments = lists + buffer_count,
             .timing_weight = is_metered ? pod_timing_weight() : 0,
             .untimed_flops = code->matmul_flops};
    place_buffers(&r);
    if (launch->is_in_place || pod_cuda_is_blank(code->fusion))
        pod_gpu_set_blank(launch->results[0], !launch->is_in_place);
    for (int c = 0; c < code->plan.calls.count; c++)
        run_call(&r, c);
    pod_bulk_free(lists);
    pod_gpu_check_job(arena);
    return POD_OK;
}
