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

#endif
