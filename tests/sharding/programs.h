/* Programs written as StableHLO text on the mesh x=4, y=2, and what the partitioner makes of them.
 */
#ifndef POD_TESTS_SHARDING_PROGRAMS_H
#define POD_TESTS_SHARDING_PROGRAMS_H

#include "sharding/propagate.h"
#include "tests/support/mlir.h"

#include <string.h>

static inline const char *replace(const char *text, const char *from, const char *to)
{
    pod_strings pieces = {0};
    for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
        POD_PUSH(arena, &pieces, pod_format(arena, "%.*s", (int)(at - text), text));
    POD_PUSH(arena, &pieces, text);
    return pod_join(arena, &pieces, to);
}

/* `main` is the function from its arguments on, in the shorthand of mlir.h. Also, $ stands for
 * "stablehlo.", and ON[...]; for an argument's or result's sharding. */
static inline pod_graph *propagated_on(const char *mesh, const char *main)
{
    main = replace(main, "$", "stablehlo.");
    main = replace(main, "ON[", "{sdy.sharding = #sdy.sharding<@mesh, [");
    main = replace(main, "];", "]>}");
    pod_graph *graph =
        mlir_read(pod_format(arena, "sdy.mesh @mesh = <[%s]> func.func @main%s", mesh, main));
    pod_merge_common_subexpressions(graph);
    pod_propagate(arena, graph);
    return graph;
}

static inline pod_graph *propagated(const char *main)
{
    return propagated_on("'x'=4, 'y'=2", main);
}

#endif
