/* Fresh weights, an empty optimizer and seeded random tokens. */
#include "workloads/transformer/build.h"

#include "base/units.h"

#include <math.h>

/* Each sequence has one token more than is fed, so that the targets are the tokens moved by one. */
static double token_at(const pod_type *type, const pod_filling *filling, uint64_t seed, int64_t at)
{
    uint64_t draws = (uint64_t)(at + at / type->dims[1] + (filling->how == POD_FILL_NEXT_TOKENS));
    pod_random random = pod_random_after((pod_random){pod_scramble(seed)}, draws);
    return floor(pod_random_unit(&random) * filling->amount);
}

static void fill_uniformly(const pod_tensor *tensor, const pod_filling *filling, uint64_t seed)
{
    for (const char *letter = filling->name; *letter; letter++)
        seed = pod_scramble(seed + (unsigned char)*letter);
    int rows = (int)pod_max(filling->layers.count, 1);
    int64_t count = pod_type_elements(&tensor->type) / rows;
    for (int row = 0; row < rows; row++) {
        pod_random random = {pod_scramble(
            seed + (filling->layers.count ? (uint64_t)filling->layers.items[row] : 0))};
        for (int64_t at = row * count; at < (row + 1) * count; at++)
            pod_store_real(tensor->type.dtype, tensor->data, at,
                           filling->amount * (2 * pod_random_unit(&random) - 1));
    }
}

pod_tensor pod_model_input(pod_arena *arena, const pod_model_step *step, int argument,
                           uint64_t seed)
{
    const pod_type *type = &step->graph->main->arguments.items[argument]->type;
    const pod_filling *filling = &step->fillings.items[argument];
    pod_tensor tensor = pod_tensor_zeros(arena, type);
    if (filling->how == POD_FILL_UNIFORM)
        fill_uniformly(&tensor, filling, seed);
    else if (filling->amount != 0)
        for (int64_t at = 0, count = pod_type_elements(type); at < count; at++)
            pod_store_real(type->dtype, tensor.data, at,
                           filling->how == POD_FILL_CONSTANT ? filling->amount
                                                             : token_at(type, filling, seed, at));
    return tensor;
}
