#include "tests/sink/files.h"

#include <glib/gstdio.h>
#include <gst/check/gstcheck.h>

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
  g_autofree char *bytes = NULL;
  gsize size = 0;
  fail_unless (g_file_get_contents (path, &bytes, &size, NULL));
  fail_unless_equals_uint64 (size, HEADER_BYTES + floats * sizeof (float));
  g_autofree char *header = g_strndup (bytes + 10, HEADER_BYTES - 10);
  fail_unless (strstr (header, shape), "%s lacks %s", header, shape);
  const float *values = (const float *) (bytes + HEADER_BYTES);
  for (gsize i = 0; i < floats; i++)
    g_assert_cmpfloat (values[i], ==, i);
}

void
expect_json (const char *path, const char *query, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (JsonParser) parser = json_parser_new ();
  json_parser_load_from_file (parser, path, &error);
  g_assert_no_error (error);
  g_autoptr (JsonNode) found = json_path_query (query, json_parser_get_root (parser), NULL);
  g_autofree char *text = json_to_string (found, FALSE);
  fail_unless_equals_string (text, expected);
}
