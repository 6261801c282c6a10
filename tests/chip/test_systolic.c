/* Confirms the cycle model and the MXU's values with an array that is simulated cell by cell.
 *
 * Activations move right and sums move down, one cell a beat. Weights arrive on a bus per column,
 * one row a beat, into each cell's spare register; the first activation of a tile tells the cell to
 * take up its spare. All three enter skewed by a beat per row or column. The controller knows no
 * formula: it starts a tile once that is loaded, and loads the next once the spares are free. */
#include "base/units.h"
#include "chip/cost/cost.h"
#include "chip/cost/systolic.h"
#include "chip/cpu/mxu/mxu.h"
#include "tests/support/check.h"

enum { MOST_SIDE = 16, MOST_BEATS = 4096, IDLE = -1 };

/* What the controller issues in one beat. */
typedef struct order {
    int load_tile, load_row, feed_tile, feed_row;
} order;

typedef struct cell {
    float weight, spare, activation, sum;
    int tile, row; /* of the activation */
} cell;

typedef struct array {
    int side, rows, depth, columns;
    const float *lhs, *rhs;
    float *result;
    cell cells[MOST_SIDE][MOST_SIDE];
    order orders[MOST_BEATS];
    int rows_loaded, rows_fed, sums_out;
} array;

static int padded_rows(const array *mxu)
{
    return (mxu->rows + 7) / 8 * 8;
}

static int tiles_down(const array *mxu)
{
    return (mxu->depth + mxu->side - 1) / mxu->side;
}

static int tile_count(const array *mxu)
{
    return tiles_down(mxu) * ((mxu->columns + mxu->side - 1) / mxu->side);
}

static order next_order(array *mxu)
{
    order next = {IDLE, 0, IDLE, 0};
    int weight_rows = (int)pod_min(pod_round_up(mxu->depth, 8), mxu->side);
    int rows = padded_rows(mxu), loading = mxu->rows_loaded / weight_rows;
    if (mxu->rows_fed / rows < loading) {
        next.feed_tile = mxu->rows_fed / rows;
        next.feed_row = mxu->rows_fed++ % rows;
    }
    int tiles_started = (mxu->rows_fed + rows - 1) / rows;
    if (loading < tile_count(mxu) && loading <= tiles_started) {
        next.load_tile = loading;
        next.load_row = mxu->rows_loaded++ % weight_rows;
    }
    return next;
}

static order order_at(const array *mxu, int beat)
{
    return beat < 0 ? (order){IDLE, 0, IDLE, 0} : mxu->orders[beat];
}

/* Row i of the array holds the depth that the MXU takes in turn i. */
static int depth_at(const array *mxu, int tile, int i)
{
    return tile % tiles_down(mxu) * mxu->side + (i ^ 1);
}

static int column_at(const array *mxu, int tile, int j)
{
    return tile / tiles_down(mxu) * mxu->side + j;
}

static cell left_edge(const array *mxu, int beat, int i)
{
    order fed = order_at(mxu, beat - i);
    int k = depth_at(mxu, fed.feed_tile, i);
    bool is_real = fed.feed_tile != IDLE && fed.feed_row < mxu->rows && k < mxu->depth;
    return (cell){.activation = is_real ? mxu->lhs[fed.feed_row * mxu->depth + k] : 0,
                  .tile = fed.feed_tile,
                  .row = fed.feed_row};
}

static void clock_cell(array *mxu, int beat, int i, int j)
{
    cell *here = &mxu->cells[i][j], left = j ? here[-1] : left_edge(mxu, beat, i);
    here->activation = left.activation;
    here->tile = left.tile;
    here->row = left.row;
    if (here->tile != IDLE) {
        if (here->row == 0)
            here->weight = here->spare;
        here->sum = (i ? mxu->cells[i - 1][j].sum : 0) + here->activation * here->weight;
        int column = column_at(mxu, here->tile, j);
        if (i == mxu->side - 1 && here->row < mxu->rows && column < mxu->columns)
            mxu->result[here->row * mxu->columns + column] += here->sum;
        mxu->sums_out += i == mxu->side - 1;
    }
    order load = order_at(mxu, beat - j);
    if (load.load_tile != IDLE && load.load_row == i) {
        int k = depth_at(mxu, load.load_tile, i), column = column_at(mxu, load.load_tile, j);
        here->spare =
            k < mxu->depth && column < mxu->columns ? mxu->rhs[k * mxu->columns + column] : 0;
    }
}

/* Gives the beats until the last sum is out. Cells are clocked against the flow, so that each sees
 * its neighbours as they were in the beat before. */
static int simulate(array *mxu)
{
    for (int i = 0; i < mxu->side; i++)
        for (int j = 0; j < mxu->side; j++)
            mxu->cells[i][j].tile = IDLE;
    int beat = 0, sums = tile_count(mxu) * padded_rows(mxu) * mxu->side;
    for (; mxu->sums_out < sums && beat < MOST_BEATS; beat++) {
        mxu->orders[beat] = next_order(mxu);
        for (int i = mxu->side - 1; i >= 0; i--)
            for (int j = mxu->side - 1; j >= 0; j--)
                clock_cell(mxu, beat, i, j);
    }
    return beat;
}

