/* The hardware keys that calibration may change. */
#ifndef POD_STUDIES_CALIBRATION_CONSTANTS_H
#define POD_STUDIES_CALIBRATION_CONSTANTS_H

#include "topologies/hardware.h"

#include <stddef.h>

typedef struct pod_constant {
    const char *key;
    size_t offset;  /* in a pod_hardware */
    double typical; /* on any generation: where a fit starts if the pod has 0 */
    double spread;  /* the factor by which a pod may be expected to differ from its start */
    double least, most;
    bool is_switch; /* it is either off or on, at `most` unless the pod has it on already */
} pod_constant;

enum { POD_MOST_CONSTANTS = 64 };
extern const pod_constant pod_constants[];
extern const int pod_constant_count;

/* A value for each constant. NAN leaves a constant as the pod has it. */
typedef struct pod_constant_values {
    double at[POD_MOST_CONSTANTS];
} pod_constant_values;

typedef struct pod_constant_set {
    bool has[POD_MOST_CONSTANTS];
} pod_constant_set;

/* Gives the constant's index, or -1 if the key is no constant. */
int pod_constant_find(const char *key);
double *pod_constant_in(pod_hardware *hardware, int constant);
pod_constant_values pod_constants_of(const pod_hardware *hardware);

#endif
