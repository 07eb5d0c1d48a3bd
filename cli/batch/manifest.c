#include "cli/batch/manifest.h"

#include "cli/terminal.h"

#define NAME "manifest.jsonl"
#define SECOND_NAME "gpuspectrogram-manifest.jsonl"

/* Each byte of a name that is not UTF-8 is written as a lone surrogate, as in Python, whose open ()
 * then finds the file. json-c passes such bytes through, but takes no lone surrogates. */
#define SURROGATE "\\udc"

static const SpecFileKind manifest_kind = {
    "a batch's manifest", "^\\{ ?\"output\": \"[^\n]*\\.npy\", \"source\": \"", 2 * PATH_MAX};

GHashTable *
spec_manifest_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
}

static char *
escape_bytes (const char *text)
{
  GString *line = g_string_new (NULL);
  for (const char *end = NULL; !g_utf8_validate (text, -1, &end); text = end + 1)
    g_string_append_printf (line, "%.*s" SURROGATE "%02x", (int) (end - text), text, (guchar) *end);
  return g_string_free (g_string_append (line, text), FALSE);
}

static json_object *
parse_line (const char *line)
{
  g_autoptr (GString) text = g_string_new (NULL);
  for (const char *c = line; *c; c++) {
    if (*c == '\\' && g_str_has_prefix (c, SURROGATE) && c[4] && c[5]) {
      g_string_append_c (
          text, (char) (16 * g_ascii_xdigit_value (c[4]) + g_ascii_xdigit_value (c[5])));
      c += 5;
      continue;
    }
    if (*c == '\\' && c[1])
      g_string_append_c (text, *c++);
    g_string_append_c (text, *c);
  }
  return json_tokener_parse (text->str);
}

char *
spec_manifest_make_line (const SpecBatchOutput *output)
{
  if (output->outcome == SPEC_OUTCOME_FAILED)
    return NULL;
  g_autoptr (json_object) line = json_object_new_object ();
  json_object_object_add (line, "output", json_object_new_string (output->name));
  json_object_object_add (line, "source", json_object_new_string (output->source->path));
  spec_json_set_integer (line, "frames", (gint64) output->frames);
  spec_json_set_number (line, "seconds", output->seconds);
  spec_json_set_boolean (line, "complete", output->complete);
  spec_json_set_texts (line, "warnings", output->warnings);
  spec_json_set_text (line, "settings_hash", output->batch->settings_hash);
  return escape_bytes (spec_json_to_line (line));
}

void
spec_manifest_add (GHashTable *lines, const SpecBatchOutput *output, char *line)
{
  /* A failed output that belongs to another input or another batch keeps its line. */
  if (line ||
      !(g_error_matches (output->error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY) ||
          g_hash_table_contains (lines, output->name)))
    g_hash_table_replace (lines, g_strdup (output->name), line);
}

static gboolean
claim_file (const char *folder, SpecOutputFile *file, GError **error)
{
  g_autofree char *path = g_build_filename (folder, NAME, NULL);
  spec_output_file_init (file, path, SPEC_OUTPUT_SHARED);
  if (!spec_output_file_check (file, &manifest_kind, NULL)) {
    spec_say ("The output folder has a " NAME " of its own, so the batch writes " SECOND_NAME ".");
    g_autofree char *second = g_build_filename (folder, SECOND_NAME, NULL);
    spec_output_file_clear (file);
    spec_output_file_init (file, second, SPEC_OUTPUT_SHARED);
  }
  return spec_output_file_claim (file, &manifest_kind, error);
}

static gboolean
add_other_lines (GHashTable *lines, const char *folder, const char *path, GError **error)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, error))
    return FALSE;
  char *rest = text;
  for (const char *line; (line = strsep (&rest, "\n"));) {
    g_autoptr (json_object) entry = parse_line (line);
    const char *name = spec_json_get_text (entry, "output");
    if (!name || g_hash_table_contains (lines, name))
      continue;
    g_autofree char *array = g_build_filename (folder, name, NULL);
    if (g_file_test (array, G_FILE_TEST_EXISTS))
      g_hash_table_insert (lines, g_strdup (name), g_strdup (line));
  }
  return TRUE;
}

gboolean
spec_manifest_save (GHashTable *lines, const char *folder, GError **error)
{
  g_auto (SpecOutputFile) file = {0};
  if (!claim_file (folder, &file, error) ||
      (file.found.st_size > 0 && !add_other_lines (lines, folder, file.path, error)))
    return FALSE;

  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (lines), (GCompareFunc) strcmp);
  g_autoptr (GString) text = g_string_new (NULL);
  for (const GList *name = names; name; name = name->next) {
    const char *line = g_hash_table_lookup (lines, name->data);
    if (line)
      g_string_append_c (g_string_append (text, line), '\n');
  }
  if (text->len == 0 && !file.found.st_mode)
    return TRUE;
  return spec_output_file_write (&file, text->str, text->len, &(guint64){0}, error) &&
      spec_output_file_flush (&file, error) && spec_output_file_publish (&file, error);
}
