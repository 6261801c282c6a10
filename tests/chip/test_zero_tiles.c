#include "base/npy.h"
#include "tests/chip/report.h"

#include <string.h>

static pod_status try_matmul(const char *flags)
{
    return try_command(
        pod_format(arena, "matmul A[I,J]*B[J,K]->C[I,K] --pod v5e-1 --ideal %s", flags));
}

/* Each of four MXUs has 256 tiles, of which it keeps 64, at 1500 MHz. */
static void skipped_tiles_save_their_beats(void)
{
    REQUIRE_OK(try_matmul("--dims I=4096,J=4096,K=4096 --time-only --skip-zero-tiles 0.75"));
    CHECK_NEAR(figure("time.compute_s"), (128 / 4.0 + 64 * 4096 + 2 * 127) / 1.5e9, 1e-6);
    CHECK(strstr(pod_json_text(report, "notes.0"), "no real TPU"));
    REQUIRE_OK(try_matmul("--dims I=4096,J=4096,K=4096 --time-only --skip-zero-tiles 1"));
    CHECK_NEAR(figure("time_s"), 3 * 4096 * 4096 * 2 / 820e9, 1e-6);
}

static void values_and_time_do_not_touch(void)
{
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512"));
    double whole_s = figure("time.compute_s");
    const char *checksum = pod_format(arena, "%s", pod_json_text(report, "checksum"));
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512 --skip-zero-tiles 0.5"));
    CHECK_TEXT(pod_json_text(report, "checksum"), checksum);
    double skipping_s = figure("time.compute_s");
    CHECK(skipping_s < whole_s);
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512 --skip-zero-tiles 0.5 --time-only"));
    CHECK_NEAR(figure("time.compute_s"), skipping_s, 0);
}

static const char *saved(const char *name, const pod_tensor *tensor)
{
    pod_new_file file;
    REQUIRE_OK(pod_new_file_open(arena, scratch_path(name), &file, &err));
    pod_npy_write_header(&file, &tensor->type);
    pod_npy_write_elements(&file, tensor);
    REQUIRE_OK(pod_new_file_commit(&file, &err));
    return scratch_path(name);
}

static void measures_the_device_with_fewest(void)
{
    /* Of 2 x 4 tiles, the left half has one that is not zero and the right half has three. */
    pod_tensor weights = pod_tensor_zeros(arena, &(pod_type){POD_F32, 2, {131, 512}});
    float(*at)[512] = weights.data;
    at[127][127] = at[0][256] = at[130][256] = at[130][511] = 1;
    at[5][130] = -0.0F;
    pod_tensor turned = pod_tensor_transpose(arena, &weights, &(pod_dims){2, {1, 0}});
    const char *rows = saved("a.npy", &(pod_tensor){{POD_F32, 2, {8, 131}}, weights.data});
    const char *plain = saved("b.npy", &weights);
    const struct {
        const char *command, *weights;
        double share;
    } cases[] = {
        {"A[I,J]*B[J,K]->C[I,K] --pod v5e-1", plain, 0.5},
        {"A[I,J]*B[K,J]->C[I,K] --pod v5e-1 --dtype fp8", saved("t.npy", &turned), 0.5},
        {"A[I,J]*B[J,K_X]->C[I,K_X] --pod v5e-2x1 --mesh X=2", plain, 0.25},
        {"A[I,J]*B[J,K]->C[I,K] --pod v6e-1", plain, 0}, /* two tiles, of side 256 */
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("%s", cases[i].command);
        const char *command = pod_format(arena, "matmul %s --in %s --in %s", cases[i].command, rows,
                                         cases[i].weights);
        REQUIRE_OK(try_command(pod_format(arena, "%s --skip-zero-tiles 0", command)));
        CHECK_NEAR(figure("zero_tile_share"), cases[i].share, 0);
        REQUIRE_OK(try_command(command));
        CHECK(!pod_json_at(report, "zero_tile_share"));
    }
}

static void refuses_what_is_no_share(void)
{
    static const char *const shares[] = {"25", "-0.1", "nan", "half"};
    for (int i = 0; i < POD_COUNT(shares); i++)
        CHECK_FAILS(
            try_matmul(pod_format(arena, "--dims I=8,J=8,K=8 --skip-zero-tiles %s", shares[i])),
            POD_EINVAL, "is not a share from 0 to 1");
}

TEST_MAIN(TEST(skipped_tiles_save_their_beats), TEST(values_and_time_do_not_touch),
          TEST(measures_the_device_with_fewest), TEST(refuses_what_is_no_share))
