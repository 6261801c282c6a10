#include "ici/faults.h"
#include "ici/graph.h"
#include "ici/metrics.h"
#include "ici/route.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"
#include "topologies/load.h"

#include <string.h>

enum { FAR = 1 << 20 };

static pod_status try_wired(const char *pod, const char *text, const pod_strings *failed,
                            pod_network **out)
{
    pod_choice choice = {.pod = pod, .network = "links.csv", .link_text = text, .ideal = true};
    pod_hardware *hardware = POD_NEW(arena, pod_hardware, 1);
    POD_TRY(pod_hardware_load(arena, &choice, hardware, &(pod_strings){0}, &err));
    *out = pod_network_build(arena, hardware);
    return pod_faults_apply(arena, *out, failed, &(pod_strings){0}, &(pod_strings){0}, &err);
}

static const char *node_text(int chips, int node)
{
    return pod_format(arena, node < chips ? "%d" : "switch:s%d", node);
}

/* A random tree, and as many cables again. */
static const char *random_links(pod_random *random, int chips, int switches)
{
    pod_strings lines = {0};
    POD_PUSH(arena, &lines, "from,to,gbytes_per_s,latency_us");
    int nodes = chips + switches, rates = 1 + 3 * pod_random_below(random, 2);
    for (int i = 1; i < 2 * nodes; i++) {
        int from = i < nodes ? i : 1 + pod_random_below(random, nodes - 1);
        int to = pod_random_below(random, from), rate = 25 << pod_random_below(random, rates);
        POD_PUSH(
            arena, &lines,
            pod_format(arena, "%s,%s,%d,1", node_text(chips, from), node_text(chips, to), rate));
    }
    return pod_join(arena, &lines, "\n");
}

/* Floyd and Warshall's. */
static int *all_distances(const pod_network *network, const pod_ici_graph *graph)
{
    int n = graph->node_count, *hops = POD_NEW(arena, int, (size_t)n *n);
    for (int i = 0; i < n * n; i++)
        hops[i] = i / n == i % n ? 0 : FAR;
    for (int link = 0; link < network->link_count; link++)
        if (graph->source[link] != POD_NO_NODE)
            hops[graph->source[link] * n + graph->target[link]] = 1;
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++)
                hops[from * n + to] =
                    (int)pod_min(hops[from * n + to], hops[from * n + via] + hops[via * n + to]);
    return hops;
}

static bool is_shortest_route(const pod_router *router, const pod_ici_graph *graph, int from,
                              int to, int hops, int64_t bytes)
{
    bool holds = true;
    for (const pod_path *path = router->paths.items;
         path < router->paths.items + router->paths.count; path++) {
        int at = from;
        for (int i = 0; i < path->count; i++) {
            int link = router->links.items[path->first + i];
            holds &= graph->source[link] == at;
            at = graph->target[link];
        }
        holds &= at == to && path->count == hops && path->bytes >= 0 &&
                 path->latency_ps == (int64_t)hops * 1000 * 1000;
        bytes -= path->bytes;
    }
    return holds && bytes == 0;
}

static void check_routes(const pod_network *network, int64_t bytes)
{
    pod_ici_graph graph = pod_ici_graph_of(arena, network);
    const int *hops = all_distances(network, &graph);
    pod_router router = pod_router_make(arena, network);
    int64_t wrong = 0, diameter = 0;
    for (int pair = 0; pair < network->chip_count * network->chip_count; pair++) {
        int sender = pair / network->chip_count, receiver = pair % network->chip_count;
        int from = network->failover[sender], to = network->failover[receiver];
        int distance = hops[from * graph.node_count + to];
        pod_route(&router, sender, receiver, bytes);
        wrong += from != to && !is_shortest_route(&router, &graph, from, to, distance, bytes);
        diameter = pod_max(diameter, distance);
    }
    CHECK_EQUAL(wrong, 0);
    CHECK_EQUAL(pod_slice_distances(arena, network).diameter_hops, diameter);
}

static void routes_are_shortest_and_carry_every_byte(void)
{
    pod_random random = {1};
    int damaged = 0;
    for (int trial = 0; trial < 200; trial++) {
        int chips = 2 + pod_random_below(&random, 20), switches = pod_random_below(&random, 4);
        const char *text = random_links(&random, chips, switches);
        pod_strings failed = {0};
        if (trial % 2)
            POD_PUSH(arena, &failed,
                     switches && trial % 4 == 1 ? node_text(chips, chips) : "chip:1");
        test_context("trial %d", trial);
        pod_network *network;
        pod_status status =
            try_wired(pod_format(arena, "v5e-%dx1", chips), text, &failed, &network);
        if (status == POD_ECANNOT && strstr(err.message, "cut in two"))
            continue;
        REQUIRE_OK(status);
        damaged += failed.count;
        check_routes(network, pod_random_below(&random, 1 << (1 + trial % 24)));
    }
    CHECK_BETWEEN(damaged, 50, 100);
}

