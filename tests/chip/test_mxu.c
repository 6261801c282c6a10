/* The MXU's arithmetic against closed forms. test_kernels.c holds the kernels to one another. */
#include "chip/cpu/mxu/kernels/features.h"
#include "tests/support/check.h"

#include <math.h>

static const pod_dot matrix_product = {.contracting = {{1, {1}}, {1, {0}}}};

static pod_mxu mxu_named(const char *name, int threads, pod_numerics numerics)
{
    pod_mxu mxu = {.threads = threads, .numerics = numerics};
    REQUIRE_OK(pod_kernel_find(arena, name, &mxu.kernel, &err));
    return mxu;
}

static pod_tensor matrix(pod_dtype dtype, int64_t rows, int64_t columns, const double *values)
{
    pod_tensor tensor = pod_tensor_alloc(arena, &(pod_type){dtype, 2, {rows, columns}});
    for (int64_t i = 0; i < rows * columns; i++)
        pod_store_real(dtype, tensor.data, i, values[i]);
    return tensor;
}

/* The f32 inner product of two short vectors. */
static double inner(pod_dtype dtype, pod_precision precision, pod_numerics numerics, int depth,
                    const double *a, const double *b)
{
    pod_mxu mxu = mxu_named(NULL, 1, numerics);
    pod_dot dot = matrix_product;
    dot.precision = precision;
    pod_tensor lhs = matrix(dtype, 1, depth, a), rhs = matrix(dtype, depth, 1, b);
    return pod_load_real(POD_F32, pod_mxu_dot(arena, &mxu, &dot, &lhs, &rhs, POD_F32).data, 0);
}

static double product(pod_precision precision, pod_numerics numerics, double a, double b)
{
    return inner(POD_F32, precision, numerics, 1, &a, &b);
}

static void sums_in_the_order_of_its_numerics(void)
{
    /* A 1 survives only if it comes after the two large terms have cancelled. */
    const double ones[] = {1, 1, 1, 1}, one_even[] = {0x1p30, 0, 1, -0x1p30};
    const double one_odd[] = {0x1p30, 0, -0x1p30, 1};
    CHECK_NEAR(inner(POD_BF16, POD_PRECISION_DEFAULT, POD_NUMERICS_TPU, 4, one_even, ones), 1, 0);
    CHECK_NEAR(inner(POD_BF16, POD_PRECISION_DEFAULT, POD_NUMERICS_TPU, 4, one_odd, ones), 0, 0);
    CHECK_NEAR(inner(POD_F32, POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, 4, one_even, ones), 0, 0);
    CHECK_NEAR(inner(POD_F32, POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, 4, one_odd, ones), 1, 0);
    /* Or if the sum is kept in doubles. */
    CHECK_NEAR(inner(POD_C64, POD_PRECISION_DEFAULT, POD_NUMERICS_TPU, 4, one_even, ones), 1, 0);
    CHECK_NEAR(inner(POD_C64, POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, 4, one_even, ones), 0, 0);
}

static void flushes_only_as_a_tpu(void)
{
    CHECK_NEAR(product(POD_PRECISION_HIGHEST, POD_NUMERICS_TPU, 0x1p-127, 0x1p100), 0, 0);
    CHECK_NEAR(product(POD_PRECISION_HIGHEST, POD_NUMERICS_TPU, 0x1p-64, 0x1p-64), 0, 0);
    /* Were it rounded before it is flushed, this would become the least normal number. */
    CHECK_NEAR(product(POD_PRECISION_DEFAULT, POD_NUMERICS_TPU, 0x1.ffp-127, 0x1p100), 0, 0);
    CHECK_NEAR(product(POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, 0x1p-127, 0x1p100), 0x1p-27, 0);
    CHECK_NEAR(product(POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, 0x1p-64, 0x1p-64), 0x1p-128, 0);
}

static void more_passes_keep_more_terms(void)
{
    double a = 1 + 0x1p-9 + 0x1p-20; /* its three parts */
    CHECK_NEAR(product(POD_PRECISION_DEFAULT, POD_NUMERICS_TPU, a, a), 1, 0);
    CHECK_NEAR(product(POD_PRECISION_HIGH, POD_NUMERICS_TPU, a, a), 1 + 0x1p-8, 0);
    CHECK_NEAR(product(POD_PRECISION_HIGHEST, POD_NUMERICS_TPU, a, a), (float)(a * a), 0);
    CHECK_NEAR(product(POD_PRECISION_DEFAULT, POD_NUMERICS_IEEE, a, a), (float)(a * a), 0);
    CHECK_NEAR(product(POD_PRECISION_HIGHEST, POD_NUMERICS_TPU, -INFINITY, 2), -INFINITY, 0);
}

