#include "launcher/calibration/hlo_line.h"

#include "topologies/load.h"

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define LISTED "replica_groups={{"
#define IOTA "replica_groups=["
enum { MOST_DEVICES = 2 * POD_MAX_CHIPS };

typedef POD_LIST(double) numbers;

/* Reads "8,4096", and moves past it. */
static numbers read_numbers(pod_arena *arena, const char **at)
{
    numbers found = {0};
    while (isdigit((unsigned char)**at)) {
        char *end;
        POD_PUSH(arena, &found, (double)strtoull(*at, &end, 10));
        *at = end + (*end == ',');
    }
    return found;
}

static double product_from(numbers factors, int first)
{
    double product = 1;
    for (int i = 0; i < factors.count; i++)
        product *= i >= first ? factors.items[i] : 1;
    return product;
}

static bool skip(const char **at, const char *prefix)
{
    bool is_there = strncmp(*at, prefix, strlen(prefix)) == 0;
    *at += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* The first number in a type's name is its width, as in bf16 and f8e4m3fn. Only pred has none. */
static double element_bytes(const char *name, const char *end)
{
    while (name < end && !isdigit((unsigned char)*name))
        name++;
    return name < end ? (double)strtoull(name, NULL, 10) / 8 : 1;
}

/* Gives the length of the type, which ends at the first space outside a tuple. */
static ptrdiff_t read_result(pod_arena *arena, const char *text, pod_hlo_line *line)
{
    const char *at = text, *word = text;
    for (int depth = 0; *at && (*at != ' ' || depth > 0);) {
        const char *mark = at++;
        depth += (*mark == '(') - (*mark == ')');
        if (*mark == '[') {
            const char *inside = at;
            numbers lengths = read_numbers(arena, &inside);
            double elements = product_from(lengths, 0);
            line->result_bytes += elements * element_bytes(word, mark);
            if (lengths.count > 0 && elements > line->rows * line->columns) {
                line->columns = lengths.items[lengths.count - 1];
                line->rows = elements / line->columns;
            }
        }
        if (!isalnum((unsigned char)*mark))
            word = at;
    }
    return at - text;
}

static void set_groups(pod_hlo_line *line, double count, double size, double stride)
{
    if (!(count >= 1 && size >= 1 && count * size <= MOST_DEVICES))
        return;
    line->group_count = (int)count;
    line->group_size = (int)size;
    bool is_even = stride >= 1 && stride <= count && line->group_count % (int)stride == 0;
    line->group_stride = is_even ? (int)stride : 1;
}

/* "0,2},{1,3}}". A list that is cut short says nothing. */
static void read_listed_groups(pod_arena *arena, const char *at, pod_hlo_line *line)
{
    numbers first = read_numbers(arena, &at);
    double count = 1;
    for (; skip(&at, "},{"); count++)
        read_numbers(arena, &at);
    if (first.count > 1 && skip(&at, "}}"))
        set_groups(line, count, first.count, first.items[1] - first.items[0]);
}

/* "4,2]<=[2,4]T(1,0)": the ids in an array of the second shape, transposed, and cut into groups. */
static void read_iota_groups(pod_arena *arena, const char *at, pod_hlo_line *line)
{
    numbers groups = read_numbers(arena, &at);
    if (groups.count != 2 || !skip(&at, "]<=["))
        return;
    numbers lengths = read_numbers(arena, &at);
    numbers order = skip(&at, "]T(") ? read_numbers(arena, &at) : (numbers){0};
    double stride = 1;
    if (order.count > 0 && order.items[order.count - 1] < lengths.count)
        stride = product_from(lengths, (int)order.items[order.count - 1] + 1);
    set_groups(line, groups.items[0], groups.items[1], stride);
}

pod_hlo_line pod_read_hlo_line(pod_arena *arena, const char *text)
{
    pod_hlo_line line = {.opcode = ""};
    const char *at = strstr(text, " = ");
    if (!at)
        return line;
    at += strlen(" = ");
    at += read_result(arena, at, &line);
    line.opcode = pod_trim(arena, at, strcspn(at, "("));
    const char *listed = strstr(at, LISTED), *iota = strstr(at, IOTA);
    if (listed)
        read_listed_groups(arena, listed + strlen(LISTED), &line);
    else if (iota)
        read_iota_groups(arena, iota + strlen(IOTA), &line);
    return line;
}
