/* The ops that say how arrays lie on the mesh, or depend on a device's place in it. */
#include "program/op_def.h"

static void print_specs(pod_printer *p, const char *name, const pod_spec *specs,
                        const pod_values *values)
{
    for (int i = 0; i < values->count; i++) {
        pod_print(p, " %s=", name);
        pod_print_sharded(p, &specs[i], &values->items[i]->type);
    }
}

/* ---- partition_id: the device's mesh position */

static pod_status verify_partition_id(const pod_verifier *v)
{
    return pod_require_result(v, 0, (pod_type){.dtype = POD_U32});
}

const pod_op_def pod_partition_id_def = {
    .name = "partition_id",
    .result_count = 1,
    .verify = verify_partition_id,
    .can_merge = true,
};

/* ---- sharding_constraint: the identity, whose result carries the spec */

const pod_op_def pod_sharding_constraint_def = {
    .name = "sharding_constraint",
    .operand_count = 1,
    .result_count = 1,
    .verify = pod_require_results_like_operands,
    .can_merge = true,
    .find_factors = pod_elementwise_factors,
};

/* ---- manual_computation: Shardy's, whose region sees shards along the manual axes */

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

static pod_status verify_manual(const pod_verifier *v)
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

static void print_manual(pod_printer *p, const pod_op *op)
{
    pod_print(p, " over=(%s)", pod_axes_format(p->arena, p->mesh, &op->manual->axes));
    print_specs(p, "in", op->manual->in_specs, &op->operands);
    print_specs(p, "out", op->manual->out_specs, &op->results);
}

const pod_op_def pod_manual_computation_def = {
    .name = "manual_computation",
    .operand_count = POD_ANY,
    .result_count = POD_ANY,
    .region_count = 1,
    .verify = verify_manual,
    .print = print_manual,
};

/* ---- take_shard: the device's own shard of its operand, padded with zeros */

static pod_status verify_take_shard(const pod_verifier *v)
{
    const pod_type *whole = pod_operand_type(v->op, 0);
    POD_TRY(pod_require_spec(v, &v->op->sharding->spec, whole->rank));
    return pod_require_result(v, 0, pod_shard_type(v->graph->mesh, &v->op->sharding->spec, whole));
}

static void print_take_shard(pod_printer *p, const pod_op *op)
{
    print_specs(p, "as", &op->sharding->spec, &op->operands);
}

const pod_op_def pod_take_shard_def = {
    .name = "take_shard",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_take_shard,
    .print = print_take_shard,
    .fusion = POD_FUSION_VIEW,
};

/* ---- fill_padding: sets a shard's padding to the scalar operand 1, or else to zero */

static pod_status verify_fill_padding(const pod_verifier *v)
{
    const pod_type *shard = pod_operand_type(v->op, 0);
    POD_REQUIRE(v, v->op->operands.count <= 2, "it has too many operands");
    if (v->op->operands.count == 2)
        POD_TRY(pod_require_operand(v, 1, (pod_type){.dtype = shard->dtype}));
    POD_TRY(pod_require_spec(v, &v->op->sharding->spec, shard->rank));
    return pod_require_result(v, 0, *shard);
}

static void print_fill_padding(pod_printer *p, const pod_op *op)
{
    pod_print(p, " of=");
    pod_print_sharded(p, &op->sharding->spec, &op->sharding->whole);
}

const pod_op_def pod_fill_padding_def = {
    .name = "fill_padding",
    .operand_count = POD_SOME,
    .result_count = 1,
    .verify = verify_fill_padding,
    .print = print_fill_padding,
    .fusion = POD_FUSION_POINTWISE,
};
