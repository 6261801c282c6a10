/* One invocation of a command, from its flags to its report. The report is a JSON object, from
 * which the program also draws its text, so the two cannot disagree. */
#ifndef POD_LAUNCHER_INVOCATION_H
#define POD_LAUNCHER_INVOCATION_H

#include "base/workers.h"
#include "chip/backend.h"
#include "launcher/request/request.h"
#include "program/spec.h"
#include "report/json/json.h"
#include "runtime/ranks.h"
#include "studies/experiment.h"
#include "studies/sweep/figures.h"

enum { POD_REPORT_SCHEMA = 1 };
#define POD_DEFAULT_POD "v5e-16"

/* What the emulator itself runs on. */
typedef struct pod_host {
    pod_ranks ranks;
    int threads;             /* of each rank */
    const char *where_bound; /* "bound to 4 of 16 cores"; may be NULL */
    pod_strings notes;       /* for the report */
    /* For work that one rank does while the others wait. Gives the threads to use. May be NULL. */
    int (*take_all_cores)(const void *context);
    const void *context;
} pod_host;

/* Every rank calls this, and all get the same status. Only the root rank reads or writes files, and
 * only its report is whole. A report that has a "schema" is worth showing, even after a failure. */
pod_status pod_invoke(pod_arena *arena, const pod_request *request, const pod_host *host,
                      json_object *report, pod_error *err);

/* What a request for matmul, collective, run, train, prefill or decode would time. Nothing is
 * compiled, and no values are asked for. The topology and the program go with `arena`. */
pod_status pod_request_experiment(pod_arena *arena, const pod_request *request, pod_experiment *out,
                                  pod_error *err);

/* A command that has only some of a pod's devices takes them for a pod of their own. */
typedef struct pod_tenancy {
    const pod_topology *part, *whole;
    const int *devices; /* of the whole, by device of the part */
} pod_tenancy;
/* The same for such a command, unless `tenancy` is NULL. Sets *notes to what was assumed. */
pod_status pod_request_experiment_on(pod_arena *arena, const pod_request *request,
                                     const pod_tenancy *tenancy, pod_experiment *out,
                                     pod_strings *notes, pod_error *err);

/* The rest serves the commands. */

/* What a session is given in memory, in place of files. */
typedef struct pod_handover {
    const char *program_text; /* may be NULL */
    pod_strings names;        /* of the arrays, for messages */
    pod_tensor *arrays;
} pod_handover;

/* What an invocation makes before it times anything. The runs of a sweep lend these to each other.
 */
typedef struct pod_groundwork {
    const pod_topology *topology;
    pod_strings pod_notes;          /* that came of loading it */
    const pod_executable *compiled; /* up to POD_LAST_UNPLACED_PASS */
} pod_groundwork;

typedef struct pod_invocation {
    pod_arena *arena;
    const pod_request *request;
    const pod_host *host;
    json_object *report;
    pod_strings notes, warnings;
    pod_strings input_paths;
    pod_groundwork groundwork; /* It makes what it is not given. */
    const pod_topology *topology;
    const pod_tenancy *tenancy; /* NULL unless `topology` is only a part of the pod */
    const pod_mesh *mesh;       /* once it is placed */
    const pod_profile *profile; /* once the program is simulated */
    const struct pod_script_views *script_views; /* at the end of a script */
    pod_compute compute;
    bool computes_values;
    int seed;
    pod_figures figures;          /* of what was timed, for a sweep to compare */
    const char *accuracy;         /* of that time, in a sentence */
    const pod_handover *handover; /* NULL outside a session */
    /* A command that a session can repeat leaves its values to this function. A session calls it on
     * copies of the invocation, which have new arenas and reports that hold only "links". */
    pod_status (*compute_values)(struct pod_invocation *inv, pod_error *err);
    const void *values_context;
    const pod_tensor *results; /* whole, once the root rank has them */
    int result_count;
} pod_invocation;

/* A host that is this process alone, with the threads that the request asks for. */
pod_status pod_read_lone_host(const pod_request *request, pod_host *host, pod_error *err);
/* The request of a call to the library, and a host that is this process alone. */
pod_status pod_read_call(pod_arena *arena, const pod_strings *words, pod_request *request,
                         pod_host *host, pod_error *err);
