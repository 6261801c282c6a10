#include "chip/cuda/emitter/builder.h"

#include "chip/cuda/scalar.h"

#include <inttypes.h>
#include <stdlib.h>

pod_cuda_builder pod_cuda_begin_kernel(pod_cuda_planner *p)
{
    pod_arena *arena = pod_arena_child(p->arena);
    return (pod_cuda_builder){.p = p, .arena = arena, .text = {.arena = arena}};
}

pod_cuda_call *pod_cuda_end_kernel(pod_cuda_builder *k, const char *stem, const char *header,
                                   int threads, int64_t blocks)
{
    pod_strings parameters = {0};
    pod_cuda_array *arrays = POD_NEW(k->arena, pod_cuda_array, k->parameters.count);
    for (int i = 0; i < k->parameters.count; i++) {
        const pod_cuda_parameter *parameter = &k->parameters.items[i];
        arrays[i].buffer = parameter->buffer;
        POD_PUSH(k->arena, &parameters,
                 pod_format(k->arena, "%s%s *%s%s", parameter->is_written ? "" : "const ",
                            parameter->ctype, k->may_alias ? "" : "__restrict__ ",
                            parameter->name));
    }
    k->is_wide |= blocks * threads > INT32_MAX;
    int index_bits = k->is_wide ? 64 : 32;
    pod_cuda_kernel kernel = {
        .stem = stem,
        .header = header,
        .parameters = pod_join(k->p->arena, &parameters, ",\n    "),
        .body = pod_format(k->p->arena,
                           "    typedef uint%d_t index_t;\n    typedef int%d_t offset_t;\n%s",
                           index_bits, index_bits, pod_cuda_body(&k->text)),
        .threads = threads};
    pod_cuda_call *call = pod_cuda_add_call(k->p, kernel, blocks, arrays, k->parameters.count);
    pod_arena_destroy(k->arena);
    return call;
}

const char *pod_cuda_pointer(pod_cuda_builder *k, int buffer, const char *ctype, bool is_written)
{
    for (int i = 0; i < k->parameters.count; i++) {
        pod_cuda_parameter *parameter = &k->parameters.items[i];
        if (parameter->buffer == buffer) {
            parameter->is_written |= is_written;
            return parameter->name;
        }
    }
    const char *name = pod_format(k->arena, "%s%d", is_written ? "out" : "in", k->parameters.count);
    POD_PUSH(k->arena, &k->parameters, (pod_cuda_parameter){buffer, ctype, name, is_written});
    return name;
}

void pod_cuda_number_threads(pod_cuda_builder *k, int64_t threads)
{
    pod_cuda_line(&k->text,
                  "const index_t thread = blockIdx.x * index_t(blockDim.x) + threadIdx.x;");
    pod_cuda_line(&k->text, "if (thread >= %" PRId64 ") return;", threads);
}

void pod_cuda_open_scope(pod_cuda_builder *k, int lanes)
{
    k->scope = (pod_cuda_scope){.lanes = lanes, .atoms = {.arena = k->arena}};
    k->scope.lane = pod_index_variable(&k->scope.atoms, "lane", lanes, true);
}

static void add_lines(pod_cuda_builder *k, const pod_strings *lines)
{
    pod_cuda_line(&k->text, "%s", pod_join(k->arena, lines, "\n"));
}

void pod_cuda_close_scope(pod_cuda_builder *k)
{
    add_lines(k, &k->scope.shared);
    if (k->scope.lanes > 1)
        pod_cuda_line(&k->text, "POD_UNROLL\nfor (index_t lane = 0; lane < %d; lane++) {",
                      k->scope.lanes);
    add_lines(k, &k->scope.per_lane);
    if (k->scope.lanes > 1)
        pod_cuda_line(&k->text, "}");
    add_lines(k, &k->scope.stores);
}

