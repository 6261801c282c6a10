/* The calls that podsim makes to NVIDIA's driver, to NVRTC and to cuBLAS. They are declared here
 * and loaded at run time, so that podsim builds and runs without CUDA. A row is a field's name, the
 * library's symbol, the result and the parameters. Statuses and enums are ints, and 0 is success.
 */
#ifndef POD_CHIP_CUDA_API_H
#define POD_CHIP_CUDA_API_H

#include "base/status.h"

#include <stddef.h>

typedef unsigned long long pod_cu_address;
typedef struct CUctx_st *pod_cu_context;
typedef struct CUstream_st *pod_cu_stream;
typedef struct CUevent_st *pod_cu_event;
typedef struct CUmod_st *pod_cu_module;
typedef struct CUfunc_st *pod_cu_function;
typedef struct CUmemPoolHandle_st *pod_cu_pool;
typedef struct cublasContext *pod_cublas_handle;
typedef struct _nvrtcProgram *pod_nvrtc_program; /* NOLINT(bugprone-reserved-identifier) */

/* Each is NVIDIA's constant, with POD_ in front. */
enum {
    POD_CUDA_ERROR_OUT_OF_MEMORY = 2,
    POD_CUDA_ERROR_NO_DEVICE = 100,
    POD_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    POD_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    POD_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115,
    POD_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
    POD_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
    POD_CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7,
    POD_CU_STREAM_NON_BLOCKING = 1,
    POD_CU_EVENT_DEFAULT = 0,
    POD_CUDA_R_32F = 0,
    POD_CUDA_R_16BF = 14,
    POD_CUBLAS_OP_N = 0,
    POD_CUBLAS_OP_T = 1,
    POD_CUBLAS_COMPUTE_32F = 68,
    POD_CUBLAS_GEMM_DEFAULT = -1,
    POD_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
};

#define POD_CUDA_DRIVER_CALLS(X)                                                                   \
    X(init, cuInit, int, (unsigned))                                                               \
    X(version, cuDriverGetVersion, int, (int *))                                                   \
    X(error_text, cuGetErrorString, int, (int, const char **))                                     \
    X(device_count, cuDeviceGetCount, int, (int *))                                                \
    X(device, cuDeviceGet, int, (int *, int))                                                      \
    X(device_name, cuDeviceGetName, int, (char *, int, int))                                       \
    X(device_attribute, cuDeviceGetAttribute, int, (int *, int, int))                              \
    X(retain_context, cuDevicePrimaryCtxRetain, int, (pod_cu_context *, int))                      \
    X(set_context, cuCtxSetCurrent, int, (pod_cu_context))                                         \
    X(memory_info, cuMemGetInfo_v2, int, (size_t *, size_t *))                                     \
    X(default_pool, cuDeviceGetDefaultMemPool, int, (pod_cu_pool *, int))                          \
    X(set_pool_attribute, cuMemPoolSetAttribute, int, (pod_cu_pool, int, void *))                  \
    X(pool_attribute, cuMemPoolGetAttribute, int, (pod_cu_pool, int, void *))                      \
    X(trim_pool, cuMemPoolTrimTo, int, (pod_cu_pool, size_t))                                      \
    X(allocate, cuMemAllocAsync, int, (pod_cu_address *, size_t, pod_cu_stream))                   \
    X(deallocate, cuMemFreeAsync, int, (pod_cu_address, pod_cu_stream))                            \
    X(allocate_pinned, cuMemAllocHost_v2, int, (void **, size_t))                                  \
    X(upload, cuMemcpyHtoDAsync_v2, int, (pod_cu_address, const void *, size_t, pod_cu_stream))    \
    X(download, cuMemcpyDtoHAsync_v2, int, (void *, pod_cu_address, size_t, pod_cu_stream))        \
    X(copy, cuMemcpyDtoDAsync_v2, int, (pod_cu_address, pod_cu_address, size_t, pod_cu_stream))    \
    X(fill, cuMemsetD8Async, int, (pod_cu_address, unsigned char, size_t, pod_cu_stream))          \
    X(create_stream, cuStreamCreate, int, (pod_cu_stream *, unsigned))                             \
    X(wait_for_stream, cuStreamSynchronize, int, (pod_cu_stream))                                  \
    X(load_module, cuModuleLoadData, int, (pod_cu_module *, const void *))                         \
    X(find_function, cuModuleGetFunction, int, (pod_cu_function *, pod_cu_module, const char *))   \
    X(launch, cuLaunchKernel, int,                                                                 \
      (pod_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,      \
       pod_cu_stream, void **, void **))                                                           \
    X(create_event, cuEventCreate, int, (pod_cu_event *, unsigned))                                \
    X(record_event, cuEventRecord, int, (pod_cu_event, pod_cu_stream))                             \
    X(wait_for_event, cuEventSynchronize, int, (pod_cu_event))                                     \
    X(elapsed_ms, cuEventElapsedTime, int, (float *, pod_cu_event, pod_cu_event))

