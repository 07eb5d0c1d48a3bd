/**
 * SECTION:element-spectrogramview
 *
 * Draws the spectra of gpuspectrogram, with axes and a colour bar in dB: as a waterfall that
 * scrolls in time with the audio, as one picture of the whole stream, or as level against
 * frequency. It draws coherence too, from 0 to 1.
 *
 * A waterfall's picture shows the audio up to its own end, which adds one picture of latency. Late
 * pictures are skipped, and their audio is still in the next. It starts empty after a seek or a new
 * segment, and keeps its past across a new size or new caps, unless the unit or the pairs change.
 *
 * An overview needs no known duration. It starts empty after a flushing seek, goes on across a new
 * segment, and grows to all the frequencies and channels that it has seen.
 *
 * A spectrum covers all frames since the last flushing seek. Where it moves, it also shows the
 * frames since the picture before, as "Now". framerate=0/1 downstream asks for one picture of a
 * live stream.
 *
 * |[
 * gst-launch-1.0 autoaudiosrc ! gpuspectrogram ! spectrogramview ! videoconvert ! autovideosink
 * gst-launch-1.0 recordingsrc location=x.flac ! gpuspectrogram ! \
 *     spectrogramview mode=overview ! videoconvert ! pngenc ! filesink location=x.png
 * ]|
 */
#include "engine/plan/half.h"
#include "gst/lib/internal.h"
#include "gst/view/private.h"

GST_DEBUG_CATEGORY (spec_view_debug);

/* The scene is made from the input's caps, the properties and downstream's caps. */

/* An overview keeps the channels and frequencies that it has drawn, even if new caps lack them. */
static gboolean
keeps_earlier_shape (const GstSpectrogramView *self)
{
  return self->overview.has_frames;
}

static guint
count_panels (const GstSpectrogramView *self)
{
  return MAX (self->info->channels, keeps_earlier_shape (self) ? self->scene.channels : 0);
}

#define SEPARATORS ", <>[]{}"

static gboolean
insert_percentile (SpecPercentiles *percentiles, gdouble percent)
{
  gdouble *percents = percentiles->percents;
  guint place = 0;
  while (place < percentiles->count && percents[place] < percent)
    place++;
  if (place < percentiles->count && percents[place] == percent)
    return TRUE;
  if (percentiles->count == SPEC_MAX_PERCENTILES)
    return FALSE;
  memmove (percents + place + 1, percents + place, (percentiles->count++ - place) * sizeof percent);
  percents[place] = percent;
  return TRUE;
}

/* Reads numbers from 0 to 100 with commas or spaces between them, in any order. GStreamer's
 * brackets may stand round them. Returns FALSE for any other text, and for too many numbers. */
static gboolean
parse_percentiles (SpecPercentiles *percentiles, const char *text)
{
  percentiles->count = 0;
  while (*(text += strspn (text, SEPARATORS))) {
    char *end = NULL;
    const gdouble percent = g_ascii_strtod (text, &end);
    if (end != text + strcspn (text, SEPARATORS) || !(percent >= 0 && percent <= 100) ||
        !insert_percentile (percentiles, percent))
      return FALSE;
    text = end;
  }
  return TRUE;
}

/* Returns what is wrong with the percentiles, or NULL. */
static char *
read_percentiles (const GstSpectrogramView *self, SpecScene *scene)
{
  const gsize cells = spec_values_count_cells (self->info);
  if (!parse_percentiles (&scene->percentiles, scene->style.percentiles))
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
  const gboolean playing = self->columns != NULL;
  if (playing)
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS, ("%s %s", fault, consequence), (NULL));
  else
    GST_ELEMENT_ERROR (self, LIBRARY, SETTINGS, ("%s", fault), (NULL));
  return playing;
}

