#include "tests/fuzz/readers.h"

#include "base/file.h"
#include "base/npy.h"
#include "base/progress.h"
#include "base/units.h"
#include "base/utf8.h"
#include "frontends/einsum.h"
#include "frontends/model/fields.h"
#include "frontends/model/weights.h"
#include "frontends/stablehlo/read.h"
#include "ici/faults.h"
#include "ici/metrics.h"
#include "ici/route.h"
#include "launcher/calibration/traced_timings.h"
#include "launcher/invocation.h"
#include "launcher/jobs/chips.h"
#include "launcher/jobs/list.h"
#include "launcher/model/model_file.h"
#include "launcher/pod_files.h"
#include "launcher/schedule_file/schedule_file.h"
#include "program/verify.h"
#include "report/json/json.h"
#include "report/link_file.h"

#include <assert.h>
#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

/* Larger pods and runs are only slower. */
enum { MOST_CHIPS = 512, MOST_DEVICES_WITH_VALUES = 16, MOST_BYTES_WITH_VALUES = 1 << 20 };
#define MOST_SECONDS_WITH_VALUES 100e-6

static const char *save(const fuzz_input *input, const char *path)
{
    remove(path); /* ext4 would flush a file that is written over */
    FILE *stream = fopen(path, "wb");
    assert(stream);
    fwrite(input->bytes, 1, input->byte_count, stream);
    fclose(stream);
    return path;
}

/* NULL for a word that is missing, or is "-". */
static const char *word(const fuzz_input *input, int index)
{
    bool is_given = index < input->words.count && strcmp(input->words.items[index], "-") != 0;
    return is_given ? input->words.items[index] : NULL;
}

static pod_strings words_from(pod_arena *arena, const fuzz_input *input, int first)
{
    pod_strings words = {0};
    for (int i = first; i < input->words.count; i++)
        POD_PUSH(arena, &words, input->words.items[i]);
    return words;
}

/* A path must stay in the scratch folder. A slash after a digit is a slice's, as in 1/0,2. */
static bool may_leave_folder(const char *text)
{
    for (const char *slash = text; (slash = strchr(slash, '/')); slash++)
        if (slash == text || !isdigit((unsigned char)slash[-1]))
            return true;
    return false;
}

static pod_status read_text(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    char *text;
    POD_TRY(pod_read_text(arena, save(input, "in.txt"), POD_MIB, &text, err));
    assert(!strchr(text, '\r') && (!*text || text[strlen(text) - 1] == '\n'));
    return POD_OK;
}

static pod_status read_numbers(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    int64_t whole;
    double real;
    if (pod_parse_integer(input->text, INT64_MIN, INT64_MAX, &whole, err) == POD_OK)
        pod_format_si(arena, (double)whole, "B");
    if (pod_parse_real(input->text, &real, err) == POD_OK)
        pod_format_seconds(arena, real);
    if (pod_parse_bytes(input->text, &whole, err) == POD_OK)
        assert(whole >= 0);
    return POD_OK;
}

/* The last byte also chooses the type to read it as. */
static pod_status read_npy(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    int last = input->byte_count ? input->bytes[input->byte_count - 1] : 0;
    pod_tensor tensor;
    POD_TRY(pod_npy_read(arena, save(input, "in.npy"), (pod_dtype)(last % POD_DTYPE_COUNT),
                         POD_NUMERICS_TPU, &tensor, err));
    pod_tensor_checksum(&tensor, 0);
    return POD_OK;
}

static pod_status check_graph(const pod_graph *graph, pod_error *err)
{
    pod_status status = pod_verify(graph, err);
    assert(status == POD_OK);
    return status;
}

/* To give a size to a program that has no such dimension is an error. */
static bool has_symbolic_dimension(const fuzz_input *input)
{
    return strstr(input->text, "?x") != NULL;
}

static pod_status read_graph(pod_arena *arena, const fuzz_input *input, pod_graph **out,
                             pod_error *err)
{
    const pod_stablehlo_options options = {.sizes = (int64_t[]){8},
                                           .size_count = has_symbolic_dimension(input) ? 1 : 0};
    POD_TRY(pod_stablehlo_read_text(arena, "in.mlir", input->text, &options, out, &(pod_strings){0},
                                    err));
    return check_graph(*out, err);
}

static pod_status read_mlir(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_graph *graph;
    return read_graph(arena, input, &graph, err);
}

