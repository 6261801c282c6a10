#include "base/magnitude.h"
#include "tests/support/check.h"

#include <math.h>

static pod_tensor vector(pod_dtype dtype, double *values, int count)
{
    pod_tensor exact = {{POD_F64, 1, {count}}, NULL};
    exact.data = values;
    return pod_tensor_convert(arena, &exact, dtype, POD_NUMERICS_IEEE);
}

static void infinities_and_nans_are_counted_and_not_measured(void)
{
    static const pod_dtype dtypes[] = {POD_BF16, POD_F16, POD_F32, POD_F64, POD_C64};
    for (int i = 0; i < POD_COUNT(dtypes); i++) {
        test_context("%s", pod_dtypes[dtypes[i]].name);
        pod_tensor tensor = vector(dtypes[i], (double[]){2, -INFINITY, -3, NAN, INFINITY}, 5);
        CHECK_EQUAL(pod_count_not_finite(&tensor), 3);
        CHECK_NEAR(pod_largest_magnitude(dtypes[i], tensor.data, 5), 3, 0);
    }
}

static void imaginary_parts_count_too(void)
{
    pod_tensor tensor = {{POD_C64, 1, {3}}, (float[]){1, NAN, INFINITY, NAN, 2, -7}};
    CHECK_EQUAL(pod_count_not_finite(&tensor), 2);
    CHECK_NEAR(pod_largest_magnitude(POD_C64, tensor.data, 3), 7, 0);
}

static void the_largest_difference_is_found(void)
{
    pod_tensor got = vector(POD_F32, (double[]){1, NAN, 5, 2}, 4);
    pod_tensor want = vector(POD_F32, (double[]){2, INFINITY, 2, 2}, 4);
    pod_difference difference = pod_tensor_difference(&got, &want);
    CHECK(difference.largest == 3 && difference.index == 2);
    want = vector(POD_F32, (double[]){2, 0, 2, 2}, 4);
    difference = pod_tensor_difference(&got, &want);
    CHECK(isinf(difference.largest) && difference.index == 1);

    pod_tensor even = {{POD_I64, 1, {1}}, &(int64_t){INT64_C(1) << 60}};
    pod_tensor odd = {{POD_I64, 1, {1}}, &(int64_t){(INT64_C(1) << 60) + 1}};
    CHECK_NEAR(pod_tensor_difference(&even, &odd).largest, 1, 0);
}

TEST_MAIN(TEST(infinities_and_nans_are_counted_and_not_measured), TEST(imaginary_parts_count_too),
          TEST(the_largest_difference_is_found))
