#include "collectives/select.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

#include <string.h>

static const pod_schedule *schedule_of(const pod_network *network, const pod_collective *collective,
                                       const pod_algorithm *algorithm, int chunks)
{
    pod_planner planner = {.arena = arena,
                           .network = network,
                           .collective = collective,
                           .box = pod_grid_along_axes(arena, network, &collective->groups),
                           .chunks = chunks};
    return pod_plan_schedule(&planner, algorithm);
}

static const pod_algorithm *algorithm_named(const char *name)
{
    const pod_algorithm *algorithm = NULL;
    REQUIRE_OK(pod_algorithm_find(arena, name, &algorithm, &err));
    return algorithm;
}

static const pod_schedule *random_schedule(pod_random *random, const pod_network *network)
{
    static const char *const axes[] = {NULL,  NULL,      "x",      "y",    "z,x",
                                       "x,y", "slice,y", "core,z", "x,y,z"};
    pod_collective *collective = POD_NEW(arena, pod_collective, 1);
    *collective = (pod_collective){
        .kind = (pod_collective_kind)pod_random_below(random, POD_COLLECTIVE_KINDS),
        .groups = groups_along(network, axes[pod_random_below(random, POD_COUNT(axes))]),
        .dtype = POD_BF16,
        .elements = pod_random_below(random, 1 << (1 + pod_random_below(random, 26)))};
    int size = collective->groups.size, *targets = POD_NEW(arena, int, size);
    for (int i = 0; i < size; i++)
        targets[i] = (i + 1) % size;
    collective->targets = targets;
    pod_strings names = pod_algorithms_for(arena, collective->kind);
    const char *name = names.items[pod_random_below(random, names.count)];
    return schedule_of(network, collective, algorithm_named(name), 1 + pod_random_below(random, 3));
}

static pod_network_time price_of(const pod_network *network, const pod_schedule *const *schedules,
                                 int count, bool forbids_shortcuts, int64_t **out_bytes)
{
    pod_network_time timing;
    pod_timing_limits limits = {forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0};
    REQUIRE_OK(pod_time_schedules(arena, network, schedules, count, limits, &timing, &err));
    *out_bytes = POD_NEW(arena, int64_t, network->link_count);
    pod_count_link_bytes(&timing, 1, *out_bytes);
    return timing;
}

/* Gives the shortcuts that were taken. */
static unsigned check_against_engine(const pod_network *network,
                                     const pod_schedule *const *schedules, int count)
{
    int64_t *quick_bytes, *plain_bytes;
    pod_network_time quick = price_of(network, schedules, count, false, &quick_bytes);
    pod_network_time plain = price_of(network, schedules, count, true, &plain_bytes);
    CHECK_EQUAL(plain.shortcuts, 0);
    for (int i = 0; i < count; i++)
        CHECK_NEAR(quick.ends_ps[i], plain.ends_ps[i],
                   quick.shortcuts & POD_BY_REDUCED_TOPOLOGY ? 0.01 : 1e-4);
    CHECK(memcmp(quick_bytes, plain_bytes, network->link_count * sizeof(int64_t)) == 0);
    return quick.shortcuts;
}

static void every_shortcut_gives_the_engines_answer(void)
{
    static const char *const twists[] = {"",
                                         " fitted",
                                         " fitted",
                                         " slow=chip:1,0,0=0.5",
                                         " ici.y.hop_latency_us=3",
                                         " dcn.gbytes_per_s_per_slice=8",
                                         " ici.x.link_gbytes_per_s=7",
                                         " fail=chip:0,0,0"};
    pod_random random = {1};
    int uses[3] = {0};
    for (int trial = 0; trial < 600; trial++) {
        pod_arena *outer = arena;
        arena = pod_arena_child(outer);
        const char *pod = pod_format(arena, "%s%s", random_pod(&random, 32),
                                     twists[pod_random_below(&random, POD_COUNT(twists))]);
        const pod_network *network = test_pod(pod);
        const pod_schedule *schedules[] = {random_schedule(&random, network),
                                           random_schedule(&random, network)};
        int count = trial % 5 ? 1 : 2;
        test_context("trial %d: %s by %s on %s", trial,
                     pod_collective_names[schedules[0]->collective.kind], schedules[0]->algorithm,
                     pod);
        unsigned shortcuts = check_against_engine(network, schedules, count);
        for (int i = 0; i < POD_COUNT(uses); i++)
            uses[i] += (int)(shortcuts >> i & 1);
        pod_arena_destroy(arena);
        arena = outer;
    }
    for (int i = 0; i < POD_COUNT(uses); i++)
        CHECK_BETWEEN(uses[i], 30, 600);
}