/* "MESH DIMS EINSUM" */
static pod_status read_einsum(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_mesh *mesh;
    pod_einsum einsum;
    pod_graph *graph;
    pod_strings rest = words_from(arena, input, 2);
    POD_TRY(pod_mesh_parse(arena, input->words.items[0], 24, &mesh, err));
    POD_TRY(pod_einsum_parse(arena, pod_join(arena, &rest, " "), mesh, &einsum, err));
    POD_TRY(pod_einsum_bind_dims(arena, &einsum, input->words.items[1], err));
    pod_einsum_types types = {.operands = POD_BF16, .result = POD_F32};
    POD_TRY(pod_einsum_build(arena, &einsum, types, &graph, err));
    return check_graph(graph, err);
}

static pod_status build_pod(pod_arena *arena, const pod_choice *choice, pod_network **out,
                            pod_error *err)
{
    pod_hardware *hardware = POD_NEW(arena, pod_hardware, 1);
    POD_TRY(pod_load_pod_or_file(arena, choice, hardware, &(pod_strings){0}, err));
    pod_hardware_describe(arena, hardware);
    const int *shape = hardware->slice.shape;
    if (shape[0] * shape[1] * shape[2] * hardware->slice.count > MOST_CHIPS)
        return pod_fail(err, POD_ECANNOT, "too large to be quick");
    *out = pod_network_build(arena, hardware);
    return POD_OK;
}

/* "NAME SHAPE WRAP KEY=VALUE..." */
static pod_status read_pod_name(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    if (may_leave_folder(input->text))
        return POD_OK;
    pod_network *network;
    pod_choice choice = {.pod = word(input, 0),
                         .shape = word(input, 1),
                         .wrap = word(input, 2),
                         .settings = words_from(arena, input, 3)};
    return build_pod(arena, &choice, &network, err);
}

static pod_status read_pod_file(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    if (strstr(input->text, "\"/") || strstr(input->text, "../")) /* the path of a link file */
        return POD_OK;
    pod_network *network;
    return build_pod(arena, &(pod_choice){.pod = save(input, "in.cfg")}, &network, err);
}

/* Two slices of a pod. Loading is slower than these readers, so it is done once, into *kept. */
static pod_status build_kept_pod(pod_arena *arena, const char *name, pod_hardware *kept,
                                 pod_network **out, pod_error *err)
{
    if (!kept->name) {
        POD_TRY(pod_hardware_load(arena, &(pod_choice){.pod = name, .slices = 2}, kept,
                                  &(pod_strings){0}, err));
        kept->name = kept->generation = name;
    }
    *out = pod_network_build(arena, kept);
    return POD_OK;
}

/* Words with an equals sign are for --slow, and the others for --fail. */
static pod_status read_faults(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_strings faults[2] = {0};
    for (int i = 0; i < input->words.count; i++)
        POD_PUSH(arena, &faults[strchr(input->words.items[i], '=') != NULL], input->words.items[i]);
    pod_network *network;
    static pod_hardware hardware;
    POD_TRY(build_kept_pod(arena, "tpu7x-4x4x4", &hardware, &network, err));
    return pod_faults_apply(arena, network, &faults[0], &faults[1], &(pod_strings){0}, err);
}

/* Four slices of 4x2, loaded once and wired anew. */
static pod_status rewire(pod_arena *arena, pod_network_spec ici, pod_network_spec dcn,
                         pod_network **out, pod_error *err)
{
    static pod_hardware kept;
    if (!kept.name)
        POD_TRY(build_kept_pod(arena, "v5e-4x2", &kept, out, err));
    pod_hardware *hardware = pod_arena_copy(arena, &kept, 1, sizeof kept);
    hardware->slice.count = 4;
    hardware->ici.network = ici;
    hardware->dcn.network = dcn;
    POD_TRY(pod_hardware_wire(arena, hardware, &(pod_strings){0}, err));
    *out = pod_network_build(arena, hardware);
    return POD_OK;
}

/* What is read must route, and must read the same once it is written. */
static pod_status read_links(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_network *network, *again;
    pod_network_spec flat = {.name = "flat"};
    char *text;
    POD_TRY(pod_plain_text(arena, "in.csv", input->text, strlen(input->text), &text, err));
    POD_TRY(rewire(arena, (pod_network_spec){"in.csv", text, NULL}, flat, &network, err));
    pod_router router = pod_router_make(arena, network);
    for (int chip = 0; chip < network->torus.chip_count; chip++)
        pod_route(&router, network->torus.chip_count - 1, chip, POD_MIB);
    pod_slice_bisection(arena, network);
    text = pod_write_link_file(arena, network);
    pod_status status = rewire(arena, (pod_network_spec){"out.csv", text, NULL}, flat, &again, err);
    assert(status == POD_OK && strcmp(pod_write_link_file(arena, again), text) == 0);
    return status;
}

