/* Holds every kernel of this host to the bits of the plain reference, and prints their checksum.
 * It does without CUnit, so that scripts/test-neon can build it for Arm and compare the two. */
#include "chip/cpu/mxu/mxu.h"
#include "tests/chip/reference.h"
#include "tests/chip/trials.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct suite {
    pod_random random;
    uint64_t checksum;
    int dots;
} suite;

static int below(suite *run, int bound)
{
    return pod_random_below(&run->random, bound);
}

static bool can_be_packed(const trial *it)
{
    bool is_fast = false;
    for (int i = 0; i < POD_COUNT(fast_dtypes); i++)
        is_fast |= it->types[0].dtype == fast_dtypes[i];
    return is_fast && pod_type_elements(&it->types[0]) && pod_type_elements(&it->types[1]);
}

/* The weight is packed on other threads than it is multiplied on. */
static bool agrees_when_packed(pod_arena *arena, const pod_mxu *mxu, const trial *it,
                               const pod_tensor operands[2], const pod_tensor *want)
{
    pod_mxu packer = *mxu;
    packer.threads = 4 - mxu->threads;
    pod_packed_weight *weight = pod_mxu_pack(arena, &packer, &it->dot, &it->types[0], &operands[1]);
    pod_tensor got = pod_mxu_dot_packed(arena, mxu, &it->dot, &operands[0], weight, &want->type);
    pod_bulk_free(weight);
    return memcmp(got.data, want->data, pod_type_bytes(&want->type)) == 0;
}

/* Each kernel runs under a rounding mode that it must neither use nor change. */
static pod_status check_kernels(pod_arena *arena, const trial *it, const pod_tensor operands[2],
                                const pod_tensor *want, int number, pod_error *err)
{
    pod_strings names = pod_kernel_names(arena);
    for (int i = 0; i < names.count; i++) {
        pod_mxu mxu = {.threads = 1 + (number + i) % 3, .numerics = it->numerics};
        POD_TRY(pod_kernel_find(arena, names.items[i], &mxu.kernel, err));
        fesetround(FE_UPWARD);
        feclearexcept(FE_ALL_EXCEPT);
        pod_tensor got =
            pod_mxu_dot(arena, &mxu, &it->dot, &operands[0], &operands[1], it->result_dtype);
        volatile float least = FLT_MIN;
        bool kept_environment = fegetround() == FE_UPWARD && !fetestexcept(FE_INVALID) &&
                                pod_f32_bits(least / 2) == 0x00400000;
        fesetround(FE_TONEAREST);
        if (!kept_environment || memcmp(got.data, want->data, pod_type_bytes(&want->type)) != 0)
            return pod_fail(err, POD_ECHECK, "dot %d, %s * %s -> %s: %s on %d threads changed %s",
                            number, pod_type_format(arena, &it->types[0]),
                            pod_type_format(arena, &it->types[1]),
                            pod_type_format(arena, &got.type), names.items[i], mxu.threads,
                            kept_environment ? "the bits" : "the floating-point environment");
        if (can_be_packed(it) && !agrees_when_packed(arena, &mxu, it, operands, want))
            return pod_fail(err, POD_ECHECK, "dot %d: a packed weight changed the bits on %s",
                            number, names.items[i]);
    }
    return POD_OK;
}

static pod_status check_against_reference(pod_arena *arena, suite *run, const trial *it,
                                          const pod_tensor operands[2], pod_error *err)
{
    pod_tensor want =
        reference_dot(arena, &it->dot, &operands[0], &operands[1], it->result_dtype, it->numerics);
    run->checksum = pod_tensor_checksum(&want, run->checksum);
    return check_kernels(arena, it, operands, &want, run->dots++, err);
}

static pod_status check_trial(pod_arena *parent, suite *run, const trial *it, pod_error *err)
{
    pod_arena *arena = pod_arena_child(parent);
    pod_tensor operands[2];
    for (int side = 0; side < 2; side++)
        operands[side] = random_operand(arena, &run->random, &it->types[side], it->fill);
    pod_status status = check_against_reference(arena, run, it, operands, err);
    pod_arena_destroy(arena);
    return status;
}

static pod_status any_dimension_numbers(pod_arena *arena, suite *run, pod_error *err)
{
    for (int i = 0; i < 1500; i++) {
        trial it = random_arithmetic(&run->random, (pod_dtype)(i % POD_DTYPE_COUNT));
        for (int dims = below(run, 8); dims > 0; dims--) {
            int role = below(run, 4), length = below(run, 30) ? 1 + below(run, 4) : 0;
            if (role < 2)
                insert_dim(&run->random, &it, role, length);
            else
                insert_pair(&run->random, &it, role == 2 ? it.dot.batch : it.dot.contracting,
                            length);
        }
        POD_TRY(check_trial(arena, run, &it, err));
    }
    return POD_OK;
}

static pod_status check_matmul(pod_arena *arena, suite *run, trial it, const int size[3],
                               pod_error *err)
{
    insert_matmul(&run->random, &it, size);
    return check_trial(arena, run, &it, err);
}

static pod_status ragged_tiles(pod_arena *arena, suite *run, pod_error *err)
{
    static const int most[3] = {26, 20, 80};
    for (int i = 0; i < 200; i++) {
        int size[3];
        for (int d = 0; d < 3; d++)
            size[d] = 1 + below(run, most[d]);
        pod_dtype dtype = i < 170 ? fast_dtypes[i % 4] : (pod_dtype)(i % POD_DTYPE_COUNT);
        POD_TRY(check_matmul(arena, run, random_arithmetic(&run->random, dtype), size, err));
    }
    return POD_OK;
}