pod_index pod_cuda_variable(pod_cuda_builder *k, const char *name, int64_t count)
{
    k->is_wide |= count > INT32_MAX;
    return pod_index_variable(&k->scope.atoms, name, count, false);
}

pod_index pod_cuda_with_lane(pod_cuda_builder *k, pod_index vector)
{
    return pod_index_add(&k->scope.atoms, k->scope.lane, k->scope.lanes, vector);
}

static const char *name_of(pod_cuda_builder *k, pod_atom *atom)
{
    if (!atom->name) {
        const char *dividend = pod_cuda_index_text(k, atom->dividend);
        const char *text =
            pod_format(k->arena, strchr(dividend, ' ') ? "(%s) %c %" PRId64 : "%s %c %" PRId64,
                       dividend, atom->quotient ? '%' : '/', atom->divisor);
        atom->name =
            pod_cuda_define(k, "index_t", (pod_cuda_term){text, atom->is_per_lane}, NULL).text;
    }
    return atom->name;
}

static const char *signed_part(pod_arena *arena, const char *before, int64_t number,
                               const char *text)
{
    const char *sign = number < 0 ? " - " : " + ";
    return pod_format(arena, "%s%s%s", before, *before ? sign : number < 0 ? "-" : "", text);
}

const char *pod_cuda_index_text(pod_cuda_builder *k, pod_index index)
{
    k->is_wide |= pod_index_least(index) < -INT32_MAX || pod_index_most(index) > INT32_MAX;
    const char *text = "";
    for (const pod_index_term *term = index.terms; term && term < index.terms + index.count;
         term++) {
        const char *name = name_of(k, term->atom);
        int64_t size = llabs(term->factor);
        text = signed_part(k->arena, text, term->factor,
                           size == 1 ? name : pod_format(k->arena, "%" PRId64 " * %s", size, name));
    }
    if (index.constant == 0 && index.count > 0)
        return text;
    return signed_part(k->arena, text, index.constant,
                       pod_format(k->arena, "%lld", llabs(index.constant)));
}

pod_cuda_term pod_cuda_define(pod_cuda_builder *k, const char *ctype, pod_cuda_term expression,
                              const char *comment)
{
    void **slot = pod_name_slot(k->arena, &k->scope.expressions,
                                pod_format(k->arena, "%s=%s", ctype, expression.text));
    if (!*slot) {
        char *name = pod_format(k->arena, "%c%d", strcmp(ctype, "index_t") == 0 ? 'i' : 'v',
                                k->name_count++);
        pod_strings *part = expression.is_per_lane ? &k->scope.per_lane : &k->scope.shared;
        POD_PUSH(k->arena, part,
                 pod_format(k->arena, "const %s %s = %s;%s%s", ctype, name, expression.text,
                            comment ? " // " : "", comment ? comment : ""));
        *slot = name;
    }
    return (pod_cuda_term){*slot, expression.is_per_lane};
}

pod_index pod_cuda_define_index(pod_cuda_builder *k, pod_cuda_term expression, int64_t count)
{
    if (count <= 1)
        return pod_index_constant(0);
    k->is_wide |= count > INT32_MAX;
    return pod_index_variable(&k->scope.atoms, pod_cuda_define(k, "index_t", expression, NULL).text,
                              count, expression.is_per_lane);
}

void pod_cuda_in_each_lane(pod_cuda_builder *k, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *line = pod_vformat(k->arena, format, args);
    va_end(args);
    POD_PUSH(k->arena, &k->scope.per_lane, line);
}

void pod_cuda_require(pod_cuda_builder *k, pod_cuda_term *condition, pod_cuda_term holds)
{
    condition->text = condition->text
                          ? pod_format(k->arena, "%s && %s", condition->text, holds.text)
                          : holds.text;
    condition->is_per_lane |= holds.is_per_lane;
}