/* The words are the networks within and between slices, and then their faults. */
static pod_status read_networks(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_network *network;
    const char *between = word(input, 1) ? word(input, 1) : "flat";
    POD_TRY(rewire(arena, (pod_network_spec){.name = input->words.items[0]},
                   (pod_network_spec){.name = between}, &network, err));
    pod_strings faults[2] = {0};
    for (int i = 2; i < input->words.count; i++)
        POD_PUSH(arena, &faults[strchr(input->words.items[i], '=') != NULL], input->words.items[i]);
    return pod_faults_apply(arena, network, &faults[0], &faults[1], &(pod_strings){0}, err);
}

static pod_status read_placement(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_network *network;
    pod_mesh *mesh;
    static pod_hardware hardware;
    POD_TRY(build_kept_pod(arena, "tpu7x-2x1x1", &hardware, &network, err));
    POD_TRY(pod_mesh_parse(arena, "a=2,b=-1", network->device_count, &mesh, err));
    return pod_place_by_method_or_file(arena, network->hardware, save(input, "in.txt"), mesh,
                                       &(pod_strings){0}, err);
}

static pod_status load_model(pod_arena *arena, const char *text, pod_error *err)
{
    pod_model model;
    POD_TRY(pod_model_load(arena, text, &model, &(pod_strings){0}, err));
    int64_t params = pod_count_params(arena, &model);
    assert(params > 0);
    /* Its fields, as a report gives them, are the same model. */
    pod_status status =
        pod_model_load(arena, pod_model_format(arena, &model), &model, &(pod_strings){0}, err);
    assert(status == POD_OK && pod_count_params(arena, &model) == params);
    return status;
}

static pod_status read_model(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    return may_leave_folder(input->text) ? POD_OK : load_model(arena, input->text, err);
}

static pod_status read_model_config(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    return load_model(arena, save(input, "in.json"), err);
}

/* A whole command line, which holds MaxText's settings. */
static pod_status read_maxtext(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    if (may_leave_folder(input->text))
        return POD_OK;
    pod_request request;
    POD_TRY(pod_request_parse(arena, &input->words, &request, err));
    pod_host host = {.ranks = pod_ranks_alone(), .threads = 1};
    return pod_maxtext_read(&(pod_invocation){.arena = arena, .request = &request, .host = &host},
                            err);
}

static pod_status read_maxtext_file(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    /* A path must stay in the scratch folder, and YAML's escapes can spell a slash. */
    if (memchr(input->bytes, '/', input->byte_count) ||
        memchr(input->bytes, '\\', input->byte_count))
        return POD_OK;
    pod_request request = {.command = POD_TRAIN};
    POD_PUSH(arena, &request.operands, save(input, "in.yml"));
    pod_host host = {.ranks = pod_ranks_alone(), .threads = 1};
    return pod_maxtext_read(&(pod_invocation){.arena = arena, .request = &request, .host = &host},
                            err);
}

static pod_status read_timings(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    if (may_leave_folder(input->text))
        return POD_OK;
    return pod_read_timings(arena, save(input, "in.csv"), "v5e-4", &(pod_timing_rows){0}, err);
}

static pod_status read_jobs(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    static pod_hardware hardware;
    pod_network *network;
    pod_job_entries jobs;
    const char *path = save(input, "in.csv");
    POD_TRY(build_kept_pod(arena, "v4-2x2x4", &hardware, &network, err));
    POD_TRY(pod_read_jobs(arena, &(pod_strings){&path, 1, 1}, &jobs, err));
    for (int i = 0; i < jobs.count; i++) {
        pod_chip_list chips;
        POD_TRY(pod_parse_chips(arena, network, jobs.items[i].chips, &chips, err));
        pod_slice_spec part = pod_hardware_of_chips(arena, network, &chips).slice;
        assert(part.count * part.shape[0] * part.shape[1] * part.shape[2] == chips.count);
    }
    return POD_OK;
}

static pod_status read_profile(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    return pod_read_traced_timings(arena, save(input, "in.xplane.pb"), NULL, &(pod_timing_rows){0},
                                   &(pod_strings){0}, err);
}

