/* The AMX kernel's own source, with its instructions emulated, against the plain reference. A host
 * that has AMX runs the same dots on it too. */
#include "chip/cpu/mxu/kernels/features.h"

#if defined(__x86_64__)
#include "tests/chip/reference.h"
#include "tests/chip/trials.h"

#pragma GCC diagnostic ignored "-Wpsabi" /* the wide vectors never leave this file */
#include "tests/chip/emulated_x86.h"

#define pod_amx_configure emulated_configure
#define pod_amx_release emulated_release
#define pod_amx_pack emulated_pack
#define pod_amx_multiply_strip emulated_multiply_strip
#define pod_multiply_on_amx emulated_matrix_unit
#define pod_amx_form emulated_form
pod_matrix_unit emulated_matrix_unit;
pod_tiled_form emulated_form;
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "chip/cpu/mxu/amx/blocked.c"
#include "chip/cpu/mxu/amx/multiply.c"
#include "chip/cpu/mxu/amx/pack.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "tests/support/check.h" /* last, since its globals have the names of parameters above */

static int unit_dots;

static void counted_matrix_unit(pod_arena *scratch, const pod_mxu *mxu, const pod_product *product,
                                pod_precision precision)
{
    unit_dots++;
    emulated_matrix_unit(scratch, mxu, product, precision);
    CHECK(!amx.is_configured);
}

static const pod_kernel *emulated_kernel(bool has_fast_sums)
{
    static pod_kernel kernel;
    kernel = *pod_kernel_on(pod_host_has, "avx2", POD_SUMS_EXACT);
    kernel.name = "emulated AMX";
    kernel.matrix_unit = counted_matrix_unit;
    kernel.tiled_form = emulated_form;
    kernel.has_fast_sums = has_fast_sums;
    return &kernel;
}

static pod_tensor product_on(const pod_kernel *kernel, int threads, const trial *it,
                             const pod_tensor operands[2])
{
    pod_mxu mxu = {.kernel = kernel, .threads = threads, .numerics = it->numerics};
    return pod_mxu_dot(arena, &mxu, &it->dot, &operands[0], &operands[1], it->result_dtype);
}

static pod_tensor packed_product_on(const pod_kernel *kernel, int threads, const trial *it,
                                    const pod_tensor operands[2], const pod_type *result)
{
    pod_mxu mxu = {.kernel = kernel, .threads = threads, .numerics = it->numerics};
    pod_packed_weight *weight = pod_mxu_pack(arena, &mxu, &it->dot, &it->types[0], &operands[1]);
    pod_tensor got = pod_mxu_dot_packed(arena, &mxu, &it->dot, &operands[0], weight, result);
    pod_bulk_free(weight);
    return got;
}

static void check_bits(pod_sums sums, int threads, const trial *it, const pod_tensor operands[2],
                       const pod_tensor *want)
{
    bool is_fast = sums == POD_SUMS_FAST;
    const pod_kernel *kernels[] = {
        emulated_kernel(is_fast),
        pod_kernel_on(pod_host_has, is_fast ? "amxbf16" : "amxint8", sums)};
    /* Intel does not say whether the unit flushes a sum before it rounds it, or after. */
    int count = kernels[1] && !(is_fast && it->fill == UNDERFLOWING) ? 2 : 1;
    for (int i = 0; i < count; i++) {
        test_context("%s * %s -> %s on %s", pod_type_format(arena, &it->types[0]),
                     pod_type_format(arena, &it->types[1]), pod_type_format(arena, &want->type),
                     kernels[i]->name);
        pod_tensor got = product_on(kernels[i], threads, it, operands);
        CHECK(memcmp(got.data, want->data, pod_type_bytes(&want->type)) == 0);
        pod_tensor_free(&got);
        got = packed_product_on(kernels[i], threads, it, operands, &want->type);
        CHECK(memcmp(got.data, want->data, pod_type_bytes(&want->type)) == 0);
        pod_tensor_free(&got);
    }
}

static void check_trial(pod_random *random, pod_sums sums, const trial *it)
{
    pod_tensor operands[2];
    for (int side = 0; side < 2; side++)
        operands[side] = random_operand(arena, random, &it->types[side], it->fill);
    pod_tensor want = reference_dot_with(sums, arena, &it->dot, &operands[0], &operands[1],
                                         it->result_dtype, it->numerics);
    check_bits(sums, 1, it, operands, &want);
}

/* 2^24 + 1 is a tie, and rounds back to 2^24. So ones count only if they meet each other first. */
static void fast_sums_add_two_chains_a_step(void)
{
    static const struct {
        int ones[2];
        float sum;
    } cases[] = {{{1, 3}, 0x1p24F + 2}, {{2, 4}, 0x1p24F},       {{1, 31}, 0x1p24F + 2},
                 {{31, 33}, 0x1p24F},   {{32, 63}, 0x1p24F + 2}, {{63, 64}, 0x1p24F}};
    trial it = {.dot.contracting = {{1, {0}}, {1, {0}}},
                .types = {{POD_BF16, 1, {65}}, {POD_BF16, 1, {65}}},
                .result_dtype = POD_F32};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        pod_tensor terms = pod_tensor_zeros(arena, &it.types[0]);
        pod_store_real(POD_BF16, terms.data, 0, 0x1p12);
        pod_store_real(POD_BF16, terms.data, cases[i].ones[0], 1);
        pod_store_real(POD_BF16, terms.data, cases[i].ones[1], 1);
        float sum = cases[i].sum;
        check_bits(POD_SUMS_FAST, 1, &it, (pod_tensor[]){terms, terms},
                   &(pod_tensor){{.dtype = POD_F32}, &sum});
    }
}

