#include "topologies/migrate.h"

#include "topologies/names.h"

#include <math.h>
#include <string.h>

bool pod_key_is_retired(const pod_key *key)
{
    size_t start = offsetof(pod_draft, hardware.retired);
    return key->offset >= start && key->offset < start + sizeof(pod_retired_spec);
}

/* The efficiencies that podsim 0.1.0 shipped for a generation. */
typedef struct shipped {
    const char *generation;
    double mxu_efficiency, program_efficiency;
} shipped;

static shipped shipped_for(const char *generation)
{
    static const shipped table[] = {{"v4", 0.896, 0.876},
                                    {"v5e", 0.933, 0.876},
                                    {"v5p", 0.92, 0.918},
                                    {"v6e", 0.888, 0.771},
                                    {"tpu7x", 0.948, 0.807}};
    for (int i = 0; i < POD_COUNT(table); i++)
        if (strcmp(table[i].generation, generation) == 0)
            return table[i];
    return (shipped){generation, 0.92, 0.9};
}

static bool is_set_by_user(const pod_draft *draft, const double *field)
{
    const char *place = pod_draft_place(draft, field);
    return place && strcmp(place, "--ideal") != 0;
}

/* A user's steps were so much faster or slower than 0.1.0 expected of their generation, and they
 * stay so beside today's. A chip of the user's own has only its two efficiencies. */
static double efficiency_in_programs(pod_arena *arena, const pod_draft *draft)
{
    const pod_hardware *own = &draft->hardware;
    pod_draft today;
    if (pod_draft_from_name(arena, own->generation, &today, &(pod_error){0}) != POD_OK)
        return own->chip.mxu_efficiency * own->retired.program_efficiency;
    shipped then = shipped_for(own->generation);
    double efficiency = today.hardware.chip.mxu_efficiency;
    if (own->chip.mxu_efficiency != efficiency)
        efficiency *= own->chip.mxu_efficiency / then.mxu_efficiency;
    return fmin(1, efficiency * own->retired.program_efficiency / then.program_efficiency);
}

static void carry_program_efficiency(pod_arena *arena, pod_draft *draft, bool is_for_programs,
                                     pod_strings *notes)
{
    double efficiency = efficiency_in_programs(arena, draft);
    POD_PUSH(arena, notes,
             pod_format(arena,
                        "chip.program_efficiency is retired; to keep its effect, models and "
                        "programs run with chip.mxu_efficiency = %.3g",
                        efficiency));
    if (is_for_programs)
        draft->hardware.chip.mxu_efficiency = efficiency;
}

/* Whether the file has errors of its own, and not those that all generations share. */
static bool states_errors(const pod_draft *draft)
{
    const char *common = pod_common_file->path;
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        const char *place = pod_draft_place(draft, &draft->hardware.accuracy[kind].error);
        if (place && strncmp(place, common, strlen(common)) != 0)
            return true;
    }
    return false;
}

void pod_draft_migrate(pod_arena *arena, pod_draft *draft, bool is_for_programs, pod_strings *notes)
{
    const pod_retired_spec *retired = &draft->hardware.retired;
    if (is_set_by_user(draft, &retired->program_efficiency))
        carry_program_efficiency(arena, draft, is_for_programs, notes);
    if (is_set_by_user(draft, &retired->attention_efficiency))
        POD_PUSH(arena, notes,
                 "chip.attention_efficiency is retired, and changes nothing; attention is timed by "
                 "its blocks, which --kernels sets");
    if (is_set_by_user(draft, &retired->straggler_share))
        POD_PUSH(arena, notes,
                 "dcn.straggler_share is retired, and changes nothing; --jitter and --slow make "
                 "stragglers");
    if (draft->file_version == 1 && strcmp(draft->hardware.calibrated_checksum, "none") != 0)
        POD_PUSH(arena, notes,
                 "this pod was calibrated under an earlier cost model, which its errors are of; "
                 "run 'podsim calibrate' on its timings again");
    else if (draft->file_version == 1 && states_errors(draft))
        POD_PUSH(arena, notes,
                 "the errors in this pod's file were measured with an earlier cost model, and do "
                 "not hold for this one");
}
