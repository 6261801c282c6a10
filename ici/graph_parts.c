#include "ici/graph_parts.h"

#include "base/units.h"
#include "ici/fabric.h"

#include <string.h>
#include <strings.h>

enum { ANY_NODE = -1 };

/* One copy of a graph in the network. */
typedef struct scope {
    pod_arena *arena;
    const pod_network *network;
    const pod_wiring *wiring;
    int first_link;
    bool is_dcn;
} scope;

/* What follows `prefix`, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool pod_names_graph_part(const pod_network *network, const char *text)
{
    return after(text, "dcn:") ||
           (pod_is_graph(network) && (after(text, "link:") || after(text, "switch:")));
}

static pod_status find_switch(const scope *s, const char *name, int *out, pod_error *err)
{
    const pod_strings *switches = &s->wiring->switches;
    int found = pod_strings_find(switches, name);
    *out = s->wiring->end_count + found;
    if (found >= 0)
        return POD_OK;
    if (switches->count == 0)
        return pod_fail(err, POD_EINVAL, "%s has no switches", s->wiring->description);
    const char *closest = pod_closest(s->arena, name, switches);
    return pod_fail(err, POD_EINVAL, "no switch is named '%.200s'; %s '%s'%s", name,
                    closest ? "did you mean" : "the first is",
                    closest ? closest : switches->items[0], closest ? "?" : "");
}

static pod_status find_node(const scope *s, const char *text, int *out, pod_error *err)
{
    if (after(text, "switch:"))
        return find_switch(s, after(text, "switch:"), out, err);
    if (!s->is_dcn && !strchr(text, '/'))
        return pod_chip_parse(s->arena, s->network, text, out, err);
    int64_t number;
    POD_TRY(pod_parse_integer(text, 0, s->wiring->end_count - 1, &number, err));
    *out = (int)number;
    return POD_OK;
}

static void list_links(const scope *s, int node, int other, pod_link_ids *out)
{
    for (int c = 0; c < s->wiring->cables.count; c++) {
        const pod_cable *cable = &s->wiring->cables.items[c];
        int far = cable->from == node ? cable->to : cable->from;
        if ((cable->from != node && cable->to != node) || (other != ANY_NODE && far != other))
            continue;
        POD_PUSH(s->arena, out, s->first_link + 2 * c);
        POD_PUSH(s->arena, out, s->first_link + 2 * c + 1);
    }
}

static pod_status fail_form(const scope *s, pod_error *err)
{
    if (s->wiring->cables.count == 0)
        return pod_fail(err, POD_EINVAL, "%s has no links", s->wiring->description);
    return pod_fail(err, POD_EINVAL, "a link of %s is named by its two ends, as in %s",
                    s->wiring->description,
                    pod_graph_link_name(s->arena, s->network, s->first_link));
}

/* A switch's name may hold colons, so each colon is tried as the one between the ends. */
static pod_status parse_cable(const scope *s, const char *text, pod_link_ids *out, pod_error *err)
{
    pod_status status = fail_form(s, err);
    const char *first = after(text, "switch:") ? after(text, "switch:") : text;
    for (const char *colon = strchr(first, ':'); colon; colon = strchr(colon + 1, ':')) {
        int from, to;
        const char *left = pod_format(s->arena, "%.*s", (int)(colon - text), text);
        bool is_first_try = colon == strchr(first, ':') && !strchr("+-", colon[1]);
        pod_error *told = is_first_try ? err : &(pod_error){0};
        if (find_node(s, left, &from, told) != POD_OK ||
            find_node(s, colon + 1, &to, told) != POD_OK)
            continue;
        list_links(s, from, to, out);
        return out->count ? POD_OK
                          : pod_fail(err, POD_EINVAL, "no link joins %s and %s", left, colon + 1);
    }
    return status;
}

static pod_status parse_switch(const scope *s, const char *name, pod_link_ids *out, pod_error *err)
{
    int node;
    POD_TRY(find_switch(s, name, &node, err));
    list_links(s, node, ANY_NODE, out);
    return POD_OK;
}

/* Moves *text past any "1/", and the scope to that slice. */
static pod_status enter_slice(scope *s, const char **text, pod_error *err)
{
    size_t digits = strspn(*text, "0123456789");
    int slices = s->network->torus.spec.count;
    int64_t slice;
    if (digits == 0 || (*text)[digits] != '/' ||
        (slices == 1 && pod_strings_find(&s->wiring->switches, *text) >= 0))
        return POD_OK;
    const char *number = pod_format(s->arena, "%.*s", (int)digits, *text);
    if (pod_parse_integer(number, 0, slices - 1, &slice, err) != POD_OK)
        return pod_fail(err, POD_EINVAL, "no slice '%s'; they run from 0 to %d", number,
                        slices - 1);
    s->first_link = pod_first_link_of_slice(s->network, (int)slice);
    *text += digits + 1;
    return POD_OK;
}

pod_status pod_graph_part_parse(pod_arena *arena, const pod_network *network, const char *text,
                                pod_link_ids *out, pod_error *err)
{
    *out = (pod_link_ids){0};
    const char *rest = strchr(text, ':') + 1;
    if (!after(text, "dcn:")) {
        scope s = {arena, network, network->wiring, network->first_graph_link, false};
        POD_TRY(enter_slice(&s, &rest, err));
        return after(text, "link:") ? parse_cable(&s, rest, out, err)
                                    : parse_switch(&s, rest, out, err);
    }
    if (!network->dcn)
        return pod_fail(err, POD_EINVAL,
                        "only a graph between slices has such parts; add --slices and "
                        "--dcn-network");
    scope s = {arena, network, network->dcn->wiring, network->first_dcn_link, true};
    const char *name = after(rest, "switch:");
    return name && (pod_strings_find(&s.wiring->switches, name) >= 0 || !strchr(name, ':'))
               ? parse_switch(&s, name, out, err)
               : parse_cable(&s, rest, out, err);
}

char *pod_graph_link_name(pod_arena *arena, const pod_network *network, int link)
{
    bool is_dcn = link >= network->first_dcn_link;
    const pod_wiring *wiring = is_dcn ? network->dcn->wiring : network->wiring;
    int offset = link - (is_dcn ? network->first_dcn_link : network->first_graph_link);
    int arcs = 2 * wiring->cables.count, arc = offset % arcs;
    const pod_cable *cable = &wiring->cables.items[arc / 2];
    bool names_slice = !is_dcn && network->torus.spec.count > 1;
    return pod_format(arena, "%s:%s%s:%s", is_dcn ? "dcn" : "link",
                      names_slice ? pod_format(arena, "%d/", offset / arcs) : "",
                      pod_wiring_node_name(arena, wiring, arc % 2 ? cable->to : cable->from),
                      pod_wiring_node_name(arena, wiring, arc % 2 ? cable->from : cable->to));
}
