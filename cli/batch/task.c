#include "cli/batch/task.h"

#include "cli/terminal.h"
#include "engine/plan/plan.h"
#include "io/reader/reader.h"

SpecTask *
spec_task_new (SpecBatchOutput *output, SpecSetups *setups, SpecClipper *clipper,
    const SpecReaderOptions *reading)
{
  SpecTask *self = g_new0 (SpecTask, 1);
  self->output = output;
  self->clipper = clipper;
  if (output->outcome.kind != SPEC_OUTCOME_WRITTEN)
    return self;

  GError *error = NULL;
  self->reader = spec_reader_open (output->source->path, reading, &error);
  const SpecReaderInfo *info = self->reader ? spec_reader_get_info (self->reader) : NULL;
  self->setup = info ? spec_setups_get (setups, info, &error) : NULL;
  if (!self->setup)
    spec_batch_output_fail (output, error);
  else if (info->start_utc != SPEC_NO_UTC)
    output->start.utc = info->start_utc;
  return self;
}

void
spec_task_free (SpecTask *self)
{
  g_clear_pointer (&self->reader, spec_reader_free);
  g_clear_pointer (&self->setup, spec_setup_unref);
  spec_batch_output_free (self->output);
  g_free (self);
}

static void
close_reader (SpecTask *self)
{
  SpecOutcome *outcome = &self->output->outcome;
  for (char *warning; (warning = spec_reader_take_warning (self->reader));)
    g_ptr_array_add (outcome->warnings, warning);
  const char *cancelled = spec_cancellation_get_warning (&self->cancellation);
  if (cancelled)
    g_ptr_array_add (outcome->warnings, g_strdup (cancelled));
  outcome->seconds = (gdouble) self->samples / self->setup->plan->input.rate;
  self->output->shortfall = g_strdup (spec_reader_get_shortfall (self->reader));
  g_clear_pointer (&self->reader, spec_reader_free);
}

gint64
spec_task_read (SpecTask *self, guint8 *samples, gint64 most)
{
  const SpecPlan *plan = self->setup->plan;
  const gsize sample_bytes = spec_input_sample_bytes (&plan->input);
  gint64 count = 0;
  gboolean ended = !self->reader || self->output->outcome.error;
  while (!ended && count < most) {
    GError *error = NULL;
    const gint64 read =
        spec_reader_read (self->reader, samples + count * sample_bytes, most - count, NULL, &error);
    if (read < 0)
      spec_batch_output_fail (self->output, error);
    ended = read <= 0;
    count += MAX (read, 0);
  }

  self->samples += count;
  if (plan->settings.channel_mode == SPEC_CHANNELS_MIX && plan->settings.input != SPEC_INPUT_IQ)
    spec_cancellation_add (
        &self->cancellation, samples, count, plan->input.channels, plan->input.format);
  if (ended && self->reader)
    close_reader (self);
  return count;
}

void
spec_task_begin_frames (SpecTask *self)
{
  if (self->clipper)
    spec_clipper_begin (self->clipper, self->setup->plan, self->output);
  else
    spec_batch_output_set_contents (self->output, self->setup->frames);
}

void
spec_task_add_frames (SpecTask *self, const void *frames, gsize count)
{
  const SpecPlan *plan = self->setup->plan;
  if (self->setup->watches_floor && !self->output->outcome.error &&
      spec_floor_watch_add (
          &self->floor_watch, plan, frames, count * plan->output.channels * plan->output.bins)) {
    g_autofree char *warning = spec_message (SPEC_FLOOR_WARNING);
    spec_warn_once (warning);
  }

  const gint64 audio_left =
      spec_plan_count_audio_frames (plan, self->samples) - (gint64) self->output->outcome.frames;
  self->output->outcome.frames += count;
  if (self->clipper)
    spec_clipper_add (self->clipper, frames, count * self->setup->frames->row_bytes,
        audio_left < (gint64) count ? MAX (audio_left, 0) : -1);
  else
    spec_batch_output_append (self->output, (SpecRows){.values = frames, .count = count});
}

void
spec_task_end_frames (SpecTask *self, const char *backend)
{
  if (self->clipper)
    spec_clipper_end (self->clipper);
  self->output->outcome.backend = backend;
  spec_batch_output_publish (self->output);
}
