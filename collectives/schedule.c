#include "collectives/schedule.h"

pod_post pod_post_make(pod_arena *arena, const pod_network *network)
{
    size_t most_partners = (size_t)network->device_count + 1;
    return (pod_post){.sent = pod_buffer_alloc(arena, most_partners * sizeof(pod_message)),
                      .partners = pod_buffer_alloc(arena, most_partners * sizeof(int))};
}

static int64_t cargo_bytes(const pod_step *step, pod_cargo cargo)
{
    int64_t elements = step->lane->elements;
    if (!step->stage->is_whole)
        elements = step->phase->blocks_per_part *
                   (cargo.halves / 2 * elements +
                    cargo.halves % 2 * pod_half_elements(step->lane, cargo.first_half));
    return elements * step->stage->element_bytes;
}

/* A scatter starts in the first cell, and has spread only along the settled dimensions. */
static bool is_reached(const pod_step *step, int cell)
{
    const pod_grid *grid = step->lane->grid;
    unsigned spread_dims = step->phase->settled_dims | 1U << step->phase->dim;
    for (int d = 0; d < grid->dim_count; d++)
        if (!(spread_dims >> d & 1) && pod_grid_position(grid, cell, d) != 0)
            return false;
    return true;
}

void pod_post_fill(pod_post *post, const pod_step *step, int device)
{
    const pod_phase *phase = step->phase;
    const pod_pattern *pattern = phase->pattern;
    const pod_grid *grid = step->lane->grid;
    bool is_backwards = step->stage->action == POD_REDUCE || step->stage->action == POD_SCATTER;
    int index = phase->first_step + step->index;
    if (is_backwards)
        index = pattern->steps(&phase->row) - 1 - index;

    int cell = grid->cell_of[device], self = pod_grid_position(grid, cell, phase->dim);
    bool takes_part = step->stage->action != POD_SCATTER || is_reached(step, cell);
    int partner_count =
        takes_part ? pattern->partners(&phase->row, index, self, post->partners) : 0;
    post->sent_count = post->expected_count = 0;
    for (int i = 0; i < partner_count; i++) {
        int partner = post->partners[i];
        int from = is_backwards ? partner : self, to = is_backwards ? self : partner;
        pod_cargo cargo;
        post->expected_count += pattern->carries(&phase->row, index, to, from, &cargo);
        if (pattern->carries(&phase->row, index, from, to, &cargo))
            post->sent[post->sent_count++] = (pod_message){
                .to_device =
                    grid->device_at[cell + (partner - self) * grid->dims[phase->dim].stride],
                .cargo = cargo,
                .bytes = cargo_bytes(step, cargo)};
    }
}
