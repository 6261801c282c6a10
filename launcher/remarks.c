#include "launcher/remarks.h"

#include "ici/faults.h"
#include "launcher/dump.h"
#include "program/rewrite.h"
#include "program/trips.h"
#include "simulator/bottleneck.h"

static void note_other_algorithms(pod_invocation *inv, const pod_profile *profile)
{
    const pod_algorithm *asked = profile->executable->network_options.algorithm;
    for (pod_collective_kind kind = 0; asked && kind < POD_COLLECTIVE_KINDS; kind++) {
        bool is_used = false;
        for (int i = 0; i < profile->executable->collectives.all.count; i++)
            is_used |= profile->executable->collectives.all.items[i]->op->collective->kind == kind;
        if (is_used && !pod_algorithm_does(asked, kind))
            pod_note(inv, "%s cannot do the %s, so the fastest algorithm that can does it",
                     asked->name, pod_collective_names[kind]);
    }
}

static void note_untried_algorithms(pod_invocation *inv, const pod_profile *profile)
{
    pod_strings names = {0};
    for (int i = 0; i < profile->executable->collectives.all.count; i++) {
        const pod_strings *untried =
            &profile->executable->collectives.all.items[i]->selection->untried;
        for (int u = 0; u < untried->count; u++)
            pod_strings_include(inv->arena, &names, untried->items[u]);
    }
    if (names.count)
        pod_note(inv,
                 "a faster schedule may exist: on this pod it would take too long to simulate %s. "
                 "Naming an --algorithm gives it more time",
                 pod_join(inv->arena, &names, " or "));
}

static void note_held_schedules(pod_invocation *inv, const pod_profile *profile)
{
    const pod_collective_instances *all = &profile->executable->collectives.all;
    bool is_held = false, is_spread_held = false;
    for (int i = 0; i < all->count; i++) {
        const pod_selection *selection = all->items[i]->selection;
        const pod_network *own = selection->schedule->network;
        *(own && own->routes ? &is_spread_held : &is_held) |=
            selection->schedule->least_ps >= pod_max(selection->timing.time_ps, 1);
    }
    if (is_spread_held)
        pod_note(
            inv,
            "spread routes are held to the healthy pod's time, so that no fault looks like a gain");
    if (is_held)
        pod_note(
            inv,
            "a synthesized schedule is held to the healthy torus's time plus what the faults add "
            "to the lower bound, so that no fault looks like a gain; --algorithm synthesized "
            "gives its own time");
}

static void warn_of_slow_link(pod_invocation *inv, const pod_profile *profile)
{
    const pod_topology *topology = inv->topology;
    bool can_be_avoided = false;
    for (int i = 0; i < topology->slowed.count; i++)
        can_be_avoided |=
            pod_avoidable_speed(inv->arena, topology->network, topology->slowed.items[i]) < 1;
    if (!can_be_avoided || topology->hardware.ici.adaptive_routing || !pod_is_root(inv))
        return;
    pod_link_traffic traffic = pod_sum_link_traffic(inv->arena, profile);
    int link = traffic.busiest_link;
    if (traffic.busiest_utilisation >= 0.5 &&
        topology->network->links[link].ps_per_byte >
            pod_without_faults(inv->arena, topology->network)->links[link].ps_per_byte)
        pod_warn(inv, "the slow %s is busy for %.0f%% of the time; try --routing adaptive",
                 pod_link_name(inv->arena, topology->network, link),
                 100 * traffic.busiest_utilisation);
}

static void find_open_loop(pod_op *op, void *found)
{
    *(bool *)found |= op->code == POD_OP_WHILE && pod_trip_count(op) == POD_UNKNOWN_TRIPS;
}

static void warn_of_idle_options(pod_invocation *inv, const pod_profile *profile)
{
    bool has_open_loop = false;
    if (pod_option_given(inv->request, POD_OPT_TRIPS))
        pod_walk(profile->executable->device_graph->main, find_open_loop, &has_open_loop);
    if (!has_open_loop)
        pod_warn_if_idle(inv, POD_OPT_TRIPS, "no loop's trips depend on the data");
    if (!profile->timeline.keeps_argument)
        pod_warn_if_idle(inv, POD_OPT_SAME_OPERANDS,
                         inv->topology->hardware.chip.resident_mib > 0
                             ? "no argument of a matmul can stay on the chip"
                             : "this pod's chip.resident_mib is 0");
    if (profile->executable->network_options.schedule &&
        inv->topology->hardware.ici.adaptive_routing)
        pod_warn(inv, "a schedule file keeps to its own routes, or else to the static ones, so "
                      "adaptive routing changes nothing");
    if (profile->executable->collectives.all.count == 0) {
        pod_warn_if_idle(inv, POD_OPT_ALGORITHM, "the program has no collectives");
        pod_warn_if_idle(inv, POD_OPT_ENGINE, "the program has no collectives");
    }
    if (profile->timeline.times.padded_flops == 0) {
        pod_warn_if_idle(inv, POD_OPT_SKIP_ZERO_TILES, "nothing runs on the MXUs");
        if (inv->computes_values) {
            pod_warn_if_idle(inv, POD_OPT_KERNEL, "nothing runs on the MXUs");
            pod_warn_if_idle(inv, POD_OPT_SUMS, "nothing runs on the MXUs");
        }
    }
}

