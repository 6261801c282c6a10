/* A TPU's plane has a line of programs, one of the ops that hold its cores, and one of asynchronous
 * ops from their start to their end. What all runs of an op share is in its event's kind. */
#include "launcher/calibration/xplane.h"

#include "base/file.h"
#include "base/protobuf.h"
#include "base/units.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xspace.pb-c.h>

#define MOST_FILE_BYTES (2 * POD_GIB) /* that a Protocol Buffer can have */
#define HOW_TO_TRACE "trace a step on a TPU with jax.profiler.trace"
/* The cores waited for an asynchronous op if its "done" takes at least this share of its time. */
#define LEAST_WAIT 0.02
enum { HBM_SPACE = 1 };

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
typedef Xprof__Plane__StatKindEntry stat_entry;

/* One run of an op. */
typedef struct run {
    int64_t kind;
    double time_s, end_s;
} run;
typedef POD_LIST(run) runs;

static bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool pod_is_profile(pod_arena *arena, const char *path)
{
    return is_folder(path) || pod_matches_any(arena, "*.pb,*.json.gz", path);
}

static void free_matches(void *matches)
{
    globfree(matches);
}

/* A trace's own folder is named by its time, and has a file for each host. */
static pod_status find_latest(pod_arena *arena, const char *folder, const char **out,
                              pod_error *err)
{
    static const char *const depths[] = {"", "*/", "profile/*/", "plugins/profile/*/"};
    char *escaped = POD_NEW(arena, char, 2 * strlen(folder) + 1);
    for (size_t i = 0, length = 0; folder[i]; escaped[length++] = folder[i++])
        if (strchr("*?[\\", folder[i]))
            escaped[length++] = '\\';
    for (int i = 0; i < POD_COUNT(depths); i++) {
        glob_t *matches = pod_arena_resource(arena, sizeof *matches, free_matches);
        if (glob(pod_format(arena, "%s/%s*.xplane.pb", escaped, depths[i]), 0, NULL, matches) ==
            0) {
            *out = matches->gl_pathv[matches->gl_pathc - 1];
            return POD_OK;
        }
    }
    return pod_fail(err, POD_EINVAL,
                    "%s is a folder with no .xplane.pb file; name a file of timings, or the folder "
                    "that you gave to jax.profiler.trace",
                    folder);
}

static pod_status read_space(pod_arena *arena, const char *path, const Xprof__Space **out,
                             pod_error *err)
{
    FILE *stream;
    int64_t byte_count;
    POD_TRY(pod_open_regular(arena, path, &stream, &byte_count, err));
    if (byte_count > MOST_FILE_BYTES)
        return pod_fail(err, POD_EINVAL, "%s is above the limit of %s; trace fewer steps", path,
                        pod_format_bytes(arena, MOST_FILE_BYTES));
    void *bytes = pod_bulk_alloc(arena, byte_count + 1);
    *out = pod_unpack_message(arena, &xprof__space__descriptor, bytes,
                              fread(bytes, 1, byte_count, stream));
    pod_bulk_free(bytes);
    return *out
               ? POD_OK
               : pod_fail(err, POD_EINVAL,
                          "%s is cut short, or is not the .xplane.pb file that jax.profiler writes",
                          path);
}

static runs runs_on(pod_arena *arena, const Xprof__Plane *plane, const char *name)
{
    runs found = {0};
    for (size_t l = 0; l < plane->n_lines; l++) {
        const Xprof__Line *line = plane->lines[l];
        double start_s = ((double)line->timestamp_ns - (double)plane->lines[0]->timestamp_ns) / 1e9;
        for (size_t e = 0; e < line->n_events && strcmp(line->name, name) == 0; e++) {
            const Xprof__Event *event = line->events[e];
            double time_s = pod_seconds(event->duration_ps);
            if (time_s > 0 && event->time_case != XPROF__EVENT__TIME_OCCURRENCES)
                POD_PUSH(
                    arena, &found,
                    (run){event->kind, time_s, start_s + pod_seconds(event->offset_ps) + time_s});
        }
    }
    return found;
}

