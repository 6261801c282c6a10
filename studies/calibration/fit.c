/* Simulations are too costly for a solver to call, so the fit works on a linear regression that
 * stands in for them: that of the logarithms of times on the logarithms of constants. Its slopes
 * come from simulating every timing once for each constant. Each round moves to the regression's
 * best point, if simulations there agree that it is better.
 *
 * Cross-validation solves the last round's regression again without some of its rows, and runs
 * those under the constants that come out. */
#include "studies/calibration/fit.h"

#include "base/progress.h"
#include "studies/calibration/regression.h"

#include <math.h>

/* In spreads: the step that measures a slope, and the longest move of the first round. */
#define PROBE 0.2
#define FIRST_REACH 3.0
/* A move that turns out worse divides the reach by this. */
#define REACH_SHRINKS 3
/* A timing shows a constant if one spread of that changes it by this share. */
#define LEAST_SLOPE 0.002
/* A round must promise to lower the mean miss by this much. */
#define LEAST_GAIN 0.0005
/* Slopes are measured again when they foresaw a move worse than this, for any timing. */
#define MOST_SURPRISE 0.01
enum { MOST_ROUNDS = 12, MOST_FOLDS = 10 };

typedef struct fitter {
    pod_fit_setup *setup;
    const pod_timings *timings;
    pod_fit *fit;
    pod_regression problem;              /* it has a row for each timing */
    int constant_of[POD_MOST_CONSTANTS]; /* by term */
} fitter;

/* A loss that the pod does not have has no logarithm to start from. */
static double start_of(const fitter *f, int c)
{
    double present = f->setup->present.at[c];
    return present > 0 ? present : pod_constants[c].typical;
}

/* A switch is 0 as the pod has it, and 1 the other way. */
static double spreads_of(const fitter *f, int c, double value)
{
    return pod_constants[c].is_switch ? value != start_of(f, c)
                                      : log(value / start_of(f, c)) / log(pod_constants[c].spread);
}

/* The value is rounded to three figures, which is how the pod file will have it. */
static double value_of(const fitter *f, int c, double spreads)
{
    const pod_constant *constant = &pod_constants[c];
    double start = start_of(f, c);
    if (spreads == 0)
        return start;
    if (constant->is_switch)
        return start > 0 ? constant->least : constant->most;
    double value = start * pow(constant->spread, spreads), scale = pow(10, 2 - floor(log10(value)));
    return round(value * scale) / scale;
}

/* Also moves the point to where the rounded values stand. */
static void set_values(const fitter *f, pod_point *point, pod_constant_values *values)
{
    for (int t = 0; t < f->problem.term_count; t++) {
        int c = f->constant_of[t];
        values->at[c] = value_of(f, c, point->x[t]);
        point->x[t] = spreads_of(f, c, values->at[c]);
    }
}

static pod_fit_run run_at(const fitter *f, int row, pod_point *point)
{
    pod_fit_run run = {&f->timings->items[row], f->fit->values, 0};
    set_values(f, point, &run.values);
    return run;
}

/* The logarithm of predicted over measured time. */
static double miss_of(const pod_fit_run *run)
{
    return log(run->predicted_s / run->timing->measured_s);
}

/* The regression at another origin, with the slopes of the old one. */
static pod_status observe(const fitter *f, pod_point point, pod_regression *out, pod_error *err)
{
    int count = f->problem.row_count;
    pod_fit_run *runs = POD_NEW(f->setup->arena, pod_fit_run, count);
    for (int r = 0; r < count; r++)
        runs[r] = run_at(f, r, &point);
    POD_TRY(pod_predict_timings(f->setup, runs, count, err));
    *out = f->problem;
    out->origin = point;
    out->rows = pod_arena_copy(f->setup->arena, out->rows, count, sizeof *out->rows);
    for (int r = 0; r < count; r++)
        out->rows[r].miss = miss_of(&runs[r]);
    return POD_OK;
}

