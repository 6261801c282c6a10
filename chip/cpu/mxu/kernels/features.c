#define _DEFAULT_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): for syscall */
#include "chip/cpu/mxu/kernels/features.h"

#include <math.h>

enum { HEATS = 12 };

/* Each keeps its best time, which sees through interrupts and through a vector unit that is still
 * waking up. The challenger packs half as many bytes, so it wins a close race. */
bool pod_wins_race(const pod_multiplier *challenger, const pod_multiplier *holder,
                   double (*time_s)(const pod_multiplier *))
{
    double challenger_s = INFINITY, holder_s = INFINITY;
    for (int heat = 0; heat < HEATS; heat++) {
        holder_s = fmin(holder_s, time_s(holder));
        challenger_s = fmin(challenger_s, time_s(challenger));
    }
    /* A clock that is too coarse gives zeros. */
    return challenger_s > 0 && challenger_s < 1.05 * holder_s;
}

#if defined(__x86_64__)
#include <cpuid.h>
#include <pthread.h>
#include <stdalign.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RACE_DEPTH = 96, RACE_TILES = 8 };
/* From CPUID's leaf 7, and from Linux's Documentation/arch/x86/xstate.rst. */
enum { EAX_AVX_VNNI = 1 << 4, EDX_AMX = 1 << 22 | 1 << 24 | 1 << 25 /* bf16, tiles, int8 */ };
enum { REQUEST_XSTATE_PERMISSION = 0x1023, XSTATE_TILE_CONFIG = 17, XSTATE_TILE_DATA = 18 };

static bool has_amx, has_fast_bf16;

/* This takes about 10 microseconds. No multiplier's speed depends on the numbers. */
static double time_tiles(const pod_multiplier *multiplier)
{
    static alignas(64) uint32_t zeros[RACE_DEPTH * POD_TILE_COLUMNS];
    alignas(64) uint32_t sums[POD_TILE_ROWS * POD_TILE_COLUMNS];
    pod_tile tile = {.lhs = (const char *)zeros,
                     .rhs = (const char *)zeros,
                     .sums = sums,
                     .lhs_stride_bytes = RACE_DEPTH * sizeof *zeros,
                     .rhs_stride_bytes = POD_TILE_COLUMNS * sizeof *zeros,
                     .sums_stride = POD_TILE_COLUMNS,
                     .rows = POD_TILE_ROWS,
                     .columns = POD_TILE_COLUMNS,
                     .words = RACE_DEPTH * pod_dtypes[multiplier->packed].bytes / (int)sizeof *sums,
                     .is_tpu = true};
    double start_s = pod_wall_clock_s();
    for (int i = 0; i < RACE_TILES; i++)
        multiplier->multiply(&tile);
    return pod_wall_clock_s() - start_s;
}

static void race(void)
{
    has_fast_bf16 = pod_wins_race(&pod_avx512bf16_bf16, &pod_avx512_f32, time_tiles);
}

static bool system_saves_tiles(void)
{
    unsigned low, high, tiles = 1U << XSTATE_TILE_CONFIG | 1U << XSTATE_TILE_DATA;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & tiles) == tiles;
}

/* Linux ends a process that uses tiles without asking. It refuses if a thread's signal stack is too
 * small for them, and so do old kernels and some sandboxes. A permit holds for all threads. */
static void request_amx(void)
{
    unsigned eax, ebx, ecx, edx;
    has_amx = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & EDX_AMX) == EDX_AMX &&
              system_saves_tiles() &&
              syscall(SYS_arch_prctl, (long)REQUEST_XSTATE_PERMISSION, (long)XSTATE_TILE_DATA) == 0;
}

bool pod_host_has(pod_feature feature)
{
    static pthread_once_t requested = PTHREAD_ONCE_INIT, raced = PTHREAD_ONCE_INIT;
    unsigned eax, ebx, ecx, edx;
    switch (feature) {
    case POD_HAS_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case POD_HAS_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    case POD_HAS_VNNI:
        return __builtin_cpu_supports("avx512vnni");
    case POD_HAS_AVX512BF16:
        return __builtin_cpu_supports("avx512bf16");
    case POD_HAS_AVXVNNI:
        return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & EAX_AVX_VNNI);
    case POD_HAS_AMX:
        pthread_once(&requested, request_amx);
        return has_amx;
    case POD_HAS_FAST_BF16:
        pthread_once(&raced, race);
        return has_fast_bf16;
    }
    return false;
}
#else
bool pod_host_has(pod_feature feature)
{
    (void)feature;
    return false;
}
#endif
