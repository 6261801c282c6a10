#include "base/host_memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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

double pod_host_memory_bytes(void)
{
    double physical_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(physical_bytes, fmin(limit_in_file("/sys/fs/cgroup/memory.max"),
                                     limit_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes")));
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
