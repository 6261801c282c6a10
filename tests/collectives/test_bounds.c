/* Simulated times against closed forms, which are worked out here from the pod's shape alone. */
#include "collectives/select.h"
#include "ici/metrics.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

#include <math.h>
#include <string.h>

#define LARGE_BYTES POD_GIB

static double time_s(const pod_network *network, pod_collective_kind kind, const char *axes,
                     int64_t bytes, const char *algorithm_name)
{
    pod_arena *scratch = pod_arena_child(arena);
    const pod_algorithm *algorithm = NULL;
    if (algorithm_name)
        REQUIRE_OK(pod_algorithm_find(scratch, algorithm_name, &algorithm, &err));
    pod_collective collective = {kind, groups_along(network, axes), POD_U8, bytes, NULL};
    pod_selection selection;
    REQUIRE_OK(pod_select_schedule(scratch, network, &collective, algorithm, &selection, &err));
    pod_arena_destroy(scratch);
    return pod_seconds(selection.timing.time_ps);
}

/* Over a whole healthy slice of one-device chips. A corner chip must take in, or send out, all
 * blocks but its own; an all-to-all must also cross the narrowest cut, and fit in all the links. */
static double bound_s(const pod_network *network, pod_collective_kind kind, double bytes)
{
    const pod_slice_spec *slice = &network->hardware->slice;
    double w = network->hardware->ici.axis[0].link_gbytes_per_s * 1e9, n = network->chip_count;
    double corner_links = 0, cut_s = 0;
    for (int axis = 0; axis < POD_AXES; axis++) {
        double length = slice->shape[axis], ways = 1 + slice->wrap[axis];
        corner_links += length > 1 ? ways : 0;
        cut_s = fmax(cut_s, bytes * floor(length / 2) * ceil(length / 2) / length / (ways * w));
    }
    pod_distances distances = pod_slice_distances(arena, network);
    double latency_s = distances.diameter_hops * 1e-6,
           gather_s = bytes * (n - 1) / n / (corner_links * w);
    if (kind == POD_ALL_TO_ALL)
        return fmax(latency_s,
                    slice->twist ? gather_s * distances.mean_hops : fmax(gather_s, cut_s));
    return (kind == POD_ALL_REDUCE ? 2 : 1) * fmax(latency_s, gather_s);
}

static void nothing_beats_its_bound(void)
{
    pod_random random = {2};
    for (int trial = 0; trial < 120; trial++) {
        const char *pod = random_pod(&random, 32);
        if (strstr(pod, "tpu7x") || strstr(pod, "slices"))
            continue;
        const pod_network *network = test_pod(pod);
        pod_collective_kind kind =
            (pod_collective_kind)pod_random_below(&random, POD_COLLECTIVE_KINDS);
        kind = kind == POD_PERMUTE ? POD_ALL_REDUCE : kind;
        int64_t bytes = pod_random_below(&random, 1 << pod_random_below(&random, 30));
        pod_strings algorithms = pod_algorithms_for(arena, kind);
        double default_s = time_s(network, kind, NULL, bytes, NULL);
        for (int a = 0; a < algorithms.count; a++) {
            test_context("%s of %d bytes by %s on %s", pod_collective_names[kind], (int)bytes,
                         algorithms.items[a], pod);
            double own_s = time_s(network, kind, NULL, bytes, algorithms.items[a]);
            /* Synthesis overlaps the halves of an all-reduce, and enters no healthy torus's
             * contest. */
            bool is_written = strcmp(algorithms.items[a], pod_synthesizer()->name) != 0;
            pod_collective_kind least =
                is_written || kind != POD_ALL_REDUCE ? kind : POD_ALL_GATHER;
            CHECK_BETWEEN(own_s, bound_s(network, least, (double)bytes) * (1 - 1e-12), INFINITY);
            if (is_written)
                CHECK_BETWEEN(default_s, 0, own_s);
        }
    }
}