static void every_generator_routes_any_number_of_chips(void)
{
    static const char *const networks[] = {"switch",
                                           "fat-tree",
                                           "fat-tree:leaf=3:spines=5",
                                           "dragonfly",
                                           "dragonfly:router=3:group=3:global=5",
                                           "boardfly"};
    static const int sizes[] = {1, 2, 4, 7, 12, 36, 68};
    for (int n = 0; n < POD_COUNT(networks); n++) {
        for (int s = 0; s < POD_COUNT(sizes); s++) {
            if (*networks[n] == 'b' && sizes[s] % 4)
                continue;
            const char *pod = pod_format(arena, "v5e-%dx1 ici.network=%s", sizes[s], networks[n]);
            test_context("%s", pod);
            check_routes(test_pod(pod), 1001);
        }
    }
}

static void boardfly_has_six_links_a_chip_and_a_diameter_of_seven(void)
{
    static const char *const pods[] = {"v5p-8x8x16 ici.network=boardfly",
                                       "v5p-36x8x4 ici.network=boardfly"};
    for (int i = 0; i < POD_COUNT(pods); i++) {
        const pod_network *network = test_pod(pods[i]);
        pod_ici_graph graph = pod_ici_graph_of(arena, network);
        int64_t most_links = 0;
        for (int chip = 0; chip < network->chip_count; chip++)
            most_links = pod_max(most_links, graph.first_out[chip + 1] - graph.first_out[chip]);
        CHECK_EQUAL(graph.node_count, network->chip_count);
        CHECK_EQUAL(most_links, 6);
        CHECK_EQUAL(pod_slice_distances(arena, network).diameter_hops, 7);
    }
}

/* On a large graph a message takes only some of the spines, but a leaf's messages use all alike. */
static void a_shift_loads_all_spines_alike(void)
{
    const pod_network *network = test_pod("v5e-32x16 ici.network=fat-tree:leaf=32:spines=16");
    pod_router router = pod_router_make(arena, network);
    int64_t *bytes = POD_NEW(arena, int64_t, network->link_count), uneven = 0;
    for (int chip = 0; chip < network->chip_count; chip++) {
        pod_route(&router, chip, (chip + 96) % network->chip_count, 4096);
        pod_route_count(&router, bytes);
    }
    for (int link = network->first_graph_link; link < network->link_count; link++)
        uneven += bytes[link] != (pod_link_axis(network, link) == POD_AXIS_X ? 2 * 4096 : 4096);
    CHECK_EQUAL(uneven, 0);
}

static void parallel_cables_share_a_message_by_their_rates(void)
{
    pod_network *network;
    REQUIRE_OK(try_wired("v5e-2x1", "from,to,gbytes_per_s,latency_us\n0,1,90,1\n0,1,30,1",
                         &(pod_strings){0}, &network));
    pod_router router = pod_router_make(arena, network);
    pod_route(&router, 1, 0, 120 * 1000 * 1000);
    CHECK_NEAR(pod_route_cost_of(&router).alone_ps, 1e9, 1e-6);
}

static void bisections_are_those_of_the_textbooks(void)
{
    static const struct {
        const char *network;
        double link_rates;
    } cases[] = {{"switch:links=1", 32},
                 {"fat-tree:links=1", 32},
                 {"fat-tree:links=1:oversubscription=4", 8}};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        const pod_network *network = test_pod(
            pod_format(arena, "v5e-8x8 ici.link_gbytes_per_s=50 ici.network=%s", cases[i].network));
        CHECK_NEAR(pod_slice_bisection(arena, network).bytes_per_s, cases[i].link_rates * 50e9,
                   1e-9);
    }
}

static void the_library_takes_a_link_file_as_text(void)
{
    pod_topology_options options = {
        .size = sizeof options, .name = "v5e-2x1", .network = "two.csv"};
    pod_topology *topology;
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL, "opens no files");
    options.link_file = "from;to;gbytes_per_s;latency_us\r\n0;2;1;1";
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL, "two.csv:2: to: '2'");
    options.link_file = "from;to;gbytes_per_s;latency_us\r\n0;1;1;1";
    REQUIRE_OK(pod_topology_create(&options, &topology, &err));
    pod_topology_release(topology);
    options.network = NULL;
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL, "name the file too");
}

TEST_MAIN(TEST(routes_are_shortest_and_carry_every_byte),
          TEST(every_generator_routes_any_number_of_chips),
          TEST(boardfly_has_six_links_a_chip_and_a_diameter_of_seven),
          TEST(a_shift_loads_all_spines_alike),
          TEST(parallel_cables_share_a_message_by_their_rates),
          TEST(bisections_are_those_of_the_textbooks), TEST(the_library_takes_a_link_file_as_text))
