/* What a pod is made of. Each field is the key of the same name in a pod file, where its source
 * stands; docs/pods.md lists them. Rates are one way. Fields marked "fitted" are the ones that
 * --ideal sets to no loss. */
#ifndef POD_TOPOLOGIES_HARDWARE_H
#define POD_TOPOLOGIES_HARDWARE_H

#include <stdbool.h>

enum { POD_AXES = 3 };

/* Figures are for the whole chip unless they say per core. Its devices share them equally. */
typedef struct pod_chip_spec {
    int cores;   /* TensorCores */
    int devices; /* as JAX counts them: 1 for a megacore */
    int mxus_per_core;
    int mxu_side;
    int macs_per_cell_per_cycle; /* in bf16 */
    int weight_rows_per_beat;
    double int8_speedup, fp8_speedup; /* over bf16; 0 where the type is widened to bf16 first */
    double int4_speedup, fp4_speedup; /* over bf16; 0 where the type is widened to 8 bits first */
    double clock_mhz;
    int sublanes;    /* the rows of a vector register, which has 128 lanes */
    int vector_alus; /* per element of a register, per core */
    /* The cycles between two instructions of a core's transcendental unit, and between two that
     * cross lanes. The second is fitted. */
    double cycles_per_transcendental, cycles_per_lane_op;
    double range_reduction_ops; /* fitted: of the ALUs, for the angle of a sine */
    /* Fitted: the cycles for one register in one tap of a window, in one tap that is packed into a
     * convolution's patch, and in one layer of a sorting network. */
    double cycles_per_window_tap, cycles_per_patch_tap, cycles_per_sort_layer;
    double exposed_vector_share; /* fitted: of the shorter of a fusion's MXU and vector work */
    double cycles_per_scalar_op;
    int scalar_table_elements;      /* the largest array that the scalar unit can index */
    double cycles_per_gathered_row; /* on one core */
    int sparse_cores;
    bool offloads_lookups;          /* XLA gives gathers and scatters to the SparseCores */
    double sparse_core_mrows_per_s; /* of each, in millions */
    int sparse_core_granule_bytes;
    double vmem_mib_per_core;
    double scoped_vmem_mib_per_core; /* what XLA lets one op use; 0 for all of it */
    double vmem_gbytes_per_s;
    double spare_vmem_share; /* that the op at hand leaves for others */
    double hbm_gib;
    double hbm_reserved_gib; /* of that, what the runtime keeps from programs */
    double hbm_gbytes_per_s;
    double mxu_efficiency, hbm_efficiency, op_overhead_us; /* fitted */
    double issue_overhead_us; /* fitted: the part of op_overhead_us that is no wait for HBM */
    /* Fitted: beyond this much traffic, an op keeps only that share of its HBM rate. */
    double hbm_burst_gib, hbm_sustained_share;
    double grid_step_us; /* fitted: the time to start one step of a kernel's grid */
    /* Fitted: an attention kernel's vector operations for each score in each of its matmuls, for
     * each score that it masks, and for each query. */
    double score_ops, mask_ops, query_ops;
    double group_setup_us; /* fitted: for a grouped matmul to list the tiles of its groups */
    /* Unless it is given tiles, XLA multiplies every row of a ragged dot by every group. */
    bool expands_ragged_dots;
    double window_mib; /* fitted: the HBM traffic of an op that its arithmetic cannot hide */
    /* Fitted: this much of one argument stays on the chip between runs on the same arrays. */
    double resident_mib;
} pod_chip_spec;

typedef struct pod_link_spec {
    double link_gbytes_per_s;
    double hop_latency_us;
} pod_link_spec;

/* Wiring other than the torus within a slice, or the flat network between slices. */
typedef struct pod_network_spec {
    const char *name;                /* "torus", "fat-tree:leaf=8" or "links.csv" */
    const char *file_text;           /* of a link file */
    const struct pod_wiring *wiring; /* NULL for those two defaults */
} pod_network_spec;

typedef struct pod_ici_spec {
    pod_network_spec network;
    bool adaptive_routing;
    pod_link_spec axis[POD_AXES]; /* ici.x, ici.y and ici.z */
    pod_link_spec axis_default;   /* ici's own keys, which the loader has applied to `axis` */
    pod_link_spec core;           /* between the two devices of a chip */
    double link_efficiency;       /* fitted */
    double step_overhead_us;      /* fitted: before each step of a collective */
    double launch_overhead_us;    /* fitted: before its first */
    double barrier_us_per_hop;    /* fitted: of the signal that the group is ready */
    int barrier_line_members;     /* the most that the signal passes through one by one */
    double core_ps_per_byte;      /* fitted: that a device's cores lose, for what it sends */
    double core_share;            /* fitted: of a collective's time, for the core that drives it */
    bool offloads_collectives;    /* The SparseCores drive them, and not a TensorCore. */
} pod_ici_spec;

