#include "launcher/script/array.h"

#include "launcher/script/account.h"
#include "launcher/script/host_time.h"

/* Of the array whose shards this thread is putting; 0 if they are all that is known of it. */
static _Thread_local int64_t whole_elements;

static void drop_if_unused(pod_script *script, pod_script_array *array)
{
    if (array->is_deleted && array->users == 0 && array->shard) {
        script->driver->drop(script->driver, array->shard);
        array->shard = NULL;
    }
}

void pod_delete_array(pod_script *script, pod_script_array *array)
{
    if (array->is_deleted)
        return;
    pod_unregister_array(script, array);
    array->is_deleted = true;
    drop_if_unused(script, array);
}

void pod_release_array(pod_script *script, pod_script_array *array)
{
    array->users--;
    drop_if_unused(script, array);
}

static pod_status hold(pod_script *script, pod_script_array *array, pod_error *err)
{
    pthread_mutex_lock(&script->lock);
    bool is_deleted = array->is_deleted;
    array->users += !is_deleted;
    pthread_mutex_unlock(&script->lock);
    return is_deleted ? pod_fail(err, POD_EINVAL, "Buffer has been deleted or donated") : POD_OK;
}

/* Gives a new array its type and place, and takes its room before its data comes. */
static pod_status begin_array(pod_script *script, pod_place place, const pod_type *type,
                              pod_script_array *out, pod_error *err)
{
    pod_claim claim =
        pod_claim_of_array(&pod_script_network(script)->hardware->chip, type, place.memory);
    *out = (pod_script_array){.type = *type,
                              .place = place,
                              .hbm_bytes = claim.hbm_bytes,
                              .ready_ps = pod_script_host_time_ps(script)};
    pthread_mutex_lock(&script->lock);
    pod_status status = pod_reserve(script, &place.device, 1, &claim, "a new array", err);
    if (status == POD_OK) {
        pod_unreserve(script, &place.device, 1, &claim);
        pod_register_array(script, out);
    }
    pthread_mutex_unlock(&script->lock);
    return status;
}

bool pod_script_keeps_data(const pod_script *script, int64_t elements)
{
    return script->driver->keeps(script->driver, &(pod_type){POD_BOOL, 1, {elements}});
}

void pod_script_set_whole_elements(int64_t elements)
{
    whole_elements = elements;
}

pod_status pod_script_put(pod_script *script, pod_place place, const pod_type *type,
                          const void *data, pod_script_array *out, pod_error *err)
{
    POD_TRY(begin_array(script, place, type, out, err));
    const void *kept = pod_script_keeps_data(script, whole_elements) ? data : NULL;
    pod_shard *shard = NULL;
    pod_status status = script->driver->put(script->driver, place.device, type, kept, &shard, err);
    pthread_mutex_lock(&script->lock);
    if (status == POD_OK) {
        out->shard = shard;
        script->ledger.put_bytes += pod_type_packed_bytes(type);
    } else {
        pod_delete_array(script, out);
    }
    pthread_mutex_unlock(&script->lock);
    return status;
}

static void record_copy(pod_script *script, const pod_copy_plan *plan, pod_script_array *from,
                        pod_script_array *to)
{
    int64_t earliest_ps = pod_max(to->ready_ps, from->ready_ps);
    int64_t *device_free_at_ps = &script->devices[to->place.device].free_at_ps;
    bool takes_device = plan->stages.count == 0;
    earliest_ps = takes_device ? pod_max(earliest_ps, *device_free_at_ps) : earliest_ps;
    to->ready_ps = pod_queue_copy(plan, earliest_ps, script->link_free_at_ps);
    *device_free_at_ps = takes_device ? to->ready_ps : *device_free_at_ps;
    from->copied_ps = pod_max(from->copied_ps, to->ready_ps);
    pod_ledger *ledger = &script->ledger;
    ledger->now_ps = pod_max(ledger->now_ps, to->ready_ps);
    ledger->copies++;
    ledger->copied_bytes += pod_type_packed_bytes(&to->type);
    ledger->copy_ps = pod_add_ps(ledger->copy_ps, plan->time_ps);
}

typedef struct copying {
    pod_script *script;
    pod_script_array *from, *to;
} copying;

static pod_status copy_array(pod_arena *arena, void *context, pod_error *err)
{
    const copying *c = context;
    pod_script *script = c->script;
    pod_copy_plan plan = pod_plan_copy(arena, pod_script_network(script), c->from->place,
                                       c->to->place, pod_type_packed_bytes(&c->to->type));
    POD_TRY(hold(script, c->from, err));
    pod_shard *shard = NULL;
    pod_status status =
        script->driver->copy(script->driver, c->from->shard, c->to->place.device, &shard, err);
    pthread_mutex_lock(&script->lock);
    pod_release_array(script, c->from);
    if (status == POD_OK) {
        c->to->shard = shard;
        record_copy(script, &plan, c->from, c->to);
    }
    pthread_mutex_unlock(&script->lock);
    return status;
}

pod_status pod_script_copy(pod_script *script, pod_script_array *array, pod_place place,
                           pod_script_array *out, pod_error *err)
{
    POD_TRY(begin_array(script, place, &array->type, out, err));
    pod_status status = pod_arena_run(copy_array, &(copying){script, array, out}, err);
    if (status != POD_OK)
        pod_script_delete(script, out);
    return status;
}

pod_status pod_script_get(pod_script *script, pod_script_array *array, void *data,
                          bool *out_is_real, pod_error *err)
{
    POD_TRY(hold(script, array, err));
    pod_status status =
        script->driver->get(script->driver, array->shard, &array->type, data, out_is_real, err);
    pthread_mutex_lock(&script->lock);
    pod_release_array(script, array);
    script->ledger.fetched_bytes += pod_type_packed_bytes(&array->type);
    pthread_mutex_unlock(&script->lock);
    pod_script_wait(script, array);
    return status;
}

void pod_script_wait(pod_script *script, const pod_script_array *array)
{
    pod_script_wait_until(script, pod_max(array->ready_ps, pod_script_host_time_ps(script)));
}

void pod_script_delete(pod_script *script, pod_script_array *array)
{
    pthread_mutex_lock(&script->lock);
    pod_delete_array(script, array);
    pthread_mutex_unlock(&script->lock);
}

bool pod_script_is_deleted(pod_script *script, const pod_script_array *array)
{
    pthread_mutex_lock(&script->lock);
    bool is_deleted = array->is_deleted;
    pthread_mutex_unlock(&script->lock);
    return is_deleted;
}
