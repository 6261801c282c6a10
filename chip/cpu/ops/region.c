/* A region becomes a straight list of maps between registers, each of which holds many lanes. The
 * registers live on the stack, so that threads can share a region. */
#include "chip/cpu/ops/region.h"

#include "base/simd.h"
#include "base/units.h"
#include "chip/cpu/ops/view.h"
#include "program/reducer.h"

enum {
    FILE_BYTES = 128 * 1024,
    LANE_MULTIPLE = 16, /* keeps every register aligned */
    MOST_LANES = 256,
    MOST_LANE_BYTES = FILE_BYTES / LANE_MULTIPLE
};

typedef struct compiler {
    pod_arena *arena;
    pod_region *region;
    pod_numerics numerics;
    pod_error *err;
} compiler;

static pod_status too_long(const compiler *c)
{
    return pod_fail(c->err, POD_EINVAL, "a scalar region is above the limit of %d bytes of values",
                    MOST_LANE_BYTES);
}

static pod_status add_register(const compiler *c, pod_region_register added, int *out)
{
    pod_region *region = c->region;
    added.bytes = pod_dtypes[added.value->type.dtype].bytes;
    added.offset = region->lane_bytes;
    region->lane_bytes += added.bytes;
    *out = region->registers.count;
    POD_PUSH(c->arena, &region->registers, added);
    return region->lane_bytes <= MOST_LANE_BYTES ? POD_OK : too_long(c);
}

/* Whether an op on a single element leaves its bits as they are. */
static bool is_identity(pod_opcode code)
{
    return code == POD_OP_BITCAST_CONVERT || code == POD_OP_BROADCAST_IN_DIM ||
           code == POD_OP_RESHAPE;
}

static bool is_supported(const pod_value *value)
{
    const pod_op *op = value->op;
    return op && pod_type_elements(&value->type) == 1 &&
           (op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_CONSTANT || is_identity(op->code));
}

/* Gives the register that holds `value`, after adding those that it needs. */
static pod_status compile(const compiler *c, const pod_value *value, int depth, int *out)
{
    for (*out = 0; *out < c->region->registers.count; ++*out)
        if (c->region->registers.items[*out].value == value)
            return POD_OK;
    const pod_op *op = value->op;
    if (depth > MOST_LANE_BYTES)
        return too_long(c);
    if (!is_supported(value))
        return pod_fail(c->err, POD_EINVAL,
                        "a scalar region may use only its arguments, constants and elementwise ops "
                        "on them; pass other values in as operands");
    if (is_identity(op->code))
        return compile(c, op->operands.items[0], depth + 1, out);
    if (op->code == POD_OP_CONSTANT)
        return add_register(c, (pod_region_register){.value = value, .constant = op->constant.data},
                            out);
    pod_region_register added = {
        .value = value, .map = pod_map_of(op, c->numerics), .operand_count = op->operands.count};
    for (int i = 0; i < added.operand_count; i++)
        POD_TRY(compile(c, op->operands.items[i], depth + 1, &added.operands[i]));
    return add_register(c, added, out);
}

pod_status pod_region_prepare(pod_arena *arena, const pod_block *block, pod_numerics numerics,
                              pod_region *out, pod_error *err)
{
    *out = (pod_region){.argument_count = block->arguments.count};
    pod_function function;
    /* A region that gives a boolean may be a comparator, and those need registers. */
    if (pod_region_reducer(block, &function) && block->results.items[0]->type.dtype != POD_BOOL) {
        out->is_reducer = true;
        out->reducer = pod_map_of(block->results.items[0]->op, numerics);
        return POD_OK;
    }
    compiler c = {arena, out, numerics, err};
    int index;
    for (int i = 0; i < block->arguments.count; i++)
        POD_TRY(
            add_register(&c, (pod_region_register){.value = block->arguments.items[i]}, &index));
    for (int i = 0; i < block->results.count; i++) {
        POD_TRY(compile(&c, block->results.items[i], 0, &index));
        POD_PUSH(arena, &out->results, index);
    }
    return POD_OK;
}

typedef struct register_file {
    const pod_region_register *registers;
    int lanes;
    _Alignas(64) char bytes[FILE_BYTES];
} register_file;

static char *lanes_of(register_file *file, int index)
{
    return file->bytes + file->registers[index].offset * file->lanes;
}

