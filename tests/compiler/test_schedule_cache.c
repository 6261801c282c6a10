#include "compiler/schedule_cache.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

typedef struct contest {
    const pod_network *network;
    pod_schedule_cache *cache;
    pod_collective collective;
    int64_t time_ps;
    int chunks;
} contest;

/* All that this makes goes with its arena, but for what the cache keeps. */
static pod_status choose_and_add(pod_arena *own, void *context, pod_error *own_err)
{
    contest *c = context;
    pod_collective copy = c->collective;
    copy.groups.members =
        pod_arena_copy(own, copy.groups.members, copy.groups.count * copy.groups.size, sizeof(int));
    pod_selection selection;
    POD_TRY(pod_select_schedule(own, c->network, &copy, NULL, &selection, own_err));
    POD_PUSH(own, &selection.untried, pod_format(own, "%s", "abacus"));
    pod_schedule_cache_add(c->cache, own, (pod_routing){0}, &selection,
                           (pod_link_use){.busiest_ps = 7});
    c->time_ps = selection.timing.time_ps;
    c->chunks = selection.schedule->chunks;
    return POD_OK;
}

static contest large_all_reduce(void)
{
    const pod_network *network = test_pod("v5e-4x2 slices=2");
    return (contest){.network = network,
                     .cache = pod_schedule_cache_create(arena),
                     .collective = {.kind = POD_ALL_REDUCE,
                                    .groups = groups_along(network, "slice,x"),
                                    .dtype = POD_BF16,
                                    .elements = 1 << 28}};
}

static void a_selection_outlives_its_run_and_has_the_same_schedule(void)
{
    contest c = large_all_reduce();
    REQUIRE_OK(pod_arena_run(choose_and_add, &c, &err));
    CHECK(c.chunks > 1);
    pod_selection found = {0};
    pod_link_use use = {0};
    bool is_known = pod_schedule_cache_find(c.cache, arena, c.network, (pod_routing){0},
                                            &c.collective, &found, &use);
    CHECK(is_known);
    if (!is_known)
        return;
    CHECK_EQUAL(found.timing.time_ps, c.time_ps);
    CHECK_EQUAL(use.busiest_ps, 7);
    CHECK_TEXT(pod_join(arena, &found.untried, ","), "abacus");

    pod_timing_limits limits = {.deadline_ps = POD_FOREVER_PS, .most_flows = POD_MOST_FLOWS};
    pod_network_time again;
    REQUIRE_OK(pod_time_schedules(arena, c.network, &found.schedule, 1, limits, &again, &err));
    CHECK_EQUAL(again.time_ps, c.time_ps);
}

static bool is_found(const contest *c, const pod_collective *collective)
{
    return pod_schedule_cache_find(c->cache, arena, c->network, (pod_routing){0}, collective,
                                   &(pod_selection){0}, &(pod_link_use){0});
}

static void other_traffic_is_not_found(void)
{
    contest c = large_all_reduce();
    REQUIRE_OK(pod_arena_run(choose_and_add, &c, &err));
    pod_collective gather = c.collective, smaller = gather, wider = gather, elsewhere = gather;
    gather.kind = POD_ALL_GATHER;
    smaller.elements /= 2;
    wider.dtype = POD_F32;
    elsewhere.groups = groups_along(c.network, "x,y"); /* as many, and as large */
    CHECK(is_found(&c, &c.collective));
    CHECK(!is_found(&c, &gather) && !is_found(&c, &smaller));
    CHECK(!is_found(&c, &wider) && !is_found(&c, &elsewhere));
}

TEST_MAIN(TEST(a_selection_outlives_its_run_and_has_the_same_schedule),
          TEST(other_traffic_is_not_found))
