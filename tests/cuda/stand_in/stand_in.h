/* A stand-in for libcuda, NVRTC and cuBLAS, which runs kernels as host code. README.md has its
 * settings. What CUDA forbids or leaves undefined ends the process here, with the reason. */
#ifndef POD_TESTS_CUDA_STAND_IN_H
#define POD_TESTS_CUDA_STAND_IN_H

#include "kernel.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define FORMATS(at) __attribute__((format(printf, at, (at) + 1)))

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_FAILED = 719
};
enum { MOST_GPUS = 16 };

/* support.c */

_Noreturn void misuse(const char *format, ...) FORMATS(1);
#define EXPECT(condition, ...) ((condition) ? (void)0 : misuse(__VA_ARGS__))
/* The environment's STAND_IN_`name`. */
const char *setting(const char *name, const char *otherwise);
long long number_setting(const char *name, long long otherwise);
/* The error that STAND_IN_FAIL gives this call, or 0. */
int injected_error(const char *call);
/* Adds a line to the file STAND_IN_LOG. */
void log_line(const char *format, ...) FORMATS(1);
void *zeroed(size_t bytes);
char *text_of(const char *format, ...) FORMATS(1);
/* Gives NULL if there is no such file. */
char *read_text(const char *path);
void write_text(const char *path, const char *text);
/* Runs a program to its end, and tells whether it succeeded. */
bool run_program(const char *const *arguments);
uint64_t scramble(uint64_t bits);
void fill_with_garbage(void *memory, size_t bytes);

/* contexts.c */

/* Takes the one lock, and gives the error that the call must return. */
int enter(const char *call);
void leave(const int *status);
/* Opens a call that needs a current context. The lock goes when the call returns. */
#define ENTER()                                                                                    \
    const int entered __attribute__((cleanup(leave))) = enter(__func__);                           \
    if (entered)                                                                                   \
    return entered
int current_gpu(void);

/* streams.c */

typedef struct stream stream;
/* Gives zeroed room, which `run` gets when something waits for the stream. */
void *defer(stream *s, void (*run)(void *work), size_t bytes);

/* memory.c */

typedef struct allocation {
    uint64_t address;
    size_t bytes;
    int gpu;
    struct history *histories; /* of its bytes, or NULL */
    bool is_freed;             /* though work that came before may not have run yet */
} allocation;

bool is_device_address(uint64_t address);
/* Gives the allocation that holds the address or ends at it, or NULL. */
allocation *allocation_at(uint64_t address);
/* Ends the process unless the range lies in live memory of the current GPU. */
void check_range(const char *who, uint64_t address, size_t bytes);
/* Device addresses fault on the host. Their bytes lie at other addresses, which kernels are given.
 */
void *behind(uint64_t address);
uint64_t in_front_of(uintptr_t bytes);
/* As `behind`, but the range must still be allocated. */
void *reach(const char *who, uint64_t address, size_t bytes);
void check_margins(const char *who, const allocation *a);

/* threads.c */

typedef struct span {
    void *start;
    size_t bytes;
} span;

typedef struct kernel_run {
    const stand_in_kernel *kernel;
    stand_in_index grid, block;
    void **parameters;
    span parameter_bytes, module;
    span shared; /* all of the module's shared memory */
} kernel_run;

void run_kernel(const kernel_run *run);
/* Ends the process, and names the kernel and the thread that is running. */
_Noreturn void kernel_fault(const char *format, ...) FORMATS(1);

/* accesses.c */

/* Unless STAND_IN_CHECKS is 0, kernels are compiled to report each access. */
bool checks_accesses(void);
void watch_kernel(const kernel_run *run);
void watch_block(void);
void watch_barrier(void);
void watch_thread(int thread, span stack);
/* For work that is not a kernel. */
void note_written(uint64_t address, size_t bytes);
void check_written(const char *who, uint64_t address, size_t bytes);

/* An image is PTX, and then this and the folder that holds its source. */
#define SOURCE_MARK "// The stand-in's source: "

#endif
