/* A table's rows as listed phases. Rows of one step with the same ends and route are one message.
 */
#include "collectives/table/tracking.h"

#include <stdlib.h>

/* The engine keeps a little for each device in each step, and more for each in each channel. */
enum { MOST_DEVICE_STEPS = 1 << 24, MOST_DEVICE_CHANNELS = 1 << 20, MOST_MEMBERS = 1 << 14 };
enum { MOST_FLOWS = 1 << 23 };

typedef struct builder {
    pod_arena *arena;
    const pod_network *network;
    const char *name;
    pod_schedule *schedule;
    const pod_grid *grid;
    const int *links;
    pod_router router;
    pod_send *sends;
    int send_count;
    int64_t device_steps, device_channels;
    double flows, bytes;
} builder;

/* What a message's pieces are told by. Its subject is its first send. */
typedef struct listed_sends {
    const pod_send *sends, *end;
    const int *cell_of;
    int size;
} listed_sends;

static pod_status check_device(const builder *b, const pod_send_row *row, const char *role,
                               int device, pod_error *err)
{
    const int *cell_of = b->grid->cell_of;
    if (device == POD_NO_DEVICE)
        return POD_OK;
    if (cell_of[device] == POD_NO_MEMBER)
        return pod_fail(err, POD_EINVAL, "%s: device %d is in none of this collective's groups",
                        role, device);
    if (cell_of[device] / b->grid->size != cell_of[row->from_device] / b->grid->size)
        return pod_fail(err, POD_EINVAL,
                        "%s: device %d is not in the group of the sender, device %d", role, device,
                        row->from_device);
    return POD_OK;
}

static pod_status check_row(const builder *b, const pod_send_row *row, const pod_send_row *first,
                            pod_error *err)
{
    pod_collective_kind kind = b->schedule->collective.kind;
    const char *op = pod_collective_names[kind];
    POD_TRY(check_device(b, row, "from", row->from_device, err));
    POD_TRY(check_device(b, row, "to", row->to_device, err));
    POD_TRY(check_device(b, row, "block", row->block, err));
    POD_TRY(check_device(b, row, "origin", row->origin, err));
    if (row->from_device == row->to_device)
        return pod_fail(err, POD_EINVAL, "device %d sends to itself", row->from_device);
    if (row->block == POD_NO_DEVICE && kind != POD_ALL_REDUCE && kind != POD_BROADCAST)
        return pod_fail(err, POD_EINVAL, "in this %s, each row needs a block", op);
    if ((row->block == POD_NO_DEVICE) != (first->block == POD_NO_DEVICE))
        return pod_fail(err, POD_EINVAL, "give a block on every row or on none; line %d differs",
                        first->line);
    if (kind == POD_ALL_TO_ALL && row->origin == POD_NO_DEVICE)
        return pod_fail(err, POD_EINVAL, "in an all-to-all, each row needs an origin");
    if (kind != POD_ALL_TO_ALL && row->origin != POD_NO_DEVICE)
        return pod_fail(err, POD_EINVAL, "this %s has no origins; only an all-to-all has", op);
    if (kind == POD_ALL_TO_ALL && row->stage != first->stage)
        return pod_fail(err, POD_EINVAL, "an all-to-all has only one stage");
    if (row->is_added && pod_listed_action(kind) != POD_REDUCE)
        return pod_fail(err, POD_EINVAL, "this %s adds nothing, so the op must be copy", op);
    return POD_OK;
}

