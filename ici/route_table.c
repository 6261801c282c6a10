#include "ici/route_table.h"

#include <stdlib.h>
#include <string.h>

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Parts that take one path travel as one flow. */
static void add_path(pod_extra_paths *paths, struct pod_extra_path added)
{
    paths->static_bytes -= added.bytes;
    for (int i = 0; i < paths->count; i++) {
        struct pod_extra_path *known = &paths->items[i];
        if (known->link_count == added.link_count &&
            memcmp(known->links, added.links, added.link_count * sizeof(int)) == 0) {
            known->bytes += added.bytes;
            return;
        }
    }
    paths->items[paths->count++] = added;
}

void pod_look_up_paths(const pod_route_table *table, int from_chip, int to_chip, int64_t bytes,
                       pod_extra_paths *out)
{
    const pod_chip_routes *own = &table->chips[from_chip];
    out->count = 0;
    out->static_bytes = bytes;
    const int *found = own->receiver_count ? bsearch(&to_chip, own->receivers, own->receiver_count,
                                                     sizeof(int), compare_ints)
                                           : NULL;
    for (int p = 0; found && p < table->part_count; p++) {
        const pod_part_paths *part = &own->parts[p];
        int64_t part_bytes = bytes / table->part_count + (p < bytes % table->part_count);
        if (part->links.count == 0 || part_bytes == 0)
            continue;
        int receiver = (int)(found - own->receivers);
        int first = receiver > 0 ? part->ends[receiver - 1] : 0;
        add_path(out, (struct pod_extra_path){part->links.items + first,
                                              part->ends[receiver] - first, part_bytes});
    }
}
