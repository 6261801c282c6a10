/* The GPU's index arithmetic, against the same arithmetic on plain numbers. */
#include "chip/cuda/arrays.h"
#include "chip/cuda/emitter/index.h"
#include "tests/support/check.h"

enum { VARIABLES = 3 };

/* Variable i is named by the digit i. */
static int64_t value_of(pod_index index, const int64_t *variables)
{
    int64_t sum = index.constant;
    for (int i = 0; i < index.count; i++) {
        const pod_atom *atom = index.terms[i].atom;
        int64_t value =
            atom->divisor ? value_of(atom->dividend, variables) : variables[atom->name[0] - '0'];
        CHECK(value >= 0); /* The GPU divides without a sign. */
        if (atom->divisor)
            value = atom->quotient ? value % atom->divisor : value / atom->divisor;
        CHECK(value <= atom->most);
        sum += index.terms[i].factor * value;
    }
    return sum;
}

static int64_t some_factor(pod_random *random)
{
    static const int factors[] = {1, 1, 2, 3, 4, 4, 6, 8, 12, 16, 35};
    return factors[pod_random_below(random, POD_COUNT(factors))];
}

static void sums_and_divisions_keep_their_values(void)
{
    enum { STEPS = 14 };
    pod_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        pod_atoms atoms = {.arena = pod_arena_child(arena)};
        pod_index made[STEPS + 1];
        int64_t want[STEPS + 1];
        int count = 0;
        for (; count < VARIABLES; count++) {
            int64_t size = some_factor(&random);
            made[count] =
                pod_index_variable(&atoms, pod_format(atoms.arena, "%d", count), size, false);
            want[count] = pod_random_below(&random, (int)size);
        }
        for (; count < STEPS; count++) {
            int a = pod_random_below(&random, count), b = pod_random_below(&random, count);
            int64_t factor = some_factor(&random), choice = pod_random_below(&random, 5);
            if (choice < 2) {
                made[count] = pod_index_divide(&atoms, made[a], factor, &made[count + 1]);
                want[count + 1] = (want[a] % factor + factor) % factor;
                want[count] = (want[a] - want[count + 1]) / factor;
                count++;
            } else {
                factor *= choice == 2 ? -1 : 1;
                made[count] = pod_index_add(&atoms, made[a], factor, made[b]);
                made[count].constant += choice - 3;
                want[count] = want[a] + factor * want[b] + choice - 3;
            }
        }
        for (int i = 0; i < count; i++)
            CHECK(value_of(made[i], want) == want[i] && pod_index_least(made[i]) <= want[i] &&
                  want[i] <= pod_index_most(made[i]));
        pod_arena_destroy(atoms.arena);
    }
}

static void coordinates_join_without_a_division(void)
{
    pod_atoms atoms = {.arena = arena};
    pod_type shape = {POD_F32, 4, {3, 1, 10, 12}};
    pod_index thread = pod_index_variable(&atoms, "0", 90, false), coordinates[POD_MAX_RANK];
    pod_index flat = pod_index_add(&atoms, pod_index_variable(&atoms, "1", 4, true), 4, thread);
    pod_index_unravel(&atoms, flat, &shape, coordinates);
    CHECK(!pod_index_is_per_lane(coordinates[2]) && pod_index_is_per_lane(coordinates[3]));
    pod_index joined = pod_index_ravel(&atoms, coordinates, &shape);
    CHECK(strcmp(pod_index_key(arena, joined), pod_index_key(arena, flat)) == 0);
}

/* Of the kernel that copies a column of a matrix. */
static bool has_long_indices(int64_t rows, int64_t columns)
{
    pod_cuda_planner p = {.arena = arena};
    pod_cuda_array matrix = pod_cuda_temporary(&p, (pod_type){POD_U8, 2, {rows, columns}});
    pod_cuda_copy_view(&p, pod_cuda_temporary(&p, (pod_type){POD_U8, 1, {rows}}), matrix,
                       columns - 1, &columns);
    return strstr(p.plan.calls.items[0].kernel->body, "typedef uint64_t index_t;");
}

static void indices_are_long_only_past_2_to_the_31(void)
{
    CHECK(!has_long_indices(1 << 16, 1 << 15));
    CHECK(has_long_indices(1 << 16, (1 << 15) + 1));
}

TEST_MAIN(TEST(sums_and_divisions_keep_their_values), TEST(coordinates_join_without_a_division),
          TEST(indices_are_long_only_past_2_to_the_31))
