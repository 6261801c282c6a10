/* Multi-dimensional bucket. The buffer is cut into one colour for each dimension. Every colour
 * runs a two-way ring along each dimension in turn, starting from its own, so that all links work
 * at once. Over d equal rings a gather takes V (N - 1) / (2 d N w), which is the bound.
 *
 * Where the dimensions differ, or cores or slices add phases on other links, the colours get
 * unequal shares, and are cut into chunks that follow each other a phase apart, so that every wave
 * of phases loads all dimensions alike. */
#include "collectives/algorithm.h"

enum { BALANCING_ROUNDS = 100 };

typedef struct colour {
    const pod_grid *grid, *shifted; /* the same, except on a twisted torus */
    int order[POD_AXIS_COUNT];
    double load[POD_AXIS_COUNT]; /* by dimension: the time per byte of the colour */
    double share;
} colour;

static void measure_load(colour *c, int dim_count)
{
    double held = 1;
    for (int i = 0; i < dim_count; i++) {
        const pod_grid_dim *dim = &c->grid->dims[c->order[i]];
        c->load[c->order[i]] = held * dim->ps_per_byte * (dim->length - 1) / dim->length;
        held /= dim->length;
    }
}

/* In one chunk, the first phases carry most of the data and should end together. In many, it is
 * the dimensions' total loads that should match; each round divides a colour by its dimension's. */
static void balance(colour *colours, int count, int chunks)
{
    for (int c = 0; c < count; c++)
        colours[c].share = 1 / colours[c].load[colours[c].order[0]];
    for (int round = 0; chunks > 1 && round < BALANCING_ROUNDS; round++) {
        double total[POD_AXIS_COUNT] = {0};
        for (int c = 0; c < count; c++)
            for (int d = 0; d < POD_AXIS_COUNT; d++)
                total[d] += colours[c].share * colours[c].load[d];
        for (int c = 0; c < count; c++)
            colours[c].share /= total[colours[c].order[0]];
    }
}

static const pod_pattern *pattern_along(const pod_grid_dim *dim, pod_action action)
{
    /* Relaying is the fastest all-to-all only on a ring of real links. */
    if (action == POD_EXCHANGE && !(dim->is_closed && pod_is_ici_dim(dim)))
        return pod_direct_pattern(action);
    return pod_two_way_pattern(action, dim->is_closed);
}

static bool has_unlike_dims(const pod_grid *grid, int first, int count)
{
    const pod_grid_dim *dims = &grid->dims[first];
    for (int d = 1; d < count; d++)
        if (dims[d].length != dims[0].length || dims[d].ps_per_byte != dims[0].ps_per_byte)
            return true;
    return false;
}

/* The dimensions of a box by their part in the schedule. The two devices of a chip always go first:
 * their link is fast, and they share all the others. */
typedef struct roles {
    bool cores_lead;   /* they are the box's last dimension */
    bool slices_trail; /* they are its first */
    int first, count;  /* of the dimensions that the colours take in turn */
} roles;

static roles roles_of(const pod_grid *box, bool slices_come_last)
{
    roles r = {.count = box->dim_count};
    r.cores_lead = r.count > 1 && box->dims[r.count - 1].axis == POD_AXIS_CORE;
    r.count -= r.cores_lead;
    r.slices_trail = slices_come_last && r.count > 1 && box->dims[0].axis == POD_AXIS_SLICE;
    r.count -= r.slices_trail;
    r.first = r.slices_trail ? 1 : 0;
    return r;
}

static colour make_colour(const pod_planner *planner, roles r, int number)
{
    colour c = {.share = 1};
    for (int i = 0; i < r.count; i++)
        c.order[i] = r.first + (number + i) % r.count;
    c.grid =
        pod_grid_untwist(planner->arena, planner->network, planner->box, c.order, r.count, false);
    c.shifted =
        pod_grid_untwist(planner->arena, planner->network, planner->box, c.order, r.count, true);
    measure_load(&c, r.count);
    return c;
}

static void add_phase_along(pod_channel *channel, const colour *c, int dim, pod_action action)
{
    pod_add_phase(channel, pattern_along(&c->grid->dims[dim], action), dim);
}

/* On a twisted torus the chunks go in pairs, one on each grid. */
static void add_chunk(pod_planner *planner, roles r, const colour *c, int chunk)
{
    pod_action action = planner->stage->action;
    pod_channel *channel = pod_add_channel(planner, chunk % 2 ? c->shifted : c->grid, c->share);
    channel->first_wave = c->shifted == c->grid ? chunk : chunk / 2;
    if (r.cores_lead)
        add_phase_along(channel, c, c->grid->dim_count - 1, action);
    for (int i = 0; i < r.count; i++)
        add_phase_along(channel, c, c->order[i], action);
    if (r.slices_trail)
        add_phase_along(channel, c, 0, action);
}

void pod_plan_colours(pod_planner *planner, bool slices_come_last)
{
    roles r = roles_of(planner->box, slices_come_last);
    colour colours[POD_AXIS_COUNT] = {0};
    planner->can_pipeline |= r.cores_lead || r.slices_trail;
    for (int c = 0; c < r.count; c++) {
        colours[c] = make_colour(planner, r, c);
        planner->can_pipeline |= has_unlike_dims(colours[c].grid, r.first, r.count);
    }
    if (planner->stage->action != POD_EXCHANGE)
        balance(colours, r.count, planner->chunks);
    planner->stage->is_pipelined = planner->chunks > 1;
    for (int c = 0; c < r.count; c++)
        for (int chunk = 0; chunk < planner->chunks; chunk++)
            add_chunk(planner, r, &colours[c], chunk);
}

/* The levels of a graph share their links, so colours gain nothing there. */
void pod_plan_bucket(pod_planner *planner)
{
    planner->is_redundant =
        planner->box->dim_count == 1 || pod_has_levels(planner->network->hardware);
    pod_plan_colours(planner, false);
}
