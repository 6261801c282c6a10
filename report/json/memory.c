/* How full a device gets, and with what. */
#include "report/json/describe.h"

#include "base/units.h"
#include "chip/memory.h"

enum { MOST_ARRAYS = 8 };

static void describe_largest_arrays(pod_arena *arena, const pod_profile *profile,
                                    json_object *report)
{
    json_object *arrays = pod_json_put_array(report, "largest_arrays");
    for (int i = 0; i < pod_min(profile->memory.arrays.count, MOST_ARRAYS); i++) {
        const pod_held_array *held = &profile->memory.arrays.items[i];
        json_object *array = pod_json_put_object(arrays, NULL);
        pod_json_put_text(array, "name", pod_array_label(arena, held->origin));
        pod_json_put_integer(array, "bytes", held->bytes);
        pod_json_put_integer(array, "unpadded_bytes", pod_type_packed_bytes(&held->value->type));
    }
}

void pod_describe_memory(pod_arena *arena, const pod_profile *profile, json_object *report)
{
    const pod_summary *summary = &profile->summary;
    pod_json_put_integer(report, "hbm_peak_bytes", summary->hbm_peak_bytes);
    pod_json_put_integer(report, "hbm_live_bytes",
                         pod_saturating_times(profile->memory.heap.live_bytes, profile->shares));
    pod_json_put_integer(report, "hbm_capacity_bytes", summary->hbm_capacity_bytes);
    pod_json_put_bool(report, "fits", summary->fits);
    pod_json_put_bool(report, "fit_is_close", pod_fit_is_close(profile));
    pod_json_put_real(report, "hbm_spread", profile->executable->topology->hardware.memory_spread);
    pod_json_put_integer(report, "offloaded_bytes", summary->offloaded_bytes);
    pod_json_put_integer(report, "vmem_peak_bytes", profile->timeline.times.vmem_peak_bytes);
    pod_json_put_integer(report, "vmem_capacity_bytes",
                         pod_vmem_capacity_bytes(&profile->executable->topology->hardware.chip));
    describe_largest_arrays(arena, profile, report);
}
