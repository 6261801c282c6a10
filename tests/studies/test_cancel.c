/* Under ASan these also show that a cancelled run frees all it had. */
#include "base/text.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct ambush {
    pod_monitor *monitor;
    const char *stage;
    atomic_bool has_ended;
    pod_progress seen;
} ambush;

static void *cancel_in_stage(void *context)
{
    ambush *a = context;
    while (!a->has_ended && strcmp((a->seen = pod_monitor_read(a->monitor)).stage, a->stage) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 1000 * 1000}, NULL);
    pod_monitor_cancel(a->monitor);
    return NULL;
}

static void check_cancelled(pod_monitor *monitor, const char *command)
{
    pod_strings words = pod_split(arena, command, ' ');
    char *text;
    CHECK_FAILS(pod_run_monitored(monitor, words.count, words.items, &text, &err), POD_ECANCELLED,
                "cancelled");
    CHECK(text == NULL);
    free(text);
}

/* Each of these stages would last for seconds, or far longer. */
static void stops_in_each_stage(void)
{
    static const char *const cases[][2] = {
        {"planning",
         "collective all-to-all --bytes 64MiB --pod v5p-1024 --engine messages --time-only"},
        {"sweeping",
         "sweep collective all-to-all --bytes 1KiB..1GiB --pod v5p-1024 --engine messages"},
        {"searching", "search train --model llama-3-8b --batch 64 --pod v6e-16 --exhaustive"},
        {"computing values",
         "matmul A[I_x,J]*B[J,K_y]->C[I_x,K_y] --dims I=2048,J=512,K=2048 --pod "
         "v5e-16 --kernel scalar"}};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("%s", cases[i][1]);
        ambush a = {.monitor = pod_monitor_create(), .stage = cases[i][0]};
        pthread_t thread;
        CHECK_EQUAL(pthread_create(&thread, NULL, cancel_in_stage, &a), 0);
        check_cancelled(a.monitor, cases[i][1]);
        a.has_ended = true;
        pthread_join(thread, NULL);
        CHECK_TEXT(a.seen.stage, a.stage);
        CHECK_BETWEEN(a.seen.done, 0, a.seen.total);
        pod_monitor_destroy(a.monitor);
    }
}

static void stops_before_it_starts(void)
{
    pod_monitor *monitor = pod_monitor_create();
    pod_monitor_cancel(monitor);
    check_cancelled(monitor, "topo");
    CHECK_TEXT(pod_monitor_read(monitor).stage, "");
    pod_monitor_destroy(monitor);
}

static void counts_the_runs_of_a_sweep(void)
{
    pod_strings words = pod_split(arena, "sweep collective all-reduce --bytes 1KiB..16KiB", ' ');
    pod_monitor *monitor = pod_monitor_create();
    char *text;
    REQUIRE_OK(pod_run_monitored(monitor, words.count, words.items, &text, &err));
    pod_progress end = pod_monitor_read(monitor);
    CHECK_TEXT(end.stage, "sweeping");
    CHECK_EQUAL(end.done, 5);
    CHECK_EQUAL(end.total, 5);
    free(text);
    pod_monitor_destroy(monitor);
}

TEST_MAIN(TEST(stops_in_each_stage), TEST(stops_before_it_starts), TEST(counts_the_runs_of_a_sweep))
