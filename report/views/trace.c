/* The first process is the step: its loops, and its collectives by axis. Then each chip is one,
 * with a thread for each unit and each link that leaves it.
 *
 * Many chips have the same clock and the same load on their links. So when the trace would be too
 * large, alike chips go first, and only then trips of loops and repeated calls.
 */
#include "report/views/trace.h"

#include "base/units.h"
#include "report/views/calls.h"
#include "report/views/loads.h"

#include <inttypes.h>

enum {
    TRACE_SCHEMA = 1,
    MOST_BYTES = 45 * 1000 * 1000,
    ENDING_BYTES = 1000 * 1000, /* kept free for the notes and the arguments */
    MOST_SPANS = 100 * 1000,
    LEAST_KINDS = 4,  /* of chips, that there must be room for */
    MOST_KINDS = 32,  /* that stand for all, if not all fit */
    MOST_CHIPS = 256, /* Perfetto slows to a crawl with thousands */
    STEP_PID = 1,
    THREADS_PER_PROCESS = 100,
    MOST_LINKS = 64, /* of a chip */
    SWITCH_LINKS = 8
};

/* These are by work, as JSON. */
typedef struct labels {
    const char **names, **facts;
} labels;

typedef struct tracer {
    pod_arena *arena;
    const pod_calls *calls;
    pod_calls_view view;
    pod_loads loads; /* of the costliest program */
    labels *labels;  /* by program */
    /* By program, and then by chip as `loads` lists them; NULL where its devices do not differ. */
    const pod_readings ***readings;
    pod_spans *spans; /* by program, on the clock of the process that is being written */
    pod_document out;
} tracer;

/* It is named when its first slice comes, so that no track is empty. */
typedef struct thread {
    int pid, number;
    const char *name;
    bool is_named;
} thread;

/* Perfetto keeps whole nanoseconds. Rounding both ends of each slice alike keeps them nested. */
static int64_t nanoseconds(int64_t time_ps)
{
    return (time_ps + 500) / 1000;
}

static void add_time(tracer *t, const char *key, int64_t time_ns)
{
    pod_document_add(&t->out, ",\"%s\":%" PRId64 ".%03d", key, time_ns / 1000,
                     (int)(time_ns % 1000));
}

static const char *quoted(pod_arena *arena, const char *text)
{
    return pod_json_take_line(arena, pod_json_new_text(text));
}

/* `kind` is "process" or "thread". */
static void add_heading(tracer *t, const char *kind, int pid, int tid, const char *name, int place)
{
    pod_document_add(&t->out,
                     "%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\","
                     "\"args\":{\"name\":%s}},"
                     "\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_sort_index\","
                     "\"args\":{\"sort_index\":%d}}",
                     t->out.text[t->out.bytes - 1] == '[' ? "" : ",", pid, tid, kind,
                     quoted(t->arena, name), pid, tid, kind, place);
}

static int name_thread(tracer *t, thread *on)
{
    int tid = on->pid * THREADS_PER_PROCESS + on->number;
    if (!on->is_named)
        add_heading(t, "thread", on->pid, tid, on->name, on->number);
    on->is_named = true;
    return tid;
}

