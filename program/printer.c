#include "program/printer.h"

#include <inttypes.h>
#include <stdio.h>

/* Gives the end of the text, after which there is then room for `count` characters. */
static char *reserve(pod_printer *p, size_t count)
{
    while (!p->text.items || p->text.count + count > (size_t)p->text.capacity)
        p->text.items = pod_arena_grow(p->arena, p->text.items, &p->text.capacity, 1);
    return p->text.items + p->text.count;
}

void pod_print_bytes(pod_printer *p, const void *bytes, size_t count)
{
    memcpy(reserve(p, count), bytes, count);
    p->text.count += (int)count;
}

void pod_print(pod_printer *p, const char *format, ...)
{
    size_t room = 0, length = 63; /* a guess, which nearly always serves */
    while (length >= room) {
        room = length + 1;
        char *end = reserve(p, room);
        va_list args;
        va_start(args, format);
        length = (size_t)vsnprintf(end, room, format, args);
        va_end(args);
    }
    p->text.count += (int)length;
}

void pod_print_dims(pod_printer *p, const char *name, const pod_dims *dims)
{
    if (dims->count == 0)
        return;
    pod_print(p, " %s=[", name);
    for (int i = 0; i < dims->count; i++)
        pod_print(p, "%s%d", pod_comma(i), dims->at[i]);
    pod_print(p, "]");
}

void pod_print_sizes(pod_printer *p, const char *name, const int64_t *sizes, int count,
                     int64_t usual)
{
    bool are_usual = true;
    for (int i = 0; i < count; i++)
        are_usual &= sizes[i] == usual;
    if (are_usual)
        return;
    pod_print(p, " %s=[", name);
    for (int i = 0; i < count; i++)
        pod_print(p, "%s%" PRId64, pod_comma(i), sizes[i]);
    pod_print(p, "]");
}

void pod_print_precision(pod_printer *p, pod_precision precision)
{
    if (precision != POD_PRECISION_DEFAULT)
        pod_print(p, " precision=%s", precision == POD_PRECISION_HIGH ? "high" : "highest");
}

void pod_print_sharded(pod_printer *p, const pod_spec *spec, const pod_type *type)
{
    pod_dims open = {0};
    for (int d = 0; d < type->rank; d++)
        if (spec->open_dims >> d & 1)
            open.at[open.count++] = d;
    pod_print(p, "%s", pod_spec_format(p->arena, p->mesh, spec, type));
    pod_print_dims(p, "open", &open);
}

void pod_print_op_dim(pod_printer *p, const pod_op *op)
{
    pod_print(p, " dim=%d", op->dim);
}

void pod_print_op_dims(pod_printer *p, const pod_op *op)
{
    pod_print_dims(p, "dims", &op->dims);
}