/* Returns what is wrong with min-level and max-level, or NULL. */
static char *
check_levels (const SpecScene *scene)
{
  const gdouble low = scene->style.min_level, high = scene->style.max_level;
  if (low >= high)
    return g_strdup_printf ("min-level=%g must be below max-level=%g.", low, high);
  const gboolean low_fits = isinf (low) || (low >= 0 && low < 1);
  const gboolean high_fits = isinf (high) || (high > 0 && high <= 1);
  if (scene->output == SPEC_OUTPUT_COHERENCE && !(low_fits && high_fits))
    return g_strdup_printf ("%s=%g does not suit coherence, which runs from 0 to 1.",
        low_fits ? "max-level" : "min-level", low_fits ? high : low);
  return NULL;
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
    g_strlcpy (style->unit, self->input_unit, sizeof style->unit);
  /* The largest of many coherences nears 1 even for unrelated noise. */
  if (scene->output == SPEC_OUTPUT_COHERENCE)
    style->pooling = SPEC_POOLING_MEAN_COHERENCE;

  g_autofree char *level_fault = check_levels (scene);
  if (level_fault) {
    const gboolean keeps = scene->output == self->scene.output;
    if (!report_fault (self, level_fault,
            keeps ? "The levels stay as they were." : "The levels are chosen to suit."))
      return FALSE;
    style->min_level = keeps ? self->scene.style.min_level : -INFINITY;
    style->max_level = keeps ? self->scene.style.max_level : INFINITY;
  }
  g_autofree char *fault = read_percentiles (self, scene);
  if (fault)
    scene->percentiles.count = 0;
  return !fault || report_fault (self, fault, "No percentiles are drawn.");
}

/* Whether the panels are all pairs of some channels, which can be thousands. */
static gboolean
shows_matrix (const GstSpectrogramView *self)
{
  return spec_output_has_pairs ((SpecOutput) self->info->output) &&
      self->info->reference_channel < 0;
}

#define MATRIX_REMEDY                                                                              \
  "Set reference-channel on gpuspectrogram to compare one channel with the others"

/* Unlike a channel's number, a pair cannot be guessed from the names around it. */
static gboolean
leaves_pairs_unnamed (const SpecScene *scene)
{
  return scene->style.axes &&
      (scene->layout.has_axes ? spec_scene_choose_naming (scene).every > 1
                              : scene->layout.panel_pitch < scene->layout.em);
}

static GstFlowReturn
rearrange (GstSpectrogramView *self)
{
  SpecScene scene = {.is_spectrum = self->funcs == &spec_spectrum_funcs,
      .still = self->video.still,
      .is_full_scale = self->info->scaling == GPU_SPECTROGRAM_SCALING_FULL_SCALE,
      .output = (SpecOutput) self->info->output,
      .reference_channel = self->info->reference_channel,
      .channels = count_panels (self)};
  if (!read_style (self, &scene))
    return GST_FLOW_ERROR;
  scene.axis = spec_axis_for_spectra (self->info, scene.style.scale);
  if (keeps_earlier_shape (self))
    spec_axis_include (&scene.axis, &self->scene.axis);
  spec_scene_arrange (&scene, self->video.info.width, self->video.info.height);
  GST_DEBUG_OBJECT (self, "%u panels of %dx%d pixels, %g to %g Hz, in %s", scene.channels,
      scene.layout.plot_width, scene.layout.panel_height, scene.axis.low, scene.axis.high,
      scene.style.unit);
  if (shows_matrix (self) && leaves_pairs_unnamed (&scene) &&
      (!self->columns || !leaves_pairs_unnamed (&self->scene)))
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
        ("The picture is too low to name each of its %u pairs of channels. " MATRIX_REMEDY
         ", or make the picture higher.",
            scene.channels),
        (NULL));

  self->scene = scene;
  g_clear_pointer (&self->columns, spec_columns_free);
  self->columns =
      spec_columns_new (self->info, &scene.axis, scene.layout.panel_height, scene.style.pooling);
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
  if (shows_matrix (self) && spec_video_is_too_low (&self->video, count_panels (self), pace)) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT,
        ("The picture has no room for %u pairs of channels. " MATRIX_REMEDY ".",
            count_panels (self)),
        (NULL));
    return GST_FLOW_ERROR;
  }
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

