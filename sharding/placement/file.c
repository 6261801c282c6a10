/* A placement file:
 *
 *   file   = ["version" "1"] device*
 *   device = [slice "/"] x separator y [separator z] [":" core]
 *
 * On a graph a chip's number may stand for its coordinates. The separator is "." or ",". White
 * space parts the devices, perhaps after commas, and "#" starts a comment. */
#include "sharding/placement/parts.h"

#include "base/units.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"

enum { ABSENT = -1, QUOTE_LIMIT = 40 };

typedef struct reader {
    const char *at;
    int line;
    const pod_hardware *hardware;
} reader;

static bool is_gap(const char *text)
{
    text += strspn(text, ",");
    return !*text || *text == '#' || isspace((unsigned char)*text);
}

/* Moves to the next word, if there is one. At the end, `line` stays that of the last word. */
static bool next_word(reader *r)
{
    for (int line = r->line; *r->at; r->at++) {
        if (*r->at == '#')
            r->at += strcspn(r->at, "\n") - 1;
        else if (*r->at == '\n')
            line++;
        else if (*r->at == ',' && is_gap(r->at))
            r->at += strspn(r->at, ",") - 1;
        else if (!is_gap(r->at)) {
            r->line = line;
            return true;
        }
    }
    return false;
}

/* How much of the text to show in an error: never part of a UTF-8 character. */
static int quoted_length(const char *text, int length)
{
    int quoted = (int)pod_min(length, QUOTE_LIMIT);
    while (quoted > 0 && ((unsigned char)text[quoted] & 0xc0) == 0x80)
        quoted--;
    return quoted;
}

/* Reads `prefix` and a number, or else nothing. A comma may have blanks after it. */
static int read_number(reader *r, const char *prefix)
{
    if (strncmp(r->at, prefix, strlen(prefix)) != 0)
        return ABSENT;
    const char *digits = r->at + strlen(prefix);
    if (*prefix == ',')
        digits += strspn(digits, BLANKS);
    if (!isdigit((unsigned char)*digits))
        return ABSENT;
    char *end;
    int64_t number = strtoll(digits, &end, 10);
    r->at = end;
    return (int)pod_min(number, INT_MAX);
}

/* Appends one coordinate to a device id. A coordinate with only one value may be left out. */
static pod_status add_coordinate(const char *name, int value, int length, int *device,
                                 pod_error *err)
{
    if (value == ABSENT && length > 1)
        return pod_fail(err, POD_EINVAL,
                        "its %s is missing, and can be 0 to %d; write [slice/]x.y.z[:core]", name,
                        length - 1);
    if (value >= length)
        return pod_fail(err, POD_EINVAL, "its %s is out of range; this pod has %s 0 to %d", name,
                        name, length - 1);
    *device = *device * length + (value == ABSENT ? 0 : value);
    return POD_OK;
}

static pod_status add_chip_number(const pod_hardware *hardware, pod_sides point, int *device,
                                  pod_error *err)
{
    POD_TRY(
        add_coordinate("chip", point.on[0], hardware->ici.network.wiring->end_count, device, err));
    return add_coordinate("core", point.on[POD_CORE_SIDE], hardware->chip.devices, device, err);
}

static pod_status read_device(reader *r, int *device, pod_error *err)
{
    int slice = ABSENT;
    pod_sides point = {{read_number(r, "")}};
    if (point.on[0] != ABSENT && *r->at == '/') {
        slice = point.on[0];
        point.on[0] = read_number(r, "/");
    }
    const char *separator = *r->at == ',' ? "," : ".";
    point.on[1] = read_number(r, separator);
    point.on[2] = read_number(r, separator);
    point.on[POD_CORE_SIDE] = read_number(r, ":");
    bool is_graph = r->hardware->ici.network.wiring != NULL;
    if (point.on[0] == ABSENT || (point.on[1] == ABSENT && !is_graph) || !is_gap(r->at)) {
        r->at += strcspn(r->at, BLANKS "\n#");
        return pod_fail(err, POD_EINVAL,
                        "write a device as %s, with white space "
                        "between devices and # before a comment",
                        is_graph ? "[slice/]chip[:core], such as 7"
                                 : "[slice/]x.y.z[:core], such as 1.0.2");
    }
    *device = 0;
    POD_TRY(add_coordinate("slice", slice, r->hardware->slice.count, device, err));
    if (point.on[1] == ABSENT)
        return add_chip_number(r->hardware, point, device, err);
    pod_sides box = pod_device_box(r->hardware);
    for (int side = 0; side < POD_SIDES; side++)
        POD_TRY(add_coordinate(pod_axis_names[side], point.on[side], box.on[side], device, err));
    return POD_OK;
}

