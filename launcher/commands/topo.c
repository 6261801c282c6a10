/* podsim topo and podsim ocs: a slice's figures of merit, and the other slices its cubes could
 * form. */
#include "launcher/invocation.h"
#include "report/json/describe.h"
#include "report/json/drawing.h"
#include "report/json/slice.h"
#include "report/link_file.h"

#define DEFAULT_AVAILABILITIES "0.99,0.995,0.999,0.9999"

pod_status pod_topo_command(pod_invocation *inv, pod_error *err)
{
    pod_mesh *mesh;
    POD_TRY(pod_expect_operands(inv->request, 0, 0, "--pod v5p-128", err));
    POD_TRY(pod_read_mesh(inv, &mesh, err));
    if (pod_wants_best_placement(inv))
        return pod_fail(
            err, POD_EINVAL,
            "--placement best needs a program to time; use it with a command that runs something");
    POD_TRY(pod_place_as_asked(inv, mesh, err));
    if (!pod_is_root(inv))
        return POD_OK;

    if (pod_option_given(inv->request, POD_OPT_CSV)) {
        pod_json_put_text(inv->report, "dump",
                          pod_write_link_file(inv->arena, inv->topology->network));
        return POD_OK;
    }
    pod_describe_slice(inv->arena, inv->topology, inv->report);
    pod_describe_mesh(inv->arena, inv->topology->network, mesh, inv->report);
    if (pod_option_given(inv->request, POD_OPT_MESH))
        pod_describe_placement(inv->arena, &inv->topology->hardware, mesh, inv->report);
    pod_strings drawing = pod_draw_slice(inv->arena, inv->topology->network);
    pod_json_put_texts(inv->report, "drawing", &drawing);
    return POD_OK;
}

static pod_status list_goodputs(const pod_invocation *inv, int cubes, pod_error *err)
{
    const char *text = pod_option_value(inv->request, POD_OPT_AVAILABILITY);
    pod_strings items = pod_split(inv->arena, text ? text : DEFAULT_AVAILABILITIES, ',');
    json_object *rows = pod_json_put_array(inv->report, "goodput");
    for (int i = 0; i < items.count; i++) {
        double availability;
        pod_goodput goodput;
        POD_TRY(pod_blame_option(POD_OPT_AVAILABILITY,
                                 pod_parse_real(items.items[i], &availability, err), err));
        POD_TRY(pod_ocs_goodput(&inv->topology->hardware, cubes, availability, &goodput, err));
        pod_describe_goodput(availability, goodput, rows);
    }
    return POD_OK;
}

pod_status pod_ocs_command(pod_invocation *inv, pod_error *err)
{
    POD_TRY(pod_expect_operands(inv->request, 0, 0, "--pod v4-2048", err));
    pod_slice_shapes shapes;
    POD_TRY(pod_compare_slice_shapes(inv->arena, inv->topology, &shapes, err));
    pod_describe_slice_shapes(inv->arena, &shapes, inv->report);
    return list_goodputs(inv, shapes.cubes, err);
}
