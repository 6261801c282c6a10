#include "report/views/page.h"

#include "base/units.h"
#include "report/views/page_data.h"

enum {
    PAGE_SCHEMA = 1,
    MOST_BYTES = 4500 * 1000,
    MOST_SPANS = 40 * 1000,
    SPANS_PER_ITEM = 100, /* a list of the report is that much shorter */
};

int pod_page_limit(pod_page_data *data, int count, int most, const char *what)
{
    if (count > most)
        POD_PUSH(data->arena, &data->omissions,
                 pod_format(data->arena, "%d of the %d %s are shown", most, count, what));
    return (int)pod_min(count, most);
}

/* The page has fuller forms of these, or no use for them. */
static bool is_left_out(const char *key)
{
    static const char *const keys[] = {"points",  "placement",   "drawing", "steps", "inputs",
                                       "outputs", "collectives", "written", "host",  "programs"};
    return pod_strings_find(&(pod_strings){(const char **)keys, POD_COUNT(keys), 0}, key) >= 0;
}

/* A copy with its long texts and lists cut short. */
static json_object *trimmed(pod_page_data *data, json_object *whole, const char *key)
{
    if (json_object_is_type(whole, json_type_string)) {
        const char *text = json_object_get_string(whole);
        bool is_code = strcmp(key, "jax") == 0 && strlen(text) <= (size_t)data->most;
        return pod_json_new_text(is_code ? text : pod_clip(data->arena, text));
    }
    if (json_object_is_type(whole, json_type_array)) {
        json_object *copy = json_object_new_array();
        int count =
            pod_page_limit(data, pod_json_count(whole), 1 + data->most / SPANS_PER_ITEM, key);
        for (int i = 0; i < count; i++)
            pod_json_put(copy, NULL, trimmed(data, json_object_array_get_idx(whole, i), key));
        return copy;
    }
    if (!json_object_is_type(whole, json_type_object))
        return json_object_get(whole);
    json_object *copy = json_object_new_object();
    FOR_EACH_MEMBER (member, whole, "")
        if (!is_left_out(member.key))
            pod_json_put(copy, pod_clip(data->arena, member.key),
                         trimmed(data, member.val, member.key));
    return copy;
}

static void put_cell(pod_page_data *data, json_object *row, json_object *value)
{
    double number = json_object_get_double(value);
    pod_json_put(row, NULL,
                 json_object_is_type(value, json_type_double)
                     ? json_object_new_double_s(number, pod_format(data->arena, "%.6g", number))
                     : trimmed(data, value, ""));
}

/* As a table, since 10,000 whole reports would not fit. */
static void add_sweep(pod_page_data *data, json_object *points)
{
    static const char *const paths[] = {"settings",
                                        "error",
                                        "efficiency",
                                        "is_on_frontier",
                                        "result.pod.generation",
                                        "result.pod.chips",
                                        "result.pod.diameter",
                                        "result.pod.mean_hops",
                                        "result.pod.bisection_gbytes_per_s",
                                        "result.time_s",
                                        "result.time.compute_s",
                                        "result.time.memory_s",
                                        "result.time.network_s",
                                        "result.bound",
                                        "result.flops",
                                        "result.mfu",
                                        "result.tokens_per_s",
                                        "result.hbm_peak_bytes",
                                        "result.usd_per_million_tokens",
                                        "result.time_per_token_s",
                                        "result.budget.days",
                                        "result.budget.goodput",
                                        "result.recipe.mesh",
                                        "result.plans.0.choice",
                                        "result.fits",
                                        "result.collectives.0.bytes",
                                        "result.collectives.0.algorithm",
                                        "result.links.busiest.utilisation",
                                        "result.goodput.0.with_switches",
                                        "result.goodput.0.without_switches"};
    json_object *sweep = pod_json_put_object(data->root, "sweep");
    pod_json_put_texts(sweep, "columns", &(pod_strings){(const char **)paths, POD_COUNT(paths), 0});
    json_object *rows = pod_json_put_array(sweep, "rows");
    int count = pod_page_limit(data, pod_json_count(points), data->most, "runs");
    for (int i = 0; i < count; i++) {
        json_object *row = pod_json_put_array(rows, NULL);
        json_object *point = json_object_array_get_idx(points, i);
        for (int c = 0; c < POD_COUNT(paths); c++)
            put_cell(data, row, pod_json_at(point, paths[c]));
    }
}

