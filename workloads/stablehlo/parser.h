/* What the two halves of the grammar share: parse_attributes.c and parse_ops.c. */
#ifndef POD_WORKLOADS_STABLEHLO_PARSER_H
#define POD_WORKLOADS_STABLEHLO_PARSER_H

#include "workloads/stablehlo/syntax.h"

typedef struct pod_parser {
    pod_scanner *in;
    pod_arena *arena;
    pod_module *module;
    pod_names forms, locations, values;
    POD_LIST(struct pod_name_binding *) bindings; /* of the values in scope, innermost last */
    int isolated_nesting;                         /* values from less deep are out of reach */
    const char *counted_to;
    int line; /* of `counted_to` */
} pod_parser;

const pod_mlir_type *pod_parse_type(pod_parser *p);
/* A value, with or without a key. */
pod_attribute *pod_parse_attribute(pod_parser *p);
/* NULL if no "loc" comes next. An alias that is defined further on is filled in by then. */
const pod_mlir_location *pod_parse_location(pod_parser *p);
void pod_parse_location_alias(pod_parser *p);

#endif
