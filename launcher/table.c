#include "launcher/table.h"

#include "base/encoding.h"
#include "base/units.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_QUANTITY = 13 };

void pod_table_row(pod_table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = pod_vformat(table->arena, format, args);
    va_end(args);
    POD_PUSH(table->arena, &table->rows, pod_split(table->arena, text, '\t'));
}

void pod_table_start_row(pod_table *table)
{
    POD_PUSH(table->arena, &table->rows, (pod_strings){0});
}

void pod_table_cell(pod_table *table, const char *text)
{
    POD_PUSH(table->arena, &table->rows.items[table->rows.count - 1], text);
}

void pod_table_note(pod_table *table, const char *text)
{
    while (table->notes.count < table->rows.count)
        POD_PUSH(table->arena, &table->notes, NULL);
    table->notes.items[table->rows.count - 1] = text;
}

static bool is_quantity(const char *cell)
{
    return !*cell || strcmp(cell, "-") == 0 ||
           (isdigit((unsigned char)cell[*cell == '$']) && strlen(cell) <= LONGEST_QUANTITY);
}

void pod_table_print(const pod_table *table, FILE *out)
{
    const pod_strings *rows = table->rows.items;
    int64_t columns = 0;
    for (int r = 0; r < table->rows.count; r++)
        columns = pod_max(columns, rows[r].count);
    int *widths = POD_NEW(table->arena, int, columns);
    bool *is_text = POD_NEW(table->arena, bool, columns);
    for (int r = 0; r < table->rows.count; r++) {
        for (int c = 0; c < rows[r].count; c++) {
            widths[c] = (int)pod_max(widths[c], (int64_t)strlen(rows[r].items[c]));
            is_text[c] |= (r > 0 || table->rows.count == 1) && !is_quantity(rows[r].items[c]);
        }
    }
    for (int r = 0; r < table->rows.count; r++) {
        int blanks = 0; /* printed only if something follows them */
        for (int c = 0; c < rows[r].count; c++) {
            const char *cell = rows[r].items[c];
            int spare = widths[c] - (int)strlen(cell);
            blanks += 2 + (is_text[c] ? 0 : spare);
            if (*cell) {
                fprintf(out, "%*s%s", blanks, "", cell);
                blanks = 0;
            }
            blanks += is_text[c] ? spare : 0;
        }
        fputc('\n', out);
        if (r < table->notes.count && table->notes.items[r])
            fprintf(out, "      %s\n", table->notes.items[r]);
    }
}

/* A spreadsheet would run such a cell, unless an apostrophe stands before it. */
static bool looks_like_formula(const char *cell)
{
    char *end;
    (void)strtod(cell, &end);
    return *end && strchr("=+-@\t\r", *cell);
}

static void print_csv_cell(pod_arena *arena, const char *text, FILE *out)
{
    char *cell = pod_format(arena, "%s%s", looks_like_formula(text) ? "'" : "", text);
    pod_mend_utf8(cell);
    if (!strpbrk(cell, ",\"\r\n")) {
        fputs(cell, out);
        return;
    }
    fputc('"', out);
    for (; *cell; cell++)
        fprintf(out, *cell == '"' ? "%c\"" : "%c", *cell);
    fputc('"', out);
}

void pod_table_print_csv(const pod_table *table, FILE *out)
{
    for (int r = 0; r < table->rows.count; r++) {
        const pod_strings *row = &table->rows.items[r];
        for (int c = 0; c < row->count; c++) {
            print_csv_cell(table->arena, row->items[c], out);
            fputc(c + 1 < row->count ? ',' : '\n', out);
        }
    }
}