static int by_stat_key(const void *a, const void *b)
{
    return ORDER((*(stat_entry *const *)a)->key, (*(stat_entry *const *)b)->key);
}

/* The plane's kinds of stat must be sorted. */
static const char *stat_name(const Xprof__Plane *plane, int64_t kind)
{
    const stat_entry *sought = &(stat_entry){.key = kind};
    stat_entry *const *found = plane->n_stat_kinds == 0
                                   ? NULL
                                   : bsearch(&sought, plane->stat_kinds, plane->n_stat_kinds,
                                             sizeof(stat_entry *), by_stat_key);
    return found && (*found)->value ? (*found)->value->name : "";
}

/* A text that many stats share is stored once, as the name of a kind of stat. */
static const char *text_of(const Xprof__Plane *plane, const Xprof__Stat *stat)
{
    if (stat->value_case == XPROF__STAT__VALUE_REFERENCE)
        return stat_name(plane, (int64_t)stat->reference);
    return stat->value_case == XPROF__STAT__VALUE_TEXT ? stat->text : "";
}

static double number_of(const Xprof__Stat *stat)
{
    return stat->value_case == XPROF__STAT__VALUE_COUNT     ? (double)stat->count
           : stat->value_case == XPROF__STAT__VALUE_INTEGER ? (double)stat->integer
           : stat->value_case == XPROF__STAT__VALUE_REAL    ? stat->real
                                                            : 0;
}

/* bytes_accessed also counts those in VMEM, and the breakdown tells them apart. */
static void take_hbm_bytes(pod_arena *arena, const Xprof__Stat *stat, pod_traced_op *op)
{
    const Xprof__Accesses *accesses =
        pod_unpack_message(arena, &xprof__accesses__descriptor, stat->data.data, stat->data.len);
    if (!accesses || accesses->n_items == 0)
        return;
    op->hbm_bytes = 0;
    for (size_t i = 0; i < accesses->n_items; i++)
        op->hbm_bytes +=
            accesses->items[i]->space == HBM_SPACE ? (double)accesses->items[i]->size : 0;
}

static pod_traced_op describe(pod_arena *arena, const Xprof__Plane *plane,
                              const Xprof__EventKind *kind)
{
    const char *name = kind->name + (*kind->name == '%');
    pod_traced_op op = {.name = pod_format(arena, "%.*s", (int)strcspn(name, " "), name),
                        .category = "",
                        .hlo = pod_read_hlo_line(arena, kind->name)};
    const Xprof__Stat *breakdown = NULL;
    for (size_t i = 0; i < kind->n_stats; i++) {
        const Xprof__Stat *stat = kind->stats[i];
        const char *what = stat_name(plane, stat->kind);
        if (strcmp(what, "hlo_category") == 0)
            op.category = text_of(plane, stat);
        else if (strcmp(what, "flops") == 0)
            op.flops = number_of(stat);
        else if (strcmp(what, "bytes_accessed") == 0)
            op.hbm_bytes = number_of(stat);
        else if (strcmp(what, "memory_access_breakdown") == 0 &&
                 stat->value_case == XPROF__STAT__VALUE_DATA)
            breakdown = stat;
    }
    if (breakdown)
        take_hbm_bytes(arena, breakdown, &op);
    return op;
}

static int by_kind_and_time(const void *a, const void *b)
{
    const run *left = a, *right = b;
    return left->kind != right->kind ? ORDER(left->kind, right->kind)
                                     : ORDER(left->time_s, right->time_s);
}

static int by_end(const void *a, const void *b)
{
    return ORDER(((const run *)a)->end_s, ((const run *)b)->end_s);
}

static void sort(runs *list, int (*order)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(run), order);
}

