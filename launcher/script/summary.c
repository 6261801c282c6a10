#include "launcher/script/summary.h"

#include "base/file.h"
#include "base/file_guard.h"
#include "chip/memory.h"
#include "launcher/accuracy.h"
#include "launcher/script/program.h"
#include "launcher/values/describe_compute.h"
#include "launcher/views.h"
#include "report/json/accuracy.h"
#include "report/json/describe.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_DETAILED_PROGRAMS = 4 };

/* The script may change its folder before the files are written. */
static void anchor_paths(pod_arena *arena, pod_request *request)
{
    static const pod_option files[] = {POD_OPT_SUMMARY, POD_OPT_TRACE, POD_OPT_REPORT};
    char folder[PATH_MAX];
    for (int i = 0; i < POD_COUNT(files); i++) {
        const char *path = pod_option_value(request, files[i]);
        if (path && *path != '/' && getcwd(folder, sizeof folder))
            pod_option_set(arena, request, files[i], pod_format(arena, "%s/%s", folder, path));
    }
}

static pod_status claim_summary(pod_arena *arena, const char *path, pod_error *err)
{
    POD_TRY(pod_guard_output(arena, pod_options[POD_OPT_SUMMARY].name, path, err));
    return pod_blame_option(POD_OPT_SUMMARY, pod_check_writable(arena, path, err), err);
}

pod_status pod_claim_summary_files(pod_script *script, pod_error *err)
{
    anchor_paths(script->arena, &script->request);
    const pod_invocation *inv = &script->invocation;
    const char *path = pod_option_value(inv->request, POD_OPT_SUMMARY);
    pod_status status = path && pod_is_root(inv) ? claim_summary(inv->arena, path, err) : POD_OK;
    POD_TRY(pod_from_root(inv, status, NULL, 0, err));
    return pod_views_check(inv, err);
}

typedef POD_LIST(const pod_ledger_entry *) entry_list;

/* Of two that take as long, the one that was called first stays first. */
static entry_list costliest_first(pod_arena *arena, const pod_ledger *ledger)
{
    entry_list sorted = {0};
    for (const pod_ledger_entry *entry = ledger->entries; entry; entry = entry->next) {
        POD_PUSH(arena, &sorted, entry);
        int at = sorted.count - 1;
        for (; at > 0 && sorted.items[at - 1]->total_ps < entry->total_ps; at--)
            sorted.items[at] = sorted.items[at - 1];
        sorted.items[at] = entry;
    }
    return sorted;
}

static void describe_totals(const pod_script *script, json_object *summary)
{
    const pod_ledger *ledger = &script->ledger;
    const pod_network *network = pod_script_network(script);
    double time_s = pod_seconds(ledger->now_ps), flops = ledger->unlisted.flops;
    int64_t hbm_peak_bytes = 0;
    for (const pod_ledger_entry *entry = ledger->entries; entry; entry = entry->next)
        flops += entry->flops;
    for (int device = 0; device < network->device_count; device++)
        hbm_peak_bytes = pod_max(hbm_peak_bytes, script->devices[device].hbm_peak_bytes);
    double peak_flops =
        pod_peak_flops_per_s(&network->hardware->chip) * network->device_count * time_s;
    pod_json_put_real(summary, "time_s", time_s);
    pod_json_put_real(summary, "flops", flops);
    pod_json_put_real(summary, "mfu", peak_flops > 0 ? flops / peak_flops : 0);
    pod_json_put_integer(summary, "hbm_peak_bytes", hbm_peak_bytes);
    pod_json_put_integer(summary, "hbm_capacity_bytes",
                         pod_hbm_capacity_bytes(&network->hardware->chip));

    json_object *unlisted = pod_json_put_object(summary, "unlisted_programs");
    pod_json_put_integer(unlisted, "calls", ledger->unlisted.calls);
    pod_json_put_real(unlisted, "total_time_s", pod_seconds(ledger->unlisted.total_ps));

    pod_json_put_integer(summary, "unfinished_calls", ledger->unfinished_calls);

    json_object *copies = pod_json_put_object(summary, "copies");
    pod_json_put_integer(copies, "count", ledger->copies);
    pod_json_put_integer(copies, "bytes", ledger->copied_bytes);
    pod_json_put_real(copies, "time_s", pod_seconds(ledger->copy_ps));
    pod_json_put_integer(summary, "put_bytes", ledger->put_bytes);
    pod_json_put_integer(summary, "fetched_bytes", ledger->fetched_bytes);
}

