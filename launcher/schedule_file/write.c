#include "base/file.h"
#include "launcher/schedule_file/columns.h"
#include "launcher/schedule_file/routes.h"
#include "launcher/schedule_file/schedule_file.h"

#include <csv.h>
#include <inttypes.h>

static int64_t field_of(const pod_send_row *row, pod_send_column column)
{
    const int64_t fields[POD_SEND_NOTE] = {
        [POD_SEND_STAGE] = row->stage,       [POD_SEND_CHANNEL] = row->channel,
        [POD_SEND_WAVE] = row->wave,         [POD_SEND_STEP] = row->step,
        [POD_SEND_FROM] = row->from_device,  [POD_SEND_TO] = row->to_device,
        [POD_SEND_ORIGIN] = row->origin,     [POD_SEND_BLOCK] = row->block,
        [POD_SEND_CHUNK] = row->first_chunk, [POD_SEND_COUNT] = row->chunks,
        [POD_SEND_REPEATS] = row->repeats,   [POD_SEND_OP] = row->is_added,
        [POD_SEND_ROUTE] = row->link_count};
    return fields[column];
}

/* A column is left out if every row has what its absence means. */
static bool is_needed(const pod_send_table *table, pod_send_column column)
{
    static const pod_send_row plain = {.step = -1,
                                       .from_device = POD_NO_DEVICE,
                                       .to_device = POD_NO_DEVICE,
                                       .block = POD_NO_DEVICE,
                                       .origin = POD_NO_DEVICE,
                                       .repeats = 1,
                                       .chunks = 1};
    for (int i = 0; i < table->rows.count; i++)
        if (field_of(&table->rows.items[i], column) != field_of(&plain, column))
            return true;
    return false;
}

/* A route begins with a digit or with "switch:", so no spreadsheet takes it for a formula. */
static void write_route(pod_arena *arena, const pod_route_speller *speller,
                        const pod_send_table *table, const pod_send_row *row, FILE *stream)
{
    if (row->link_count == 0)
        return;
    pod_arena *scratch = pod_arena_child(arena);
    const char *text =
        pod_route_format(scratch, speller, &table->links.items[row->first_link], row->link_count);
    if (strpbrk(text, ",;\"\t\r\n"))
        csv_fwrite(stream, text, strlen(text));
    else
        fputs(text, stream);
    pod_arena_destroy(scratch);
}

static void write_table(pod_arena *arena, const pod_network *network, const pod_send_table *table,
                        FILE *stream)
{
    pod_route_speller speller = pod_route_speller_make(arena, network);
    pod_send_column columns[POD_SEND_NOTE];
    int count = 0;
    for (pod_send_column column = 0; column < POD_SEND_NOTE; column++)
        if (is_needed(table, column))
            columns[count++] = column;
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%c", pod_send_column_names[columns[i]], i + 1 < count ? ',' : '\n');
    for (int r = 0; r < table->rows.count; r++) {
        const pod_send_row *row = &table->rows.items[r];
        for (int i = 0; i < count; i++) {
            if (columns[i] == POD_SEND_ROUTE)
                write_route(arena, &speller, table, row, stream);
            else if (columns[i] == POD_SEND_OP)
                fputs(row->is_added ? "add" : "copy", stream);
            else
                fprintf(stream, "%" PRId64, field_of(row, columns[i]));
            fputc(i + 1 < count ? ',' : '\n', stream);
        }
    }
}

pod_status pod_write_schedule(pod_arena *arena, const pod_network *network,
                              const pod_schedule *schedule, const char *path, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_send_table table;
    pod_new_file file;
    POD_TRY(pod_table_of_schedule(scratch, network, schedule, &table, err));
    POD_TRY(pod_new_file_open(scratch, path, &file, err));
    write_table(scratch, network, &table, file.stream);
    POD_TRY(pod_new_file_commit(&file, err));
    pod_arena_destroy(scratch);
    return POD_OK;
}
