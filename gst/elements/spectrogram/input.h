/* The sink pad's side: gives the stream its samples and events, and keeps their times.
 *
 * Here and in the files above, a name that ends in _locked needs `input_lock`. Such a function
 * returns FALSE if it has met a flush. */
#pragma once

#include "gst/elements/spectrogram/audio.h"
#include "gst/elements/spectrogram/state.h"

/* The stream's callback for the time of a run position. */
guint64 spec_input_get_time (gpointer data, gint64 position);

/* Tells the stream if the clock has changed with an excerpt of `buffer`, before that is added. */
gboolean spec_input_follow_clock_locked (
    GstGpuSpectrogram *self, GstBuffer *buffer, const SpecExcerpt *excerpt, gboolean realign);

/* Adds samples to the run. With `realign`, the run's times follow the excerpt's from here on. */
gboolean spec_input_add_locked (
    GstGpuSpectrogram *self, const SpecAudio *audio, const SpecExcerpt *excerpt, gboolean realign);

/* Queues the frames that are ready. */
gboolean spec_input_send_ready_locked (GstGpuSpectrogram *self);

/* `cause` is for the debug log. Does nothing between runs. */
gboolean spec_input_end_run_locked (GstGpuSpectrogram *self, const char *cause);

/* Also ends the row of average-time, to which a later run could otherwise add. */
gboolean spec_input_end_output_locked (GstGpuSpectrogram *self, const char *cause);

/* Takes the event, and queues it behind the frames that are ready. A stream-start waits for the
 * run's end, or for the next event. */
gboolean spec_input_send_event_locked (GstGpuSpectrogram *self, GstEvent *event);

/* Queues the output's segment, unless it is the one that downstream has. */
gboolean spec_input_update_segment_locked (GstGpuSpectrogram *self);

/* The time of the open run's next output frame. */
GstClockTime spec_input_get_pending_time_locked (const GstGpuSpectrogram *self);

/* Sends what is pending, tells downstream that the result is incomplete, and posts the error. */
void spec_input_fail_locked (GstGpuSpectrogram *self, const GError *error);

/* Forgets the run and the segment. The stream has just been flushed. */
void spec_input_reset_locked (GstGpuSpectrogram *self);
