#include "engine/plan/fields.h"
#include "engine/plan/setting-table.h"

typedef struct {
  SpecFieldFunc func;
  gpointer data;
} Visitor;

static void
visit_int (const Visitor *visitor, const char *name, gint64 number)
{
  GValue value = G_VALUE_INIT;
  g_value_set_int (g_value_init (&value, G_TYPE_INT), (gint) number);
  visitor->func (name, &value, visitor->data);
}

static void
visit_double (const Visitor *visitor, const char *name, gdouble number)
{
  GValue value = G_VALUE_INIT;
  g_value_set_double (g_value_init (&value, G_TYPE_DOUBLE), number);
  visitor->func (name, &value, visitor->data);
}

static void
visit_rate (const Visitor *visitor, const char *name, gdouble rate)
{
  if (spec_rate_is_int (rate))
    visit_int (visitor, name, (gint) rate);
  else
    visit_double (visitor, name, rate);
}

static void
visit_text (const Visitor *visitor, const char *name, const char *text)
{
  g_auto (GValue) value = G_VALUE_INIT;
  g_value_take_string (g_value_init (&value, G_TYPE_STRING), g_utf8_make_valid (text, -1));
  visitor->func (name, &value, visitor->data);
}

/* A table is told by its file's name, and by a hash of its contents. The name is empty rather than
 * NULL, which would not survive the text form of caps. */
static void
visit_table (const Visitor *visitor, const char *name, const SpecTable *table)
{
  g_autofree char *hash_name = g_strconcat (name, "-hash", NULL);
  visit_text (visitor, name, table && table->path ? table->path : "");
  if (table)
    visit_text (visitor, hash_name, table->hash);
}

static void
visit_setting (const Visitor *visitor, const SpecSettings *settings, guint index)
{
  const SpecSetting *setting = &spec_setting_table[index];
  g_auto (GValue) value = G_VALUE_INIT;
  if (setting->kind == SPEC_SETTING_TABLE) {
    visit_table (visitor, setting->name, spec_settings_get_table (settings, index));
  } else if (setting->kind == SPEC_SETTING_ENUM || setting->kind == SPEC_SETTING_TEXT) {
    g_autofree char *text = spec_setting_to_text (setting, settings);
    visit_text (visitor, setting->name, text ? text : "");
  } else if (setting->kind == SPEC_SETTING_RATE) {
    visit_rate (visitor, setting->name, (gdouble) spec_setting_read (setting, settings));
  } else {
    spec_setting_to_value (index, settings, &value);
    visitor->func (setting->name, &value, visitor->data);
  }
}

/* An inverse needs the window's exact numbers, so a name and a hash are not enough. */
static void
visit_window_values (const Visitor *visitor, const SpecTable *window)
{
  const gsize count = spec_table_count_values (window);
  g_autofree guint64 *words = g_memdup2 (window->values, count * sizeof *words);
  for (gsize i = 0; i < count; i++)
    words[i] = GUINT64_TO_LE (words[i]);
  g_autofree char *text = g_base64_encode ((const guchar *) words, count * sizeof *words);
  visit_text (visitor, SPEC_WINDOW_VALUES_FIELD, text);
}

static char *
format_frame_rate (SpecFramePeriod period)
{
  if (period.ticks == 0)
    return g_strdup ("0/1");
  const SpecFraction rate = spec_rate_to_fraction (period.ticks_per_second);
  const __int128 above = rate.numerator, below = (__int128) period.ticks * rate.denominator;
  guint64 common = spec_greatest_common_divisor (above, below % above);
  __int128 frames = above / common, seconds = below / common;
  if (MAX (frames, seconds) > G_MAXINT) {
    /* No fraction of ints is exact here. Timestamps still are. */
    frames = MAX (above * G_MAXINT / MAX (above, below), 1);
    seconds = CLAMP ((frames * below + above / 2) / above, 1, G_MAXINT);
  }
  common = spec_greatest_common_divisor (frames, seconds);
  return g_strdup_printf ("%u/%u", (guint) (frames / common), (guint) (seconds / common));
}

SpecFrameDescription
spec_plan_describe_frames (const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const SpecShape *shape = &plan->output;
  SpecFrameDescription frames = {
      .type = shape->type,
      .channels = shape->channels,
      .grid = {shape->axis.kind, s->mel_scale, s->bands, shape->bins,
          .bin_width = s->rate / s->fft_size},
      .unit = spec_name_unit (shape->axis.kind, s->output, s->scaling, s->weighting, s->log),
      .period = spec_frame_period (s->rate, s->hop_size, s->average, s->average_time),
      .follows_clock = s->average_time != 0,
      .output = s->output,
      .reference_channel = s->reference_channel,
  };
  spec_plan_get_frequency_range (plan, &frames.grid.first_frequency, &frames.grid.last_frequency);
  return frames;
}

void
spec_plan_foreach_field (const SpecPlan *plan, SpecFieldFunc func, gpointer data)
{
  const Visitor visitor = {func, data};
  const SpecFrameDescription frames = spec_plan_describe_frames (plan);
  g_autofree char *frame_rate = format_frame_rate (frames.period);
  visit_text (&visitor, "format", frames.type == SPEC_TYPE_FLOAT16 ? "F16LE" : "F32LE");
  visit_rate (&visitor, "input-rate", plan->input.rate);
  visit_int (&visitor, "channels", frames.channels);
  visit_int (&visitor, "bins", frames.grid.bins);
  visit_text (&visitor, "framerate", frame_rate);
  visit_text (&visitor, "axis", spec_axis_names[frames.grid.kind - SPEC_AXIS_LINEAR]);
  visit_double (&visitor, "first-frequency", frames.grid.first_frequency);
  visit_double (&visitor, "last-frequency", frames.grid.last_frequency);
  visit_int (&visitor, "center-offset", plan->center_offset);
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++)
    visit_setting (&visitor, &plan->settings, i);
  if (plan->settings.window_values)
    visit_window_values (&visitor, plan->settings.window_values);
}

static void
visit_number_or_table (const Visitor *visitor, const char *name, const SpecTable *table)
{
  if (table && !table->path && table->rows * table->columns == 1)
    visit_double (visitor, name, table->values[0]);
  else if (table)
    visit_table (visitor, name, table);
}

void
spec_clip_format_foreach_field (const SpecClipFormat *format, SpecFieldFunc func, gpointer data)
{
  const Visitor visitor = {func, data};
  visit_int (&visitor, "frames", format->frames);
  visit_int (&visitor, "step", format->step);
  visit_text (&visitor, "normalize", spec_normalize_name (format->normalize));
  visit_text (&visitor, "layout", spec_layout_name (format->layout));
  if (format->mfcc)
    visit_int (&visitor, "mfcc", format->mfcc);
  visit_number_or_table (&visitor, "mean", format->mean);
  visit_number_or_table (&visitor, "std", format->std);
}
