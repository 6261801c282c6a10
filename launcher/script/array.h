/* One device's array in a script. */
#ifndef POD_LAUNCHER_SCRIPT_ARRAY_H
#define POD_LAUNCHER_SCRIPT_ARRAY_H

#include "launcher/script/script.h"
#include "simulator/copy.h"

/* The caller owns the struct, which must stay where it is until the array is deleted. */
struct pod_script_array {
    pod_type type;
    pod_place place;
    pod_shard *shard;
    int64_t hbm_bytes;
    int64_t ready_ps;
    int64_t copied_ps; /* when the last copy from it ends; no call may overwrite it sooner */
    int users;         /* calls that hold it; the last of them drops the shard of a deleted array */
    bool is_deleted;
    pod_script_array *prev, *next; /* on its device */
};

/* The Python package calls these. */
#pragma GCC visibility push(default)

/* Whether an array of so many elements holds data. */
bool pod_script_keeps_data(const pod_script *script, int64_t elements);
/* On a large pod, even the shards of a large array are small. This says that what the calling
 * thread puts is shards of an array of so many elements, until it is called again with 0. */
void pod_script_set_whole_elements(int64_t elements);

#pragma GCC visibility pop

/* `data` may be NULL if the script's driver does not keep such an array. */
pod_status pod_script_put(pod_script *script, pod_place place, const pod_type *type,
                          const void *data, pod_script_array *out, pod_error *err);
pod_status pod_script_copy(pod_script *script, pod_script_array *array, pod_place place,
                           pod_script_array *out, pod_error *err);
/* *out_is_real is as the driver's `get` gives it. */
pod_status pod_script_get(pod_script *script, pod_script_array *array, void *data,
                          bool *out_is_real, pod_error *err);
/* Advances the calling thread's host time to when the array is ready. */
void pod_script_wait(pod_script *script, const pod_script_array *array);
/* An array may be deleted twice, and while a call is using it. */
void pod_script_delete(pod_script *script, pod_script_array *array);
bool pod_script_is_deleted(pod_script *script, const pod_script_array *array);

int64_t pod_array_hbm_bytes(const pod_chip_spec *chip, const pod_type *type,
                            pod_memory_kind memory);
int64_t pod_array_dram_bytes(const pod_type *type, pod_memory_kind memory);

/* The caller of the rest holds the script's lock. */

void pod_delete_array(pod_script *script, pod_script_array *array);
/* Ends one user's hold on the array. */
void pod_release_array(pod_script *script, pod_script_array *array);

#endif
