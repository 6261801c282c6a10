/* Copies between the host and a GPU, and within a GPU. */
#include "stand_in.h"

#include <string.h>

typedef struct copy {
    uint64_t to, from;
    void *host;
    const void *source; /* of an upload */
    size_t bytes;
    unsigned char staged[];
} copy;

typedef struct pinned {
    struct pinned *next;
    span memory;
} pinned;

static pinned *all_pinned;

EXPORTED int cuMemAllocHost_v2(void **out, size_t bytes)
{
    ENTER();
    pinned *p = zeroed(sizeof *p);
    *p = (pinned){all_pinned, {zeroed(bytes), bytes}};
    all_pinned = p;
    *out = p->memory.start;
    return SUCCESS;
}

static bool is_pinned(const void *memory)
{
    const pinned *p = all_pinned;
    while (p && (uintptr_t)memory - (uintptr_t)p->memory.start >= p->memory.bytes)
        p = p->next;
    return p;
}

static void upload(void *work)
{
    const copy *c = work;
    memcpy(reach("a copy", c->to, c->bytes), c->source, c->bytes);
    note_written(c->to, c->bytes);
}

static void download(void *work)
{
    const copy *c = work;
    memcpy(c->host, reach("a copy", c->from, c->bytes), c->bytes);
    check_written("a copy", c->from, c->bytes);
}

static void copy_within(void *work)
{
    const copy *c = work;
    memcpy(reach("a copy", c->to, c->bytes), reach("a copy", c->from, c->bytes), c->bytes);
    check_written("a copy", c->from, c->bytes);
    note_written(c->to, c->bytes);
}

static void fill(void *work)
{
    const copy *c = work;
    memset(reach("a fill", c->to, c->bytes), c->staged[0], c->bytes);
    note_written(c->to, c->bytes);
}

static void check_host(const char *who, const void *memory)
{
    EXPECT(!is_device_address((uintptr_t)memory), "%s: the host's side is a device address", who);
}

/* The driver stages pageable memory before it returns, and reads pinned memory later. */
EXPORTED int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, stream *s)
{
    ENTER();
    check_range(__func__, to, bytes);
    check_host(__func__, from);
    size_t staged_bytes = is_pinned(from) ? 0 : bytes;
    copy *c = defer(s, upload, sizeof *c + staged_bytes);
    *c = (copy){.to = to, .source = staged_bytes ? c->staged : from, .bytes = bytes};
    memcpy(c->staged, from, staged_bytes);
    return SUCCESS;
}

EXPORTED int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, stream *s)
{
    ENTER();
    check_range(__func__, from, bytes);
    check_host(__func__, to);
    *(copy *)defer(s, download, sizeof(copy)) = (copy){.host = to, .from = from, .bytes = bytes};
    return SUCCESS;
}

EXPORTED int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, stream *s)
{
    ENTER();
    check_range(__func__, to, bytes);
    check_range(__func__, from, bytes);
    EXPECT(to + bytes <= from || from + bytes <= to, "%s: the ranges overlap", __func__);
    *(copy *)defer(s, copy_within, sizeof(copy)) = (copy){.to = to, .from = from, .bytes = bytes};
    return SUCCESS;
}

EXPORTED int cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, stream *s)
{
    ENTER();
    check_range(__func__, to, bytes);
    copy *c = defer(s, fill, sizeof *c + 1);
    *c = (copy){.to = to, .bytes = bytes};
    c->staged[0] = value;
    return SUCCESS;
}