static pod_status measure_slopes(fitter *f, int t, pod_error *err)
{
    pod_regression *problem = &f->problem;
    const pod_term *term = &problem->terms[t];
    pod_point probe = problem->origin;
    double step = term->is_switch ? term->most - term->least : PROBE;
    probe.x[t] += probe.x[t] + step > term->most ? -step : step;
    pod_regression probed;
    POD_TRY(observe(f, probe, &probed, err));
    for (int r = 0; r < problem->row_count; r++)
        problem->rows[r].slopes[t] = (probed.rows[r].miss - problem->rows[r].miss) /
                                     (probed.origin.x[t] - problem->origin.x[t]);
    return POD_OK;
}

static int rows_that_show(const pod_regression *problem, int t)
{
    int count = 0;
    for (int r = 0; r < problem->row_count; r++)
        count += fabs(problem->rows[r].slopes[t]) >= LEAST_SLOPE;
    return count;
}

static void add_term(fitter *f, int c)
{
    const pod_constant *constant = &pod_constants[c];
    f->constant_of[f->problem.term_count] = c;
    f->problem.terms[f->problem.term_count++] =
        constant->is_switch ? (pod_term){0, 1, true}
                            : (pod_term){fmin(spreads_of(f, c, constant->least), 0),
                                         fmax(spreads_of(f, c, constant->most), 0), false};
}

/* Drops the terms that no row shows at the start. */
static pod_status choose_terms(fitter *f, pod_error *err)
{
    pod_regression *problem = &f->problem;
    problem->row_count = f->timings->count;
    problem->rows = POD_NEW(f->setup->arena, pod_observation, problem->row_count);
    for (int c = 0; c < pod_constant_count; c++)
        if (!f->setup->fixed.has[c])
            add_term(f, c);
    POD_TRY(observe(f, problem->origin, problem, err));
    int count = problem->term_count;
    for (int t = 0; t < count; t++)
        POD_TRY(measure_slopes(f, t, err));
    problem->term_count = 0;
    for (int t = 0; t < count; t++) {
        int c = f->constant_of[t];
        f->fit->evidence[c] = rows_that_show(problem, t);
        if (f->fit->evidence[c] == 0)
            continue;
        for (int r = 0; r < problem->row_count; r++)
            problem->rows[r].slopes[problem->term_count] = problem->rows[r].slopes[t];
        add_term(f, c);
    }
    return POD_OK;
}

/* A time is nearly a sum of parts, each in proportion to a constant or to its inverse. So the
 * slopes after a move follow from those before it. Gives false if the misses turned out other than
 * that foresees, so that the slopes must be measured again. */
static bool carry_slopes(const fitter *f, pod_regression *moved)
{
    const pod_regression *before = &f->problem;
    double surprise = 0;
    for (int r = 0; r < moved->row_count; r++) {
        pod_observation *row = &moved->rows[r];
        double growth = exp(row->miss - before->rows[r].miss), foreseen = 1;
        for (int t = 0; t < moved->term_count; t++) {
            double log_spread = log(pod_constants[f->constant_of[t]].spread);
            double move = moved->origin.x[t] - before->origin.x[t];
            double part_growth = exp(copysign(log_spread, row->slopes[t]) * move);
            foreseen += fabs(row->slopes[t]) / log_spread * (part_growth - 1);
            row->slopes[t] *= moved->terms[t].is_switch ? 1 : part_growth / growth;
        }
        surprise = fmax(surprise, fabs(foreseen / growth - 1));
    }
    return surprise <= MOST_SURPRISE;
}

