/* One element of a node. Where an op picks among its operands, all of them are computed, at indices
 * that are kept in bounds, and then one is selected. */
#include "chip/cuda/emitter/indexing.h"
#include "chip/cuda/scalar.h"

#include <inttypes.h>

/* The element that is asked for. */
typedef struct request {
    pod_cuda_builder *k;
    pod_atoms *atoms;
    const pod_cuda_node *node;
    const pod_op *op;
    pod_index flat;
} request;

static const pod_index FIRST = {0};

static pod_cuda_term operand_at(const request *r, int operand, pod_index flat)
{
    const pod_cuda_node *node = r->node->operands[operand];
    return pod_cuda_element(r->k, node, node->elements == 1 ? FIRST : flat);
}

static pod_cuda_term operand_at_coordinates(const request *r, int operand,
                                            const pod_index *coordinates)
{
    return operand_at(r, operand,
                      pod_index_ravel(r->atoms, coordinates, pod_operand_type(r->op, operand)));
}

static void find_coordinates(const request *r, pod_index *coordinates)
{
    pod_index_unravel(r->atoms, r->flat, pod_result_type(r->op, 0), coordinates);
}

static pod_cuda_term named(const request *r, const char *text, bool is_per_lane)
{
    return pod_cuda_define(r->k, pod_cuda_ctype(r->node->dtype), (pod_cuda_term){text, is_per_lane},
                           r->op ? pod_op_name(r->op) : "convert");
}

static pod_cuda_term zero_of(const request *r)
{
    return (pod_cuda_term){pod_cuda_zero(r->k->arena, r->node->dtype), false};
}

static pod_cuda_term choose(const request *r, pod_cuda_term condition, pod_cuda_term yes,
                            pod_cuda_term no)
{
    if (!condition.text)
        return yes;
    return named(r, pod_format(r->k->arena, "%s ? %s : %s", condition.text, yes.text, no.text),
                 condition.is_per_lane || yes.is_per_lane || no.is_per_lane);
}

static pod_cuda_term converted(const request *r, pod_dtype from, pod_cuda_term element)
{
    return named(
        r, pod_cuda_convert(r->k->arena, r->k->p->numerics, r->node->dtype, from, element.text),
        element.is_per_lane);
}

static pod_cuda_term view(const request *r)
{
    const pod_cuda_node *node = r->node;
    pod_index coordinates[POD_MAX_RANK], at = pod_index_constant(node->offset);
    pod_index_unravel(r->atoms, r->flat, &node->view_shape, coordinates);
    for (int d = 0; d < node->view_shape.rank; d++)
        at = pod_index_add(r->atoms, at, node->strides[d], coordinates[d]);
    pod_cuda_term element = operand_at(r, 0, at);
    return node->operands[0]->dtype == node->dtype
               ? element
               : converted(r, node->operands[0]->dtype, element);
}

static pod_cuda_term elementwise(const request *r)
{
    const char *operands[3];
    bool is_per_lane = false;
    for (int i = 0; i < r->node->operand_count; i++) {
        pod_cuda_term operand = operand_at(r, i, r->flat);
        operands[i] = operand.text;
        is_per_lane |= operand.is_per_lane;
    }
    return named(
        r,
        pod_cuda_apply_op(&(pod_cuda_planner){.arena = r->k->arena, .numerics = r->k->p->numerics},
                          r->op, operands),
        is_per_lane);
}

static pod_cuda_term iota(const request *r)
{
    pod_index coordinates[POD_MAX_RANK];
    find_coordinates(r, coordinates);
    pod_index along = coordinates[r->op->dim];
    pod_dtype dtype = pod_result_type(r->op, 0)->dims[r->op->dim] > INT32_MAX ? POD_I64 : POD_I32;
    const char *number =
        pod_format(r->k->arena, "%s(%s)", pod_cuda_ctype(dtype), pod_cuda_index_text(r->k, along));
    return converted(r, dtype, (pod_cuda_term){number, pod_index_is_per_lane(along)});
}

/* Piece `at` of the operand's bits, cut into pieces of up to 64. The low bits come first. */
static pod_cuda_term piece_of_bits(const request *r, pod_index at, int bits)
{
    pod_arena *arena = r->k->arena;
    pod_dtype dtype = r->node->operands[0]->dtype;
    int own = pod_dtypes[dtype].bits;
    if (bits > own) {
        pod_cuda_term low = piece_of_bits(r, pod_index_add(r->atoms, FIRST, 2, at), bits / 2);
        pod_cuda_term high =
            piece_of_bits(r, pod_index_add(r->atoms, pod_index_constant(1), 2, at), bits / 2);
        return (pod_cuda_term){pod_format(arena, "(%s | %s << %d)", low.text, high.text, bits / 2),
                               low.is_per_lane || high.is_per_lane};
    }
    pod_index part;
    pod_cuda_term whole = operand_at(r, 0, pod_index_divide(r->atoms, at, own / bits, &part));
    const char *shift = pod_cuda_index_text(r->k, pod_index_add(r->atoms, FIRST, bits, part));
    const char *text = dtype == POD_C128
                           ? pod_format(arena, "pod_c128_bits_from(%s, %s)", whole.text, shift)
                           : pod_format(arena, "uint64_t(%s) >> (%s)",
                                        pod_cuda_bits(arena, dtype, whole.text), shift);
    return (pod_cuda_term){pod_format(arena, "pod_low_bits(%s, %d)", text, bits),
                           whole.is_per_lane || pod_index_is_per_lane(part)};
}

