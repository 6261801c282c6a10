/* Reduce, in the CPU's order: see device/reduce.h. That order depends only on the number of terms,
 * so the nodes of any level can be stored and reduced as terms again. Where the results alone would
 * give the GPU too few threads, such passes come first. */
#include "chip/cuda/emitter/emitter.h"
#include "chip/cuda/region.h"
#include "chip/cuda/scalar.h"
#include "program/reducer.h"

#include <inttypes.h>

enum {
    IN_SEQUENCE = 32,
    MOST_LANES = 4,
    WIDEST_SHARED_TERM_BYTES = 32,
    COLUMNS_OF_BLOCK = 8, /* vectors of results */
    /* These fill the largest GPUs. */
    ENOUGH_BLOCKS = 256,
    ENOUGH_THREADS = 128 * 1024,
    LONG_LEVELS = 5 /* A thread that climbs more of them should be one of many. */
};

typedef struct reduction {
    pod_cuda_emitter *e;
    const pod_op *op;
    int count; /* of inputs */
    pod_cuda_node *const *inputs, *const *initial;
    const pod_cuda_array *results;
    pod_type shape;
    pod_dims dims;
    int64_t terms, trees;
    bool pairs_halves;
    bool is_by_rows; /* neighbours in memory are terms of one tree, and not of neighbouring trees */
    int term_bytes, size;
} reduction;

/* One kernel. Each of its threads computes nodes of one level. */
typedef struct pass {
    const reduction *r;
    pod_cuda_builder k;
    int level, lanes;
    int term_lanes, tree_lanes; /* one is `lanes`, and the other 1 */
    int64_t nodes, trees;       /* in vectors */
} pass;

static int64_t nodes_at(int64_t terms, int level)
{
    return pod_ceil_div(terms, INT64_C(1) << level);
}

static int level_with(int64_t terms, int64_t most_nodes)
{
    int level = 0;
    while (nodes_at(terms, level) > most_nodes)
        level++;
    return level;
}

static int most_lanes(const reduction *r)
{
    return r->term_bytes > 8 || r->size > 64 || r->terms * r->trees < 2048 ? 1 : MOST_LANES;
}

static pass pass_of(const reduction *r, int level, int most)
{
    pass s = {r, .level = level, .term_lanes = 1, .tree_lanes = 1};
    if (!r->is_by_rows)
        s.tree_lanes = pod_cuda_lanes_in(r->trees, most);
    else if ((r->pairs_halves || level == 0) && r->terms % (INT64_C(1) << level) == 0)
        s.term_lanes = pod_cuda_lanes_in(r->terms >> level, most);
    s.lanes = s.term_lanes * s.tree_lanes;
    s.nodes = nodes_at(r->terms, level) / s.term_lanes;
    s.trees = r->trees / s.tree_lanes;
    return s;
}

static const char *lane_of(const pass *s)
{
    return s->lanes > 1 ? "lane" : "0";
}

/* Begins the kernel with `term`, which has a field for each input, and `fold`. */
static void begin_pass(pass *s)
{
    const reduction *r = s->r;
    s->k = pod_cuda_begin_kernel(r->e->p);
    pod_arena *arena = s->k.arena;
    pod_strings arguments = {0};
    pod_cuda_line(&s->k.text, "struct term {");
    for (int i = 0; i < r->count; i++)
        pod_cuda_line(&s->k.text, "%s x%d;", pod_cuda_ctype(r->inputs[i]->dtype), i);
    pod_cuda_line(&s->k.text, "};");
    for (int i = 0; i < 2 * r->count; i++)
        POD_PUSH(arena, &arguments,
                 pod_format(arena, "%s.x%d", i < r->count ? "into" : "from", i % r->count));
    pod_cuda_define_fold(s->k.p, &s->k.text, r->op->regions.items[0], "region");
    pod_cuda_line(&s->k.text,
                  "const auto fold = [&](term &into, const term &from) { region(%s); };",
                  pod_join(arena, &arguments, ", "));
}

