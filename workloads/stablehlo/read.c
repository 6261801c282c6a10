/* The reader's entry, and the program's: main's arguments and results. */
#include "workloads/stablehlo/read.h"

#include "base/units.h"
#include "workloads/stablehlo/shardings.h"

static const char *keep_text(const pod_reader *reader, const char *text)
{
    return text && *text ? pod_format(reader->graph->arena, "%s", text) : NULL;
}

/* Gives the symbolic dimensions of argument `index` their sizes, counting those of
 * `options->sizes`. */
static void bind_sizes(const pod_reader *reader, const pod_stablehlo_options *options, int index,
                       pod_type *type, int *sizes_used, const char *at)
{
    const pod_type *input = index < options->input_count ? &options->inputs[index] : NULL;
    for (int d = 0; d < type->rank; d++) {
        if (type->dims[d] != POD_UNKNOWN_SIZE)
            continue;
        if (input && input->rank != type->rank)
            pod_refuse(reader->in, at, "argument %d has %d dimensions, but its input has %d", index,
                       type->rank, input->rank);
        int next = options->size_count == 1 ? 0 : *sizes_used;
        if (!input && (next >= options->size_count || options->sizes[next] < 0))
            pod_refuse(reader->in, at,
                       "dimension %d of argument %d is symbolic; give an input for "
                       "the argument with --in, or a size with --sizes",
                       d, index);
        type->dims[d] = input ? input->dims[d] : options->sizes[next];
        *sizes_used += !input;
    }
    pod_error err;
    if (pod_type_check(type, &err) != POD_OK)
        pod_refuse(reader->in, at, "argument %d: %s", index, err.message);
}

/* A module exported for several platforms takes the number of one first. */
static pod_value *first_platform(pod_op_scope *scope, const pod_attributes *attributes,
                                 const pod_type *type)
{
    const pod_attribute *constant = pod_find_attribute(attributes, "jax.global_constant");
    if (!constant || strcmp(constant->text, "_platform_index") != 0 ||
        !pod_dtype_is_integer(type->dtype))
        return NULL;
    pod_reader_note(scope->reader,
                    "the program was exported for several platforms; the first is used");
    return pod_put_integer(&(pod_op_site){.scope = *scope}, type->dtype, 0);
}

static bool is_donated(const pod_attributes *attributes)
{
    const pod_attribute *donor = pod_find_attribute(attributes, "jax.buffer_donor");
    return (donor && strcmp(donor->text, "false") != 0) ||
           pod_find_attribute(attributes, "tf.aliasing_output");
}

/* Adds main's arguments to the block, and gives what the function's own stand for. */
static pod_values add_arguments(pod_op_scope *scope, const pod_function_body *entry,
                                const pod_stablehlo_options *options)
{
    pod_reader *reader = scope->reader;
    const pod_mlir_values *written = &entry->op->regions.items[0]->arguments;
    const pod_spec **specs = pod_function_specs(scope, entry, "arg_attrs", written);
    pod_values values = {0};
    int sizes_used = 0;
    for (int i = 0; i < written->count; i++) {
        const pod_attributes *attributes = pod_attributes_at(entry, "arg_attrs", i);
        const pod_mlir_location *location = written->items[i]->location;
        pod_types types = {0};
        pod_spread_type(reader->scratch, written->items[i]->type, &types);
        for (int k = 0; k < types.count; k++) {
            pod_value *value = first_platform(scope, attributes, &types.items[k]);
            if (!value) {
                bind_sizes(reader, options, scope->builder.block->arguments.count, &types.items[k],
                           &sizes_used, entry->op->at);
                value = pod_add_argument(&scope->builder, &types.items[k]);
                value->spec = specs[values.count];
                value->name = keep_text(reader, location ? location->name : NULL);
                value->is_donated = is_donated(attributes);
            }
            POD_PUSH(reader->scratch, &values, value);
        }
    }
    if (sizes_used < options->size_count)
        pod_refuse(reader->in, entry->op->at,
                   "too many sizes are given: the symbolic dimensions need %d, not %d", sizes_used,
                   options->size_count);
    return values;
}

static void name_results(const pod_reader *reader, const pod_function_body *entry)
{
    const pod_mlir_values *written = &entry->op->regions.items[0]->results;
    for (int i = 0, first = 0; i < written->count;
         first += written->items[i++]->type->tensor_count) {
        const pod_attribute *name =
            pod_find_attribute(pod_attributes_at(entry, "res_attrs", i), "jax.result_info");
        if (name && !written->items[i]->type->is_tuple &&
            !reader->graph->main->results.items[first]->name)
            reader->graph->main->results.items[first]->name = keep_text(reader, name->text);
    }
}

static pod_type stacked(const pod_reader *reader, const pod_type *type, int count)
{
    if (type->rank == POD_MAX_RANK)
        pod_refuse(reader->in, reader->module->op->at,
                   "its arrays have no room for a dimension of replicas");
    pod_type stack = {type->dtype, type->rank + 1, {count}};
    memcpy(stack.dims + 1, type->dims, type->rank * sizeof *type->dims);
    return stack;
}

