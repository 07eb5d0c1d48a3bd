/* All JSON is read and written by json-c. These give it our conventions: any text is valid, and a
 * number has no more digits than it needs.
 *
 * Call none of json_object_equal (), json_object_get_type () and json_object_iter_next (): an
 * application may have loaded JSON-GLib, which has functions of the same names. */
#pragma once

#include <glib-object.h>
#include <json-c/json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (json_object, json_object_put)

/* Bytes that are not UTF-8 become the replacement character, and NULL becomes null. */
json_object *spec_json_new_text (const char *text);

/* Spells a finite number so that it reads back exactly, and not as an integer. */
char *spec_json_format_number (gdouble number);

void spec_json_set_text (json_object *object, const char *name, const char *text);
void spec_json_set_texts (json_object *object, const char *name, const GPtrArray *texts);
void spec_json_set_integer (json_object *object, const char *name, gint64 number);
void spec_json_set_boolean (json_object *object, const char *name, gboolean value);

/* Takes guint64 numbers. Without any, or with NULL, the member is removed. */
void spec_json_set_counts (json_object *object, const char *name, const GArray *counts);

/* A number that is not finite becomes null. */
void spec_json_set_number (json_object *object, const char *name, gdouble number);

/* Sets nothing, and returns FALSE, for a value that JSON has no form for. */
gboolean spec_json_set_value (json_object *object, const char *name, const GValue *value);

/* NULL unless `object`, which may be any value or NULL, has such a member of that type. */
json_object *spec_json_find (json_object *object, const char *name, json_type type);
const char *spec_json_get_text (json_object *object, const char *name);

/* The text, on one line or indented. It belongs to `value`, until the next call. */
const char *spec_json_to_line (json_object *value);
const char *spec_json_to_lines (json_object *value);
