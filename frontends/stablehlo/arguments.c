/* Main's arguments and results: their names, shardings and symbolic sizes. */
#include "frontends/stablehlo/shardings.h"

static const char *keep_text(const pod_reader *reader, const char *text)
{
    return text && *text ? pod_format(reader->graph->arena, "%s", text) : NULL;
}

/* Gives the symbolic dimensions of argument `index` their sizes: those of its input, or else the
 * next of `options->sizes`, which it counts in *sizes_used. */
static void bind_sizes(const pod_reader *reader, const pod_stablehlo_options *options, int index,
                       pod_type *type, int *sizes_used, const char *at)
{
    const pod_type *input = index < options->input_count ? &options->inputs[index] : NULL;
    if (input && pod_has_unknown_size(type) && input->rank != type->rank)
        pod_refuse(reader->in, at, "argument %d has %d dimensions, but its input has %d", index,
                   type->rank, input->rank);
    for (int d = 0; d < type->rank; d++) {
        if (type->dims[d] != POD_UNKNOWN_SIZE)
            continue;
        if (input) {
            type->dims[d] = input->dims[d];
            continue;
        }
        int next = options->size_count == 1 ? 0 : *sizes_used;
        if (next >= options->size_count || options->sizes[next] < 0)
            pod_refuse(reader->in, at,
                       "dimension %d of argument %d is symbolic; give an input for "
                       "the argument with --in, or a size with --sizes",
                       d, index);
        type->dims[d] = options->sizes[next];
        ++*sizes_used;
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
    scope->reader->module->computes_shapes = true; /* The number must stay known within calls. */
    return pod_add_integer(&scope->builder, type->dtype, 0);
}

static bool is_donated(const pod_attributes *attributes)
{
    const pod_attribute *donor = pod_find_attribute(attributes, "jax.buffer_donor");
    return (donor && strcmp(donor->text, "false") != 0) ||
           pod_find_attribute(attributes, "tf.aliasing_output");
}

/* From 0.12, JAX makes arguments of the large arrays that a function closes over, and puts them
 * before the function's own. Their values are not in the text. */
static void explain_hoisted_constants(const pod_op_scope *scope, const pod_function_body *entry,
                                      int count, int input_count)
{
    pod_reader *reader = scope->reader;
    int argument_count = scope->builder.block->arguments.count;
    if (count == 0 || input_count == 0)
        return;
    const char *fact = pod_format(reader->graph->arena,
                                  "the arrays that the function closes over are the first %d of "
                                  "the program's %d arguments",
                                  count, argument_count);
    if (input_count < argument_count)
        pod_refuse(reader->in, entry->op->at,
                   "%s, and --in names only %d; lower it with "
                   "JAX_EMBEDDED_CONSTANTS_MAX_BYTES=-1, which keeps them in the text",
                   fact, input_count);
    pod_reader_note(reader, fact);
}

/* The other modes are "default" and "auto". One "auto" frees all the layouts that are not stated.
 */
static const char *stated_layout(const pod_reader *reader, const pod_attributes *attributes)
{
    const pod_attribute *mode = pod_find_attribute(attributes, "mhlo.layout_mode");
    reader->graph->picks_layouts |= mode && strcmp(mode->text, "auto") == 0;
    return mode && *mode->text == '{' ? keep_text(reader, mode->text) : NULL;
}

static pod_value *add_argument(pod_op_scope *scope, const pod_attributes *attributes,
                               const pod_type *type)
{
    pod_graph *graph = scope->reader->graph;
    POD_PUSH(graph->arena, &graph->argument_memories, pod_read_memory_kind(attributes));
    POD_PUSH(graph->arena, &graph->argument_layouts, stated_layout(scope->reader, attributes));
    return pod_add_argument(&scope->builder, type);
}

pod_values pod_add_main_arguments(pod_op_scope *scope, const pod_function_body *entry,
                                  const pod_stablehlo_options *options)
{
    pod_reader *reader = scope->reader;
    const pod_mlir_values *written = &entry->op->regions.items[0]->arguments;
    const pod_spec **specs = pod_function_specs(scope, entry, "arg_attrs", written);
    pod_values values = {0};
    int sizes_used = 0, hoisted_count = 0;
    for (int i = 0; i < written->count; i++) {
        const pod_attributes *attributes = pod_attributes_at(entry, "arg_attrs", i);
        const pod_mlir_location *location = written->items[i]->location;
        if (options->keeps_tokens && written->items[i]->type->is_token)
            add_argument(scope, attributes, &POD_TOKEN_TYPE)->name = "token";
        pod_types types = {0};
        pod_spread_type(reader->scratch, written->items[i]->type, &types);
        for (int k = 0; k < types.count; k++) {
            pod_value *value = first_platform(scope, attributes, &types.items[k]);
            if (!value) {
                bind_sizes(reader, options, scope->builder.block->arguments.count, &types.items[k],
                           &sizes_used, entry->op->at);
                value = add_argument(scope, attributes, &types.items[k]);
                value->spec = specs[values.count];
                value->name = keep_text(reader, location ? location->name : NULL);
                if (pod_find_attribute(attributes, "jax.const"))
                    value->name =
                        pod_format(reader->graph->arena, "closed-over array %d", hoisted_count++);
                value->is_donated = is_donated(attributes);
            }
            POD_PUSH(reader->scratch, &values, value);
        }
    }
    if (sizes_used < options->size_count)
        pod_refuse(reader->in, entry->op->at,
                   "too many sizes are given: the symbolic dimensions need %d, not %d", sizes_used,
                   options->size_count);
    explain_hoisted_constants(scope, entry, hoisted_count, options->input_count);
    return values;
}

/* A result whose layout is left to the compiler takes that of a constraint on it. */
static const char *result_layout(pod_reader *reader, const pod_mlir_value *result,
                                 const pod_attributes *attributes)
{
    const pod_attribute *mode = pod_find_attribute(attributes, "mhlo.layout_mode");
    const pod_mlir_op *source = result->definer;
    if (!mode || strcmp(mode->text, "auto") != 0 || !source ||
        strcmp(source->form->name, "@LayoutConstraint") != 0)
        return stated_layout(reader, attributes);
    pod_integers order =
        pod_integers_of(reader, pod_find_attribute(&source->attributes, "result_layouts"));
    pod_strings dims = {0};
    for (int i = 0; i < order.count; i++)
        POD_PUSH(reader->scratch, &dims, pod_format(reader->scratch, "%d", (int)order.items[i]));
    return pod_format(reader->graph->arena, "{%s}", pod_join(reader->scratch, &dims, ","));
}

void pod_set_main_results(pod_op_scope *scope, const pod_function_body *entry,
                          const pod_values *tensors, const pod_stablehlo_options *options)
{
    pod_reader *reader = scope->reader;
    pod_graph *graph = reader->graph;
    const pod_mlir_values *written = &entry->op->regions.items[0]->results;
    POD_LIST(bool) is_stated = {0};
    for (int i = 0, next = 0; i < written->count; i++) {
        const pod_mlir_type *type = written->items[i]->type;
        const pod_attributes *attributes = pod_attributes_at(entry, "res_attrs", i);
        const pod_attribute *name = pod_find_attribute(attributes, "jax.result_info");
        bool is_token = type->is_token && options->keeps_tokens;
        for (int k = 0; k < type->tensor_count + is_token; k++) {
            pod_value *value =
                is_token ? pod_add_zeros(&scope->builder, &POD_TOKEN_TYPE) : tensors->items[next++];
            if (is_token)
                value->name = "token";
            else if (name && !type->is_tuple && !value->name)
                value->name = keep_text(reader, name->text);
            POD_PUSH(graph->arena, &graph->main->results, value);
            POD_PUSH(graph->arena, &is_stated,
                     !is_token && (reader->replica_count > 1 || pod_find_sharding(attributes)));
            POD_PUSH(graph->arena, &graph->result_memories, pod_read_memory_kind(attributes));
            POD_PUSH(graph->arena, &graph->result_layouts,
                     result_layout(reader, written->items[i], attributes));
        }
    }
    graph->stated_results = is_stated.items;
}
