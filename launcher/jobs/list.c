#include "launcher/jobs/list.h"

#include "base/csv.h"
#include "base/file.h"
#include "base/units.h"
#include "launcher/request/shell_words.h"
#include "studies/jobs/jobs.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MOST_FILE_BYTES POD_MIB
#define MOST_DELAY_S 1e5

/* What a job has besides its command: as a flag, and as a column. */
enum { NAME, CHIPS, DELAY, FIELD_COUNT };
static const char *const flags[FIELD_COUNT] = {"--name", "--chips", "--delay"};
static const char *const columns[FIELD_COUNT] = {"name", "chips", "delay_s"};

static int field_of_word(const char *word)
{
    size_t length = strcspn(word, "=");
    for (int field = 0; field < FIELD_COUNT; field++)
        if (length == strlen(flags[field]) && strncmp(word, flags[field], length) == 0)
            return field;
    return -1;
}

/* Moves the job's own flags from `words` to `fields`. */
static pod_status take_fields(pod_strings *words, const char **fields, pod_error *err)
{
    int kept = 0;
    for (int at = 0; at < words->count; at++) {
        const char *word = words->items[at], *equals = strchr(word, '=');
        int field = field_of_word(word);
        if (field < 0) {
            words->items[kept++] = word;
            continue;
        }
        if (fields[field])
            return pod_fail(err, POD_EINVAL, "%s is given twice", flags[field]);
        fields[field] = equals ? equals + 1 : pod_strings_at(words, ++at);
        if (!fields[field] || !*fields[field] || strncmp(fields[field], "--", 2) == 0)
            return pod_fail(err, POD_EINVAL, "%s needs a value", flags[field]);
    }
    words->count = kept;
    return POD_OK;
}

static pod_status check_request(const pod_request *request, pod_error *err)
{
    static const pod_option unused[] = {POD_OPT_VALUES, POD_OPT_VERIFY, POD_OPT_OUT,
                                        POD_OPT_DUMP,   POD_OPT_TRACE,  POD_OPT_REPORT,
                                        POD_OPT_TOKENS, POD_OPT_PRICE,  POD_OPT_CHIP_MTBF};
    if (request->is_sweep || request->is_search ||
        !pod_command_takes(request->command, POD_OPT_OVERLAP))
        return pod_fail(err, POD_EINVAL,
                        "a job is one run of matmul, collective, run, train, prefill or decode");
    for (pod_option option = 0; option < POD_OPTION_COUNT; option++)
        if (pod_option_given(request, option) && pod_command_takes(POD_JOBS, option) &&
            option != POD_OPT_SOFTWARE && option != POD_OPT_TIME_ONLY)
            return pod_fail(err, POD_EINVAL, "%s is for all the jobs, so give it to 'podsim jobs'",
                            pod_options[option].name);
    for (int i = 0; i < POD_COUNT(unused); i++)
        if (pod_option_given(request, unused[i]))
            return pod_fail(err, POD_EINVAL, "%s has no place in a job, which is only timed",
                            pod_options[unused[i]].name);
    return POD_OK;
}

static pod_status read_delay(pod_arena *arena, const char *text, double *out_s, pod_error *err)
{
    char *plain = pod_format(arena, "%s", text ? text : "0"), *comma = strchr(plain, ',');
    /* A comma is a decimal one, unless it could part the thousands. */
    if (comma && (strlen(comma) != strlen(",000") || *plain == '0'))
        *comma = '.';
    if (pod_parse_real(plain, out_s, err) != POD_OK || *out_s < 0 || *out_s > MOST_DELAY_S)
        return pod_fail(err, POD_EINVAL,
                        "the delay is '%.100s'; give seconds from 0 to %g, such as 0.25", text,
                        MOST_DELAY_S);
    return POD_OK;
}

static bool has_name(const pod_job_entries *jobs, const char *name)
{
    for (int i = 0; i < jobs->count; i++)
        if (strcmp(jobs->items[i].name, name) == 0)
            return true;
    return false;
}