/* Loads the pod, and settles whether and how values are computed. */
pod_status pod_set_up_invocation(pod_invocation *inv, pod_error *err);
/* All of pod_invoke but for writing the views. In a session, it stops before `compute_values`. */
pod_status pod_begin_invocation(pod_invocation *inv, pod_error *err);

static inline bool pod_is_root(const pod_invocation *inv)
{
    return inv->host->ranks.rank == POD_ROOT_RANK;
}

/* "4 threads, bound to 4 of 16 cores", for the threads that really ran; or NULL. */
const char *pod_describe_binding(const pod_invocation *inv, int threads);

/* A note says what was assumed, and a warning what the user may want to change. */
#define pod_note(inv, ...)                                                                         \
    POD_PUSH((inv)->arena, &(inv)->notes, pod_format((inv)->arena, __VA_ARGS__))
#define pod_warn(inv, ...)                                                                         \
    POD_PUSH((inv)->arena, &(inv)->warnings, pod_format((inv)->arena, __VA_ARGS__))
/* If the option is given, warns that "REASON, so --OPTION changes nothing". */
void pod_warn_if_idle(pod_invocation *inv, pod_option option, const char *reason);

/* Gives all ranks the root's status and, if that is POD_OK, its copy of `data`. */
pod_status pod_from_root(const pod_invocation *inv, pod_status status, void *data, size_t bytes,
                         pod_error *err);
/* The others' `text` is not read. */
const char *pod_text_from_root(const pod_invocation *inv, const char *text);

/* Sets `input_paths`. A folder stands for its in0.npy, in1.npy, ... */
pod_status pod_list_inputs(pod_invocation *inv, pod_error *err);

/* Moves an experiment from the invocation's part of the pod, if it has only a part, to the whole.
 */
void pod_move_to_whole_pod(const pod_invocation *inv, pod_experiment *experiment);

/* The mesh of --mesh, not yet placed, or else the physical one. */
pod_status pod_read_mesh(pod_invocation *inv, pod_mesh **out, pod_error *err);
/* Places the mesh by --placement, unless it is placed. "best" gives the default for now, and the
 * experiment tries the others. */
pod_status pod_place_as_asked(pod_invocation *inv, pod_mesh *mesh, pod_error *err);
bool pod_wants_best_placement(const pod_invocation *inv);

/* Leaves *out as it is if the option is absent. */
pod_status pod_read_dtype(const pod_invocation *inv, pod_option option, pod_dtype *out,
                          pod_error *err);
/* Fails unless the command has from `least` to `most` operands. */
pod_status pod_expect_operands(const pod_request *request, int least, int most, const char *example,
                               pod_error *err);

/* The commands that run on one pod. Every rank calls them, with the invocation set up. */
pod_status pod_topo_command(pod_invocation *inv, pod_error *err);
pod_status pod_ocs_command(pod_invocation *inv, pod_error *err);
pod_status pod_matmul_command(pod_invocation *inv, pod_error *err);
pod_status pod_collective_command(pod_invocation *inv, pod_error *err);
pod_status pod_stablehlo_command(pod_invocation *inv, pod_error *err);
/* train, prefill and decode */
pod_status pod_model_command(pod_invocation *inv, pod_error *err);
pod_status pod_search_command(pod_invocation *inv, pod_error *err);
pod_status pod_jobs_command(pod_invocation *inv, pod_error *err);

/* The programs of those commands. Each goes with the invocation's arena. */
pod_status pod_read_matmul_program(pod_invocation *inv, const pod_program **out, pod_error *err);
pod_status pod_read_collective_program(pod_invocation *inv, const pod_program **out,
                                       pod_error *err);
pod_status pod_read_stablehlo_program(pod_invocation *inv, const pod_program **out, pod_error *err);
pod_status pod_read_model_program(pod_invocation *inv, const pod_program **out, pod_error *err);

/* The commands that have no one pod, which the root rank runs by itself. */
pod_status pod_models_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                              json_object *report, pod_error *err);
pod_status pod_calibrate_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                                 json_object *report, pod_error *err);
/* Also runs `compare`, which is a sweep of collectives over algorithms and sizes. */
pod_status pod_sweep_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                             json_object *report, pod_error *err);

/* Replaces the request of a model command by one with flags in place of MaxText's settings. A flag
 * that the user gave wins over a setting. Needs no pod yet, since a setting may name it. */
pod_status pod_maxtext_read(pod_invocation *inv, pod_error *err);

#endif
