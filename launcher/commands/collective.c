/* podsim collective: one collective, or several at once, on buffers of a given size. */
#include "collectives/algorithm.h"
#include "frontends/lone_collective.h"
#include "ici/faults.h"
#include "launcher/compile.h"
#include "launcher/values/collectives.h"
#include "launcher/values/values.h"
#include "sharding/mesh.h"

#include <inttypes.h>

#define EXAMPLE "all-reduce --bytes 64MiB"
enum { MOST_AT_ONCE = 8 };

typedef struct collectives {
    pod_mesh *mesh;
    pod_dtype dtype;
    int count;
    pod_collective_op *ops;
    int64_t asked_bytes;            /* by --bytes */
    int64_t elements[MOST_AT_ONCE]; /* building the program rounds them up */
} collectives;

static pod_status groups_over(pod_arena *arena, const pod_mesh *mesh, const char *names,
                              pod_collective_op *op, pod_error *err)
{
    pod_strings list = names ? pod_split(arena, names, ',') : (pod_strings){0};
    unsigned used = 0;
    for (int i = 0; i < list.count; i++)
        POD_TRY(pod_blame_option(
            POD_OPT_OVER, pod_mesh_take_axis(arena, mesh, list.items[i], &op->axes, &used, err),
            err));
    for (int axis = 0; !names && axis < mesh->names.count; axis++)
        if (mesh->sizes[axis] > 1)
            pod_axes_add(&op->axes, axis);
    op->groups = pod_mesh_groups(arena, mesh, &op->axes);
    return POD_OK;
}

/* groups = group {";" group};  group = position {"," position} */
static pod_status groups_listed(pod_arena *arena, const pod_mesh *mesh, const char *text,
                                pod_groups *out, pod_error *err)
{
    pod_strings lists = pod_split(arena, text, ';');
    POD_LIST(int) members = {0};
    bool *is_taken = POD_NEW(arena, bool, mesh->device_count);
    for (int g = 0; g < lists.count; g++) {
        pod_strings list = pod_split(arena, lists.items[g], ',');
        if (g > 0 && list.count != members.count / g)
            return pod_fail(err, POD_EINVAL, "groups must be of one size, but '%s' is not of %d",
                            lists.items[g], members.count / g);
        for (int i = 0; i < list.count; i++) {
            int64_t position;
            POD_TRY(pod_parse_integer(list.items[i], 0, mesh->device_count - 1, &position, err));
            if (is_taken[position])
                return pod_fail(err, POD_EINVAL, "device %" PRId64 " is listed twice", position);
            is_taken[position] = true;
            POD_PUSH(arena, &members, (int)position);
        }
        *out = (pod_groups){g + 1, list.count, members.items};
    }
    return POD_OK;
}

/* pairs = chip ":" chip {";" chip ":" chip}.  Each device of a chip sends to its counterpart. */
static pod_status read_pairs(const pod_invocation *inv, const char *text, int *targets,
                             pod_error *err)
{
    pod_arena *arena = inv->arena;
    pod_strings pairs = pod_split(arena, text, ';');
    int devices = inv->topology->hardware.chip.devices;
    bool *receives = POD_NEW(arena, bool, inv->topology->network->chip_count);
    for (int device = 0; device < inv->topology->network->device_count; device++)
        targets[device] = POD_NO_MEMBER;
    for (int i = 0; i < pairs.count; i++) {
        pod_strings ends = pod_split(arena, pairs.items[i], ':');
        int from, to;
        if (ends.count != 2)
            return pod_fail(err, POD_EINVAL, "'%s' is not FROM:TO, as in 0,0:3,3", pairs.items[i]);
        POD_TRY(pod_chip_parse(arena, inv->topology->network, ends.items[0], &from, err));
        POD_TRY(pod_chip_parse(arena, inv->topology->network, ends.items[1], &to, err));
        if (targets[from * devices] != POD_NO_MEMBER || receives[to])
            return pod_fail(err, POD_EINVAL, "in '%s', a chip sends or receives a second time",
                            pairs.items[i]);
        receives[to] = true;
        for (int core = 0; core < devices; core++)
            targets[from * devices + core] = to * devices + core;
    }
    return POD_OK;
}

static pod_status read_targets(const pod_invocation *inv, pod_collective_op *op, pod_error *err)
{
    const char *pairs = pod_option_value(inv->request, POD_OPT_PAIRS);
    int *targets = POD_NEW(inv->arena, int, op->groups.size);
    op->targets = targets;
    if (pairs)
        return pod_blame_option(POD_OPT_PAIRS, read_pairs(inv, pairs, targets, err), err);
    for (int member = 0; member < op->groups.size; member++)
        targets[member] = (member + 1) % op->groups.size;
    return POD_OK;
}

