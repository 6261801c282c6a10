/* podsim jobs: each job is read as if its chips were a pod, and then compiled for the real one. */
#include "base/progress.h"
#include "launcher/accuracy.h"
#include "launcher/invocation.h"
#include "launcher/jobs/chips.h"
#include "launcher/jobs/list.h"
#include "launcher/pod_files.h"
#include "report/json/jobs.h"

#include <math.h>

#define EXAMPLE "'train --model llama-3-8b --chips 0-7' 'decode --model llama-3-8b --chips 8-15'"
enum { DEFAULT_STEPS = 4, MOST_STEPS = 1000000 };

typedef struct tenants {
    pod_invocation *inv;
    pod_job_entries entries;
    const pod_job_entry **owners; /* by chip */
    pod_placed_job *placed;
    pod_job_record *records;
} tenants;

static pod_status claim_chips(const tenants *t, const pod_job_entry *job,
                              const pod_chip_list *chips, pod_error *err)
{
    const pod_network *network = t->inv->topology->network;
    for (const int *chip = chips->items; chip < chips->items + chips->count; chip++) {
        if (t->owners[*chip])
            return pod_fail(err, POD_EINVAL, "chip %d already belongs to '%s'", *chip,
                            t->owners[*chip]->name);
        t->owners[*chip] = job;
    }
    for (const int *chip = chips->items; chip < chips->items + chips->count; chip++)
        if (t->owners[network->failover[*chip]] != job)
            return pod_fail(err, POD_EINVAL,
                            "chip %d is dead, and chip %d, which does its work, is not this job's",
                            *chip, network->failover[*chip]);
    return POD_OK;
}

/* A job's own --software changes no link, so its pod keeps those of the others. */
static pod_status topology_of(pod_invocation *inv, const pod_job_entry *job,
                              const pod_topology **out, pod_error *err)
{
    pod_choice choice = {.pod = POD_DEFAULT_POD,
                         .software = pod_option_value(&job->request, POD_OPT_SOFTWARE)};
    *out = inv->topology;
    if (!choice.software)
        return POD_OK;
    pod_hardware other;
    POD_TRY(pod_load_pod_or_file(inv->arena, &choice, &other, &(pod_strings){0}, err));
    pod_topology *own = pod_arena_copy(inv->arena, inv->topology, 1, sizeof *own);
    own->hardware.software = other.software;
    *out = own;
    return POD_OK;
}

static pod_status read_experiment(pod_arena *arena, const pod_topology *whole,
                                  const pod_job_entry *job, pod_chip_list *chips,
                                  pod_experiment *out, pod_strings *notes, pod_error *err)
{
    pod_hardware hardware = pod_hardware_of_chips(arena, whole->network, chips);
    hardware.software = whole->hardware.software;
    pod_topology *part;
    POD_TRY(pod_topology_of(&hardware, &(pod_strings){0}, &(pod_strings){0},
                            pod_arena_monitor(arena), &part, err));
    pod_arena_adopt(arena, part->arena);
    int per_chip = hardware.chip.devices, *devices = POD_NEW(arena, int, chips->count *per_chip);
    for (int own = 0; own < chips->count * per_chip; own++)
        devices[own] = chips->items[own / per_chip] * per_chip + own % per_chip;
    POD_TRY(pod_request_experiment_on(arena, &job->request, &(pod_tenancy){part, whole, devices},
                                      out, notes, err));
    if (out->tries_placements)
        return pod_fail(err, POD_EINVAL, "--placement best needs a whole pod; name a placement");
    return POD_OK;
}

static void remark_on_job(pod_invocation *inv, const pod_placed_job *job, const pod_strings *notes)
{
    const pod_profile *profile = job->profile;
    for (int i = 0; i < notes->count; i++)
        pod_note(inv, "%s: %s", job->name, notes->items[i]);
    if (profile->devices.tasks)
        pod_note(inv, "%s: its devices differ, but they are taken to meet the other jobs in step",
                 job->name);
    if (!profile->summary.fits)
        pod_warn(inv, "%s does not fit: %s", job->name, pod_describe_overflow(inv->arena, profile));
}

