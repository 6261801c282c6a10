/* libFuzzer's entry points. scripts/fuzz runs them, in a scratch folder:
 *   fuzz --reader=NAME [libFuzzer's options] CORPUS...
 *   fuzz --reader=NAME --valid FILE...      fails if the reader refuses one
 * Without a reader, the program lists them. */
#include "tests/fuzz/readers.h"

#include <assert.h>
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static const fuzz_reader *chosen;
static bool inputs_are_valid;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    static const char flag[] = "--reader=";
    const char *word = *argc > 1 ? (*argv)[1] : "";
    const char *name = strncmp(word, flag, strlen(flag)) == 0 ? word + strlen(flag) : "";
    inputs_are_valid = *argc > 2 && strcmp((*argv)[2], "--valid") == 0;
    for (chosen = fuzz_readers; chosen->name; chosen++)
        if (strcmp(chosen->name, name) == 0)
            return 0;
    for (const fuzz_reader *reader = fuzz_readers; reader->name; reader++)
        puts(reader->name);
    exit(*word ? POD_EINVAL : POD_OK);
}

static pod_status feed(pod_arena *arena, void *context, pod_error *err)
{
    fuzz_input *input = context;
    input->text = pod_format(arena, "%.*s", (int)input->byte_count,
                             input->byte_count ? (const char *)input->bytes : "");
    input->words = pod_split(arena, input->text, ' ');
    return chosen->read(arena, input, err);
}

/* Keeps this input out of the corpus. Later versions of libFuzzer do so if -1 is returned. */
static void forget_coverage(void)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's, around clang's edge counters */
    extern char __start___sancov_cntrs[], __stop___sancov_cntrs[];
    memset(__start___sancov_cntrs, 0,
           (uintptr_t)__stop___sancov_cntrs - (uintptr_t)__start___sancov_cntrs);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    pod_error err = {""};
    if (pod_arena_run(feed, &(fuzz_input){.bytes = bytes, .byte_count = count}, &err) == POD_OK)
        return 0;
    if (inputs_are_valid) {
        fprintf(stderr, "This should be read, but: %s\n", err.message);
        abort();
    }
    /* A refusal is one line of text. */
    assert(*err.message);
    for (const char *at = err.message; *at; at++)
        assert(!iscntrl((unsigned char)*at));
    if (chosen->needs_valid_input)
        forget_coverage();
    return 0;
}