static void large_collectives_come_near_their_bound(void)
{
    static const char *const pods[] = {"v5e-4",
                                       "v5e-8",
                                       "v5e-16",
                                       "v5e-32",
                                       "v5e-64",
                                       "v5e-128",
                                       "v5e-256",
                                       "v5e-3x7",
                                       "v4-2x2x2",
                                       "v4-2x2x4",
                                       "v4-2x4x4",
                                       "v4-4x4x4",
                                       "v4-4x4x8",
                                       "v4-4x8x8",
                                       "v4-4x4x32",
                                       "v5p-8x8x12",
                                       "v4-4x4x8 wrap=none",
                                       "v4-3x5x7 wrap=all",
                                       "v4-4x4x8 twist",
                                       "v4-4x8x8 twist"};
    for (int p = 0; p < POD_COUNT(pods); p++) {
        const pod_network *network = test_pod(pods[p]);
        for (pod_collective_kind kind = POD_ALL_GATHER; kind <= POD_ALL_TO_ALL; kind++) {
            test_context("%s on %s", pod_collective_names[kind], pods[p]);
            CHECK_BETWEEN(time_s(network, kind, NULL, LARGE_BYTES, NULL) /
                              bound_s(network, kind, LARGE_BYTES),
                          1 - 1e-9, 1.10);
        }
    }
}

static void algorithms_follow_their_formulas(void)
{
    static const int lengths[] = {2, 3, 6, 7, 8};
    const double w = 45e9, v = 168e6;
    for (int i = 0; i < POD_COUNT(lengths); i++) {
        double n = lengths[i], part_s = v / n / w;
        test_context("%d chips", lengths[i]);
        const pod_network *ring = test_pod(pod_format(arena, "v5e-%dx1 wrap=x", lengths[i]));
        const pod_network *line = test_pod(pod_format(arena, "v5e-%dx1", lengths[i]));
        CHECK_NEAR(time_s(ring, POD_ALL_GATHER, "x", (int64_t)v, "ring"), (n - 1) * part_s / 2,
                   1e-6);
        CHECK_NEAR(time_s(line, POD_REDUCE_SCATTER, "x", (int64_t)v, "ring"), (n - 1) * part_s,
                   1e-6);
        CHECK_NEAR(time_s(ring, POD_ALL_REDUCE, "x", 0, "ring"), 2 * floor(n / 2) * 1e-6, 1e-9);
        CHECK_NEAR(time_s(line, POD_ALL_GATHER, "x", 1, "ring"), (n - 1) * 1e-6, 1e-9);
        CHECK_NEAR(time_s(line, POD_ALL_GATHER, "x", (int64_t)v, "one-way-ring"), (n - 1) * part_s,
                   0.01);
        CHECK_NEAR(time_s(line, POD_ALL_GATHER, "y", (int64_t)v, NULL), 0, 0);
    }
    const pod_network *line = test_pod("v5e-8x1");
    CHECK_NEAR(time_s(line, POD_BROADCAST, "x", (int64_t)v, "tree"), 3 * v / w, 0.001);
    /* Halves of 1, 2 and 4 hops, with 1, 2 and 4 of them on the middle link. */
    CHECK_NEAR(time_s(line, POD_REDUCE_SCATTER, "x", (int64_t)v, "halving-doubling"), 3 * v / 2 / w,
               0.002);
}

static void slices_meet_only_on_reduced_pieces(void)
{
    const double v = 0x1p30, n = 64, s = 4;
    double ici_s = 2 * v * (n - 1) / n / (6 * 90e9), dcn_s = 2 * (s - 1) * v / (s * n * 6.25e9);
    CHECK_BETWEEN(
        time_s(test_pod("v5p-128 slices=4"), POD_ALL_REDUCE, NULL, (int64_t)v, "hierarchical"),
        fmax(ici_s, dcn_s), 1.1 * fmax(ici_s, dcn_s));
}

