/* The shardings of an einsum. Each mesh axis splits one dimension of the work, or none. An array
 * without that dimension is copied along the axis, or else one such array is split by another
 * dimension, at the price of a gather or a scatter. */
#include "studies/search/search.h"

#include "base/units.h"
#include "chip/cost.h"
#include "workloads/einsum.h"

#include <math.h>

enum { NONE = -1, MOST_PLANS = 50 * 1000 };

typedef struct move {
    int label, array, dim;
} move;

typedef struct matmul_space {
    pod_einsum einsum;
    POD_LIST(pod_einsum_array) arrays; /* the result last */
    unsigned held;                     /* a bit for each array that keeps its sharding */
    POD_LIST(move) moves;
    json_object *seen; /* the einsums offered so far, as keys */
} matmul_space;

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

static const char *format_einsum(pod_arena *arena, const matmul_space *space,
                                 const pod_einsum_array *arrays)
{
    pod_strings operands = {0};
    for (int a = 0; a < space->arrays.count - 1; a++)
        POD_PUSH(arena, &operands, format_array(arena, &space->einsum, &arrays[a]));
    return pod_format(arena, "%s -> %s", pod_join(arena, &operands, " * "),
                      format_array(arena, &space->einsum, &arrays[operands.count]));
}

/* An array that is not split as the work is must travel. */
static pod_demand guess_demand(const pod_search *search, const pod_einsum_array *arrays,
                               const pod_axes *work)
{
    const matmul_space *space = search->context;
    const pod_einsum *einsum = &space->einsum;
    const pod_hardware *hardware = &search->study->hardware;
    double flops = 2, moved_bytes = 0, read_bytes = 0, held_bytes = 1;
    unsigned busy = 0;
    for (int label = 0; label < einsum->labels.count; label++) {
        flops *= ceil((double)einsum->sizes[label] / pod_axes_size(einsum->mesh, &work[label]));
        busy |= pod_axes_mask(&work[label]);
    }
    for (int a = 0; a < space->arrays.count; a++) {
        double used = 2, stored = 2;
        unsigned used_axes = 0;
        bool travels = false;
        for (int d = 0; d < arrays[a].labels.count; d++) {
            int label = arrays[a].labels.at[d];
            used *= (double)einsum->sizes[label] / pod_axes_size(einsum->mesh, &work[label]);
            stored *=
                (double)einsum->sizes[label] / pod_axes_size(einsum->mesh, &arrays[a].spec.dims[d]);
            used_axes |= pod_axes_mask(&work[label]);
            travels |= !pod_axes_equal(&work[label], &arrays[a].spec.dims[d]);
        }
        moved_bytes += travels || (a == space->arrays.count - 1 && used_axes != busy) ? used : 0;
        read_bytes += used;
        held_bytes += stored;
    }
    return (pod_demand){1e-6 + flops / pod_peak_flops_per_s(&hardware->chip) +
                            read_bytes / pod_hbm_bytes_per_s(&hardware->chip) +
                            moved_bytes / (2e9 * hardware->ici.axis[0].link_gbytes_per_s),
                        held_bytes};
}

/* `code` has a digit for each mesh axis that is longer than 1, which picks its move. */
static void offer_code(pod_search *search, pod_arena *scratch, int64_t code)
{
    matmul_space *space = search->context;
    const pod_mesh *mesh = space->einsum.mesh;
    pod_einsum_array *arrays =
        pod_arena_copy(scratch, space->arrays.items, space->arrays.count, sizeof *arrays);
    pod_axes *work = POD_NEW(scratch, pod_axes, space->einsum.labels.count);
    pod_trial trial = {.work = 1};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        if (mesh->sizes[axis] == 1)
            continue;
        move m = space->moves.items[code % space->moves.count];
        code /= space->moves.count;
        if (m.label == NONE)
            continue;
        pod_axes_add(&work[m.label], axis);
        trial.at[m.label % (POD_SEARCH_COORDINATES / 2)] += log2f((float)mesh->sizes[axis]);
        if (m.array != NONE)
            trial.at[POD_SEARCH_COORDINATES - 1 - m.array % (POD_SEARCH_COORDINATES / 2)] += 2;
        for (int a = 0; a < space->arrays.count; a++) {
            int dim = a == m.array ? m.dim : pod_dims_find(&arrays[a].labels, m.label);
            if (dim >= 0 && !(space->held >> a & 1))
                pod_axes_add(&arrays[a].spec.dims[dim], axis);
        }
    }
    const char *text = format_einsum(scratch, space, arrays);
    trial.guess = guess_demand(search, arrays, work);
    json_object *twin = json_object_object_get(space->seen, text);
    if (twin) {
        pod_trial *earlier = search->waiting.items[json_object_get_int(twin)];
        earlier->guess.time_s = fmin(earlier->guess.time_s, trial.guess.time_s);
        return;
    }
    trial.layout = search->waiting.count;
    trial.plan = pod_format(search->arena, "%s", text);
    pod_json_put_integer(space->seen, text, trial.layout);
    pod_search_offer(search, trial);
}

