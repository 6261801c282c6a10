/* sort. Only the operands that the comparator reads are sorted, and the others follow them. */
#include "chip/cuda/lowerings.h"
#include "chip/cuda/region.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/sorting.h"

#include <inttypes.h>

static bool lists_either(const pod_values *values, pod_value *const *pair)
{
    for (int i = 0; i < values->count; i++)
        if (values->items[i] == pair[0] || values->items[i] == pair[1])
            return true;
    return false;
}

static bool is_key(const pod_block *comparator, int operand)
{
    pod_value *const *pair = &comparator->arguments.items[2 * (size_t)operand];
    bool is_read = lists_either(&comparator->results, pair);
    for (int i = 0; i < comparator->ops.count; i++)
        is_read |= lists_either(&comparator->ops.items[i]->operands, pair);
    return is_read;
}

/* Gives the text that loads the keys of the item at index `at`. */
static const char *define_order(pod_cuda_planner *p, const pod_op *op, pod_cuda_sorting *s)
{
    const pod_block *comparator = op->regions.items[0];
    POD_LIST(pod_dtype) keys = {0};
    pod_strings arguments = {0}, loads = {0};
    for (int k = 0; k < op->operands.count; k++) {
        pod_dtype dtype = pod_operand_type(op, k)->dtype;
        if (!is_key(comparator, k)) {
            POD_PUSH(p->arena, &arguments, "{}, {}");
            continue;
        }
        POD_PUSH(p->arena, &arguments,
                 pod_format(p->arena, "a.key%d, b.key%d", keys.count, keys.count));
        POD_PUSH(p->arena, &loads, pod_format(p->arena, ", in%d[at]", k));
        POD_PUSH(p->arena, &keys, dtype);
    }
    pod_cuda_define_item(s, keys.items, keys.count, s->length);
    pod_cuda_define_region(p, &s->order, comparator, "compare");
    pod_cuda_line(&s->order,
                  "const auto less = [=](item a, item b) -> bool {\nreturn compare(%s);\n};",
                  pod_join(p->arena, &arguments, ", "));
    return pod_join(p->arena, &loads, "");
}

void pod_cuda_lower_sort(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                         const pod_cuda_array *results)
{
    int count = op->operands.count;
    int64_t strides[POD_MAX_RANK], length = results->type.dims[op->dim];
    pod_type_strides(&results->type, strides);
    int64_t inner = strides[op->dim];
    pod_cuda_sorting s = {.stem = "sort",
                          .signature.p = p,
                          .order.arena = p->arena,
                          .access.arena = p->arena,
                          .rows = pod_type_elements(&results->type) / length,
                          .length = length};
    pod_cuda_writes(&s.signature, "out", results, count);
    pod_cuda_reads(&s.signature, "in", operands, count);
    const char *loads = define_order(p, op, &s);
    pod_cuda_line(&s.access,
                  "const auto index = [](int64_t row, int64_t place) {\n"
                  "return (row / %" PRId64 " * %" PRId64 " + place) * %" PRId64 " + row %% %" PRId64
                  ";\n};\n"
                  "const auto load = [=](int64_t row, int64_t place) {\n"
                  "const int64_t at = index(row, place);\n"
                  "return item{(decltype(item::origin))place%s};\n};\n"
                  "const auto store = [=](int64_t row, int64_t place, item sorted) {",
                  inner, length, inner, inner, loads);
    for (int k = 0, key = 0; k < count; k++)
        pod_cuda_line(&s.access, "out%d[index(row, place)] = %s;", k,
                      is_key(op->regions.items[0], k)
                          ? pod_format(p->arena, "sorted.key%d", key++)
                          : pod_format(p->arena, "in%d[index(row, sorted.origin)]", k));
    pod_cuda_line(&s.access, "};");
    pod_cuda_sort_rows(&s);
}
