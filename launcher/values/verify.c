#include "launcher/values/verify.h"

#include "base/host_memory.h"
#include "base/magnitude.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline.h"
#include "launcher/values/values.h"
#include "program/op_def.h"
#include "program/rewrite.h"
#include "runtime/shards.h"
#include "sharding/partition.h"

#include <math.h>

/* These are shares of an array's largest value. Once a last bit differs, the next rounding to a
 * narrow type can turn it into a whole step of that type. */
#define WIDE_TOLERANCE 1e-3
#define NARROW_TOLERANCE 5e-2

/* One value of the whole program. */
typedef struct history {
    bool is_manual; /* it differs from device to device, so there is no whole to compare */
    POD_LIST(pod_tensor) trips; /* what the unsharded run made, each time */
    const pod_value *shard;     /* the first of the sharded run's values to stand for it */
    int *trips_seen;            /* by position */
} history;

typedef struct finding {
    const pod_value *value;
    double error;
} finding;

typedef struct verifier {
    pod_arena *arena;
    const pod_mesh *mesh;
    history *histories;
    const pod_value **originals; /* by the id of their copies in a reference with devices */
    double tolerance, spare_bytes;
    double roundoff; /* of the narrowest float that the program computes in */
    bool has_manual, flushes;
    finding first_unequal, first_wrong;
} verifier;

static void mark_manual(pod_op *op, void *context)
{
    for (int i = 0; i < op->results.count; i++)
        ((verifier *)context)->histories[op->results.items[i]->id].is_manual = true;
}

static void survey(pod_op *op, void *context)
{
    verifier *v = context;
    if (op->code == POD_OP_MANUAL_COMPUTATION) {
        v->has_manual = true;
        pod_walk(op->regions.items[0], mark_manual, v);
    }
    if (v->flushes && pod_def_of(op)->matmul_size)
        v->roundoff = fmax(v->roundoff, pod_dtype_roundoff(POD_BF16));
    for (int i = 0; i < op->results.count; i++)
        v->roundoff = fmax(v->roundoff, pod_dtype_roundoff(op->results.items[i]->type.dtype));
}

static void record(void *context, const pod_value *value, int position, const pod_tensor *tensor)
{
    verifier *v = context;
    const pod_value *whole = v->has_manual ? value->whole : value;
    if (!whole || !whole->op || position > 0 ||
        pod_type_bytes(&value->type) != pod_type_bytes(&whole->type))
        return;
    whole = v->has_manual ? v->originals[whole->id] : whole;
    history *h = &v->histories[whole->id];
    h->shard = h->shard ? h->shard : value;
    v->spare_bytes -= (double)pod_type_bytes(&tensor->type);
    if (!h->is_manual && h->shard == value && v->spare_bytes > 0)
        POD_PUSH(v->arena, &h->trips,
                 pod_tensor_convert(v->arena, tensor, tensor->type.dtype, POD_NUMERICS_IEEE));
}

static double relative_error(const pod_tensor *got, const pod_tensor *want, const pod_tensor *whole,
                             double slack)
{
    double error = pod_tensor_difference(got, want).largest - slack;
    if (error <= 0)
        return 0;
    if (pod_dtype_is_integer(want->type.dtype))
        return INFINITY;
    return error /
           pod_largest_magnitude(whole->type.dtype, whole->data, pod_type_elements(&whole->type));
}

static void compare(void *context, const pod_value *value, int position, const pod_tensor *tensor)
{
    verifier *v = context;
    history *h = value->whole && !v->first_wrong.value ? &v->histories[value->whole->id] : NULL;
    /* One device's term of an unreduced array is no part of the whole array. */
    if (!h || h->trips.count == 0 || (value->spec && value->spec->unreduced))
        return;
    if (!h->trips_seen) {
        h->trips_seen = POD_NEW(v->arena, int, v->mesh->device_count);
        h->shard = value;
    }
    if (h->shard != value || h->trips_seen[position] == h->trips.count)
        return;
    const pod_tensor *whole = &h->trips.items[h->trips_seen[position]++];
    int64_t start[POD_MAX_RANK];
    pod_type extent = pod_shard_extent(v->mesh, value, position, start);
    pod_tensor got = pod_tensor_window(v->arena, tensor, (int64_t[POD_MAX_RANK]){0}, &extent);
    pod_tensor want = pod_tensor_window(v->arena, whole, start, &extent);
    finding found = {value->whole, relative_error(&got, &want, whole, 0)};
    if (found.error > 0 && !v->first_unequal.value)
        v->first_unequal = found;
    if (found.error > v->tolerance)
        v->first_wrong = found;
    pod_tensor_free(&got);
    pod_tensor_free(&want);
}

static void replicate_values(const pod_values *values)
{
    static const pod_spec replicated = {0};
    for (int i = 0; i < values->count; i++)
        values->items[i]->spec = &replicated;
}

static void replicate(pod_op *op, void *context)
{
    (void)context;
    replicate_values(&op->results);
    for (int r = 0; r < op->regions.count; r++)
        replicate_values(&op->regions.items[r]->arguments);
}

static void find_originals(verifier *v, const pod_block *copy, const pod_block *original)
{
    for (int i = 0; i < copy->ops.count; i++) {
        const pod_op *op = copy->ops.items[i], *source = original->ops.items[i];
        for (int k = 0; k < op->results.count; k++)
            v->originals[op->results.items[k]->id] = source->results.items[k];
        for (int r = 0; r < op->regions.count; r++)
            find_originals(v, op->regions.items[r], source->regions.items[r]);
    }
}

