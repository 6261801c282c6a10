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

int64_t pod_tiled_bytes(const pod_chip_spec *chip, const pod_type *type)
{
    int rank = type->rank, element_bits = pod_dtypes[type->dtype].bits;
    /* A scalar or a vector is folded into rows. */
    int64_t rows =
        rank < 2 ? pod_ceil_div(pod_type_elements(type), POD_LANES) : type->dims[rank - 2];
    int64_t columns = rank < 2 ? POD_LANES : type->dims[rank - 1];
    int64_t bytes = pod_round_up(rows, tile_rows(chip, rows, element_bits)) *
                    pod_packed_bytes(type->dtype, pod_round_up(columns, POD_LANES));
    for (int d = 0; d < rank - 2; d++)
        bytes *= type->dims[d];
    return bytes;
}

static void swap_dims(pod_type *type, int a, int b)
{
    int64_t size = type->dims[a];
    type->dims[a] = type->dims[b];
    type->dims[b] = size;
}

int64_t pod_compact_bytes(const pod_chip_spec *chip, const pod_type *type)
{
    int64_t least = pod_tiled_bytes(chip, type);
    int last = type->rank - 1;
    for (int lanes = 0; lanes <= last && least > pod_type_packed_bytes(type); lanes++) {
        for (int sublanes = 0; sublanes < last; sublanes++) {
            pod_type turned = *type;
            swap_dims(&turned, lanes, last);
            swap_dims(&turned, sublanes, last - 1);
            least = pod_min(least, pod_tiled_bytes(chip, &turned));
        }
    }
    return least;
}

const char *pod_format_hbm(pod_arena *arena, int64_t bytes)
{
    return bytes >= POD_GIB ? pod_format(arena, "%.2f GiB", (double)bytes / POD_GIB)
                            : pod_format_bytes(arena, (double)bytes);
}
