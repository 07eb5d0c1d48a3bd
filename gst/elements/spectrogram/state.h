/* The element's fields, and the locks that guard them.
 *
 *   chain, events -> input -> | the engine's stream | -> output -> push
 *
 * Each file calls only those after it in this list: gstgpuspectrogram.c, task.c, buffers.c,
 * events.c, setup.c, input.c, output.c, report.c. docs/architecture.md gives the order of locks. */
#pragma once

#include "engine/run/floor-watch.h"
#include "engine/run/stream.h"
#include "gst/elements/spectrogram/clock.h"
#include "gst/elements/spectrogram/debug.h"
#include "gst/elements/spectrogram/gstgpuspectrogram.h"
#include "gst/elements/spectrogram/properties.h"
#include "gst/elements/spectrogram/timeline.h"

/* The sink pad's side. `input_lock` guards it, and whoever holds that is the stream's producer. */
typedef struct {
  GstCaps *caps;
  SpecInput format;
  SpecSettings settings; /* that the stream was opened with */
  SpecOptions options;   /* the properties as they were when last looked at */
  SpecTimeline timeline;
  SpecClockFollower clock;

  /* After the rate that resampler=none requires has changed, the samples that may still come at the
   * old rate before the element stops waiting for upstream. It is 0 when the element is not
   * waiting, and stops at 1. */
  gint64 samples_until_new_rate;
  gboolean asked_for_rate; /* so caps may come for a `rate` that has changed again since */

  GstEvent *stream_start;  /* of the next stream, held back while this one's run is open */
  GstSegment sent_segment; /* its format is undefined until one has gone out */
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

  /* Only the stream's consumer touches these. */
  guint64 next_offset;
  SpecFloorWatch floor_watch;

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
