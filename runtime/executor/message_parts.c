#include "runtime/executor/message_parts.h"

#include <stdlib.h>

/* Adds `part` for every block that agrees with `cell` along the dimensions of `fixed`, from
 * dimension `dim` on. Along the others, `cell` is the first. */
static void add_blocks(pod_part_lister *l, const pod_grid *grid, const pod_message_part *part,
                       int cell, unsigned fixed, int dim)
{
    while (dim < grid->dim_count && fixed >> dim & 1)
        dim++;
    if (dim < grid->dim_count) {
        for (int position = 0; position < grid->dims[dim].length; position++)
            add_blocks(l, grid, part, cell + position * grid->dims[dim].stride, fixed, dim + 1);
        return;
    }
    POD_PUSH(l->arena, &l->parts, *part);
    l->parts.items[l->parts.count - 1].block = l->member_index[grid->device_at[cell]] % grid->size;
}

static int bank_of(const pod_step *step, bool has_arrived)
{
    int phase = (int)(step->phase - step->channel->phases);
    return step->stage->action == POD_EXCHANGE ? (phase + has_arrived) % POD_BANKS : 0;
}

static void list_range(pod_part_lister *l, const pod_step *step, pod_chunk_range range, int device,
                       bool receives)
{
    const pod_channel *channel = step->channel;
    const pod_phase *phase = step->phase;
    const pod_grid *grid = channel->grid;
    int cell = grid->cell_of[device], own = pod_grid_position(grid, cell, phase->dim);
    unsigned fixed = phase->settled_dims | 1U << phase->dim;
    for (int d = 0; d < grid->dim_count; d++)
        cell -= fixed >> d & 1 ? 0 : pod_grid_position(grid, cell, d) * grid->dims[d].stride;
    for (int i = 0, halves; i < range.halves; i += halves) {
        int half = pod_wrap(range.first_half + i, 2 * phase->row.length), position = half / 2;
        halves = half % 2 == 0 && i + 1 < range.halves ? 2 : 1;
        bool has_arrived = receives && step->stage->action == POD_EXCHANGE && position == own;
        if (has_arrived)
            position = pod_wrap(range.origin, phase->row.length);
        pod_message_part part = {
            .bank = bank_of(step, has_arrived),
            .first = channel->first_element + half % 2 * pod_half_elements(channel, 0),
            .elements = halves == 2 ? channel->elements : pod_half_elements(channel, half),
            .is_added = step->stage->action == POD_REDUCE};
        add_blocks(l, grid, &part, cell + (position - own) * grid->dims[phase->dim].stride, fixed,
                   0);
    }
}

static pod_message_part part_of_piece(const pod_schedule *schedule, const pod_piece *piece)
{
    return (pod_message_part){.block = piece->block,
                              .origin = piece->origin,
                              .first = pod_chunk_elements(schedule, 0, piece->first_chunk),
                              .elements =
                                  pod_chunk_elements(schedule, piece->first_chunk, piece->chunks),
                              .is_added = piece->is_added};
}

static void list_pieces(pod_part_lister *l, const pod_listing *listing,
                        const pod_listed_message *message)
{
    l->pieces.count = 0;
    listing->list_pieces(l->arena, listing->context, message, &l->pieces);
}

static void list_listed(pod_part_lister *l, const pod_step *step, const pod_message *message,
                        int device)
{
    int member = l->member_index[device] % l->schedule->collective.groups.size;
    list_pieces(l, step->phase->listing, message->listed);
    for (int i = 0; i < l->pieces.count; i++) {
        pod_message_part part = part_of_piece(l->schedule, &l->pieces.items[i]);
        if (step->stage->action == POD_EXCHANGE && part.origin != member) {
            part.bank = part.block == member ? 1 : POD_RELAY_BANK;
            part.block = part.block == member ? part.origin : part.block;
        }
        POD_PUSH(l->arena, &l->parts, part);
    }
}

void pod_list_parts(pod_part_lister *lister, const pod_step *step, const pod_message *message,
                    int device, bool receives)
{
    lister->parts.count = 0;
    if (step->phase->listing)
        list_listed(lister, step, message, device);
    else if (!step->stage->is_whole)
        list_range(lister, step, message->range, device, receives);
    else
        POD_PUSH(lister->arena, &lister->parts,
                 (pod_message_part){.bank = bank_of(step, receives),
                                    .first = step->channel->first_element,
                                    .elements = step->channel->elements,
                                    .is_added = step->stage->action == POD_REDUCE});
}

static int increasing(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void sort_cuts(pod_cuts *cuts)
{
    qsort(cuts->items, cuts->count, sizeof *cuts->items, increasing);
    int kept = 1;
    for (int i = 1; i < cuts->count; i++)
        if (cuts->items[i] != cuts->items[kept - 1])
            cuts->items[kept++] = cuts->items[i];
    cuts->count = kept;
}

/* A listing has many pieces, and few cuts. */
static void add_listed_cuts(pod_part_lister *l, const pod_listing *listing, pod_cuts *cuts)
{
    int sorted = cuts->count;
    for (int m = 0; m < listing->message_count; m++) {
        list_pieces(l, listing, &listing->messages[m]);
        for (int i = 0; i < l->pieces.count; i++) {
            pod_message_part part = part_of_piece(l->schedule, &l->pieces.items[i]);
            const int64_t ends[] = {part.first, part.first + part.elements};
            for (int e = 0; e < POD_COUNT(ends); e++)
                if (!bsearch(&ends[e], cuts->items, sorted, sizeof *ends, increasing))
                    POD_PUSH(l->arena, cuts, ends[e]);
        }
        if (cuts->count > 2 * sorted) {
            sort_cuts(cuts);
            sorted = cuts->count;
        }
    }
}

static void add_channel_cuts(pod_part_lister *l, const pod_channel *channel, pod_cuts *cuts)
{
    POD_PUSH(l->arena, cuts, channel->first_element);
    POD_PUSH(l->arena, cuts, channel->first_element + channel->elements);
    for (int p = 0; p < channel->phase_count; p++) {
        if (!channel->phases[p].listing) {
            POD_PUSH(l->arena, cuts, channel->first_element + pod_half_elements(channel, 0));
            continue;
        }
        sort_cuts(cuts);
        add_listed_cuts(l, channel->phases[p].listing, cuts);
    }
}

pod_cuts pod_list_cuts(pod_part_lister *lister, int64_t extra_cut)
{
    const pod_schedule *schedule = lister->schedule;
    pod_cuts cuts = {0};
    POD_PUSH(lister->arena, &cuts, 0);
    POD_PUSH(lister->arena, &cuts, extra_cut);
    POD_PUSH(lister->arena, &cuts, schedule->block_elements);
    for (int s = 0; s < schedule->stage_count; s++)
        for (int c = 0; c < schedule->stages[s].channels.count; c++)
            add_channel_cuts(lister, &schedule->stages[s].channels.items[c], &cuts);
    sort_cuts(&cuts);
    return cuts;
}
