#include "chip/cpu/stream/tables.h"

#include <pthread.h>

enum { CODES = 1 << 16 };

static const pod_function tabulated[] = {POD_FN_EXPONENTIAL,  POD_FN_EXPONENTIAL_MINUS_ONE,
                                         POD_FN_EXP2,         POD_FN_LOG,
                                         POD_FN_LOG_PLUS_ONE, POD_FN_LOGISTIC,
                                         POD_FN_TANH,         POD_FN_ERF,
                                         POD_FN_ERFC,         POD_FN_ERF_INV,
                                         POD_FN_RSQRT,        POD_FN_SINE,
                                         POD_FN_COSINE};

typedef struct table {
    bool is_filled;
    uint16_t results[CODES];
} table;

static void fill(table *t, const pod_map *map)
{
    for (int code = 0; code < CODES; code++)
        t->results[code] = (uint16_t)code;
    pod_map_pairs(map, t->results, t->results, t->results, CODES);
    t->is_filled = true;
}

const uint16_t *pod_bf16_table(const pod_map *map)
{
    static table tables[2][POD_COUNT(tabulated)]; /* Those that stay empty take no pages. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; map->dtype == POD_BF16 && i < POD_COUNT(tabulated); i++)
        if (tabulated[i] == map->op.function) {
            table *t = &tables[map->numerics == POD_NUMERICS_TPU][i];
            pthread_mutex_lock(&lock);
            if (!t->is_filled)
                fill(t, map);
            pthread_mutex_unlock(&lock);
            return t->results;
        }
    return NULL;
}

/* Plain loads beat the vector units' gathers on most processors. */
void pod_table_loop(void *to, const void *a, const void *b, const void *c, int count, uint32_t kept)
{
    (void)c, (void)kept;
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        ((uint32_t *)to)[i] = (uint32_t)((const uint16_t *)b)[((const uint32_t *)a)[i] >> 16] << 16;
}