static void shortcuts_hold_on_graphs(void)
{
    static const char *const pods[] = {
        "v4-2x2x3 ici.network=fat-tree fitted",
        "v4-4x4x2 ici.network=fat-tree:leaf=4:spines=19 slices=2",
        "v4-4x3x2 ici.network=dragonfly:router=2:group=3",
        "v4-3x8x4 ici.network=boardfly",
        "tpu7x-2x2x2 ici.network=switch slices=4",
        "v4-2x2x4 ici.network=boardfly slices=2 fitted",
        "v4-2x3x2 ici.network=dragonfly slices=2 fail=link:1/switch:router0:switch:router1",
        "v4-4x4x2 wrap=all slices=4 dcn.network=fat-tree:oversubscription=8",
        "v4-8 slices=4 ici.network=switch dcn.network=dragonfly slow=dcn:1:switch:router1=0.1"};
    pod_random random = {1};
    int symmetric = 0;
    for (int trial = 0; trial < 120; trial++) {
        const pod_network *network = test_pod(pods[trial % POD_COUNT(pods)]);
        const pod_schedule *schedule = random_schedule(&random, network);
        test_context("trial %d, by %s", trial, schedule->algorithm);
        symmetric += (check_against_engine(network, &schedule, 1) & POD_BY_SYMMETRY) != 0;
    }
    CHECK_BETWEEN(symmetric, 50, 120);
}

static void miniatures_give_the_engines_answer(void)
{
    static const struct {
        const char *pod, *algorithm;
        pod_collective_kind kind;
        int log2_bytes, chunks;
        const char *axes, *axes_beside; /* the second of a collective that runs at the same time */
    } cases[] = {
        {"v5e-40x30 fitted", "bucket", POD_REDUCE_SCATTER, 26, 1, NULL, NULL},
        {"v5e-200x4 wrap=y fitted", "bucket", POD_ALL_GATHER, 28, 2, NULL, NULL},
        {"v5e-40x14 wrap=none", "bucket", POD_ALL_TO_ALL, 20, 1, NULL, NULL},
        {"v5e-400x1 fitted", "ring", POD_BROADCAST, 24, 1, NULL, NULL},
        {"v5e-300x1", "ring", POD_ALL_TO_ALL, 26, 1, NULL, NULL},
        {"v4-16x16x16 wrap=none fitted", "bucket", POD_ALL_GATHER, 26, 1, NULL, NULL},
        {"v4-12x12x24 twist fitted", "bucket", POD_ALL_GATHER, 26, 1, NULL, NULL},
        {"v4-8x12x16 fitted fail=link:1,2,0:+x", "bucket", POD_ALL_GATHER, 26, 4, NULL, NULL},
        {"v4-8x12x20 fitted fail=link:1,2,0:+z", "bucket", POD_ALL_TO_ALL, 26, 1, NULL, NULL},
        {"tpu7x-4x12x20 fitted fail=chip:1,2,19", "bucket", POD_ALL_REDUCE, 24, 1, NULL, NULL},
        {"v5e-29x40 wrap=all fail=host:27,4", "bucket", POD_REDUCE_SCATTER, 23, 1, NULL, NULL},
        {"v5e-36x36 wrap=all fail=link:3,3:+x slow=chip:20,22=0.5", "bucket", POD_ALL_GATHER, 28, 1,
         NULL, NULL},
        {"v5e-24x24 wrap=all slices=2 dcn.gbytes_per_s_per_slice=99 slow=nic:5,5=0.2",
         "hierarchical", POD_REDUCE_SCATTER, 26, 4, NULL, NULL},
        {"v5e-32x32 wrap=all fitted fail=link:5,5:+y", "bucket", POD_ALL_GATHER, 26, 1, "x,y", "y"},
        {"v5e-16x16 slices=3 fitted slow=chip:1/5,5=0.5", "bucket", POD_ALL_GATHER, 26, 4, "x,y",
         NULL},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("%s on %s", pod_collective_names[cases[i].kind], cases[i].pod);
        const pod_network *network = test_pod(cases[i].pod);
        const char *axes[] = {cases[i].axes, cases[i].axes_beside};
        int count = cases[i].axes_beside ? 2 : 1;
        pod_collective collectives[2];
        const pod_schedule *schedules[2];
        for (int c = 0; c < count; c++) {
            collectives[c] = (pod_collective){cases[i].kind, groups_along(network, axes[c]), POD_U8,
                                              INT64_C(1) << cases[i].log2_bytes, NULL};
            schedules[c] = schedule_of(network, &collectives[c],
                                       algorithm_named(cases[i].algorithm), cases[i].chunks);
        }
        CHECK(check_against_engine(network, schedules, count) & POD_BY_REDUCED_TOPOLOGY);
    }
}

