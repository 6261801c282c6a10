/* Loads a module, by compiling its source as host C++, and launches its kernels. */
#include "stand_in.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PARAMETER_BYTES = 4096, MOST_PARAMETERS = MOST_PARAMETER_BYTES / 4 };

typedef struct module {
    struct module *next;
    void *library;
    int gpu;
    span code;
    size_t shared_bytes;
    struct function *functions;
} module;

typedef struct function {
    struct function *next;
    const module *module;
    const stand_in_kernel *kernel;
} function;

static module *modules;

/* Writes a STAND_IN_KERNEL for each kernel in preprocessed text. */
static void list_kernels(FILE *out, const char *text)
{
    for (const char *at = text; (at = strstr(at, "__global__")); at++) {
        const char *bounds = "()", *open = strchr(at, '(');
        int bounds_length = 2;
        if (memmem(at, (size_t)(open - at), "__launch_bounds__", strlen("__launch_bounds__"))) {
            bounds = open;
            for (int depth = 1; depth; depth += (*open == '(') - (*open == ')'))
                open++;
            bounds_length = (int)(open + 1 - bounds);
            open = strchr(open, '(');
        }
        const char *name = open;
        while (isalnum(name[-1]) || name[-1] == '_')
            name--;
        fprintf(out, "STAND_IN_KERNEL(%.*s, %.*s)\n", (int)(open - name), name, bounds_length,
                bounds);
    }
}

static void run_step(const char *step, const char *folder, const char *work)
{
    const char *script = STAND_IN_SOURCE "/compile";
    EXPECT(run_program((const char *[]){script, step, folder, work, STAND_IN_LIBRARY,
                                        checks_accesses() ? "checked" : "fast", NULL}),
           "%s/source.cu does not compile as host C++", folder);
}

/* Other processes may be compiling the same module. */
static void compile(const char *folder)
{
    char *work = text_of("%s/work-XXXXXX", folder);
    EXPECT(mkdtemp(work), "cannot write in %s", folder);
    run_step("preprocess", folder, work);
    char *path = text_of("%s/source.ii", work), *text = read_text(path);
    char *list_path = text_of("%s/kernels.h", work);
    FILE *list = fopen(list_path, "w");
    EXPECT(text && list, "cannot write in %s", work);
    list_kernels(list, text);
    fclose(list);
    run_step("build", folder, work);
    free(list_path), free(text), free(path), free(work);
}

static int measure(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    module *m = data;
    size_t id;
    dlinfo(m->library, RTLD_DI_TLS_MODID, &id);
    for (int i = 0; object->dlpi_tls_modid == id && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_TLS)
            m->shared_bytes = segment->p_memsz;
        if (segment->p_type == PT_LOAD)
            m->code.bytes = segment->p_vaddr + segment->p_memsz;
    }
    return 0;
}

static void *open_library(const char *image)
{
    const char *mark = strstr(image, SOURCE_MARK);
    EXPECT(mark, "cuModuleLoadData: this image is not from the stand-in's NVRTC");
    mark += strlen(SOURCE_MARK);
    char *folder = text_of("%.*s", (int)strcspn(mark, "\n"), mark);
    char *path = text_of("%s/module.so", folder);
    if (access(path, R_OK) != 0)
        compile(folder);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(library, "%s", dlerror());
    log_line("module %s", folder);
    free(path), free(folder);
    return library;
}

EXPORTED int cuModuleLoadData(module **out, const char *image)
{
    /* Several threads may compile at once, so this comes before the lock. */
    void *library = open_library(image);
    ENTER();
    module *m = zeroed(sizeof *m);
    *m = (module){.next = modules, .library = library, .gpu = current_gpu()};
    Dl_info found;
    dladdr(dlsym(library, "stand_in_touch_shared"), &found);
    m->code.start = found.dli_fbase;
    dl_iterate_phdr(measure, m);
    *out = modules = m;
    return SUCCESS;
}

