/* Writing files. Where the system can, a file has no name at all until it is whole, so that it
 * goes with the process however that ends. Elsewhere, as on NFS, it has a hidden one. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): glibc's switch for O_TMPFILE */

#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct pod_temporary {
    FILE *stream; /* NULL once it is closed */
    const char *path;
    bool is_unnamed;
} temporary;

/* The temporary paths in use, where a signal's handler can find them. */
static _Atomic(const char *) paths_in_use[16];

static void replace_path_in_use(const char *old_path, const char *new_path)
{
    for (int i = 0; i < POD_COUNT(paths_in_use); i++) {
        const char *expected = old_path;
        if (atomic_compare_exchange_strong(&paths_in_use[i], &expected, new_path))
            return;
    }
}

void pod_new_files_abandon(void)
{
    for (int i = 0; i < POD_COUNT(paths_in_use); i++) {
        const char *path = paths_in_use[i];
        if (path)
            unlink(path);
    }
}

/* Does nothing the second time. */
static void remove_temporary(void *resource)
{
    temporary *t = resource;
    if (t->stream)
        fclose(t->stream);
    if (t->path) {
        unlink(t->path);
        replace_path_in_use(t->path, NULL);
    }
    *t = (temporary){0};
}

/* A bad place to write is the user's to fix; a full or failing disk is not bad input. */
static pod_status fail_writing(const char *action, const char *path, int cause, pod_error *err)
{
    bool is_host = cause == ENOSPC || cause == EDQUOT || cause == EIO || cause == EMFILE;
    return pod_fail(err, is_host ? POD_ECANNOT : POD_EINVAL, "cannot %s '%s': %s", action, path,
                    strerror(cause));
}

/* A file with no name, which /proc can later give one; or -1 where the system has no such thing. */
static int open_unnamed(const char *folder)
{
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0)
        return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#endif
    (void)folder;
    return -1;
}

/* Gives 0, or the cause of failure as an errno. */
static int open_output(pod_arena *arena, const char *path, pod_new_file *out)
{
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? pod_format(arena, "%.*s/", (int)(slash - path), path) : "./";
    const char *final_path = pod_format(arena, "%s", path);
    /* While the arena lives, no other file of this process has its path at that address. */
    const char *hidden_path = pod_format(arena, "%s.podsim-%jd-%" PRIxPTR, folder,
                                         (intmax_t)getpid(), (uintptr_t)final_path);
    temporary *t = pod_arena_resource(arena, sizeof *t, remove_temporary);
    replace_path_in_use(NULL, hidden_path);
    int fd = open_unnamed(folder);
    *t = (temporary){.path = hidden_path, .is_unnamed = fd >= 0};
    if (!t->is_unnamed)
        fd = open(t->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    t->stream = fdopen(fd, "wb");
    *out = (pod_new_file){t->stream, final_path, t};
    if (t->stream)
        return 0;
    close(fd);
    return EMFILE;
}

pod_status pod_make_folder(pod_arena *arena, const char *path, pod_error *err)
{
    if (!*path)
        return pod_fail(err, POD_EINVAL, "the folder's name is empty; write . for this one");
    struct stat info;
    char *parents = pod_format(arena, "%s/", path);
    for (char *slash = parents; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        int cause = mkdir(parents, 0777) == 0 ? 0 : errno;
        if (stat(parents, &info) != 0)
            return fail_writing("make the folder", parents, cause ? cause : errno, err);
        if (!S_ISDIR(info.st_mode))
            return pod_fail(err, POD_EINVAL, "'%s' is a file, not a folder; choose another name",
                            parents);
    }
    pod_new_file probe = {0};
    int cause = open_output(arena, parents, &probe);
    if (cause)
        return fail_writing("write in the folder", path, cause, err);
    pod_new_file_discard(&probe);
    return POD_OK;
}

pod_status pod_new_file_open(pod_arena *arena, const char *path, pod_new_file *out, pod_error *err)
{
    /* Renaming would replace a device or a pipe, not write to it. */
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return fail_writing("write", path, errno, err);
    if (exists && !S_ISREG(info.st_mode))
        return pod_fail(err, POD_EINVAL, "cannot write '%s': it is %s; name a file", path,
                        S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    /* Nor should it replace a symbolic link, such as /dev/stdout. */
    char target[PATH_MAX];
    int cause = open_output(arena, exists && realpath(path, target) ? target : path, out);
    if (cause)
        return fail_writing("write", path, cause, err);
    /* A private file stays private. Some file systems have no modes, so this may fail. */
    if (exists)
        fchmod(fileno(out->stream), info.st_mode & ACCESSPERMS);
    return POD_OK;
}

/* A link cannot replace a file, so an unnamed one takes the temporary name on its way. */
static bool give_name(const temporary *t)
{
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fileno(t->stream));
    return !t->is_unnamed || linkat(AT_FDCWD, handle, AT_FDCWD, t->path, AT_SYMLINK_FOLLOW) == 0;
}

pod_status pod_new_file_commit(pod_new_file *file, pod_error *err)
{
    temporary *t = file->temporary;
    /* A stream remembers that a write failed but not why, so one more write finds out. */
    errno = 0;
    if (ferror(t->stream))
        fputc('\0', t->stream);
    bool is_whole = fflush(t->stream) == 0 && !ferror(t->stream) && give_name(t);
    is_whole = fclose(t->stream) == 0 && is_whole;
    t->stream = NULL;
    pod_status status = POD_OK;
    if (!is_whole || rename(t->path, file->path) != 0)
        status = pod_fail(err, POD_ECANNOT, "cannot write '%s': %s", file->path,
                          strerror(errno ? errno : EIO));
    pod_new_file_discard(file);
    return status;
}

void pod_new_file_discard(pod_new_file *file)
{
    if (file->stream)
        remove_temporary(file->temporary);
    file->stream = NULL;
}
