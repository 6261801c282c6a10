/* Any schedule as a table. A pattern's chunks are single elements at first, and are then made as
 * large as its messages allow. */
#include "collectives/table/table.h"

#include "base/map.h"

typedef struct writer {
    pod_arena *arena, *scratch;
    const pod_schedule *schedule;
    const int *cell_of; /* by device, within the collective's own list of members */
    pod_send_list sends;
    pod_pieces pieces;
    pod_map latest_rows, routes; /* of each pipeline; and where each route is within the links */
    int64_t send_count;
    bool uses_router;
    pod_send_table *table;
} writer;

static int member_in(const writer *w, const pod_grid *grid, int cell)
{
    return w->cell_of[grid->device_at[cell]] % grid->size;
}

static int moved_to(const pod_grid *grid, int cell, int dim, int position)
{
    return cell + (position - pod_grid_position(grid, cell, dim)) * grid->dims[dim].stride;
}

/* Adds the piece for each block of a part. Along each dimension from `dim` on, that is either the
 * sender's own position or all of them. In an all-to-all, it is the origins that differ along the
 * dimensions that are done, and the owners along the others. */
static void add_blocks(writer *w, const pod_step *step, pod_piece piece, int dim, int block_cell,
                       int origin_cell)
{
    const pod_grid *grid = step->channel->grid;
    if (dim == grid->dim_count) {
        piece.block = member_in(w, grid, block_cell);
        piece.origin = member_in(w, grid, origin_cell);
        POD_PUSH(w->scratch, &w->pieces, piece);
        return;
    }
    if (dim == step->phase->dim || step->phase->settled_dims >> dim & 1) {
        add_blocks(w, step, piece, dim + 1, block_cell, origin_cell);
        return;
    }
    bool is_done = false;
    for (const pod_phase *phase = step->channel->phases; phase < step->phase; phase++)
        is_done |= phase->dim == dim && step->stage->action == POD_EXCHANGE;
    for (int position = 0; position < grid->dims[dim].length; position++)
        add_blocks(w, step, piece, dim + 1,
                   is_done ? block_cell : moved_to(grid, block_cell, dim, position),
                   is_done ? moved_to(grid, origin_cell, dim, position) : origin_cell);
}

static void list_pattern_pieces(writer *w, const pod_step *step, int cell, pod_chunk_range range)
{
    const pod_channel *channel = step->channel;
    const pod_phase *phase = step->phase;
    pod_piece whole = {.first_chunk = channel->first_element,
                       .chunks = channel->elements,
                       .is_added = step->stage->action == POD_REDUCE};
    if (step->stage->is_whole) {
        POD_PUSH(w->scratch, &w->pieces, whole);
        return;
    }
    int origin = pod_wrap(range.origin, phase->row.length);
    for (int i = 0, halves; i < range.halves; i += halves) {
        int half = pod_wrap(range.first_half + i, 2 * phase->row.length);
        halves = half % 2 == 0 && i + 1 < range.halves ? 2 : 1;
        pod_piece piece = whole;
        piece.first_chunk += half % 2 * pod_half_elements(channel, 0);
        piece.chunks = halves == 2 ? channel->elements : pod_half_elements(channel, half);
        add_blocks(w, step, piece, 0, moved_to(channel->grid, cell, phase->dim, half / 2),
                   moved_to(channel->grid, cell, phase->dim, origin));
    }
}

static int place_route(writer *w, const pod_message *message)
{
    if (message->link_count == 0)
        return 0;
    pod_send_table *table = w->table;
    void **known = pod_map_slot(w->scratch, &w->routes, message->links,
                                message->link_count * sizeof *message->links);
    if (!*known) {
        *known = pod_arena_copy(w->scratch, &table->links.count, 1, sizeof(int));
        for (int i = 0; i < message->link_count; i++)
            POD_PUSH(w->arena, &table->links, message->links[i]);
    }
    return *(const int *)*known;
}

/* A row that carries on where one of the step before has left off becomes a repeat of that one. */
static void add_row(writer *w, pod_send_row row)
{
    pod_send_table *table = w->table;
    const uint64_t pipeline[] = {
        row.stage,       row.channel,    row.wave,
        row.from_device, row.to_device,  row.block,
        row.origin,      row.is_added,   row.chunks,
        row.first_link,  row.link_count, row.first_chunk - (uint64_t)row.step * row.chunks};
    void **slot = pod_map_slot(w->scratch, &w->latest_rows, pipeline, sizeof pipeline);
    pod_send_row *latest = *slot ? &table->rows.items[*(const int *)*slot] : NULL;
    w->send_count++;
    if (latest && latest->step + latest->repeats == row.step) {
        latest->repeats++;
        return;
    }
    *slot = pod_arena_copy(w->scratch, &table->rows.count, 1, sizeof(int));
    row.line = table->rows.count + 2;
    POD_PUSH(w->arena, &table->rows, row);
}

