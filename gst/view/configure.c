/* Negotiates with downstream, and makes the scene from the input's caps, the properties and
 * downstream's caps. */
#include "gst/view/private.h"

#include "gst/lib/times.h"

static gboolean
is_overview (const GstSpectrogramView *self)
{
  return self->funcs == &spec_overview_funcs;
}

/* An overview keeps the channels and frequencies that it has drawn, even if new caps lack them. */
static gboolean
keeps_earlier_shape (const GstSpectrogramView *self)
{
  return is_overview (self) && self->overview.has_frames;
}

static guint
count_panels (const GstSpectrogramView *self)
{
  return MAX (self->info->channels, keeps_earlier_shape (self) ? self->picture.scene.channels : 0);
}

/* Copies the properties. A min-level at or above max-level is an error at the start. While playing
 * it is only a warning, since an application's two sliders can pass each other for a moment. */
static gboolean
read_style (GstSpectrogramView *self, SpecStyle *style)
{
  GST_OBJECT_LOCK (self);
  *style = self->style;
  self->style_changed = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (style->min_level < style->max_level)
    return TRUE;

  g_autofree char *text = g_strdup_printf (
      "min-level=%g must be below max-level=%g.", style->min_level, style->max_level);
  if (!self->picture.columns) {
    GST_ELEMENT_ERROR (self, LIBRARY, SETTINGS, ("%s", text), (NULL));
    return FALSE;
  }
  GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("%s The levels stay as they were.", text), (NULL));
  style->min_level = self->picture.scene.style.min_level;
  style->max_level = self->picture.scene.style.max_level;
  return TRUE;
}

static GstFlowReturn
rearrange (GstSpectrogramView *self)
{
  SpecScene scene = {.channels = count_panels (self), .unit = spec_columns_name_unit (self->info)};
  if (!read_style (self, &scene.style))
    return GST_FLOW_ERROR;
  scene.axis = spec_axis_for_spectra (self->info, scene.style.scale);
  if (keeps_earlier_shape (self))
    spec_axis_include (&scene.axis, &self->picture.scene.axis);
  spec_scene_arrange (&scene, self->video.info.width, self->video.info.height);
  GST_DEBUG_OBJECT (self, "%u panels of %dx%d pixels, %g to %g Hz, in %s", scene.channels,
      scene.layout.plot_width, scene.layout.panel_height, scene.axis.low, scene.axis.high,
      scene.unit);

  spec_picture_set_scene (&self->picture, &scene, self->info);
  self->funcs->rearrange (self);
  return GST_FLOW_OK;
}

/* A waterfall cannot send a picture until the input has reached that picture's end. */
static void
update_latency (GstSpectrogramView *self)
{
  const GstVideoInfo *video = &self->video.info;
  const gint64 lead = self->timing.lead;
  const GstClockTime latency = is_overview (self)
      ? 0
      : gst_util_uint64_scale_ceil (GST_SECOND, video->fps_d, video->fps_n) + MAX (0, -lead);
  GST_DEBUG_OBJECT (self, "our latency is %" GST_TIME_FORMAT, GST_TIME_ARGS (latency));
  spec_latency_set (GST_ELEMENT (self), &self->latency, latency);
}

static GstFlowReturn
renegotiate (GstSpectrogramView *self)
{
  GST_DEBUG_OBJECT (self, "negotiating with downstream");
  const GstFlowReturn flow =
      spec_video_negotiate (&self->video, count_panels (self), is_overview (self));
  if (flow != GST_FLOW_OK)
    return flow;
  update_latency (self);
  return rearrange (self);
}

GstFlowReturn
spec_view_refresh (GstSpectrogramView *self)
{
  if (gst_pad_check_reconfigure (self->video.pad) || !self->video.pool)
    return renegotiate (self);
  GST_OBJECT_LOCK (self);
  const gboolean style_changed = self->style_changed;
  GST_OBJECT_UNLOCK (self);
  if (!style_changed)
    return GST_FLOW_OK;
  GST_DEBUG_OBJECT (self, "a property changed");
  return rearrange (self);
}

static gboolean
changes_unit (const GstSpectrogramView *self, const GpuSpectrogramInfo *info)
{
  return self->info && self->info->scaling != info->scaling;
}

/* Returns the reason why these spectra cannot be drawn, or NULL if they can. */
static const char *
find_obstacle (const GstSpectrogramView *self, const GpuSpectrogramInfo *info)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_MFCC)
    return "MFCCs have no frequency axis and no level in dB, so they cannot be drawn. "
           "Set mfcc=0 on gpuspectrogram to see the mel bands.";
  if (info->average == 0)
    return "average=0 gives one spectrum and no time axis, so it cannot be drawn. "
           "Set average to 1 or more on gpuspectrogram.";
  if (keeps_earlier_shape (self) && changes_unit (self, info))
    return "The spectra's scaling changed in the middle of an overview, and one colour bar cannot "
           "show both units. Keep gpuspectrogram's scaling the same for the whole stream.";
  return NULL;
}

static gboolean
try_caps (GstSpectrogramView *self, const GstCaps *caps)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, &error);
  const char *obstacle = info ? find_obstacle (self, info) : error->message;
  if (!info || obstacle) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT, ("%s", obstacle), ("%" GST_PTR_FORMAT, caps));
    return FALSE;
  }

  if (changes_unit (self, info)) {
    GST_DEBUG_OBJECT (self, "the unit changed, so the levels drawn so far are dropped");
    spec_picture_forget (&self->picture);
  }
  self->timing = spec_timing_for_spectra (info);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
  self->info = g_steal_pointer (&info);

  /* Negotiation fails during a flush. That is no fault, because the next buffer tries again. */
  gst_pad_check_reconfigure (self->video.pad);
  const GstFlowReturn flow = renegotiate (self);
  return flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING;
}

gboolean
spec_view_set_caps (GstSpectrogramView *self, GstCaps *caps)
{
  /* GStreamer sends refused caps again before each event and buffer. One error is enough. */
  if (self->refused_caps && gst_caps_is_strictly_equal (caps, self->refused_caps))
    return FALSE;
  const gboolean accepted = try_caps (self, caps);
  gst_caps_replace (&self->refused_caps, accepted ? NULL : caps);
  if (!accepted) {
    g_clear_pointer (&self->info, gpu_spectrogram_info_free);
    self->funcs->restart (self, TRUE);
  }
  return accepted;
}
