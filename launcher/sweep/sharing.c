#include "launcher/sweep/sharing.h"

#include <pthread.h>
#include <string.h>

typedef enum shared_part { TOPOLOGY, PROGRAM, PART_COUNT } shared_part;

/* A run that lends a part keeps all its memory, since the part may point anywhere into it. So only
 * this many lend each part at a time. */
enum { MOST_LENDERS = 8 };

/* The points that can share one part. The first to succeed lends it until the last has ended. */
typedef struct group {
    int unfinished_count;
    pod_arena *lender; /* kept; NULL if there is none */
    pod_groundwork work;
} group;

struct pod_sweep_sharing {
    const pod_sweep_grid *grid;
    pthread_mutex_t lock;
    group *groups[PART_COUNT]; /* by the number that pod_sweep_group gives */
    int lender_counts[PART_COUNT];
};

static bool sets_the_pod(const pod_sweep_variable *variable)
{
    static const bool is_of_pod[POD_OPTION_COUNT] = {
        [POD_OPT_POD] = true,         [POD_OPT_SHAPE] = true,    [POD_OPT_WRAP] = true,
        [POD_OPT_TWIST] = true,       [POD_OPT_NETWORK] = true,  [POD_OPT_SLICES] = true,
        [POD_OPT_DCN_NETWORK] = true, [POD_OPT_SOFTWARE] = true, [POD_OPT_ROUTING] = true,
        [POD_OPT_SET] = true,         [POD_OPT_IDEAL] = true,    [POD_OPT_FAIL] = true,
        [POD_OPT_SLOW] = true};
    return is_of_pod[variable->option];
}

/* Other wiring may give the pod another shape, and so the program another mesh. */
static bool is_figure_of_links(const char *key)
{
    return (strncmp(key, "ici.", strlen("ici.")) == 0 ||
            strncmp(key, "dcn.", strlen("dcn.")) == 0) &&
           !strstr(key, "network");
}

static bool may_change_the_program(const pod_sweep_variable *variable)
{
    static const bool comes_later[POD_OPTION_COUNT] = {
        [POD_OPT_FAIL] = true,      [POD_OPT_SLOW] = true,      [POD_OPT_ROUTING] = true,
        [POD_OPT_PLACEMENT] = true, [POD_OPT_ALGORITHM] = true, [POD_OPT_ENGINE] = true,
        [POD_OPT_OVERLAP] = true,   [POD_OPT_JITTER] = true,    [POD_OPT_SKIP_ZERO_TILES] = true,
        [POD_OPT_TOKENS] = true,    [POD_OPT_PRICE] = true,     [POD_OPT_CHIP_MTBF] = true};
    return variable->option == POD_OPT_SET ? !is_figure_of_links(variable->name)
                                           : !comes_later[variable->option];
}

static group *group_of(const pod_sweep_sharing *sharing, shared_part part, int point)
{
    return &sharing->groups[part][pod_sweep_group(
        sharing->grid, point, part == TOPOLOGY ? sets_the_pod : may_change_the_program)];
}

/* A counting sort. A group's number is below the count of points. */
const int *pod_order_by_pod(pod_arena *arena, const pod_sweep_grid *grid)
{
    int count = grid->point_count;
    int *first = POD_NEW(arena, int, count + 1), *order = POD_NEW(arena, int, count);
    for (int point = 0; point < count; point++)
        first[pod_sweep_group(grid, point, sets_the_pod) + 1]++;
    for (int number = 0; number < count; number++)
        first[number + 1] += first[number];
    for (int point = 0; point < count; point++)
        order[first[pod_sweep_group(grid, point, sets_the_pod)]++] = point;
    return order;
}

/* A sweep that is cancelled leaves some groups unfinished. */
static void release_lenders(void *resource)
{
    const pod_sweep_sharing *sharing = resource;
    for (shared_part part = 0; part < PART_COUNT; part++)
        for (int number = 0; number < sharing->grid->point_count; number++)
            pod_arena_release(sharing->groups[part][number].lender);
}

pod_sweep_sharing *pod_sweep_sharing_create(pod_arena *arena, const pod_sweep_grid *grid)
{
    pod_sweep_sharing made = {.grid = pod_arena_copy(arena, grid, 1, sizeof *grid),
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    for (shared_part part = 0; part < PART_COUNT; part++) {
        made.groups[part] = POD_NEW(arena, group, grid->point_count);
        for (int point = 0; point < grid->point_count; point++)
            group_of(&made, part, point)->unfinished_count++;
    }
    return memcpy(pod_arena_resource(arena, sizeof made, release_lenders), &made, sizeof made);
}

/* The copy's work is empty if no run lends it. `arena` keeps the lender. */
static group borrow(pod_sweep_sharing *sharing, shared_part part, int point, pod_arena *arena)
{
    pthread_mutex_lock(&sharing->lock);
    group own = *group_of(sharing, part, point);
    pod_arena_retain(own.lender);
    pthread_mutex_unlock(&sharing->lock);
    if (own.lender)
        pod_arena_adopt(arena, own.lender);
    return own;
}

/* `made` has what the point can lend, or is NULL. */
static void finish(pod_sweep_sharing *sharing, shared_part part, int point,
                   const pod_invocation *made)
{
    pod_arena *unneeded = NULL;
    pthread_mutex_lock(&sharing->lock);
    group *own = group_of(sharing, part, point);
    if (--own->unfinished_count == 0) {
        unneeded = own->lender;
        sharing->lender_counts[part] -= unneeded != NULL;
        *own = (group){0};
    } else if (made && !own->lender && sharing->lender_counts[part] < MOST_LENDERS) {
        sharing->lender_counts[part]++;
        pod_arena_retain(own->lender = made->arena);
        own->work = made->groundwork;
    }
    pthread_mutex_unlock(&sharing->lock);
    pod_arena_release(unneeded);
}

typedef struct borrower {
    pod_invocation *inv;
    pod_arena *topology_lender; /* or NULL */
} borrower;

/* This run may go on to lend its program, which is of no use without its topology. */
static pod_status invoke(pod_arena *arena, void *context, pod_error *err)
{
    const borrower *b = context;
    pod_arena_hold(arena, b->topology_lender);
    pod_arena_set_guard(arena, pod_arena_guard(b->inv->arena));
    b->inv->arena = arena;
    return pod_begin_invocation(b->inv, err);
}

pod_status pod_invoke_sharing(pod_sweep_sharing *sharing, int point, pod_invocation *inv,
                              pod_error *err)
{
    pod_arena *arena = inv->arena;
    group on_pod = borrow(sharing, TOPOLOGY, point, arena);
    inv->groundwork = on_pod.work;
    inv->groundwork.compiled = borrow(sharing, PROGRAM, point, arena).work.compiled;
    pod_status status = pod_arena_run_and_keep(pod_arena_monitor(arena), invoke,
                                               &(borrower){inv, on_pod.lender}, err);
    finish(sharing, TOPOLOGY, point, status == POD_OK ? inv : NULL);
    finish(sharing, PROGRAM, point, status == POD_OK && inv->groundwork.compiled ? inv : NULL);
    if (status == POD_OK)
        pod_arena_adopt(arena, inv->arena);
    return status;
}
