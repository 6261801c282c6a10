/* Fails each allocation of each call of podsim.h in turn, and then cancels the call at each one:
 *   failures    or    mpirun -n RANKS failures --mpi
 * Every rank must get the status and leak nothing, and the same objects must then give the right
 * values. Under MPI one rank fails at a time. The linker's --wrap brings the allocations here, so
 * the library is the one that ships. */
#include "tests/library/sample.h"

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

static bool uses_mpi;
static int rank, rank_count = 1;
static pod_error err;

static const char *call_name;
static long allocations_left; /* until the one that goes wrong, or 0 if none will */
static pod_monitor *monitor;  /* if there is one, it is cancelled and the allocation succeeds */

/* The pool of pages asks again for less, so a refusal holds for the rest of the call. */
static bool has_no_pages;

static void give_up(const char *condition, int line)
{
    fprintf(stderr, "rank %d, %s, line %d: not %s; the last error was '%s'\n", rank, call_name,
            line, condition, err.message);
    abort();
}

static bool goes_wrong(void)
{
    if (allocations_left == 0 || --allocations_left > 0)
        return false;
    if (monitor)
        pod_monitor_cancel(monitor);
    return !monitor;
}

/* The library frees some blocks that the C library made, so it takes a set to tell which are live.
 */
enum { MOST_BLOCKS = 1 << 16 };
static void *live_blocks[MOST_BLOCKS];
static int live_count;

static void *note_block(void *block)
{
    EXPECT(live_count < MOST_BLOCKS);
    return live_blocks[live_count++] = block;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
int __real_posix_memalign(void **out, size_t alignment, size_t bytes),
    __wrap_posix_memalign(void **out, size_t alignment, size_t bytes);
void *__real_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset),
    *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset);
void __real_free(void *block), __wrap_free(void *block);

void *__wrap_malloc(size_t bytes)
{
    return goes_wrong() ? NULL : note_block(__real_malloc(bytes));
}

int __wrap_posix_memalign(void **out, size_t alignment, size_t bytes)
{
    int error = goes_wrong() ? ENOMEM : __real_posix_memalign(out, alignment, bytes);
    if (error == 0)
        note_block(*out);
    return error;
}

void *__wrap_mmap(void *at, size_t bytes, int access, int flags, int file, off_t offset)
{
    has_no_pages = has_no_pages || goes_wrong();
    return has_no_pages ? MAP_FAILED : __real_mmap(at, bytes, access, flags, file, offset);
}

void __wrap_free(void *block)
{
    int at = live_count - 1;
    while (at >= 0 && live_blocks[at] != block)
        at--;
    if (at >= 0)
        live_blocks[at] = live_blocks[--live_count];
    __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier)

static int most_of(int number)
{
    if (uses_mpi)
        MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return number;
}

static pod_topology *topology;
static pod_program *program;
static pod_executable *executable;
static pod_profile *profile;
static pod_client *client;
static pod_buffer *arguments[SHARDS], *results[SHARDS];
static sample_outputs got;

static pod_status make_topology(void)
{
    pod_topology_options options = {.size = sizeof options, .name = "v5e-3x2", .monitor = monitor};
    return pod_topology_create(&options, &topology, &err);
}

static pod_status parse(void)
{
    pod_parse_options options = {.size = sizeof options, .monitor = monitor};
    return pod_program_parse(sample_text, &options, &program, &err);
}

/* Of three ranks, the second hosts none of these devices. */
static pod_status compile(void)
{
    pod_compile_options options = {.size = sizeof options,
                                   .devices = (int[]){5, 0, 4, 1},
                                   .device_count = DEVICES,
                                   .monitor = monitor};
    return pod_compile(program, topology, &options, &executable, &err);
}

static pod_status simulate(void)
{
    pod_simulate_options options = {.size = sizeof options, .monitor = monitor};
    return pod_simulate(executable, &options, &profile, &err);
}

static pod_status make_client(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    pod_client_options options = {
        .size = sizeof options, .threads = 1, .mpi_comm = uses_mpi ? &world : NULL};
    return pod_client_create(topology, &options, &client, &err);
}

static pod_status shard(void)
{
    return shard_input(client, executable, DONATED, arguments, &err);
}

static pod_status execute(void)
{
    pod_execute_options options = {.size = sizeof options, .monitor = monitor};
    return pod_execute(client, executable, arguments, &options, results, &err);
}

static pod_status gather(void)
{
    return gather_outputs(client, executable, results, &got, &err);
}

#define UNDO(name, object)                                                                         \
    static void undo_##name(void)                                                                  \
    {                                                                                              \
        pod_##object##_release(object);                                                            \
        (object) = NULL;                                                                           \
    }
UNDO(make_topology, topology)
UNDO(parse, program)
UNDO(compile, executable)
UNDO(simulate, profile)
UNDO(make_client, client)

/* A topology keeps what it has learnt of its collectives, so these two begin with a new one. */
static void undo_first_compile(void)
{
    undo_compile();
    undo_make_topology();
    EXPECT(make_topology() == POD_OK);
}

