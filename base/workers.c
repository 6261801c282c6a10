#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "base/workers.h"

#include "base/host_memory.h"
#include "base/thread_mode.h"
#include "base/units.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Beside its stack, a thread takes the address space that glibc reserves for its own heap. */
enum { STACK_BYTES = 8 << 20, HEAP_BYTES = 64 << 20 };

/* Under a limit on the address space, workers take at most this share, and arrays get the rest. */
#define MOST_ADDRESS_SPACE_SHARE 0.25

/* Loops often follow each other closely, so a thread polls for this long before it sleeps. */
#define POLLING_S 200e-6

enum { CACHE_LINE_BYTES = 64, RESERVED_INDICES = 64, INNER_DEPTH = 2 };

typedef struct loop {
    pod_loop_job *job;
    void *context;
    int count;
    atomic_int next_index;
    atomic_uint_least64_t taken; /* of the first indices, each of which a thread may start with */
} loop;

/* Where a thread offers its loop to others. It outlives the loop, so anyone may look at any time.
 * The loop ends without those who come late, and waits only for its visitors. */
typedef struct offer {
    atomic_int places, visitors;
    atomic_bool is_closing;
    int threads; /* Only those with lower numbers may take a place. */
    loop *loop;
} offer;

typedef struct team team;

typedef struct member {
    _Alignas(CACHE_LINE_BYTES) offer inner;
    _Atomic(struct member *) next;
    team *team;
    int number;
    pthread_t thread;
} member;

struct team {
    member leader;
    /* Idle threads watch this number, which rises whenever they may have something to do. */
    atomic_uint news;
    atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    offer outer;
    member *last;
    int count;        /* with the leader */
    atomic_int width; /* how many threads the outer loop allows */
    atomic_bool ends;
};

static _Thread_local struct {
    member *member; /* NULL until the thread has workers, or is one */
    int depth;      /* the number of shared loops that it is within */
    bool is_full;   /* The host allows it no more workers. */
} self;

static void announce(team *t)
{
    t->news++;
    if (t->sleepers == 0)
        return;
    pthread_mutex_lock(&t->lock);
    pthread_mutex_unlock(&t->lock); /* Whoever was about to sleep now does. */
    pthread_cond_broadcast(&t->has_news);
}

static void await_news(team *t, unsigned seen, double idle_since_s)
{
    while (t->news == seen && pod_wall_clock_s() - idle_since_s < POLLING_S)
        sched_yield();
    if (t->news != seen)
        return;
    pthread_mutex_lock(&t->lock);
    t->sleepers++;
    while (t->news == seen)
        pthread_cond_wait(&t->has_news, &t->lock);
    t->sleepers--;
    pthread_mutex_unlock(&t->lock);
}

static bool take_index(loop *shared, int index)
{
    if (index >= RESERVED_INDICES)
        return true;
    uint_least64_t bit = UINT64_C(1) << index;
    return !(atomic_fetch_or(&shared->taken, bit) & bit);
}

static void run_share(loop *shared, int first_index, int depth)
{
    int depth_before = self.depth;
    self.depth = depth;
    if (first_index < pod_min(shared->count, RESERVED_INDICES) && take_index(shared, first_index))
        shared->job(shared->context, first_index);
    for (int index = shared->next_index++; index < shared->count; index = shared->next_index++)
        if (take_index(shared, index))
            shared->job(shared->context, index);
    self.depth = depth_before;
}

static bool take_place(offer *open)
{
    int places = open->places;
    while (places > 0 && self.member->number < open->threads)
        if (atomic_compare_exchange_weak(&open->places, &places, places - 1))
            return true;
    return false;
}

/* Works on the offer's loop, and tells whether it had a place. */
static bool visit(offer *open, int first_index, int depth)
{
    if (open->places == 0)
        return false;
    open->visitors++;
    bool has_place = take_place(open);
    if (has_place)
        run_share(open->loop, first_index, depth);
    if (--open->visitors == 0 && open->is_closing)
        announce(self.member->team);
    return has_place;
}

/* Each thread asks the others in another order, so that helpers spread out and stay with one. */
static bool help_with_inner_loop(team *t)
{
    if (self.member->number >= t->width)
        return false;
    int half = (t->width + 1) / 2, first = self.member->number % half;
    for (int pass = 0; pass < 2; pass++)
        for (member *other = &t->leader; other; other = other->next)
            if ((other->number >= first) == (pass == 0) &&
                visit(&other->inner, RESERVED_INDICES, INNER_DEPTH))
                return true;
    return false;
}

static bool help_with_any_loop(team *t)
{
    return visit(&t->outer, self.member->number, 1) || help_with_inner_loop(t);
}

/* `help` may be NULL. */
static void wait_until(bool (*is_over)(void *context), void *context, bool (*help)(team *t))
{
    team *t = self.member->team;
    double idle_since_s = pod_wall_clock_s();
    for (unsigned seen = t->news; !is_over(context); seen = t->news) {
        if (!help || !help(t))
            await_news(t, seen, idle_since_s);
        if (self.member->number < t->width)
            idle_since_s = pod_wall_clock_s();
    }
}

static bool has_no_visitors(void *closing)
{
    return ((offer *)closing)->visitors == 0;
}

static void lead_loop(offer *open, loop *shared, int places, int threads)
{
    open->loop = shared;
    open->threads = threads;
    open->places = places;
    announce(self.member->team);
    run_share(shared, 0, self.depth + 1);
    open->places = 0;
    open->is_closing = true;
    wait_until(has_no_visitors, open, self.depth == 0 ? help_with_inner_loop : NULL);
    open->is_closing = false;
}

