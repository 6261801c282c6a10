/* Times matmuls by the GPU's own clock, without waiting for them. */
#ifndef POD_CHIP_CUDA_TIMING_H
#define POD_CHIP_CUDA_TIMING_H

#include "chip/mxu_meter.h"

/* For how many launches the caller's next one stands, if it is to be timed; else 0. Events hold the
 * GPU up for a few microseconds, so a long run times only a sample. */
int pod_timing_weight(void);

/* The work queued between these two is timed. Nothing between them may leave the job. */
void pod_timing_begin(void);
void pod_timing_end(pod_mxu_meter *meter, double flops, int weight);

/* Waits for all that is being timed, and adds it to its meters. */
void pod_timing_settle(void);

#endif
