/* A link file is a table with a row for each cable:
 *
 *   from,to,gbytes_per_s,latency_us
 *   0,switch:leaf,100,1
 *
 * Other columns are the user's own, and are passed over. */
#include "topologies/wiring/parts.h"

#include "base/csv.h"
#include "base/map.h"
#include "base/units.h"

#include <strings.h>

#define SWITCH_PREFIX "switch:"

enum { FROM, TO, RATE, LATENCY, COLUMN_COUNT };
static const char *const headings[COLUMN_COUNT] = {"from", "to", "gbytes_per_s", "latency_us"};

enum { MOST_NAME_BYTES = 200 };

typedef struct reader {
    pod_arena *arena, *scratch;
    const char *name;
    const pod_ends *ends;
    pod_wiring *wiring;
    pod_csv table;
    int columns[COLUMN_COUNT];
    bool has_decimal_commas; /* or semicolons, which come with them */
    pod_map switches;        /* from a name to its node */
} reader;

/* C0 and C1 codes would reach a terminal with the name. */
static bool has_control_code(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0))
            return true;
    return false;
}

static pod_status read_switch(reader *r, const char *text, int *out, pod_error *err)
{
    const char *name = pod_trim(r->scratch, text, strlen(text));
    if (!*name || strlen(name) > MOST_NAME_BYTES || has_control_code(name))
        return pod_fail(err, POD_EINVAL,
                        "a switch needs a name of 1 to %d bytes on one line, as in switch:leaf0",
                        MOST_NAME_BYTES);
    void **slot = pod_name_slot(r->scratch, &r->switches, name);
    if (!*slot) {
        if (r->wiring->switches.count == POD_MOST_SWITCHES)
            return pod_fail(err, POD_EINVAL, "the file is above the limit of %d switches",
                            POD_MOST_SWITCHES);
        *slot =
            pod_arena_copy(r->scratch, &(int){pod_wiring_node_count(r->wiring)}, 1, sizeof(int));
        POD_PUSH(r->arena, &r->wiring->switches, pod_format(r->arena, "%s", name));
    }
    *out = *(const int *)*slot;
    return POD_OK;
}

/* end = number | "switch:" name */
static pod_status read_end(reader *r, const char *text, int *out, pod_error *err)
{
    if (strncasecmp(text, SWITCH_PREFIX, strlen(SWITCH_PREFIX)) == 0)
        return read_switch(r, text + strlen(SWITCH_PREFIX), out, err);
    int64_t number;
    if (pod_parse_integer(text, 0, r->ends->count - 1, &number, err) != POD_OK)
        return pod_fail(err, POD_EINVAL,
                        "'%.200s' is neither a %s of this pod, from 0 to %d, nor switch:NAME",
                        has_control_code(text) ? "..." : text, r->ends->noun, r->ends->count - 1);
    *out = (int)number;
    return POD_OK;
}

/* Whether the mark, with the three digits that follow it, could part thousands. */
static bool could_part_thousands(const char *text, char mark)
{
    const char *at = strchr(text, mark);
    return at && *text != '0' && strspn(at + 1, "0123456789") == 3 && !at[4];
}

/* Where a spreadsheet writes 12.5 as 12,5, it may write 1200 as 1.200. */
static pod_status read_amount(reader *r, const char *text, double least, double most, double *out,
                              pod_error *err)
{
    char *pointed = pod_format(r->scratch, "%s", text), *comma = strchr(pointed, ',');
    if (could_part_thousands(text, ',') ||
        (r->has_decimal_commas && could_part_thousands(text, '.')))
        return pod_fail(err, POD_EINVAL,
                        "the %s of '%.200s' could mark decimals or thousands; leave it out, or "
                        "add a 0 to the decimals",
                        comma ? "comma" : "point", text);
    if (comma)
        *comma = '.';
    if (pod_parse_real(pointed, out, err) != POD_OK || *out < least || *out > most)
        return pod_fail(err, POD_EINVAL, "'%.200s' is not a number from %g to %g%s",
                        has_control_code(text) ? "..." : text, least, most,
                        least > 0 && strcmp(text, "0") == 0 ? "; leave a dead link's row out" : "");
    return POD_OK;
}

