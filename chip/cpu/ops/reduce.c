/* Reduce. While more than POD_TERMS_IN_SEQUENCE terms are left they combine in pairs, which keeps a
 * long sum accurate in a narrow type; the rest then fold into the initial value in order. So the
 * order depends on nothing but the number of terms, and every step rounds to the element type. */
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/parallel.h"

/* The inputs, seen as [outer][terms][inner]. */
typedef struct reduction {
    const pod_evaluation *e;
    const pod_tensor *inputs;
    int64_t outer, terms, inner;
} reduction;

/* Moves the dimensions of every input into `order`, having first given it `shape`. */
static void rearrange(reduction *r, const pod_type *shape, const pod_dims *order)
{
    pod_tensor *moved = pod_scratch_tensors(r->e, pod_type_elements(shape));
    for (int k = 0; k < r->e->op->results.count; k++) {
        pod_view view = pod_view_of(&(pod_tensor){*shape, r->inputs[k].data});
        view.type.dtype = moved[k].type.dtype;
        view = pod_view_permute(&view, order);
        pod_view_pack(r->e->mxu->threads, moved[k].data, &view);
    }
    r->inputs = moved;
    r->inner *= r->outer;
    r->outer = 1;
}

static reduction reduction_of(const pod_evaluation *e)
{
    const pod_type *shape = &e->operands->type;
    reduction r = {e, e->operands, 1, 1, 1};
    pod_dims order = {0}, kept = {0};
    bool is_split = false; /* a kept dimension lies between reduced ones */
    for (int d = 0; d < shape->rank; d++) {
        if (pod_dims_find(&e->op->dims, d) >= 0) {
            is_split |= r.inner > 1;
            r.terms *= shape->dims[d];
            order.at[order.count++] = d;
        } else {
            *(order.count == 0 ? &r.outer : &r.inner) *= shape->dims[d];
            kept.at[kept.count++] = d;
        }
    }
    for (int i = 0; i < kept.count; i++)
        order.at[order.count++] = kept.at[i];
    if (is_split)
        rearrange(&r, shape, &order);
    return r;
}

static void put_terms_first(reduction *r)
{
    if (r->outer > 1)
        rearrange(r, &(pod_type){.rank = 3, .dims = {r->outer, r->terms, r->inner}},
                  &(pod_dims){3, {1, 0, 2}});
}

typedef struct halving {
    const reduction *r;
    const pod_tensor *halves; /* room for half of a slab for each thread */
    const pod_tensor *left;   /* the terms that remain, slab after slab */
} halving;

/* A commutative function can pair the first half with the second, which are both dense. */
static void halve_slabs(const void *context, int64_t first, int64_t end, int part)
{
    const halving *h = context;
    const reduction *r = h->r;
    int64_t row_bytes = r->inner * pod_dtypes[h->left->type.dtype].bytes;
    char *half = pod_element(h->halves, part * ((r->terms + 1) / 2) * r->inner);
    for (int64_t slab = first; slab < end; slab++) {
        const char *from = pod_element(r->inputs, slab * r->terms * r->inner);
        for (int64_t terms = r->terms; terms > POD_TERMS_IN_SEQUENCE; terms -= terms / 2) {
            int64_t pairs = terms / 2, left = terms - pairs;
            char *to =
                left > POD_TERMS_IN_SEQUENCE ? half : pod_element(h->left, slab * left * r->inner);
            pod_map_pairs(&r->e->regions->reducer, to, from, from + left * row_bytes,
                          pairs * r->inner);
            if (left > pairs)
                memmove(to + pairs * row_bytes, from + pairs * row_bytes, row_bytes);
            from = to;
        }
    }
}

static void pair_halves(reduction *r)
{
    int parts = pod_parallel_parts(r->e->mxu->threads, r->outer, r->outer * r->terms * r->inner);
    int64_t left = r->terms;
    while (left > POD_TERMS_IN_SEQUENCE)
        left -= left / 2;
    halving h = {r, pod_scratch_tensors(r->e, parts * ((r->terms + 1) / 2) * r->inner),
                 pod_scratch_tensors(r->e, r->outer * left * r->inner)};
    pod_parallel(parts, r->outer, halve_slabs, &h);
    r->inputs = h.left;
    r->terms = left;
}

/* The terms from `first` on, two apart. */
static const pod_tensor *alternate_terms(const reduction *r, int first)
{
    int64_t count = (r->terms + 1 - first) / 2;
    pod_tensor *taken = pod_scratch_tensors(r->e, count * r->inner);
    for (int k = 0; k < r->e->op->results.count; k++) {
        pod_type type = {taken[k].type.dtype, 2, {r->terms, r->inner}};
        pod_view view = pod_view_of(&(pod_tensor){type, r->inputs[k].data});
        pod_view_slice(&view, 0, first, count, 2);
        pod_view_pack(r->e->mxu->threads, taken[k].data, &view);
    }
    return taken;
}

/* Any other region pairs neighbours, so that an argmax still finds the first NaN. */
static void pair_neighbours(reduction *r)
{
    const pod_tensor *evens = alternate_terms(r, 0), *odds = alternate_terms(r, 1);
    pod_region_fold(r->e->regions, evens, 0, odds, 0, r->terms / 2 * r->inner);
    r->inputs = evens;
    r->terms -= r->terms / 2;
}

void pod_evaluate_reduce(const pod_evaluation *e)
{
    int count = e->op->results.count;
    const pod_tensor *initial = e->operands + count;
    for (int k = 0; k < count; k++)
        pod_tensor_fill(&e->results[k], initial[k].data);
    reduction r = reduction_of(e);
    if (e->regions->is_reducer && r.terms > POD_TERMS_IN_SEQUENCE)
        pair_halves(&r);
    put_terms_first(&r);
    while (r.terms > POD_TERMS_IN_SEQUENCE)
        pair_neighbours(&r);
    for (int64_t term = 0; term < r.terms; term++)
        pod_region_fold(e->regions, e->results, 0, r.inputs, term * r.inner, r.inner);
}