/* Whichever row has the long step, it must not be among those left out. */
static void a_miniature_hides_no_irregular_row(void)
{
    const pod_network *network = test_pod("v5e-40x40 wrap=all slow=link:0,0:+y=0.99");
    for (int row = 20; row < 22; row++) {
        pod_groups groups = groups_along(network, "x");
        int *members = pod_arena_copy(arena, groups.members, network->device_count, sizeof(int));
        /* This row and the next but ten trade their chips at one x. */
        int own = row * 40 + 20, other = own + 10 * 40, traded = members[own];
        members[own] = members[other];
        members[other] = traded;
        groups.members = members;
        pod_collective gather = {POD_ALL_GATHER, groups, POD_U8, POD_MIB, NULL};
        const pod_schedule *schedule = schedule_of(network, &gather, algorithm_named("ring"), 1);
        check_against_engine(network, &schedule, 1);
    }
}

static void a_burst_keeps_its_symmetry_despite_faults(void)
{
    static const char *const pods[] = {
        "v4-4x4x8 fail=link:1,2,7:+z",
        "v4-4x4x8 twist fitted fail=link:3,2,0:+x slow=chip:0,0,0=0.9",
        "tpu7x-4x4x5 wrap=all fail=chip:2,0,1", "v5e-9x10 wrap=all slow=link:1,2:+y=0.5"};
    for (int i = 0; i < POD_COUNT(pods); i++) {
        const pod_network *network = test_pod(pods[i]);
        for (int bytes_each = 1; bytes_each <= 100001; bytes_each += 100000) {
            test_context("%d bytes each on %s", bytes_each, pods[i]);
            pod_collective swap = {POD_ALL_TO_ALL, groups_along(network, NULL), POD_U8,
                                   (int64_t)bytes_each * network->device_count, NULL};
            const pod_schedule *schedule =
                schedule_of(network, &swap, algorithm_named("direct"), 1);
            CHECK_EQUAL(check_against_engine(network, &schedule, 1),
                        POD_BY_SINGLE_STEP | POD_BY_SYMMETRY);
        }
    }
}

/* Position 1 waits for position 0, which does not know of it. */
static int one_sided_partner(const pod_row *row, int step, int position, int *out)
{
    (void)row, (void)step;
    out[0] = 0;
    return position == 1;
}

static bool carries_upwards(const pod_row *row, int step, int from, int to, pod_chunk_range *out)
{
    (void)row, (void)step;
    *out = pod_parts(from, 1);
    return from < to;
}

static void plan_broken(pod_planner *planner)
{
    static const pod_pattern broken = {pod_one_step, one_sided_partner, carries_upwards,
                                       .symmetry = POD_SYMMETRY_NONE};
    pod_add_phase(pod_add_channel(planner, planner->box, 1), &broken, 0);
}

static void unfinished_work_is_an_error(void)
{
    const pod_network *network = test_pod("v5e-3x1");
    pod_collective gather = {POD_ALL_GATHER, groups_along(network, NULL), POD_F32, 300, NULL};
    const pod_schedule *schedule =
        schedule_of(network, &gather, &(pod_algorithm){.name = "broken", .plan = plan_broken}, 1);
    pod_network_time timing;
    for (int forbids_shortcuts = 0; forbids_shortcuts < 2; forbids_shortcuts++)
        CHECK_FAILS(pod_time_schedules(
                        arena, network, &schedule, 1,
                        (pod_timing_limits){forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0},
                        &timing, &err),
                    POD_ECANNOT, "work unfinished");
}

TEST_MAIN(TEST(every_shortcut_gives_the_engines_answer), TEST(shortcuts_hold_on_graphs),
          TEST(miniatures_give_the_engines_answer), TEST(a_miniature_hides_no_irregular_row),
          TEST(a_burst_keeps_its_symmetry_despite_faults), TEST(unfinished_work_is_an_error))
