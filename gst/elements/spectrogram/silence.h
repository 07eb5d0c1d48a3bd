/* Follows when live input arrives, to tell when it has stopped. Times are in microseconds, and
 * monotonic. */
#pragma once

#include <gst/gst.h>

typedef struct {
  gint64 last_arrival; /* 0 while no input is expected */
  gint64 expected_pause;
  gint64 longest_pause; /* of late, within a run */
  guint looks;          /* that have found the input overdue */
  GstClockTime gap_end; /* the timestamp up to which GAP events have gone out */
} SpecSilence;

void spec_silence_add_arrival (SpecSilence *self, gint64 now, gint64 expected_pause);

/* From this time on, the input is overdue. */
gint64 spec_silence_get_deadline (const SpecSilence *self);
