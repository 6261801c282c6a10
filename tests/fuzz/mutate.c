/* Changing bytes at random seldom gets past a parser. So half the time this changes a whole number
 * or word instead, often wherever it stands, which keeps the shapes of a program in agreement. */
#include "base/arena.h"
#include "base/random.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t count, size_t most_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t most_bytes, unsigned seed);

enum { LONGEST_TOKEN = 40 };

typedef struct text {
    uint8_t *bytes;
    size_t count;
} text;

typedef struct token {
    size_t start, length; /* of no length if there is none */
    char spelling[LONGEST_TOKEN];
} token;

static bool is_in_word(uint8_t c)
{
    return isalnum(c) || c == '_' || c == '%';
}

/* In "4x6xf32", the x parts two numbers and a word. */
static bool is_times(const text *t, size_t at)
{
    return t->bytes[at] == 'x' && at > 0 && isdigit(t->bytes[at - 1]);
}

static token token_from(const text *t, size_t at)
{
    while (at < t->count && (!is_in_word(t->bytes[at]) || is_times(t, at) ||
                             (at > 0 && is_in_word(t->bytes[at - 1]) && !is_times(t, at - 1))))
        at++;
    token found = {.start = at};
    for (; at < t->count && found.length + 1 < LONGEST_TOKEN && is_in_word(t->bytes[at]) &&
           !is_times(t, at);
         at++)
        found.spelling[found.length++] = (char)t->bytes[at];
    return found;
}

static token random_token(const text *t, bool wants_number, pod_random *random)
{
    token found = token_from(t, pod_random_below(random, (int)t->count));
    while (found.length && !isdigit((uint8_t)*found.spelling) == wants_number)
        found = token_from(t, found.start + found.length);
    return found;
}

static const char *random_spelling(bool is_number, pod_random *random)
{
    // clang-format off
    static const char *const numbers[] = {
        "0", "0", "1", "1", "2", "3", "4", "5", "7", "8", "12", "13", "129", "-1", "-2", "0.5", "1e-300",
        "1e300", "65536", "16777216", "2147483647", "2147483648", "-2147483648", "1099511627776",
        "281474976710656", "-281474976710656", "4611686018427387904", "9223372036854775807"};
    static const char *const words[] = {
        "i1", "i8", "i32", "i64", "ui8", "ui64", "bf16", "f16", "f64", "f8E5M2", "complex<f32>", "int8",
        "true", "false", "null", "add", "maximum", "divide", "remainder", "power", "shift_left", "and"};
    // clang-format on
    return is_number ? numbers[pod_random_below(random, POD_COUNT(numbers))]
                     : words[pod_random_below(random, POD_COUNT(words))];
}

/* Gives where the next token may start. */
static size_t respell(text *t, size_t most_bytes, const token *old, const char *spelling)
{
    size_t length = strlen(spelling), end = old->start + old->length;
    if (t->count - old->length + length > most_bytes)
        return end;
    memmove(t->bytes + old->start + length, t->bytes + end, t->count - end);
    for (size_t i = 0; i < length; i++)
        t->bytes[old->start + i] = spelling[i];
    t->count += length - old->length;
    return old->start + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t most_bytes, unsigned seed)
{
    pod_random random = {seed};
    text t = {bytes, count};
    bool is_number = pod_random_below(&random, 3);
    token old = count ? random_token(&t, is_number, &random) : (token){0};
    if (!old.length || pod_random_below(&random, 2))
        return LLVMFuzzerMutate(bytes, count, most_bytes);
    token other = random_token(&t, is_number, &random);
    const char *spelling = other.length && pod_random_below(&random, 3) == 0
                               ? other.spelling
                               : random_spelling(is_number, &random);
    if (pod_random_below(&random, 2)) {
        respell(&t, most_bytes, &old, spelling);
        return t.count;
    }
    for (token next = token_from(&t, 0); next.length;) {
        bool is_same = strcmp(next.spelling, old.spelling) == 0;
        next = token_from(&t, is_same ? respell(&t, most_bytes, &next, spelling)
                                      : next.start + next.length);
    }
    return t.count;
}
