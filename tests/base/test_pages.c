#include "base/pages.h"
#include "base/random.h"
#include "base/units.h"
#include "tests/support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int64_t mapped_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoll(line, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void neighbours_join_for_a_larger_array(void)
{
    char *whole = pod_pages_take(4 * POD_MIB), *parts[4];
    pod_pages_give_back(whole, 4 * POD_MIB);
    for (int i = 0; i < 4; i++) {
        parts[i] = pod_pages_take(POD_MIB);
        CHECK_BETWEEN(parts[i] - whole, 0, 3 * POD_MIB);
    }
    for (int i = 0; i < 4; i++)
        pod_pages_give_back(parts[i * 3 % 4], POD_MIB);
    char *again = pod_pages_take(4 * POD_MIB);
    CHECK(again == whole);
    pod_pages_give_back(again, 4 * POD_MIB);
}

static void arrays_never_overlap(void)
{
    enum { SLOTS = 700, MARK_BYTES = 4096 }; /* more than the pool can keep as spares */
    static struct {
        int *data;
        size_t marks;
    } slots[SLOTS];
    const size_t step = MARK_BYTES / sizeof(int);
    pod_random random = {1};
    int spoilt = 0;
    for (int turn = 0; turn < 5 * SLOTS; turn++) {
        bool is_ending = turn >= 4 * SLOTS;
        int i = is_ending ? turn * 3 % SLOTS : pod_random_below(&random, SLOTS);
        for (size_t mark = 0; mark < slots[i].marks; mark++)
            spoilt += slots[i].data[mark * step] != i;
        if (slots[i].marks)
            pod_pages_give_back(slots[i].data, slots[i].marks * MARK_BYTES);
        slots[i].marks = is_ending ? 0 : 1 + pod_random_below(&random, 16);
        slots[i].data = is_ending ? NULL : pod_pages_take(slots[i].marks * MARK_BYTES);
        for (size_t mark = 0; mark < slots[i].marks; mark++)
            slots[i].data[mark * step] = i;
    }
    CHECK_EQUAL(spoilt, 0);
}

static void spares_that_do_not_fit_are_not_hoarded(void)
{
    int64_t before = mapped_bytes();
    void *fences[10];
    for (int i = 0; i < POD_COUNT(fences); i++) {
        size_t bytes = (100 + 4 * i) * POD_MIB;
        void *array = pod_pages_take(bytes);
        fences[i] = pod_pages_take(2 * POD_MIB);
        CHECK_BETWEEN(mapped_bytes() - before, 90 * POD_MIB, 180 * POD_MIB);
        pod_pages_give_back(array, bytes);
    }
    for (int i = 0; i < POD_COUNT(fences); i++)
        pod_pages_give_back(fences[i], 2 * POD_MIB);
    CHECK(mapped_bytes() - before <= 10 * POD_MIB);
}

static void says_when_the_host_has_no_more(void)
{
    CHECK(pod_pages_take((size_t)1 << 60) == NULL);
}

TEST_MAIN(TEST(neighbours_join_for_a_larger_array), TEST(arrays_never_overlap),
          TEST(spares_that_do_not_fit_are_not_hoarded), TEST(says_when_the_host_has_no_more))