static double repeated_product(const char *kernel, pod_dtype dtype, int a, int b, int depth,
                               pod_dtype result_dtype)
{
    pod_mxu mxu = mxu_named(kernel, 1, POD_NUMERICS_TPU);
    pod_tensor lhs = pod_tensor_alloc(arena, &(pod_type){dtype, 2, {1, depth}});
    pod_tensor rhs = pod_tensor_alloc(arena, &(pod_type){dtype, 2, {depth, 1}});
    memset(lhs.data, a, depth);
    memset(rhs.data, b, depth);
    pod_tensor result = pod_mxu_dot(arena, &mxu, &matrix_product, &lhs, &rhs, result_dtype);
    return pod_load_real(result_dtype, result.data, 0);
}

static void bytes_sum_exactly_and_wrap(void)
{
    pod_strings names = pod_kernel_names(arena);
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        test_context("%s", name);
        CHECK_EQUAL(repeated_product(name, POD_I8, -128, -128, 4, POD_I32), 65536);
        CHECK_EQUAL(repeated_product(name, POD_I8, -128, -128, 1 << 17, POD_I32), INT32_MIN);
        CHECK_EQUAL(repeated_product(name, POD_U8, 255, 255, 1001, POD_I32), 65090025);
        CHECK_EQUAL(repeated_product(name, POD_I8, 10, 10, 2, POD_I8), 200 - 256);
    }
}

/* 2^24 + 2^16 + 1 is just above a tie of bf16, and on it once rounded to f32. */
static void integer_sums_round_once(void)
{
    enum { DEPTH = 1029 };
    double a[DEPTH] = {1};
    for (int k = 1; k < DEPTH; k++)
        a[k] = -128;
    CHECK_EQUAL(1 + (DEPTH - 1) * 128 * 128, (1 << 24) + (1 << 16) + 1);
    pod_mxu mxu = mxu_named(NULL, 1, POD_NUMERICS_TPU);
    pod_tensor lhs = matrix(POD_I8, 1, DEPTH, a), rhs = matrix(POD_I8, DEPTH, 1, a);
    pod_tensor result = pod_mxu_dot(arena, &mxu, &matrix_product, &lhs, &rhs, POD_BF16);
    CHECK_EQUAL(pod_load_real(POD_BF16, result.data, 0), (1 << 24) + (1 << 17));
}

static uint64_t checksum_of(const char *kernel, int threads, const pod_tensor operands[2],
                            pod_dtype result_dtype)
{
    pod_mxu mxu = mxu_named(kernel, threads, POD_NUMERICS_TPU);
    pod_tensor result =
        pod_mxu_dot(arena, &mxu, &matrix_product, &operands[0], &operands[1], result_dtype);
    return pod_tensor_checksum(&result, 0);
}

/* Large enough for several threads, tasks and blocks of depth, which the reference is too slow for.
 */
static void threads_and_kernels_do_not_show(void)
{
    static const struct {
        pod_dtype dtype, result_dtype;
        int64_t rows, depth, columns;
    } cases[] = {{POD_BF16, POD_F32, 37, 1100, 320}, {POD_BF16, POD_BF16, 80, 560, 330},
                 {POD_F32, POD_BF16, 30, 1030, 301}, {POD_I8, POD_I32, 400, 2100, 20},
                 {POD_BF16, POD_BF16, 3, 200, 4200}, {POD_I32, POD_I32, 70, 40, 70}};
    pod_strings names = pod_kernel_names(arena);
    pod_random random = {8};
    for (int c = 0; c < POD_COUNT(cases); c++) {
        pod_type lhs = {cases[c].dtype, 2, {cases[c].rows, cases[c].depth}};
        pod_type rhs = {cases[c].dtype, 2, {cases[c].depth, cases[c].columns}};
        pod_tensor operands[] = {pod_tensor_random(arena, &lhs, &random),
                                 pod_tensor_random(arena, &rhs, &random)};
        uint64_t want = checksum_of(NULL, 1, operands, cases[c].result_dtype);
        for (int i = 0; i < names.count; i++) {
            test_context("case %d, %s", c, names.items[i]);
            CHECK_EQUAL(checksum_of(names.items[i], 2 + i, operands, cases[c].result_dtype), want);
        }
    }
}

static void finds_kernels_by_name(void)
{
    pod_strings names = pod_kernel_names(arena);
    CHECK(pod_strings_find(&names, pod_kernel_name(mxu_named(NULL, 1, POD_NUMERICS_TPU).kernel)) >=
          0);
    CHECK_TEXT(pod_kernel_name(mxu_named("Scalar", 1, POD_NUMERICS_TPU).kernel), "scalar");
    const pod_kernel *kernel;
    CHECK_FAILS(pod_kernel_find(arena, "scaler", &kernel, &err), POD_EINVAL, "mean 'scalar'");
    const char *foreign = pod_strings_find(&names, "neon") < 0 ? "neon" : "avx2";
    CHECK_FAILS(pod_kernel_find(arena, foreign, &kernel, &err), POD_EINVAL, "cannot run");
}

