#include "cli/batch/signature.h"

#include "engine/plan/settings.h"

#define CLIP_PREFIX "clip."

/* Both tables map a setting's name to its value as text. */
struct SpecSignature {
  char *text;
  GHashTable *values;
  GHashTable *defaults;
};

static char *
hash_file (const char *path)
{
  g_autoptr (GMappedFile) file =
      g_file_test (path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new (path, FALSE, NULL) : NULL;
  if (!file)
    return NULL;
  g_autoptr (GBytes) contents = g_mapped_file_get_bytes (file);
  g_autofree char *hash = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, contents);
  return g_strconcat ("sha256:", hash, NULL);
}

/* The text holds no space. */
static char *
value_to_text (const GValue *value)
{
  if (!G_VALUE_HOLDS_STRING (value))
    return gst_value_serialize (value);
  const char *text = g_value_get_string (value) ? g_value_get_string (value) : "";
  char *hash = hash_file (text);
  return hash ? hash : g_uri_escape_string (text, NULL, FALSE);
}

static void
sign_property (GString *text, GstElement *element, const char *prefix, const char *name)
{
  g_auto (GValue) value = G_VALUE_INIT;
  g_object_get_property (G_OBJECT (element), name, &value);
  g_autofree char *word = value_to_text (&value);
  g_string_append_printf (text, "%s%s%s=%s", text->len ? " " : "", prefix, name, word);
}

static void
sign_reading (GString *text, const SpecReaderOptions *reading)
{
  char offset[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf (text, " --utc-offset=%s --sample-rate=%u --raw-format=",
      g_ascii_dtostr (offset, sizeof offset, reading->utc_offset), reading->sample_rate);
  g_string_append_uri_escaped (text, reading->raw_format ? reading->raw_format : "", NULL, FALSE);
  g_string_append (text, " --time-format=");
  g_string_append_uri_escaped (text, reading->time_format ? reading->time_format : "", NULL, FALSE);
}

static char *
sign_all (GstElement *analysis, GstElement *clip, const SpecReaderOptions *reading)
{
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++)
    sign_property (text, analysis, "", spec_setting_name (i));

  guint count = 0;
  g_autofree GParamSpec **properties =
      clip ? g_object_class_list_properties (G_OBJECT_GET_CLASS (clip), &count) : NULL;
  for (guint i = 0; i < count; i++) {
    const GParamSpec *property = properties[i];
    if (property->owner_type == G_OBJECT_TYPE (clip) && (property->flags & G_PARAM_WRITABLE) &&
        !g_str_equal (property->name, "memory-limit"))
      sign_property (text, clip, CLIP_PREFIX, property->name);
  }
  sign_reading (text, reading);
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

static GHashTable *
parse_text (const char *text)
{
  GHashTable *values = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  g_auto (GStrv) pairs = g_strsplit (text, " ", -1);
  for (char **pair = pairs; *pair; pair++) {
    const gsize length = strcspn (*pair, "=");
    g_hash_table_insert (
        values, g_strndup (*pair, length), g_strdup (*pair + length + !!(*pair)[length]));
  }
  g_hash_table_remove (values, "preset");
  fold_into_zero (values, "max-frequency", get_number (values, "rate") / 2);
  fold_into_zero (values, CLIP_PREFIX "step", get_number (values, CLIP_PREFIX "frames"));
  return values;
}

static GstElement *
make_untouched_twin (GstElement *element)
{
  return element ? gst_object_ref_sink (g_object_new (G_OBJECT_TYPE (element), NULL)) : NULL;
}

SpecSignature *
spec_signature_new (GstElement *analysis, GstElement *clip, const SpecReaderOptions *reading)
{
  g_autoptr (GstElement) plain_analysis = make_untouched_twin (analysis);
  g_autoptr (GstElement) plain_clip = make_untouched_twin (clip);
  g_autofree char *defaults = sign_all (plain_analysis, plain_clip, &(SpecReaderOptions){0});
  SpecSignature *signature = g_new0 (SpecSignature, 1);
  signature->text = sign_all (analysis, clip, reading);
  signature->values = parse_text (signature->text);
  signature->defaults = parse_text (defaults);
  return signature;
}

void
spec_signature_free (SpecSignature *signature)
{
  g_hash_table_unref (signature->defaults);
  g_hash_table_unref (signature->values);
  g_free (signature->text);
  g_free (signature);
}

const char *
spec_signature_get_text (const SpecSignature *signature)
{
  return signature->text;
}

gboolean
spec_signature_matches (const SpecSignature *signature, const char *recorded)
{
  if (g_str_equal (recorded, signature->text))
    return TRUE;
  g_autoptr (GHashTable) earlier = parse_text (recorded);
  if (g_hash_table_contains (earlier, CLIP_PREFIX "frames") !=
      g_hash_table_contains (signature->values, CLIP_PREFIX "frames"))
    return FALSE;

  GHashTableIter iterator;
  gpointer name;
  gpointer value;
  g_hash_table_iter_init (&iterator, signature->values);
  while (g_hash_table_iter_next (&iterator, &name, &value)) {
    const char *then = g_hash_table_lookup (earlier, name);
    if (!g_str_equal (then ? then : g_hash_table_lookup (signature->defaults, name), value))
      return FALSE;
    g_hash_table_remove (earlier, name);
  }
  /* What is left is from a later release, and may have changed the numbers. */
  return g_hash_table_size (earlier) == 0;
}
