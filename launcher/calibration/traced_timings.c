#include "launcher/calibration/traced_timings.h"

#include "base/units.h"
#include "chip/cost/cost.h"
#include "launcher/calibration/xplane.h"
#include "launcher/pod_files.h"
#include "topologies/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An op shows the rate of the MXUs or of HBM only if that takes so many times as long as the other.
 */
#define CLEAR_LEAD 1.5
#define LEAST_BYTES (1.0 * POD_MIB) /* of an op that HBM bounds, and not its launch */
#define MOST_BYTES (64.0 * POD_GIB) /* of any op; more is a fault in the file */
#define MOST_FLOPS 1e16
/* Large ops of a few sizes cannot tell a rate from a fixed cost, so they show only rates. */
#define RATES "*_efficiency"
#define LARGE_BYTES (4.0 * POD_MIB) /* of a collective */
enum { MOST_OF_A_CLASS = 12, TILE = 256 };

typedef enum op_class { BY_MXU, BY_HBM, BY_LINKS, CLASSES } op_class;

typedef struct stand_in {
    const pod_traced_op *op;
    const char *args;
    double measured_s;
    const char *shows; /* patterns for the keys that it may move */
} stand_in;
typedef POD_LIST(stand_in) stand_ins;

typedef struct reader {
    pod_arena *arena;
    pod_trace trace;
    const char *pod, *one_chip; /* a shape */
    pod_hardware hardware;
    int slice_devices;
    const char *slice; /* the shape that the collectives ran on, or NULL */
} reader;

static pod_status load_pod(reader *r, pod_error *err)
{
    const char *path = r->trace.path, *kind = r->trace.device_kind;
    const char *traced = pod_generation_of_device(r->arena, kind);
    if (!r->pod && !traced)
        return pod_fail(err, POD_EINVAL,
                        "%s names no known TPU ('%.100s'); give its generation, as in --pod v5e",
                        path, kind);
    r->pod = r->pod ? r->pod : traced;
    POD_TRY(pod_load_pod_or_file(r->arena, &(pod_choice){.pod = r->pod, .shape = "1x1"},
                                 &r->hardware, &(pod_strings){0}, err));
    const char *named = r->hardware.generation;
    pod_draft built_in;
    if (traced && strcmp(traced, named) != 0 &&
        pod_draft_from_name(r->arena, named, &built_in, &(pod_error){0}) == POD_OK)
        return pod_fail(err, POD_EINVAL, "%s was traced on %s, but --pod %s is a %s", path, traced,
                        r->pod, named);
    r->one_chip = pod_shape_format(r->arena, (int[]){1, 1, 1}, r->hardware.slice.axes);
    return POD_OK;
}

/* The shape of a pod that has as many devices as the profile's collectives span, or NULL. */
static const char *shape_if_traced(const reader *r, const char *pod)
{
    pod_hardware hardware;
    if (pod_load_pod_or_file(r->arena, &(pod_choice){.pod = pod}, &hardware, &(pod_strings){0},
                             &(pod_error){0}) != POD_OK ||
        pod_shape_chips(hardware.slice.shape) * hardware.chip.devices != r->slice_devices)
        return NULL;
    return pod_shape_format(r->arena, hardware.slice.shape, hardware.slice.axes);
}

/* A profile does not give the slice's shape, so it is that of --pod, or else Cloud's of that size.
 */
static void find_slice(reader *r)
{
    for (int i = 0; i < r->trace.ops.count; i++) {
        const pod_hlo_line *hlo = &r->trace.ops.items[i].hlo;
        r->slice_devices = (int)pod_max(r->slice_devices, hlo->group_count * hlo->group_size);
    }
    r->slice = shape_if_traced(r, r->pod);
    pod_draft built_in;
    const char *generation = r->hardware.generation;
    if (r->slice || pod_draft_from_name(r->arena, generation, &built_in, &(pod_error){0}) != POD_OK)
        return;
    int number = r->slice_devices / r->hardware.chip.devices * built_in.cloud.number_per_chip;
    r->slice = shape_if_traced(r, pod_format(r->arena, "%s-%d", generation, number));
}

