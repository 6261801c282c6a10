#include "chip/cuda/program.h"

#include "base/map.h"
#include "chip/cuda/batch.h"
#include "chip/cuda/cublas.h"
#include "chip/cuda/memory.h"
#include "chip/cuda/products/flushing.h"
#include "program/flops.h"

typedef struct preparer {
    pod_arena *arena, *scratch;
    const pod_compute *compute;
    const pod_graph *graph;
    pod_flushing *flushing;
    pod_cuda_requests requests;
    pod_map constants; /* on the GPU, by their place and size on the host */
    POD_LIST(const pod_fusion *) checks;
} preparer;

static pod_cuda_life *find_lives(pod_arena *arena, const pod_cuda_plan *plan)
{
    pod_cuda_life *lives = POD_NEW(arena, pod_cuda_life, plan->buffers.count);
    for (int b = 0; b < plan->buffers.count; b++)
        lives[b].first_call = lives[b].last_call = -1;
    for (int c = 0; c < plan->calls.count; c++)
        for (int i = 0; i < plan->calls.items[c].buffers.count; i++) {
            pod_cuda_life *life = &lives[plan->calls.items[c].buffers.items[i]];
            life->first_call = life->first_call < 0 ? c : life->first_call;
            life->last_call = c;
        }
    return lives;
}

static int64_t scratch_bytes(pod_arena *scratch, const pod_cuda_fusion *code)
{
    int64_t *change = POD_NEW(scratch, int64_t, code->plan.calls.count + 1), held = 0, most = 0;
    for (int b = 0; b < code->plan.buffers.count; b++) {
        const pod_cuda_buffer *buffer = &code->plan.buffers.items[b];
        if (buffer->kind != POD_CUDA_TEMPORARY || code->lives[b].first_call < 0)
            continue;
        change[code->lives[b].first_call] += buffer->bytes;
        change[code->lives[b].last_call + 1] -= buffer->bytes;
    }
    for (int c = 0; c < code->plan.calls.count; c++)
        most = pod_max(most, held += change[c]);
    return most;
}

static void upload_constants(preparer *p, pod_cuda_fusion *code)
{
    for (int b = 0; b < code->plan.buffers.count; b++) {
        const pod_cuda_buffer *buffer = &code->plan.buffers.items[b];
        if (buffer->kind != POD_CUDA_CONSTANT || code->lives[b].first_call < 0)
            continue;
        const uint64_t key[] = {(uintptr_t)buffer->data, buffer->bytes};
        void **uploaded = pod_map_slot(p->scratch, &p->constants, key, sizeof key);
        if (!*uploaded)
            *uploaded = pod_gpu_borrow(p->arena, (void *)buffer->data, buffer->bytes);
        code->lives[b].constant = *uploaded;
    }
}

static void request_kernels(preparer *p, pod_cuda_fusion *code)
{
    code->functions = POD_NEW(p->arena, pod_cu_function, code->plan.calls.count);
    for (int c = 0; c < code->plan.calls.count; c++) {
        const pod_cuda_call *call = &code->plan.calls.items[c];
        code->most_arguments = (int)pod_max(code->most_arguments, call->buffers.count + 1);
        if (call->kernel)
            POD_PUSH(p->scratch, &p->requests,
                     (pod_cuda_request){call->kernel, &code->functions[c]});
        else
            pod_cublas_warm_up(p->scratch, call->gemm);
    }
    /* A collective would otherwise compile its kernels alone, in the middle of a run. */
    pod_cuda_kernel kernels[POD_MOST_COLLECTIVE_KERNELS];
    int count =
        pod_cuda_collective_kernels(p->scratch, p->compute->numerics, code->fusion->op, kernels);
    for (int i = 0; i < count; i++)
        POD_PUSH(p->scratch, &p->requests,
                 (pod_cuda_request){pod_arena_copy(p->scratch, &kernels[i], 1, sizeof *kernels),
                                    POD_NEW(p->scratch, pod_cu_function, 1)});
}

static pod_prepared_fusion prepare(preparer *p, const pod_fusion *fusion,
                                   pod_prepared_fusion *checks)
{
    pod_cuda_planner planner = {.arena = p->arena,
                                .mesh = p->graph->mesh,
                                .numerics = p->compute->numerics,
                                .sums = p->compute->sums,
                                .flushing = p->flushing};
    pod_cuda_fusion *code = POD_NEW(p->arena, pod_cuda_fusion, 1);
    *code = (pod_cuda_fusion){.fusion = fusion};
    if (!pod_only_renames(fusion))
        code->plan = pod_cuda_plan_fusion(&planner, fusion);
    code->lives = find_lives(p->arena, &code->plan);
    code->matmul_flops = pod_matmul_flops(fusion->matmul ? fusion->matmul : fusion->op);
    if (fusion->op->code == POD_OP_CHECK) {
        code->on_host = &checks[p->checks.count];
        POD_PUSH(p->scratch, &p->checks, fusion);
    }
    upload_constants(p, code);
    request_kernels(p, code);
    return (pod_prepared_fusion){.code = code,
                                 .overwritten =
                                     code->plan.calls.count ? code->plan.overwritten : -1,
                                 .scratch_bytes = scratch_bytes(p->scratch, code)};
}

void pod_cuda_prepare(pod_arena *arena, const pod_compute *compute, const pod_graph *graph,
                      const pod_fusion *const *fusions, int count, pod_prepared_fusion *out)
{
    preparer p = {
        .arena = arena, .scratch = pod_arena_child(arena), .compute = compute, .graph = graph};
    if (compute->sums == POD_SUMS_FAST)
        p.flushing = pod_find_flushing(p.scratch, graph->main);
    int check_count = 0;
    for (int i = 0; i < count; i++)
        check_count += fusions[i]->op->code == POD_OP_CHECK;
    pod_prepared_fusion *checks = POD_NEW(arena, pod_prepared_fusion, check_count);
    for (int i = 0; i < count; i++)
        out[i] = prepare(&p, fusions[i], checks);
    pod_cpu_backend.prepare(arena, compute, graph, p.checks.items, p.checks.count, checks);
    pod_cuda_load(arena, compute->threads, p.requests.items, p.requests.count);
    pod_arena_destroy(p.scratch);
}
