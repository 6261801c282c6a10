/* Each device is a plane, with a line for steps, one for programs and two for ops. As on a TPU, an
 * op on "XLA Ops" holds the cores, and a collective is there only while they wait for it. */
#include "report/views/xspace.h"

#include "base/units.h"
#include "report/views/calls.h"
#include "report/views/document.h"

#include <inttypes.h>
#include <xspace.pb-c.h>

/* A real profile has the devices of one host, so a few stand for a large pod. */
enum { MOST_PLANES = 16, MOST_EVENTS = 800 * 1000 };

#define STATS(X)                                                                                   \
    X(hlo_category)                                                                                \
    X(flops)                                                                                       \
    X(model_flops)                                                                                 \
    X(bytes_accessed)                                                                              \
    X(program_id)                                                                                  \
    X(symbol_id)                                                                                   \
    X(tf_op)                                                                                       \
    X(source)                                                                                      \
    X(step_name)                                                                                   \
    X(group_id)                                                                                    \
    X(device_type_string)                                                                          \
    X(peak_teraflops_per_second) X(peak_hbm_bw_gigabytes_per_second) X(has_megacore)
#define STAT_ENUMERATOR(name) STAT_##name,
#define STAT_NAME(name) #name,
typedef enum stat_kind { NO_STAT, STATS(STAT_ENUMERATOR) STAT_KINDS } stat_kind;
static const char *const stat_names[STAT_KINDS] = {"", STATS(STAT_NAME)};

typedef POD_LIST(Xprof__Stat *) stat_list;
typedef POD_LIST(Xprof__Event *) event_list;

enum { STEPS, MODULES, OPS, ASYNC_OPS, LINES };
static const char *const line_names[LINES] = {"Steps", "XLA Modules", "XLA Ops", "Async XLA Ops"};

typedef struct writer {
    pod_arena *arena;
    pod_xspace_options options;
    const pod_chip_spec *chip;
    pod_calls_view view;
    int64_t origin_ps;
    POD_LIST(Xprof__Plane__EventKindEntry *) kinds; /* which all planes share */
    int64_t *first_kinds; /* by program: its own kind, which those of its works follow */
    int64_t step_kind, fold_kind;
    event_list lines[LINES]; /* of the plane in hand */
} writer;