static bool has_ended(void *own_team)
{
    return ((team *)own_team)->ends;
}

static void *serve(void *context)
{
    self.member = context;
    pod_thread_mode inherited;
    pod_use_default_mode(&inherited);
    wait_until(has_ended, self.member->team, help_with_any_loop);
    pod_restore_mode(&inherited);
    return NULL;
}

static bool start_thread(member *added)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_started = pthread_create(&added->thread, &attributes, serve, added) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

/* Its value is set in each thread that has workers, so that they end with it. */
static pthread_key_t leader_key;
static bool has_leader_key;

static void stop_with_leader(void *unused)
{
    (void)unused;
    pod_workers_stop();
}

/* A fork copies only the thread that calls it. */
static void forget_team(void)
{
    self.member = NULL;
}

static void watch_leaders(void)
{
    has_leader_key = pthread_key_create(&leader_key, stop_with_leader) == 0 &&
                     pthread_atfork(NULL, NULL, forget_team) == 0;
}

static bool found_team(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_leaders);
    team *t = has_leader_key ? aligned_alloc(CACHE_LINE_BYTES, sizeof *t) : NULL;
    if (!t || pthread_setspecific(leader_key, t) != 0) {
        free(t);
        return false;
    }
    *t = (team){.leader.team = t,
                .last = &t->leader,
                .count = 1,
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .has_news = PTHREAD_COND_INITIALIZER};
    self.member = &t->leader;
    return true;
}

static bool add_worker(void)
{
    if (!self.member && !found_team())
        return false;
    team *t = self.member->team;
    double team_bytes = (double)t->count * (STACK_BYTES + HEAP_BYTES);
    if (team_bytes > MOST_ADDRESS_SPACE_SHARE * pod_process_memory_bytes())
        return false;
    member *added = aligned_alloc(CACHE_LINE_BYTES, sizeof *added);
    if (!added)
        return false;
    *added = (member){.team = t, .number = t->count};
    if (!start_thread(added)) {
        free(added);
        return false;
    }
    t->last->next = added;
    t->last = added;
    t->count++;
    return true;
}

static int started_threads(void)
{
    return self.member ? self.member->team->count : 1;
}

int pod_workers_allowed(int threads)
{
    return self.is_full ? (int)pod_min(threads, started_threads()) : threads;
}

int pod_workers_start(int threads)
{
    if (threads <= 1 || self.depth > 0)
        return 1;
    while (!self.is_full && started_threads() < threads)
        self.is_full = !add_worker();
    return pod_workers_allowed(threads);
}

void pod_workers_stop(void)
{
    if (self.depth > 0)
        return;
    self.is_full = false;
    if (!self.member)
        return;
    team *t = self.member->team;
    t->ends = true;
    announce(t);
    for (member *each = t->leader.next; each; each = each->next)
        pthread_join(each->thread, NULL);
    for (member *each = t->leader.next, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    pthread_mutex_destroy(&t->lock);
    pthread_cond_destroy(&t->has_news);
    free(t);
    self.member = NULL;
    pthread_setspecific(leader_key, NULL);
}

void pod_parallel_for(int threads, int count, pod_loop_job *job, void *context)
{
    int wanted = (int)pod_min(threads, count), started = pod_workers_start(wanted);
    loop shared = {.job = job, .context = context, .count = count};
    if (started > 1) {
        self.member->team->width = threads;
        lead_loop(&self.member->team->outer, &shared, started - 1, started);
    } else if (wanted > 1 && self.depth == 1) {
        lead_loop(&self.member->inner, &shared, wanted - 1, POD_MOST_THREADS);
    } else {
        for (int index = 0; index < count; index++)
            job(context, index);
    }
}

typedef struct roll_call {
    pod_loop_job *job;
    void *context;
    atomic_int missing;
} roll_call;

static bool all_have_come(void *context)
{
    return ((roll_call *)context)->missing == 0;
}

/* A thread that stays until all have come cannot take another's index. */
static void answer(void *context, int index)
{
    (void)index;
    roll_call *call = context;
    call->job(call->context, self.member->number);
    if (--call->missing == 0)
        announce(self.member->team);
    wait_until(all_have_come, call, NULL);
}

void pod_on_each_thread(int threads, pod_loop_job *job, void *context)
{
    if (threads > 1)
        pod_parallel_for(threads, threads, answer, &(roll_call){job, context, threads});
    else
        job(context, 0);
}

void pod_workers_help_until(bool (*is_over)(void *context), void *context)
{
    wait_until(is_over, context, help_with_inner_loop);
}

void pod_workers_announce(void)
{
    if (self.member)
        announce(self.member->team);
}

int pod_usable_cpus(void)
{
    cpu_set_t cpus; /* This is too small only for a host with over 1,024 CPUs. */
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : POD_MOST_THREADS;
}

void pod_mark_usable_cpus(int64_t marks[POD_MOST_THREADS])
{
    cpu_set_t cpus;
    bool is_known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    for (int cpu = 0; cpu < POD_MOST_THREADS; cpu++)
        marks[cpu] = !is_known || CPU_ISSET(cpu, &cpus);
}

int pod_threads_from_environment(void)
{
    const char *text = getenv("OMP_NUM_THREADS");
    return text ? (int)pod_max(0, pod_min(strtol(text, NULL, 10), POD_MOST_THREADS)) : 0;
}
