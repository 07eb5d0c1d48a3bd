#include "io/broadband.h"

#include <math.h>

#include "engine/plan/description.h"
#include "engine/plan/half.h"
#include "engine/plan/setting-table.h"
#include "io/json.h"

#define SPEC_LANES 4
#include "engine/cpu/vector.h"

/* So many values are added up in float32, and their sums in float64. */
#define BLOCK_BINS 256

struct SpecBroadband {
  SpecSettings settings; /* without their tables and texts */
  guint bins;
  float *weights; /* from each bin's power to its mean square; zeros fill the last vector */

  /* Only with a log. */
  gdouble log_factor; /* from the logarithm to base 2 to the values' own */
  float floored;      /* a value up to this shows only the floor */
};

/* What an earlier release did not record has its default. */
static gboolean
read_settings (json_object *fields, SpecSettings *settings)
{
  SpecAllSettings all = {0};
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    if (setting->kind == SPEC_SETTING_TEXT || setting->kind == SPEC_SETTING_TABLE)
      continue;
    const char *text = json_object_get_string (json_object_object_get (fields, setting->name));
    SpecNumber value = setting->fallback;
    if (text && !spec_setting_parse (setting, text, &value, NULL))
      return FALSE;
    spec_setting_write (setting, &all, value);
  }
  *settings = all.analysis;
  return TRUE;
}

/* Peaks come at different times, and the mean of magnitudes is not the root of the mean power. */
static gboolean
holds_mean_squares (const SpecSettings *s)
{
  const gboolean is_average = s->average != 1 || s->average_time != 0;
  if (s->scaling == SPEC_SCALING_NONE)
    return FALSE;
  if (s->output == SPEC_OUTPUT_MAGNITUDE)
    return !is_average && s->power_floor == 0;
  return s->output == SPEC_OUTPUT_POWER && (!is_average || s->average_mode == SPEC_AVERAGE_MEAN);
}

/* The window's equivalent noise bandwidth in Hz, or NaN if its values are missing. */
static gdouble
find_noise_bandwidth (SpecSettings s, json_object *fields)
{
  g_autoptr (SpecTable) table = NULL;
  if (s.window == SPEC_WINDOW_CUSTOM) {
    g_autofree gdouble *values =
        spec_decode_window (spec_json_get_text (fields, SPEC_WINDOW_VALUES_FIELD), s.window_size);
    if (!values)
      return NAN;
    table = spec_table_new (1, s.window_size, values, NULL);
  }
  s.window_values = table;
  return s.rate * spec_window_measure_bandwidth (&s);
}

static gboolean
make_weights (SpecBroadband *self, json_object *fields)
{
  const SpecSettings *s = &self->settings;
  const SpecFrequencyGrid grid = {SPEC_AXIS_BANDS, .bands = s->bands, .bins = self->bins,
      .first_frequency =
          json_object_get_double (json_object_object_get (fields, "first-frequency"))};
  /* Where a tone reads its own power, a value holds the noise of the window's whole bandwidth. */
  const gboolean suits_tones =
      s->scaling == SPEC_SCALING_SPECTRUM || s->scaling == SPEC_SCALING_FULL_SCALE;
  const gdouble bandwidth = suits_tones ? find_noise_bandwidth (*s, fields) : 1;
  self->weights = g_new0 (float, spec_round_up (self->bins, SPEC_LANES));
  for (guint bin = 0; bin < self->bins; bin++) {
    gdouble lower = 0, upper = s->rate / s->fft_size;
    if (s->bands != SPEC_BANDS_NONE)
      spec_grid_get_edges (&grid, bin, &lower, &upper);
    self->weights[bin] =
        (float) (s->scaling == SPEC_SCALING_BAND ? 1 : (upper - lower) / bandwidth);
  }
  return isfinite (bandwidth);
}

static void
describe_log (SpecBroadband *self)
{
  const SpecSettings *s = &self->settings;
  self->log_factor = spec_log2_factor (
      s->log, s->output == SPEC_OUTPUT_POWER ? SPEC_UNIT_POWER : SPEC_UNIT_AMPLITUDE);
  /* The back ends' logarithms are a few roundings off. */
  self->floored = (float) (self->log_factor * log2 (s->log_floor));
  self->floored += 1e-6F * (fabsf (self->floored) + 1);
  if (s->output_format == SPEC_OUTPUT_FLOAT16) {
    SpecHalf half;
    spec_halves_from_floats (&self->floored, 1, &half);
    spec_halves_to_floats (&half, 1, &self->floored);
  }
}

