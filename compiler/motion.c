#include "compiler/motion.h"

#include "base/units.h"
#include "chip/memory.h"
#include "compiler/buffer_assignment.h"
#include "compiler/passes/passes.h"
#include "ici/faults.h"
#include "sharding/partition.h"

/* How often the room for hoisting is halved before the pass gives up. */
enum { MOST_HALVINGS = 8 };

typedef POD_LIST(int64_t) byte_counts;

typedef struct memory_use {
    int64_t peak_bytes;
    byte_counts loop_peak_bytes; /* while each loop runs, in the order of pod_walk */
} memory_use;

static bool may_move_collectives(const pod_executable *e)
{
    return !e->graph->pins_collectives && e->graph->mesh->device_count > 1;
}

int64_t pod_usable_hbm_bytes(pod_arena *arena, const pod_executable *e)
{
    const pod_network *network = pod_network_of(e);
    int *devices = POD_NEW(arena, int, network->device_count);
    for (int i = 0; i < network->device_count; i++)
        devices[i] = i;
    return pod_hbm_capacity_bytes(&e->topology->hardware.chip) /
           pod_find_burdens(arena, network, devices, network->device_count).most_shares;
}

/* Gives the most that is held while the fusions run, and appends the same for each loop. */
static int64_t find_loop_peaks(pod_arena *arena, const pod_fusions *fusions,
                               const int64_t *held_bytes, byte_counts *loop_peaks)
{
    int64_t peak_bytes = 0;
    for (int i = 0; i < fusions->list.count; i++) {
        const pod_fusion *fusion = &fusions->list.items[i];
        int64_t bytes = held_bytes[fusion->id];
        int loop_index = loop_peaks->count;
        if (fusion->op->code == POD_OP_WHILE)
            POD_PUSH(arena, loop_peaks, 0);
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            bytes =
                pod_max(bytes, find_loop_peaks(arena, &fusion->regions[r], held_bytes, loop_peaks));
        if (fusion->op->code == POD_OP_WHILE)
            loop_peaks->items[loop_index] = bytes;
        peak_bytes = pod_max(peak_bytes, bytes);
    }
    return peak_bytes;
}

static pod_graph *copy_of(pod_arena *arena, const pod_graph *graph)
{
    pod_graph *copy = pod_arena_copy(arena, graph, 1, sizeof *graph);
    copy->arena = arena;
    pod_inline_calls(copy); /* there are no calls left, so this only copies */
    return copy;
}

/* Takes a copy of a device graph through the later passes, which change it. The graph's own order
 * is the one that the simulator falls back on when memory is short. */
static memory_use memory_use_of(const pod_executable *e, pod_graph *graph)
{
    pod_arena *arena = graph->arena;
    const pod_chip_spec *chip = &e->topology->hardware.chip;
    pod_assign_layouts(chip, e->graph, graph);
    pod_narrow_matmul_operands(graph);
    pod_fusions *fusions = pod_fuse(arena, graph, true);
    pod_merge_fusions(arena, graph, fusions);
    pod_analyse_liveness(arena, graph, fusions);
    pod_buffer_assignment buffers = pod_assign_buffers(arena, chip, graph, fusions, POD_IN_HBM);
    memory_use use = {.peak_bytes = buffers.peak_bytes};
    find_loop_peaks(arena, fusions, buffers.held_bytes, &use.loop_peak_bytes);
    return use;
}

/* A sum that starts from an array, and not from zero, takes a second buffer once it is merged. */
void pod_merge_reductions_within_hbm(pod_executable *e)
{
    if (!may_move_collectives(e) || !pod_merge_reductions(e->device_graph))
        return;
    pod_arena *scratch = pod_arena_child(e->arena);
    int64_t usable_bytes = pod_usable_hbm_bytes(scratch, e);
    if (memory_use_of(e, copy_of(scratch, e->device_graph)).peak_bytes > usable_bytes) {
        pod_graph *unmerged = pod_partition(e->arena, e->graph, &(pod_strings){0});
        pod_place_in_memories(e->graph, unmerged);
        if (memory_use_of(e, copy_of(scratch, unmerged)).peak_bytes <= usable_bytes)
            e->device_graph = unmerged;
    }
    pod_arena_destroy(scratch);
}

/* Hoists in a copy of the graph. Gives the copy's peak, or 0 if nothing was hoisted. */
static int64_t try_hoisting(const pod_executable *e, const int64_t *room_bytes)
{
    pod_arena *scratch = pod_arena_child(e->arena);
    pod_graph *copy = copy_of(scratch, e->device_graph);
    int64_t peak_bytes = pod_hoist_collectives(&e->topology->hardware.chip, copy, room_bytes)
                             ? memory_use_of(e, copy).peak_bytes
                             : 0;
    pod_arena_destroy(scratch);
    return peak_bytes;
}

/* Each loop gets the HBM that is free while it runs. That can be too much, since nested loops count
 * the same bytes and a collective's operand must be made too, so a trial checks it. A program that
 * does not fit anyway may hoist whatever leaves its peak as it is. */
static void hoist_what_fits(pod_arena *scratch, const pod_executable *e, int64_t usable_bytes,
                            int64_t fully_hoisted_bytes)
{
    const pod_chip_spec *chip = &e->topology->hardware.chip;
    pod_graph *graph = e->device_graph;
    memory_use before = memory_use_of(e, copy_of(scratch, graph));
    int64_t limit_bytes = pod_max(usable_bytes, before.peak_bytes);
    if (fully_hoisted_bytes <= limit_bytes) {
        pod_hoist_collectives(chip, graph, NULL);
        return;
    }
    int64_t *room_bytes = POD_NEW(scratch, int64_t, before.loop_peak_bytes.count);
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
        for (int i = 0; i < before.loop_peak_bytes.count; i++)
            room_bytes[i] = (limit_bytes - before.loop_peak_bytes.items[i]) >> halvings;
        if (try_hoisting(e, room_bytes) <= limit_bytes) {
            pod_hoist_collectives(chip, graph, room_bytes);
            return;
        }
    }
}

void pod_hoist_collectives_within_hbm(pod_executable *e)
{
    int64_t fully_hoisted_bytes = may_move_collectives(e) ? try_hoisting(e, NULL) : 0;
    if (fully_hoisted_bytes == 0)
        return;
    pod_arena *scratch = pod_arena_child(e->arena);
    hoist_what_fits(scratch, e, pod_usable_hbm_bytes(scratch, e), fully_hoisted_bytes);
    pod_arena_destroy(scratch);
}
