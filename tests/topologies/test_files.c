#include "base/file.h"
#include "tests/support/scratch.h"
#include "tests/topologies/pods.h"
#include "topologies/names.h"

static pod_status load_text(const char *text)
{
    return LOAD(scratch_text("my.cfg", text));
}

static void a_built_in_file_loads_alone_or_with_a_shape(void)
{
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++) {
        REQUIRE_OK(LOAD(file->path));
        CHECK(strstr(notes, "gives no shape") && !strstr(notes, "rented"));
        CHECK_TEXT(pod_format(arena, "topologies/%s.cfg", pod.generation), file->path);
        REQUIRE_OK(load_text(pod_format(arena, "%sslice = { shape = [2, 2]; };", file->text)));
        if (strcmp(pod.assumed, "none") == 0)
            CHECK_TEXT(notes, "");
        else
            CHECK(strstr(notes, pod.assumed));
    }
}

static void the_examples_load(void)
{
    REQUIRE_OK(LOAD("topologies/examples/fast-links.cfg"));
    CHECK(pod.slice.wrap[1] && pod.ici.axis[1].link_gbytes_per_s == 90 && pod.chip.hbm_gib == 16);
    REQUIRE_OK(LOAD("topologies/examples/twisted-multislice.cfg"));
    CHECK(pod.slice.twist && pod.slice.count == 2 && pod.dcn.gbytes_per_s_per_slice == 400);
    const char *own = "topologies/examples/own-chip.cfg";
    REQUIRE_OK(LOAD(own, SET("ici.link_gbytes_per_s=10")));
    CHECK(pod.ici.axis[0].link_gbytes_per_s == 10 && pod.ici.axis[2].link_gbytes_per_s == 25);
    CHECK(pod.slice.axes == 3 && pod.chip.mxu_efficiency == 1 && pod.chip.fp8_speedup == 0);
    CHECK_TEXT(notes, "");
    REQUIRE_OK(LOAD(own, .ideal = true));
    CHECK(pod.ici.axis[0].hop_latency_us == 1 && pod.ici.axis[2].hop_latency_us == 1);
}

static void the_manual_lists_every_key(void)
{
    char *manual;
    REQUIRE_OK(pod_read_text(arena, "docs/pods.md", 1 << 20, &manual, &err));
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++) {
        test_context("%s", key->name);
        bool is_by_kind =
            pod_key_is_in(key->name, "accuracy") && pod_split(arena, key->name, '.').count == 3;
        const char *name =
            is_by_kind ? pod_format(arena, "accuracy.KIND%s", strrchr(key->name, '.')) : key->name;
        CHECK(key->parent || strstr(manual, pod_format(arena, "`%s`", name)));
    }
}

static void reads_files_as_people_write_them(void)
{
    static const char *const files[] = {
        "base = \"v5e\"; slice = { shape = \"4x8\"; wrap = \"y\"; }; chip = { hbm_gib = 32; };",
        "\xef\xbb\xbf# \"café\r\nchip: { hbm_gib: 3.2e1 }\r\nbase: \"V5E-32\"\r\n"
        "slice: { wrap: [\"y\"] } // no newline",
        "version = 1.0; base = \"v5e-16\"; /* @include 99999999999 */ chip = { hbm_gib = 32L;\n"
        "cores = 1.0 }; slice =\xc2\xa0{ shape = (4, 8); wrap = \"y\"; twist = FALSE; };",
    };
    for (int i = 0; i < POD_COUNT(files); i++) {
        REQUIRE_OK(load_text(files[i]));
        CHECK_TEXT(value_of("slice.shape"), "4x8");
        CHECK_TEXT(value_of("slice.wrap"), "y");
        CHECK(pod.chip.hbm_gib == 32 && pod.chip.clock_mhz == 1500);
    }
}