#define POD_NVRTC_CALLS(X)                                                                         \
    X(version, nvrtcVersion, int, (int *, int *))                                                  \
    X(error_text, nvrtcGetErrorString, const char *, (int))                                        \
    X(architecture_count, nvrtcGetNumSupportedArchs, int, (int *))                                 \
    X(architectures, nvrtcGetSupportedArchs, int, (int *))                                         \
    X(create, nvrtcCreateProgram, int,                                                             \
      (pod_nvrtc_program *, const char *, const char *, int, const char *const *,                  \
       const char *const *))                                                                       \
    X(compile, nvrtcCompileProgram, int, (pod_nvrtc_program, int, const char *const *))            \
    X(log_bytes, nvrtcGetProgramLogSize, int, (pod_nvrtc_program, size_t *))                       \
    X(log, nvrtcGetProgramLog, int, (pod_nvrtc_program, char *))                                   \
    X(cubin_bytes, nvrtcGetCUBINSize, int, (pod_nvrtc_program, size_t *))                          \
    X(cubin, nvrtcGetCUBIN, int, (pod_nvrtc_program, char *))                                      \
    X(ptx_bytes, nvrtcGetPTXSize, int, (pod_nvrtc_program, size_t *))                              \
    X(ptx, nvrtcGetPTX, int, (pod_nvrtc_program, char *))                                          \
    X(destroy, nvrtcDestroyProgram, int, (pod_nvrtc_program *))

#define POD_CUBLAS_CALLS(X)                                                                        \
    X(create, cublasCreate_v2, int, (pod_cublas_handle *))                                         \
    X(set_stream, cublasSetStream_v2, int, (pod_cublas_handle, pod_cu_stream))                     \
    X(set_math_mode, cublasSetMathMode, int, (pod_cublas_handle, int))                             \
    X(error_text, cublasGetStatusString, const char *, (int))                                      \
    X(gemm, cublasGemmStridedBatchedEx, int,                                                       \
      (pod_cublas_handle, int, int, int, int, int, const void *, const void *, int, int,           \
       long long, const void *, int, int, long long, const void *, void *, int, int, long long,    \
       int, int, int))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define POD_CUDA_FIELD(field, symbol, result, parameters) result(*field) parameters;

typedef struct pod_cuda_driver {
    POD_CUDA_DRIVER_CALLS(POD_CUDA_FIELD)
} pod_cuda_driver;

typedef struct pod_nvrtc {
    POD_NVRTC_CALLS(POD_CUDA_FIELD)
} pod_nvrtc;

typedef struct pod_cublas {
    POD_CUBLAS_CALLS(POD_CUDA_FIELD)
} pod_cublas;

enum { POD_OLDEST_CUDA = 12, POD_NEWEST_CUDA = 13 };

/* Each fails with POD_ECANNOT, and a message that says what to install. The last two take the
 * newest release that is there, up to CUDA `newest`. The libraries stay loaded. */
pod_status pod_load_cuda_driver(pod_cuda_driver *out, pod_error *err);
pod_status pod_load_nvrtc(int newest, pod_nvrtc *out, pod_error *err);
pod_status pod_load_cublas(int newest, pod_cublas *out, pod_error *err);

#endif
