/* The files are laid out as cgroups(7) describes them. */
#include "base/file.h"
#include "base/host_memory.h"
#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <math.h>

static void set_limit(const char *group, const char *file, const char *limit)
{
    REQUIRE_OK(pod_make_folder(arena, scratch_path(group), &err));
    scratch_text(pod_format(arena, "%s/%s", group, file), limit);
}

static double limit_of(const char *groups, const char *mount)
{
    return pod_cgroup_memory_bytes(scratch_text("groups", groups), scratch_path(mount));
}

static void a_job_is_bound_by_the_groups_above_it(void)
{
    set_limit("v2/slurm", "memory.max", "9000\n");
    set_limit("v2/slurm/job", "memory.max", "4000\n");
    set_limit("v2/slurm/job/task", "memory.max", "max\n");
    CHECK_EQUAL(limit_of("0::/slurm/job/task\n", "v2"), 4000);
    CHECK_EQUAL(limit_of("0::/slurm/other\n", "v2"), 9000);
    CHECK(isinf(limit_of("0::/\n", "v2")));
}

/* A container may be told the host's name for its group, which is the root of what it sees. */
static void a_container_is_bound_by_its_root(void)
{
    set_limit("v1/memory", "memory.limit_in_bytes", "5000\n");
    CHECK_EQUAL(limit_of("7:cpu,cpuacct:/a\n4:memory:/docker/1f\n0::/\n", "v1"), 5000);
    CHECK(isinf(limit_of("7:cpu,cpuacct:/a\n", "v1")));
    CHECK(isinf(pod_cgroup_memory_bytes(scratch_path("absent"), scratch_path("v1"))));
}

TEST_MAIN(TEST(a_job_is_bound_by_the_groups_above_it), TEST(a_container_is_bound_by_its_root))
