/* A study's JSON report, as text for a person. */
#ifndef POD_LAUNCHER_REPORT_H
#define POD_LAUNCHER_REPORT_H

#include "launcher/table.h"
#include "studies/json.h"
#include "studies/request.h"

void pod_print_report(pod_arena *arena, const pod_request *request, json_object *report, FILE *out);

/* The rest serves the report_*.c files. */
typedef struct pod_page {
    pod_arena *arena;
    json_object *report;
    FILE *out;
} pod_page;

/* A number of the report, with its unit. */
char *pod_show_seconds(const pod_page *page, json_object *root, const char *path);
char *pod_show_bytes(const pod_page *page, json_object *root, const char *path);
char *pod_show_percent(const pod_page *page, json_object *root, const char *path);
/* "0.0312", "667", "2.73 M" */
char *pod_show_amount(const pod_page *page, json_object *root, const char *path);
/* "1 chip", "16 chips" */
char *pod_show_count(const pod_page *page, json_object *root, const char *path, const char *noun);
/* A list of arguments, as a line for a shell. */
char *pod_show_command(const pod_page *page, json_object *root, const char *path);

void pod_print_pod(const pod_page *page);
void pod_print_mesh(const pod_page *page);

void pod_print_section(const pod_page *page, const char *title, const pod_table *table);
/* The sections that all programs' reports have. `parts` are the rows under the memory's heading. */
void pod_print_plan(const pod_page *page);
void pod_print_time(const pod_page *page);
void pod_print_memory(const pod_page *page, const pod_table *parts);
void pod_print_values(const pod_page *page);

void pod_print_topo(const pod_page *page);
void pod_print_ocs(const pod_page *page);
void pod_print_calibration(const pod_page *page);
void pod_print_run(const pod_page *page);
void pod_print_model(const pod_page *page);
void pod_print_models(const pod_page *page, const pod_request *request);
void pod_print_search(const pod_page *page, const pod_request *request);
void pod_print_sweep(const pod_page *page, const pod_request *request);

#endif
