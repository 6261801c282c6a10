#include "base/random.h"
#include "base/text.h"
#include "ici/ocs.h"
#include "tests/support/check.h"

#include <math.h>

static const pod_hardware v4 = {.name = "v4-128",
                                .generation = "v4",
                                .host.shape = {2, 2, 1},
                                .ocs = {.cubes = 64, .cubes_per_slice = 64}};

/* A star marks a shape that can be twisted. */
static const char *shapes_of(int cubes)
{
    pod_shapes shapes;
    REQUIRE_OK(pod_ocs_shapes(arena, &v4, cubes, &shapes, &err));
    pod_strings words = {0};
    for (int i = 0; i < shapes.count; i++) {
        const int *shape = shapes.items[i].lengths;
        POD_PUSH(arena, &words,
                 pod_format(arena, "%dx%dx%d%s", shape[0], shape[1], shape[2],
                            pod_shape_can_twist(shape) ? "*" : ""));
    }
    return pod_join(arena, &words, " ");
}

static void lists_shapes(void)
{
    CHECK_TEXT(shapes_of(1), "4x4x4");
    CHECK_TEXT(shapes_of(2), "4x4x8*");
    CHECK_TEXT(shapes_of(4), "4x8x8* 4x4x16");
    CHECK_TEXT(shapes_of(7), "4x4x28");
    CHECK_TEXT(shapes_of(8), "8x8x8 4x8x16 4x4x32");
    CHECK_TEXT(shapes_of(16), "8x8x16* 4x16x16 4x8x32 4x4x64");
    CHECK_TEXT(shapes_of(24), "8x12x16 8x8x24 4x16x24 4x12x32 4x8x48 4x4x96");
    CHECK_TEXT(shapes_of(32), "8x16x16* 8x8x32 4x16x32 4x8x64 4x4x128");
}

static pod_goodput goodput(const pod_hardware *pod, int cubes, double availability)
{
    pod_goodput result;
    REQUIRE_OK(pod_ocs_goodput(pod, cubes, availability, &result, &err));
    return result;
}

/* Jouppi et al., ISCA 2023, give whole slices: 3 of 1,024 chips, 1 of 2,048 or 1 of 3,072. Ours is
 * a mean, which counts the rare moments with a slice more or fewer, so it is up to a point away. */
static void matches_the_v4_paper(void)
{
    static const double availabilities[] = {0.99, 0.995};
    for (int i = 0; i < POD_COUNT(availabilities); i++) {
        CHECK_BETWEEN(goodput(&v4, 16, availabilities[i]).with_switches, 0.74, 0.76);
        CHECK_BETWEEN(goodput(&v4, 32, availabilities[i]).with_switches, 0.49, 0.51);
        CHECK_BETWEEN(goodput(&v4, 48, availabilities[i]).with_switches, 0.74, 0.76);
    }
    /* What switches give at 99.0%, fixed wiring gives only at 99.9%. */
    CHECK_BETWEEN(goodput(&v4, 16, 0.99).without_switches, 0, 0.1);
    CHECK_BETWEEN(goodput(&v4, 16, 0.999).without_switches, 0.75, 0.8);
}

/* Draws the state of every host of a v4 pod, and counts the cubes in working slices. */
static void add_sample(pod_random *random, int cubes, double availability, pod_goodput *sum)
{
    int healthy = 0, healthy_in_slice = 0;
    for (int cube = 0; cube < v4.ocs.cubes; cube++) {
        bool up = true;
        for (int host = 0; host < 16; host++)
            up &= pod_random_unit(random) < availability;
        healthy += up;
        healthy_in_slice = (cube % cubes ? healthy_in_slice : 0) + up;
        sum->without_switches += healthy_in_slice == cubes ? cubes : 0;
    }
    sum->with_switches += healthy - healthy % cubes;
}

static void matches_sampling(void)
{
    enum { SAMPLES = 4000 };
    static const struct {
        int cubes;
        double availability;
    } cases[] = {{1, 0.99}, {3, 0.95}, {8, 0.99}, {24, 0.982}, {48, 0.985}, {64, 0.999}};
    pod_random random = {4};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("%d cubes at %g", cases[i].cubes, cases[i].availability);
        pod_goodput sum = {0}, exact = goodput(&v4, cases[i].cubes, cases[i].availability);
        for (int sample = 0; sample < SAMPLES; sample++)
            add_sample(&random, cases[i].cubes, cases[i].availability, &sum);
        /* A share's standard deviation is at most a half, so this is three standard errors. */
        double slack = 1.5 / sqrt(SAMPLES), all = SAMPLES * v4.ocs.cubes;
        CHECK_BETWEEN(sum.with_switches / all - exact.with_switches, -slack, slack);
        CHECK_BETWEEN(sum.without_switches / all - exact.without_switches, -slack, slack);
    }
}

static void meets_closed_forms(void)
{
    CHECK_NEAR(goodput(&v4, 1, 0.99).with_switches, pow(0.99, 16), 1e-12);
    CHECK_NEAR(goodput(&v4, 64, 0.999).with_switches, pow(0.999, 1024), 1e-12);
    CHECK_NEAR(goodput(&v4, 24, 1).with_switches, 0.75, 0);
    CHECK_NEAR(goodput(&v4, 24, 1).without_switches, 0.75, 0);
    CHECK_NEAR(goodput(&v4, 24, 0).with_switches, 0, 0);
    pod_hardware vast = v4;
    vast.ocs.cubes = 4096;
    vast.host.shape[2] = 2;
    CHECK_NEAR(goodput(&vast, 1, 0.99).with_switches, pow(0.99, 8), 1e-9);
}

static void refuses_what_no_pod_has(void)
{
    pod_goodput result;
    pod_shapes shapes;
    pod_hardware pod = v4;
    pod.ocs.cubes_per_slice = 48;
    CHECK_FAILS(pod_ocs_shapes(arena, &pod, 49, &shapes, &err), POD_EINVAL, "1 to 48 cubes");
    CHECK_FAILS(pod_ocs_goodput(&pod, 0, 0.99, &result, &err), POD_EINVAL, "not 0");
    CHECK_FAILS(pod_ocs_goodput(&pod, 1, 99.5, &result, &err), POD_EINVAL, "as 0.995");
    CHECK_FAILS(pod_ocs_goodput(&pod, 1, NAN, &result, &err), POD_EINVAL, "from 0 to 1");
    pod.ocs.cubes = 0;
    CHECK_FAILS(pod_ocs_shapes(arena, &pod, 1, &shapes, &err), POD_EINVAL, "no optical switches");
}

TEST_MAIN(TEST(lists_shapes), TEST(matches_the_v4_paper), TEST(matches_sampling),
          TEST(meets_closed_forms), TEST(refuses_what_no_pod_has))
