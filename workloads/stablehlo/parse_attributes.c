/* The grammar of types, attributes and locations. */
#include "program/verify.h"
#include "workloads/stablehlo/parser.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static const struct {
    const char *name;
    pod_dtype dtype;
} element_types[] = {
    {"f32", POD_F32},
    {"bf16", POD_BF16},
    {"i32", POD_I32},
    {"i1", POD_BOOL},
    {"f16", POD_F16},
    {"f64", POD_F64},
    {"i8", POD_I8},
    {"i16", POD_I16},
    {"i64", POD_I64},
    {"index", POD_I64},
    {"ui8", POD_U8},
    {"ui16", POD_U16},
    {"ui32", POD_U32},
    {"ui64", POD_U64},
    {"f8E5M2", POD_F8E5M2},
    {"f8E4M3FN", POD_F8E4M3FN},
    {"complex<f32>", POD_C64},
    {"f8E4M3B11FNUZ", POD_F8E4M3B11FNUZ},
    {"complex<f64>", POD_C128},
};

static pod_dtype parse_element_type(pod_scanner *in)
{
    for (int i = 0; i < POD_COUNT(element_types); i++)
        if (pod_accept(in, element_types[i].name))
            return element_types[i].dtype;
    const char *at = in->at;
    if (!isalpha((unsigned char)*at) && *at != '!')
        pod_refuse_token(in, "a size or an element type");
    pod_refuse(in, at, "the element type '%.40s' is not supported", pod_scan_word(in));
}

/* tensor = "tensor" "<" ((size | "?") "x")* element-type ">" */
static pod_type parse_tensor_type(pod_parser *p)
{
    pod_scanner *in = p->in;
    const char *at = in->at;
    pod_type type = {0};
    pod_expect(in, "tensor");
    pod_expect(in, "<");
    while (isdigit((unsigned char)*in->at) || *in->at == '?') {
        if (type.rank == POD_MAX_RANK)
            pod_refuse(in, at, "an array can have at most %d dimensions", POD_MAX_RANK);
        bool is_symbolic = pod_accept(in, "?");
        p->module->computes_shapes |= is_symbolic;
        type.dims[type.rank++] =
            is_symbolic ? POD_UNKNOWN_SIZE : pod_scan_integer(in, 0, INT64_MAX);
        if (*in->at != 'x')
            pod_refuse_token(in, "'x'");
        pod_scan_from(in, in->at + 1);
    }
    type.dtype = parse_element_type(in);
    pod_expect(in, ">");
    if (pod_type_check(&type, in->err) != POD_OK)
        pod_refuse(in, at, "%s", pod_format(p->arena, "%s", in->err->message));
    return type;
}

static bool sees_type(const pod_scanner *in)
{
    return pod_sees(in, "tensor<") || pod_sees(in, "tuple<") || pod_sees(in, "!stablehlo.token");
}

/* type = tensor | "tuple" "<" type,* ">" | "!stablehlo.token" */
const pod_mlir_type *pod_parse_type(pod_parser *p)
{
    pod_mlir_type *type = POD_NEW(p->arena, pod_mlir_type, 1);
    if (!sees_type(p->in))
        pod_refuse_token(p->in, "a tensor, tuple or token type");
    type->is_tuple = !pod_sees(p->in, "tensor");
    if (!type->is_tuple) {
        type->tensor = parse_tensor_type(p);
        type->tensor_count = 1;
    } else if (!pod_accept(p->in, "!stablehlo.token")) {
        pod_expect(p->in, "tuple<");
        pod_descend(p->in);
        for (int i = 0; pod_next_item(p->in, i, ">"); i++) {
            POD_PUSH(p->arena, &type->elements, pod_parse_type(p));
            type->tensor_count += type->elements.items[i]->tensor_count;
        }
        pod_ascend(p->in);
    }
    return type;
}

pod_attribute *pod_new_attribute(pod_arena *arena, pod_attribute_kind kind, const char *key,
                                 const char *at)
{
    pod_attribute *attribute = POD_NEW(arena, pod_attribute, 1);
    *attribute = (pod_attribute){.kind = kind, .at = at, .key = key, .text = ""};
    return attribute;
}

pod_attribute *pod_find_attribute(const pod_attributes *attributes, const char *key)
{
    for (int i = 0; i < attributes->count; i++) {
        pod_attribute *attribute = attributes->items[i];
        bool is_flag = !*attribute->key && attribute->kind == POD_ATTRIBUTE_WORD;
        if (strcmp(is_flag ? attribute->text : attribute->key, key) == 0) {
            attribute->is_used = true;
            return attribute;
        }
    }
    return NULL;
}

