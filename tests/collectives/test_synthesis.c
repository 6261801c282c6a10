/* Synthesized schedules and lower bounds, on random graphs and against closed forms. Following
 * every chunk through a schedule's table shows that it is right; tests/cli/test_schedules.py has
 * values. */
#include "collectives/bounds/bound.h"
#include "collectives/select.h"
#include "collectives/table/table.h"
#include "ici/faults.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"
#include "topologies/load.h"

#include <math.h>

#define HEADER "from,to,gbytes_per_s,latency_us\n"
enum { MOST_NODES = 32 };

typedef struct graph {
    int chips, nodes;
    double gbytes_per_s[MOST_NODES][MOST_NODES];
} graph;

static pod_network *network_of(int chips, const char *name, const char *link_text)
{
    pod_choice choice = {.pod = pod_format(arena, "v5p-%dx1x1", chips),
                         .network = name,
                         .link_text = link_text,
                         .ideal = true};
    pod_hardware *hardware = POD_NEW(arena, pod_hardware, 1);
    REQUIRE_OK(pod_hardware_load(arena, &choice, hardware, &(pod_strings){0}, &err));
    return pod_network_build(arena, hardware);
}

static pod_network *network_of_graph(const graph *g)
{
    const char *text = HEADER;
    for (int a = 0; a < g->nodes; a++)
        for (int b = 0; b < a; b++)
            if (g->gbytes_per_s[a][b] > 0)
                text = pod_format(arena, "%s%s%d,%s%d,%g,1\n", text, a < g->chips ? "" : "switch:s",
                                  a, b < g->chips ? "" : "switch:s", b, g->gbytes_per_s[a][b]);
    return network_of(g->chips, "links.csv", text);
}

static void shuffle(pod_random *random, int *items, int count)
{
    for (int i = 0; i < count; i++) {
        int other = pod_random_below(random, i + 1);
        items[i] = items[other];
        items[other] = i;
    }
}

/* A random tree and up to three more links for each node, with rates up to twenty times apart. */
static graph random_graph(pod_random *random, int most_chips)
{
    static const double rates[] = {50, 100, 25, 200, 10};
    graph g = {.chips = 2 + pod_random_below(random, most_chips - 1)};
    g.nodes = g.chips + pod_random_below(random, 2) * pod_random_below(random, 5);
    int order[MOST_NODES] = {0}, rate_count = 1 + pod_random_below(random, POD_COUNT(rates));
    shuffle(random, order, g.nodes);
    int link_count = g.nodes + pod_random_below(random, 3 * g.nodes);
    for (int i = 1; i < link_count; i++) {
        int later = i < g.nodes ? i : 1 + pod_random_below(random, g.nodes - 1);
        int a = order[later], b = order[pod_random_below(random, later)];
        g.gbytes_per_s[a][b] = g.gbytes_per_s[b][a] = rates[pod_random_below(random, rate_count)];
    }
    return g;
}

static pod_groups random_groups(pod_random *random, int devices)
{
    int *members = POD_NEW(arena, int, devices);
    shuffle(random, members, devices);
    int size = (int)pod_min(2 + pod_random_below(random, 2 * (int)pod_max(devices, 1)), devices);
    return (pod_groups){devices / size, size, members};
}

static pod_collective_kind random_kind(pod_random *random)
{
    int kind = pod_random_below(random, POD_COLLECTIVE_KINDS - 1);
    return kind == POD_PERMUTE ? POD_BROADCAST : (pod_collective_kind)kind;
}

static pod_selection select_by(const pod_network *network, const pod_collective *collective,
                               const char *name)
{
    const pod_algorithm *algorithm = NULL;
    pod_selection selection = {0};
    REQUIRE_OK(pod_algorithm_find(arena, name, &algorithm, &err));
    REQUIRE_OK(pod_select_schedule(arena, network, collective, algorithm, &selection, &err));
    return selection;
}

static pod_bound bound_of(const pod_network *network, const pod_collective *collective)
{
    return pod_lower_bound(pod_bounder_create(arena, network, true), collective);
}

static double time_s(const pod_network *network, pod_collective_kind kind, const char *name)
{
    pod_collective collective = {kind, groups_along(network, NULL), POD_U8, 4 * POD_GIB, NULL};
    return pod_seconds(select_by(network, &collective, name).timing.time_ps);
}

/* The table must pass its check, and then take the same time and put the same bytes on each link.
 */
static void check_through_table(const pod_network *network, const pod_selection *selection)
{
    pod_send_table table;
    const pod_schedule *again;
    pod_network_time timing;
    REQUIRE_OK(pod_table_of_schedule(arena, network, selection->schedule, &table, &err));
    REQUIRE_OK(pod_schedule_of_table(arena, network, &selection->schedule->collective, &table,
                                     &again, &err));
    pod_timing_limits limits = {true, POD_FOREVER_PS, POD_MOST_FLOWS, 0};
    REQUIRE_OK(pod_time_schedules(arena, network, &again, 1, limits, &timing, &err));
    CHECK_NEAR(timing.time_ps, selection->timing.time_ps, 1e-3);
    int64_t *bytes = POD_NEW(arena, int64_t, network->link_count), differing = 0;
    pod_count_link_bytes(&timing, 1, bytes);
    pod_count_link_bytes(&selection->timing, -1, bytes);
    for (int link = 0; link < network->link_count; link++)
        differing += bytes[link] != 0;
    CHECK_EQUAL(differing, 0);
}