static void warn_of_idle_settings(pod_invocation *inv)
{
    const pod_strings *settings = &inv->request->values[POD_OPT_SET];
    for (int i = 0; inv->topology->hardware.slice.count == 1 && i < settings->count; i++)
        if (strncmp(settings->items[i], "dcn.", strlen("dcn.")) == 0)
            pod_warn(inv, "there is only one slice, so --set %.200s changes nothing",
                     settings->items[i]);
}

void pod_warn_of_full_hosts(pod_invocation *inv, const pod_summary *summary)
{
    if (summary->fits_host)
        return;
    double chip_bytes = (double)summary->offloaded_bytes * inv->topology->hardware.chip.devices;
    pod_warn(inv,
             "each chip offloads %s, but its share of the host's memory is about %g GiB "
             "(host.memory_gib_per_chip)",
             pod_format_bytes(inv->arena, chip_bytes),
             inv->topology->hardware.host.memory_gib_per_chip);
}

void pod_remark_on_profile(pod_invocation *inv, const pod_profile *profile)
{
    note_other_algorithms(inv, profile);
    note_untried_algorithms(inv, profile);
    warn_of_slow_link(inv, profile);
    note_held_schedules(inv, profile);
    /* Only the load on a model's experts depends on the data, and its flags state that. */
    bool is_model = pod_is_model_command(inv->request->command);
    for (int i = 0; !is_model && i < profile->timeline.assumptions.count; i++)
        POD_PUSH(inv->arena, &inv->notes, profile->timeline.assumptions.items[i]);
    pod_warn_of_full_hosts(inv, &profile->summary);
    warn_of_idle_options(inv, profile);
    warn_of_idle_settings(inv);
}

void pod_warn_of_overridden_settings(pod_invocation *inv)
{
    const pod_strings *settings = &inv->request->values[POD_OPT_SET];
    for (int i = 0; i < settings->count; i++) {
        const char *setting = settings->items[i], *last = setting;
        size_t length = strcspn(setting, "=") + 1;
        for (int later = i + 1; later < settings->count; later++)
            if (strncmp(setting, settings->items[later], length) == 0)
                last = settings->items[later];
        if (strcmp(setting, last) != 0)
            pod_warn(inv, "%.200s comes later, so --set %.200s changes nothing", last, setting);
    }
}

void pod_warn_of_idle_value_options(pod_invocation *inv)
{
    static const pod_option for_values[] = {
        POD_OPT_VALUES, POD_OPT_VERIFY, POD_OPT_OUT,     POD_OPT_SEED,  POD_OPT_NUMERICS,
        POD_OPT_KERNEL, POD_OPT_SUMS,   POD_OPT_BACKEND, POD_OPT_STEPS, POD_OPT_LEARNING_RATE};
    const pod_request *request = inv->request;
    if (request->command == POD_JOBS) /* Its --steps are not steps with values. */
        return;
    bool seeds_jitter = pod_option_given(request, POD_OPT_JITTER);
    if (inv->computes_values && seeds_jitter)
        return;
    if (inv->computes_values) {
        if (pod_option_given(request, POD_OPT_IN))
            pod_warn_if_idle(inv, POD_OPT_SEED, "the inputs come from --in");
        else if (inv->handover && inv->handover->names.count > 0)
            pod_warn_if_idle(inv, POD_OPT_SEED, "the inputs are given");
        return;
    }
    const char *reason = pod_option_given(request, POD_OPT_DUMP)
                             ? "--dump stops before any values are computed"
                             : "no values are computed";
    for (int i = 0; i < POD_COUNT(for_values); i++) {
        pod_option option = for_values[i];
        bool shapes_kernels =
            option == POD_OPT_NUMERICS || option == POD_OPT_SUMS || option == POD_OPT_BACKEND;
        if (!(option == POD_OPT_SEED && seeds_jitter) &&
            !(shapes_kernels && pod_dumps_kernels(request)))
            pod_warn_if_idle(inv, option, reason);
    }
    if (pod_is_model_command(request->command)) /* the others still take their sizes from it */
        pod_warn_if_idle(inv, POD_OPT_IN, reason);
}