static pod_status descend(fitter *f, pod_error *err)
{
    POD_TRY(choose_terms(f, err));
    pod_regression *problem = &f->problem, moved;
    double reach = FIRST_REACH;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        pod_point best = pod_regression_solve(f->setup->arena, problem, reach);
        double loss = pod_regression_loss(problem, &problem->origin);
        if (loss - pod_regression_loss(problem, &best) < LEAST_GAIN * problem->row_count)
            break;
        POD_TRY(observe(f, best, &moved, err));
        if (pod_regression_loss(&moved, &moved.origin) >= loss) {
            reach /= REACH_SHRINKS;
            continue;
        }
        bool has_slopes = carry_slopes(f, &moved);
        *problem = moved;
        for (int t = 0; !has_slopes && t < problem->term_count; t++)
            POD_TRY(measure_slopes(f, t, err));
    }
    set_values(f, &problem->origin, &f->fit->values);
    return POD_OK;
}

/* A group lies whole in one fold. */
static int *folds_of(const fitter *f, pod_grouping grouping)
{
    pod_arena *arena = f->setup->arena;
    int *folds = POD_NEW(arena, int, f->timings->count);
    pod_strings groups = {0};
    for (int i = 0; i < f->timings->count; i++) {
        const char *group = f->timings->items[i].groups[grouping];
        pod_strings_include(arena, &groups, group);
        folds[i] = pod_strings_find(&groups, group) % MOST_FOLDS;
    }
    return folds;
}

static pod_constant_values values_without(const fitter *f, const int *folds, int fold)
{
    pod_constant_values values = f->fit->values;
    for (int r = 0; r < f->problem.row_count; r++)
        f->problem.rows[r].is_left_out = folds[r] == fold;
    pod_point best = pod_regression_solve(f->setup->arena, &f->problem, INFINITY);
    set_values(f, &best, &values);
    return values;
}

static pod_status cross_validate(const fitter *f, pod_grouping grouping, pod_error *err)
{
    const int *folds = folds_of(f, grouping);
    pod_constant_values by_fold[MOST_FOLDS];
    for (int fold = 0; fold < MOST_FOLDS; fold++)
        by_fold[fold] = values_without(f, folds, fold);
    pod_fit_run *runs = POD_NEW(f->setup->arena, pod_fit_run, f->timings->count);
    for (int i = 0; i < f->timings->count; i++)
        runs[i] = (pod_fit_run){&f->timings->items[i], by_fold[folds[i]], 0};
    POD_TRY(pod_predict_timings(f->setup, runs, f->timings->count, err));
    for (int i = 0; i < f->timings->count; i++)
        f->fit->predictions[i].held_out_s[grouping] = runs[i].predicted_s;
    return POD_OK;
}

static pod_status predict_all(const fitter *f, pod_fit_run **out, pod_error *err)
{
    *out = POD_NEW(f->setup->arena, pod_fit_run, f->timings->count);
    for (int i = 0; i < f->timings->count; i++)
        (*out)[i] = (pod_fit_run){&f->timings->items[i], f->fit->values, 0};
    return pod_predict_timings(f->setup, *out, f->timings->count, err);
}

pod_status pod_fit_constants(pod_fit_setup *setup, const pod_timings *timings, pod_fit *out,
                             pod_error *err)
{
    *out = (pod_fit){.predictions = POD_NEW(setup->arena, pod_prediction, timings->count)};
    for (int c = 0; c < POD_MOST_CONSTANTS; c++)
        out->values.at[c] = NAN;
    fitter f = {.setup = setup, .timings = timings, .fit = out};
    pod_progress_begin(setup->arena, "calibrating", 0);
    pod_fit_run *before, *after;
    POD_TRY(predict_all(&f, &before, err));
    POD_TRY(descend(&f, err));
    POD_TRY(predict_all(&f, &after, err));
    for (int i = 0; i < timings->count; i++)
        out->predictions[i] =
            (pod_prediction){.before_s = before[i].predicted_s, .fitted_s = after[i].predicted_s};
    for (pod_grouping grouping = 0; grouping < POD_GROUPINGS; grouping++)
        POD_TRY(cross_validate(&f, grouping, err));
    return POD_OK;
}