static const pod_network *random_network(pod_random *random, const char **out_name)
{
    pod_network *network;
    if (pod_random_below(random, 2)) {
        graph g = random_graph(random, 12);
        *out_name = "a graph";
        return network_of_graph(&g);
    }
    static const char *const faults[] = {"", " fail=link:0,0,0:+x", " fail=chip:0,0,0",
                                         " slow=chip:0,0,0=0.1"};
    do
        *out_name = pod_format(arena, "%s%s", random_pod(random, 12),
                               faults[pod_random_below(random, POD_COUNT(faults))]);
    while (try_test_pod(*out_name, &network) != POD_OK || network->device_count < 2 ||
           network->device_count > 36);
    return network;
}

static void every_schedule_is_right_and_none_beats_the_bound(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < 150; trial++) {
        const char *name;
        const pod_network *network = random_network(&random, &name);
        pod_collective collective = {
            random_kind(&random), random_groups(&random, network->device_count), POD_BF16, 0, NULL};
        collective.elements =
            collective.groups.size * (INT64_C(1000) + pod_random_below(&random, 1 << (trial % 20)));
        pod_strings algorithms = pod_algorithms_for(arena, collective.kind);
        const char *tried[] = {"synthesized",
                               algorithms.items[pod_random_below(&random, algorithms.count)]};
        for (int i = 0; i < POD_COUNT(tried); i++) {
            test_context("trial %d: %s by %s on %s", trial, pod_collective_names[collective.kind],
                         tried[i], name);
            pod_selection selection = select_by(network, &collective, tried[i]);
            CHECK_BETWEEN(bound_of(network, &collective).time_ps, 0, selection.timing.time_ps);
            check_through_table(network, &selection);
        }
    }
}

static void large_collectives_come_near_the_bound(void)
{
    enum { GRAPHS = 25 };
    for (pod_collective_kind kind = POD_ALL_GATHER; kind <= POD_ALL_TO_ALL; kind++) {
        pod_random random = {2};
        double mean = 0;
        for (int trial = 0; trial < GRAPHS; trial++) {
            test_context("trial %d: %s", trial, pod_collective_names[kind]);
            graph g = random_graph(&random, 20);
            const pod_network *network = network_of_graph(&g);
            pod_collective collective = {kind, random_groups(&random, g.chips), POD_U8, POD_GIB,
                                         NULL};
            double ratio = (double)select_by(network, &collective, "synthesized").timing.time_ps /
                           (double)bound_of(network, &collective).time_ps;
            CHECK_BETWEEN(ratio, 1, 2);
            mean += ratio / GRAPHS;
        }
        CHECK_BETWEEN(mean, 1, 1.15);
    }
}

/* Over every set of nodes. For a gather, this is the time that ForestColl's schedules attain. */
static double narrowest_cut_s(const graph *g, pod_collective_kind kind, double bytes)
{
    double longest_s = 0;
    for (int set = 1; set < 1 << g->nodes; set++) {
        double inside = __builtin_popcount(set & ((1 << g->chips) - 1)), gbytes_per_s = 0;
        for (int pair = 0; pair < g->nodes * g->nodes; pair++)
            if (set >> pair / g->nodes & 1 && !(set >> pair % g->nodes & 1))
                gbytes_per_s += g->gbytes_per_s[pair / g->nodes][pair % g->nodes];
        double blocks = (g->chips - inside) * (kind == POD_ALL_TO_ALL ? inside : inside > 0);
        if (blocks > 0)
            longest_s = fmax(longest_s, blocks * bytes / g->chips / (gbytes_per_s * 1e9));
    }
    return longest_s;
}

static void the_bound_finds_the_narrowest_cut(void)
{
    pod_random random = {3};
    for (int trial = 0; trial < 60; trial++) {
        test_context("trial %d", trial);
        graph g = random_graph(&random, 8);
        const pod_network *network = network_of_graph(&g);
        pod_collective collective = {POD_ALL_GATHER, groups_along(network, NULL), POD_U8, POD_GIB,
                                     NULL};
        CHECK_NEAR(pod_seconds(bound_of(network, &collective).time_ps),
                   narrowest_cut_s(&g, POD_ALL_GATHER, POD_GIB), 1e-6);
        collective.kind = POD_ALL_TO_ALL;
        CHECK_BETWEEN(pod_seconds(bound_of(network, &collective).time_ps) /
                          narrowest_cut_s(&g, POD_ALL_TO_ALL, POD_GIB),
                      0.9, 1.5);
    }
}

