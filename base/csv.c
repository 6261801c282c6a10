/* libcsv splits the text into cells. This file finds the header and keeps the limits. */
#include "base/csv.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>

enum { MOST_TITLE_LINES = 100, BUFFER_STEP_BYTES = 64 << 10 };
/* The first is a spreadsheet's own limit. The second counts the cells that short rows lack too. */
enum { MOST_COLUMNS = 1 << 14, MOST_CELLS = 1 << 22 };

typedef struct reader {
    pod_arena *arena;
    struct csv_parser *parser;
    const char *at;
    int line;
    pod_csv_row row; /* the one being read */
    bool row_has_ended;
} reader;

static void free_parser(void *parser)
{
    if (((struct csv_parser *)parser)->free_func)
        csv_free(parser);
}

static void start_parser(struct csv_parser *parser, char separator)
{
    free_parser(parser);
    csv_init(parser, 0);
    csv_set_delim(parser, separator);
    csv_set_blk_size(parser, BUFFER_STEP_BYTES);
}

static void end_cell(void *text, size_t length, void *context)
{
    reader *r = context;
    POD_PUSH(r->arena, &r->row.cells, pod_trim(r->arena, text, length));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((reader *)context)->row_has_ended = true;
}

/* The parser takes one byte at a time, so that the lines can be counted. It is strict only in a
 * quoted cell, where a stray quote could swallow the rows that follow. */
static pod_status read_row(reader *r, pod_error *err)
{
    r->row = (pod_csv_row){.line = r->line};
    for (r->row_has_ended = false; *r->at && !r->row_has_ended; r->at++) {
        csv_set_opts(r->parser, CSV_REPALL_NL | (r->parser->quoted ? CSV_STRICT : 0));
        if (csv_parse(r->parser, r->at, 1, end_cell, end_row, r) != 1)
            break;
        if (r->row.cells.count > MOST_COLUMNS)
            return pod_fail(err, POD_EINVAL, "this row is above the limit of %d cells",
                            MOST_COLUMNS);
        r->line += *r->at == '\n';
    }
    if (csv_error(r->parser) == CSV_ENOMEM)
        pod_arena_exhaust(r->arena);
    if (!r->row_has_ended)
        return pod_fail(err, POD_EINVAL,
                        "a double quote is not closed where its cell ends; write one inside a "
                        "cell as \"\"");
    return POD_OK;
}

static void skip_line(reader *r)
{
    r->at += strcspn(r->at, "\n") + 1;
    r->line++;
}

/* A spreadsheet's #REF!, or a name such as #1, begins a row like any other. */
static bool is_at_comment(const reader *r)
{
    return r->at[0] == '#' && r->at[1] == ' ';
}

static bool is_heading_of(const char *cell, const char *name)
{
    for (; *name; cell++, name++)
        if ((*cell == ' ' ? '_' : tolower((unsigned char)*cell)) != *name)
            return false;
    return !*cell;
}

int pod_csv_column(const pod_csv_row *header, const char *name)
{
    for (int i = 0; i < header->cells.count; i++)
        if (is_heading_of(header->cells.items[i], name))
            return i;
    return -1;
}

/* Tries each separator on each line, until one gives a cell of that name. */
static bool read_header(reader *r, const char *known_column)
{
    for (; *r->at && r->line <= MOST_TITLE_LINES; skip_line(r)) {
        for (const char *separator = ",;\t"; !is_at_comment(r) && *separator; separator++) {
            reader attempt = *r;
            start_parser(r->parser, *separator);
            if (read_row(&attempt, &(pod_error){0}) == POD_OK &&
                pod_csv_column(&attempt.row, known_column) >= 0) {
                *r = attempt;
                return true;
            }
        }
    }
    return false;
}

static int cells_in_use(const pod_csv_row *row)
{
    int count = row->cells.count;
    while (count > 0 && !*row->cells.items[count - 1])
        count--;
    return count;
}

/* A row is left out if it is empty, or is one cell that begins with #. */
static pod_status add_row(reader *r, pod_csv *table, pod_error *err)
{
    POD_TRY(read_row(r, err));
    int used = cells_in_use(&r->row), columns = table->header.cells.count;
    if (used == 0 || (used == 1 && *r->row.cells.items[0] == '#'))
        return POD_OK;
    if (used > columns)
        return pod_fail(err, POD_EINVAL,
                        "this row has %d cells and the header %d; put double quotes "
                        "round a cell that holds a '%c'",
                        used, columns, csv_get_delim(r->parser));
    if (table->rows.count == MOST_CELLS / columns)
        return pod_fail(err, POD_EINVAL, "the table is above the limit of %d cells", MOST_CELLS);
    while (r->row.cells.count < columns)
        POD_PUSH(r->arena, &r->row.cells, "");
    POD_PUSH(r->arena, &table->rows, r->row);
    return POD_OK;
}

/* Reads each line above the header as a row, as far as it is one. */
static void read_titles(reader r, const char *text, pod_csv *table)
{
    char separator = (char)csv_get_delim(r.parser);
    for (r.at = text, r.line = 1; r.line < table->header.line; skip_line(&r)) {
        reader attempt = r;
        start_parser(r.parser, separator);
        if (read_row(&attempt, &(pod_error){0}) == POD_OK)
            POD_PUSH(r.arena, &table->titles, attempt.row);
    }
    start_parser(r.parser, separator);
}

pod_status pod_csv_parse(pod_arena *arena, const char *name, const char *text,
                         const char *known_column, pod_csv *out, pod_error *err)
{
    reader r = {.arena = arena,
                .parser = pod_arena_resource(arena, sizeof *r.parser, free_parser),
                .at = text,
                .line = 1};
    if (!read_header(&r, known_column))
        return pod_fail(err, POD_EINVAL, "%s has no header line with a column named %s", name,
                        known_column);
    *out = (pod_csv){.header = r.row};
    read_titles(r, text, out);
    while (*r.at) {
        if (is_at_comment(&r))
            skip_line(&r);
        else
            POD_TRY_AT(add_row(&r, out, err), err, "%s:%d", name, r.row.line);
    }
    return POD_OK;
}
