/* rng_bit_generator. base/arithmetic/random_bits.h has the generators. */
#include "chip/bit_stream.h"
#include "chip/cpu/ops/evaluators.h"

static void put(const pod_tensor *bits, int64_t at, uint64_t value)
{
    pod_store_integer(bits->type.dtype, bits->data, at, (int64_t)value);
}

/* Elements [at, at + count) of the shard, which are those from `first` of the whole array. */
typedef struct run {
    int64_t at, first, count;
} run;

static void fill_by_threefry(pod_bit_stream s, const uint64_t *state, const pod_tensor *bits, run r)
{
    for (int64_t i = 0; i < r.count; i++)
        put(bits, r.at + i, pod_threefry_element(s, state, r.first + i));
}

static void fill_by_philox(pod_bit_stream s, const uint64_t *state, const pod_tensor *bits, run r)
{
    uint64_t draw[2] = {0};
    for (int64_t i = 0; i < r.count; i++) {
        if (i == 0 || ((r.first + i) & (s.is_wide ? 1 : 3)) == 0)
            pod_philox_draw(s, state, r.first + i, draw);
        put(bits, r.at + i, pod_philox_element(s, draw, r.first + i));
    }
}

/* The number, in the whole array, of element `at` of the shard. */
static int64_t place_in_whole(const pod_evaluation *e, int64_t at)
{
    const pod_type *shard = &e->results[1].type;
    int64_t place = 0, stride = 1;
    for (int d = shard->rank - 1; d >= 0; at /= shard->dims[d--]) {
        place +=
            (pod_load_integer(POD_I64, e->operands[1 + d].data, 0) + at % shard->dims[d]) * stride;
        stride *= e->op->rng.whole->dims[d];
    }
    return place;
}

void pod_evaluate_rng(const pod_evaluation *e)
{
    const pod_rng *rng = &e->op->rng;
    const pod_tensor *bits = &e->results[1];
    const uint64_t *state = e->operands[0].data;
    bool is_threefry = rng->algorithm == POD_RNG_THREE_FRY;
    pod_bit_stream s = pod_bit_stream_of(e->op);
    int64_t count = pod_type_elements(&bits->type);
    int64_t run_length = rng->whole ? bits->type.dims[bits->type.rank - 1] : count;
    for (int64_t at = 0; at < count; at += run_length) {
        run r = {at, rng->whole ? place_in_whole(e, at) : 0, run_length};
        (is_threefry ? fill_by_threefry : fill_by_philox)(s, state, bits, r);
    }
    pod_advance_state(s, e->results[0].data, state);
}