static SpecViewTiming
find_timing (const GpuSpectrogramInfo *info, const GstCaps *caps)
{
  /* Such a frame stands for an interval of the clock, or for a whole run, and has no one window. */
  if (info->average_time || info->average == 0)
    return (SpecViewTiming){.period = (gdouble) info->average_time / GST_SECOND};

  gint window = 0;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "window-size", &window);
  if (window <= 0 || window > (gint) info->fft_size)
    window = info->fft_size;
  return (SpecViewTiming){
      .period = (gdouble) info->hop_size * info->average / info->exact_rate,
      .lead = (info->center_offset - info->hop_size / 2.0) * GST_SECOND / info->exact_rate,
      .overhang = (window - (gdouble) info->hop_size) / 2 * GST_SECOND / info->exact_rate,
  };
}

static gboolean
changes_unit (const GstSpectrogramView *self, const GpuSpectrogramInfo *info)
{
  return self->info &&
      (!spec_values_are_comparable (self->info, info) ||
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
    return "The spectra's scaling, weighting, filterbank or pairs changed in the middle of an "
           "overview, and one picture cannot show both units. Keep them the same on gpuspectrogram "
           "for the whole stream.";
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
    g_clear_pointer (&self->history, spec_history_free);
  }
  self->takes_halves = info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16;
  info->format = GPU_SPECTROGRAM_FORMAT_FLOAT32;
  info->frame_bytes *= self->takes_halves ? 2 : 1;
  self->timing = find_timing (info, caps);
  g_autofree char *unit = spec_values_dup_unit (
      info, gst_structure_get_string (gst_caps_get_structure (caps, 0), "unit-reference"));
  g_utf8_strncpy (self->input_unit, unit, (sizeof self->input_unit - 1) / 4);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
  self->info = g_steal_pointer (&info);

  /* Negotiation fails during a flush. That is no fault, because the next buffer tries again. */
  gst_pad_check_reconfigure (self->video.pad);
  const GstFlowReturn flow = renegotiate (self);
  return flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING;
}

static gboolean
set_caps (GstSpectrogramView *self, GstCaps *caps)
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

/* Buffers and GAP events are cut into the stretches of time that the modes draw. */

/* In seconds. A smaller jump of UTC is jitter. */
#define UTC_TOLERANCE 0.5

static GstFlowReturn
refuse_time (GstSpectrogramView *self, GstClockTime pts)
{
  GST_ELEMENT_ERROR (self, STREAM, FORMAT,
      ("The input at timestamp %" G_GUINT64_FORMAT " ns reaches past the latest time that can be "
       "drawn (146 years).",
          pts),
      (NULL));
  return GST_FLOW_ERROR;
}

/* Ties the time axis to UTC. Where UTC jumps against the timestamps, an overview puts the frames
 * where their dates belong, while the other modes move their dates. */
static void
follow_utc (GstSpectrogramView *self, GstBuffer *buffer, gint64 pts)
{
  const GstClockTime utc = gpu_spectrogram_buffer_get_utc (buffer);
  if (utc > SPEC_VIEW_MAX_TIME)
    return;
  /* The date of an interval of the clock is that of its start, which may lie before the segment. */
  const GstClockTime interval = MIN (self->info->average_time, SPEC_VIEW_MAX_TIME);
  if (GST_BUFFER_DURATION (buffer) < interval && pts <= (gint64) self->segment.start)
    pts -= interval - GST_BUFFER_DURATION (buffer);

  const gdouble time = spec_view_get_axis_time (self, pts);
  if (fabs (time) * GST_SECOND >= (gdouble) SPEC_VIEW_MAX_TIME)
    return;
  const gint64 origin = (gint64) utc - llround (time * GST_SECOND);
  const gdouble jump = ((gdouble) origin - (gdouble) self->utc_origin) / GST_SECOND;
  if (self->utc_origin == SPEC_VIEW_NO_UTC || self->funcs != &spec_overview_funcs) {
    self->utc_origin = origin;
  } else if (fabs (jump) > UTC_TOLERANCE && self->history && time + jump >= self->overview.start) {
    GST_DEBUG_OBJECT (self, "UTC jumped by %g s against the timestamps", jump);
    self->segment_time += jump;
  }
}

