#include "base/cache.h"
#include "base/workers.h"
#include "tests/support/check.h"

#include <stdatomic.h>

enum { BUDGET_BYTES = 64 * 1024, SQUARES = 250 };

/* The squares from `first` on, which count in *made if they had to be worked out. */
static const int *squares_from(pod_arena *own, pod_cache *cache, int first, int count,
                               atomic_int *made)
{
    pod_lookup *lookup = pod_lookup_begin(own, cache, "squares");
    POD_LOOKUP_KEY(lookup, first, count);
    int *squares = NULL;
    if (!pod_lookup_find(lookup)) {
        ++*made;
        squares = POD_NEW(own, int, count);
        for (int i = 0; i < count; i++)
            squares[i] = (first + i) * (first + i);
    }
    squares = pod_lookup_transfer_array(lookup, own, squares, count * sizeof *squares);
    pod_lookup_end(lookup);
    return squares;
}

static void a_result_is_worked_out_once(void)
{
    pod_cache *cache = pod_cache_create(arena, BUDGET_BYTES);
    atomic_int made = 0;
    for (int turn = 0; turn < 3; turn++) {
        CHECK_EQUAL(squares_from(arena, cache, 3, 5, &made)[4], 49);
        CHECK_EQUAL(squares_from(arena, cache, 4, 5, &made)[4], 64);
    }
    CHECK_EQUAL(made, 2);
    CHECK_EQUAL(pod_cache_counts_of(cache, "squares").hits, 4);
    CHECK_EQUAL(pod_cache_counts_of(cache, "squares").misses, 2);
    CHECK_EQUAL(pod_cache_counts_of(cache, "cubes").misses, 0);
}

static void without_a_cache_it_is_worked_out_each_time(void)
{
    atomic_int made = 0;
    for (int turn = 0; turn < 3; turn++)
        CHECK_EQUAL(squares_from(arena, NULL, 3, 5, &made)[4], 49);
    CHECK_EQUAL(made, 3);
}

static void a_full_cache_drops_what_was_used_longest_ago(void)
{
    pod_cache *cache = pod_cache_create(arena, BUDGET_BYTES);
    atomic_int favourite_made = 0, others_made = 0;
    for (int first = 1; first <= 500; first++) {
        squares_from(arena, cache, 0, SQUARES, &favourite_made);
        squares_from(arena, cache, first, SQUARES, &others_made);
        CHECK(pod_cache_held_bytes(cache) <= BUDGET_BYTES);
    }
    CHECK(pod_cache_held_bytes(cache) > BUDGET_BYTES / 2);
    CHECK_EQUAL(favourite_made, 1);
    squares_from(arena, cache, 499, SQUARES, &others_made);
    CHECK_EQUAL(others_made, 500);
    CHECK_EQUAL(squares_from(arena, cache, 1, SQUARES, &others_made)[9], 100);
    CHECK_EQUAL(others_made, 501);
}

static void a_result_that_would_empty_the_cache_is_not_kept(void)
{
    pod_cache *cache = pod_cache_create(arena, BUDGET_BYTES);
    atomic_int made = 0;
    for (int turn = 0; turn < 2; turn++)
        CHECK_EQUAL(squares_from(arena, cache, 0, BUDGET_BYTES / sizeof(int), &made)[100], 10000);
    CHECK_EQUAL(made, 2);
    CHECK_EQUAL(pod_cache_held_bytes(cache), 0);
}

static int sum_of(pod_cache *cache, const int *items, int count)
{
    pod_lookup *lookup = pod_lookup_begin(arena, cache, "sum");
    pod_lookup_key_list(lookup, items, count);
    int sum = 0;
    bool is_known = pod_lookup_find(lookup);
    for (int i = 0; !is_known && i < count; i++)
        sum += items[i];
    pod_lookup_transfer(lookup, &sum, sizeof sum);
    pod_lookup_end(lookup);
    return sum;
}

/* The lists do not all fit, so some sums outlast the lists that they were made for. */
static void lists_in_keys_are_told_apart(void)
{
    pod_cache *cache = pod_cache_create(arena, BUDGET_BYTES);
    int items[SQUARES] = {0};
    for (int turn = 0; turn < 600; turn++) {
        items[SQUARES - 1] = turn % 2 ? turn % 7 : turn % 200;
        CHECK_EQUAL(sum_of(cache, items, SQUARES), items[SQUARES - 1]);
    }
    CHECK(pod_cache_counts_of(cache, "sum").hits > 250);
    CHECK(pod_cache_counts_of(cache, "sum").misses > 200);
}

static pod_status give_up_halfway(pod_arena *own, void *cache, pod_error *own_err)
{
    (void)own_err;
    pod_lookup *lookup = pod_lookup_begin(own, cache, "squares");
    POD_LOOKUP_KEY(lookup, 3, 5);
    CHECK(!pod_lookup_find(lookup));
    pod_lookup_transfer(lookup, &(int){0}, sizeof(int));
    pod_arena_cancel(own);
}

static void a_cancelled_run_leaves_nothing_behind(void)
{
    pod_cache *cache = pod_cache_create(arena, BUDGET_BYTES);
    CHECK_EQUAL(pod_arena_run(give_up_halfway, cache, &err), POD_ECANCELLED);
    atomic_int made = 0;
    CHECK_EQUAL(squares_from(arena, cache, 3, 5, &made)[0], 9);
    CHECK_EQUAL(made, 1);
}

enum { KEYS = 20, THREADS = 4 };

typedef struct crowd {
    pod_cache *cache;
    atomic_int made, wrong;
} crowd;

static pod_status ask_for_all(pod_arena *own, void *context, pod_error *own_err)
{
    (void)own_err;
    crowd *c = context;
    for (int first = 0; first < KEYS; first++)
        c->wrong += squares_from(own, c->cache, first, SQUARES, &c->made)[0] != first * first;
    return POD_OK;
}

static void ask_on_thread(void *context, int index)
{
    (void)index;
    ((crowd *)context)->wrong += pod_arena_run(ask_for_all, context, &(pod_error){0}) != POD_OK;
}

static void threads_wait_for_each_others_results(void)
{
    for (int turn = 0; turn < 20; turn++) {
        crowd c = {.cache = pod_cache_create(arena, BUDGET_BYTES)};
        pod_parallel_for(THREADS, THREADS, ask_on_thread, &c);
        CHECK_EQUAL(c.made, KEYS);
        CHECK_EQUAL(c.wrong, 0);
    }
    pod_workers_stop();
}

TEST_MAIN(TEST(a_result_is_worked_out_once), TEST(without_a_cache_it_is_worked_out_each_time),
          TEST(a_full_cache_drops_what_was_used_longest_ago),
          TEST(a_result_that_would_empty_the_cache_is_not_kept), TEST(lists_in_keys_are_told_apart),
          TEST(a_cancelled_run_leaves_nothing_behind), TEST(threads_wait_for_each_others_results))
