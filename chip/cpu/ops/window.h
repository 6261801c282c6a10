/* Sliding windows over a padded, dilated array, which is never built. */
#ifndef POD_CHIP_CPU_OPS_WINDOW_H
#define POD_CHIP_CPU_OPS_WINDOW_H

#include "chip/cpu/ops/view.h"
#include "program/ops.h"

/* The shape of the window itself, whose indices are its taps. */
pod_type pod_window_taps(const pod_window *window, int rank);

/* `to` has an element for each position of the window over `from`. Copies into it the element
 * under `tap`, and leaves it as it is where the tap falls on padding. */
void pod_window_copy(int threads, pod_view to, pod_view from, const pod_window *window,
                     const int64_t *tap);
/* Cuts two such views down to the positions at which the tap lies over an element, and to those
 * elements. Gives false if there are none. */
bool pod_window_align(pod_view *positions, pod_view *array, const pod_window *window,
                      const int64_t *tap);

#endif