/* Counts the frames that fall in the same slot of the history as the frame that starts at `from`.
 * A frame belongs to the slot that holds its middle. */
static gsize
count_sharing_frames (const GstSpectrogramView *self, gint64 from, gsize most)
{
  if (!self->history)
    return 1;
  const SpecHistoryShape *shape = &self->history->shape;
  const gdouble period = self->timing.period;
  const gdouble middle = spec_view_get_axis_time (self, from) + period / 2;
  const gdouble end = spec_history_get_time (shape, spec_history_find_slot (shape, middle) + 1);
  const gdouble count = 1 + (end - middle) / period;
  return CLAMP (count, 1, most);
}

/* Adds the part of a stretch that lies in the segment. It comes with `from` and `to` at the ends of
 * its frames' hops. `run_start` is -1 unless it begins with a run's first frame. */
static GstFlowReturn
add_stretch (GstSpectrogramView *self, SpecStretch stretch, gint64 run_start)
{
  /* A run's first frame is drawn from its window's start, and the audio before that is a gap. So is
   * the audio between windows that are shorter than the hop. */
  const gint64 overhang = self->timing.overhang;
  const gboolean starts_run = run_start >= 0;
  stretch.analysed_from = stretch.from - (starts_run ? overhang : MIN (overhang, 0));
  stretch.analysed_to = stretch.to + MIN (overhang, 0);
  if (starts_run)
    stretch.from = MIN (run_start, stretch.to);

  const gint64 start = self->segment.start;
  if (stretch.from >= spec_view_clip_time (self, G_MAXINT64) || stretch.to < start)
    return GST_FLOW_OK;
  stretch.from = MAX (stretch.from, start);
  stretch.to = spec_view_clip_time (self, stretch.to);
  stretch.analysed_from = CLAMP (stretch.analysed_from, stretch.from, stretch.to);
  stretch.analysed_to = CLAMP (stretch.analysed_to, stretch.analysed_from, stretch.to);
  return self->funcs->add (self, &stretch);
}

/* The coherence of a few frames is near 1 whatever the audio. So an average that a run's end has
 * cut to fewer than this, and to less than half of its frames, is not drawn. */
#define FEWEST_COHERENT_FRAMES 8

/* `duration` is that of the buffer's last frame. Returns how many of the `count` frames to draw. */
static gsize
count_coherences_to_draw (
    const GstSpectrogramView *self, GstBuffer *buffer, gsize count, GstClockTime duration)
{
  const GpuSpectrogramInfo *info = self->info;
  const gdouble least = GST_SECOND *
      fmin (self->timing.period / 2, (FEWEST_COHERENT_FRAMES - 0.5) * info->hop_size / info->rate);
  if (info->average_time)
    return gpu_spectrogram_buffer_get_audio_time (buffer) < least ? 0 : count;
  return duration < least ? count - 1 : count;
}

