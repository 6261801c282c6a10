/* Builds a program of cases, and holds the back end's results to the reference. */
#include "program/verify.h"
#include "runtime/reference.h"
#include "sharding/mesh.h"
#include "tests/chip/reference.h"
#include "tests/conformance/suite.h"
#include "tests/support/lockstep.h"

#include <inttypes.h>

/* The reference for a dot takes about 100 ns for each product. */
enum { MOST_PLAIN_PRODUCTS = 200 * 1000 };

bool used_ops[POD_OPCODE_COUNT], used_collectives[POD_COLLECTIVE_KINDS];
unsigned used_kinds[POD_FUNCTION_COUNT];

program *new_program(const char *axes, int device_count)
{
    pod_mesh *mesh;
    REQUIRE_OK(pod_mesh_parse(arena, axes, device_count, &mesh, &err));
    pod_graph *graph = pod_graph_create(arena, mesh);
    program *p = POD_NEW(arena, program, 1);
    p->m = (maker){.b = {graph, graph->main, NULL}, .random = POD_NEW(arena, pod_random, 1)};
    p->m.random->state = suite.seed;
    return p;
}

void fill_arguments(program *p, filler *fill)
{
    const pod_values *arguments = &p->m.b.graph->main->arguments;
    while (p->inputs.count < arguments->count) {
        pod_type type = arguments->items[p->inputs.count]->type;
        pod_tensor values = type.dtype == POD_I32 ? whole_numbers(type, -3, 9, p->m.random)
                                                  : fill(type, p->m.random);
        POD_PUSH(arena, &p->inputs, values);
    }
}

pod_value *given(program *p, pod_tensor tensor)
{
    fill_arguments(p, sprinkled);
    POD_PUSH(arena, &p->inputs, tensor);
    return pod_add_argument(&p->m.b, &tensor.type);
}

pod_value *input(program *p, pod_type type, filler *fill)
{
    return given(p, fill(type, p->m.random));
}

const pod_tensor *input_of(const program *p, const pod_value *value)
{
    for (int i = 0; i < p->inputs.count; i++)
        if (p->m.b.block->arguments.items[i] == value)
            return pod_arena_copy(arena, &p->inputs.items[i], 1, sizeof(pod_tensor));
    return NULL;
}

static const char *label_of(const pod_value *value)
{
    pod_strings types = {0};
    for (int i = 0; value->op && i < value->op->operands.count && i < 3; i++)
        POD_PUSH(arena, &types, pod_type_format(arena, pod_operand_type(value->op, i)));
    return pod_format(arena, "%s(%s) -> %s", value->op ? pod_op_name(value->op) : "argument",
                      pod_join(arena, &types, ", "), pod_type_format(arena, &value->type));
}

/* A random family makes some results by itself. */
static void label_results(program *p, leeway allowed)
{
    const pod_values *results = &p->m.b.graph->main->results;
    while (p->expectations.count < results->count) {
        expectation next = {label_of(results->items[p->expectations.count]), allowed};
        POD_PUSH(arena, &p->expectations, next);
    }
}

void expect_within(program *p, pod_value *value, leeway allowed)
{
    label_results(p, (leeway){0});
    for (int i = 0; i < (value->op ? value->op->results.count : 1); i++)
        yield(&p->m, value->op ? value->op->results.items[i] : value);
    label_results(p, allowed);
}

static void note_uses(const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        used_ops[op->code] = true;
        if (op->code == POD_OP_COLLECTIVE)
            used_collectives[op->collective->kind] = true;
        if (op->code == POD_OP_ELEMENTWISE)
            used_kinds[op->elementwise.function] |=
                1U << pod_dtypes[pod_operand_type(op, op->operands.count - 1)->dtype].kind;
        for (int r = 0; r < op->regions.count; r++)
            note_uses(op->regions.items[r]);
    }
}

static void finish(program *p)
{
    fill_arguments(p, sprinkled);
    label_results(p, (leeway){0});
    REQUIRE_OK(pod_verify(p->m.b.graph, &err));
    note_uses(p->m.b.block);
}