static bool sees_number(const pod_scanner *in)
{
    return isdigit((unsigned char)in->at[*in->at == '-']);
}

static pod_attribute *parse_number(pod_parser *p)
{
    const char *at = p->in->at;
    if (!sees_number(p->in))
        pod_refuse_token(p->in, "a number");
    pod_attribute *number = pod_new_attribute(p->arena, POD_ATTRIBUTE_INTEGER, "", at);
    char *end;
    errno = 0;
    number->integer = strtoll(at, &end, at[0] == '0' && at[1] == 'x' ? 16 : 10);
    if (errno || *end == '.' || *end == 'e' || *end == 'E') {
        number->kind = POD_ATTRIBUTE_REAL;
        number->real = strtod(at, &end);
    }
    pod_scan_from(p->in, end);
    return number;
}

/* Within brackets, a colon can follow a number or a string:
 *     suffix = ":" word | (":" number)+ | ":" "(" number ")" number
 * These are a type, the rest of a slice's range, and a sub-axis. */
static void parse_suffix(pod_parser *p, pod_attribute *item)
{
    if (pod_accept(p->in, "(")) {
        POD_PUSH(p->arena, &item->items, parse_number(p));
        pod_expect(p->in, ")");
        POD_PUSH(p->arena, &item->items, parse_number(p));
    } else if (sees_number(p->in)) {
        pod_attribute *first = pod_arena_copy(p->arena, item, 1, sizeof *item);
        *item = *pod_new_attribute(p->arena, POD_ATTRIBUTE_LIST, first->key, first->at);
        POD_PUSH(p->arena, &item->items, first);
        do
            POD_PUSH(p->arena, &item->items, parse_number(p));
        while (pod_accept(p->in, ":"));
    } else
        pod_scan_word(p->in);
}

/* list = opening (attribute suffix? ","?)* closing */
static void parse_items(pod_parser *p, pod_attribute *list, const char *closing)
{
    list->kind = POD_ATTRIBUTE_LIST;
    pod_descend(p->in);
    while (!pod_accept(p->in, closing)) {
        pod_attribute *item = pod_parse_attribute(p);
        if (pod_accept(p->in, ":"))
            parse_suffix(p, item);
        POD_PUSH(p->arena, &list->items, item);
        pod_accept(p->in, ",");
    }
    pod_ascend(p->in);
}

/* literal = ("dense" | "dense_resource") "<" ... ">" ":" tensor
 * The type says how to read the elements, so they wait. */
static void parse_literal(pod_parser *p, pod_attribute *literal)
{
    const char *end = strchr(p->in->at, '>');
    if (!end)
        pod_refuse(p->in, literal->at, "this literal has no closing '>'; was the file cut short?");
    pod_scan_from(p->in, end + 1);
    pod_expect(p->in, ":");
    literal->kind = POD_ATTRIBUTE_LITERAL;
    literal->type = pod_parse_type(p);
}

/* term = number | string | type | literal | list | "array" "<" word ":" ... ">" | word list? */
static pod_attribute *parse_term(pod_parser *p)
{
    static const char *const brackets[][2] = {{"[", "]"}, {"{", "}"}, {"<", ">"}, {"(", ")"}};
    pod_scanner *in = p->in;
    if (sees_number(in))
        return parse_number(p);
    pod_attribute *term = pod_new_attribute(p->arena, POD_ATTRIBUTE_WORD, "", in->at);
    for (int i = 0; i < POD_COUNT(brackets); i++)
        if (pod_accept(in, brackets[i][0])) {
            parse_items(p, term, brackets[i][1]);
            return term;
        }
    if (*in->at == '"') {
        term->kind = POD_ATTRIBUTE_STRING;
        term->text = pod_scan_string(in);
    } else if (sees_type(in)) {
        term->kind = POD_ATTRIBUTE_TYPE;
        term->type = pod_parse_type(p);
    } else if (pod_sees(in, "dense<") || pod_sees(in, "dense_resource<")) {
        parse_literal(p, term);
    } else if (pod_accept(in, "array<")) {
        pod_scan_word(in);
        pod_accept(in, ":");
        parse_items(p, term, ">");
    } else if (pod_accept(in, "?")) {
        term->text = "?";
    } else {
        if (!isalpha((unsigned char)*in->at) && (!*in->at || !strchr("_@#", *in->at)))
            pod_refuse_token(in, "an attribute");
        term->text = pod_scan_word(in);
        if (pod_accept(in, "<"))
            parse_items(p, term, ">");
    }
    return term;
}

