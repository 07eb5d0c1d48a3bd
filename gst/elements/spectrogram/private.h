/* The element's fields, the locks that guard them, and what its files share.
 *
 *   chain, events -> input.c -> | the engine's stream | -> output.c -> push
 *
 * docs/architecture.md gives the order of locks. */
#pragma once

#include "engine/run/stream.h"
#include "engine/run/watch.h"
#include "gst/elements/elements.h"
#include "gst/elements/meta-queue.h"
#include "gst/elements/report.h"
#include "gst/elements/spectrogram/dropouts.h"
#include "gst/elements/spectrogram/gstgpuspectrogram.h"
#include "gst/elements/spectrogram/silence.h"
#include "gst/elements/spectrogram/utc.h"
#include "gst/elements/upstream.h"

#define GST_CAT_DEFAULT spec_spectrogram_debug

/* Guarded by the element's object lock. */
typedef struct {
  SpecOptions options;
  SpecChoices choices;
  SpecChoices committed; /* what the stream may take: never half of one g_object_set () */
  guint tokens_out;      /* one for each change to `choices` by a call that may not have ended */
  gboolean owes_token;   /* a change got none, because too many were out */
  gboolean changed;      /* since the stream was last brought into line */
} SpecProperties;

/* The sink pad's side. `input_lock` guards it, and whoever holds that is the stream's producer. */
typedef struct {
  GstCaps *caps;
  SpecInput format;
  guint64 sent_mask;     /* the channel-mask of the output's caps, or 0 */
  SpecSettings settings; /* that the stream was opened with */
  SpecOptions options;   /* the properties as they were when last looked at */
  SpecTimeline timeline;
  SpecUtcFinder utc;
  SpecClock clock;           /* what the stream was last given */
  GstClockTime live_latency; /* upstream's, or GST_CLOCK_TIME_NONE if that is not live */
  SpecSampleWatch sample_watch;
  SpecRunCount run_count;
  gdouble tuning; /* the centre frequency that upstream has told, or 0 */
  gboolean was_retuned;
  guint latest_warning; /* of a plan */

  SpecSilence silence;
  SpecDropoutWatch dropouts;
  GstClockTimeDiff lost_time; /* is added to the input's timestamps, which lack it */

  /* After the rate that resampler=none requires has changed, the samples that may still come at the
   * old rate before the element stops waiting for upstream. It is 0 when the element is not
   * waiting, and stops at 1. */
  gint64 samples_until_new_rate;
  gboolean asked_for_rate; /* so caps may come for a `rate` that has changed again since */

  GstEvent *stream_start;  /* of the next stream, held back while this one's run is open */
  GstSegment sent_segment; /* its format is undefined until one has gone out */
  GstSegment last_segment; /* the same, but it outlasts the arrival of the next */
  guint32 segment_seqnum;
  guint buffers_until_gap; /* 0 once a frame or a GAP is on its way, until the next flush */
  gboolean src_is_active;
} SpecInputState;

struct _GstGpuSpectrogram {
  GstElement parent;
  GstPad *sinkpad;
  GstPad *srcpad;
  SpecStream *stream;
  GThread *cuda_start; /* only state changes touch this */

  /* As it was when the element last went to READY, so that what other elements of the pipeline do
   * while streaming cannot sway backend=auto. */
  SpecCudaState cuda;

  /* The streaming thread holds this while it works, and the task when a deadline has passed. */
  GMutex input_lock;
  SpecInputState input;

  SpecMetaQueue metas;

  /* Only the stream's consumer touches these. */
  guint64 next_offset;
  GstSegment pushed_segment;
  gboolean owes_discont;
  gboolean tells_clipped;

  /* The object lock guards the rest. */
  SpecProperties properties;
  SpecReport report;
  GstClockTime frame_latency; /* from a frame's timestamp until its last sample is here */
  GstFlowReturn flow;
  gboolean upstream_saw_flow; /* it got a bad one from chain (), and will post its own error */
  gboolean playing;
  gboolean sinks_preroll_again;
};

/* NULL while the stream is closed. */
static inline const SpecPlan *
spec_get_plan_locked (const GstGpuSpectrogram *self)
{
  return spec_executor_get_plan (spec_stream_get_executor (self->stream));
}

/* properties.c */

void spec_properties_install (GObjectClass *klass);

/* Makes a property count as never set. Returns FALSE if there is no such writable property. */
gboolean spec_properties_unset (GstGpuSpectrogram *self, const char *name);

/* Commits valid choices even while an application has frozen the element's notifications. */
void spec_properties_commit_if_valid (GstGpuSpectrogram *self);

/* Makes `settings` a copy of those that are committed, which owns its tables. `tuning` is the
 * centre frequency of I/Q input, unless the user has set one. */
void spec_properties_copy_settings (
    GstGpuSpectrogram *self, gdouble tuning, SpecSettings *settings);

/* caps.c */

void spec_caps_add_pad_templates (GstElementClass *element_class);

