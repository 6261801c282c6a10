#include "base/units.h"
#include "chip/memory.h"
#include "tests/support/check.h"

#define TILED(dtype, rank, ...)                                                                    \
    pod_tiled_bytes(&(pod_chip_spec){.sublanes = 8}, &(pod_type){dtype, rank, {__VA_ARGS__}})

/* From the TPU compiler's out-of-memory reports: tensorflow#30803, flowpm#27 and pytorch/xla#6674,
 * with the dimensions in the order of their layouts. */
static void pads_as_the_compiler_reports(void)
{
    CHECK_EQUAL(TILED(POD_F32, 4, 256, 512, 128, 2), 8 * POD_GIB);
    CHECK_EQUAL(TILED(POD_I32, 3, 8388608, 8, 4), 32 * POD_GIB);
    CHECK_EQUAL(TILED(POD_BF16, 4, 2048, 128, 1, 2048), 4 * POD_GIB);
}

static void short_arrays_take_short_tiles(void)
{
    CHECK_EQUAL(TILED(POD_F32, 2, 1, 5), 2 * 128 * 4);
    CHECK_EQUAL(TILED(POD_F32, 2, 3, 5), 2048);
    CHECK_EQUAL(TILED(POD_F32, 2, 2, 5), 2 * 128 * 4);
    CHECK_EQUAL(TILED(POD_BF16, 2, 4, 5), 4 * 128 * 2);
    CHECK_EQUAL(TILED(POD_F32, 2, 5, 129), 8 * 256 * 4);
    CHECK_EQUAL(TILED(POD_F32, 2, 100, 10), 53248);
    CHECK_EQUAL(TILED(POD_BOOL, 2, 1, 1), 8 * 128);
    CHECK_EQUAL(TILED(POD_I8, 2, 8, 2048), 16384);
    CHECK_EQUAL(TILED(POD_I4, 2, 9, 129), 16 * 256 / 2);
    CHECK_EQUAL(TILED(POD_F4E2M1FN, 2, 1, 1), 128 * 4); /* one row of words */
    CHECK_EQUAL(TILED(POD_U2, 2, 1, 1), 128 * 4);
}

static void vectors_fold_into_rows(void)
{
    CHECK_EQUAL(TILED(POD_F32, 0, 0), 1024);
    CHECK_EQUAL(TILED(POD_F32, 1, 257), 512 * 4);
    CHECK_EQUAL(TILED(POD_BF16, 1, 1025), 2048 * 2);
    CHECK_EQUAL(TILED(POD_F32, 1, 1 << 20), 4 * POD_MIB);
}

static void empty_and_huge_arrays(void)
{
    CHECK_EQUAL(TILED(POD_F32, 1, 0), 0);
    CHECK_EQUAL(TILED(POD_F32, 3, 0, 3, 5), 0);
    CHECK_EQUAL(TILED(POD_C128, 3, INT64_C(1) << 48, 1, 1), INT64_C(1) << 60);
}

static void devices_share_a_chip(void)
{
    pod_chip_spec chip = {.cores = 2, .devices = 2, .hbm_gib = 32, .vmem_mib_per_core = 16};
    CHECK_EQUAL(pod_hbm_capacity_bytes(&chip), 16 * POD_GIB);
    CHECK_EQUAL(pod_vmem_capacity_bytes(&chip), 16 * POD_MIB);
    chip.devices = 1;
    CHECK_EQUAL(pod_hbm_capacity_bytes(&chip), 32 * POD_GIB);
    CHECK_EQUAL(pod_vmem_capacity_bytes(&chip), 32 * POD_MIB);
}

TEST_MAIN(TEST(pads_as_the_compiler_reports), TEST(short_arrays_take_short_tiles),
          TEST(vectors_fold_into_rows), TEST(empty_and_huge_arrays), TEST(devices_share_a_chip))
