/* AMX's instructions. gcc 12's intrinsics do not tell the compiler which memory a load or a
 * configuration reads, so it may drop or delay the stores that come before them. These do.
 * tests/chip/emulated_x86.h stands in for this file. */
#ifndef POD_CHIP_CPU_MXU_AMX_INSTRUCTIONS_H
#define POD_CHIP_CPU_MXU_AMX_INSTRUCTIONS_H

#include <stdint.h>

#define LDTILECFG(config) __asm__ volatile("ldtilecfg (%0)" : : "r"(config) : "memory")
#define TILERELEASE() __asm__ volatile("tilerelease")
#define TILEZERO(tile) __asm__ volatile("tilezero %tmm" #tile)

#define TILE_LOAD(name, tile, from, stride_bytes)                                                  \
    __asm__ volatile(#name " (%0,%1,1), %%tmm" #tile                                               \
                     :                                                                             \
                     : "r"(from), "r"((int64_t)(stride_bytes))                                     \
                     : "memory")
#define TILELOADD(tile, from, stride_bytes) TILE_LOAD(tileloadd, tile, from, stride_bytes)
/* This one hints that the data should not displace what is in the L1 cache. */
#define TILELOADDT1(tile, from, stride_bytes) TILE_LOAD(tileloaddt1, tile, from, stride_bytes)
#define TILESTORED(tile, to, stride_bytes)                                                         \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,1)"                                        \
                     :                                                                             \
                     : "r"(to), "r"((int64_t)(stride_bytes))                                       \
                     : "memory")

/* `name` is tdpbf16ps, tdpbssd or tdpbuud. */
#define TILE_DOT(name, sums, lhs, rhs)                                                             \
    __asm__ volatile(#name " %tmm" #rhs ", %tmm" #lhs ", %tmm" #sums)

#endif
