/* Expected codes and values come from NumPy 2.4.6 and ml_dtypes 0.7.0. */
#include "base/convert.h"
#include "tests/support/check.h"

#include <math.h>

/* `hash` folds the f32 bits of every code in order, with NaN as 0. */
static const struct {
    pod_dtype dtype;
    int nans;
    double largest;
    uint32_t hash;
    uint16_t tenth, minus_pi, infinity, nan, minus_zero;
} formats[] = {
    {POD_F8E4M3FN, 2, 448, 739199875, 0x1d, 0xc5, 0x7f, 0x7f, 0x80},
    {POD_F8E4M3B11FNUZ, 1, 30, 3873492214, 0x3d, 0xe5, 0x80, 0x80, 0},
    {POD_F8E5M2, 6, 57344, 3257752736, 0x2e, 0xc2, 0x7c, 0x7e, 0x80},
    {POD_F16, 2046, 65504, 3264253597, 0x2e66, 0xc248, 0x7c00, 0x7e00, 0x8000},
    {POD_BF16, 254, 0x1.fep127, 1492764966, 0x3dcd, 0xc049, 0x7f80, 0x7fc0, 0x8000},
};

static double decode(pod_dtype dtype, int code)
{
    return pod_load_real(dtype, &(uint16_t){code}, 0);
}

/* The code of `value`, or -1 if the ways to get it disagree. */
static int encode(pod_dtype dtype, double value)
{
    uint16_t stored = 0, from_f64 = 0, from_f32 = 0;
    float narrow = (float)value;
    pod_store_real(dtype, &stored, 0, value);
    pod_convert(dtype, &from_f64, POD_F64, &value, 1, POD_NUMERICS_IEEE);
    pod_convert(dtype, &from_f32, POD_F32, &narrow, 1, POD_NUMERICS_IEEE);
    return stored == from_f64 && (stored == from_f32 || narrow != value) ? stored : -1;
}

static void every_code_has_its_value_and_comes_back(void)
{
    for (int f = 0; f < POD_COUNT(formats); f++) {
        pod_dtype dtype = formats[f].dtype;
        test_context("%s", pod_dtypes[dtype].name);
        uint64_t hash = 0;
        int nans = 0, lost = 0;
        for (int code = 0; code < 1 << 8 * pod_dtypes[dtype].bytes; code++) {
            double value = decode(dtype, code);
            nans += isnan(value) != 0;
            lost += !isnan(value) && encode(dtype, value) != code;
            hash = (hash * 1000003 + (isnan(value) ? 0 : pod_f32_bits((float)value))) % 4294967291;
        }
        CHECK_EQUAL(hash, formats[f].hash);
        CHECK_EQUAL(nans, formats[f].nans);
        CHECK_EQUAL(lost, 0);
    }
}

static void whole_arrays_convert_as_their_elements_do(void)
{
    enum { CODES = 1 << 16 };
    uint16_t *codes = POD_NEW(arena, uint16_t, CODES), *got = POD_NEW(arena, uint16_t, CODES);
    uint16_t *want = POD_NEW(arena, uint16_t, CODES);
    for (int code = 0; code < CODES; code++)
        codes[code] = (uint16_t)code;
    for (int f = 0; f < POD_COUNT(formats); f++)
        for (int step = 1; step < POD_COUNT(formats); step++) {
            pod_dtype from = formats[f].dtype, to = formats[(f + step) % POD_COUNT(formats)].dtype;
            test_context("%s to %s", pod_dtypes[from].name, pod_dtypes[to].name);
            pod_convert(to, got, from, codes, CODES - 1, POD_NUMERICS_IEEE);
            for (int i = 0; i < CODES - 1; i++)
                pod_store_real(to, want, i, pod_load_real(from, codes, i));
            CHECK(memcmp(got, want, CODES * sizeof *got) == 0);
        }
}

static void every_tie_goes_to_the_even_code(void)
{
    for (int f = 0; f < POD_COUNT(formats); f++) {
        pod_dtype dtype = formats[f].dtype;
        test_context("%s", pod_dtypes[dtype].name);
        int wrong = 0;
        for (int code = 0; decode(dtype, code) < formats[f].largest; code++) {
            double tie = (decode(dtype, code) + decode(dtype, code + 1)) / 2;
            wrong += encode(dtype, tie) != code + code % 2;
            wrong += encode(dtype, nextafter(tie, 0)) != code;
            wrong += encode(dtype, nextafter(tie, INFINITY)) != code + 1;
        }
        CHECK_EQUAL(wrong, 0);
    }
}

