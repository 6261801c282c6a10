/* The one mesh that all of a module's shardings fit, and their specs on it. */
#include "base/units.h"
#include "workloads/stablehlo/shardings.h"

pod_attribute *pod_find_sharding(const pod_attributes *attributes)
{
    pod_attribute *sharding = pod_find_attribute(attributes, "sdy.sharding");
    return sharding ? sharding : pod_find_attribute(attributes, "mhlo.sharding");
}

static void add_tilings(pod_reader *reader, const pod_attribute *attribute, pod_tilings *out)
{
    const pod_attributes *items = &attribute->items;
    if (attribute->kind == POD_ATTRIBUTE_STRING)
        pod_read_gspmd(reader, attribute, out);
    else if (attribute->kind != POD_ATTRIBUTE_LIST ||
             (items->count > 0 && items->items[0]->kind != POD_ATTRIBUTE_STRING &&
              *items->items[0]->text))
        POD_PUSH(reader->scratch, out, pod_read_shardy(reader, attribute));
    else
        for (int i = 0; i < items->count; i++)
            add_tilings(reader, items->items[i], out);
}

pod_tilings pod_read_tilings(pod_reader *reader, const pod_attribute *shardings, int count)
{
    pod_tilings tilings = {0};
    add_tilings(reader, shardings, &tilings);
    if (count == 0 || count == POD_ANY)
        return tilings;
    bool is_for_all = shardings->kind == POD_ATTRIBUTE_STRING && tilings.count == 1;
    while (is_for_all && tilings.count < count)
        POD_PUSH(reader->scratch, &tilings, tilings.items[0]);
    if (tilings.count != count)
        pod_refuse(reader->in, shardings->at, "%d shardings are given for %d arrays", tilings.count,
                   count);
    return tilings;
}

/* The boundaries between digits: each divides the next. */
typedef struct survey {
    pod_reader *reader;
    POD_LIST(int) cuts;
    int device_count; /* 0 until something says */
} survey;

static void add_cut(survey *s, int cut, const char *at)
{
    for (int i = 0; i < s->cuts.count; i++) {
        int other = s->cuts.items[i];
        if (other == cut)
            return;
        if (other % cut != 0 && cut % other != 0)
            pod_refuse(s->reader->in, at,
                       "this groups the devices by %d, and another sharding by %d; shardings that "
                       "fit no one mesh are not supported",
                       cut, other);
    }
    POD_PUSH(s->reader->scratch, &s->cuts, cut);
}

static void add_cuts(survey *s, const pod_digits *digits, const char *at)
{
    for (int i = 0; i < digits->count; i++) {
        if (digits->items[i].size == 1)
            continue;
        add_cut(s, digits->items[i].stride, at);
        add_cut(s, digits->items[i].stride * digits->items[i].size, at);
    }
}

static void agree_on_devices(survey *s, int device_count, const char *at)
{
    if (s->device_count == 0)
        s->device_count = device_count;
    if (device_count != 0 && device_count != s->device_count)
        pod_refuse(s->reader->in, at, "this is for %d devices, but the program is for %d",
                   device_count, s->device_count);
}

static void survey_mesh(survey *s, const pod_named_mesh *mesh)
{
    if (!mesh || mesh->device_count == 1)
        return;
    agree_on_devices(s, mesh->device_count, mesh->at);
    for (int i = 0; i < mesh->axes.count; i++)
        add_cuts(s, &mesh->axes.items[i], mesh->at);
}

static void survey_shardings(survey *s, const pod_attribute *shardings)
{
    if (!shardings)
        return;
    pod_tilings tilings = pod_read_tilings(s->reader, shardings, POD_ANY);
    for (int i = 0; i < tilings.count; i++) {
        const pod_tiling *tiling = &tilings.items[i];
        survey_mesh(s, tiling->mesh);
        agree_on_devices(s, tiling->device_count, tiling->at);
        add_cuts(s, &tiling->manual, tiling->at);
        for (int d = 0; d < tiling->rank; d++)
            add_cuts(s, &tiling->dims[d], tiling->at);
    }
}

