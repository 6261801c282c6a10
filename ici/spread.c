/* This minimises a sum over the links that grows exponentially with each link's load, as the
 * approximations of multicommodity flow do. All traffic starts on its static routes. Each part of
 * each sender's traffic is then lifted in turn, and laid on the tree of cheapest paths if that
 * lowers the sum. */
#include "ici/spread.h"

#include "ici/shortest_paths.h"

#include <math.h>

/* Later passes look more at the busiest links alone. */
static const double steepness_by_pass[] = {6, 12, 24, 40};
/* What a hop over an idle link costs beside one over the busiest, so that paths stay short. */
#define IDLE_COST 0.01
#define MUST_GAIN 0.02
/* In looks at a link in one pass. The first sets the number of parts, and is about 0.2 s. */
#define USUAL_WORK 2e7
#define MOST_WORK 1.2e8
enum { FEWEST_PARTS = 2, MOST_EXPONENT = 200 };

/* Work on some of the links. */
typedef struct footprint {
    double *work_ps; /* by link */
    POD_LIST(int) links;
} footprint;

typedef struct spreader {
    pod_arena *arena, *scratch;
    const pod_network *network;
    const pod_chip_demand *demands;
    pod_route_table *table;
    pod_ici_graph graph;
    pod_path_finder finder;
    pod_router router;
    double *loads_ps, *weights; /* by link */
    double steepness, busiest_ps;
    double step_bytes;              /* about what one part adds to a link that it uses */
    footprint fixed, before, tried; /* of one part: on the static routes, as it lies, on a tree */
    pod_part_paths tree;
} spreader;

static int ici_link_count(const spreader *s)
{
    return s->graph.first_out[s->graph.node_count];
}

static void clear(footprint *f)
{
    for (int i = 0; i < f->links.count; i++)
        f->work_ps[f->links.items[i]] = 0;
    f->links.count = 0;
}

static void step_on(const spreader *s, footprint *f, int link, double bytes)
{
    if (f->work_ps[link] == 0 && bytes > 0)
        POD_PUSH(s->scratch, &f->links, link);
    f->work_ps[link] += bytes * s->network->links[link].ps_per_byte;
}

static void trace_static_routes(spreader *s, int chip)
{
    const pod_chip_demand *demand = &s->demands[chip];
    int devices = s->network->hardware->chip.devices;
    clear(&s->fixed);
    for (int i = 0; i < demand->receiver_count; i++) {
        pod_route(&s->router, chip * devices, demand->receivers[i] * devices, demand->bytes[i]);
        for (int p = 0; p < s->router.paths.count; p++) {
            const pod_path *path = &s->router.paths.items[p];
            for (int hop = 0; hop < path->count; hop++)
                step_on(s, &s->fixed, s->router.links.items[path->first + hop],
                        (double)path->bytes / s->table->part_count);
        }
    }
}

static void trace_part(const spreader *s, int chip, const pod_part_paths *part, footprint *out)
{
    const pod_chip_demand *demand = &s->demands[chip];
    clear(out);
    for (int i = 0, at = 0; i < demand->receiver_count; i++)
        for (; at < part->ends[i]; at++)
            step_on(s, out, part->links.items[at], (double)demand->bytes[i] / s->table->part_count);
}

static double pressure(const spreader *s, double load_ps)
{
    double exponent = s->steepness * (load_ps / s->busiest_ps - 1);
    return exp(exponent < MOST_EXPONENT ? exponent : MOST_EXPONENT);
}

static double added_cost(const spreader *s, int link, double work_ps)
{
    return pressure(s, s->loads_ps[link] + work_ps) - pressure(s, s->loads_ps[link]) +
           IDLE_COST * s->steepness * work_ps / s->busiest_ps;
}

static void weigh(spreader *s, int link)
{
    s->weights[link] = added_cost(s, link, s->step_bytes * s->network->links[link].ps_per_byte);
}

static double cost_of(const spreader *s, const footprint *f)
{
    double cost = 0;
    for (int i = 0; i < f->links.count; i++)
        cost += added_cost(s, f->links.items[i], f->work_ps[f->links.items[i]]);
    return cost;
}