static pod_status place_job(const tenants *t, int index, pod_error *err)
{
    pod_arena *arena = t->inv->arena;
    const pod_job_entry *job = &t->entries.items[index];
    const pod_topology *topology;
    pod_chip_list chips;
    pod_experiment experiment;
    pod_strings notes = {0};
    pod_profile *first, *profile;
    POD_TRY(pod_parse_chips(arena, t->inv->topology->network, job->chips, &chips, err));
    POD_TRY(claim_chips(t, job, &chips, err));
    POD_TRY(topology_of(t->inv, job, &topology, err));
    POD_TRY(read_experiment(arena, topology, job, &chips, &experiment, &notes, err));
    POD_TRY(pod_experiment_run(arena, &experiment, &first, &notes, err));
    POD_TRY(pod_simulate_with_tasks(first, pod_arena_monitor(arena), &profile, err));
    pod_arena_adopt(arena, profile->arena);
    for (int i = 0; job->request.command == POD_RUN && pod_profile_note(profile, i); i++)
        POD_PUSH(arena, &notes, pod_profile_note(profile, i));
    t->placed[index] = (pod_placed_job){job->name, profile, llround(job->delay_s * POD_PS_PER_S)};
    t->records[index] =
        (pod_job_record){job->chips, chips.count, pod_request_words(arena, &job->request)};
    remark_on_job(t->inv, &t->placed[index], &notes);
    return POD_OK;
}

static pod_status read_options(const pod_invocation *inv, pod_jobs_options *out, pod_error *err)
{
    int engine = POD_JOBS_AUTO;
    POD_TRY(pod_option_choice(inv->arena, inv->request, POD_OPT_ENGINE, POD_JOBS_ENGINE_NAMES,
                              &engine, err));
    *out = (pod_jobs_options){(pod_jobs_engine)engine, DEFAULT_STEPS};
    return pod_option_integer(inv->request, POD_OPT_STEPS, 1, MOST_STEPS, &out->steps, err);
}

static pod_status run_jobs(pod_invocation *inv, pod_error *err)
{
    pod_arena *arena = inv->arena;
    tenants t = {.inv = inv,
                 .owners =
                     POD_NEW(arena, const pod_job_entry *, inv->topology->network->chip_count)};
    pod_jobs_options options;
    POD_TRY(pod_expect_operands(inv->request, 1, INT32_MAX, EXAMPLE, err));
    POD_TRY(read_options(inv, &options, err));
    POD_TRY(pod_read_jobs(arena, &inv->request->operands, &t.entries, err));
    t.placed = POD_NEW(arena, pod_placed_job, t.entries.count);
    t.records = POD_NEW(arena, pod_job_record, t.entries.count);
    pod_progress_begin(arena, "planning", 0);
    for (int i = 0; i < t.entries.count; i++)
        POD_TRY_AT(place_job(&t, i, err), err, "%s", t.entries.items[i].place);

    pod_jobs_outcome outcome;
    pod_progress_begin(arena, "sharing", 0);
    POD_TRY(pod_share_links(arena, t.placed, t.entries.count, options, &outcome, err));
    if (outcome.engine == POD_JOBS_AS_FLUID && outcome.shared_links > 0)
        pod_note(inv, "the shared links are timed as a fluid, which is an approximation; --engine "
                      "messages sends every message");
    pod_describe_jobs(arena, t.placed, t.records, t.entries.count, &outcome, inv->report);
    pod_report_accuracy_of_jobs(inv, &t.entries);
    return POD_OK;
}

pod_status pod_jobs_command(pod_invocation *inv, pod_error *err)
{
    return pod_ranks_agree(&inv->host->ranks, pod_is_root(inv) ? run_jobs(inv, err) : POD_OK, err);
}