static GstFlowReturn
take_frames (GstSpectrogramView *self, GstBuffer *buffer, const guint8 *frames, gsize count)
{
  const GpuSpectrogramInfo *info = self->info;
  const gboolean continues = GST_CLOCK_TIME_IS_VALID (self->next_pts);
  const GstClockTime pts = GST_BUFFER_PTS_IS_VALID (buffer) ? GST_BUFFER_PTS (buffer)
      : continues                                           ? self->next_pts
                                                            : self->segment.start;
  const GstClockTime end = gpu_spectrogram_info_get_frame_time (info, pts, count);
  if (end > SPEC_VIEW_MAX_TIME)
    return refuse_time (self, pts);
  self->next_pts = end;
  follow_utc (self, buffer, pts);

  /* A run's last average may hold fewer frames than the others. The buffer's duration shows it. */
  const GstClockTime last_pts = gpu_spectrogram_info_get_frame_time (info, pts, count - 1);
  const GstClockTime duration = MIN (GST_BUFFER_DURATION (buffer), end - pts);
  const GstClockTime drawn_end = pts + duration > last_pts ? pts + duration : end;
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COHERENCE)
    count = count_coherences_to_draw (self, buffer, count, drawn_end - last_pts);

  const gint64 lead = self->timing.lead;
  GstFlowReturn flow = GST_FLOW_OK;
  SpecStretch stretch = {.to = (gint64) pts + lead};
  for (gsize done = 0; done < count && flow == GST_FLOW_OK; done += stretch.count) {
    if ((flow = spec_view_refresh (self)) != GST_FLOW_OK)
      break;
    stretch.from = stretch.to;
    stretch.frames = frames + done * info->frame_bytes;
    stretch.count = count_sharing_frames (self, stretch.from, count - done);
    const GstClockTime next = gpu_spectrogram_info_get_frame_time (info, pts, done + stretch.count);
    stretch.to = MAX (stretch.from, (gint64) MIN (next, drawn_end) + lead);
    const gboolean starts_run = done == 0 && (!continues || GST_BUFFER_IS_DISCONT (buffer));
    flow = add_stretch (self, stretch, starts_run ? (gint64) pts : -1);
  }
  return flow;
}

static GstFlowReturn
take_buffer (GstSpectrogramView *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  gsize count = 0;
  GpuSpectrogramInfo incoming = *self->info;
  incoming.frame_bytes /= self->takes_halves ? 2 : 1;
  if (!gpu_spectrogram_info_count_frames (
          &incoming, gst_buffer_get_size (buffer), &count, &error)) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
  }
  GST_LOG_OBJECT (self, "received %zu frames in %" GST_PTR_FORMAT, count, buffer);
  if (count == 0)
    return GST_FLOW_OK;

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    GST_ELEMENT_ERROR (self, RESOURCE, READ, ("A buffer of spectra cannot be read."), (NULL));
    return GST_FLOW_ERROR;
  }
  g_autofree float *widened =
      self->takes_halves ? g_malloc_n (count, self->info->frame_bytes) : NULL;
  if (widened)
    spec_halves_to_floats (map.data, map.size / sizeof (SpecHalf), widened);
  const GstFlowReturn flow =
      take_frames (self, buffer, widened ? (const guint8 *) widened : map.data, count);
  gst_buffer_unmap (buffer, &map);
  return flow;
}

static GstFlowReturn
take_gap (GstSpectrogramView *self, GstEvent *gap)
{
  GstClockTime pts = 0;
  GstClockTime duration = 0;
  gst_event_parse_gap (gap, &pts, &duration);
  if (!GST_CLOCK_TIME_IS_VALID (duration))
    duration = 0;
  if (pts > SPEC_VIEW_MAX_TIME || duration > SPEC_VIEW_MAX_TIME - pts)
    return refuse_time (self, pts);

  GstFlowReturn flow = spec_view_refresh (self);
  const SpecStretch stretch = {.from = pts, .to = spec_view_clip_time (self, pts + duration)};
  if (flow == GST_FLOW_OK && stretch.from < stretch.to)
    flow = self->funcs->add (self, &stretch);
  if (flow != GST_FLOW_OK)
    return flow;

  /* An empty gap tells that the next frames will be long in coming, as after a pause. */
  if (duration == 0)
    spec_video_expect_preroll (&self->video);
  /* The sink waits for the gap's time, which must therefore not be after the next picture's. */
  spec_video_preroll (&self->video, &self->segment,
      self->motion.started ? MIN (pts, spec_motion_get_start (&self->motion)) : pts);
  return GST_FLOW_OK;
}

/* Pads and states. */

/* Any spectrogram links, so that one that cannot be drawn gets a message that says why. */
static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (SPEC_VIDEO_CAPS "; " SPEC_DOCUMENT_CAPS));

