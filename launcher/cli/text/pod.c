/* The pod, and how the mesh lies on it. */
#include "launcher/cli/text/sections.h"

#include "ici/network.h"
#include "topologies/software.h"

#include <string.h>

static const char *network_kind(const pod_printer *p, json_object *pod)
{
    pod_strings wrapped = pod_json_texts(p->arena, pod, "wrap");
    pod_strings lengths = pod_split(p->arena, pod_json_text(pod, "shape"), 'x');
    int long_axes = 0;
    for (int axis = 0; axis < lengths.count; axis++)
        long_axes += strcmp(lengths.items[axis], "1") != 0;
    if (pod_json_bool(pod, "twist"))
        return "twisted torus";
    if (wrapped.count == 0)
        return "mesh with no wraparound";
    return wrapped.count == long_axes ? "torus"
                                      : pod_format(p->arena, "mesh that wraps on %s",
                                                   pod_join(p->arena, &wrapped, " and "));
}

void pod_print_pod(const pod_printer *p)
{
    json_object *pod = pod_json_at(p->report, "pod");
    int slices = (int)pod_json_real(pod, "slices");
    fprintf(p->out, "Pod %s: %s", pod_json_text(pod, "name"),
            pod_show_count(p, pod, "chips", "chip"));
    if (pod_json_real(pod, "devices") != pod_json_real(pod, "chips"))
        fprintf(p->out, " (%s)", pod_show_count(p, pod, "devices", "device"));
    fprintf(p->out, " on %s, ", pod_show_count(p, pod, "hosts", "host"));
    if (slices > 1)
        fprintf(p->out, "in %d slices, each ", slices);
    const char *shape = pod_json_text(pod, "shape");
    if (pod_json_at(pod, "wiring"))
        fprintf(p->out, "wired as %s", pod_json_text(pod, "wiring"));
    else
        fprintf(p->out, "wired as %s %s %s", *shape == '8' ? "an" : "a", shape,
                network_kind(p, pod));
    if (pod_json_at(pod, "dcn_wiring"))
        fprintf(p->out, ", and joined by %s", pod_json_text(pod, "dcn_wiring"));
    fprintf(p->out, "%s\n", pod_json_bool(pod, "ideal") ? "; ideal rates" : "");
    if (strcmp(pod_json_text(pod, "software"), POD_DEFAULT_SOFTWARE) != 0)
        fprintf(p->out, "  software: %s\n", pod_json_text(pod, "software"));
    FOR_EACH_ENTRY (part, pod, "failed")
        fprintf(p->out, "  dead: %s\n", pod_json_text(part, ""));
    FOR_EACH_ENTRY (part, pod, "slowed")
        fprintf(p->out, "  slow: %s\n", pod_json_text(part, ""));
}

static const char *kinds_of_link(const pod_printer *p, json_object *axis)
{
    pod_strings kinds = {0};
    for (pod_axis physical = 0; physical < POD_AXIS_COUNT; physical++) {
        double count = pod_json_real(pod_json_at(axis, "links"), pod_axis_names[physical]);
        if (count == 0)
            continue;
        if (physical == POD_AXIS_SLICE)
            POD_PUSH(p->arena, &kinds, "PCIe, NICs and DCN");
        else if (physical == POD_AXIS_CORE)
            POD_PUSH(p->arena, &kinds, "the link within a chip");
        else
            POD_PUSH(p->arena, &kinds,
                     pod_format(p->arena, "%.0f %s links", count, pod_axis_names[physical]));
    }
    return pod_join(p->arena, &kinds, ", ");
}

static const char *links_of_axis(const pod_printer *p, json_object *axis)
{
    pod_strings sharers = pod_json_texts(p->arena, axis, "shares_links_with");
    double hops = pod_json_real(axis, "neighbour_hops");
    return pod_format(p->arena, "%s%s%s", kinds_of_link(p, axis),
                      hops > 1 ? pod_format(p->arena, "; neighbours up to %.0f hops apart", hops)
                               : "",
                      pod_led_by(p, "; shares links with ", pod_join(p->arena, &sharers, ", ")));
}

void pod_print_mesh(const pod_printer *p)
{
    pod_table table = {.arena = p->arena};
    const char *part = NULL; /* This is the last sub-axis. Its name holds its size. */
    FOR_EACH_ENTRY (axis, p->report, "mesh") {
        const char *name = pod_json_text(axis, "name");
        bool is_part = strstr(name, ":(");
        pod_table_row(&table, "%s%s\t%s\tuses %s", name,
                      is_part ? "" : pod_led_by(p, "=", pod_json_text(axis, "size")),
                      pod_json_text(axis, "lies_as"), links_of_axis(p, axis));
        part = is_part ? name : part;
    }
    if (part)
        pod_table_note(
            &table,
            pod_format(
                p->arena,
                "%s is a sub-axis of %.*s, written AXIS:(size of the sub-axes before it)SIZE", part,
                (int)strcspn(part, ":"), part));
    if (table.rows.count)
        pod_print_section(p, "Mesh", &table);
}
