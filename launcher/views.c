#include "launcher/views.h"

#include "base/file.h"
#include "base/file_guard.h"
#include "launcher/schedule_file/schedule_file.h"
#include "report/views/page.h"
#include "report/views/trace.h"

enum { MOST_WORDS = 128 };
#define COMPRESSED_FILES "*.gz,*.bz2,*.xz,*.zst,*.zip"

static const pod_option view_options[] = {POD_OPT_TRACE, POD_OPT_REPORT, POD_OPT_WRITE_SCHEDULE};

bool pod_wants_views(const pod_request *request)
{
    for (int i = 0; i < POD_COUNT(view_options); i++)
        if (pod_option_given(request, view_options[i]))
            return true;
    return false;
}

static pod_status guard_named_files(pod_arena *arena, const pod_strings *words, pod_error *err)
{
    for (int i = 0; i < words->count; i++) {
        pod_strings names = pod_split(arena, words->items[i], ','); /* A sweep takes lists. */
        POD_PUSH(arena, &names, words->items[i]);
        POD_TRY(pod_guard_inputs_at(arena, &names, err));
    }
    return POD_OK;
}

/* A file that the command line names is an input before it is read, and even if it never is. */
static pod_status guard_command_line(const pod_invocation *inv, pod_error *err)
{
    const pod_request *request = inv->request;
    POD_TRY(guard_named_files(inv->arena, &request->operands, err));
    for (pod_option option = 0; option < POD_OPTION_COUNT; option++)
        if (option != POD_OPT_TRACE && option != POD_OPT_REPORT && option != POD_OPT_SUMMARY &&
            option != POD_OPT_WRITE_SCHEDULE)
            POD_TRY(guard_named_files(inv->arena, &request->values[option], err));
    return POD_OK;
}

static pod_status check_file(const pod_invocation *inv, pod_option option, pod_error *err)
{
    const pod_request *request = inv->request;
    const char *path = pod_option_value(request, option);
    if (request->values[option].count > 1)
        return pod_fail(err, POD_EINVAL, "name one file, for all the runs together");
    if (pod_option_given(request, POD_OPT_DUMP) && !request->is_script)
        return pod_fail(err, POD_EINVAL, "--dump stops before there is anything to show");
    if (option == POD_OPT_TRACE && (request->is_sweep || request->is_search))
        return pod_fail(err, POD_EINVAL,
                        "a trace shows a single run; use --report, or trace one of the runs");
    if (option == POD_OPT_WRITE_SCHEDULE &&
        (request->is_sweep || request->is_search || request->operands.count > 1))
        return pod_fail(err, POD_EINVAL, "a schedule file holds one collective of a single run");
    if (pod_matches_any(inv->arena, COMPRESSED_FILES, path))
        return pod_fail(err, POD_EINVAL, "'%s' would not be compressed; leave out the '%s'", path,
                        strrchr(path, '.'));
    return pod_check_writable(inv->arena, path, err);
}

static pod_status check_files(const pod_invocation *inv, pod_error *err)
{
    for (int i = 0; i < POD_COUNT(view_options); i++) {
        pod_option option = view_options[i];
        const char *path = pod_option_value(inv->request, option);
        if (!path)
            continue;
        POD_TRY(pod_guard_output(inv->arena, pod_options[option].name, path, err));
        POD_TRY(pod_blame_option(option, check_file(inv, option, err), err));
    }
    return guard_command_line(inv, err);
}

pod_status pod_views_check(const pod_invocation *inv, pod_error *err)
{
    if (!pod_wants_views(inv->request) && !pod_option_given(inv->request, POD_OPT_SUMMARY))
        return POD_OK;
    return pod_from_root(inv, pod_is_root(inv) ? check_files(inv, err) : POD_OK, NULL, 0, err);
}

pod_request pod_without_views(const pod_request *request)
{
    pod_request rest = *request;
    for (int i = 0; i < POD_COUNT(view_options); i++)
        rest.values[view_options[i]] = (pod_strings){0};
    return rest;
}

/* The script's own arguments are left out, since they may hold secrets. */
static pod_strings script_words(pod_arena *arena, const pod_request *request)
{
    pod_request flags = *request;
    flags.operands.count = 0;
    pod_strings all = pod_request_words(arena, &flags), words = {0};
    for (int i = 1; i < all.count; i++)
        POD_PUSH(arena, &words, all.items[i]);
    const pod_strings *argv = &request->operands;
    int name_words = argv->count > 0 && strcmp(argv->items[0], "-m") == 0 ? 2 : 1;
    for (int i = 0; i < argv->count && i < name_words; i++)
        POD_PUSH(arena, &words, argv->items[i]);
    return words;
}

