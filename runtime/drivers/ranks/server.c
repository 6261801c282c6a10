/* A rank other than the root, which does as it is told. */
#include "runtime/drivers/ranks/protocol.h"

#include "runtime/execute.h"

typedef struct server {
    const pod_client *client;
    pod_client alone; /* for the programs that need no other rank */
    pod_rank_channel channel;
} server;

/* It has the room for a run's lists, so that a rank is never too short of memory to take part. */
typedef struct program {
    pod_arena *arena; /* kept */
    const pod_executable *executable;
    const pod_client *client;
    POD_LIST(int) own_positions;
    pod_buffer **parcel, **arguments, **results, **own_results;
} program;

static void reply(const server *s, pod_status status, const void *data, size_t bytes,
                  pod_error *err)
{
    if (status == POD_ECANNOT)
        pod_error_locate(err, "rank %d", pod_mpi_rank(&s->channel.ranks, s->channel.ranks.rank));
    pod_send_result(&s->channel, POD_ROOT_RANK, status, data, bytes, err);
}

static void make_buffer(const server *s, const pod_command_message *command)
{
    pod_buffer *made;
    pod_error err;
    pod_status status =
        command->order == POD_ORDER_COPY
            ? pod_buffer_copy(s->client, command->object, command->device, &made, &err)
            : pod_receive_buffer(&s->channel, command->peer, s->client, command->device,
                                 &command->type, &made, &err);
    reply(s, status, &made, sizeof(pod_buffer *), &err);
}

typedef struct loading {
    const server *server;
    size_t unread_bytes;
    program *made;
} loading;

static void make_lists(const server *s, program *p)
{
    int positions = pod_executable_device_count(p->executable);
    size_t arguments = pod_executable_argument_count(p->executable);
    size_t results = pod_executable_result_count(p->executable);
    for (int position = 0; position < positions; position++)
        if (pod_client_hosts(s->client, pod_executable_device(p->executable, position)))
            POD_PUSH(p->arena, &p->own_positions, position);
    p->parcel = pod_bulk_alloc(p->arena, pod_parcel_bytes(arguments, p->own_positions.count));
    p->arguments = POD_NEW(p->arena, pod_buffer *, arguments * positions);
    p->results = POD_NEW(p->arena, pod_buffer *, results * positions);
    p->own_results = POD_NEW(p->arena, pod_buffer *, results * p->own_positions.count);
}

static pod_status compile(pod_arena *arena, void *context, pod_error *err)
{
    loading *l = context;
    const server *s = l->server;
    void *recipe = pod_bulk_alloc(arena, l->unread_bytes);
    pod_receive(&s->channel, POD_ROOT_RANK, recipe, l->unread_bytes);
    l->unread_bytes = 0;

    program *p = l->made = POD_NEW(arena, program, 1);
    p->arena = arena;
    POD_TRY(pod_compile_recipe(arena, recipe, s->client->topology, &p->executable, err));
    pod_bulk_free(recipe);
    bool is_shared = pod_rank_that_runs(s->client, p->executable) == POD_EVERY_RANK;
    p->client = is_shared ? s->client : &s->alone;
    make_lists(s, p);
    return POD_OK;
}

static void load(const server *s, const pod_command_message *command)
{
    loading l = {s, command->bytes, NULL};
    pod_error err;
    pod_status status = pod_arena_run_and_keep(NULL, compile, &l, &err);
    pod_receive(&s->channel, POD_ROOT_RANK, NULL, l.unread_bytes);
    reply(s, status, &l.made, sizeof(program *), &err);
}

static void execute(server *s, const pod_command_message *command)
{
    const program *p = command->object;
    size_t positions = pod_executable_device_count(p->executable);
    size_t arguments = pod_executable_argument_count(p->executable);
    size_t results = pod_executable_result_count(p->executable);
    pod_receive(&s->channel, POD_ROOT_RANK, p->parcel, command->bytes);
    pod_buffer **at = p->parcel;
    for (int own = 0; own < p->own_positions.count; own++)
        for (size_t i = 0; i < arguments; i++)
            p->arguments[i * positions + p->own_positions.items[own]] = *at++;

    pod_host_callbacks host = pod_forwarding_callbacks(&s->channel);
    pod_execute_options options = {.size = sizeof options,
                                   .donated = (const bool *)at,
                                   .host = command->has_host ? &host : NULL};
    pod_error err;
    pod_status status = pod_execute_keeping_workers(p->client, p->executable, p->arguments,
                                                    &options, false, p->results, &err);
    at = p->own_results;
    for (int own = 0; own < p->own_positions.count; own++)
        for (size_t i = 0; i < results; i++)
            *at++ = p->results[i * positions + p->own_positions.items[own]];
    reply(s, status, p->own_results, (at - p->own_results) * sizeof(pod_buffer *), &err);
}

static void release(const server *s, const pod_command_message *command)
{
    pod_garbage batch[POD_MOST_GARBAGE];
    pod_receive(&s->channel, POD_ROOT_RANK, batch, command->bytes);
    for (size_t i = 0; i < command->bytes / sizeof *batch; i++)
        if (batch[i].is_program)
            pod_arena_release(((program *)batch[i].object)->arena);
        else
            pod_buffer_release(batch[i].object);
}

/* Gives false if that was the last. */
static bool serve_command(server *s)
{
    pod_command_message command;
    pod_await_bell(&s->channel);
    pod_receive(&s->channel, POD_ROOT_RANK, &command, sizeof command);
    switch (command.order) {
    case POD_ORDER_SEND:
        pod_send_buffer(&s->channel, command.peer, command.object);
        break;
    case POD_ORDER_RECEIVE:
    case POD_ORDER_COPY:
        make_buffer(s, &command);
        break;
    case POD_ORDER_LOAD:
        load(s, &command);
        break;
    case POD_ORDER_EXECUTE:
        execute(s, &command);
        break;
    case POD_ORDER_RELEASE:
        release(s, &command);
        break;
    case POD_ORDER_STOP:
        return false;
    }
    return true;
}

void pod_serve_root(const pod_client *client)
{
    pod_client shared = *client;
    shared.arena = client->topology->arena; /* With one, the ranks compare executables. */
    server s = {&shared, *client, pod_channel_open(&client->ranks)};
    s.alone.ranks = pod_ranks_alone();
    while (serve_command(&s))
        continue;
    pod_channel_close(&s.channel);
}
