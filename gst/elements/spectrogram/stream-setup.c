/* Turns caps and properties into a reservation, and changes it when they change. */
#include "gst/elements/spectrogram/caps.h"
#include "gst/elements/spectrogram/stream.h"
#include "gst/lib/times.h"

/* Of audio at the old rate, which queues upstream may still hold. */
#define RATE_PATIENCE_SECONDS 5

void
spec_stream_release (SpecStream *self)
{
  spec_intake_detach (&self->intake);
  spec_delivery_detach (&self->delivery);
  spec_reservation_clear (&self->reservation);
  spec_report_reservation (&self->report, NULL);
}

static SpecStreamHints
ask_upstream (GstPad *sinkpad)
{
  SpecStreamHints hints = {.duration = GST_CLOCK_TIME_NONE};
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  if (gst_pad_peer_query (sinkpad, latency))
    gst_query_parse_latency (latency, &hints.live, NULL, NULL);
  gint64 duration;
  if (!hints.live && gst_pad_peer_query_duration (sinkpad, GST_FORMAT_TIME, &duration))
    hints.duration = duration;
  return hints;
}

/* An average of the whole run has no latency that a live pipeline could wait out. */
static void
update_latency (SpecStream *self, const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const guint64 frames_held = MAX (s->average, 1) - 1 + (s->drop_last_frame ? 1 : 0);
  const guint64 samples = MAX (plan->first_frame_start, 0) + plan->span + frames_held * s->hop_size;
  const GstClockTime latency = gst_util_uint64_scale_int_ceil (samples, GST_SECOND, s->rate);
  spec_latency_set (self->element, &self->frame_latency, latency);
}

static gboolean
reserve (SpecStream *self, GError **error)
{
  g_autoptr (SpecPlan) plan = spec_plan_new (&self->settings, &self->input, error);
  if (!plan)
    return FALSE;
  const SpecStreamHints hints = ask_upstream (self->sinkpad);
  if (!spec_reservation_make (&self->reservation, plan, &self->options, &hints, error)) {
    spec_reservation_clear (&self->reservation);
    return FALSE;
  }

  spec_delivery_attach (&self->delivery, &self->reservation);
  spec_intake_attach (&self->intake, &self->reservation);
  spec_report_reservation (&self->report, &self->reservation);
  if (plan->warning)
    GST_ELEMENT_WARNING (self->element, RESOURCE, SETTINGS, ("%s", plan->warning), (NULL));
  update_latency (self, plan);

  g_autoptr (GstCaps) caps = spec_caps_describe_output (plan);
  return spec_intake_send_event (&self->intake, gst_event_new_caps (caps));
}

static gboolean
same_input (const SpecInput *a, const SpecInput *b)
{
  return a->format == b->format && a->big_endian == b->big_endian && a->planar == b->planar &&
      a->channels == b->channels && a->rate == b->rate;
}

/* A new `rate` needs new caps first. The old settings go on while upstream gets there. */
static gboolean
waits_for_rate (SpecStream *self, gint rate)
{
  if (rate == 0 || (guint) rate == self->input.rate || self->rate_patience == 1)
    return FALSE;
  if (self->rate_patience > 0)
    return TRUE;

  g_autoptr (GstCaps) wanted = gst_caps_new_simple ("audio/x-raw", "rate", G_TYPE_INT, rate, NULL);
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (self->sinkpad, wanted);
  if (gst_caps_is_empty (possible))
    return FALSE;
  gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  self->asked_for_rate = TRUE;
  self->rate_patience = (gint64) RATE_PATIENCE_SECONDS * self->input.rate;
  return TRUE;
}

gboolean
spec_stream_configure (SpecStream *self)
{
  if (!self->input_caps || !spec_delivery_is_flowing (&self->delivery))
    return FALSE;

  SpecSettings settings;
  const GstClockTime max_latency = self->options.max_latency;
  GST_OBJECT_LOCK (self->element);
  spec_properties_take (&self->properties, &settings, &self->options);
  GST_OBJECT_UNLOCK (self->element);

  const SpecPlan *plan = self->reservation.plan;
  const gboolean input_stays = plan && same_input (&plan->input, &self->input);
  if (plan && (input_stays || self->asked_for_rate) && waits_for_rate (self, settings.rate)) {
    settings = self->settings;
    if (!input_stays)
      settings.rate = 0;
  } else {
    self->rate_patience = 0;
  }
  if (input_stays && spec_settings_equal (&settings, &self->settings)) {
    /* The frames that wait now have the old deadline. */
    return self->options.max_latency >= max_latency || spec_intake_send_ready (&self->intake);
  }

  if (!spec_intake_end_run (&self->intake) || !spec_queue_drain (&self->queue)) {
    g_atomic_int_set (&self->properties.changed, TRUE);
    return FALSE;
  }
  spec_stream_release (self);
  self->settings = settings;

  g_autoptr (GError) error = NULL;
  const gboolean reserved = reserve (self, &error);
  if (error)
    spec_stream_fail (self, error);
  return reserved;
}

gboolean
spec_stream_set_caps (SpecStream *self, GstCaps *caps)
{
  if (self->input_caps && gst_caps_is_equal (caps, self->input_caps))
    return TRUE;
  spec_intake_end_run (&self->intake);

  g_autoptr (GError) error = NULL;
  if (!spec_caps_read_input (caps, &self->input, &error)) {
    spec_stream_fail (self, error);
    return FALSE;
  }
  gst_caps_replace (&self->input_caps, caps);
  self->intake.timeline.rate = self->input.rate;
  self->rate_patience = 0;

  /* If this cannot be done now, the next buffer returns why, and the first after a flush tries
   * again. */
  g_atomic_int_set (&self->properties.changed, TRUE);
  spec_stream_configure (self);
  return TRUE;
}
