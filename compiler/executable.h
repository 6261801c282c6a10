/* The executable of podsim.h. The simulator and the runtime read it, and never change it. */
#ifndef POD_COMPILER_EXECUTABLE_H
#define POD_COMPILER_EXECUTABLE_H

#include "compiler/collectives.h"
#include "ici/topology.h"
#include "program/flow.h"
#include "program/program.h"
#include "sharding/signature.h"

/* Each field from `graph` on is set by a pass of compiler/pipeline.c. */
struct pod_executable {
    pod_arena *arena; /* kept; it holds the topology and the program too */
    const pod_topology *topology;
    pod_numerics numerics;
    pod_network_options network_options;
    pod_signature_rules signature_rules;
    int assumed_trips; /* of a loop that depends on the data */
    pod_rng_sharding shards_rng;
    pod_strings notes;
    pod_strings warnings; /* for whoever wrote the shardings */

    pod_graph *graph; /* on whole arrays, each with its sharding; its mesh is placed */
    double flops;     /* of its products, without recomputation */
    pod_inspections inspections;
    pod_graph *device_graph; /* the SPMD program, which each device runs on its shards */
    pod_array_info *arguments, *results;
    /* The first send or recv, and the first recv whose answer is used. Either may be NULL. */
    const pod_op *host_call, *host_answer;
    pod_flow fixed_flow;      /* the shares of the devices that take each branch on their index */
    int rematerialised_count; /* the arrays that are made again so that the program fits */
    pod_fusions *fusions;     /* of the device graph, in its order and with their liveness */
    pod_collectives collectives;
};

/* What podsim's own tools may ask of the compiler, beyond pod_compile_options. */
typedef struct pod_compile_extras {
    const char *last_pass; /* to stop after; the executable can then only be printed or placed */
    bool needs_only_times; /* see pod_network_options */
    bool skips_placement;  /* so the mesh may have any size; it needs a `last_pass` */
    const pod_send_table *schedule; /* may be NULL; see pod_network_options */
    pod_routing routing;
    /* May be NULL. It is of an equal program, with the same options but for the devices, the
     * algorithm and the engine, and stopped after POD_LAST_UNPLACED_PASS. Both are given devices.
     * Its work is shared if the two pods look alike to those passes. */
    const pod_executable *earlier;
} pod_compile_extras;

/* The last pass that does not depend on which devices the mesh has. */
#define POD_LAST_UNPLACED_PASS "remat"
/* The names under which --dump can print the graph, in order. The first is "read", before any
 * pass. */
pod_strings pod_pass_names(pod_arena *arena);

/* This is pod_compile, for options whose size has already been checked. */
pod_status pod_compile_with(const pod_program *program, const pod_topology *topology,
                            const pod_compile_options *options, pod_compile_extras extras,
                            pod_executable **out, pod_error *err);

/* Gives the same program on other devices, or with NULL on the same ones. It shares the work of
 * `base`, which has been through POD_LAST_UNPLACED_PASS at least, and runs only the passes after
 * that. */
pod_status pod_executable_place(const pod_executable *base, const int *devices,
                                pod_monitor *monitor, pod_executable **out, pod_error *err);

/* The program as its last pass left it. */
char *pod_executable_format(pod_arena *arena, const pod_executable *executable);

static inline const pod_network *pod_network_of(const pod_executable *executable)
{
    return executable->topology->network;
}

#endif
