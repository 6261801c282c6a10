#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): POSIX's switch for nftw */

#include "tests/support/scratch.h"

#include "base/text.h"
#include "tests/support/check.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *folder;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    static char pattern[] = "scratch-XXXXXX";
    if (!folder) {
        folder = mkdtemp(pattern);
        REQUIRE_OK(folder ? POD_OK : pod_fail(&err, POD_ECANNOT, "cannot make %s", pattern));
        atexit(remove_folder);
    }
    return pod_format(arena, "%s/%s", folder, name);
}

const char *scratch_bytes(const char *name, const void *bytes, size_t count)
{
    const char *path = scratch_path(name);
    FILE *stream = fopen(path, "wb");
    REQUIRE_OK(stream ? POD_OK : pod_fail(&err, POD_ECANNOT, "cannot write %s", path));
    CHECK_EQUAL(fwrite(bytes, 1, count, stream), count);
    CHECK_EQUAL(fclose(stream), 0);
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_bytes(name, text, strlen(text));
}
