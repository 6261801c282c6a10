#include "program/fusion.h"

#include <stdlib.h>

static int by_id(const void *a, const void *b)
{
    return (*(const pod_value *const *)a)->id - (*(const pod_value *const *)b)->id;
}

void pod_sort_frees(pod_fusion *fusion)
{
    if (fusion->frees.count > 1)
        qsort(fusion->frees.items, fusion->frees.count, sizeof(pod_value *), by_id);
}

bool pod_is_last_use(const pod_fusion *fusion, const pod_value *value)
{
    return fusion->frees.count > 0 &&
           bsearch(&value, fusion->frees.items, fusion->frees.count, sizeof(pod_value *), by_id);
}

bool pod_is_bitcast(const pod_op *op)
{
    if (op->code != POD_OP_TRANSPOSE && op->code != POD_OP_BROADCAST_IN_DIM)
        return op->code == POD_OP_RESHAPE;
    /* Layout assignment has put a copy before or after any such op that would move elements. */
    const pod_value *result = op->results.items[0];
    return pod_layout_is_set(result->layout) &&
           pod_type_elements(&result->type) == pod_type_elements(pod_operand_type(op, 0));
}

bool pod_only_bitcasts(const pod_fusion *fusion)
{
    for (int i = 0; i < fusion->ops.count; i++)
        if (!pod_is_bitcast(fusion->ops.items[i]))
            return false;
    return true;
}

const pod_op *pod_chief_op(const pod_fusion *fusion)
{
    int last = fusion->ops.count - 1;
    while (last > 0 && pod_is_bitcast(fusion->ops.items[last]))
        last--;
    for (int i = 0; i < fusion->ops.count; i++)
        if (fusion->ops.items[i]->code == POD_OP_REDUCE ||
            fusion->ops.items[i]->code == POD_OP_COPY ||
            fusion->ops.items[i]->code == POD_OP_REDUCE_WINDOW)
            last = i;
    return fusion->matmul ? fusion->matmul : fusion->ops.items[last];
}

static const char *label_of(pod_arena *arena, const pod_value *value)
{
    const char *name = value->name ? value->name : value->op ? pod_op_name(value->op) : "argument";
    return pod_format(arena, "%s:%s", name, pod_type_format(arena, &value->type));
}

static void add_lines(pod_arena *arena, const pod_fusions *fusions, bool shows_liveness, int indent,
                      pod_strings *lines)
{
    static const char *const shifts[] = {[POD_OWN_TRIP] = "",
                                         [POD_TRIP_EARLY] = "; a trip early",
                                         [POD_TRIP_LATE] = "; a trip late"};
    for (int n = 0; n < fusions->list.count; n++) {
        const pod_fusion *fusion = &fusions->list.items[n];
        pod_strings ops = {0}, reads = {0}, writes = {0}, frees = {0};
        for (int i = 0; i < fusion->ops.count; i++)
            POD_PUSH(arena, &ops, pod_op_name(fusion->ops.items[i]));
        for (int i = 0; i < fusion->reads.count; i++)
            POD_PUSH(arena, &reads, label_of(arena, fusion->reads.items[i].value));
        for (int i = 0; i < fusion->writes.count; i++)
            POD_PUSH(arena, &writes, label_of(arena, fusion->writes.items[i]));
        for (int i = 0; shows_liveness && i < fusion->frees.count; i++)
            POD_PUSH(arena, &frees, label_of(arena, fusion->frees.items[i]));
        POD_PUSH(arena, lines,
                 pod_format(arena, "%*s%s(%s) -> %s%s%s%s\n", indent, "",
                            pod_join(arena, &ops, "+"), pod_join(arena, &reads, ", "),
                            pod_join(arena, &writes, ", "),
                            fusion->joins_previous ? "; combined with the one above"
                                                   : shifts[fusion->trip_shift],
                            frees.count ? "; frees " : "", pod_join(arena, &frees, ", ")));
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++) {
            POD_PUSH(arena, lines, pod_format(arena, "%*sregion %d:\n", indent + 2, "", r));
            add_lines(arena, &fusion->regions[r], shows_liveness, indent + 4, lines);
        }
    }
}

char *pod_fusions_format(pod_arena *arena, const pod_fusions *fusions, bool shows_liveness)
{
    pod_strings lines = {0};
    add_lines(arena, fusions, shows_liveness, 0, &lines);
    return pod_join(arena, &lines, "");
}

static pod_fusions copy_block(pod_arena *arena, const pod_fusions *fusions)
{
    pod_fusions copy = *fusions;
    copy.unneeded = (pod_value_list){0};
    int count = copy.list.capacity = fusions->list.count;
    copy.list.items = pod_arena_copy(arena, fusions->list.items, count, sizeof(pod_fusion));
    for (int i = 0; i < count; i++) {
        pod_fusion *fusion = &copy.list.items[i];
        const pod_fusions *regions = fusion->regions;
        fusion->frees = (pod_value_list){0};
        fusion->body = NULL;
        fusion->regions = regions ? POD_NEW(arena, pod_fusions, fusion->op->regions.count) : NULL;
        for (int r = 0; regions && r < fusion->op->regions.count; r++)
            fusion->regions[r] = copy_block(arena, &regions[r]);
    }
    return copy;
}

pod_fusions *pod_fusions_copy(pod_arena *arena, const pod_fusions *fusions)
{
    pod_fusions copy = copy_block(arena, fusions);
    return pod_arena_copy(arena, &copy, 1, sizeof copy);
}