pod_index pod_cuda_confine(pod_cuda_builder *k, pod_index index, int64_t count,
                           pod_cuda_term *condition)
{
    if (pod_index_least(index) >= 0 && pod_index_most(index) < count)
        return index;
    /* If the lanes are all inside or all outside, they stay a vector. */
    int unit = k->scope.lanes;
    pod_index vector, within;
    if (count % unit != 0 || !pod_index_split(&k->scope.atoms, index, unit, &vector, &within)) {
        unit = 1;
        vector = index;
        within = pod_index_constant(0);
    }
    k->is_wide |= count > INT32_MAX;
    pod_cuda_term at = pod_cuda_define(
        k, "index_t",
        (pod_cuda_term){pod_cuda_index_text(k, vector), pod_index_is_per_lane(vector)}, NULL);
    pod_cuda_term inside = {pod_format(k->arena, "%s < %" PRId64, at.text, count / unit),
                            at.is_per_lane};
    pod_cuda_require(k, condition, inside);
    at.text = pod_format(k->arena, "%s ? %s : 0", inside.text, at.text);
    return pod_index_add(&k->scope.atoms, within, unit, pod_cuda_define_index(k, at, count / unit));
}

/* A subscript is signed, because NVRTC may widen a sum before it adds the constant term. An
 * unsigned sum that had wrapped below 0 would then point far outside the array. */
static const char *subscript(pod_cuda_builder *k, pod_index index)
{
    const char *text = pod_cuda_index_text(k, index);
    return index.count ? pod_format(k->arena, "offset_t(%s)", text) : text;
}

/* Where the lanes begin, if they lie side by side and are aligned. Otherwise NULL. */
static const char *vector_start(pod_cuda_builder *k, pod_index index)
{
    pod_index start = pod_index_add(&k->scope.atoms, index, -1, k->scope.lane), vector, rest;
    bool is_vector = k->scope.lanes > 1 && !pod_index_is_per_lane(start) &&
                     pod_index_split(&k->scope.atoms, start, k->scope.lanes, &vector, &rest) &&
                     pod_index_most(rest) == 0;
    return is_vector ? subscript(k, start) : NULL;
}

pod_cuda_term pod_cuda_load_element(pod_cuda_builder *k, pod_cuda_access access)
{
    POD_PUSH(k->arena, &k->scope.loads, access);
    const char *ctype = pod_cuda_ctype(access.dtype), *start = vector_start(k, access.index);
    const char *pointer = pod_cuda_pointer(k, access.buffer, ctype, false);
    if (!start)
        return pod_cuda_define(
            k, ctype,
            (pod_cuda_term){pod_format(k->arena, "%s[%s]", pointer, subscript(k, access.index)),
                            pod_index_is_per_lane(access.index)},
            NULL);
    pod_cuda_term vector = {
        pod_format(k->arena, "pod_load_vector<%d>(&%s[%s])", k->scope.lanes, pointer, start),
        false};
    return (pod_cuda_term){
        pod_format(k->arena, "%s.at[lane]", pod_cuda_define(k, "auto", vector, NULL).text), true};
}

void pod_cuda_store_element(pod_cuda_builder *k, pod_cuda_access access, const char *element)
{
    const char *ctype = pod_cuda_ctype(access.dtype), *start = vector_start(k, access.index);
    const char *pointer = pod_cuda_pointer(k, access.buffer, ctype, true);
    if (!start) {
        pod_cuda_in_each_lane(k, "%s[%s] = %s;", pointer, subscript(k, access.index), element);
        return;
    }
    int name = k->name_count++;
    POD_PUSH(k->arena, &k->scope.shared,
             pod_format(k->arena, "pod_vector<%s, %d> v%d;", ctype, k->scope.lanes, name));
    pod_cuda_in_each_lane(k, "v%d.at[lane] = %s;", name, element);
    POD_PUSH(k->arena, &k->scope.stores,
             pod_format(k->arena, "pod_store_vector(&%s[%s], v%d);", pointer, start, name));
}