static pod_tensor *plain_results(const program *p, const pod_tensor *inputs, pod_numerics numerics)
{
    const pod_values *results = &p->m.b.block->results;
    lockstep run = lockstep_run_as(p->m.b.graph, inputs, numerics);
    pod_tensor *want = POD_NEW(arena, pod_tensor, results->count);
    for (int i = 0; i < results->count; i++) {
        const pod_op *op = results->items[i]->op;
        want[i] = lockstep_value(&run, results->items[i]);
        if (!op || op->code != POD_OP_DOT_GENERAL || inputs != p->inputs.items)
            continue;
        pod_tensor lhs = lockstep_value(&run, op->operands.items[0]);
        pod_tensor rhs = lockstep_value(&run, op->operands.items[1]);
        if (pod_dot_flops(pod_dot_size_of(&op->dot, &lhs.type, &rhs.type)) / 2 <=
            MOST_PLAIN_PRODUCTS)
            want[i] = reference_dot(arena, &op->dot, &lhs, &rhs, want[i].type.dtype, numerics);
    }
    return want;
}

pod_compute compute_for(const char *kernel, pod_sums sums, pod_numerics numerics, int threads)
{
    pod_compute compute = {.threads = threads, .numerics = numerics};
    REQUIRE_OK(pod_compute_choose(arena, &(pod_compute_choice){suite.backend, kernel, sums},
                                  &compute, &err));
    REQUIRE_OK(pod_compute_start(&compute, 0, 1, &err));
    return compute;
}

static pod_tensor *results_of(const program *p, const pod_executable *executable,
                              pod_compute compute)
{
    test_context("%s with %s, %s numerics, %s sums", compute.backend->name,
                 compute.backend->kernel_name(compute.kernel),
                 compute.numerics == POD_NUMERICS_TPU ? "tpu" : "ieee",
                 compute.sums == POD_SUMS_FAST ? "fast" : "exact");
    pod_tensor *got;
    pod_reference_run run = {.graph = p->m.b.graph, .executable = executable, .compute = compute};
    REQUIRE_OK(pod_run_reference(arena, &run, p->inputs.items, &got, &err));
    REQUIRE_OK(pod_backend_check(compute.backend, &err));
    return got;
}

/* For a function of arguments, this tells which values it met. */
static const char *operands_text(const program *p, const pod_op *op, int64_t at)
{
    const char *text = "";
    for (int i = 0; op && op->code == POD_OP_ELEMENTWISE && i < op->operands.count; i++) {
        const pod_tensor *x = input_of(p, op->operands.items[i]);
        if (x && x->type.rank > 0)
            text = pod_format(arena, "%s; of %s", text, element_text(*x, at));
    }
    return text;
}

static void report(const program *p, int result, int64_t at, pod_tensor got, pod_tensor want)
{
    if (at < 0) {
        CHECK(pod_type_equal(&got.type, &want.type));
        return;
    }
    check_that(HERE, false, "result %d, %s: element %" PRId64 " is %s, not %s%s", result,
               p->expectations.items[result].label, at, element_text(got, at),
               element_text(want, at),
               operands_text(p, p->m.b.block->results.items[result]->op, at));
}

static void check_exact(const program *p, const pod_tensor *got, const pod_tensor *want)
{
    for (int i = 0; i < p->expectations.count; i++)
        report(p, i, first_difference(got[i], want[i], &p->expectations.items[i].leeway), got[i],
               want[i]);
}

static pod_tensor *absolute_inputs(const program *p)
{
    pod_tensor *absolute = POD_NEW(arena, pod_tensor, p->inputs.count);
    for (int i = 0; i < p->inputs.count; i++) {
        pod_tensor x = absolute[i] = p->inputs.items[i];
        if (!pod_dtype_is(x.type.dtype, POD_FLOATS))
            continue;
        absolute[i] = pod_tensor_alloc(arena, &x.type);
        for (int64_t at = 0; at < pod_type_elements(&x.type); at++)
            pod_store_real(x.type.dtype, absolute[i].data, at, fabs(value_at(x, at)));
    }
    return absolute;
}