static pod_status check_algorithm(const pod_invocation *inv, pod_collective_kind kind,
                                  pod_error *err)
{
    const char *name = pod_option_value(inv->request, POD_OPT_ALGORITHM);
    const pod_algorithm *asked;
    if (!name || kind == POD_PERMUTE)
        return POD_OK;
    POD_TRY(pod_algorithm_find(inv->arena, name, &asked, err));
    if (!asked || pod_algorithm_does(asked, kind))
        return POD_OK;
    pod_strings able = pod_algorithms_for(inv->arena, kind);
    return pod_fail(err, POD_EINVAL, "%s has no %s; those that have are %s", asked->name,
                    pod_collective_names[kind], pod_join(inv->arena, &able, ", "));
}

/* operand = kind [":" axes] */
static pod_status read_collective(const pod_invocation *inv, const pod_mesh *mesh,
                                  const char *operand, pod_collective_op *out, pod_error *err)
{
    const pod_request *request = inv->request;
    const char *colon = strchr(operand, ':'), *groups = pod_option_value(request, POD_OPT_GROUPS);
    const char *axes = colon ? colon + 1 : pod_option_value(request, POD_OPT_OVER);
    *out = (pod_collective_op){.reducer = POD_FN_ADD};
    POD_TRY(pod_collective_parse(inv->arena, operand, &out->kind, err));
    POD_TRY(check_algorithm(inv, out->kind, err));
    if (groups && axes)
        return pod_fail(err, POD_EINVAL, "--groups stands in place of axes; give one or the other");
    if (pod_option_value(request, POD_OPT_PAIRS) &&
        (out->kind != POD_PERMUTE || groups || axes || pod_option_value(request, POD_OPT_MESH)))
        return pod_fail(err, POD_EINVAL,
                        "--pairs names the chips of a permute, with no --over, --groups or --mesh");
    if (groups)
        POD_TRY(pod_blame_option(POD_OPT_GROUPS,
                                 groups_listed(inv->arena, mesh, groups, &out->groups, err), err));
    else
        POD_TRY(groups_over(inv->arena, mesh, axes, out, err));
    return out->kind == POD_PERMUTE ? read_targets(inv, out, err) : POD_OK;
}

static pod_status elements_in_file(const pod_invocation *inv, const pod_collective_op *op,
                                   const char *path, const pod_type *shape, int64_t *out,
                                   pod_error *err)
{
    int devices = inv->topology->network->device_count, size = op->groups.size;
    if (shape->rank == 0 || shape->dims[0] != devices)
        return pod_fail(err, POD_EINVAL, "%s must have one row for each of the %d devices", path,
                        devices);
    *out = pod_type_elements(shape) / devices * (op->kind == POD_ALL_GATHER ? size : 1);
    if ((op->kind == POD_REDUCE_SCATTER || op->kind == POD_ALL_TO_ALL) && *out % size)
        return pod_fail(err, POD_EINVAL,
                        "%s has rows of %" PRId64 " elements, which do not split among %d devices",
                        path, *out, size);
    return POD_OK;
}

#define MOST_BYTES (INT64_C(1) << 60)

static pod_status read_size(const pod_invocation *inv, collectives *c, int index,
                            const pod_type *shapes, pod_error *err)
{
    const pod_strings *paths = &inv->input_paths;
    const char *size = pod_option_value(inv->request, POD_OPT_BYTES);
    int64_t bytes = 0, bits = pod_dtypes[c->dtype].bits;
    if (!size && !paths->count)
        return pod_fail(err, POD_EINVAL,
                        "collective needs a size, as in: podsim collective " EXAMPLE);
    if (size)
        POD_TRY(pod_blame_option(POD_OPT_BYTES, pod_parse_bytes(size, &bytes, err), err));
    int64_t capped = pod_min(bytes, MOST_BYTES + 1); /* so that counting the elements is safe */
    int64_t elements = capped / bits * 8 + pod_ceil_div(capped % bits * 8, bits);
    if (paths->count)
        POD_TRY(elements_in_file(inv, &c->ops[index], paths->items[index], &shapes[index],
                                 &elements, err));
    if (size && paths->count && bytes != pod_packed_bytes(c->dtype, elements))
        return pod_fail(err, POD_EINVAL,
                        "--bytes says %s, but %s makes it %" PRId64 " in %s; leave --bytes out",
                        size, paths->items[index], pod_packed_bytes(c->dtype, elements),
                        pod_dtypes[c->dtype].name);
    if ((double)elements * pod_dtypes[c->dtype].bytes * inv->topology->network->device_count >
            (double)MOST_BYTES ||
        bytes > MOST_BYTES)
        return pod_fail(err, POD_EINVAL,
                        "--bytes: all the devices' buffers together are above the limit of 1 EiB");
    c->asked_bytes = bytes;
    c->elements[index] = elements;
    return POD_OK;
}

