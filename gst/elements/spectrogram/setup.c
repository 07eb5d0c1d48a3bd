#include "gst/elements/spectrogram/setup.h"

#include "gst/elements/spectrogram/caps.h"
#include "gst/elements/spectrogram/input.h"
#include "gst/elements/spectrogram/output.h"
#include "gst/lib/internal.h"

/* With resampler=none, upstream converts to `rate`. After that has changed, its queues may still
 * hold this much audio at the old rate. */
#define OLD_RATE_SECONDS 5

static void
close_stream_locked (GstGpuSpectrogram *self)
{
  spec_stream_close (self->stream);
  spec_report_executor (&self->report, spec_stream_get_executor (self->stream));
}

void
spec_setup_reset_locked (GstGpuSpectrogram *self)
{
  SpecInputState *input = &self->input;
  close_stream_locked (self);
  gst_clear_caps (&input->caps);
  spec_settings_clear (&input->settings);
  input->samples_until_new_rate = input->timeline.rate = 0;
  input->asked_for_rate = FALSE;
}

static SpecWorkload
ask_upstream (GstGpuSpectrogram *self)
{
  SpecWorkload workload = {.use = SPEC_USE_STREAM, .cuda = self->cuda};
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  if (gst_pad_peer_query (self->sinkpad, latency))
    gst_query_parse_latency (latency, &workload.live, NULL, NULL);
  gint64 duration;
  if (!workload.live && gst_pad_peer_query_duration (self->sinkpad, GST_FORMAT_TIME, &duration))
    workload.duration = MAX (duration, 0);
  GST_DEBUG_OBJECT (self, "upstream is %slive, and lasts %" GST_TIME_FORMAT " (0 is unknown)",
      workload.live ? "" : "not ", GST_TIME_ARGS (workload.duration));
  return workload;
}

/* An average of the whole run has no latency that a live pipeline could wait out. */
static void
update_latency (GstGpuSpectrogram *self, const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const guint64 frames_held = MAX (s->average, 1) - 1 + (s->drop_last_frame ? 1 : 0);
  const guint64 samples = MAX (plan->first_frame_start, 0) + plan->span + frames_held * s->hop_size;
  GstClockTime latency = gst_util_uint64_scale_int_ceil (samples, GST_SECOND, s->rate);
  if (plan->resampling) {
    const guint64 read_ahead = spec_resampling_input_end (plan->resampling, 0) + 1;
    latency += gst_util_uint64_scale_ceil (read_ahead, GST_SECOND, plan->input.rate);
  }
  spec_latency_set (GST_ELEMENT (self), &self->frame_latency, latency + s->average_time);
}

static gboolean
open_stream_locked (GstGpuSpectrogram *self, GError **error)
{
  SpecInputState *input = &self->input;
  g_autoptr (SpecPlan) plan = spec_plan_new (&input->settings, &input->format, error);
  if (!plan)
    return FALSE;
  const SpecWorkload workload = ask_upstream (self);
  if (!spec_stream_open (self->stream, plan, &input->options, &workload, error))
    return FALSE;

  spec_report_executor (&self->report, spec_stream_get_executor (self->stream));
  if (plan->warning)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS, ("%s", plan->warning), (NULL));
  update_latency (self, plan);

  g_autoptr (GstCaps) caps = spec_caps_describe_output (plan);
  return spec_input_send_event_locked (self, gst_event_new_caps (caps));
}

static gboolean
same_input (const SpecInput *a, const SpecInput *b)
{
  return a->format == b->format && a->big_endian == b->big_endian && a->planar == b->planar &&
      a->channels == b->channels && a->rate == b->rate;
}

/* Renegotiates if the required rate has changed and upstream can convert to it. The old settings go
 * on until the new caps come. */
