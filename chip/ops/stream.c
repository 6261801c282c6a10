#include "chip/ops/stream.h"

#include "base/units.h"
#include "chip/ops/parallel.h"

enum { LINE_BYTES = 64 };

/* One thread's place for the lanes of a node. */
typedef struct station {
    pod_view view; /* merged */
    bool repeats;
    char *room;
    const void *lanes; /* in `room`, or in the view itself */
} station;

typedef struct flow {
    const pod_stream *stream;
    int64_t first;
    char *to;
    char *scratch; /* for each thread, its stations and then their rooms */
    int64_t stations_bytes, part_bytes;
    int lanes;
} flow;

static int element_bytes(const pod_stream_node *node)
{
    return pod_dtypes[node->view ? node->view->type.dtype : node->map.result_dtype].bytes;
}

static int64_t room_bytes(const flow *f, const pod_stream_node *node)
{
    return pod_round_up(f->lanes * element_bytes(node), LINE_BYTES);
}

static station *open_stations(const flow *f, int part)
{
    station *stations = (station *)(f->scratch + part * f->part_bytes);
    char *room = (char *)stations + f->stations_bytes;
    for (int n = 0; n < f->stream->count; n++) {
        const pod_stream_node *node = &f->stream->items[n];
        station *s = &stations[n];
        s->lanes = s->room = room;
        room += room_bytes(f, node);
        if (!node->view)
            continue;
        s->view = pod_view_merged(node->view);
        s->repeats = s->view.type.rank == 1 && s->view.strides[0] == 0;
        if (s->repeats)
            pod_fill(s->room, pod_view_start(&s->view), element_bytes(node), f->lanes);
    }
    return stations;
}

static void run_range(const void *context, int64_t first, int64_t end, int part)
{
    const flow *f = context;
    const pod_stream_node *nodes = f->stream->items;
    int last = f->stream->count - 1, bytes = element_bytes(&nodes[last]);
    station *stations = open_stations(f, part);
    for (int64_t at = first; at < end; at += f->lanes) {
        int count = (int)pod_min(f->lanes, end - at);
        for (int n = 0; n <= last; n++) {
            station *s = &stations[n];
            const void *from[POD_MAP_OPERANDS] = {0};
            for (int i = 0; i < nodes[n].operand_count; i++)
                from[i] = stations[nodes[n].operands[i]].lanes;
            if (!nodes[n].view)
                pod_map_lanes(&nodes[n].map, n == last ? f->to + at * bytes : s->room, from, count);
            else if (!s->repeats)
                s->lanes = pod_view_read(&s->view, f->first + at, count, s->room);
        }
        if (nodes[last].view)
            memmove(f->to + at * bytes, stations[last].lanes, (size_t)count * bytes);
    }
}

void pod_stream_run(pod_arena *arena, int threads, const pod_stream *stream, int64_t first,
                    int64_t count, void *to)
{
    flow f = {.stream = stream,
              .first = first,
              .to = to,
              .stations_bytes = pod_round_up(stream->count * (int)sizeof(station), LINE_BYTES),
              .lanes = (int)pod_min(POD_MAP_LANES, count)};
    f.part_bytes = f.stations_bytes;
    for (int n = 0; n < stream->count; n++)
        f.part_bytes += room_bytes(&f, &stream->items[n]);
    int parts = pod_parallel_parts(threads, count, count);
    f.scratch = pod_buffer_alloc(arena, parts * f.part_bytes);
    pod_parallel(parts, count, run_range, &f);
    pod_buffer_free(f.scratch);
}
