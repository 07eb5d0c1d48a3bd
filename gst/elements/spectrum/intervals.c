#include "gst/elements/spectrum/intervals.h"

void
spec_intervals_init (SpecIntervals *self, GstClockTime interval, guint rate, guint fft_size)
{
  const guint64 samples = gst_util_uint64_scale (interval, rate, GST_SECOND);
  *self = (SpecIntervals){.rate = rate,
      .fft_size = fft_size,
      .whole_samples = samples,
      .fraction = interval % GST_SECOND * rate % GST_SECOND,
      .length = samples};
}

void
spec_intervals_restart (SpecIntervals *self)
{
  self->position = self->owed = 0;
}

void
spec_intervals_begin_buffer (SpecIntervals *self, GstClockTime timestamp)
{
  if (self->position == 0)
    self->timestamp = timestamp;
}

/* An owed sample lengthens not the next interval but the one after it, as in the stock element. */
static void
start_next_interval (SpecIntervals *self)
{
  if (GST_CLOCK_TIME_IS_VALID (self->timestamp))
    self->timestamp += gst_util_uint64_scale (self->length, GST_SECOND, self->rate);
  self->length = MAX (self->whole_samples, 1) + self->owed / GST_SECOND;
  self->owed = self->owed % GST_SECOND + self->fraction;
  self->position = 0;
}

SpecIntervalStep
spec_intervals_advance (SpecIntervals *self, gsize available)
{
  const guint64 rest_of_window = self->fft_size - self->position % self->fft_size;
  const guint64 rest_of_interval = self->length - self->position;
  SpecIntervalStep step = {.samples = MIN (available, MIN (rest_of_window, rest_of_interval)),
      .timestamp = self->timestamp};
  step.ends_interval = step.samples == rest_of_interval;
  step.ends_window =
      step.samples == rest_of_window || (step.ends_interval && self->length < self->fft_size);
  /* The window of a short interval takes the rest of its samples from the intervals before. */
  const gboolean windows_reach_back = self->whole_samples < self->fft_size;
  step.is_analysed = windows_reach_back || rest_of_window <= rest_of_interval;
  step.is_whole_window = !windows_reach_back && step.samples == self->fft_size;
  self->position += step.samples;
  if (step.ends_interval)
    start_next_interval (self);
  return step;
}
