/* AMX as Intel's Software Developer's Manual defines it, in place of amx/instructions.h. It aborts
 * wherever the hardware would fault. It also aborts at what would only be slow or undefined: a row
 * that is not aligned, a tile that nothing has filled, and a configuration that is not released. */
#ifndef POD_TESTS_CHIP_EMULATED_AMX_H
#define POD_TESTS_CHIP_EMULATED_AMX_H
#define POD_CHIP_CPU_MXU_AMX_INSTRUCTIONS_H

#include <assert.h>
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EMULATED static __attribute__((noinline, unused, target("avx2,fma")))

typedef struct tile_register {
    int rows, row_bytes;
    bool is_filled;
    uint32_t words[16][16];
} tile_register;

static _Thread_local struct {
    bool is_configured;
    tile_register tiles[8];
} amx;

EMULATED void emulate_ldtilecfg(const uint8_t config[64])
{
    assert(!amx.is_configured && config[0] == 1);
    for (int i = 1; i < 16; i++)
        assert(config[i] == 0);
    for (int t = 0; t < 16; t++) {
        int row_bytes = config[16 + 2 * t] | config[17 + 2 * t] << 8, rows = config[48 + t];
        assert(t < 8 ? rows <= 16 && row_bytes <= 64 : rows == 0);
        assert((rows == 0) == (row_bytes == 0));
        if (t < 8)
            amx.tiles[t] = (tile_register){.rows = rows, .row_bytes = row_bytes};
    }
    amx.is_configured = true;
}

EMULATED tile_register *configured_tile(int index)
{
    assert(amx.is_configured && index < 8);
    assert(amx.tiles[index].rows > 0 && amx.tiles[index].row_bytes % 4 == 0);
    return &amx.tiles[index];
}

EMULATED void emulate_tilezero(int index)
{
    tile_register *tile = configured_tile(index);
    memset(tile->words, 0, sizeof tile->words);
    tile->is_filled = true;
}

EMULATED void emulate_tileloadd(int index, const void *from, int64_t stride_bytes)
{
    assert((uintptr_t)from % 64 == 0 && stride_bytes % 64 == 0);
    tile_register *tile = configured_tile(index);
    emulate_tilezero(index);
    for (int r = 0; r < tile->rows; r++)
        memcpy(tile->words[r], (const char *)from + r * stride_bytes, tile->row_bytes);
}

EMULATED void emulate_tilestored(int index, void *to, int64_t stride_bytes)
{
    const tile_register *tile = configured_tile(index);
    assert((uintptr_t)to % 64 == 0 && stride_bytes % 64 == 0 && tile->is_filled);
    for (int r = 0; r < tile->rows; r++)
        memcpy((char *)to + r * stride_bytes, tile->words[r], tile->row_bytes);
}

typedef uint32_t eight_words __attribute__((vector_size(32), may_alias, aligned(4)));

/* Adds a row of the left tile, times eight columns of the right one, to eight sums. */
typedef void tile_instruction(uint32_t *sums, const uint32_t *row, const tile_register *rhs,
                              int column);

EMULATED void tdpbf16ps(uint32_t *sums, const uint32_t *row, const tile_register *rhs, int column)
{
    __m256 even = _mm256_setzero_ps(), odd = even;
    for (int k = 0; k < rhs->rows; k++) {
        eight_words a = (eight_words){0} + row[k], b = *(const eight_words *)&rhs->words[k][column];
        even = _mm256_fmadd_ps((__m256)(a << 16), (__m256)(b << 16), even);
        odd = _mm256_fmadd_ps((__m256)(a & 0xffff0000), (__m256)(b & 0xffff0000), odd);
    }
    *(eight_words *)sums = (eight_words)((__m256) * (eight_words *)sums + (even + odd));
}

EMULATED void add_bytes(uint32_t *sums, const uint32_t *row, const tile_register *rhs, int column,
                        uint32_t sign)
{
    for (int k = 0; k < rhs->rows; k++)
        for (int bit = 0; bit < 32; bit += 8) {
            eight_words b = *(const eight_words *)&rhs->words[k][column] >> bit & 0xff;
            *(eight_words *)sums += (((row[k] >> bit & 0xff) ^ sign) - sign) * ((b ^ sign) - sign);
        }
}

EMULATED void tdpbssd(uint32_t *sums, const uint32_t *row, const tile_register *rhs, int column)
{
    add_bytes(sums, row, rhs, column, 0x80);
}

EMULATED void tdpbuud(uint32_t *sums, const uint32_t *row, const tile_register *rhs, int column)
{
    add_bytes(sums, row, rhs, column, 0);
}

/* The unit rounds to nearest and flushes, and neither reads nor writes the control register. */
EMULATED void emulate_dot(tile_instruction *instruction, int sums, int lhs, int rhs)
{
    tile_register *c = configured_tile(sums), *a = configured_tile(lhs), *b = configured_tile(rhs);
    assert(c != a && c != b && a != b && c->is_filled && a->is_filled && b->is_filled);
    assert(c->rows == a->rows && c->row_bytes == b->row_bytes && a->row_bytes == 4 * b->rows);
    unsigned control = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    for (int r = 0; r < c->rows; r++)
        for (int column = 0; 4 * column < c->row_bytes; column += 8)
            instruction(&c->words[r][column], a->words[r], b, column);
    _mm_setcsr(control);
}

#define LDTILECFG(config) emulate_ldtilecfg((const uint8_t *)(config))
#define TILERELEASE() (amx.is_configured = false)
#define TILEZERO emulate_tilezero
#define TILELOADD emulate_tileloadd
#define TILELOADDT1 emulate_tileloadd
#define TILESTORED emulate_tilestored
#define TILE_DOT emulate_dot

#endif
