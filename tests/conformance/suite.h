/* The conformance suite. A group adds many cases to a few programs, since a GPU compiles each
 * program. The plain reference is tests/support/lockstep.h: it evaluates one op at a time on one
 * thread, and tests/chip/ holds each of those evaluations to a closed form. */
#ifndef POD_TESTS_CONFORMANCE_SUITE_H
#define POD_TESTS_CONFORMANCE_SUITE_H

#include "tests/support/random_maker.h"

typedef struct suite_options {
    const char *backend;
    bool is_full; /* every element type, and more random cases */
    uint64_t seed;
} suite_options;
extern suite_options suite;

static inline int few_or_many(int few, int many)
{
    return suite.is_full ? many : few;
}

/* How a result may differ from the reference. With all zeros, no bit may. */
typedef struct leeway {
    /* It comes from the C library's functions in double, which are not a GPU's. Their error is
     * relative to the result, or to `least_scale` if that is more. */
    bool uses_library;
    double least_scale;
    /* Where a complex operand has a NaN, C leaves open the signs of the result's parts. */
    const pod_tensor *operands[2];
    /* Fast sums may reorder this many terms. The result must grow with its operands' magnitudes. */
    int64_t terms;
    double fast_share; /* of the largest element, for a result that does not grow so */
    /* The order of a collective's sums decides its bits, so the CPU's run is the reference. */
    bool follows_cpu;
} leeway;

typedef struct expectation {
    const char *label;
    leeway leeway;
} expectation;

typedef struct program {
    maker m;
    POD_LIST(pod_tensor) inputs;        /* by argument */
    POD_LIST(expectation) expectations; /* by result */
    bool has_products;                  /* so the kernel and the sums matter */
} program;

/* ---- values.c */

typedef pod_tensor filler(pod_type type, pod_random *random);
/* Any bits at all, with every kind of NaN. */
filler any_bits;
/* Finite numbers of various sizes, with repeats, zeros and subnormals. */
filler ordinary;
/* The same, with a few NaNs and infinities. */
filler sprinkled;
/* Numbers on and beside the ties and the limits of every narrower type. */
filler near_ties;
/* Operands number 0 and 1 of a function meet in each pair of the type's corner cases. */
pod_tensor corner_cases(pod_dtype dtype, int operand, pod_random *random);

/* ---- program.c */

program *new_program(const char *axes, int device_count);
pod_value *given(program *p, pod_tensor tensor);
pod_value *input(program *p, pod_type type, filler *fill);
/* What an argument is given; NULL for any other value. */
const pod_tensor *input_of(const program *p, const pod_value *value);
/* Makes all results of the value's op results of the program. */
void expect_within(program *p, pod_value *value, leeway allowed);
static inline void expect(program *p, pod_value *value)
{
    expect_within(p, value, (leeway){0});
}
/* Fills the arguments that a random family has added. Its indices get small numbers. */
void fill_arguments(program *p, filler *fill);
/* Runs it on one device, with each numerics, kernel and kind of sums. */
void check_program(program *p);
/* Compiles it for a pod of 8 chips first. `algorithm` may be NULL. */
void check_sharded(program *p, const char *algorithm);
pod_compute compute_for(const char *kernel, pod_sums sums, pod_numerics numerics, int threads);

/* What the programs so far have used. */
extern bool used_ops[POD_OPCODE_COUNT], used_collectives[POD_COLLECTIVE_KINDS];
extern unsigned used_kinds[POD_FUNCTION_COUNT];

/* ---- compare.c */

/* These give the first element that is wrong, or -1. */
int64_t first_difference(pod_tensor got, pod_tensor want, const leeway *allowed);
/* `magnitudes` is the result for the operands' absolute values. */
int64_t first_beyond_reordering(pod_tensor got, pod_tensor want, pod_tensor magnitudes,
                                const leeway *allowed);
const char *element_text(pod_tensor x, int64_t at);

/* X(name): each is a function check_NAME. */
#define GROUPS(X)                                                                                  \
    X(memory)                                                                                      \
    X(functions)                                                                                   \
    X(conversions)                                                                                 \
    X(movement)                                                                                    \
    X(indexing)                                                                                    \
    X(reductions)                                                                                  \
    X(windows)                                                                                     \
    X(sorts)                                                                                       \
    X(random_bits)                                                                                 \
    X(dots)                                                                                        \
    X(convolutions)                                                                                \
    X(ragged_dots)                                                                                 \
    X(attention)                                                                                   \
    X(linear_algebra)                                                                              \
    X(fusions)                                                                                     \
    X(checks)                                                                                      \
    X(sharded_programs)                                                                            \
    X(collectives)
#define DECLARE_GROUP(name) void check_##name(void);
GROUPS(DECLARE_GROUP)

#endif
