#include "base/csv.h"
#include "base/file.h"
#include "launcher/schedule_file/columns.h"
#include "launcher/schedule_file/routes.h"
#include "launcher/schedule_file/schedule_file.h"

#include <math.h>
#include <strings.h>

#define MOST_FILE_BYTES (64 * POD_MIB)

const char *const pod_send_column_names[POD_SEND_COLUMNS] = {
    "stage", "channel", "wave",  "step",    "from", "to",    "origin",
    "block", "chunk",   "count", "repeats", "op",   "route", "note"};

typedef struct reader {
    pod_arena *arena;
    const pod_network *network;
    pod_route_speller speller;
    int places[POD_SEND_COLUMNS]; /* of the columns in the file, or -1 */
    const pod_csv_row *row;       /* at hand */
    pod_send_table *table;
    pod_strings *notes;
} reader;

static bool is_required(pod_send_column column)
{
    return column == POD_SEND_STEP || column == POD_SEND_FROM || column == POD_SEND_TO;
}

/* A column without a heading is one that a spreadsheet has left, and must be empty. One with an
 * unknown heading is the user's own, unless it looks like a misspelling. */
static pod_status read_header(reader *r, pod_arena *scratch, const pod_csv_row *header,
                              pod_error *err)
{
    pod_strings names = {0};
    for (pod_send_column column = 0; column < POD_SEND_COLUMNS; column++) {
        POD_PUSH(scratch, &names, pod_send_column_names[column]);
        r->places[column] = pod_csv_column(header, pod_send_column_names[column]);
    }
    for (int i = 0, column; i < header->cells.count; i++) {
        if (!*header->cells.items[i])
            continue;
        const char *heading = header->cells.items[i];
        pod_status status = pod_choose(scratch, "column", heading, &names, &column, err);
        if (status != POD_OK && pod_closest(scratch, heading, &names))
            return status;
        if (status != POD_OK)
            POD_PUSH(r->arena, r->notes,
                     pod_format(r->arena, "%s: the column '%.100s' is not one that podsim reads",
                                r->table->name, heading));
        else if (r->places[column] != i)
            return pod_fail(err, POD_EINVAL, "two columns are named %s", names.items[column]);
    }
    for (pod_send_column column = 0; column < POD_SEND_COLUMNS; column++)
        if (is_required(column) && r->places[column] < 0)
            return pod_fail(err, POD_EINVAL, "the header has no column named %s",
                            names.items[column]);
    return POD_OK;
}

static const char *cell_of(const reader *r, pod_send_column column)
{
    return r->places[column] < 0 ? "" : r->row->cells.items[r->places[column]];
}

/* A spreadsheet writes a large number as 1E+06. Its 1.000 may be one or a thousand. */
static pod_status parse_whole(const char *text, int64_t least, int64_t most, int64_t *out,
                              pod_error *err)
{
    const char *point = strchr(text, '.');
    if (point && strcmp(point, ".000") == 0 && *text != '0' && point - text <= 3)
        return pod_fail(err, POD_EINVAL,
                        "'%s' could be read in two ways; write it without the point", text);
    double real;
    if (strpbrk(text, "eE") && !strpbrk(text, "xX") && pod_parse_real(text, &real, err) == POD_OK &&
        real == floor(real) && real >= (double)least && real <= fmin((double)most, 1e15)) {
        *out = (int64_t)real;
        return POD_OK;
    }
    return pod_parse_integer(text, least, most, out, err);
}

/* An empty cell leaves *out as it is. */
static pod_status read_number(const reader *r, pod_send_column column, int64_t least, int64_t most,
                              int64_t *out, pod_error *err)
{
    if (*cell_of(r, column) || is_required(column))
        POD_TRY_AT(parse_whole(cell_of(r, column), least, most, out, err), err, "%s",
                   pod_send_column_names[column]);
    return POD_OK;
}