static pod_index input_index(pod_cuda_builder *k, const reduction *r, pod_index tree,
                             pod_index term)
{
    pod_type shapes[2] = {0};
    for (int d = 0; d < r->shape.rank; d++) {
        pod_type *shape = &shapes[pod_dims_find(&r->dims, d) >= 0];
        shape->dims[shape->rank++] = r->shape.dims[d];
    }
    pod_index parts[2][POD_MAX_RANK], coordinates[POD_MAX_RANK];
    pod_index_unravel(&k->scope.atoms, tree, &shapes[0], parts[0]);
    pod_index_unravel(&k->scope.atoms, term, &shapes[1], parts[1]);
    for (int d = 0, next[2] = {0}; d < r->shape.rank; d++) {
        bool is_reduced = pod_dims_find(&r->dims, d) >= 0;
        coordinates[d] = parts[is_reduced][next[is_reduced]++];
    }
    return pod_index_ravel(&k->scope.atoms, coordinates, &r->shape);
}

/* Defines `fetch`, which gives a vector of terms for the thread's `tree`. */
static void define_fetch(pass *s)
{
    const reduction *r = s->r;
    pod_cuda_builder *k = &s->k;
    pod_cuda_line(&k->text, "const auto fetch = [&](index_t at) {\npod_lanes<term, %d> terms;",
                  s->lanes);
    pod_cuda_open_scope(k, s->lanes);
    pod_index tree = pod_cuda_variable(k, "tree", s->trees),
              term = pod_cuda_variable(k, "at", r->terms / s->term_lanes);
    pod_index flat = s->term_lanes > 1 ? input_index(k, r, tree, pod_cuda_with_lane(k, term))
                                       : input_index(k, r, pod_cuda_with_lane(k, tree), term);
    for (int i = 0; i < r->count; i++)
        pod_cuda_in_each_lane(k, "terms.at[%s].x%d = %s;", lane_of(s), i,
                              pod_cuda_element(k, r->inputs[i], flat).text);
    pod_cuda_store_by_products(r->e, k, flat, r->terms * r->trees);
    pod_cuda_close_scope(k);
    pod_cuda_line(&k->text, "return terms;\n};");
}

static const char *truth(bool holds)
{
    return holds ? "true" : "false";
}

static const char *node_text(const pass *s)
{
    int unrolled = s->r->size <= 4 ? 2 : s->r->size <= 32 ? 1 : 0;
    return pod_format(s->k.arena, "pod_tree_node<%s, %" PRId64 ", %d, %d>(node, fetch, fold)",
                      truth(s->r->pairs_halves), s->r->terms / s->term_lanes, s->level,
                      unrolled + (s->lanes == 1));
}

/* Defines `sums`, with the initial values in each lane. */
static void define_sums(pass *s, int lanes)
{
    pod_cuda_builder *k = &s->k;
    pod_cuda_line(&k->text, "pod_lanes<term, %d> sums;", lanes);
    pod_cuda_open_scope(k, lanes);
    for (int i = 0; i < s->r->count; i++)
        pod_cuda_in_each_lane(k, "sums.at[%s].x%d = %s;", lanes > 1 ? "lane" : "0", i,
                              pod_cuda_element(k, s->r->initial[i], pod_index_constant(0)).text);
    pod_cuda_close_scope(k);
}

/* Stores `sums` as vector number `name` of the arrays. */
static void store_sums(pass *s, const pod_cuda_array *arrays, int lanes, const char *name)
{
    pod_cuda_builder *k = &s->k;
    pod_cuda_open_scope(k, lanes);
    pod_index flat =
        pod_cuda_with_lane(k, pod_cuda_variable(k, name, pod_type_elements(&arrays->type) / lanes));
    for (int i = 0; i < s->r->count; i++)
        pod_cuda_store_element(
            k, (pod_cuda_access){arrays[i].buffer, arrays[i].type.dtype, flat},
            pod_format(k->arena, "sums.at[%s].x%d", lanes > 1 ? "lane" : "0", i));
    pod_cuda_close_scope(k);
}