static void ragged_tiles_match_the_reference(void)
{
    pod_random random = {19};
    for (int i = 0; i < 160; i++) {
        int size[3];
        for (int d = 0; d < 3; d++) /* one side is short, to save the reference's time */
            size[d] = 1 + pod_random_below(&random, d == i % 3 ? 4 : 70);
        trial it = random_arithmetic(&random, i % 2 ? POD_BF16 : fast_dtypes[i / 2 % 8]);
        insert_matmul(&random, &it, size);
        if (i % 5 == 0)
            insert_pair(&random, &it, it.dot.batch, 2);
        check_trial(&random, POD_SUMS_FAST, &it);
    }
}

/* The last has whole tiles, which are packed straight from the operands. */
static void blocks_of_depth_do_not_show(void)
{
    static const int sizes[][3] = {{33, 530, 1}, {2, 2100, 2}, {1, 150, 70}, {32, 32, 32}};
    pod_random random = {20};
    for (int i = 0; i < 10 * POD_COUNT(sizes); i++) {
        trial it = random_arithmetic(&random, i % 5 ? POD_BF16 : POD_F32);
        it.numerics = POD_NUMERICS_TPU;
        it.fill = i % 4 && i < 30 ? ORDINARY : it.fill;
        insert_matmul(&random, &it, sizes[i / 10]);
        check_trial(&random, POD_SUMS_FAST, &it);
    }
}

/* The reference is too slow for these. Small integers sum exactly in any order, so a vector kernel
 * gives the right bits. */
static void tasks_and_threads_do_not_show(void)
{
    static const int sizes[][3] = {
        {530, 520, 500}, {2100, 33, 40}, {20, 300, 2100}, {70, 1100, 560}, {160, 128, 96}};
    static const pod_dtype dtypes[][2] = {{POD_BF16, POD_F32}, {POD_BF16, POD_BF16},
                                          {POD_I8, POD_I32},   {POD_U8, POD_BF16},
                                          {POD_F32, POD_F16},  {POD_I8, POD_I8}};
    const pod_kernel *plain = pod_kernel_on(pod_host_has, "avx2", POD_SUMS_EXACT);
    pod_random random = {21};
    for (int i = 5; i < 6 * POD_COUNT(sizes); i++) {
        pod_dtype dtype = dtypes[(i + 1) % 6][0];
        trial it = {.types = {{.dtype = dtype}, {.dtype = dtype}},
                    .result_dtype = dtypes[(i + 1) % 6][1]};
        insert_matmul(&random, &it, sizes[i / 6]);
        pod_tensor operands[2];
        for (int side = 0; side < 2; side++) {
            pod_type bytes = it.types[side];
            bytes.dtype = POD_I8;
            pod_tensor integers = pod_tensor_random(arena, &bytes, &random);
            operands[side] = pod_tensor_convert(arena, &integers, dtype, POD_NUMERICS_IEEE);
        }
        pod_tensor want = product_on(plain, 1, &it, operands);
        int before = unit_dots;
        check_bits(pod_dtype_is_integer(dtype) ? POD_SUMS_EXACT : POD_SUMS_FAST, 1 + i % 4, &it,
                   operands, &want);
        CHECK_EQUAL(unit_dots, before + 2);
    }
}

/* 2^17 products of -128 by -128 make 2^31. */
static void bytes_wrap_around(void)
{
    trial it = {.dot.contracting = {{1, {0}}, {1, {0}}},
                .types = {{POD_I8, 1, {1 << 17}}, {POD_I8, 1, {1 << 17}}},
                .result_dtype = POD_I32};
    pod_tensor bytes = pod_tensor_alloc(arena, &it.types[0]);
    memset(bytes.data, -128, 1 << 17);
    check_bits(POD_SUMS_EXACT, 1, &it, (pod_tensor[]){bytes, bytes},
               &(pod_tensor){{.dtype = POD_I32}, &(int32_t){INT32_MIN}});
}

static void exact_floats_stay_off_the_unit(void)
{
    pod_random random = {22};
    trial it = {.types = {{.dtype = POD_BF16}, {.dtype = POD_BF16}}, .result_dtype = POD_F32};
    insert_matmul(&random, &it, (int[]){32, 64, 32});
    check_trial(&random, POD_SUMS_EXACT, &it);
}

int main(void)
{
    static const test_case cases[] = {TEST(fast_sums_add_two_chains_a_step),
                                      TEST(ragged_tiles_match_the_reference),
                                      TEST(blocks_of_depth_do_not_show),
                                      TEST(tasks_and_threads_do_not_show),
                                      TEST(bytes_wrap_around),
                                      TEST(exact_floats_stay_off_the_unit)};
    /* The emulation itself needs AVX2. */
    return pod_host_has(POD_HAS_AVX2) ? run_tests(__FILE__, cases, POD_COUNT(cases)) : 0;
}
#else
int main(void)
{
    return 0;
}
#endif
