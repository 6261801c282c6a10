/* jnp.roll is two slices of one array, joined the other way round. Op by op they would be gathered
 * or cut anew; taken together, each device needs parts of at most two shards. Pipelines pass their
 * stages on like this, and periodic stencils their edges. */
#include "sharding/emit.h"
#include "sharding/partitioner.h"

static bool is_slice_from(const pod_value *value, int dim, int64_t start)
{
    const pod_op *op = value->op;
    return op && op->code == POD_OP_SLICE && op->slice->start[dim] == start &&
           op->slice->stride[dim] == 1;
}

/* The array that the op rolls, or NULL. */
static const pod_value *rolled_array(const pod_op *op)
{
    if (op->code != POD_OP_CONCATENATE || op->operands.count != 2)
        return NULL;
    const pod_value *tail = op->operands.items[0], *head = op->operands.items[1];
    if (!is_slice_from(head, op->dim, 0) || !is_slice_from(tail, op->dim, head->type.dims[op->dim]))
        return NULL;
    const pod_value *array = head->op->operands.items[0];
    bool is_all_of_it = array == tail->op->operands.items[0] &&
                        pod_type_equal(&array->type, pod_result_type(op, 0));
    bool has_two_parts = pod_type_elements(&head->type) > 0 && pod_type_elements(&tail->type) > 0;
    return is_all_of_it && has_two_parts ? array : NULL;
}

bool pod_partition_roll(pod_partitioner *p, const pod_op *op)
{
    const pod_value *array = rolled_array(op);
    if (!array)
        return false;
    int dim = op->dim;
    pod_spec spec = pod_partition_own_spec(p, array);
    const pod_axes *axes = &spec.dims[dim];
    if (!axes->count || !pod_spec_is_even(p->mesh, &spec, &array->type, dim))
        return false;

    pod_builder *builder = &p->shards.builder;
    pod_arena *arena = builder->graph->arena;
    const char *reason = pod_format(arena, "rolls %s along dimension %d, which is sharded",
                                    pod_value_title(arena, array), dim);
    pod_value *shard = pod_partition_fetch(p, array, &spec, "for a roll"), *parts[2];
    int64_t size = shard->type.dims[dim], shift = pod_operand_type(op, 0)->dims[dim];
    int64_t cut = size - shift % size; /* what lies beyond it goes one hop further */
    int hops = (int)(shift / size), count = 0;
    if (cut < size)
        parts[count++] = pod_shards_rotate(
            &p->shards, pod_add_slice(builder, shard, dim, cut, size), axes, hops + 1, reason);
    parts[count++] = pod_shards_rotate(&p->shards, pod_add_slice(builder, shard, dim, 0, cut), axes,
                                       hops, reason);
    pod_value *rolled = pod_add_concatenate(builder, parts, count, dim);

    const pod_value *result = op->results.items[0];
    pod_spec wanted = pod_plain_spec(p->mesh, result->spec);
    pod_partition_settle(p, result, (pod_unsettled){rolled, {.spec = spec}}, &wanted);
    return true;
}