/* The caller adds the name and the arguments, and the closing brace. */
static void open_slice(tracer *t, thread *on, pod_interval time)
{
    int tid = name_thread(t, on);
    pod_document_add(&t->out, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d", on->pid, tid);
    add_time(t, "ts", nanoseconds(time.start_ps));
    add_time(t, "dur", nanoseconds(time.end_ps) - nanoseconds(time.start_ps));
}

/* The caller adds the arguments, and the closing brace. `time` is within the call. */
static void open_span(tracer *t, thread *on, const pod_call_view *call, const pod_span *span,
                      pod_interval time)
{
    int64_t start_ps = call->time.start_ps;
    open_slice(t, on, (pod_interval){start_ps + time.start_ps, start_ps + time.end_ps});
    if (span->kind == POD_SPAN_WORK)
        pod_document_add(&t->out, ",\"name\":%s",
                         t->labels[call->program->index].names[span->work->index]);
    else if (span->kind == POD_SPAN_TRIP)
        pod_document_add(&t->out, ",\"name\":\"trip %" PRId64 "\"", span->first_trip);
    else
        pod_document_add(&t->out, ",\"name\":\"trips %" PRId64 " to %" PRId64 ", folded\"",
                         span->first_trip, span->first_trip + span->trips - 1);
}

/* Declares `call`, and loops over the calls that show their ops on a device. */
#define FOR_EACH_SHOWN_CALL(call, t, device)                                                       \
    for (const pod_call_view *(call) = (t)->view.calls.items;                                      \
         (call) < (t)->view.calls.items + (t)->view.calls.count; (call)++)                         \
        if ((call)->shows_ops && pod_call_uses(&(t)->view, call, device))

static void add_spans(tracer *t, thread *on, const pod_call_view *call, pod_track track)
{
    const pod_spans *spans = &t->spans[call->program->index];
    for (int i = 0; i < spans->list.count && !t->out.is_full; i++) {
        const pod_span *span = &spans->list.items[i];
        pod_interval time;
        if (!pod_span_on(span, track, &time))
            continue;
        open_span(t, on, call, span, time);
        if (span->kind != POD_SPAN_WORK)
            pod_document_add(&t->out, "}");
        else if (track == POD_TRACK_HBM)
            pod_document_add(&t->out, ",\"args\":{\"bytes\":%.0f}}",
                             span->work->event->times.hbm_bytes);
        else
            pod_document_add(&t->out, ",\"args\":%s}",
                             t->labels[call->program->index].facts[span->work->index]);
    }
}

static void add_track(tracer *t, int pid, int device, pod_track track)
{
    thread on = {pid, (int)track, pod_track_names[track], false};
    FOR_EACH_SHOWN_CALL (call, t, device)
        add_spans(t, &on, call, track);
}

static void add_call(tracer *t, thread *on, const pod_call_view *call)
{
    const char *name = call->program ? pod_clip(t->arena, call->program->name) : "programs";
    if (call->calls > 1)
        name = pod_format(t->arena, "%" PRId64 " calls of %s", call->calls, name);
    open_slice(t, on, call->time);
    pod_document_add(&t->out, ",\"name\":%s}", quoted(t->arena, name));
    if (call->shows_ops)
        add_spans(t, on, call, POD_TRACK_FLOW);
}

static void add_step(tracer *t)
{
    thread flow = {.pid = STEP_PID, .name = "Step and loops"};
    add_heading(t, "process", STEP_PID, 0, "Step", 0);
    for (int i = 0; i < t->view.programs.count; i++)
        t->spans[i] = t->view.programs.items[i]->spans;
    for (int i = 0; i < t->view.calls.count; i++)
        if (pod_call_uses(&t->view, &t->view.calls.items[i], t->view.main_device))
            add_call(t, &flow, &t->view.calls.items[i]);
    for (pod_track track = POD_TRACK_LINKS; track < POD_TRACK_COUNT; track++)
        add_track(t, STEP_PID, t->view.main_device, track);
}

/* Calls without the main device may run beside those of the step, so their chips show them. */
static void add_other_calls(tracer *t, int pid, int device)
{
    thread flow = {.pid = pid, .name = "Other programs"};
    for (int i = 0; i < t->view.calls.count; i++) {
        const pod_call_view *call = &t->view.calls.items[i];
        if (pod_call_uses(&t->view, call, device) &&
            !pod_call_uses(&t->view, call, t->view.main_device))
            add_call(t, &flow, call);
    }
}

static const char *with_speed(pod_arena *arena, const char *name, double speed)
{
    if (speed == 1)
        return name;
    return speed == 0 ? pod_format(arena, "%s (dead)", name)
                      : pod_format(arena, "%s (at %.3g of full speed)", name, speed);
}

/* A slice lasts as long as its collective. Its "busy" is the share of that time in which the link
 * carried its bytes. */
static void add_traffic(tracer *t, thread *on, const pod_call_view *call, int link)
{
    const pod_network *network = t->loads.network;
    const pod_spans *spans = &t->spans[call->program->index];
    pod_track track = POD_TRACK_LINKS + pod_link_axis(network, link);
    for (int i = 0; i < spans->list.count && !t->out.is_full; i++) {
        const pod_span *span = &spans->list.items[i];
        pod_interval time;
        if (!pod_span_on(span, track, &time))
            continue;
        int64_t bytes =
            pod_saturating_times(pod_work_link_bytes(span->work, link), pod_max(span->trips, 1));
        if (bytes == 0)
            continue;
        open_span(t, on, call, span, time);
        pod_document_add(&t->out, ",\"args\":{\"bytes\":%" PRId64 ",\"busy\":%.3g}}", bytes,
                         (double)bytes * network->links[link].ps_per_byte /
                             (double)(time.end_ps - time.start_ps));
    }
}

static void add_link(tracer *t, int pid, int device, int number, int link)
{
    const pod_network *network = t->loads.network;
    if (!pod_link_exists(&t->loads, link))
        return;
    double speed = pod_link_speed(&t->loads, link);
    thread on = {pid, POD_TRACK_LINKS + number,
                 with_speed(t->arena, pod_link_name(t->arena, network, link), speed), false};
    if (speed == 0) {
        open_slice(t, &on, (pod_interval){0, t->calls->end_ps});
        pod_document_add(&t->out, ",\"name\":\"dead\"}");
        return;
    }
    FOR_EACH_SHOWN_CALL (call, t, device)
        add_traffic(t, &on, call, link);
}

/* What switches send belongs to no chip, so the busiest such links are shown with the first one. */
static void add_switch_links(tracer *t, int pid, int device, int first_number)
{
    const pod_network *network = t->loads.network;
    bool *is_shown = POD_NEW(t->arena, bool, network->link_count - network->first_graph_link);
    for (int i = 0; i < SWITCH_LINKS; i++) {
        int busiest = -1;
        double longest_ps = 0;
        for (int link = network->first_graph_link; link < network->link_count; link++) {
            if (is_shown[link - network->first_graph_link] ||
                pod_is_chips_ici_link(network, link) ||
                pod_link_busy_ps(&t->loads, link) <= longest_ps)
                continue;
            busiest = link;
            longest_ps = pod_link_busy_ps(&t->loads, link);
        }
        if (busiest < 0)
            return;
        is_shown[busiest - network->first_graph_link] = true;
        add_link(t, pid, device, first_number + i, busiest);
    }
}

static void add_count(tracer *t, int pid, const char *name, int64_t time_ps, int64_t bytes)
{
    pod_document_add(&t->out, ",\n{\"ph\":\"C\",\"pid\":%d", pid);
    add_time(t, "ts", nanoseconds(time_ps));
    pod_document_add(&t->out, ",\"name\":\"%s\",\"args\":{\"bytes\":%" PRId64 "}}", name, bytes);
}

static void add_counters(tracer *t, int pid, const pod_call_view *call)
{
    const pod_spans *spans = &t->spans[call->program->index];
    for (int i = 0; i < spans->levels.count; i++) {
        const pod_level *level = &spans->levels.items[i];
        int64_t time_ps = call->time.start_ps + level->time_ps;
        if (i == 0 || level->hbm_bytes != level[-1].hbm_bytes)
            add_count(t, pid, "HBM held", time_ps, level->hbm_bytes);
        if (i == 0 || level->vmem_bytes != level[-1].vmem_bytes)
            add_count(t, pid, "VMEM held", time_ps, level->vmem_bytes);
    }
}

/* A chip with two devices shows the work of one: the main device, or else its first. */
static int device_of(const tracer *t, int chip)
{
    const pod_network *network = t->loads.network;
    return pod_device_chip(network, t->view.main_device) == chip
               ? t->view.main_device
               : chip * network->hardware->chip.devices;
}

static void add_idleness(tracer *t, pod_arena *scratch, int pid, int device, int listed)
{
    thread on = {pid, THREADS_PER_PROCESS - 1, "Idle", false};
    FOR_EACH_SHOWN_CALL (call, t, device) {
        if (!t->readings[call->program->index])
            continue;
        int64_t start_ps = call->time.start_ps;
        pod_intervals waits =
            pod_list_idleness(scratch, t->readings[call->program->index][listed],
                              call->time.end_ps - start_ps, 1 + call->program->spans.list.count);
        for (int i = 0; i < waits.count; i++) {
            open_slice(t, &on,
                       (pod_interval){start_ps + waits.items[i].start_ps,
                                      start_ps + waits.items[i].end_ps});
            pod_document_add(&t->out, ",\"name\":\"waiting for other devices\"}");
        }
    }
}

/* `listed` is the chip's place among those of the loads. */
static void add_chip(tracer *t, int listed)
{
    const pod_network *network = t->loads.network;
    int chip = t->loads.chips[listed], pid = STEP_PID + 1 + chip, device = device_of(t, chip);
    pod_arena *scratch = pod_arena_child(t->arena);
    for (int i = 0; i < t->view.programs.count; i++)
        t->spans[i] = pod_retime_spans(scratch, &t->view.programs.items[i]->schedule_spans,
                                       t->readings[i] ? t->readings[i][listed] : NULL);
    const char *name = pod_format(t->arena, "Chip %s", pod_chip_name(t->arena, network, chip));
    add_heading(t, "process", pid, 0, with_speed(t->arena, name, network->chip_speed[chip]), pid);
    if (network->chip_speed[chip] > 0) {
        add_other_calls(t, pid, device);
        for (pod_track track = POD_TRACK_MXU; track < POD_TRACK_LINKS; track++)
            add_track(t, pid, device, track);
        FOR_EACH_SHOWN_CALL (call, t, device)
            add_counters(t, pid, call);
        add_idleness(t, scratch, pid, device, listed);
    }
    int links = (int)pod_min(pod_chip_link_count(&t->loads, chip), MOST_LINKS);
    for (int i = 0; i < links; i++)
        add_link(t, pid, device, i, pod_chip_link(&t->loads, chip, i));
    if (listed == 0)
        add_switch_links(t, pid, device, links);
    pod_arena_destroy(scratch);
}

/* Writes the trace anew. Gives the number of chips that fit, or 0 if that is too few. */
static int add_events(tracer *t)
{
    pod_document_rewind(&t->out, 0);
    pod_document_add(&t->out, "{\"traceEvents\":[");
    add_step(t);
    int shown = 0, wanted = t->loads.network->chip_count;
    for (; shown < wanted; shown++) {
        size_t chip_at = t->out.bytes;
        add_chip(t, shown);
        if (t->out.is_full) {
            pod_document_rewind(&t->out, chip_at);
            return shown < pod_min(t->loads.kind_count, LEAST_KINDS) ? 0 : shown;
        }
        size_t all_bytes = chip_at + (t->out.bytes - chip_at) * wanted; /* were all like this one */
        if (shown == 0 && (wanted > MOST_CHIPS || all_bytes > t->out.limit_bytes))
            wanted = (int)pod_min(t->loads.kind_count, MOST_KINDS);
    }
    return shown;
}

static const char *chips_left_out(const tracer *t, int shown)
{
    int count = t->loads.network->chip_count;
    return pod_format(
        t->arena,
        shown >= t->loads.kind_count
            ? "%d of the %d chips %s shown, and each of the others has the same clock "
              "and the same load on its links as one that is"
            : "%d of the %d chips %s shown: the busiest, and those at faults",
        shown, count, shown == 1 ? "is" : "are");
}

/* Perfetto shows an instant's arguments, and other readers find the metadata. */
static void add_ending(tracer *t, const pod_strings *args, const pod_strings *omissions)
{
    json_object *about = json_object_new_object();
    pod_json_put_integer(about, "podsim_trace_schema", TRACE_SCHEMA);
    pod_json_put_texts(about, "args", args);
    pod_json_put_real(about, "time_s", pod_seconds(t->calls->end_ps));
    pod_json_put_text(about, "units",
                      "each chip has its own times, and the step has those of the straggler; all "
                      "show the memory of the fullest device");
    pod_json_put_texts(about, "omissions", omissions);
    const char *line = pod_json_take_line(t->arena, about);
    t->out.limit_bytes += ENDING_BYTES;
    int tid = name_thread(t, &(thread){STEP_PID, THREADS_PER_PROCESS - 1, "About", false});
    pod_document_add(&t->out,
                     ",\n{\"ph\":\"i\",\"s\":\"t\",\"pid\":%d,\"tid\":%d,\"ts\":0,\"name\":\"%s\","
                     "\"args\":%s}\n],\"displayTimeUnit\":\"ns\",\"metadata\":%s}\n",
                     STEP_PID, tid, omissions->count ? "what is left out" : "this trace", line,
                     line);
}

static labels label_works(pod_arena *arena, const pod_step_work *step)
{
    labels made = {POD_NEW(arena, const char *, step->all.count),
                   POD_NEW(arena, const char *, step->all.count)};
    for (int i = 0; i < step->all.count; i++) {
        made.names[i] = quoted(arena, step->all.items[i]->name);
        made.facts[i] =
            pod_json_take_line(arena, pod_work_facts(arena, step->profile, step->all.items[i]));
    }
    return made;
}

static int count_shown_spans(const pod_calls_view *view)
{
    int count = 0;
    for (int i = 0; i < view->calls.count; i++)
        count +=
            view->calls.items[i].shows_ops ? view->calls.items[i].program->spans.list.count : 1;
    return count;
}

static const pod_readings **read_chips(const tracer *t, const pod_profile *profile)
{
    if (!profile->devices.tasks)
        return NULL;
    int *position_of = POD_NEW(t->arena, int, t->loads.network->device_count);
    for (int at = 0; at < pod_executable_device_count(profile->executable); at++)
        position_of[pod_executable_device(profile->executable, at)] = at;
    int chips = t->loads.network->chip_count, positions[MOST_CHIPS];
    int count = chips <= MOST_CHIPS ? chips : MOST_KINDS;
    for (int i = 0; i < count; i++)
        positions[i] = position_of[device_of(t, t->loads.chips[i])];
    return pod_read_clocks(t->arena, profile->executable, &profile->devices, positions, count);
}

static void prepare(tracer *t)
{
    const pod_profile *costliest = t->view.programs.items[0]->step.profile;
    t->loads = pod_find_loads(t->arena, pod_network_of(costliest->executable), costliest);
    t->labels = POD_NEW(t->arena, labels, t->view.programs.count);
    t->readings = POD_NEW(t->arena, const pod_readings **, t->view.programs.count);
    t->spans = POD_NEW(t->arena, pod_spans, t->view.programs.count);
    for (int i = 0; i < t->view.programs.count; i++) {
        t->labels[i] = label_works(t->arena, &t->view.programs.items[i]->step);
        t->readings[i] = read_chips(t, t->view.programs.items[i]->step.profile);
    }
}

pod_document pod_make_trace(pod_arena *arena, const pod_calls *calls, const pod_strings *args,
                            pod_strings *omissions)
{
    tracer t = {.arena = arena, .calls = calls, .out = pod_document_make(arena, MOST_BYTES)};
    t.out.limit_bytes -= ENDING_BYTES;
    *omissions = (pod_strings){0};
    int shown = 0;
    for (int most = MOST_SPANS; calls->count > 0 && shown == 0;
         most = (int)pod_min(most, count_shown_spans(&t.view)) / 2) {
        t.view = pod_view_calls(arena, calls, most);
        if (!t.labels)
            prepare(&t);
        shown = add_events(&t);
        *omissions = t.view.omissions;
    }
    if (!t.loads.network) /* There are no calls. */
        pod_document_add(&t.out, "{\"traceEvents\":[");
    else if (shown < t.loads.network->chip_count)
        POD_PUSH(arena, omissions, chips_left_out(&t, shown));
    add_ending(&t, args, omissions);
    return t.out;
}
