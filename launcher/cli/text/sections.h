/* The text of each command's report, and the sections that several share. */
#ifndef POD_LAUNCHER_CLI_TEXT_SECTIONS_H
#define POD_LAUNCHER_CLI_TEXT_SECTIONS_H

#include "launcher/cli/text/printer.h"

/* pod.c */
void pod_print_pod(const pod_printer *p);
void pod_print_mesh(const pod_printer *p);

/* plan.c. `parts` are the rows under the memory's heading. */
void pod_print_steps(const pod_printer *p);
void pod_print_time(const pod_printer *p);
void pod_print_memory(const pod_printer *p, const pod_table *parts);

/* model.c: rows for the price of tokens, if there is one, and for --tokens. */
void pod_add_costs(const pod_printer *p, pod_table *table);

/* values.c */
void pod_print_values(const pod_printer *p);

/* Whole reports, but for the accuracy, the notes and the warnings. */
void pod_print_topo(const pod_printer *p);
void pod_print_ocs(const pod_printer *p);
void pod_print_run(const pod_printer *p);
void pod_print_model(const pod_printer *p);
void pod_print_catalogue(const pod_printer *p);
void pod_print_calibration(const pod_printer *p);
void pod_print_jobs(const pod_printer *p);
void pod_print_search(const pod_printer *p);
void pod_print_sweep(const pod_printer *p);

#endif
