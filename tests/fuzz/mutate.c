/* Changing bytes at random seldom gets past a parser. So most of the time this changes the text by
 * whole parts instead: a token, which is a number or a word, or an item, which is a line or what
 * stands between two spaces or commas. */
#include "base/arena.h"
#include "base/random.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t count, size_t most_bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t most_bytes, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_count, const uint8_t *second,
                                 size_t second_count, uint8_t *out, size_t most_bytes,
                                 unsigned seed);

enum { TOKEN_BYTES = 40, MOST_WORDS = 4096 };

typedef struct text {
    uint8_t *bytes;
    size_t count, most_bytes;
} text;

typedef struct span {
    size_t start, length;
} span;

/* Changes nothing if the result would be too long. Gives the position after the new bytes. */
static size_t replace(text *t, span old, const void *bytes, size_t count)
{
    size_t end = old.start + old.length;
    if (t->count - old.length + count > t->most_bytes)
        return end;
    memmove(t->bytes + old.start + count, t->bytes + end, t->count - end);
    memmove(t->bytes + old.start, bytes, count);
    t->count += count - old.length;
    return old.start + count;
}

/* ---- Tokens */

typedef struct token {
    span at; /* of no length if there is none */
    char spelling[TOKEN_BYTES];
} token;

/* In "4x6xf32", the x parts two numbers and a word. In "all-reduce", the dash parts nothing. */
static bool is_in_token(const text *t, size_t at)
{
    uint8_t c = t->bytes[at], before = at > 0 ? t->bytes[at - 1] : ' ';
    if (c == 'x')
        return !isdigit(before);
    return isalnum(c) || c == '_' || c == '%' || (c == '-' && isalpha(before));
}

/* The first that starts at `at` or later. */
static token token_from(const text *t, size_t at)
{
    while (at < t->count && (!is_in_token(t, at) || (at > 0 && is_in_token(t, at - 1))))
        at++;
    token found = {.at.start = at};
    for (; at < t->count && found.at.length + 1 < TOKEN_BYTES && is_in_token(t, at); at++)
        found.spelling[found.at.length++] = (char)t->bytes[at];
    return found;
}

static token random_token(const text *t, bool wants_number, pod_random *random)
{
    token found = token_from(t, pod_random_below(random, (int)t->count));
    while (found.at.length && (isdigit((uint8_t)*found.spelling) != 0) != wants_number)
        found = token_from(t, found.at.start + found.at.length);
    return found;
}

static const char *random_number(pod_random *random)
{
    // clang-format off
    static const char *const numbers[] = {
        "0", "0", "1", "1", "2", "3", "4", "5", "7", "8", "12", "13", "129", "-1", "-2", "0.5", "1e-300",
        "1e300", "65536", "16777216", "2147483647", "2147483648", "-2147483648", "1099511627776",
        "281474976710656", "-281474976710656", "4611686018427387904", "9223372036854775807"};
    // clang-format on
    return numbers[pod_random_below(random, POD_COUNT(numbers))];
}

/* From the dictionary that scripts/fuzz gives to libFuzzer too: a word in quotes on each line. */
static const char *random_word(pod_random *random)
{
    static char words[MOST_WORDS][TOKEN_BYTES] = {"true", "false", "null"};
    static int count;
    if (count == 0) {
        FILE *dictionary = fopen("../dictionary", "r");
        for (count = 3; dictionary && count < MOST_WORDS; count++)
            if (fscanf(dictionary, " \"%39[^\"]\"", words[count]) != 1)
                break;
        if (dictionary)
            fclose(dictionary);
    }
    return words[pod_random_below(random, count)];
}

/* This keeps the shapes and the names of a program in agreement. */
static void respell_everywhere(text *t, const char *old, const char *spelling)
{
    for (token next = token_from(t, 0); next.at.length;) {
        size_t end = next.at.start + next.at.length;
        if (strcmp(next.spelling, old) == 0)
            end = replace(t, next.at, spelling, strlen(spelling));
        next = token_from(t, end);
    }
}

/* False if it found no token. */
static bool change_token(text *t, pod_random *random)
{
    bool is_number = pod_random_below(random, 2);
    token old = random_token(t, is_number, random), other = random_token(t, is_number, random);
    if (!old.at.length)
        return false;
    const char *spelling = is_number ? random_number(random) : random_word(random);
    if (other.at.length && pod_random_below(random, 3) == 0)
        spelling = other.spelling;
    if (pod_random_below(random, 2))
        replace(t, old.at, spelling, strlen(spelling));
    else
        respell_everywhere(t, old.spelling, spelling);
    return true;
}

/* ---- Items */

static uint8_t random_separator(pod_random *random)
{
    return "\n ,"[pod_random_below(random, 3)];
}

/* A run of `items`, each with the separator before it. It is empty at the end of the text. */
static span random_items(const uint8_t *bytes, size_t count, uint8_t separator, int items,
                         pod_random *random)
{
    size_t start = pod_random_below(random, (int)count + 1);
    while (start < count && bytes[start] != separator)
        start++;
    size_t end = start;
    for (int i = 0; i < items && end < count; i++)
        for (end++; end < count && bytes[end] != separator;)
            end++;
    return (span){start, end - start};
}

static void drop_items(text *t, pod_random *random)
{
    uint8_t separator = random_separator(random);
    int items = 1 + pod_random_below(random, 2);
    replace(t, random_items(t->bytes, t->count, separator, items, random), "", 0);
}

/* ---- For libFuzzer */

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t count, size_t most_bytes, unsigned seed)
{
    pod_random random = {seed};
    text t = {bytes, count, most_bytes};
    int tenth = pod_random_below(&random, 10);
    if (tenth == 0)
        drop_items(&t, &random);
    else if (tenth > 5 || count == 0 || !change_token(&t, &random))
        return LLVMFuzzerMutate(bytes, count, most_bytes);
    return t.count;
}

/* The first input, with one or two items of the second among its own, or in place of some. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_count, const uint8_t *second,
                                 size_t second_count, uint8_t *out, size_t most_bytes,
                                 unsigned seed)
{
    pod_random random = {seed};
    text t = {.most_bytes = most_bytes};
    t.bytes = out;
    replace(&t, (span){0}, first, first_count);
    uint8_t separator = random_separator(&random);
    int items = 1 + pod_random_below(&random, 2);
    int items_replaced = pod_random_below(&random, 2) ? items : 0;
    span taken = random_items(second, second_count, separator, items, &random);
    span replaced = random_items(t.bytes, t.count, separator, items_replaced, &random);
    replace(&t, replaced, second + taken.start, taken.length);
    return t.count;
}
