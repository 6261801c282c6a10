/* The pod and its mesh, and the reports of topo and ocs. */
#include "launcher/report.h"

#include "base/units.h"
#include "ici/network.h"

#include <string.h>

static const char *network_kind(const pod_page *page, json_object *pod)
{
    pod_strings wrapped = pod_json_texts(page->arena, pod, "wrap");
    pod_strings lengths = pod_split(page->arena, pod_json_text(pod, "shape"), 'x');
    int long_axes = 0;
    for (int axis = 0; axis < lengths.count; axis++)
        long_axes += strcmp(lengths.items[axis], "1") != 0;
    if (pod_json_real(pod, "twist"))
        return "twisted torus";
    if (wrapped.count == 0)
        return "mesh with no wraparound";
    return wrapped.count == long_axes ? "torus"
                                      : pod_format(page->arena, "mesh that wraps on %s",
                                                   pod_join(page->arena, &wrapped, " and "));
}

void pod_print_pod(const pod_page *page)
{
    json_object *pod = pod_json_at(page->report, "pod");
    int slices = (int)pod_json_real(pod, "slices");
    fprintf(page->out, "Pod %s: %s", pod_json_text(pod, "name"),
            pod_show_count(page, pod, "chips", "chip"));
    if (pod_json_real(pod, "devices") != pod_json_real(pod, "chips"))
        fprintf(page->out, " (%s)", pod_show_count(page, pod, "devices", "device"));
    fprintf(page->out, " on %s, ", pod_show_count(page, pod, "hosts", "host"));
    if (slices > 1)
        fprintf(page->out, "in %d slices, each ", slices);
    fprintf(page->out, "wired as a%s %s %s%s\n", *pod_json_text(pod, "shape") == '8' ? "n" : "",
            pod_json_text(pod, "shape"), network_kind(page, pod),
            pod_json_real(pod, "ideal") ? "; ideal rates" : "");
    FOR_EACH_ENTRY (part, pod, "failed")
        fprintf(page->out, "  dead: %s\n", pod_json_text(part, ""));
    FOR_EACH_ENTRY (part, pod, "slowed")
        fprintf(page->out, "  slow: %s\n", pod_json_text(part, ""));
}

static char *links_of_axis(const pod_page *page, json_object *axis)
{
    pod_strings kinds = {0};
    for (pod_axis physical = 0; physical < POD_AXIS_COUNT; physical++) {
        double count = pod_json_real(pod_json_at(axis, "links"), pod_axis_names[physical]);
        if (count > 0)
            POD_PUSH(page->arena, &kinds,
                     physical == POD_AXIS_SLICE  ? "PCIe, NICs and DCN"
                     : physical == POD_AXIS_CORE ? "the link within a chip"
                                                 : pod_format(page->arena, "%.0f %s links", count,
                                                              pod_axis_names[physical]));
    }
    pod_strings sharers = pod_json_texts(page->arena, axis, "shares_links_with");
    double hops = pod_json_real(axis, "neighbour_hops");
    return pod_format(page->arena, "%s%s%s%s", pod_join(page->arena, &kinds, ", "),
                      hops > 1 ? pod_format(page->arena, "; neighbours up to %.0f hops apart", hops)
                               : "",
                      sharers.count ? "; shared with " : "", pod_join(page->arena, &sharers, ", "));
}

void pod_print_mesh(const pod_page *page)
{
    pod_table table = {.arena = page->arena};
    FOR_EACH_ENTRY (axis, page->report, "mesh")
        pod_table_row(&table, "%s=%s\t%s\tuses %s", pod_json_text(axis, "name"),
                      pod_json_text(axis, "size"), pod_json_text(axis, "lies_as"),
                      links_of_axis(page, axis));
    if (table.rows.count)
        fputs("\nMesh\n", page->out);
    pod_table_print(&table, page->out);
}

