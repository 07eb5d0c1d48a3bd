/* All that the element is, besides its pads: the parts, and how buffers and events drive them.
 *
 *   chain -> intake (timeline, framer) -> queue -> delivery (lanes, averager) -> push */
#pragma once

#include "gst/elements/spectrogram/delivery.h"
#include "gst/elements/spectrogram/intake.h"
#include "gst/elements/spectrogram/properties.h"

typedef struct {
  GstElement *element;
  GstPad *sinkpad;
  SpecQueue queue;
  SpecDelivery delivery;
  gint playing; /* atomic, like the next */
  gint sinks_preroll_again;

  /* Guarded by the element's object lock. */
  SpecProperties properties;
  SpecReport report;
  GstClockTime frame_latency; /* from a frame's timestamp until its last sample is here */

  /* The streaming thread holds this while it works, and the task when a deadline has passed. */
  GMutex lock;
  SpecIntake intake;
  SpecReservation reservation;
  SpecSettings settings; /* that the reservation was made for */
  SpecOptions options;
  GstCaps *input_caps;
  SpecInput input;
  gint64 rate_patience;    /* samples to wait for upstream to change its rate, or 0 */
  gboolean asked_for_rate; /* so caps may come for a `rate` that has changed again since */

  GstSegment sent_segment; /* its format is undefined until one has gone out */
  guint32 segment_seqnum;
  guint buffers_until_gap; /* 0 once a frame or a GAP is on its way, until the next flush */
} SpecStream;

void spec_stream_init (SpecStream *self, GstElement *element, GstPad *sinkpad, GstPad *srcpad);
void spec_stream_clear (SpecStream *self);

/* With no thread at work: drops what is pending, as a flush does; or all memory and caps too. */
void spec_stream_flush (SpecStream *self);
void spec_stream_stop (SpecStream *self);

void spec_stream_set_playing (SpecStream *self, gboolean playing);

/* These take the buffer or the serialized event. */
GstFlowReturn spec_stream_chain (SpecStream *self, GstBuffer *buffer);
gboolean spec_stream_event (SpecStream *self, GstEvent *event);

/* Waits until every frame that is ready has gone downstream. */
gboolean spec_stream_drain (SpecStream *self);

/* One turn of the source pad's task. Returns FALSE when flushing. */
gboolean spec_stream_work (SpecStream *self);

/* The rest is for the stream's own files, and needs its lock. */

/* Brings the reservation into line with the caps and the properties. Returns whether there is one
 * to use; if not, there are no caps yet, or an error was posted, or a flush is under way. */
gboolean spec_stream_configure (SpecStream *self);

/* Also takes the caps' part in that. */
gboolean spec_stream_set_caps (SpecStream *self, GstCaps *caps);

void spec_stream_release (SpecStream *self);

/* Sends what is pending, and then posts the error. */
void spec_stream_fail (SpecStream *self, const GError *error);

/* Queues the output's segment, unless it is the one that downstream has. */
gboolean spec_stream_update_segment (SpecStream *self);
