/* The networks that have a name. Each numbers its ends so that those of a block are consecutive. */
#include "topologies/wiring/generators.h"

#include "base/units.h"

#include <math.h>
#include <string.h>

enum { MOST_PARAMETERS = 4 };

typedef struct builder {
    pod_arena *arena;
    const pod_ends *ends;
    pod_wiring *wiring;
    pod_strings keys;
    double values[MOST_PARAMETERS]; /* by key; 0 where none was given */
} builder;

static double given_or(const builder *b, const char *key, double otherwise)
{
    double value = b->values[pod_strings_find(&b->keys, key)];
    return value > 0 ? value : otherwise;
}

/* Gives the first one's node. */
static int add_switches(builder *b, const char *stem, int count)
{
    int first = pod_wiring_node_count(b->wiring);
    for (int i = 0; i < count; i++)
        POD_PUSH(b->arena, &b->wiring->switches, pod_format(b->arena, "%s%d", stem, i));
    return first;
}

/* The cable is as fast as so many of an end's ports. One past the limit is kept, to show that. */
static void join(builder *b, int from, int to, double ports, int axis)
{
    const pod_link_spec *port = &b->ends->port;
    if (b->wiring->cables.count <= POD_MOST_CABLES)
        POD_PUSH(
            b->arena, &b->wiring->cables,
            (pod_cable){from, to, ports * port->link_gbytes_per_s, port->hop_latency_us, axis});
}

/* `sizes` has the ends in a block of each level but the last. A level whose blocks are not all full
 * is left out, and its blocks count for the next. */
static void set_levels(builder *b, const char *const *nouns, const int *sizes, int count)
{
    pod_locality *locality = &b->wiring->locality;
    int left = b->ends->count;
    for (int level = 0; level < POD_AXES; level++) {
        int size = level < count ? sizes[level] : 1;
        locality->shape[level] = left % size ? 1 : left / size;
        locality->nouns[level] = level < count ? nouns[level] : b->ends->plural;
        left /= locality->shape[level];
    }
}

static const char *counted(const builder *b, int count, const char *noun, const char *plural)
{
    return pod_format(b->arena, "%d %s", count, count == 1 ? noun : plural);
}

static pod_status one_switch(builder *b, pod_error *err)
{
    (void)err;
    int hub = add_switches(b, "hub", 1);
    for (int end = 0; end < b->ends->count; end++)
        join(b, end, hub, given_or(b, "links", b->ends->ports), 0);
    set_levels(b, NULL, NULL, 0);
    b->wiring->description = "one switch";
    return POD_OK;
}

static int least_divisor_from(int number, int least)
{
    while (number % least)
        least++;
    return least;
}

/* Two levels of switches, with a cable from every leaf to every spine. */
static pod_status fat_tree(builder *b, pod_error *err)
{
    (void)err;
    int count = b->ends->count, root = (int)ceil(sqrt(count));
    int even_leaf = least_divisor_from(count, root);
    int leaf =
        (int)pod_min((int)given_or(b, "leaf", even_leaf <= 2 * root ? even_leaf : root), count);
    int leaves = (int)pod_ceil_div(count, leaf);
    int spines = leaves > 1 ? (int)given_or(b, "spines", 4) : 0;
    double ports = given_or(b, "links", b->ends->ports), ratio = given_or(b, "oversubscription", 1);
    int first_leaf = add_switches(b, "leaf", leaves),
        first_spine = add_switches(b, "spine", spines);
    for (int end = 0; end < count; end++)
        join(b, end, first_leaf + end / leaf, ports, 1);
    for (int l = 0; l < leaves; l++)
        for (int s = 0; s < spines; s++)
            join(b, first_leaf + l, first_spine + s, ports * leaf / ratio / spines, 0);
    set_levels(b, (const char *[]){"leaves"}, &leaf, 1);
    b->wiring->description =
        pod_format(b->arena, "a fat tree of %s and %s%s", counted(b, leaves, "leaf", "leaves"),
                   counted(b, spines, "spine", "spines"),
                   ratio == 1 ? "" : pod_format(b->arena, ", oversubscribed %g to 1", ratio));
    return POD_OK;
}

/* Groups that are each joined to every other. */
typedef struct clique {
    int first_node, node_count; /* of all the groups, which follow each other */
    int group_nodes, group_ports;
    int (*node_of_port)(int port); /* within a whole group; NULL to deal the ports out in turn */
    double ports_per_cable;
} clique;

