/* The rules of specs, and of the ops that involve the mesh. */
#include "base/units.h"
#include "program/verify_parts.h"

pod_status pod_require_spec(const pod_verifier *v, const pod_spec *spec, int rank)
{
    const pod_mesh *mesh = v->graph->mesh;
    unsigned seen = 0;
    for (int d = 0; d < POD_MAX_RANK; d++)
        for (int i = 0; i < spec->dims[d].count; i++) {
            int axis = spec->dims[d].at[i];
            POD_REQUIRE(v, d < rank && axis < mesh->names.count,
                        "a sharding names a dimension or an axis that does not exist");
            POD_REQUIRE(v, !(seen >> axis & 1), "a sharding uses the axis '%s' twice",
                        mesh->names.items[axis]);
            seen |= 1U << axis;
        }
    return POD_OK;
}

/* A device that stays out of a collective would leave the others waiting. */
static pod_status require_groups(const pod_verifier *v, bool *seen)
{
    const pod_groups *groups = &v->op->collective->groups;
    int device_count = v->graph->mesh->device_count;
    for (int i = 0; i < groups->count * groups->size; i++) {
        int device = groups->members[i];
        POD_REQUIRE(v, device >= 0 && device < device_count,
                    "its groups name device %d, but there are only %d", device, device_count);
        POD_REQUIRE(v, !seen[device], "its groups name device %d twice", device);
        seen[device] = true;
    }
    for (int device = 0; device < device_count; device++)
        POD_REQUIRE(v, seen[device], "its groups leave out device %d, and every device must join",
                    device);
    return POD_OK;
}

static pod_status require_targets(const pod_verifier *v, bool *seen)
{
    const pod_collective_op *collective = v->op->collective;
    for (int i = 0; collective->kind == POD_PERMUTE && i < collective->groups.size; i++) {
        int target = collective->targets[i];
        if (target == POD_NO_MEMBER)
            continue;
        POD_REQUIRE(v, target >= 0 && target < collective->groups.size,
                    "it sends to device %d, but there are only %d", target,
                    collective->groups.size);
        POD_REQUIRE(v, !seen[target], "two devices send to device %d", target);
        seen[target] = true;
    }
    return POD_OK;
}

static pod_status require_members(const pod_verifier *v)
{
    size_t count = (size_t)v->graph->mesh->device_count;
    bool *seen = memset(pod_buffer_alloc(v->graph->arena, 2 * count), 0, 2 * count);
    pod_status status = require_groups(v, seen);
    if (status == POD_OK)
        status = require_targets(v, seen + count);
    pod_buffer_free(seen);
    return status;
}

pod_status pod_verify_collective(const pod_verifier *v)
{
    const pod_collective_op *collective = v->op->collective;
    const pod_type *result = pod_result_type(v, 0);
    pod_type type = *pod_operand_type(v, 0);
    POD_TRY(require_members(v));
    int64_t sent = 1, received = 1;
    for (int d = 0; d < type.rank; d++) {
        int64_t split = pod_max(collective->split[d], 1),
                concat = pod_max(collective->concat[d], 1);
        int64_t piece = pod_ceil_div(type.dims[d], split);
        sent *= split;
        received *= concat;
        POD_REQUIRE(
            v, pod_max(sent, received) <= collective->groups.size && piece <= POD_MAX_SIZE / concat,
            "it has too many pieces, or too large ones");
        bool is_cropped =
            split * concat > 1 && result->dims[d] >= 0 && result->dims[d] < piece * concat;
        type.dims[d] = is_cropped ? result->dims[d] : piece * concat;
    }
    pod_collective_kind kind = collective->kind;
    int size = collective->groups.size;
    POD_REQUIRE(v,
                sent == (kind == POD_REDUCE_SCATTER || kind == POD_ALL_TO_ALL ? size : 1) &&
                    received == (kind == POD_ALL_GATHER || kind == POD_ALL_TO_ALL ? size : 1),
                "its pieces do not match its groups of %d", size);
    return pod_require_result(v, 0, type);
}

/* Gives the type outside of a value that has type `inside` in the region. */
static pod_status join_shards(const pod_verifier *v, const pod_spec *spec, const pod_value *inside,
                              pod_type *out)
{
    unsigned manual = pod_axes_mask(&v->op->manual->axes);
    *out = inside->type;
    POD_TRY(pod_require_spec(v, spec, out->rank));
    for (int d = 0; d < out->rank; d++) {
        const pod_axes *axes = &spec->dims[d];
        for (int i = 1; i < axes->count; i++)
            POD_REQUIRE(v, (manual >> axes->at[i - 1] & 1) >= (manual >> axes->at[i] & 1),
                        "the manual axes of dimension %d must come before its other axes", d);
        int shards = pod_manual_shards(v->graph->mesh, v->op->manual, spec, d);
        POD_REQUIRE(v, out->dims[d] <= POD_MAX_SIZE / shards, "its arrays are too large");
        out->dims[d] *= shards;
    }
    return POD_OK;
}

pod_status pod_verify_manual(const pod_verifier *v)
{
    const pod_op *op = v->op;
    const pod_block *body = op->regions.items[0];
    POD_REQUIRE(
        v, body->arguments.count == op->operands.count && body->results.count == op->results.count,
        "its body does not take and give as many values as it does");
    pod_type whole;
    for (int i = 0; i < op->operands.count; i++) {
        POD_TRY(join_shards(v, &op->manual->in_specs[i], body->arguments.items[i], &whole));
        POD_TRY(pod_require_operand(v, i, whole));
    }
    for (int i = 0; i < op->results.count; i++) {
        POD_TRY(join_shards(v, &op->manual->out_specs[i], body->results.items[i], &whole));
        POD_TRY(pod_require_result(v, i, whole));
    }
    return POD_OK;
}

pod_status pod_verify_take_shard(const pod_verifier *v)
{
    const pod_type *whole = pod_operand_type(v, 0);
    POD_TRY(pod_require_spec(v, &v->op->sharding->spec, whole->rank));
    return pod_require_result(v, 0, pod_shard_type(v->graph->mesh, &v->op->sharding->spec, whole));
}

pod_status pod_verify_fill_padding(const pod_verifier *v)
{
    const pod_type *shard = pod_operand_type(v, 0);
    POD_REQUIRE(v, v->op->operands.count <= 2, "it has too many operands");
    if (v->op->operands.count == 2)
        POD_TRY(pod_require_operand(v, 1, (pod_type){.dtype = shard->dtype}));
    POD_TRY(pod_require_spec(v, &v->op->sharding->spec, shard->rank));
    return pod_require_result(v, 0, *shard);
}
