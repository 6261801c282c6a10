/* What a new op may have left out that the compiler cannot see. */
#include "frontends/stablehlo/syntax.h"
#include "tests/support/check.h"

static void each_definition_agrees_with_itself(void)
{
    pod_strings names = {0};
    for (pod_opcode code = 0; code < POD_OPCODE_COUNT; code++) {
        const pod_op_def *def = pod_op_defs[code];
        test_context("%s", def->name);
        CHECK(def->verify && pod_strings_find(&names, def->name) < 0);
        POD_PUSH(arena, &names, def->name);
        CHECK((def->fusion == POD_FUSION_MATMUL) == (def->matmul_size != NULL));
        if (def->folding != POD_FOLD_NEVER || def->fusion >= POD_FUSION_MATMUL)
            CHECK(def->result_count == 1 && def->region_count == 0);
    }
}

static bool has_form(const char *name)
{
    static const char *const dialects[] = {"stablehlo", "chlo", "sdy", "func"};
    for (int i = 0; i < POD_COUNT(dialects); i++)
        if (pod_find_form(arena, pod_format(arena, "%s.%s", dialects[i], name)))
            return true;
    return false;
}

static void each_op_has_its_text_in_forms_c(void)
{
    static const bool has_none[POD_OPCODE_COUNT] = {/* These go by other names. */
                                                    [POD_OP_ELEMENTWISE] = true,
                                                    [POD_OP_CHECK] = true,
                                                    [POD_OP_QR] = true,
                                                    [POD_OP_HOUSEHOLDER_PRODUCT] = true,
                                                    [POD_OP_LU] = true,
                                                    [POD_OP_EIGH] = true,
                                                    [POD_OP_INSPECT_SHARDING] = true,
                                                    [POD_OP_KERNEL] = true,
                                                    [POD_OP_COLLECTIVE] = true,
                                                    /* Only podsim makes these. */
                                                    [POD_OP_ATTENTION] = true,
                                                    [POD_OP_TRANSFER] = true,
                                                    [POD_OP_COPY] = true,
                                                    [POD_OP_TAKE_SHARD] = true,
                                                    [POD_OP_FILL_PADDING] = true};
    for (pod_opcode code = 0; code < POD_OPCODE_COUNT; code++) {
        test_context("%s", pod_op_defs[code]->name);
        CHECK(has_form(pod_op_defs[code]->name) != has_none[code]);
    }
}

TEST_MAIN(TEST(each_definition_agrees_with_itself), TEST(each_op_has_its_text_in_forms_c))
