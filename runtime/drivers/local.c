/* The driver of one process that hosts all the devices. A shard is a pod_buffer, and a loaded
 * program is its executable. */
#include "runtime/drivers/driver.h"

#include "runtime/execute.h"

#include <stdlib.h>

typedef struct local_driver {
    pod_driver driver;
    const pod_client *client;
} local_driver;

static const pod_client *client_of(const pod_driver *driver)
{
    return ((const local_driver *)driver)->client;
}

static bool keeps(const pod_driver *driver, const pod_type *type)
{
    (void)driver, (void)type;
    return true;
}

static pod_status put(pod_driver *driver, int device, const pod_type *type, const void *data,
                      pod_shard **out, pod_error *err)
{
    return pod_buffer_create(client_of(driver), device, type, data, (pod_buffer **)out, err);
}

static pod_status get(pod_driver *driver, pod_shard *shard, const pod_type *type, void *data,
                      bool *out_is_real, pod_error *err)
{
    (void)driver;
    *out_is_real = true;
    return pod_buffer_read((pod_buffer *)shard, data, pod_type_bytes(type), err);
}

static pod_status copy(pod_driver *driver, pod_shard *shard, int device, pod_shard **out,
                       pod_error *err)
{
    return pod_buffer_copy(client_of(driver), (pod_buffer *)shard, device, (pod_buffer **)out, err);
}

static void drop(pod_driver *driver, pod_shard *shard)
{
    (void)driver;
    pod_buffer_release((pod_buffer *)shard);
}

static pod_status load(pod_driver *driver, const pod_compilation *compilation, pod_loaded **out,
                       pod_error *err)
{
    (void)driver, (void)err;
    *out = (pod_loaded *)compilation->executable;
    return POD_OK;
}

static void unload(pod_driver *driver, pod_loaded *loaded)
{
    (void)driver, (void)loaded;
}

/* Starting a large host's threads would take longer than many a step. */
static pod_status execute(pod_driver *driver, pod_loaded *loaded, pod_shard *const *arguments,
                          const pod_execute_options *options, pod_shard **out_results,
                          pod_error *err)
{
    return pod_execute_keeping_workers(client_of(driver), (const pod_executable *)loaded,
                                       (pod_buffer *const *)arguments, options, false,
                                       (pod_buffer **)out_results, err);
}

static void destroy(pod_driver *driver)
{
    free(driver);
}

pod_status pod_local_driver_create(const pod_client *client, pod_driver **out, pod_error *err)
{
    local_driver *made = malloc(sizeof *made);
    *out = NULL;
    if (!made)
        return pod_fail_no_memory(err);
    *made = (local_driver){{.keeps = keeps,
                            .put = put,
                            .get = get,
                            .copy = copy,
                            .drop = drop,
                            .load = load,
                            .unload = unload,
                            .execute = execute,
                            .destroy = destroy},
                           client};
    *out = &made->driver;
    return POD_OK;
}