/* On a pod with a switch and two links side by side. One of the collectives must take the file. */
static pod_status read_schedule(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    static const int members[] = {2, 0, 1};
    pod_choice choice = {.pod = "v5e-3x1",
                         .network = "links.csv",
                         .link_text = "from,to,gbytes_per_s,latency_us\n0,1,9,1\n0,1,9,1\n"
                                      "0,switch:s,9,1\n1,switch:s,9,1\n2,switch:s,5,1\n"};
    pod_hardware hardware;
    POD_TRY(pod_hardware_load(arena, &choice, &hardware, &(pod_strings){0}, err));
    const pod_network *network = pod_network_build(arena, &hardware);
    char *text;
    pod_send_table table;
    POD_TRY(pod_read_text(arena, save(input, "in.csv"), input->byte_count, &text, err));
    POD_TRY(pod_parse_schedule(arena, network, "in.csv", text, &table, &(pod_strings){0}, err));
    for (pod_collective_kind kind = 0; kind < POD_COLLECTIVE_KINDS; kind++) {
        pod_collective collective = {kind, {1, POD_COUNT(members), members}, POD_BF16, 300, NULL};
        const pod_schedule *schedule;
        if (pod_schedule_of_table(arena, network, &collective, &table, &schedule, err) != POD_OK)
            continue;
        pod_network_time timing;
        pod_status status = pod_time_together(arena, network, true, &schedule, 1, &timing, err);
        assert(status == POD_OK); /* since a schedule that passes its check cannot stall */
        return pod_write_schedule(arena, network, schedule, "out.csv", err);
    }
    return POD_EINVAL;
}

static pod_monitor monitor;

static void cancel(int signal_number)
{
    (void)signal_number;
    monitor.is_cancelled = true;
}

/* A valid command can be as long as it likes, so each is cancelled after a second of CPU time.
 * The caller releases *out, which is NULL if there is no report. */
static pod_status run(const pod_strings *words, json_object **out, pod_error *err)
{
    char *text;
    monitor.is_cancelled = false;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = cancel, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = 1}, NULL);
    pod_status status = pod_run_monitored(&monitor, words->count, words->items, &text, err);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    *out = text ? json_tokener_parse(text) : NULL;
    assert(!text == !*out);
    free(text);
    return status;
}

static bool is_quick_with_values(json_object *report)
{
    return pod_json_at(report, "time_s") && !pod_json_at(report, "plans") &&
           !strstr(pod_json_format(report), "--trips") &&
           pod_json_real(report, "time_s") < MOST_SECONDS_WITH_VALUES &&
           pod_json_real(report, "hbm_peak_bytes") < MOST_BYTES_WITH_VALUES &&
           pod_json_real(report, "pod.devices") <= MOST_DEVICES_WITH_VALUES;
}

/* Times the command. If it is a small one, computes its values too, which must take that time. */
static pod_status run_both_ways(pod_arena *arena, pod_strings words, pod_error *err)
{
    pod_strings timing = {0};
    for (int i = 0; i < words.count; i++)
        if (strcmp(words.items[i], "--verify") != 0)
            POD_PUSH(arena, &timing, words.items[i]);
    if (strcmp(words.items[0], "models") != 0)
        POD_PUSH(arena, &timing, "--time-only");
    json_object *timed, *computed = NULL;
    pod_status status = run(&timing, &timed, err);
    if (status == POD_OK && is_quick_with_values(timed)) {
        POD_PUSH(arena, &words, "--values");
        status = run(&words, &computed, err);
        assert(!computed || pod_json_real(computed, "time_s") == pod_json_real(timed, "time_s"));
    }
    json_object_put(timed);
    json_object_put(computed);
    return status == POD_ECANCELLED ? POD_OK : status;
}

/* This reads StableHLO too, and then compiles and runs it. */
static pod_status run_program(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    pod_graph *graph;
    POD_TRY(read_graph(arena, input, &graph, err));
    if (graph->mesh->device_count > MOST_DEVICES_WITH_VALUES)
        return POD_OK;
    const char *line =
        pod_format(arena, "run %s --pod v5e-%dx1%s", save(input, "in.mlir"),
                   graph->mesh->device_count, has_symbolic_dimension(input) ? " --sizes 8" : "");
    return run_both_ways(arena, pod_split(arena, line, ' '), err);
}

static pod_status run_command(pod_arena *arena, const fuzz_input *input, pod_error *err)
{
    return may_leave_folder(input->text) ? POD_OK : run_both_ways(arena, input->words, err);
}

const fuzz_reader fuzz_readers[] = {
    {"text", read_text, false},
    {"numbers", read_numbers, false},
    {"npy", read_npy, false},
    {"mlir", read_mlir, false},
    {"einsum", read_einsum, false},
    {"pod-name", read_pod_name, false},
    {"pod-file", read_pod_file, false},
    {"faults", read_faults, false},
    {"links", read_links, false},
    {"networks", read_networks, false},
    {"placement", read_placement, false},
    {"model", read_model, false},
    {"model-config", read_model_config, false},
    {"maxtext", read_maxtext, false},
    {"maxtext-file", read_maxtext_file, false},
    {"schedule", read_schedule, false},
    {"timings", read_timings, false},
    {"jobs", read_jobs, false},
    {"profile", read_profile, false},
    {"program", run_program, true},
    {"command", run_command, false},
    {0},
};
