/* libconfig 1.5 wraps integers to 32 bits, reads a lone "." as 0, drops all that follows an
 * unclosed comment or quote, and exits if told to include a folder; and its versions disagree on
 * "010". None of this shows in what it returns, so the text is looked over first. */
#include "topologies/config.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.+-"

static pod_status screen_number(const char *word, pod_error *err)
{
    char *end;
    double value = strtod(word, &end);
    const char *digits = word + strspn(word, "+-");
    bool is_long = *end == 'L', is_real = !strpbrk(word, "xX") && strpbrk(word, ".eE");
    if (end == word || end[strspn(end, "L")])
        return pod_fail(err, POD_EINVAL,
                        "'%.100s' is not a number; a number takes no unit, and text such as a "
                        "shape goes in double quotes",
                        word);
    if (!is_real && digits[0] == '0' && isdigit((unsigned char)digits[1]))
        return pod_fail(err, POD_EINVAL, "'%.100s' could be octal; drop the leading zero", word);
    if (!isfinite(value) || (!is_real && fabs(value) > (is_long ? 0x1p53 : INT32_MAX)))
        return pod_fail(err, POD_EINVAL, "'%.100s' is too large; each key's name gives its unit",
                        word);
    return POD_OK;
}

static pod_status screen_word(const char *word, pod_error *err)
{
    if (strchr(DIGITS ".+-", *word))
        return screen_number(word, err);
    if (strchr(word, '.'))
        return pod_fail(err, POD_EINVAL,
                        "'%.100s' has a dot; in a file, keys nest in groups: "
                        "chip = { hbm_gib = 32; };",
                        word);
    return POD_OK;
}

static pod_status skip_string(char **at, pod_error *err)
{
    for (++*at; **at != '"'; ++*at) {
        *at += **at == '\\';
        if (**at == '\n')
            return pod_fail(err, POD_EINVAL, "a double quote is not closed on its line");
    }
    ++*at;
    return POD_OK;
}

/* Moves past one token. `previous` is the first character of the token before, spaces and comments
 * aside. */
static pod_status screen_token(pod_arena *arena, char **at, char previous, pod_error *err)
{
    int word_length = (int)strspn(*at, WORD_CHARACTERS);
    if (word_length) {
        *at += word_length;
        return screen_word(pod_format(arena, "%.*s", word_length, *at - word_length), err);
    }
    /* libconfig would join two strings into one, and leaks a string that is out of place. */
    if (**at == '"' && !strchr("=:,[(", previous))
        return pod_fail(err, POD_EINVAL, "this double quote is stray, or lacks a = or , before it");
    if (**at == '"')
        return skip_string(at, err);
    if (**at == '#' || strncmp(*at, "//", 2) == 0) {
        *at += strcspn(*at, "\n");
    } else if (strncmp(*at, "/*", 2) == 0) {
        char *end = strstr(*at + 2, "*/");
        if (!end)
            return pod_fail(err, POD_EINVAL, "this comment is never closed; end it with */");
        *at = end + 2;
    } else if (strncmp(*at, "\xc2\xa0", 2) == 0) {
        memset(*at, ' ', 2); /* a no-break space, as pasted from a web page */
    } else if (**at == '@') {
        return pod_fail(err, POD_EINVAL,
                        "@include is not supported; start from a built-in pod with a line such as "
                        "base = \"v5e\";");
    } else if (**at == '\'' || (unsigned char)**at >= 0x80) {
        return pod_fail(err, POD_EINVAL,
                        "a single quote or a character outside ASCII is out of place; text goes in "
                        "plain double quotes, as in \"4x4\"");
    } else {
        ++*at;
    }
    return POD_OK;
}

pod_status pod_config_screen(pod_arena *arena, const char *path, const char *text, char **out,
                             pod_error *err)
{
    *out = pod_format(arena, "%s", text);
    for (char *at = *out, previous = ';'; *at;) {
        const char *token = at;
        if (screen_token(arena, &at, previous, err) != POD_OK) {
            int line = 1;
            for (const char *before = *out; before < token; before++)
                line += *before == '\n';
            pod_error_locate(err, "%s:%d", path, line);
            return POD_EINVAL;
        }
        if (!isspace((unsigned char)*token) && !strchr("#/", *token))
            previous = *token;
    }
    return POD_OK;
}
