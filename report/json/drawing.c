#include "report/json/drawing.h"

#include "base/units.h"

#include <math.h>
#include <string.h>

enum { PAGE_COLUMNS = 96, MOST_ACROSS = 24, MOST_DOWN = 16, GAP = 3 };
/* Planes of up to so many chips down are drawn in two rows, and taller ones in one. */
enum { MOST_DOWN_IN_TWO_ROWS = 8 };

typedef struct drawing {
    pod_arena *arena;
    const pod_network *network;
    const pod_network *healthy; /* the same pod without its faults */
    int across, down;           /* chips shown along x and y */
} drawing;

static int chip_at(const drawing *d, int x, int y, int z)
{
    return pod_torus_chip(&d->network->torus, (pod_vector){{x, y, z}});
}

/* `plain` for a sound link, a blank for none, X for a dead one and ~ for a slow one. */
static char link_mark(const drawing *d, int chip, int direction, char plain)
{
    int link = pod_link_id(d->network, chip, direction);
    double now = d->network->links[link].ps_per_byte, sound = d->healthy->links[link].ps_per_byte;
    return (char)(sound == 0 ? ' ' : now == 0 ? 'X' : now > sound ? '~' : plain);
}

static char chip_mark(const drawing *d, int chip)
{
    double speed = d->network->chip_speed[chip];
    char up = link_mark(d, chip, 2 * POD_AXIS_Z, 'o');
    return (char)(speed == 0 ? '#' : speed < 1 ? 's' : up == 'X' || up == '~' ? '!' : 'o');
}

static int plane_width(const drawing *d)
{
    return 3 * d->across;
}

/* Row 0 is the title. Chips stand on the even rows from 2, and links along y between them. */
static void draw_row(const drawing *d, int z, int row, char *line)
{
    const int *shape = d->network->torus.spec.shape;
    int y = (row - 2) / 2;
    if (row == 0 && shape[2] > 1) {
        const char *title = pod_format(d->arena, "z=%d", z);
        for (int i = 0; title[i] && i < plane_width(d) + GAP - 1; i++)
            line[i] = title[i];
    }
    for (int x = 0; row > 0 && x < d->across; x++) {
        int chip = chip_at(d, x, y, z);
        char *cell = &line[3 * x + 1];
        if (row == 1) {
            *cell = link_mark(d, chip_at(d, x, 0, z), 2 * POD_AXIS_Y + 1, '^');
        } else if (row % 2) {
            *cell = link_mark(d, chip, 2 * POD_AXIS_Y, y + 1 == shape[1] ? 'v' : '|');
        } else {
            cell[-1] = link_mark(d, chip, 2 * POD_AXIS_X + 1, x == 0 ? '<' : '-');
            cell[0] = chip_mark(d, chip);
            cell[1] = link_mark(d, chip, 2 * POD_AXIS_X, x + 1 == shape[0] ? '>' : '-');
        }
    }
}

static void draw_planes(const drawing *d, const int *planes, int count, pod_strings *lines)
{
    size_t width = (size_t)count * (plane_width(d) + GAP);
    for (int row = 0; row < 2 * d->down + 2; row++) {
        char *line = memset(POD_NEW(d->arena, char, width + 1), ' ', width);
        for (int i = 0; i < count; i++)
            draw_row(d, planes[i], row, line + i * (plane_width(d) + GAP));
        for (size_t end = width; end > 0 && line[end - 1] == ' '; end--)
            line[end - 1] = '\0';
        if (*line)
            POD_PUSH(d->arena, lines, line);
    }
    POD_PUSH(d->arena, lines, "");
}

static bool has_fault(const drawing *d, int z)
{
    for (int chip = z; chip < d->network->torus.chip_count; chip += d->network->torus.spec.shape[2])
        for (int direction = 0; direction < POD_DIRECTIONS; direction++)
            if (strchr("X~", link_mark(d, chip, direction, '-')))
                return true;
    return false;
}

