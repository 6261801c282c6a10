/* Shards travel in batches, so that the root talks to many ranks at once and waits for none to
 * wake. Every rank goes through every position, and so they all end a batch at the same one. */
#include "runtime/infeed.h"

#include "base/options.h"
#include "compiler/executable.h"
#include "runtime/fingerprint.h"
#include "runtime/shards.h"
#include "runtime/transport.h"

/* The root holds about this much for other ranks. */
#define BATCH_BYTES (32 * POD_MIB)

typedef POD_LIST(pod_transfer) transfer_list;

static int positions_of(const pod_sharded_array *array)
{
    return pod_executable_device_count(array->executable);
}

static int rank_at(const pod_sharded_array *array, int position)
{
    return pod_client_rank_of(array->client, pod_executable_device(array->executable, position));
}

/* Gives the position after the batch that begins at `first`. */
static int end_of_batch(const pod_sharded_array *array, const pod_type *shard, int root, int first)
{
    int end = first;
    int64_t bytes = 0;
    do
        bytes += rank_at(array, end++) == root ? BATCH_BYTES : pod_type_bytes(shard);
    while (end < positions_of(array) && bytes < BATCH_BYTES);
    return end;
}

static pod_status check_array(const pod_sharded_array *array, const char *kind,
                              const pod_array_info *info, pod_error *err)
{
    POD_TRY(pod_require(array->client, "the client", err));
    POD_TRY(pod_client_check(array->client, array->executable, err));
    return info ? POD_OK
                : pod_fail(err, POD_EINVAL, "the program has no %s %d", kind, array->index);
}

static pod_status check_bytes(pod_arena *arena, const pod_type *whole, size_t bytes, pod_error *err)
{
    if (bytes == (size_t)pod_type_bytes(whole))
        return POD_OK;
    return pod_fail(err, POD_EINVAL, "the whole array is %s, which has %zu bytes and not %zu",
                    pod_type_format(arena, whole), (size_t)pod_type_bytes(whole), bytes);
}

/* ---- Arguments */

typedef struct infeed {
    pod_sharded_array argument;
    pod_shard_maker *make;
    const void *context;
} infeed;

/* Takes the host's tensor. */
static void keep_shard(pod_arena *arena, const pod_sharded_array *argument, int position,
                       void *bulk)
{
    const pod_type *type = &argument->executable->arguments[argument->index].shard;
    argument->shards[position] = pod_buffer_upload(
        arena, argument->client, pod_executable_device(argument->executable, position),
        (pod_tensor){*type, bulk});
}

static void send_batch(pod_epoch *epoch, const infeed *in, const pod_type *type, int first, int end)
{
    pod_arena *scratch = pod_arena_child(epoch->arena);
    int rank = epoch->ranks->rank;
    void **data = POD_NEW(scratch, void *, end - first);
    transfer_list transfers = {0};
    for (int position = first; position < end; position++) {
        int host = rank_at(&in->argument, position);
        if (rank != POD_ROOT_RANK && rank != host)
            continue;
        pod_tensor shard = rank == POD_ROOT_RANK ? in->make(scratch, in->context, position)
                                                 : pod_tensor_alloc(scratch, type);
        data[position - first] = shard.data;
        if (host != POD_ROOT_RANK)
            POD_PUSH(scratch, &transfers,
                     (pod_transfer){rank == host ? POD_ROOT_RANK : host, rank != host, shard.data,
                                    pod_type_bytes(type)});
    }
    pod_transfer_all(epoch, transfers.items, transfers.count);
    for (int position = first; position < end; position++)
        if (rank_at(&in->argument, position) == rank)
            keep_shard(scratch, &in->argument, position, data[position - first]);
    pod_arena_destroy(scratch);
}

static pod_status send_shards(pod_epoch *epoch, void *context, pod_error *err)
{
    (void)err;
    const infeed *in = context;
    const pod_type *type = &in->argument.executable->arguments[in->argument.index].shard;
    for (int first = 0, end; first < positions_of(&in->argument); first = end) {
        end = end_of_batch(&in->argument, type, POD_ROOT_RANK, first);
        send_batch(epoch, in, type, first, end);
    }
    return POD_OK;
}

