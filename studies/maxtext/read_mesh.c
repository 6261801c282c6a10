/* MaxText's settings of the pod, the mesh and the pipeline. */
#include "studies/maxtext/maxtext.h"

#include "base/units.h"
#include "studies/maxtext/settings.h"
#include "workloads/model/ways.h"

#include <inttypes.h>

/* The mesh within a slice, from the ici_ settings, or across slices, from the dcn_ ones. */
typedef struct level {
    int64_t ways[POD_PARALLELISM_COUNT], product; /* with the free axis as 1 */
    int free;                                     /* the axis that takes the rest, or NO_AXIS */
    bool is_given;
} level;
enum { NO_AXIS = -1 };

/* `size` is the default. */
static pod_status take_axis(pod_translator *t, const char *prefix, const char *word, int axis,
                            int64_t size, level *l)
{
    const char *key = pod_format(t->arena, "%s_%s_parallelism", prefix, word);
    l->is_given |= pod_take_text(t, key) != NULL;
    POD_TRY(pod_take_count(t, key, &size));
    if (size > 0) {
        l->ways[axis] = pod_saturating_times(l->ways[axis], size);
        l->product = pod_saturating_times(l->product, size);
        return POD_OK;
    }
    if (l->free != NO_AXIS)
        return pod_fail(t->err, POD_EINVAL,
                        "%s: only one axis can be -1, and %s_%s_parallelism is too; set it to 1",
                        key, prefix, pod_parallelism_words[l->free]);
    l->free = axis;
    return POD_OK;
}

static pod_status take_level(pod_translator *t, const char *prefix, int free_by_default, level *l)
{
    /* MaxText's further axes, and the nearest of podsim's. */
    static const struct {
        const char *word;
        int axis;
        bool is_same;
    } variants[] = {{"tensor_sequence", POD_TP, true},   {"autoregressive", POD_TP, true},
                    {"tensor_transpose", POD_TP, false}, {"fsdp_transpose", POD_FSDP, false},
                    {"sequence", POD_CP, false},         {"context_autoregressive", POD_CP, true}};
    *l = (level){.ways = {1, 1, 1, 1, 1, 1}, .product = 1, .free = NO_AXIS};
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        POD_TRY(take_axis(t, prefix, pod_parallelism_words[axis], axis,
                          axis == free_by_default ? -1 : 1, l));
    for (int i = 0; i < POD_COUNT(variants); i++) {
        level before = *l;
        POD_TRY(take_axis(t, prefix, variants[i].word, variants[i].axis, 1, l));
        if (!variants[i].is_same && (before.product != l->product || before.free != l->free))
            pod_warn(t->study, "%s_%s_parallelism is timed as plain %s parallelism", prefix,
                     variants[i].word, pod_parallelism_words[variants[i].axis]);
    }
    return POD_OK;
}

/* Gives --slices, and their rest to the free axis of `dcn`. */
static pod_status translate_slices(pod_translator *t, level *dcn)
{
    int64_t asked = -1;
    POD_TRY(pod_take_count(t, "num_slices", &asked));
    POD_TRY(pod_take_count(t, "compile_topology_num_slices", &asked));
    pod_give_count(t, POD_OPT_SLICES, asked);
    int slices = (int)pod_min(dcn->product, INT32_MAX);
    POD_TRY(pod_option_integer(t->request, POD_OPT_SLICES, 1, INT32_MAX, &slices, t->err));
    if (dcn->free == NO_AXIS ? slices != dcn->product : slices % dcn->product != 0)
        return pod_fail(t->err, POD_EINVAL,
                        "the dcn_ settings multiply to %" PRId64 ", but there %s %d slice%s; "
                        "compile_topology_num_slices=%" PRId64 " would work",
                        dcn->product, slices == 1 ? "is" : "are", slices, slices == 1 ? "" : "s",
                        dcn->product);
    if (slices > 1 && !pod_option_given(t->request, POD_OPT_SLICES))
        pod_give_count(t, POD_OPT_SLICES, slices);
    if (dcn->free != NO_AXIS)
        dcn->ways[dcn->free] *= slices / dcn->product;
    return POD_OK;
}