/* Each program has all the keys of a report of `run`, so that the same tools can read it. */
static void describe_program(pod_arena *arena, const pod_ledger_entry *entry, json_object *summary,
                             json_object *program)
{
    json_object *report = pod_entry_report(arena, entry);
    pod_json_put_text(program, "name", pod_json_text(report, "program"));
    pod_json_put_integer(program, "calls", entry->calls);
    pod_json_put_real(program, "total_time_s", pod_seconds(entry->total_ps));
    pod_json_put_integer(program, "schema", POD_REPORT_SCHEMA);
    pod_json_put_text(program, "command", pod_command_names[POD_RUN]);
    pod_json_put(program, "pod", json_object_get(pod_json_at(summary, "pod")));
    FOR_EACH_MEMBER (member, report, "")
        pod_json_put(program, member.key, json_object_get(member.val));
    pod_share_accuracy(arena, summary, program);
}

static void describe_script(pod_invocation *inv, const pod_script *script,
                            const entry_list *entries)
{
    pod_json_put_integer(inv->report, "schema", POD_REPORT_SCHEMA);
    pod_json_put_text(inv->report, "command", "script");
    const pod_strings *argv = &inv->request->operands;
    if (argv->count > 0) /* A module's name follows its -m. */
        pod_json_put_text(inv->report, "script",
                          argv->items[argv->count > 1 && *argv->items[0] == '-']);
    pod_describe_pod(inv->arena, inv->topology, pod_option_given(inv->request, POD_OPT_IDEAL),
                     &inv->notes, inv->report);
    describe_totals(script, inv->report);
    if (inv->computes_values)
        pod_describe_compute(inv);
    inv->figures.is_timed = true;
    pod_report_accuracy(inv);
    json_object *programs = pod_json_put_array(inv->report, "programs");
    for (int i = 0; i < entries->count; i++)
        describe_program(inv->arena, entries->items[i], inv->report,
                         pod_json_put_object(programs, NULL));
    pod_json_put_texts(inv->report, "notes", &inv->notes);
    pod_json_put_texts(inv->report, "warnings", &inv->warnings);
}

/* An entry has lost its profile if the script dropped the program, but the log still has it. */
static const pod_profile *profile_of(const pod_script *script, const pod_ledger_entry *entry,
                                     json_object *report)
{
    const pod_calls *calls = &script->log.calls;
    for (int i = 0; !entry->profile && i < calls->count; i++)
        if (calls->items[i].profile->summary.time_s == pod_json_real(report, "time_s") &&
            strcmp(calls->items[i].name, pod_json_text(report, "name")) == 0)
            return calls->items[i].profile;
    return entry->profile;
}

static pod_status write_views(pod_invocation *inv, const pod_script *script,
                              const entry_list *entries, pod_error *err)
{
    pod_script_views views = {.calls = &script->log.calls,
                              .details = POD_NEW(inv->arena, pod_page_subject, entries->count)};
    for (int i = 0; i < pod_min(entries->count, MOST_DETAILED_PROGRAMS); i++) {
        json_object *report = json_object_array_get_idx(pod_json_at(inv->report, "programs"), i);
        const pod_profile *profile = profile_of(script, entries->items[i], report);
        if (profile)
            views.details[views.detail_count++] =
                (pod_page_subject){.report = report, .topology = inv->topology, .profile = profile};
    }
    inv->script_views = &views;
    return pod_views_write(inv, POD_OK, err);
}

static pod_status write_summary(const pod_invocation *inv, pod_error *err)
{
    const char *path = pod_option_value(inv->request, POD_OPT_SUMMARY);
    if (!path)
        return POD_OK;
    pod_new_file file;
    POD_TRY(pod_new_file_open(inv->arena, path, &file, err));
    fprintf(file.stream, "%s\n", pod_json_format(inv->report));
    return pod_new_file_commit(&file, err);
}

typedef struct summarizing {
    const pod_script *script;
    char *json;
} summarizing;

static pod_status summarize(pod_arena *arena, void *context, pod_error *err)
{
    summarizing *s = context;
    pod_host alone = {.ranks = pod_ranks_alone(), .threads = 1};
    pod_invocation inv = s->script->invocation;
    inv.arena = arena;
    inv.host = &alone;
    inv.report = pod_json_new_object(arena);
    inv.notes.items = pod_arena_copy(arena, inv.notes.items, inv.notes.count, sizeof(char *));
    inv.notes.capacity = inv.notes.count;
    entry_list entries = costliest_first(arena, &s->script->ledger);
    describe_script(&inv, s->script, &entries);

    pod_guard_files(arena);
    pod_status status = write_views(&inv, s->script, &entries, err);
    s->json = strdup(pod_json_format(inv.report));
    pod_error *cause = status == POD_OK ? err : &(pod_error){0};
    pod_status written = pod_blame_option(POD_OPT_SUMMARY, write_summary(&inv, cause), cause);
    return status == POD_OK ? written : status;
}

pod_status pod_script_summarize(pod_script *script, char **out_json, pod_error *err)
{
    summarizing s = {script, NULL};
    pthread_mutex_lock(&script->lock);
    pod_status status = pod_arena_run(summarize, &s, err);
    pthread_mutex_unlock(&script->lock);
    *out_json = s.json;
    return status;
}