static pod_status fill_shards(const pod_ranks *ranks, const pod_sharded_array *argument,
                              pod_epoch_job *job, void *context, pod_error *err)
{
    for (int position = 0; position < positions_of(argument); position++)
        argument->shards[position] = NULL;
    pod_status status = pod_run_epoch(ranks, argument->monitor, job, context, err);
    if (status != POD_OK)
        pod_buffers_release(argument->shards, positions_of(argument));
    return status;
}

pod_status pod_infeed(pod_sharded_array argument, pod_shard_maker *make, const void *context,
                      pod_error *err)
{
    infeed in = {argument, make, context};
    return fill_shards(&argument.client->ranks, &argument, send_shards, &in, err);
}

typedef struct cutting {
    pod_sharded_array argument;
    pod_tensor whole;
    size_t given_bytes;
} cutting;

static pod_tensor cut(pod_arena *arena, const void *context, int position)
{
    const cutting *c = context;
    const pod_graph *graph = c->argument.executable->device_graph;
    return pod_cut_shard(arena, graph->mesh, graph->main->arguments.items[c->argument.index],
                         &c->whole, position);
}

pod_status pod_infeed_whole(pod_sharded_array argument, const pod_tensor *whole, pod_error *err)
{
    return pod_infeed(argument, cut, &(cutting){argument, *whole, 0}, err);
}

static pod_status cut_own_shards(pod_epoch *epoch, void *context, pod_error *err)
{
    cutting *c = context;
    const pod_array_info *info = pod_executable_argument(c->argument.executable, c->argument.index);
    POD_TRY(check_array(&c->argument, "argument", info, err));
    POD_TRY_AT(check_bytes(epoch->arena, &info->whole, c->given_bytes, err), err, "argument %d",
               c->argument.index);
    if (!c->whole.data && c->given_bytes > 0)
        return pod_fail(err, POD_EINVAL, "argument %d: the whole array is NULL", c->argument.index);
    c->whole.type = info->whole;
    for (int position = 0; position < positions_of(&c->argument); position++)
        if (rank_at(&c->argument, position) == c->argument.client->ranks.rank)
            keep_shard(epoch->arena, &c->argument, position, cut(epoch->arena, c, position).data);
    return POD_OK;
}

pod_status pod_shard_argument(const pod_client *client, const pod_executable *executable, int index,
                              const void *whole, size_t bytes, pod_buffer **out_shards,
                              pod_error *err)
{
    POD_TRY(pod_require(executable, "the executable", err));
    POD_TRY(pod_require(out_shards, "the list of shards", err));
    cutting c = {{client, executable, index, out_shards, NULL}, {.data = (void *)whole}, bytes};
    pod_ranks alone = pod_ranks_alone();
    return fill_shards(&alone, &c.argument, cut_own_shards, &c, err);
}

/* ---- Results */

typedef struct outfeed {
    pod_sharded_array result;
    int root;
    bool releases, skips_copies;
    pod_shard_visitor *see;
    void *context;
} outfeed;

static bool is_wanted(const outfeed *out, int position)
{
    const pod_graph *graph = out->result.executable->device_graph;
    return !out->skips_copies ||
           !pod_shard_is_copy(graph->mesh, graph->main->results.items[out->result.index], position);
}

static void fetch_batch(pod_epoch *epoch, const outfeed *out, const pod_type *type, int first,
                        int end)
{
    pod_arena *scratch = pod_arena_child(epoch->arena);
    int rank = epoch->ranks->rank;
    pod_tensor *shards = POD_NEW(scratch, pod_tensor, end - first);
    transfer_list transfers = {0};
    for (int position = first; position < end; position++) {
        int host = rank_at(&out->result, position);
        if ((rank != out->root && rank != host) || !is_wanted(out, position))
            continue;
        const pod_buffer *buffer = out->result.shards[position];
        pod_tensor *shard = &shards[position - first];
        *shard = rank == host ? pod_device_map(scratch, buffer->backend, buffer->array)
                              : pod_tensor_alloc(scratch, type);
        if (host != out->root)
            POD_PUSH(scratch, &transfers,
                     (pod_transfer){rank == host ? out->root : host, rank == host, shard->data,
                                    pod_type_bytes(type)});
    }
    pod_transfer_all(epoch, transfers.items, transfers.count);
    for (int position = first; rank == out->root && position < end; position++)
        if (is_wanted(out, position))
            out->see(scratch, out->context, position, &shards[position - first]);
    pod_arena_destroy(scratch);
    if (out->releases)
        pod_buffers_release(out->result.shards + first, end - first);
}

