/* How much memory this machine can give, so that a run is refused before it would be killed. */
#ifndef POD_BASE_HOST_MEMORY_H
#define POD_BASE_HOST_MEMORY_H

/* To all processes together: the machine's memory, or its container's limit. */
double pod_host_memory_bytes(void);
/* To this process, by its resource limits; infinite without any. */
double pod_process_memory_bytes(void);

#endif
