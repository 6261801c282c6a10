/* How an array lies in a device's memory. This changes times and sizes, and never values: the back
 * ends keep every array in row-major order. */
#ifndef POD_PROGRAM_LAYOUT_H
#define POD_PROGRAM_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* The two dimensions that are cut into tiles. The others only number the tiles, and their order is
 * taken to cost nothing. An array of rank 0 or 1 has no layout, and neither has any array before
 * layout assignment. Both fields are then 0. */
typedef struct pod_layout {
    int8_t lanes, sublanes;
    bool is_narrowed; /* its f32 elements are stored as bf16 */
} pod_layout;

static inline pod_layout pod_layout_make(int lanes, int sublanes)
{
    return (pod_layout){.lanes = (int8_t)lanes, .sublanes = (int8_t)sublanes};
}

static inline bool pod_layout_is_set(pod_layout layout)
{
    return layout.lanes != layout.sublanes;
}

static inline bool pod_layouts_equal(pod_layout a, pod_layout b)
{
    return a.lanes == b.lanes && a.sublanes == b.sublanes;
}

#endif
