#include "tests/chip/ops.h"

static const pod_check equal = {.kind = POD_EXPECT_EQ};
static const pod_check almost = {.kind = POD_EXPECT_ALMOST_EQ, .tolerance = 0.001};
static const pod_check close_by = {.kind = POD_EXPECT_CLOSE, .most_ulps = 3};

static pod_status expect(const pod_check *check, pod_tensor got, pod_tensor wanted)
{
    test_op t = op_of(POD_OP_CHECK, (pod_tensor[]){got, wanted}, 2, NULL, 0);
    t.op->check = *check;
    return pod_evaluate(arena, &t.mxu, t.op, t.operands, NULL, &err);
}

static void each_kind_draws_its_own_line(void)
{
    static const struct {
        const pod_check *check;
        double got, wanted;
        bool holds;
    } cases[] = {
        {&equal, 0, -0.0, true},
        {&equal, NAN, NAN, false},
        {&equal, 1, 1 + 0x1p-23, false},
        {&almost, 1, 1.0009, true},
        {&almost, 1, 1.0011, false},
        {&almost, NAN, NAN, true},
        {&almost, 1e-9, -1e-9, false},
        {&almost, INFINITY, INFINITY, true},
        {&close_by, 1, 1 + 0x3p-23, true},
        {&close_by, 1, 1 + 0x4p-23, false},
        {&close_by, -0x1p-149, 0x2p-149, true},
        {&close_by, -0x2p-149, 0x2p-149, false},
        {&close_by, NAN, NAN, true},
        {&close_by, 0x1.fffffep127, INFINITY, false},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        test_context("case %d", i);
        CHECK_EQUAL(
            expect(cases[i].check, SCALAR(POD_F32, cases[i].got), SCALAR(POD_F32, cases[i].wanted)),
            cases[i].holds ? POD_OK : POD_ECHECK);
    }
}

static void a_failure_names_the_place_the_index_and_both_values(void)
{
    CHECK_FAILS(expect(&equal, TENSOR(TYPE(POD_I8, 2, 2), 1, 2, -3, 4),
                       TENSOR(TYPE(POD_I8, 2, 2), 1, 2, 3, 5)),
                POD_ECHECK,
                "model.py:7:3: expect_eq fails for 2 of 4 elements; at [1,0] got -3, wanted 3");
    float got[] = {1, 2.5F}, wanted[] = {1, 2};
    pod_type type = TYPE(POD_C64, 1);
    CHECK_FAILS(
        expect(&close_by, (pod_tensor){type, got}, (pod_tensor){type, wanted}), POD_ECHECK,
        "expect_close (0 to 3 ulps) fails for 1 of 1 elements; at [0] got (1, 2.5), wanted (1, 2)");
}

TEST_MAIN(TEST(each_kind_draws_its_own_line),
          TEST(a_failure_names_the_place_the_index_and_both_values))
