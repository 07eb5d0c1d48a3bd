#include "io/tables/tables.h"

#include <errno.h>
#include <stdio.h>

#define MOST_CALIBRATION_MEGABYTES 16
#define MOST_ARRAY_MEGABYTES 257

/* The file may be a pipe. */
static GBytes *
read_small_file (const char *path, guint most_megabytes, GError **error)
{
  FILE *file = fopen (path, "rbe");
  if (!file) {
    spec_refuse_settings (error, "It cannot be opened: %s.", g_strerror (errno));
    return NULL;
  }

  const gsize most = (gsize) most_megabytes << 20;
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  guint8 block[16384];
  for (gsize size; bytes->len <= most && (size = fread (block, 1, sizeof block, file)) > 0;)
    g_byte_array_append (bytes, block, size);
  const int fault = ferror (file) ? errno : 0;
  (void) fclose (file);

  if (fault)
    spec_refuse_settings (error, "It cannot be read: %s.", g_strerror (fault));
  else if (bytes->len > most)
    spec_refuse_settings (error, "It is larger than %u MB.", most_megabytes);
  else if (bytes->len == 0)
    spec_refuse_settings (error, "It is empty.");
  else
    return g_byte_array_free_to_bytes (g_steal_pointer (&bytes));
  return NULL;
}

static SpecTable *
read_table (guint index, const char *text)
{
  char *end = NULL;
  const gdouble number = g_ascii_strtod (text, &end);
  if (spec_setting_group (index) == SPEC_GROUP_CLIP && *end == '\0')
    return spec_table_new (1, 1, &number, NULL);

  g_autoptr (GError) error = NULL;
  const gboolean is_curve = g_str_equal (spec_setting_name (index), "calibration");
  g_autoptr (GBytes) contents =
      read_small_file (text, is_curve ? MOST_CALIBRATION_MEGABYTES : MOST_ARRAY_MEGABYTES, &error);
  SpecTable *table = NULL;
  if (contents)
    table =
        (is_curve ? spec_calibration_parse_table : spec_npy_parse_table) (contents, text, &error);
  return error ? spec_table_new_unreadable (text, error->message) : table;
}

gboolean
spec_choices_read (SpecChoices *choices, guint index, const char *text, GError **error)
{
  if (!spec_setting_is_table (index))
    return spec_choices_set_text (choices, index, text, error);
  g_autoptr (SpecTable) table = text && *text ? read_table (index, text) : NULL;
  spec_choices_set_table (choices, index, table);
  return TRUE;
}
