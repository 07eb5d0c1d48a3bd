#include "tests/support/settings.h"

#include <math.h>
#include <string.h>

#include "engine/plan/setting-table.h"

/* Rows are wide and narrow, in no order. Some have negative weights, and one in seven is empty. */
static SpecTable *
make_up_filterbank (const char *name, guint rows, guint columns)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (rows);
  g_autofree gdouble *values = g_new0 (gdouble, (gsize) rows * columns);
  for (gsize row = 0; row < rows; row++) {
    const gint first = row ? g_rand_int_range (random, 0, (gint) columns) : 0;
    const gint end = row ? g_rand_int_range (random, first, (gint) columns) + 1 : (gint) columns;
    for (gint i = first; i < end && row % 7 != 6; i++)
      values[row * columns + i] = g_rand_double_range (random, row % 2 ? -2 : 0, 1);
  }
  return spec_table_new (rows, columns, values, name);
}

/* It has no symmetry, and some of its weights are negative or above 1. */
static SpecTable *
make_up_window (const char *name, guint size)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (size);
  g_autofree gdouble *values = g_new (gdouble, size);
  for (guint i = 0; i < size; i++)
    values[i] = g_rand_double_range (random, 0.3, 1.5) * (i % 7 == 5 ? -1 : 1);
  return spec_table_new (1, size, values, name);
}

static SpecTable *
make_up_table (const char *name)
{
  static const gdouble curve[] = {-3000, -165, 100, -180, 1000, -170, 5000, -173.5};
  if (g_str_equal (name, "@curve"))
    return spec_table_new (G_N_ELEMENTS (curve) / 2, 2, curve, name);
  char *end;
  const guint rows = g_ascii_strtoull (name + 1, &end, 10);
  if (*end == '\0')
    return make_up_window (name, rows);
  return make_up_filterbank (name, rows, g_ascii_strtoull (end + 1, NULL, 10));
}

/* Settings borrow their tables, so these are kept until the process ends. */
static SpecTable *
get_made_up_table (const char *name)
{
  static GMutex lock;
  static GHashTable *tables;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (!tables)
    tables = g_hash_table_new (g_str_hash, g_str_equal);
  if (!g_hash_table_contains (tables, name))
    g_hash_table_insert (tables, g_strdup (name), make_up_table (name));
  return g_hash_table_lookup (tables, name);
}

SpecSettings
spec_test_settings (const char *text)
{
  g_auto (SpecChoices) choices = {0};
  g_auto (GStrv) pairs = g_strsplit (text, " ", -1);
  for (char **pair = pairs; *pair; pair++) {
    g_autoptr (GError) error = NULL;
    char *table = strstr (*pair, "=@");
    if (table) {
      *table = '\0';
      spec_choices_set_table (&choices, spec_setting_find (*pair), get_made_up_table (table + 1));
    } else if (!spec_choices_parse (&choices, *pair, &error)) {
      g_error ("%s: %s", text, error->message);
    }
  }
  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);
  return settings;
}

char *
spec_settings_to_string (const SpecSettings *settings)
{
  GString *text = g_string_new (NULL);
  SpecChoices named = {.values.analysis = *settings};
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    g_autofree char *word = NULL;
    if (setting->kind == SPEC_SETTING_TABLE) {
      const SpecTable *table = spec_settings_get_table (settings, i);
      word = table ? g_strdup (table->path) : NULL;
    } else {
      /* A setting's default depends only on the settings before it. */
      SpecSettings implied;
      spec_choices_resolve (&named, &implied);
      const SpecNumber value = spec_setting_read (setting, settings);
      if (spec_setting_read (setting, &implied) != value)
        word = spec_setting_format (setting, value);
    }
    if (!word)
      continue;
    named.chooser[i] = SPEC_CHOSEN_BY_USER;
    g_string_append_printf (text, "%s%s=%s", text->len ? " " : "", setting->name, word);
  }
  return g_string_free (text, FALSE);
}

SpecPlan *
spec_test_plan (const char *text, const SpecInput *input)
{
  g_autoptr (GError) error = NULL;
  const SpecSettings settings = spec_test_settings (text);
  SpecPlan *plan = spec_plan_new (&settings, input, &error);
  if (!plan)
    g_error ("%s: %s", text, error->message);
  return plan;
}

/* Both ends included. */
static gint
between (GRand *random, gint low, gint high)
{
  return g_rand_int_range (random, low, high + 1);
}

static gboolean
one_in (GRand *random, gint chances)
{
  return between (random, 1, chances) == 1;
}

SpecInput
spec_test_random_input (GRand *random)
{
  static const guint rates[] = {8000, 16000, 16000, 22050, 44100, 48000, 300000};
  SpecInput input;
  input.format = between (random, SPEC_FORMAT_U8, SPEC_FORMAT_F64);
  input.big_endian = spec_format_bytes (input.format) > 1 && one_in (random, 4);
  input.planar = one_in (random, 3);
  input.channels = between (random, 1, one_in (random, 4) ? 6 : 2);
  input.rate = rates[between (random, 0, G_N_ELEMENTS (rates) - 1)];
  return input;
}

static void
draw_framing (GRand *random, SpecSettings *s)
{
  s->window_size = one_in (random, 2) ? s->fft_size : between (random, 1, s->fft_size);
  s->hop_size = between (random, 1, s->window_size * (one_in (random, 5) ? 3 : 1));
  s->window_align = between (random, SPEC_ALIGN_CENTER, SPEC_ALIGN_LEFT);
  s->padding = between (random, SPEC_PADDING_NONE, SPEC_PADDING_CAUSAL);
  s->pad_to_multiple = one_in (random, 4) ? between (random, 1, 8 * s->hop_size) : 0;
  s->drop_last_frame = one_in (random, 4);
}

