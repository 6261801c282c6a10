/* A script's pod, as PJRT sees it: a client with devices, each of which has three memories. One
 * struct serves as a client and as its topology, and one as a device and as its description. */
#ifndef POD_PJRT_CLIENT_H
#define POD_PJRT_CLIENT_H

#include "launcher/script/array.h"
#include "pjrt/abi.h"

#include <stdatomic.h>

enum { PJRT_MEMORY_KINDS = 3, PJRT_DEVICE_ATTRIBUTES = 5 };
/* By pod_memory_kind. */
extern const char *const pjrt_memory_kind_names[PJRT_MEMORY_KINDS];

typedef struct pjrt_client pjrt_client;
typedef struct pjrt_device pjrt_device;

typedef struct pjrt_memory {
    const void *methods; /* The ABI keeps this place, and it may stay NULL. */
    pjrt_device *device;
    pod_memory_kind kind;
    const char *text;
} pjrt_memory;

struct pjrt_device {
    pjrt_client *client;
    int id;         /* as JAX counts, with x fastest */
    int pod_device; /* as podsim counts */
    const char *text, *debug_text;
    int64_t coords[POD_AXES];
    pjrt_named_value attributes[PJRT_DEVICE_ATTRIBUTES];
    pjrt_memory *memories[PJRT_MEMORY_KINDS];
};

struct pjrt_client {
    pod_arena *arena; /* kept; it holds the script */
    pod_script *script;
    const char *device_kind, *version, *topology_version;
    int device_count;
    pjrt_device **devices; /* by id */
    pjrt_memory **memories;
    pjrt_text pod_flags; /* that give its topology again, each ending with a zero */
    atomic_flag has_fetched_zeros;
};

pod_status pjrt_client_create(pod_script *script, pjrt_client **out, pod_error *err);
/* Makes the client the one that jax.profiler traces, for the rest of the process. */
void pjrt_profile_client(pjrt_client *client);
/* Fills in the client's devices and memories. */
void pjrt_make_devices(pjrt_client *client);

pjrt_error *pjrt_client_destroy(pjrt_query *q);
pjrt_error *pjrt_platform_name(pjrt_query *q);
pjrt_error *pjrt_client_devices(pjrt_query *q);

#endif
