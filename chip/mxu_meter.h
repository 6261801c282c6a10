/* Measures the speed of a run's matmuls: the FLOPs that the host really does, and the wall time
 * during which at least one matmul runs. Any thread may use a meter, and a NULL one counts nothing.
 */
#ifndef POD_CHIP_MXU_METER_H
#define POD_CHIP_MXU_METER_H

#include "base/arena.h"

typedef struct pod_mxu_meter pod_mxu_meter;

pod_mxu_meter *pod_meter_make(pod_arena *arena);

/* A matmul that is done within its call stands between these two. */
void pod_meter_start(pod_mxu_meter *meter);
void pod_meter_stop(pod_mxu_meter *meter, double flops);
/* A device that works behind the host's back times its own matmuls, which must not overlap. */
void pod_meter_add(pod_mxu_meter *meter, double flops, double busy_s);

/* 0 if no matmul has run. */
double pod_meter_flops_per_s(const pod_mxu_meter *meter);

#endif
