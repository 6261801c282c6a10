/* A send leaves a copy with its receiver at once, and a reduction waits for all the ranks. */
#include "tests/support/thread_ranks.h"

#include "base/units.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct message {
    struct message *next;
    int peer, bytes;
    void *room; /* of a receive */
    bool is_done;
    char data[];
} message;

typedef struct rank {
    pod_ranks ranks;
    pthread_t thread;
    message *arrived, *awaited; /* the oldest first */
    const int64_t *numbers;     /* of the reduction under way */
} rank;

static struct {
    pthread_mutex_t lock;
    pthread_barrier_t barrier;
    rank ranks[MOST_THREAD_RANKS];
    bool is_sound;
    void (*job)(const pod_ranks *ranks, void *context);
    void *context;
} world = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void reduce(pod_mpi_handle comm, pod_mpi_reduction how, void *numbers, int count,
                   pod_mpi_handle *request)
{
    (void)request;
    int64_t *own = memcpy(malloc(count * sizeof *own), numbers, count * sizeof *own),
            *all = numbers;
    world.ranks[comm.number].numbers = own;
    pthread_barrier_wait(&world.barrier);
    for (int r = 0; r < world.ranks[0].ranks.count; r++) {
        const int64_t *other = world.ranks[r].numbers;
        for (int i = 0; other != own && i < count; i++)
            all[i] = how == POD_MPI_SUM_INT64 ? all[i] + other[i] : pod_min(all[i], other[i]);
    }
    pthread_barrier_wait(&world.barrier);
    free(own);
}

static bool has_reduced(pod_mpi_handle *request)
{
    (void)request;
    return true;
}

/* Takes the oldest message of `others` that has the same peer, or else adds `new` to `own`. */
static message *match(message *new, message **own, message **others)
{
    while (*others && (*others)->peer != new->peer)
        others = &(*others)->next;
    message *found = *others;
    if (found) {
        *others = found->next;
        return found;
    }
    while (*own)
        own = &(*own)->next;
    *own = new;
    return NULL;
}

static void deliver(message *sent, message *receive)
{
    if (!sent || !receive)
        return;
    world.is_sound &= sent->bytes == receive->bytes;
    memcpy(receive->room, sent->data, pod_min(sent->bytes, receive->bytes));
    receive->is_done = true;
    free(sent);
}

static message *new_message(const message *fields, int data_bytes)
{
    return memcpy(malloc(sizeof *fields + data_bytes), fields, sizeof *fields);
}

static void send(pod_mpi_handle comm, pod_mpi_envelope to, const void *data, int bytes,
                 pod_mpi_handle *requests, int index)
{
    message *sent = new_message(&(message){.peer = comm.number, .bytes = bytes}, bytes);
    memcpy(sent->data, data, bytes);
    requests[index].pointer = new_message(&(message){.is_done = true}, 0);
    rank *receiver = &world.ranks[to.peer];
    pthread_mutex_lock(&world.lock);
    deliver(sent, match(sent, &receiver->arrived, &receiver->awaited));
    pthread_mutex_unlock(&world.lock);
}

static void receive(pod_mpi_handle comm, pod_mpi_envelope from, void *room, int bytes,
                    pod_mpi_handle *requests, int index)
{
    message *wanted = new_message(&(message){.peer = from.peer, .bytes = bytes, .room = room}, 0);
    requests[index].pointer = wanted;
    rank *own = &world.ranks[comm.number];
    pthread_mutex_lock(&world.lock);
    deliver(match(wanted, &own->awaited, &own->arrived), wanted);
    pthread_mutex_unlock(&world.lock);
}

static bool has_abort(pod_mpi_handle comm, pod_mpi_envelope *from)
{
    (void)comm, (void)from;
    return false;
}

static void make_null(pod_mpi_handle *requests, int index)
{
    requests[index].pointer = NULL;
}

static int test_some(pod_mpi_handle *requests, int count, int *out_indices)
{
    int ended = 0, open = 0;
    pthread_mutex_lock(&world.lock);
    for (int i = 0; i < count; i++) {
        message *request = requests[i].pointer;
        open += request != NULL;
        if (request && request->is_done) {
            free(request);
            requests[i].pointer = NULL;
            out_indices[ended++] = i;
        }
    }
    pthread_mutex_unlock(&world.lock);
    return open > 0 ? ended : -1;
}

static void *serve(void *ranks)
{
    world.job(ranks, world.context);
    return NULL;
}

bool run_on_ranks(int count, void (*job)(const pod_ranks *ranks, void *context), void *context)
{
    static const pod_mpi mpi = {.reduce = reduce,
                                .test = has_reduced,
                                .send = send,
                                .receive = receive,
                                .probe = has_abort,
                                .make_null = make_null,
                                .test_some = test_some};
    world.job = job;
    world.context = context;
    world.is_sound = true;
    pthread_barrier_init(&world.barrier, NULL, count);
    for (int r = 0; r < count; r++)
        world.ranks[r] =
            (rank){.ranks = {r, count, r, count, .mpi = &mpi, .communicator.number = r}};
    for (int r = 0; r < count; r++)
        pthread_create(&world.ranks[r].thread, NULL, serve, &world.ranks[r].ranks);
    for (int r = 0; r < count; r++)
        pthread_join(world.ranks[r].thread, NULL);
    for (int r = 0; r < count; r++)
        world.is_sound &= !world.ranks[r].arrived;
    pthread_barrier_destroy(&world.barrier);
    return world.is_sound;
}