static void *new_message(pod_arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = pod_arena_alloc(arena, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static Xprof__Stat *add_stat(writer *w, stat_list *stats, stat_kind kind,
                             Xprof__Stat__ValueCase form)
{
    Xprof__Stat *stat = new_message(w->arena, &xprof__stat__descriptor);
    stat->kind = kind;
    stat->value_case = form;
    POD_PUSH(w->arena, stats, stat);
    return stat;
}

/* A text of Protocol Buffers must be UTF-8, as one of JSON must. */
static char *clean_text(writer *w, const char *text)
{
    json_object *cleaned = pod_json_new_text(pod_clip(w->arena, text));
    json_object *holder = pod_json_new_object(w->arena);
    return (char *)json_object_get_string(pod_json_put(holder, "text", cleaned));
}

static void add_text(writer *w, stat_list *stats, stat_kind kind, const char *text)
{
    if (text)
        add_stat(w, stats, kind, XPROF__STAT__VALUE_TEXT)->text = clean_text(w, text);
}

static void add_count(writer *w, stat_list *stats, stat_kind kind, double count)
{
    add_stat(w, stats, kind, XPROF__STAT__VALUE_COUNT)->count = (uint64_t)count;
}

static int64_t add_kind(writer *w, const char *name, const char *display_name, stat_list stats)
{
    Xprof__Plane__EventKindEntry *entry =
        new_message(w->arena, &xprof__plane__event_kind_entry__descriptor);
    Xprof__EventKind *kind = entry->value = new_message(w->arena, &xprof__event_kind__descriptor);
    kind->id = entry->key = 1 + w->kinds.count;
    kind->name = clean_text(w, name);
    kind->display_name = display_name ? clean_text(w, display_name) : NULL;
    kind->stats = stats.items;
    kind->n_stats = stats.count;
    POD_PUSH(w->arena, &w->kinds, entry);
    return kind->id;
}

/* XProf groups ops by the names that XLA gives their kinds. */
static const char *category_of(const pod_work *work)
{
    const pod_op *op = work->fusion->op;
    if (work->fusion->regions)
        return op->code == POD_OP_WHILE ? "while" : "conditional";
    if (work->exchange)
        return op->collective->kind == POD_PERMUTE ? "collective-permute" : pod_op_name(op);
    pod_opcode chief = pod_chief_op(work->fusion)->code;
    if (op->code == POD_OP_KERNEL || chief == POD_OP_ATTENTION || chief == POD_OP_RAGGED_DOT)
        return "custom-call";
    if (chief == POD_OP_COPY)
        return "data formatting";
    if (work->tracks & (1U << POD_TRACK_TO_HOST | 1U << POD_TRACK_FROM_HOST))
        return "host transfer";
    return work->tracks >> POD_TRACK_MXU & 1 ? "convolution fusion" : "loop fusion";
}

/* XProf takes "model.py:31", and not "model.py:31:8". */
static const char *without_column(pod_arena *arena, const char *location)
{
    const char *line = location ? strchr(location, ':') : NULL;
    const char *column = line ? strchr(line + 1, ':') : NULL;
    return column ? pod_trim(arena, location, column - location) : line ? location : NULL;
}

/* In XLA's short form, if the groups are the lines of a grid along one axis; or else "". */
static const char *groups_of(pod_arena *arena, const pod_op *op)
{
    const pod_groups *groups = &op->collective->groups;
    int size = groups->size, stride = size > 1 ? groups->members[1] - groups->members[0] : 0;
    if (op->collective->kind == POD_PERMUTE || op->collective->is_ragged || stride < 1 ||
        groups->count % stride != 0 ||
        groups->members[size - 1] - groups->members[0] != stride * (size - 1))
        return "";
    return pod_format(arena, ", replica_groups=[%d,%d]<=[%d,%d,%d]T(0,2,1)", groups->count, size,
                      groups->count / stride, size, stride);
}

static const char *result_type_of(pod_arena *arena, const pod_op *op)
{
    pod_strings types = {0};
    for (int i = 0; i < op->results.count; i++)
        POD_PUSH(arena, &types, pod_type_format(arena, &op->results.items[i]->type));
    return types.count == 1 ? types.items[0]
                            : pod_format(arena, "(%s)", pod_join(arena, &types, ", "));
}

static void add_work_kind(writer *w, const pod_program_view *program, const pod_work *work)
{
    const pod_op *op = pod_chief_op(work->fusion);
    double flops = work->fusion->regions ? 0 : pod_work_flops(work);
    stat_list stats = {0};
    add_text(w, &stats, STAT_hlo_category, category_of(work));
    /* XProf sets `flops` against the peak rate in bf16. */
    double speedup = flops > 0 && op->operands.count > 0
                         ? pod_mxu_speedup(w->chip, op->operands.items[0]->type.dtype)
                         : 1;
    add_count(w, &stats, STAT_flops, flops / speedup);
    add_count(w, &stats, STAT_model_flops, flops);
    add_count(w, &stats, STAT_bytes_accessed,
              work->fusion->regions ? 0 : work->event->times.hbm_bytes);
    add_count(w, &stats, STAT_program_id, 1 + program->index);
    add_count(w, &stats, STAT_symbol_id, 1 + work->index);
    add_text(w, &stats, STAT_tf_op, op->name ? pod_format(w->arena, "%s:", op->name) : NULL);
    add_text(w, &stats, STAT_source, without_column(w->arena, op->location));
    const char *name = pod_format(w->arena, "%s.%d", pod_op_name(op), work->index);
    const char *text =
        pod_format(w->arena, "%%%s = %s %s()%s", name, result_type_of(w->arena, work->fusion->op),
                   pod_op_name(op), work->exchange ? groups_of(w->arena, work->fusion->op) : "");
    add_kind(w, text, name, stats);
}

static void add_kinds(writer *w)
{
    w->step_kind = add_kind(w, "step", NULL, (stat_list){0});
    w->fold_kind = add_kind(w, "further calls", NULL, (stat_list){0});
    w->first_kinds = POD_NEW(w->arena, int64_t, w->view.programs.count);
    for (int p = 0; p < w->view.programs.count; p++) {
        const pod_program_view *program = w->view.programs.items[p];
        w->first_kinds[p] =
            add_kind(w, pod_format(w->arena, "%s(%d)", program->name, 1 + p), NULL, (stat_list){0});
        for (int i = 0; program->spans.list.count > 0 && i < program->step.all.count; i++)
            add_work_kind(w, program, program->step.all.items[i]);
    }
}

static Xprof__Event *add_event(writer *w, int line, int64_t kind, const pod_call_view *call,
                               pod_interval within)
{
    Xprof__Event *event = new_message(w->arena, &xprof__event__descriptor);
    event->kind = kind;
    event->time_case = XPROF__EVENT__TIME_OFFSET_PS;
    event->offset_ps = call->time.start_ps - w->origin_ps + within.start_ps;
    event->duration_ps = within.end_ps - within.start_ps;
    POD_PUSH(w->arena, &w->lines[line], event);
    return event;
}

static int64_t kind_of(const writer *w, const pod_call_view *call, const pod_work *work)
{
    return w->first_kinds[call->program->index] + 1 + work->index;
}

/* What the cores of a device have done so far in one call. */
typedef struct cores {
    int64_t free_ps;
    const pod_span *awaited; /* of the transfers so far, the one that ends last */
} cores;

static void wait_until(writer *w, const pod_call_view *call, cores *c, int64_t time_ps)
{
    int64_t end_ps = c->awaited ? pod_min(c->awaited->time.end_ps, time_ps) : 0;
    int64_t start_ps = c->awaited ? pod_max(c->free_ps, c->awaited->time.start_ps) : 0;
    if (start_ps < end_ps)
        add_event(w, OPS, kind_of(w, call, c->awaited->work), call,
                  (pod_interval){start_ps, end_ps});
    c->free_ps = pod_max(c->free_ps, end_ps);
}

static void add_ops(writer *w, const pod_call_view *call)
{
    const pod_spans *spans = &call->program->spans;
    cores c = {0};
    for (int i = 0; i < spans->list.count; i++) {
        const pod_span *span = &spans->list.items[i];
        if (span->kind != POD_SPAN_WORK)
            continue;
        wait_until(w, call, &c, span->time.start_ps);
        pod_interval time = span->time;
        bool holds_cores = span->work->fusion->regions || pod_span_on(span, POD_TRACK_MXU, &time) ||
                           pod_span_on(span, POD_TRACK_VECTOR, &time);
        add_event(w, holds_cores ? OPS : ASYNC_OPS, kind_of(w, call, span->work), call, time);
        if (holds_cores && !span->work->fusion->regions)
            c.free_ps = time.end_ps;
        else if (!holds_cores && (!c.awaited || time.end_ps > c.awaited->time.end_ps))
            c.awaited = span;
    }
    wait_until(w, call, &c, POD_FOREVER_PS);
}

/* A call of the costliest program counts as a step. */
static void add_call(writer *w, const pod_call_view *call)
{
    pod_interval whole = {0, call->time.end_ps - call->time.start_ps};
    bool is_one = call->program && call->calls == 1;
    add_event(w, MODULES, is_one ? w->first_kinds[call->program->index] : w->fold_kind, call,
              whole);
    int first_op = w->lines[OPS].count;
    if (call->shows_ops)
        add_ops(w, call);
    if (!call->shows_ops || call->program->index > 0)
        return;
    stat_list stats = {0};
    add_count(w, &stats, STAT_group_id, (double)call->number - 1);
    add_text(w, &stats, STAT_step_name, pod_format(w->arena, "%" PRId64, call->number - 1));
    Xprof__Event *step = add_event(w, STEPS, w->step_kind, call, whole);
    step->stats = stats.items;
    step->n_stats = stats.count;
    for (int i = first_op; i < w->lines[OPS].count; i++) {
        w->lines[OPS].items[i]->stats = stats.items;
        w->lines[OPS].items[i]->n_stats = 1;
    }
}

static void describe_chip(writer *w, Xprof__Plane *plane)
{
    const pod_chip_spec *chip = w->chip;
    stat_list stats = {0};
    add_text(w, &stats, STAT_device_type_string, w->options.device_kind);
    add_stat(w, &stats, STAT_peak_teraflops_per_second, XPROF__STAT__VALUE_REAL)->real =
        pod_peak_flops_per_s(chip) / 1e12;
    add_stat(w, &stats, STAT_peak_hbm_bw_gigabytes_per_second, XPROF__STAT__VALUE_REAL)->real =
        chip->hbm_gbytes_per_s / chip->devices;
    add_count(w, &stats, STAT_has_megacore, chip->cores > chip->devices);
    plane->stats = stats.items;
    plane->n_stats = stats.count;

    plane->stat_kinds = POD_NEW(w->arena, Xprof__Plane__StatKindEntry *, STAT_KINDS);
    for (stat_kind kind = NO_STAT + 1; kind < STAT_KINDS; kind++) {
        Xprof__Plane__StatKindEntry *entry = plane->stat_kinds[plane->n_stat_kinds++] =
            new_message(w->arena, &xprof__plane__stat_kind_entry__descriptor);
        entry->value = new_message(w->arena, &xprof__stat_kind__descriptor);
        entry->key = entry->value->id = kind;
        entry->value->name = (char *)stat_names[kind];
    }
}

static Xprof__Plane *make_plane(writer *w, int id)
{
    memset(w->lines, 0, sizeof w->lines);
    for (int i = 0; i < w->view.calls.count; i++)
        if (pod_call_uses(&w->view, &w->view.calls.items[i], w->options.devices[id]))
            add_call(w, &w->view.calls.items[i]);

    Xprof__Plane *plane = new_message(w->arena, &xprof__plane__descriptor);
    plane->id = id;
    plane->name = pod_format(w->arena, "/device:TPU:%d", id);
    plane->event_kinds = w->kinds.items;
    plane->n_event_kinds = w->kinds.count;
    describe_chip(w, plane);
    plane->lines = POD_NEW(w->arena, Xprof__Line *, LINES);
    for (int l = 0; l < LINES; l++) {
        Xprof__Line *line = plane->lines[plane->n_lines++] =
            new_message(w->arena, &xprof__line__descriptor);
        line->id = 1 + l;
        line->name = (char *)line_names[l];
        line->timestamp_ns = w->options.start_ns;
        line->events = w->lines[l].items;
        line->n_events = w->lines[l].count;
    }
    return plane;
}

uint8_t *pod_make_xspace(pod_arena *arena, const pod_calls *calls, pod_xspace_options options,
                         size_t *out_bytes)
{
    const pod_network *network = pod_network_of(calls->items[0].profile->executable);
    int planes = (int)pod_min(network->device_count, MOST_PLANES);
    writer w = {.arena = arena,
                .options = options,
                .chip = &network->hardware->chip,
                .view = pod_view_calls(arena, calls, MOST_EVENTS / planes),
                .origin_ps = POD_FOREVER_PS};
    for (int i = 0; i < calls->count; i++)
        w.origin_ps = pod_min(w.origin_ps, calls->items[i].start_ps);
    add_kinds(&w);

    Xprof__Space space = XPROF__SPACE__INIT;
    space.planes = POD_NEW(arena, Xprof__Plane *, planes);
    for (int id = 0; id < planes; id++)
        space.planes[space.n_planes++] = make_plane(&w, id);
    space.warnings = POD_NEW(arena, char *, w.view.omissions.count);
    for (int i = 0; i < w.view.omissions.count; i++)
        space.warnings[space.n_warnings++] = clean_text(&w, w.view.omissions.items[i]);
    uint8_t *bytes = pod_bulk_alloc(arena, xprof__space__get_packed_size(&space));
    *out_bytes = xprof__space__pack(&space, bytes);
    return bytes;
}
