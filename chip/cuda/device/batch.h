/* Runs a batch of chip/batch.h. A thread takes 16 bytes through all the moves of their chain, so
 * that a partial sum never reaches the GPU's main memory. The host fills in the structs. */
#ifndef POD_CHIP_CUDA_DEVICE_BATCH_H
#define POD_CHIP_CUDA_DEVICE_BATCH_H

enum { POD_BATCH_THREADS = 256, POD_BATCH_THREAD_BYTES = 16, POD_BATCH_TEMPORARIES = 16 };

/* Element i lies at (first + i) / row * stride + (first + i) % row; or at i, if `row` is 0. */
typedef struct pod_batch_place {
    long long offset_bytes; /* from the table; 0 for temporary number `first` */
    long long first, row, stride;
} pod_batch_place;

typedef struct pod_batch_move {
    pod_batch_place to, left, right;
    int operand_count; /* 0 clears, 1 copies and 2 reduces */
} pod_batch_move;

typedef struct pod_batch_chain {
    long long first_block, elements;
    int first_move, move_count;
    int is_aligned; /* Each thread's bytes are neighbours, on a multiple of their number. */
} pod_batch_chain;

/* The kernel's table begins with this. The chains follow it, and then the moves. */
typedef struct pod_batch_table {
    unsigned long long largest; /* the bits of a double, which the kernel raises if it `measures` */
    int chain_count, measures;
} pod_batch_table;

#ifdef __cplusplus

/* A thread's elements of a chain. If they are not aligned they lie a block's width apart, so that
 * neighbouring threads still touch neighbouring elements. */
template <typename T> struct pod_chain_lanes {
    static constexpr int count = POD_BATCH_THREAD_BYTES / sizeof(T);
    typedef pod_vector<T, count> vector;
    char *table;
    long long first, end;
    bool is_aligned;

    __device__ bool has(int lane) const
    {
        return is_aligned || first + lane * POD_BATCH_THREADS < end;
    }

    __device__ T *address(const pod_batch_place &place, int lane) const
    {
        long long i = first + lane * POD_BATCH_THREADS;
        if (place.row != 0) {
            i += place.first;
            i += i / place.row * (place.stride - place.row);
        }
        return (T *)(table + place.offset_bytes) + i;
    }

    __device__ vector load(const pod_batch_place place, const vector *temporaries) const
    {
        if (place.offset_bytes == 0)
            return temporaries[place.first];
        if (is_aligned)
            return *(const vector *)address(place, 0);
        vector lanes = {};
        POD_UNROLL
        for (int lane = 0; lane < count; lane++)
            if (has(lane))
                lanes.at[lane] = *address(place, lane);
        return lanes;
    }

    __device__ void store(const pod_batch_place place, vector *temporaries, vector lanes) const
    {
        if (place.offset_bytes == 0) {
            temporaries[place.first] = lanes;
        } else if (is_aligned) {
            *(vector *)address(place, 0) = lanes;
        } else {
            POD_UNROLL
            for (int lane = 0; lane < count; lane++)
                if (has(lane))
                    *address(place, lane) = lanes.at[lane];
        }
    }
};

POD_INLINE pod_batch_chain pod_chain_of_block(const pod_batch_chain *chains, int count)
{
    int low = 0;
    for (int high = count; high - low > 1;) {
        int middle = low + (high - low) / 2;
        if (chains[middle].first_block <= (long long)blockIdx.x)
            low = middle;
        else
            high = middle;
    }
    return chains[low];
}

/* The bits of a finite magnitude, which are ordered as it is; else 0. */
POD_INLINE unsigned long long pod_magnitude_bits(double value)
{
    unsigned long long bits = pod_f64_bits(value) << 1 >> 1;
    return bits < 0x7ff0000000000000 ? bits : 0;
}

POD_INLINE unsigned long long pod_larger_bits(unsigned long long a, unsigned long long b)
{
    return a > b ? a : b;
}

/* `magnitude` gives an element's pod_magnitude_bits. */
template <typename T, typename Reducer, typename Magnitude>
POD_INLINE void pod_run_chains(pod_batch_table *table, Reducer reduce, Magnitude magnitude)
{
    typedef pod_chain_lanes<T> lanes;
    const pod_batch_chain *chains = (const pod_batch_chain *)(table + 1);
    const pod_batch_move *moves = (const pod_batch_move *)(chains + table->chain_count);
    const bool measures = table->measures;
    const pod_batch_chain chain = pod_chain_of_block(chains, table->chain_count);
    long long first = (blockIdx.x - chain.first_block) * (POD_BATCH_THREADS * lanes::count) +
                      threadIdx.x * (chain.is_aligned ? lanes::count : 1);
    if (first >= chain.elements)
        return;
    const lanes own = {(char *)table, first, chain.elements, chain.is_aligned != 0};
    typename lanes::vector temporaries[POD_BATCH_TEMPORARIES];
    unsigned long long own_largest = 0;
    for (int m = 0; m < chain.move_count; m++) {
        const pod_batch_move &move = moves[chain.first_move + m];
        typename lanes::vector value = {};
        if (move.operand_count > 0)
            value = own.load(move.left, temporaries);
        if (move.operand_count > 1) {
            const typename lanes::vector term = own.load(move.right, temporaries);
            POD_UNROLL
            for (int lane = 0; lane < lanes::count; lane++)
                value.at[lane] = reduce(value.at[lane], term.at[lane]);
            if (measures) {
                POD_UNROLL
                for (int lane = 0; lane < lanes::count; lane++)
                    if (own.has(lane))
                        own_largest = pod_larger_bits(
                            own_largest,
                            pod_larger_bits(magnitude(term.at[lane]), magnitude(value.at[lane])));
            }
        }
        own.store(move.to, temporaries, value);
    }
    if (own_largest != 0)
        atomicMax(&table->largest, own_largest);
}

#endif
#endif
