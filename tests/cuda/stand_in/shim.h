/* As much of CUDA C as the kernels need, in host C++. Like NVRTC, it has no system headers. */
#ifndef POD_TESTS_CUDA_SHIM_H
#define POD_TESTS_CUDA_SHIM_H

extern "C" {
#include "kernel.h"
}

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __host__
#define __device__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
/* So all of a module's shared memory lies together, and the stand-in can find it. */
#define __shared__ thread_local

typedef __SIZE_TYPE__ size_t;

#define threadIdx (static_cast<const stand_in_index &>(stand_in_here.thread))
#define blockIdx (static_cast<const stand_in_index &>(stand_in_here.block))
#define blockDim (static_cast<const stand_in_index &>(stand_in_here.block_size))
#define gridDim (static_cast<const stand_in_index &>(stand_in_here.grid_size))
#define __syncthreads() ((void)stand_in_barrier(__LINE__, 0))
#define __syncthreads_count(vote) stand_in_barrier(__LINE__, (vote) != 0)
#define __syncthreads_or(vote) (__syncthreads_count(vote) != 0)
#define __syncthreads_and(vote) (__syncthreads_count(!(vote)) == 0)

#define VECTORS(name, T)                                                                           \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name##2 make_##name##2(T x, T y)                                                        \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##4 make_##name##4(T x, T y, T z, T w)                                              \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
VECTORS(char, signed char)
VECTORS(uchar, unsigned char)
VECTORS(short, short)
VECTORS(ushort, unsigned short)
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
VECTORS(float, float)
VECTORS(double, double)
#undef VECTORS

#include "intrinsics.h"

namespace stand_in
{

template <int... I> struct indices {
};
template <int N, int... I> struct count_to : count_to<N - 1, N - 1, I...> {
};
template <int... I> struct count_to<0, I...> : indices<I...> {
};

template <typename T> constexpr bool is_pointer = false;
template <typename T> constexpr bool is_pointer<T *> = true;

template <typename... P, int... I>
__attribute__((no_sanitize("thread"))) void call(void (*kernel)(P...), void **values, indices<I...>)
{
    kernel(*static_cast<P *>(values[I])...);
}

template <typename F, F *kernel> struct entry;
template <typename... P, void (*kernel)(P...)> struct entry<void(P...), kernel> {
    static constexpr stand_in_parameter parameters[] = {{sizeof(P), is_pointer<P>}..., {0, 0}};
    static void run(void **values)
    {
        call(kernel, values, count_to<sizeof...(P)>());
    }
};

constexpr int most_threads(int threads = 1024, int = 0)
{
    return threads;
}

} // namespace stand_in

#define STAND_IN_EXPORT extern "C" __attribute__((visibility("default")))
#define STAND_IN_KERNEL(name, bounds)                                                              \
    STAND_IN_EXPORT const stand_in_kernel stand_in_kernel_##name = {                               \
        #name, stand_in::entry<decltype(name), name>::run,                                         \
        stand_in::entry<decltype(name), name>::parameters, stand_in::most_threads bounds};

/* A thread's block of thread-local memory is made when it is first used. */
STAND_IN_EXPORT void *stand_in_touch_shared()
{
    static __shared__ char anchor;
    return &anchor;
}

#endif