static void check_fast(const program *p, const pod_tensor *want, pod_numerics numerics)
{
    const pod_tensor *magnitudes = plain_results(p, absolute_inputs(p), numerics);
    const pod_tensor *got = results_of(p, NULL, compute_for(NULL, POD_SUMS_FAST, numerics, 1));
    for (int i = 0; i < p->expectations.count; i++) {
        const leeway *allowed = &p->expectations.items[i].leeway;
        int64_t at = allowed->terms || allowed->fast_share > 0
                         ? first_beyond_reordering(got[i], want[i], magnitudes[i], allowed)
                         : first_difference(got[i], want[i], allowed);
        report(p, i, at, got[i], want[i]);
    }
    if (strcmp(suite.backend, "cpu") != 0) /* A GPU's work does not depend on the threads. */
        return;
    const pod_tensor *again = results_of(p, NULL, compute_for(NULL, POD_SUMS_FAST, numerics, 3));
    for (int i = 0; i < p->expectations.count; i++)
        report(p, i, first_difference(again[i], got[i], &(leeway){0}), again[i], got[i]);
}

static void check_numerics(const program *p, pod_numerics numerics)
{
    const pod_tensor *want = plain_results(p, p->inputs.items, numerics);
    check_exact(p, results_of(p, NULL, compute_for(NULL, POD_SUMS_EXACT, numerics, 1)), want);
    if (p->has_products)
        check_fast(p, want, numerics);
    if (strcmp(suite.backend, "cpu") != 0)
        return;
    pod_strings kernels = pod_kernel_names(arena);
    for (int i = 0; i < (p->has_products ? kernels.count : 1); i++) {
        pod_compute compute = compute_for(kernels.items[i], POD_SUMS_EXACT, numerics, 2 + i % 2);
        check_exact(p, results_of(p, NULL, compute), want);
    }
}

void check_program(program *p)
{
    finish(p);
    pod_arena *outer = arena;
    for (pod_numerics numerics = POD_NUMERICS_TPU; numerics <= POD_NUMERICS_IEEE; numerics++) {
        arena = pod_arena_child(outer);
        check_numerics(p, numerics);
        pod_arena_destroy(arena);
    }
    arena = outer;
}

static pod_executable *compile(const program *p, const char *algorithm, pod_numerics numerics)
{
    static const int devices[] = {0, 1, 2, 3, 4, 5, 6, 7};
    pod_topology *topology;
    pod_executable *executable;
    pod_topology_options pod = {.size = sizeof pod, .name = "v5e-8"};
    pod_compile_options options = {.size = sizeof options,
                                   .devices = devices,
                                   .device_count = p->m.b.graph->mesh->device_count,
                                   .algorithm = algorithm,
                                   .numerics = numerics};
    REQUIRE_OK(pod_topology_create(&pod, &topology, &err));
    pod_program *whole = POD_NEW(arena, pod_program, 1);
    whole->graph = p->m.b.graph;
    REQUIRE_OK(pod_compile(whole, topology, &options, &executable, &err));
    pod_topology_release(topology);
    note_uses(executable->device_graph->main);
    return executable;
}

void check_sharded(program *p, const char *algorithm)
{
    finish(p);
    pod_arena *outer = arena;
    for (pod_numerics numerics = POD_NUMERICS_TPU; numerics <= POD_NUMERICS_IEEE; numerics++) {
        arena = pod_arena_child(outer);
        pod_tensor *want = plain_results(p, p->inputs.items, numerics);
        pod_executable *executable = compile(p, algorithm, numerics);
        pod_compute cpu = {.threads = 1, .numerics = numerics};
        REQUIRE_OK(pod_compute_choose(arena, &(pod_compute_choice){0}, &cpu, &err));
        const pod_tensor *on_cpu = results_of(p, executable, cpu);
        for (int i = 0; i < p->expectations.count; i++)
            want[i] = p->expectations.items[i].leeway.follows_cpu ? on_cpu[i] : want[i];
        check_exact(p, results_of(p, executable, compute_for(NULL, POD_SUMS_EXACT, numerics, 2)),
                    want);
        pod_executable_release(executable);
        pod_arena_destroy(arena);
    }
    arena = outer;
}