static void list_moves(pod_arena *arena, matmul_space *space, bool may_travel)
{
    space->moves.count = 0;
    POD_PUSH(arena, &space->moves, (move){NONE, NONE, NONE});
    for (int label = 0; label < space->einsum.labels.count; label++) {
        POD_PUSH(arena, &space->moves, (move){label, NONE, NONE});
        for (int a = 0; may_travel && a < space->arrays.count; a++) {
            const pod_dims *labels = &space->arrays.items[a].labels;
            for (int d = 0;
                 !(space->held >> a & 1) && pod_dims_find(labels, label) < 0 && d < labels->count;
                 d++)
                POD_PUSH(arena, &space->moves, (move){label, a, d});
        }
    }
}

static int64_t count_codes(const matmul_space *space)
{
    int64_t count = 1;
    for (int axis = 0; axis < space->einsum.mesh->names.count; axis++)
        if (space->einsum.mesh->sizes[axis] > 1)
            count = pod_saturating_times(count, space->moves.count);
    return count;
}

static void spell(const pod_search *search, const void *plan, pod_request *request)
{
    request->operands = (pod_strings){0};
    POD_PUSH(search->arena, &request->operands, plan);
}

/* Arrays written with a sharding keep it, unless all are: then that is the plan to beat. */
static void hold_written_arrays(pod_search *search, matmul_space *space)
{
    const char *written = format_einsum(search->arena, space, space->arrays.items);
    for (int a = 0; a < space->arrays.count; a++)
        space->held |= (unsigned)(pod_spec_axes(&space->arrays.items[a].spec).count > 0) << a;
    pod_axes *unsplit = POD_NEW(search->arena, pod_axes, space->einsum.labels.count);
    pod_json_put_integer(space->seen, written, 0);
    pod_search_offer(search,
                     (pod_trial){.plan = written,
                                 .is_usual = true,
                                 .work = 1,
                                 .guess = guess_demand(search, space->arrays.items, unsplit)});
    if (space->held != (1U << space->arrays.count) - 1)
        return;
    space->held = 0;
    for (int a = 0; a < space->arrays.count; a++)
        space->arrays.items[a].spec = (pod_spec){0};
    POD_PUSH(search->arena, &search->study->notes,
             "every array is written with a sharding, so all were free to change; leave one "
             "without, and the others are held");
}

pod_status pod_search_matmul(pod_search *search, pod_error *err)
{
    static const pod_space functions = {.spell = spell};
    pod_study *study = search->study;
    pod_arena *arena = search->arena;
    matmul_space *space = search->context = POD_NEW(arena, matmul_space, 1);
    const char *dims = pod_option_value(study->request, POD_OPT_DIMS);
    pod_mesh *mesh;
    search->space = &functions;
    POD_TRY(pod_expect_operands(study->request, 1, 1,
                                "'A[I,J] * B[J,K] -> C[I,K]' --dims I=1024,J=4096,K=2048", err));
    POD_TRY(pod_study_mesh(study, &mesh, err));
    POD_TRY(pod_einsum_parse(arena, study->request->operands.items[0], mesh, &space->einsum, err));
    if (dims)
        POD_TRY(pod_einsum_bind_dims(arena, &space->einsum, dims, err));
    for (int label = 0; label < space->einsum.labels.count; label++)
        if (space->einsum.sizes[label] < 0)
            return pod_fail(err, POD_EINVAL, "a search needs every size; add %s=N to --dims",
                            space->einsum.labels.items[label]);
    for (int i = 0; i < space->einsum.operands.count; i++)
        POD_PUSH(arena, &space->arrays, space->einsum.operands.items[i]);
    POD_PUSH(arena, &space->arrays, space->einsum.result);
    space->seen = pod_json_put_object(search->reports, NULL);
    hold_written_arrays(search, space);

    list_moves(arena, space, true);
    if (count_codes(space) > MOST_PLANS) {
        list_moves(arena, space, false);
        pod_note(study, "with so many axes, each free array is only split as the work is");
    }
    if (count_codes(space) > MOST_PLANS)
        return pod_fail(err, POD_EINVAL,
                        "the einsum has more than %d shardings on this mesh; name fewer axes, as "
                        "in --mesh a=4,b=-1",
                        MOST_PLANS);
    for (int64_t code = 0; code < count_codes(space); code++) {
        pod_arena *scratch = pod_arena_child(arena);
        offer_code(search, scratch, code);
        pod_arena_destroy(scratch);
    }
    pod_json_put_text(study->report, "program", study->request->operands.items[0]);
    pod_json_put_text(study->report, "ranked_by", "time_s");
    return POD_OK;
}
