#include "launcher/values/describe_compute.h"

#include "chip/cpu/mxu/mxu.h"

static void note_unused_fast_sums(pod_invocation *inv)
{
    const pod_compute *compute = &inv->compute;
    if (compute->sums != POD_SUMS_FAST || compute->backend != &pod_cpu_backend)
        return;
    if (!pod_kernel_has_fast_sums(compute->kernel))
        pod_note(inv,
                 "the sums are exact, by the %s kernel; fast sums need AMX and its kernel, amxbf16",
                 pod_kernel_name(compute->kernel));
    else if (compute->numerics == POD_NUMERICS_IEEE)
        pod_note(inv,
                 "the sums are exact, because AMX would flush the subnormals of --numerics ieee");
}

json_object *pod_describe_compute(pod_invocation *inv)
{
    json_object *host = pod_json_put_object(inv->report, "host");
    pod_json_put_text(host, "backend", inv->compute.backend->name);
    if (inv->compute.backend->has_own_memory)
        pod_json_put_text(host, "gpu", inv->compute.backend->processor_name());
    pod_json_put_text(host, "sums", inv->compute.sums == POD_SUMS_FAST ? "fast" : "exact");
    pod_json_put_text(host, "kernel", inv->compute.backend->kernel_name(inv->compute.kernel));
    note_unused_fast_sums(inv);
    return host;
}