static pod_cuda_term bitcast(const request *r)
{
    pod_arena *arena = r->k->arena;
    pod_dtype to = r->node->dtype, from = r->node->operands[0]->dtype;
    if (pod_dtypes[to].bits == pod_dtypes[from].bits) {
        pod_cuda_term element = operand_at(r, 0, r->flat);
        return named(r, pod_cuda_bitcast(arena, to, from, element.text), element.is_per_lane);
    }
    if (to != POD_C128) {
        pod_cuda_term bits = piece_of_bits(r, r->flat, pod_dtypes[to].bits);
        return named(r, pod_cuda_from_bits(arena, to, bits.text), bits.is_per_lane);
    }
    pod_cuda_term real = piece_of_bits(r, pod_index_add(r->atoms, FIRST, 2, r->flat), 64);
    pod_cuda_term imaginary =
        piece_of_bits(r, pod_index_add(r->atoms, pod_index_constant(1), 2, r->flat), 64);
    return named(r,
                 pod_format(arena, "pod_make_complex(pod_f64_from_bits(%s), pod_f64_from_bits(%s))",
                            real.text, imaginary.text),
                 real.is_per_lane || imaginary.is_per_lane);
}

pod_index pod_cuda_clamped_start(pod_cuda_builder *k, const pod_cuda_node *node, pod_index flat,
                                 int64_t most)
{
    if (most <= 0)
        return FIRST;
    pod_cuda_term start = pod_cuda_element(k, node, flat);
    start.text = pod_format(k->arena, "pod_clamp_index(%s, %" PRId64 ")",
                            pod_cuda_index(k->arena, node->dtype, start.text), most);
    return pod_cuda_define_index(k, start, most + 1);
}

static pod_cuda_term dynamic_slice(const request *r)
{
    const pod_type *from = pod_operand_type(r->op, 0), *slice = pod_result_type(r->op, 0);
    pod_index coordinates[POD_MAX_RANK];
    find_coordinates(r, coordinates);
    for (int d = 0; d < from->rank; d++)
        coordinates[d] = pod_index_add(r->atoms, coordinates[d], 1,
                                       pod_cuda_clamped_start(r->k, r->node->operands[1 + d], FIRST,
                                                              from->dims[d] - slice->dims[d]));
    return operand_at_coordinates(r, 0, coordinates);
}

static pod_cuda_term pad(const request *r)
{
    const pod_type *from = pod_operand_type(r->op, 0);
    pod_cuda_term padding = operand_at(r, 1, FIRST), inside = {0};
    if (r->node->operands[0]->elements == 0)
        return padding;
    pod_index coordinates[POD_MAX_RANK], between;
    find_coordinates(r, coordinates);
    for (int d = 0; d < from->rank; d++) {
        int64_t step = from->dims[d] > 1 ? r->op->pad->interior[d] + 1 : 1;
        coordinates[d].constant -= r->op->pad->low[d];
        pod_index spread =
            pod_cuda_confine(r->k, coordinates[d], (from->dims[d] - 1) * step + 1, &inside);
        coordinates[d] = pod_index_divide(r->atoms, spread, step, &between);
        pod_cuda_confine(r->k, between, 1, &inside);
    }
    return choose(r, inside, operand_at_coordinates(r, 0, coordinates), padding);
}

static pod_cuda_term concatenate(const request *r)
{
    pod_index coordinates[POD_MAX_RANK];
    find_coordinates(r, coordinates);
    pod_index along = coordinates[r->op->dim];
    pod_cuda_term chosen = {0};
    for (int i = 0; i < r->node->operand_count; i++) {
        int64_t size = pod_operand_type(r->op, i)->dims[r->op->dim];
        if (size > 0 && pod_index_most(along) >= 0 && pod_index_least(along) < size) {
            pod_cuda_term inside = {0};
            coordinates[r->op->dim] = pod_cuda_confine(r->k, along, size, &inside);
            pod_cuda_term element = operand_at_coordinates(r, i, coordinates);
            chosen = chosen.text ? choose(r, inside, element, chosen) : element;
        }
        along.constant -= size;
    }
    return chosen.text ? chosen : zero_of(r);
}

static pod_cuda_term gather(const request *r)
{
    pod_cuda_slices slices = {r->op->indexing, pod_operand_type(r->op, 0),
                              pod_operand_type(r->op, 1), pod_result_type(r->op, 0),
                              r->node->operands[1]};
    pod_index coordinates[POD_MAX_RANK];
    find_coordinates(r, coordinates);
    return operand_at(r, 0, pod_cuda_operand_index(r->k, &slices, coordinates, NULL));
}

