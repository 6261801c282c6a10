/* What compile.c and place.c make of a stream, for run.c and reduce.c. */
#ifndef POD_CHIP_CPU_STREAM_CODE_H
#define POD_CHIP_CPU_STREAM_CODE_H

#include "chip/cpu/stream/loops.h"
#include "chip/cpu/stream/stream.h"

enum { POD_STREAM_RESULT = -1, POD_STREAM_LINE_BYTES = 64 };

/* The lanes of one value. */
typedef struct pod_register {
    enum {
        POD_IN_ROOM,  /* in scratch memory, which other registers use before and after it */
        POD_UNIFORM,  /* in scratch memory of its own; all its lanes are always alike */
        POD_IN_ARRAY, /* in a dense array, along which it moves */
        POD_TABLE
    } place;
    int lane_bytes;
    int number;     /* of its room, or of its array; the latter may be POD_STREAM_RESULT */
    bool is_scalar; /* it is uniform, and only its first lane is read */
    const void *table;
} pod_register;

typedef struct pod_instruction {
    enum {
        POD_DO_LOOP,
        POD_DO_MAP, /* any function, of elements as they are stored */
        POD_DO_COPY,
        POD_DO_READ, /* of an input that is not dense */
        POD_DO_READ_WIDE
    } action;
    int to, from[POD_MAP_OPERANDS]; /* registers; an operand that it lacks repeats another */
    bool takes_scalars;             /* it reads only the first lane of all but its first operand */
    int array;                      /* of a read */
    struct {
        int of, first_byte, end_byte;
    } ahead; /* the part of a moving register's array that it prefetches */
    union {
        pod_loop *loop;
        const pod_map *map;
        const pod_view *view; /* merged */
    };
} pod_instruction;

typedef POD_LIST(pod_instruction) pod_instructions;

struct pod_stream {
    POD_LIST(pod_register) registers;
    POD_LIST(int) moving;        /* the registers that are in arrays */
    pod_instructions once, body; /* the first make the uniform registers */
    int lanes, room_count, room_bytes;
    uint32_t kept_bits;
    const pod_op *reduce; /* or NULL; if there is one, the body gives its terms as wide lanes */
};

/* Completes a stream that has only its registers and instructions. */
void pod_stream_place(pod_arena *scratch, pod_stream *code, int64_t elements);

/* One thread's registers. */
typedef struct pod_stream_thread {
    const pod_stream_launch *launch;
    char **registers;
} pod_stream_thread;

int64_t pod_stream_thread_bytes(const pod_stream *stream);
pod_stream_thread pod_stream_start(const pod_stream_launch *launch, void *memory);
/* Runs the body over `count` elements from `first` on. */
void pod_stream_compute(const pod_stream_thread *thread, int64_t first, int64_t count, void *to);

#endif
