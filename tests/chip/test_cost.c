#include "base/units.h"
#include "chip/cost/cost.h"
#include "chip/memory.h"
#include "tests/support/check.h"

#include <math.h>

enum { V2, V3, V4, V5E, V5P, V6E, TPU7X, GENERATIONS };

/* Figures from Jouppi et al. (IEEE Micro, 2026) and the Cloud TPU documentation. */
static const struct {
    int cores, devices, mxus, side, macs;
    double int8, fp8, mhz, vmem_mib, hbm_gbytes_per_s, tflops;
} published[GENERATIONS] = {
    {2, 2, 1, 128, 1, 0, 0, 700, 16, 700, 46},     {2, 2, 2, 128, 1, 0, 0, 940, 16, 900, 123},
    {2, 1, 4, 128, 1, 1, 0, 1050, 16, 1200, 275},  {1, 1, 4, 128, 1, 2, 0, 1500, 128, 820, 197},
    {2, 1, 4, 128, 1, 2, 1, 1750, 64, 2765, 459},  {1, 1, 2, 256, 2, 2, 1, 1750, 128, 1638, 918},
    {2, 2, 2, 256, 2, 0, 2, 2200, 64, 7380, 2307},
};

static pod_chip_spec ideal(int g)
{
    return (pod_chip_spec){
        .cores = published[g].cores,
        .devices = published[g].devices,
        .mxus_per_core = published[g].mxus,
        .mxu_side = published[g].side,
        .macs_per_cell_per_cycle = published[g].macs,
        .weight_rows_per_beat = 1,
        .int8_speedup = published[g].int8,
        .fp8_speedup = published[g].fp8,
        .clock_mhz = published[g].mhz,
        .sublanes = 8,
        .vector_alus = 4,
        .vmem_mib_per_core = published[g].vmem_mib,
        .vmem_gbytes_per_s = 22 * published[g].hbm_gbytes_per_s,
        .hbm_gbytes_per_s = published[g].hbm_gbytes_per_s,
        .mxu_efficiency = 1,
        .hbm_efficiency = 1,
        .hbm_sustained_share = 1,
    };
}

static pod_status try_cost(pod_chip_spec chip, pod_dtype dtype, pod_precision precision,
                           pod_dot_size size, pod_cost *out)
{
    return pod_dot_cost(&chip, (pod_dot_work){size, dtype, dtype, precision, 0, false}, out, &err);
}

static pod_cost cost_of(pod_chip_spec chip, pod_dtype dtype, pod_precision precision,
                        pod_dot_size size)
{
    pod_cost cost;
    REQUIRE_OK(try_cost(chip, dtype, precision, size, &cost));
    return cost;
}

static pod_cost bf16_cost(pod_chip_spec chip, int64_t rows, int64_t depth, int64_t columns)
{
    return cost_of(chip, POD_BF16, POD_PRECISION_DEFAULT, (pod_dot_size){1, rows, depth, columns});
}

static double seconds(pod_cost cost)
{
    return pod_seconds(pod_cost_ps(&cost));
}

/* "How to Scale Your Model", profiling.md, gives 95.6 ms, and measured 96. */
static void matches_a_profiled_matmul(void)
{
    CHECK_NEAR(seconds(bf16_cost(ideal(V2), 8192, 8192, 16384)), 95.6e-3, 0.005);
}

static void large_matmuls_run_at_peak(void)
{
    for (int g = 0; g < GENERATIONS; g++) {
        test_context("generation %d", g);
        pod_chip_spec chip = ideal(g);
        double peak = published[g].tflops * 1e12 / chip.devices;
        CHECK_NEAR(pod_peak_flops_per_s(&chip), peak, 0.005);
        CHECK_NEAR(0x1p40 / seconds(bf16_cost(chip, 8192, 8192, 8192)), peak, 0.01);
    }
}

static void types_change_the_rate(void)
{
    static const struct {
        int generation;
        pod_dtype dtype;
        pod_precision precision;
        double times_bf16;
    } cases[] = {
        {V5E, POD_I8, POD_PRECISION_DEFAULT, 0.5}, {V4, POD_I8, POD_PRECISION_DEFAULT, 1},
        {TPU7X, POD_I8, POD_PRECISION_DEFAULT, 1}, {TPU7X, POD_F8E5M2, POD_PRECISION_DEFAULT, 0.5},
        {V5P, POD_F8E5M2, POD_PRECISION_HIGH, 1},  {V5P, POD_BF16, POD_PRECISION_HIGHEST, 1},
        {V5P, POD_F32, POD_PRECISION_DEFAULT, 1},  {V5P, POD_F32, POD_PRECISION_HIGH, 3},
        {V5P, POD_F32, POD_PRECISION_HIGHEST, 6},  {V5P, POD_C64, POD_PRECISION_HIGH, 12},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("case %d", i);
        pod_chip_spec chip = ideal(cases[i].generation);
        pod_cost cost =
            cost_of(chip, cases[i].dtype, cases[i].precision, (pod_dot_size){1, 8192, 8192, 8192});
        CHECK_NEAR(seconds(cost), cases[i].times_bf16 * seconds(bf16_cost(chip, 8192, 8192, 8192)),
                   0.001);
    }
}

