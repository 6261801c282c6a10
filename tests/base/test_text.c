#include "base/text.h"
#include "tests/support/check.h"

static const char *pieces_of(const char *text)
{
    pod_strings pieces = pod_split(arena, text, ',');
    return pod_format(arena, "%d: %s", pieces.count, pod_join(arena, &pieces, "|"));
}

static void splits_and_trims(void)
{
    CHECK_TEXT(pieces_of(" a b ,\t,c,"), "4: a b||c|");
    CHECK_TEXT(pieces_of(""), "1: ");
}

static void suggests_only_close_names(void)
{
    pod_strings known = pod_split(arena, "all-gather, permute", ',');
    CHECK_TEXT(pod_suggest(arena, "allgather", &known), "did you mean 'all-gather'?");
    CHECK_TEXT(pod_suggest(arena, "EPRMUET", &known), "did you mean 'permute'?");
    CHECK_TEXT(pod_suggest(arena, "sum", &known), "have all-gather, permute");
}

static void errors_stay_on_one_line(void)
{
    pod_error_set(&err, "'%s'", "a\nb\033[2J");
    pod_error_locate(&err, "%s:%d", "f\r", 7);
    CHECK_TEXT(err.message, "f :7: 'a b?[2J'");
}

TEST_MAIN(TEST(splits_and_trims), TEST(suggests_only_close_names), TEST(errors_stay_on_one_line))
