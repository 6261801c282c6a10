/* podsim matmul: a sharded einsum, checked against the same one on a single chip. */
#include "launcher/commands/matmul.h"

#include "base/magnitude.h"
#include "launcher/compile.h"
#include "launcher/values/values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define EXAMPLE "'A[I_x,J] * B[J,K_y] -> C[I_x,K_y]' --dims I=1024,J=4096,K=2048"

pod_status pod_read_einsum_types(pod_invocation *inv, pod_einsum_types *out, pod_error *err)
{
    const pod_request *request = inv->request;
    int precision = POD_PRECISION_DEFAULT;
    out->operands = POD_BF16;
    POD_TRY(pod_read_dtype(inv, POD_OPT_DTYPE, &out->operands, err));
    out->result = out->operands;
    POD_TRY(pod_read_dtype(inv, POD_OPT_OUT_DTYPE, &out->result, err));
    POD_TRY(pod_option_choice(inv->arena, request, POD_OPT_PRECISION, "default,high,highest",
                              &precision, err));
    out->precision = (pod_precision)precision;

    const pod_dtype_info *operands = &pod_dtypes[out->operands], *result = &pod_dtypes[out->result];
    if (operands->kind == POD_KIND_BOOL || result->kind == POD_KIND_BOOL ||
        (result->kind < operands->kind && operands->kind >= POD_KIND_FLOAT))
        return pod_fail(
            err, POD_EINVAL,
            "products of %s cannot be summed in %s; choose another --dtype or --out-dtype",
            operands->name, result->name);
    if (precision != POD_PRECISION_DEFAULT &&
        operands->fraction_bits <= pod_dtypes[POD_BF16].fraction_bits)
        pod_note(inv, "--precision changes nothing for %s, which one pass multiplies exactly",
                 operands->name);

    if (pod_dtype_is_integer(out->result) && result->bytes < 4 &&
        !pod_option_value(request, POD_OPT_OUT_DTYPE))
        pod_note(inv, "sums wrap around in %s; --out-dtype int32 keeps them", result->name);
    return POD_OK;
}

static pod_status bind_sizes(pod_invocation *inv, pod_einsum *einsum, pod_dtype dtype,
                             pod_error *err)
{
    const pod_strings *paths = &inv->input_paths;
    if (paths->count && paths->count != einsum->operands.count)
        return pod_fail(err, POD_EINVAL,
                        "the einsum has %d operands, but --in names %d file%s; give one for each",
                        einsum->operands.count, paths->count, paths->count == 1 ? "" : "s");
    const char *dims = pod_option_value(inv->request, POD_OPT_DIMS);
    if (dims)
        POD_TRY(pod_einsum_bind_dims(inv->arena, einsum, dims, err));
    pod_type *shapes;
    POD_TRY(pod_input_shapes(inv, dtype, &shapes, err));
    for (int i = 0; i < paths->count; i++)
        POD_TRY(pod_einsum_bind_shape(inv->arena, einsum, i, &shapes[i], paths->items[i], err));
    return POD_OK;
}

static double largest_in(const pod_tensor *tensor)
{
    return pod_largest_magnitude(tensor->type.dtype, tensor->data,
                                 pod_type_elements(&tensor->type));
}

/* What sharding may change without being wrong: the rounding at each hop and of the result, the
 * order of the sums in f32, what each flushes to zero and, where one product feeds another, their
 * rounding in between. */
static double tolerance_of(const pod_einsum *einsum, const pod_graph *graph,
                           const pod_whole_run *run, double largest_term, const pod_tensor *want)
{
    pod_dtype dtype = want->type.dtype;
    if (pod_dtype_is_integer(dtype))
        return 0;
    double terms = 1, largest = largest_in(want), devices = graph->mesh->device_count;
    for (int label = 0; label < einsum->labels.count; label++)
        if (pod_dims_find(&einsum->result.labels, label) < 0)
            terms *= (double)einsum->sizes[label];
    int sums = 0;
    for (int i = 0; i < graph->main->ops.count; i++)
        sums += graph->main->ops.items[i]->code == POD_OP_DOT_GENERAL ||
                graph->main->ops.items[i]->code == POD_OP_REDUCE;

    double scale = fmax(largest, sqrt(terms) * largest_term), roundoff = pod_dtype_roundoff(dtype);
    double smallest_normal = ldexp(1, 1 - pod_dtypes[dtype].exponent_bias);
    double tolerance = run->rounding_error + 2 * roundoff * largest +
                       devices * roundoff * smallest_normal +
                       2 * terms * (pod_dtype_roundoff(POD_F32) * scale + FLT_MIN);
    if (sums > 1)
        tolerance +=
            sums * (2 + sqrt(devices)) * fmax(roundoff, pod_dtype_roundoff(POD_BF16)) * scale;
    return tolerance;
}

