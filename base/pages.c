#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS and madvise */
#include "base/pages.h"

#include "base/host_memory.h"
#include "base/units.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20, MOST_SPARES = 256 };
/* The process may grow while this much is spare, and one part in SLACK_PARTS of what is in use. */
enum { SLACK_BYTES = 8 << 20, SLACK_PARTS = 16 };

/* To map memory, the kernel waits for all page faults nearby, and new ones wait for it. So
 * addresses are mapped ahead, as a part of what is in use. They take no memory until they are
 * touched. */
enum { LEAST_RESERVE_BYTES = 16 << 20, MOST_RESERVE_BYTES = 1 << 30, RESERVE_PARTS = 4 };

typedef struct stretch {
    char *start;
    size_t bytes;
} stretch;

/* As malloc's heap does, this belongs to the process. No two spares touch. */
static struct {
    pthread_mutex_t lock;
    stretch spares[MOST_SPARES];
    stretch reserve; /* whole huge pages */
    int spare_count;
    size_t spare_bytes, used_bytes;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t round_up(size_t bytes, size_t power_of_two)
{
    return bytes + -bytes % power_of_two;
}

static stretch remove_spare(int index)
{
    stretch removed = pool.spares[index];
    pool.spares[index] = pool.spares[--pool.spare_count];
    pool.spare_bytes -= removed.bytes;
    return removed;
}

/* The smallest spare of at least `bytes`, or -1. */
static int best_fit(size_t bytes)
{
    int best = -1;
    for (int i = 0; i < pool.spare_count; i++)
        if (pool.spares[i].bytes >= bytes &&
            (best < 0 || pool.spares[i].bytes < pool.spares[best].bytes))
            best = i;
    return best;
}

static void unmap(stretch unused)
{
    if (unused.bytes > 0)
        munmap(unused.start, unused.bytes);
}

static void trim_spares(void)
{
    while (pool.spare_bytes > SLACK_BYTES + pool.used_bytes / SLACK_PARTS)
        unmap(remove_spare(best_fit(0)));
}

static void add_spare(stretch added)
{
    if (added.bytes == 0)
        return;
    for (int i = pool.spare_count - 1; i >= 0; i--) {
        const stretch *other = &pool.spares[i];
        bool is_before = other->start + other->bytes == added.start;
        if (is_before || added.start + added.bytes == other->start) {
            added.start = is_before ? other->start : added.start;
            added.bytes += remove_spare(i).bytes;
        }
    }
    if (pool.spare_count == MOST_SPARES)
        unmap(remove_spare(best_fit(0)));
    pool.spares[pool.spare_count++] = added;
    pool.spare_bytes += added.bytes;
}

/* Whole huge pages, or nothing. The highest that fit are taken, since the kernel hands out
 * addresses downwards: so they touch those of the last call. */
static stretch map(size_t least_bytes)
{
    size_t bytes = round_up(least_bytes, HUGE_PAGE_BYTES);
    char *start = mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return (stretch){0};
    size_t tail_bytes = (uintptr_t)start % HUGE_PAGE_BYTES;
    size_t head_bytes = HUGE_PAGE_BYTES - tail_bytes;
    unmap((stretch){start, head_bytes});
    unmap((stretch){start + head_bytes + bytes, tail_bytes});
#ifdef MADV_HUGEPAGE
    madvise(start + head_bytes, bytes, MADV_HUGEPAGE);
#endif
    return (stretch){start + head_bytes, bytes};
}

static void drop_reserve(void)
{
    unmap(pool.reserve);
    pool.reserve = (stretch){0};
}

/* Whole huge pages, or nothing. Under a limit on the address space, none of it is taken ahead. */
static stretch take_from_reserve(size_t least_bytes)
{
    size_t bytes = round_up(least_bytes, HUGE_PAGE_BYTES);
    if (pool.reserve.bytes < bytes) {
        drop_reserve();
        size_t ahead =
            pod_max(LEAST_RESERVE_BYTES,
                    pod_min((int64_t)pool.used_bytes / RESERVE_PARTS, MOST_RESERVE_BYTES));
        if (isinf(pod_process_memory_bytes()))
            pool.reserve = map(bytes + ahead);
    }
    if (pool.reserve.bytes < bytes)
        return map(bytes);
    pool.reserve.bytes -= bytes;
    return (stretch){pool.reserve.start + pool.reserve.bytes, bytes};
}

static size_t whole_pages(size_t bytes)
{
    return round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
}

void *pod_pages_take(size_t bytes)
{
    bytes = whole_pages(bytes);
    pthread_mutex_lock(&pool.lock);
    if (best_fit(bytes) < 0) {
        trim_spares();
        add_spare(take_from_reserve(bytes));
    }
    int index = best_fit(bytes);
    char *taken = NULL;
    if (index >= 0) {
        stretch spare = remove_spare(index);
        taken = spare.start + spare.bytes - bytes;
        add_spare((stretch){spare.start, spare.bytes - bytes});
        pool.used_bytes += bytes;
    }
    pthread_mutex_unlock(&pool.lock);
    return taken;
}

void pod_pages_give_back(void *pages, size_t bytes)
{
    bytes = whole_pages(bytes);
    pthread_mutex_lock(&pool.lock);
    add_spare((stretch){pages, bytes});
    pool.used_bytes -= bytes;
    if (pool.used_bytes == 0) {
        trim_spares();
        drop_reserve();
    }
    pthread_mutex_unlock(&pool.lock);
}
