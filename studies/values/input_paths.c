/* The files that --in names, itself or through a folder. */
#include "studies/study.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DIGITS = 5 };

/* in7.npy, in007.npy and so on; NULL if there is none. */
static const char *numbered_file(pod_arena *arena, const char *folder, int number)
{
    for (int digits = 1; digits <= MOST_DIGITS; digits++) {
        const char *path = pod_format(arena, "%s/in%0*d.npy", folder, digits, number);
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static pod_status list_paths(pod_arena *arena, const pod_strings *given, pod_strings *out,
                             pod_error *err)
{
    for (int i = 0; i < given->count; i++) {
        const char *path = given->items[i];
        struct stat facts;
        if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
            POD_PUSH(arena, out, path);
            continue;
        }
        int count = 0;
        for (const char *file; (file = numbered_file(arena, path, count)); count++)
            POD_PUSH(arena, out, file);
        if (count == 0)
            return pod_fail(err, POD_EINVAL,
                            "%s is a folder with no in0.npy; name the files one by one, or "
                            "call them in0.npy, in1.npy, ...",
                            path);
    }
    return POD_OK;
}

pod_status pod_study_list_inputs(pod_study *study, pod_error *err)
{
    pod_strings own = {0};
    pod_status status =
        pod_is_root(study)
            ? list_paths(study->arena, &study->request->values[POD_OPT_IN], &own, err)
            : POD_OK;
    int count = own.count;
    POD_TRY(pod_from_root(study, status, &count, sizeof count, err));
    /* The other ranks open nothing, and never print. */
    for (int i = 0; i < count; i++)
        POD_PUSH(study->arena, &study->input_paths, i < own.count ? own.items[i] : "");
    return POD_OK;
}