static pod_status check_product(pod_invocation *inv, const pod_einsum *einsum,
                                const pod_graph *graph, pod_whole_run *run, pod_error *err)
{
    double largest_term = 1;
    for (int i = 0; i < einsum->operands.count; i++)
        largest_term *= largest_in(&run->inputs[i]);
    pod_reference_run alone = {.graph = graph, .compute = pod_compute_for_checking(inv)};
    pod_tensor *results;
    POD_TRY(pod_run_reference(inv->arena, &alone, run->inputs, &results, err));
    pod_tensor want = results[0];
    pod_difference difference = pod_tensor_difference(&run->outputs[0], &want);
    const char *name = einsum->result.name;
    pod_verdict verdict = {
        .reference = "the unsharded product",
        .where = pod_format(inv->arena, "element %" PRId64 " of %s", difference.index, name),
        .error = difference.largest,
        .tolerance = tolerance_of(einsum, graph, run, largest_term, &want),
        .largest = largest_in(&want)};
    return pod_judge(inv, &verdict, err);
}

typedef struct matmul {
    pod_einsum einsum;
    pod_einsum_types types;
} matmul;

static pod_status build_matmul(pod_arena *arena, void *context, pod_graph **out, pod_strings *notes,
                               pod_error *err)
{
    (void)notes;
    const matmul *m = context;
    return pod_einsum_build(arena, &m->einsum, m->types, out, err);
}

static pod_status read_matmul(pod_invocation *inv, matmul *m, const pod_program **out,
                              pod_error *err)
{
    pod_mesh *mesh;
    POD_TRY(pod_expect_operands(inv->request, 1, 1, EXAMPLE, err));
    POD_TRY(pod_read_mesh(inv, &mesh, err));
    POD_TRY(pod_einsum_parse(inv->arena, inv->request->operands.items[0], mesh, &m->einsum, err));
    POD_TRY(pod_read_einsum_types(inv, &m->types, err));
    POD_TRY(bind_sizes(inv, &m->einsum, m->types.operands, err));
    return pod_build_program(inv, build_matmul, m, out, err);
}

pod_status pod_read_matmul_program(pod_invocation *inv, const pod_program **out, pod_error *err)
{
    return read_matmul(inv, &(matmul){0}, out, err);
}

static pod_status compute_values(pod_invocation *inv, pod_error *err)
{
    const matmul *m = inv->values_context;
    const pod_profile *profile = inv->profile;
    pod_whole_run run;
    POD_TRY(pod_values_run(inv, profile->executable->graph, profile,
                           &(pod_feed){.runs = 1, .bounds_rounding = true, .returns_inputs = true},
                           &run, err));
    return pod_ranks_agree(
        &inv->host->ranks,
        pod_is_root(inv) ? check_product(inv, &m->einsum, profile->executable->graph, &run, err)
                         : POD_OK,
        err);
}

pod_status pod_matmul_command(pod_invocation *inv, pod_error *err)
{
    matmul *m = POD_NEW(inv->arena, matmul, 1);
    const pod_program *program;
    pod_profile *profile;
    POD_TRY(read_matmul(inv, m, &program, err));
    pod_json_put_text(inv->report, "program", inv->request->operands.items[0]);
    POD_TRY(pod_compile_and_simulate(inv, program, &profile, err));
    inv->values_context = m;
    if (profile && inv->computes_values)
        inv->compute_values = compute_values;
    return POD_OK;
}
