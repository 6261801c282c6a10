/* Dead and slow parts of a pod. */
#ifndef POD_ICI_FAULTS_H
#define POD_ICI_FAULTS_H

#include "base/text.h"
#include "ici/network.h"

/* Applies what --fail and --slow say, to a network that has no faults yet, and adds to `notes` what
 * the user should know of that. Fails with POD_ECANNOT, naming the cut, if a slice falls apart. */
pod_status pod_faults_apply(pod_arena *arena, pod_network *network, const pod_strings *failed,
                            const pod_strings *slowed, pod_strings *notes, pod_error *err);

/* The speed of a --slow that has been applied, or 1 if it is of a part that no route can avoid. */
double pod_avoidable_speed(pod_arena *arena, const pod_network *network, const char *slowed);

/* What faults cost the chips that do the work of some devices. All is 1 on a healthy pod. */
typedef struct pod_burdens {
    double *slowdowns; /* of the arithmetic and the HBM, for each of the devices */
    int most_shares;   /* how many chips' arrays the fullest HBM holds */
} pod_burdens;
pod_burdens pod_find_burdens(pod_arena *arena, const pod_network *network, const int *devices,
                             int device_count);

#endif
