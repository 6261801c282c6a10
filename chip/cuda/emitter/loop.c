/* The loop kernel: each thread computes one vector of each output. */
#include "chip/cuda/emitter/emitter.h"

enum {
    VECTOR_BYTES = 16,
    SECTOR_BYTES = 32,    /* the least that the GPU's caches move */
    LEAST_VECTORS = 2048, /* A smaller array does better with a thread for each element. */
    SHORT_SIZE = 16,
    LONG_SIZE = 128
};

typedef struct loop {
    pod_cuda_emitter *e;
    pod_cuda_output *const *outputs;
    int count;
    int64_t elements;
    int lanes;
    /* For a transpose, so many consecutive threads go down a column of a matrix of vectors. */
    int64_t tile_rows, columns;
    pod_index flat;
} loop;

/* Each lane is another copy of the code, so long code gets fewer. */
static int lanes_of(const loop *l)
{
    int bytes = 1, size = 0;
    for (int i = 0; i < l->count; i++) {
        const pod_cuda_node *node = l->outputs[i]->node;
        bytes = (int)pod_max(bytes, pod_dtypes[node->dtype].bytes);
        size = (int)pod_max(size, node->buffer == POD_NOT_STORED ? node->size : 1);
    }
    int most = (int)pod_min(VECTOR_BYTES / bytes, size <= SHORT_SIZE  ? 8
                                                  : size <= LONG_SIZE ? 4
                                                                      : 1);
    return l->elements < LEAST_VECTORS ? 1 : pod_cuda_lanes_in(l->elements, most);
}

static pod_index vector_of_thread(pod_cuda_builder *k, const loop *l)
{
    pod_atoms *atoms = &k->scope.atoms;
    pod_index thread = pod_cuda_variable(k, "thread", l->elements / l->lanes), row, column;
    if (l->tile_rows <= 1)
        return thread;
    pod_index tile = pod_index_divide(atoms, pod_index_divide(atoms, thread, l->tile_rows, &row),
                                      l->columns, &column);
    return pod_index_add(atoms, column, l->columns, pod_index_add(atoms, row, l->tile_rows, tile));
}

static pod_cuda_builder compute_outputs(loop *l)
{
    pod_cuda_builder k = pod_cuda_begin_kernel(l->e->p);
    k.may_alias = true;
    pod_cuda_number_threads(&k, l->elements / l->lanes);
    pod_cuda_open_scope(&k, l->lanes);
    l->flat = pod_cuda_with_lane(&k, vector_of_thread(&k, l));
    for (int i = 0; i < l->count; i++)
        pod_cuda_element(&k, l->outputs[i]->node, l->flat);
    return k;
}

/* After how many threads the atom goes up by one, or 0 if that is not so simple. */
static int64_t period_of(const pod_atom *atom)
{
    if (atom->divisor == 0)
        return strcmp(atom->name, "thread") == 0;
    if (atom->dividend.count != 1 || atom->dividend.terms[0].factor != 1)
        return 0;
    return period_of(atom->dividend.terms[0].atom) * (atom->quotient ? 1 : atom->divisor);
}

/* Where a load runs across the lanes of the stores, a warp takes a tile that is a whole sector wide
 * for both. That needs no shared memory. */
static void choose_tile(loop *l, const pod_cuda_builder *k)
{
    int64_t largest = 0;
    for (int i = 0; i < k->scope.loads.count; i++) {
        const pod_cuda_access *load = &k->scope.loads.items[i];
        int64_t bytes = k->p->plan.buffers.items[load->buffer].bytes, period = 0,
                threads = l->elements / l->lanes;
        bool is_strided = false;
        for (int t = 0; t < load->index.count; t++) {
            const pod_index_term *term = &load->index.terms[t];
            is_strided |= term->atom->is_per_lane && term->factor > 1;
            period = term->factor == 1 && !term->atom->is_per_lane ? period_of(term->atom) : period;
        }
        if (is_strided && period > 1 && threads % period == 0 && bytes > largest) {
            largest = bytes;
            l->columns = period;
            l->tile_rows =
                pod_gcd(threads / period, SECTOR_BYTES / pod_max(2, pod_dtypes[load->dtype].bytes));
        }
    }
}

