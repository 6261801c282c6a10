/* A buffer assignment as text. */
#include "compiler/buffer_assignment.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

char *pod_array_label(pod_arena *arena, const pod_value *value)
{
    const pod_op *op = value->op;
    const char *type = pod_type_format(arena, &value->type);
    if (value->name && op && op->code == POD_OP_COLLECTIVE)
        return pod_format(arena, "%s after %s %s", value->name, pod_op_name(op), type);
    if (value->name || !op)
        return pod_format(arena, "%s %s", value->name ? value->name : "an unnamed array", type);
    return pod_format(arena, "%s %s", pod_op_label(arena, op), type);
}

static int lower_first(const void *a, const void *b)
{
    const pod_heap_buffer *left = *(const pod_heap_buffer *const *)a;
    const pod_heap_buffer *right = *(const pod_heap_buffer *const *)b;
    if (left->offset_bytes != right->offset_bytes) /* POD_IN_GAPS then comes last. */
        return (uint64_t)left->offset_bytes < (uint64_t)right->offset_bytes ? -1 : 1;
    return left->start_tick - right->start_tick;
}

static const char *format_buffer(pod_arena *arena, const pod_heap_buffer *buffer,
                                 const pod_buffer_use *use)
{
    return pod_format(arena, "%14s %14" PRId64 " %6d %6s  %-9s  %s\n",
                      buffer->offset_bytes == POD_IN_GAPS
                          ? "gap"
                          : pod_format(arena, "%" PRId64, buffer->offset_bytes),
                      buffer->bytes, use->first,
                      use->last == POD_TO_THE_END ? "end" : pod_format(arena, "%d", use->last),
                      buffer->is_argument ? "argument"
                      : buffer->is_result ? "result"
                      : use->is_slot      ? "state"
                                          : "temporary",
                      pod_array_label(arena, use->value));
}

char *pod_buffers_format(pod_arena *arena, const pod_buffer_assignment *assignment)
{
    POD_LIST(const pod_heap_buffer *) sorted = {0};
    for (int i = 0; i < assignment->heap.buffer_count; i++)
        if (assignment->heap.buffers[i].bytes > 0)
            POD_PUSH(arena, &sorted, &assignment->heap.buffers[i]);
    if (sorted.count > 1)
        qsort((void *)sorted.items, sorted.count, sizeof(pod_heap_buffer *), lower_first);
    pod_strings lines = {0};
    POD_PUSH(arena, &lines,
             pod_format(arena,
                        "%" PRId64 " bytes of arguments and results, and a heap of %" PRId64
                        "; at most %" PRId64 " are live at once\n%14s %14s %6s %6s  %-9s  array\n",
                        assignment->heap.allocated_bytes, assignment->heap.temporary_bytes,
                        assignment->heap.live_bytes, "offset", "bytes", "first", "last", "role"));
    for (int i = 0; i < sorted.count; i++)
        POD_PUSH(arena, &lines,
                 format_buffer(arena, sorted.items[i],
                               &assignment->uses[sorted.items[i] - assignment->heap.buffers]));
    return pod_join(arena, &lines, "");
}
