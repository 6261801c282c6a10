/* The reports of topo and ocs. */
#include "launcher/cli/text/sections.h"

#include "base/units.h"

static char *show_bisection(const pod_printer *p, json_object *slice)
{
    return pod_format_si(p->arena, 1e9 * pod_json_real(slice, "bisection_gbytes_per_s"), "B/s");
}

/* Hardware keys have dots of their own, so they cannot be looked up as paths. */
static double hardware_figure(const pod_printer *p, const char *key)
{
    return json_object_get_double(json_object_object_get(pod_json_at(p->report, "hardware"), key));
}

void pod_print_topo(const pod_printer *p)
{
    json_object *pod = pod_json_at(p->report, "pod");
    double chips = pod_json_real(pod, "chips"),
           flops_per_s = pod_json_real(pod, "peak_flops_per_s");
    pod_print_pod(p);
    fputc('\n', p->out);
    FOR_EACH_ENTRY (line, p->report, "drawing")
        fprintf(p->out, "%s%s\n", *pod_json_text(line, "") ? "  " : "", pod_json_text(line, ""));

    pod_table table = {.arena = p->arena};
    pod_table_row(&table, "diameter\t%s", pod_show_count(p, pod, "diameter", "hop"));
    pod_table_row(&table, "mean hops\t%.3f", pod_json_real(pod, "mean_hops"));
    if (pod_json_real(pod, "bisection_links") > 0)
        pod_table_row(&table, "bisection\t%s each way, over %s, for a cut across %s",
                      show_bisection(p, pod), pod_show_count(p, pod, "bisection_links", "link"),
                      pod_json_text(pod, "bisection_axis"));
    if (!pod_json_at(pod, "wiring"))
        pod_table_row(&table, "ICI link\t%g GB/s each way, %g us per hop",
                      hardware_figure(p, "ici.link_gbytes_per_s"),
                      hardware_figure(p, "ici.hop_latency_us"));
    pod_table_row(&table, "DCN\t%g GB/s per chip, %g us of latency",
                  hardware_figure(p, "dcn.gbytes_per_s_per_chip"),
                  hardware_figure(p, "dcn.latency_us"));
    pod_table_row(&table, "bf16 peak\t%s per chip, %s in total",
                  pod_format_si(p->arena, flops_per_s / chips, "FLOP/s"),
                  pod_format_si(p->arena, flops_per_s, "FLOP/s"));
    pod_table_row(&table, "HBM\t%g GiB per chip at %g GB/s, %s in total",
                  hardware_figure(p, "chip.hbm_gib"), hardware_figure(p, "chip.hbm_gbytes_per_s"),
                  pod_show_bytes(p, pod, "hbm_bytes"));
    pod_table_row(&table, "usable HBM\t%g GiB per device",
                  pod_json_real(p->report, "hbm_capacity_bytes") / (double)POD_GIB);
    if (pod_json_real(pod, "vms") > pod_json_real(pod, "hosts"))
        pod_table_row(&table, "VMs\tCloud rents the %s as %s of %g chips",
                      pod_show_count(p, pod, "hosts", "host"), pod_show_count(p, pod, "vms", "VM"),
                      hardware_figure(p, "host.chips_per_vm"));
    pod_print_section(p, "Hardware", &table);
    pod_print_mesh(p);
}

void pod_print_ocs(const pod_printer *p)
{
    pod_table shapes = {.arena = p->arena}, goodput = {.arena = p->arena};
    pod_table_row(&shapes, "shape\twiring\tdiameter\tmean hops\tbisection");
    FOR_EACH_ENTRY (shape, p->report, "shapes")
        pod_table_row(&shapes, "%s\t%s\t%s\t%.3f\t%s", pod_json_text(shape, "shape"),
                      pod_json_bool(shape, "twist") ? "twisted" : "regular",
                      pod_json_text(shape, "diameter"), pod_json_real(shape, "mean_hops"),
                      show_bisection(p, shape));
    pod_table_row(&goodput, "hosts up\twith switches\twithout switches");
    FOR_EACH_ENTRY (row, p->report, "goodput")
        pod_table_row(&goodput, "%g%%\t%s\t%s", 100 * pod_json_real(row, "host_availability"),
                      pod_show_percent(p, row, "with_switches"),
                      pod_show_percent(p, row, "without_switches"));
    fprintf(p->out, "Slices that %s of %s can form\n",
            pod_show_count(p, p->report, "cubes", "cube"),
            pod_json_text(p->report, "pod.generation"));
    pod_table_print(&shapes, p->out);
    fprintf(p->out, "\nGoodput: the share of a pod of %s that is in working slices of this size\n",
            pod_show_count(p, p->report, "cubes_in_pod", "cube"));
    pod_table_print(&goodput, p->out);
}
