#include "engine/run/watch.h"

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

/* After each so many looks at levels, one more value is skipped between two. */
#define LOOKS_FOR_EACH_STRIDE 256

static gsize
find_channel (const SpecInput *input, const SpecChunk *chunk, guint channel)
{
  if (!input->planar)
    return (gsize) channel * spec_format_bytes (input->format);
  return chunk->plane_offsets ? chunk->plane_offsets[channel] : channel * chunk->plane_stride;
}

void
spec_mix_watch_add (SpecMixWatch *self, const SpecPlan *plan, const SpecChunk *chunk)
{
  const SpecInput *input = &plan->input;
  if (plan->settings.channel_mode != SPEC_CHANNELS_MIX || plan->settings.input == SPEC_INPUT_IQ ||
      input->channels == 1 || !chunk->data || chunk->is_on_device)
    return;
  while (self->to_skip < chunk->count) {
    const guint8 *sample = chunk->data + self->to_skip * spec_input_sample_stride (input);
    gdouble mix = 0, energy = 0;
    for (guint channel = 0; channel < input->channels; channel++) {
      const gdouble value = spec_sample_decode (
          sample + find_channel (input, chunk, channel), input->format, input->big_endian);
      energy += value * value;
      mix += value;
    }
    self->sounding += energy > 0;
    self->channels_energy += energy;
    self->mix_energy += mix * mix;
    self->to_skip += ++self->looked_at < FIRST_MIX_LOOKS ? FIRST_MIX_STRIDE : MIX_STRIDE;
  }
  self->to_skip -= chunk->count;
}

char *
spec_mix_watch_dup_warning (const SpecMixWatch *self)
{
  return self->sounding >= FEWEST_SOUNDING && self->mix_energy < CANCELLED * self->channels_energy
      ? spec_message ("The channels cancel each other, so their mix is nearly silent. With "
                      "{channel-mode}=separate, each is analysed by itself.")
      : NULL;
}

char *
spec_run_count_dup_warning (const SpecRunCount *self)
{
  return self->all > 1 && self->too_short > 0
      ? spec_message ("Of %" G_GUINT64_FORMAT " stretches of unbroken audio, %" G_GUINT64_FORMAT
                      " had too few samples for one frame, so %.0f ms were not analysed. A smaller "
                      "{fft-size}, or {padding}=zero, takes them in.",
            self->all, self->too_short, 1000 * self->lost_seconds)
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
  if (plan->input.format != SPEC_FORMAT_F32 && plan->input.format != SPEC_FORMAT_F64)
    return count;

  /* A sample lies under this many windows in a row, unless the frames end first. */
  const gsize stride = plan->average ? 1 : MAX (s->window_size / s->hop_size, 1);
  for (gsize index = 0; index + 1 < count + stride; index += stride) {
    gsize first = MIN (index, count - 1);
    if (count == 0 || !is_spoiled (&plan->output, frames, first))
      continue;
    while (first > 0 && is_spoiled (&plan->output, frames, first - 1))
      first--;
    return first;
  }
  return count;
}

char *
spec_spoiled_frame_dup_warning (gint64 time)
{
  return g_strdup_printf ("Some samples are NaN, infinite or far too large, and so are the rows "
                          "that they reach. The first such row starts %" G_GINT64_FORMAT " ms in.",
      MAX (time, 0) / (gint64) SPEC_MILLISECOND);
}

gboolean
spec_floor_watch_add (SpecFloorWatch *self, const SpecPlan *plan, const void *frames, gsize count)
{
  const SpecSettings *s = &plan->settings;
  const gboolean is_half = plan->output.type == SPEC_TYPE_FLOAT16;
  const SpecStage *last = spec_plan_stages_end (plan) - (is_half ? 2 : 1);
  /* Only levels in a unit have a floor that matters and that can be seen. */
  if (s->scaling == SPEC_SCALING_NONE || s->log_floor != SPEC_DEFAULT_LOG_FLOOR ||
      s->log_floor_mode != SPEC_FLOOR_CLAMP || last->kind != SPEC_STAGE_LOG)
    return FALSE;

  const SpecHalf half_floor = spec_half_from_float (last->log.of_floor);
  const guint64 values = (guint64) count * plan->output.channels * plan->output.bins;
  guint64 index = self->to_skip;
  for (; index < values; index += 1 + self->looked_at++ / LOOKS_FOR_EACH_STRIDE)
    self->on_floor += is_half ? ((const SpecHalf *) frames)[index] == half_floor
                              : ((const float *) frames)[index] <= last->log.of_floor;
  self->to_skip = index - values;
  return self->on_floor > 0 && 20 * self->on_floor >= self->looked_at;
}

char *
spec_floor_watch_dup_warning (void)
{
  return spec_message (
      "Many levels are below the default {log-floor} of 1e-10, and read as that floor. Set "
      "{log-floor}=1e-30 to see them, or {log-floor}=1e-10 to keep the floor without this "
      "warning.");
}