static void special_values_have_their_codes(void)
{
    for (int f = 0; f < POD_COUNT(formats); f++) {
        pod_dtype dtype = formats[f].dtype;
        test_context("%s", pod_dtypes[dtype].name);
        CHECK_EQUAL(encode(dtype, 0.1), formats[f].tenth);
        CHECK_EQUAL(encode(dtype, -3.14159), formats[f].minus_pi);
        CHECK_EQUAL(encode(dtype, INFINITY), formats[f].infinity);
        CHECK_EQUAL(encode(dtype, 1e300), formats[f].infinity);
        CHECK_EQUAL(encode(dtype, -NAN), formats[f].nan);
        CHECK_EQUAL(encode(dtype, -0.0), formats[f].minus_zero);
        CHECK_EQUAL(encode(dtype, -1e-300), formats[f].minus_zero);
    }
}

static void overflow_starts_half_a_step_above_the_largest(void)
{
    static const double last_finite[] = {464, 30.9, 61439, 65519, 0x1.fefffep127};
    static const double first_lost[] = {465, 31, 61440, 65520, 0x1.ffp127};
    for (int f = 0; f < POD_COUNT(formats); f++) {
        pod_dtype dtype = formats[f].dtype;
        test_context("%s", pod_dtypes[dtype].name);
        CHECK_NEAR(decode(dtype, encode(dtype, last_finite[f])), formats[f].largest, 0);
        CHECK_EQUAL(encode(dtype, first_lost[f]), formats[f].infinity);
    }
}

static void tpu_numerics_flush_subnormals_and_keep_the_sign(void)
{
    uint16_t codes[2];
    pod_convert(POD_BF16, codes, POD_F32, (float[]){-0x1p-127F, 0x1p-126F}, 2, POD_NUMERICS_TPU);
    CHECK(codes[0] == 0x8000 && codes[1] == 0x0080);
    pod_convert(POD_BF16, codes, POD_F64, (double[]){-0x1p-127, 0x1p-126}, 2, POD_NUMERICS_TPU);
    CHECK(codes[0] == 0x8000 && codes[1] == 0x0080);
    float value;
    pod_convert(POD_F32, &value, POD_BF16, &(uint16_t){0x0040}, 1, POD_NUMERICS_TPU);
    CHECK_NEAR(value, 0, 0);
    pod_convert(POD_F32, &value, POD_BF16, &(uint16_t){0x0040}, 1, POD_NUMERICS_IEEE);
    CHECK_NEAR(value, 0x1p-127, 0);
}

static void floats_saturate_and_integers_wrap(void)
{
    const double reals[] = {-1e30, -1.9, NAN, 1.9, 1e30};
    int8_t bytes[5];
    uint64_t words[5];
    pod_convert(POD_I8, bytes, POD_F64, reals, 5, POD_NUMERICS_IEEE);
    CHECK(memcmp(bytes, (int8_t[]){-128, -1, 0, 1, 127}, sizeof bytes) == 0);
    pod_convert(POD_U64, words, POD_F64, reals, 5, POD_NUMERICS_IEEE);
    CHECK(memcmp(words, (uint64_t[]){0, 0, 0, 1, UINT64_MAX}, sizeof words) == 0);
    pod_convert(POD_I8, bytes, POD_I32, (int32_t[]){128, 256, -129}, 3, POD_NUMERICS_IEEE);
    CHECK(memcmp(bytes, (int8_t[]){-128, 0, 127}, 3) == 0);
    pod_convert(POD_BOOL, bytes, POD_I32, (int32_t[]){0, 256}, 2, POD_NUMERICS_IEEE);
    CHECK(bytes[0] == 0 && bytes[1] == 1);
}

static void long_integers_are_rounded_once(void)
{
    const int64_t tie = (INT64_C(1) << 60) + (INT64_C(1) << 36);
    float values[3];
    pod_convert(POD_F32, values, POD_I64, (int64_t[]){tie, tie + 1, -tie - 1}, 3, POD_NUMERICS_TPU);
    CHECK_NEAR(values[0], 0x1p60, 0);
    CHECK_NEAR(values[1], 0x1.000002p60, 0);
    CHECK_NEAR(values[2], -0x1.000002p60, 0);
}

static void complex_numbers_keep_both_parts(void)
{
    double parts[2];
    pod_convert(POD_C128, parts, POD_C64, (float[]){1.5F, -2}, 1, POD_NUMERICS_IEEE);
    CHECK(parts[0] == 1.5 && parts[1] == -2);
    pod_convert(POD_C128, parts, POD_I8, &(int8_t){-3}, 1, POD_NUMERICS_IEEE);
    CHECK(parts[0] == -3 && parts[1] == 0);
}

TEST_MAIN(TEST(every_code_has_its_value_and_comes_back),
          TEST(whole_arrays_convert_as_their_elements_do), TEST(every_tie_goes_to_the_even_code),
          TEST(special_values_have_their_codes),
          TEST(overflow_starts_half_a_step_above_the_largest),
          TEST(tpu_numerics_flush_subnormals_and_keep_the_sign),
          TEST(floats_saturate_and_integers_wrap), TEST(long_integers_are_rounded_once),
          TEST(complex_numbers_keep_both_parts))