static void
draw_conditioning (GRand *random, SpecSettings *s)
{
  s->input_gain = one_in (random, 3) ? between (random, -400, 400) / 8.0 + 0.0625 : 1;
  s->channel_mode = one_in (random, 3) ? SPEC_CHANNELS_MIX : SPEC_CHANNELS_SEPARATE;
  const gint removal = between (random, 0, 8);
  s->remove_dc = removal < 3;
  s->remove_trend = removal == 2 || removal == 3;
  /* In a tiny window, pre-emphasis can cancel nearly all of a frame, and its accuracy with it. */
  s->preemphasis =
      s->window_size >= 8 && one_in (random, 3) ? between (random, -50, 97) / 100.0 : 0;
  s->preemphasis_mode = between (random, SPEC_PREEMPHASIS_FRAME, SPEC_PREEMPHASIS_STREAM);
  s->window = between (random, SPEC_WINDOW_HANN, SPEC_WINDOW_POVEY);
  s->window_parameter = between (random, 0, 20) / (s->window == SPEC_WINDOW_TUKEY ? 20.0 : 1.0);
  s->window_symmetric = one_in (random, 2);
}

static void
draw_reduction (GRand *random, const SpecInput *input, SpecSettings *s)
{
  const gint nyquist = (gint) input->rate / 2;
  s->output = between (random, SPEC_OUTPUT_POWER, SPEC_OUTPUT_COMPLEX);
  s->min_frequency = one_in (random, 4) ? between (random, 0, nyquist / 2) : 0;
  s->max_frequency = one_in (random, 4) ? between (random, nyquist / 2, nyquist) : 0;
  if (input->channels % 2 == 0 && one_in (random, 4)) {
    s->input = SPEC_INPUT_IQ;
    s->min_frequency *= one_in (random, 2) ? 1 : -2;
  }
  if (s->output == SPEC_OUTPUT_COMPLEX)
    return;

  s->scaling = between (random, SPEC_SCALING_NONE, SPEC_SCALING_BAND);
  if (s->output == SPEC_OUTPUT_MAGNITUDE && one_in (random, 2)) {
    s->power_floor = pow (10, between (random, -9, 2));
    s->power_floor_mode = between (random, SPEC_POWER_FLOOR_ADD, SPEC_POWER_FLOOR_CLAMP);
  }
  s->weighting = one_in (random, 5) ? between (random, SPEC_WEIGHTING_A, SPEC_WEIGHTING_C) : 0;
  s->bands = one_in (random, 3) ? between (random, SPEC_BANDS_OCTAVE, SPEC_BANDS_MILLIDECADE) : 0;
  s->mel_bands = one_in (random, 2) ? between (random, 1, 160) : 0;
  s->mel_scale = between (random, SPEC_MEL_SLANEY, SPEC_MEL_KALDI);
  s->mel_normalize = one_in (random, 2);
  s->average = one_in (random, 3) ? between (random, 0, 12) : 1;
  s->average_mode = between (random, SPEC_AVERAGE_MEAN, SPEC_AVERAGE_MAX);
  s->log = between (random, SPEC_LOG_NONE, SPEC_LOG_LN);
  s->log_floor = pow (10, between (random, -20, -2));
  s->log_floor_mode = between (random, SPEC_FLOOR_CLAMP, SPEC_FLOOR_ADD);
  if (s->mel_bands && s->log != SPEC_LOG_NONE && one_in (random, 2))
    s->mfcc = between (random, 1, s->mel_bands);
}

/* Turns off what pairs of channels cannot have. */
static void
draw_pairs (GRand *random, const SpecInput *input, SpecSettings *s)
{
  s->output = between (random, SPEC_OUTPUT_CROSS, SPEC_OUTPUT_COHERENCE);
  s->reference_channel = one_in (random, 3) ? between (random, 0, (gint) input->channels - 1) : -1;
  s->average = between (random, 0, 12);
  s->channel_mode = SPEC_CHANNELS_SEPARATE;
  s->average_mode = SPEC_AVERAGE_MEAN;
  s->power_floor = 0;
  s->log = SPEC_LOG_NONE;
  s->mfcc = 0;
}

static SpecSettings
draw_settings (GRand *random, const SpecInput *input, gint fft_size)
{
  const gint preset = one_in (random, 5) ? between (random, 1, SPEC_PRESET_HIFIGAN) : 0;
  g_autofree char *text = g_strdup_printf ("preset=%d rate=0 fft-size=%d", preset, fft_size);
  SpecSettings settings = spec_test_settings (text);
  if (preset == SPEC_PRESET_NONE) {
    draw_framing (random, &settings);
    draw_conditioning (random, &settings);
    draw_reduction (random, input, &settings);
    if (one_in (random, 6))
      draw_pairs (random, input, &settings);
  }
  return settings;
}

char *
spec_test_random_settings (GRand *random, const SpecInput *input, gint fft_size)
{
  while (TRUE) {
    const SpecSettings settings = draw_settings (random, input, fft_size);
    g_autoptr (SpecPlan) plan = spec_plan_new (&settings, input, NULL);
    if (plan)
      return spec_settings_to_string (&settings);
  }
}

char *
spec_test_random_settings_with_tables (GRand *random, const SpecInput *input, gint fft_size)
{
  g_autofree char *text = spec_test_random_settings (random, input, fft_size);
  if (!one_in (random, 5))
    return g_steal_pointer (&text);
  return g_strdup_printf (
      "%s window=custom window-values=@%d", text, spec_test_settings (text).window_size);
}