/* A manual computation means nothing without its devices, so there the reference keeps them all,
 * and replicates everything outside it. */
static pod_status replicate_program(verifier *v, const pod_executable *sharded,
                                    const pod_executable **out, pod_error *err)
{
    pod_graph *copy = pod_arena_copy(v->arena, sharded->graph, 1, sizeof *copy);
    copy->arena = v->arena;
    pod_inline_calls(copy); /* No call is left, so this only copies the ops. */
    v->originals = POD_NEW(v->arena, const pod_value *, copy->value_count);
    find_originals(v, copy->main, sharded->graph->main);
    replicate_values(&copy->main->arguments);
    pod_walk(copy->main, replicate, NULL);
    pod_executable *reference = POD_NEW(v->arena, pod_executable, 1);
    *reference = (pod_executable){.arena = v->arena, .topology = sharded->topology, .graph = copy};
    *out = reference;
    return pod_run_passes(reference, "propagate", NULL, err);
}

static pod_status run_both(const pod_invocation *inv, verifier *v, const pod_executable *executable,
                           const pod_tensor *inputs, pod_tensor **out_want, pod_tensor **out_got,
                           pod_error *err)
{
    pod_compute compute = pod_compute_for_checking(inv);
    pod_reference_run reference = {executable->graph, NULL, compute, &(pod_observer){record, v}};
    pod_reference_run sharded = {NULL, executable, compute, &(pod_observer){compare, v}};
    if (v->has_manual)
        POD_TRY(replicate_program(v, executable, &reference.executable, err));
    POD_TRY(pod_run_reference(v->arena, &reference, inputs, out_want, err));
    return pod_run_reference(v->arena, &sharded, inputs, out_got, err);
}

static const char *describe_finding(pod_arena *arena, const finding *found)
{
    const pod_op *op = found->value ? found->value->op : NULL;
    if (!op)
        return NULL;
    /* Rounding before an op such as top_k can change the indices that it picks. */
    const char *how = "which is not a matter of rounding";
    if (isfinite(found->error))
        how = pod_format(arena, "by %.2g of its largest value", found->error);
    else if (pod_dtype_is_integer(found->value->type.dtype))
        how = "which gives other integers";
    return pod_format(arena, "%s, %s", pod_op_label(arena, op), how);
}

static pod_status read_tolerance(const pod_invocation *inv, verifier *v, pod_error *err)
{
    const char *text = pod_option_value(inv->request, POD_OPT_TOLERANCE);
    v->tolerance = v->roundoff > pod_dtype_roundoff(POD_F32)
                       ? fmax(NARROW_TOLERANCE, 4 * v->roundoff)
                       : WIDE_TOLERANCE;
    if (text && (pod_parse_real(text, &v->tolerance, err) != POD_OK || v->tolerance < 0))
        return pod_fail(err, POD_EINVAL, "--tolerance: '%s' is not a share, such as 0.01", text);
    return POD_OK;
}

pod_status pod_verify_sharding(pod_invocation *inv, const pod_graph *graph,
                               const pod_profile *profile, const pod_tensor *inputs,
                               const double *slacks, pod_error *err)
{
    pod_arena *arena = inv->arena;
    verifier v = {.arena = arena,
                  .mesh = graph->mesh,
                  .histories = POD_NEW(arena, history, graph->value_count),
                  .spare_bytes = fmin(pod_host_memory_bytes(), pod_process_memory_bytes()) / 4,
                  .flushes = inv->compute.numerics == POD_NUMERICS_TPU};
    pod_walk(graph->main, survey, &v);
    POD_TRY(read_tolerance(inv, &v, err));
    pod_tensor *want, *got;
    POD_TRY(run_both(inv, &v, profile->executable, inputs, &want, &got, err));
    if (v.spare_bytes <= 0)
        pod_note(inv, "--verify had memory for the first ops only, and for all the results");

    int worst = 0;
    double worst_error = 0;
    for (int i = 0; i < graph->main->results.count; i++) {
        double error = relative_error(&got[i], &want[i], &want[i], slacks ? slacks[i] : 0);
        worst = error > worst_error ? i : worst;
        worst_error = fmax(worst_error, error);
    }
    const char *wrong = describe_finding(arena, &v.first_wrong);
    json_object *verdict = pod_json_put_object(inv->report, "verify");
    pod_json_put_bool(verdict, "passed", worst_error <= v.tolerance);
    pod_json_put_real(verdict, "max_error", worst_error);
    pod_json_put_real(verdict, "tolerance", v.tolerance);
    pod_json_put_text(verdict, "first_unequal_op", describe_finding(arena, &v.first_unequal));
    pod_json_put_text(verdict, "first_op_past_tolerance", wrong);
    if (worst_error <= v.tolerance)
        return POD_OK;
    return pod_fail(
        err, POD_ECHECK,
        "result %d differs from the unsharded run by more than %.2g of its largest value%s%s%s",
        worst, v.tolerance, wrong ? "; the first op that does is " : "", wrong ? wrong : "",
        isfinite(worst_error) && v.roundoff > pod_dtype_roundoff(POD_F32)
            ? ". Rounding alone can do that; f32 with --numerics ieee would tell"
            : "");
}