static pod_status read_cable(reader *r, const pod_csv_row *row, pod_error *err)
{
    if (r->wiring->cables.count == POD_MOST_CABLES)
        return pod_fail(err, POD_EINVAL, "the file is above the limit of %d links",
                        POD_MOST_CABLES);
    const char *cells[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++)
        cells[i] = row->cells.items[r->columns[i]];
    pod_cable cable = {0};
    POD_TRY_AT(read_end(r, cells[FROM], &cable.from, err), err, "%s", headings[FROM]);
    POD_TRY_AT(read_end(r, cells[TO], &cable.to, err), err, "%s", headings[TO]);
    POD_TRY_AT(read_amount(r, cells[RATE], 1e-3, 1e9, &cable.gbytes_per_s, err), err, "%s",
               headings[RATE]);
    POD_TRY_AT(read_amount(r, cells[LATENCY], 0, 1e6, &cable.latency_us, err), err, "%s",
               headings[LATENCY]);
    if (cable.from == cable.to)
        return pod_fail(err, POD_EINVAL, "the link joins %s to itself", cells[FROM]);
    POD_PUSH(r->arena, &r->wiring->cables, cable);
    return POD_OK;
}

static pod_status find_columns(reader *r, pod_error *err)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        pod_csv_row rest = r->table.header;
        r->columns[i] = pod_csv_column(&rest, headings[i]);
        if (r->columns[i] < 0)
            return pod_fail(
                err, POD_EINVAL,
                "no column is named %s; a link file has from,to,gbytes_per_s,latency_us",
                headings[i]);
        rest.cells.items += r->columns[i] + 1;
        rest.cells.count -= r->columns[i] + 1;
        if (pod_csv_column(&rest, headings[i]) >= 0)
            return pod_fail(err, POD_EINVAL, "two columns are named %s", headings[i]);
    }
    return POD_OK;
}

static bool could_be_end(const pod_csv_row *row, int column)
{
    const char *text = pod_strings_at(&row->cells, column);
    int64_t number;
    return text && (strncasecmp(text, SWITCH_PREFIX, strlen(SWITCH_PREFIX)) == 0 ||
                    pod_parse_integer(text, 0, INT32_MAX, &number, &(pod_error){0}) == POD_OK);
}

/* Sorting a whole sheet moves the header down, and the links above it would pass for a title. */
static pod_status check_titles(const reader *r, pod_error *err)
{
    for (int i = 0; i < r->table.titles.count; i++) {
        const pod_csv_row *row = &r->table.titles.items[i];
        if (could_be_end(row, r->columns[FROM]) && could_be_end(row, r->columns[TO]))
            return pod_fail(err, POD_EINVAL,
                            "%s:%d: this link is above the header, which is on line %d; move the "
                            "header to the top",
                            r->name, row->line, r->table.header.line);
    }
    return POD_OK;
}

static bool shows_decimal_commas(const reader *r, const char *text)
{
    for (int line = 1; line < r->table.header.line; line++)
        text += strcspn(text, "\n") + 1;
    bool shows = strcspn(text, ";") < strcspn(text, ",\t\n");
    for (int i = 0; i < r->table.rows.count; i++) {
        const char **cells = r->table.rows.items[i].cells.items;
        shows |= strchr(cells[r->columns[RATE]], ',') || strchr(cells[r->columns[LATENCY]], ',');
    }
    return shows;
}

static const char *spell_node(const reader *r, int node)
{
    const char *name = pod_wiring_node_name(r->scratch, r->wiring, node);
    return node < r->ends->count ? pod_format(r->scratch, "%s %s", r->ends->noun, name) : name;
}

static int first_line_of(const reader *r, const pod_adjacency *graph, int node)
{
    return r->table.rows.items[graph->arcs[graph->first[node]].id / 2].line;
}

