/* Reweighted least squares, one term at a time. Each move minimises a parabola that lies above the
 * loss and touches it at the present point, so the loss never rises. */
#include "studies/calibration/regression.h"

#include <math.h>

/* The usual size of a miss, and that below which misses count as their squares do. */
#define NOISE 0.04
#define CORNER 0.01
/* Beyond this many spreads the pull grows no stronger, so that one clear timing can outweigh it. */
#define PULL_CORNER 2.0
#define SETTLED 1e-5
enum { MOST_SWEEPS = 2000 };

static double miss_at(const pod_regression *problem, const pod_observation *row,
                      const pod_point *point)
{
    double miss = row->miss;
    for (int t = 0; t < problem->term_count; t++)
        miss += row->slopes[t] * (point->x[t] - problem->origin.x[t]);
    return miss;
}

static double softened(double size, double corner)
{
    return sqrt(size * size + corner * corner);
}

double pod_regression_loss(const pod_regression *problem, const pod_point *point)
{
    double loss = 0;
    for (int t = 0; t < problem->term_count; t++)
        loss += NOISE * PULL_CORNER * softened(point->x[t], PULL_CORNER);
    for (int r = 0; r < problem->row_count; r++)
        if (!problem->rows[r].is_left_out)
            loss += softened(miss_at(problem, &problem->rows[r], point), CORNER);
    return loss;
}

/* Gives how far the term moved. */
static double move_term(const pod_regression *problem, int t, double reach, pod_point *point)
{
    double before = point->x[t], curvature = NOISE * PULL_CORNER / softened(before, PULL_CORNER);
    double gradient = curvature * before;
    for (const pod_observation *row = problem->rows; row < problem->rows + problem->row_count;
         row++) {
        double miss = miss_at(problem, row, point);
        double weight = row->is_left_out ? 0 : row->slopes[t] / softened(miss, CORNER);
        gradient += weight * miss;
        curvature += weight * row->slopes[t];
    }
    double least = fmax(problem->terms[t].least, problem->origin.x[t] - reach),
           most = fmin(problem->terms[t].most, problem->origin.x[t] + reach);
    point->x[t] = fmin(fmax(before - gradient / curvature, least), most);
    return fabs(point->x[t] - before);
}

static pod_point descend(const pod_regression *problem, double reach, pod_point point)
{
    double moved = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved > SETTLED; sweep++) {
        moved = 0;
        for (int t = 0; t < problem->term_count; t++)
            if (!problem->terms[t].is_switch)
                moved = fmax(moved, move_term(problem, t, reach, &point));
    }
    return point;
}

pod_point pod_regression_solve(const pod_regression *problem, double reach)
{
    pod_point best = descend(problem, reach, problem->origin);
    for (int t = 0; t < problem->term_count; t++) {
        const pod_term *term = &problem->terms[t];
        if (!term->is_switch)
            continue;
        pod_point flipped = best;
        flipped.x[t] = term->least + term->most - best.x[t];
        flipped = descend(problem, reach, flipped);
        if (pod_regression_loss(problem, &flipped) < pod_regression_loss(problem, &best))
            best = flipped;
    }
    return best;
}
