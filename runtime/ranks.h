/* The ranks that host a pod's chips, and how they agree. A lone process never calls MPI. */
#ifndef POD_RUNTIME_RANKS_H
#define POD_RUNTIME_RANKS_H

#include "ici/network.h"
#include "runtime/mpi/mpi.h"

enum { POD_ROOT_RANK = 0 };

typedef struct pod_ranks {
    int rank, count;
    int host_rank, host_count; /* among the ranks that share this machine */
    int first_on_host;         /* the lowest of those, as MPI numbers them */
    bool has_cpu_each;         /* they may use as many CPUs as there are of them */
    const int *mpi_rank_of; /* once they are renumbered by runtime/rank_mapping.h; or else NULL */
    const pod_mpi *mpi;     /* NULL for a lone process */
    pod_mpi_handle communicator;
    /* If it is set, each wait polls this too. It gives true if it found something to do. */
    bool (*attend)(void *context);
    void *attend_context;
} pod_ranks;

/* One process on its own. */
pod_ranks pod_ranks_alone(void);
/* The ranks of an MPI_Comm, with a duplicate of it. They all call this, and later pod_ranks_free.
 */
pod_ranks pod_ranks_of(const pod_mpi *mpi, const void *mpi_comm);
/* The same for a user's communicator, which may be refused. */
pod_status pod_ranks_join(const void *mpi_comm, pod_ranks *out, pod_error *err);
void pod_ranks_free(const pod_ranks *ranks);

/* The rank's number in the communicator. */
int pod_mpi_rank(const pod_ranks *ranks, int rank);

/* Each rank hosts one block of chips, with all their devices. */
int pod_rank_of_device(const pod_ranks *ranks, const pod_network *network, int device);
int pod_first_device_of_rank(const pod_ranks *ranks, const pod_network *network, int rank);

/* MPI's own waits spin, which starves the working ranks when there are more ranks than cores. This
 * naps for an eighth of the time that nothing has happened, so it is late by no more than that. */
void pod_rest(const pod_ranks *ranks, double *idle_since_s);
/* The same within a round of a collective, where a rank that wakes late makes its peers late too.
 * So it polls for longer, if no other rank needs its CPU. */
void pod_rest_in_round(const pod_ranks *ranks, double *idle_since_s);
/* Rests until a request has ended. */
void pod_ranks_wait(const pod_ranks *ranks, pod_mpi_handle *request);

/* Every rank calls these together. They carry control, and never an array. */
void pod_ranks_sum(const pod_ranks *ranks, int64_t *numbers, int count);
double pod_ranks_max(const pod_ranks *ranks, double number);
void pod_ranks_share(const pod_ranks *ranks, void *root_data, size_t bytes);

/* Gives every rank the status and message of the lowest rank that failed. */
pod_status pod_ranks_agree(const pod_ranks *ranks, pod_status status, pod_error *err);
/* The same, but if none has failed and their fingerprints differ, all fail. `what` names the things
 * that must match, such as "topologies". It may meet another rank's pod_ranks_agree. */
pod_status pod_ranks_agree_on(const pod_ranks *ranks, pod_status status, uint64_t fingerprint,
                              const char *what, pod_error *err);

#endif
