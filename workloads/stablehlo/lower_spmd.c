/* Sharding constraints, manual computations and collectives. */
#include "program/reducer.h"
#include "workloads/stablehlo/shardings.h"

#include <inttypes.h>

void pod_lower_constraint(pod_op_site *site)
{
    const pod_attribute *sharding = pod_find_sharding(&site->attributes);
    if (*site->op->form->name != '@' || !sharding)
        sharding = pod_need_attribute(site, "sharding");
    pod_value *value = site->operands.items[0];
    const pod_spec *spec =
        *pod_read_specs(&site->scope, sharding, &(pod_types){&value->type, 1, 1});
    unsigned open_dims = pod_unspecified_dims(site->scope.reader, &site->attributes);
    if (spec && open_dims) {
        pod_spec opened = *spec;
        opened.open_dims = open_dims & ((1U << value->type.rank) - 1);
        spec = POD_KEEP(site, opened);
    }
    pod_give_result(site, pod_put_constraint(&site->scope, value, spec));
}

/* Shardy lists the axes that become manual here, and GSPMD gives a sharding with all that are. */
static unsigned manual_axes_of(pod_op_site *site, const pod_named_mesh *mesh)
{
    pod_reader *reader = site->scope.reader;
    const pod_attribute *list = pod_need_attribute(site, "manual_axes");
    if (*list->text == '#' && list->items.count > 0)
        list = list->items.items[list->items.count - 1];
    unsigned outer = site->scope.manual_axes, seen = outer;
    for (int i = 0; i < list->items.count; i++) {
        const pod_attribute *item = list->items.items[i];
        if (site->op->regions.items[0]->is_enclosed) {
            const pod_tiling *tiling = pod_read_tilings(reader, item, 1).items;
            seen = tiling->is_all_manual ? pod_all_axes_mask(reader->graph->mesh) : 0;
            pod_axes_of_digits(reader, &tiling->manual, &seen, item->at);
        } else {
            pod_digits digits = pod_read_axis(reader, mesh, item);
            pod_axes_of_digits(reader, &digits, &seen, item->at);
        }
    }
    return seen & ~outer;
}

/* Sets *mesh to the one that the shardings name, if they do. */
static pod_spec *boundary_specs(pod_op_site *site, const char *key, const pod_mlir_values *values,
                                const pod_types *types, const pod_named_mesh **mesh)
{
    pod_reader *reader = site->scope.reader;
    pod_tilings tilings = pod_read_tilings(reader, pod_need_attribute(site, key), values->count);
    pod_spec *specs = POD_NEW(reader->graph->arena, pod_spec, types->count);
    for (int i = 0, k = 0; i < values->count; i++) {
        const pod_tiling *tiling = &tilings.items[i];
        if (tiling->is_unreduced || values->items[i]->type->elements.count > 0)
            pod_refuse(reader->in, tiling->at,
                       "tuples and unreduced values cannot enter or leave a shard_map");
        if (tiling->mesh && tiling->mesh->axes.count > 0)
            *mesh = tiling->mesh;
        if (!values->items[i]->type->is_tuple) {
            specs[k] = pod_spec_of_tiling(&site->scope, tiling, types->items[k].rank);
            k++;
        }
    }
    return specs;
}

/* Symbolic sizes come in as scalar operands. The body gets its own copies, to keep them known. */
static pod_block *lower_manual_body(pod_op_site *site, const pod_manual *manual,
                                    const pod_types *types)
{
    const pod_mlir_block *written = site->op->regions.items[0];
    pod_op_scope inside = pod_open_block(site->scope, written, types, site->op->at);
    pod_block *body = inside.builder.block;
    pod_values arguments = {0};
    inside.manual_axes |= pod_axes_mask(&manual->axes);
    for (int i = 0; i < types->count; i++) {
        const pod_op *source = site->operands.items[i]->op;
        pod_value *argument = body->arguments.items[i];
        if (inside.reader->module->computes_shapes && source && source->code == POD_OP_CONSTANT &&
            argument->type.rank == 0) {
            pod_op *copy = pod_add_op(&inside.builder, POD_OP_CONSTANT, NULL, 0);
            copy->constant = source->constant;
            argument = pod_add_result(inside.builder.graph, copy, &argument->type);
        }
        POD_PUSH(inside.reader->scratch, &arguments, argument);
    }
    body->results = pod_lower_ops(&inside, written, &arguments, site->op->at);
    return body;
}

