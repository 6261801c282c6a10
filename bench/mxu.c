/* The MXU's kernels beside oneDNN and OpenBLAS, as a Markdown table.
 *
 * Each side starts from row-major operands and allocates its result, so packing counts. The two
 * take turns and each keeps its best time, which sees through the noise of a shared host. */
#include "chip/cpu/mxu/mxu.h"
#include "base/magnitude.h"
#include "base/units.h"
#include "bench/apart.h"

#include <cblas.h>
#include <dnnl.h>
#include <dnnl_debug.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>

#define DNNL_TRY(call)                                                                             \
    do {                                                                                           \
        dnnl_status_t status_ = (call);                                                            \
        if (status_ != dnnl_success)                                                               \
            return pod_fail(err, POD_ECANNOT, "oneDNN: %s", dnnl_status2str(status_));             \
    } while (0)

enum { PODSIM, PEER, SIDES };
enum { LEAST_TURNS = 5 };
static const double least_seconds = 1;

static const pod_dot_size shapes[] = {
    {1, 512, 512, 512},  {1, 1024, 1024, 1024}, {1, 2048, 2048, 2048}, {1, 4096, 4096, 4096},
    {1, 1, 4096, 4096},  {1, 8, 4096, 4096},    {1, 64, 4096, 4096},   {1, 4096, 64, 4096},
    {1, 4096, 4096, 64}, {1, 4096, 4096, 8},    {1, 4096, 4096, 1},
};

static const pod_dot_size two_squares[] = {{1, 512, 512, 512}, {1, 4096, 4096, 4096}};

typedef enum peer { ONEDNN = 1, OPENBLAS = 2 } peer;

typedef struct contest {
    const char *name;
    pod_compute_choice choice;
    unsigned peers; /* of which the faster counts */
    pod_dtype dtype;
    dnnl_cpu_isa_t isa; /* the most that oneDNN may use */
    int shape_count;
    const pod_dot_size *shapes;
} contest;

#define ALL_SHAPES POD_COUNT(shapes), shapes
#define TWO_SQUARES POD_COUNT(two_squares), two_squares

static const contest contests[] = {
    {"bf16", {0}, ONEDNN | OPENBLAS, POD_BF16, dnnl_cpu_isa_avx512_core_bf16, ALL_SHAPES},
    {"bf16-amx", {.sums = POD_SUMS_FAST}, ONEDNN, POD_BF16, dnnl_cpu_isa_all, ALL_SHAPES},
    {"int8", {0}, ONEDNN, POD_I8, dnnl_cpu_isa_avx512_core_bf16, TWO_SQUARES},
    {"int8-amx", {0}, ONEDNN, POD_I8, dnnl_cpu_isa_all, TWO_SQUARES},
    {"f32", {0}, OPENBLAS, POD_F32, dnnl_cpu_isa_all, TWO_SQUARES},
    {"f32-avx2", {.kernel = "avx2"}, ONEDNN, POD_F32, dnnl_cpu_isa_avx2, TWO_SQUARES},
};

typedef struct match {
    const contest *rules;
    peer against;
    pod_dot_size size;
    pod_mxu mxu;
    pod_tensor lhs[SIDES], rhs[SIDES];
    pod_type result_type;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t matmul;
    dnnl_exec_arg_t args[3];
    double best_s[SIDES]; /* so far, against any peer */
} match;

static const pod_dot matrix_product = {.contracting = {{1, {1}}, {1, {0}}}};

static pod_status start_onednn(match *game, pod_error *err)
{
    static const dnnl_data_type_t dnnl_types[POD_DTYPE_COUNT] = {
        [POD_BF16] = dnnl_bf16, [POD_F32] = dnnl_f32, [POD_I8] = dnnl_s8, [POD_I32] = dnnl_s32};
    static const int roles[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    pod_tensor arrays[] = {game->lhs[PEER], game->rhs[PEER], {game->result_type, NULL}};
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
    *out = pod_mxu_dot(arena, &game->mxu, &matrix_product, &game->lhs[PODSIM], &game->rhs[PODSIM],
                       game->result_type.dtype);
    return POD_OK;
}

static pod_status run_peer(pod_arena *arena, const match *game, pod_tensor *out, pod_error *err)
{
    *out = pod_tensor_alloc(arena, &game->result_type);
    if (game->against == OPENBLAS) {
        int m = (int)game->size.rows, k = (int)game->size.depth, n = (int)game->size.columns;
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, game->lhs[PEER].data, k,
                    game->rhs[PEER].data, n, 0, out->data, n);
        return POD_OK;
    }
    DNNL_TRY(dnnl_memory_set_data_handle(game->args[2].memory, out->data));
    DNNL_TRY(dnnl_primitive_execute(game->matmul, game->stream, POD_COUNT(game->args), game->args));
    DNNL_TRY(dnnl_stream_wait(game->stream));
    return POD_OK;
}

/* Where the host has no bf16 instructions, oneDNN's fastest way to the same product is in f32. */
static pod_dtype peer_dtype(const contest *rules, peer against)
{
    int needed = dnnl_cpu_isa_avx512_core_bf16;
    bool has_bf16 = against == ONEDNN && ((int)dnnl_get_effective_cpu_isa() & needed) == needed;
    return rules->dtype == POD_BF16 && !has_bf16 ? POD_F32 : rules->dtype;
}

/* OpenBLAS falls back to a slow kernel on a CPU that it does not know, so its choice is shown. */
static const char *peer_name(pod_arena *arena, const contest *rules, peer against)
{
    const char *type = peer_dtype(rules, against) == rules->dtype ? "" : " in f32";
    if (against == OPENBLAS)
        return pod_format(arena, "OpenBLAS (%s)%s", openblas_get_corename(), type);
    const char *isa = rules->isa == dnnl_cpu_isa_all ? " with AMX" : "";
    return pod_format(arena, "oneDNN%s%s", rules->isa == dnnl_cpu_isa_avx2 ? " on AVX2" : isa,
                      type);
}

