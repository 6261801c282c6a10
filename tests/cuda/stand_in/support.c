/* Settings, injected errors, files and other programs. */
#include "stand_in.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void misuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    abort();
}

const char *setting(const char *name, const char *otherwise)
{
    char variable[64];
    snprintf(variable, sizeof variable, "STAND_IN_%s", name);
    const char *value = getenv(variable);
    return value ? value : otherwise;
}

long long number_setting(const char *name, long long otherwise)
{
    const char *value = setting(name, NULL);
    return value ? strtoll(value, NULL, 0) : otherwise;
}

int injected_error(const char *call)
{
    static atomic_long calls;
    const char *failure = setting("FAIL", "");
    size_t length = strcspn(failure, ":");
    if (!failure[length] || strncmp(failure, call, length) != 0)
        return SUCCESS;
    char *rest;
    long error = strtol(failure + length + 1, &rest, 10);
    long first = *rest ? strtol(rest + 1, NULL, 10) : 1;
    return ++calls >= first ? (int)error : SUCCESS;
}

void log_line(const char *format, ...)
{
    const char *path = setting("LOG", NULL);
    if (!path)
        return;
    FILE *file = fopen(path, "a");
    EXPECT(file, "cannot write %s", path);
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fputc('\n', file);
    fclose(file);
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    EXPECT(memory, "the host has no room for %zu bytes", bytes);
    return memory;
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    EXPECT(vasprintf(&text, format, values) >= 0, "the host has no room for a text");
    va_end(values);
    return text;
}

char *read_text(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    size_t bytes = (size_t)ftell(file);
    rewind(file);
    char *text = zeroed(bytes + 1);
    EXPECT(fread(text, 1, bytes, file) == bytes, "cannot read %s", path);
    fclose(file);
    return text;
}

void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

bool run_program(const char *const *arguments)
{
    pid_t child;
    int status;
    return posix_spawnp(&child, arguments[0], NULL, NULL, (char *const *)arguments, environ) == 0 &&
           TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

uint64_t scramble(uint64_t bits)
{
    bits = (bits + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
    return bits ^ bits >> 32;
}

/* As a float of any width this is huge, and as an index it is out of range. */
void fill_with_garbage(void *memory, size_t bytes)
{
    memset(memory, 0x7b, bytes);
}