/* Makes a main that runs the old one on each replica, with arrays stacked as jax.pmap has them. */
static void replicate_main(pod_reader *reader)
{
    pod_graph *graph = reader->graph;
    pod_arena *arena = graph->arena;
    const pod_block *replica = graph->main;
    pod_builder outer = {.graph = graph, .block = POD_NEW(arena, pod_block, 1)};
    pod_builder inner = {.graph = graph, .block = POD_NEW(arena, pod_block, 1)};
    int spec_count = (int)pod_max(pod_max(replica->arguments.count, replica->results.count), 1);
    pod_spec *specs = POD_NEW(arena, pod_spec, spec_count);
    for (int i = 0; i < spec_count; i++)
        pod_axes_add(&specs[i].dims[0], 0);

    pod_values shards = {0};
    for (int i = 0; i < replica->arguments.count; i++) {
        const pod_value *argument = replica->arguments.items[i];
        pod_type whole = stacked(reader, &argument->type, reader->replica_count);
        pod_type shard = stacked(reader, &argument->type, 1);
        pod_value *added = pod_add_argument(&outer, &whole);
        added->name = argument->name;
        added->is_donated = argument->is_donated;
        added->spec = specs;
        POD_PUSH(arena, &shards,
                 pod_add_unary(&inner, POD_OP_RESHAPE, pod_add_argument(&inner, &shard),
                               &argument->type));
    }
    pod_op *call = pod_add_op(&inner, POD_OP_CALL, shards.items, shards.count);
    pod_op *manual =
        pod_add_op(&outer, POD_OP_MANUAL_COMPUTATION, outer.block->arguments.items, shards.count);
    call->callee = replica;
    manual->manual =
        pod_arena_copy(arena, &(pod_manual){specs->dims[0], specs, specs}, 1, sizeof(pod_manual));
    POD_PUSH(arena, &manual->regions, inner.block);
    for (int i = 0; i < replica->results.count; i++) {
        const pod_value *result = replica->results.items[i];
        pod_type whole = stacked(reader, &result->type, reader->replica_count);
        pod_type shard = stacked(reader, &result->type, 1);
        POD_PUSH(arena, &inner.block->results,
                 pod_add_unary(&inner, POD_OP_RESHAPE, pod_add_result(graph, call, &result->type),
                               &shard));
        POD_PUSH(arena, &outer.block->results, pod_add_result(graph, manual, &whole));
        outer.block->results.items[i]->name = result->name;
    }
    graph->main->name = "replica";
    POD_PUSH(arena, &graph->functions, replica);
    graph->main = outer.block;
    pod_error err;
    if (pod_verify(graph, &err) != POD_OK)
        pod_refuse(reader->in, reader->module->op->at, "%s", err.message);
    pod_reader_note(reader, "the program has replicas, so its inputs and results have a first "
                            "dimension that counts them");
}

static void read_program(pod_reader *reader, const pod_stablehlo_options *options)
{
    pod_graph *graph = reader->graph;
    const pod_function_body *entry = pod_find_functions(reader);
    pod_unify_meshes(reader);
    if (options->device_count > 0 && graph->mesh->device_count > options->device_count)
        pod_refuse(reader->in, reader->module->op->at,
                   "the program is for %d devices, but the pod has %d; choose a larger pod",
                   graph->mesh->device_count, options->device_count);
    pod_op_scope scope = {.reader = reader,
                          .builder = {.graph = graph, .block = graph->main},
                          .manual_axes = reader->replica_count > 1};
    pod_values arguments = add_arguments(&scope, entry, options);
    graph->main->results = pod_lower_body(&scope, entry, &arguments, entry->op->at);
    name_results(reader, entry);
    if (reader->replica_count > 1)
        replicate_main(reader);
}

/* Parsing too long a program would take gigabytes. This counts no more parts than there are: each
 * value that is named, and an op for each line that starts with one. */
static void check_length(const pod_scanner *in)
{
    int parts = 0;
    for (const char *at = in->text; (at = strchr(at, '%')); at++) {
        const char *before = at;
        while (before > in->text && before[-1] == ' ')
            before--;
        parts += 1 + (before > in->text && before[-1] == '\n' && at[strcspn(at, "=\n")] == '=');
        if (parts > POD_MAX_PARTS)
            pod_refuse_size(in, at);
    }
}

static pod_status read_guarded(pod_scanner *in, pod_reader *reader,
                               const pod_stablehlo_options *options)
{
    if (setjmp(*in->on_refusal))
        return POD_EINVAL;
    if (strncmp(in->text, "HloModule", strlen("HloModule")) == 0)
        pod_refuse(in, in->text,
                   "this is HLO, not StableHLO; call as_text() on the result of lower(), not of "
                   "compile()");
    check_length(in);
    reader->module = pod_parse_module(in);
    read_program(reader, options);
    return POD_OK;
}

pod_status pod_stablehlo_read_text(pod_arena *arena, const char *path, const char *text,
                                   const pod_stablehlo_options *options, pod_graph **out,
                                   pod_strings *notes, pod_error *err)
{
    jmp_buf on_refusal;
    pod_scanner in = {.path = path,
                      .text = text,
                      .arena = pod_arena_child(arena),
                      .err = err,
                      .on_refusal = &on_refusal};
    pod_reader reader = {.in = &in,
                         .scratch = in.arena,
                         .notes = notes,
                         .graph = pod_graph_create(arena, POD_NEW(arena, pod_mesh, 1))};
    pod_status status = read_guarded(&in, &reader, options);
    pod_arena_destroy(in.arena);
    *out = status == POD_OK ? reader.graph : NULL;
    return status;
}
