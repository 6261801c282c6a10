/* Checks each access of a kernel, as compute-sanitizer's memcheck, initcheck and racecheck do. The
 * calls come from the instrumentation of GCC's TSan and UBSan. */
#include "stand_in.h"

#include <stdlib.h>
#include <string.h>

/* A stamp is an epoch and a thread. Each kernel, block and barrier begins an epoch. */
enum { THREAD_BITS = 11, SEVERAL_THREADS = 1024, BEFORE_ALL_KERNELS = 1 };

typedef struct history {
    uint64_t written, read;
} history;

static const kernel_run *run;
static uint64_t epoch = 1 << THREAD_BITS, kernel_start, block_start, now;
static span own_stack;
static history *shared_histories;
static size_t shared_room;
static allocation recent[2];

bool checks_accesses(void)
{
    return number_setting("CHECKS", 1);
}

void watch_barrier(void)
{
    epoch += 1 << THREAD_BITS;
}

void watch_block(void)
{
    watch_barrier();
    block_start = epoch;
}

void watch_kernel(const kernel_run *r)
{
    watch_barrier();
    kernel_start = epoch;
    run = r;
    memset(recent, 0, sizeof recent);
    if (shared_room < r->shared.bytes) {
        free(shared_histories);
        shared_room = r->shared.bytes;
        shared_histories = zeroed(shared_room * sizeof(history));
    }
}

void watch_thread(int thread, span stack)
{
    now = epoch + (uint64_t)thread;
    own_stack = stack;
}

static history *histories_of(allocation *a)
{
    if (!a->histories)
        a->histories = zeroed(a->bytes * sizeof(history));
    return a->histories;
}

static history *histories_at(uint64_t address)
{
    allocation *a = allocation_at(address);
    return histories_of(a) + (address - a->address);
}

void note_written(uint64_t address, size_t bytes)
{
    history *h = checks_accesses() ? histories_at(address) : NULL;
    for (size_t i = 0; h && i < bytes; i++)
        h[i].written = BEFORE_ALL_KERNELS;
}

void check_written(const char *who, uint64_t address, size_t bytes)
{
    const history *h = checks_accesses() ? histories_at(address) : NULL;
    for (size_t i = 0; h && i < bytes; i++)
        EXPECT(h[i].written, "%s of %zu bytes reads byte %zu, which nothing wrote", who, bytes, i);
}

/* Nothing orders the blocks of a kernel, or a block's threads between two barriers. */
static inline bool races(uint64_t stamp, uint64_t since)
{
    return stamp >= epoch ? stamp != now : stamp >= since && stamp < block_start;
}

/* Each block has its own shared memory, so there the accesses of earlier blocks do not count. */
static inline void record(history *h, size_t bytes, bool is_write, bool is_shared)
{
    const char *memory = is_shared ? "shared" : "device";
    uint64_t since = is_shared ? block_start : kernel_start;
    for (const history *end = h + bytes; h < end; h++) {
        if (races(h->written, since))
            kernel_fault("a race: it %s %s memory that thread %d%s wrote",
                         is_write ? "writes" : "reads", memory, (int)(h->written % SEVERAL_THREADS),
                         h->written < block_start ? " of another block" : "");
        bool is_read_elsewhere = races(h->read, since);
        if (is_write && is_read_elsewhere)
            kernel_fault("a race: it writes %s memory that another thread read", memory);
        if (is_write)
            h->written = now;
        else if (h->written < (is_shared ? block_start : BEFORE_ALL_KERNELS))
            kernel_fault("it reads %s memory that nothing wrote", memory);
        else if (!is_read_elsewhere)
            h->read = now;
        else if (h->read >= epoch)
            h->read = epoch + SEVERAL_THREADS;
    }
}

static inline bool holds(span s, const void *at, size_t bytes)
{
    size_t offset = (uintptr_t)at - (uintptr_t)s.start;
    return offset < s.bytes && bytes <= s.bytes - offset;
}

static history *device_histories(uint64_t address, size_t bytes, bool is_write)
{
    allocation *a = &recent[is_write];
    if (address - a->address >= a->bytes) {
        allocation *found = allocation_at(address);
        if (!found)
            kernel_fault("it %s outside device memory", is_write ? "writes" : "reads");
        histories_of(found);
        *a = *found;
    }
    uint64_t offset = address - a->address;
    if (bytes > a->bytes - offset)
        kernel_fault("it %s %zu bytes at offset %lu of an allocation of %zu",
                     is_write ? "writes" : "reads", bytes, offset, a->bytes);
    return a->histories + offset;
}

static inline void check_access(const void *at, size_t bytes, bool is_write)
{
    if (holds(own_stack, at, bytes) ||
        holds((span){&stand_in_here, sizeof stand_in_here}, at, bytes))
        return;
    if (holds(run->shared, at, bytes))
        record(shared_histories + ((uintptr_t)at - (uintptr_t)run->shared.start), bytes, is_write,
               true);
    else if (is_write || !(holds(run->module, at, bytes) || holds(run->parameter_bytes, at, bytes)))
        record(device_histories(in_front_of((uintptr_t)at), bytes, is_write), bytes, is_write,
               false);
}

#define ACCESSES(bytes)                                                                            \
    EXPORTED void stand_in_read##bytes(const void *at)                                             \
    {                                                                                              \
        check_access(at, bytes, false);                                                            \
    }                                                                                              \
    EXPORTED void stand_in_write##bytes(const void *at)                                            \
    {                                                                                              \
        check_access(at, bytes, true);                                                             \
    }
ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

EXPORTED void stand_in_read_range(const void *at, size_t bytes)
{
    check_access(at, bytes, false);
}

EXPORTED void stand_in_write_range(const void *at, size_t bytes)
{
    check_access(at, bytes, true);
}

EXPORTED void *stand_in_memcpy(void *to, const void *from, size_t bytes)
{
    check_access(from, bytes, false);
    check_access(to, bytes, true);
    return memcpy(to, from, bytes);
}

EXPORTED void *stand_in_memset(void *to, int value, size_t bytes)
{
    check_access(to, bytes, true);
    return memset(to, value, bytes);
}

EXPORTED void stand_in_init(void)
{
}

/* In each of these, a GPU does otherwise than the host. */
typedef struct source_place {
    const char *file;
    unsigned line;
} source_place;

#define UNDEFINED(name, what)                                                                      \
    EXPORTED void stand_in_##name(const source_place *at)                                          \
    {                                                                                              \
        kernel_fault("%s:%u: %s", at->file, at->line, what);                                       \
    }
UNDEFINED(shift_out_of_bounds, "a shift is too wide")
UNDEFINED(add_overflow, "a signed sum overflows")
UNDEFINED(sub_overflow, "a signed difference overflows")
UNDEFINED(mul_overflow, "a signed product overflows")
UNDEFINED(negate_overflow, "a signed negation overflows")
UNDEFINED(divrem_overflow, "a division is by zero, or overflows")
UNDEFINED(float_cast_overflow, "a float does not fit its integer")
UNDEFINED(type_mismatch_v1, "an access is misaligned")
UNDEFINED(out_of_bounds, "an index is outside its array")
