#include "engine/run/watch.h"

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
