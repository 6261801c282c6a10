/* One call of a program: its hold on the arguments, its room in HBM and its time on the clock. */
#include "launcher/script/account.h"
#include "launcher/script/call_times.h"
#include "launcher/script/host_time.h"

#include <stdlib.h>

typedef struct call {
    pod_script *script;
    pod_script_program *program;
    pod_script_array *const *arguments, *const *results;
    const bool *donated;
    const int *devices;
    size_t positions, argument_shards, result_shards;
    pod_shard **shards;         /* of the arguments, and then of the results */
    const pod_profile *profile; /* of this call */
    pod_claim claim;
} call;

/* The program's peak counts its arguments, which are on the devices' accounts already. Its results
 * take the place of those that are donated. */
static pod_claim claim_of(const call *c)
{
    const pod_script_program *program = c->program;
    int64_t added_bytes = pod_max(program->profile->tight_bytes - program->argument_bytes, 0);
    int64_t hbm_bytes = program->result_bytes, dram_bytes = program->result_dram_bytes;
    for (size_t at = 0; at < c->argument_shards; at += c->positions) {
        const pod_script_array *array = c->arguments[at];
        if (c->donated[at / c->positions]) {
            hbm_bytes -= array->hbm_bytes;
            dram_bytes -= pod_array_dram_bytes(&array->type, array->place.memory);
        }
    }
    hbm_bytes = pod_min(pod_max(hbm_bytes, 0), added_bytes);
    return (pod_claim){.hbm_bytes = hbm_bytes,
                       .dram_bytes = pod_max(dram_bytes, 0),
                       .passing_hbm_bytes = added_bytes - hbm_bytes,
                       .slack_hbm_bytes =
                           program->profile->memory.peak_bytes - program->profile->tight_bytes,
                       .value_bytes = program->added_host_bytes};
}

/* A call waits for its thread, its devices and its arguments. */
static int64_t earliest_start_ps(const call *c)
{
    int64_t start_ps = pod_script_host_time_ps(c->script);
    for (size_t p = 0; p < c->positions; p++)
        start_ps = pod_max(start_ps, c->script->devices[c->devices[p]].free_at_ps);
    for (size_t index = 0, at = 0; at < c->argument_shards; index++) {
        for (size_t end = at + c->positions; at < end; at++) {
            const pod_script_array *array = c->arguments[at];
            start_ps = pod_max(start_ps, array->ready_ps);
            start_ps = c->donated[index] ? pod_max(start_ps, array->copied_ps) : start_ps;
        }
    }
    return start_ps;
}

static pod_status check_argument(const call *c, size_t at, pod_error *err)
{
    const pod_script_array *array = c->arguments[at];
    size_t index = at / c->positions;
    const pod_array_info *wanted = &c->program->executable->arguments[index];
    if (array->is_deleted)
        return pod_fail(err, POD_EINVAL, "%s, argument %zu: Buffer has been deleted or donated",
                        c->program->name, index);
    if (array->place.device != c->devices[at % c->positions] ||
        !pod_type_equal(&array->type, &wanted->shard))
        return pod_fail(err, POD_EINVAL,
                        "%s, argument %zu: the buffer has another type, shape or device than the "
                        "program was compiled for",
                        c->program->name, index);
    return POD_OK;
}

static pod_status begin_call(call *c, pod_error *err)
{
    for (size_t at = 0; at < c->argument_shards; at++)
        POD_TRY(check_argument(c, at, err));
    c->claim = claim_of(c);
    POD_TRY(
        pod_reserve(c->script, c->devices, (int)c->positions, &c->claim, c->program->name, err));
    /* Callbacks run on the calling thread, whose clocks should show that their call has begun. */
    if (c->program->executable->host_call)
        pod_script_wait_until(c->script, earliest_start_ps(c));
    for (size_t at = 0; at < c->argument_shards; at++) {
        c->arguments[at]->users++;
        c->shards[at] = c->arguments[at]->shard;
    }
    return POD_OK;
}

/* Gives when the call ends. */
static int64_t record_call(const call *c)
{
    pod_script *script = c->script;
    int64_t start_ps = earliest_start_ps(c);
    int64_t end_ps = pod_add_ps(start_ps, c->profile->timeline.times.total_ps);
    pod_record_call(script, c->program, c->profile, start_ps);
    for (size_t p = 0; p < c->positions; p++)
        script->devices[c->devices[p]].free_at_ps = end_ps;
    script->ledger.now_ps = pod_max(script->ledger.now_ps, end_ps);
    return end_ps;
}

/* A run that fails may have taken its donated arguments too. */
static void end_call(const call *c, bool has_run)
{
    int64_t end_ps = has_run ? record_call(c) : 0;
    c->script->ledger.unfinished_calls += !has_run;
    pod_unreserve(c->script, c->devices, (int)c->positions, &c->claim);
    for (size_t at = 0; at < c->argument_shards; at++) {
        if (c->donated[at / c->positions])
            pod_delete_array(c->script, c->arguments[at]);
        pod_release_array(c->script, c->arguments[at]);
    }
    for (size_t at = 0; has_run && at < c->result_shards; at++) {
        size_t index = at / c->positions;
        const pod_array_info *info = &c->program->executable->results[index];
        *c->results[at] = (pod_script_array){.type = info->shard,
                                             .place = {c->devices[at % c->positions], info->memory},
                                             .shard = c->shards[c->argument_shards + at],
                                             .hbm_bytes = c->program->result_hbm_bytes[index],
                                             .ready_ps = end_ps};
        pod_register_array(c->script, c->results[at]);
    }
}

static pod_status run(call *c, const pod_execute_options *options, pod_error *err)
{
    pod_script *script = c->script;
    pthread_mutex_lock(&script->lock);
    pod_status status = begin_call(c, err);
    pthread_mutex_unlock(&script->lock);
    POD_TRY(status);
    status = pod_time_call(script, c->program, c->shards, &c->profile, err);
    if (status == POD_OK)
        status = script->driver->execute(script->driver, c->program->loaded, c->shards, options,
                                         c->shards + c->argument_shards, err);
    pthread_mutex_lock(&script->lock);
    end_call(c, status == POD_OK);
    pthread_mutex_unlock(&script->lock);
    return status;
}

pod_status pod_script_call(pod_script *script, pod_script_program *program,
                           pod_script_array *const *arguments, const pod_execute_options *options,
                           pod_script_array *const *results, pod_error *err)
{
    const pod_executable *executable = program->executable;
    size_t positions = pod_executable_device_count(executable);
    call c = {.script = script,
              .program = program,
              .arguments = arguments,
              .results = results,
              .donated = options->donated,
              .devices = executable->graph->mesh->device_at,
              .positions = positions,
              .argument_shards = pod_executable_argument_count(executable) * positions,
              .result_shards = pod_executable_result_count(executable) * positions};
    c.shards = calloc(c.argument_shards + c.result_shards + 1, sizeof(pod_shard *));
    if (!c.shards)
        return pod_fail_no_memory(err);
    pod_status status = run(&c, options, err);
    pod_arena_release(c.profile ? c.profile->arena : NULL);
    free(c.shards);
    return status;
}