/* The last group may be short of nodes. */
static int node_at_port(const clique *c, int group, int port)
{
    int first = group * c->group_nodes;
    int nodes = (int)pod_min(c->group_nodes, c->node_count - first);
    return c->first_node + first + (c->node_of_port ? c->node_of_port(port) : port) % nodes;
}

/* Every pair gets as many cables as the ports allow. A port's number is that of the group at its
 * far end, counted from its own. */
static void join_groups(builder *b, const clique *c)
{
    int groups = (int)pod_ceil_div(c->node_count, c->group_nodes), peers = groups - 1;
    for (int from = 0; from < groups; from++)
        for (int to = from + 1; to < groups; to++)
            for (int port = 0; port + peers <= c->group_ports; port += peers)
                join(b, node_at_port(c, from, port + to - from - 1),
                     node_at_port(c, to, port + peers - (to - from)), c->ports_per_cable, 0);
}

/* The least power of two for which a balanced dragonfly has room. */
static int balanced_router_size(int ends)
{
    int size = 1;
    while (2 * size * size * (2 * size * size + 1) < ends)
        size *= 2;
    return size;
}

/* Kim, Dally, Scott and Abts (2008). Theirs is balanced with group = 2 router = 2 global. */
static pod_status dragonfly(builder *b, pod_error *err)
{
    int count = b->ends->count, size = (int)given_or(b, "router", balanced_router_size(count));
    int group = (int)given_or(b, "group", 2 * size), global = (int)given_or(b, "global", size);
    int routers = (int)pod_ceil_div(count, size), groups = (int)pod_ceil_div(routers, group);
    if (group * global < groups - 1)
        return pod_fail(err, POD_EINVAL,
                        "a group has %d global links, too few to reach %d other groups; raise "
                        "router, group or global",
                        group * global, groups - 1);
    double ports = given_or(b, "links", b->ends->ports);
    int first = add_switches(b, "router", routers);
    for (int end = 0; end < count; end++)
        join(b, end, first + end / size, ports, 2);
    for (int from = 0; from < routers; from++)
        for (int to = from + 1; to < routers && to / group == from / group; to++)
            join(b, first + from, first + to, ports, 1);
    join_groups(b, &(clique){first, routers, group, group * global, NULL, ports});
    set_levels(b, (const char *[]){"groups", "routers"}, (int[]){size * group, size}, 2);
    b->wiring->description =
        pod_format(b->arena, "a dragonfly of %s in %s", counted(b, routers, "router", "routers"),
                   counted(b, groups, "group", "groups"));
    return POD_OK;
}

/* Google gives the sizes and the diameter, 7. Which chip has which cable is assumed: a chip has two
 * links on its board's ring, and a board's other 16 are 11 within its group and 5 to other groups.
 */
enum { BOARD_CHIPS = 4, GROUP_BOARDS = 8, GROUP_CHIPS = BOARD_CHIPS * GROUP_BOARDS };
enum { MOST_GROUPS = 36, LOCAL_PORTS = 11, GLOBAL_PORTS = 5 };

static int chip_of_global_port(int port)
{
    return port % GROUP_BOARDS * BOARD_CHIPS + (LOCAL_PORTS + port / GROUP_BOARDS) % BOARD_CHIPS;
}

/* Every board is joined to every other, and twice to those one and three places away. Its chips
 * take the cables in turn. */
static void join_boards(builder *b, int first_chip, int boards)
{
    static const int distances[] = {1, 2, 3, 4, 1, 3};
    int used[GROUP_BOARDS] = {0};
    for (int i = 0; i < POD_COUNT(distances); i++) {
        bool is_opposite = 2 * distances[i] == GROUP_BOARDS;
        for (int from = 0; from < (is_opposite ? distances[i] : GROUP_BOARDS); from++) {
            int to = (from + distances[i]) % GROUP_BOARDS;
            if (from < boards && to < boards)
                join(b, first_chip + from * BOARD_CHIPS + used[from]++ % BOARD_CHIPS,
                     first_chip + to * BOARD_CHIPS + used[to]++ % BOARD_CHIPS, 1, 1);
        }
    }
}

