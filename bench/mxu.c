/* The MXU's kernels beside oneDNN and OpenBLAS, as a Markdown table.
 *
 * Each side starts from row-major operands and allocates its result, so packing counts. The two
 * take turns and each keeps its best time, which sees through the noise of a shared host. */
#include "chip/mxu.h"
#include "base/units.h"

#include <cblas.h>
#include <dnnl.h>
#include <dnnl_debug.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DNNL_TRY(call)                                                                             \
    do {                                                                                           \
        dnnl_status_t status_ = (call);                                                            \
        if (status_ != dnnl_success)                                                               \
            return pod_fail(err, POD_ECANNOT, "oneDNN: %s", dnnl_status2str(status_));             \
    } while (0)

enum { LEAST_TURNS = 5 };
static const double least_seconds = 0.6;

/* A limit on oneDNN's instructions lasts for a process, so each contest has its own. */
typedef struct contest {
    const char *name, *peer, *kernel;
    pod_dtype dtype;
    dnnl_cpu_isa_t isa;
    bool has_skinny_shapes;
} contest;

static const contest contests[] = {
    {"bf16", "oneDNN", NULL, POD_BF16, dnnl_cpu_isa_avx512_core_bf16, true},
    {"bf16-amx", "oneDNN with AMX", NULL, POD_BF16, dnnl_cpu_isa_all, false},
    {"int8", "oneDNN", NULL, POD_I8, dnnl_cpu_isa_avx512_core_bf16, false},
    {"int8-amx", "oneDNN with AMX", NULL, POD_I8, dnnl_cpu_isa_all, false},
    {"f32", "OpenBLAS", NULL, POD_F32, dnnl_cpu_isa_all, false},
    {"f32-avx2", "oneDNN on AVX2", "avx2", POD_F32, dnnl_cpu_isa_avx2, false},
};

static const pod_dot_size shapes[] = {
    {1, 512, 512, 512},  {1, 1024, 1024, 1024}, {1, 2048, 2048, 2048}, {1, 4096, 4096, 4096},
    {1, 1, 4096, 4096},  {1, 8, 4096, 4096},    {1, 64, 4096, 4096},   {1, 4096, 64, 4096},
    {1, 4096, 4096, 64}, {1, 4096, 4096, 8},    {1, 4096, 4096, 1},
};

typedef struct match {
    const contest *rules;
    pod_dot_size size;
    pod_mxu mxu;
    pod_tensor lhs, rhs;
    pod_type result_type;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t matmul; /* NULL against OpenBLAS */
    dnnl_exec_arg_t args[3];
} match;

static const pod_dot matrix_product = {.contracting = {{1, {1}}, {1, {0}}}};

static pod_status start_onednn(match *game, pod_error *err)
{
    static const dnnl_data_type_t dnnl_types[POD_DTYPE_COUNT] = {
        [POD_BF16] = dnnl_bf16, [POD_F32] = dnnl_f32, [POD_I8] = dnnl_s8, [POD_I32] = dnnl_s32};
    static const int roles[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    pod_tensor arrays[] = {game->lhs, game->rhs, {game->result_type, NULL}};
    dnnl_memory_desc_t layouts[3];
    DNNL_TRY(dnnl_engine_create(&game->engine, dnnl_cpu, 0));
    DNNL_TRY(dnnl_stream_create(&game->stream, game->engine, dnnl_stream_default_flags));
    for (int i = 0; i < 3; i++) {
        DNNL_TRY(dnnl_memory_desc_init_by_tag(&layouts[i], 2, arrays[i].type.dims,
                                              dnnl_types[arrays[i].type.dtype], dnnl_ab));
        game->args[i].arg = roles[i];
        DNNL_TRY(
            dnnl_memory_create(&game->args[i].memory, &layouts[i], game->engine, arrays[i].data));
    }
    dnnl_matmul_desc_t op;
    dnnl_primitive_desc_t choice;
    DNNL_TRY(dnnl_matmul_desc_init(&op, &layouts[0], &layouts[1], NULL, &layouts[2]));
    DNNL_TRY(dnnl_primitive_desc_create(&choice, &op, NULL, game->engine, NULL));
    DNNL_TRY(dnnl_primitive_create(&game->matmul, choice));
    DNNL_TRY(dnnl_primitive_desc_destroy(choice));
    return POD_OK;
}

static void stop_onednn(match *game)
{
    dnnl_primitive_destroy(game->matmul);
    for (int i = 0; i < POD_COUNT(game->args); i++)
        dnnl_memory_destroy(game->args[i].memory);
    dnnl_stream_destroy(game->stream);
    dnnl_engine_destroy(game->engine);
}

static pod_status run_podsim(pod_arena *arena, const match *game, pod_tensor *out, pod_error *err)
{
    (void)err;
    *out = pod_mxu_dot(arena, &game->mxu, &matrix_product, &game->lhs, &game->rhs,
                       game->result_type.dtype);
    return POD_OK;
}

static pod_status run_peer(pod_arena *arena, const match *game, pod_tensor *out, pod_error *err)
{
    *out = pod_tensor_alloc(arena, &game->result_type);
    if (!game->matmul) {
        int m = (int)game->size.rows, k = (int)game->size.depth, n = (int)game->size.columns;
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, game->lhs.data, k,
                    game->rhs.data, n, 0, out->data, n);
        return POD_OK;
    }
    DNNL_TRY(dnnl_memory_set_data_handle(game->args[2].memory, out->data));
    DNNL_TRY(dnnl_primitive_execute(game->matmul, game->stream, POD_COUNT(game->args), game->args));
    DNNL_TRY(dnnl_stream_wait(game->stream));
    return POD_OK;
}