/* The schedules are heuristics, so a change may move the time a little either way. */
static void slower_links_never_help_much(void)
{
    static const char *const pods[] = {"v5p-128 slices=2", "tpu7x-128", "v5e-16 slices=3", "v3-32",
                                       "v4-256",           "v5e-32"};
    for (int p = 0; p < POD_COUNT(pods); p++) {
        for (pod_collective_kind kind = POD_ALL_GATHER; kind <= POD_ALL_TO_ALL; kind++) {
            test_context("%s on %s", pod_collective_names[kind], pods[p]);
            const pod_network *usual = test_pod(pods[p]);
            const pod_network *slower =
                test_pod(pod_format(arena, "%s ici.y.link_gbytes_per_s=%g", pods[p],
                                    0.99 * usual->hardware->ici.axis[1].link_gbytes_per_s));
            CHECK_BETWEEN(time_s(slower, kind, NULL, LARGE_BYTES, NULL) /
                              time_s(usual, kind, NULL, LARGE_BYTES, NULL),
                          0.985, 1.025);
        }
    }
}

static void the_two_devices_of_a_chip_keep_its_links_busy(void)
{
    CHECK_BETWEEN(time_s(test_pod("tpu7x-128"), POD_ALL_REDUCE, NULL, LARGE_BYTES, NULL) /
                      (2 * 0x1p30 * 63 / 64 / (6 * 90e9)),
                  1, 1.1);
}

/* A scatter and an all-gather, each near the bound of the root's six links, or of all the NICs. */
static void broadcasts_scale(void)
{
    const double v = 64 * POD_MIB;
    CHECK_BETWEEN(time_s(test_pod("v4-8x8x8 fitted"), POD_BROADCAST, NULL, (int64_t)v, NULL) /
                      (v / (6 * 45e9)),
                  1, 2.5);
    CHECK_BETWEEN(time_s(test_pod("v5p-128 slices=2"), POD_BROADCAST, NULL, (int64_t)v, NULL) /
                      (v / (64 * 6.25e9)),
                  1, 3);
}

static void a_trifling_fault_keeps_the_best_algorithm(void)
{
    CHECK_NEAR(time_s(test_pod("v4-4x8x8 twist slow=link:0,0,0:+x=0.999"), POD_ALL_TO_ALL, NULL,
                      LARGE_BYTES, NULL),
               time_s(test_pod("v4-4x8x8 twist"), POD_ALL_TO_ALL, NULL, LARGE_BYTES, NULL), 0.002);
}

/* The TPU v4 paper measured 1.63 and 1.31; the loads of perfect routing give 1.745 and 1.391. */
static void twisting_speeds_up_all_to_all(void)
{
    static const char *const rates[] = {"", " fitted"};
    for (int i = 0; i < POD_COUNT(rates); i++) {
        double times_s[4];
        for (int p = 0; p < 4; p++)
            times_s[p] = time_s(test_pod(pod_format(arena, "v4-4x%dx8%s%s", p < 2 ? 4 : 8,
                                                    p % 2 ? " twist" : "", rates[i])),
                                POD_ALL_TO_ALL, NULL, 64 * POD_MIB, NULL);
        CHECK_BETWEEN(times_s[0] / times_s[1], 1.6, 1.76);
        CHECK_BETWEEN(times_s[2] / times_s[3], 1.28, 1.41);
    }
}

static void one_dead_link_costs_at_most_double(void)
{
    static const char *const pods[] = {
        "v5e-4",    "v5e-8",    "v5e-16",   "v5e-32",   "v5e-8x1 wrap=x", "v5e-8x8 wrap=all",
        "v4-2x2x2", "v4-2x2x4", "v4-4x4x4", "v4-4x4x8", "v4-4x4x8 twist", "tpu7x-2x2x2"};
    static const int64_t sizes[] = {POD_MIB, 64 * POD_MIB};
    for (int i = 0; i < POD_COUNT(pods) * POD_COUNT(sizes); i++) {
        const char *pod = pods[i / 2];
        test_context("%d bytes on %s", (int)sizes[i % 2], pod);
        double sound_s = time_s(test_pod(pod), POD_ALL_REDUCE, NULL, sizes[i % 2], NULL);
        double broken_s = time_s(test_pod(pod_format(arena, "%s fail=link:0,0,0:+x", pod)),
                                 POD_ALL_REDUCE, NULL, sizes[i % 2], NULL);
        CHECK_BETWEEN(broken_s / sound_s, i % 2 ? 1.001 : 1, 2.1);
    }
}