static gboolean
waits_for_rate_locked (GstGpuSpectrogram *self, gint rate)
{
  SpecInputState *input = &self->input;
  if (rate == 0 || (guint) rate == input->format.rate || input->samples_until_new_rate == 1)
    return FALSE;
  if (input->samples_until_new_rate > 0)
    return TRUE;

  g_autoptr (GstCaps) wanted = gst_caps_new_simple ("audio/x-raw", "rate", G_TYPE_INT, rate, NULL);
  g_autoptr (GstCaps) possible = gst_pad_peer_query_caps (self->sinkpad, wanted);
  if (gst_caps_is_empty (possible)) {
    GST_DEBUG_OBJECT (self, "upstream cannot give %d Hz", rate);
    return FALSE;
  }
  GST_DEBUG_OBJECT (self, "asking upstream for %d Hz; the old settings go on until then", rate);
  gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  input->asked_for_rate = TRUE;
  input->samples_until_new_rate = (gint64) OLD_RATE_SECONDS * input->format.rate;
  return TRUE;
}

static void
update_again_later (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  self->properties.changed = TRUE;
  GST_OBJECT_UNLOCK (self);
}

gboolean
spec_setup_is_current_locked (GstGpuSpectrogram *self)
{
  GST_OBJECT_LOCK (self);
  const gboolean changed = self->properties.changed;
  GST_OBJECT_UNLOCK (self);
  return !changed && spec_get_plan_locked (self) && self->input.samples_until_new_rate == 0;
}

gboolean
spec_setup_update_locked (GstGpuSpectrogram *self)
{
  SpecInputState *input = &self->input;
  if (!input->caps || !spec_output_is_flowing (self))
    return FALSE;

  g_auto (SpecSettings) settings = {0};
  const GstClockTime old_max_latency = input->options.max_latency;
  GST_OBJECT_LOCK (self);
  spec_properties_take (&self->properties, &settings, &input->options);
  GST_OBJECT_UNLOCK (self);

  const SpecPlan *plan = spec_get_plan_locked (self);
  const gboolean input_stays = plan && same_input (&plan->input, &input->format);
  const gint required_rate = spec_caps_get_required_rate (&settings);
  if (plan && (input_stays || input->asked_for_rate) &&
      waits_for_rate_locked (self, required_rate)) {
    spec_settings_copy (&settings, &input->settings);
    if (!input_stays && settings.resampler == SPEC_RESAMPLER_NONE)
      settings.rate = 0;
  } else {
    input->samples_until_new_rate = 0;
    /* Upstream must stop converting, or the new resampler would have nothing to do. */
    if (plan && required_rate == 0 && spec_caps_get_required_rate (&input->settings) != 0)
      gst_pad_push_event (self->sinkpad, gst_event_new_reconfigure ());
  }
  if (input_stays && spec_settings_equal (&settings, &input->settings)) {
    /* The frames that wait now have the old deadline. */
    return input->options.max_latency >= old_max_latency || spec_input_send_ready_locked (self);
  }

  GST_INFO_OBJECT (self, "setting up for new %s", input_stays ? "settings" : "input");
  if (!spec_input_end_output_locked (self, "the settings have changed") ||
      !spec_stream_drain (self->stream)) {
    update_again_later (self);
    return FALSE;
  }
  close_stream_locked (self);
  spec_settings_copy (&input->settings, &settings);

  g_autoptr (GError) error = NULL;
  const gboolean opened = open_stream_locked (self, &error);
  if (error)
    spec_input_fail_locked (self, error);
  return opened;
}

gboolean
spec_setup_set_caps_locked (GstGpuSpectrogram *self, GstCaps *caps)
{
  SpecInputState *input = &self->input;
  if (input->caps && gst_caps_is_equal (caps, input->caps)) {
    GST_DEBUG_OBJECT (self, "the caps are the same, so the run goes on");
    return TRUE;
  }
  spec_input_end_run_locked (self, "new caps");

  g_autoptr (GError) error = NULL;
  if (!spec_caps_read_input (caps, &input->format, &error)) {
    spec_input_fail_locked (self, error);
    return FALSE;
  }
  gst_caps_replace (&input->caps, caps);
  input->timeline.rate = input->format.rate;
  input->samples_until_new_rate = 0;

  /* If the update cannot be done now, the next buffer returns why, and the first buffer after a
   * flush tries again. */
  update_again_later (self);
  spec_setup_update_locked (self);
  return TRUE;
}
