/* An op as a profile names it, in XLA's text:
 *
 *     %all-gather.3 = bf16[8,4096]{1,0:T(8,128)} all-gather(...), replica_groups=[2,4]<=[8]
 */
#ifndef POD_LAUNCHER_CALIBRATION_HLO_LINE_H
#define POD_LAUNCHER_CALIBRATION_HLO_LINE_H

#include "base/text.h"

/* What the text does not say is 0, or "". */
typedef struct pod_hlo_line {
    const char *opcode;
    double result_bytes;  /* of all the arrays of a tuple */
    double rows, columns; /* of the largest, as a matrix */
    int group_size, group_count;
    int group_stride; /* between the ids of neighbours in a group */
} pod_hlo_line;

pod_hlo_line pod_read_hlo_line(pod_arena *arena, const char *text);

#endif
