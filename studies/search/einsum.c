#include "studies/search/einsum.h"

#include "base/map.h"
#include "base/units.h"
#include "studies/search/estimate.h"
#include "studies/search/trials.h"

#include <math.h>

enum { NONE = -1, MOST_PLANS = 50 * 1000 };
/* Half of a plan's coordinates say how far each label is split, and half which arrays travel. */
enum { HALF_OF_COORDINATES = POD_SEARCH_COORDINATES / 2, DISTANCE_OF_TRAVEL = 2 };

/* What one mesh axis does: it splits the work along `label`, and `array`, which lacks that label,
 * along its `dim`. Any may be NONE. */
typedef struct axis_use {
    int label, array, dim;
} axis_use;

typedef struct einsum_space {
    pod_einsum einsum;
    pod_einsum_types types;
    POD_LIST(pod_einsum_array) arrays; /* the result last */
    unsigned held;                     /* a bit for each array that keeps its sharding */
    POD_LIST(axis_use) uses;
    pod_map offered;  /* the trials so far, by the text of their einsums */
    pod_trials plans; /* the same, in order */
} einsum_space;

static bool is_held(const einsum_space *space, int array)
{
    return space->held >> array & 1;
}

static const char *format_array(pod_arena *arena, const pod_einsum *einsum,
                                const pod_einsum_array *array)
{
    pod_strings dims = {0};
    for (int d = 0; d < array->labels.count; d++) {
        const pod_axes *axes = &array->spec.dims[d];
        const char *label = einsum->labels.items[array->labels.at[d]];
        const char *names = pod_axes_format(arena, einsum->mesh, axes);
        POD_PUSH(arena, &dims,
                 axes->count > 1 ? pod_format(arena, "%s_(%s)", label, names)
                 : axes->count   ? pod_format(arena, "%s_%s", label, names)
                                 : label);
    }
    return pod_format(arena, "%s[%s]", array->name, pod_join(arena, &dims, ","));
}

static const char *format_einsum(pod_arena *arena, const einsum_space *space,
                                 const pod_einsum_array *arrays)
{
    pod_strings operands = {0};
    for (int a = 0; a < space->arrays.count - 1; a++)
        POD_PUSH(arena, &operands, format_array(arena, &space->einsum, &arrays[a]));
    return pod_format(arena, "%s -> %s", pod_join(arena, &operands, " * "),
                      format_array(arena, &space->einsum, &arrays[operands.count]));
}

static void use_axis(const einsum_space *space, int axis, axis_use use, pod_einsum_array *arrays,
                     pod_axes *work, float *coordinates)
{
    pod_axes_add(&work[use.label], axis);
    coordinates[use.label % HALF_OF_COORDINATES] += log2f((float)space->einsum.mesh->sizes[axis]);
    if (use.array != NONE)
        coordinates[POD_SEARCH_COORDINATES - 1 - use.array % HALF_OF_COORDINATES] +=
            DISTANCE_OF_TRAVEL;
    for (int a = 0; a < space->arrays.count; a++) {
        int dim = a == use.array ? use.dim : pod_dims_find(&arrays[a].labels, use.label);
        if (dim >= 0 && !is_held(space, a))
            pod_axes_add(&arrays[a].spec.dims[dim], axis);
    }
}

static const pod_einsum_plan *make_plan(pod_arena *arena, const einsum_space *space,
                                        const pod_einsum_array *arrays, const char *text)
{
    int operands = space->einsum.operands.count;
    pod_einsum_plan *plan = POD_NEW(arena, pod_einsum_plan, 1);
    *plan = (pod_einsum_plan){space->einsum, pod_format(arena, "%s", text)};
    plan->einsum.operands.items = pod_arena_copy(arena, arrays, operands, sizeof *arrays);
    plan->einsum.operands.capacity = operands;
    plan->einsum.result = arrays[operands];
    return plan;
}

/* Several splits of the work may give one einsum, which then gets the best of their estimates. */
static void offer(pod_arena *scratch, pod_search *search, const pod_einsum_array *arrays,
                  const pod_axes *work, pod_trial trial)
{
    einsum_space *space = search->space.context;
    const char *text = format_einsum(scratch, space, arrays);
    trial.estimate = pod_estimate_einsum(&space->einsum, arrays, work, search->hardware);
    void **slot = pod_name_slot(search->arena, &space->offered, text);
    pod_trial *earlier = *slot;
    if (earlier) {
        earlier->estimate.time_s = fmin(earlier->estimate.time_s, trial.estimate.time_s);
        return;
    }
    trial.plan = make_plan(search->arena, space, arrays, text);
    *slot = pod_arena_copy(search->arena, &trial, 1, sizeof trial);
    POD_PUSH(search->arena, &space->plans, *slot);
}

/* Each plan is a layout of its own. */
static void offer_plans(pod_search *search, const pod_trials *plans)
{
    for (int i = 0; i < plans->count; i++) {
        const pod_trial *plan = plans->items[i];
        pod_candidate only = {
            .estimate = plan->estimate, .work = 1, .family = plan, .is_default = plan->is_default};
        pod_search_offer(search, &only, 1);
    }
}

static void describe(const pod_search *search, const pod_candidate *candidate, pod_trial *trial)
{
    (void)search;
    const pod_trial *plan = candidate->family;
    trial->plan = plan->plan;
    memcpy(trial->coordinates, plan->coordinates, sizeof trial->coordinates);
}