/* The one rate that the input may have, or 0 if the element takes any. */
gint spec_caps_get_required_rate (const SpecSettings *settings);

/* The answer to a caps query on the sink pad. `filter` may be NULL. */
GstCaps *spec_caps_offer_input (GstPad *sinkpad, const SpecSettings *settings, GstCaps *filter);

gboolean spec_caps_read_input (const GstCaps *caps, SpecInput *input, GError **error);

/* The input's channel-mask if the inverse needs it to place the channels, and otherwise 0. */
guint64 spec_caps_get_kept_mask (const SpecPlan *plan, const GstCaps *input);

GstCaps *spec_caps_describe_output (const SpecPlan *plan, const GstCaps *input);

/* Posts which properties to set, if downstream cannot take the output's caps. */
void spec_caps_explain_refusal (GstPad *srcpad);

/* audio.c */

typedef struct {
  /* Jobs may go on reading a large buffer, so `bytes` keeps that alive and mapped. A small one, as
   * live sources give many a second, has only a mapping, which needs no allocation. */
  GBytes *bytes;
  GstBuffer *mapped;
  GstMapInfo map;

  gsize size;
  SpecChunk whole;
  gsize step_bytes;  /* from one sample to the next of the same channel */
  gsize stray_bytes; /* at the end, too few for a sample of each channel */
} SpecAudio;

/* `audio` starts zeroed, and is to be cleared even after a failure. It borrows the buffer. */
gboolean spec_audio_read (
    SpecAudio *audio, GstBuffer *buffer, const SpecInput *input, GError **error);
void spec_audio_clear (SpecAudio *audio);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecAudio, spec_audio_clear)

/* input.c. A name that ends in _locked needs `input_lock`. Such a function returns FALSE if it has
 * met a flush. */

GstFlowReturn spec_input_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer);

/* Takes the event. */
gboolean spec_input_take_event (GstGpuSpectrogram *self, GstEvent *event);

/* Waits until every frame that is ready has gone downstream. Returns FALSE when flushing. */
gboolean spec_input_drain (GstGpuSpectrogram *self);

/* The stream's callback for the time of a run position. */
guint64 spec_input_get_time (gpointer data, gint64 position);

/* Queues the frames that are ready. */
gboolean spec_input_send_ready_locked (GstGpuSpectrogram *self);

/* Takes the event, and queues it behind the frames that are ready. A stream-start waits for the
 * run's end, or for the next event. */
gboolean spec_input_send_event_locked (GstGpuSpectrogram *self, GstEvent *event);

/* Queues the open row of average-time if `timestamp` is past it. */
gboolean spec_input_pass_time_locked (GstGpuSpectrogram *self, GstClockTime timestamp);

/* The time of the open run's next output frame. */
GstClockTime spec_input_get_pending_time_locked (const GstGpuSpectrogram *self);

/* Forgets the run and the segment. The stream has just been flushed. */
void spec_input_reset_locked (GstGpuSpectrogram *self);

/* Closes the stream and forgets the caps. */
void spec_input_close_locked (GstGpuSpectrogram *self);

/* silence.c */

/* `length` is that of the buffer or the GAP that has arrived. */
void spec_silence_note_arrival_locked (GstGpuSpectrogram *self, GstClockTime length);

/* For the task, when the stream's alarm has rung. */
void spec_silence_look (GstGpuSpectrogram *self);

/* output.c. Any thread may call these. */

/* The stream's callbacks. Their data is the element. */
void spec_output_take_frames (gpointer data, const SpecFrames *frames);
void spec_output_take_clipped (gpointer data, const SpecClipped *clipped);
void spec_output_take_error (gpointer data, const GError *error);
gboolean spec_output_take_event (gpointer data, gpointer marker);
void spec_output_note_job (gpointer data, gboolean read_in_place);

/* Posts an error, and stops the flow until the next flush. */
void spec_output_fail (GstGpuSpectrogram *self, const GError *error);

/* Starts afresh after a flush. */
void spec_output_reset (GstGpuSpectrogram *self);

/* Lets output flow again after downstream has returned EOS. */
void spec_output_lift_eos (GstGpuSpectrogram *self);

GstFlowReturn spec_output_get_flow (GstGpuSpectrogram *self);

/* Whether output is still wanted. An unlinked pad may be linked again at any time. */
gboolean spec_output_is_flowing (GstGpuSpectrogram *self);

/* The flow, for the chain function to return. */
GstFlowReturn spec_output_tell_upstream (GstGpuSpectrogram *self);

/* Call this after the executor has opened, closed or changed its back end. */
void spec_report_executor (gpointer element);

/* memory.c */

/* Lets the library wrap an application's device memory. Call it once. */
void spec_device_allocator_register (void);

/* An active pool without a limit. Its buffers are of `kind`, or else in plain memory. */
GstBufferPool *spec_input_pool_new (SpecMemoryKind kind, gint device, guint buffer_size);
