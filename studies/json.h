/* Short ways to build and read json-c objects. A NULL key appends to an array. */
#ifndef POD_STUDIES_JSON_H
#define POD_STUDIES_JSON_H

#include "base/text.h"

#include <json.h>
#include <stdbool.h>

/* The parent takes `child`, which is also given back. */
json_object *pod_json_put(json_object *parent, const char *key, json_object *child);
json_object *pod_json_put_object(json_object *parent, const char *key);
json_object *pod_json_put_array(json_object *parent, const char *key);
void pod_json_put_text(json_object *parent, const char *key, const char *text);
void pod_json_put_texts(json_object *parent, const char *key, const pod_strings *texts);
void pod_json_put_integer(json_object *parent, const char *key, int64_t number);
void pod_json_put_bool(json_object *parent, const char *key, bool truth);
/* In the fewest digits that read back the same; null if it is not finite. */
void pod_json_put_real(json_object *parent, const char *key, double number);

/* `path` is keys and indices joined by dots. What is missing reads as NULL, 0 or "". */
json_object *pod_json_at(json_object *root, const char *path);
double pod_json_real(json_object *root, const char *path);
const char *pod_json_text(json_object *root, const char *path);
int pod_json_count(json_object *array);
pod_strings pod_json_texts(pod_arena *arena, json_object *root, const char *path);

/* The text lives as long as the object. */
const char *pod_json_format(json_object *object);

#endif
