/* libpodsim: the values a TPU pod would compute, and the time it would take. */
#ifndef PODSIM_H
#define PODSIM_H

/* The numbers are also the exit statuses of the podsim program. */
typedef enum pod_status {
    POD_OK = 0,
    POD_ECHECK = 1, /* values failed a check */
    POD_EINVAL = 2, /* bad input */
    POD_ECANNOT = 3 /* cannot run: memory exhausted, chips cut off, a file not written */
} pod_status;

/* One sentence that names the place, the cause and, where there is one, the fix. */
typedef struct pod_error {
    char message[1024];
} pod_error;

const char *pod_version(void);

/* Runs a command of the podsim program in this process, without MPI. `words` is its command line
 * after the program's name, such as {"topo", "--pod", "v5e-16"}.
 *
 * *out_json is the report that --json prints, which the caller frees with free(). It is NULL if the
 * run failed before it had one. Calls may be made from several threads at once. */
pod_status pod_run(int count, const char *const *words, char **out_json, pod_error *err);

#endif
