#include "chip/memory.h"

#include "base/text.h"
#include "base/units.h"

int64_t pod_hbm_physical_bytes(const pod_chip_spec *chip)
{
    return (int64_t)(chip->hbm_gib * (double)POD_GIB / chip->devices);
}

int64_t pod_hbm_capacity_bytes(const pod_chip_spec *chip)
{
    return (int64_t)((chip->hbm_gib - chip->hbm_reserved_gib) * (double)POD_GIB / chip->devices);
}

int64_t pod_ahead_bytes(const pod_hardware *hardware)
{
    return (int64_t)((double)pod_hbm_capacity_bytes(&hardware->chip) *
                     hardware->compiler.ahead_hbm_share);
}

int64_t pod_vmem_capacity_bytes(const pod_chip_spec *chip)
{
    return (int64_t)(chip->vmem_mib_per_core * (double)POD_MIB * chip->cores / chip->devices);
}

/* A short array takes a short tile, but no less than two rows of 32-bit words. A word holds one
 * column of adjacent rows, so a tile of 2-bit elements needs more rows than the others. */
static int64_t tile_rows(const pod_chip_spec *chip, int64_t rows, int element_bits)
{
    if (rows <= 2 && element_bits >= 32)
        return 2;
    return rows <= 4 && element_bits >= 16 ? 4 : pod_max(chip->sublanes, 32 / element_bits);
}

static int64_t matrix_bytes(const pod_chip_spec *chip, pod_dtype dtype, int64_t rows,
                            int64_t columns)
{
    return pod_round_up(rows, tile_rows(chip, rows, pod_dtypes[dtype].bits)) *
           pod_packed_bytes(dtype, pod_round_up(columns, POD_LANES));
}

int64_t pod_bytes_in_layout(const pod_chip_spec *chip, const pod_type *type, pod_layout layout)
{
    if (type->rank < 2) /* A scalar or a vector is folded into rows. */
        return matrix_bytes(chip, type->dtype, pod_ceil_div(pod_type_elements(type), POD_LANES),
                            POD_LANES);
    int64_t bytes =
        matrix_bytes(chip, type->dtype, type->dims[layout.sublanes], type->dims[layout.lanes]);
    for (int d = 0; d < type->rank; d++)
        if (d != layout.lanes && d != layout.sublanes)
            bytes = pod_saturating_times(bytes, type->dims[d]);
    return bytes;
}

static pod_layout row_major(const pod_type *type)
{
    return type->rank < 2 ? (pod_layout){0} : pod_layout_make(type->rank - 1, type->rank - 2);
}

int64_t pod_tiled_bytes(const pod_chip_spec *chip, const pod_type *type)
{
    return pod_bytes_in_layout(chip, type, row_major(type));
}

pod_layout pod_compact_layout(const pod_chip_spec *chip, const pod_type *type)
{
    pod_layout best = row_major(type);
    int64_t least = pod_tiled_bytes(chip, type), unpadded = pod_type_packed_bytes(type);
    for (int lanes = type->rank - 1; lanes >= 0 && least > unpadded; lanes--) {
        for (int sublanes = type->rank - 1; sublanes >= 0; sublanes--) {
            pod_layout layout = pod_layout_make(lanes, sublanes);
            int64_t bytes = lanes == sublanes ? least : pod_bytes_in_layout(chip, type, layout);
            best = bytes < least ? layout : best;
            least = pod_min(least, bytes);
        }
    }
    return best;
}

int64_t pod_compact_bytes(const pod_chip_spec *chip, const pod_type *type)
{
    return pod_bytes_in_layout(chip, type, pod_compact_layout(chip, type));
}

pod_layout pod_layout_of(const pod_chip_spec *chip, const pod_value *value)
{
    return pod_layout_is_set(value->layout) ? value->layout
                                            : pod_compact_layout(chip, &value->type);
}

int64_t pod_stored_bytes(const pod_chip_spec *chip, const pod_value *value)
{
    if (!value->layout.is_narrowed)
        return pod_bytes_in_layout(chip, &value->type, pod_layout_of(chip, value));
    pod_type narrow = pod_retype(&value->type, POD_BF16);
    return pod_bytes_in_layout(chip, &narrow, pod_layout_of(chip, value));
}

const char *pod_format_hbm(pod_arena *arena, int64_t bytes)
{
    return bytes >= POD_GIB ? pod_format(arena, "%.2f GiB", (double)bytes / POD_GIB)
                            : pod_format_bytes(arena, (double)bytes);
}
