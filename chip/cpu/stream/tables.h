/* A bf16 has few enough values for a function of one of them to be a table. */
#ifndef POD_CHIP_CPU_STREAM_TABLES_H
#define POD_CHIP_CPU_STREAM_TABLES_H

#include "chip/cpu/stream/loops.h"

/* The results of a transcendental function of one bf16, by the operand's bits. The first call for
 * each function fills its table, which then serves the whole process. NULL for any other map. */
const uint16_t *pod_bf16_table(const pod_map *map);

/* Looks wide lanes up in the table `b`. */
pod_loop pod_table_loop;

#endif
