/* What a layer leaves behind: activations for its backward pass, or its part of the KV cache. */
#include "workloads/transformer/net.h"

#include "base/units.h"

/* An 8-bit cache holds keys and values up to this. */
#define LARGEST_CACHED 8.0

static pod_shape stack_of(const pod_visit *v, const pod_array *x)
{
    pod_shape shape = {.type.dtype = pod_dtype_of(x)};
    pod_shape_add(&shape, 'i', v->entries);
    pod_shape_merge(&shape, x, "");
    return shape;
}

static pod_variable *start_variable(pod_tracer *t, const pod_shape *shape, const char *name,
                                    const char *kind)
{
    pod_array *zeros = pod_outer_zeros(t, shape);
    zeros->value->name = name;
    zeros->value->kind = kind;
    return pod_outer_variable(zeros);
}

static void save(pod_visit *v, pod_activation which, pod_array *x)
{
    pod_tracer *t = x->tracer;
    pod_strings names = pod_split(t->arena, POD_CHECKPOINT_NAMES ",activation", ',');
    const char *name = pod_format(t->arena, "%s.%s", v->slot->name, names.items[which]);
    pod_shape one = pod_shape_of(x), all = stack_of(v, x);
    pod_stash stash = {start_variable(t, &all, name, POD_MEMORY_SAVED), NULL};
    pod_array *entry = v->entry;
    if (v->net->recipe->offloaded >> which & 1) {
        stash.stack->array->value->is_offloaded = true;
        stash.near = start_variable(t, &one, name, POD_MEMORY_SAVED);
        pod_array *older = pod_transfer(pod_get(stash.near));
        pod_set(stash.near, x);
        x = older;
        entry = pod_offset(entry, -1); /* the first goes to entry 0, and is overwritten there */
    }
    pod_set(stash.stack, pod_set_at(pod_get(stash.stack), "i", &entry, x));
    POD_PUSH(t->arena, &v->slot->stashes, stash);
}

static pod_array *restore(pod_visit *v)
{
    const pod_stash *stash = &v->slot->stashes.items[v->stashes_met++];
    if (!stash->near)
        return pod_pick(stash->stack->array, 'i', v->entry);
    pod_array *x = pod_get(stash->near);
    pod_set(stash->near,
            pod_transfer(pod_pick(stash->stack->array, 'i', pod_offset(v->entry, -1))));
    return x;
}

pod_array *pod_keep(pod_visit *v, pod_activation which, pod_array *x)
{
    if (!pod_keeps(v->net->recipe, which))
        return x;
    pod_shape shape = pod_shape_of(x);
    if (x->tracer->pass == POD_RECOMPUTING)
        x->value = pod_arrange(restore(v), &shape)->value;
    else
        save(v, which, x);
    return x;
}

/* ---- The cache. That of a window is a ring, in which a position lies at itself modulo the size.
 */

static pod_variable *start_cache(pod_visit *v, const char *part, const pod_array *x, int64_t size)
{
    pod_net *net = v->net;
    const char *name = pod_format(net->tracer.arena, "%s.%s_cache", v->slot->name, part);
    pod_shape all = stack_of(v, x);
    all.type.dims[pod_dim(all.dims, 'T')] = size;
    if (net->recipe->phase == POD_PREFILLING)
        return start_variable(&net->tracer, &all, name, POD_MEMORY_CACHE);
    bool is_coded = pod_dtypes[all.type.dtype].bytes == 1;
    pod_filling filling = {.how = POD_FILL_UNIFORM,
                           .name = name,
                           .amount =
                               is_coded ? pod_largest_code(all.type.dtype) / LARGEST_CACHED : 1};
    pod_array *cache = pod_net_argument(net, &all, name, POD_MEMORY_CACHE, filling);
    cache->value->is_donated = true;
    return pod_outer_variable(cache);
}

pod_array *pod_cache(pod_visit *v, const char *name, pod_array *x)
{
    pod_net *net = v->net;
    const pod_recipe *recipe = net->recipe;
    if (recipe->phase == POD_TRAINING)
        return x;
    int64_t window = pod_layer_window(net->model, v->slot->first_layer), seq = recipe->seq;
    int64_t size = window ? pod_min(window, seq) : seq;
    bool is_coded = pod_dtypes[recipe->kv_dtype].bytes == 1,
         decodes = recipe->phase == POD_DECODING;
    pod_array *scale =
        pod_number(x->tracer, net->dtype, LARGEST_CACHED / pod_largest_code(recipe->kv_dtype));

    pod_shape shape = pod_shape_without(x, "shua");
    pod_shape_add(&shape, 's', pod_size(x, 's'));
    pod_shape_merge(&shape, x, "");
    pod_array *fresh = pod_relabel(pod_arrange(x, &shape), "sbk", "TCK");
    if (!decodes)
        fresh = pod_roll(pod_stretch(fresh, 'T', seq - size, seq), 'T', seq);
    if (is_coded)
        pod_quantise(fresh, recipe->kv_dtype, scale);
    fresh = is_coded ? fresh->codes : pod_cast(fresh, recipe->kv_dtype);

    pod_variable *cache = start_cache(v, name, fresh, size);
    POD_PUSH(net->tracer.arena, &net->caches, cache);
    int64_t place = decodes ? (seq - 1) % size : 0;
    if (v->is_working) {
        pod_array *old = pod_pick(pod_get(cache), 'i', v->entry);
        fresh = pod_where(v->is_working, fresh,
                          pod_stretch(old, 'T', place, place + pod_size(fresh, 'T')));
    }
    pod_array *corner[] = {v->entry, pod_number(x->tracer, POD_I32, (double)place)};
    pod_set(cache, pod_set_at(pod_get(cache), "iT", corner, fresh));
    if (!decodes)
        return x;
    pod_array *all = pod_pick(pod_get(cache), 'i', v->entry);
    return is_coded ? pod_dequantise(all, scale) : pod_cast(all, net->dtype);
}
