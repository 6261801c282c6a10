#include "studies/values.h"

#include "base/magnitude.h"
#include "base/npy.h"
#include "base/progress.h"
#include "runtime/whole.h"
#include "studies/admission.h"
#include "studies/verify.h"

#include <inttypes.h>
#include <math.h>

/* Of the largest result. */
#define NOTABLE_ERROR_SHARE 0.05

pod_status pod_input_shapes(pod_study *study, pod_dtype dtype, pod_type **out, pod_error *err)
{
    const pod_strings *paths = &study->input_paths;
    pod_type *shapes = *out = POD_NEW(study->arena, pod_type, paths->count);
    bool takes_dtype =
        study->request->command == POD_MATMUL || study->request->command == POD_COLLECTIVE;
    if (paths->count && takes_dtype && !pod_option_value(study->request, POD_OPT_DTYPE))
        pod_note(study, "the inputs are read as bf16; --dtype chooses another type");
    pod_status status = POD_OK;
    for (int i = 0; pod_is_root(study) && status == POD_OK && i < paths->count; i++)
        status = pod_npy_read_shape(study->arena, paths->items[i], dtype, &shapes[i], err);
    return pod_from_root(study, status, shapes, paths->count * sizeof *shapes, err);
}

pod_status pod_check_input_shapes(const pod_study *study, const pod_values *arguments,
                                  const pod_type *shapes, const char *order, pod_error *err)
{
    const pod_strings *paths = &study->input_paths;
    if (paths->count && paths->count != arguments->count)
        return pod_fail(
            err, POD_EINVAL,
            "the program has %d arguments, but --in names %d file%s; give one for each, %s",
            arguments->count, paths->count, paths->count == 1 ? "" : "s", order);
    for (int i = 0; i < paths->count; i++) {
        const pod_type *wanted = &arguments->items[i]->type;
        if (shapes[i].rank != wanted->rank ||
            memcmp(shapes[i].dims, wanted->dims, wanted->rank * sizeof(int64_t)) != 0)
            return pod_fail(err, POD_EINVAL,
                            "%s has shape %s, but argument %d is %s; check the order of --in",
                            paths->items[i], strchr(pod_type_format(study->arena, &shapes[i]), '['),
                            i, pod_type_format(study->arena, wanted));
    }
    return POD_OK;
}

pod_random pod_input_random(const pod_study *study, int index)
{
    return (pod_random){pod_scramble((uint64_t)study->seed << 32 | (uint32_t)index)};
}

const char *pod_output_path(const pod_study *study, int index)
{
    const char *folder = pod_option_value(study->request, POD_OPT_OUT);
    if (!folder)
        return NULL;
    return pod_format(study->arena, "%s%sout%d.npy", folder,
                      folder[strlen(folder) - 1] == '/' ? "" : "/", index);
}

pod_status pod_values_prepare(pod_study *study, const pod_plan *plan, int64_t root_bytes,
                              pod_machine **out, pod_error *err)
{
    POD_TRY(pod_plan_check_fit(study->arena, plan, err));
    *out = pod_machine_create(study->arena, plan, &study->host->ranks, &study->mxu);
    double own_bytes = (double)pod_machine_device_bytes(study->arena, *out) *
                       pod_machine_mover(*out)->device_count;
    pod_status status = pod_check_host_memory(study, own_bytes, root_bytes, err);
    const char *folder = pod_option_value(study->request, POD_OPT_OUT);
    if (status == POD_OK && folder && pod_is_root(study))
        status = pod_make_folder(study->arena, folder, err);
    return pod_ranks_agree(&study->host->ranks, status, err);
}

static pod_status audit_links(const pod_study *study, const pod_plan *plan, int64_t *moved,
                              pod_error *err)
{
    const pod_network *network = study->network;
    pod_ranks_sum(&study->host->ranks, moved, network->link_count);
    const int64_t *priced = pod_priced_link_bytes(study->arena, &plan->exchanges);
    double total_bytes = 0;
    int unequal = -1;
    for (int link = 0; link < network->link_count; link++) {
        total_bytes += (double)moved[link];
        unequal = moved[link] != priced[link] ? link : unequal;
    }
    if (pod_is_root(study)) {
        pod_json_put_real(pod_json_at(study->report, "links"), "bytes_moved", total_bytes);
        pod_json_put_bool(pod_json_at(study->report, "links"), "moved_as_priced", unequal < 0);
    }
    if (unequal >= 0 && plan->timeline.knows_all_traffic)
        return pod_fail(
            err, POD_ECHECK, "%s carried %" PRId64 " bytes, but %" PRId64 " were priced",
            pod_link_name(study->arena, network, unequal), moved[unequal], priced[unequal]);
    return POD_OK;
}