/* Rows, depth and columns that cross the edges of blocks and tasks. */
static pod_status many_blocks(pod_arena *arena, suite *run, pod_error *err)
{
    static const int sizes[][3] = {{2, 4099, 3},  {7, 2112, 2},  {2101, 4, 3},  {1, 5, 4200},
                                   {2, 67, 1030}, {50, 2, 1030}, {14, 1030, 16}};
    for (int i = 0; i < 8 * POD_COUNT(sizes); i++) {
        trial it = random_arithmetic(&run->random, fast_dtypes[i % 4]);
        it.fill = i % 3 ? ORDINARY : UNDERFLOWING;
        POD_TRY(check_matmul(arena, run, it, sizes[i / 8], err));
    }
    return POD_OK;
}

/* bf16 that is read in place, or transposed straight into panels, or turned for one column. */
static pod_status skinny_shapes(pod_arena *arena, suite *run, pod_error *err)
{
    static const int sizes[][3] = {{1, 22, 2256}, {1, 18, 208}, {5, 18, 1040}, {12, 6, 48},
                                   {3, 530, 40},  {70, 530, 1}, {25, 530, 24}, {19, 32, 40},
                                   {1, 136, 56},  {2, 8, 16},   {3, 72, 24},   {4, 4104, 8},
                                   {48, 200, 1},  {18, 48, 56}};
    for (int i = 0; i < 12 * POD_COUNT(sizes); i++) {
        trial it = random_arithmetic(&run->random, i % 3 ? POD_BF16 : fast_dtypes[i % 4]);
        POD_TRY(check_matmul(arena, run, it, sizes[i / 12], err));
    }
    return POD_OK;
}

/* Whole panels and squares, which have loops of their own, and strips that are widened again. */
static pod_status whole_panels(pod_arena *arena, suite *run, pod_error *err)
{
    static const int sizes[][3] = {
        {12, 8, 130}, {18, 32, 64}, {32, 32, 32}, {6, 544, 64}, {74, 2, 1100}};
    static const int counts[] = {16, 16, 8, 4, 2};
    for (int s = 0; s < POD_COUNT(sizes); s++)
        for (int i = 0; i < counts[s]; i++) {
            trial it = random_arithmetic(&run->random, i % 4 == 3 ? POD_F32 : POD_BF16);
            POD_TRY(check_matmul(arena, run, it, sizes[s], err));
        }
    return POD_OK;
}

/* Every bit pattern of the narrow floats, times one, into each of them and into f32. */
static pod_status every_code(pod_arena *arena, suite *run, pod_error *err)
{
    for (pod_dtype dtype = 0; dtype < POD_DTYPE_COUNT; dtype++) {
        int bytes = pod_dtypes[dtype].bytes;
        if (pod_dtypes[dtype].kind != POD_KIND_FLOAT || bytes > 2)
            continue;
        trial it = {.dot.precision = POD_PRECISION_HIGH,
                    .types = {{dtype, 0, {0}}, {dtype, 1, {1 << 8 * bytes}}}};
        pod_tensor operands[2] = {pod_tensor_alloc(arena, &it.types[0]),
                                  pod_tensor_alloc(arena, &it.types[1])};
        pod_store_real(dtype, operands[0].data, 0, 1);
        for (int code = 0; code < 1 << 8 * bytes; code++)
            pod_store_integer(bytes == 1 ? POD_U8 : POD_U16, operands[1].data, code, code);
        for (it.result_dtype = POD_F8E4M3FN; it.result_dtype <= POD_F32; it.result_dtype++)
            POD_TRY(check_against_reference(arena, run, &it, operands, err));
    }
    return POD_OK;
}

/* FLT_MIN less a little is kept only if it rounds back up, and here hosts differ by nature. */
static pod_status underflow_edge(pod_arena *arena, suite *run, pod_error *err)
{
    static const struct {
        double less;
        float sum;
    } edges[] = {{0x1p-152, FLT_MIN}, {0x1p-151, FLT_MIN}, {0x1.02p-151, 0}, {0x1p-150, 0}};
    trial it = {.dot.contracting = {{1, {0}}, {1, {0}}},
                .types = {{POD_BF16, 1, {2}}, {POD_BF16, 1, {2}}},
                .result_dtype = POD_F32};
    for (int i = 0; i < POD_COUNT(edges); i++) {
        uint16_t a[] = {pod_bf16_round((float)(-edges[i].less * 0x1p63)), pod_bf16_round(0x1p-63F)};
        uint16_t b[] = {a[1], a[1]};
        float sum = edges[i].sum;
        pod_tensor operands[2] = {{it.types[0], a}, {it.types[1], b}};
        POD_TRY(check_kernels(arena, &it, operands, &(pod_tensor){{.dtype = POD_F32}, &sum},
                              run->dots++, err));
    }
    return POD_OK;
}

static pod_status run_all(pod_arena *arena, void *context, pod_error *err)
{
    suite *run = context;
    POD_TRY(underflow_edge(arena, run, err));
    POD_TRY(every_code(arena, run, err));
    POD_TRY(any_dimension_numbers(arena, run, err));
    POD_TRY(ragged_tiles(arena, run, err));
    POD_TRY(many_blocks(arena, run, err));
    POD_TRY(skinny_shapes(arena, run, err));
    POD_TRY(whole_panels(arena, run, err));
    pod_strings names = pod_kernel_names(arena);
    printf("%d dots agree on %s\nchecksum %016" PRIx64 "\n", run->dots,
           pod_join(arena, &names, ", "), run->checksum);
    return POD_OK;
}

int main(void)
{
    pod_error err;
    pod_status status = pod_arena_run(run_all, &(suite){.random = {2017}}, &err);
    if (status != POD_OK)
        fprintf(stderr, "%s\n", err.message);
    return status != POD_OK;
}
