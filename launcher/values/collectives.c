#include "launcher/values/collectives.h"

#include "base/magnitude.h"
#include "base/npy.h"
#include "base/progress.h"
#include "launcher/values/execute.h"
#include "launcher/values/result_folder.h"
#include "launcher/values/values.h"

#include <float.h>
#include <math.h>

enum { RUN_ELEMENTS = 1 << 14 };

/* One collective and its inputs. */
typedef struct trial {
    const pod_collective_op *op;
    pod_type input, output; /* of one device */
    pod_tensor file;        /* all inputs, if --in gave them */
    pod_random random;
    const int *member_index; /* by position */
    bool sums_may_differ; /* as they do if a user's schedule has members add in different orders */
    uint64_t *sum_checksums; /* by group: of an all-reduce's first member */
} trial;

static pod_tensor input_run(pod_arena *arena, const trial *t, int position, int64_t first,
                            int64_t count)
{
    pod_type type = {t->input.dtype, 1, {count}};
    int64_t start = position * t->input.dims[0] + first;
    if (t->file.data)
        return pod_tensor_window(arena, &t->file, &start, &type);
    pod_random random = pod_random_after(t->random, (uint64_t)start);
    return pod_tensor_random(arena, &type, &random);
}

/* A plain sum in doubles, or in wrapping integers, rounded once. */
static pod_tensor sum_run(pod_arena *arena, const trial *t, const int *group, int64_t first,
                          int64_t count)
{
    bool is_integer = pod_dtype_is_integer(t->input.dtype);
    pod_tensor sum =
        pod_tensor_zeros(arena, &(pod_type){is_integer ? POD_U64 : POD_F64, 1, {count}});
    for (int member = 0; member < t->op->groups.size; member++) {
        pod_tensor term = input_run(arena, t, group[member], first, count);
        for (int64_t i = 0; i < count; i++) {
            if (is_integer)
                ((uint64_t *)sum.data)[i] +=
                    (uint64_t)pod_load_integer(t->input.dtype, term.data, i);
            else
                ((double *)sum.data)[i] += pod_load_real(t->input.dtype, term.data, i);
        }
        pod_tensor_free(&term);
    }
    pod_tensor rounded = pod_tensor_convert(arena, &sum, t->input.dtype, POD_NUMERICS_IEEE);
    pod_tensor_free(&sum);
    return rounded;
}

/* What elements [first, first + count) of one block of a device's output should be, by definition.
 */
static pod_tensor expected_run(pod_arena *arena, const trial *t, int position, int block,
                               int64_t first, int64_t count)
{
    int size = t->op->groups.size, index = t->member_index[position], member = index % size;
    const int *group = &t->op->groups.members[pod_max(index - member, 0)];
    int64_t own_block = t->input.dims[0] / size * member;
    switch (index == POD_NO_MEMBER ? POD_COLLECTIVE_KINDS : t->op->kind) {
    case POD_ALL_GATHER:
        return input_run(arena, t, group[block], first, count);
    case POD_ALL_TO_ALL:
        return input_run(arena, t, group[block], own_block + first, count);
    case POD_REDUCE_SCATTER:
        return sum_run(arena, t, group, own_block + first, count);
    case POD_ALL_REDUCE:
        return sum_run(arena, t, group, first, count);
    case POD_BROADCAST:
        return input_run(arena, t, group[0], first, count);
    case POD_PERMUTE:
        for (int sender = 0; sender < size; sender++)
            if (t->op->targets[sender] == member)
                return input_run(arena, t, group[sender], first, count);
        break;
    case POD_COLLECTIVE_KINDS:
        break;
    }
    return pod_tensor_zeros(arena, &(pod_type){t->input.dtype, 1, {count}});
}

static double error_of(pod_arena *arena, const trial *t, int position, const pod_tensor *got,
                       uint64_t checksum)
{
    int index = t->member_index[position];
    if (t->op->kind == POD_ALL_REDUCE && index != POD_NO_MEMBER) {
        /* The members of a group must agree bit for bit, so only one is summed again. */
        uint64_t *agreed = &t->sum_checksums[index / t->op->groups.size];
        if (*agreed == checksum || (*agreed && !t->sums_may_differ))
            return *agreed == checksum ? 0 : DBL_MAX;
        *agreed = checksum;
    }
    bool has_blocks = t->op->kind == POD_ALL_GATHER || t->op->kind == POD_ALL_TO_ALL;
    int blocks = has_blocks ? t->op->groups.size : 1;
    int64_t block_elements = t->output.dims[0] / blocks;
    double error = 0;
    for (int block = 0; block < blocks; block++) {
        for (int64_t first = 0; first < block_elements; first += RUN_ELEMENTS) {
            pod_tensor want = expected_run(arena, t, position, block, first,
                                           pod_min(RUN_ELEMENTS, block_elements - first));
            char *data = (char *)got->data +
                         (block * block_elements + first) * pod_dtypes[got->type.dtype].bytes;
            error =
                fmax(error, pod_tensor_difference(&(pod_tensor){want.type, data}, &want).largest);
            pod_tensor_free(&want);
        }
    }
    return error;
}