/* As a table, since a script may have thousands. */
static void add_programs(pod_page_data *data, json_object *programs)
{
    static const char *const keys[] = {"name", "calls", "total_time_s",   "time_s",
                                       "time", "flops", "hbm_peak_bytes", "mfu"};
    json_object *rows = pod_json_put_array(data->root, "programs");
    int count =
        pod_page_limit(data, pod_json_count(programs), 1 + data->most / SPANS_PER_ITEM, "programs");
    for (int i = 0; i < count; i++) {
        json_object *row = pod_json_put_object(rows, NULL);
        json_object *program = json_object_array_get_idx(programs, i);
        for (int k = 0; k < POD_COUNT(keys); k++)
            pod_json_put(row, keys[k], trimmed(data, pod_json_at(program, keys[k]), keys[k]));
    }
}

static double total_s(json_object *collective)
{
    return pod_json_real(collective, "count") * pod_json_real(collective, "alone_s");
}

/* The collective that takes the most time, with its lower bound. The JSON report has them all. */
static void add_lower_bound(pod_page_data *data, json_object *report)
{
    static const char *const keys[] = {"op", "bytes", "alone_s", "lower_bound.time_s",
                                       "lower_bound.cut"};
    json_object *longest = NULL;
    FOR_EACH_ENTRY (collective, report, "collectives")
        longest = total_s(collective) > total_s(longest) ? collective : longest;
    json_object *copy = longest ? pod_json_put_object(data->root, "longest_collective") : NULL;
    for (int k = 0; longest && k < POD_COUNT(keys); k++)
        pod_json_put(copy, keys[k], trimmed(data, pod_json_at(longest, keys[k]), keys[k]));
}

/* `steps` has the subject's own work, and then that of each of its details. */
static void add_subject(pod_page_data *data, pod_page_subject subject, const pod_step_work *steps)
{
    json_object *points = pod_json_at(subject.report, "points");
    json_object *programs = pod_json_at(subject.report, "programs");
    pod_json_put(data->root, "report", trimmed(data, subject.report, ""));
    if (points)
        add_sweep(data, points);
    if (programs)
        add_programs(data, programs);
    if (subject.topology)
        pod_add_map(data, subject.topology->network,
                    subject.profile ? subject.profile->executable->device_graph->mesh
                                    : subject.mesh,
                    subject.profile);
    if (subject.profile) {
        pod_add_timeline(data, steps);
        pod_add_arrays(data, steps);
        add_lower_bound(data, subject.report);
    }
    json_object *details = programs ? pod_json_put_array(data->root, "details") : NULL;
    for (int i = 0; i < subject.detail_count; i++) {
        pod_page_data own = {.arena = data->arena,
                             .root = pod_json_put_object(details, NULL),
                             .most = (int)pod_max(data->most >> i, 1)};
        add_subject(&own, subject.details[i], &steps[1 + i]);
    }
    pod_json_put_texts(data->root, "omissions", &data->omissions);
}

static pod_step_work *list_work(pod_arena *arena, pod_page_subject subject)
{
    pod_step_work *steps = POD_NEW(arena, pod_step_work, 1 + subject.detail_count);
    if (subject.profile)
        steps[0] = pod_list_work(arena, subject.profile);
    for (int i = 0; i < subject.detail_count; i++)
        steps[1 + i] = pod_list_work(arena, subject.details[i].profile);
    return steps;
}

/* Only its text tells how large the data is, so it is made smaller until it fits. */
pod_document pod_make_page(pod_arena *arena, pod_page_subject subject, const pod_strings *args,
                           pod_strings *omissions)
{
    const pod_step_work *steps = list_work(arena, subject);
    pod_document page = pod_document_make(arena, MOST_BYTES);
    int most = MOST_SPANS;
    do {
        pod_page_data data = {.arena = arena, .root = json_object_new_object(), .most = most};
        pod_json_put_integer(data.root, "podsim_page_schema", PAGE_SCHEMA);
        pod_json_put_text(data.root, "version", pod_version());
        pod_json_put_texts(data.root, "args", args);
        add_subject(&data, subject, steps);
        pod_document_rewind(&page, 0);
        pod_document_add(&page, "%s%s%s", pod_page_head, pod_json_take_line(arena, data.root),
                         pod_page_tail);
        *omissions = data.omissions;
        most /= 2;
    } while (page.is_full);
    return page;
}
