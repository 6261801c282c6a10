#include "program/op_def.h"

#define ADDRESS(code, definition) &(definition),
const pod_op_def *const pod_op_defs[POD_OPCODE_COUNT] = {POD_OPS(ADDRESS)};

const char *pod_op_name(const pod_op *op)
{
    const pod_op_def *def = pod_def_of(op);
    return def->name_of ? def->name_of(op) : def->name;
}

const char *pod_op_label(pod_arena *arena, const pod_op *op)
{
    return op->location ? pod_format(arena, "%s at %s", pod_op_name(op), op->location)
                        : pod_op_name(op);
}
