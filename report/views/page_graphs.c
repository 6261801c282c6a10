/* The graphs that a page draws: those of the slices most worth a look, and the one between slices.
 */
#include "base/units.h"
#include "ici/fabric.h"
#include "report/views/document.h"
#include "report/views/page_data.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CABLES = 12 * 1024, LOAD_STEPS = 10 * 1000 };

typedef struct ranked_cable {
    int cable;
    bool has_fault;
    double busy_ps;
} ranked_cable;

static int more_telling_first(const void *a, const void *b)
{
    const ranked_cable *left = a, *right = b;
    if (left->has_fault != right->has_fault)
        return right->has_fault - left->has_fault;
    if (left->busy_ps != right->busy_ps)
        return left->busy_ps < right->busy_ps ? 1 : -1;
    return left->cable - right->cable;
}

static ranked_cable *rank_cables(pod_arena *arena, const pod_loads *loads, int first_link,
                                 int count)
{
    ranked_cable *ranked = POD_NEW(arena, ranked_cable, count + 1);
    for (int c = 0; c < count; c++) {
        int link = first_link + 2 * c;
        ranked[c] = (ranked_cable){
            c, pod_link_speed(loads, link) != 1 || pod_link_speed(loads, link + 1) != 1,
            fmax(pod_link_busy_ps(loads, link), pod_link_busy_ps(loads, link + 1))};
    }
    qsort(ranked, count, sizeof *ranked, more_telling_first);
    return ranked;
}

/* Each cable is seven numbers: its ends and its level, then its time in use each way, in steps of
 * the longest, and its speed each way, in steps of full speed. */
static void put_cables(pod_page_data *data, json_object *graph, const pod_loads *loads,
                       const pod_wiring *wiring, int first_link, int room)
{
    const ranked_cable *ranked = rank_cables(data->arena, loads, first_link, wiring->cables.count);
    double longest_ps = 0;
    for (int c = 0; c < wiring->cables.count; c++)
        longest_ps = fmax(longest_ps, ranked[c].busy_ps);
    pod_json_put_real(graph, "longest_s", longest_ps / POD_PS_PER_S);
    json_object *cables = pod_json_put_array(graph, "cables");
    int count = pod_page_limit(data, wiring->cables.count, room, "cables of a graph, the busiest,");
    for (int i = 0; i < count; i++) {
        const pod_cable *cable = &wiring->cables.items[ranked[i].cable];
        int link = first_link + 2 * ranked[i].cable;
        pod_json_put_integer(cables, NULL, cable->from);
        pod_json_put_integer(cables, NULL, cable->to);
        pod_json_put_integer(cables, NULL, cable->axis);
        for (int way = 0; way < 2; way++)
            pod_json_put_integer(cables, NULL,
                                 (int64_t)ceil(pod_link_busy_ps(loads, link + way) /
                                               fmax(longest_ps, 1) * LOAD_STEPS));
        for (int way = 0; way < 2; way++)
            pod_json_put_integer(cables, NULL,
                                 (int64_t)ceil(pod_link_speed(loads, link + way) * LOAD_STEPS));
    }
}

static void put_nodes(pod_arena *arena, json_object *graph, const pod_wiring *wiring)
{
    const pod_locality *locality = &wiring->locality;
    json_object *order = pod_json_put_array(graph, "order");
    for (int place = 0; place < wiring->end_count; place++)
        pod_json_put_integer(order, NULL, locality->end_at[place]);
    json_object *levels = pod_json_put_array(graph, "levels");
    for (int axis = 0; axis < POD_AXES; axis++)
        pod_json_put_integer(levels, NULL, locality->shape[axis]);
    json_object *switches = pod_json_put_array(graph, "switches");
    for (int i = 0; i < wiring->switches.count; i++)
        pod_json_put_text(switches, NULL, pod_clip(arena, wiring->switches.items[i]));
    pod_json_put_integer(graph, "steps", LOAD_STEPS);
}

void pod_add_graphs(pod_page_data *data, json_object *map, const pod_loads *loads,
                    const int *slices, int slice_count)
{
    const pod_network *network = loads->network;
    json_object *graphs = pod_json_put_array(map, "graphs");
    int room = (int)pod_min(MOST_CABLES, 100 + data->most);
    for (int i = 0; pod_is_graph(network) && i < slice_count; i++) {
        json_object *graph = pod_json_put_object(graphs, NULL);
        pod_json_put_integer(graph, "slice", slices[i]);
        put_nodes(data->arena, graph, network->wiring);
        put_cables(data, graph, loads, network->wiring, pod_first_link_of_slice(network, slices[i]),
                   room);
    }
    if (network->dcn) {
        json_object *graph = pod_json_put_object(graphs, NULL);
        put_nodes(data->arena, graph, network->dcn->wiring);
        put_cables(data, graph, loads, network->dcn->wiring, network->first_dcn_link, room);
    }
}
