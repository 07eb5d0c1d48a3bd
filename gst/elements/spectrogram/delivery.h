/* The source pad's side: turns the queue's items into buffers and events, and pushes them. */
#pragma once

#include "gst/elements/spectrogram/averager.h"
#include "gst/elements/spectrogram/lanes.h"
#include "gst/elements/spectrogram/queue.h"
#include "gst/elements/spectrogram/report.h"

typedef struct {
  GstPad *srcpad;
  SpecQueue *queue;
  SpecReport *report;

  gint flow;         /* atomic: a GstFlowReturn */
  gint flow_is_told; /* atomic: upstream has seen a bad one, and will post its error */

  /* These belong to whoever has claimed the queue, and to the producer while it is drained. */
  SpecLanes lanes;
  SpecAverager averager;
  guint items_started; /* from the oldest on; the jobs among them are in lanes */
  GstClockTime group_start;
  GstClockTime group_end;
  guint64 offset;
  gboolean run_has_output;
} SpecDelivery;

/* These three need a queue that nobody works on. */
void spec_delivery_attach (SpecDelivery *self, SpecReservation *reservation);
void spec_delivery_detach (SpecDelivery *self);
void spec_delivery_flush (SpecDelivery *self);

/* Delivers the oldest item of a claimed queue, and gives up the claim. */
void spec_delivery_work (SpecDelivery *self);

/* Posts an error, and stops the flow until the next flush. */
void spec_delivery_fail (SpecDelivery *self, const GError *error);

/* Lets output flow again after downstream has returned EOS. */
void spec_delivery_lift_eos (SpecDelivery *self);

GstFlowReturn spec_delivery_get_flow (const SpecDelivery *self);

/* Whether output is still wanted. An unlinked pad may be linked again at any time. */
gboolean spec_delivery_is_flowing (const SpecDelivery *self);

/* The flow, for the chain function to return. */
GstFlowReturn spec_delivery_tell_upstream (SpecDelivery *self);
