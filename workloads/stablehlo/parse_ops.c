/* The grammar of ops, regions and the module. In the rules, x,* is a list with commas. */
#include "workloads/stablehlo/parser.h"

/* What a name such as %7 stands for: one value, or an op's several. */
typedef struct pod_name_binding {
    void **meaning;
    struct pod_name_binding *hidden; /* the name's meaning in an outer region */
    pod_mlir_value **values;
    int count, nesting;
} binding;

/* A name that the text gives to values that are yet to be made. */
typedef struct declared_name {
    const char *text, *at;
    int count;
} declared_name;
typedef POD_LIST(declared_name) declared_names;

/* A block's arguments, which the pretty forms list before its opening brace. */
typedef struct parameters {
    declared_names names;
    pod_mlir_values values;
} parameters;

static pod_mlir_op *parse_op(pod_parser *p);

static declared_name parse_name(pod_parser *p)
{
    declared_name name = {.at = p->in->at, .count = 1};
    if (*name.at != '%')
        pod_refuse_token(p->in, "a value such as %0");
    name.text = pod_scan_word(p->in);
    return name;
}

static void bind_names(pod_parser *p, const declared_names *names, pod_mlir_value **values)
{
    for (int i = 0; i < names->count; values += names->items[i++].count) {
        const declared_name *name = &names->items[i];
        void **meaning = pod_meaning(p->arena, &p->values, name->text);
        binding *hidden = *meaning, *added = POD_NEW(p->arena, binding, 1);
        if (hidden && hidden->nesting == p->in->nesting)
            pod_refuse(p->in, name->at, "%.80s is defined twice", name->text);
        *added = (binding){meaning, hidden, values, name->count, p->in->nesting};
        *meaning = added;
        POD_PUSH(p->arena, &p->bindings, added);
    }
}

static pod_mlir_value *new_value(pod_parser *p, const pod_mlir_type *type)
{
    pod_mlir_value *value = POD_NEW(p->arena, pod_mlir_value, 1);
    value->type = type;
    return value;
}

/* operand = name ("#" index)? */
static pod_mlir_value *parse_operand(pod_parser *p, pod_mlir_op *user)
{
    declared_name name = parse_name(p);
    const binding *found = *pod_meaning(p->arena, &p->values, name.text);
    if (!found || found->nesting < p->isolated_nesting)
        pod_refuse(p->in, name.at, "%.80s is not defined here", name.text);
    pod_mlir_value *value =
        found->values[pod_accept(p->in, "#") ? pod_scan_integer(p->in, 0, found->count - 1) : 0];
    value->last_user = user;
    value->use_count++;
    return value;
}

/* operands = "(" operand,* ")" */
static void parse_operands(pod_parser *p, pod_mlir_op *op)
{
    pod_expect(p->in, "(");
    for (int i = 0; pod_next_item(p->in, i, ")"); i++)
        POD_PUSH(p->arena, &op->operands, parse_operand(p, op));
}

static const char *generic_key(const pod_op_form *form, const char *key, int unnamed_before)
{
    size_t length = strlen(key);
    for (int i = 0; i < POD_COUNT(form->renamed) && form->renamed[i]; i++)
        if (strncmp(form->renamed[i], key, length) == 0 && form->renamed[i][length] == '=' &&
            (length > 0 || unnamed_before-- == 0))
            return form->renamed[i] + length + 1;
    return key;
}

/* Dimension numbers and windows only group attributes, so their fields join the op's own. */
static void add_attribute(pod_parser *p, pod_mlir_op *op, pod_attribute *attribute)
{
    const pod_attributes *fields = &attribute->items;
    bool is_group =
        attribute->kind == POD_ATTRIBUTE_LIST &&
        (strstr(attribute->key, "dimension_numbers") || strcmp(attribute->key, "window") == 0) &&
        (fields->count == 0 || *fields->items[0]->key);
    for (int i = 0; i < (is_group ? fields->count : 1); i++) {
        pod_attribute *added = is_group ? fields->items[i] : attribute;
        if (*added->key)
            added->key = generic_key(op->form, added->key, 0);
        POD_PUSH(p->arena, &op->attributes, added);
    }
}

