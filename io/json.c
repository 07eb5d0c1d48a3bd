#include "io/json.h"

#include <math.h>

#include "engine/plan/setting-table.h"

#define STYLE (JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

json_object *
spec_json_new_text (const char *text)
{
  if (!text)
    return NULL;
  g_autofree char *mended = g_utf8_validate (text, -1, NULL) ? NULL : g_utf8_make_valid (text, -1);
  return json_object_new_string (mended ? mended : text);
}

char *
spec_json_format_number (gdouble number)
{
  g_autofree char *digits = spec_format_double (number);
  return strpbrk (digits, ".e") ? g_steal_pointer (&digits) : g_strconcat (digits, ".0", NULL);
}

void
spec_json_set_text (json_object *object, const char *name, const char *text)
{
  json_object_object_add (object, name, spec_json_new_text (text));
}

void
spec_json_set_texts (json_object *object, const char *name, const GPtrArray *texts)
{
  json_object *array = json_object_new_array ();
  for (guint i = 0; i < texts->len; i++)
    json_object_array_add (array, spec_json_new_text (texts->pdata[i]));
  json_object_object_add (object, name, array);
}

void
spec_json_set_counts (json_object *object, const char *name, const GArray *counts)
{
  json_object_object_del (object, name);
  if (!counts || counts->len == 0)
    return;
  json_object *list = json_object_new_array ();
  for (guint i = 0; i < counts->len; i++)
    json_object_array_add (list, json_object_new_uint64 (g_array_index (counts, guint64, i)));
  json_object_object_add (object, name, list);
}

void
spec_json_set_integer (json_object *object, const char *name, gint64 number)
{
  json_object_object_add (object, name, json_object_new_int64 (number));
}

void
spec_json_set_boolean (json_object *object, const char *name, gboolean value)
{
  json_object_object_add (object, name, json_object_new_boolean (value));
}

void
spec_json_set_number (json_object *object, const char *name, gdouble number)
{
  g_autofree char *text = isfinite (number) ? spec_json_format_number (number) : NULL;
  json_object_object_add (object, name, text ? json_object_new_double_s (number, text) : NULL);
}

gboolean
spec_json_set_value (json_object *object, const char *name, const GValue *value)
{
  if (G_VALUE_HOLDS_INT (value))
    spec_json_set_integer (object, name, g_value_get_int (value));
  else if (G_VALUE_HOLDS_UINT64 (value))
    json_object_object_add (object, name, json_object_new_uint64 (g_value_get_uint64 (value)));
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    spec_json_set_boolean (object, name, g_value_get_boolean (value));
  else if (G_VALUE_HOLDS_DOUBLE (value) && isfinite (g_value_get_double (value)))
    spec_json_set_number (object, name, g_value_get_double (value));
  else if (G_VALUE_HOLDS_STRING (value))
    spec_json_set_text (object, name, g_value_get_string (value));
  else
    return FALSE;
  return TRUE;
}

json_object *
spec_json_find (json_object *object, const char *name, json_type type)
{
  json_object *member = json_object_object_get (object, name);
  return json_object_is_type (member, type) ? member : NULL;
}

const char *
spec_json_get_text (json_object *object, const char *name)
{
  return json_object_get_string (spec_json_find (object, name, json_type_string));
}

const char *
spec_json_to_line (json_object *value)
{
  return json_object_to_json_string_ext (value, STYLE);
}

const char *
spec_json_to_lines (json_object *value)
{
  return json_object_to_json_string_ext (value, STYLE | JSON_C_TO_STRING_PRETTY);
}
