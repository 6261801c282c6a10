/* A pod's links, in the form that --network reads. */
#ifndef POD_REPORT_LINK_FILE_H
#define POD_REPORT_LINK_FILE_H

#include "ici/network.h"

/* Of the first slice, at the rates before the fitted efficiency. A dead link is left out, and a
 * slow one has the rate of its slower direction. */
char *pod_write_link_file(pod_arena *arena, const pod_network *network);

#endif