/* An array that holds the other operand. Only its time is of use. */
static array *swapped(const array *mxu)
{
    array *other = pod_arena_copy(arena, mxu, 1, sizeof *mxu);
    other->rows = mxu->columns;
    other->columns = mxu->rows;
    other->lhs = mxu->rhs;
    other->rhs = mxu->lhs;
    other->result = POD_NEW(arena, float, (size_t)mxu->rows * mxu->columns);
    return other;
}

/* At 1 MHz, so that a beat is a microsecond. */
static int64_t modelled_beats(int side, const pod_dot *dot, const pod_type *lhs,
                              const pod_type *rhs)
{
    pod_chip_spec chip = {.cores = 1,
                          .sublanes = 8,
                          .devices = 1,
                          .mxus_per_core = 1,
                          .mxu_side = side,
                          .macs_per_cell_per_cycle = 1,
                          .weight_rows_per_beat = 1,
                          .clock_mhz = 1,
                          .vmem_mib_per_core = 1,
                          .vmem_gbytes_per_s = 1,
                          .hbm_gbytes_per_s = 1,
                          .mxu_efficiency = 1,
                          .hbm_efficiency = 1,
                          .hbm_sustained_share = 1};
    pod_cost cost;
    pod_dot_work work = {
        pod_dot_size_of(dot, lhs, rhs), lhs->dtype, POD_F32, dot->precision, 0, false};
    REQUIRE_OK(pod_dot_cost(&chip, work, &cost, &err));
    return cost.compute_ps / (int64_t)POD_PS_PER_US;
}

static void model_and_values_match_the_cells(void)
{
    const pod_dot dot = {.contracting = {{1, {1}}, {1, {0}}}};
    pod_mxu emulator = {.threads = 1};
    REQUIRE_OK(pod_kernel_find(arena, NULL, &emulator.kernel, &err));
    pod_random random = {1978};
    for (int trial = 0; trial < 150; trial++) {
        array *mxu = POD_NEW(arena, array, 1);
        mxu->side = 4 << trial % 3;
        mxu->rows = 1 + pod_random_below(&random, 40);
        mxu->depth = 1 + pod_random_below(&random, 3 * mxu->side);
        mxu->columns = 1 + pod_random_below(&random, 3 * mxu->side);
        test_context("%dx%dx%d on side %d", mxu->rows, mxu->depth, mxu->columns, mxu->side);
        /* Within one tile the cells add in the MXU's order. Over several only exact sums agree. */
        pod_dtype dtype = mxu->depth <= mxu->side ? POD_BF16 : POD_I8;
        pod_tensor lhs =
            pod_tensor_random(arena, &(pod_type){dtype, 2, {mxu->rows, mxu->depth}}, &random);
        pod_tensor rhs =
            pod_tensor_random(arena, &(pod_type){dtype, 2, {mxu->depth, mxu->columns}}, &random);
        pod_tensor want = pod_mxu_dot(arena, &emulator, &dot, &lhs, &rhs, POD_F32);
        mxu->lhs = pod_tensor_convert(arena, &lhs, POD_F32, POD_NUMERICS_TPU).data;
        mxu->rhs = pod_tensor_convert(arena, &rhs, POD_F32, POD_NUMERICS_TPU).data;
        mxu->result = pod_tensor_zeros(arena, &want.type).data;
        int beats_if_swapped = simulate(swapped(mxu));
        CHECK_EQUAL(modelled_beats(mxu->side, &dot, &lhs.type, &rhs.type),
                    pod_min(simulate(mxu), beats_if_swapped));
        CHECK(memcmp((void *)mxu->result, want.data, pod_type_bytes(&want.type)) == 0);
    }
}

static void arrays_share_tiles_or_else_rows(void)
{
    const pod_systolic_array mxu = {128, 1, 8, 128};
    pod_systolic_work many = pod_systolic_share(mxu, 4, (pod_systolic_work){400, 1001});
    CHECK_EQUAL(many.tiles, 100);
    CHECK_EQUAL(many.rows, 1008);
    pod_systolic_work one = pod_systolic_share(mxu, 4, (pod_systolic_work){1, 4096});
    CHECK_EQUAL(one.tiles, 1);
    CHECK_EQUAL(one.rows, 1024);
    pod_systolic_work six = pod_systolic_share(mxu, 4, (pod_systolic_work){6, 4096});
    CHECK_EQUAL(six.tiles * (double)six.rows, 6 * 1024);
}

static void faster_loads_help_only_few_rows(void)
{
    const pod_systolic_array slow = {128, 1, 8, 128}, fast = {128, 2, 8, 128};
    const pod_systolic_work few = {1000, 8}, many = {1000, 128};
    CHECK_NEAR(pod_systolic_beats(fast, few), pod_systolic_beats(slow, few) / 2, 0.005);
    CHECK_NEAR(pod_systolic_beats(fast, many), pod_systolic_beats(slow, many) - 64, 0);
}

TEST_MAIN(TEST(faster_loads_help_only_few_rows), TEST(model_and_values_match_the_cells),
          TEST(arrays_share_tiles_or_else_rows))