void pod_lower_manual(pod_op_site *site)
{
    pod_reader *reader = site->scope.reader;
    const pod_named_mesh *mesh = reader->first_mesh;
    pod_types types = pod_types_of(reader->scratch, &site->operands);
    pod_manual manual = {0};
    manual.in_specs = boundary_specs(site, "in_shardings", &site->op->operands, &types, &mesh);
    manual.out_specs =
        boundary_specs(site, "out_shardings", &site->op->results, &site->types, &mesh);
    manual.axes = pod_axes_of_mask(manual_axes_of(site, mesh));
    for (int i = 0; i < types.count; i++)
        for (int d = 0; d < types.items[i].rank; d++) {
            int shards = pod_manual_shards(reader->graph->mesh, &manual, &manual.in_specs[i], d);
            if (types.items[i].dims[d] % shards != 0)
                pod_refuse_op(site, "dimension %d of operand %d does not divide into %d shards", d,
                              i, shards);
            types.items[i].dims[d] /= shards;
        }
    pod_block *body = lower_manual_body(site, &manual, &types);
    pod_op *op = pod_put_op(site, POD_OP_MANUAL_COMPUTATION);
    op->manual = POD_KEEP(site, manual);
    POD_PUSH(reader->graph->arena, &op->regions, body);
}

/* A program has replicas or partitions, and the other kind of id is always 0. */
static bool counts_devices(const pod_reader *reader, bool is_replica_id)
{
    return is_replica_id == (reader->replica_count > 1);
}

void pod_lower_device_id(pod_op_site *site)
{
    if (counts_devices(site->scope.reader, site->op->form->variant))
        pod_put_op(site, POD_OP_PARTITION_ID);
    else
        pod_give_result(site, pod_put_integer(site, POD_U32, 0));
}

static bool has_channel(pod_op_site *site)
{
    const pod_attribute *channel = pod_find_attribute(&site->attributes, "channel_handle");
    const pod_attribute *handle = channel ? pod_find_attribute(&channel->items, "handle") : NULL;
    return handle && handle->kind == POD_ATTRIBUTE_INTEGER && handle->integer > 0;
}

static int *read_ids(pod_op_site *site, pod_attribute *attribute, int limit, int *out_count)
{
    pod_reader *reader = site->scope.reader;
    pod_integers list = pod_integers_of(reader, attribute);
    int *ids = POD_NEW(reader->graph->arena, int, list.count);
    for (int i = 0; i < list.count; i++) {
        if (list.items[i] < 0 || list.items[i] >= limit)
            pod_refuse(reader->in, attribute->at,
                       "%s names id %" PRId64 ", but its ids go from 0 to %d", site->op->form->name,
                       list.items[i], limit - 1);
        ids[i] = (int)list.items[i];
    }
    *out_count = list.count;
    return ids;
}

/* The specification's four ways of forming groups. With a channel, the reducing and gathering
 * collectives list replicas and take in all partitions, unless their ids are global. */
static pod_groups read_groups(pod_op_site *site, pod_collective_kind kind)
{
    const pod_reader *reader = site->scope.reader;
    int device_count = reader->graph->mesh->device_count;
    bool is_channelled = has_channel(site);
    bool can_span = kind == POD_ALL_GATHER || kind == POD_ALL_REDUCE || kind == POD_REDUCE_SCATTER;
    bool is_global = pod_find_attribute(&site->attributes, "use_global_device_ids");
    bool lists_devices = is_global || counts_devices(reader, can_span || !is_channelled);
    pod_attribute *attribute = pod_need_attribute(site, "replica_groups");
    if (!attribute->type || attribute->type->tensor.rank != 2)
        pod_refuse(reader->in, attribute->at, "expected groups such as dense<[[0, 1], [2, 3]]>");
    int count;
    const int *members = read_ids(site, attribute, lists_devices ? device_count : 1, &count);
    if (lists_devices && count > 0) {
        const int64_t *dims = attribute->type->tensor.dims;
        return (pod_groups){(int)dims[0], (int)dims[1], members};
    }
    return lists_devices || (can_span && is_channelled)
               ? (pod_groups){1, device_count, reader->positions}
               : (pod_groups){device_count, 1, reader->positions};
}

