/* The parts of a JSON report. Each has a file in this folder, and adds its keys to `report`.
 *
 * To add a field, put it in the file of its part and list it in docs/commands.md. Its value comes
 * from a lower layer: a report computes no cost. */
#ifndef POD_REPORT_JSON_DESCRIBE_H
#define POD_REPORT_JSON_DESCRIBE_H

#include "collectives/bounds/bound.h"
#include "report/json/json.h"
#include "simulator/profile.h"

/* pod.c: "pod". Adds to `notes` if its figures are estimates. */
void pod_describe_pod(pod_arena *arena, const pod_topology *topology, bool is_ideal,
                      pod_strings *notes, json_object *report);

/* mesh.c: "mesh", which tells what links each axis of a placed mesh uses; and "placement". */
void pod_describe_mesh(pod_arena *arena, const pod_network *network, const pod_mesh *mesh,
                       json_object *report);
void pod_describe_placement(pod_arena *arena, const pod_hardware *hardware, const pod_mesh *mesh,
                            json_object *report);

/* lower_bound.c: "lower_bound", of one collective. */
void pod_describe_lower_bound(pod_arena *arena, const pod_network *network, const pod_bound *bound,
                              json_object *collective);

/* profile.c: the mesh, and all the parts below. */
void pod_describe_profile(pod_arena *arena, const pod_profile *profile, json_object *report);
/* arrays.c: "inputs" and "outputs". */
void pod_describe_arrays(pod_arena *arena, const pod_executable *executable, json_object *report);
/* time.c: "time_s", "time" and "bound"; and "flops", "mfu" and the other shares of a peak. */
void pod_describe_time(const pod_times *times, json_object *report);
void pod_describe_utilisation(const pod_profile *profile, json_object *report);
/* devices.c: "straggler" and "critical_path", if the devices differ; and one cohort of devices. */
void pod_describe_devices(pod_arena *arena, const pod_profile *profile, json_object *report);
void pod_describe_cohort(pod_arena *arena, const pod_profile *profile, int cohort,
                         json_object *entry);
/* memory.c: the peaks in HBM and VMEM, "fits" and "largest_arrays". */
void pod_describe_memory(pod_arena *arena, const pod_profile *profile, json_object *report);
/* steps.c: "step_count" and "steps". */
void pod_describe_steps(pod_arena *arena, const pod_profile *profile, json_object *report);
/* collectives.c: "collectives" and "links". The links need an executable without a schedule cache.
 */
void pod_describe_collectives(pod_arena *arena, const pod_profile *profile, json_object *report);
void pod_describe_links(pod_arena *arena, const pod_profile *profile, json_object *report);

#endif
