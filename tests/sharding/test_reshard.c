/* Plans between shardings. */
#include "sharding/mesh.h"
#include "sharding/shards.h"
#include "tests/chip/ops.h"
#include "tests/support/lockstep.h"
#include "tests/support/random_graph.h"

static pod_mesh *mesh_of(const char *text, int devices)
{
    pod_mesh *mesh;
    REQUIRE_OK(pod_mesh_parse(arena, text, devices, &mesh, &err));
    return mesh;
}

/* "xy,z": the axes of each dimension, by letter from x. */
static pod_spec spec_of(const char *text)
{
    pod_spec spec = {0};
    for (int d = 0; *text; text++)
        if (*text == ',')
            d++;
        else
            pod_axes_add(&spec.dims[d], *text - 'x');
    return spec;
}

static void use_the_textbook_collectives(void)
{
    static const struct {
        const char *from, *unreduced, *to, *steps;
    } cases[] = {
        {"x,y", "", "x,y", ""},
        {"x,", "", ",", "all-gather x"},
        {"x,y", "", ",", "all-gather x,y"},
        {"xy,", "", "x,", "all-gather y"},
        {",", "", "x,y", "slice x,y"},
        {"x,", "", ",x", "all-to-all x"},
        {"xy,", "", ",xy", "all-to-all x,y"},
        {"xy,", "", "x,y", "all-to-all y"},
        {"xy,", "", "yx,", "permute x,y"},
        {"x,z", "", "z,x", "permute x,z"},
        {",", "x", ",", "all-reduce x"},
        {",", "x", ",x", "reduce-scatter x"},
        {",", "xy", "x,", "reduce-scatter x; all-reduce y"},
        {",", "x", "y,", "slice y; all-reduce x"},
        /* Gathering the major axis first would pass through the whole array. */
        {"yx,", "", "x,", "permute x,y; all-gather y"},
        {"xy,", "", "y,x", "permute x,y; all-to-all x"},
        {"x,", "", "y,", "slice y; permute x,y; all-gather x"},
    };
    const pod_mesh *mesh = mesh_of("x=2,y=4,z=2", 16);
    for (int i = 0; i < POD_COUNT(cases); i++) {
        pod_spec to = spec_of(cases[i].to), unreduced = spec_of(cases[i].unreduced);
        pod_partial_spec at = {.spec = spec_of(cases[i].from),
                               .unreduced = pod_spec_mask(&unreduced)};
        pod_strings steps = {0};
        for (pod_reshard_step step; pod_reshard_next(mesh, &TYPE(POD_F32, 64, 32), &at, &to, &step);
             at = step.after)
            POD_PUSH(arena, &steps,
                     pod_format(arena, "%s %s",
                                step.is_local ? "slice" : pod_collective_names[step.kind],
                                pod_axes_format(arena, mesh, &step.axes)));
        CHECK_TEXT(pod_join(arena, &steps, "; "), cases[i].steps);
    }
}

static void cost_what_a_ring_sends(void)
{
    const pod_mesh *mesh = mesh_of("x=4", 4);
    pod_type type = TYPE(POD_F32, 64, 32);
    pod_spec rows = spec_of("x,"), columns = spec_of(",x"), whole = {0};
    CHECK_EQUAL(pod_reshard_bytes(mesh, &type, (pod_partial_spec){.spec = rows}, &whole),
                8192 * 3 / 4);
    CHECK_EQUAL(pod_reshard_bytes(mesh, &type, (pod_partial_spec){.spec = rows}, &columns),
                2048 * 3 / 4);
    CHECK_EQUAL(pod_reshard_bytes(mesh, &type, (pod_partial_spec){.unreduced = 1}, &whole),
                8192 * 3 / 2);
    CHECK_EQUAL(pod_reshard_bytes(mesh, &type, (pod_partial_spec){0}, &rows), 0);
}