/* dictionary = "{" attribute,* "}", or nothing */
static pod_attribute *parse_dictionary(pod_parser *p)
{
    return pod_sees(p->in, "{") ? pod_parse_attribute(p)
                                : pod_new_attribute(p->arena, POD_ATTRIBUTE_LIST, "", p->in->at);
}

static void parse_op_dictionary(pod_parser *p, pod_mlir_op *op)
{
    if (!pod_sees(p->in, "{"))
        return;
    const pod_attribute *dictionary = parse_dictionary(p);
    for (int i = 0; i < dictionary->items.count; i++)
        add_attribute(p, op, dictionary->items.items[i]);
}

static void parse_keyword_dictionary(pod_parser *p, pod_mlir_op *op)
{
    if (pod_accept(p->in, "attributes"))
        parse_op_dictionary(p, op);
}

/* types = "(" type,* ")" | type ("," type)* */
static pod_mlir_types parse_types(pod_parser *p)
{
    pod_mlir_types types = {0};
    if (pod_accept(p->in, "("))
        while (pod_next_item(p->in, types.count, ")"))
            POD_PUSH(p->arena, &types, pod_parse_type(p));
    else
        do
            POD_PUSH(p->arena, &types, pod_parse_type(p));
        while (pod_accept(p->in, ","));
    return types;
}

static bool is_same_type(const pod_mlir_type *a, const pod_mlir_type *b)
{
    bool is_same = a->is_tuple == b->is_tuple && a->elements.count == b->elements.count &&
                   pod_type_equal(&a->tensor, &b->tensor);
    for (int i = 0; is_same && i < a->elements.count; i++)
        is_same = is_same_type(a->elements.items[i], b->elements.items[i]);
    return is_same;
}

static void check_types(pod_parser *p, const char *at, const pod_mlir_values *values,
                        const pod_mlir_types *types)
{
    if (types->count != values->count)
        pod_refuse(p->in, at, "%d types are listed for %d values", types->count, values->count);
    for (int i = 0; i < types->count; i++)
        if (!is_same_type(values->items[i]->type, types->items[i]))
            pod_refuse(p->in, at, "value %d has another type than the one listed for it here", i);
}

static void add_result(pod_parser *p, pod_mlir_op *op, const pod_mlir_type *type)
{
    pod_mlir_value *result = new_value(p, type);
    result->definer = op;
    POD_PUSH(p->arena, &op->results, result);
}

/* signature = ":" types ("->" types)?
 * With no arrow, the results' types are the last of the list. */
static void parse_signature(pod_parser *p, pod_mlir_op *op, int result_count)
{
    pod_expect(p->in, ":");
    const char *at = p->in->at;
    pod_mlir_types types = parse_types(p);
    bool has_arrow = pod_accept(p->in, "->");
    if (has_arrow || op->form->syntax == POD_SYNTAX_RETURN)
        check_types(p, at, &op->operands, &types);
    if (has_arrow)
        types = parse_types(p);
    for (int i = has_arrow || types.count < result_count ? 0 : types.count - result_count;
         i < types.count; i++)
        add_result(p, op, types.items[i]);
}

/* parameter = name ":" type dictionary? location? */
static pod_attribute *parse_parameter(pod_parser *p, parameters *list)
{
    POD_PUSH(p->arena, &list->names, parse_name(p));
    pod_expect(p->in, ":");
    pod_mlir_value *value = new_value(p, pod_parse_type(p));
    pod_attribute *dictionary = parse_dictionary(p);
    value->location = pod_parse_location(p);
    POD_PUSH(p->arena, &list->values, value);
    return dictionary;
}