static double whole_tiles(double length)
{
    return TILE * fmax(1, round(length / TILE));
}

/* It has the op's own result if that leaves a whole depth, so that padding costs it as much. */
static stand_in matmul_for(const reader *r, const pod_traced_op *op)
{
    double m = op->hlo.rows, n = op->hlo.columns, k = op->flops / (2 * m * n);
    if (!(k == floor(k) && fmin(k, fmin(m, n)) >= TILE && m * n + m * k + n * k < MOST_BYTES))
        m = n = k = whole_tiles(cbrt(op->flops / 2));
    const char *args = pod_format(
        r->arena, "matmul 'A[M,K] * B[K,N] -> C[M,N]' --dims M=%.0f,K=%.0f,N=%.0f --shape %s", m, k,
        n, r->one_chip);
    return (stand_in){op, args, op->median_s * 2 * m * k * n / op->flops, RATES};
}

/* Two arrays of bf16 are read, and one is written. */
static stand_in product_for(const reader *r, const pod_traced_op *op)
{
    const double columns = 512, row_bytes = 3 * 2 * columns;
    double rows = whole_tiles(op->hbm_bytes / row_bytes);
    const char *args =
        pod_format(r->arena, "matmul 'A[M,N] * B[M,N] -> C[M,N]' --dims M=%.0f,N=%.0f --shape %s",
                   rows, columns, r->one_chip);
    return (stand_in){op, args, op->median_s * rows * row_bytes / op->hbm_bytes, RATES};
}

/* The larger of one member's input and output; or 0 if the op is no collective that has groups. An
 * all-gather's start gives its operand too. */
static double collective_bytes(const pod_hlo_line *hlo, pod_arena *arena)
{
    double size = hlo->group_size, bytes = hlo->result_bytes;
    if (pod_matches_any(arena, "all-gather,all-reduce,all-reduce-start,all-to-all", hlo->opcode))
        return bytes;
    if (strcmp(hlo->opcode, "all-gather-start") == 0)
        return bytes * size / (size + 1);
    return strcmp(hlo->opcode, "reduce-scatter") == 0 ? bytes * size : 0;
}

/* Its quickest run waited least for other devices and other traffic. */
static stand_in collective_for(const reader *r, const pod_traced_op *op, double bytes)
{
    const pod_hlo_line *hlo = &op->hlo;
    const char *suffix = strstr(hlo->opcode, "-start");
    int length = (int)(suffix ? (size_t)(suffix - hlo->opcode) : strlen(hlo->opcode));
    double unit = 2.0 * hlo->group_size;
    const char *args = pod_format(
        r->arena, "collective %.*s --bytes %.0f --shape %s --mesh a=%d,b=%d,c=%d --over b", length,
        hlo->opcode, unit * ceil(bytes / unit), r->slice, hlo->group_count / hlo->group_stride,
        hlo->group_size, hlo->group_stride);
    return (stand_in){op, args, op->least_s, bytes < LARGE_BYTES ? "ici.*" : RATES};
}

static void classify(const reader *r, const pod_traced_op *op, stand_ins *by_class)
{
    pod_arena *arena = r->arena;
    double bytes = collective_bytes(&op->hlo, arena);
    if (!(op->flops < MOST_FLOPS && op->hbm_bytes < MOST_BYTES && bytes < MOST_BYTES))
        return;
    double mxu_s = op->flops / pod_peak_flops_per_s(&r->hardware.chip);
    double hbm_s = op->hbm_bytes / pod_peak_hbm_bytes_per_s(&r->hardware.chip);
    bool is_matmul = pod_matches_any(arena, "convolution*,output fusion", op->category);
    bool streams = is_matmul || pod_matches_any(arena, "loop fusion,*elementwise", op->category);
    if (bytes > 0 && r->slice && op->hlo.group_size > 1 &&
        op->hlo.group_count * op->hlo.group_size == r->slice_devices)
        POD_PUSH(arena, &by_class[BY_LINKS], collective_for(r, op, bytes));
    else if (is_matmul && mxu_s > CLEAR_LEAD * hbm_s && op->flops >= 2.0 * TILE * TILE * TILE)
        POD_PUSH(arena, &by_class[BY_MXU], matmul_for(r, op));
    else if (streams && hbm_s > CLEAR_LEAD * mxu_s && op->hbm_bytes >= LEAST_BYTES &&
             op->median_s >= hbm_s) /* or else some bytes were fetched ahead */
        POD_PUSH(arena, &by_class[BY_HBM], product_for(r, op));
}