static void padding_is_paid_for(void)
{
    CHECK_NEAR(bf16_cost(ideal(V5E), 9, 129, 1).padded_flops, 2.0 * 16 * 256 * 128, 0);
    CHECK_NEAR(bf16_cost(ideal(V6E), 9, 129, 1).padded_flops, 2.0 * 16 * 256 * 256, 0);
    CHECK_EQUAL(bf16_cost(ideal(V5E), 4096, 129, 4096).compute_ps,
                bf16_cost(ideal(V5E), 4096, 256, 4096).compute_ps);
}

/* "How to Scale Your Model", roofline.md: v5e turns compute-bound at about 240 rows. */
static void few_rows_are_bound_by_hbm(void)
{
    pod_cost below = bf16_cost(ideal(V5E), 232, 32768, 32768);
    pod_cost above = bf16_cost(ideal(V5E), 248, 32768, 32768);
    CHECK(below.memory_ps > below.compute_ps);
    CHECK(above.memory_ps < above.compute_ps);
    CHECK_NEAR(seconds(bf16_cost(ideal(V5E), 8, 8192, 8192)), 2.0 * 8192 * 8192 / 820e9, 0.005);
}

static void less_vmem_means_more_traffic(void)
{
    pod_chip_spec chip = ideal(V5E);
    chip.vmem_mib_per_core = 1024;
    double before = bf16_cost(chip, 8192, 8192, 8192).hbm_bytes;
    CHECK_NEAR(before, 3 * 2.0 * 8192 * 8192, 0);
    for (int halvings = 0; halvings < 13; halvings++) {
        chip.vmem_mib_per_core /= 2;
        double bytes = bf16_cost(chip, 8192, 8192, 8192).hbm_bytes;
        /* No schedule reads under 2 mnk / sqrt(S) - 2 S elements (Smith et al., 2017). */
        double held = chip.vmem_mib_per_core * (double)POD_MIB / 2;
        CHECK(bytes >= before && bytes >= 2 * (0x1p40 / sqrt(held) - 2 * held));
        before = bytes;
    }
    chip.vmem_mib_per_core = 1.0 / 16;
    pod_cost cost;
    CHECK_FAILS(try_cost(chip, POD_BF16, POD_PRECISION_DEFAULT, (pod_dot_size){1, 9, 9, 9}, &cost),
                POD_ECANNOT, "bf16[128,128] of weights");
}

static void blocks_keep_to_the_scoped_vmem_but_a_small_operand_is_read_once(void)
{
    pod_chip_spec scoped = ideal(V5E), small = ideal(V5E);
    scoped.scoped_vmem_mib_per_core = small.vmem_mib_per_core = 2;
    CHECK_NEAR(bf16_cost(scoped, 8192, 8192, 8192).hbm_bytes,
               bf16_cost(small, 8192, 8192, 8192).hbm_bytes, 0);
    CHECK(bf16_cost(scoped, 2048, 8192, 2048).reread_bytes > 0);
    scoped.spare_vmem_share = 0.5;
    CHECK_NEAR(bf16_cost(scoped, 2048, 8192, 2048).reread_bytes, 0, 0);
}

static void only_traffic_beyond_the_burst_is_slowed(void)
{
    pod_chip_spec chip = ideal(V5E);
    chip.hbm_burst_gib = 2;
    chip.hbm_sustained_share = 0.5;
    CHECK_NEAR(seconds(pod_stream_cost(&chip, 0x1p30)), 0x1p30 / 820e9, 1e-6);
    CHECK_NEAR(seconds(pod_stream_cost(&chip, 5 * 0x1p30)), (2 + 3 * 2) * 0x1p30 / 820e9, 1e-6);
}

static void slow_vmem_sets_the_time(void)
{
    pod_chip_spec chip = ideal(V5E);
    chip.vmem_gbytes_per_s = 82;
    /* Each weight is written to VMEM once, and read once. */
    CHECK_NEAR(seconds(bf16_cost(chip, 8, 8192, 8192)), 2 * 2.0 * 8192 * 8192 / 82e9, 0.05);
}