/* parameters = "(" parameter,* ")". Gives the list of their dictionaries. */
static pod_attribute *parse_parameters(pod_parser *p, parameters *list)
{
    pod_attribute *all = pod_new_attribute(p->arena, POD_ATTRIBUTE_LIST, "arg_attrs", p->in->at);
    pod_expect(p->in, "(");
    for (int i = 0; pod_next_item(p->in, i, ")"); i++)
        POD_PUSH(p->arena, &all->items, parse_parameter(p, list));
    return all;
}

/* region = "{" (label parameters? ":")? op* return "}" */
static void parse_region(pod_parser *p, pod_mlir_op *op, parameters list)
{
    pod_scanner *in = p->in;
    pod_expect(in, "{");
    if (*in->at == '^') {
        pod_scan_word(in);
        if (pod_sees(in, "("))
            parse_parameters(p, &list);
        pod_expect(in, ":");
    }
    pod_descend(in);
    int outer_count = p->bindings.count, outer_isolation = p->isolated_nesting;
    if (op->form->syntax == POD_SYNTAX_MANUAL || op->form->syntax == POD_SYNTAX_FUNCTION)
        p->isolated_nesting = in->nesting;
    pod_mlir_block *block = POD_NEW(p->arena, pod_mlir_block, 1);
    block->arguments = list.values;
    bind_names(p, &list.names, list.values.items);
    for (bool has_ended = false; !has_ended;) {
        if (pod_sees(in, "}") && op->form->syntax == POD_SYNTAX_MODULE)
            break;
        pod_mlir_op *next = parse_op(p);
        has_ended = next->form->syntax == POD_SYNTAX_RETURN;
        if (has_ended)
            block->results = next->operands;
        else
            POD_PUSH(p->arena, &block->ops, next);
    }
    while (p->bindings.count > outer_count) {
        const binding *last = p->bindings.items[--p->bindings.count];
        *last->meaning = last->hidden;
    }
    p->isolated_nesting = outer_isolation;
    pod_ascend(in);
    pod_expect(in, "}");
    POD_PUSH(p->arena, &op->regions, block);
}

static const pod_op_form *find_form(pod_parser *p, const char *name, const char *at)
{
    void **meaning = pod_meaning(p->arena, &p->forms, name);
    if (!*meaning)
        *meaning = (void *)pod_find_form(p->arena, name);
    const pod_op_form *form = *meaning;
    if (!form)
        pod_refuse(p->in, at, "the %s '%.80s' is not supported",
                   *name == '@' ? "custom call" : "op", name);
    p->module->computes_shapes |= form->computed[0] != NULL;
    return form;
}

/* generic = operands ("<" dictionary ">")? ("(" region,* ")")? dictionary? signature */
static void parse_generic(pod_parser *p, pod_mlir_op *op)
{
    parse_operands(p, op);
    if (pod_accept(p->in, "<")) {
        parse_op_dictionary(p, op);
        pod_expect(p->in, ">");
    }
    if (pod_accept(p->in, "("))
        for (int i = 0; pod_next_item(p->in, i, ")"); i++)
            parse_region(p, op, (parameters){0});
    parse_op_dictionary(p, op);
    parse_signature(p, op, 0);
}

/* plain = (operand | attribute | dictionary | "," | "(" | ")")* signature
 * Most pretty forms differ only in their punctuation. A literal's type does for a signature. */
static void parse_plain(pod_parser *p, pod_mlir_op *op, int result_count)
{
    pod_scanner *in = p->in;
    for (int unnamed_count = 0; !pod_sees(in, ":");) {
        if (*in->at == '%') {
            POD_PUSH(p->arena, &op->operands, parse_operand(p, op));
        } else if (*in->at == '{') {
            parse_op_dictionary(p, op);
        } else if (!pod_accept(in, ",") && !pod_accept(in, "(") && !pod_accept(in, ")")) {
            pod_attribute *attribute = pod_parse_attribute(p);
            if (!*attribute->key)
                attribute->key = generic_key(op->form, "", unnamed_count++);
            add_attribute(p, op, attribute);
            if (attribute->kind != POD_ATTRIBUTE_LITERAL)
                continue;
            if (result_count > 0)
                add_result(p, op, attribute->type);
            if (pod_accept(in, ","))
                add_attribute(p, op, pod_parse_attribute(p));
            parse_op_dictionary(p, op);
            return;
        }
    }
    parse_signature(p, op, result_count);
}

