#include "collectives/schedule.h"

#include "collectives/listing.h"

#include <string.h>

pod_send_list pod_send_list_make(pod_arena *arena, const pod_network *network)
{
    size_t most_partners = (size_t)network->device_count + 1;
    return (pod_send_list){.arena = arena,
                           .capacity = (int)most_partners,
                           .sent = pod_bulk_alloc(arena, most_partners * sizeof(pod_message)),
                           .earlier = pod_bulk_alloc(arena, most_partners * sizeof(pod_message)),
                           .partners = pod_bulk_alloc(arena, most_partners * sizeof(int))};
}

static int64_t range_bytes(const pod_step *step, pod_chunk_range range)
{
    int64_t elements = step->channel->elements;
    if (!step->stage->is_whole)
        elements = step->phase->blocks_per_part *
                   (range.halves / 2 * elements +
                    range.halves % 2 * pod_half_elements(step->channel, range.first_half));
    return pod_packed_bytes(step->stage->dtype, elements);
}

/* A scatter starts in the first cell, and has spread only along the settled dimensions. */
bool pod_step_involves(const pod_step *step, int cell)
{
    if (step->stage->action != POD_SCATTER)
        return true;
    const pod_grid *grid = step->channel->grid;
    unsigned spread_dims = step->phase->settled_dims | 1U << step->phase->dim;
    for (int d = 0; d < grid->dim_count; d++)
        if (!(spread_dims >> d & 1) && pod_grid_position(grid, cell, d) != 0)
            return false;
    return true;
}

/* A reduced topology's ring takes the steps of the full one, so the pattern knows of more positions
 * than the grid has. The two that it names past the grid's ends are then the grid's first and last.
 */
static int partner_cell(const pod_step *step, int cell, int self, int partner)
{
    const pod_grid_dim *dim = &step->channel->grid->dims[step->phase->dim];
    int missing = step->phase->row.length - dim->length;
    if (missing > 0 && partner >= dim->length)
        partner = partner == self + 1 ? 0 : partner - missing;
    return cell + (partner - self) * dim->stride;
}

static void fill_from_pattern(pod_send_list *sends, const pod_step *step, int device)
{
    const pod_phase *phase = step->phase;
    const pod_pattern *pattern = phase->pattern;
    const pod_grid *grid = step->channel->grid;
    bool is_backwards = step->stage->action == POD_REDUCE || step->stage->action == POD_SCATTER;
    int index = phase->first_step + step->index;
    if (is_backwards)
        index = pattern->steps(&phase->row) - 1 - index;

    int cell = grid->cell_of[device], self = pod_grid_position(grid, cell, phase->dim);
    int partner_count = pod_step_involves(step, cell)
                            ? pattern->partners(&phase->row, index, self, sends->partners)
                            : 0;
    sends->sent_count = sends->expected_count = 0;
    for (int i = 0; i < partner_count; i++) {
        int partner = sends->partners[i];
        int from = is_backwards ? partner : self, to = is_backwards ? self : partner;
        pod_chunk_range range;
        sends->expected_count += pattern->carries(&phase->row, index, to, from, &range);
        if (pattern->carries(&phase->row, index, from, to, &range))
            sends->sent[sends->sent_count++] =
                (pod_message){.to_device = grid->device_at[partner_cell(step, cell, self, partner)],
                              .range = range,
                              .bytes = range_bytes(step, range)};
    }
    sends->receiver_count = sends->sent_count;
}

void pod_send_list_fill(pod_send_list *sends, const pod_step *step, int device)
{
    if (step->phase->listing)
        pod_listing_fill(step->phase->listing, step->index, device, sends);
    else
        fill_from_pattern(sends, step, device);
}

static bool sends_as_earlier(pod_send_list *sends, int earlier_count, const pod_step *step,
                             int device)
{
    pod_send_list_fill(sends, step, device);
    bool is_alike = sends->sent_count == earlier_count;
    for (int i = 0; is_alike && i < earlier_count; i++)
        is_alike = sends->sent[i].to_device == sends->earlier[i].to_device &&
                   sends->sent[i].bytes == sends->earlier[i].bytes;
    return is_alike;
}

/* Between neighbours, a device never goes back to an earlier post, so the end of a run is found by
 * bisection. */
int pod_send_list_fill_run(pod_send_list *sends, const pod_step *step, int device)
{
    pod_send_list_fill(sends, step, device);
    int count = sends->sent_count, alike = step->index, unlike = step->phase->step_count;
    if (alike + 1 == unlike || step->phase->listing)
        return 1;
    memcpy(sends->earlier, sends->sent, count * sizeof *sends->sent);
    for (pod_step later = *step; alike + 1 < unlike;) {
        bool may_leap = alike > step->index && step->phase->pattern->is_between_neighbours;
        later.index = may_leap ? (alike + unlike) / 2 : alike + 1;
        if (sends_as_earlier(sends, count, &later, device))
            alike = later.index;
        else
            unlike = later.index;
    }
    pod_send_list_fill(sends, step, device);
    return unlike - step->index;
}
