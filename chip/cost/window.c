/* XLA visits every tap of every window, the holes of a dilated one too, but not the padding. A scan
 * is a window as long as its array. XLA cuts a long one into blocks of 128, scans each block in
 * that way, scans the blocks' totals, and adds those in a second pass. */
#include "chip/cost/window.h"

#include "base/units.h"
#include "chip/cost/memory_spaces.h"
#include "chip/memory.h"
#include "program/window_hits.h"

#include <math.h>

enum { NO_DIM = -1 };

double pod_place_registers(const pod_chip_spec *chip, int64_t lanes, int64_t sublanes)
{
    int64_t rows = sublanes < chip->sublanes ? sublanes : pod_round_up(sublanes, chip->sublanes);
    return (double)pod_ceil_div(lanes, POD_LANES) * (double)rows / chip->sublanes;
}

/* The array with an element for each place of the window. */
static const pod_type *places_of(const pod_op *op)
{
    return op->code == POD_OP_REDUCE_WINDOW ? pod_result_type(op, 0) : pod_operand_type(op, 1);
}

static int scanned_dim(const pod_op *op)
{
    int found = NO_DIM;
    for (int d = 0; op->code == POD_OP_REDUCE_WINDOW && d < places_of(op)->rank; d++) {
        const pod_window_dim *window = &op->window->dims[d];
        if (window->size == 1)
            continue;
        int64_t length = pod_operand_type(op, 0)->dims[d];
        if (found != NO_DIM || window->size < length || places_of(op)->dims[d] < length)
            return NO_DIM;
        found = d;
    }
    return found;
}

/* The mean number of taps at one place. */
static double mean_taps(const pod_op *op)
{
    const pod_type *input = pod_operand_type(op, 0), *places = places_of(op);
    double taps = 1;
    for (int d = 0; d < input->rank; d++) {
        pod_window_dim filled = op->window->dims[d];
        filled.size = (filled.size - 1) * filled.window_dilation + 1;
        filled.window_dilation = 1;
        taps *= pod_window_hits(&filled, input->dims[d], places->dims[d]) / (double)places->dims[d];
    }
    return taps;
}

/* The registers' room over what they hold. If the dimensions that the window does not span are too
 * short, it slides along the lanes instead, and each tap must cross them. */
static double padding_factor(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_type *places = places_of(op);
    double least = 1 + chip->cycles_per_lane_op * chip->vector_alus;
    for (int d = 0; d < places->rank; d++)
        if (op->window->dims[d].size == 1)
            least = fmin(least, (double)pod_round_up(places->dims[d], POD_LANES) /
                                    (double)places->dims[d]);
    return least;
}

pod_instructions pod_window_instructions(const pod_chip_spec *chip, const pod_op *op)
{
    double registers = (double)pod_type_elements(places_of(op)) / (chip->sublanes * POD_LANES);
    if (registers == 0)
        return (pod_instructions){0};
    int dim = scanned_dim(op);
    double taps = dim == NO_DIM ? mean_taps(op) * padding_factor(chip, op)
                                : (double)(pod_min(places_of(op)->dims[dim], POD_LANES) + 1) / 2;
    /* A select_and_scatter goes over its windows once for each of its two regions. */
    double cycles = 0;
    for (int r = 0; r < op->regions.count; r++)
        cycles += fmax(chip->cycles_per_window_tap,
                       pod_issue_cycles(chip, pod_region_instructions(chip, op->regions.items[r])));
    return (pod_instructions){.loop_cycles = registers * taps * cycles};
}

void pod_add_scan_passes(const pod_chip_spec *chip, const pod_op *op, pod_cost *cost)
{
    int dim = scanned_dim(op);
    if (dim == NO_DIM)
        return;
    /* A dimension that is tiled is copied out of the tiles first, and back afterwards. */
    const pod_type *type = places_of(op);
    int passes = 2 * (dim >= type->rank - 2) + (type->dims[dim] > POD_LANES);
    double bytes = op->results.count * (double)pod_compact_bytes(chip, type);
    bool fits_vmem = bytes <= (double)pod_spare_vmem_bytes(chip);
    pod_cost pass = pod_stream_cost(chip, fits_vmem ? 0 : 2 * bytes), total = {.window_share = 1};
    if (fits_vmem)
        pass.overhead_ps = pod_ceil_ps(chip->issue_overhead_us * POD_PS_PER_US);
    pod_append_cost(&total, cost, 1);
    pod_append_cost(&total, &pass, passes);
    *cost = total;
}
