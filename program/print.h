/* A graph as text, for people and for golden tests. */
#ifndef POD_PROGRAM_PRINT_H
#define POD_PROGRAM_PRINT_H

#include "program/graph.h"

/* Values are numbered in the order printed, so the text does not depend on their ids. */
char *pod_graph_format(pod_arena *arena, const pod_graph *graph);

#endif
