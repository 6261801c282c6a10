/* The kernels, and the choice among them. */
#include "chip/cpu/mxu/kernels/features.h"

#include <pthread.h>
#include <strings.h>

/* A smaller dot is over before a race would have begun to pay. */
enum { LEAST_MACS_TO_SETTLE = 1 << 16 };

typedef struct candidate {
    unsigned needs;   /* features, to run at all */
    unsigned prefers; /* and to be the default */
    pod_kernel kernel;
} candidate;

#if defined(__x86_64__)
enum {
    AVX512 = POD_HAS_AVX512,
    VNNI = AVX512 | POD_HAS_VNNI,
    AVX512BF16 = VNNI | POD_HAS_AVX512BF16,
    AVXVNNI = POD_HAS_AVX2 | POD_HAS_AVXVNNI
};
#define ON_AVX512(name_, bf16_, int8_)                                                             \
    .name = (name_), .bf16 = &(bf16_), .f32 = &pod_avx512_f32, .int8 = &(int8_),                   \
    .lines = &pod_avx512_lines
#define ON_AMX .matrix_unit = pod_multiply_on_amx, .tiled_form = pod_amx_form
#define ON_AVX2(name_, int8_)                                                                      \
    .name = (name_), .bf16 = &pod_avx2_f32, .f32 = &pod_avx2_f32, .int8 = &(int8_),                \
    .lines = &pod_avx2_lines
#endif
#define ON_PLAIN_LINES(name_, f32_, int8_)                                                         \
    .name = (name_), .bf16 = &(f32_), .f32 = &(f32_), .int8 = &(int8_), .lines = &pod_scalar_lines

/* Fastest first. Of two with one name, a host gets the first that it can run. */
static const candidate candidates[] = {
#if defined(__x86_64__)
    {VNNI | POD_HAS_AMX,
     0,
     {ON_AVX512("amxbf16", pod_avx512_f32, pod_vnni_int8), ON_AMX, .has_fast_sums = true}},
    {AVX512BF16 | POD_HAS_AMX | POD_HAS_FAST_BF16,
     0,
     {ON_AVX512("amxint8", pod_avx512bf16_bf16, pod_vnni_int8), ON_AMX}},
    {VNNI | POD_HAS_AMX, 0, {ON_AVX512("amxint8", pod_avx512_f32, pod_vnni_int8), ON_AMX}},
    {AVX512BF16, POD_HAS_FAST_BF16, {ON_AVX512("avx512bf16", pod_avx512bf16_bf16, pod_vnni_int8)}},
    {VNNI, 0, {ON_AVX512("vnni", pod_avx512_f32, pod_vnni_int8)}},
    {AVX512, 0, {ON_AVX512("avx512", pod_avx512_f32, pod_avx512_int8)}},
    {AVXVNNI, 0, {ON_AVX2("avxvnni", pod_avxvnni_int8)}},
    {AVXVNNI, 0, {ON_AVX2("vnni", pod_avxvnni_int8)}},
    {POD_HAS_AVX2, 0, {ON_AVX2("avx2", pod_avx2_int8)}},
#elif defined(__aarch64__)
    {0, 0, {ON_PLAIN_LINES("neon", pod_neon_f32, pod_neon_int8)}},
#endif
    {0, 0, {ON_PLAIN_LINES("scalar", pod_scalar_f32, pod_scalar_int8)}},
};

static const char *const names_on_any_host[] = {
    "amxbf16", "amxint8", "avx512bf16", "vnni", "avx512", "avxvnni", "avx2", "neon", "scalar"};

static bool has_all(pod_host_probe *host, unsigned features)
{
    for (unsigned feature = 1; feature <= features; feature *= 2)
        if ((features & feature) && !host((pod_feature)feature))
            return false;
    return true;
}

const pod_kernel *pod_kernel_on(pod_host_probe *host, const char *name, pod_sums sums)
{
    for (const candidate *c = candidates; c < candidates + POD_COUNT(candidates); c++)
        if ((!name || strcasecmp(name, c->kernel.name) == 0) &&
            (sums == POD_SUMS_FAST || !c->kernel.has_fast_sums) &&
            has_all(host, c->needs | (name ? 0 : c->prefers)))
            return &c->kernel;
    return NULL;
}

/* The default is at first the best kernel that costs nothing to find, so that a run without values
 * never pays for finding the fastest. */
static pod_kernel provisional;
static const pod_kernel *fastest;

static bool has_for_free(pod_feature feature)
{
    return feature < POD_HAS_AMX && pod_host_has(feature);
}

static void find_provisional(void)
{
    provisional = *pod_kernel_on(has_for_free, NULL, POD_SUMS_EXACT);
}

static void find_fastest(void)
{
    fastest = pod_kernel_on(pod_host_has, NULL, POD_SUMS_EXACT);
}

const pod_kernel *pod_kernel_for(const pod_kernel *kernel, double macs)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (kernel != &provisional || macs < LEAST_MACS_TO_SETTLE)
        return kernel;
    pthread_once(&once, find_fastest);
    return fastest;
}

static const pod_kernel *default_kernel(pod_sums sums)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (sums == POD_SUMS_FAST && pod_kernel_on(pod_host_has, "amxbf16", sums))
        return pod_kernel_on(pod_host_has, NULL, sums);
    pthread_once(&once, find_provisional);
    return &provisional;
}

pod_strings pod_kernel_names(pod_arena *arena)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(names_on_any_host); i++)
        if (pod_kernel_on(pod_host_has, names_on_any_host[i], POD_SUMS_EXACT))
            POD_PUSH(arena, &names, names_on_any_host[i]);
    return names;
}

pod_status pod_kernel_choose(pod_arena *arena, const pod_compute_choice *choice,
                             const pod_kernel **out, pod_error *err)
{
    const char *name = choice->kernel;
    *out = name ? pod_kernel_on(pod_host_has, name, choice->sums) : default_kernel(choice->sums);
    if (*out || !name)
        return POD_OK;
    if (pod_kernel_on(pod_host_has, name, POD_SUMS_FAST))
        return pod_fail(err, POD_EINVAL, "kernel '%s' adds in its own order; add --sums fast",
                        name);
    pod_strings names = pod_kernel_names(arena);
    for (int i = 0; i < POD_COUNT(names_on_any_host); i++)
        if (strcasecmp(name, names_on_any_host[i]) == 0)
            return pod_fail(err, POD_EINVAL,
                            "this host's CPU cannot run kernel '%s'; use one of %s", name,
                            pod_join(arena, &names, ", "));
    return pod_fail(err, POD_EINVAL, "unknown kernel '%s'; %s", name,
                    pod_suggest(arena, name, &names));
}

pod_status pod_kernel_find(pod_arena *arena, const char *name, const pod_kernel **out,
                           pod_error *err)
{
    return pod_kernel_choose(arena, &(pod_compute_choice){.kernel = name}, out, err);
}

const char *pod_kernel_name(const pod_kernel *kernel)
{
    return pod_kernel_for(kernel, LEAST_MACS_TO_SETTLE)->name;
}

bool pod_kernel_has_fast_sums(const pod_kernel *kernel)
{
    return kernel->has_fast_sums;
}
