#include "chip/cuda/dump.h"

#include "base/map.h"
#include "chip/cuda/nvrtc.h"
#include "chip/cuda/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DUMPED_ARCHITECTURE = 90 }; /* an H100's */

typedef struct listing {
    pod_arena *arena;
    const pod_cuda_planner *planner;
    pod_strings comments, whole; /* without the kernels, and with them */
    POD_LIST(pod_cuda_source) kernels;
    pod_map seen;
} listing;

/* The text may hold a user's, which must not end the comment or continue it. */
static void add_comment(listing *l, int indent, const char *text)
{
    char *line = pod_format(l->arena, "// %*s%s\n", indent, "", text);
    for (char *at = line; at[1]; at++)
        if ((unsigned char)*at < ' ' || *at == '\\')
            *at = '?';
    POD_PUSH(l->arena, &l->comments, line);
    POD_PUSH(l->arena, &l->whole, line);
}

static void add_title(listing *l, int indent, const pod_fusion *fusion)
{
    pod_fusion alone = *fusion;
    alone.regions = NULL;
    const char *line = pod_fusions_format(l->arena, &(pod_fusions){.list = {&alone, 1, 1}}, false);
    const char *location = pod_chief_op(fusion)->location;
    add_comment(l, indent,
                pod_format(l->arena, "%s%s%s", pod_trim(l->arena, line, strlen(line) - 1),
                           location ? " at " : "", location ? location : ""));
}

static const char *name_buffers(pod_arena *arena, const pod_cuda_plan *plan,
                                const pod_cuda_call *call)
{
    static const char *const kinds[] = {[POD_CUDA_READ] = "read",
                                        [POD_CUDA_WRITE] = "write",
                                        [POD_CUDA_CONSTANT] = "constant",
                                        [POD_CUDA_TEMPORARY] = "temporary"};
    pod_strings names = {0};
    for (int i = 0; i < call->buffers.count; i++) {
        int b = call->buffers.items[i];
        const pod_cuda_buffer *buffer = &plan->buffers.items[b];
        bool is_fusions = buffer->kind == POD_CUDA_READ || buffer->kind == POD_CUDA_WRITE;
        POD_PUSH(arena, &names,
                 pod_format(arena, "%s%d", kinds[buffer->kind], is_fusions ? buffer->index : b));
    }
    return pod_join(arena, &names, ", ");
}

/* Keeps the call's kernel too, if it is new. */
static const char *name_callee(listing *l, const pod_cuda_call *call)
{
    const pod_cuda_gemm *gemm = call->gemm;
    if (gemm)
        return pod_format(l->arena,
                          "cublasGemmStridedBatchedEx<batch %" PRId64 ", m %" PRId64 ", n %" PRId64
                          ", k %" PRId64 ", %c%c>",
                          gemm->batch, gemm->rows, gemm->columns, gemm->depth,
                          gemm->is_lhs_transposed ? 'T' : 'N', gemm->is_rhs_transposed ? 'T' : 'N');
    pod_cuda_source source = pod_cuda_source_of(l->arena, call->kernel);
    void **slot = pod_name_slot(l->arena, &l->seen, source.name);
    if (!*slot)
        POD_PUSH(l->arena, &l->kernels, source);
    *slot = l;
    return pod_format(l->arena, "%s<<<%" PRId64 ", %d>>>", source.name, call->blocks,
                      call->kernel->threads);
}

static void add_calls(listing *l, int indent, const pod_fusion *fusion)
{
    pod_cuda_planner planner = *l->planner;
    pod_cuda_plan plan = pod_cuda_plan_fusion(&planner, fusion);
    int first_new = l->kernels.count;
    for (int c = 0; c < plan.calls.count; c++)
        add_comment(l, indent,
                    pod_format(l->arena, "%s(%s)", name_callee(l, &plan.calls.items[c]),
                               name_buffers(l->arena, &plan, &plan.calls.items[c])));
    if (fusion->op->code == POD_OP_COLLECTIVE)
        add_comment(l, indent, "batches of copies and additions; see chip/cuda/device/batch.h");
    for (int i = first_new; i < l->kernels.count; i++)
        POD_PUSH(l->arena, &l->whole, pod_format(l->arena, "%s\n", l->kernels.items[i].text));
}

static void add_block(listing *l, int indent, const pod_fusions *fusions)
{
    for (int i = 0; i < fusions->list.count; i++) {
        const pod_fusion *fusion = &fusions->list.items[i];
        pod_checkpoint(l->arena);
        add_title(l, indent, fusion);
        if (fusion->body)
            add_block(l, indent + 4, fusion->body);
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++) {
            add_comment(l, indent + 2, pod_format(l->arena, "region %d:", r));
            add_block(l, indent + 4, &fusion->regions[r]);
        }
        if (!pod_runs_blocks(fusion->op) && !pod_only_renames(fusion))
            add_calls(l, indent + 4, fusion);
    }
}

const char *pod_cuda_format_source(const pod_cuda_planner *p, const pod_fusions *fusions)
{
    listing l = {.arena = p->arena, .planner = p};
    add_block(&l, 0, fusions);
    return pod_format(p->arena, "%s\n%s",
                      pod_cuda_includes(p->arena, l.kernels.items, l.kernels.count),
                      pod_join(p->arena, &l.whole, ""));
}

static void free_text(void *resource)
{
    free(*(char **)resource);
}

pod_status pod_cuda_format_ptx(const pod_cuda_planner *p, const pod_fusions *fusions,
                               const char **out, pod_error *err)
{
    pod_cuda_compiler compiler;
    POD_TRY(pod_cuda_find_compiler(POD_NEWEST_CUDA, DUMPED_ARCHITECTURE, &compiler, err));
    compiler.gives_cubin = false;
    listing l = {.arena = p->arena, .planner = p};
    add_block(&l, 0, fusions);
    char **ptx = pod_arena_resource(p->arena, sizeof *ptx, free_text);
    POD_TRY(pod_cuda_compile(
        &compiler, pod_cuda_module_text(p->arena, l.kernels.items, l.kernels.count), ptx, err));
    *out = pod_format(p->arena, "%s\n%s", pod_join(p->arena, &l.comments, ""), *ptx);
    return POD_OK;
}

const char *pod_cuda_format_headers(pod_arena *arena)
{
    pod_strings files = {0};
    for (int i = 0; i < pod_cuda_header_count; i++)
        POD_PUSH(
            arena, &files,
            pod_format(arena, "// %s\n%s", pod_cuda_header_paths[i], pod_cuda_header_texts[i]));
    return pod_join(arena, &files, "\n");
}
