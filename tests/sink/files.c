#include "tests/sink/files.h"

#include <glib/gstdio.h>
#include <gst/check/gstcheck.h>

#include "io/json.h"

#define HEADER_BYTES 128

void
enter_folder (void)
{
  g_autofree char *folder = g_dir_make_tmp ("spectrogramsink-XXXXXX", NULL);
  fail_unless (folder && g_chdir (folder) == 0);
}

void
leave_folder (void)
{
  g_autofree char *folder = g_get_current_dir ();
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name (listing));)
    fail_unless (name[0] != '.' && g_remove (name) == 0, "%s was left behind", name);
  fail_unless (g_chdir ("/") == 0 && g_rmdir (folder) == 0);
}

void
expect_array (const char *path, const char *shape, gsize floats)
{
  expect_array_from (path, shape, 0, floats);
}

void
expect_array_from (const char *path, const char *shape, gsize start, gsize floats)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  fail_unless (g_file_get_contents (path, &bytes, &size, NULL));
  fail_unless_equals_uint64 (size, HEADER_BYTES + floats * sizeof (float));
  g_autofree char *header = g_strndup (bytes + 10, HEADER_BYTES - 10);
  fail_unless (strstr (header, shape), "%s lacks %s", header, shape);
  const float *values = (const float *) (bytes + HEADER_BYTES);
  for (gsize i = 0; i < floats; i++)
    g_assert_cmpfloat (values[i], ==, start + i);
}

static void
find_all (json_object *value, char **steps, json_object *found)
{
  const char *step = steps[0];
  json_object *member = NULL;
  if (!step) {
    json_object_array_add (found, json_object_get (value));
  } else if (!*step) {
    find_all (value, steps + 1, found);
  } else if (json_object_is_type (value, json_type_array)) {
    for (gsize i = 0; i < json_object_array_length (value); i++)
      if (*step == '*' || g_ascii_strtoull (step, NULL, 10) == i)
        find_all (json_object_array_get_idx (value, i), steps + 1, found);
  } else if (json_object_object_get_ex (value, step, &member)) {
    find_all (member, steps + 1, found);
  }
}

void
expect_json (const char *path, const char *query, const char *expected)
{
  g_autofree char *text = NULL;
  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  json_tokener *parser = json_tokener_new ();
  json_tokener_set_flags (parser, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
  g_autoptr (json_object) root = json_tokener_parse_ex (parser, text, -1);
  json_tokener_free (parser);
  fail_unless (root, "%s is not JSON", path);

  g_auto (GStrv) steps = g_strsplit_set (query, "$.[]'", -1);
  g_autoptr (json_object) found = json_object_new_array ();
  find_all (root, steps, found);
  fail_unless_equals_string (
      json_object_to_json_string_ext (found, JSON_C_TO_STRING_PLAIN), expected);
}