static void end_with_threads(pass *s, int64_t threads)
{
    int64_t block = pod_min(threads, POD_BLOCK_THREADS);
    pod_cuda_end_kernel(&s->k, "reduce", "reduce.h", (int)block, pod_ceil_div(threads, block));
}

/* Each thread does whole trees. */
static void reduce_in_threads(const reduction *r)
{
    pass s = pass_of(r, level_with(r->terms, IN_SEQUENCE), r->is_by_rows ? 1 : most_lanes(r));
    begin_pass(&s);
    pod_cuda_number_threads(&s.k, s.trees);
    define_sums(&s, s.lanes);
    if (r->terms > 0) {
        pod_cuda_line(&s.k.text, "const index_t tree = thread;");
        define_fetch(&s);
        pod_cuda_line(&s.k.text,
                      "POD_UNROLL_BY(%d)\nfor (index_t node = 0; node < %" PRId64
                      "; node++) {\npod_fold_lanes(sums, %s, fold);\n}",
                      s.level == 0 && r->size <= 8 ? 4 : 1, s.nodes, node_text(&s));
    }
    store_sums(&s, r->results, s.lanes, "thread");
    end_with_threads(&s, s.trees);
}

/* Neighbouring threads take neighbours in memory. */
static void define_place(pass *s, const char *number, int64_t trees, const char *tree_name)
{
    bool by_rows = s->r->is_by_rows;
    int64_t divisor = by_rows ? s->nodes : trees;
    pod_cuda_line(&s->k.text, "const index_t %s = %s %c %" PRId64 ", node = %s %c %" PRId64 ";",
                  tree_name, number, by_rows ? '/' : '%', divisor, number, by_rows ? '%' : '/',
                  divisor);
}

/* In vectors. */
static int64_t trees_of_block(const pass *s)
{
    return pod_max(1, pod_min(s->trees, POD_BLOCK_THREADS / pod_max(s->nodes, s->tree_lanes)));
}

/* Each block does whole trees, and climbs their upper levels in shared memory. */
static void reduce_in_blocks(pass s)
{
    const reduction *r = s.r;
    pod_cuda_text *text = &s.k.text;
    int64_t group = trees_of_block(&s), nodes = s.nodes * s.term_lanes, rows = group * s.tree_lanes;
    begin_pass(&s);
    define_sums(&s, 1);
    /* An odd pitch spreads a column over the banks. */
    pod_cuda_line(text, "__shared__ term rows[%" PRId64 "][%" PRId64 "];", rows, nodes | 1);
    define_place(&s, "threadIdx.x", group, "row");
    pod_cuda_line(text,
                  "const index_t first = blockIdx.x * index_t(%" PRId64 "), tree = first + row;",
                  group);
    define_fetch(&s);
    pod_cuda_line(text, "if (tree < %" PRId64 ") {\nconst auto nodes = %s;", s.trees,
                  node_text(&s));
    pod_cuda_line(text, "POD_UNROLL\nfor (index_t lane = 0; lane < %d; lane++) {", s.lanes);
    pod_cuda_line(text,
                  r->is_by_rows ? "rows[row][%d * node + lane] = nodes.at[lane];\n}\n}"
                                : "rows[%d * row + lane][node] = nodes.at[lane];\n}\n}",
                  s.lanes);

    pod_cuda_line(text,
                  "const index_t trees = %d * (first + %" PRId64 " <= %" PRId64 " ? %" PRId64
                  " : %" PRId64 ");",
                  s.tree_lanes, group, s.trees, group, s.trees % group);
    pod_cuda_line(text, "pod_finish_trees<%s, %" PRId64 ", %d>(rows, trees, sums.at[0], fold);",
                  truth(r->pairs_halves), nodes, IN_SEQUENCE);
    pod_cuda_line(
        text, "if (threadIdx.x >= trees) return;\nconst index_t result = %d * first + threadIdx.x;",
        s.tree_lanes);
    store_sums(&s, r->results, 1, "result");
    pod_cuda_end_kernel(&s.k, "reduce", "reduce.h", (int)(group * s.nodes),
                        pod_ceil_div(s.trees, group));
}

