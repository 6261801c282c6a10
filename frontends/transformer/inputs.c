/* Fresh weights, an empty optimizer and seeded random tokens. */
#include "frontends/transformer/build.h"

#include "base/simd.h"
#include "base/units.h"

#include <math.h>

enum { BATCH = 1024 };

/* Each sequence has one token more than is fed, so that the targets are the tokens moved by one. */
static double token_at(const pod_type *type, const pod_initializer *initializer, uint64_t seed,
                       int64_t at)
{
    int64_t sequence = at / type->dims[1], shift = initializer->how == POD_INIT_NEXT_TOKENS ? 1 : 0;
    uint64_t draws = (uint64_t)(at + sequence + shift);
    pod_random random = pod_random_after((pod_random){pod_scramble(seed)}, draws);
    return floor(pod_random_unit(&random) * initializer->amount);
}

/* Uniform in [-bound, bound). */
POD_CLONED static void draw(double *to, pod_random random, double bound, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++) {
        pod_random own = pod_random_after(random, (uint64_t)i);
        to[i] = bound * (2 * pod_random_unit(&own) - 1);
    }
}

static void fill_uniformly(const pod_tensor *tensor, const pod_initializer *initializer,
                           uint64_t seed)
{
    for (const char *letter = initializer->name; *letter; letter++)
        seed = pod_scramble(seed + (unsigned char)*letter);
    int rows = (int)pod_max(initializer->layers.count, 1);
    int64_t count = pod_type_elements(&tensor->type) / rows;
    for (int row = 0; row < rows; row++) {
        int64_t layer = initializer->layers.count ? initializer->layers.items[row] : 0;
        pod_random random = {pod_scramble(seed + (uint64_t)layer)};
        for (int64_t done = 0; done < count; done += BATCH) {
            double batch[BATCH];
            int length = (int)pod_min(BATCH, count - done);
            char *to =
                (char *)tensor->data + (row * count + done) * pod_dtypes[tensor->type.dtype].bytes;
            draw(batch, pod_random_after(random, (uint64_t)done), initializer->amount, length);
            pod_convert(tensor->type.dtype, to, POD_F64, batch, length, POD_NUMERICS_IEEE);
        }
    }
}

pod_tensor pod_model_input(pod_arena *arena, const pod_model_step *step, int argument,
                           uint64_t seed)
{
    const pod_type *type = &step->graph->main->arguments.items[argument]->type;
    const pod_initializer *initializer = &step->initializers.items[argument];
    pod_tensor tensor = pod_tensor_zeros(arena, type);
    if (initializer->how == POD_INIT_UNIFORM)
        fill_uniformly(&tensor, initializer, seed);
    else if (initializer->amount != 0)
        for (int64_t at = 0, count = pod_type_elements(type); at < count; at++)
            pod_store_real(type->dtype, tensor.data, at,
                           initializer->how == POD_INIT_CONSTANT
                               ? initializer->amount
                               : token_at(type, initializer, seed, at));
    return tensor;
}