static pod_status read_version(reader *r, pod_error *err)
{
    static const char keyword[] = "version";
    if (!next_word(r) || strncasecmp(r->at, keyword, strlen(keyword)) != 0)
        return POD_OK;
    r->at += strlen(keyword);
    r->at += strspn(r->at, BLANKS);
    if (read_number(r, "") != 1 || !is_gap(r->at))
        return pod_fail(err, POD_EINVAL, "this podsim reads only 'version 1' of placement files");
    return POD_OK;
}

/* `line_of` holds, by device, the line that listed it. */
static pod_status read_new_device(reader *r, int *line_of, int *device, pod_error *err)
{
    POD_TRY(read_device(r, device, err));
    if (line_of[*device])
        return pod_fail(err, POD_EINVAL, "it is already on line %d; list each device once",
                        line_of[*device]);
    line_of[*device] = r->line;
    return POD_OK;
}

const char *pod_device_name(pod_arena *arena, const pod_hardware *hardware, int device)
{
    pod_sides box = pod_device_box(hardware), at = pod_box_point(box, device);
    const char *chip =
        hardware->ici.network.wiring
            ? pod_format(arena, "%d", device % pod_box_volume(box) / hardware->chip.devices)
            : pod_format(arena, "%d.%d.%d", at.on[0], at.on[1], at.on[2]);
    return pod_format(
        arena, "%s%s%s",
        hardware->slice.count > 1 ? pod_format(arena, "%d/", device / pod_box_volume(box)) : "",
        chip, hardware->chip.devices > 1 ? pod_format(arena, ":%d", at.on[POD_CORE_SIDE]) : "");
}

static pod_status read_devices(pod_arena *arena, reader *r, int count, int *device_at,
                               pod_error *err)
{
    POD_TRY(read_version(r, err));
    int *line_of = POD_NEW(arena, int, count), listed = 0;
    for (; next_word(r); listed++) {
        if (listed == count)
            return pod_fail(err, POD_EINVAL,
                            "too many devices: the pod's %d are all listed; remove the rest",
                            count);
        const char *word = r->at;
        if (read_new_device(r, line_of, &device_at[listed], err) != POD_OK) {
            pod_error_locate(err, "device '%.*s'", quoted_length(word, (int)(r->at - word)), word);
            return POD_EINVAL;
        }
    }
    for (int device = 0; device < count; device++)
        if (!line_of[device])
            return pod_fail(err, POD_EINVAL,
                            "too few devices: %d of the pod's %d; add the rest, such as %s", listed,
                            count, pod_device_name(arena, r->hardware, device));
    return POD_OK;
}

pod_status pod_place_as_listed(pod_arena *arena, const pod_hardware *hardware, const char *name,
                               const char *text, pod_mesh *mesh, pod_error *err)
{
    POD_TRY(pod_check_mesh_size(hardware, mesh, err));
    reader r = {.at = text, .line = 1, .hardware = hardware};
    int *device_at = POD_NEW(arena, int, mesh->device_count);
    if (read_devices(arena, &r, mesh->device_count, device_at, err) != POD_OK) {
        pod_error_locate(err, "%s:%d", name, r.line);
        return POD_EINVAL;
    }
    mesh->device_at = device_at;
    return POD_OK;
}