/* The region that "applies stablehlo.add" stands for. */
static void add_applied_region(pod_parser *p, pod_mlir_op *op, const pod_op_form *applied)
{
    const pod_mlir_type *type = op->operands.items[op->operands.count - 1]->type;
    pod_mlir_block *block = POD_NEW(p->arena, pod_mlir_block, 1);
    pod_mlir_op *inner = POD_NEW(p->arena, pod_mlir_op, 1);
    *inner = (pod_mlir_op){.form = applied, .at = op->at, .line = op->line};
    for (int i = 0; i < 2; i++)
        POD_PUSH(p->arena, &block->arguments, new_value(p, type));
    inner->operands = block->arguments;
    add_result(p, inner, type);
    block->results = inner->results;
    POD_PUSH(p->arena, &block->ops, inner);
    POD_PUSH(p->arena, &op->regions, block);
}

/* reducer = "reducer" ("(" parameter "," parameter ")")* region
 * The block takes the first of each pair, and then the second of each. */
static void parse_reducer(pod_parser *p, pod_mlir_op *op)
{
    parameters firsts = {0}, seconds = {0};
    pod_expect(p->in, "reducer");
    while (pod_accept(p->in, "(")) {
        parse_parameter(p, &firsts);
        pod_expect(p->in, ",");
        parse_parameter(p, &seconds);
        pod_expect(p->in, ")");
    }
    for (int i = 0; i < seconds.values.count; i++) {
        POD_PUSH(p->arena, &firsts.names, seconds.names.items[i]);
        POD_PUSH(p->arena, &firsts.values, seconds.values.items[i]);
    }
    parse_region(p, op, firsts);
}

/* reduce = ("(" operand "init" ":" operand ")"),+ ("applies" word)? "across" plain reducer? */
static void parse_reduce(pod_parser *p, pod_mlir_op *op, int result_count)
{
    pod_scanner *in = p->in;
    pod_mlir_values inits = {0};
    do {
        pod_expect(in, "(");
        POD_PUSH(p->arena, &op->operands, parse_operand(p, op));
        pod_expect(in, "init");
        pod_expect(in, ":");
        POD_PUSH(p->arena, &inits, parse_operand(p, op));
        pod_expect(in, ")");
    } while (pod_accept(in, ","));
    for (int i = 0; i < inits.count; i++)
        POD_PUSH(p->arena, &op->operands, inits.items[i]);
    if (pod_accept(in, "applies")) {
        const char *at = in->at;
        add_applied_region(p, op, find_form(p, pod_scan_word(in), at));
    }
    pod_expect(in, "across");
    parse_plain(p, op, result_count);
    if (op->regions.count == 0)
        parse_reducer(p, op);
}

/* while = "(" (name "=" operand),* ")" signature? ("attributes" dictionary)?
 *         "cond" region "do" region */
static void parse_while(pod_parser *p, pod_mlir_op *op)
{
    declared_names names = {0};
    pod_expect(p->in, "(");
    for (int i = 0; pod_next_item(p->in, i, ")"); i++) {
        POD_PUSH(p->arena, &names, parse_name(p));
        pod_expect(p->in, "=");
        POD_PUSH(p->arena, &op->operands, parse_operand(p, op));
    }
    if (names.count > 0)
        parse_signature(p, op, names.count);
    parse_keyword_dictionary(p, op);
    for (int r = 0; r < 2; r++) {
        parameters list = {.names = names};
        for (int i = 0; i < op->operands.count; i++)
            POD_PUSH(p->arena, &list.values, new_value(p, op->operands.items[i]->type));
        pod_expect(p->in, r == 0 ? "cond" : "do");
        parse_region(p, op, list);
    }
}

