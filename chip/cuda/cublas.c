/* cuBLAS gives the same bits from run to run on one kind of GPU, if it has one stream and no
 * atomics. It uses none unless it is asked to. */
#include "chip/cuda/cublas.h"

#include "base/text.h"
#include "chip/cuda/gpu.h"
#include "chip/cuda/memory.h"
#include "chip/cuda/pool.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_WITH_BF16 = 80 };

/* One product's kernels share the handle's workspace, so no other's may come between them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pod_cublas cublas;
static pod_cublas_handle handle;

static pod_status start(pod_error *err)
{
    const pod_gpu *gpu = pod_gpu_enter();
    if (gpu->architecture < OLDEST_WITH_BF16)
        return pod_fail(err, POD_ECANNOT,
                        "fast sums need the bf16 tensor cores of compute capability 8.0, which the "
                        "%s lacks; use exact sums",
                        gpu->name);
    POD_TRY(pod_load_cublas(gpu->newest_cuda, &cublas, err));
    pod_cublas_handle made;
    int result = cublas.create(&made);
    if (result == 0)
        result = cublas.set_stream(made, gpu->stream);
    if (result == 0)
        result = cublas.set_math_mode(made, POD_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    if (result != 0)
        return pod_fail(
            err, POD_ECANNOT,
            "cuBLAS cannot start: %s; the GPU may be full, and exact sums need no cuBLAS",
            cublas.error_text(result));
    handle = made;
    return POD_OK;
}

pod_status pod_cublas_start(pod_error *err)
{
    pthread_mutex_lock(&lock);
    pod_status status = handle ? POD_OK : start(err);
    pthread_mutex_unlock(&lock);
    return status;
}

/* cuBLAS reads a row-major matrix as its transpose, so it is asked for rhs' lhs' = result'. */
void pod_cublas_multiply(const pod_cuda_gemm *gemm, const void *lhs, const void *rhs, void *result)
{
    static const float zero = 0, one = 1;
    assert(gemm->dtype == POD_BF16);
    int rows = (int)gemm->rows, columns = (int)gemm->columns, depth = (int)gemm->depth;
    pod_gpu_enter();
    pthread_mutex_lock(&lock);
    int status =
        cublas.gemm(handle, gemm->is_rhs_transposed ? POD_CUBLAS_OP_T : POD_CUBLAS_OP_N,
                    gemm->is_lhs_transposed ? POD_CUBLAS_OP_T : POD_CUBLAS_OP_N, columns, rows,
                    depth, &one, rhs, POD_CUDA_R_16BF, gemm->is_rhs_transposed ? depth : columns,
                    gemm->depth * gemm->columns, lhs, POD_CUDA_R_16BF,
                    gemm->is_lhs_transposed ? rows : depth, gemm->rows * gemm->depth, &zero, result,
                    gemm->result_dtype == POD_BF16 ? POD_CUDA_R_16BF : POD_CUDA_R_32F, columns,
                    gemm->rows * gemm->columns, (int)gemm->batch, POD_CUBLAS_COMPUTE_32F,
                    POD_CUBLAS_GEMM_DEFAULT);
    pthread_mutex_unlock(&lock);
    if (status != 0)
        pod_gpu_fail("multiply with cuBLAS", cublas.error_text(status));
}

static int compare_shapes(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_new(pod_arena *arena, const pod_cuda_gemm *g)
{
    static void *shapes;
    char *shape = strdup(pod_format(
        arena, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d %d %d", g->batch, g->rows,
        g->columns, g->depth, g->result_dtype, g->is_lhs_transposed, g->is_rhs_transposed));
    pthread_mutex_lock(&lock);
    char **kept = shape ? tsearch(shape, &shapes, compare_shapes) : NULL;
    bool is_kept = kept && *kept == shape;
    pthread_mutex_unlock(&lock);
    if (!is_kept)
        free(shape);
    return is_kept; /* NOLINT(clang-analyzer-unix.Malloc) */
}

void pod_cublas_warm_up(pod_arena *arena, const pod_cuda_gemm *gemm)
{
    pod_type zeros = {
        gemm->dtype, 3, {gemm->batch, pod_max(gemm->rows, gemm->columns), gemm->depth}};
    pod_type sums = {gemm->result_dtype, 3, {gemm->batch, gemm->rows, gemm->columns}};
    double bytes = (double)pod_type_bytes(&zeros) + (double)pod_type_bytes(&sums);
    if (!is_new(arena, gemm) || 2 * bytes > pod_gpu_free_bytes())
        return;
    void *operand = pod_device_zeros(arena, &pod_cuda_backend, pod_type_bytes(&zeros));
    void *result = pod_gpu_allocate(arena, pod_type_bytes(&sums));
    pod_cublas_multiply(gemm, operand, operand, result);
    pod_gpu_deallocate(result);
    pod_gpu_deallocate(operand);
    pod_gpu_wait();
}