/* `row` has the step and the sender. */
static void add_message(writer *w, const pod_step *step, pod_send_row row,
                        const pod_message *message)
{
    const pod_listing *listing = step->phase->listing;
    const pod_collective *collective = &w->schedule->collective;
    w->pieces.count = 0;
    if (listing)
        listing->list_pieces(w->scratch, listing->context, message->listed, &w->pieces);
    else
        list_pattern_pieces(w, step, step->channel->grid->cell_of[row.from_device], message->range);
    int cell = w->cell_of[row.from_device];
    const int *group = &collective->groups.members[cell - cell % collective->groups.size];
    row.to_device = message->to_device;
    row.first_link = place_route(w, message);
    row.link_count = message->link_count;
    w->uses_router |= message->link_count == 0;
    for (int i = 0; i < w->pieces.count; i++) {
        const pod_piece *piece = &w->pieces.items[i];
        row.block = w->schedule->block_count > 1 ? group[piece->block] : POD_NO_DEVICE;
        row.origin = collective->kind == POD_ALL_TO_ALL ? group[piece->origin] : POD_NO_DEVICE;
        row.first_chunk = piece->first_chunk;
        row.chunks = piece->chunks;
        row.is_added = piece->is_added;
        if (piece->chunks > 0)
            add_row(w, row);
    }
}

static bool is_too_large(const writer *w)
{
    return w->table->rows.count > POD_TABLE_MOST_ROWS || w->send_count > POD_TABLE_MOST_SENDS;
}

static void add_step(writer *w, const pod_step *step, pod_send_row row)
{
    const pod_grid *grid = step->channel->grid;
    pod_checkpoint(w->scratch);
    for (int cell = 0; cell < grid->cell_count; cell++) {
        row.from_device = grid->device_at[cell];
        pod_send_list_fill(&w->sends, step, row.from_device);
        for (int i = 0; i < w->sends.sent_count && !is_too_large(w); i++)
            add_message(w, step, row, &w->sends.sent[i]);
    }
}

/* Without waves, the steps count on from one phase to the next. */
static void add_channel(writer *w, const pod_stage *stage, const pod_channel *channel)
{
    pod_send_row row = {.stage = (int)(stage - w->schedule->stages),
                        .channel = (int)(channel - stage->channels.items),
                        .repeats = 1};
    for (int p = 0; p < channel->phase_count; p++) {
        if (stage->is_pipelined) {
            row.wave = channel->first_wave + p;
            row.step = 0;
        }
        for (pod_step step = {stage, channel, &channel->phases[p], 0};
             step.index < step.phase->step_count && !is_too_large(w); step.index++, row.step++)
            add_step(w, &step, row);
    }
}

static void enlarge_chunks(pod_send_table *table)
{
    pod_send_row *end = table->rows.items + table->rows.count;
    int64_t unit = 0;
    for (const pod_send_row *row = table->rows.items; row < end; row++)
        unit = pod_gcd(pod_gcd(unit, row->first_chunk), row->chunks);
    for (pod_send_row *row = table->rows.items; row < end && unit > 1; row++) {
        row->first_chunk /= unit;
        row->chunks /= unit;
    }
}

pod_status pod_table_of_schedule(pod_arena *arena, const pod_network *network,
                                 const pod_schedule *schedule, pod_send_table *out, pod_error *err)
{
    const pod_collective *collective = &schedule->collective;
    if (collective->kind == POD_PERMUTE)
        return pod_fail(err, POD_EINVAL, "a permute has no schedule to write");
    *out = (pod_send_table){.name = schedule->algorithm};
    pod_arena *scratch = pod_arena_child(arena);
    writer w = {.arena = arena,
                .scratch = scratch,
                .schedule = schedule,
                .cell_of = pod_groups_index(scratch, &collective->groups, network->device_count),
                .sends = pod_send_list_make(scratch, network),
                .table = out};
    for (int s = 0; s < schedule->stage_count; s++)
        for (int c = 0; c < schedule->stages[s].channels.count; c++)
            add_channel(&w, &schedule->stages[s], &schedule->stages[s].channels.items[c]);
    pod_arena_destroy(scratch);
    if (schedule->network && w.uses_router)
        return pod_fail(err, POD_ECANNOT,
                        "this schedule's messages are split over adaptive routes, which a file "
                        "cannot hold; give --routing static");
    if (is_too_large(&w))
        return pod_fail(err, POD_ECANNOT,
                        "this %s by %s is above a schedule file's limits of %d rows and %d sends",
                        pod_collective_names[collective->kind], schedule->algorithm,
                        POD_TABLE_MOST_ROWS, POD_TABLE_MOST_SENDS);
    if (out->rows.count == 0)
        return pod_fail(err, POD_EINVAL, "this %s sends nothing, so it has no schedule to write",
                        pod_collective_names[collective->kind]);
    enlarge_chunks(out);
    return POD_OK;
}
