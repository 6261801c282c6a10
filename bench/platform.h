/* A pod as a platform of SimGrid's, whose hosts are named chip0, chip1 and so on. */
#ifndef POD_BENCH_PLATFORM_H
#define POD_BENCH_PLATFORM_H

#include "ici/network.h"

/* Starts SimGrid, which a process can do only once. */
pod_status load_platform(pod_arena *arena, const pod_network *network, pod_error *err);

#endif
