#include "runtime/fingerprint.h"

#include "base/random.h"
#include "compiler/executable.h"
#include "program/print.h"

#include <string.h>

static void add_number(uint64_t *hash, int64_t number)
{
    *hash = pod_random_bits(&(pod_random){*hash ^ (uint64_t)number});
}

static void add_real(uint64_t *hash, double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    add_number(hash, bits);
}

/* Comments are left out, since they hold locations and each rank may have its own path. */
static void add_text(uint64_t *hash, const char *text)
{
    bool is_comment = false;
    for (const char *at = text; *at; at++) {
        is_comment = *at != '\n' && (is_comment || (at[0] == '/' && at[1] == '/'));
        if (!is_comment)
            add_number(hash, *at);
    }
}

uint64_t pod_topology_fingerprint(const pod_topology *topology)
{
    const pod_network *network = topology->network;
    uint64_t hash = 0;
    for (pod_axis axis = 0; axis < POD_AXIS_COUNT; axis++)
        add_number(&hash, pod_axis_length(network->hardware, axis));
    add_number(&hash, network->torus.twist_hops);
    for (int chip = 0; chip < network->chip_count; chip++) {
        add_number(&hash, network->failover[chip]);
        add_real(&hash, network->chip_speed[chip]);
    }
    for (int link = 0; link < network->link_count; link++) {
        add_real(&hash, network->links[link].ps_per_byte);
        add_number(&hash, network->links[link].latency_ps);
    }
    for (int i = 0; i < network->link_count - network->first_graph_link; i++)
        add_number(&hash, network->graph_ends[i].target);
    return hash;
}

static const void *hash_executable(pod_arena *arena, const void *context)
{
    const pod_executable *executable = context;
    uint64_t hash = 0;
    add_number(&hash, executable->numerics);
    for (int position = 0; position < pod_executable_device_count(executable); position++)
        add_number(&hash, pod_executable_device(executable, position));
    for (int i = 0; i < executable->collectives.all.count; i++) {
        const pod_schedule *schedule = executable->collectives.all.items[i]->selection->schedule;
        add_text(&hash, schedule->algorithm);
        add_number(&hash, schedule->chunks);
        add_number(&hash, schedule->block_elements);
    }
    pod_arena *scratch = pod_arena_child(arena);
    add_text(&hash, pod_graph_format(scratch, executable->device_graph));
    pod_arena_destroy(scratch);
    return pod_arena_copy(arena, &hash, 1, sizeof hash);
}

uint64_t pod_executable_fingerprint(pod_arena *arena, const pod_client *client,
                                    const pod_executable *executable)
{
    static const char key;
    if (client->ranks.count == 1 || !client->arena)
        return 0;
    const uint64_t *hash =
        pod_arena_memo(arena, executable->arena, &key, hash_executable, executable);
    return *hash;
}
