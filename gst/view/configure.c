/* Negotiates with downstream, and makes the scene from the input's caps, the properties and
 * downstream's caps. */
#include "gst/view/private.h"

#include "gst/lib/internal.h"

/* An overview keeps the channels and frequencies that it has drawn, even if new caps lack them. */
static gboolean
keeps_earlier_shape (const GstSpectrogramView *self)
{
  return self->overview.has_frames;
}

static guint
count_panels (const GstSpectrogramView *self)
{
  return MAX (self->info->channels, keeps_earlier_shape (self) ? self->picture.scene.channels : 0);
}

/* Returns what is wrong with the percentiles, or NULL. */
static char *
read_percentiles (const GstSpectrogramView *self, SpecScene *scene)
{
  const gsize cells = spec_values_count_cells (self->info);
  if (!spec_percentiles_parse (&scene->percentiles, scene->style.percentiles))
    return g_strdup_printf ("percentiles=\"%s\" must be up to %d numbers from 0 to 100, such as "
                            "\"5,50,95\".",
        scene->style.percentiles, SPEC_MAX_PERCENTILES);
  if (scene->is_spectrum && scene->percentiles.count > 0 && cells > SPEC_MAX_PERCENTILE_CELLS)
    return g_strdup_printf ("Percentiles can be kept for %d bins in all channels together, not for "
                            "%zu. Lower fft-size, or set percentiles=\"\".",
        SPEC_MAX_PERCENTILE_CELLS, cells);
  return NULL;
}

/* A wrong property is an error at the start. While playing it is only a warning, since an
 * application's two sliders can pass each other for a moment. Returns whether to go on. */
static gboolean
report_fault (GstSpectrogramView *self, const char *fault, const char *consequence)
{
  const gboolean playing = self->picture.columns != NULL;
  if (playing)
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("%s %s", fault, consequence), (NULL));
  else
    GST_ELEMENT_ERROR (self, LIBRARY, SETTINGS, ("%s", fault), (NULL));
  return playing;
}

static gboolean
read_style (GstSpectrogramView *self, SpecScene *scene)
{
  SpecStyle *style = &scene->style;
  GST_OBJECT_LOCK (self);
  *style = self->style;
  self->style_changed = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (!style->unit[0])
    g_strlcpy (style->unit, spec_values_name_unit (self->info), sizeof style->unit);

  if (style->min_level >= style->max_level) {
    g_autofree char *fault = g_strdup_printf (
        "min-level=%g must be below max-level=%g.", style->min_level, style->max_level);
    if (!report_fault (self, fault, "The levels stay as they were."))
      return FALSE;
    style->min_level = self->picture.scene.style.min_level;
    style->max_level = self->picture.scene.style.max_level;
  }
  g_autofree char *fault = read_percentiles (self, scene);
  if (fault)
    scene->percentiles.count = 0;
  return !fault || report_fault (self, fault, "No percentiles are drawn.");
}

static GstFlowReturn
rearrange (GstSpectrogramView *self)
{
  SpecScene scene = {.is_spectrum = self->funcs == &spec_spectrum_funcs,
      .still = self->video.still,
      .is_full_scale = self->info->scaling == GPU_SPECTROGRAM_SCALING_FULL_SCALE,
      .channels = count_panels (self)};
  if (!read_style (self, &scene))
    return GST_FLOW_ERROR;
  scene.axis = spec_axis_for_spectra (self->info, scene.style.scale);
  if (keeps_earlier_shape (self))
    spec_axis_include (&scene.axis, &self->picture.scene.axis);
  spec_scene_arrange (&scene, self->video.info.width, self->video.info.height);
  GST_DEBUG_OBJECT (self, "%u panels of %dx%d pixels, %g to %g Hz, in %s", scene.channels,
      scene.layout.plot_width, scene.layout.panel_height, scene.axis.low, scene.axis.high,
      scene.style.unit);

  spec_picture_set_scene (&self->picture, &scene, self->info);
  spec_motion_follow_rate (self);
  self->funcs->rearrange (self);
  return GST_FLOW_OK;
}

/* A moving picture cannot be sent until the input has reached its end. */
static void
update_latency (GstSpectrogramView *self)
{
  const GstVideoInfo *video = &self->video.info;
  const gint64 lead = self->timing.lead;
  const GstClockTime latency = self->video.still
      ? 0
      : gst_util_uint64_scale_ceil (GST_SECOND, video->fps_d, video->fps_n) + MAX (0, -lead);
  GST_DEBUG_OBJECT (self, "our latency is %" GST_TIME_FORMAT, GST_TIME_ARGS (latency));
  spec_latency_set (GST_ELEMENT (self), &self->latency, latency);
}

static gboolean
is_live (GstSpectrogramView *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean live = FALSE;
  if (gst_pad_peer_query (self->sinkpad, query))
    gst_query_parse_latency (query, &live, NULL, NULL);
  return live;
}

static GstFlowReturn
renegotiate (GstSpectrogramView *self)
{
  GST_DEBUG_OBJECT (self, "negotiating with downstream");
  /* With average=0 there is nothing to show before a run's end. */
  const SpecPace pace = self->info->average == 0 ? SPEC_PACE_STILL : self->funcs->pace;
  const GstFlowReturn flow = spec_video_negotiate (
      &self->video, count_panels (self), pace, pace == SPEC_PACE_EITHER && is_live (self));
  if (flow != GST_FLOW_OK)
    return flow;
  update_latency (self);
  return rearrange (self);
}

GstFlowReturn
spec_view_refresh (GstSpectrogramView *self)
{
  if (gst_pad_check_reconfigure (self->video.pad) || !self->video.negotiated)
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
  return self->info &&
      (self->info->scaling != info->scaling || self->info->weighting != info->weighting ||
          gpu_spectrogram_info_has_frequencies (self->info) !=
              gpu_spectrogram_info_has_frequencies (info));
}

/* Returns the reason why these spectra cannot be drawn, or NULL if they can. */
static const char *
find_obstacle (const GstSpectrogramView *self, const GpuSpectrogramInfo *info)
{
  if (info->axis == GPU_SPECTROGRAM_AXIS_MFCC)
    return "MFCCs have no frequency axis and no level in dB, so they cannot be drawn. "
           "Set mfcc=0 on gpuspectrogram to see the mel bands.";
  if (info->average == 0 && self->funcs != &spec_spectrum_funcs)
    return "average=0 gives one spectrum and no time axis, so it needs mode=spectrum. "
           "For this mode, set average to 1 or more on gpuspectrogram.";
  if (keeps_earlier_shape (self) && changes_unit (self, info))
    return "The spectra's scaling, weighting or filterbank changed in the middle of an overview, "
           "and one picture cannot show both units. Keep them the same on gpuspectrogram for the "
           "whole stream.";
  if (self->video.still && self->spectrum.whole &&
      !spec_statistics_fit (self->spectrum.whole, info))
    return "The spectra's bins or unit changed in the middle of a spectrum, so they cannot be "
           "averaged. Keep the audio's format and gpuspectrogram's settings the same for the whole "
           "stream.";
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
  self->takes_halves = info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16;
  info->format = GPU_SPECTROGRAM_FORMAT_FLOAT32;
  info->frame_bytes *= self->takes_halves ? 2 : 1;
  self->timing = spec_timing_for_spectra (info, caps);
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
    self->motion = (SpecMotion){0};
    self->funcs->restart (self, TRUE);
  }
  return accepted;
}
