/* conformance BACKEND [--full] [--seed=N] [GROUP...] */
#include "program/op_def.h"
#include "tests/conformance/suite.h"

#include <stdio.h>
#include <stdlib.h>

suite_options suite;

/* The compiler removes the first two. The others need a script, and tests/cuda/ has one. */
static bool needs_no_case(pod_opcode code)
{
    return code == POD_OP_CALL || code == POD_OP_INSPECT_SHARDING || code == POD_OP_KERNEL ||
           code == POD_OP_SEND || code == POD_OP_RECV;
}

static void everything_has_a_case(void)
{
    for (pod_opcode code = 0; code < POD_OPCODE_COUNT; code++)
        check_that(HERE, used_ops[code] || needs_no_case(code), "no case has the op %s",
                   pod_def_of(&(pod_op){.code = code})->name);
    for (pod_function f = 0; f < POD_FUNCTION_COUNT; f++)
        check_that(HERE, used_kinds[f] == pod_functions[f].kinds,
                   "%s has no case for some kind of type", pod_functions[f].name);
    for (pod_collective_kind kind = 0; kind < POD_COLLECTIVE_KINDS; kind++)
        check_that(HERE, used_collectives[kind], "no case has %s", pod_collective_names[kind]);
}

#define GROUP_CASE(group) {#group, check_##group},
static const test_case groups[] = {GROUPS(GROUP_CASE) TEST(everything_has_a_case)};

static int refuse(void)
{
    fputs("usage: conformance BACKEND [--full] [--seed=N] [GROUP...]\ngroups:", stderr);
    for (int i = 0; i < POD_COUNT(groups) - 1; i++)
        fprintf(stderr, " %s", groups[i].name);
    fputc('\n', stderr);
    return POD_EINVAL;
}

int main(int argc, char **argv)
{
    test_case chosen[POD_COUNT(groups)];
    int count = 0;
    for (int i = 2; i < argc; i++) {
        int group = 0;
        while (group < POD_COUNT(groups) && strcmp(argv[i], groups[group].name) != 0)
            group++;
        if (strcmp(argv[i], "--full") == 0)
            suite.is_full = true;
        else if (strncmp(argv[i], "--seed=", strlen("--seed=")) == 0)
            suite.seed = strtoull(argv[i] + strlen("--seed="), NULL, 10);
        else if (group < POD_COUNT(groups) && count < POD_COUNT(chosen))
            chosen[count++] = groups[group];
        else
            return refuse();
    }
    if (argc < 2)
        return refuse();
    suite.backend = argv[1];
    return count ? run_tests(argv[1], chosen, count)
                 : run_tests(argv[1], groups, POD_COUNT(groups));
}
