/* The parts of a page's data. */
#ifndef POD_REPORT_VIEWS_PAGE_DATA_H
#define POD_REPORT_VIEWS_PAGE_DATA_H

#include "report/json/json.h"
#include "report/views/loads.h"
#include "report/views/work.h"

typedef struct pod_page_data {
    pod_arena *arena;
    json_object *root;
    int most; /* of spans or runs; other lists are held to shares of it */
    pod_strings omissions;
} pod_page_data;

/* "map": the chips and links, with their faults and loads. `mesh` and `profile` may be NULL. */
void pod_add_map(pod_page_data *data, const pod_network *network, const pod_mesh *mesh,
                 const pod_profile *profile);
/* "graphs", within "map": those slices' graphs, if they are not tori, and any between slices. */
void pod_add_graphs(pod_page_data *data, json_object *map, const pod_loads *loads,
                    const int *slices, int slice_count);
/* "timeline" and "roof" */
void pod_add_timeline(pod_page_data *data, const pod_step_work *step);
/* "arrays": the inputs, the results and the largest arrays between, with their shardings. */
void pod_add_arrays(pod_page_data *data, const pod_step_work *step);

/* How many of `count` things to show. If that is not all, an omission says so. */
int pod_page_limit(pod_page_data *data, int count, int most, const char *what);

/* The page before and after its data, from embed.cmake. */
extern const char pod_page_head[], pod_page_tail[];

#endif
