/* Keeps the output going while live input has stopped.
 *
 * The input may only be late, so the run stays open. The task sends the open row of average-time
 * once its interval has passed, and GAP events that follow the clock. Audio that comes after all
 * goes on with the run, and what is left of that row's interval makes a second row for it. */
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/internal.h"

/* Times here are in microseconds. */

/* Input is overdue this long after its last buffer's length and upstream's latency. */
#define PATIENCE (400 * G_TIME_SPAN_MILLISECOND)

/* From then on, the task looks this often. */
#define STEP (40 * G_TIME_SPAN_MILLISECOND)

/* After a stall of the whole process, the first looks may come before upstream has had its turn. */
#define LOOKS_TO_BE_SURE 3

/* A long pause is remembered for this many times its length. A still longer one was an outage, and
 * must not delay the finding of the next. */
#define PAUSE_MEMORY 100
#define LONGEST_USUAL_PAUSE (5 * G_TIME_SPAN_SECOND)

static gint64
to_microseconds (GstClockTime time)
{
  return spec_time_to_signed (time) / (gint64) GST_USECOND;
}

/* A source that sends in bursts is not overdue between them. */
void
spec_silence_add_arrival (SpecSilence *self, gint64 now, gint64 expected_pause)
{
  const gint64 pause = self->last_arrival ? now - self->last_arrival : 0;
  if (pause <= LONGEST_USUAL_PAUSE)
    self->longest_pause = MAX (self->longest_pause - pause / PAUSE_MEMORY, pause);
  self->expected_pause = expected_pause;
  self->last_arrival = now;
  self->looks = 0;
}

gint64
spec_silence_get_deadline (const SpecSilence *self)
{
  return self->last_arrival + MAX (self->expected_pause, self->longest_pause) + PATIENCE;
}

void
spec_silence_note_arrival_locked (GstGpuSpectrogram *self, GstClockTime length)
{
  SpecInputState *input = &self->input;
  if (!GST_CLOCK_TIME_IS_VALID (input->live_latency))
    return;
  const gint64 now = g_get_monotonic_time ();
  if (input->silence.last_arrival == 0)
    spec_stream_set_alarm (self->stream, now + PATIENCE);
  spec_silence_add_arrival (
      &input->silence, now, to_microseconds (length) + to_microseconds (input->live_latency));
}

/* A sink waits for a GAP's time, so that must not lie ahead of the pipeline's clock. */
static GstClockTime
limit_to_clock_locked (GstGpuSpectrogram *self, GstClockTime time)
{
  const GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  const GstSegment *segment = &self->input.timeline.segment;
  return MIN (MIN (time, segment->stop),
      gst_segment_position_from_running_time (segment, GST_FORMAT_TIME, now));
}

static void
pass_time_locked (GstGpuSpectrogram *self, gint64 elapsed)
{
  SpecInputState *input = &self->input;
  const GstClockTime now = spec_time_add (input->timeline.next_time, elapsed * GST_USECOND);
  if (!spec_input_pass_time_locked (self, now))
    return;

  /* Downstream must not move past a row that is still to come. */
  const GstClockTime start = MAX (input->timeline.next_time, input->silence.gap_end);
  const GstClockTime end = limit_to_clock_locked (self, now);
  if (end <= start || GST_CLOCK_TIME_IS_VALID (spec_stream_get_open_row_time (self->stream)))
    return;
  input->silence.gap_end = end;
  spec_input_send_event_locked (self, spec_overdue_event_new (start, end - start));
}

/* Returns when to look again, or 0. */
static gint64
look_locked (GstGpuSpectrogram *self, gint64 now)
{
  SpecSilence *silence = &self->input.silence;
  if (silence->last_arrival == 0 || !spec_get_plan_locked (self))
    return silence->last_arrival = 0;
  const gint64 due = spec_silence_get_deadline (silence);
  if (now < due)
    return MIN (due, now + PATIENCE + silence->expected_pause);

  GST_OBJECT_LOCK (self);
  const gboolean playing = self->playing;
  GST_OBJECT_UNLOCK (self);
  if (!playing) {
    silence->last_arrival = now;
    return now + PATIENCE;
  }
  if (silence->looks < LOOKS_TO_BE_SURE && ++silence->looks == LOOKS_TO_BE_SURE)
    GST_DEBUG_OBJECT (self, "the live input has stopped, so time passes without it");
  if (silence->looks == LOOKS_TO_BE_SURE && spec_stream_is_empty (self->stream) &&
      self->input.sent_segment.format == GST_FORMAT_TIME)
    pass_time_locked (self, now - silence->last_arrival);
  return now + STEP;
}

/* The task must not wait for these locks. Upstream has not stopped while it holds one. */
void
spec_silence_look (GstGpuSpectrogram *self)
{
  const gint64 now = g_get_monotonic_time ();
  if (!GST_PAD_STREAM_TRYLOCK (self->sinkpad)) {
    spec_stream_set_alarm (self->stream, now + STEP);
    return;
  }
  if (g_mutex_trylock (&self->input_lock)) {
    spec_stream_set_alarm (self->stream, look_locked (self, now));
    g_mutex_unlock (&self->input_lock);
  } else {
    spec_stream_set_alarm (self->stream, now + STEP);
  }
  GST_PAD_STREAM_UNLOCK (self->sinkpad);
}