static pod_status fetch_shards(pod_epoch *epoch, void *context, pod_error *err)
{
    (void)err;
    const outfeed *out = context;
    const pod_type *type = &out->result.executable->results[out->result.index].shard;
    for (int first = 0, end; first < positions_of(&out->result); first = end) {
        end = end_of_batch(&out->result, type, out->root, first);
        fetch_batch(epoch, out, type, first, end);
    }
    return POD_OK;
}

pod_status pod_outfeed(pod_sharded_array result, bool releases, pod_shard_visitor *see,
                       void *context, pod_error *err)
{
    outfeed out = {result, POD_ROOT_RANK, releases, false, see, context};
    return pod_run_epoch(&result.client->ranks, result.monitor, fetch_shards, &out, err);
}

typedef struct joining {
    pod_sharded_array result;
    pod_tensor whole;
    size_t given_bytes;
    int unequal_copies;
} joining;

static void join(pod_arena *arena, void *context, int position, const pod_tensor *shard)
{
    joining *j = context;
    const pod_graph *graph = j->result.executable->device_graph;
    j->unequal_copies +=
        !pod_join_shard(arena, graph->mesh, graph->main->results.items[j->result.index], shard,
                        position, &j->whole);
}

pod_status pod_outfeed_whole(pod_sharded_array result, bool releases, pod_tensor *whole,
                             int *unequal_copies, pod_error *err)
{
    joining j = {.result = result, .whole = *whole};
    pod_status status = pod_outfeed(result, releases, join, &j, err);
    *unequal_copies += j.unequal_copies;
    return status;
}

static pod_status gather(pod_epoch *epoch, void *context, pod_error *err)
{
    joining *j = context;
    const pod_sharded_array *result = &j->result;
    POD_TRY(pod_require(result->executable, "the executable", err));
    const pod_array_info *info = pod_executable_result(result->executable, result->index);
    POD_TRY(check_array(result, "result", info, err));
    if (j->whole.data)
        POD_TRY_AT(check_bytes(epoch->arena, &info->whole, j->given_bytes, err), err, "result %d",
                   result->index);
    j->whole.type = info->whole;
    POD_TRY(pod_claim_shards(
        pod_claims_make(epoch->arena, positions_of(result)), result->client, result->executable,
        (pod_shard_claim){"result", result->index, &info->shard, false}, result->shards, err));
    int64_t *wants = POD_NEW(epoch->arena, int64_t, epoch->ranks->count);
    wants[epoch->ranks->rank] = j->whole.data != NULL;
    uint64_t fingerprint =
        pod_executable_fingerprint(epoch->arena, result->client, result->executable);
    pod_epoch_meet_on(epoch, fingerprint + result->index, "executables or indices of results");
    pod_ranks_sum(epoch->ranks, wants, epoch->ranks->count);
    for (int rank = 0; rank < epoch->ranks->count; rank++)
        if (wants[rank])
            POD_TRY(fetch_shards(epoch, &(outfeed){*result, rank, false, true, join, j}, err));
    return POD_OK;
}

pod_status pod_gather_result(const pod_client *client, const pod_executable *executable, int index,
                             pod_buffer *const *shards, void *whole, size_t bytes, pod_error *err)
{
    POD_TRY(pod_require(client, "the client", err));
    joining j = {
        {client, executable, index, (pod_buffer **)shards, NULL}, {.data = whole}, bytes, 0};
    return pod_run_epoch(&client->ranks, NULL, gather, &j, err);
}