/* The lowest level whose nodes fit a block. In a row, each thread takes several terms if it can. */
static pass block_pass_of(const reduction *r)
{
    int top = level_with(r->terms, IN_SEQUENCE);
    for (int level = r->is_by_rows ? (int)pod_min(top, 3) : 0;; level++) {
        pass s = pass_of(r, level, most_lanes(r));
        if (s.nodes * (r->is_by_rows ? 1 : pod_min(s.trees, COLUMNS_OF_BLOCK)) <= POD_BLOCK_THREADS)
            return s;
    }
}

/* Stores the nodes of one level, and makes them the inputs. A block would climb `height` levels. */
static void store_a_level(reduction *r, int height)
{
    int level = (int)pod_min(LONG_LEVELS, (height + 1) / 2),
        top = level_with(r->terms, IN_SEQUENCE);
    while (level < top &&
           r->trees * nodes_at(r->terms, level + 1) >= (int64_t)ENOUGH_THREADS * most_lanes(r))
        level++;
    pass s = pass_of(r, level, most_lanes(r));
    int64_t nodes = nodes_at(r->terms, level);
    pod_type shape = {.rank = 2,
                      .dims = {r->is_by_rows ? r->trees : nodes, r->is_by_rows ? nodes : r->trees}};
    pod_cuda_array *arrays = POD_NEW(r->e->arena, pod_cuda_array, r->count);
    pod_cuda_node **stored = POD_NEW(r->e->arena, pod_cuda_node *, r->count);
    for (int i = 0; i < r->count; i++) {
        arrays[i] = pod_cuda_temporary(r->e->p, pod_retype(&shape, r->inputs[i]->dtype));
        stored[i] = pod_cuda_stored_node(r->e, arrays[i]);
    }
    begin_pass(&s);
    pod_cuda_number_threads(&s.k, s.trees * s.nodes);
    define_place(&s, "thread", s.trees, "tree");
    define_fetch(&s);
    pod_cuda_line(&s.k.text, "const auto sums = %s;", node_text(&s));
    store_sums(&s, arrays, s.lanes, "thread");
    end_with_threads(&s, s.trees * s.nodes);
    r->inputs = stored;
    r->shape = shape;
    r->dims = (pod_dims){1, {r->is_by_rows}};
    r->terms = nodes;
    r->size = r->count;
}

static reduction reduction_of(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node *const *operands,
                              const pod_cuda_array *results)
{
    int count = op->results.count;
    reduction r = {e,
                   op,
                   count,
                   operands,
                   operands + count,
                   results,
                   *pod_operand_type(op, 0),
                   op->dims,
                   .terms = 1,
                   .trees = 1};
    pod_function reducer;
    r.pairs_halves = pod_region_reducer(op->regions.items[0], &reducer);
    for (int d = 0; d < r.shape.rank; d++) {
        bool is_reduced = pod_dims_find(&r.dims, d) >= 0;
        *(is_reduced ? &r.terms : &r.trees) *= r.shape.dims[d];
        r.is_by_rows = r.shape.dims[d] > 1 ? is_reduced : r.is_by_rows;
    }
    for (int i = 0; i < count; i++) {
        r.term_bytes += (int)pod_max(pod_dtypes[operands[i]->dtype].bytes, count > 1 ? 4 : 1);
        r.size += operands[i]->buffer == POD_NOT_STORED ? operands[i]->size : 1;
    }
    return r;
}

void pod_cuda_emit_reduce(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node *const *operands,
                          const pod_cuda_array *results)
{
    reduction r = reduction_of(e, op, operands, results);
    while (r.terms > (r.is_by_rows ? 2 * MOST_LANES : IN_SEQUENCE)) {
        pass s = block_pass_of(&r);
        if (s.level > LONG_LEVELS && s.trees / trees_of_block(&s) < ENOUGH_BLOCKS) {
            store_a_level(&r, s.level);
        } else if (r.term_bytes <= WIDEST_SHARED_TERM_BYTES) {
            reduce_in_blocks(s);
            return;
        } else {
            break;
        }
    }
    reduce_in_threads(&r);
}
