#include "ici/flows.h"
#include "tests/support/check.h"
#include "tests/support/pods.h"

/* At 1 GB/s a byte takes a nanosecond, and a hop takes 1,000. */
#define LINE "v5e-4x1 ici.link_gbytes_per_s=1"

typedef struct transfer {
    int from, to;
    int64_t bytes, start_ns, arrival_ns;
} transfer;

static void check_arrivals(const char *pod, const transfer *transfers, int count)
{
    pod_quotient quotient = pod_quotient_identity(arena, test_pod(pod));
    pod_flows *flows = pod_flows_create(arena, &quotient,
                                        POD_NEW(arena, int64_t, pod_link_class_count(&quotient)));
    pod_router router = pod_router_make(arena, quotient.network);
    for (int i = 0; i < count; i++)
        pod_flows_set_alarm(flows, 1000 * transfers[i].start_ns, i);
    int arrived = 0;
    for (pod_flow_event event; pod_flows_next(flows, &event);) {
        const transfer *t = &transfers[event.alarm >= 0 ? event.alarm : event.tag.step];
        if (event.alarm < 0) {
            arrived += CHECK_EQUAL(event.arrival_ps, 1000 * t->arrival_ns);
            continue;
        }
        pod_route(&router, t->from, t->to, t->bytes);
        pod_flows_send(flows, &router, (pod_flow_tag){.step = event.alarm});
    }
    CHECK_EQUAL(arrived, count);
}

#define CHECK_ARRIVALS(pod, ...)                                                                   \
    check_arrivals(pod, (transfer[]){__VA_ARGS__}, POD_COUNT(((transfer[]){__VA_ARGS__})))

static void one_hop_overlaps_the_sending(void)
{
    CHECK_ARRIVALS(LINE, {0, 1, 0, 0, 1000});
    CHECK_ARRIVALS(LINE, {0, 1, 5000, 0, 5000});
    CHECK_ARRIVALS(LINE, {0, 3, 10, 0, 3000});
    CHECK_ARRIVALS(LINE, {0, 3, 5000, 0, 7000});
}

static void directions_are_separate(void)
{
    CHECK_ARRIVALS(LINE, {0, 1, 5000, 0, 5000}, {1, 0, 5000, 0, 5000}, {1, 2, 5000, 0, 5000});
}

static void flows_share_a_link_equally(void)
{
    CHECK_ARRIVALS(LINE, {0, 1, 2000, 0, 4000}, {0, 1, 6000, 0, 8000});
    CHECK_ARRIVALS(LINE, {0, 1, 6000, 0, 10000}, {0, 1, 6000, 2000, 12000});
    CHECK_ARRIVALS(LINE, {0, 2, 4000, 0, 9000}, {1, 2, 4000, 0, 8000});
}

/* Under equal shares, a flow ends when the link has carried as much of every other as of it. Most
 * of these end together with many others. A second crowd follows the first, and has more sizes. */
static void a_crowd_shares_a_link_equally(void)
{
    enum { CROWD = 400, SECOND_START_NS = 100 * 1000 * 1000 };
    transfer all[2 * CROWD];
    for (int i = 0; i < 2 * CROWD; i++)
        all[i] = i < CROWD ? (transfer){0, 1, 2000 * (i % 5), 0, 0}
                           : (transfer){0, 1, 2000 + i * i % 211, SECOND_START_NS, 0};
    for (int i = 0; i < 2 * CROWD; i++) {
        int64_t carried_bytes = 0;
        for (int other = i - i % CROWD; other < i - i % CROWD + CROWD; other++)
            carried_bytes += pod_min(all[other].bytes, all[i].bytes);
        all[i].arrival_ns = all[i].start_ns + pod_max(carried_bytes, 1000);
    }
    check_arrivals(LINE, all, 2 * CROWD);
}

static void chips_share_their_hosts_nic(void)
{
    /* Four chips a host, so the NIC carries 4 GB/s, and PCIe 2 GB/s from each chip. */
    const char *pod =
        "v4-2x2x2 slices=2 dcn.gbytes_per_s_per_chip=1 host.pcie_gbytes_per_s_per_chip=2";
    CHECK_ARRIVALS(pod, {0, 8, 100, 0, 10000});
    CHECK_ARRIVALS(pod, {0, 8, 80000, 0, 40000});
    CHECK_ARRIVALS(pod, {0, 8, 80000, 0, 80000}, {2, 10, 80000, 0, 80000}, {4, 12, 80000, 0, 80000},
                   {6, 14, 80000, 0, 80000}, {1, 9, 80000, 0, 40000});
    /* From two hosts into one. */
    CHECK_ARRIVALS(pod, {0, 8, 80000, 0, 80000}, {2, 10, 80000, 0, 80000}, {1, 12, 80000, 0, 80000},
                   {3, 14, 80000, 0, 80000});
    /* The host at the edge of this shape has two chips, and so half the NIC. */
    CHECK_ARRIVALS("v4-3x2x1 slices=2 dcn.gbytes_per_s_per_chip=1", {4, 10, 80000, 0, 80000},
                   {5, 11, 80000, 0, 80000});
}

static void hosts_share_the_data_centre_network(void)
{
    CHECK_ARRIVALS("v4-2x2x2 slices=2 dcn.gbytes_per_s_per_slice=1", {0, 8, 80000, 0, 160000},
                   {1, 9, 80000, 0, 160000});
}

TEST_MAIN(TEST(one_hop_overlaps_the_sending), TEST(directions_are_separate),
          TEST(flows_share_a_link_equally), TEST(a_crowd_shares_a_link_equally),
          TEST(chips_share_their_hosts_nic), TEST(hosts_share_the_data_centre_network))
