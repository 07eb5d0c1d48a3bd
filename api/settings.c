/* Settings by name. Those of the analysis come from the engine's table, and the rest from the one
 * here. */
#include "api/settings.h"

#include "engine/base/error.h"
#include "engine/plan/setting-table.h"

/* A whole number up to `maximum`, with `list_values` the value of an enum, or a table. */
typedef struct {
  const char *name;
  gsize offset;
  gsize size; /* or TABLE */
  guint64 maximum;
  const GEnumValue *(*list_values) (void);
} Option;

#define TABLE 0

static const GEnumValue *
list_backends (void)
{
  return spec_backend_choices;
}

static const GEnumValue *
list_enum (GType type)
{
  /* The class of a static type is never freed. */
  return ((const GEnumClass *) g_type_class_ref (type))->values;
}

static const GEnumValue *
list_normalizations (void)
{
  return list_enum (SPEC_TYPE_NORMALIZE);
}

static const GEnumValue *
list_layouts (void)
{
  return list_enum (SPEC_TYPE_LAYOUT);
}

#define FIELD(field)                                                                               \
  offsetof (GpuSpectrogramSettings, field), sizeof (((GpuSpectrogramSettings *) NULL)->field)

static const Option options[] = {
    {"backend", FIELD (options.backend), 0, list_backends},
    {"device", FIELD (options.device), G_MAXINT, NULL},
    {"threads", FIELD (options.threads), 1024, NULL},
    {"batch-frames", FIELD (options.batch_frames), G_MAXUINT, NULL},
    {"memory-limit", FIELD (options.memory_limit), G_MAXUINT64, NULL},
    {"clip-frames", FIELD (clip.frames), G_MAXINT, NULL},
    {"clip-step", FIELD (clip.step), G_MAXINT, NULL},
    {"clip-normalize", FIELD (clip.normalize), 0, list_normalizations},
    {"clip-layout", FIELD (clip.layout), 0, list_layouts},
    {"clip-mfcc", FIELD (clip.mfcc), SPEC_MAX_MEL_BANDS, NULL},
    {"clip-mean", offsetof (GpuSpectrogramSettings, clip.mean), TABLE, 0, NULL},
    {"clip-std", offsetof (GpuSpectrogramSettings, clip.std), TABLE, 0, NULL},
};

static const Option *
find_option (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    if (g_str_equal (name, options[i].name))
      return &options[i];
  return NULL;
}

static gboolean
parse_option (const Option *option, const char *text, guint64 *number, GError **error)
{
  if (!option->list_values)
    return g_ascii_string_to_unsigned (text, 10, 0, option->maximum, number, NULL) ||
        spec_refuse_settings (error,
            "%s=%s is not valid. Use a whole number from 0 to %" G_GUINT64_FORMAT ".", option->name,
            text, option->maximum);

  g_autoptr (GString) allowed = g_string_new (NULL);
  for (const GEnumValue *value = option->list_values (); value->value_nick; value++) {
    *number = value->value;
    if (g_ascii_strcasecmp (text, value->value_nick) == 0)
      return TRUE;
    if (allowed->len > 0)
      g_string_append (allowed, value[1].value_nick ? ", " : " or ");
    g_string_append (allowed, value->value_nick);
  }
  return spec_refuse_settings (
      error, "%s=%s is not valid. Use %s.", option->name, text, allowed->str);
}

/* Takes the table. */
static void
store_table (const Option *option, GpuSpectrogramSettings *settings, SpecTable *table)
{
  spec_table_unref (G_STRUCT_MEMBER (SpecTable *, settings, option->offset));
  G_STRUCT_MEMBER (SpecTable *, settings, option->offset) = table;
}

