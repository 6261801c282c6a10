/* A run whose ranks are on several machines. */
#ifndef POD_STUDIES_VALUES_MACHINES_H
#define POD_STUDIES_VALUES_MACHINES_H

#include "studies/study.h"

/* Every rank calls this, once the study has its network. It renumbers the study's ranks so that
 * neighbouring chips share a machine, and reports how they lie. */
void pod_study_seat_ranks(pod_study *study);

#endif
