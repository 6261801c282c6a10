/* A collective's lower bound, with its reason in figures and in words. */
#include "report/json/describe.h"

#include "base/units.h"

enum { MOST_LISTED_CHIPS = 64, MOST_NAMED_CHIPS = 4 };

static const char *name_chips(pod_arena *arena, const pod_strings *chips, int count)
{
    pod_strings named = *chips;
    named.count = (int)pod_min(named.count, MOST_NAMED_CHIPS);
    return pod_format(arena, "%s %s%s", count > 1 ? "chips" : "chip", pod_join(arena, &named, " "),
                      count > named.count ? pod_format(arena, " and %d more", count - named.count)
                                          : "");
}

static const char *explain(pod_arena *arena, const pod_bound *bound, const pod_strings *chips)
{
    const char *bytes = pod_format_bytes(arena, bound->bytes);
    const char *links =
        pod_format(arena, "%d %s (%s)", bound->link_count, bound->link_count > 1 ? "links" : "link",
                   pod_format_si(arena, bound->bytes_per_s, "B/s"));
    switch (bound->kind) {
    case POD_BOUND_CUT:
        return pod_format(arena, "%s must cross the %s around %s", bytes, links,
                          name_chips(arena, chips, bound->chips.count));
    case POD_BOUND_PARTITION:
        return pod_format(arena, "%s must cross the %s into %d parts of the pod", bytes, links,
                          bound->part_count);
    case POD_BOUND_DISTANCE:
        return pod_format(arena, "counting each hop, %s must cross all %s", bytes, links);
    case POD_BOUND_LATENCY:
        return pod_format(arena, "the latency from chip %s", pod_join(arena, chips, " to chip "));
    case POD_BOUND_CORE:
        return pod_format(arena, "%s must cross the %s between a chip's devices", bytes, links);
    case POD_BOUND_NONE:
    case POD_BOUND_KINDS:
        break;
    }
    return "no cut was found that data must cross";
}

void pod_describe_lower_bound(pod_arena *arena, const pod_network *network, const pod_bound *bound,
                              json_object *collective)
{
    json_object *entry = pod_json_put_object(collective, "lower_bound");
    pod_strings chips = {0};
    for (int i = 0; i < pod_min(bound->chips.count, MOST_LISTED_CHIPS); i++)
        POD_PUSH(arena, &chips, pod_chip_name(arena, network, bound->chips.items[i]));
    pod_json_put_real(entry, "time_s", pod_seconds(bound->time_ps));
    pod_json_put_text(entry, "kind", pod_bound_names[bound->kind]);
    pod_json_put_text(entry, "cut", explain(arena, bound, &chips));
    if (bound->link_count > 0) {
        pod_json_put_real(entry, "bytes", bound->bytes);
        pod_json_put_integer(entry, "links", bound->link_count);
        pod_json_put_real(entry, "bytes_per_s", bound->bytes_per_s);
    }
    if (bound->part_count > 0)
        pod_json_put_integer(entry, "parts", bound->part_count);
    if (chips.count > 0) {
        pod_json_put_integer(entry, "chip_count", bound->chips.count);
        pod_json_put_texts(entry, "chips", &chips);
    }
}