static char *show_bisection(const pod_page *page, json_object *slice)
{
    return pod_format_si(page->arena, 1e9 * pod_json_real(slice, "bisection_gbytes_per_s"), "B/s");
}

/* Hardware keys have dots of their own, so they are no paths. */
static double hardware_figure(const pod_page *page, const char *key)
{
    return json_object_get_double(
        json_object_object_get(pod_json_at(page->report, "hardware"), key));
}

void pod_print_topo(const pod_page *page)
{
    json_object *pod = pod_json_at(page->report, "pod");
    double chips = pod_json_real(pod, "chips"),
           flops_per_s = pod_json_real(pod, "peak_flops_per_s");
    pod_print_pod(page);
    fputc('\n', page->out);
    FOR_EACH_ENTRY (line, page->report, "drawing")
        fprintf(page->out, "%s%s\n", *pod_json_text(line, "") ? "  " : "", pod_json_text(line, ""));

    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "diameter\t%s", pod_show_count(page, pod, "diameter", "hop"));
    pod_table_row(&table, "mean hops\t%.3f", pod_json_real(pod, "mean_hops"));
    if (pod_json_real(pod, "bisection_links") > 0)
        pod_table_row(&table, "bisection\t%s each way, over %s across %s",
                      show_bisection(page, pod),
                      pod_show_count(page, pod, "bisection_links", "link"),
                      pod_json_text(pod, "bisection_axis"));
    pod_table_row(&table, "ICI link\t%g GB/s each way, %g us a hop",
                  hardware_figure(page, "ici.link_gbytes_per_s"),
                  hardware_figure(page, "ici.hop_latency_us"));
    pod_table_row(&table, "DCN\t%g GB/s a chip, %g us",
                  hardware_figure(page, "dcn.gbytes_per_s_per_chip"),
                  hardware_figure(page, "dcn.latency_us"));
    pod_table_row(&table, "bf16 peak\t%s a chip, %s in all",
                  pod_format_si(page->arena, flops_per_s / chips, "FLOP/s"),
                  pod_format_si(page->arena, flops_per_s, "FLOP/s"));
    pod_table_row(
        &table, "HBM\t%g GiB a chip at %g GB/s, %s in all", hardware_figure(page, "chip.hbm_gib"),
        hardware_figure(page, "chip.hbm_gbytes_per_s"), pod_show_bytes(page, pod, "hbm_bytes"));
    fputs("\nFigures\n", page->out);
    pod_table_print(&table, page->out);
    pod_print_mesh(page);
}

void pod_print_ocs(const pod_page *page)
{
    pod_table shapes = {.arena = page->arena}, goodput = {.arena = page->arena};
    pod_table_row(&shapes, "shape\twiring\tdiameter\tmean hops\tbisection");
    FOR_EACH_ENTRY (shape, page->report, "shapes")
        pod_table_row(&shapes, "%s\t%s\t%s\t%.3f\t%s", pod_json_text(shape, "shape"),
                      pod_json_real(shape, "twist") ? "twisted" : "regular",
                      pod_json_text(shape, "diameter"), pod_json_real(shape, "mean_hops"),
                      show_bisection(page, shape));
    pod_table_row(&goodput, "hosts up\twith switches\twithout");
    FOR_EACH_ENTRY (row, page->report, "goodput")
        pod_table_row(&goodput, "%g%%\t%s\t%s", 100 * pod_json_real(row, "host_availability"),
                      pod_show_percent(page, row, "with_switches"),
                      pod_show_percent(page, row, "without_switches"));
    fprintf(page->out, "Slices that %s of %s can form\n",
            pod_show_count(page, page->report, "cubes", "cube"),
            pod_json_text(page->report, "pod.generation"));
    pod_table_print(&shapes, page->out);
    fprintf(page->out,
            "\nGoodput: the share of a pod of %s that is in working slices of this size\n",
            pod_show_count(page, page->report, "cubes_in_pod", "cube"));
    pod_table_print(&goodput, page->out);
}