/* manual = operands attribute* parameters region dictionary? signature */
static void parse_manual(pod_parser *p, pod_mlir_op *op)
{
    parameters list = {0};
    parse_operands(p, op);
    while (!pod_sees(p->in, "("))
        add_attribute(p, op, pod_parse_attribute(p));
    parse_parameters(p, &list);
    parse_region(p, op, list);
    parse_op_dictionary(p, op);
    parse_signature(p, op, 0);
}

static void parse_symbol(pod_parser *p, pod_mlir_op *op)
{
    pod_attribute *name = pod_new_attribute(p->arena, POD_ATTRIBUTE_STRING, "sym_name", p->in->at);
    if (*name->at != '@')
        pod_refuse_token(p->in, "a name such as @main");
    name->text = pod_scan_word(p->in) + 1;
    POD_PUSH(p->arena, &op->attributes, name);
}

/* function = word? symbol parameters ("->" (type | "(" (type dictionary?),* ")"))?
 *            ("attributes" dictionary)? region */
static void parse_function(pod_parser *p, pod_mlir_op *op)
{
    pod_scanner *in = p->in;
    parameters list = {0};
    pod_mlir_types types = {0};
    if (*in->at != '@')
        pod_scan_word(in);
    parse_symbol(p, op);
    POD_PUSH(p->arena, &op->attributes, parse_parameters(p, &list));
    pod_attribute *results = pod_new_attribute(p->arena, POD_ATTRIBUTE_LIST, "res_attrs", in->at);
    POD_PUSH(p->arena, &op->attributes, results);
    if (pod_accept(in, "->")) {
        if (!pod_accept(in, "("))
            types = parse_types(p);
        else
            while (pod_next_item(in, types.count, ")")) {
                POD_PUSH(p->arena, &types, pod_parse_type(p));
                POD_PUSH(p->arena, &results->items, parse_dictionary(p));
            }
    }
    parse_keyword_dictionary(p, op);
    parse_region(p, op, list);
    check_types(p, results->at, &op->regions.items[0]->results, &types);
}

/* mesh = symbol "=" attribute dictionary? */
static void parse_mesh(pod_parser *p, pod_mlir_op *op)
{
    parse_symbol(p, op);
    pod_expect(p->in, "=");
    pod_attribute *mesh = pod_parse_attribute(p);
    mesh->key = "mesh";
    add_attribute(p, op, mesh);
    parse_op_dictionary(p, op);
}

/* module = symbol? ("attributes" dictionary)? region */
static void parse_module(pod_parser *p, pod_mlir_op *op)
{
    if (*p->in->at == '@')
        parse_symbol(p, op);
    parse_keyword_dictionary(p, op);
    parse_region(p, op, (parameters){0});
}

static void parse_pretty(pod_parser *p, pod_mlir_op *op, int result_count)
{
    switch (op->form->syntax) {
    case POD_SYNTAX_PLAIN:
        parse_plain(p, op, result_count);
        break;
    case POD_SYNTAX_REDUCE:
        parse_reduce(p, op, result_count);
        break;
    case POD_SYNTAX_WHILE:
        parse_while(p, op);
        break;
    case POD_SYNTAX_MANUAL:
        parse_manual(p, op);
        break;
    case POD_SYNTAX_RETURN:
        if (*p->in->at == '%')
            parse_plain(p, op, 0);
        break;
    case POD_SYNTAX_FUNCTION:
        parse_function(p, op);
        break;
    case POD_SYNTAX_MESH:
        parse_mesh(p, op);
        break;
    case POD_SYNTAX_MODULE:
        parse_module(p, op);
        break;
    }
}

static int line_here(pod_parser *p)
{
    for (const char *end; (end = memchr(p->counted_to, '\n', (size_t)(p->in->at - p->counted_to)));
         p->line++)
        p->counted_to = end + 1;
    p->counted_to = p->in->at;
    return p->line;
}