static void survey_op(survey *s, const pod_mlir_op *op)
{
    survey_shardings(s, pod_find_sharding(&op->attributes));
    for (int i = 0; i < op->attributes.count; i++) {
        const pod_attribute *attribute = op->attributes.items[i];
        const char *key = attribute->key;
        if (!strcmp(key, "sharding") || !strcmp(key, "in_shardings") ||
            !strcmp(key, "out_shardings"))
            survey_shardings(s, attribute);
        else if (!strcmp(key, "arg_attrs") || !strcmp(key, "res_attrs"))
            for (int k = 0; k < attribute->items.count; k++)
                survey_shardings(s, pod_find_sharding(&attribute->items.items[k]->items));
    }
    for (int r = 0; r < op->regions.count; r++)
        for (int i = 0; i < op->regions.items[r]->ops.count; i++)
            survey_op(s, op->regions.items[r]->ops.items[i]);
}

/* Appends the parts into which the cuts divide a named axis, as Shardy names them: "x:(1)2". */
static void split_axis(const survey *s, const char *name, const pod_digits *digits,
                       pod_digits *axes)
{
    pod_arena *arena = s->reader->scratch;
    int first = axes->count;
    for (int i = 0; i < digits->count; i++) {
        pod_digit digit = digits->items[i];
        int top = digit.stride * digit.size;
        do {
            int below = digit.stride;
            for (int k = 0; k < s->cuts.count; k++)
                if (s->cuts.items[k] > below && s->cuts.items[k] < top)
                    below = s->cuts.items[k];
            POD_PUSH(arena, axes, (pod_digit){below, top / below, name});
            top = below;
        } while (top > digit.stride);
    }
    for (int i = first, before = 1; axes->count > first + 1 && i < axes->count; i++) {
        axes->items[i].name = s->reader->first_mesh ? pod_format(arena, "%s:(%d)%d", name, before,
                                                                 axes->items[i].size)
                                                    : pod_format(arena, "axis%d", i);
        before *= axes->items[i].size;
    }
}

/* The axes go from major to minor, so that a mesh position is a device's id in the program. */
static void set_axes(pod_reader *reader, pod_digits axes)
{
    pod_mesh *mesh = reader->graph->mesh;
    for (int i = 1; i < axes.count; i++)
        for (pod_digit *at = &axes.items[i];
             at > axes.items && at[-1].stride * at[-1].size < at->stride * at->size; at--) {
            pod_digit minor = at[-1];
            at[-1] = *at;
            *at = minor;
        }
    for (int i = 0; i < axes.count; i++) {
        if (axes.count > POD_MAX_MESH_AXES && axes.items[i].size == 1 && mesh->device_count > 1)
            continue;
        if (mesh->names.count == POD_MAX_MESH_AXES && mesh->device_count == 1)
            break;
        if (mesh->names.count == POD_MAX_MESH_AXES)
            pod_refuse(reader->in, reader->module->op->at,
                       "the shardings need a mesh of more than %d axes", POD_MAX_MESH_AXES);
        mesh->sizes[mesh->names.count] = axes.items[i].size;
        reader->axis_strides[mesh->names.count] = axes.items[i].stride;
        POD_PUSH(reader->graph->arena, &mesh->names,
                 pod_format(reader->graph->arena, "%s", axes.items[i].name));
    }
}

static int module_count(pod_reader *reader, const char *key)
{
    const pod_attribute *count = pod_find_attribute(&reader->module->op->attributes, key);
    if (count && (count->kind != POD_ATTRIBUTE_INTEGER || count->integer < 1 ||
                  count->integer > POD_MAX_PROGRAM_DEVICES))
        pod_refuse(reader->in, count->at, "%s should be from 1 to %d", key,
                   POD_MAX_PROGRAM_DEVICES);
    return count ? (int)count->integer : 0;
}

