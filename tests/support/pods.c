#include "tests/support/pods.h"

#include "ici/faults.h"
#include "sharding/mesh.h"
#include "tests/support/check.h"
#include "topologies/load.h"

#include <stdlib.h>

static const char *after(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

pod_status try_test_pod(const char *description, pod_network **out)
{
    pod_strings words = pod_split(arena, description, ' '), failed = {0}, slowed = {0}, notes = {0};
    pod_choice choice = {.pod = words.items[0], .ideal = true};
    for (int i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        if (after(word, "twist"))
            choice.twist = true;
        else if (after(word, "fitted"))
            choice.ideal = false;
        else if (after(word, "wrap="))
            choice.wrap = after(word, "wrap=");
        else if (after(word, "slices="))
            choice.slices = (int)strtol(after(word, "slices="), NULL, 10);
        else if (after(word, "fail="))
            POD_PUSH(arena, &failed, after(word, "fail="));
        else if (after(word, "slow="))
            POD_PUSH(arena, &slowed, after(word, "slow="));
        else
            POD_PUSH(arena, &choice.settings, word);
    }
    pod_hardware *hardware = POD_NEW(arena, pod_hardware, 1);
    POD_TRY(pod_hardware_load(arena, &choice, hardware, &notes, &err));
    *out = pod_network_build(arena, hardware);
    return pod_faults_apply(arena, *out, &failed, &slowed, &notes, &err);
}

pod_network *test_pod(const char *description)
{
    pod_network *network = NULL;
    REQUIRE_OK(try_test_pod(description, &network));
    return network;
}

const char *random_pod(pod_random *random, int most_chips)
{
    static const char *const twisted[] = {"2x2x4", "2x4x4", "4x2x4", "3x3x6", "4x2x2"};
    static const char *const wraps[] = {"none", "all", "all", "x", "y,z"};
    const char *generation = pod_random_below(random, 4) ? "v4" : "tpu7x";
    const char *slices = pod_random_below(random, 4)   ? ""
                         : pod_random_below(random, 2) ? " slices=2"
                                                       : " slices=3";
    if (pod_random_below(random, 6) == 0)
        return pod_format(arena, "%s-%s twist%s", generation,
                          twisted[pod_random_below(random, POD_COUNT(twisted))], slices);
    int shape[POD_AXES];
    do
        for (int axis = 0; axis < POD_AXES; axis++)
            shape[axis] = 1 + pod_random_below(random, 8);
    while (shape[0] * shape[1] * shape[2] > most_chips || shape[0] == 1 ||
           shape[1] * shape[2] == 1);
    const char *wrap =
        wraps[pod_random_below(random, POD_COUNT(wraps) - (shape[1] == 1 || shape[2] == 1))];
    return pod_format(arena, "%s-%dx%dx%d wrap=%s%s", generation, shape[0], shape[1], shape[2],
                      wrap, slices);
}

pod_groups groups_along(const pod_network *network, const char *axes)
{
    const pod_mesh *mesh = pod_mesh_physical(arena, network->hardware);
    pod_strings names = axes ? pod_split(arena, axes, ',') : mesh->names;
    pod_axes along = {0};
    unsigned used = 0;
    for (int i = 0; i < names.count; i++)
        REQUIRE_OK(pod_mesh_take_axis(arena, mesh, names.items[i], &along, &used, &err));
    return pod_mesh_groups(arena, mesh, &along);
}