static pod_status add_job(pod_arena *arena, const char *place, const char *line,
                          const char **fields, pod_job_entries *jobs, pod_error *err)
{
    if (jobs->count == POD_MOST_JOBS)
        return pod_fail(err, POD_EINVAL, "this is above the limit of %d jobs", POD_MOST_JOBS);
    pod_job_entry job = {.place = place};
    pod_strings words;
    POD_TRY(pod_split_shell_words(arena, line, &words, err));
    POD_TRY(take_fields(&words, fields, err));
    if (words.count > 0 && strcmp(words.items[0], "podsim") == 0)
        words = (pod_strings){words.items + 1, words.count - 1, words.count - 1};
    POD_TRY(pod_request_parse(arena, &words, &job.request, err));
    POD_TRY(check_request(&job.request, err));
    POD_TRY(read_delay(arena, fields[DELAY], &job.delay_s, err));
    job.chips = fields[CHIPS];
    if (!job.chips)
        return pod_fail(
            err, POD_EINVAL,
            "the job has no chips; give them as in --chips 0-7, or in a column named chips");
    const char *command = pod_command_names[job.request.command];
    job.name = fields[NAME] ? fields[NAME] : pod_format(arena, "%s %d", command, jobs->count + 1);
    if (has_name(jobs, job.name))
        return pod_fail(err, POD_EINVAL, "an earlier job is also named '%.100s'", job.name);
    POD_PUSH(arena, jobs, job);
    return POD_OK;
}

/* Other columns are the user's own, but a delay under another name would be lost in silence. */
static pod_status check_header(const pod_csv_row *header, pod_error *err)
{
    for (int i = 0; i < header->cells.count; i++)
        if (strncasecmp(header->cells.items[i], "delay", strlen("delay")) == 0 &&
            pod_csv_column(header, columns[DELAY]) < 0)
            return pod_fail(err, POD_EINVAL, "unknown column '%.100s'; did you mean '%s'?",
                            header->cells.items[i], columns[DELAY]);
    return POD_OK;
}

static pod_status add_file(pod_arena *arena, const char *path, pod_job_entries *jobs,
                           pod_error *err)
{
    char *text;
    pod_csv table;
    POD_TRY(pod_read_text(arena, path, MOST_FILE_BYTES, &text, err));
    POD_TRY(pod_csv_parse(arena, path, text, "args", &table, err));
    POD_TRY_AT(check_header(&table.header, err), err, "%s:%d", path, table.header.line);
    if (table.rows.count == 0)
        return pod_fail(err, POD_EINVAL, "%s has a header but no jobs", path);
    for (int i = 0; i < table.rows.count; i++) {
        const char **cells = table.rows.items[i].cells.items, *fields[FIELD_COUNT];
        for (int field = 0; field < FIELD_COUNT; field++) {
            int column = pod_csv_column(&table.header, columns[field]);
            fields[field] = column >= 0 && *cells[column] ? cells[column] : NULL;
        }
        const char *place = pod_format(arena, "%s:%d", path, table.rows.items[i].line);
        POD_TRY_AT(
            add_job(arena, place, cells[pod_csv_column(&table.header, "args")], fields, jobs, err),
            err, "%s", place);
    }
    return POD_OK;
}

/* Every job has --chips, so an operand without it is a file. */
static bool is_file(const char *operand)
{
    return !strstr(operand, "--") && (pod_looks_like_path(operand) || access(operand, F_OK) == 0);
}

pod_status pod_read_jobs(pod_arena *arena, const pod_strings *operands, pod_job_entries *out,
                         pod_error *err)
{
    *out = (pod_job_entries){0};
    for (int i = 0; i < operands->count; i++) {
        const char *operand = operands->items[i], *fields[FIELD_COUNT] = {0};
        const char *place = pod_format(arena, "job %d", out->count + 1);
        if (is_file(operand))
            POD_TRY(add_file(arena, operand, out, err));
        else
            POD_TRY_AT(add_job(arena, place, operand, fields, out, err), err, "%s", place);
    }
    return POD_OK;
}
