#include "studies/calibration/calibrate.h"

#include "studies/calibration/warnings.h"

#include <string.h>

static void note_lone_groups(pod_arena *arena, const pod_timings *timings, pod_strings *notes)
{
    static const char *const nouns[POD_GROUPINGS] = {"model or shape", "source"};
    for (pod_grouping g = 0; g < POD_GROUPINGS; g++) {
        bool has_others = false;
        for (int i = 1; i < timings->count; i++)
            has_others |= strcmp(timings->items[i].groups[g], timings->items[0].groups[g]) != 0;
        if (!has_others)
            POD_PUSH(arena, notes,
                     pod_format(arena,
                                "all the timings are of one %s; the error without it is that of "
                                "the constants before the fit",
                                nouns[g]));
    }
}

pod_status pod_calibrate(pod_arena *arena, const pod_hardware *hardware, const pod_timings *timings,
                         pod_constant_set fixed, int threads, pod_calibration *out, pod_error *err)
{
    *out = (pod_calibration){.hardware = hardware, .timings = timings};
    pod_fit_setup setup = {
        .arena = arena, .threads = threads, .present = pod_constants_of(hardware), .fixed = fixed};
    POD_TRY(pod_fit_constants(&setup, timings, &out->fit, err));
    out->run_count = setup.run_count;
    out->scores = pod_score_fit(arena, hardware, timings, &out->fit);
    note_lone_groups(arena, timings, &out->notes);
    return pod_warn_of_fit(&setup, timings, &out->fit, &out->scores, &out->warnings, err);
}
