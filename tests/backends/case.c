/* A case's description and its signal. */
#include "tests/backends/case.h"

#include <math.h>

void
case_free (Case *c)
{
  g_free (c->name);
  g_free (c->settings);
  g_free (c);
}

char *
case_describe (const Case *c)
{
  static const char *const signals[] = {
      "noise", "offset-noise", "tone", "constant", "loud-and-quiet", "not-finite", "clicks"};
  GString *text = g_string_new (NULL);
  g_string_printf (text, "%s [%s] %s %uch%s %gHz, %s at %g", c->name, c->settings,
      spec_input_format_name (&c->input), c->input.channels, c->input.planar ? " planar" : "",
      c->input.rate, signals[c->signal], MAX (c->amplitude, 0));
  if (c->offset != 0)
    g_string_append_printf (text, " on %g", c->offset);
  if (c->slope != 0)
    g_string_append_printf (text, " rising by %g", c->slope);
  if (c->samples)
    g_string_append_printf (text, ", %" G_GINT64_FORMAT " samples", c->samples);
  else
    g_string_append_printf (text, ", %u frames", c->frames);
  if (c->first_frame)
    g_string_append_printf (text, " from %" G_GINT64_FORMAT, c->first_frame);
  if (c->max_frames)
    g_string_append_printf (
        text, ", up to %u a job with %u in flight", c->max_frames, c->jobs_in_flight);
  return g_string_free (text, FALSE);
}

/* The first input sample at or after a run position. */
static gint64
to_input (const Trial *trial, gint64 position)
{
  const gint64 rate = trial->plan->framing.up, input_rate = trial->plan->framing.down;
  return position / rate * input_rate + (position % rate * input_rate + rate - 1) / rate;
}

static gint64
window_start (const Trial *trial, guint frame)
{
  const SpecSegment segment = {.first_frame = trial->c->first_frame + frame};
  const gint64 start = spec_segment_window_start (trial->plan, &segment);
  return trial->plan->resampling ? to_input (trial, start) : start;
}

static gdouble
spoil (const Trial *trial, gint64 position, guint channel, gdouble sample)
{
  const guint frames = trial->c->frames;
  if (channel == 0 && position == window_start (trial, frames / 4) - 1)
    return NAN;
  if (channel != trial->c->input.channels - 1)
    return sample;
  if (position == window_start (trial, frames / 2) + trial->plan->settings.window_size)
    return INFINITY;
  return position == window_start (trial, frames - 1) - 1 ? -INFINITY : sample;
}

static gboolean
has_click (const Trial *trial, gint64 position)
{
  const SpecProbedPart window = {0, trial->plan->settings.window_size};
  const gint64 place = position - window_start (trial, 0);
  if (trial->c->click_period)
    return (place - window.count / 2) % trial->c->click_period == 0;
  for (guint i = 0; i < SPEC_BASELINE_PROBES; i++)
    if (i != trial->c->number % SPEC_BASELINE_PROBES && place == spec_probe_place (window, i))
      return TRUE;
  return FALSE;
}

static gdouble
shaped_noise_at (const SpecSignal *signal, gint64 position, guint channel)
{
  const Trial *trial = signal->data;
  const SpecSignal noise = spec_signal_noise (signal->length, signal->amplitude, signal->seed);
  const gdouble offset = trial->c->offset + trial->c->slope * (gdouble) position;
  const gdouble sample = noise.at (&noise, position, channel) + offset * (channel % 2 ? -0.5 : 1);
  switch (trial->c->signal) {
    case SIGNAL_NOISE:
      return sample;
    case SIGNAL_OFFSET_NOISE:
      return (sample + signal->amplitude) / 2;
    case SIGNAL_LOUD_AND_QUIET:
      return (position / trial->plan->settings.hop_size + channel) % 2 ? sample * 1e-6 : sample;
    case SIGNAL_CLICKS:
      return has_click (trial, position) ? signal->amplitude : 0;
    default:
      return spoil (trial, position, channel, sample);
  }
}

/* The last frame ends a little before the run does, or with padding a little after. */
static gint64
run_samples (const Trial *trial)
{
  const Case *c = trial->c;
  const SpecSettings *s = &trial->plan->settings;
  if (c->samples)
    return c->samples;
  const gint64 last_start = (c->first_frame + c->frames - 1 + s->drop_last_frame) * s->hop_size;
  gint64 reach = s->padding == SPEC_PADDING_NONE ? trial->plan->span : 1;
  if (s->padding == SPEC_PADDING_KALDI)
    reach = s->hop_size - s->hop_size / 2;
  if (s->padding == SPEC_PADDING_CAUSAL)
    reach = s->hop_size;
  if (s->padding == SPEC_PADDING_VOCODER)
    reach = trial->plan->span + 2 * trial->plan->first_frame_start;
  return to_input (
      trial, last_start + reach + c->number % s->hop_size + (c->endless ? G_MAXUINT32 : 0));
}

SpecSignal
case_signal (const Trial *trial)
{
  const Case *c = trial->c;
  const gdouble amplitude = MAX (c->amplitude, 0);
  if (c->signal == SIGNAL_TONE || c->signal == SIGNAL_CONSTANT)
    return spec_signal_tone (run_samples (trial), amplitude, c->signal == SIGNAL_TONE ? 0.0617 : 0);

  SpecSignal signal = spec_signal_noise (run_samples (trial), amplitude, c->number);
  if (c->signal != SIGNAL_NOISE || c->offset != 0 || c->slope != 0) {
    signal.at = shaped_noise_at;
    signal.data = trial;
  }
  return signal;
}
