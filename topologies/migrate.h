/* Pod files and settings of version 1, whose cost model had three factors that this one lacks. */
#ifndef POD_TOPOLOGIES_MIGRATE_H
#define POD_TOPOLOGIES_MIGRATE_H

#include "topologies/keys.h"

bool pod_key_is_retired(const pod_key *key);

/* Carries what it can of a complete draft's retired keys over to today's, and notes what became of
 * them. chip.program_efficiency never slowed a lone matmul, and still does not. */
void pod_draft_migrate(pod_arena *arena, pod_draft *draft, bool is_for_programs,
                       pod_strings *notes);

#endif