static void open_file(register_file *file, const pod_region *region, int64_t count)
{
    file->registers = region->registers.items;
    file->lanes = (int)pod_min(MOST_LANES, MOST_LANE_BYTES / region->lane_bytes * LANE_MULTIPLE);
    for (int r = region->argument_count; r < region->registers.count; r++)
        if (file->registers[r].constant)
            pod_fill(lanes_of(file, r), file->registers[r].constant, file->registers[r].bytes,
                     pod_min(count, file->lanes));
}

static void run(register_file *file, const pod_region *region, int count)
{
    for (int r = region->argument_count; r < region->registers.count; r++) {
        const pod_region_register *step = &file->registers[r];
        const void *from[POD_MAP_OPERANDS] = {0};
        for (int i = 0; i < step->operand_count; i++)
            from[i] = lanes_of(file, step->operands[i]);
        if (!step->constant)
            pod_map_lanes(&step->map, lanes_of(file, r), from, count);
    }
}

void pod_region_fold(const pod_region *region, const pod_tensor *into, int64_t into_at,
                     const pod_tensor *from, int64_t from_at, int64_t count)
{
    if (region->is_reducer) {
        void *sums = pod_element(into, into_at);
        pod_map_pairs(&region->reducer, sums, sums, pod_element(from, from_at), count);
        return;
    }
    register_file file;
    open_file(&file, region, count);
    int inputs = region->results.count;
    for (int64_t done = 0; done < count; done += file.lanes) {
        int64_t lanes = pod_min(file.lanes, count - done);
        for (int k = 0; k < inputs; k++) {
            int64_t bytes = lanes * file.registers[k].bytes;
            memcpy(lanes_of(&file, k), pod_element(&into[k], into_at + done), bytes);
            memcpy(lanes_of(&file, inputs + k), pod_element(&from[k], from_at + done), bytes);
        }
        run(&file, region, (int)lanes);
        for (int k = 0; k < inputs; k++)
            memcpy(pod_element(&into[k], into_at + done), lanes_of(&file, region->results.items[k]),
                   lanes * file.registers[k].bytes);
    }
}

POD_INLINE void take_loop(char *to, const char *from, const int64_t *at, int64_t count, int bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * bytes, from + at[i] * bytes, bytes);
}

void pod_take(void *to, const pod_tensor *from, const int64_t *at, int64_t count)
{
    int bytes = pod_dtypes[from->type.dtype].bytes;
    if (bytes == 2)
        take_loop(to, from->data, at, count, 2);
    else if (bytes == 4)
        take_loop(to, from->data, at, count, 4);
    else
        take_loop(to, from->data, at, count, bytes);
}

POD_INLINE void put_loop(char *to, const int64_t *at, const char *from, int64_t count, int bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + at[i] * bytes, from + i * bytes, bytes);
}

void pod_put(const pod_tensor *to, const int64_t *at, const void *from, int64_t count)
{
    int bytes = pod_dtypes[to->type.dtype].bytes;
    if (bytes == 2)
        put_loop(to->data, at, from, count, 2);
    else if (bytes == 4)
        put_loop(to->data, at, from, count, 4);
    else
        put_loop(to->data, at, from, count, bytes);
}

void pod_region_test(const pod_region *region, const pod_tensor *inputs, const int64_t *left,
                     const int64_t *right, uint8_t *holds, int64_t count)
{
    register_file file;
    open_file(&file, region, count);
    for (int64_t done = 0; done < count; done += file.lanes) {
        int64_t lanes = pod_min(file.lanes, count - done);
        for (int r = 0; r < region->argument_count; r++)
            pod_take(lanes_of(&file, r), &inputs[r / 2], (r % 2 ? right : left) + done, lanes);
        run(&file, region, (int)lanes);
        memcpy(holds + done, lanes_of(&file, region->results.items[0]), lanes);
    }
}

void pod_region_compare(const pod_region *region, const pod_tensor *left, const pod_tensor *right,
                        uint8_t *holds)
{
    int64_t count = pod_type_elements(&left->type);
    register_file file;
    open_file(&file, region, count);
    for (int64_t done = 0; done < count; done += file.lanes) {
        int64_t lanes = pod_min(file.lanes, count - done);
        for (int r = 0; r < 2; r++)
            memcpy(lanes_of(&file, r), pod_element(r ? right : left, done),
                   lanes * file.registers[r].bytes);
        run(&file, region, (int)lanes);
        memcpy(holds + done, lanes_of(&file, region->results.items[0]), lanes);
    }
}