/* Slices lie along a mesh's first axes, and one that spans chips too must be the last such. */
static const char *format_mesh(pod_arena *arena, const level *ici, const level *dcn)
{
    static const struct {
        bool is_across, is_within;
    } order[] = {{true, false}, {true, true}, {false, true}};
    pod_strings names = pod_split(arena, POD_PARALLELISM_NAMES, ','), axes = {0};
    for (int i = 0; i < POD_COUNT(order); i++) {
        for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++) {
            bool is_free = axis == ici->free;
            if ((dcn->ways[axis] > 1) != order[i].is_across ||
                (ici->ways[axis] > 1 || is_free) != order[i].is_within)
                continue;
            int64_t size = is_free ? -1 : pod_saturating_times(ici->ways[axis], dcn->ways[axis]);
            POD_PUSH(arena, &axes, pod_format(arena, "%s=%" PRId64, names.items[axis], size));
        }
    }
    return axes.count ? pod_join(arena, &axes, ",") : "dp=1";
}

/* *out_stages is -1 if the settings do not tell. */
static pod_status translate_axes(pod_translator *t, int64_t *out_stages)
{
    level ici, dcn;
    pod_give_flag(t, POD_OPT_POD, pod_take_text(t, "compile_topology"));
    POD_TRY(take_level(t, "ici", POD_FSDP, &ici));
    POD_TRY(take_level(t, "dcn", POD_DP, &dcn));
    POD_TRY(translate_slices(t, &dcn));
    if (!ici.is_given && !dcn.is_given) {
        *out_stages = pod_option_given(t->request, POD_OPT_MESH) ? -1 : 1;
        return POD_OK;
    }
    *out_stages =
        ici.free == POD_PP ? -1 : pod_saturating_times(ici.ways[POD_PP], dcn.ways[POD_PP]);
    pod_give_flag(t, POD_OPT_MESH, format_mesh(t->arena, &ici, &dcn));
    return POD_OK;
}

/* As in MaxText, the repeats follow from the layers of a stage, unless *repeats is set. */
static pod_status settle_repeats(pod_translator *t, int64_t stages, int64_t *repeats)
{
    pod_model model;
    int64_t asked_layers = -1;
    POD_TRY(pod_take_count(t, "num_layers_per_pipeline_stage", &asked_layers));
    POD_TRY(pod_study_load_model(t->study, pod_option_value(t->request, POD_OPT_MODEL), &model,
                                 &(pod_strings){0}, t->err));
    int64_t period_layers = pod_window_period(&model);
    int64_t stage_periods = pod_pipeline_periods(&model) / stages; /* over all its repeats */
    if (*repeats < 0)
        *repeats = pod_max(stage_periods / pod_max(asked_layers / period_layers, 1), 1);
    int64_t layers = stage_periods / *repeats * period_layers;
    if (asked_layers > 0 && layers > 0 && asked_layers != layers)
        return pod_fail(t->err, POD_EINVAL,
                        "%" PRId64 " stages and %" PRId64 " repeats do not take %" PRId64
                        " layers each; num_layers_per_pipeline_stage=%" PRId64 " would work",
                        stages, *repeats, asked_layers, layers);
    return POD_OK;
}

static pod_status translate_pipeline(pod_translator *t, int64_t stages)
{
    int64_t microbatches = -1, repeats = -1;
    POD_TRY(pod_take_count(t, "num_pipeline_microbatches", &microbatches));
    POD_TRY(pod_take_count(t, "num_pipeline_repeats", &repeats));
    if (stages > 1)
        POD_TRY(settle_repeats(t, stages, &repeats));
    pod_give_count(t, POD_OPT_MICROBATCHES, microbatches);
    pod_give_count(t, POD_OPT_PIPELINE_REPEATS, repeats);
    return POD_OK;
}

pod_status pod_translate_mesh(pod_translator *t)
{
    int64_t stages;
    POD_TRY(translate_axes(t, &stages));
    return stages == 1 ? POD_OK : translate_pipeline(t, stages);
}
