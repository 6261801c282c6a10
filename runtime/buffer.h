/* The buffer of podsim.h. */
#ifndef POD_RUNTIME_BUFFER_H
#define POD_RUNTIME_BUFFER_H

#include "runtime/client.h"

#include <stdatomic.h>

struct pod_buffer {
    pod_arena *arena; /* kept; it holds the topology */
    const pod_topology *topology;
    const pod_backend *backend;
    int device;
    pod_tensor array; /* in device memory */
    atomic_int state; /* the number of its readers, or one of buffer.c's negative states */
    /* Buffers with the same bytes may share their memory. It lies in the arena of the first of
     * them, the keeper, which stays for as long as any buffer has a share. */
    pod_buffer *keeper; /* NULL once this buffer has no share */
    atomic_int shares;  /* of a keeper */
    int recent_slot;    /* of a keeper, in runtime/recent_buffers.c; or -1 */
};

/* Makes a buffer of device memory, which it takes out of `arena`. The caller releases it. */
pod_buffer *pod_buffer_wrap(pod_arena *arena, const pod_client *client, int device,
                            pod_tensor array);
/* The same for the host's bulk memory. */
pod_buffer *pod_buffer_upload(pod_arena *arena, const pod_client *client, int device,
                              pod_tensor array);
/* Makes a buffer with a share of the memory of `keeper`, in which the caller has one. */
pod_buffer *pod_buffer_share(pod_arena *arena, const pod_client *client, int device,
                             const pod_type *type, pod_buffer *keeper);
/* Gives the array as bulk memory of `arena`. It releases the buffer, and leaves NULL in its place.
 */
pod_tensor pod_buffer_unwrap(pod_arena *arena, pod_buffer **buffer);
/* The same array, on a device that this rank hosts. */
pod_status pod_buffer_copy(const pod_client *client, pod_buffer *buffer, int device,
                           pod_buffer **out, pod_error *err);
/* Releases each, and leaves NULL in its place. */
void pod_buffers_release(pod_buffer **buffers, size_t count);

/* A call's claims on buffers, which keep other threads from donating them. */
typedef struct pod_claims pod_claims;
/* Makes room for `most` claims, which end when the arena goes. */
pod_claims *pod_claims_make(pod_arena *arena, size_t most);

/* Claims this rank's shards of an array, after checking that they are those that the executable
 * takes. `kind` and `index` name the array in messages, as in "argument 2". */
typedef struct pod_shard_claim {
    const char *kind;
    int index;
    const pod_type *type;
    bool is_donated;
} pod_shard_claim;
pod_status pod_claim_shards(pod_claims *claims, const pod_client *client,
                            const pod_executable *executable, pod_shard_claim claim,
                            pod_buffer *const *shards, pod_error *err);

/* Whether the keeper has just `shares` shares. If so, they all end, and the caller must then take
 * the memory out of its arena, and release that. */
bool pod_buffer_end_shares(pod_buffer *keeper, int shares);

/* Marks the buffers that are claimed as donated. Any shares that they still have end with the
 * claims. */
void pod_claims_delete_donated(pod_claims *claims);

#endif
