/* The report of jobs that share links. */
#include "launcher/cli/text/sections.h"

enum { MOST_COLLECTIVES = 3 };

static void start_row(pod_table *table, json_object *job)
{
    pod_table_start_row(table);
    pod_table_cell(table, pod_json_text(job, "name"));
}

static void print_jobs(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "job\tchips\talone\ttogether\tslowdown\tlongest step\tshared links");
    FOR_EACH_ENTRY (job, p->report, "jobs") {
        start_row(&table, job);
        pod_table_cell(&table, pod_json_text(job, "chip_count"));
        pod_table_cell(&table, pod_show_seconds(p, job, "alone_s"));
        pod_table_cell(&table, pod_show_seconds(p, job, "time_s"));
        pod_table_cell(&table, pod_format(p->arena, "%.3f", pod_json_real(job, "slowdown")));
        pod_table_cell(&table, pod_show_seconds(p, job, "longest_s"));
        pod_table_cell(&table, pod_json_text(job, "shared_links"));
    }
    pod_print_section(p, "Mean time of a step", &table);
}

static void add_collectives(const pod_printer *p, json_object *job, pod_table *table)
{
    int shown = 0;
    FOR_EACH_ENTRY (collective, job, "collectives") {
        if (shown++ == MOST_COLLECTIVES)
            break;
        start_row(table, job);
        pod_table_cell(table, pod_json_text(collective, "op"));
        pod_table_cell(table, pod_show_bytes(p, collective, "bytes"));
        pod_table_cell(table, pod_json_text(collective, "group_size"));
        pod_table_cell(table, pod_format(p->arena, "%.0f", pod_json_real(collective, "count")));
        pod_table_cell(table, pod_show_seconds(p, collective, "alone_s"));
        pod_table_cell(table, pod_show_seconds(p, collective, "time_s"));
    }
}

static void add_links(const pod_printer *p, json_object *job, pod_table *table)
{
    FOR_EACH_ENTRY (link, job, "links") {
        pod_strings others = pod_json_texts(p->arena, link, "others");
        start_row(table, job);
        pod_table_cell(table, pod_json_text(link, "name"));
        pod_table_cell(table, pod_json_text(link, "alike"));
        pod_table_cell(table, pod_show_percent(p, link, "own_load"));
        pod_table_cell(table, pod_show_percent(p, link, "others_load"));
        pod_table_cell(table, pod_join(p->arena, &others, ", "));
    }
}

void pod_print_jobs(const pod_printer *p)
{
    pod_print_pod(p);
    print_jobs(p);
    if (pod_json_real(p->report, "shared_links") == 0)
        fputs("\nNo link carries more than one job.\n", p->out);
    pod_table collectives = {.arena = p->arena}, links = {.arena = p->arena};
    pod_table_row(&collectives, "job\tcollective\tbytes\tdevices\tin a step\talone\ttogether");
    pod_table_row(&links, "job\tlink\tmore like it\town load\tothers' load\tshared with");
    FOR_EACH_ENTRY (job, p->report, "jobs") {
        add_collectives(p, job, &collectives);
        add_links(p, job, &links);
    }
    if (collectives.rows.count > 1)
        pod_print_section(p, "Collectives that lose most", &collectives);
    if (links.rows.count > 1)
        pod_print_section(p, "Links that cause it", &links);
}
