#include "chip/cuda/emitter/index.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>

int64_t pod_index_least(pod_index index)
{
    for (int i = 0; i < index.count; i++)
        index.constant += pod_min(0, index.terms[i].factor) * index.terms[i].atom->most;
    return index.constant;
}

int64_t pod_index_most(pod_index index)
{
    for (int i = 0; i < index.count; i++)
        index.constant += pod_max(0, index.terms[i].factor) * index.terms[i].atom->most;
    return index.constant;
}

bool pod_index_is_per_lane(pod_index index)
{
    for (int i = 0; i < index.count; i++)
        if (index.terms[i].atom->is_per_lane)
            return true;
    return false;
}

const char *pod_index_key(pod_arena *arena, pod_index index)
{
    const char *key = pod_format(arena, "%" PRId64, index.constant);
    for (int i = 0; i < index.count; i++)
        key = pod_format(arena, "%s%+" PRId64 "#%d", key, index.terms[i].factor,
                         index.terms[i].atom->id);
    return key;
}

static pod_atom *intern(pod_atoms *atoms, const char *key, pod_atom atom)
{
    void **slot = pod_name_slot(atoms->arena, &atoms->known, key);
    if (!*slot) {
        atom.id = atoms->count++;
        *slot = pod_arena_copy(atoms->arena, &atom, 1, sizeof atom);
    }
    return *slot;
}

static pod_index index_of(pod_atoms *atoms, pod_atom *atom)
{
    return (pod_index){
        0, 1, pod_arena_copy(atoms->arena, &(pod_index_term){atom, 1}, 1, sizeof(pod_index_term))};
}

pod_index pod_index_variable(pod_atoms *atoms, const char *name, int64_t count, bool is_per_lane)
{
    if (count <= 1)
        return pod_index_constant(0);
    return index_of(
        atoms, intern(atoms, name,
                      (pod_atom){.most = count - 1, .is_per_lane = is_per_lane, .name = name}));
}

static pod_index sum_of(pod_atoms *atoms, pod_index a, int64_t factor, pod_index b)
{
    pod_index_term *terms = POD_NEW(atoms->arena, pod_index_term, a.count + b.count);
    pod_index sum = {a.constant + factor * b.constant, 0, terms};
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        bool takes_a = j == b.count || (i < a.count && a.terms[i].atom->id <= b.terms[j].atom->id);
        pod_index_term term = takes_a ? a.terms[i++] : (pod_index_term){b.terms[j].atom, 0};
        if (j < b.count && b.terms[j].atom == term.atom)
            term.factor += factor * b.terms[j++].factor;
        if (term.factor != 0)
            terms[sum.count++] = term;
    }
    return sum;
}

/* The divisor times a quotient, plus the remainder, is the dividend again. */
static pod_index rejoin(pod_atoms *atoms, pod_index index)
{
    for (const pod_index_term *r = index.terms; r < index.terms + index.count; r++)
        for (const pod_index_term *q = index.terms; q < r; q++)
            if (q->atom == r->atom->quotient && q->factor == r->factor * r->atom->divisor) {
                pod_index rest =
                    sum_of(atoms, index, -1, (pod_index){0, 2, (pod_index_term[]){*q, *r}});
                return pod_index_add(atoms, rest, r->factor, r->atom->dividend);
            }
    return index;
}

pod_index pod_index_add(pod_atoms *atoms, pod_index a, int64_t factor, pod_index b)
{
    pod_index sum = sum_of(atoms, a, factor, b);
    return sum.count < 2 ? sum : rejoin(atoms, sum);
}

/* Always leaves index = divisor * quotient + remainder, with a remainder that is not negative. */
bool pod_index_split(pod_atoms *atoms, pod_index index, int64_t divisor, pod_index *quotient,
                     pod_index *remainder)
{
    pod_index_term *whole = POD_NEW(atoms->arena, pod_index_term, index.count);
    pod_index_term *rest = POD_NEW(atoms->arena, pod_index_term, index.count);
    *quotient = (pod_index){0, 0, whole};
    *remainder = (pod_index){index.constant, 0, rest};
    for (int i = 0; i < index.count; i++) {
        pod_index_term term = index.terms[i];
        if (term.factor % divisor == 0)
            whole[quotient->count++] = (pod_index_term){term.atom, term.factor / divisor};
        else
            rest[remainder->count++] = term;
    }
    int64_t least = pod_index_least(*remainder);
    quotient->constant = least / divisor - (least % divisor < 0);
    remainder->constant -= quotient->constant * divisor;
    return pod_index_most(*remainder) < divisor;
}

/* The largest factor of the divisor by which the index splits. */
static int64_t common_unit(pod_atoms *atoms, pod_index index, int64_t divisor)
{
    int64_t best = 1;
    pod_index quotient, remainder;
    for (int i = 0; i < index.count; i++) {
        int64_t unit = pod_gcd(divisor, llabs(index.terms[i].factor));
        if (unit > best && pod_index_split(atoms, index, unit, &quotient, &remainder))
            best = unit;
    }
    return best;
}

pod_index pod_index_divide(pod_atoms *atoms, pod_index index, int64_t divisor, pod_index *remainder)
{
    pod_index whole, units, within;
    if (pod_index_split(atoms, index, divisor, &whole, remainder))
        return whole;
    int64_t unit = common_unit(atoms, *remainder, divisor);
    if (unit > 1) {
        pod_index_split(atoms, *remainder, unit, &units, &within);
        pod_index more = pod_index_divide(atoms, units, divisor / unit, remainder);
        *remainder = pod_index_add(atoms, within, unit, *remainder);
        return pod_index_add(atoms, whole, 1, more);
    }
    const char *key =
        pod_format(atoms->arena, "%s/%" PRId64, pod_index_key(atoms->arena, *remainder), divisor);
    pod_atom atom = {.most = pod_index_most(*remainder) / divisor,
                     .is_per_lane = pod_index_is_per_lane(*remainder),
                     .dividend = *remainder,
                     .divisor = divisor};
    pod_atom *quotient = intern(atoms, key, atom);
    atom.most = divisor - 1;
    atom.quotient = quotient;
    *remainder = index_of(atoms, intern(atoms, pod_format(atoms->arena, "%s%%", key), atom));
    return pod_index_add(atoms, whole, 1, index_of(atoms, quotient));
}

void pod_index_unravel(pod_atoms *atoms, pod_index flat, const pod_type *shape,
                       pod_index *coordinates)
{
    int first = 0;
    for (; first < shape->rank && shape->dims[first] == 1; first++)
        coordinates[first] = pod_index_constant(0);
    for (int d = shape->rank - 1; d > first; d--)
        flat = pod_index_divide(atoms, flat, shape->dims[d], &coordinates[d]);
    if (first < shape->rank)
        coordinates[first] = flat;
}

pod_index pod_index_ravel(pod_atoms *atoms, const pod_index *coordinates, const pod_type *shape)
{
    pod_index flat = pod_index_constant(0);
    for (int d = 0; d < shape->rank; d++)
        flat = pod_index_add(atoms, coordinates[d], shape->dims[d], flat);
    return flat;
}