/* As pod_role_at. */
static pod_index role_of(const request *r, const pod_spec *spec)
{
    pod_cuda_planner *p = r->k->p;
    pod_index position =
        pod_cuda_define_index(r->k, (pod_cuda_term){"position", false}, p->mesh->device_count);
    if (!spec->roles)
        return position;
    pod_cuda_array roles = pod_cuda_constant(
        p, (pod_tensor){{POD_I32, 1, {p->mesh->device_count}}, (void *)spec->roles});
    return pod_cuda_define_index(
        r->k, pod_cuda_load_element(r->k, (pod_cuda_access){roles.buffer, POD_I32, position}),
        p->mesh->device_count);
}

/* The coordinates in the whole array of the element, which is in this device's shard. */
static void find_whole_coordinates(const request *r, pod_index *coordinates)
{
    const pod_mesh *mesh = r->k->p->mesh;
    const pod_spec *spec = &r->op->sharding->spec;
    const pod_type *shard = pod_result_type(r->op, 0);
    pod_index on_mesh[POD_MAX_MESH_AXES], role = role_of(r, spec);
    for (int axis = mesh->names.count - 1; axis >= 0; axis--)
        role = pod_index_divide(r->atoms, role, mesh->sizes[axis], &on_mesh[axis]);
    find_coordinates(r, coordinates);
    for (int d = 0; d < shard->rank; d++) {
        pod_index number = FIRST;
        for (const uint8_t *axis = spec->dims[d].at; axis < spec->dims[d].at + spec->dims[d].count;
             axis++)
            number = pod_index_add(r->atoms, on_mesh[*axis], mesh->sizes[*axis], number);
        coordinates[d] = pod_index_add(r->atoms, coordinates[d], shard->dims[d], number);
    }
}

/* Both take_shard and fill_padding give another value where a shard overhangs the whole. */
static pod_cuda_term of_shard(const request *r)
{
    bool takes = r->op->code == POD_OP_TAKE_SHARD;
    const pod_type *whole = takes ? pod_operand_type(r->op, 0) : &r->op->sharding->whole;
    pod_index coordinates[POD_MAX_RANK];
    pod_cuda_term inside = {0};
    find_whole_coordinates(r, coordinates);
    for (int d = 0; d < whole->rank; d++)
        coordinates[d] = pod_cuda_confine(r->k, coordinates[d], whole->dims[d], &inside);
    pod_cuda_term element =
        takes ? operand_at_coordinates(r, 0, coordinates) : operand_at(r, 0, r->flat);
    return choose(r, inside, element,
                  r->node->operand_count > 1 ? operand_at(r, 1, FIRST) : zero_of(r));
}

static pod_cuda_term compute(const request *r)
{
    if (r->node->elements == 0) /* Nothing will select it. */
        return zero_of(r);
    if (r->node->buffer != POD_NOT_STORED)
        return pod_cuda_load_element(r->k,
                                     (pod_cuda_access){r->node->buffer, r->node->dtype, r->flat});
    if (r->node->strides)
        return view(r);
    switch (r->op->code) {
    case POD_OP_CONSTANT:
        return named(r, pod_cuda_literal(r->k->arena, r->node->dtype, r->op->constant.data), false);
    case POD_OP_PARTITION_ID:
        return converted(r, POD_I32, (pod_cuda_term){"position", false});
    case POD_OP_IOTA:
        return iota(r);
    case POD_OP_BITCAST_CONVERT:
        return bitcast(r);
    case POD_OP_DYNAMIC_SLICE:
        return dynamic_slice(r);
    case POD_OP_PAD:
        return pad(r);
    case POD_OP_CONCATENATE:
        return concatenate(r);
    case POD_OP_GATHER:
        return gather(r);
    case POD_OP_TAKE_SHARD:
    case POD_OP_FILL_PADDING:
        return of_shard(r);
    default:
        return elementwise(r);
    }
}

static void **slot_of(pod_cuda_builder *k, const pod_cuda_node *node, pod_index flat)
{
    return pod_name_slot(k->arena, &k->scope.elements,
                         pod_format(k->arena, "%d@%s", node->id, pod_index_key(k->arena, flat)));
}

const pod_cuda_term *pod_cuda_known_element(pod_cuda_builder *k, const pod_cuda_node *node,
                                            pod_index flat)
{
    return *slot_of(k, node, flat);
}

pod_cuda_term pod_cuda_element(pod_cuda_builder *k, const pod_cuda_node *node, pod_index flat)
{
    void **slot = slot_of(k, node, flat);
    if (!*slot) {
        pod_cuda_term element = compute(&(request){k, &k->scope.atoms, node, node->op, flat});
        *slot = pod_arena_copy(k->arena, &element, 1, sizeof element);
    }
    return *(const pod_cuda_term *)*slot;
}
