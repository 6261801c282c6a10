#include "launcher/pod_files.h"

#include "base/file.h"
#include "base/units.h"
#include "sharding/placement/placement.h"
#include "topologies/config.h"
#include "topologies/wiring/wiring.h"

#include <unistd.h>

#define MOST_PLACEMENT_BYTES (64 * POD_MIB)

/* A pod file names a link file from its own folder. */
static pod_status read_link_file(pod_arena *arena, const char *named_in, pod_network_spec *network,
                                 pod_error *err)
{
    if (named_in && *network->name != '/' && pod_file_name(named_in) != named_in)
        network->name = pod_path_in(arena, pod_folder_of(arena, named_in), network->name);
    char *text;
    POD_TRY(pod_read_text(arena, network->name, POD_MOST_LINK_FILE_BYTES, &text, err));
    network->file_text = text;
    return POD_OK;
}

pod_status pod_load_pod_or_file(pod_arena *arena, const pod_choice *choice, pod_hardware *out,
                                pod_strings *notes, pod_error *err)
{
    pod_choice with_text = *choice;
    with_text.read_link_file = read_link_file;
    if (choice->pod && !choice->file_text && pod_looks_like_path(choice->pod)) {
        char *text;
        POD_TRY(pod_read_text(arena, choice->pod, POD_MOST_POD_FILE_BYTES, &text, err));
        with_text.file_text = text;
    }
    if (choice->software && !choice->software_text && pod_looks_like_path(choice->software)) {
        char *text;
        POD_TRY(pod_read_text(arena, choice->software, POD_MOST_POD_FILE_BYTES, &text, err));
        with_text.software_text = text;
    }
    return pod_hardware_load(arena, &with_text, out, notes, err);
}

pod_status pod_place_by_method_or_file(pod_arena *arena, const pod_hardware *hardware,
                                       const char *how, pod_mesh *mesh, pod_strings *notes,
                                       pod_error *err)
{
    pod_strings methods = pod_placement_methods(arena);
    int method;
    if (!how || pod_choose(arena, "placement", how, &methods, &method, err) == POD_OK)
        return pod_mesh_place(arena, hardware, how, mesh, notes, err);
    if (!pod_looks_like_path(how) && access(how, F_OK) != 0) {
        POD_PUSH(arena, &methods, "best"); /* an experiment finds it by timing the candidates */
        return pod_fail(err, POD_EINVAL, "placement '%.200s' is neither a method nor a file; %s",
                        how, pod_suggest(arena, how, &methods));
    }
    char *text;
    POD_TRY(pod_read_text(arena, how, MOST_PLACEMENT_BYTES, &text, err));
    return pod_place_as_listed(arena, hardware, how, text, mesh, err);
}
