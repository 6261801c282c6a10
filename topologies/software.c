#include "topologies/software.h"

#include "topologies/config.h"
#include "topologies/names.h"

#include <string.h>
#include <strings.h>

#define FOLDER "topologies/software/"

pod_strings pod_software_names(pod_arena *arena)
{
    pod_strings names = {0};
    for (const pod_built_in_file *file = pod_built_in_software; file->path; file++) {
        const char *name = file->path + strlen(FOLDER);
        POD_PUSH(arena, &names, pod_format(arena, "%.*s", (int)strcspn(name, "."), name));
    }
    return names;
}

/* Sets the keys of the file that the draft does not have yet. */
static pod_status fill_from(pod_arena *arena, const pod_config *config, pod_draft *draft,
                            pod_error *err)
{
    for (int i = 0; i < config->assignments.count; i++) {
        const pod_config_line *line = &config->assignments.items[i];
        const pod_key *key;
        POD_TRY(pod_key_find(arena, line->key, &key, err));
        if (!pod_key_is_in(line->key, "software"))
            return pod_fail(err, POD_EINVAL,
                            "%s: %s is not a key of the group 'software'; set it in a pod file",
                            line->place, line->key);
        if (!draft->places[key - pod_keys])
            POD_TRY(pod_draft_set(arena, draft, line->key, line->value, line->place, err));
    }
    return POD_OK;
}

static pod_status fill_from_built_in(pod_arena *arena, const char *name, pod_draft *draft,
                                     pod_error *err)
{
    pod_strings names = pod_software_names(arena);
    int index;
    POD_TRY(pod_choose(arena, "software", name, &names, &index, err));
    const pod_built_in_file *file = &pod_built_in_software[index];
    pod_config config;
    POD_TRY(pod_config_parse(arena, file->path, file->text, &config, err));
    return fill_from(arena, &config, draft, err);
}

static pod_status fill_from_file(pod_arena *arena, const char *name, const char *text,
                                 pod_draft *draft, pod_error *err)
{
    pod_config config;
    POD_TRY(pod_config_parse(arena, name, text, &config, err));
    POD_TRY(fill_from(arena, &config, draft, err));
    if (!pod_draft_place(draft, &draft->hardware.software.name))
        POD_TRY(pod_draft_set(arena, draft, "software.name", name, "--software", err));
    if (config.base.value)
        POD_TRY_AT(fill_from_built_in(arena, config.base.value, draft, err), err, "%s: base",
                   config.base.place);
    return POD_OK;
}

static void forget_software(pod_draft *draft)
{
    for (int k = 0; k < pod_key_count; k++)
        if (pod_key_is_in(pod_keys[k].name, "software"))
            draft->places[k] = NULL;
}

pod_status pod_draft_set_software(pod_arena *arena, pod_draft *draft, const char *name,
                                  const char *text, pod_error *err)
{
    if (!draft->places)
        draft->places = POD_NEW(arena, const char *, pod_key_count);
    const char *place = pod_draft_place(draft, &draft->hardware.software.name);
    const char *own = place ? draft->hardware.software.name : POD_DEFAULT_SOFTWARE;
    if (text || (name && strcasecmp(name, own) != 0))
        forget_software(draft);
    if (text)
        POD_TRY(fill_from_file(arena, name ? name : "custom", text, draft, err));
    else if (name && pod_looks_like_path(name))
        return pod_fail(err, POD_EINVAL,
                        "'%.200s' looks like a path, but the library opens no files; give the "
                        "file's text as software_file",
                        name);
    else if (name)
        POD_TRY(fill_from_built_in(arena, name, draft, err));
    else if (place)
        POD_TRY_AT(fill_from_built_in(arena, own, draft, err), err, "%s", place);
    return fill_from_built_in(arena, POD_DEFAULT_SOFTWARE, draft, err);
}