SpecBroadband *
spec_broadband_new (const char *description)
{
  g_autoptr (json_object) about = json_tokener_parse (description);
  json_object *fields = spec_json_find (about, "settings", json_type_object);
  const char *axis = spec_json_get_text (fields, "axis");
  const gint bins = json_object_get_int (spec_json_find (fields, "bins", json_type_int));
  g_autoptr (SpecBroadband) self = g_new0 (SpecBroadband, 1);
  self->bins = bins;
  /* Mel bands and a user's filters overlap, and clips may be normalised. */
  if (!axis || !g_strv_contains ((const char *const[]){"linear", "bands", NULL}, axis) ||
      spec_json_find (about, "clip", json_type_object) || bins < 1 || bins > SPEC_MAX_FFT_SIZE ||
      !read_settings (fields, &self->settings) || !holds_mean_squares (&self->settings) ||
      !make_weights (self, fields))
    return NULL;
  if (self->settings.log != SPEC_LOG_NONE)
    describe_log (self);
  return g_steal_pointer (&self);
}

void
spec_broadband_free (SpecBroadband *self)
{
  g_free (self->weights);
  g_free (self);
}

const char *
spec_broadband_get_unit (const SpecBroadband *self)
{
  const SpecSettings *s = &self->settings;
  return spec_name_unit (SPEC_AXIS_LINEAR, s->output,
      s->scaling == SPEC_SCALING_DENSITY ? SPEC_SCALING_BAND : s->scaling, s->weighting, s->log);
}

/* 2^x to 3e-6, for x from -126 on. Adding the large number rounds x, and leaves that whole number
 * in the sum's low bits. */
static inline Vec
raise_two (Vec x)
{
  const Vec shifted = x + 0x1.8p23F;
  const Vec t = (x - (shifted - 0x1.8p23F)) * (float) G_LN2;
  const Vec series = 1 + t * (1 + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24 + t * (1.0F / 120)))));
  const Vec power = (Vec) ((((VecInt) shifted + 127) & 255) << 23);
  return vec_select (x >= 127.5F, vec_splat (INFINITY), series * power);
}

/* A value at the floor counts as silence, so that the floors of many bins do not add up. */
static gdouble
add_up_block (const SpecBroadband *self, const float *values, const float *weights, guint count)
{
  const SpecSettings *s = &self->settings;
  const gboolean has_log = s->log != SPEC_LOG_NONE;
  const float to_log2 = has_log ? (float) (1 / self->log_factor) : 0;
  const float addend = s->log_floor_mode == SPEC_FLOOR_ADD ? (float) s->log_floor : 0;
  Vec sums = {0};
  for (guint i = 0; i < count; i += SPEC_LANES) {
    Vec value = vec_load (values + i);
    if (has_log)
      value = vec_select (value <= self->floored, (Vec){0}, raise_two (value * to_log2) - addend);
    sums += (s->output == SPEC_OUTPUT_POWER ? value : value * value) * vec_load (weights + i);
  }
  return (gdouble) sums[0] + sums[1] + sums[2] + sums[3];
}

static gdouble
to_level (const SpecBroadband *self, gdouble power)
{
  const SpecSettings *s = &self->settings;
  const gdouble linear = s->output == SPEC_OUTPUT_POWER ? power : sqrt (power);
  if (s->log == SPEC_LOG_NONE || isnan (linear))
    return linear;
  return self->log_factor *
      log2 (
          s->log_floor_mode == SPEC_FLOOR_ADD ? linear + s->log_floor : MAX (linear, s->log_floor));
}

void
spec_broadband_measure (const SpecBroadband *self, const void *spectra, gsize count, float *levels)
{
  const gboolean has_halves = self->settings.output_format == SPEC_OUTPUT_FLOAT16;
  const guint8 *next = spectra;
  for (gsize spectrum = 0; spectrum < count; spectrum++) {
    gdouble power = 0;
    for (guint first = 0; first < self->bins; first += BLOCK_BINS) {
      const guint bins = MIN (self->bins - first, BLOCK_BINS);
      float values[BLOCK_BINS + SPEC_LANES];
      if (has_halves)
        spec_halves_to_floats (next, bins, values);
      else
        memcpy (values, next, bins * sizeof (float));
      vec_store (values + bins, (Vec){0});
      next += bins * (has_halves ? sizeof (SpecHalf) : sizeof (float));
      power += add_up_block (self, values, self->weights + first, bins);
    }
    levels[spectrum] = (float) to_level (self, power);
  }
}
