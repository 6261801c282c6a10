#include "compiler/offload.h"

#include "base/units.h"
#include "compiler/buffer_assignment.h"

static int64_t add_if_offloaded(int64_t bytes, const pod_value *shard)
{
    return pod_is_offloaded(shard) ? pod_saturating_add(bytes, pod_type_packed_bytes(&shard->type))
                                   : bytes;
}

/* In a model, an offloaded array is an argument or begins as zeros, and lasts the whole step. */
int64_t pod_offloaded_bytes(pod_arena *arena, const pod_executable *executable)
{
    const pod_graph *graph = executable->device_graph;
    if (executable->graph->uses_host)
        return pod_assign_buffers(arena, &executable->topology->hardware.chip, graph,
                                  executable->fusions, POD_OFFLOADED)
            .peak_bytes;
    const pod_block *block = graph->main;
    int64_t bytes = 0;
    for (int i = 0; i < block->arguments.count; i++)
        bytes = add_if_offloaded(bytes, block->arguments.items[i]);
    for (int i = 0; i < block->ops.count; i++)
        if (block->ops.items[i]->code == POD_OP_CONSTANT)
            bytes = add_if_offloaded(bytes, block->ops.items[i]->results.items[0]);
    return bytes;
}

bool pod_host_holds(const pod_hardware *hardware, int64_t bytes)
{
    double room_bytes = hardware->host.memory_gib_per_chip * (double)POD_GIB;
    return room_bytes == 0 || (double)bytes * hardware->chip.devices <= room_bytes;
}
