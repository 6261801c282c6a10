#include "program/function.h"

#define INFO(enumerator, name, operands) {name, operands},
const pod_function_info pod_functions[POD_FUNCTION_COUNT] = {POD_FUNCTIONS(INFO)};
