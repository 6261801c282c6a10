#include "topologies/networks.h"

#include "base/units.h"
#include "base/utf8.h"
#include "topologies/wiring/wiring.h"

#include <string.h>
#include <strings.h>

bool pod_draft_has_torus(const pod_draft *draft)
{
    return strcasecmp(draft->hardware.ici.network.name, "torus") == 0;
}

static bool is_flag(const char *place)
{
    return place && strncmp(place, "--", strlen("--")) == 0 && strcmp(place, "--ideal") != 0;
}

static bool is_users_file(const pod_draft *draft, const char *place)
{
    const char *name = draft->hardware.name;
    return place && draft->hardware.file_text && strncmp(place, name, strlen(name)) == 0 &&
           place[strlen(name)] == ':';
}

/* A flag overrides a file, and a file its base. What stands beside the network cannot be meant. */
static pod_status refuse_beside(const pod_draft *draft, const void *field, const char *what,
                                pod_error *err)
{
    const char *name = draft->hardware.ici.network.name;
    const char *place = pod_draft_place(draft, field);
    const char *network_place = pod_draft_place(draft, &draft->hardware.ici.network.name);
    if (!is_flag(place) && !(is_users_file(draft, place) && !is_flag(network_place)))
        return POD_OK;
    return pod_fail(err, POD_EINVAL,
                    "%s: only a torus has %s, and the network is '%.200s'; drop that, or use "
                    "--network torus",
                    place, what, name);
}

pod_status pod_draft_drop_torus(pod_draft *draft, pod_error *err)
{
    if (pod_draft_has_torus(draft))
        return POD_OK;
    pod_slice_spec *slice = &draft->hardware.slice;
    if (slice->twist)
        POD_TRY(refuse_beside(draft, &slice->twist, "a twist", err));
    if (slice->wrap[0] || slice->wrap[1] || slice->wrap[2])
        POD_TRY(refuse_beside(draft, slice->wrap, "wraparound links", err));
    for (int axis = 0; axis < POD_AXES; axis++) {
        const pod_link_spec *link = &draft->hardware.ici.axis[axis];
        POD_TRY(refuse_beside(draft, &link->link_gbytes_per_s, "a rate for each axis", err));
        POD_TRY(refuse_beside(draft, &link->hop_latency_us, "a latency for each axis", err));
    }
    slice->twist = false;
    memset(slice->wrap, 0, sizeof slice->wrap);
    return POD_OK;
}

static pod_status take_text(pod_arena *arena, const char *text, pod_network_spec *network,
                            pod_error *err)
{
    char *plain;
    if (strlen(text) > POD_MOST_LINK_FILE_BYTES)
        return pod_fail(err, POD_EINVAL, "%.200s is above the limit of %s for a link file",
                        network->name, pod_format_bytes(arena, POD_MOST_LINK_FILE_BYTES));
    POD_TRY(pod_plain_text(arena, network->name, text, strlen(text), &plain, err));
    network->file_text = plain;
    return POD_OK;
}

static pod_status read_links(pod_arena *arena, const pod_choice *choice, const pod_draft *draft,
                             pod_network_spec *network, const char *text, pod_error *err)
{
    const char *place = pod_draft_place(draft, &network->name);
    if (text && (!place || !pod_names_link_file(network->name)))
        return pod_fail(err, POD_EINVAL,
                        "a link file's text is given, but the network is '%.200s'; name the file "
                        "too, as in links.csv",
                        network->name);
    if (!pod_names_link_file(network->name))
        return POD_OK;
    if (text)
        return take_text(arena, text, network, err);
    if (!choice->read_link_file)
        return pod_fail(err, POD_EINVAL,
                        "network '%.200s' looks like a path, but the library opens no files; give "
                        "the file's text as link_file",
                        network->name);
    POD_TRY_AT(choice->read_link_file(arena, is_users_file(draft, place) ? choice->pod : NULL,
                                      network, err),
               err, "%s", place);
    return POD_OK;
}

pod_status pod_draft_wire(pod_arena *arena, const pod_choice *choice, pod_draft *draft,
                          pod_strings *notes, pod_error *err)
{
    pod_hardware *hardware = &draft->hardware;
    POD_TRY(read_links(arena, choice, draft, &hardware->ici.network, choice->link_text, err));
    POD_TRY(read_links(arena, choice, draft, &hardware->dcn.network, choice->dcn_link_text, err));
    POD_TRY(pod_hardware_wire(arena, hardware, notes, err));
    if (hardware->slice.count == 1 && strcasecmp(hardware->dcn.network.name, "flat") != 0)
        POD_PUSH(arena, notes,
                 "the network between slices changes nothing with one slice; add --slices");
    return POD_OK;
}