/* The position of the first run that does not come before `sought`. */
static int position_of(runs sorted, run sought, int (*order)(const void *, const void *))
{
    int low = 0, high = sorted.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (order(&sorted.items[middle], &sought) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static runs of_kind(runs sorted, int64_t kind)
{
    int first = position_of(sorted, (run){kind, 0, 0}, by_kind_and_time);
    int count = position_of(sorted, (run){kind, INFINITY, 0}, by_kind_and_time) - first;
    return (runs){count ? sorted.items + first : NULL, count, count};
}

/* An asynchronous op that ends with a brief "done" had finished unseen, some time before. */
static runs those_seen_to_end(pod_arena *arena, runs async, runs on_cores_by_end)
{
    const double slack_s = 1e-9;
    runs seen = {0};
    for (int i = 0; i < async.count; i++) {
        run own = async.items[i];
        int at = position_of(on_cores_by_end, (run){.end_s = own.end_s - slack_s}, by_end);
        const run *done = at < on_cores_by_end.count ? &on_cores_by_end.items[at] : NULL;
        if (!done || done->end_s > own.end_s + slack_s || done->time_s >= LEAST_WAIT * own.time_s)
            POD_PUSH(arena, &seen, own);
    }
    return seen;
}

static void list_ops(pod_arena *arena, const Xprof__Plane *plane, runs on_cores, pod_trace *out)
{
    runs async = runs_on(arena, plane, "Async XLA Ops"), ends = on_cores;
    ends.items = pod_arena_copy(arena, ends.items, ends.count, sizeof(run));
    sort(&ends, by_end);
    sort(&on_cores, by_kind_and_time);
    sort(&async, by_kind_and_time);
    /* In a damaged file many kinds may have one key, and so the same runs. */
    int64_t unlisted = (int64_t)on_cores.count + async.count;
    for (size_t k = 0; k < plane->n_event_kinds && unlisted > 0; k++) {
        const Xprof__Plane__EventKindEntry *entry = plane->event_kinds[k];
        runs own = of_kind(async, entry->key);
        bool is_async = own.count > 0;
        own = is_async ? own : of_kind(on_cores, entry->key);
        unlisted -= own.count;
        own = is_async ? those_seen_to_end(arena, own, ends) : own;
        if (own.count == 0 || !entry->value)
            continue;
        pod_traced_op op = describe(arena, plane, entry->value);
        op.least_s = own.items[0].time_s;
        op.median_s = own.items[own.count / 2].time_s;
        for (int i = 0; i < own.count; i++)
            op.total_s += own.items[i].time_s;
        POD_PUSH(arena, &out->ops, op);
    }
}

static void describe_device(pod_arena *arena, const Xprof__Plane *plane, pod_trace *out)
{
    for (size_t i = 0; i < plane->n_stats; i++)
        if (strcmp(stat_name(plane, plane->stats[i]->kind), "device_type_string") == 0)
            out->device_kind = text_of(plane, plane->stats[i]);
    runs programs = runs_on(arena, plane, "XLA Modules");
    for (int i = 0; i < programs.count; i++)
        out->programs_s += programs.items[i].time_s;
}

pod_status pod_read_profile(pod_arena *arena, const char *path, pod_trace *out, pod_error *err)
{
    if (is_folder(path))
        POD_TRY(find_latest(arena, path, &path, err));
    const Xprof__Space *space = NULL;
    POD_TRY(read_space(arena, path, &space, err));
    *out = (pod_trace){.path = path, .device_kind = ""};
    for (size_t p = 0; p < space->n_planes; p++) {
        const Xprof__Plane *plane = space->planes[p];
        /* A SparseCore's plane has more words in its name. */
        if (!pod_matches_any(arena, "/device:TPU:*", plane->name) || strchr(plane->name, ' '))
            continue;
        runs on_cores = runs_on(arena, plane, "XLA Ops");
        if (on_cores.count == 0)
            continue;
        if (plane->n_stat_kinds > 1)
            qsort(plane->stat_kinds, plane->n_stat_kinds, sizeof(stat_entry *), by_stat_key);
        describe_device(arena, plane, out);
        list_ops(arena, plane, on_cores, out);
        return POD_OK;
    }
    return pod_fail(err, POD_EINVAL, "%s has no XLA Ops of a TPU; " HOW_TO_TRACE, path);
}
