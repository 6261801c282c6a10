#include "launcher/ranks/binding.h"

#include "base/units.h"
#include "base/workers.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

typedef POD_LIST(hwloc_obj_t) core_list;

/* Some virtual machines show no cores, and there each hardware thread counts as one. */
static core_list cores_in(pod_arena *arena, hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    core_list cores = {0};
    hwloc_obj_t core = NULL;
    while ((core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus, depth, core)))
        POD_PUSH(arena, &cores, core);
    return cores;
}

static const char *counted(pod_arena *arena, int count, const char *noun)
{
    return pod_format(arena, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *list_cpus(pod_arena *arena, hwloc_const_cpuset_t cpus)
{
    size_t bytes = hwloc_bitmap_list_snprintf(NULL, 0, cpus) + 1;
    char *list = POD_NEW(arena, char, bytes);
    hwloc_bitmap_list_snprintf(list, bytes, cpus);
    return list;
}

static pod_binding binding_of(int threads, const char *where)
{
    return (pod_binding){.threads = threads, .where = where, .lone_threads = threads};
}

static int choose_threads(pod_binding_request request, int cores, int ranks_on_them)
{
    return request.threads ? request.threads : (int)pod_max(1, cores / ranks_on_them);
}

pod_pinning pod_choose_pinning(pod_arena *arena, hwloc_topology_t topology,
                               hwloc_const_cpuset_t inherited, hwloc_const_cpuset_t job,
                               pod_binding_request request, pod_strings *notes)
{
    core_list cores = cores_in(arena, topology, inherited);
    const char *all_cores = counted(arena, cores.count, "core");
    pod_pinning pinning = {.inherited = inherited};

    /* Which other ranks got the same subset is not known, so pinning within it could stack them. */
    if (!hwloc_bitmap_isincluded(job, inherited)) {
        int job_cores = (int)pod_max(1, cores_in(arena, topology, job).count);
        int sharers = (int)pod_max(1, pod_ceil_div(request.ranks * cores.count, job_cores));
        int threads = choose_threads(request, cores.count, sharers);
        if (threads > hwloc_bitmap_weight(inherited))
            POD_PUSH(arena, notes,
                     pod_format(arena,
                                "%d threads share the %s that their rank started on; give mpirun "
                                "--bind-to none, or use fewer threads",
                                threads, all_cores));
        pinning.binding =
            binding_of(threads, pod_format(arena, "bound at launch to %s", all_cores));
        return pinning;
    }

    /* A lone rank that pinned itself would pick the same cores as the next run on this host. */
    int threads = choose_threads(request, cores.count, request.ranks);
    if (request.ranks == 1 || request.ranks > cores.count) {
        pinning.binding = binding_of(threads, pod_format(arena, "free on %s", all_cores));
        pinning.binding.lone_threads = choose_threads(request, cores.count, 1);
        return pinning;
    }

    int first = request.rank * cores.count / request.ranks;
    pinning.cores = &cores.items[first];
    pinning.core_count = (request.rank + 1) * cores.count / request.ranks - first;
    pinning.binding =
        binding_of(threads, pod_format(arena, "bound to %d of %s", pinning.core_count, all_cores));
    pinning.binding.lone_threads = choose_threads(request, cores.count, 1);
    pinning.binding.lone_cpus = list_cpus(arena, inherited);
    return pinning;
}

/* Thread 0 keeps all the rank's cores: any thread that it starts later inherits its set. */
void pod_binding_thread_cpus(const pod_pinning *pinning, int thread, hwloc_cpuset_t out)
{
    int threads = pinning->binding.threads, first = 0, end = pinning->core_count;
    if (thread > 0 && threads <= pinning->core_count) {
        first = thread * pinning->core_count / threads;
        end = (thread + 1) * pinning->core_count / threads;
    }
    hwloc_bitmap_zero(out);
    for (int core = first; core < end; core++)
        hwloc_bitmap_or(out, out, pinning->cores[core]->cpuset);
    hwloc_bitmap_and(out, out, pinning->inherited);
}

typedef struct binder {
    hwloc_topology_t topology;
    const pod_pinning *pinning;
    atomic_int failure;
} binder;

static void bind_thread(void *context, int thread)
{
    binder *b = context;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    if (cpus)
        pod_binding_thread_cpus(b->pinning, thread, cpus);
    if (!cpus || hwloc_set_cpubind(b->topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        b->failure = errno;
    hwloc_bitmap_free(cpus);
}

/* Gives 0, or the errno of a thread that failed. */
static int bind_threads(hwloc_topology_t topology, const pod_pinning *pinning)
{
    binder b = {topology, pinning, 0};
    int threads = pod_workers_start(pinning->binding.threads);
    pod_on_each_thread(threads, bind_thread, &b);
    return b.failure;
}

/* Gives 0 or an errno. */
static int bind_with_hwloc(pod_arena *arena, pod_binding_request request, pod_binding *out,
                           pod_strings *notes)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return errno;
    hwloc_cpuset_t inherited = hwloc_bitmap_alloc(), job = hwloc_bitmap_alloc();
    int failure = 0;
    if (!inherited || !job || hwloc_topology_load(topology) != 0 ||
        hwloc_get_cpubind(topology, inherited, HWLOC_CPUBIND_THREAD) != 0) {
        failure = errno;
    } else {
        /* The parent is mpirun or its daemon, which has the CPUs of the whole job. */
        if (hwloc_get_proc_cpubind(topology, getppid(), job, 0) != 0)
            hwloc_bitmap_copy(job, hwloc_topology_get_allowed_cpuset(topology));
        pod_pinning pinning = pod_choose_pinning(arena, topology, inherited, job, request, notes);
        failure = pinning.core_count ? bind_threads(topology, &pinning) : 0;
        *out = failure ? binding_of(pinning.binding.threads, "not bound") : pinning.binding;
    }
    hwloc_bitmap_free(job);
    hwloc_bitmap_free(inherited);
    hwloc_topology_destroy(topology);
    return failure;
}

pod_binding pod_bind(pod_arena *arena, pod_binding_request request, pod_strings *notes)
{
    if (!request.threads)
        request.threads = pod_threads_from_environment();
    pod_binding binding =
        binding_of(choose_threads(request, pod_usable_cpus(), request.ranks), "not bound");
    int failure = bind_with_hwloc(arena, request, &binding, notes);
    if (failure)
        POD_PUSH(arena, notes,
                 pod_format(arena, "hwloc could not bind the threads (%s); results are the same",
                            strerror(failure)));
    return binding;
}

/* Binds every thread of the process. */
static bool bind_process(const char *cpu_list)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return false;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    bool is_bound = cpus && hwloc_bitmap_list_sscanf(cpus, cpu_list) == 0 &&
                    hwloc_topology_load(topology) == 0 &&
                    hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS) == 0;
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);
    return is_bound;
}

int pod_binding_take_host(const void *binding)
{
    const pod_binding *bound = binding;
    bool is_stuck = bound->lone_cpus && !bind_process(bound->lone_cpus);
    return is_stuck ? bound->threads : bound->lone_threads;
}
