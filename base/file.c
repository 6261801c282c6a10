#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): glibc's switch for O_TMPFILE */

#include "base/file.h"

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pod_status fail_reading(const char *path, int cause, pod_error *err)
{
    return pod_fail(err, POD_EINVAL, "cannot read %s: %s", path, strerror(cause));
}

/* Does not wait for a pipe's writer: a pipe that has none reads as empty. */
static pod_status open_input(const char *path, FILE **out, struct stat *info, pod_error *err)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return fail_reading(path, errno, err);
    if (fstat(fd, info) != 0 || fcntl(fd, F_SETFL, 0) != 0 || !(*out = fdopen(fd, "rb"))) {
        int cause = errno;
        close(fd);
        return fail_reading(path, cause, err);
    }
    if (!S_ISDIR(info->st_mode))
        return POD_OK;
    fclose(*out);
    return pod_fail(err, POD_EINVAL, "%s is a folder; name a file in it", path);
}

pod_status pod_open_regular(const char *path, FILE **out, int64_t *out_bytes, pod_error *err)
{
    struct stat info;
    POD_TRY(open_input(path, out, &info, err));
    *out_bytes = info.st_size;
    if (S_ISREG(info.st_mode))
        return POD_OK;
    fclose(*out);
    return pod_fail(err, POD_EINVAL, "%s is a pipe or a device; save its data to a file first",
                    path);
}

pod_status pod_read_text(pod_arena *arena, const char *path, size_t limit_bytes, char **out,
                         pod_error *err)
{
    /* Pages beyond the file's end are never touched, so a generous limit costs nothing. */
    unsigned char *bytes = pod_buffer_alloc(arena, limit_bytes + 1);
    FILE *stream;
    struct stat info;
    POD_TRY(open_input(path, &stream, &info, err));
    size_t count = fread(bytes, 1, limit_bytes + 1, stream);
    int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause)
        return fail_reading(path, cause, err);
    if (count == 0 && S_ISFIFO(info.st_mode))
        return pod_fail(err, POD_EINVAL, "%s is a pipe that nothing was written to", path);
    if (count > limit_bytes)
        return pod_fail(err, POD_EINVAL, "%s is above the limit of %s for this kind of file", path,
                        pod_format_bytes(arena, (double)limit_bytes));
    *out = pod_decode_text(arena, bytes, count);
    pod_buffer_free(bytes);
    if (!*out)
        return pod_fail(err, POD_EINVAL, "%s is not text; save it as UTF-8", path);
    return POD_OK;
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
    *out = (pod_new_file){.path = pod_format(arena, "%s", path)};
    /* While the arena lives, no other file of this process has its path at that address. */
    out->temporary_path = pod_format(arena, "%s.podsim-%jd-%" PRIxPTR, folder, (intmax_t)getpid(),
                                     (uintptr_t)out->path);
    int fd = open_unnamed(folder);
    out->is_unnamed = fd >= 0;
    if (!out->is_unnamed)
        fd = open(out->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    if ((out->stream = fdopen(fd, "wb")))
        return 0;
    close(fd);
    unlink(out->temporary_path);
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
    pod_new_file probe;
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
    return cause ? fail_writing("write", path, cause, err) : POD_OK;
}

/* A link cannot replace a file, so an unnamed one takes the temporary name on its way. */
static bool give_name(const pod_new_file *file)
{
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fileno(file->stream));
    return !file->is_unnamed ||
           linkat(AT_FDCWD, handle, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW) == 0;
}

pod_status pod_new_file_commit(pod_new_file *file, pod_error *err)
{
    /* A stream remembers that a write failed but not why, so one more write finds out. */
    errno = 0;
    if (ferror(file->stream))
        fputc('\0', file->stream);
    bool is_whole = fflush(file->stream) == 0 && !ferror(file->stream) && give_name(file);
    is_whole = fclose(file->stream) == 0 && is_whole;
    file->stream = NULL;
    if (is_whole && rename(file->temporary_path, file->path) == 0)
        return POD_OK;
    int cause = errno ? errno : EIO;
    unlink(file->temporary_path);
    return pod_fail(err, POD_ECANNOT, "cannot write '%s': %s", file->path, strerror(cause));
}

void pod_new_file_discard(pod_new_file *file)
{
    if (!file->stream)
        return;
    fclose(file->stream);
    file->stream = NULL;
    unlink(file->temporary_path);
}