static pod_status read_numbers(const reader *r, pod_send_row *row, pod_error *err)
{
    int last_device = r->network->device_count - 1, last_step = POD_TABLE_MOST_STEPS - 1;
    const struct {
        pod_send_column column;
        int *field;
        int least, most;
    } fields[] = {{POD_SEND_STAGE, &row->stage, 0, POD_TABLE_MOST_STAGES - 1},
                  {POD_SEND_CHANNEL, &row->channel, 0, POD_TABLE_MOST_CHANNELS - 1},
                  {POD_SEND_WAVE, &row->wave, 0, last_step},
                  {POD_SEND_STEP, &row->step, 0, last_step},
                  {POD_SEND_FROM, &row->from_device, 0, last_device},
                  {POD_SEND_TO, &row->to_device, 0, last_device},
                  {POD_SEND_ORIGIN, &row->origin, 0, last_device},
                  {POD_SEND_BLOCK, &row->block, 0, last_device},
                  {POD_SEND_REPEATS, &row->repeats, 1, POD_TABLE_MOST_STEPS}};
    for (int i = 0; i < POD_COUNT(fields); i++) {
        int64_t number = *fields[i].field;
        POD_TRY(read_number(r, fields[i].column, fields[i].least, fields[i].most, &number, err));
        *fields[i].field = (int)number;
    }
    if (row->step + row->repeats > POD_TABLE_MOST_STEPS)
        return pod_fail(err, POD_EINVAL, "its repeats run past the limit of %d steps",
                        POD_TABLE_MOST_STEPS);
    POD_TRY(
        read_number(r, POD_SEND_COUNT, 1, POD_TABLE_MOST_CHUNKS / row->repeats, &row->chunks, err));
    return read_number(r, POD_SEND_CHUNK, 0, POD_TABLE_MOST_CHUNKS - row->repeats * row->chunks,
                       &row->first_chunk, err);
}

static pod_status read_row(reader *r, const pod_csv_row *header, pod_error *err)
{
    if (r->table->rows.count == POD_TABLE_MOST_ROWS)
        return pod_fail(err, POD_EINVAL, "the file is above the limit of %d rows",
                        POD_TABLE_MOST_ROWS);
    for (int i = 0; i < header->cells.count; i++)
        if (!*header->cells.items[i] && *r->row->cells.items[i])
            return pod_fail(err, POD_EINVAL, "'%.100s' is in a column that has no name",
                            r->row->cells.items[i]);
    pod_send_row row = {.line = r->row->line,
                        .block = POD_NO_DEVICE,
                        .origin = POD_NO_DEVICE,
                        .repeats = 1,
                        .chunks = 1};
    POD_TRY(read_numbers(r, &row, err));
    const char *op = cell_of(r, POD_SEND_OP), *route = cell_of(r, POD_SEND_ROUTE);
    row.is_added = strcasecmp(op, "add") == 0;
    if (*op && !row.is_added && strcasecmp(op, "copy") != 0)
        return pod_fail(err, POD_EINVAL, "op: '%.100s' is neither copy nor add", op);
    if (*route)
        POD_TRY_AT(pod_route_parse(&r->speller, route, r->arena, r->table, &row, err), err,
                   "route");
    POD_PUSH(r->arena, &r->table->rows, row);
    return POD_OK;
}

pod_status pod_parse_schedule(pod_arena *arena, const pod_network *network, const char *name,
                              const char *text, pod_send_table *out, pod_strings *notes,
                              pod_error *err)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_csv csv;
    POD_TRY(pod_csv_parse(scratch, name, text, pod_send_column_names[POD_SEND_STEP], &csv, err));
    *out = (pod_send_table){.name = name};
    reader r = {.arena = arena,
                .network = network,
                .speller = pod_route_speller_make(scratch, network),
                .table = out,
                .notes = notes};
    POD_TRY_AT(read_header(&r, scratch, &csv.header, err), err, "%s:%d", name, csv.header.line);
    for (int i = 0; i < csv.rows.count; i++) {
        r.row = &csv.rows.items[i];
        POD_TRY_AT(read_row(&r, &csv.header, err), err, "%s:%d", name, r.row->line);
    }
    pod_arena_destroy(scratch);
    return POD_OK;
}

pod_status pod_read_schedule(pod_invocation *inv, const pod_send_table **out, pod_error *err)
{
    const char *path = pod_option_value(inv->request, POD_OPT_SCHEDULE);
    *out = NULL;
    if (!path)
        return POD_OK;
    char *text = NULL;
    POD_TRY(pod_from_root(
        inv,
        pod_is_root(inv) ? pod_read_text(inv->arena, path, MOST_FILE_BYTES, &text, err) : POD_OK,
        NULL, 0, err));
    pod_send_table *table = POD_NEW(inv->arena, pod_send_table, 1);
    *out = table;
    return pod_parse_schedule(inv->arena, inv->topology->network, path,
                              pod_text_from_root(inv, text), table, &inv->notes, err);
}
