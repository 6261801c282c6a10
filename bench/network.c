/* Replays podsim's schedules in SimGrid, message by message, and compares the simulated times and
 * the wall times. SimGrid routes and shares the links in its own way.
 *
 *   build/bench/network            tori of up to 512 chips
 *   build/bench/network large      also 4,096 chips, which takes SimGrid far longer
 *   build/bench/network graphs     fat trees and dragonflies */
#include "bench/apart.h"
#include "bench/platform.h"
#include "collectives/select.h"
#include "sharding/mesh.h"
#include "topologies/load.h"

#include <simgrid/actor.h>
#include <simgrid/barrier.h>
#include <simgrid/comm.h>
#include <simgrid/engine.h>
#include <simgrid/host.h>
#include <simgrid/mailbox.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct bench_case {
    const char *pod;
    const char *op, *algorithm;
    int64_t bytes;
    int hop_latency_us;
    const char *network; /* NULL for a torus */
} bench_case;

/* Where messages go several hops, the lengths are odd: SimGrid does not split one between two
 * equally short ways round. */
static const bench_case tori[] = {
    {"v4-4x4x4", "all-reduce", "bucket", 64 * POD_MIB, 0, NULL},
    {"v4-4x4x4", "all-reduce", "bucket", 64 * POD_MIB, 1, NULL},
    {"v4-4x4x4", "all-reduce", "bucket", POD_MIB, 1, NULL},
    {"v4-4x4x4", "all-reduce", "bucket", 1024, 1, NULL},
    {"v4-4x4x8", "all-reduce", "bucket", 64 * POD_MIB, 0, NULL},
    {"v4-4x4x8", "all-gather", "ring", 64 * POD_MIB, 0, NULL},
    {"v4-4x4x4", "all-to-all", "bucket", 64 * POD_MIB, 0, NULL},
    {"v4-3x3x5", "all-to-all", "direct", 64 * POD_MIB, 0, NULL},
    {"v5e-15x1", "all-reduce", "halving-doubling", 64 * POD_MIB, 0, NULL},
    {"v4-8x8x8", "all-reduce", "bucket", 64 * POD_MIB, 1, NULL},
    {"v4-16x16x16", "all-reduce", "bucket", 64 * POD_MIB, 1, NULL},
};

#define FAT_TREE "fat-tree:leaf=8:spines=8:links=1"
#define THIN_TREE "fat-tree:leaf=8:spines=2:oversubscription=4:links=1"
#define FLAT_DRAGONFLY "dragonfly:router=4:group=1:global=16:links=1"
#define DRAGONFLY "dragonfly:links=1"
/* Each dragonfly has one cable between any two groups. Only in the flat one do no routes tie. */
static const bench_case graphs[] = {
    {"v4-4x4x4", "all-to-all", "direct", 64 * POD_MIB, 0, FAT_TREE},
    {"v4-4x4x4", "all-reduce", "halving-doubling", 64 * POD_MIB, 0, FAT_TREE},
    {"v4-4x4x4", "all-to-all", "direct", 64 * POD_MIB, 0, THIN_TREE},
    {"v4-4x4x4", "all-reduce", "halving-doubling", 64 * POD_MIB, 0, THIN_TREE},
    {"v4-4x4x4", "all-reduce", "hierarchical", 64 * POD_MIB, 0, THIN_TREE},
    {"v4-8x8x8", "all-gather", "ring", 64 * POD_MIB, 0, THIN_TREE},
    {"v4-17x4x1", "all-to-all", "direct", 64 * POD_MIB, 0, FLAT_DRAGONFLY},
    {"v4-9x4x2", "all-to-all", "direct", 64 * POD_MIB, 0, DRAGONFLY},
    {"v4-9x4x2", "all-gather", "ring", 64 * POD_MIB, 0, DRAGONFLY},
    {"v4-9x4x2", "all-reduce", "hierarchical", 64 * POD_MIB, 0, DRAGONFLY},
    {"v4-33x8x4", "all-reduce", "hierarchical", 64 * POD_MIB, 0, DRAGONFLY},
};

typedef struct replay {
    const pod_schedule *schedule;
    pod_send_list sends;
    sg_bar_t between_stages;
} replay;

/* One channel of one device. */
typedef struct actor {
    replay *replay;
    int device, channel;
} actor;

static sg_mailbox_t mailbox_of(const actor *a, int device, int serial)
{
    char name[64];
    snprintf(name, sizeof name, "%d.%d.%d", device, a->channel, serial);
    return sg_mailbox_by_name(name);
}

static void take_step(const actor *a, const pod_step *step, int serial)
{
    static void *payload;
    pod_send_list *sends = &a->replay->sends;
    pod_send_list_fill(sends, step, a->device);
    /* Another actor may run during any call to SimGrid, and refill the post. */
    int sent_count = sends->sent_count, count = sent_count + sends->expected_count;
    pod_message *sent =
        memcpy(malloc((sent_count + 1) * sizeof *sent), sends->sent, sent_count * sizeof *sent);
    sg_comm_t *comms = malloc((count + 1) * sizeof *comms);
    for (int i = 0; i < count; i++)
        comms[i] = i < sent_count
                       ? sg_mailbox_put_async(mailbox_of(a, sent[i].to_device, serial), &payload,
                                              sent[i].bytes)
                       : sg_mailbox_get_async(mailbox_of(a, a->device, serial), &payload);
    sg_comm_wait_all(comms, count);
    free(comms);
    free(sent);
}

