#include "sharding/factor_axes.h"

#include "base/units.h"
#include "sharding/specs.h"

int pod_rule_split(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_axes *axes, pod_factor_axes *out)
{
    int dealt = 0;
    bool is_spent = true; /* the factors so far are cut into single elements */
    for (int f = dim.first; f < dim.first + dim.count; f++) {
        int64_t left = rule->factors[f].size; /* 0 takes any number of axes */
        int first = dealt;
        while (is_spent && dealt < axes->count && left % mesh->sizes[axes->at[dealt]] == 0)
            left /= mesh->sizes[axes->at[dealt++]];
        out->of[f] = pod_axes_range(axes, first, dealt);
        is_spent &= left == 1;
    }
    return dealt;
}

int pod_rule_fitting_part(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                          const pod_axes *axes, int *axis)
{
    pod_factor_axes held;
    int dealt = pod_rule_split(mesh, rule, dim, axes, &held);
    for (int f = dim.first; dealt < axes->count && f < dim.first + dim.count; f++) {
        int64_t left = rule->factors[f].size / pod_axes_size(mesh, &held.of[f]);
        *axis = axes->at[dealt];
        if (left > 1)
            return (int)pod_gcd(left, mesh->sizes[*axis]);
    }
    return 1;
}

bool pod_rule_join(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_factor_axes *factors, pod_axes *out)
{
    bool is_spent = true;
    *out = (pod_axes){0};
    for (int f = dim.first; f < dim.first + dim.count; f++) {
        const pod_axes *axes = &factors->of[f];
        if (axes->count && (!is_spent || pod_axes_mask(axes) & pod_axes_mask(out)))
            return false;
        pod_axes_append(out, axes);
        is_spent &= pod_axes_size(mesh, axes) == rule->factors[f].size;
    }
    return true;
}
