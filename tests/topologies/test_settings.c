#include "tests/topologies/pods.h"
#include "topologies/keys.h"

static void an_axis_follows_ici_unless_it_has_its_own(void)
{
    REQUIRE_OK(LOAD("tpu7x-128", SET("ici.y.link_gbytes_per_s=7; ici.link_gbytes_per_s = 1e2")));
    CHECK_NEAR(pod.ici.axis[0].link_gbytes_per_s, 100, 0);
    CHECK_NEAR(pod.ici.axis[1].link_gbytes_per_s, 7, 0);
    CHECK_NEAR(pod.ici.axis[2].link_gbytes_per_s, 100, 0);
    CHECK_NEAR(pod.ici.core.link_gbytes_per_s, 600, 0);
}

static void ideal_has_no_losses_and_yields_to_settings(void)
{
    REQUIRE_OK(LOAD("v5e-16", .ideal = true));
    CHECK(pod.chip.mxu_efficiency == 1 && pod.chip.hbm_efficiency == 1);
    CHECK(pod.ici.link_efficiency == 1 && pod.ici.axis[1].hop_latency_us == 1);
    CHECK(pod.chip.op_overhead_us + pod.ici.step_overhead_us + pod.ici.launch_overhead_us == 0);
    CHECK_NEAR(pod.ici.axis[0].link_gbytes_per_s, 45, 0);
    REQUIRE_OK(LOAD("v5e-16", .ideal = true, SET("ici.hop_latency_us=0;chip.mxu_efficiency=0.5")));
    CHECK(pod.ici.axis[1].hop_latency_us == 0 && pod.chip.mxu_efficiency == 0.5);
}

static void a_description_rebuilds_its_pod(void)
{
    REQUIRE_OK(LOAD("tpu7x-256", .twist = true, .slices = 2, SET("ici.z.hop_latency_us=0.123")));
    pod_key_values values = pod_hardware_describe(arena, &pod);
    pod_strings settings = {0};
    for (int i = 0; i < values.count; i++)
        POD_PUSH(arena, &settings,
                 pod_format(arena, "%s=%s", values.items[i].key, values.items[i].value));
    pod_hardware first = pod;
    REQUIRE_OK(LOAD("v2-8", .settings = settings));
    for (int i = 0; i < values.count; i++)
        CHECK_TEXT(value_of(values.items[i].key), values.items[i].value);
    CHECK(pod.slice.twist && pod.slice.axes == 3 && pod.ici.axis[2].hop_latency_us == 0.123);
    CHECK_NEAR(pod.chip.hbm_gbytes_per_s, first.chip.hbm_gbytes_per_s, 0);
}

static void every_number_keeps_to_its_range(void)
{
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++) {
        if (!pod_key_is_number(key))
            continue;
        const double bounds[] = {key->least, key->most, -1, key->most + 1};
        for (int b = 0; b < POD_COUNT(bounds); b++) {
            pod_status status =
                LOAD("v4-1x1x1", SET(pod_format(arena, "%s=%.15g", key->name, bounds[b])));
            bool reserves_all = b == 1 && strcmp(key->name, "chip.hbm_reserved_gib") == 0;
            if (b < 2 && !reserves_all)
                REQUIRE_OK(status);
            else
                CHECK_FAILS(status, POD_EINVAL, key->name);
        }
    }
}

static void bad_settings_name_the_cause(void)
{
    static const char *const cases[][2] = {
        {"chip.hbm_gb=32", "--set: unknown key 'chip.hbm_gb'; did you mean 'hbm_gib'?"},
        {"hbm_gib=32", "did you mean 'chip.hbm_gib'?"},
        {"chips.hbm_gib=32", "did you mean 'chip'?"},
        {"ici.w.hop_latency_us=1", "unknown key"},
        {"dcn.speed=1", "gbytes_per_s_per_chip, gbytes_per_s_per_slice, latency_us"},
        {"ici.x=1", "is a group"},
        {"base=v4", "only in a pod file"},
        {"chip.hbm_gib", "KEY=VALUE"},
        {"=1", "unknown key ''"},
        {"chip.hbm_gib=", "is not a number"},
        {"chip.hbm_gib=32GiB", "chip.hbm_gib: '32GiB' is not a number"},
        {"chip.hbm_gib=nan", "is not a number"},
        {"ici.link_gbytes_per_s=0", "from 0.001 to"},
        {"dcn.gbytes_per_s_per_slice=1e-300", "is not 0 or a number"},
        {"chip.mxu_side=100.5", "whole number"},
        {"slice.twist=maybe", "true or false"},
        {"chip.devices=2", "cannot be shared"},
        {"chip.devices=2;chip.cores=2", "set ici.core.link_gbytes_per_s"},
    };
    for (int i = 0; i < POD_COUNT(cases); i++)
        CHECK_FAILS(LOAD("v5e-16", SET(cases[i][0])), POD_EINVAL, cases[i][1]);
}

TEST_MAIN(TEST(an_axis_follows_ici_unless_it_has_its_own),
          TEST(ideal_has_no_losses_and_yields_to_settings), TEST(a_description_rebuilds_its_pod),
          TEST(every_number_keeps_to_its_range), TEST(bad_settings_name_the_cause))
