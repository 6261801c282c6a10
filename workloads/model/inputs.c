/* Fresh weights, an empty optimizer and seeded random tokens. */
#include "workloads/model/build.h"

#include <math.h>

/* Each sequence has one token more than is fed, so that the targets are the tokens moved by one. */
static double token_at(const pod_type *type, pod_filling filling, uint64_t seed, int64_t at)
{
    uint64_t draws = (uint64_t)(at + at / type->dims[1] + (filling.how == POD_FILL_NEXT_TOKENS));
    pod_random random = pod_random_after((pod_random){pod_scramble(seed)}, draws);
    return floor(pod_random_unit(&random) * filling.amount);
}

/* A weight's numbers follow from its name, so they do not depend on the other arguments. */
static pod_random random_for(const char *name, uint64_t seed)
{
    for (; *name; name++)
        seed = pod_scramble(seed + (unsigned char)*name);
    return (pod_random){seed};
}

pod_tensor pod_model_input(pod_arena *arena, const pod_model_step *step, int argument,
                           uint64_t seed)
{
    const pod_value *value = step->graph->main->arguments.items[argument];
    pod_filling filling = step->fillings.items[argument];
    pod_tensor tensor = pod_tensor_zeros(arena, &value->type);
    pod_random random = random_for(value->name, seed);
    for (int64_t at = 0, count = filling.amount == 0 ? 0 : pod_type_elements(&value->type);
         at < count; at++) {
        double number = filling.how == POD_FILL_CONSTANT ? filling.amount
                        : filling.how == POD_FILL_UNIFORM
                            ? filling.amount * (2 * pod_random_unit(&random) - 1)
                            : token_at(&value->type, filling, seed, at);
        pod_store_real(value->type.dtype, tensor.data, at, number);
    }
    return tensor;
}
