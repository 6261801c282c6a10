/* Times one all-reduce on each pod that is named:  compare_pods v5e-16 v5p-128 */
#include <json.h>
#include <podsim.h>
#include <stdio.h>
#include <stdlib.h>

static pod_status time_all_reduce(const char *pod, double *out_time_s, pod_error *err)
{
    const char *words[] = {"collective", "all-reduce", "--bytes",    "64MiB",
                           "--pod",      pod,          "--time-only"};
    char *text;
    pod_status status = pod_run(sizeof words / sizeof *words, words, &text, err);
    if (status == POD_OK) {
        json_object *report = json_tokener_parse(text);
        *out_time_s = json_object_get_double(json_object_object_get(report, "time_s"));
        json_object_put(report);
    }
    free(text);
    return status;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        double time_s;
        pod_error err;
        pod_status status = time_all_reduce(argv[i], &time_s, &err);
        if (status != POD_OK) {
            fprintf(stderr, "%s\n", err.message);
            return status;
        }
        printf("%-12s %8.1f us\n", argv[i], time_s * 1e6);
    }
    return 0;
}
