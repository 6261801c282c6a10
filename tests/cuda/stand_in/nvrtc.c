/* NVRTC. The real one compiles and assembles each program, where it is installed. The source is
 * kept in a folder that is named for its contents, and the image names that folder. */
#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMPILATION_ERROR = 6, MOST_OPTIONS = 32 };

typedef struct program {
    char *source, **headers, **names;
    int header_count;
    char *log, *image;
    bool has_cubin;
} program;

static struct {
    int (*nvrtcVersion)(int *, int *);
    int (*nvrtcCreateProgram)(void **, const char *, const char *, int, char **, char **);
    int (*nvrtcCompileProgram)(void *, int, const char *const *);
    int (*nvrtcGetProgramLogSize)(void *, size_t *), (*nvrtcGetProgramLog)(void *, char *);
    int (*nvrtcGetPTXSize)(void *, size_t *), (*nvrtcGetPTX)(void *, char *);
    int (*nvrtcDestroyProgram)(void **);
    int release;
} real;

static const char *real_path(void)
{
    return setting("NVRTC", STAND_IN_NVRTC);
}

static void load_real(void)
{
    void *library = dlopen(real_path(), RTLD_NOW);
    EXPECT(library, "%s", dlerror());
#define FIND(name) *(void **)&real.name = dlsym(library, #name)
    FIND(nvrtcVersion), FIND(nvrtcCreateProgram), FIND(nvrtcCompileProgram);
    FIND(nvrtcGetProgramLogSize), FIND(nvrtcGetProgramLog), FIND(nvrtcGetPTXSize);
    FIND(nvrtcGetPTX), FIND(nvrtcDestroyProgram);

    int major, minor;
    real.nvrtcVersion(&major, &minor);
    real.release = 100 * major + minor;
    /* NVRTC opens this by its name, and would not look beside itself. */
    char *builtins = text_of("%.*slibnvrtc-builtins.so.%d.%d",
                             (int)(basename(real_path()) - real_path()), real_path(), major, minor);
    dlopen(builtins, RTLD_NOW);
    free(builtins);
}

static char *text_from(void *compiled, int (*get_size)(void *, size_t *),
                       int (*get)(void *, char *))
{
    size_t bytes = 0;
    get_size(compiled, &bytes);
    char *text = zeroed(bytes + 1);
    get(compiled, text);
    return text;
}

/* Gives the PTX, or NULL. Only the assembler checks inline PTX and the size of shared memory. */
static char *compile_really(program *p, int count, const char *const *given)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_real);
    const char *options[MOST_OPTIONS + 1];
    char target[64];
    for (int i = 0; i < count; i++) {
        const char *virtual = strstr(given[i], "compute_");
        if (virtual)
            snprintf(target, sizeof target, "-arch=sm_%s", virtual + strlen("compute_"));
        options[i] = virtual ? target : given[i];
    }
    /* From 12.9 on, NVRTC would ask the driver for its cache. */
    if (real.release >= 1209)
        options[count++] = "--no-cache";
    void *compiled;
    EXPECT(real.nvrtcCreateProgram(&compiled, p->source, "source.cu", p->header_count, p->headers,
                                   p->names) == SUCCESS,
           "nvrtcCreateProgram refuses its arguments");
    bool has_failed = real.nvrtcCompileProgram(compiled, count, options);
    p->log = text_from(compiled, real.nvrtcGetProgramLogSize, real.nvrtcGetProgramLog);
    char *ptx = has_failed ? NULL : text_from(compiled, real.nvrtcGetPTXSize, real.nvrtcGetPTX);
    real.nvrtcDestroyProgram(&compiled);
    return ptx;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return scramble(hash);
}

static char *folder_for(const program *p, int count, const char *const *options)
{
    uint64_t hash = hash_text(hash_text(0, STAND_IN_VERSION), p->source);
    hash = hash_text(hash, checks_accesses() ? "checked" : "fast");
    for (int i = 0; i < p->header_count; i++)
        hash = hash_text(hash_text(hash, p->names[i]), p->headers[i]);
    for (int i = 0; i < count; i++)
        hash = hash_text(hash, options[i]);
    return text_of("%s/%016lx", setting("CACHE", STAND_IN_CACHE), hash);
}

/* Other processes may be reading or writing the same file. */
static void keep(const char *folder, const char *name, const char *text)
{
    char *path = text_of("%s/%s", folder, name), *draft = text_of("%s.%d", path, gettid());
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    if (access(path, R_OK) != 0) {
        write_text(draft, text);
        EXPECT(rename(draft, path) == 0, "cannot write %s", path);
    }
    free(draft), free(path);
}