G_DEFINE_TYPE (GstSpectrogramView, gst_spectrogram_view, GST_TYPE_ELEMENT)

static void
start_segment (GstSpectrogramView *self, const GstSegment *segment, gboolean flush)
{
  self->segment = *segment;
  self->segment_time =
      segment->time <= SPEC_VIEW_MAX_TIME ? (gdouble) segment->time / GST_SECOND : 0;
  self->next_pts = GST_CLOCK_TIME_NONE;
  self->motion = (SpecMotion){0};
  spec_video_expect_preroll (&self->video);
  self->funcs->restart (self, flush);
  /* An overview's time axis outlasts its segments, and so do its dates. */
  if (!self->history)
    self->utc_origin = SPEC_VIEW_NO_UTC;
}

static void
flush (GstSpectrogramView *self)
{
  GST_DEBUG_OBJECT (self, "starting with an empty picture");
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  start_segment (self, &segment, TRUE);
  spec_video_restart (&self->video);
}

/* An event handler cannot return a flow error to upstream, so this posts it. A failed negotiation
 * has posted its own error. */
static void
report_flow (GstSpectrogramView *self, GstFlowReturn flow)
{
  if (flow == GST_FLOW_NOT_LINKED || (flow == GST_FLOW_NOT_NEGOTIATED && self->video.negotiated))
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static void
drain (GstSpectrogramView *self, gboolean eos)
{
  GST_DEBUG_OBJECT (self, "draining at the end of the %s", eos ? "stream" : "segment");
  if (self->info) {
    const GstFlowReturn flow = spec_view_refresh (self);
    report_flow (self, flow == GST_FLOW_OK ? self->funcs->drain (self, eos) : flow);
  } else if (eos && !self->refused_caps) {
    GST_ELEMENT_WARNING (
        self, STREAM, FAILED, ("There is no picture: the stream ended with no audio."), (NULL));
  }
}

static gboolean
take_segment (GstSpectrogramView *self, GstEvent *event)
{
  const GstSegment *segment = NULL;
  gst_event_parse_segment (event, &segment);
  if (segment->format != GST_FORMAT_TIME || segment->rate < 0 ||
      segment->start > SPEC_VIEW_MAX_TIME) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT,
        ("Spectra can only be drawn forwards, from a segment in time (format=time on appsrc)."),
        ("%" GST_SEGMENT_FORMAT, segment));
    return FALSE;
  }
  const GstClockTime gap = spec_segment_is_extension (&self->segment, segment)
      ? 0
      : spec_segment_find_gap (&self->segment, segment);
  if (gap == 0 ||
      (GST_CLOCK_TIME_IS_VALID (gap) && GST_CLOCK_TIME_IS_VALID (self->next_pts) &&
          segment->time <= SPEC_VIEW_MAX_TIME)) {
    GST_DEBUG_OBJECT (self, "the timestamps go on, and so does the picture");
    self->segment_time += (gdouble) gap / GST_SECOND;
    self->segment = *segment;
  } else {
    if (GST_CLOCK_TIME_IS_VALID (self->next_pts))
      drain (self, FALSE);
    start_segment (self, segment, FALSE);
  }
  self->video.discont |= gap != 0;
  return TRUE;
}

static GstFlowReturn
gst_spectrogram_view_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  const GstFlowReturn flow = self->info ? take_buffer (self, buffer) : GST_FLOW_NOT_NEGOTIATED;
  gst_buffer_unref (buffer);
  return flow;
}

static gboolean
consume (GstEvent *event, gboolean result)
{
  gst_event_unref (event);
  return result;
}

static gboolean
gst_spectrogram_view_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  GstCaps *caps = NULL;
  GST_DEBUG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      return consume (event, set_caps (self, caps));
    case GST_EVENT_SEGMENT:
      if (!take_segment (self, event))
        return consume (event, FALSE);
      break;
    case GST_EVENT_GAP:
      if (self->info)
        return consume (event, take_gap (self, event) == GST_FLOW_OK);
      break;
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_EOS:
      drain (self, GST_EVENT_TYPE (event) == GST_EVENT_EOS);
      break;
    case GST_EVENT_FLUSH_STOP:
      flush (self);
      break;
    default:
      break;
  }
  return gst_pad_event_default (pad, parent, event);
}

