#pragma once

#include <json-glib/json-glib.h>

/* json_to_string (), but valid JSON with every release of JSON-GLib. */
char *spec_json_to_text (JsonObject *object, gboolean pretty);

/* Appends `text` in quotes. Bytes that are not UTF-8 become the replacement character. */
void spec_json_append_string (GString *json, const char *text);
void spec_json_append_strings (GString *json, const GPtrArray *texts);

/* Appends `number` exactly, and as a fraction, or null if it is not finite. */
void spec_json_append_number (GString *json, gdouble number);
