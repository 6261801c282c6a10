/* Which placement of a program's mesh is the fastest. */
#ifndef POD_STUDIES_BEST_PLACEMENT_H
#define POD_STUDIES_BEST_PLACEMENT_H

#include "compiler/executable.h"

/* Simulates the executable under each candidate, and gives the devices of the fastest, by position.
 * It adds a note on what it found. The executable is as pod_executable_place needs it. */
pod_status pod_find_best_placement(pod_arena *arena, const pod_executable *executable,
                                   const pod_simulate_options *options, int threads,
                                   const int **out_devices, pod_strings *notes, pod_error *err);

#endif