static int compare_messages(const pod_send *a, const pod_send *b)
{
    const pod_send_row *x = a->row, *y = b->row;
    const int differences[] = {x->stage - y->stage,
                               x->channel - y->channel,
                               x->wave - y->wave,
                               a->step - b->step,
                               x->from_device - y->from_device,
                               x->to_device - y->to_device,
                               x->link_count - y->link_count,
                               x->link_count ? x->first_link - y->first_link : 0};
    for (int i = 0; i < POD_COUNT(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

static int in_order_of_sending(const void *left, const void *right)
{
    const pod_send *a = left, *b = right;
    int order = compare_messages(a, b);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static pod_status list_sends(builder *b, const pod_send_row *rows, int row_count, pod_error *err)
{
    pod_schedule *schedule = b->schedule;
    int64_t count = 0;
    for (const pod_send_row *row = rows; row < rows + row_count; row++) {
        POD_TRY_AT(check_row(b, row, rows, err), err, "%s:%d", b->name, row->line);
        if ((count += row->repeats) > POD_TABLE_MOST_SENDS)
            return pod_fail(err, POD_EINVAL,
                            "%s:%d: with their repeats, the rows are above the limit of %d sends",
                            b->name, row->line, POD_TABLE_MOST_SENDS);
        schedule->chunks_per_block =
            pod_max(schedule->chunks_per_block, row->first_chunk + row->repeats * row->chunks);
    }
    b->sends = POD_NEW(b->arena, pod_send, count);
    for (const pod_send_row *row = rows; row < rows + row_count; row++)
        for (int repeat = 0; repeat < row->repeats; repeat++)
            b->sends[b->send_count++] = (pod_send){row, row->step + repeat};
    qsort(b->sends, b->send_count, sizeof *b->sends, in_order_of_sending);
    return POD_OK;
}

static void list_pieces(pod_arena *arena, const void *context, const pod_listed_message *message,
                        pod_pieces *out)
{
    const listed_sends *all = context;
    const pod_send *first = all->sends + message->subject;
    for (const pod_send *send = first; send < all->end && !compare_messages(first, send); send++) {
        const pod_send_row *row = send->row;
        POD_PUSH(arena, out,
                 (pod_piece){.block = row->block < 0 ? 0 : all->cell_of[row->block] % all->size,
                             .origin = row->origin < 0 ? 0 : all->cell_of[row->origin] % all->size,
                             .first_chunk = pod_send_first_chunk(send),
                             .chunks = row->chunks,
                             .is_added = row->is_added});
    }
}

/* Takes the sends of one message from *next on. */
static pod_listed_message take_message(builder *b, const pod_send *sends, const pod_send *end,
                                       const pod_send **next)
{
    const pod_send *first = *next;
    int64_t elements = 0;
    for (; *next < end && !compare_messages(first, *next); ++*next)
        elements = pod_min(elements + pod_chunk_elements(b->schedule, pod_send_first_chunk(*next),
                                                         (*next)->row->chunks),
                           POD_TABLE_MOST_CHUNKS);
    const pod_send_row *row = first->row;
    b->bytes += (double)elements * pod_dtypes[b->schedule->collective.dtype].bytes;
    elements = b->bytes < POD_TABLE_MOST_CHUNKS ? elements : 0;
    if (row->link_count == 0 && b->flows <= MOST_FLOWS)
        pod_route(&b->router, row->from_device, row->to_device, elements);
    b->flows += row->link_count ? row->link_count : b->router.links.count;
    return (pod_listed_message){.step = first->step,
                                .from_device = row->from_device,
                                .to_device = row->to_device,
                                .first_link = row->first_link,
                                .link_count = row->link_count,
                                .subject = (uint32_t)(first - sends),
                                .bytes = pod_packed_bytes(b->schedule->collective.dtype, elements)};
}

/* A wave without sends still has a step, in which nothing happens. */
static pod_status add_phase(builder *b, pod_channel *channel, const pod_send *sends,
                            const pod_send *end, pod_error *err)
{
    listed_sends context = {sends, end, b->grid->cell_of, b->grid->size};
    pod_listed_message *messages = POD_NEW(b->arena, pod_listed_message, end - sends);
    pod_listing listing = {.messages = messages,
                           .step_count = end > sends ? end[-1].step + 1 : 1,
                           .links = b->links,
                           .list_pieces = list_pieces,
                           .context = pod_arena_copy(b->arena, &context, 1, sizeof context)};
    for (const pod_send *next = sends; next < end;)
        messages[listing.message_count++] = take_message(b, sends, end, &next);
    if ((b->device_steps += (int64_t)listing.step_count * b->network->device_count) >
        MOST_DEVICE_STEPS)
        return pod_fail(
            err, POD_EINVAL,
            "the steps of all channels, times the pod's devices, are above the limit of %d",
            MOST_DEVICE_STEPS);
    if (b->flows > MOST_FLOWS)
        return pod_fail(err, POD_EINVAL,
                        "the messages cross links more often than the limit of %d times",
                        MOST_FLOWS);
    if (b->bytes >= POD_TABLE_MOST_CHUNKS)
        return pod_fail(err, POD_EINVAL, "the messages together are above the limit of 1 EiB");
    pod_add_listed_phase(b->arena, b->network, channel, listing);
    return POD_OK;
}

/* Takes the sends of one channel from *next on. */
static pod_status add_channel(builder *b, pod_stage *stage, const pod_send **next, pod_error *err)
{
    const pod_send_row *first = (*next)->row;
    const pod_send *end = *next;
    while (end < b->sends + b->send_count && end->row->stage == first->stage &&
           end->row->channel == first->channel)
        end++;
    const pod_send_row *last = end[-1].row;
    if (last->wave - first->wave >= POD_AXIS_COUNT)
        return pod_fail(err, POD_EINVAL, "%s:%d: channel %d spans more than the limit of %d waves",
                        b->name, last->line, last->channel, POD_AXIS_COUNT);
    if ((b->device_channels += b->network->device_count) > MOST_DEVICE_CHANNELS)
        return pod_fail(err, POD_EINVAL,
                        "%s:%d: the channels, times the pod's devices, are above the limit of %d",
                        b->name, first->line, MOST_DEVICE_CHANNELS);
    pod_channel channel = {.grid = b->grid, .first_wave = first->wave};
    for (int wave = first->wave; wave <= last->wave; wave++) {
        const pod_send *start = *next;
        while (*next < end && (*next)->row->wave == wave)
            ++*next;
        POD_TRY_AT(add_phase(b, &channel, start, *next, err), err, "%s:%d", b->name,
                   (*next)[-1].row->line);
    }
    stage->is_pipelined |= last->wave > 0;
    POD_PUSH(b->arena, &stage->channels, channel);
    return POD_OK;
}

static pod_status add_stages(builder *b, pod_error *err)
{
    pod_schedule *schedule = b->schedule;
    for (const pod_send *next = b->sends; next < b->sends + b->send_count;) {
        if (next == b->sends || next->row->stage != next[-1].row->stage)
            schedule->stages[schedule->stage_count++] =
                (pod_stage){.action = pod_listed_action(schedule->collective.kind),
                            .dtype = schedule->collective.dtype};
        POD_TRY(add_channel(b, &schedule->stages[schedule->stage_count - 1], &next, err));
    }
    return POD_OK;
}

pod_status pod_schedule_of_table(pod_arena *arena, const pod_network *network,
                                 const pod_collective *collective, const pod_send_table *table,
                                 const pod_schedule **out, pod_error *err)
{
    if (collective->kind == POD_PERMUTE)
        return pod_fail(err, POD_EINVAL, "%s: a permute takes no schedule", table->name);
    if (table->rows.count == 0)
        return pod_fail(err, POD_EINVAL, "%s has no rows below its header", table->name);
    if (collective->groups.size > MOST_MEMBERS)
        return pod_fail(err, POD_EINVAL, "%s: a group of %d is above the limit of %d devices",
                        table->name, collective->groups.size, MOST_MEMBERS);
    const pod_send_row *rows =
        pod_arena_copy(arena, table->rows.items, table->rows.count, sizeof *rows);
    pod_schedule *schedule = POD_NEW(arena, pod_schedule, 1);
    *schedule =
        (pod_schedule){.collective = *collective,
                       .algorithm = POD_TABLE_ALGORITHM,
                       .chunks = 1,
                       .block_count = rows->block == POD_NO_DEVICE ? 1 : collective->groups.size};
    schedule->block_elements = pod_ceil_div(collective->elements, schedule->block_count);
    builder b = {.arena = arena,
                 .network = network,
                 .name = table->name,
                 .schedule = schedule,
                 .grid = pod_grid_as_listed(arena, network, &collective->groups),
                 .router = pod_router_make(arena, network)};
    if (table->links.count > 0)
        b.links = pod_arena_copy(arena, table->links.items, table->links.count, sizeof(int));
    POD_TRY(list_sends(&b, rows, table->rows.count, err));
    POD_TRY(pod_track_chunks(arena, table->name, schedule, b.grid->cell_of, b.sends, b.send_count,
                             err));
    *out = schedule;
    return add_stages(&b, err);
}