/* Every device starts with the same term, so the sum is that times their number. */
static void check_plan(pod_mesh *mesh, const pod_type *type, pod_partial_spec from,
                       const pod_spec *to, pod_random *random)
{
    pod_graph *program = pod_graph_create(arena, mesh);
    pod_shards shards = {.scratch = arena,
                         .builder = {program, program->main, NULL},
                         .scope = &(pod_shard_scope){.block = program->main}};
    pod_value whole = {.type = *type, .name = "a"};
    pod_type shard_type = pod_shard_type(mesh, &from.spec, type);
    pod_value *start = pod_add_argument(&shards.builder, &shard_type);
    pod_value *end = pod_shards_move(&shards, &whole, start, from, to, "");
    int collectives = 0;
    for (int i = 0; i < program->main->ops.count; i++)
        collectives += program->main->ops.items[i]->code == POD_OP_COLLECTIVE;
    CHECK_BETWEEN(collectives, 0, 2 * mesh->names.count + 1);
    end->spec = to;
    start->spec = &from.spec;
    start->whole = &whole;

    pod_tensor values = whole_numbers(*type, -99, 99, random);
    lockstep run = lockstep_run(program, &values);
    pod_axes terms = pod_axes_of_mask(from.unreduced);
    pod_tensor sum = pod_tensor_alloc(arena, type);
    for (int64_t i = 0; i < pod_type_elements(type); i++)
        pod_store_real(POD_I32, sum.data, i, value_at(values, i) * pod_axes_size(mesh, &terms));
    CHECK(lockstep_holds(&run, end, sum));
}

static void end_with_the_right_values(void)
{
    pod_mesh *meshes[] = {mesh_of("x=2,y=3", 6), mesh_of("x=2,y=4,z=2", 16),
                          mesh_of("w=2,x=2,y=3,z=2", 24)};
    static const int sizes[] = {1, 4, 5, 6, 16, 24};
    pod_random random = {4};
    for (int i = 0; i < 1500; i++) {
        pod_mesh *mesh = meshes[i % POD_COUNT(meshes)];
        pod_type type = {POD_I32, 1 + pod_random_below(&random, 3), {0}};
        for (int d = 0; d < type.rank; d++)
            type.dims[d] = sizes[pod_random_below(&random, POD_COUNT(sizes) - d)];
        pod_partial_spec from = {.spec = random_spec(mesh, type.rank, ~0U, &random)};
        from.unreduced =
            pod_random_below(&random, 1 << mesh->names.count) & ~pod_spec_mask(&from.spec);
        pod_spec to = random_spec(mesh, type.rank, ~0U, &random);
        test_context("%s to %s", pod_spec_format(arena, mesh, &from.spec, &type),
                     pod_spec_format(arena, mesh, &to, &type));
        check_plan(mesh, &type, from, &to, &random);
    }
}

static void remembered_costs_are_those_worked_out_anew(void)
{
    static const char *const specs[] = {",", "x,", ",x", "y,", "x,y", "y,x"};
    const pod_type types[] = {TYPE(POD_F32, 64, 32), TYPE(POD_BF16, 64, 32), TYPE(POD_F32, 64, 6)};
    pod_reshard_costs costs = {.arena = arena, .mesh = mesh_of("x=4,y=2,z=2", 16)};
    const int count = POD_COUNT(specs);
    for (int i = 0; i < 2 * POD_COUNT(types) * count * count * 2; i++) {
        const pod_type *type = &types[i / 2 / count / count % POD_COUNT(types)];
        pod_partial_spec from = {.spec = spec_of(specs[i / 2 % count]), .unreduced = i % 2 << 2};
        pod_spec to = spec_of(specs[i / 2 / count % count]);
        CHECK(pod_reshard_cost(&costs, type, &from, &to) ==
              pod_reshard_bytes(costs.mesh, type, from, &to));
    }
}

TEST_MAIN(TEST(remembered_costs_are_those_worked_out_anew), TEST(use_the_textbook_collectives),
          TEST(cost_what_a_ring_sends), TEST(end_with_the_right_values))