static void describe_zero_tiles(pod_study *study, const pod_machine *machine)
{
    double share = pod_machine_zero_tile_share(machine);
    if (share > 1)
        return;
    pod_json_put_real(study->report, "zero_tile_share", share);
    if (share > 0 && !pod_option_value(study->request, POD_OPT_SKIP_ZERO_TILES))
        pod_note(study,
                 "some tiles of weights are all zero on every device; --skip-zero-tiles "
                 "%.4g shows what skipping them would gain",
                 share);
}

pod_status pod_values_execute(pod_study *study, const pod_plan *plan, pod_machine *machine,
                              pod_error *err)
{
    const pod_ranks *ranks = &study->host->ranks;
    pod_machine_settle(machine);
    pod_ranks_max(ranks, 0); /* so that no rank times the dealing of the inputs */
    double start_s = pod_wall_clock_s();
    POD_TRY(pod_machine_run(machine, NULL, err));
    double execute_s = pod_wall_clock_s() - start_s;

    json_object *host = pod_json_put_object(study->report, "host");
    pod_json_put_text(host, "kernel", pod_kernel_name(study->mxu.kernel));
    pod_json_put_real(host, "mxu_gflops", pod_machine_mxu_flops_per_s(machine) / 1e9);
    pod_json_put_real(host, "execute_s", execute_s);
    pod_json_put_integer(host, "ranks", ranks->count);
    pod_json_put_integer(host, "threads", study->mxu.threads);
    pod_json_put_text(host, "binding", study->host->binding);
    describe_zero_tiles(study, machine);
    double trips = pod_ranks_max(ranks, (double)pod_machine_most_trips(machine));
    if (trips >= 0 && trips != plan->options.assumed_trips)
        pod_warn(study,
                 "with these inputs a loop took %.0f trips, but was timed for %d; add --trips %.0f",
                 trips, plan->options.assumed_trips, trips);
    return audit_links(study, plan, pod_machine_mover(machine)->link_bytes, err);
}

void pod_describe_checksum(const pod_study *study, uint64_t checksum)
{
    pod_json_put_text(study->report, "checksum", pod_format(study->arena, "%016" PRIx64, checksum));
}

const pod_mxu *pod_mxu_for_checking(const pod_study *study)
{
    pod_mxu *mxu = pod_arena_copy(study->arena, &study->mxu, 1, sizeof *mxu);
    if (study->host->take_all_cores)
        mxu->threads = study->host->take_all_cores(study->host->context);
    return mxu;
}

pod_status pod_judge(pod_study *study, const pod_verdict *verdict, pod_error *err)
{
    json_object *check = pod_json_put_object(study->report, "check");
    pod_json_put_bool(check, "passed", verdict->error <= verdict->tolerance);
    pod_json_put_text(check, "against", verdict->reference);
    pod_json_put_real(check, "max_error", verdict->error);
    pod_json_put_real(check, "tolerance", verdict->tolerance);
    if (isinf(verdict->error))
        return pod_fail(err, POD_ECHECK,
                        "%s is finite in only one of this run and %s: a sum overflows in one order "
                        "and not in the other. Use a wider type",
                        verdict->where, verdict->reference);
    if (verdict->error > verdict->tolerance)
        return pod_fail(err, POD_ECHECK, "%s differs from %s by %.3g, above the tolerance of %.3g",
                        verdict->where, verdict->reference, verdict->error, verdict->tolerance);
    if (verdict->error > NOTABLE_ERROR_SHARE * verdict->largest)
        pod_warn(study,
                 "rounding has left errors of up to %.3g in results no larger than %.3g, "
                 "so the check proves little; a wider type would keep them",
                 verdict->error, verdict->largest);
    return POD_OK;
}

static pod_status read_inputs(pod_study *study, const pod_values *arguments, const pod_feed *feed,
                              pod_tensor *inputs, pod_error *err)
{
    const pod_strings *paths = &study->input_paths;
    pod_progress_begin(study->arena, "making inputs", arguments->count);
    for (int i = 0; i < arguments->count; i++) {
        const pod_type *type = &arguments->items[i]->type;
        pod_random random = pod_input_random(study, i);
        if (i < paths->count)
            POD_TRY(pod_npy_read(study->arena, paths->items[i], type->dtype, study->mxu.numerics,
                                 &inputs[i], err));
        else if (feed->make)
            inputs[i] = feed->make(study->arena, feed->context, i);
        else
            inputs[i] = pod_tensor_random(study->arena, type, &random);
        pod_progress_add(study->arena, 1);
    }
    return POD_OK;
}

pod_status pod_read_inputs_again(pod_study *study, const pod_graph *graph, pod_whole_run *run,
                                 pod_error *err)
{
    return read_inputs(study, &graph->main->arguments, &(pod_feed){0}, run->inputs, err);
}

