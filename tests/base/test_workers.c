#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RLIMIT_NPROC */
#include "base/workers.h"
#include "tests/support/check.h"

#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_INDICES = 100, NOBODY = 65534 };

typedef struct visits {
    int counts[MOST_INDICES];
    pthread_t threads[MOST_INDICES];
} visits;

static void visit(void *context, int index)
{
    visits *seen = context;
    seen->counts[index]++;
    seen->threads[index] = pthread_self();
}

/* Gives -1 unless each of the first `count` indices, and no other, was visited once. */
static int count_threads(const visits *seen, int count)
{
    int threads = 0;
    for (int i = 0; i < MOST_INDICES; i++)
        if (seen->counts[i] != (i < count))
            return -1;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (!pthread_equal(seen->threads[first], seen->threads[i]))
            first++;
        threads += first == i;
    }
    return threads;
}

static int threads_of_loop(int threads, int count)
{
    visits seen = {0};
    pod_parallel_for(threads, count, visit, &seen);
    return count_threads(&seen, count);
}

static void each_index_runs_once(void)
{
    static const int counts[] = {1, 2, 7, MOST_INDICES}, teams[] = {3, 1, 8, 2};
    for (int repeat = 0; repeat < 20; repeat++) {
        for (int t = 0; t < POD_COUNT(teams); t++) {
            CHECK_EQUAL(threads_of_loop(teams[t], 0), 0);
            for (int c = 0; c < POD_COUNT(counts); c++) {
                int threads = threads_of_loop(teams[t], counts[c]);
                CHECK(1 <= threads && threads <= teams[t]);
            }
        }
        if (repeat % 4 == 3)
            pod_workers_stop();
    }
}

static void each_thread_answers_to_its_number(void)
{
    visits first = {0}, again = {0};
    CHECK_EQUAL(pod_workers_start(5), 5);
    pod_on_each_thread(5, visit, &first);
    pod_on_each_thread(3, visit, &again);
    CHECK_EQUAL(count_threads(&first, 5), 5);
    CHECK_EQUAL(count_threads(&again, 3), 3);
    CHECK(pthread_equal(first.threads[0], pthread_self()));
    for (int i = 0; i < 3; i++)
        CHECK(pthread_equal(first.threads[i], again.threads[i]));
    pod_workers_stop();
}

/* A loop whose jobs wait for each other, which ends only if each of them gets a thread. */
typedef struct meeting {
    int size;
    atomic_int present;
    atomic_int threads_of_third_loops;
    atomic_bool is_over;
} meeting;

static void attend(void *context, int index)
{
    (void)index;
    meeting *m = context;
    for (m->present++; m->present < m->size;)
        sched_yield();
    m->threads_of_third_loops += threads_of_loop(3, 10);
}

static bool is_over(void *context)
{
    return ((meeting *)context)->is_over;
}

static void hold_or_await_meeting(void *context, int index)
{
    meeting *m = context;
    if (index == 1)
        pod_workers_help_until(is_over, m);
    if (index > 0)
        return;
    usleep(2000); /* The others fall asleep. */
    pod_parallel_for(m->size, m->size, attend, m);
    m->is_over = true;
    pod_workers_announce();
}

/* Of the three helpers, one is waiting, one has done its job, and one has had none. */
static void idle_threads_help_with_an_inner_loop(void)
{
    meeting m = {.size = pod_workers_start(4)};
    pod_parallel_for(4, 3, hold_or_await_meeting, &m);
    CHECK_EQUAL(m.present, 4);
    CHECK_EQUAL(m.threads_of_third_loops, 4);
    pod_workers_stop();
}

static int threads_in_process(void)
{
    glob_t tasks;
    int count = glob("/proc/self/task/*", 0, NULL, &tasks) == 0 ? (int)tasks.gl_pathc : -1;
    globfree(&tasks);
    return count;
}

static void *start_three(void *started)
{
    *(int *)started = pod_workers_start(3);
    return NULL;
}

static void workers_end_with_their_thread(void)
{
    int before = threads_in_process(), started = 0;
    pthread_t leader;
    CHECK(pthread_create(&leader, NULL, start_three, &started) == 0 &&
          pthread_join(leader, NULL) == 0);
    CHECK_EQUAL(started, 3);
    for (int tries = 0; tries < 5000 && threads_in_process() > before; tries++)
        usleep(1000); /* The kernel lists a thread for a moment after it has been joined. */
    CHECK(threads_in_process() <= before);
}

static void a_child_process_has_no_workers_to_wait_for(void)
{
    pod_workers_start(3);
    pid_t child = fork();
    if (child == 0) {
        alarm(10);
        pod_workers_stop();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
    pod_workers_stop();
}

static void a_loop_runs_when_no_thread_can_start(void)
{
    pid_t child = fork();
    if (child == 0) {
        /* The limit does not bind root, and a container may have no other user to become. */
        bool is_bound = geteuid() != 0 || setuid(NOBODY) == 0;
        setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0});
        int wanted = is_bound ? 1 : 8;
        _exit(threads_of_loop(8, 20) < 1 || pod_workers_allowed(8) != wanted);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
}

static void reads_the_number_of_threads_from_the_environment(void)
{
    static const struct {
        const char *text;
        int threads;
    } cases[] = {{"3", 3}, {"4,2", 4}, {"", 0}, {"many", 0}, {"-2", 0}, {"99999999999", 1024}};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        setenv("OMP_NUM_THREADS", cases[i].text, true);
        CHECK_EQUAL(pod_threads_from_environment(), cases[i].threads);
    }
}

TEST_MAIN(TEST(each_index_runs_once), TEST(each_thread_answers_to_its_number),
          TEST(idle_threads_help_with_an_inner_loop), TEST(workers_end_with_their_thread),
          TEST(a_child_process_has_no_workers_to_wait_for),
          TEST(a_loop_runs_when_no_thread_can_start),
          TEST(reads_the_number_of_threads_from_the_environment))