static void unequal_axes_each_keep_their_own_rates(void)
{
    const pod_network *network =
        test_pod("v5e-8x8 wrap=all ici.x.link_gbytes_per_s=10 ici.y.hop_latency_us=5");
    const double v = LARGE_BYTES;
    CHECK_NEAR(time_s(network, POD_ALL_GATHER, "x", LARGE_BYTES, NULL), v * 7 / 8 / 20e9, 1e-6);
    CHECK_NEAR(time_s(network, POD_ALL_GATHER, "y", LARGE_BYTES, NULL), v * 7 / 8 / 90e9, 1e-6);
    CHECK_NEAR(time_s(network, POD_ALL_GATHER, NULL, 64, NULL), 4 * 1e-6 + 4 * 5e-6, 1e-6);
    CHECK_BETWEEN(time_s(network, POD_ALL_GATHER, NULL, LARGE_BYTES, NULL) / (v * 63 / 64 / 110e9),
                  1, 1.1);
}

static void the_order_of_a_shape_does_not_matter(void)
{
    static const char *const pairs[][2] = {{"v5e-8x16", "v5e-16x8"},
                                           {"v4-2x3x4", "v4-4x2x3"},
                                           {"v4-4x8x12", "v4-8x4x12"},
                                           {"v4-4x4x8 twist", "v4-8x4x4 twist"},
                                           {"v5e-2x4 slices=2", "v5e-4x2 slices=2"}};
    for (int i = 0; i < POD_COUNT(pairs); i++) {
        for (pod_collective_kind kind = POD_ALL_REDUCE; kind <= POD_ALL_TO_ALL; kind++) {
            test_context("%s on %s", pod_collective_names[kind], pairs[i][0]);
            CHECK_NEAR(time_s(test_pod(pairs[i][0]), kind, NULL, 64 * POD_MIB, NULL),
                       time_s(test_pod(pairs[i][1]), kind, NULL, 64 * POD_MIB, NULL), 1e-4);
        }
    }
}

/* Four chips in a row on a short axis are no ring: the wraparound leads elsewhere. */
static void a_twist_opens_the_short_rings(void)
{
    const pod_network *network = test_pod("v4-4x4x8 twist");
    CHECK_NEAR(time_s(network, POD_ALL_GATHER, "x", LARGE_BYTES, "ring"), LARGE_BYTES * 0.75 / 45e9,
               1e-6);
    CHECK_NEAR(time_s(network, POD_ALL_GATHER, "z", LARGE_BYTES, "ring"),
               LARGE_BYTES * 0.875 / 90e9, 1e-6);
}

static void long_times_and_large_sizes_do_not_wrap(void)
{
    CHECK_NEAR(time_s(test_pod("v5e-256"), POD_ALL_REDUCE, "x", 1024 * POD_GIB, NULL),
               0x1p40 * 15 / 16 / 45e9, 1e-6);
}

TEST_MAIN(TEST(nothing_beats_its_bound), TEST(large_collectives_come_near_their_bound),
          TEST(algorithms_follow_their_formulas), TEST(slices_meet_only_on_reduced_pieces),
          TEST(slower_links_never_help_much), TEST(the_two_devices_of_a_chip_keep_its_links_busy),
          TEST(broadcasts_scale), TEST(a_trifling_fault_keeps_the_best_algorithm),
          TEST(twisting_speeds_up_all_to_all), TEST(one_dead_link_costs_at_most_double),
          TEST(unequal_axes_each_keep_their_own_rates), TEST(the_order_of_a_shape_does_not_matter),
          TEST(a_twist_opens_the_short_rings), TEST(long_times_and_large_sizes_do_not_wrap))