static void read_pairs(pod_op_site *site, pod_collective_op *permute)
{
    const pod_reader *reader = site->scope.reader;
    int device_count = reader->graph->mesh->device_count, count;
    int limit = counts_devices(reader, !has_channel(site)) ? device_count : 1;
    pod_attribute *attribute = pod_need_attribute(site, "source_target_pairs");
    const int *pairs = read_ids(site, attribute, limit, &count);
    int *targets = POD_NEW(reader->graph->arena, int, limit);
    for (int i = 0; i < limit; i++)
        targets[i] = POD_NO_MEMBER;
    for (int i = 0; i < count; i += 2) {
        if (i + 1 == count || targets[pairs[i]] != POD_NO_MEMBER)
            pod_refuse(reader->in, attribute->at, "device %d should have one target", pairs[i]);
        targets[pairs[i]] = pairs[i + 1];
    }
    permute->groups = (pod_groups){device_count / limit, limit, reader->positions};
    permute->targets = targets;
}

/* The axes along which the devices that talk to each other differ. */
static unsigned spanned_axes(const pod_reader *reader, const pod_collective_op *collective)
{
    const pod_mesh *mesh = reader->graph->mesh;
    const pod_groups *groups = &collective->groups;
    unsigned mask = 0;
    for (int axis = 0; axis < mesh->names.count; axis++) {
        int stride = reader->axis_strides[axis], size = mesh->sizes[axis];
        for (int i = 0; size > 1 && !(mask >> axis & 1) && i < groups->count * groups->size; i++) {
            int member = i % groups->size,
                partner = collective->targets ? collective->targets[member] : 0;
            if (partner != POD_NO_MEMBER &&
                groups->members[i] / stride % size !=
                    groups->members[i - member + partner] / stride % size)
                mask |= 1U << axis;
        }
    }
    return mask;
}

static void read_pieces(pod_op_site *site, const pod_type *type, pod_collective_op *collective)
{
    int size = collective->groups.size;
    if (collective->kind == POD_ALL_GATHER)
        collective->concat[pod_need_below(site, "all_gather_dim", type->rank)] = size;
    if (collective->kind == POD_ALL_TO_ALL) {
        collective->concat[pod_need_below(site, "concat_dimension", type->rank)] = size;
        if (*pod_need_integers(site, "split_count", 1) != size)
            pod_refuse_op(site, "split_count should be %d, the size of a group", size);
    }
    if (collective->kind == POD_ALL_TO_ALL || collective->kind == POD_REDUCE_SCATTER) {
        const char *key =
            collective->kind == POD_ALL_TO_ALL ? "split_dimension" : "scatter_dimension";
        int dim = pod_need_below(site, key, type->rank);
        if (type->dims[dim] % size != 0)
            pod_refuse_op(site, "dimension %d does not divide among %d devices", dim, size);
        collective->split[dim] = size;
    }
}

void pod_lower_collective(pod_op_site *site)
{
    const pod_reader *reader = site->scope.reader;
    pod_collective_op common = {.kind = (pod_collective_kind)site->op->form->variant,
                                .reason = "written in the program"};
    if (common.kind == POD_PERMUTE)
        read_pairs(site, &common);
    else
        common.groups = read_groups(site, common.kind);
    unsigned axes = spanned_axes(reader, &common);
    if (axes & ~site->scope.manual_axes)
        pod_refuse_op(site,
                      "%s spans a mesh axis that is not manual here; a collective belongs in "
                      "a shard_map over its axes",
                      site->op->form->name);
    common.axes = pod_axes_of_mask(axes);
    const pod_block *body = site->op->regions.count > 0 ? pod_lower_per_element(site, 0) : NULL;
    if (body && !pod_region_reducer(body, &common.reducer))
        pod_refuse_op(site, "a collective can only reduce with one add, multiply, maximum, "
                            "minimum, and, or or xor");

    for (int i = 0; i < site->operands.count; i++) {
        pod_value *operand = site->operands.items[i];
        if (body)
            operand = pod_put_convert(site, operand, body->results.items[0]->type.dtype);
        pod_collective_op collective = common;
        read_pieces(site, &operand->type, &collective);
        pod_value *result =
            pod_add_unary(&site->scope.builder, POD_OP_COLLECTIVE, operand, &operand->type);
        for (int d = 0; d < result->type.rank; d++)
            result->type.dims[d] = POD_UNKNOWN_SIZE;
        result->op->collective = POD_KEEP(site, collective);
        pod_give_result(site, result);
    }
}