/* The flags that do not change the run are left out, so that the same run gives the same bytes. */
static pod_strings args_of(pod_arena *arena, const pod_request *request)
{
    pod_request run = pod_without_views(request);
    run.values[POD_OPT_JSON].count = run.values[POD_OPT_THREADS].count = 0;
    run.values[POD_OPT_OUT].count = 0;
    run.values[POD_OPT_SUMMARY].count = 0;
    pod_strings words = pod_request_words(arena, &run), args = {0};
    if (run.is_script)
        words = script_words(arena, &run);
    if (run.is_sweep)
        POD_PUSH(arena, &args, pod_command_names[POD_SWEEP]);
    for (int i = 0; i < words.count && i <= MOST_WORDS; i++)
        POD_PUSH(arena, &args, i == MOST_WORDS ? "..." : pod_clip(arena, words.items[i]));
    return args;
}

static void add_note(json_object *report, const char *text)
{
    json_object *notes = pod_json_at(report, "notes");
    pod_json_put_text(notes ? notes : pod_json_put_array(report, "notes"), NULL, text);
}

static pod_page_subject subject_of(const pod_invocation *inv)
{
    if (inv->script_views)
        return (pod_page_subject){.report = inv->report,
                                  .details = inv->script_views->details,
                                  .detail_count = inv->script_views->detail_count};
    /* The plans of a search have no one mesh to draw on a map. */
    return (pod_page_subject){.report = inv->report,
                              .topology = inv->request->is_search ? NULL : inv->topology,
                              .mesh = inv->mesh,
                              .profile = inv->profile};
}

static const pod_calls *calls_of(pod_arena *arena, const pod_invocation *inv)
{
    if (inv->script_views)
        return inv->script_views->calls;
    pod_call *step = POD_NEW(arena, pod_call, 1);
    pod_calls *calls = POD_NEW(arena, pod_calls, 1);
    *step = (pod_call){"step", inv->profile, 0};
    *calls = (pod_calls){step, 1, .end_ps = inv->profile->timeline.times.total_ps};
    return calls;
}

static pod_status save(pod_arena *arena, const pod_document *document, const char *path,
                       pod_error *err)
{
    pod_new_file file;
    POD_TRY(pod_new_file_open(arena, path, &file, err));
    fwrite(document->text, 1, document->bytes, file.stream);
    return pod_new_file_commit(&file, err);
}

static pod_status write_file(const pod_invocation *inv, pod_option option, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(inv->arena);
    pod_strings args = args_of(scratch, inv->request);
    const char *path = pod_option_value(inv->request, option);
    pod_strings omissions = {0};
    pod_document document = option == POD_OPT_TRACE
                                ? pod_make_trace(scratch, calls_of(scratch, inv), &args, &omissions)
                                : pod_make_page(scratch, subject_of(inv), &args, &omissions);
    POD_TRY(pod_blame_option(option, save(scratch, &document, path, err), err));
    pod_json_put_text(inv->report, option == POD_OPT_TRACE ? "trace_file" : "report_file", path);
    for (int i = 0; i < omissions.count; i++)
        add_note(inv->report,
                 pod_format(scratch, "to keep %s small, %s", path, omissions.items[i]));
    pod_arena_destroy(scratch);
    return POD_OK;
}

static pod_status write_schedule(const pod_invocation *inv, const char *path, pod_error *err)
{
    const pod_collective_instances *all = &inv->profile->executable->collectives.all;
    if (all->count == 0)
        return pod_fail(err, POD_EINVAL,
                        "this collective sends nothing, so it has no schedule to write");
    POD_TRY(pod_write_schedule(inv->arena, inv->topology->network,
                               all->items[0]->selection->schedule, path, err));
    pod_json_put_text(inv->report, "schedule_file", path);
    return POD_OK;
}

/* The page comes first, so that it does not take in the notes about the trace. */
static pod_status write_files(const pod_invocation *inv, pod_error *err)
{
    if (!pod_is_root(inv) || !pod_json_at(inv->report, "schema"))
        return POD_OK;
    POD_TRY(pod_guard_verdict(inv->arena, err));
    const char *schedule_path = pod_option_value(inv->request, POD_OPT_WRITE_SCHEDULE);
    if (schedule_path && inv->profile)
        POD_TRY(
            pod_blame_option(POD_OPT_WRITE_SCHEDULE, write_schedule(inv, schedule_path, err), err));
    if (pod_option_given(inv->request, POD_OPT_REPORT))
        POD_TRY(write_file(inv, POD_OPT_REPORT, err));
    if (pod_option_given(inv->request, POD_OPT_TRACE) && (inv->profile || inv->script_views))
        POD_TRY(write_file(inv, POD_OPT_TRACE, err));
    return POD_OK;
}

pod_status pod_views_write(const pod_invocation *inv, pod_status status, pod_error *err)
{
    if (!pod_wants_views(inv->request))
        return status;
    pod_error *cause = status == POD_OK ? err : &(pod_error){0};
    pod_status written = pod_from_root(inv, write_files(inv, cause), NULL, 0, cause);
    return status == POD_OK ? written : status;
}
