/* The chips of one job, and the pod that its command sees. */
#ifndef POD_LAUNCHER_JOBS_CHIPS_H
#define POD_LAUNCHER_JOBS_CHIPS_H

#include "ici/network.h"

typedef POD_LIST(int) pod_chip_list;

/* chips = item {"," item};  item = [axis "="] first ["-" last [":" stride]]
 * The numbers are those of chips or, from an axis on, coordinates along it. */
pod_status pod_parse_chips(pod_arena *arena, const pod_network *network, const char *text,
                           pod_chip_list *out, pod_error *err);

/* The same hardware, in the shape of those chips if they form a grid on a torus or whole slices.
 * Others stand in one row in each slice, with near ones together. Puts the list in the order of the
 * new pod's chips. */
pod_hardware pod_hardware_of_chips(pod_arena *arena, const pod_network *network,
                                   pod_chip_list *chips);

#endif
