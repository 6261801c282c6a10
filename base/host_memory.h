/* How much memory this machine can give, so that a run is refused before it would be killed. */
#ifndef POD_BASE_HOST_MEMORY_H
#define POD_BASE_HOST_MEMORY_H

/* To all processes together: the machine's memory, or the limit of their control group. */
double pod_host_memory_bytes(void);
/* That limit, which a container, Slurm or systemd may set; infinite without one. The file lists a
 * process's groups, as /proc/self/cgroup does, and `mount` is the folder that holds them. */
double pod_cgroup_memory_bytes(const char *groups_path, const char *mount);
/* To this process, by its resource limits; infinite without any. */
double pod_process_memory_bytes(void);

#endif
