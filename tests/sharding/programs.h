/* Programs written as StableHLO text on the mesh x=4, y=2, and what the partitioner makes of them.
 */
#ifndef POD_TESTS_SHARDING_PROGRAMS_H
#define POD_TESTS_SHARDING_PROGRAMS_H

#include "program/passes/passes.h"
#include "sharding/propagate.h"
#include "tests/support/check.h"
#include "workloads/stablehlo/read.h"

#include <string.h>

static inline const char *replace(const char *text, const char *from, const char *to)
{
    pod_strings pieces = {0};
    for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
        POD_PUSH(arena, &pieces, pod_format(arena, "%.*s", (int)(at - text), text));
    POD_PUSH(arena, &pieces, text);
    return pod_join(arena, &pieces, to);
}

/* `main` is the function from its arguments on, in shorthand: ' for ", $ for "stablehlo.", T< for
 * "tensor<", and ON[...]; for an argument's or result's sharding. */
static inline pod_graph *propagated_on(const char *mesh, const char *main)
{
    const char *text =
        pod_format(arena, "module { sdy.mesh @mesh = <[%s]> func.func @main%s }", mesh, main);
    static const char *const shorthand[][2] = {{"'", "\""},
                                               {"$", "stablehlo."},
                                               {"T<", "tensor<"},
                                               {"ON[", "{sdy.sharding = #sdy.sharding<@mesh, ["},
                                               {"];", "]>}"}};
    for (int i = 0; i < POD_COUNT(shorthand); i++)
        text = replace(text, shorthand[i][0], shorthand[i][1]);
    pod_graph *graph;
    REQUIRE_OK(pod_stablehlo_read_text(arena, "f.mlir", text, &(pod_stablehlo_options){0}, &graph,
                                       &(pod_strings){0}, &err));
    pod_merge_common_subexpressions(graph);
    pod_propagate(arena, graph);
    return graph;
}

static inline pod_graph *propagated(const char *main)
{
    return propagated_on("'x'=4, 'y'=2", main);
}

#endif
