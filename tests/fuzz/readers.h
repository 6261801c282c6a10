/* What the fuzzer feeds. A reader may refuse its input, but must not crash, leak or hang. */
#ifndef POD_TESTS_FUZZ_READERS_H
#define POD_TESTS_FUZZ_READERS_H

#include "base/text.h"

/* One input, in each form that a reader may want. */
typedef struct fuzz_input {
    const unsigned char *bytes;
    size_t byte_count;
    const char *text;  /* up to the first zero byte */
    pod_strings words; /* of the text, between spaces */
} fuzz_input;

typedef struct fuzz_reader {
    const char *name;
    pod_status (*read)(pod_arena *arena, const fuzz_input *input, pod_error *err);
    bool needs_valid_input; /* what it refuses is another reader's to explore */
} fuzz_reader;

/* The last has no name. */
extern const fuzz_reader fuzz_readers[];

#endif