static void make_operand(pod_arena *arena, const match *game, int64_t rows, int64_t columns,
                         pod_random *random, pod_tensor out[SIDES])
{
    const contest *rules = game->rules;
    out[PODSIM] = pod_tensor_random(arena, &(pod_type){rules->dtype, 2, {rows, columns}}, random);
    /* Without VNNI, oneDNN's sums of products saturate unless the bytes are small. */
    for (int64_t i = 0; rules->dtype == POD_I8 && i < rows * columns; i++)
        ((int8_t *)out[PODSIM].data)[i] /= 2;
    out[PEER] = pod_tensor_convert(arena, &out[PODSIM], peer_dtype(rules, game->against),
                                   POD_NUMERICS_IEEE);
}

static pod_status take_turns(pod_arena *arena, match *game, pod_error *err)
{
    double end_s = pod_wall_clock_s() + least_seconds;
    for (int turn = 0; turn < LEAST_TURNS || pod_wall_clock_s() < end_s; turn++) {
        pod_tensor results[SIDES];
        for (int side = 0; side < SIDES; side++) {
            double start_s = pod_wall_clock_s();
            POD_TRY((side == PEER ? run_peer : run_podsim)(arena, game, &results[side], err));
            game->best_s[side] = fmin(game->best_s[side], pod_wall_clock_s() - start_s);
            if (turn > 0)
                pod_tensor_free(&results[side]);
        }
        /* A fast wrong answer must not win. */
        if (turn == 0 && pod_tensor_difference(&results[PODSIM], &results[PEER]).largest > 0.01)
            return pod_fail(err, POD_ECHECK, "%s: podsim and %s give different results",
                            game->rules->name, peer_name(arena, game->rules, game->against));
    }
    return POD_OK;
}

static pod_status play(pod_arena *arena, void *context, pod_error *err)
{
    match *game = context;
    const contest *rules = game->rules;
    pod_dot_size size = game->size;
    pod_random random = {1};
    make_operand(arena, game, size.rows, size.depth, &random, game->lhs);
    make_operand(arena, game, size.depth, size.columns, &random, game->rhs);
    game->result_type =
        (pod_type){rules->dtype == POD_I8 ? POD_I32 : POD_F32, 2, {size.rows, size.columns}};
    omp_set_num_threads(game->mxu.threads);
    if (game->against == OPENBLAS) {
        openblas_set_num_threads(game->mxu.threads);
        return take_turns(arena, game, err);
    }
    POD_TRY(start_onednn(game, err));
    pod_status status = take_turns(arena, game, err);
    stop_onednn(game);
    return status;
}

static pod_status print_row(pod_arena *arena, match game, const int thread_counts[2],
                            pod_error *err)
{
    const contest *rules = game.rules;
    const char *peers = rules->peers == (ONEDNN | OPENBLAS)
                            ? pod_format(arena, "Faster of %s, %s", peer_name(arena, rules, ONEDNN),
                                         peer_name(arena, rules, OPENBLAS))
                            : peer_name(arena, rules, (peer)rules->peers);
    printf("| %s%s | %s | %s | %d x %d x %d |", pod_dtypes[rules->dtype].name,
           rules->choice.sums == POD_SUMS_FAST ? ", fast sums" : "",
           pod_kernel_name(game.mxu.kernel), peers, (int)game.size.rows, (int)game.size.depth,
           (int)game.size.columns);
    for (int i = 0; i < 2; i++) {
        game.mxu.threads = thread_counts[i];
        game.best_s[PODSIM] = game.best_s[PEER] = INFINITY;
        for (game.against = ONEDNN; game.against <= OPENBLAS; game.against++)
            if (rules->peers & game.against)
                POD_TRY(pod_arena_run(play, &game, err));
        double giga_ops = pod_dot_flops(game.size) / 1e9;
        printf(" %.0f | %.0f | %.2f |", giga_ops / game.best_s[PODSIM],
               giga_ops / game.best_s[PEER], game.best_s[PEER] / game.best_s[PODSIM]);
    }
    printf("\n");
    return POD_OK;
}

static pod_status hold(pod_arena *arena, void *context, pod_error *err)
{
    const contest *rules = context;
    DNNL_TRY(dnnl_set_max_cpu_isa(rules->isa));
    if (strstr(rules->name, "amx") && dnnl_get_effective_cpu_isa() != dnnl_cpu_isa_avx512_core_amx)
        return POD_OK;
    match game = {.rules = rules,
                  .mxu.numerics = rules->dtype == POD_F32 ? POD_NUMERICS_IEEE : POD_NUMERICS_TPU};
    POD_TRY(pod_kernel_choose(arena, &rules->choice, &game.mxu.kernel, err));
    const int thread_counts[] = {1, omp_get_max_threads()};
    for (int i = 0; i < rules->shape_count; i++) {
        game.size = rules->shapes[i];
        POD_TRY(print_row(arena, game, thread_counts, err));
    }
    return POD_OK;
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
    printf("| Type | Kernel | Peer | M x K x N | podsim, 1 thread | Peer | Ratio "
           "| podsim, %d threads | Peer | Ratio |\n|---|---|---|---|---|---|---|---|---|---|\n",
           omp_get_max_threads());
    bool all_held = true;
    for (int i = first; i < end; i++) {
        contest rules = contests[i];
        if (argc == 5) {
            rules.shapes = &only;
            rules.shape_count = 1;
        }
        all_held &= run_apart(hold, &rules);
    }
    return !all_held;
}
