/* The copy behind every movement of elements: a loop over planes, each of which is copied in whole
 * rows, filled, or transposed in tiles. */
#include "base/simd.h"
#include "base/tensor.h"
#include "base/units.h"

/* A transpose moves tiles of this side, whose cache lines stay put even when all of them fall in
 * one set. */
enum { TILE = 8, TILE_COLUMNS = 256, LINE_BYTES = 64 };

/* Where it can, it moves squares whose rows are a cache line long, with vector shuffles. */
typedef union square {
    uint8_t bytes[LINE_BYTES * LINE_BYTES];
    uint16_t shorts[LINE_BYTES * LINE_BYTES / 4];
    uint32_t words[LINE_BYTES * LINE_BYTES / 16];
} square;

/* The two innermost loops of a copy. Steps count elements. */
typedef struct plane {
    int64_t rows, columns, to_row, to_column, from_row, from_column;
} plane;

POD_INLINE void fill_row(char *to, const char *element, int64_t count, int bytes)
{
    char line[LINE_BYTES];
    int64_t done = 0, per_line = (int64_t)sizeof line / bytes;
    for (int64_t i = 0; i < per_line; i++)
        memcpy(line + i * bytes, element, bytes);
    for (; done + per_line <= count; done += per_line)
        memcpy(to + done * bytes, line, sizeof line);
    for (; done < count; done++)
        memcpy(to + done * bytes, line, bytes);
}

POD_INLINE void copy_tiles(char *to, const char *from, plane p, int bytes)
{
    for (int64_t left = 0; left < p.columns; left += TILE_COLUMNS)
        for (int64_t top = 0; top < p.rows; top += TILE)
            for (int64_t j = left; j < pod_min(p.columns, left + TILE_COLUMNS); j++)
#pragma GCC unroll 8
                for (int64_t i = top; i < pod_min(p.rows, top + TILE); i++)
                    memcpy(to + (i * p.to_row + j * p.to_column) * bytes,
                           from + (i * p.from_row + j * p.from_column) * bytes, bytes);
}

/* Interleaves the two halves of a square. As many such rounds as its side has bits transpose it. */
#define INTERLEAVE(word)                                                                           \
    _Pragma("omp simd") for (int i = 0; i < half; i++)                                             \
    {                                                                                              \
        to->word##s[2 * i] = from->word##s[i];                                                     \
        to->word##s[2 * i + 1] = from->word##s[half + i];                                          \
    }

POD_INLINE void interleave(square *to, const square *from, int bytes)
{
    int side = LINE_BYTES / bytes, half = side * side / 2;
    if (bytes == 1)
        INTERLEAVE(byte) /* NOLINT(bugprone-branch-clone): the types differ */
    else if (bytes == 2)
        INTERLEAVE(short)
    else
        INTERLEAVE(word)
}

POD_INLINE void transpose_square(char *to, const char *from, plane p, int bytes)
{
    int side = LINE_BYTES / bytes, at = 0;
    _Alignas(LINE_BYTES) square squares[2];
    for (int j = 0; j < side; j++)
        memcpy(squares[0].bytes + j * LINE_BYTES, from + j * p.from_column * bytes, LINE_BYTES);
    for (int done = 1; done < side; done *= 2, at = !at)
        interleave(&squares[!at], &squares[at], bytes);
    for (int i = 0; i < side; i++)
        memcpy(to + i * p.to_row * bytes, squares[at].bytes + i * LINE_BYTES, LINE_BYTES);
}

/* The last squares overlap those before them. */
POD_INLINE void copy_squares(char *to, const char *from, plane p, int bytes)
{
    int side = LINE_BYTES / bytes;
    for (int64_t left = 0; left < p.columns; left += TILE_COLUMNS)
        for (int64_t top = 0; top < p.rows; top += side)
            for (int64_t column = left; column < pod_min(p.columns, left + TILE_COLUMNS);
                 column += side) {
                int64_t i = pod_min(top, p.rows - side), j = pod_min(column, p.columns - side);
                transpose_square(to + (i * p.to_row + j) * bytes,
                                 from + (i + j * p.from_column) * bytes, p, bytes);
            }
}