static void add_load(spreader *s, const footprint *f, double times)
{
    for (int i = 0; i < f->links.count; i++) {
        int link = f->links.items[i];
        s->loads_ps[link] += times * f->work_ps[link];
        if (s->busiest_ps > 0)
            weigh(s, link);
    }
}

static double busiest_load_ps(const spreader *s)
{
    double most_ps = 0;
    for (int i = 0; i < ici_link_count(s); i++)
        most_ps = fmax(most_ps, s->loads_ps[s->graph.out_links[i]]);
    return most_ps;
}

/* The costs are relative to the busiest link, so they follow it down. */
static void rescale(spreader *s, double steepness)
{
    double busiest_ps = busiest_load_ps(s);
    if (steepness == s->steepness && fabs(busiest_ps / s->busiest_ps - 1) < MUST_GAIN)
        return;
    s->steepness = steepness;
    s->busiest_ps = busiest_ps;
    for (int i = 0; i < ici_link_count(s); i++)
        weigh(s, s->graph.out_links[i]);
}

static void grow_tree(spreader *s, int chip)
{
    const pod_chip_demand *demand = &s->demands[chip];
    pod_find_paths(&s->finder, chip, s->weights);
    s->tree.links.count = 0;
    for (int i = 0; i < demand->receiver_count; i++) {
        int first = s->tree.links.count;
        for (int node = demand->receivers[i]; node != chip;
             node = s->graph.source[s->finder.entry[node]])
            POD_PUSH(s->scratch, &s->tree.links, s->finder.entry[node]);
        s->tree.ends[i] = s->tree.links.count;
        for (int last = s->tree.links.count - 1; first < last; first++, last--) {
            int link = s->tree.links.items[first];
            s->tree.links.items[first] = s->tree.links.items[last];
            s->tree.links.items[last] = link;
        }
    }
}

static void keep_tree(const spreader *s, int chip, pod_part_paths *part)
{
    int receivers = s->demands[chip].receiver_count, count = s->tree.links.count;
    pod_bulk_free(part->ends);
    part->ends = pod_bulk_alloc(s->arena, (size_t)(receivers + count) * sizeof(int));
    part->links.items = part->ends + receivers;
    part->links.count = count;
    for (int i = 0; i < receivers; i++)
        part->ends[i] = s->tree.ends[i];
    for (int i = 0; i < count; i++)
        part->links.items[i] = s->tree.links.items[i];
}

static void move_part(spreader *s, int chip, pod_part_paths *part)
{
    const footprint *best = part->links.count ? &s->before : &s->fixed;
    if (part->links.count)
        trace_part(s, chip, part, &s->before);
    add_load(s, best, -1);
    grow_tree(s, chip);
    trace_part(s, chip, &s->tree, &s->tried);
    double static_cost = cost_of(s, &s->fixed), tree_cost = cost_of(s, &s->tried);
    double present_cost = best == &s->fixed ? static_cost : cost_of(s, best);
    if (static_cost <= fmin(tree_cost, present_cost)) {
        best = &s->fixed;
        part->links.count = 0;
    } else if (tree_cost < present_cost) {
        best = &s->tried;
        keep_tree(s, chip, part);
    }
    add_load(s, best, 1);
}

static void run_pass(spreader *s, double steepness)
{
    for (int chip = 0; chip < s->network->chip_count; chip++) {
        pod_checkpoint(s->arena);
        trace_static_routes(s, chip);
        for (int part = 0; s->fixed.links.count > 0 && part < s->table->part_count; part++) {
            rescale(s, steepness);
            move_part(s, chip, &s->table->chips[chip].parts[part]);
        }
    }
}

/* Puts all traffic on its static routes, which are the shortest. Gives a time that the busiest link
 * needs on any routes: that of all the links, or of one chip's links, if they share evenly. */
