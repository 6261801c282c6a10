/* `run_batch` of chip/backend.h. */
#ifndef POD_CHIP_CPU_BATCH_H
#define POD_CHIP_CPU_BATCH_H

#include "chip/backend.h"

void pod_cpu_run_batch(pod_arena *arena, const pod_compute *compute, const pod_batch *batch);

#endif
