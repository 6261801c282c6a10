/* Tables as spreadsheets save them. */
#ifndef POD_BASE_CSV_H
#define POD_BASE_CSV_H

#include "base/text.h"

typedef struct pod_csv_row {
    int line;          /* where it starts */
    pod_strings cells; /* as many as the header has, without the spaces around them */
} pod_csv_row;

typedef struct pod_csv {
    pod_csv_row header;
    POD_LIST(pod_csv_row) rows;
    POD_LIST(pod_csv_row) titles; /* the lines above the header, with any number of cells */
} pod_csv;

/* The header is the first line that has a cell named `known_column`, and shows whether commas,
 * semicolons or tabs part the cells. Empty rows are passed over, and so are comments: lines that
 * begin with "# ", and rows whose only cell begins with #. Each line of `text` ends in a line feed,
 * and `name` is for messages. */
pod_status pod_csv_parse(pod_arena *arena, const char *name, const char *text,
                         const char *known_column, pod_csv *out, pod_error *err);

/* -1 if there is none. Letter case does not count, and a space stands for an underscore. */
int pod_csv_column(const pod_csv_row *header, const char *name);

#endif
