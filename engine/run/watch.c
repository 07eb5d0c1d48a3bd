#include "engine/run/watch.h"

#include <float.h>
#include <math.h>

#include "engine/plan/half.h"

/* Primes, so that the samples that are looked at do not fall on a test tone's zeros. The first few
 * lie closer together, since a recording may be short. */
#define MIX_STRIDE 251
#define FIRST_MIX_STRIDE 13
#define FIRST_MIX_LOOKS 16

/* The sum of unrelated channels has the energy of all of them. This is 20 dB less. */
#define CANCELLED 0.01

/* Fewer samples than this may cancel by chance. */
#define FEWEST_SOUNDING 8

/* Smaller samples reach the floor of the logarithm, and soon the end of float32's range. */
#define FAINTEST 1e-12

#define FIRST_ROW " The first such row starts %" G_GINT64_FORMAT " ms in."

static gsize
find_channel (const SpecInput *input, const SpecChunk *chunk, guint channel)
{
  if (!input->planar)
    return (gsize) channel * spec_format_bytes (input->format);
  return spec_chunk_find_plane (chunk, channel);
}

void
spec_sample_watch_add (SpecSampleWatch *self, const SpecPlan *plan, const SpecChunk *chunk)
{
  const SpecInput *input = &plan->input;
  const gboolean mixes = plan->settings.channel_mode == SPEC_CHANNELS_MIX &&
      plan->settings.input != SPEC_INPUT_IQ && input->channels > 1;
  const gboolean may_be_faint = spec_format_is_float (input->format) && self->peak < FAINTEST;
  if (!(mixes || may_be_faint) || !chunk->data || chunk->is_on_device)
    return;
  while (self->to_skip < chunk->count) {
    const guint8 *sample = chunk->data + self->to_skip * spec_input_sample_stride (input);
    gdouble mix = 0, energy = 0;
    for (guint channel = 0; channel < input->channels; channel++) {
      const gdouble value = spec_sample_decode (
          sample + find_channel (input, chunk, channel), input->format, input->big_endian);
      energy += value * value;
      mix += value;
      /* The denormals that a filter leaves behind are silence. */
      if (input->format != SPEC_FORMAT_F32 || fabs (value) >= FLT_MIN)
        self->peak = fmax (self->peak, fabs (value * plan->settings.input_gain));
    }
    self->sounding += mixes && energy > 0;
    self->channels_energy += energy;
    self->mix_energy += mix * mix;
    self->to_skip += ++self->looked_at < FIRST_MIX_LOOKS ? FIRST_MIX_STRIDE : MIX_STRIDE;
  }
  self->to_skip -= chunk->count;
}

char *
spec_sample_watch_dup_warning (const SpecSampleWatch *self)
{
  if (self->peak > 0 && self->peak < FAINTEST)
    return spec_message ("The samples are only about %.0e in size, so their powers are too small "
                         "for float32 or lie under {log-floor}. Multiply {input-gain} by %.0e.",
        self->peak, pow (10, -round (log10 (self->peak))));
  return self->sounding >= FEWEST_SOUNDING && self->mix_energy < CANCELLED * self->channels_energy
      ? spec_message ("The channels cancel each other, so their mix is nearly silent. With "
                      "{channel-mode}=separate, each is analysed by itself.")
      : NULL;
}

char *
spec_run_count_dup_warning (const SpecRunCount *self)
{
  /* Less than a millisecond is told as one, and not as none. */
  return self->all > 1 && self->too_short > 0
      ? spec_message ("Of %" G_GUINT64_FORMAT " stretches of unbroken audio, %" G_GUINT64_FORMAT
                      " had too few samples for one frame, so %.0f ms were not analysed. A smaller "
                      "{fft-size}, or {padding}=reflect, takes them in.",
            self->all, self->too_short, MAX (1000 * self->lost_seconds, 1))
      : NULL;
}

/* Such a sample reaches every value of its channel, so one value of each tells. */
static gboolean
is_spoiled (const SpecShape *shape, const guint8 *frames, gsize index)
{
  const gsize row_bytes = spec_shape_frame_bytes (shape) / shape->channels;
  const guint8 *row = frames + index * row_bytes * shape->channels;
  for (guint channel = 0; channel < shape->channels; channel++, row += row_bytes) {
    float value;
    if (shape->type == SPEC_TYPE_FLOAT16)
      spec_halves_to_floats (row + row_bytes - sizeof (SpecHalf), 1, &value);
    else
      memcpy (&value, row + row_bytes - sizeof value, sizeof value);
    if (!isfinite (value))
      return TRUE;
  }
  return FALSE;
}

gsize
spec_find_spoiled_frame (const SpecPlan *plan, const void *frames, gsize count)
{
  const SpecSettings *s = &plan->settings;
  if (count == 0 ||
      !(spec_format_is_float (plan->input.format) || s->output == SPEC_OUTPUT_COHERENCE))
    return count;

  /* A sample lies under at least `stride` windows in a row, so it is enough to look at one frame in
   * so many, and at the last. */
  const gsize stride = plan->average ? 1 : MAX (s->window_size / s->hop_size, 1);
  for (gsize index = 0; index + 1 < count + stride; index += stride) {
    gsize first = MIN (index, count - 1);
    if (!is_spoiled (&plan->output, frames, first))
      continue;
    while (first > 0 && is_spoiled (&plan->output, frames, first - 1))
      first--;
    return first;
  }
  return count;
}

char *
spec_spoiled_frame_dup_warning (const SpecPlan *plan, gint64 time)
{
  const gint64 ms = time / (gint64) SPEC_MILLISECOND;
  if (plan->settings.output != SPEC_OUTPUT_COHERENCE)
    return spec_message ("Some samples are NaN, infinite or far too large, and so are the rows "
                         "that they reach." FIRST_ROW,
        ms);
  if (!spec_format_is_float (plan->input.format))
    return spec_message ("Coherence is NaN where a channel is silent." FIRST_ROW, ms);
  return spec_message ("Coherence is NaN where a channel is silent, holds NaN, or is so far from 1 "
                       "that it needs an {input-gain}." FIRST_ROW,
      ms);
}