static void store_output(pod_cuda_builder *k, pod_cuda_output *output, pod_index at,
                         const char *element)
{
    pod_cuda_store_element(k, (pod_cuda_access){output->buffer, output->node->dtype, at}, element);
    output->is_done = true;
}

void pod_cuda_store_by_products(pod_cuda_emitter *e, pod_cuda_builder *k, pod_index flat,
                                int64_t elements)
{
    /* The first write goes last, as it may take the memory of a read. */
    for (int i = 1; i < e->writes.count; i++) {
        pod_cuda_output *write = &e->writes.items[i];
        if (write->is_done || !write->node || write->node->elements != elements)
            continue;
        const pod_cuda_term *element = pod_cuda_known_element(k, write->node, flat);
        if (!element)
            continue;
        store_output(k, write, flat, element->text);
        if (write->node->buffer == POD_NOT_STORED)
            write->node->buffer = write->buffer;
    }
}

static void note_reindexed(const loop *l, const pod_cuda_builder *k)
{
    pod_cuda_emitter *e = l->e;
    const char *own = pod_index_key(e->arena, l->flat);
    e->reindexed_buffers.count = 0;
    for (int i = 0; i < k->scope.loads.count; i++)
        if (strcmp(pod_index_key(e->arena, k->scope.loads.items[i].index), own) != 0)
            POD_PUSH(e->arena, &e->reindexed_buffers, k->scope.loads.items[i].buffer);
}

pod_cuda_call *pod_cuda_emit_loop(pod_cuda_emitter *e, pod_cuda_output *const *outputs, int count,
                                  pod_cuda_placement *place, const void *context)
{
    loop l = {e, outputs, count, .elements = outputs[0]->node->elements};
    if (l.elements == 0)
        return NULL;
    l.lanes = lanes_of(&l);
    pod_cuda_builder k = compute_outputs(&l);
    choose_tile(&l, &k);
    if (l.tile_rows > 1) {
        pod_arena_destroy(k.arena);
        k = compute_outputs(&l);
    }
    pod_index placed = place ? place(&k, l.flat, context) : l.flat;
    for (int i = 0; i < count; i++)
        store_output(&k, outputs[i], i == 0 ? placed : l.flat,
                     pod_cuda_element(&k, outputs[i]->node, l.flat).text);
    pod_cuda_store_by_products(e, &k, l.flat, l.elements);
    note_reindexed(&l, &k);
    pod_cuda_close_scope(&k);
    int64_t threads = l.elements / l.lanes, block = pod_min(threads, POD_BLOCK_THREADS);
    return pod_cuda_end_kernel(&k,
                               place             ? "update"
                               : l.tile_rows > 1 ? "transpose"
                                                 : "loop",
                               NULL, (int)block, pod_ceil_div(threads, block));
}

void pod_cuda_emit_writes(pod_cuda_emitter *e, int64_t elements, pod_cuda_output *first,
                          pod_cuda_placement *place, const void *context)
{
    POD_LIST(pod_cuda_output *) group = {0};
    if (first)
        POD_PUSH(e->arena, &group, first);
    for (int i = 0; i < e->writes.count; i++) {
        pod_cuda_output *write = &e->writes.items[i];
        if (!write->is_done && write->node && write->node->elements == elements)
            POD_PUSH(e->arena, &group, write);
    }
    if (group.count > 0)
        pod_cuda_emit_loop(e, group.items, group.count, place, context);
}

pod_cuda_call *pod_cuda_emit_copy(pod_cuda_emitter *e, pod_cuda_node *node, int buffer)
{
    pod_cuda_output output = {node, buffer, false}, *only = &output;
    return pod_cuda_emit_loop(e, &only, 1, NULL, NULL);
}

void pod_cuda_materialise(pod_cuda_emitter *e, pod_cuda_node *node)
{
    if (node->buffer != POD_NOT_STORED)
        return;
    int buffer = POD_NOT_STORED;
    for (int i = 1; i < e->writes.count && buffer == POD_NOT_STORED; i++)
        if (e->writes.items[i].node == node && !e->writes.items[i].is_done) {
            buffer = e->writes.items[i].buffer;
            e->writes.items[i].is_done = true;
        }
    if (buffer == POD_NOT_STORED)
        buffer = pod_cuda_temporary(e->p, (pod_type){node->dtype, 1, {node->elements}}).buffer;
    pod_cuda_emit_copy(e, node, buffer);
    node->buffer = buffer;
}