static void undo_first_simulate(void)
{
    undo_simulate();
    undo_first_compile();
    EXPECT(compile() == POD_OK);
}

static void undo_shard(void)
{
    release_all(&arguments[DONATED * DEVICES], DEVICES);
}

static void undo_execute(void)
{
    int own = 0, deleted = 0;
    for (int i = 0; i < SHARDS; i++) {
        own += arguments[i] && i / DEVICES == DONATED;
        deleted += arguments[i] && pod_buffer_is_deleted(arguments[i]);
    }
    EXPECT(deleted == (most_of(deleted) ? own : 0));
    release_all(results, SHARDS);
    undo_shard();
    EXPECT(shard() == POD_OK);
}

static void undo_gather(void)
{
}

/* The first run of an executable also loads it, and what it has loaded may stay. */
static void undo_first_execute(void)
{
    undo_execute();
    undo_compile();
    EXPECT(compile() == POD_OK);
}

typedef struct call {
    const char *name;
    pod_status (*make)(void);
    void (*undo)(void);
    bool is_collective, has_monitor;
} call;

/* Gives false if the call has fewer allocations than `nth`. */
static bool go_wrong_at(const call *c, int victim, long nth, bool cancels, int *failures)
{
    int live_before = live_count;
    monitor = cancels ? pod_monitor_create() : NULL;
    allocations_left = rank == victim ? nth : 0;
    pod_status status = c->make();
    bool is_reached = most_of(rank == victim && allocations_left == 0);
    allocations_left = 0;
    has_no_pages = false;
    pod_monitor_destroy(monitor);
    monitor = NULL;
    if (cancels) /* A call may pass no checkpoint after its last allocations. */
        EXPECT(status == POD_OK || (is_reached && status == POD_ECANCELLED));
    else if (c->is_collective || rank == victim)
        EXPECT(is_reached ? status == POD_ECANNOT && strstr(err.message, "out of memory")
                          : status == POD_OK);
    if (c->is_collective)
        EXPECT(most_of(status) == (int)status);
    *failures += status != POD_OK;
    c->undo();
    EXPECT(live_count == live_before);
    return is_reached;
}

/* Leaves the call's object made. The calls that need no other rank are failed only without MPI. */
static void try_all(call c)
{
    call_name = c.name;
    for (int cancels = 0; (c.is_collective || !uses_mpi) && cancels <= c.has_monitor; cancels++) {
        int failures = 0;
        for (int victim = 0; victim < rank_count; victim++)
            for (long nth = 1; go_wrong_at(&c, victim, nth, cancels, &failures);)
                nth++;
        if (rank == 0)
            printf("%s %s %d\n", c.name, cancels ? "cancelled" : "exhausted", failures);
    }
    EXPECT(c.make() == POD_OK);
}

static void check_that_memory_does_not_grow(void)
{
    call_name = "many runs";
    int live_before = live_count;
    for (int run = 0; run < 20; run++) {
        undo_execute();
        EXPECT(execute() == POD_OK && gather() == POD_OK && is_expected(&got));
        EXPECT(live_count == live_before);
    }
}

/* The last rank leaves out a buffer, and all must hear of it before any donates. */
static void check_refusal_by_one_rank(void)
{
    call_name = "refusal";
    undo_execute();
    pod_buffer *left_out = arguments[0];
    arguments[0] = NULL;
    EXPECT(execute() == POD_EINVAL && strstr(err.message, "device 5 is NULL"));
    arguments[0] = left_out;
    EXPECT(execute() == POD_OK && gather() == POD_OK && is_expected(&got));
}

int main(int argc, char **argv)
{
    uses_mpi = argc > 1 && strcmp(argv[1], "--mpi") == 0;
    if (uses_mpi) {
        int threading;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    }
    make_sample();
    try_all((call){"topology", make_topology, undo_make_topology, false, true});
    try_all((call){"parse", parse, undo_parse, false, true});
    try_all((call){"compile", compile, undo_first_compile, false, true});
    try_all((call){"simulate", simulate, undo_first_simulate, false, true});
    undo_simulate();
    undo_compile();
    EXPECT(compile() == POD_OK); /* The topology has no more to learn after this. */
    undo_compile();
    try_all((call){"compile-again", compile, undo_compile, false, true});
    try_all((call){"client", make_client, undo_make_client, true, false});
    try_all((call){"shard", shard, undo_shard, false, false});
    for (int i = 0; i < DONATED; i++)
        EXPECT(shard_input(client, executable, i, arguments, &err) == POD_OK);
    try_all((call){"first-execute", execute, undo_first_execute, false, false});
    undo_execute();
    try_all((call){"execute", execute, undo_execute, true, true});
    try_all((call){"gather", gather, undo_gather, true, false});
    EXPECT(is_expected(&got));
    check_that_memory_does_not_grow();
    check_refusal_by_one_rank();

    release_all(arguments, SHARDS);
    release_all(results, SHARDS);
    undo_make_client();
    undo_compile();
    undo_parse();
    undo_make_topology();
    EXPECT(live_count == 0);
    if (uses_mpi)
        MPI_Finalize();
    return 0;
}
