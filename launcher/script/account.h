/* The account of the memory that a script's arrays fill: each device's HBM, the DRAM of the pod's
 * hosts, and the memory of the host that emulates them. The caller holds the script's lock. */
#ifndef POD_LAUNCHER_SCRIPT_ACCOUNT_H
#define POD_LAUNCHER_SCRIPT_ACCOUNT_H

#include "launcher/script/script.h"

/* What something takes of each of its devices. */
typedef struct pod_claim {
    int64_t hbm_bytes, dram_bytes;
    /* A call needs this much more HBM while it runs. A device runs one call at a time, so this must
     * be free, but is not kept from others. */
    int64_t passing_hbm_bytes;
    int64_t slack_hbm_bytes; /* that the call also takes, as far as they are free */
    double value_bytes;      /* of the emulating host, for all the devices together */
} pod_claim;

pod_claim pod_claim_of_array(const pod_chip_spec *chip, const pod_type *type,
                             pod_memory_kind memory);

/* Takes the memory on all the devices, or fails and takes none. `what` needs it. */
pod_status pod_reserve(pod_script *script, const int *devices, int count, const pod_claim *claim,
                       const char *what, pod_error *err);
void pod_unreserve(pod_script *script, const int *devices, int count, const pod_claim *claim);

/* Puts a new array on the account. Its room must have been reserved until now. */
void pod_register_array(pod_script *script, pod_script_array *array);
void pod_unregister_array(pod_script *script, pod_script_array *array);

#endif