static pod_status write_outputs(const pod_study *study, const pod_tensor *outputs, int count,
                                pod_error *err)
{
    uint64_t checksum = 0;
    pod_strings written = {0};
    for (int i = 0; i < count; i++) {
        checksum = pod_tensor_checksum(&outputs[i], checksum);
        const char *path = pod_output_path(study, i);
        if (!path)
            continue;
        pod_new_file file;
        POD_TRY(pod_new_file_open(study->arena, path, &file, err));
        pod_npy_write_header(&file, &outputs[i].type);
        pod_npy_write_elements(&file, &outputs[i]);
        POD_TRY(pod_new_file_commit(&file, err));
        POD_PUSH(study->arena, &written, path);
    }
    pod_describe_checksum(study, checksum);
    pod_json_put_texts(study->report, "written", &written);
    return POD_OK;
}

/* One NaN equals another to the checks, so these would pass them unseen. */
static void warn_of_non_numbers(pod_study *study, const pod_tensor *outputs, int count)
{
    int64_t not_finite = 0, elements = 0;
    for (int i = 0; i < count; i++) {
        not_finite += pod_count_not_finite(&outputs[i]);
        elements += pod_type_elements(&outputs[i].type);
    }
    if (not_finite == 0)
        return;
    pod_json_put_integer(study->report, "not_finite", not_finite);
    pod_warn(study,
             "%" PRId64 " of the %" PRId64 " values of the results are NaN or infinite, "
             "which no comparison can judge%s",
             not_finite, elements, study->input_paths.count ? "" : "; give real inputs with --in");
}

/* What the results of one run give the next. */
static void carry_state(const pod_feed *feed, pod_whole_run *run, int output_count)
{
    for (int i = 0; i < output_count; i++) {
        bool is_state = i >= 1 && i <= feed->state_count;
        pod_tensor_free(is_state ? &run->inputs[i - 1] : &run->outputs[i]);
        if (is_state)
            run->inputs[i - 1] = run->outputs[i];
    }
}

/* Inputs from `first_kept` on are needed afterwards. */
static pod_status run_once(pod_study *study, const pod_block *block, const pod_plan *plan,
                           pod_machine *machine, int first_kept, pod_whole_run *run, pod_error *err)
{
    bool is_root = pod_is_root(study);
    for (int i = 0; i < block->arguments.count; i++)
        if (i < first_kept)
            pod_hand_over_argument(study->arena, machine, i, is_root ? &run->inputs[i] : NULL);
        else
            pod_deal_argument(study->arena, machine, i, is_root ? &run->inputs[i] : NULL);
    POD_TRY(pod_values_execute(study, plan, machine, err));
    for (int i = 0; i < block->results.count; i++)
        run->unequal_copies +=
            pod_collect_result(study->arena, machine, i, is_root ? &run->outputs[i] : NULL);
    run->rounding_error =
        pod_ranks_max(&study->host->ranks, pod_machine_mover(machine)->rounding_error);
    return POD_OK;
}

pod_status pod_values_run(pod_study *study, const pod_graph *graph, const pod_plan *plan,
                          pod_whole_run *out, pod_error *err)
{
    return pod_values_feed(study, graph, plan, &(pod_feed){.runs = 1}, out, err);
}

pod_status pod_values_feed(pod_study *study, const pod_graph *graph, const pod_plan *plan,
                           const pod_feed *feed, pod_whole_run *out, pod_error *err)
{
    const pod_block *block = graph->main;
    const pod_ranks *ranks = &study->host->ranks;
    bool is_root = pod_is_root(study);
    bool verifies = pod_option_value(study->request, POD_OPT_VERIFY);
    *out = (pod_whole_run){.inputs = POD_NEW(study->arena, pod_tensor, block->arguments.count),
                           .outputs = POD_NEW(study->arena, pod_tensor, block->results.count)};
    pod_machine *machine;
    POD_TRY(pod_values_prepare(
        study, plan, pod_values_bytes(&block->arguments) + pod_values_bytes(&block->results),
        &machine, err));
    POD_TRY(pod_ranks_agree(
        ranks, is_root ? read_inputs(study, &block->arguments, feed, out->inputs, err) : POD_OK,
        err));
    for (int run = 0; run < feed->runs; run++) {
        if (run > 0)
            memset(pod_machine_mover(machine)->link_bytes, 0,
                   study->network->link_count * sizeof(int64_t));
        if (run > 0 && is_root)
            carry_state(feed, out, block->results.count);
        int first_kept = run + 1 < feed->runs ? feed->state_count
                         : verifies           ? 0
                                              : block->arguments.count;
        POD_TRY(run_once(study, block, plan, machine, first_kept, out, err));
        if (is_root && feed->see)
            feed->see(feed->context, out->outputs);
    }

    if (is_root)
        warn_of_non_numbers(study, out->outputs, block->results.count);
    if (out->unequal_copies > 0)
        pod_json_put_integer(study->report, "unequal_copies", out->unequal_copies);
    pod_status status =
        is_root ? write_outputs(study, out->outputs, block->results.count, err) : POD_OK;
    if (status == POD_OK && is_root && verifies)
        status = pod_verify_sharding(study, graph, plan, out->inputs, feed->slacks, err);
    return pod_ranks_agree(ranks, status, err);
}
