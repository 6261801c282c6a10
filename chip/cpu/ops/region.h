/* The scalar regions of reductions, scatters and sorts, run on many elements at a time. */
#ifndef POD_CHIP_CPU_OPS_REGION_H
#define POD_CHIP_CPU_OPS_REGION_H

#include "chip/cpu/ops/map.h"

/* A reduce pairs its terms until no more than these are left. */
enum { POD_TERMS_IN_SEQUENCE = 32 };

/* A value of the region, and how it is made. */
typedef struct pod_region_register {
    const pod_value *value;
    int bytes, offset; /* for one lane */
    const void *constant;
    pod_map map;
    int operand_count, operands[POD_MAP_OPERANDS];
} pod_region_register;

typedef struct pod_region {
    bool is_reducer; /* one commutative function, which `reducer` applies; it has no registers */
    pod_map reducer;
    int argument_count; /* they are the first registers */
    POD_LIST(pod_region_register) registers;
    POD_LIST(int) results;
    int lane_bytes;
} pod_region;

/* Refuses a block that holds more than constants and elementwise ops on single elements. */
pod_status pod_region_prepare(pod_arena *arena, const pod_block *block, pod_numerics numerics,
                              pod_region *out, pod_error *err);

/* For each i below `count`: into[into_at + i] = region(into[into_at + i], from[from_at + i]).
 * `into` and `from` hold a tensor for each of the region's results. */
void pod_region_fold(const pod_region *region, const pod_tensor *into, int64_t into_at,
                     const pod_tensor *from, int64_t from_at, int64_t count);

/* holds[i] = region(inputs[0][left[i]], inputs[0][right[i]], inputs[1][left[i]], ...) */
void pod_region_test(const pod_region *region, const pod_tensor *inputs, const int64_t *left,
                     const int64_t *right, uint8_t *holds, int64_t count);

/* holds[i] = region(left[i], right[i]) */
void pod_region_compare(const pod_region *region, const pod_tensor *left, const pod_tensor *right,
                        uint8_t *holds);

/* to[i] = from[at[i]] */
void pod_take(void *to, const pod_tensor *from, const int64_t *at, int64_t count);
/* to[at[i]] = from[i] */
void pod_put(const pod_tensor *to, const int64_t *at, const void *from, int64_t count);

#endif
