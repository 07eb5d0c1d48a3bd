/* Where the stock spectrum element puts its intervals and its windows.
 *
 * An interval starts with whole windows, end to end, and the samples after the last are not
 * analysed. An interval shorter than a window has one window, which ends where it does. */
#pragma once

#include <gst/gst.h>

typedef struct {
  guint rate;
  guint fft_size;
  guint64 whole_samples; /* an interval is this many samples, and `fraction` billionths of one */
  guint64 fraction;

  /* Of the current interval. */
  guint64 length;
  guint64 position;
  GstClockTime timestamp;
  guint64 owed; /* billionths of a sample by which the intervals so far were too short */
} SpecIntervals;

void spec_intervals_init (SpecIntervals *self, GstClockTime interval, guint rate, guint fft_size);

/* Starts the current interval again, as after a seek. */
void spec_intervals_restart (SpecIntervals *self);

/* An interval that starts with a buffer takes its timestamp. Others count on from the last. */
void spec_intervals_begin_buffer (SpecIntervals *self, GstClockTime timestamp);

typedef struct {
  gsize samples;
  gboolean is_analysed;     /* FALSE for the samples after an interval's last window */
  gboolean is_whole_window; /* the samples are just one window, and no later one needs them */
  gboolean ends_window;
  gboolean ends_interval;
  GstClockTime timestamp; /* of the interval that the samples belong to */
} SpecIntervalStep;

/* Moves on to the next end of a window or an interval, but by `available` samples at most. */
SpecIntervalStep spec_intervals_advance (SpecIntervals *self, gsize available);
