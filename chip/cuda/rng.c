/* rng_bit_generator, with a thread for each element. The first also advances the state. */
#include "chip/bit_stream.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/signature.h"

#include <inttypes.h>

/* Defines `place`, the number of element i of the shard in the whole array. */
static void find_place(pod_cuda_text *text, const pod_type *shard, const pod_type *whole)
{
    if (!whole) {
        pod_cuda_line(text, "const int64_t place = i;");
        return;
    }
    int64_t shard_strides[POD_MAX_RANK], whole_strides[POD_MAX_RANK];
    pod_type_strides(shard, shard_strides);
    pod_type_strides(whole, whole_strides);
    pod_cuda_line(text, "int64_t place = 0;");
    for (int d = 0; d < shard->rank; d++)
        pod_cuda_line(text, "place += (*start%d + i / %" PRId64 " %% %" PRId64 ") * %" PRId64 ";",
                      d, shard_strides[d], shard->dims[d], whole_strides[d]);
}

static void store_element(pod_cuda_text *text, const pod_op *op, pod_dtype dtype)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    pod_cuda_line(text, "const uint64_t word = %s(stream, state0, place);",
                  op->rng.algorithm == POD_RNG_THREE_FRY ? "pod_threefry_element"
                                                         : "pod_philox_alone");
    const char *bits = dtype == POD_BOOL ? "word != 0"
                       : info->bits < 8
                           ? pod_format(text->arena, "word & %d", (1 << info->bits) - 1)
                           : "word";
    pod_cuda_line(text, "const auto low = (%s)(%s);\nbits0[i] = %s;", pod_cuda_word(info->bytes),
                  bits, pod_cuda_from_bits(text->arena, dtype, "low"));
}

void pod_cuda_lower_rng(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                        const pod_cuda_array *results)
{
    pod_cuda_signature s = {.p = p};
    pod_cuda_writes(&s, "next", &results[0], 1);
    pod_cuda_writes(&s, "bits", &results[1], 1);
    pod_cuda_reads(&s, "state", operands, 1);
    pod_cuda_reads(&s, "start", operands + 1, op->operands.count - 1);
    pod_bit_stream stream = pod_bit_stream_of(op);
    int64_t count = pod_type_elements(&results[1].type);
    pod_cuda_text text = {.arena = p->arena};
    pod_cuda_line(&text,
                  "const pod_bit_stream stream = {%d, %s, %" PRId64 ", %" PRId64 ", %" PRIu64 "};\n"
                  "if (blockIdx.x == 0 && threadIdx.x == 0) {\n"
                  "pod_advance_state(stream, next0, state0);\n}",
                  stream.state_words, stream.is_wide ? "true" : "false", stream.length,
                  stream.inner, stream.draws);
    if (count > 0) {
        pod_cuda_begin_each(&text, count);
        find_place(&text, &results[1].type, op->rng.whole);
        store_element(&text, op, results[1].type.dtype);
    }
    pod_cuda_call_each(&s, "rng_bit_generator", "rng.h", &text, count);
}
