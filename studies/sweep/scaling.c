#include "studies/sweep/scaling.h"

#include <stdlib.h>
#include <string.h>

/* Padding and rounding change the FLOPs of a fixed job by less than this. */
#define LEAST_WEAK_GROWTH 1.001

/* Runs on one generation that differ only in the size of the pod make a series. */
typedef struct run {
    int index; /* in the grid */
    int group; /* see group_of */
    const char *generation;
    double chips;
    json_object *point;
} run;

static double figure(const run *r, const char *path)
{
    return pod_json_real(pod_json_at(r->point, "result"), path);
}

static bool fits(const run *r)
{
    return pod_json_bool(r->point, "result.fits");
}

static bool sets_no_size(pod_option option)
{
    return option != POD_OPT_POD && option != POD_OPT_SHAPE && option != POD_OPT_SLICES;
}

static bool sets_the_task(pod_option option)
{
    return option == POD_OPT_MODEL || option == POD_OPT_SEQ || option == POD_OPT_CONTEXT;
}

/* The same for all points that agree in the variables that count. */
static int group_of(const pod_sweep_grid *grid, int index, bool (*counts)(pod_option))
{
    int group = 0;
    for (int i = grid->variables.count - 1, stride = 1; i >= 0; i--) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        group += counts(variable->option) ? index / stride % variable->values.count * stride : 0;
        stride *= variable->values.count;
    }
    return group;
}

static const char *name_series(pod_arena *arena, const pod_sweep_grid *grid, const run *r)
{
    pod_strings parts = {0};
    POD_PUSH(arena, &parts, r->generation);
    for (int i = 0; i < grid->variables.count; i++) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        if (variable->values.count > 1 && sets_no_size(variable->option))
            POD_PUSH(
                arena, &parts,
                pod_format(arena, "%s %s", variable->name, pod_sweep_value(grid, r->index, i)));
    }
    return pod_join(arena, &parts, ", ");
}

static int by_series(const run *left, const run *right)
{
    int order = strcmp(left->generation, right->generation);
    return order ? order : left->group - right->group;
}

static int by_series_and_size(const void *a, const void *b)
{
    const run *left = a, *right = b;
    int order = by_series(left, right);
    if (order == 0 && left->chips != right->chips)
        return left->chips < right->chips ? -1 : 1;
    return order ? order : left->index - right->index;
}

static bool is_bound_by_network(const run *r)
{
    return strcmp(pod_json_text(r->point, "result.bound"), "network") == 0;
}

/* Runs that each chose their own batch scale neither strongly nor weakly. */
static bool chose_batch(const run *r)
{
    return strcmp(pod_json_text(r->point, "result.ranked_by"), "tokens_per_s") == 0;
}

/* Of the runs from *at on that have its number of chips. Moves *at past them. */
static const run *best_of_size(const run **at, const run *end)
{
    const run *best = *at;
    for (; *at < end && (*at)->chips == best->chips; ++*at)
        if (figure(*at, "mfu") > figure(best, "mfu"))
            best = *at;
    return best;
}

/* Efficiency is the useful work that a chip does in a second, over that on the smallest pod that
 * fits. The work may be fixed, or grow with the pod. */
static void describe_series(const char *name, const run *first, const run *end,
                            json_object *entries)
{
    const run *base = first;
    while (base < end && !fits(base))
        base++;
    if (base == end)
        base = first;
    const run *last = base, *takeover = NULL;
    for (const run *r = base; r < end;) {
        last = best_of_size(&r, end);
        if (!takeover && is_bound_by_network(last))
            takeover = last;
    }
    for (const run *r = first; r < end; r++)
        pod_json_put_real(r->point, "efficiency", figure(r, "mfu") / figure(base, "mfu"));
    if (last->chips == base->chips)
        return;
    json_object *entry = pod_json_put_object(entries, NULL);
    pod_json_put_text(entry, "series", name);
    pod_json_put_text(entry, "kind",
                      figure(last, "flops") > LEAST_WEAK_GROWTH * figure(base, "flops") ? "weak"
                                                                                        : "strong");
    pod_json_put_integer(entry, "first_point", base->index);
    pod_json_put_integer(entry, "last_point", last->index);
    pod_json_put(entry, "communication_takes_over_at_point",
                 takeover ? json_object_new_int(takeover->index) : NULL);
    pod_json_put(entry, "communication_takes_over_at_chips",
                 takeover ? json_object_new_int((int)takeover->chips) : NULL);
}

static double latency_s(const run *r)
{
    return figure(r,
                  pod_json_at(r->point, "result.time_per_token_s") ? "time_per_token_s" : "time_s");
}

static int fastest_first(const void *a, const void *b)
{
    const run *left = a, *right = b;
    if (left->group != right->group)
        return left->group - right->group;
    double gap = latency_s(left) - latency_s(right);
    if (gap == 0)
        gap = figure(right, "tokens_per_s_per_chip") - figure(left, "tokens_per_s_per_chip");
    return gap != 0 ? (gap > 0) - (gap < 0) : left->index - right->index;
}

/* A run is on the frontier if it fits, and no run of the same model and length that fits has both
 * a lower latency and more tokens for each chip. */
static void mark_frontier(const pod_sweep_grid *grid, run *runs, int count)
{
    for (run *r = runs; r < runs + count; r++)
        r->group = group_of(grid, r->index, sets_the_task);
    qsort(runs, count, sizeof *runs, fastest_first);
    double most_tokens_per_s = 0;
    for (const run *r = runs; r < runs + count; r++) {
        if (r > runs && r->group != r[-1].group)
            most_tokens_per_s = 0;
        bool is_on = fits(r) && figure(r, "tokens_per_s_per_chip") > most_tokens_per_s;
        most_tokens_per_s = is_on ? figure(r, "tokens_per_s_per_chip") : most_tokens_per_s;
        pod_json_put_bool(r->point, "is_on_frontier", is_on);
    }
}

void pod_describe_scaling(pod_arena *arena, const pod_sweep_grid *grid, json_object *report)
{
    run *runs = POD_NEW(arena, run, grid->point_count);
    int count = 0;
    for (int i = 0; i < grid->point_count; i++) {
        json_object *point = json_object_array_get_idx(pod_json_at(report, "points"), i);
        if (pod_json_real(point, "result.mfu") > 0)
            runs[count++] = (run){i, group_of(grid, i, sets_no_size),
                                  pod_json_text(point, "result.pod.generation"),
                                  pod_json_real(point, "result.pod.chips"), point};
    }
    qsort(runs, count, sizeof *runs, by_series_and_size);
    json_object *entries = pod_json_put_array(report, "scaling");
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && by_series(&runs[end], &runs[first]) == 0)
            end++;
        if (runs[end - 1].chips > runs[first].chips && !chose_batch(&runs[first]))
            describe_series(name_series(arena, grid, &runs[first]), &runs[first], &runs[end],
                            entries);
    }
    if (grid->fixed.command == POD_PREFILL || grid->fixed.command == POD_DECODE)
        mark_frontier(grid, runs, count);
}