static void walk_channel(int argc, char **argv)
{
    (void)argc, (void)argv;
    const actor *a = sg_actor_self_get_data();
    const pod_schedule *schedule = a->replay->schedule;
    for (const pod_stage *stage = schedule->stages;
         stage < schedule->stages + schedule->stage_count; stage++) {
        const pod_channel *channel = &stage->channels.items[a->channel];
        int serial = 0;
        for (const pod_phase *phase = channel->phases;
             phase < channel->phases + channel->phase_count; phase++)
            for (int index = 0; index < phase->step_count; index++)
                take_step(a, &(pod_step){stage, channel, phase, index}, serial++);
        sg_barrier_wait(a->replay->between_stages);
    }
}

static double replay_s(pod_arena *arena, const pod_network *network, const pod_schedule *schedule)
{
    int channels = schedule->stages[0].channels.count;
    replay r = {schedule, pod_send_list_make(arena, network),
                sg_barrier_init(channels * network->device_count)};
    for (int i = 0; i < channels * network->device_count; i++) {
        actor *a = pod_arena_copy(arena, &(actor){&r, i / channels, i % channels}, 1, sizeof *a);
        sg_actor_t started =
            sg_actor_init("channel", sg_host_by_name(pod_format(arena, "chip%d", a->device)));
        sg_actor_set_data(started, a);
        sg_actor_start(started, walk_channel, 0, NULL);
    }
    simgrid_run();
    return simgrid_get_clock();
}

typedef struct stopwatch {
    double wall_s, cpu_s;
} stopwatch;

/* The time since `start`, which may be zeroed. */
static stopwatch since(stopwatch start)
{
    return (stopwatch){pod_wall_clock_s() - start.wall_s,
                       (double)clock() / CLOCKS_PER_SEC - start.cpu_s};
}

static pod_status plan_case(pod_arena *arena, const bench_case *c, pod_planner *planner,
                            const pod_schedule **out, pod_error *err)
{
    pod_choice choice = {
        .pod = c->pod, .network = c->network, .wrap = c->network ? NULL : "all", .ideal = true};
    POD_PUSH(arena, &choice.settings,
             pod_format(arena, "ici.hop_latency_us=%d", c->hop_latency_us));
    pod_hardware *hardware = POD_NEW(arena, pod_hardware, 1);
    const pod_algorithm *algorithm;
    POD_TRY(pod_hardware_load(arena, &choice, hardware, &(pod_strings){0}, err));
    POD_TRY(pod_algorithm_find(arena, c->algorithm, &algorithm, err));
    const pod_network *network = pod_network_build(arena, hardware);
    pod_groups everyone = {1, network->device_count, pod_mesh_physical(arena, hardware)->device_at};
    pod_collective *collective = POD_NEW(arena, pod_collective, 1);
    *collective = (pod_collective){.groups = everyone, .dtype = POD_U8, .elements = c->bytes};
    POD_TRY(pod_collective_parse(arena, c->op, &collective->kind, err));
    *planner = (pod_planner){.arena = arena,
                             .network = network,
                             .collective = collective,
                             .box = pod_grid_along_axes(arena, network, &everyone),
                             .chunks = 1};
    *out = pod_plan_schedule(planner, algorithm);
    return POD_OK;
}

static pod_status run_case(pod_arena *arena, void *context, pod_error *err)
{
    const bench_case *c = context;
    stopwatch start = since((stopwatch){0});
    pod_planner planner;
    const pod_schedule *schedule;
    POD_TRY(plan_case(arena, c, &planner, &schedule, err));
    const pod_network *network = planner.network;
    pod_network_time timing;
    POD_TRY(pod_time_schedules(arena, network, &schedule, 1,
                               (pod_timing_limits){false, POD_FOREVER_PS, POD_MOST_FLOWS, 0},
                               &timing, err));
    stopwatch own = since(start);

    start = since((stopwatch){0});
    POD_TRY(load_platform(arena, network, err));
    double own_s = pod_seconds(timing.time_ps), peer_s = replay_s(arena, network, schedule);
    stopwatch peer = since(start);
    if (c->network)
        printf("| `%s` | %d | %s %s ", c->network, network->chip_count, c->algorithm, c->op);
    else
        printf("| %s | %s %s | %s | %d us ", strchr(c->pod, '-') + 1, c->algorithm, c->op,
               pod_format_bytes(arena, (double)c->bytes), c->hop_latency_us);
    printf("| %s | %s | %+.2f%% | %s | %s | %.0f |\n", pod_format_seconds(arena, own_s),
           pod_format_seconds(arena, peer_s), 100 * (own_s / peer_s - 1),
           pod_format_seconds(arena, own.wall_s), pod_format_seconds(arena, peer.wall_s),
           peer.cpu_s / own.cpu_s);
    return POD_OK;
}

int main(int argc, char **argv)
{
    const char *which = argc > 1 ? argv[1] : "";
    bool has_graphs = strcmp(which, "graphs") == 0, all_ran = true;
    int count = has_graphs ? POD_COUNT(graphs) : POD_COUNT(tori) - (strcmp(which, "large") != 0);
    printf("%s podsim | SimGrid | Difference | podsim's wall time | SimGrid's | Times as fast |\n"
           "%s|---|---|---|---|---|---|---|---|---|\n",
           has_graphs ? "| Network | Chips | Schedule |" : "| Torus | Schedule | Bytes | Hop |",
           has_graphs ? "" : "|---");
    for (int i = 0; i < count; i++) {
        bench_case c = has_graphs ? graphs[i] : tori[i];
        all_ran &= run_apart(run_case, &c);
    }
    return !all_ran;
}