static void nothing_beats_the_roofline(void)
{
    pod_random random = {2009};
    for (int trial = 0; trial < 3000; trial++) {
        int64_t lengths[4];
        for (int i = 0; i < 4; i++)
            lengths[i] = 1 + pod_random_below(&random, 1 << pod_random_below(&random, i ? 18 : 8));
        pod_dot_size size = {lengths[0], lengths[1], lengths[2], lengths[3]};
        pod_chip_spec chip = ideal(trial % GENERATIONS);
        pod_cost cost = cost_of(chip, POD_BF16, POD_PRECISION_DEFAULT, size);
        double bytes = 2.0 * (double)(size.batch * (size.rows * (size.depth + size.columns) +
                                                    size.depth * size.columns));
        test_context("trial %d", trial);
        CHECK(cost.padded_flops >= pod_dot_flops(size) && cost.hbm_bytes >= bytes);
        CHECK(pod_seconds(cost.compute_ps) >= cost.padded_flops / pod_peak_flops_per_s(&chip));
        CHECK((double)cost.memory_ps >= floor(bytes * 1e3 * chip.devices / chip.hbm_gbytes_per_s));
        CHECK_BETWEEN(cost.vmem_bytes, 1, pod_vmem_capacity_bytes(&chip));
    }
}

static void empty_and_huge_dots(void)
{
    const int64_t most = INT64_C(1) << 48;
    CHECK_NEAR(seconds(bf16_cost(ideal(V4), 0, 128, 128)), 0, 0);
    pod_cost zeros = bf16_cost(ideal(V4), 128, 0, 128);
    CHECK_EQUAL(zeros.compute_ps, 0);
    CHECK_EQUAL(zeros.hbm_bytes, 2 * 128 * 128);
    const pod_dot_size huge[] = {{1, 1 << 24, 1 << 24, 1 << 24}, {most, 1, 1, 1}, {1, 1, most, 1}};
    for (int i = 0; i < POD_COUNT(huge); i++) {
        pod_cost cost = cost_of(ideal(V2), POD_C128, POD_PRECISION_HIGHEST, huge[i]);
        CHECK_EQUAL(pod_cost_ps(&cost), POD_FOREVER_PS);
    }
    CHECK(seconds(bf16_cost(ideal(V2), most, 128, 1)) >= 0x1p48 / 700e6 / 2);
}

static void either_operand_may_be_the_weights(void)
{
    pod_cost tall = bf16_cost(ideal(V5E), 8192, 1024, 8),
             wide = bf16_cost(ideal(V5E), 8, 1024, 8192);
    CHECK_EQUAL(tall.compute_ps, wide.compute_ps);
    /* 136 rows stream through 8 x 64 tiles, where 8192 rows would stream through 8 x 2. */
    CHECK_NEAR(bf16_cost(ideal(V5E), 8192, 1024, 136).padded_flops, 2.0 * 8192 * 1024 * 136, 0);
}

/* The first window's load and the last one's store have no arithmetic to hide behind. */
static void one_window_of_traffic_is_exposed(void)
{
    pod_chip_spec chip = ideal(V5E);
    pod_cost small = bf16_cost(chip, 512, 512, 512), large = bf16_cost(chip, 2048, 2048, 2048);
    chip.window_mib = 4;
    CHECK_NEAR(seconds(bf16_cost(chip, 512, 512, 512)),
               pod_seconds(small.compute_ps + small.memory_ps), 1e-6);
    CHECK_NEAR(seconds(bf16_cost(chip, 2048, 2048, 2048)), seconds(large) + 0x1p22 / 820e9, 1e-6);
}

static void fitted_losses_apply(void)
{
    pod_chip_spec chip = ideal(V5E);
    pod_cost best = bf16_cost(chip, 512, 4096, 4096);
    chip.mxu_efficiency = 0.5;
    chip.hbm_efficiency = 0.8;
    chip.op_overhead_us = 2;
    pod_cost real = bf16_cost(chip, 512, 4096, 4096);
    CHECK_NEAR(real.memory_ps, (double)best.memory_ps / 0.8, 1e-6);
    CHECK_NEAR(seconds(real), 2 * seconds(best) + 2e-6 - 2 * 127 / (0.5 * 1.5e9), 1e-6);
}

/* "How to Scale Your Model", tpus.md: the vector units of a v5p peak at 1.4e13 op/s. */
static void vector_ops_follow_their_roofline(void)
{
    pod_chip_spec chip = ideal(V5P);
    CHECK_NEAR(seconds(pod_vector_cost(&chip, 14000000000, 0)), 1e-3, 0.03);
    CHECK_NEAR(seconds(pod_vector_cost(&chip, 1000, 2765000000)), 1e-3, 1e-6);
}

TEST_MAIN(TEST(matches_a_profiled_matmul), TEST(large_matmuls_run_at_peak),
          TEST(types_change_the_rate), TEST(padding_is_paid_for), TEST(few_rows_are_bound_by_hbm),
          TEST(less_vmem_means_more_traffic),
          TEST(blocks_keep_to_the_scoped_vmem_but_a_small_operand_is_read_once),
          TEST(only_traffic_beyond_the_burst_is_slowed), TEST(slow_vmem_sets_the_time),
          TEST(nothing_beats_the_roofline), TEST(empty_and_huge_dots), TEST(fitted_losses_apply),
          TEST(either_operand_may_be_the_weights), TEST(one_window_of_traffic_is_exposed),
          TEST(vector_ops_follow_their_roofline))
