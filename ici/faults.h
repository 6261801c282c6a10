/* Dead and slow parts of a pod. */
#ifndef POD_ICI_FAULTS_H
#define POD_ICI_FAULTS_H

#include "base/text.h"
#include "ici/network.h"

/* Applies what --fail and --slow say, to a network that has no faults yet, and adds to `notes` what
 * the user should know of that. Fails with POD_ECANNOT, naming the cut, if a slice falls apart. */
pod_status pod_faults_apply(pod_arena *arena, pod_network *network, const pod_strings *failed,
                            const pod_strings *slowed, pod_strings *notes, pod_error *err);

/* What the worst-off chip bears, since a step waits for it. Both are 1 on a healthy pod. */
typedef struct pod_burden {
    double slowdown; /* of its arithmetic and its HBM */
    int shares;      /* how many chips' arrays its HBM holds */
} pod_burden;
pod_burden pod_worst_burden(pod_arena *arena, const pod_network *network);

#endif