EXPORTED int cuModuleGetFunction(function **out, module *m, const char *name)
{
    ENTER();
    char *symbol = text_of("stand_in_kernel_%s", name);
    const stand_in_kernel *kernel = dlsym(m->library, symbol);
    free(symbol);
    /* A kernel that is not extern "C" has another name. */
    if (!kernel || !dlsym(m->library, name))
        return NOT_FOUND;
    function *f = zeroed(sizeof *f);
    *f = (function){.next = m->functions, .module = m, .kernel = kernel};
    *out = m->functions = f;
    return SUCCESS;
}

typedef struct launch {
    const function *function;
    stand_in_index grid, block;
    size_t word_count;
    _Alignas(16) uint64_t words[]; /* the parameters, each at a multiple of 16 bytes */
} launch;

static size_t words_of(const stand_in_parameter *p)
{
    return ((size_t)p->bytes + 15) / 16 * 2;
}

static void *shared_memory(const module *m)
{
    void *(*touch)(void), *shared;
    *(void **)&touch = dlsym(m->library, "stand_in_touch_shared");
    touch();
    dlinfo(m->library, RTLD_DI_TLS_DATA, &shared);
    return shared;
}

/* A struct may hold pointers too, so any word that is a device address is taken for one. */
static void run_launch(void *work)
{
    launch *l = work;
    const stand_in_kernel *kernel = l->function->kernel;
    void *parameters[MOST_PARAMETERS];
    for (size_t i = 0, word = 0; kernel->parameters[i].bytes; i++) {
        parameters[i] = &l->words[word];
        word += words_of(&kernel->parameters[i]);
    }
    for (size_t i = 0; i < l->word_count; i++)
        if (is_device_address(l->words[i]))
            l->words[i] = (uintptr_t)behind(l->words[i]);
    const module *m = l->function->module;
    run_kernel(&(kernel_run){.kernel = kernel,
                             .grid = l->grid,
                             .block = l->block,
                             .parameters = parameters,
                             .parameter_bytes = {l->words, l->word_count * sizeof *l->words},
                             .module = m->code,
                             .shared = {shared_memory(m), m->shared_bytes}});
    for (size_t i = 0; i < l->word_count; i++) {
        const allocation *a = allocation_at(in_front_of(l->words[i]));
        if (a)
            check_margins(kernel->name, a);
    }
}

static void check_shape(const stand_in_kernel *k, stand_in_index grid, stand_in_index block)
{
    EXPECT(grid.x - 1 < INT32_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535,
           "%s: a grid cannot have %u by %u by %u blocks", k->name, grid.x, grid.y, grid.z);
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    EXPECT(threads > 0 && threads <= 1024 && block.z <= 64 && (int)threads <= k->most_threads,
           "%s: a block cannot have %u by %u by %u threads", k->name, block.x, block.y, block.z);
}

static size_t check_parameters(const stand_in_kernel *k, void **values)
{
    size_t words = 0, bytes = 0;
    for (int i = 0; k->parameters[i].bytes; i++) {
        const stand_in_parameter *p = &k->parameters[i];
        words += words_of(p);
        bytes += (size_t)p->bytes;
        EXPECT(bytes <= MOST_PARAMETER_BYTES && i < MOST_PARAMETERS,
               "%s: its parameters pass %d bytes", k->name, MOST_PARAMETER_BYTES);
        uint64_t address = p->is_pointer ? *(uint64_t *)values[i] : 0;
        if (address)
            check_range(k->name, address, 0);
    }
    return words;
}

EXPORTED int cuLaunchKernel(const function *f, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, stream *s, void **values, void **extra)
{
    ENTER();
    const stand_in_kernel *k = f->kernel;
    EXPECT(!shared_bytes && !extra, "the stand-in lacks dynamic shared memory and `extra`");
    EXPECT(f->module->gpu == current_gpu(), "%s was loaded on another GPU", k->name);
    stand_in_index grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    check_shape(k, grid, block);
    size_t word_count = check_parameters(k, values);
    launch *l = defer(s, run_launch, sizeof *l + word_count * sizeof(uint64_t));
    *l = (launch){f, grid, block, word_count};
    for (size_t i = 0, word = 0; k->parameters[i].bytes; i++) {
        memcpy(&l->words[word], values[i], (size_t)k->parameters[i].bytes);
        word += words_of(&k->parameters[i]);
    }
    log_line("launch %s", k->name);
    return SUCCESS;
}