static int costlier_first(const void *a, const void *b)
{
    const pod_traced_op *left = ((const stand_in *)a)->op, *right = ((const stand_in *)b)->op;
    double gap_s = right->total_s - left->total_s;
    return gap_s != 0 ? (gap_s > 0) - (gap_s < 0) : (left > right) - (left < right);
}

static void note_what_was_used(const reader *r, const stand_ins *by_class, pod_strings *notes)
{
    static const char *const lacks[CLASSES] = {
        "has no matmul that the MXUs bound, so it does not show their efficiency",
        "has no op that HBM bounds, so it does not show HBM's efficiency",
        "times no collective on a known slice, so it does not show the links' efficiency"};
    double used_s = 0;
    for (op_class c = 0; c < CLASSES; c++) {
        if (by_class[c].count == 0)
            POD_PUSH(r->arena, notes, pod_format(r->arena, "the profile %s", lacks[c]));
        for (int i = 0; i < by_class[c].count; i++)
            used_s += by_class[c].items[i].op->total_s;
    }
    if (by_class[BY_LINKS].count > 0)
        POD_PUSH(r->arena, notes,
                 pod_format(r->arena,
                            "assumed that the profile's %d devices were a slice of %s; for another "
                            "shape, give it in --pod",
                            r->slice_devices, r->slice));
    if (r->trace.programs_s > 0)
        POD_PUSH(r->arena, notes,
                 pod_format(r->arena,
                            "the profile's programs ran for %s, and the fitted ops for %s",
                            pod_format_seconds(r->arena, r->trace.programs_s),
                            pod_format_seconds(r->arena, used_s)));
}

static pod_status add_rows(const reader *r, stand_ins *chosen, pod_timing_rows *rows,
                           pod_error *err)
{
    if (chosen->count > 1)
        qsort(chosen->items, chosen->count, sizeof(stand_in), costlier_first);
    chosen->count = (int)pod_min(chosen->count, MOST_OF_A_CLASS);
    for (int i = 0; i < chosen->count; i++) {
        const stand_in *own = &chosen->items[i];
        pod_timing_row row = {.timing = {.file_name = r->trace.path,
                                         .line = rows->count + 1,
                                         .op = own->op->name,
                                         .description = own->args,
                                         .measured_s = own->measured_s,
                                         .groups[POD_BY_SOURCE] = r->trace.path}};
        for (int c = 0; c < pod_constant_count; c++)
            row.timing.own_constants.has[c] =
                !pod_matches_any(r->arena, own->shows, pod_constants[c].key);
        POD_TRY_AT(pod_complete_row(r->arena, r->pod, &row, err), err, "%s: %.100s", r->trace.path,
                   own->op->name);
        POD_PUSH(r->arena, rows, row);
    }
    return POD_OK;
}

pod_status pod_read_traced_timings(pod_arena *arena, const char *path, const char *pod,
                                   pod_timing_rows *rows, pod_strings *notes, pod_error *err)
{
    reader r = {.arena = arena, .pod = pod};
    POD_TRY(pod_read_profile(arena, path, &r.trace, err));
    POD_TRY(load_pod(&r, err));
    find_slice(&r);
    stand_ins by_class[CLASSES] = {0};
    for (int i = 0; i < r.trace.ops.count; i++)
        classify(&r, &r.trace.ops.items[i], by_class);
    int count_before = rows->count;
    for (op_class c = 0; c < CLASSES; c++)
        POD_TRY(add_rows(&r, &by_class[c], rows, err));
    if (rows->count == count_before)
        return pod_fail(err, POD_EINVAL,
                        "%s has no op that the MXUs, HBM or the links bound; trace a whole step of "
                        "a model",
                        r.trace.path);
    note_what_was_used(&r, by_class, notes);
    return POD_OK;
}