typedef struct pod_host_spec {
    int shape[POD_AXES]; /* the block of chips on one host, turned and cut to fit the slice */
    int chips_per_vm;    /* in a slice of several hosts; 0 if unknown */
    double pcie_gbytes_per_s_per_chip;
    double memory_gib_per_chip; /* 0 if unknown */
} pod_host_spec;

typedef struct pod_dcn_spec {
    pod_network_spec network;
    double gbytes_per_s_per_chip;  /* a host's NIC carries this times its chips */
    double gbytes_per_s_per_slice; /* the network's own limit; 0 where it never blocks */
    double latency_us;
    double efficiency; /* fitted: of a NIC */
    double core_share; /* fitted: of the time between slices, for which the cores are taken */
} pod_dcn_spec;

/* What a software stack adds to the hardware's costs. It has at most five constants. */
typedef struct pod_software_spec {
    const char *name;
    double host_us_per_run;      /* fitted: the devices wait this long between runs of a program */
    double attention_efficiency; /* fitted: its attention kernels' rate, over that of tuned ones */
    double us_per_sequence;      /* fitted: for a layer to start on one sequence's KV cache */
} pod_software_spec;

/* How far the compiler reorders a program to overlap its transfers. */
typedef struct pod_compiler_spec {
    int lookahead_fusions;
    double ahead_hbm_share;
    double combined_mib;  /* the most in one op of combined collectives */
    double slack_matmuls; /* fitted: for which a dead temporary of a loop stays reserved */
} pod_compiler_spec;

typedef struct pod_ocs_spec {
    int cubes;           /* of 4x4x4 chips, in a whole pod; 0 without optical switches */
    int cubes_per_slice; /* at most */
} pod_ocs_spec;

typedef struct pod_price_spec {
    double usd_per_chip_hour; /* on demand; 0 if unknown */
    int year_month;           /* when it held, as in 202610 */
} pod_price_spec;

typedef struct pod_slice_spec {
    int count;
    int axes;            /* 2 or 3 */
    int shape[POD_AXES]; /* 1 beyond `axes` */
    bool wrap[POD_AXES]; /* never on an axis of length 1 */
    bool twist;
} pod_slice_spec;

/* The kinds of run that have been timed on real chips. */
#define POD_TIMING_KIND_NAMES "matmul,collective,train,prefill,decode,run"
typedef enum pod_timing_kind {
    POD_TIMED_MATMUL,
    POD_TIMED_COLLECTIVE,
    POD_TIMED_TRAIN,
    POD_TIMED_PREFILL,
    POD_TIMED_DECODE,
    POD_TIMED_RUN,
    POD_TIMING_KINDS
} pod_timing_kind;

/* Mean absolute errors, as shares of the measured time. */
typedef struct pod_accuracy {
    int timings;
    int models; /* or shapes, among them */
    int most_chips;
    double error;
    double held_out_error; /* with each model or shape left out of the fit in turn */
    double source_held_out_error;
    /* Four in five of the runs that were left out lay within a factor of 1 + spread. */
    double spread;
    const char *traits; /* what the timed runs had among them: "v5e,v5p,experts" */
} pod_accuracy;

/* Keys of version 1 that no cost reads. Reports still show them. */
typedef struct pod_retired_spec {
    double program_efficiency, attention_efficiency, straggler_share;
} pod_retired_spec;

typedef struct pod_hardware {
    const char *name;       /* as the user spelt it */
    const char *file_text;  /* of the pod file, or NULL for a built-in pod */
    const char *generation; /* "v5e" */
    pod_slice_spec slice;
    pod_chip_spec chip;
    pod_ici_spec ici;
    pod_host_spec host;
    pod_dcn_spec dcn;
    pod_software_spec software;
    pod_compiler_spec compiler;
    pod_ocs_spec ocs;
    pod_price_spec price;
    const char *assumed; /* the figures that its maker has not published, in words; or "none" */
    pod_accuracy accuracy[POD_TIMING_KINDS];
    double untimed_spread; /* accuracy.untimed_spread: for each trait that no timed run had */
    double memory_spread;  /* accuracy.memory_spread: a kind's spread, but of peak HBM */
    pod_retired_spec retired;
    const char *timed_collectives;   /* accuracy.collective.ops: "all-gather,permute" */
    const char *calibrated_checksum; /* accuracy.checksum: of the file when it was calibrated */
} pod_hardware;

#endif
