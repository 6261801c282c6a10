#include "studies/calibration/pod_file.h"

#include "base/file.h"
#include "base/units.h"
#include "studies/accuracy.h"
#include "topologies/keys.h"

#include <string.h>

enum { INDENT = 4, COMMENT_COLUMN = 39 };

/* By key, in the order of pod_keys, which keeps each group together. */
typedef struct entry {
    const char *value, *comment;
} entry;

typedef struct writer {
    pod_arena *arena;
    entry *entries;
    pod_strings lines, open_groups;
    pod_error *err;
} writer;

static const char *spelt(pod_arena *arena, const pod_key *key, const char *value)
{
    if (key->type == POD_KEY_BOOL)
        return strchr("1tT", *value) ? "true" : "false";
    double number;
    if (key->type <= POD_KEY_REAL && pod_parse_real(value, &number, &(pod_error){0}) == POD_OK)
        return pod_format(arena, "%.9g", number);
    return pod_format(arena, "\"%s\"", value);
}

static pod_status assign(writer *w, const char *name, const char *value, const char *comment)
{
    const pod_key *key;
    POD_TRY(pod_key_find(w->arena, name, &key, w->err));
    w->entries[key - pod_keys] = (entry){spelt(w->arena, key, value), comment};
    return POD_OK;
}

/* The base's errors are not those of the new constants, so a kind without timings loses them. */
static pod_status assign_accuracy(writer *w, const char *kind, json_object *errors)
{
    const char *group = pod_format(w->arena, "accuracy.%s", kind);
    POD_TRY(assign(w, pod_format(w->arena, "%s.timings", group),
                   errors ? pod_json_text(errors, "timings") : "0", NULL));
    if (!errors)
        return POD_OK;
    POD_TRY(assign(w, pod_format(w->arena, "%s.error", group),
                   pod_format(w->arena, "%.3f", pod_json_real(errors, "fitted")), NULL));
    return assign(w, pod_format(w->arena, "%s.held_out_error", group),
                  pod_format(w->arena, "%.3f", pod_json_real(errors, "model_held_out")), NULL);
}

static pod_status assign_all(writer *w, const pod_strings *settings, json_object *report)
{
    for (int i = 0; i < settings->count; i++) {
        pod_strings sides = pod_split(w->arena, settings->items[i], '=');
        POD_TRY(assign(w, sides.items[0], sides.items[1], "given with --set"));
    }
    json_object *constants = pod_json_at(report, "constants");
    for (int i = 0; i < pod_json_count(constants); i++) {
        json_object *constant = json_object_array_get_idx(constants, i);
        POD_TRY(assign(
            w, pod_json_text(constant, "key"), pod_json_text(constant, "fitted"),
            pod_format(w->arena, "fitted to %s timings", pod_json_text(constant, "timings"))));
    }
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        const char *name = pod_timing_kind_name(w->arena, kind);
        POD_TRY(assign_accuracy(w, name, pod_json_at(pod_json_at(report, "errors"), name)));
    }
    return POD_OK;
}

static void add_line(writer *w, const char *text, const char *comment)
{
    char *line = pod_format(w->arena, "%*s%s", INDENT * w->open_groups.count, "", text);
    POD_PUSH(w->arena, &w->lines,
             comment ? pod_format(w->arena, "%-*s # %s", COMMENT_COLUMN - 1, line, comment) : line);
}

/* Closes and opens groups until just those of `path` are open. */
static void enter(writer *w, const char *const *path, int depth)
{
    int shared = 0;
    while (shared < pod_min(depth, w->open_groups.count) &&
           strcmp(path[shared], w->open_groups.items[shared]) == 0)
        shared++;
    while (w->open_groups.count > shared) {
        w->open_groups.count--;
        add_line(w, "};", NULL);
    }
    for (int d = shared; d < depth; d++) {
        if (d == 0)
            add_line(w, "", NULL);
        add_line(w, pod_format(w->arena, "%s = {", path[d]), NULL);
        POD_PUSH(w->arena, &w->open_groups, path[d]);
    }
}

pod_status pod_write_calibrated_pod(pod_arena *arena, const char *path, const char *base,
                                    const pod_strings *settings, json_object *report,
                                    pod_error *err)
{
    writer w = {.arena = arena, .entries = POD_NEW(arena, entry, pod_key_count), .err = err};
    POD_TRY(assign_all(&w, settings, report));
    for (int k = 0; k < pod_key_count; k++) {
        if (!w.entries[k].value)
            continue;
        pod_strings parts = pod_split(arena, pod_keys[k].name, '.');
        enter(&w, parts.items, parts.count - 1);
        add_line(&w,
                 pod_format(arena, "%s = %s;", parts.items[parts.count - 1], w.entries[k].value),
                 w.entries[k].comment);
    }
    enter(&w, NULL, 0);
    const char *body = pod_join(arena, &w.lines, "\n"), *source = pod_json_text(report, "file");

    pod_new_file file;
    POD_TRY(pod_new_file_open(arena, path, &file, err));
    fprintf(file.stream,
            "# Written by podsim calibrate from %.*s.\n\nversion = %d;\nbase = \"%s\";\n%s\n",
            (int)strcspn(source, "\n"), source, POD_CONFIG_VERSION, base, body);
    return pod_new_file_commit(&file, err);
}
