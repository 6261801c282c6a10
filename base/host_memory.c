#include "base/host_memory.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Infinite if the file is missing, or says "max". */
static double limit_in_file(const char *path)
{
    char line[64] = "";
    FILE *file = fopen(path, "r");
    if (!file)
        return INFINITY;
    double bytes = fgets(line, sizeof line, file) ? strtod(line, NULL) : 0;
    fclose(file);
    return bytes > 0 ? bytes : INFINITY;
}

/* The limits of the groups above "/a/b" bind it too. This cuts `group` down as it climbs. */
static double least_limit(const char *mount, const char *folder, char *group, const char *file)
{
    double bytes = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", mount, folder, group, file);
        bytes = fmin(bytes, limit_in_file(path));
    }
    return bytes;
}

/* line = number ":" controllers ":" group.  Version 2 of cgroups names no controller. */
double pod_cgroup_memory_bytes(const char *groups_path, const char *mount)
{
    static const char version_1[] = ":memory:", version_2[] = "::";
    FILE *file = fopen(groups_path, "r");
    if (!file)
        return INFINITY;
    double bytes = INFINITY;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line + strcspn(line, ":");
        if (strncmp(rest, version_1, strlen(version_1)) == 0)
            bytes = fmin(bytes, least_limit(mount, "/memory", rest + strlen(version_1),
                                            "memory.limit_in_bytes"));
        else if (strncmp(rest, version_2, strlen(version_2)) == 0)
            bytes = fmin(bytes, least_limit(mount, "", rest + strlen(version_2), "memory.max"));
    }
    fclose(file);
    return bytes;
}

double pod_host_memory_bytes(void)
{
    double physical_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(physical_bytes, pod_cgroup_memory_bytes("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static double resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY
               ? (double)limit.rlim_cur
               : INFINITY;
}

double pod_process_memory_bytes(void)
{
    return fmin(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
}