static pod_status boardfly(builder *b, pod_error *err)
{
    int count = b->ends->count;
    if ((count > 1 && count % BOARD_CHIPS) || count > MOST_GROUPS * GROUP_CHIPS)
        return pod_fail(err, POD_EINVAL,
                        "a Boardfly has whole boards of %d %s, and at most %d in all, not %d",
                        BOARD_CHIPS, b->ends->plural, MOST_GROUPS * GROUP_CHIPS, count);
    for (int chip = 0; count > 1 && chip < count; chip++)
        join(b, chip, chip - chip % BOARD_CHIPS + (chip + 1) % BOARD_CHIPS, 1, 2);
    for (int first = 0; first < count; first += GROUP_CHIPS)
        join_boards(b, first, (int)pod_min(count - first, GROUP_CHIPS) / BOARD_CHIPS);
    join_groups(
        b, &(clique){0, count, GROUP_CHIPS, GROUP_BOARDS * GLOBAL_PORTS, chip_of_global_port, 1});
    set_levels(b, (const char *[]){"groups", "boards"}, (int[]){GROUP_CHIPS, BOARD_CHIPS}, 2);
    b->wiring->description =
        pod_format(b->arena, "a Boardfly of %s in %s",
                   counted(b, (int)pod_ceil_div(count, BOARD_CHIPS), "board", "boards"),
                   counted(b, (int)pod_ceil_div(count, GROUP_CHIPS), "group", "groups"));
    return POD_OK;
}

static const struct {
    const char *name, *keys;
    pod_status (*build)(builder *b, pod_error *err);
} generators[] = {{"switch", "links", one_switch},
                  {"fat-tree", "leaf,spines,oversubscription,links", fat_tree},
                  {"dragonfly", "router,group,global,links", dragonfly},
                  {"boardfly", NULL, boardfly}};

/* parameter = key "=" number */
static pod_status read_parameter(builder *b, const char *text, pod_error *err)
{
    pod_strings sides = pod_split(b->arena, text, '=');
    if (b->keys.count == 0)
        return pod_fail(err, POD_EINVAL, "it has no parameters; write only its name");
    if (sides.count != 2)
        return pod_fail(err, POD_EINVAL,
                        "'%.200s' is not KEY=NUMBER; its keys are %s, with a colon before each",
                        text, pod_join(b->arena, &b->keys, ", "));
    int key;
    POD_TRY(pod_choose(b->arena, "parameter", sides.items[0], &b->keys, &key, err));
    const char *name = b->keys.items[key];
    if (b->values[key] > 0)
        return pod_fail(err, POD_EINVAL, "%s is given twice", name);
    bool is_whole = strcmp(name, "oversubscription") != 0 && strcmp(name, "links") != 0;
    double least = is_whole ? 1 : 1e-2, most = 1024, *value = &b->values[key];
    if (pod_parse_real(sides.items[1], value, err) != POD_OK || *value < least || *value > most ||
        (is_whole && *value != floor(*value)))
        return pod_fail(err, POD_EINVAL, "%s: '%.200s' is not a %snumber from %g to %g", name,
                        sides.items[1], is_whole ? "whole " : "", least, most);
    return POD_OK;
}

static pod_status build(builder *b, int choice, const pod_strings *words, pod_error *err)
{
    if (generators[choice].keys)
        b->keys = pod_split(b->arena, generators[choice].keys, ',');
    for (int i = 1; i < words->count; i++)
        POD_TRY(read_parameter(b, words->items[i], err));
    POD_TRY(generators[choice].build(b, err));
    if (b->wiring->switches.count > POD_MOST_SWITCHES || b->wiring->cables.count > POD_MOST_CABLES)
        return pod_fail(err, POD_EINVAL, "that is above the limit of %d switches and %d links",
                        POD_MOST_SWITCHES, POD_MOST_CABLES);
    pod_keep_numbered_order(b->arena, b->wiring);
    pod_find_rotation(b->arena, b->wiring);
    return POD_OK;
}

pod_strings pod_network_names(pod_arena *arena, const char *default_name)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(generators); i++)
        POD_PUSH(arena, &names, generators[i].name);
    POD_PUSH(arena, &names, default_name);
    return names;
}

pod_status pod_generate_wiring(pod_arena *arena, const char *text, const pod_ends *ends,
                               pod_wiring *out, pod_error *err)
{
    pod_strings words = pod_split(arena, text, ':');
    pod_strings names = pod_network_names(arena, ends->default_name);
    int choice;
    if (pod_choose(arena, "network", words.items[0], &names, &choice, err) != POD_OK)
        return pod_fail(err, POD_EINVAL, "network '%.200s' is neither a name nor a .csv file; %s",
                        words.items[0], pod_suggest(arena, words.items[0], &names));
    if (choice == POD_COUNT(generators))
        return pod_fail(err, POD_EINVAL, "network '%.200s': %s has no parameters", text,
                        ends->default_name);
    builder b = {.arena = arena, .ends = ends, .wiring = out};
    POD_TRY_AT(build(&b, choice, &words, err), err, "network '%.200s'", text);
    return POD_OK;
}