static void a_bad_line_is_named(void)
{
    static const char *const cases[][2] = {
        {"chip = { hbm_gb = 32; };", "unknown key 'chip.hbm_gb'; did you mean 'hbm_gib'?"},
        {"chips = { };", "did you mean 'chip'?"},
        {"shape = \"4x4\";", "did you mean 'slice.shape'?"},
        {"verison = 1;", "did you mean 'version'?"},
        {"chip = 1;", "is a group"},
        {"chip = { hbm_gib = \"32\"; };", "chip.hbm_gib must be a number, without quotes"},
        {"chip = { hbm_gib = { }; };", "must be a number"},
        {"chip = { hbm_gib = [32]; };", "must be a number"},
        {"chip = { hbm_gib = 0; };", "is not a number from"},
        {"chip = { cores = 1.9; };", "whole number"},
        {"slice = { twist = 1; };", "true or false"},
        {"slice = { shape = 16; };", "must be a shape"},
        {"slice = { shape = ((4), 4); };", "must be a shape"},
        {"slice = { twist = true; };", "cannot be twisted"},
        {"version = 3; novelty = 1;", "reads only up to 2"},
        {"version = 0;", "no version 0"},
        {"chip = { hbm_gib = 4294967297; };", "too large"},
        {"chip = { cores = 0x100000001; };", "too large"},
        {"chip = { hbm_gib = 99999999999999999999L; };", "too large"},
        {"chip = { hbm_gib = 1e999; };", "too large"},
        {"chip = { hbm_gib = 010; };", "leading zero"},
        {"dcn = { latency_us = .; };", "'.' is not a number"},
        {"chip = { hbm_gib = 32GiB; };", "takes no unit"},
        {"slice = { shape = 4x4; };", "double quotes"},
        {"slice = { shape = '4x4'; };", "double quotes"},
        {"slice = { shape = “4x4”; };", "plain double quotes"},
        {"chip.hbm_gib = 32;", "keys nest in groups"},
        {"/* chip = { hbm_gib = 32; };", "never closed"},
        {"\" chip = { hbm_gib = 32; };", "stray"},
        {"slice = { shape = \"4x4; };", "not closed"},
        {"slice = { shape \"4x4\"; };", "lacks a ="},
        {"cloud = { shapes = [\"2x2\" \"2x4\"]; };", "lacks a = or ,"},
        {"generation = \"a\", \"b\"", "stray"},
        {"cloud = ( { shapes = 1, \"x\" } )", "stray"},
        {"@include \".\"", "not supported"},
        {"chip = { hbm_gib = 1,5; };", "in or before 'chip = { hbm_gib = 1,5; };'"},
        {"slice = { shape = [4, 4.0]; };", "one type"},
        {"chip = { }; chip = { };", "only once"},
        {"chip = {", "ends too soon"},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        pod_status status = load_text(pod_format(arena, "base = \"v5e-16\";\n\n%s", cases[i][0]));
        test_context("%s", cases[i][0]);
        CHECK_FAILS(status, POD_EINVAL, "my.cfg:3: ");
        CHECK_FAILS(status, POD_EINVAL, cases[i][1]);
    }
}

static void a_bad_file_is_named(void)
{
    CHECK_FAILS(load_text("\nbase = \"v9\";"), POD_EINVAL, "my.cfg:2: base: unknown generation");
    CHECK_FAILS(load_text(""), POD_EINVAL, "my.cfg lacks chip.cores, chip.devices");
    CHECK_FAILS(load_text(""), POD_EINVAL, "base = \"v5e\";");
    CHECK_FAILS(LOAD("absent.cfg"), POD_EINVAL, "cannot read absent.cfg");
    CHECK_FAILS(LOAD(scratch_path("")), POD_EINVAL, "is a folder");
    pod_strings openings = {0};
    for (int depth = 0; depth < 5000; depth++)
        POD_PUSH(arena, &openings, "a = {");
    CHECK_FAILS(load_text(pod_join(arena, &openings, "")), POD_EINVAL, "my.cfg:1: ");
}

static void the_library_takes_text_and_no_path(void)
{
    pod_topology *topology;
    pod_topology_options options = {.size = sizeof options,
                                    .name = "topologies/examples/fast-links.cfg"};
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL, "text as pod_file");
    options.pod_file = "\xef\xbb\xbf"
                       "base = \"v5e-8\";\r# no newline";
    REQUIRE_OK(pod_topology_create(&options, &topology, &err));
    CHECK_EQUAL(pod_topology_chip_count(topology), 8);
    pod_topology_release(topology);
    options.pod_file = "\n# caf\xe9";
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL,
                "fast-links.cfg:2: this line is not UTF-8");
    options.pod_file = pod_format(arena, "%70000s", "");
    CHECK_FAILS(pod_topology_create(&options, &topology, &err), POD_EINVAL, "above the limit");
}

TEST_MAIN(TEST(the_library_takes_text_and_no_path),
          TEST(a_built_in_file_loads_alone_or_with_a_shape), TEST(the_examples_load),
          TEST(the_manual_lists_every_key), TEST(reads_files_as_people_write_them),
          TEST(a_bad_line_is_named), TEST(a_bad_file_is_named))