#if defined(__x86_64__)
enum {
    ZEN_3 = POD_HAS_AVX2,
    ALDER_LAKE = ZEN_3 | POD_HAS_AVXVNNI,
    SKYLAKE = ZEN_3 | POD_HAS_AVX512,
    ICE_LAKE = SKYLAKE | POD_HAS_VNNI,
    ZEN_4 = ICE_LAKE | POD_HAS_AVX512BF16 | POD_HAS_FAST_BF16,
    AMX_REFUSED = ICE_LAKE | POD_HAS_AVX512BF16 | POD_HAS_AVXVNNI,
    SAPPHIRE_RAPIDS = AMX_REFUSED | POD_HAS_AMX
};

static unsigned present, asked;

static bool pretends_to_have(pod_feature feature)
{
    asked |= feature;
    return present & feature;
}

static const pod_kernel *kernel_on(unsigned features, const char *name, pod_sums sums)
{
    present = features;
    asked = 0;
    return pod_kernel_on(pretends_to_have, name, sums);
}

static void the_default_is_the_fastest(void)
{
    static const struct {
        unsigned features;
        pod_dtype packed;
        const char *exact, *fast;
    } hosts[] = {{0, POD_F32, "scalar", "scalar"},
                 {ZEN_3, POD_F32, "avx2", "avx2"},
                 {ALDER_LAKE, POD_F32, "avxvnni", "avxvnni"},
                 {SKYLAKE, POD_F32, "avx512", "avx512"},
                 {ICE_LAKE, POD_F32, "vnni", "vnni"},
                 {ZEN_4, POD_BF16, "avx512bf16", "avx512bf16"},
                 {AMX_REFUSED, POD_F32, "vnni", "vnni"},
                 {SAPPHIRE_RAPIDS, POD_F32, "amxint8", "amxbf16"},
                 {SAPPHIRE_RAPIDS | POD_HAS_FAST_BF16, POD_BF16, "amxint8", "amxbf16"}};
    for (int i = 0; i < POD_COUNT(hosts); i++) {
        test_context("host %d", i);
        const pod_kernel *exact = kernel_on(hosts[i].features, NULL, POD_SUMS_EXACT);
        CHECK_TEXT(exact->name, hosts[i].exact);
        CHECK_EQUAL(exact->bf16->packed, hosts[i].packed);
        CHECK(!exact->has_fast_sums);
        /* A race on a host without the instruction would crash. */
        CHECK_EQUAL(!(asked & POD_HAS_FAST_BF16), !(present & POD_HAS_AVX512BF16));
        CHECK_TEXT(kernel_on(hosts[i].features, NULL, POD_SUMS_FAST)->name, hosts[i].fast);
    }
}

static void a_name_overrules_the_race(void)
{
    CHECK_EQUAL(kernel_on(SAPPHIRE_RAPIDS, "avx512bf16", POD_SUMS_EXACT)->bf16->packed, POD_BF16);
    CHECK(!(asked & (POD_HAS_AMX | POD_HAS_FAST_BF16)));
    CHECK_EQUAL(kernel_on(ZEN_4, "vnni", POD_SUMS_EXACT)->bf16->packed, POD_F32);
    CHECK(kernel_on(ALDER_LAKE, "vnni", POD_SUMS_EXACT)->int8 == &pod_avxvnni_int8);
    CHECK(!kernel_on(SAPPHIRE_RAPIDS, "avx512", POD_SUMS_FAST)->has_fast_sums);
    CHECK(!kernel_on(SAPPHIRE_RAPIDS, "amxbf16", POD_SUMS_EXACT));
    CHECK(!kernel_on(AMX_REFUSED, "amxint8", POD_SUMS_EXACT));
}
#define HOST_TESTS , TEST(the_default_is_the_fastest), TEST(a_name_overrules_the_race)
#else
#define HOST_TESTS
#endif

static const pod_multiplier runners[2];
static double undisturbed_s[2];
static int timings;

/* The host is slow at first, and then at every third timing. */
static double disturbed_s(const pod_multiplier *runner)
{
    timings++;
    return undisturbed_s[runner - runners] * (timings < 8 || timings % 3 == 0 ? 10 : 1);
}

static bool wins(double challenger_s, double holder_s)
{
    undisturbed_s[0] = challenger_s;
    undisturbed_s[1] = holder_s;
    timings = 0;
    return pod_wins_race(&runners[0], &runners[1], disturbed_s);
}

static void a_race_sees_through_noise(void)
{
    CHECK(wins(1, 2));
    CHECK(!wins(110, 70));
    CHECK(wins(1, 1));
    CHECK(!wins(0, 0));
}

TEST_MAIN(TEST(sums_in_the_order_of_its_numerics), TEST(flushes_only_as_a_tpu),
          TEST(more_passes_keep_more_terms), TEST(bytes_sum_exactly_and_wrap),
          TEST(integer_sums_round_once), TEST(threads_and_kernels_do_not_show),
          TEST(finds_kernels_by_name), TEST(a_race_sees_through_noise) HOST_TESTS)
