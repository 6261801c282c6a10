/* Device memory. Its addresses fault on the host, and its bytes lie SPAN further on. Each
 * allocation lies between pages that fault, and no address is used twice. */
#include "stand_in.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static const uint64_t SPAN = (uint64_t)1 << 40;
/* PAGE is a multiple of any host's page. CUDA promises no more than ALIGNMENT. */
static const uint64_t PAGE = 1 << 16, ALIGNMENT = 256;
enum { RELEASE_THRESHOLD = 4, RESERVED_MEM_CURRENT = 5, USED_MEM_CURRENT = 7 };

typedef struct pool {
    uint64_t used, reserved, release_threshold;
} pool;

static pool pools[MOST_GPUS];
static char *range;
static uint64_t taken;
static allocation *allocations; /* in the order of their addresses */
static size_t allocation_count, allocation_room;

static uint64_t round_up(uint64_t n, uint64_t unit)
{
    return (n + unit - 1) / unit * unit;
}

bool is_device_address(uint64_t address)
{
    return range && address - (uintptr_t)range < SPAN;
}

void *behind(uint64_t address)
{
    return range + SPAN + (address - (uintptr_t)range);
}

uint64_t in_front_of(uintptr_t bytes)
{
    return bytes - SPAN;
}

allocation *allocation_at(uint64_t address)
{
    size_t low = 0, high = allocation_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address < allocations[middle].address)
            high = middle;
        else if (address > allocations[middle].address + allocations[middle].bytes)
            low = middle + 1;
        else
            return &allocations[middle];
    }
    return NULL;
}

void *reach(const char *who, uint64_t address, size_t bytes)
{
    EXPECT(is_device_address(address), "%s: %#lx is not a device address", who, address);
    const allocation *a = allocation_at(address);
    EXPECT(a, "%s: %#lx is freed, or was never allocated", who, address);
    EXPECT(bytes <= a->address + a->bytes - address,
           "%s: %zu bytes at offset %lu overrun an allocation of %zu", who, bytes,
           address - a->address, a->bytes);
    return behind(address);
}

void check_range(const char *who, uint64_t address, size_t bytes)
{
    reach(who, address, bytes);
    const allocation *a = allocation_at(address);
    EXPECT(!a->is_freed, "%s: %#lx is freed", who, address);
    EXPECT(a->gpu == current_gpu(), "%s: %#lx is on another GPU", who, address);
}

/* The bytes that are filled with garbage: the allocation, and a margin on each side. */
static uint64_t first_filled(const allocation *a)
{
    return a->address % PAGE ? a->address - ALIGNMENT : a->address;
}

static uint64_t end_of_pages(const allocation *a)
{
    return round_up(a->address + a->bytes, PAGE);
}

static bool is_garbage(uint64_t from, uint64_t to)
{
    char garbage[256];
    fill_with_garbage(garbage, to - from);
    return memcmp(behind(from), garbage, to - from) == 0;
}

void check_margins(const char *who, const allocation *a)
{
    EXPECT(is_garbage(first_filled(a), a->address) &&
               is_garbage(a->address + a->bytes, end_of_pages(a)),
           "%s wrote outside an allocation of %zu bytes", who, a->bytes);
}

static void map_pages(const allocation *a, int protection)
{
    uint64_t start = a->address / PAGE * PAGE;
    EXPECT(mmap(behind(start), end_of_pages(a) - start, protection,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED,
           "the host cannot map another allocation");
}

static uint64_t allocate(size_t bytes)
{
    if (!range) {
        range = mmap(NULL, 2 * SPAN + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                     -1, 0);
        EXPECT(range != MAP_FAILED, "the host has no addresses for device memory");
        range += PAGE - (uintptr_t)range % PAGE;
    }
    taken += PAGE + round_up(bytes, PAGE);
    EXPECT(taken < SPAN, "the stand-in has used up its addresses");
    if (allocation_count == allocation_room) {
        allocation_room = 2 * allocation_room + 64;
        allocation *grown = realloc(allocations, allocation_room * sizeof *grown);
        EXPECT(grown, "the host has no room for another allocation");
        allocations = grown;
    }
    allocation *a = &allocations[allocation_count++];
    *a = (allocation){.address = (uintptr_t)range + taken - round_up(bytes, ALIGNMENT),
                      .bytes = bytes,
                      .gpu = current_gpu()};
    map_pages(a, PROT_READ | PROT_WRITE);
    fill_with_garbage(behind(first_filled(a)), end_of_pages(a) - first_filled(a));
    return a->address;
}

static void release(void *work)
{
    allocation *a = allocation_at(*(uint64_t *)work);
    check_margins("a kernel", a);
    map_pages(a, PROT_NONE);
    free(a->histories);
    memmove(a, a + 1, (size_t)(&allocations[--allocation_count] - a) * sizeof *a);
}

static uint64_t capacity(void)
{
    return (uint64_t)number_setting("MEMORY", 4LL << 30);
}

static void do_nothing(void *work)
{
    (void)work;
}

EXPORTED int cuMemAllocAsync(uint64_t *address, size_t bytes, stream *s)
{
    ENTER();
    EXPECT(bytes > 0, "cuMemAllocAsync: no bytes");
    defer(s, do_nothing, 0);
    pool *p = &pools[current_gpu()];
    if (bytes > capacity() || p->used + round_up(bytes, ALIGNMENT) > capacity())
        return OUT_OF_MEMORY;
    p->used += round_up(bytes, ALIGNMENT);
    if (p->used > p->reserved) {
        p->reserved = p->used;
        log_line("pool %lu", p->reserved);
    }
    *address = allocate(bytes);
    return SUCCESS;
}

EXPORTED int cuMemFreeAsync(uint64_t address, stream *s)
{
    ENTER();
    *(uint64_t *)defer(s, release, sizeof address) = address;
    check_range(__func__, address, 0);
    allocation *a = allocation_at(address);
    EXPECT(a->address == address, "cuMemFreeAsync: %#lx is inside an allocation", address);
    a->is_freed = true;
    pools[a->gpu].used -= round_up(a->bytes, ALIGNMENT);
    return SUCCESS;
}

EXPORTED int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    ENTER();
    *total_bytes = capacity();
    *free_bytes = capacity() - pools[current_gpu()].reserved;
    return SUCCESS;
}

EXPORTED int cuDeviceGetDefaultMemPool(pool **out, int gpu)
{
    *out = &pools[gpu];
    return injected_error(__func__);
}

EXPORTED int cuMemPoolSetAttribute(pool *p, int attribute, const uint64_t *value)
{
    ENTER();
    EXPECT(attribute == RELEASE_THRESHOLD, "the stand-in cannot set pool attribute %d", attribute);
    p->release_threshold = *value;
    return SUCCESS;
}

EXPORTED int cuMemPoolGetAttribute(const pool *p, int attribute, uint64_t *value)
{
    ENTER();
    EXPECT(attribute == RESERVED_MEM_CURRENT || attribute == USED_MEM_CURRENT,
           "the stand-in lacks pool attribute %d", attribute);
    *value = attribute == USED_MEM_CURRENT ? p->used : p->reserved;
    return SUCCESS;
}

EXPORTED int cuMemPoolTrimTo(pool *p, size_t kept_bytes)
{
    ENTER();
    if (p->reserved > kept_bytes)
        p->reserved = p->used > kept_bytes ? p->used : kept_bytes;
    return SUCCESS;
}