POD_INLINE void copy_plane_of(char *to, const char *from, plane p, int bytes)
{
    if (p.from_row == 1 && p.from_column > 1) {
        if (bytes <= 4 && p.to_column == 1 && pod_min(p.rows, p.columns) * bytes >= LINE_BYTES)
            copy_squares(to, from, p, bytes);
        else
            copy_tiles(to, from, p, bytes);
        return;
    }
    for (int64_t i = 0; i < p.rows; i++) {
        char *to_row = to + i * p.to_row * bytes;
        const char *from_row = from + i * p.from_row * bytes;
        if (p.to_column == 1 && p.from_column == 1)
            memcpy(to_row, from_row, p.columns * bytes);
        else if (p.to_column == 1 && p.from_column == 0)
            fill_row(to_row, from_row, p.columns, bytes);
        else
            for (int64_t j = 0; j < p.columns; j++)
                memcpy(to_row + j * p.to_column * bytes, from_row + j * p.from_column * bytes,
                       bytes);
    }
}

POD_CLONED static void copy_plane(char *to, const char *from, const plane *p, int bytes)
{
    if (bytes == 1)
        copy_plane_of(to, from, *p, 1);
    else if (bytes == 2)
        copy_plane_of(to, from, *p, 2);
    else if (bytes == 4)
        copy_plane_of(to, from, *p, 4);
    else if (bytes == 8)
        copy_plane_of(to, from, *p, 8);
    else
        copy_plane_of(to, from, *p, 16);
}

void pod_fill(void *to, const void *element, int bytes, int64_t count)
{
    if (count == 1)
        memcpy(to, element, bytes);
    else
        copy_plane(to, element, &(plane){.rows = 1, .columns = count, .to_column = 1}, bytes);
}

void pod_merge_dims(pod_type *box, int64_t *a_strides, int64_t *b_strides)
{
    int rank = 0;
    for (int d = 0; d < box->rank; d++) {
        int64_t size = box->dims[d];
        if (size == 1)
            continue;
        bool merges = rank > 0 && a_strides[rank - 1] == size * a_strides[d] &&
                      b_strides[rank - 1] == size * b_strides[d];
        if (merges)
            size *= box->dims[--rank];
        box->dims[rank] = size;
        a_strides[rank] = a_strides[d];
        b_strides[rank++] = b_strides[d];
    }
    box->rank = rank;
}

/* Takes a plane out of the box. It spans the last dimension and, in a transpose, the one that the
 * source runs along. */
static plane take_plane(pod_type *box, const int64_t *to_strides, const int64_t *from_strides)
{
    int column = box->rank - 1, row = column - 1;
    for (int d = 0; d < column && from_strides[column] > 1; d++)
        if (from_strides[d] == 1)
            row = d;
    plane p = {.rows = 1, .columns = 1};
    if (column >= 0) {
        p.columns = box->dims[column];
        p.to_column = to_strides[column];
        p.from_column = from_strides[column];
        box->dims[column] = 1;
    }
    if (row >= 0) {
        p.rows = box->dims[row];
        p.to_row = to_strides[row];
        p.from_row = from_strides[row];
        box->dims[row] = 1;
    }
    return p;
}

void pod_copy_strided(void *to, const int64_t *to_strides, const void *from,
                      const int64_t *from_strides, const pod_type *box)
{
    if (pod_type_elements(box) == 0)
        return;
    pod_type planes = *box;
    int64_t to_steps[POD_MAX_RANK], from_steps[POD_MAX_RANK], index[POD_MAX_RANK] = {0};
    memcpy(to_steps, to_strides, box->rank * sizeof *to_steps);
    memcpy(from_steps, from_strides, box->rank * sizeof *from_steps);
    pod_merge_dims(&planes, to_steps, from_steps);
    plane p = take_plane(&planes, to_steps, from_steps);
    int bytes = pod_dtypes[box->dtype].bytes;
    do {
        int64_t to_at = 0, from_at = 0;
        for (int d = 0; d < planes.rank; d++) {
            to_at += index[d] * to_steps[d];
            from_at += index[d] * from_steps[d];
        }
        copy_plane((char *)to + to_at * bytes, (const char *)from + from_at * bytes, &p, bytes);
    } while (pod_index_next(index, &planes));
}