static gboolean
gst_spectrogram_view_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GST_LOG_OBJECT (pad, "received %" GST_PTR_FORMAT, event);
  /* QOS and RECONFIGURE concern the video only. They stop here, so that upstream neither drops
   * audio nor renegotiates it. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_QOS)
    spec_video_note_qos (&GST_SPECTROGRAM_VIEW (parent)->video, event);
  else if (GST_EVENT_TYPE (event) != GST_EVENT_RECONFIGURE)
    return gst_pad_event_default (pad, parent, event);
  return consume (event, TRUE);
}

static gboolean
gst_spectrogram_view_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (parent);
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  if (!gst_pad_peer_query (self->sinkpad, query))
    return FALSE;

  GST_OBJECT_LOCK (self);
  const GstClockTime own = self->latency;
  GST_OBJECT_UNLOCK (self);
  spec_latency_add_to_query (query, own);
  return TRUE;
}

static void
start (GstSpectrogramView *self)
{
  static const SpecModeFuncs *const funcs[] = {
      [SPEC_VIEW_WATERFALL] = &spec_waterfall_funcs,
      [SPEC_VIEW_OVERVIEW] = &spec_overview_funcs,
      [SPEC_VIEW_SPECTRUM] = &spec_spectrum_funcs,
  };
  GST_OBJECT_LOCK (self);
  self->funcs = funcs[self->mode];
  self->geometry = (SpecGeometry){0};
  self->latency = 0;
  GST_OBJECT_UNLOCK (self);
  flush (self);
}

static void
stop (GstSpectrogramView *self)
{
  flush (self);
  g_clear_pointer (&self->columns, spec_columns_free);
  spec_video_clear (&self->video);
  gst_clear_caps (&self->refused_caps);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
}

static GstStateChangeReturn
gst_spectrogram_view_change_state (GstElement *element, GstStateChange transition)
{
  GstSpectrogramView *self = GST_SPECTROGRAM_VIEW (element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    start (self);
  else if (transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    spec_video_expect_preroll (&self->video);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_spectrogram_view_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop (self);
  return result;
}

static void
gst_spectrogram_view_class_init (GstSpectrogramViewClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  spec_view_install_properties (G_OBJECT_CLASS (klass));
  element_class->change_state = gst_spectrogram_view_change_state;
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  /* Not "Visualization": playbin would plug it straight behind raw audio. */
  gst_element_class_set_static_metadata (element_class, "Spectrogram view", "Converter/Video",
      "Draws spectra as a scrolling waterfall, as one picture of the whole stream, or as a "
      "spectrum",
      "The gpuspectrogram authors");
}

static void
gst_spectrogram_view_init (GstSpectrogramView *self)
{
  self->sinkpad = gst_pad_new_from_static_template (&sink_template, "sink");
  gst_pad_set_chain_function (self->sinkpad, gst_spectrogram_view_chain);
  gst_pad_set_event_function (self->sinkpad, gst_spectrogram_view_sink_event);
  gst_element_add_pad (GST_ELEMENT (self), self->sinkpad);

  self->video.element = GST_ELEMENT (self);
  self->video.pad = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_set_event_function (self->video.pad, gst_spectrogram_view_src_event);
  gst_pad_set_query_function (self->video.pad, gst_spectrogram_view_src_query);
  gst_element_add_pad (GST_ELEMENT (self), self->video.pad);
}

gboolean
spec_view_register (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (spec_view_debug, "spectrogramview", 0, "Pictures of spectrograms");
  return gst_element_register (plugin, "spectrogramview", GST_RANK_NONE, GST_TYPE_SPECTROGRAM_VIEW);
}
