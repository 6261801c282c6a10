/* Runs a kernel's threads one at a time, in a seeded order. A fiber runs thread after thread until
 * one has to wait, and the next fiber then goes on with the rest. */
#include "stand_in.h"

#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

/* swapcontext makes a system call each time, and ASan warns of it and of _longjmp. */
#ifdef __x86_64__
typedef void *jump_point[5];
#define MARK(point) __builtin_setjmp(point)
#define JUMP(point) __builtin_longjmp(point, 1)
#else
typedef jmp_buf jump_point;
#define MARK(point) _setjmp(point)
#define JUMP(point) _longjmp(point, 1)
#endif

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 19, GUARD_BYTES = 1 << 16 };

typedef struct fiber {
    jump_point resume;
    char *stack;
    int thread;
    stand_in_index index;
} fiber;

typedef struct barrier {
    int line, waiting, votes;
} barrier;

stand_in_place stand_in_here;
static const kernel_run *run;
static fiber fibers[MOST_THREADS], *running;
static barrier filling, opened;
static jump_point scheduler;
static int order[MOST_THREADS], thread_count, started;

void kernel_fault(const char *format, ...)
{
    char what[512];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    misuse("%s, block %u, thread %u: %s", run->kernel->name, stand_in_here.block.x,
           stand_in_here.thread.x, what);
}

static __attribute__((noinline)) _Noreturn void jump(jump_point to)
{
    JUMP(to);
}

static __attribute__((noinline)) void pass(jump_point from, jump_point to)
{
    if (!MARK(from))
        jump(to);
}

static stand_in_index index_in(stand_in_index size, uint64_t n)
{
    if (n < size.x)
        return (stand_in_index){(unsigned)n, 0, 0};
    return (stand_in_index){(unsigned)(n % size.x), (unsigned)(n / size.x % size.y),
                            (unsigned)(n / size.x / size.y)};
}

static void run_threads(void)
{
    for (fiber *self = running;;) {
        while (started < thread_count) {
            self->thread = order[started++];
            stand_in_here.thread = self->index = index_in(run->block, (uint64_t)self->thread);
            watch_thread(self->thread, (span){self->stack, STACK_BYTES});
            run->kernel->run(run->parameters);
        }
        pass(self->resume, scheduler);
    }
}

static __attribute__((noinline)) void start_fiber(fiber *f)
{
    static ucontext_t start;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(stack != MAP_FAILED && mprotect(stack, GUARD_BYTES, PROT_NONE) == 0 &&
               getcontext(&start) == 0,
           "the host has no room for a stack");
    /* Stacks that begin at one offset in their pages would share a few sets of the cache. */
    start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES - (f - fibers) % 64 * 320};
    makecontext(&start, run_threads, 0);
    f->stack = stack;
    setcontext(&start);
}

static __attribute__((noinline)) void resume(fiber *f)
{
    running = f;
    stand_in_here.thread = f->index;
    watch_thread(f->thread, (span){f->stack, STACK_BYTES});
    if (f->stack)
        pass(scheduler, f->resume);
    else if (!MARK(scheduler))
        start_fiber(f);
}

int stand_in_barrier(int line, int vote)
{
    if (filling.waiting++ && filling.line != line)
        kernel_fault("threads wait at two barriers, on lines %d and %d", filling.line, line);
    filling.line = line;
    filling.votes += vote;
    pass(running->resume, scheduler);
    return opened.votes;
}

static void run_block(void)
{
    watch_block();
    started = 0;
    for (fiber *f = fibers; started < thread_count; f++)
        resume(f);
    /* Each pass goes the other way, so that each thread is both ahead of and behind the others. */
    for (bool is_backward = true; filling.waiting; is_backward = !is_backward) {
        if (filling.waiting != thread_count)
            kernel_fault("not all threads reach the barrier on line %d", filling.line);
        opened = filling;
        filling = (barrier){0};
        watch_barrier();
        for (int i = 0; i < thread_count; i++)
            resume(&fibers[is_backward ? thread_count - 1 - i : i]);
    }
}

static void shuffle_threads(uint64_t seed)
{
    for (int i = 0; i < thread_count; i++) {
        int other = seed ? (int)(scramble(seed * MOST_THREADS + i) % (i + 1U)) : i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void report_fault(int signal, siginfo_t *details, void *context)
{
    (void)signal, (void)context;
    kernel_fault("it touched %p, which is outside device memory", details->si_addr);
}

void run_kernel(const kernel_run *r)
{
    /* The caller's thread may flush subnormals. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    struct sigaction ours = {.sa_sigaction = report_fault, .sa_flags = SA_SIGINFO}, theirs;
    sigaction(SIGSEGV, &ours, &theirs);

    run = r;
    stand_in_here = (stand_in_place){.block_size = r->block, .grid_size = r->grid};
    thread_count = (int)(r->block.x * r->block.y * r->block.z);
    uint64_t seed = (uint64_t)number_setting("ORDER", 1);
    shuffle_threads(seed);
    fill_with_garbage(r->shared.start, r->shared.bytes);
    watch_kernel(r);
    uint64_t blocks = (uint64_t)r->grid.x * r->grid.y * r->grid.z;
    for (uint64_t i = 0; i < blocks; i++) {
        stand_in_here.block = index_in(r->grid, seed % 2 ? blocks - 1 - i : i);
        run_block();
    }
    sigaction(SIGSEGV, &theirs, NULL);
    fesetenv(&callers);
}
