/* SimGrid builds a torus and a fat tree from their sizes. It is given the cables of any other
 * network. In every case it finds the routes itself, one for each pair of chips. */
#include "bench/platform.h"

#include <simgrid/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void write_cluster(FILE *file, const pod_network *network, const char *topology,
                          const char *sizes)
{
    const pod_link_spec *link = &network->hardware->ici.axis[0];
    fprintf(file,
            "<cluster id='pod' topology='%s' topo_parameters='%s' prefix='chip' suffix='' "
            "radical='0-%d' speed='1f' bw='%gGBps' lat='%gus' sharing_policy='SPLITDUPLEX'/>",
            topology, sizes, network->chip_count - 1, link->link_gbytes_per_s,
            link->hop_latency_us);
}

static void write_torus(pod_arena *arena, FILE *file, const pod_network *network)
{
    const int *shape = network->hardware->slice.shape;
    write_cluster(file, network, "TORUS",
                  shape[2] > 1 ? pod_format(arena, "%d,%d,%d", shape[2], shape[1], shape[0])
                               : pod_format(arena, "%d", network->chip_count));
}

/* All the links of SimGrid's fat tree have one rate, so the pod's must too. */
static void write_fat_tree(pod_arena *arena, FILE *file, const pod_network *network)
{
    int leaves = network->wiring->locality.shape[0];
    write_cluster(file, network, "FAT_TREE",
                  pod_format(arena, "2;%d,%d;1,%d;1,1", network->chip_count / leaves, leaves,
                             network->wiring->switches.count - leaves));
}

static const char *node_name(pod_arena *arena, const pod_wiring *wiring, int node)
{
    return pod_format(arena, "%s%d", node < wiring->end_count ? "chip" : "switch", node);
}

/* Of several cables between two nodes, SimGrid can use only one. */
static void write_cables(pod_arena *arena, FILE *file, const pod_wiring *wiring)
{
    fputs("<zone id='pod' routing='Floyd'>\n", file);
    for (int node = 0; node < pod_wiring_node_count(wiring); node++)
        fprintf(file,
                node < wiring->end_count ? "<host id='%s' speed='1f'/>\n" : "<router id='%s'/>\n",
                node_name(arena, wiring, node));
    for (int arc = 0; arc < 2 * wiring->cables.count; arc++)
        fprintf(file, "<link id='arc%d' bandwidth='%gGBps' latency='%gus'/>\n", arc,
                wiring->cables.items[arc / 2].gbytes_per_s,
                wiring->cables.items[arc / 2].latency_us);
    for (int arc = 0; arc < 2 * wiring->cables.count; arc++) {
        const pod_cable *cable = &wiring->cables.items[arc / 2];
        fprintf(file, "<route src='%s' dst='%s' symmetrical='NO'><link_ctn id='arc%d'/></route>\n",
                node_name(arena, wiring, arc % 2 ? cable->to : cable->from),
                node_name(arena, wiring, arc % 2 ? cable->from : cable->to), arc);
    }
    fputs("</zone>", file);
}

pod_status load_platform(pod_arena *arena, const pod_network *network, pod_error *err)
{
    char path[] = "/tmp/podsim-platform-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    if (!file)
        return pod_fail(err, POD_ECANNOT, "cannot write SimGrid's platform file");
    fputs("<?xml version='1.0'?><!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">"
          "<platform version='4.1'>\n",
          file);
    if (!pod_is_graph(network))
        write_torus(arena, file, network);
    else if (strstr(network->hardware->ici.network.name, "fat-tree"))
        write_fat_tree(arena, file, network);
    else
        write_cables(arena, file, network->wiring);
    fputs("</platform>\n", file);
    fclose(file);
    /* A plain fluid model, without the corrections that SimGrid makes for TCP. */
    char *argv[] = {"network",
                    "--cfg=network/model:CM02",
                    "--cfg=network/crosstraffic:0",
                    "--cfg=network/TCP-gamma:0",
                    "--cfg=surf/precision:1e-12",
                    "--cfg=contexts/stack-size:64",
                    "--cfg=contexts/guard-size:0",
                    "--log=root.thres:error",
                    NULL};
    int argc = POD_COUNT(argv) - 1;
    simgrid_init(&argc, argv);
    simgrid_load_platform(path);
    unlink(path);
    return POD_OK;
}
