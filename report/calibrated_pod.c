#include "report/calibrated_pod.h"

#include "base/units.h"
#include "studies/accuracy.h"
#include "topologies/changes.h"
#include "topologies/migrate.h"
#include "topologies/software.h"

#include <math.h>
#include <string.h>

enum { INDENT = 4, COMMENT_COLUMN = 39 };
#define MOST_FIGURE 1e9 /* that a key of accuracy takes */

/* There is one for each key, in the order of pod_keys, which keeps each group together. */
typedef struct entry {
    const char *value, *comment;
} entry;

typedef struct writer {
    pod_arena *arena;
    const pod_calibration *calibration;
    pod_config start; /* what the pod's own file said */
    entry *entries;
    pod_strings lines, open_groups;
    pod_error *err;
} writer;

/* A setting's value in libconfig's syntax. */
static const char *spelt(pod_arena *arena, const pod_key *key, const char *value)
{
    if (key->type == POD_KEY_BOOL)
        return strchr("1tT", *value) ? "true" : "false";
    double number;
    if (pod_key_is_number(key) && pod_parse_real(value, &number, &(pod_error){0}) == POD_OK)
        return pod_format(arena, "%.15g", number);
    char *escaped = POD_NEW(arena, char, 2 * strlen(value) + 1);
    for (char *next = escaped; *value; value++) {
        if (*value == '"' || *value == '\\')
            *next++ = '\\';
        *next++ = *value;
    }
    return pod_format(arena, "\"%s\"", escaped);
}

static pod_status assign(writer *w, const char *name, const char *value, const char *comment)
{
    const pod_key *key;
    POD_TRY(pod_key_find(w->arena, name, &key, w->err));
    if (!pod_key_is_retired(key))
        w->entries[key - pod_keys] = (entry){spelt(w->arena, key, value), comment};
    return POD_OK;
}

/* The base's errors are not those of the new constants, so a kind without timings loses them. */
static pod_status assign_accuracy(writer *w, const char *kind, const pod_accuracy *score)
{
    const struct {
        const char *name;
        double value;
    } figures[] = {{"timings", score->timings},
                   {"models", score->models},
                   {"most_chips", score->most_chips},
                   {"error", score->error},
                   {"held_out_error", score->held_out_error},
                   {"source_held_out_error", score->source_held_out_error},
                   {"spread", score->spread}};
    for (int i = 0; i < (score->timings > 0 ? POD_COUNT(figures) : 1); i++)
        POD_TRY(assign(w, pod_format(w->arena, "accuracy.%s.%s", kind, figures[i].name),
                       pod_format(w->arena, "%.3f", fmin(figures[i].value, MOST_FIGURE)), NULL));
    return POD_OK;
}

static pod_status assign_all(writer *w, const pod_strings *settings)
{
    const pod_fit *fit = &w->calibration->fit;
    const pod_scores *scores = &w->calibration->scores;
    for (int i = 0; i < w->start.assignments.count; i++) {
        const pod_config_line *line = &w->start.assignments.items[i];
        if (!pod_key_is_in(line->key, "accuracy"))
            POD_TRY(assign(
                w, line->key, line->value,
                pod_format(w->arena, "from %.*s", (int)strcspn(line->place, "\n"), line->place)));
    }
    for (int i = 0; i < settings->count; i++) {
        pod_strings sides = pod_split(w->arena, settings->items[i], '=');
        POD_TRY(assign(w, sides.items[0], sides.items[1], "given with --set"));
    }
    const char *software = w->calibration->hardware->software.name;
    if (strcmp(software, POD_DEFAULT_SOFTWARE) != 0)
        POD_TRY(assign(w, "software.name", software, "that of the timings"));
    for (int c = 0; c < pod_constant_count; c++)
        if (!isnan(fit->values.at[c]))
            POD_TRY(assign(w, pod_constants[c].key, pod_format(w->arena, "%.9g", fit->values.at[c]),
                           pod_format(w->arena, "fitted to %d timing%s", fit->evidence[c],
                                      fit->evidence[c] == 1 ? "" : "s")));
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++)
        POD_TRY(assign_accuracy(w, pod_timing_kind_name(w->arena, kind), &scores->accuracy[kind]));
    return assign(w, "accuracy.collective.ops", scores->timed_collectives, NULL);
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

static const char *file_text(writer *w)
{
    pod_arena *arena = w->arena;
    w->lines.count = 0;
    for (int k = 0; k < pod_key_count; k++) {
        const entry *own = &w->entries[k];
        if (!own->value)
            continue;
        pod_strings parts = pod_split(arena, pod_keys[k].name, '.');
        enter(w, parts.items, parts.count - 1);
        add_line(w, pod_format(arena, "%s = %s;", parts.items[parts.count - 1], own->value),
                 own->comment);
    }
    enter(w, NULL, 0);
    const char *source = w->calibration->timings->items[0].file_name, *base = w->start.base.value;
    return pod_format(arena, "# Written by podsim calibrate from %.*s.\n\nversion = %d;\n%s%s\n",
                      (int)strcspn(source, "\n"), source, POD_CONFIG_VERSION,
                      base ? pod_format(arena, "base = \"%s\";\n", base) : "",
                      pod_join(arena, &w->lines, "\n"));
}

pod_status pod_format_calibrated_pod(pod_arena *arena, const pod_calibration *calibration,
                                     const pod_strings *settings, const char **out, pod_error *err)
{
    writer w = {.arena = arena,
                .calibration = calibration,
                .entries = POD_NEW(arena, entry, pod_key_count),
                .err = err};
    POD_TRY(pod_config_of(arena, calibration->hardware, &w.start, err));
    POD_TRY(assign_all(&w, settings));
    /* The checksum is of the file as it will be read. */
    pod_config written;
    POD_TRY(pod_config_parse(arena, "the new pod file", file_text(&w), &written, err));
    POD_TRY(assign(&w, "accuracy.checksum", pod_config_checksum(arena, &written),
                   "of the hardware above, for which alone these errors hold"));
    *out = file_text(&w);
    return POD_OK;
}
