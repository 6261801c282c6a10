#include "collectives/choose.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

#include <string.h>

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
    const pod_algorithm *algorithm;
    REQUIRE_OK(pod_algorithm_find(arena, names.items[pod_random_below(random, names.count)],
                                  &algorithm, &err));
    pod_planner planner = {.arena = arena,
                           .network = network,
                           .collective = collective,
                           .box = pod_grid_along_axes(arena, network, &collective->groups),
                           .chunks = 1 + pod_random_below(random, 3)};
    return pod_plan_schedule(&planner, algorithm);
}

static pod_price price_of(const pod_network *network, const pod_schedule *const *schedules,
                          int count, bool forbids_shortcuts, int64_t **out_bytes)
{
    pod_price price;
    pod_price_limits limits = {forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0};
    REQUIRE_OK(pod_price_schedules(arena, network, schedules, count, limits, &price, &err));
    *out_bytes = POD_NEW(arena, int64_t, network->link_count);
    pod_price_count_bytes(&price, 1, *out_bytes);
    return price;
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
        int64_t *quick_bytes, *plain_bytes;
        pod_price quick = price_of(network, schedules, count, false, &quick_bytes);
        pod_price plain = price_of(network, schedules, count, true, &plain_bytes);
        CHECK_EQUAL(plain.shortcuts, 0);
        for (int i = 0; i < count; i++)
            CHECK_NEAR(quick.ends_ps[i], plain.ends_ps[i], 1e-4);
        CHECK(memcmp(quick_bytes, plain_bytes, network->link_count * sizeof(int64_t)) == 0);
        for (int i = 0; i < POD_COUNT(uses); i++)
            uses[i] += (int)(quick.shortcuts >> i & 1);
        pod_arena_destroy(arena);
        arena = outer;
    }
    for (int i = 0; i < POD_COUNT(uses); i++)
        CHECK_BETWEEN(uses[i], 30, 600);
}

/* Position 1 waits for position 0, which does not know of it. */
static int one_sided_partner(const pod_row *row, int step, int position, int *out)
{
    (void)row, (void)step;
    out[0] = 0;
    return position == 1;
}

static bool carries_upwards(const pod_row *row, int step, int from, int to, pod_cargo *out)
{
    (void)row, (void)step;
    *out = pod_parts(from, 1);
    return from < to;
}

static void plan_broken(pod_planner *planner)
{
    static const pod_pattern broken = {pod_one_step, one_sided_partner, carries_upwards,
                                       POD_SYMMETRY_NONE};
    pod_add_phase(pod_add_lane(planner, planner->box, 1), &broken, 0);
}

static void unfinished_work_is_an_error(void)
{
    const pod_network *network = test_pod("v5e-3x1");
    pod_collective gather = {POD_ALL_GATHER, groups_along(network, NULL), POD_F32, 300, NULL};
    pod_planner planner = {.arena = arena,
                           .network = network,
                           .collective = &gather,
                           .box = pod_grid_along_axes(arena, network, &gather.groups),
                           .chunks = 1};
    const pod_schedule *schedule =
        pod_plan_schedule(&planner, &(pod_algorithm){.name = "broken", .plan = plan_broken});
    pod_price price;
    for (int forbids_shortcuts = 0; forbids_shortcuts < 2; forbids_shortcuts++)
        CHECK_FAILS(pod_price_schedules(
                        arena, network, &schedule, 1,
                        (pod_price_limits){forbids_shortcuts, POD_FOREVER_PS, POD_MOST_FLOWS, 0},
                        &price, &err),
                    POD_ECANNOT, "work unfinished");
}

TEST_MAIN(TEST(every_shortcut_gives_the_engines_answer), TEST(unfinished_work_is_an_error))