void pod_unify_meshes(pod_reader *reader)
{
    pod_mesh *mesh = reader->graph->mesh;
    survey s = {.reader = reader, .device_count = module_count(reader, "mhlo.num_partitions")};
    pod_read_meshes(reader);
    survey_op(&s, reader->module->op);
    survey_mesh(&s, reader->first_mesh);
    reader->replica_count = (int)pod_max(module_count(reader, "mhlo.num_replicas"), 1);
    if (reader->replica_count > 1 && s.device_count > 1)
        pod_refuse(reader->in, reader->module->op->at,
                   "a program with both replicas and partitions is not supported");
    mesh->device_count = (int)pod_max(s.device_count, reader->replica_count);
    if (reader->first_mesh && reader->first_mesh->device_count < mesh->device_count)
        reader->first_mesh = NULL;

    pod_digits axes = {0};
    const pod_named_mesh *named = reader->first_mesh;
    for (int i = 0; named && i < named->axes.count; i++)
        split_axis(&s, named->names.items[i], &named->axes.items[i], &axes);
    if (!named)
        split_axis(&s, reader->replica_count > 1 ? "replica" : "devices",
                   &(pod_digits){&(pod_digit){.stride = 1, .size = mesh->device_count}, 1, 1},
                   &axes);
    set_axes(reader, axes);

    int *positions = POD_NEW(reader->graph->arena, int, mesh->device_count);
    for (int i = 0; i < mesh->device_count; i++)
        positions[i] = i;
    reader->positions = positions;
}

pod_axes pod_axes_of_digits(const pod_reader *reader, const pod_digits *digits, unsigned *seen,
                            const char *at)
{
    const pod_mesh *mesh = reader->graph->mesh;
    pod_axes axes = {0};
    for (int i = 0; i < digits->count; i++)
        for (int axis = 0; axis < mesh->names.count; axis++) {
            pod_digit digit = digits->items[i];
            int stride = reader->axis_strides[axis];
            if (mesh->sizes[axis] == 1
                    ? !digit.name || strcmp(digit.name, mesh->names.items[axis]) != 0
                    : stride < digit.stride || stride >= digit.stride * digit.size)
                continue;
            if (*seen >> axis & 1)
                pod_refuse(reader->in, at, "the axis '%s' is used twice, or is already manual",
                           mesh->names.items[axis]);
            *seen |= 1U << axis;
            pod_axes_add(&axes, axis);
        }
    return axes;
}

pod_spec pod_spec_of_tiling(const pod_op_scope *scope, const pod_tiling *tiling, int rank)
{
    if (tiling->rank != POD_ANY && tiling->rank != rank)
        pod_refuse(scope->reader->in, tiling->at,
                   "this sharding has %d dimensions, but its array has %d", tiling->rank, rank);
    pod_spec spec = {.open_dims = tiling->open_dims};
    unsigned seen = scope->manual_axes;
    for (int d = 0; d < rank; d++)
        spec.dims[d] = pod_axes_of_digits(scope->reader, &tiling->dims[d], &seen, tiling->at);
    return spec;
}

const pod_spec **pod_read_specs(pod_op_scope *scope, const pod_attribute *shardings,
                                const pod_types *types)
{
    pod_reader *reader = scope->reader;
    pod_tilings tilings = pod_read_tilings(reader, shardings, types->count);
    const pod_spec **specs = POD_NEW(reader->scratch, const pod_spec *, types->count);
    for (int i = 0; i < types->count; i++) {
        if (tilings.items[i].is_unreduced)
            pod_reader_note(
                reader,
                "unreduced values are summed at once, rather than where they are resharded");
        pod_spec spec = pod_spec_of_tiling(scope, &tilings.items[i], types->items[i].rank);
        if (!tilings.items[i].is_unspecified)
            specs[i] = pod_arena_copy(reader->graph->arena, &spec, 1, sizeof spec);
    }
    return specs;
}