/* The host compiles without contraction or flushing, so NVRTC must be asked to do the same. */
static void check_options(program *p, int count, const char *const *options)
{
    EXPECT(count <= MOST_OPTIONS, "nvrtcCompileProgram: too many options");
    bool contracts = true;
    for (int i = 0; i < count; i++) {
        const char *name = options[i] + strspn(options[i], "-");
        contracts &= strcmp(name, "fmad=false") != 0;
        p->has_cubin |= strstr(name, "=sm_") != NULL;
        EXPECT(!strstr("use_fast_math ftz=true prec-div=false prec-sqrt=false", name),
               "nvrtcCompileProgram: %s changes the bits", options[i]);
    }
    EXPECT(!contracts, "nvrtcCompileProgram: without --fmad=false, the bits change");
}

EXPORTED int nvrtcCompileProgram(program *p, int count, const char *const *options)
{
    int error = injected_error(__func__);
    if (error)
        return error;
    check_options(p, count, options);
    char *folder = folder_for(p, count, options),
         *ptx_name = text_of("%016lx.ptx", hash_text(0, real_path()));
    char *ptx_path = text_of("%s/%s", folder, ptx_name);
    keep(folder, "source.cu", p->source);
    for (int i = 0; i < p->header_count; i++)
        keep(folder, p->names[i], p->headers[i]);
    char *ptx = *real_path() ? read_text(ptx_path) : text_of("// There is no NVRTC here.\n");
    if (!ptx && (ptx = compile_really(p, count, options)))
        keep(folder, ptx_name, ptx);
    if (ptx)
        p->image = text_of("%s" SOURCE_MARK "%s\n", ptx, folder);
    else
        fprintf(stderr, "CUDA stand-in: NVRTC refuses %s/source.cu\n", folder);
    free(ptx), free(ptx_path), free(ptx_name), free(folder);
    return p->image ? SUCCESS : COMPILATION_ERROR;
}

EXPORTED int nvrtcCreateProgram(program **out, const char *source, const char *name, int count,
                                const char *const *headers, const char *const *names)
{
    (void)name;
    program *p = *out = zeroed(sizeof *p);
    *p = (program){.source = text_of("%s", source),
                   .headers = zeroed((count + 1U) * sizeof(char *)),
                   .names = zeroed((count + 1U) * sizeof(char *)),
                   .header_count = count};
    for (int i = 0; i < count; i++) {
        p->headers[i] = text_of("%s", headers[i]);
        p->names[i] = text_of("%s", names[i]);
    }
    return SUCCESS;
}

EXPORTED int nvrtcDestroyProgram(program **destroyed)
{
    program *p = *destroyed;
    for (int i = 0; i < p->header_count; i++)
        free(p->headers[i]), free(p->names[i]);
    free(p->headers), free(p->names), free(p->source), free(p->log), free(p->image), free(p);
    *destroyed = NULL;
    return SUCCESS;
}

/* For a virtual architecture, there is no cubin. */
#define TEXT_CALLS(Name, text)                                                                     \
    EXPORTED int nvrtcGet##Name##Size(const program *p, size_t *bytes)                             \
    {                                                                                              \
        *bytes = (text) ? strlen(text) + 1 : 0;                                                    \
        return SUCCESS;                                                                            \
    }                                                                                              \
    EXPORTED int nvrtcGet##Name(const program *p, char *out)                                       \
    {                                                                                              \
        if (text)                                                                                  \
            memcpy(out, text, strlen(text) + 1);                                                   \
        return SUCCESS;                                                                            \
    }

static const char *log_of(const program *p)
{
    return p->log ? p->log : "";
}

static const char *cubin_of(const program *p)
{
    return p->has_cubin ? p->image : NULL;
}

TEXT_CALLS(ProgramLog, log_of(p))
TEXT_CALLS(PTX, p->image)
TEXT_CALLS(CUBIN, cubin_of(p))

EXPORTED int nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 0;
    return SUCCESS;
}

EXPORTED const char *nvrtcGetErrorString(int error)
{
    return error == SUCCESS             ? "NVRTC_SUCCESS"
           : error == COMPILATION_ERROR ? "NVRTC_ERROR_COMPILATION"
                                        : "NVRTC_ERROR unknown";
}

static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

EXPORTED int nvrtcGetNumSupportedArchs(int *count)
{
    *count = sizeof architectures / sizeof *architectures;
    return SUCCESS;
}

EXPORTED int nvrtcGetSupportedArchs(int *out)
{
    memcpy(out, architectures, sizeof architectures);
    return SUCCESS;
}
