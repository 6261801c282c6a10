#include "base/units.h"
#include "chip/cpu/ops/parallel.h"
#include "chip/cpu/stream/code.h"

enum { STACKED_BYTES = 16 * 1024 }; /* A small run allocates nothing. */
enum { SHORT_ROW = 8 };

/* One element of an input, of `bytes` bytes, as a lane. */
POD_INLINE uint64_t load(const char *from, int64_t at, int bytes, bool widens, uint32_t kept)
{
    if (bytes == 8)
        return ((const uint64_t *)from)[at];
    uint32_t bits = bytes == 1   ? ((const uint8_t *)from)[at]
                    : bytes == 2 ? ((const uint16_t *)from)[at]
                                 : ((const uint32_t *)from)[at];
    return widens ? pod_flushed_bits(bits << (32 - 8 * bytes), kept) : bits;
}

POD_INLINE void store(char *to, int at, int bytes, uint64_t bits)
{
    if (bytes == 1)
        ((uint8_t *)to)[at] = (uint8_t)bits;
    else if (bytes == 2)
        ((uint16_t *)to)[at] = (uint16_t)bits;
    else if (bytes == 4)
        ((uint32_t *)to)[at] = (uint32_t)bits;
    else
        ((uint64_t *)to)[at] = bits;
}

POD_INLINE void read_row(char *to, const char *from, int64_t stride, int count, int bytes,
                         bool widens, uint32_t kept)
{
    int to_bytes = widens ? (int)sizeof(float) : bytes;
    if (bytes > 8 || (bytes == 8 && (uintptr_t)from % 8 != 0)) {
        for (int i = 0; i < count; i++)
            memcpy(to + i * bytes, from + i * stride * bytes, bytes);
    } else if (stride == 0) {
        uint64_t bits = load(from, 0, bytes, widens, kept);
#pragma omp simd
        for (int i = 0; i < count; i++)
            store(to, i, to_bytes, bits);
    } else if (stride == 1) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            store(to, i, to_bytes, load(from, i, bytes, widens, kept));
    } else {
        for (int i = 0; i < count; i++)
            store(to, i, to_bytes, load(from, i * stride, bytes, widens, kept));
    }
}

/* A loop along a short row would end as soon as it began, so these loops go down the columns. */
POD_INLINE void read_short_rows(char *to, const char *from, const int64_t strides[2], int rows,
                                int columns, int bytes, bool widens, uint32_t kept)
{
    int64_t row_stride = strides[0], column_stride = strides[1];
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            store(to, i * columns + j, widens ? (int)sizeof(float) : bytes,
                  load(from, i * row_stride + j * column_stride, bytes, widens, kept));
}

POD_INLINE void read_rows(char *to, const char *from, const pod_view *view, int64_t first,
                          int count, int bytes, bool widens, uint32_t kept)
{
    const int64_t *dims = view->type.dims, *strides = view->strides;
    int last = view->type.rank - 1;
    bool has_short_rows = last > 0 && dims[last] < SHORT_ROW && bytes <= 4;
    int64_t index[POD_MAX_RANK];
    pod_index_of(index, &view->type, first);
    int64_t column = index[last], row_at = pod_view_at(view, index) - column * strides[last];
    for (int done = 0, length; done < count; done += length, column = 0) {
        char *lanes = to + done * (widens ? (int)sizeof(float) : bytes);
        const char *start = from + (row_at + column * strides[last]) * bytes;
        int d = last - 1;
        length = (int)pod_min(count - done, dims[last] - column);
        if (has_short_rows && length == dims[last]) {
            int rows = (int)pod_min((count - done) / length, dims[d] - index[d]);
            read_short_rows(lanes, start, strides + d, rows, length, bytes, widens, kept);
            length *= rows;
            index[d] += rows - 1;
            row_at += (rows - 1) * strides[d];
        } else {
            read_row(lanes, start, strides[last], length, bytes, widens, kept);
        }
        for (; d >= 0 && ++index[d] == dims[d]; index[d--] = 0)
            row_at -= (dims[d] - 1) * strides[d];
        row_at += d >= 0 ? strides[d] : 0;
    }
}

POD_CLONED static void read_input(const pod_instruction *read, char *to, const char *from,
                                  int64_t first, int count, uint32_t kept)
{
    const pod_view *view = read->view;
    int bytes = pod_dtypes[view->type.dtype].bytes;
    if (read->action == POD_DO_READ_WIDE && bytes == 2)
        read_rows(to, from, view, first, count, 2, true, kept);
    else if (read->action == POD_DO_READ_WIDE)
        read_rows(to, from, view, first, count, 4, true, kept);
    else if (bytes == 1)
        read_rows(to, from, view, first, count, 1, false, kept);
    else if (bytes == 2)
        read_rows(to, from, view, first, count, 2, false, kept);
    else if (bytes == 4)
        read_rows(to, from, view, first, count, 4, false, kept);
    else if (bytes == 8)
        read_rows(to, from, view, first, count, 8, false, kept);
    else
        read_rows(to, from, view, first, count, 16, false, kept);
}

static void read_uniform(const pod_instruction *read, char *to, const char *from, int count,
                         uint32_t kept)
{
    int bytes = pod_dtypes[read->view->type.dtype].bytes;
    if (read->action == POD_DO_READ_WIDE)
        pod_fill(to, &(uint32_t){(uint32_t)load(from, 0, bytes, true, kept)}, sizeof(float), count);
    else
        pod_fill(to, from, bytes, count);
}

