/* What a page shows of a step: its timeline, its ops and its arrays. */
#include "base/units.h"
#include "chip/cost/cost.h"
#include "report/json/describe.h"
#include "report/views/device_spans.h"
#include "report/views/document.h"
#include "report/views/page_data.h"

#include <math.h>
#include <stdlib.h>

enum { SPANS_PER_ARRAY = 20, MOST_INNER_ARRAYS = 200, MOST_LANES = 32, NOT_LISTED = -1 };

static void put_work(pod_page_data *data, const pod_step_work *step, const pod_work *work,
                     json_object *ops)
{
    json_object *op = pod_json_put(ops, NULL, pod_work_facts(data->arena, step->profile, work));
    pod_json_put_text(op, "name", work->name);
    pod_json_put_integer(op, "runs", work->runs);
    pod_json_put_real(op, "time_s", pod_seconds(work->event->busy_ps));
}

/* A slice is [op, start, length], and that of a trip or a fold goes on [first trip, trips]. */
static void put_slice(json_object *slices, const pod_span *span, int op, pod_interval time)
{
    json_object *slice = pod_json_put_array(slices, NULL);
    pod_json_put_integer(slice, NULL, op);
    pod_json_put_integer(slice, NULL, time.start_ps);
    pod_json_put_integer(slice, NULL, time.end_ps - time.start_ps);
    if (span->kind == POD_SPAN_WORK)
        return;
    pod_json_put_integer(slice, NULL, span->first_trip);
    pod_json_put_integer(slice, NULL, span->kind == POD_SPAN_FOLD ? span->trips : 0);
}

static void put_levels(json_object *timeline, const pod_spans *spans)
{
    json_object *levels = pod_json_put_array(timeline, "hbm_held");
    for (int i = 0; i < spans->levels.count; i++) {
        const pod_level *level = &spans->levels.items[i];
        if (i > 0 && level->hbm_bytes == level[-1].hbm_bytes)
            continue;
        pod_json_put_integer(levels, NULL, level->time_ps);
        pod_json_put_integer(levels, NULL, level->hbm_bytes);
    }
}

/* The lanes are cohorts at even steps through the mesh, with the straggler among them. */
static void add_lanes(pod_page_data *data, const pod_profile *profile)
{
    const pod_device_times *d = &profile->devices;
    int count = (int)pod_min(d->cohorts.count, MOST_LANES), positions[MOST_LANES];
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i * d->cohorts.count / count, end = (i + 1) * d->cohorts.count / count;
        bool has_straggler = first <= d->straggler && d->straggler < end;
        positions[i] = d->cohorts.first_position[has_straggler ? d->straggler : first];
    }
    const pod_readings **readings =
        pod_read_clocks(data->arena, profile->executable, d, positions, count);
    json_object *lanes = pod_json_put_array(data->root, "lanes");
    for (int i = 0; i < count; i++) {
        json_object *lane = pod_json_put_object(lanes, NULL);
        pod_describe_cohort(data->arena, profile, d->cohorts.of_position[positions[i]], lane);
        pod_intervals waits =
            pod_list_idleness(data->arena, readings[i], profile->timeline.times.total_ps,
                              1 + data->most / (4 * MOST_LANES));
        json_object *list = pod_json_put_array(lane, "waits");
        for (int w = 0; w < waits.count; w++) {
            json_object *wait = pod_json_put_array(list, NULL);
            pod_json_put_integer(wait, NULL, waits.items[w].start_ps);
            pod_json_put_integer(wait, NULL, waits.items[w].end_ps - waits.items[w].start_ps);
        }
    }
}

