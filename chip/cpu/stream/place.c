/* Finds room for a compiled stream's registers, and decides how its lanes come from memory. */
#include "base/units.h"
#include "chip/cpu/stream/code.h"

enum {
    CACHED_BYTES = 20 * 1024, /* of the lanes in use, which must fit a 32 KiB cache with ease */
    LEAST_LANES = 256         /* With fewer, calling a loop takes as long as running it. */
};

/* A room is free again after the last instruction that reads it. Gives how many it took. */
static int share_rooms(pod_arena *scratch, const pod_stream *code)
{
    pod_register *registers = code->registers.items;
    const pod_instructions *body = &code->body;
    int *last_read = POD_NEW(scratch, int, code->registers.count);
    int *spare = POD_NEW(scratch, int, code->registers.count), spare_count = 0, rooms = 0;
    for (int at = 0; at < body->count; at++)
        for (int i = 0; i < POD_MAP_OPERANDS; i++)
            last_read[body->items[at].from[i]] = at;
    for (int at = 0; at < body->count; at++) {
        pod_register *to = &registers[body->items[at].to];
        if (to->place == POD_IN_ROOM)
            to->number = spare_count ? spare[--spare_count] : rooms++;
        for (int i = 0; i < POD_MAP_OPERANDS; i++) {
            int r = body->items[at].from[i];
            if (registers[r].place == POD_IN_ROOM && last_read[r] == at) {
                spare[spare_count++] = registers[r].number;
                last_read[r] = -1;
            }
        }
    }
    return rooms;
}

/* Most uniform registers need only one lane to be made. */
static void find_scalars(const pod_stream *code)
{
    pod_register *registers = code->registers.items;
    for (int at = 0; at < code->once.count; at++)
        registers[code->once.items[at].to].is_scalar = true;
    for (int at = code->once.count + code->body.count - 1; at >= 0; at--) {
        const pod_instruction *i = at < code->once.count ? &code->once.items[at]
                                                         : &code->body.items[at - code->once.count];
        for (int k = 0;
             !registers[i->to].is_scalar && k < (i->takes_scalars ? 1 : POD_MAP_OPERANDS); k++)
            registers[i->from[k]].is_scalar = false;
    }
}

static void place_registers(pod_arena *scratch, pod_stream *code, int64_t elements)
{
    int shared = code->room_count = share_rooms(scratch, code), widest_bytes = 1;
    for (int r = 0; r < code->registers.count; r++) {
        pod_register *held = &code->registers.items[r];
        widest_bytes = (int)pod_max(widest_bytes, held->lane_bytes);
        if (held->place == POD_UNIFORM)
            held->number = code->room_count++;
        if (held->place == POD_IN_ARRAY)
            POD_PUSH(scratch, &code->moving, r);
    }
    int lanes = POD_MAP_LANES;
    while (lanes > LEAST_LANES &&
           (shared + code->moving.count) * lanes * widest_bytes > CACHED_BYTES)
        lanes /= 2;
    code->lanes = (int)pod_min(lanes, elements);
    code->room_bytes = (int)pod_round_up(code->lanes * widest_bytes, POD_STREAM_LINE_BYTES);
}

/* Deals the moving registers out among the instructions, and cuts each one's next lanes evenly. */
static void plan_prefetches(const pod_stream *code)
{
    int count = code->body.count, moving = code->moving.count;
    for (int at = 0; at < count; at++) {
        int r = code->moving.items[at % moving], share = at / moving;
        int shares = (count - at % moving + moving - 1) / moving;
        int lines = code->lanes * code->registers.items[r].lane_bytes / POD_STREAM_LINE_BYTES;
        code->body.items[at].ahead.of = r;
        code->body.items[at].ahead.first_byte =
            (lines + lines * share / shares) * POD_STREAM_LINE_BYTES;
        code->body.items[at].ahead.end_byte =
            (lines + lines * (share + 1) / shares) * POD_STREAM_LINE_BYTES;
    }
}

void pod_stream_place(pod_arena *scratch, pod_stream *code, int64_t elements)
{
    find_scalars(code);
    place_registers(scratch, code, elements);
    if (elements > code->lanes)
        plan_prefetches(code);
}
