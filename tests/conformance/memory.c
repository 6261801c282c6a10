/* The calls of chip/backend.h that work on memory. */
#include "tests/conformance/suite.h"

static const pod_backend *backend(void)
{
    return compute_for(NULL, POD_SUMS_EXACT, POD_NUMERICS_TPU, 1).backend;
}

static pod_tensor on_device(pod_tensor x)
{
    return (pod_tensor){x.type,
                        pod_device_clone(arena, backend(), x.data, pod_type_bytes(&x.type))};
}

static void check_holds(pod_tensor held, pod_tensor want)
{
    CHECK_SAME(pod_device_map(arena, backend(), held), want);
}

/* Parts begin and end at any byte. */
static void check_copies(int bytes, pod_random *random)
{
    const pod_backend *b = backend();
    test_context("%d bytes", bytes);
    pod_tensor x = any_bits(TYPE(POD_U8, bytes), random), want = any_bits(x.type, random);
    pod_tensor from = on_device(x), to = on_device(want);
    int length = bytes / 3, source = pod_random_below(random, length + 1), at = length / 2;
    uint8_t *wanted = want.data;
    b->copy((char *)to.data + at, (char *)from.data + source, length);
    memcpy(wanted + at, (char *)x.data + source, length);
    b->zero((char *)to.data + bytes - at, at);
    memset(wanted + bytes - at, 0, at);
    check_holds(to, want);
    b->copy(x.data, (char *)to.data + at, length);
    CHECK(memcmp(x.data, wanted + at, length) == 0);
    b->deallocate(from.data);

    /* Memory that has moved outlives its first arena. */
    pod_arena *first = pod_arena_child(arena);
    to.data = b->upload(first, memcpy(pod_bulk_alloc(first, bytes), wanted, bytes), bytes);
    b->move(arena, to.data);
    pod_arena_destroy(first);
    CHECK_SAME(((pod_tensor){x.type, b->download(arena, to.data, bytes)}), want);
    check_holds((pod_tensor){x.type, b->borrow(arena, wanted, bytes)}, want);
}

/* The box may hang over the far edges of the array. */
static void check_box(pod_dtype dtype, int rank, pod_random *random)
{
    pod_tensor whole = any_bits(random_type(dtype, rank, rank < 3 ? 70 : 6, random), random);
    pod_tensor part = any_bits(random_type(dtype, rank, rank < 3 ? 50 : 4, random), random);
    position start = {{0}};
    for (int d = 0; d < rank; d++)
        start.at[d] =
            pod_random_below(random, 2) ? pod_random_below(random, (int)whole.type.dims[d] + 1) : 0;
    pod_tensor held = on_device(whole), pasted = on_device(part), cut = on_device(part);
    backend()->cut(&cut, &held, start.at);
    backend()->paste(&held, start.at, &pasted);

    pod_tensor want = pod_tensor_zeros(arena, &part.type);
    int bytes = pod_dtypes[dtype].bytes;
    for (int64_t i = 0; i < pod_type_elements(&part.type); i++) {
        position p = position_of(part.type, i);
        for (int d = 0; d < rank; d++)
            p.at[d] += start.at[d];
        int64_t at = flat_of(whole.type, p);
        if (at < 0)
            continue;
        memcpy((char *)want.data + i * bytes, (char *)whole.data + at * bytes, bytes);
        memcpy((char *)whole.data + at * bytes, (char *)part.data + i * bytes, bytes);
    }
    check_holds(cut, want);
    check_holds(held, whole);
}

/* A block that is given back may serve again, but never two arrays at once. */
static void check_reuse(pod_random *random)
{
    pod_tensor wanted[5], held[5] = {0};
    for (int turn = 0; turn < 30; turn++) {
        int i = turn < POD_COUNT(held) ? turn : pod_random_below(random, POD_COUNT(held));
        if (held[i].data) {
            check_holds(held[i], wanted[i]);
            backend()->deallocate(held[i].data);
        }
        wanted[i] = any_bits(TYPE(POD_U64, 9000 + pod_random_below(random, 2)), random);
        held[i] = on_device(wanted[i]);
    }
}

void check_memory(void)
{
    static const int sizes[] = {0, 1, 7, 256, 4099, 300001};
    static const pod_dtype dtypes[] = {POD_U8, POD_BF16, POD_F32, POD_I64, POD_C128};
    pod_random random = {suite.seed};
    for (int i = 0; i < POD_COUNT(sizes); i++)
        check_copies(sizes[i], &random);
    check_reuse(&random);
    for (int trial = 0; trial < 90; trial++) {
        test_context("box %d", trial);
        check_box(dtypes[trial % POD_COUNT(dtypes)], trial % 6, &random);
    }
    backend()->synchronise();
    REQUIRE_OK(pod_backend_check(backend(), &err));
}