static char *
format_option (const Option *option, const GpuSpectrogramSettings *settings)
{
  if (option->size == TABLE)
    return spec_clip_table_to_text (G_STRUCT_MEMBER (SpecTable *const, settings, option->offset));
  const guint64 number = option->size == sizeof (guint64)
      ? G_STRUCT_MEMBER (const guint64, settings, option->offset)
      : G_STRUCT_MEMBER (const guint, settings, option->offset);
  return option->list_values ? g_strdup (option->list_values ()[number].value_nick)
                             : g_strdup_printf ("%" G_GUINT64_FORMAT, number);
}

char **
gpu_spectrogram_list_settings (void)
{
  char **names = g_new0 (char *, SPEC_SETTING_COUNT + G_N_ELEMENTS (options) + 1);
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++)
    names[i] = g_strdup (spec_setting_name (i));
  for (guint i = 0; i < G_N_ELEMENTS (options); i++)
    names[SPEC_SETTING_COUNT + i] = g_strdup (options[i].name);
  return names;
}

GpuSpectrogramSettings *
gpu_spectrogram_settings_new (void)
{
  GpuSpectrogramSettings *settings = g_new0 (GpuSpectrogramSettings, 1);
  settings->options = spec_default_options;
  return settings;
}

void
spec_api_settings_copy (GpuSpectrogramSettings *to, const GpuSpectrogramSettings *from)
{
  spec_choices_copy (&to->choices, &from->choices);
  to->options = from->options;
  spec_clip_format_copy (&to->clip, &from->clip);
}

void
spec_api_settings_clear (GpuSpectrogramSettings *settings)
{
  spec_choices_clear (&settings->choices);
  spec_clip_format_clear (&settings->clip);
}

void
gpu_spectrogram_settings_free (GpuSpectrogramSettings *settings)
{
  if (settings)
    spec_api_settings_clear (settings);
  g_free (settings);
}

gboolean
gpu_spectrogram_settings_set (
    GpuSpectrogramSettings *settings, const char *name, const char *value, GError **error)
{
  g_return_val_if_fail (settings && name && value, FALSE);
  if (spec_setting_find (name) >= 0)
    return spec_choices_set_text (&settings->choices, name, value, error);

  const Option *option = find_option (name);
  guint64 number = 0;
  if (!option)
    return spec_refuse_settings (error, "There is no setting named \"%s\".", name);
  if (option->size == TABLE) {
    store_table (option, settings, spec_clip_table_from_text (value));
    return TRUE;
  }
  if (!parse_option (option, value, &number, error))
    return FALSE;
  if (option->size == sizeof (guint64))
    G_STRUCT_MEMBER (guint64, settings, option->offset) = number;
  else
    G_STRUCT_MEMBER (guint, settings, option->offset) = number;
  return TRUE;
}

gboolean
gpu_spectrogram_settings_set_array (GpuSpectrogramSettings *settings, const char *name,
    const double *values, guint rows, guint columns, GError **error)
{
  g_return_val_if_fail (settings && name, FALSE);
  const gint index = spec_setting_find (name);
  const Option *option = find_option (name);
  if (option ? option->size != TABLE : index < 0 || !spec_setting_is_table (index))
    return spec_refuse_settings (error, "%s does not take an array.", name);
  if (rows == 0 || columns == 0)
    return spec_refuse_settings (error, "The array for %s is empty.", name);

  g_autoptr (SpecTable) table = spec_table_new (rows, columns, values, NULL);
  if (option)
    store_table (option, settings, spec_table_ref (table));
  else
    spec_choices_set_table (&settings->choices, index, table);
  return TRUE;
}

char *
spec_api_settings_format (
    const GpuSpectrogramSettings *settings, const SpecSettings *analysis, const char *name)
{
  const gint index = spec_setting_find (name);
  if (index < 0) {
    const Option *option = find_option (name);
    return option ? format_option (option, settings) : NULL;
  }
  if (spec_setting_is_table (index)) {
    const SpecTable *table = spec_settings_get_table (analysis, index);
    return table ? g_strdup (table->path) : NULL;
  }
  const SpecSetting *setting = &spec_setting_table[index];
  return spec_setting_format (setting, spec_setting_read (setting, analysis));
}
