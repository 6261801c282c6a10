#include "program/function.h"

#define INFO(enumerator, ...) {__VA_ARGS__},
const pod_function_info pod_functions[POD_FUNCTION_COUNT] = {POD_FUNCTIONS(INFO)};
