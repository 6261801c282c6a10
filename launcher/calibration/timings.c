#include "launcher/calibration/timings.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/units.h"
#include "launcher/accuracy.h"
#include "launcher/invocation.h"
#include "launcher/pod_files.h"
#include "launcher/request/shell_words.h"

#include <string.h>

#define MOST_FILE_BYTES (16 * POD_MIB)

typedef struct columns {
    int args, measured_s, source;
} columns;

static pod_status read_request(pod_arena *arena, pod_timing_row *row, pod_error *err)
{
    static const char *const refused[] = {"--ideal", "--values", "--verify", "--out",
                                          "--dump",  "--trace",  "--report", "--write-schedule"};
    pod_strings words = {0};
    POD_TRY(pod_split_shell_words(arena, row->timing.description, &words, err));
    if (words.count == 0)
        return pod_fail(err, POD_EINVAL, "args is empty; give the run's podsim arguments");
    POD_TRY(pod_request_parse(arena, &words, &row->request, err));
    int kind = pod_timing_kind_of(arena, &row->request);
    if (kind < 0)
        return pod_fail(err, POD_EINVAL, "'%s' is not a run that can be timed; have %s",
                        words.items[0], POD_TIMING_KIND_NAMES);
    row->timing.kind = (pod_timing_kind)kind;
    row->timing.collective = pod_collective_asked_for(arena, &row->request);
    words = pod_request_words(arena, &row->request);
    for (int i = 0; i < POD_COUNT(refused); i++)
        if (pod_strings_find(&words, refused[i]) >= 0)
            return pod_fail(err, POD_EINVAL, "%s has no place in a timing; remove it", refused[i]);
    return POD_OK;
}

static pod_status load_hardware(pod_arena *arena, const char *default_pod, pod_timing_row *row,
                                pod_error *err)
{
    pod_request *request = &row->request;
    if (!pod_option_value(request, POD_OPT_POD) && default_pod)
        POD_PUSH(arena, &request->values[POD_OPT_POD], default_pod);
    pod_choice choice = {.pod = pod_option_value(request, POD_OPT_POD),
                         .shape = pod_option_value(request, POD_OPT_SHAPE),
                         .software = pod_option_value(request, POD_OPT_SOFTWARE)};
    return pod_load_pod_or_file(arena, &choice, &row->hardware, &(pod_strings){0}, err);
}

/* No run takes thousands of seconds, so a comma can only be a decimal one. */
static pod_status read_seconds(pod_arena *arena, const char *text, double *out, pod_error *err)
{
    char *plain = pod_format(arena, "%s", text), *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    if (pod_parse_real(plain, out, err) != POD_OK || *out < 1e-9 || *out > 1e6)
        return pod_fail(err, POD_EINVAL,
                        "measured_s is '%.100s'; give a positive time in seconds, such as 1.5e-3",
                        text);
    return POD_OK;
}

/* "owner/repository:path@commit" is of the same source as the repository's other files. */
static const char *source_of(pod_arena *arena, const char *text)
{
    const char *scheme = strstr(text, "://"), *rest = scheme ? scheme + strlen("://") : text;
    return pod_format(arena, "%.*s", (int)(rest - text + strcspn(rest, ":")), text);
}

pod_status pod_complete_row(pod_arena *arena, const char *default_pod, pod_timing_row *row,
                            pod_error *err)
{
    POD_TRY(read_request(arena, row, err));
    const char *model = pod_option_value(&row->request, POD_OPT_MODEL);
    row->timing.groups[POD_BY_MODEL] = model ? model : row->timing.description;
    return load_hardware(arena, default_pod, row, err);
}

static pod_status read_row(pod_arena *arena, const char **cells, columns at,
                           const char *default_pod, pod_timing_row *row, pod_error *err)
{
    pod_timing *timing = &row->timing;
    timing->description = cells[at.args];
    timing->groups[POD_BY_SOURCE] = at.source < 0 ? "" : source_of(arena, cells[at.source]);
    POD_TRY(read_seconds(arena, cells[at.measured_s], &timing->measured_s, err));
    return pod_complete_row(arena, default_pod, row, err);
}

pod_status pod_read_timings(pod_arena *arena, const char *path, const char *default_pod,
                            pod_timing_rows *out, pod_error *err)
{
    pod_csv table;
    char *text;
    POD_TRY(pod_read_text(arena, path, MOST_FILE_BYTES, &text, err));
    POD_TRY(pod_csv_parse(arena, path, text, "measured_s", &table, err));
    columns at = {pod_csv_column(&table.header, "args"),
                  pod_csv_column(&table.header, "measured_s"),
                  pod_csv_column(&table.header, "source")};
    if (at.args < 0)
        return pod_fail(err, POD_EINVAL,
                        "%s:%d: the header has no column named args, for each run's podsim "
                        "arguments",
                        path, table.header.line);
    if (table.rows.count == 0)
        return pod_fail(err, POD_EINVAL, "%s has a header but no timings", path);
    for (const pod_csv_row *in = table.rows.items; in < table.rows.items + table.rows.count; in++) {
        pod_timing_row row = {.timing = {.file_name = path, .line = in->line}};
        POD_TRY_AT(read_row(arena, in->cells.items, at, default_pod, &row, err), err, "%s:%d", path,
                   in->line);
        POD_PUSH(arena, out, row);
    }
    return POD_OK;
}

pod_constant_set pod_constants_set_by(pod_arena *arena, const pod_strings *settings)
{
    pod_constant_set constants = {0};
    for (int i = 0; i < settings->count; i++) {
        int c = pod_constant_find(pod_split(arena, settings->items[i], '=').items[0]);
        if (c >= 0)
            constants.has[c] = true;
    }
    return constants;
}

pod_status pod_timing_of_row(pod_arena *arena, const pod_timing_row *row,
                             const pod_strings *settings, pod_timing *out, pod_error *err)
{
    const pod_strings *own = &row->request.values[POD_OPT_SET];
    pod_request request = row->request;
    pod_strings *all = &request.values[POD_OPT_SET];
    *all = (pod_strings){0};
    for (int i = 0; i < settings->count; i++)
        POD_PUSH(arena, all, settings->items[i]);
    for (int i = 0; i < own->count; i++)
        POD_PUSH(arena, all, own->items[i]);
    *out = row->timing;
    pod_constant_set given = pod_constants_set_by(arena, own);
    for (int c = 0; c < pod_constant_count; c++)
        out->own_constants.has[c] |= given.has[c];
    POD_TRY_AT(pod_request_experiment(arena, &request, &out->experiment, err), err, "%s:%d",
               out->file_name, out->line);
    return POD_OK;
}
