/* A network's cache changes no result. The reference is the same network without one. */
#include "collectives/outline.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

#include <string.h>

enum { AMPLE_BYTES = 64 << 20, SCANT_BYTES = 16 << 10 };

static pod_network *caching_pod(const char *description, size_t budget_bytes)
{
    pod_network *network = test_pod(description);
    network->cache = pod_cache_create(arena, budget_bytes);
    return network;
}

static pod_selection selection_of(const pod_network *network, const pod_collective *collective)
{
    pod_selection selection;
    REQUIRE_OK(pod_select_schedule(arena, network, collective, NULL, &selection, &err));
    return selection;
}

static pod_network_time time_of(const pod_network *network, const pod_schedule *const *schedules,
                                int count)
{
    pod_timing_limits limits = {.deadline_ps = POD_FOREVER_PS, .most_flows = POD_MOST_FLOWS};
    pod_network_time timing;
    REQUIRE_OK(pod_time_schedules(arena, network, schedules, count, limits, &timing, &err));
    return timing;
}

static void check_same_time(const pod_network *network, const pod_network_time *got,
                            const pod_network_time *want, int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(got->ends_ps[i], want->ends_ps[i]);
    CHECK_EQUAL(got->time_ps, want->time_ps);
    CHECK_EQUAL(got->shortcuts, want->shortcuts);
    if (count > 1)
        return;
    int64_t *bytes = POD_NEW(arena, int64_t, 2 * network->link_count);
    pod_count_link_bytes(got, 1, bytes);
    pod_count_link_bytes(want, 1, bytes + network->link_count);
    CHECK(memcmp(bytes, bytes + network->link_count, network->link_count * sizeof *bytes) == 0);
}

static const pod_schedule *outline_of(const pod_network *network, pod_selection selection)
{
    const pod_collective *collective = &selection.schedule->collective;
    pod_cache *own = pod_cache_create(arena, SCANT_BYTES);
    for (int turn = 0; turn < 2; turn++) {
        pod_lookup *lookup = pod_lookup_begin(arena, own, "selection");
        pod_selection moved = pod_lookup_find(lookup) ? (pod_selection){0} : selection;
        pod_transfer_selection(lookup, arena, collective, &moved);
        pod_lookup_end(lookup);
        CHECK_EQUAL(moved.timing.time_ps, selection.timing.time_ps);
        selection = moved;
    }
    CHECK(selection.schedule->is_outline);
    CHECK_EQUAL(time_of(network, &selection.schedule, 1).time_ps, selection.timing.time_ps);
    return selection.schedule;
}

/* There are few of each choice, so that many collectives differ in only one. */
static pod_collective random_collective(pod_random *random, const pod_network *network)
{
    static const char *const axes[] = {"x", "y", "x,y", "y,x"};
    pod_collective collective = {
        .kind = (pod_collective_kind)pod_random_below(random, POD_COLLECTIVE_KINDS),
        .groups = groups_along(network, axes[pod_random_below(random, POD_COUNT(axes))]),
        .dtype = pod_random_below(random, 2) ? POD_BF16 : POD_F32,
        .elements = 48 << 18 * pod_random_below(random, 2)};
    if (collective.kind == POD_PERMUTE) {
        int size = collective.groups.size, *targets = POD_NEW(arena, int, size);
        for (int i = 0, shift = 1 + pod_random_below(random, 2); i < size; i++)
            targets[i] = (i + shift) % size;
        collective.targets = targets;
    }
    return collective;
}

static void check_pod(const char *description, size_t budget_bytes, uint64_t seed)
{
    const pod_network *plain = test_pod(description);
    const pod_network *caching = caching_pod(description, budget_bytes);
    pod_random random = {seed};
    const pod_schedule *wanted[2] = {0}, *outlines[2] = {0};
    for (int turn = 0; turn < 40; turn++) {
        test_context("%s, collective %d", description, turn);
        pod_collective collective = random_collective(&random, plain);
        pod_selection want = selection_of(plain, &collective);
        pod_selection got = selection_of(caching, &collective);
        CHECK_TEXT(got.schedule->algorithm, want.schedule->algorithm);
        CHECK_EQUAL(got.schedule->chunks, want.schedule->chunks);
        check_same_time(plain, &got.timing, &want.timing, 1);
        wanted[turn % 2] = want.schedule;
        outlines[turn % 2] = outline_of(caching, got);
        if (turn % 2 == 0)
            continue;
        pod_network_time together = time_of(plain, wanted, 2);
        for (int again = 0; again < 2; again++) {
            pod_network_time found = time_of(caching, outlines, 2);
            check_same_time(plain, &found, &together, 2);
        }
    }
    CHECK(pod_cache_held_bytes(caching->cache) <= budget_bytes);
    CHECK(pod_cache_counts_of(caching->cache, "batch").hits > 0);
}

static void results_are_those_without_a_cache(void)
{
    static const char *const pods[] = {"v5e-4x3 fitted", "v4-2x2x4 twist", "tpu7x-2x3x1 slices=2",
                                       "v5e-2x3 fitted fail=link:0,1:+x",
                                       "v5e-2x4 ici.network=dragonfly"};
    for (int i = 0; i < POD_COUNT(pods); i++)
        check_pod(pods[i], AMPLE_BYTES, i);
    check_pod(pods[0], SCANT_BYTES, POD_COUNT(pods));
}

static int64_t misses(const pod_network *network, const char *subject)
{
    return pod_cache_counts_of(network->cache, subject).misses;
}

static void another_size_needs_no_new_geometry(void)
{
    const pod_network *network = caching_pod("v5e-4x4", AMPLE_BYTES);
    pod_collective gather = {POD_ALL_GATHER, groups_along(network, "x,y"), POD_BF16, 1 << 24, NULL};
    selection_of(network, &gather);
    int64_t symmetries = misses(network, "symmetry"), times = misses(network, "time");
    selection_of(network, &gather);
    CHECK_EQUAL(misses(network, "time"), times);
    gather.elements *= 2;
    selection_of(network, &gather);
    CHECK(misses(network, "time") > times && symmetries > 0);
    CHECK_EQUAL(misses(network, "symmetry"), symmetries);
    CHECK_EQUAL(misses(network, "box"), 1);
    CHECK_EQUAL(misses(network, "barrier"), 1);
}

static void another_size_needs_no_new_synthesis(void)
{
    const pod_network *network = caching_pod("v5e-2x4 ici.network=dragonfly", AMPLE_BYTES);
    for (int64_t elements = 1 << 26; elements <= 1 << 28; elements *= 2) {
        pod_collective gather = {POD_ALL_GATHER, groups_along(network, NULL), POD_BF16, elements,
                                 NULL};
        pod_collective exchange = gather;
        exchange.kind = POD_ALL_TO_ALL;
        selection_of(network, &gather);
        selection_of(network, &exchange);
    }
    CHECK_EQUAL(misses(network, "overlay"), 1);
    CHECK_EQUAL(misses(network, "paths"), 1);
    CHECK(misses(network, "forest") > 0);
    CHECK_EQUAL(pod_cache_counts_of(network->cache, "forest").hits, 2 * misses(network, "forest"));
}

TEST_MAIN(TEST(results_are_those_without_a_cache), TEST(another_size_needs_no_new_geometry),
          TEST(another_size_needs_no_new_synthesis))