static pod_status read_collectives(pod_invocation *inv, collectives *out, pod_error *err)
{
    const pod_strings *operands = &inv->request->operands;
    int file_count = inv->input_paths.count;
    *out = (collectives){.dtype = POD_BF16,
                         .count = operands->count,
                         .ops = POD_NEW(inv->arena, pod_collective_op, operands->count)};
    if (operands->count > MOST_AT_ONCE)
        return pod_fail(err, POD_EINVAL, "at most %d collectives can run at once", MOST_AT_ONCE);
    POD_TRY(pod_expect_operands(inv->request, 1, MOST_AT_ONCE, EXAMPLE, err));
    if (pod_option_given(inv->request, POD_OPT_SCHEDULE) &&
        (operands->count > 1 || pod_option_given(inv->request, POD_OPT_ALGORITHM)))
        return pod_fail(err, POD_EINVAL,
                        "--schedule stands in place of --algorithm, for one collective at a time");
    if (file_count && file_count != operands->count)
        return pod_fail(err, POD_EINVAL,
                        "give one --in for each collective, with a row for each device");
    POD_TRY(pod_read_mesh(inv, &out->mesh, err));
    POD_TRY(pod_read_dtype(inv, POD_OPT_DTYPE, &out->dtype, err));
    if (out->dtype == POD_BOOL || pod_dtypes[out->dtype].kind == POD_KIND_COMPLEX)
        return pod_fail(err, POD_EINVAL,
                        "--dtype: collective takes integer and float types, not %s",
                        pod_dtypes[out->dtype].name);
    pod_type *shapes;
    POD_TRY(pod_input_shapes(inv, out->dtype, &shapes, err));

    bool uses_over = false;
    for (int i = 0; i < operands->count; i++) {
        uses_over |= !strchr(operands->items[i], ':');
        POD_TRY(read_collective(inv, out->mesh, operands->items[i], &out->ops[i], err));
        POD_TRY(read_size(inv, out, i, shapes, err));
    }
    if (pod_option_value(inv->request, POD_OPT_OVER) && !uses_over)
        return pod_fail(err, POD_EINVAL, "each collective names its own axes, so leave --over out");
    return POD_OK;
}

static pod_status build_collectives(pod_arena *arena, void *context, pod_graph **out,
                                    pod_strings *notes, pod_error *err)
{
    (void)notes, (void)err;
    collectives *c = context;
    *out = pod_graph_create(arena, c->mesh);
    for (int i = 0; i < c->count; i++)
        c->elements[i] = pod_add_lone_collective(*out, &c->ops[i], c->dtype, c->elements[i]);
    return POD_OK;
}

static pod_status read_program(pod_invocation *inv, collectives *c, const pod_program **out,
                               pod_error *err)
{
    POD_TRY(read_collectives(inv, c, err));
    POD_TRY(pod_build_program(inv, build_collectives, c, out, err));
    const pod_dtype_info *dtype = &pod_dtypes[c->dtype];
    for (int i = 0; pod_option_given(inv->request, POD_OPT_BYTES) && i < c->count; i++)
        if (pod_packed_bytes(c->dtype, c->elements[i]) != c->asked_bytes)
            pod_note(inv,
                     "--bytes is rounded up to %" PRId64 ", for equal blocks of whole %s elements",
                     pod_packed_bytes(c->dtype, c->elements[i]), dtype->name);
    return POD_OK;
}

pod_status pod_read_collective_program(pod_invocation *inv, const pod_program **out, pod_error *err)
{
    return read_program(inv, &(collectives){0}, out, err);
}

pod_status pod_collective_command(pod_invocation *inv, pod_error *err)
{
    collectives c;
    const pod_program *program;
    pod_profile *profile;
    POD_TRY(read_program(inv, &c, &program, err));
    pod_json_put_text(inv->report, "program", pod_join(inv->arena, &inv->request->operands, " "));
    POD_TRY(pod_compile_and_simulate(inv, program, &profile, err));
    return inv->computes_values ? pod_run_lone_collectives(inv, profile, c.ops, err) : POD_OK;
}
