/* A device's memories, and the room that an array takes in them. */
#ifndef POD_CHIP_MEMORY_H
#define POD_CHIP_MEMORY_H

#include "program/graph.h"
#include "topologies/hardware.h"

/* A vector register, and so a tile in memory, has chip.sublanes rows of this many columns. */
enum { POD_LANES = 128 };

int64_t pod_hbm_physical_bytes(const pod_chip_spec *chip);
/* What a program may use: the physical HBM, less the part that the runtime reserves. */
int64_t pod_hbm_capacity_bytes(const pod_chip_spec *chip);
/* The HBM that results may fill by being made before their turn. */
int64_t pod_ahead_bytes(const pod_hardware *hardware);
int64_t pod_vmem_capacity_bytes(const pod_chip_spec *chip);
/* With two decimals, since three figures would show a limit of 15.75 GiB as 15.8 GiB. */
const char *pod_format_hbm(pod_arena *arena, int64_t bytes);

/* A row-major array, with its last two dimensions padded to whole tiles. */
int64_t pod_tiled_bytes(const pod_chip_spec *chip, const pod_type *type);

/* The room that an array takes when the compiler is free to choose which two dimensions to tile. */
int64_t pod_compact_bytes(const pod_chip_spec *chip, const pod_type *type);
/* The layout that takes that room. Where several do, it is the nearest to row-major. */
pod_layout pod_compact_layout(const pod_chip_spec *chip, const pod_type *type);
int64_t pod_bytes_in_layout(const pod_chip_spec *chip, const pod_type *type, pod_layout layout);

/* These take a value that has no layout to have the compact one. */
pod_layout pod_layout_of(const pod_chip_spec *chip, const pod_value *value);
int64_t pod_stored_bytes(const pod_chip_spec *chip, const pod_value *value);

#endif
