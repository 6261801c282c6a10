/* Batcher's merge exchange, with the very comparisons of chip/cpu/ops/sort.c, so that a comparator
 * that is no ordering gives the same permutation too. An item has its keys and its `origin`, the
 * place where it began, which breaks ties.
 *
 * For each `bit` from `top` down to 1, passes compare places that are a multiple of `bit` apart. So
 * down to any bit, the places that agree in the lower bits form a line, which is sorted alone. */
#ifndef POD_CHIP_CUDA_DEVICE_SORT_H
#define POD_CHIP_CUDA_DEVICE_SORT_H

/* One comparison of a pass, which orders each place whose `bit` is `value` with the one `gap` after
 * it. `pair` counts up to `top`, the greatest power of two below the length. */
template <typename Item, typename Index, typename Less>
POD_INLINE void pod_exchange(Item *line, Index length, Index pair, Index bit, Index value,
                             Index gap, Less less)
{
    const Index low = pair & (bit - 1), place = (pair - low) * 2 + low + value;
    if (place + gap >= length)
        return;
    const Item first = line[place], second = line[place + gap];
    const bool is_in_first_order = first.origin < second.origin;
    const bool later_leads =
        less(is_in_first_order ? second : first, is_in_first_order ? first : second);
    if (later_leads == is_in_first_order) {
        line[place] = second;
        line[place + gap] = first;
    }
}

/* Sorts `lines` lines a block in shared memory. Each row has `spacing` lines, which are
 * interleaved. load(row, place) gives an item, and store(row, place, item) takes one. */
template <typename Item, int threads, int lines, int top, int64_t rows, int64_t length,
          int64_t spacing, typename Less, typename Load, typename Store>
POD_INLINE void pod_sort_lines(Item *tile, Less less, Load load, Store store)
{
    constexpr int longest = (int)((length + spacing - 1) / spacing);
    const int64_t first_line = (int64_t)blockIdx.x * lines;
    const auto length_of = [=](int own) {
        const int64_t line = first_line + own;
        return line < rows * spacing ? (int)((length - line % spacing + spacing - 1) / spacing) : 0;
    };
    for (int at = threadIdx.x; at < lines * longest; at += threads) {
        const int64_t line = first_line + at / longest;
        if (at % longest < length_of(at / longest))
            tile[at] = load(line / spacing, at % longest * spacing + line % spacing);
    }
    __syncthreads();
    for (int bit = top; bit > 0; bit /= 2)
        for (int span = 2 * top; span > bit; span /= 2) {
            const int value = span > top ? 0 : bit, gap = span > top ? bit : span - bit;
            for (int pair = threadIdx.x; pair < lines * top; pair += threads)
                pod_exchange(tile + pair / top * longest, length_of(pair / top), pair % top, bit,
                             value, gap, less);
            __syncthreads();
        }
    for (int at = threadIdx.x; at < lines * longest; at += threads) {
        const int64_t line = first_line + at / longest;
        if (at % longest < length_of(at / longest))
            store(line / spacing, at % longest * spacing + line % spacing, tile[at]);
    }
}

#endif