/* Asks for a share of the arrays' next lanes, so that memory is busy while the loops compute. */
POD_INLINE void prefetch(const pod_instruction *i, char *const *registers)
{
    uintptr_t start = (uintptr_t)registers[i->ahead.of];
    for (int at = i->ahead.first_byte; at < i->ahead.end_byte; at += POD_STREAM_LINE_BYTES)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the line may lie past the array. */
        __builtin_prefetch((const void *)(start + at), 0, 2);
}

POD_INLINE void execute(const pod_stream_thread *thread, const pod_instruction *i, int64_t first,
                        int count)
{
    const pod_stream *stream = thread->launch->stream;
    char *const *at = thread->registers;
    const char *a = at[i->from[0]], *b = at[i->from[1]], *c = at[i->from[2]];
    if (i->action == POD_DO_LOOP)
        i->loop(at[i->to], a, b, c, count, stream->kept_bits);
    else if (i->action == POD_DO_MAP)
        pod_map_lanes(i->map, at[i->to], (const void *[]){a, b, c}, count);
    else if (i->action == POD_DO_COPY)
        memmove(at[i->to], a, (size_t)count * stream->registers.items[i->to].lane_bytes);
    else if (stream->registers.items[i->to].place == POD_UNIFORM)
        read_uniform(i, at[i->to], thread->launch->arrays[i->array], count, stream->kept_bits);
    else
        read_input(i, at[i->to], thread->launch->arrays[i->array], first, count, stream->kept_bits);
}

static int64_t address_bytes(const pod_stream *stream)
{
    return pod_round_up(stream->registers.count * (int)sizeof(char *), POD_STREAM_LINE_BYTES);
}

int64_t pod_stream_thread_bytes(const pod_stream *stream)
{
    return address_bytes(stream) + (int64_t)stream->room_count * stream->room_bytes;
}

pod_stream_thread pod_stream_start(const pod_stream_launch *launch, void *memory)
{
    const pod_stream *stream = launch->stream;
    pod_stream_thread thread = {launch, memory};
    char *rooms = (char *)memory + address_bytes(stream);
    for (int r = 0; r < stream->registers.count; r++) {
        const pod_register *held = &stream->registers.items[r];
        if (held->place != POD_IN_ARRAY)
            thread.registers[r] = held->place == POD_TABLE
                                      ? (char *)held->table
                                      : rooms + (int64_t)held->number * stream->room_bytes;
    }
    for (int at = 0; at < stream->once.count; at++) {
        const pod_instruction *i = &stream->once.items[at];
        execute(&thread, i, 0, stream->registers.items[i->to].is_scalar ? 1 : stream->lanes);
    }
    return thread;
}

void pod_stream_compute(const pod_stream_thread *thread, int64_t first, int64_t count, void *to)
{
    const pod_stream *stream = thread->launch->stream;
    for (int64_t done = 0; done < count; done += stream->lanes) {
        for (int m = 0; m < stream->moving.count; m++) {
            int r = stream->moving.items[m];
            const pod_register *held = &stream->registers.items[r];
            thread->registers[r] = held->number == POD_STREAM_RESULT
                                       ? (char *)to + done * held->lane_bytes
                                       : (char *)thread->launch->arrays[held->number] +
                                             (first + done) * held->lane_bytes;
        }
        for (int at = 0; at < stream->body.count; at++) {
            prefetch(&stream->body.items[at], thread->registers);
            execute(thread, &stream->body.items[at], first + done,
                    (int)pod_min(stream->lanes, count - done));
        }
    }
}

typedef struct shared_run {
    const pod_stream_launch *launch;
    int64_t first, count;
    char *to, *scratch;
} shared_run;

/* The range counts whole sets of lanes, so that each thread's stores begin on a cache line. */
static void run_part(const void *context, int64_t first_set, int64_t end_set, int part)
{
    const shared_run *run = context;
    const pod_stream *stream = run->launch->stream;
    const pod_instruction *last = &stream->body.items[stream->body.count - 1];
    pod_stream_thread thread =
        pod_stream_start(run->launch, run->scratch + part * pod_stream_thread_bytes(stream));
    int64_t at = first_set * stream->lanes, end = pod_min(end_set * stream->lanes, run->count);
    pod_stream_compute(&thread, run->first + at, end - at,
                       run->to + at * stream->registers.items[last->to].lane_bytes);
}

void pod_stream_run(const pod_stream_launch *launch, int64_t first, int64_t count, void *to)
{
    int64_t sets = pod_ceil_div(count, launch->stream->lanes);
    int parts = pod_parallel_parts(launch->threads, sets, count);
    _Alignas(POD_STREAM_LINE_BYTES) char stacked[STACKED_BYTES];
    int64_t bytes = parts * pod_stream_thread_bytes(launch->stream);
    char *bulk = bytes > STACKED_BYTES ? pod_bulk_alloc(launch->arena, bytes) : NULL;
    pod_parallel(parts, sets, run_part,
                 &(shared_run){launch, first, count, to, bulk ? bulk : stacked});
    pod_bulk_free(bulk);
}