/* `number` has a digit for each mesh axis that is longer than 1, which picks its use. */
static void offer_sharding(pod_search *search, int64_t number)
{
    const einsum_space *space = search->space.context;
    const pod_mesh *mesh = space->einsum.mesh;
    pod_arena *scratch = pod_arena_child(search->arena);
    pod_einsum_array *arrays =
        pod_arena_copy(scratch, space->arrays.items, space->arrays.count, sizeof *arrays);
    pod_axes *work = POD_NEW(scratch, pod_axes, space->einsum.labels.count);
    pod_trial trial = {0};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        if (mesh->sizes[axis] == 1)
            continue;
        axis_use use = space->uses.items[number % space->uses.count];
        number /= space->uses.count;
        if (use.label != NONE)
            use_axis(space, axis, use, arrays, work, trial.coordinates);
    }
    offer(scratch, search, arrays, work, trial);
    pod_arena_destroy(scratch);
}

static void list_uses(pod_arena *arena, einsum_space *space, bool may_travel)
{
    space->uses.count = 0;
    POD_PUSH(arena, &space->uses, (axis_use){NONE, NONE, NONE});
    for (int label = 0; label < space->einsum.labels.count; label++) {
        POD_PUSH(arena, &space->uses, (axis_use){label, NONE, NONE});
        for (int a = 0; may_travel && a < space->arrays.count; a++) {
            const pod_dims *labels = &space->arrays.items[a].labels;
            if (is_held(space, a) || pod_dims_find(labels, label) >= 0)
                continue;
            for (int d = 0; d < labels->count; d++)
                POD_PUSH(arena, &space->uses, (axis_use){label, a, d});
        }
    }
}

static int64_t count_shardings(const einsum_space *space)
{
    int64_t count = 1;
    for (int axis = 0; axis < space->einsum.mesh->names.count; axis++)
        if (space->einsum.mesh->sizes[axis] > 1)
            count = pod_saturating_times(count, space->uses.count);
    return count;
}

static void offer_as_written(pod_search *search, const einsum_space *space)
{
    pod_axes *unsplit = POD_NEW(search->arena, pod_axes, space->einsum.labels.count);
    offer(search->arena, search, space->arrays.items, unsplit, (pod_trial){.is_default = true});
}

/* Arrays written with a sharding keep it, unless all are: then that is only the plan to beat. */
static void hold_written_arrays(pod_arena *arena, einsum_space *space, pod_strings *notes)
{
    for (int a = 0; a < space->arrays.count; a++)
        if (pod_spec_axes(&space->arrays.items[a].spec).count > 0)
            space->held |= 1U << a;
    if (space->held != (1U << space->arrays.count) - 1)
        return;
    space->held = 0;
    for (int a = 0; a < space->arrays.count; a++)
        space->arrays.items[a].spec = (pod_spec){0};
    POD_PUSH(arena, notes,
             "every array is written with a sharding, so all were free to change; leave one "
             "without, and the others are held");
}

static pod_status offer_shardings(pod_search *search, einsum_space *space, pod_strings *notes,
                                  pod_error *err)
{
    hold_written_arrays(search->arena, space, notes);
    list_uses(search->arena, space, true);
    if (count_shardings(space) > MOST_PLANS) {
        list_uses(search->arena, space, false);
        POD_PUSH(search->arena, notes,
                 "with so many axes, each free array is only split as the work is");
    }
    if (count_shardings(space) > MOST_PLANS)
        return pod_fail(err, POD_EINVAL,
                        "the einsum has more than %d shardings on this mesh; name fewer axes, as "
                        "in --mesh a=4,b=-1",
                        MOST_PLANS);
    for (int64_t number = 0; number < count_shardings(space); number++)
        offer_sharding(search, number);
    return POD_OK;
}

static pod_status simulate(pod_arena *scratch, const pod_search *search, const void *plan,
                           const pod_experiment *setup, pod_trial_outcome *outcome,
                           pod_profile **out, pod_error *err)
{
    const einsum_space *space = search->space.context;
    const pod_einsum_plan *sharded = plan;
    pod_graph *graph;
    POD_TRY(pod_einsum_build(scratch, &sharded->einsum, space->types, &graph, err));
    pod_experiment experiment = *setup;
    experiment.program =
        pod_arena_copy(scratch, &(pod_program){.graph = graph}, 1, sizeof(pod_program));
    POD_TRY(pod_experiment_run(scratch, &experiment, out, &outcome->notes, err));
    /* The compiler's notes are on the default placement, which another may have replaced. */
    if (!setup->tries_placements)
        outcome->notes = (*out)->executable->notes;
    return POD_OK;
}

pod_status pod_search_einsum(pod_arena *arena, const pod_einsum *einsum, pod_einsum_types types,
                             const pod_search_options *options, pod_findings *out, pod_error *err)
{
    *out = (pod_findings){0};
    for (int label = 0; label < einsum->labels.count; label++)
        if (einsum->sizes[label] < 0)
            return pod_fail(err, POD_EINVAL, "a search needs every size; add %s=N to --dims",
                            einsum->labels.items[label]);
    einsum_space space = {.einsum = *einsum, .types = types};
    for (int i = 0; i < einsum->operands.count; i++)
        POD_PUSH(arena, &space.arrays, einsum->operands.items[i]);
    POD_PUSH(arena, &space.arrays, einsum->result);

    pod_search search = pod_search_make(
        arena, options,
        (pod_search_space){.describe = describe, .simulate = simulate, .context = &space});
    if (einsum->mesh->device_at) /* as the physical mesh is */
        search.options.holds_placement = true;
    offer_as_written(&search, &space);
    POD_TRY(offer_shardings(&search, &space, &out->notes, err));
    offer_plans(&search, &space.plans);
    return pod_search_run(&search, out, err);
}