static pod_status start_trial(const pod_invocation *inv, const pod_profile *profile, int index,
                              const pod_collective_op *op, trial *out, pod_error *err)
{
    const pod_strings *paths = &inv->input_paths;
    *out = (trial){.op = op,
                   .input = profile->executable->device_graph->main->arguments.items[index]->type,
                   .output = profile->executable->device_graph->main->results.items[index]->type,
                   .random = pod_input_random(inv, index),
                   .member_index = pod_groups_index(inv->arena, &op->groups,
                                                    inv->topology->network->device_count),
                   .sums_may_differ = pod_option_given(inv->request, POD_OPT_SCHEDULE),
                   .sum_checksums = POD_NEW(inv->arena, uint64_t, op->groups.count)};
    if (index >= paths->count || !pod_is_root(inv))
        return POD_OK;
    POD_TRY(pod_npy_read(inv->arena, paths->items[index], out->input.dtype, inv->compute.numerics,
                         &out->file, err));
    out->file.type = (pod_type){out->input.dtype, 1, {pod_type_elements(&out->file.type)}};
    return POD_OK;
}

static pod_tensor make_input(pod_arena *arena, const void *context, int position)
{
    const trial *t = context;
    pod_tensor input = input_run(arena, t, position, 0, t->input.dims[0]);
    pod_progress_add(arena, 1);
    return input;
}

typedef struct tally {
    const trial *trial; /* the one at hand */
    pod_new_file *file; /* likewise; may be NULL */
    uint64_t checksum;
    double error, largest;
    int worst_position;
    pod_result_folder folder;
} tally;

static void check_output(pod_arena *arena, void *context, int position, const pod_tensor *got)
{
    tally *v = context;
    uint64_t checksum = pod_tensor_checksum(got, 1);
    double error = error_of(arena, v->trial, position, got, checksum);
    v->checksum = pod_scramble(v->checksum ^ checksum);
    v->worst_position = error > v->error ? position : v->worst_position;
    v->error = fmax(v->error, error);
    if (error > 0)
        v->largest =
            fmax(v->largest, pod_largest_magnitude(got->type.dtype, got->data, got->type.dims[0]));
    if (v->file)
        pod_npy_write_elements(v->file, got);
    pod_progress_add(arena, 1);
}

static pod_status collect(const pod_runner *runner, int index, const trial *t, tally *v,
                          pod_error *err)
{
    const pod_invocation *inv = runner->inv;
    int64_t devices = (int64_t)runner->positions;
    pod_progress_begin(inv->arena, "checking", devices);
    v->trial = t;
    v->file = pod_is_root(inv) && v->folder.path ? POD_NEW(inv->arena, pod_new_file, 1) : NULL;
    POD_TRY(pod_from_root(inv, v->file ? pod_result_folder_add(&v->folder, v->file, err) : POD_OK,
                          NULL, 0, err));
    if (v->file)
        pod_npy_write_header(v->file,
                             &(pod_type){t->output.dtype, 2, {devices, t->output.dims[0]}});
    return pod_outfeed(pod_runner_result(runner, index), true, check_output, v, err);
}

pod_status pod_run_lone_collectives(pod_invocation *inv, const pod_profile *profile,
                                    const pod_collective_op *collectives, pod_error *err)
{
    int count = pod_executable_argument_count(profile->executable);
    trial *trials = POD_NEW(inv->arena, trial, count);
    pod_runner runner;
    POD_TRY(pod_check_hbm(inv, profile, err));
    POD_TRY(pod_runner_start(inv, profile, pod_type_bytes(&profile->executable->results[0].shard),
                             &runner, err));
    for (int i = 0; i < count; i++) {
        POD_TRY(pod_from_root(inv, start_trial(inv, profile, i, &collectives[i], &trials[i], err),
                              NULL, 0, err));
        pod_progress_begin(inv->arena, "making inputs", (int64_t)runner.positions);
        POD_TRY(pod_infeed(pod_runner_argument(&runner, i), make_input, &trials[i], err));
    }
    runner.bounds_rounding = true;
    POD_TRY(pod_runner_execute(&runner, count, err));
    tally v = {.folder = pod_result_folder_of(inv)};
    for (int i = 0; i < count; i++)
        POD_TRY(collect(&runner, i, &trials[i], &v, err));
    pod_describe_checksum(inv, v.checksum);
    POD_TRY(pod_from_root(inv, pod_is_root(inv) ? pod_result_folder_commit(&v.folder, err) : POD_OK,
                          NULL, 0, err));
    pod_verdict verdict = {.reference = "a plain reference",
                           .where =
                               pod_format(inv->arena, "the output of device %d", v.worst_position),
                           .error = v.error,
                           .tolerance = runner.rounding_error,
                           .largest = v.largest};
    return pod_ranks_agree(&inv->host->ranks, pod_judge(inv, &verdict, err), err);
}