/* A fast wrong answer must not win. */
static pod_status check_agreement(pod_arena *arena, const match *game, pod_error *err)
{
    pod_tensor ours, theirs;
    POD_TRY(run_podsim(arena, game, &ours, err));
    POD_TRY(run_peer(arena, game, &theirs, err));
    for (int64_t i = 0; i < pod_type_elements(&ours.type); i++) {
        double a = pod_load_real(ours.type.dtype, ours.data, i);
        double b = pod_load_real(ours.type.dtype, theirs.data, i);
        if (!(fabs(a - b) < 0.01))
            return pod_fail(err, POD_ECHECK, "podsim gives %g and %s %g", a, game->rules->peer, b);
    }
    pod_tensor_free(&ours);
    pod_tensor_free(&theirs);
    return POD_OK;
}

static pod_status play(pod_arena *arena, void *context, pod_error *err)
{
    match *game = context;
    pod_dot_size size = game->size;
    pod_dtype dtype = game->rules->dtype;
    pod_random random = {1};
    POD_TRY(pod_kernel_find(arena, game->rules->kernel, &game->mxu.kernel, err));
    game->mxu.numerics = dtype == POD_F32 ? POD_NUMERICS_IEEE : POD_NUMERICS_TPU;
    game->lhs = pod_tensor_random(arena, &(pod_type){dtype, 2, {size.rows, size.depth}}, &random);
    game->rhs =
        pod_tensor_random(arena, &(pod_type){dtype, 2, {size.depth, size.columns}}, &random);
    game->result_type =
        (pod_type){dtype == POD_I8 ? POD_I32 : POD_F32, 2, {size.rows, size.columns}};
    omp_set_num_threads(game->mxu.threads);
    if (strcmp(game->rules->peer, "OpenBLAS") == 0)
        openblas_set_num_threads(game->mxu.threads);
    else
        POD_TRY(start_onednn(game, err));
    POD_TRY(check_agreement(arena, game, err));

    double best_s[2] = {INFINITY, INFINITY}, end_s = pod_wall_clock_s() + least_seconds;
    for (int turn = 0; turn < LEAST_TURNS || pod_wall_clock_s() < end_s; turn++)
        for (int side = 0; side < 2; side++) {
            pod_tensor result;
            double start_s = pod_wall_clock_s();
            POD_TRY((side ? run_peer : run_podsim)(arena, game, &result, err));
            best_s[side] = fmin(best_s[side], pod_wall_clock_s() - start_s);
            pod_tensor_free(&result);
        }
    if (game->matmul)
        stop_onednn(game);
    double giga_ops = pod_dot_flops(size) / 1e9;
    printf("| %s | %s | %dx%dx%d | %d | %.0f | %s | %.0f | %.2f |\n", pod_dtypes[dtype].name,
           pod_kernel_name(game->mxu.kernel), (int)size.rows, (int)size.depth, (int)size.columns,
           game->mxu.threads, giga_ops / best_s[0], game->rules->peer, giga_ops / best_s[1],
           best_s[1] / best_s[0]);
    return POD_OK;
}

static pod_status hold(const contest *rules, const pod_dot_size *only, pod_error *err)
{
    DNNL_TRY(dnnl_set_max_cpu_isa(rules->isa));
    if (strstr(rules->name, "amx") && dnnl_get_effective_cpu_isa() != dnnl_cpu_isa_avx512_core_amx)
        return POD_OK;
    int most_threads = omp_get_max_threads();
    for (int threads = 1; threads <= most_threads; threads += (int)pod_max(1, most_threads - 1))
        for (int i = 0; i < (only ? 1 : POD_COUNT(shapes)); i++) {
            match game = {.rules = rules, .size = only ? *only : shapes[i], .mxu.threads = threads};
            bool is_square =
                game.size.rows == game.size.depth && game.size.rows == game.size.columns;
            if (only || is_square || rules->has_skinny_shapes)
                POD_TRY(pod_arena_run(play, &game, err));
        }
    return POD_OK;
}

static bool hold_apart(const contest *rules, const pod_dot_size *only)
{
    pid_t child = fork();
    if (child == 0) {
        pod_error err;
        pod_status status = hold(rules, only, &err);
        if (status != POD_OK)
            fprintf(stderr, "%s: %s\n", rules->name, err.message);
        exit((int)status);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int usage(void)
{
    fprintf(stderr, "usage: mxu [CONTEST [M K N]], where CONTEST is one of:");
    for (int i = 0; i < POD_COUNT(contests); i++)
        fprintf(stderr, " %s", contests[i].name);
    fprintf(stderr, "\n");
    return POD_EINVAL;
}

int main(int argc, char **argv)
{
    int first = 0, end = POD_COUNT(contests);
    if (argc > 1) {
        while (first < end && strcmp(argv[1], contests[first].name) != 0)
            first++;
        if (first == end || (argc != 2 && argc != 5))
            return usage();
        end = first + 1;
    }
    pod_error err;
    pod_dot_size only = {.batch = 1};
    int64_t *lengths[] = {&only.rows, &only.depth, &only.columns};
    for (int i = 2; i < argc; i++)
        if (pod_parse_integer(argv[i], 1, 1 << 20, lengths[i - 2], &err) != POD_OK)
            return usage();

    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("| Type | Kernel | MxKxN | Threads | podsim, GOP/s | Peer | Peer, GOP/s | Ratio |\n"
           "|---|---|---|---|---|---|---|---|\n");
    bool all_held = true;
    for (int i = first; i < end; i++)
        all_held &= hold_apart(&contests[i], argc == 5 ? &only : NULL);
    return !all_held;
}
