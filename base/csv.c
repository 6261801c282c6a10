#include "base/csv.h"

#include "base/file.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TITLE_LINES = 100, MOST_BYTES = 16 << 20 };
/* The first is a spreadsheet's own limit. The second counts the cells that short rows lack too. */
enum { MOST_COLUMNS = 1 << 14, MOST_CELLS = 1 << 22 };

typedef struct reader {
    pod_arena *arena;
    const char *at;
    int line;
    char separator;
    char *cell; /* scratch, as long as the file */
} reader;

static bool ends_cell(const reader *r)
{
    return !*r->at || *r->at == r->separator || *r->at == '\n';
}

/* quoted = '"' (any character but '"' | '""')* '"'.  Gives false if it is never closed. */
static bool read_quoted(reader *r, size_t *length)
{
    for (r->at++; *r->at; r->at++) {
        if (*r->at == '"' && *++r->at != '"')
            return true;
        r->line += *r->at == '\n';
        r->cell[(*length)++] = *r->at;
    }
    return false;
}

/* cell = quoted | plain text.  NULL if its quotes do not match. */
static const char *read_cell(reader *r)
{
    size_t length = 0;
    r->at += strspn(r->at, " ");
    if (*r->at == '"') {
        if (!read_quoted(r, &length))
            return NULL;
        r->at += strspn(r->at, r->separator == '\t' ? " " : " \t");
        if (!ends_cell(r))
            return NULL;
    }
    while (!ends_cell(r))
        r->cell[length++] = *r->at++;
    return pod_trim(r->arena, r->cell, length);
}

/* row = cell (separator cell)* "\n" */
static pod_status read_row(reader *r, pod_csv_row *out, pod_error *err)
{
    *out = (pod_csv_row){.line = r->line};
    do {
        const char *cell = read_cell(r);
        if (!cell)
            return pod_fail(err, POD_EINVAL,
                            "a double quote is not closed where its cell ends; write one inside a "
                            "cell as \"\"");
        if (out->cells.count == MOST_COLUMNS)
            return pod_fail(err, POD_EINVAL, "this row is above the limit of %d cells",
                            MOST_COLUMNS);
        POD_PUSH(r->arena, &out->cells, cell);
    } while (*r->at && *r->at++ != '\n');
    r->line++;
    return POD_OK;
}

static void skip_line(reader *r)
{
    r->at += strcspn(r->at, "\n");
    r->at += *r->at == '\n';
    r->line++;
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
static bool read_header(reader *r, const char *known_column, pod_csv_row *out)
{
    for (; *r->at && r->line <= MOST_TITLE_LINES; skip_line(r)) {
        for (const char *separator = ",;\t"; *r->at != '#' && *separator; separator++) {
            reader attempt = *r;
            attempt.separator = *separator;
            if (read_row(&attempt, out, &(pod_error){0}) == POD_OK &&
                pod_csv_column(out, known_column) >= 0) {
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

/* Unless it is empty. */
static pod_status add_row(reader *r, pod_csv *table, pod_error *err)
{
    pod_csv_row row;
    POD_TRY(read_row(r, &row, err));
    int used = cells_in_use(&row), columns = table->header.cells.count;
    if (used == 0)
        return POD_OK;
    if (used > columns)
        return pod_fail(err, POD_EINVAL,
                        "this row has %d cells and the header %d; put double quotes "
                        "round a cell that holds a '%c'",
                        used, columns, r->separator);
    if (table->rows.count == MOST_CELLS / columns)
        return pod_fail(err, POD_EINVAL, "the table is above the limit of %d cells", MOST_CELLS);
    while (row.cells.count < columns)
        POD_PUSH(r->arena, &row.cells, "");
    POD_PUSH(r->arena, &table->rows, row);
    return POD_OK;
}

pod_status pod_csv_read(pod_arena *arena, const char *path, const char *known_column, pod_csv *out,
                        pod_error *err)
{
    char *text;
    POD_TRY(pod_read_text(arena, path, MOST_BYTES, &text, err));
    *out = (pod_csv){0};
    reader r = {
        .arena = arena, .at = text, .line = 1, .cell = POD_NEW(arena, char, strlen(text) + 1)};
    if (!read_header(&r, known_column, &out->header))
        return pod_fail(err, POD_EINVAL, "%s has no header line with a column named %s", path,
                        known_column);
    while (*r.at) {
        int line = r.line;
        if (*r.at == '#' || *r.at == '\n')
            skip_line(&r);
        else
            POD_TRY_AT(add_row(&r, out, err), err, "%s:%d", path, line);
    }
    return POD_OK;
}