static pod_status check_connected(const reader *r, const pod_adjacency *graph, pod_error *err)
{
    int count = r->ends->count, rows = r->table.rows.count;
    for (int end = 0; graph->node_count > 1 && end < count; end++)
        if (graph->first[end] == graph->first[end + 1])
            return pod_fail(err, POD_EINVAL,
                            "%s:%d: the file ends with no link to %s, so the network is not "
                            "connected; this pod has %s 0 to %d",
                            r->name,
                            rows ? r->table.rows.items[rows - 1].line : r->table.header.line,
                            spell_node(r, end), r->ends->plural, count - 1);
    uint16_t *hops = POD_NEW(r->scratch, uint16_t, graph->node_count);
    pod_count_hops(graph, 0, hops, POD_NEW(r->scratch, int, graph->node_count));
    for (int node = 0; node < graph->node_count; node++)
        if (hops[node] == POD_UNREACHED)
            return pod_fail(err, POD_EINVAL,
                            "%s:%d: the network is in two parts, which are not connected: no route "
                            "leads from %s, on this line, to %s 0; add a link between them",
                            r->name, first_line_of(r, graph, node), spell_node(r, node),
                            r->ends->noun);
    return POD_OK;
}

/* A name that is misspelt on one line makes a switch of its own. */
static void note_dead_end(const reader *r, const pod_adjacency *graph, pod_strings *notes)
{
    for (int node = r->ends->count; r->ends->count > 1 && node < graph->node_count; node++) {
        if (graph->first[node + 1] - graph->first[node] > 1)
            continue;
        POD_PUSH(r->arena, notes,
                 pod_format(r->arena, "%s:%d: %s has no other link, so this one leads nowhere",
                            r->name, first_line_of(r, graph, node), spell_node(r, node)));
        return;
    }
}

/* Other tools list each direction by itself, and such a file would have twice its rates here. */
static void note_both_ways(const reader *r, pod_strings *notes)
{
    pod_map seen = {0};
    const pod_cable *cables = r->wiring->cables.items;
    for (int c = 0; c < r->wiring->cables.count; c++)
        *pod_map_slot(r->scratch, &seen, (int[]){cables[c].from, cables[c].to}, 2 * sizeof(int)) =
            r->wiring;
    for (int c = 0; c < r->wiring->cables.count; c++)
        if (!pod_map_find(&seen, (int[]){cables[c].to, cables[c].from}, 2 * sizeof(int)))
            return;
    if (r->wiring->cables.count > 0)
        POD_PUSH(r->arena, notes,
                 pod_format(r->arena,
                            "%s lists every link in both directions; a row already carries both, "
                            "so each such pair is two links",
                            r->name));
}

pod_status pod_read_link_file(pod_arena *arena, const char *name, const char *text,
                              const pod_ends *ends, pod_wiring *out, pod_strings *notes,
                              pod_error *err)
{
    reader r = {arena, pod_arena_child(arena), name, ends, .wiring = out};
    POD_TRY(pod_csv_parse(r.scratch, name, text, headings[FROM], &r.table, err));
    POD_TRY_AT(find_columns(&r, err), err, "%s:%d", name, r.table.header.line);
    POD_TRY(check_titles(&r, err));
    r.has_decimal_commas = shows_decimal_commas(&r, text);
    for (int i = 0; i < r.table.rows.count; i++)
        POD_TRY_AT(read_cable(&r, &r.table.rows.items[i], err), err, "%s:%d", name,
                   r.table.rows.items[i].line);
    pod_adjacency graph = pod_adjacency_of(r.scratch, out, NULL);
    POD_TRY(check_connected(&r, &graph, err));
    note_dead_end(&r, &graph, notes);
    note_both_ways(&r, notes);
    pod_arena_destroy(r.scratch);
    pod_find_locality(arena, ends, out);
    out->description = pod_format(arena, "the graph in %s", name);
    return POD_OK;
}