/* Each chip has one link of 90 GB/s. */
static void switches_and_fat_trees_follow_their_closed_forms(void)
{
    static const struct {
        const char *name;
        double leaf, uplinks; /* in chips, and in links' worth */
    } trees[] = {{"switch:links=1", 32, 1},
                 {"fat-tree:links=1:leaf=8:oversubscription=4", 8, 2},
                 {"fat-tree:links=1:leaf=4:oversubscription=8", 4, 0.5}};
    const double n = 32, buffer_s = 4 * POD_GIB / 90e9;
    for (int i = 0; i < 2 * POD_COUNT(trees); i++) {
        const char *algorithm = i % 2 ? "auto" : "synthesized";
        test_context("%s by %s", trees[i / 2].name, algorithm);
        const pod_network *network = network_of((int)n, trees[i / 2].name, NULL);
        double leaf = trees[i / 2].leaf, chip_s = buffer_s * (n - 1) / n;
        double leaf_s = buffer_s * (n - leaf) / n / trees[i / 2].uplinks;
        double gather_s = fmax(chip_s, leaf_s);
        CHECK_BETWEEN(time_s(network, POD_ALL_GATHER, algorithm) / gather_s, 1, 1.1);
        CHECK_BETWEEN(time_s(network, POD_REDUCE_SCATTER, algorithm) / gather_s, 1, 1.1);
        CHECK_BETWEEN(time_s(network, POD_ALL_REDUCE, algorithm) / (2 * gather_s), 1, 1.1);
        CHECK_BETWEEN(time_s(network, POD_ALL_TO_ALL, algorithm) / fmax(chip_s, leaf * leaf_s), 1,
                      1.1);
    }
}

static void a_torus_in_disguise_is_about_as_fast(void)
{
    int numbers[64] = {0};
    shuffle(&(pod_random){4}, numbers, POD_COUNT(numbers));
    const char *text = HEADER;
    for (int chip = 0; chip < POD_COUNT(numbers); chip++)
        for (int stride = 1; stride < POD_COUNT(numbers); stride *= 4)
            text = pod_format(arena, "%s%d,%d,90,1\n", text, numbers[chip],
                              numbers[chip + (chip / stride % 4 == 3 ? -3 : 1) * stride]);
    const pod_network *disguised = network_of(POD_COUNT(numbers), "links.csv", text);
    for (pod_collective_kind kind = POD_ALL_GATHER; kind <= POD_ALL_TO_ALL; kind++) {
        test_context("%s", pod_collective_names[kind]);
        CHECK_BETWEEN(time_s(disguised, kind, "auto") / time_s(test_pod("v5p-4x4x4"), kind, "auto"),
                      1 - 1e-6, 1.1);
    }
}

/* The chip at the fault has five links left of its six. */
static void a_damaged_torus_loses_about_one_link(void)
{
    static const char *const faults[] = {"fail=link:0,0,0:+x", "slow=link:0,0,0:+x=0.01"};
    double sound_s = time_s(test_pod("v5p-4x4x4"), POD_ALL_GATHER, "auto");
    for (int i = 0; i < POD_COUNT(faults); i++) {
        test_context("%s", faults[i]);
        const pod_network *network = test_pod(pod_format(arena, "v5p-4x4x4 %s", faults[i]));
        CHECK_BETWEEN(time_s(network, POD_ALL_GATHER, "auto") / sound_s, 6 / 5.01, 1.05 * 6 / 5);
    }
}

static void a_table_that_lacks_any_one_row_is_refused(void)
{
    pod_random random = {5};
    for (int trial = 0; trial < 60; trial++) {
        graph g = random_graph(&random, 6);
        const pod_network *network = network_of_graph(&g);
        pod_collective collective = {random_kind(&random), random_groups(&random, g.chips), POD_U8,
                                     60000, NULL};
        test_context("trial %d: %s", trial, pod_collective_names[collective.kind]);
        pod_send_table table;
        const pod_schedule *schedule = select_by(network, &collective, "synthesized").schedule;
        REQUIRE_OK(pod_table_of_schedule(arena, network, schedule, &table, &err));
        pod_send_row *lost = &table.rows.items[pod_random_below(&random, table.rows.count)];
        *lost = table.rows.items[--table.rows.count];
        /* A broadcast to one other device may be left with fewer chunks, and still be whole. */
        if (collective.groups.size > 2 || collective.kind != POD_BROADCAST)
            CHECK_FAILS(pod_schedule_of_table(arena, network, &collective, &table, &schedule, &err),
                        POD_EINVAL, "chunk ");
    }
}

TEST_MAIN(TEST(every_schedule_is_right_and_none_beats_the_bound),
          TEST(large_collectives_come_near_the_bound), TEST(the_bound_finds_the_narrowest_cut),
          TEST(switches_and_fat_trees_follow_their_closed_forms),
          TEST(a_torus_in_disguise_is_about_as_fast), TEST(a_damaged_torus_loses_about_one_link),
          TEST(a_table_that_lacks_any_one_row_is_refused))
