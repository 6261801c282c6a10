#include "report/json/accuracy.h"

#include "base/units.h"

/* A clause on what this run has that none of the timed ones had; or "". */
static const char *caveat_of(pod_arena *arena, pod_strings untimed)
{
    if (untimed.count == 0)
        return "";
    const char *last = untimed.items[--untimed.count];
    return pod_format(arena, "; unlike those runs, this has %s%s%s, which widens the range",
                      pod_join(arena, &untimed, ", "), untimed.count ? " and " : "", last);
}

static const char *evidence_of(pod_arena *arena, const pod_predicted_run *run)
{
    static const char *const nouns[POD_TIMING_KINDS] = {
        "matmul", "collective", "training step", "prefill", "decoding step", "small program"};
    const pod_hardware *hardware = &run->topology->hardware;
    const pod_accuracy *known = &hardware->accuracy[run->kind];
    if (known->timings == 0)
        return pod_format(arena,
                          "this pod has no timed %s, so the range comes from those of the "
                          "built-in pods",
                          nouns[run->kind]);
    return pod_format(arena, "%s%d timed %s%s %.0f%% off on average when left out of the fit",
                      pod_is_calibrated(hardware) ? "this pod's " : "", known->timings,
                      nouns[run->kind], known->timings == 1 ? " was" : "s were",
                      100 * known->held_out_error);
}

static void describe_evidence(pod_arena *arena, const pod_predicted_run *run, json_object *entry)
{
    const pod_hardware *hardware = &run->topology->hardware;
    const pod_accuracy *known = &hardware->accuracy[run->kind];
    int timings = run->is_ideal ? 0 : known->timings;
    pod_json_put_text(entry, "kind", pod_timing_kind_name(arena, run->kind));
    pod_json_put_text(entry, "generation", hardware->generation);
    pod_json_put_texts(entry, "traits", &run->traits);
    pod_json_put_integer(entry, "timings", timings);
    if (timings > 0) {
        pod_json_put_real(entry, "error", known->error);
        pod_json_put_real(entry, "held_out_error", known->held_out_error);
        pod_json_put_real(entry, "source_held_out_error", known->source_held_out_error);
    }
}

static const char *sentence_of(pod_arena *arena, json_object *entry, const char *range)
{
    return pod_format(arena, "expect %s on a real pod, four times in five; %s", range,
                      pod_json_text(entry, "basis"));
}

static void describe_range(pod_arena *arena, double time_s, json_object *entry)
{
    double factor = 1 + pod_json_real(entry, "spread");
    pod_json_put_real(entry, "low_s", time_s / factor);
    pod_json_put_real(entry, "high_s", time_s * factor);
    const char *range = pod_format(arena, "%s to %s", pod_format_seconds(arena, time_s / factor),
                                   pod_format_seconds(arena, time_s * factor));
    pod_json_put_text(entry, "summary", sentence_of(arena, entry, range));
}

const char *pod_describe_accuracy(pod_arena *arena, const pod_predicted_run *run,
                                  json_object *report)
{
    json_object *entry = pod_json_put_object(report, "accuracy");
    describe_evidence(arena, run, entry);
    if (run->is_ideal) {
        const char *summary = "not measured, as --ideal leaves out a real pod's losses";
        pod_json_put_text(entry, "summary", summary);
        return summary;
    }
    pod_expectation expected = pod_expectation_of(arena, run);
    pod_json_put_texts(entry, "untimed", &expected.untimed);
    pod_json_put_real(entry, "spread", expected.spread);
    pod_json_put_text(
        entry, "basis",
        pod_format(arena, "%s%s", evidence_of(arena, run), caveat_of(arena, expected.untimed)));
    if (pod_json_at(report, "time_s"))
        describe_range(arena, pod_json_real(report, "time_s"), entry);
    return sentence_of(arena, entry,
                       pod_format(arena, "times from %.0f%% shorter to %.0f%% longer",
                                  100 - 100 / (1 + expected.spread), 100 * expected.spread));
}

void pod_share_accuracy(pod_arena *arena, json_object *whole, json_object *part)
{
    json_object *entry = pod_json_put_object(part, "accuracy");
    FOR_EACH_MEMBER (member, whole, "accuracy")
        pod_json_put(entry, member.key, json_object_get(member.val));
    if (pod_json_at(entry, "spread"))
        describe_range(arena, pod_json_real(part, "time_s"), entry);
}