static double lay_static_routes(spreader *s)
{
    const pod_link *links = s->network->links;
    double hop_bytes = 0, bytes_per_ps = 0, least_ps = 0, steps = 0;
    for (int chip = 0; chip < s->network->chip_count; chip++) {
        double sent_bytes = 0, own_bytes_per_ps = 0;
        trace_static_routes(s, chip);
        add_load(s, &s->fixed, s->table->part_count);
        for (int i = 0; i < s->demands[chip].receiver_count; i++)
            sent_bytes += (double)s->demands[chip].bytes[i];
        for (int i = s->graph.first_out[chip]; i < s->graph.first_out[chip + 1]; i++)
            own_bytes_per_ps += 1 / links[s->graph.out_links[i]].ps_per_byte;
        least_ps = sent_bytes > 0 ? fmax(least_ps, sent_bytes / own_bytes_per_ps) : least_ps;
        s->step_bytes += sent_bytes / s->table->part_count;
        steps += sqrt(s->demands[chip].receiver_count);
    }
    s->step_bytes /= fmax(steps, 1);
    for (int i = 0; i < ici_link_count(s); i++) {
        int link = s->graph.out_links[i];
        hop_bytes += s->loads_ps[link] / links[link].ps_per_byte;
        bytes_per_ps += 1 / links[link].ps_per_byte;
    }
    return fmax(least_ps, hop_bytes / bytes_per_ps);
}

static double work_of_one_part(const pod_network *network, int sender_count)
{
    double links = pod_is_graph(network) ? 2.0 * network->wiring->cables.count
                                         : (double)POD_DIRECTIONS * network->torus.chip_count;
    return sender_count * links * network->torus.spec.count;
}

bool pod_can_spread(const pod_network *network, int sender_count)
{
    return FEWEST_PARTS * work_of_one_part(network, sender_count) <= MOST_WORK;
}

static pod_route_table *static_table(pod_arena *arena, const pod_network *network,
                                     const pod_chip_demand *demands)
{
    int senders = 0;
    for (int chip = 0; chip < network->chip_count; chip++)
        senders += demands[chip].receiver_count > 0;
    double parts = USUAL_WORK / fmax(work_of_one_part(network, senders), 1);
    pod_route_table *table = POD_NEW(arena, pod_route_table, 1);
    *table = (pod_route_table){(int)fmin(fmax(parts, FEWEST_PARTS), POD_MOST_PARTS),
                               POD_NEW(arena, pod_chip_routes, network->chip_count)};
    for (int chip = 0; chip < network->chip_count; chip++)
        table->chips[chip] =
            (pod_chip_routes){demands[chip].receiver_count, demands[chip].receivers,
                              POD_NEW(arena, pod_part_paths, table->part_count)};
    return table;
}

const pod_route_table *pod_spread_routes(pod_arena *arena, const pod_network *network,
                                         const pod_chip_demand *demands, int64_t limit_ps)
{
    pod_arena *scratch = pod_arena_child(arena);
    spreader s = {.arena = arena,
                  .scratch = scratch,
                  .network = network,
                  .demands = demands,
                  .table = static_table(arena, network, demands),
                  .graph = pod_ici_graph_of(scratch, network),
                  .router = pod_router_make(scratch, network),
                  .loads_ps = POD_NEW(scratch, double, network->link_count),
                  .weights = POD_NEW(scratch, double, network->link_count),
                  .fixed.work_ps = POD_NEW(scratch, double, network->link_count),
                  .before.work_ps = POD_NEW(scratch, double, network->link_count),
                  .tried.work_ps = POD_NEW(scratch, double, network->link_count),
                  .tree.ends = POD_NEW(scratch, int, network->chip_count)};
    s.finder = pod_path_finder_make(scratch, &s.graph);
    double least_ps = lay_static_routes(&s), static_ps = busiest_load_ps(&s);
    double wanted_ps = (1 - MUST_GAIN) * fmin(static_ps, (double)limit_ps), now_ps = static_ps;
    bool is_hopeful = least_ps < wanted_ps;
    for (int pass = 0; is_hopeful && pass < POD_COUNT(steepness_by_pass); pass++) {
        run_pass(&s, steepness_by_pass[pass]);
        now_ps = busiest_load_ps(&s);
        is_hopeful = now_ps < (1 - MUST_GAIN) * static_ps && least_ps < (1 - MUST_GAIN) * now_ps;
    }
    pod_arena_destroy(scratch);
    return now_ps < wanted_ps ? s.table : NULL;
}
