/* The C API's way to the settings table. */
#include "api/analyzer.h"
#include "engine/backend/gpu.h"
#include "io/tables/tables.h"

G_STATIC_ASSERT (GPU_SPECTROGRAM_SPELLING_KEYWORDS == (int) SPEC_SPELLING_KEYWORD);

/* Buffers and their timestamps exist only in a pipeline. */
static gboolean
is_offered (guint index)
{
  static const char *const of_pipelines[] = {
      "max-latency", "alignment-threshold", "output-memory", NULL};
  return !g_strv_contains (of_pipelines, spec_setting_name (index));
}

static gint
find_setting (const char *name)
{
  const gint index = spec_setting_find_spelled (name, SPEC_SPELLING_C);
  return index >= 0 && is_offered (index) ? index : -1;
}

void
gpu_spectrogram_set_spelling (GpuSpectrogramSpelling spelling)
{
  g_return_if_fail (spelling <= GPU_SPECTROGRAM_SPELLING_KEYWORDS);
  spec_set_spelling ((SpecSpelling) spelling);
}

void
gpu_spectrogram_set_cufft_folders (const char *const *folders)
{
  spec_gpu_set_cufft_folders (folders);
}

char **
gpu_spectrogram_list_settings (void)
{
  char **names = g_new0 (char *, SPEC_N_SETTINGS + 1);
  for (guint i = 0, count = 0; i < SPEC_N_SETTINGS; i++)
    if (is_offered (i))
      names[count++] = g_strdup (spec_spell_as (spec_setting_name (i), SPEC_SPELLING_C));
  return names;
}

GpuSpectrogramSettings *
gpu_spectrogram_settings_new (void)
{
  return g_new0 (GpuSpectrogramSettings, 1);
}

void
gpu_spectrogram_settings_free (GpuSpectrogramSettings *settings)
{
  if (settings)
    spec_choices_clear (settings);
  g_free (settings);
}

gboolean
gpu_spectrogram_settings_set (
    GpuSpectrogramSettings *settings, const char *name, const char *value, GError **error)
{
  g_return_val_if_fail (settings && name && value, FALSE);
  const gint index = find_setting (name);
  if (index < 0)
    return spec_refuse_settings (error, "There is no setting named \"%s\".", name);
  return spec_choices_read (settings, index, value, error);
}

gboolean
gpu_spectrogram_settings_set_array (GpuSpectrogramSettings *settings, const char *name,
    const double *values, guint rows, guint columns, GError **error)
{
  g_return_val_if_fail (settings && name, FALSE);
  const gint index = find_setting (name);
  if (index < 0 || !spec_setting_is_table (index))
    return spec_refuse_settings (error, "%s does not take an array.", name);
  if (!values || rows == 0 || columns == 0)
    return spec_refuse_settings (error, "The array for %s is empty.", name);

  g_autoptr (SpecTable) table = spec_table_new (rows, columns, values, NULL);
  spec_choices_set_table (settings, index, table);
  return TRUE;
}

char *
spec_describe_setting (const SpecAllSettings *settings, const char *name)
{
  const gint index = find_setting (name);
  return index >= 0 ? spec_setting_to_text (&spec_setting_table[index], settings) : NULL;
}

char *
gpu_spectrogram_analyzer_get_setting (const GpuSpectrogramAnalyzer *self, const char *name)
{
  g_return_val_if_fail (self && name, NULL);
  SpecAllSettings settings = self->settings;
  settings.analysis = self->plan->settings;
  return spec_describe_setting (&settings, name);
}

const double *
gpu_spectrogram_analyzer_get_array (
    const GpuSpectrogramAnalyzer *self, const char *name, guint *rows, guint *columns)
{
  g_return_val_if_fail (self && name && rows && columns, NULL);
  const gint index = find_setting (name);
  const SpecTable *table = index >= 0 && spec_setting_is_table (index)
      ? G_STRUCT_MEMBER (SpecTable *const, &self->settings, spec_setting_table[index].offset)
      : NULL;
  *rows = table ? table->rows : 0;
  *columns = table ? table->columns : 0;
  return table ? table->values : NULL;
}