static void add_legend(const drawing *d, int planes_shown, pod_strings *lines)
{
    const pod_torus *torus = &d->network->torus;
    const int *shape = torus->spec.shape;
    bool wraps = torus->spec.wrap[0] || torus->spec.wrap[1];
    POD_PUSH(d->arena, lines,
             pod_format(d->arena, "x runs right and y down%s%s%s.",
                        wraps ? "; < > ^ v wrap around" : "",
                        shape[2] > 1 ? "; each chip also links to the next plane" : "",
                        torus->spec.wrap[2] ? ", and the last plane to the first" : ""));
    if (torus->spec.twist)
        POD_PUSH(
            d->arena, lines,
            pod_format(
                d->arena,
                "Twisted: the wraparound of a short axis also moves %d chips along each long one.",
                torus->twist_hops));
    if (d->network->has_faults)
        POD_PUSH(d->arena, lines,
                 pod_format(d->arena, "X dead link, ~ slow link, # dead chip, s slow chip%s.",
                            shape[2] > 1 ? ", ! its link to the next plane is dead or slow" : ""));
    if (d->across < shape[0] || d->down < shape[1] || planes_shown < shape[2] ||
        torus->spec.count > 1)
        POD_PUSH(d->arena, lines,
                 pod_format(d->arena, "Shown: %dx%d chips of %d plane%s%s.", d->across, d->down,
                            planes_shown, planes_shown > 1 ? "s" : "",
                            torus->spec.count > 1 ? " of slice 0" : ""));
}

/* A graph has no picture in text, so its links are counted, level by level. */
static pod_strings list_levels(pod_arena *arena, const pod_wiring *wiring)
{
    pod_strings lines = {0};
    for (int axis = 0; axis < POD_AXES; axis++) {
        int count = 0;
        double least = INFINITY, most = 0;
        for (int c = 0; c < wiring->cables.count; c++) {
            const pod_cable *cable = &wiring->cables.items[c];
            if (cable->axis != axis)
                continue;
            count++;
            least = fmin(least, cable->gbytes_per_s);
            most = fmax(most, cable->gbytes_per_s);
        }
        if (count > 0)
            POD_PUSH(arena, &lines,
                     pod_format(arena, "%s: %d %s, on %d link%s of %g%s GB/s each way",
                                pod_axis_names[axis], wiring->locality.shape[axis],
                                wiring->locality.nouns[axis], count, count == 1 ? "" : "s", least,
                                most > least ? pod_format(arena, " to %g", most) : ""));
    }
    POD_PUSH(arena, &lines, "--csv lists the links, and --report draws them.");
    return lines;
}

pod_strings pod_draw_slice(pod_arena *arena, const pod_network *network)
{
    if (pod_is_graph(network))
        return list_levels(arena, network->wiring);
    const int *shape = network->torus.spec.shape;
    drawing d = {arena, network, pod_without_faults(arena, network),
                 (int)pod_min(shape[0], MOST_ACROSS), (int)pod_min(shape[1], MOST_DOWN)};
    int abreast = (PAGE_COLUMNS + GAP) / (plane_width(&d) + GAP);
    int room = (int)pod_min(shape[2], abreast * (d.down > MOST_DOWN_IN_TWO_ROWS ? 1 : 2));
    int *planes = POD_NEW(arena, int, room), count = 0, sound_room = room;
    for (int z = 0; z < shape[2]; z++)
        sound_room -= has_fault(&d, z);
    for (int z = 0; z < shape[2] && count < room; z++)
        if (has_fault(&d, z) || sound_room-- > 0)
            planes[count++] = z;

    pod_strings lines = {0};
    for (int first = 0; first < count; first += abreast)
        draw_planes(&d, planes + first, (int)pod_min(abreast, count - first), &lines);
    add_legend(&d, count, &lines);
    return lines;
}
