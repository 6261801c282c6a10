/* This compiles only if chip/cuda/api.h declares each call as NVIDIA's headers do. */
#include <cuda.h>
#include <nvrtc.h>
#if HAS_CUBLAS
#include <cublas_v2.h>
#endif

#include <string_view>
#include <type_traits>

extern "C" {
#include "chip/cuda/api.h"
}

/* An enum is passed as an int. */
template <typename A, typename B> constexpr bool are_passed_alike()
{
    if constexpr (std::is_same_v<A, B>)
        return true;
    else if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>)
        return are_passed_alike<std::remove_cv_t<std::remove_pointer_t<A>>,
                                std::remove_cv_t<std::remove_pointer_t<B>>>();
    else if constexpr (std::is_enum_v<B>)
        return std::is_same_v<A, int> && sizeof(B) == sizeof(int);
    else
        return false;
}

template <typename R, typename... P, typename S, typename... Q>
constexpr bool matches(R (*)(P...), S (*)(Q...))
{
    return are_passed_alike<R, S>() && (are_passed_alike<P, Q>() && ...);
}

/* cuda.h renames a call whose arguments have changed, and the old symbol keeps the old ones. Of
 * cuEventElapsedTime, only the time at which it reports errors has changed. */
constexpr bool is_current(std::string_view symbol, std::string_view renamed)
{
    return symbol == renamed || symbol == "cuEventElapsedTime";
}

#define TEXT(word) #word
#define MATCHES(field, symbol, result, parameters)                                                 \
    static_assert(matches(static_cast<result(*) parameters>(nullptr), symbol), #symbol);           \
    static_assert(is_current(#symbol, TEXT(symbol)), #symbol);

POD_CUDA_DRIVER_CALLS(MATCHES)
POD_NVRTC_CALLS(MATCHES)
#if HAS_CUBLAS
namespace in_c
{
/* C++ has a second function of this name. */
constexpr cublasStatus_t (*cublasGemmStridedBatchedEx)(
    cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *, const void *,
    cudaDataType, int, long long, const void *, cudaDataType, int, long long, const void *, void *,
    cudaDataType, int, long long, int, cublasComputeType_t,
    cublasGemmAlgo_t) = ::cublasGemmStridedBatchedEx;
POD_CUBLAS_CALLS(MATCHES)
} // namespace in_c
#endif