static void resolve_custom_call(pod_parser *p, pod_mlir_op *op)
{
    const pod_attribute *target = pod_find_attribute(&op->attributes, "call_target_name");
    if (!target)
        pod_refuse(p->in, op->at, "this custom call has no target");
    const char *name = target->text + (*target->text == '@');
    op->form = find_form(p, pod_format(p->arena, "@%s", name), target->at);
}

/* op = ((name (":" count)?),+ "=")? (string generic | word pretty) location? */
static pod_mlir_op *parse_op(pod_parser *p)
{
    pod_scanner *in = p->in;
    declared_names names = {0};
    int64_t result_count = 0;
    if (*in->at == '%')
        for (int i = 0; pod_next_item(in, i, "="); i++) {
            declared_name name = parse_name(p);
            if (pod_accept(in, ":"))
                name.count = (int)pod_scan_integer(in, 1, INT32_MAX - result_count - 1);
            result_count += name.count;
            POD_PUSH(p->arena, &names, name);
        }

    pod_mlir_op *op = POD_NEW(p->arena, pod_mlir_op, 1);
    *op = (pod_mlir_op){.at = in->at, .line = line_here(p)};
    bool is_generic = *op->at == '"';
    if (!is_generic && (*op->at < 'a' || *op->at > 'z'))
        pod_refuse_token(in, "an op");
    op->form = find_form(p, is_generic ? pod_scan_string(in) : pod_scan_word(in), op->at);
    if (is_generic)
        parse_generic(p, op);
    else
        parse_pretty(p, op, (int)result_count);
    op->location = pod_parse_location(p);
    if (strcmp(op->form->name, "stablehlo.custom_call") == 0)
        resolve_custom_call(p, op);

    if (names.count > 0 && op->results.count != result_count)
        pod_refuse(in, op->at, "%d results are named, but %d have types", (int)result_count,
                   op->results.count);
    bind_names(p, &names, op->results.items);
    return op;
}

/* resources = (word ":" (string | "{" resources "}")),*
 * Keeps where each string begins. */
static void parse_resources(pod_parser *p, const char *closing)
{
    pod_scanner *in = p->in;
    pod_descend(in);
    for (int i = 0; pod_next_item(in, i, closing); i++) {
        const char *name = *in->at == '"' ? pod_scan_string(in) : pod_scan_word(in);
        pod_expect(in, ":");
        if (pod_accept(in, "{")) {
            parse_resources(p, "}");
        } else {
            *pod_meaning(p->arena, &p->module->resources, name) = (void *)in->at;
            pod_scan_string(in);
        }
    }
    pod_ascend(in);
}

/* file = (location-alias | op | "{-#" resources "#-}")*
 * Functions that stand in no module make one. */
pod_module *pod_parse_module(pod_scanner *in)
{
    pod_module *module = POD_NEW(in->arena, pod_module, 1);
    pod_parser p = {
        .in = in, .arena = in->arena, .module = module, .counted_to = in->text, .line = 1};
    pod_mlir_block *top = POD_NEW(p.arena, pod_mlir_block, 1);
    for (pod_scan_from(in, in->text); *in->at;)
        if (*in->at == '#')
            pod_parse_location_alias(&p);
        else if (pod_accept(in, "{-#"))
            parse_resources(&p, "#-}");
        else
            POD_PUSH(p.arena, &top->ops, parse_op(&p));

    pod_mlir_op *first = top->ops.count == 1 ? top->ops.items[0] : NULL;
    if (first && first->form->syntax == POD_SYNTAX_MODULE && first->regions.count == 1) {
        module->op = first;
    } else {
        module->op = POD_NEW(p.arena, pod_mlir_op, 1);
        module->op->at = in->text;
        POD_PUSH(p.arena, &module->op->regions, top);
    }
    return module;
}