void pod_add_timeline(pod_page_data *data, const pod_step_work *step)
{
    pod_spans spans = pod_unroll(data->arena, step, data->most);
    spans = pod_retime_spans(data->arena, &spans, pod_read_straggler(data->arena, step->profile));
    if (step->profile->devices.tasks)
        add_lanes(data, step->profile);
    json_object *timeline = pod_json_put_object(data->root, "timeline");
    json_object *ops = pod_json_put_array(timeline, "ops");
    json_object *tracks = pod_json_put_array(timeline, "tracks");
    int *op_of_work = POD_NEW(data->arena, int, step->all.count);
    memset(op_of_work, NOT_LISTED, step->all.count * sizeof *op_of_work);
    for (pod_track track = 0; track < POD_TRACK_COUNT; track++) {
        json_object *entry = pod_json_put_object(tracks, NULL);
        pod_json_put_text(entry, "name", pod_track_names[track]);
        json_object *slices = pod_json_put_array(entry, "slices");
        for (int i = 0; i < spans.list.count; i++) {
            const pod_span *span = &spans.list.items[i];
            int *op = &op_of_work[span->work->index];
            pod_interval time;
            if (!pod_span_on(span, track, &time))
                continue;
            if (*op == NOT_LISTED) {
                *op = pod_json_count(ops);
                put_work(data, step, span->work, ops);
            }
            put_slice(slices, span, *op, time);
        }
    }
    put_levels(timeline, &spans);
    for (int i = 0; i < spans.omissions.count; i++)
        POD_PUSH(data->arena, &data->omissions, spans.omissions.items[i]);

    const pod_chip_spec *chip = &pod_network_of(step->profile->executable)->hardware->chip;
    json_object *roof = pod_json_put_object(data->root, "roof");
    pod_json_put_real(roof, "flops_per_s", pod_peak_flops_per_s(chip));
    pod_json_put_real(roof, "skipped_share", step->profile->options.skipped_share);
    pod_json_put_real(roof, "narrow_speedup", fmax(chip->int8_speedup, chip->fp8_speedup));
    pod_json_put_real(roof, "four_bit_speedup", fmax(chip->int4_speedup, chip->fp4_speedup));
    pod_json_put_real(roof, "hbm_bytes_per_s", pod_peak_hbm_bytes_per_s(chip));
}

typedef struct named_shard {
    const char *name;
    const pod_value *shard;
    int place;
} named_shard;
typedef POD_LIST(named_shard) named_shards;

static void put_array(pod_arena *arena, json_object *list, named_shard array)
{
    const pod_value *shard = array.shard;
    json_object *entry = pod_json_put_object(list, NULL);
    pod_json_put_text(entry, "name", pod_clip(arena, array.name));
    pod_json_put_text(entry, "dtype", pod_dtypes[shard->type.dtype].name);
    pod_json_put_integer(entry, "shard_bytes", pod_type_packed_bytes(&shard->type));
    json_object *dims = pod_json_put_array(entry, "dims");
    for (int d = 0; d < shard->type.rank; d++) { /* [size, size in a shard, mesh axes...] */
        json_object *dim = pod_json_put_array(dims, NULL);
        pod_json_put_integer(dim, NULL, shard->whole->type.dims[d]);
        pod_json_put_integer(dim, NULL, shard->type.dims[d]);
        for (int i = 0; i < shard->spec->dims[d].count; i++)
            pod_json_put_integer(dim, NULL, shard->spec->dims[d].at[i]);
    }
}

static int larger_first(const void *a, const void *b)
{
    const named_shard *left = a, *right = b;
    int64_t ours = pod_type_packed_bytes(&left->shard->type),
            theirs = pod_type_packed_bytes(&right->shard->type);
    return ours != theirs ? (ours < theirs) - (ours > theirs) : left->place - right->place;
}

static void put_largest(pod_arena *arena, json_object *list, named_shards *arrays, int most)
{
    if (arrays->count > 1)
        qsort(arrays->items, arrays->count, sizeof *arrays->items, larger_first);
    for (int i = 0; i < arrays->count && i < most; i++)
        put_array(arena, list, arrays->items[i]);
}

static void put_edge(pod_page_data *data, json_object *parent, const char *key,
                     const pod_values *shards)
{
    named_shards arrays = {0};
    for (int i = 0; i < shards->count; i++) {
        const pod_value *shard = shards->items[i];
        const char *name =
            shard->whole->name ? shard->whole->name : pod_format(data->arena, "%s[%d]", key, i);
        POD_PUSH(data->arena, &arrays, (named_shard){name, shard, i});
    }
    put_largest(data->arena, pod_json_put_array(parent, key), &arrays,
                pod_page_limit(data, arrays.count, 1 + data->most / SPANS_PER_ARRAY, key));
}

void pod_add_arrays(pod_page_data *data, const pod_step_work *step)
{
    const pod_block *main = step->profile->executable->device_graph->main;
    json_object *arrays = pod_json_put_object(data->root, "arrays");
    put_edge(data, arrays, "inputs", &main->arguments);
    put_edge(data, arrays, "outputs", &main->results);
    named_shards inner = {0};
    for (int i = 0; i < step->all.count; i++) {
        const pod_work *work = step->all.items[i];
        const pod_values *results = &work->fusion->writes;
        for (int r = 0; !work->fusion->regions && r < results->count; r++)
            if (results->items[r]->whole && results->items[r]->spec)
                POD_PUSH(data->arena, &inner,
                         (named_shard){work->name, results->items[r], inner.count});
    }
    int most = (int)pod_min(MOST_INNER_ARRAYS, data->most / SPANS_PER_ARRAY);
    put_largest(data->arena, pod_json_put_array(arrays, "inner"), &inner, most);
}
