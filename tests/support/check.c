#include "tests/support/check.h"

#include <CUnit/Basic.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pod_arena *arena;
pod_error err;

static pod_arena *root;
static char context[512];

typedef struct suite {
    const char *name;
    const test_case *cases;
    int count;
} suite;

static void set_up(void)
{
    arena = pod_arena_child(root);
    context[0] = err.message[0] = '\0';
}

static void tear_down(void)
{
    pod_arena_destroy(arena);
}

static pod_status run_suite(pod_arena *fresh, void *argument, pod_error *failure)
{
    const suite *tests = argument;
    root = fresh;
    CU_pSuite added =
        CU_add_suite_with_setup_and_teardown(tests->name, NULL, NULL, set_up, tear_down);
    for (int i = 0; i < tests->count; i++)
        CU_add_test(added, tests->cases[i].name, tests->cases[i].run);
    CU_basic_run_tests();
    /* CUnit's own status speaks of the framework, not of the assertions. */
    if (CU_get_number_of_failure_records() || (int)CU_get_number_of_tests_run() != tests->count)
        return pod_fail(failure, POD_ECHECK, "%s failed", tests->name);
    return POD_OK;
}

int run_tests(const char *suite_name, const test_case *cases, int count)
{
    pod_error failure = {"CUnit did not start"};
    pod_status status = POD_ECANNOT;
    if (CU_initialize_registry() == CUE_SUCCESS)
        status = pod_arena_run(run_suite, &(suite){suite_name, cases, count}, &failure);
    if (!CU_is_test_running()) /* as it still is, if the product has left the job */
        CU_cleanup_registry();
    if (status != POD_OK)
        fprintf(stderr, "%s\n", failure.message);
    return status != POD_OK;
}

void test_context(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
}

bool check_that(const char *file, int line, bool holds, const char *format, ...)
{
    char message[4096] = "";
    if (!holds) {
        int length = snprintf(message, sizeof message, "%s%s", context, *context ? ": " : "");
        va_list args;
        va_start(args, format);
        vsnprintf(message + length, sizeof message - length, format, args);
        va_end(args);
    }
    CU_assertImplementation(holds, line, message, file, "", CU_FALSE);
    return holds;
}

bool check_equal(const char *file, int line, const char *what, int64_t got, int64_t want)
{
    return check_that(file, line, got == want, "%s is %" PRId64 ", not %" PRId64, what, got, want);
}

bool check_near(const char *file, int line, const char *what, double got, double want, double share)
{
    return check_that(file, line, got == want || fabs(got - want) <= share * fabs(want),
                      "%s is %.9g, not within %g%% of %.9g", what, got, 100 * share, want);
}

bool check_between(const char *file, int line, const char *what, double got, double least,
                   double most)
{
    return check_that(file, line, least <= got && got <= most, "%s is %.9g, outside [%.9g, %.9g]",
                      what, got, least, most);
}

bool check_text(const char *file, int line, const char *got, const char *want)
{
    return check_that(file, line, strcmp(got, want) == 0, "got \"%s\", not \"%s\"", got, want);
}

bool check_fails(const char *file, int line, pod_status got, pod_status want, const char *words)
{
    return check_that(file, line, got == want && strstr(err.message, words),
                      "got status %d, \"%s\"; wanted %d, \"%s\"", got, err.message, want, words);
}

void fail_fatally(const char *file, int line)
{
    check_that(file, line, false, "%s", err.message);
    CU_assertImplementation(CU_FALSE, line, "the test cannot go on", file, "", CU_TRUE);
    abort();
}