/* value = term | list (("x" | "->") term)+ */
static pod_attribute *parse_value(pod_parser *p)
{
    pod_attribute *first = parse_term(p);
    if (first->kind != POD_ATTRIBUTE_LIST || !(pod_sees(p->in, "x") || pod_sees(p->in, "->")))
        return first;
    pod_attribute *chain = pod_new_attribute(p->arena, POD_ATTRIBUTE_LIST, "", first->at);
    POD_PUSH(p->arena, &chain->items, first);
    while (pod_accept(p->in, "x") || pod_accept(p->in, "->"))
        POD_PUSH(p->arena, &chain->items, parse_term(p));
    return chain;
}

/* attribute = ((word | string) "=")? value */
pod_attribute *pod_parse_attribute(pod_parser *p)
{
    pod_attribute *first = parse_value(p);
    bool can_be_key = first->kind == POD_ATTRIBUTE_WORD || first->kind == POD_ATTRIBUTE_STRING;
    if (!can_be_key || !pod_accept(p->in, "="))
        return first;
    pod_attribute *value = parse_value(p);
    value->key = first->text;
    return value;
}

static pod_mlir_location *location_alias(pod_parser *p)
{
    void **meaning = pod_meaning(p->arena, &p->locations, pod_scan_word(p->in));
    if (!*meaning)
        *meaning = POD_NEW(p->arena, pod_mlir_location, 1);
    return *meaning;
}

/* The user's own code says more than a library's, and an inner frame more than an outer one. */
static pod_mlir_location better_location(pod_mlir_location inner, pod_mlir_location outer)
{
    return !inner.place || (inner.is_in_library && outer.place && !outer.is_in_library) ? outer
                                                                                        : inner;
}

/* file-place = string ":" line (":" column)? ("to" line? ":" column)? */
static pod_mlir_location parse_file_place(pod_parser *p, const char *path)
{
    pod_scanner *in = p->in;
    int line = (int)pod_scan_integer(in, 0, INT32_MAX);
    int column = pod_accept(in, ":") ? (int)pod_scan_integer(in, 0, INT32_MAX) : 0;
    if (pod_accept(in, "to")) {
        if (!pod_sees(in, ":"))
            pod_scan_integer(in, 0, INT32_MAX);
        pod_expect(in, ":");
        pod_scan_integer(in, 0, INT32_MAX);
    }
    const char *slash = strrchr(path, '/');
    return (pod_mlir_location){
        .place = pod_format(p->arena, "%.200s:%d:%d", slash ? slash + 1 : path, line, column),
        .is_in_library = strstr(path, "/site-packages/") || strstr(path, "/dist-packages/")};
}

/* place = "unknown" | alias | file-place | string ("(" place ")")?
 *       | "callsite" "(" place "at" place ")" | "fused" list? "[" place,* "]" */
static pod_mlir_location parse_place(pod_parser *p)
{
    pod_scanner *in = p->in;
    pod_mlir_location location = {0};
    pod_descend(in);
    if (*in->at == '#') {
        location = *location_alias(p);
    } else if (pod_accept(in, "callsite(")) {
        location = parse_place(p);
        pod_expect(in, "at");
        location = better_location(location, parse_place(p));
        pod_expect(in, ")");
    } else if (pod_accept(in, "fused")) {
        if (pod_sees(in, "<"))
            parse_term(p);
        pod_expect(in, "[");
        for (int i = 0; pod_next_item(in, i, "]"); i++)
            location = better_location(location, parse_place(p));
    } else if (!pod_accept(in, "unknown")) {
        const char *name = pod_scan_string(in);
        if (pod_accept(in, ":")) {
            location = parse_file_place(p, name);
        } else {
            if (pod_accept(in, "(")) {
                location = parse_place(p);
                pod_expect(in, ")");
            }
            location.name = name;
        }
    }
    pod_ascend(in);
    return location;
}

/* location = "loc" "(" place ")" */
const pod_mlir_location *pod_parse_location(pod_parser *p)
{
    if (!pod_accept(p->in, "loc("))
        return NULL;
    pod_mlir_location *location;
    if (*p->in->at == '#') {
        location = location_alias(p);
    } else {
        location = POD_NEW(p->arena, pod_mlir_location, 1);
        *location = parse_place(p);
    }
    pod_expect(p->in, ")");
    return location;
}

/* location-alias = alias "=" location */
void pod_parse_location_alias(pod_parser *p)
{
    pod_mlir_location *alias = location_alias(p);
    pod_expect(p->in, "=");
    const pod_mlir_location *location = pod_parse_location(p);
    if (!location)
        pod_refuse_token(p->in, "a location, since only locations can have aliases");
    *alias = *location;
}
