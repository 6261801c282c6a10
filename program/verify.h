/* Checks that operands, attributes, regions and results agree, so that later stages need not. */
#ifndef POD_PROGRAM_VERIFY_H
#define POD_PROGRAM_VERIFY_H

#include "program/graph.h"

/* A size in the result of an op that is still being built. */
enum { POD_UNKNOWN_SIZE = -1 };

/* No size, offset or stride is further from zero than this. */
#define POD_MAX_SIZE (INT64_C(1) << 48)

bool pod_has_unknown_size(const pod_type *type);

/* Whether the types are equal but for the sizes that `partial` leaves unknown. */
bool pod_type_fits(const pod_type *partial, const pod_type *type);

/* The size of `size` elements set `step` apart; or, where that would overflow, too large a size. */
int64_t pod_dilate(int64_t size, int64_t step);

/* Checks one op, but not the ops of its regions, and works out its results' unknown sizes. */
pod_status pod_verify_op(const pod_graph *graph, const pod_op *op, pod_error *err);

/* Checks every op, and that each value is used only where it is defined. Device programs pass
 * too. The error begins with the op's location. */
pod_status pod_verify(const pod_graph *graph, pod_error *err);

#endif
