#include "cli/batch/signature.h"

#define CLIP_PREFIX "clip."
#define HASH_DIGITS 12

/* A pipe cannot be read again, so it counts with the hash of its numbers. */
static char *
hash_file (const SpecTable *table)
{
  g_autoptr (GMappedFile) file = g_file_test (table->path, G_FILE_TEST_IS_REGULAR)
      ? g_mapped_file_new (table->path, FALSE, NULL)
      : NULL;
  if (!file)
    return g_strdup (table->hash);
  g_autoptr (GBytes) contents = g_mapped_file_get_bytes (file);
  g_autofree char *hash = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, contents);
  return g_strconcat ("sha256:", hash, NULL);
}

/* The text holds no space. It is compared as text, so a double keeps all of its 17 digits, as in
 * the outputs that are there. */
static char *
value_to_text (const SpecSetting *setting, const SpecAllSettings *settings)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (setting->kind == SPEC_SETTING_DOUBLE)
    return g_strdup (
        g_ascii_dtostr (digits, sizeof digits, (gdouble) spec_setting_read (setting, settings)));
  g_autofree char *text = spec_setting_to_text (setting, settings);
  const SpecTable *table = setting->kind == SPEC_SETTING_TABLE
      ? G_STRUCT_MEMBER (SpecTable *const, settings, setting->offset)
      : NULL;
  return table && table->path ? hash_file (table)
                              : g_uri_escape_string (text ? text : "", NULL, FALSE);
}

static char *
sign_all (const SpecChoices *choices, gboolean has_clips)
{
  SpecAllSettings settings;
  spec_choices_resolve_all (choices, &settings);
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    const SpecSettingGroup group = spec_setting_group (i);
    if (group == SPEC_GROUP_RUNNING || (group == SPEC_GROUP_CLIP && !has_clips) ||
        g_str_equal (setting->name, CLIP_PREFIX "memory-limit"))
      continue;
    g_autofree char *value = value_to_text (setting, &settings);
    g_string_append_printf (text, "%s%s=%s", text->len ? " " : "", setting->name, value);
  }
  return g_string_free (text, FALSE);
}

static gdouble
get_number (GHashTable *values, const char *name)
{
  const char *text = g_hash_table_lookup (values, name);
  return text ? g_ascii_strtod (text, NULL) : 0;
}

/* Where 0 stands for `meaning`, spelling that out changes nothing. */
static void
fold_into_zero (GHashTable *values, const char *name, gdouble meaning)
{
  if (g_hash_table_contains (values, name) && get_number (values, name) == meaning)
    g_hash_table_insert (values, g_strdup (name), g_strdup ("0"));
}

/* Maps the name of each setting to its value as text. Returns NULL if the text is damaged. */
static GHashTable *
parse_signature (const char *signature)
{
  const gboolean has_clips = strstr (signature, " " CLIP_PREFIX "frames=") != NULL;
  g_autofree char *defaults = sign_all (&(SpecChoices){0}, has_clips);
  /* An output that does not record average-align was made in that way. */
  g_autofree char *pairs = g_strconcat (defaults, " average-align=inside ", signature, NULL);
  GHashTable *values = g_uri_parse_params (pairs, -1, " ", G_URI_PARAMS_NONE, NULL);
  if (!values)
    return NULL;
  g_hash_table_remove (values, "preset");
  if (get_number (values, "average-time") == 0)
    g_hash_table_remove (values, "average-align");
  if (g_str_equal (g_hash_table_lookup (values, "log"), "none"))
    g_hash_table_remove (values, "log-floor");
  if (get_number (values, "power-floor") == 0)
    g_hash_table_remove (values, "power-floor-mode");
  fold_into_zero (values, "max-frequency", get_number (values, "rate") / 2);
  fold_into_zero (values, CLIP_PREFIX "step", get_number (values, CLIP_PREFIX "frames"));
  return values;
}

char *
spec_signature_new (const SpecChoices *choices)
{
  return sign_all (choices, spec_choices_is_any_set (choices, SPEC_GROUP_CLIP));
}

char *
spec_signature_dup_hash (const char *signature)
{
  g_autoptr (GHashTable) values = parse_signature (signature);
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_SHA1);
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    const char *value = g_hash_table_lookup (values, spec_setting_table[i].name);
    if (value)
      g_checksum_update (sum, (const guchar *) value, (gssize) strlen (value) + 1);
  }
  return g_strndup (g_checksum_get_string (sum), HASH_DIGITS);
}

static gboolean
differs_in (gpointer name, gpointer value, gpointer other_values)
{
  return g_strcmp0 (value, g_hash_table_lookup (other_values, name)) != 0;
}

/* A setting that only `recorded` has is from a later release, and may have changed the numbers. */
gboolean
spec_signature_matches (const char *signature, const char *recorded)
{
  if (g_str_equal (recorded, signature))
    return TRUE;
  g_autoptr (GHashTable) now = parse_signature (signature);
  g_autoptr (GHashTable) then = parse_signature (recorded);
  return then && g_hash_table_size (now) == g_hash_table_size (then) &&
      !g_hash_table_find (now, differs_in, then);
}
