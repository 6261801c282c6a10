/* The report of matmul, collective and run. */
#include "launcher/cli/text/sections.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED_ARRAYS = 6, MOST_LISTED_COLLECTIVES = 16 };
#define NOTABLE_PADDING 1.1

static void add_arrays(const pod_printer *p, const char *key, const char *role, pod_table *table)
{
    json_object *arrays = pod_json_at(p->report, key);
    int count = pod_json_count(arrays);
    int shown = count > MOST_LISTED_ARRAYS ? MOST_LISTED_ARRAYS - 1 : count;
    for (int i = 0; i < shown; i++) {
        json_object *array = json_object_array_get_idx(arrays, i);
        pod_table_row(table, "%s\t%s\t%s\t%s", role, pod_json_text(array, "type"),
                      pod_json_text(array, "shard"), pod_json_text(array, "name"));
    }
    if (shown < count)
        pod_table_row(table, "%s\tand %d more", role, count - shown);
}

static void print_arrays(const pod_printer *p)
{
    pod_table arrays = {.arena = p->arena};
    add_arrays(p, "inputs", "in", &arrays);
    add_arrays(p, "outputs", "out", &arrays);
    pod_print_section(p, "Arrays: the global shape with its sharding, and the shape on each device",
                      &arrays);
}

/* Collectives of one kind and size, over the same axes. */
typedef struct alike {
    json_object *first;
    const char *key;
    int ops;
    double runs, total_s;
} alike;
typedef POD_LIST(alike) alike_list;

/* Only a JAX program has so many that they must share rows. */
static alike_list merge_collectives(const pod_printer *p)
{
    alike_list rows = {0};
    FOR_EACH_ENTRY (collective, p->report, "collectives") {
        const char *key =
            pod_format(p->arena, "%s %s %s", pod_json_text(collective, "op"),
                       pod_json_text(collective, "over"), pod_json_text(collective, "bytes"));
        int i = p->request->command == POD_RUN ? 0 : rows.count;
        while (i < rows.count && strcmp(rows.items[i].key, key) != 0)
            i++;
        if (i == rows.count)
            POD_PUSH(p->arena, &rows, (alike){.first = collective, .key = key});
        rows.items[i].ops++;
        rows.items[i].runs += pod_json_real(collective, "count");
        rows.items[i].total_s +=
            pod_json_real(collective, "count") * pod_json_real(collective, "time_s");
    }
    return rows;
}

static int longer_first(const void *a, const void *b)
{
    double left_s = ((const alike *)a)->total_s, right_s = ((const alike *)b)->total_s;
    return (left_s < right_s) - (left_s > right_s);
}

static void add_collective(const pod_printer *p, const alike *row, pod_table *table)
{
    json_object *collective = row->first;
    double chunks = pod_json_real(collective, "chunks");
    const char *place = pod_json_text(collective, "location");
    pod_table_row(table, "%s\t%s\t%s\t%s\t%.0f\t%s\t%s\t%s%s\t%s", pod_json_text(collective, "op"),
                  pod_json_text(collective, "over"), pod_json_text(collective, "group_size"),
                  pod_show_bytes(p, collective, "bytes"), row->runs,
                  pod_show_seconds(p, collective, "time_s"),
                  pod_show_seconds(p, collective, "lower_bound.time_s"),
                  pod_json_text(collective, "algorithm"),
                  chunks > 1 ? pod_format(p->arena, " in %.0f chunks", chunks) : "",
                  pod_json_text(collective, "bound"));
    if (p->request->command == POD_RUN)
        pod_table_note(table,
                       pod_format(p->arena, "%s%s%s%s", place, *place ? ": " : "",
                                  pod_json_text(collective, "reason"),
                                  row->ops > 1
                                      ? pod_format(p->arena, "; and %d more like it", row->ops - 1)
                                      : ""));
    else if (pod_json_real(collective, "time_s") > pod_json_real(collective, "alone_s"))
        pod_table_note(table,
                       pod_format(p->arena,
                                  "shares links with other collectives; alone it would take %s",
                                  pod_show_seconds(p, collective, "alone_s")));
}

static void print_cuts(const pod_printer *p, const alike_list *all)
{
    pod_table table = {.arena = p->arena};
    for (int i = 0; i < all->count; i++) {
        json_object *collective = all->items[i].first;
        pod_table_row(&table, "%s\t%s\t%s", pod_json_text(collective, "op"),
                      pod_show_seconds(p, collective, "lower_bound.time_s"),
                      pod_json_text(collective, "lower_bound.cut"));
    }
    pod_print_section(p, "Lower bounds", &table);
}

static void print_collectives(const pod_printer *p)
{
    alike_list all = merge_collectives(p);
    if (all.count == 0) {
        fputs("\nCollectives: none\n", p->out);
        return;
    }
    const char *title = "Collectives";
    if (all.count > MOST_LISTED_COLLECTIVES) {
        qsort(all.items, all.count, sizeof *all.items, longer_first);
        title = pod_format(
            p->arena,
            "Collectives: those that take the most time, of %d kinds; --json lists them all",
            all.count);
        all.count = MOST_LISTED_COLLECTIVES;
    }
    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "op\tover\tgroup size\tbytes\tcount\ttime\tat least\talgorithm\tbound");
    for (int i = 0; i < all.count; i++)
        add_collective(p, &all.items[i], &table);
    pod_print_section(p, title, &table);
    print_cuts(p, &all);
}

static pod_table list_largest_arrays(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    FOR_EACH_ENTRY (array, p->report, "largest_arrays") {
        pod_table_row(&table, "%s\t%s", pod_show_bytes(p, array, "bytes"),
                      pod_json_text(array, "name"));
        if (pod_json_real(array, "bytes") >
            NOTABLE_PADDING * pod_json_real(array, "unpadded_bytes"))
            pod_table_cell(&table, pod_format(p->arena, "padded from %s",
                                              pod_show_bytes(p, array, "unpadded_bytes")));
    }
    return table;
}

void pod_print_run(const pod_printer *p)
{
    fprintf(p->out, "%s\n", pod_json_text(p->report, "program"));
    pod_print_pod(p);
    pod_print_mesh(p);
    if (p->request->command != POD_COLLECTIVE) {
        print_arrays(p);
        pod_print_steps(p);
    }
    print_collectives(p);
    pod_print_time(p);
    pod_table arrays = list_largest_arrays(p);
    if (pod_json_real(p->report, "offloaded_bytes") > 0)
        pod_table_row(&arrays, "%s\toffloaded to host memory, and not counted in HBM",
                      pod_show_bytes(p, p->report, "offloaded_bytes"));
    pod_print_memory(p, &arrays);
    pod_print_values(p);
}
