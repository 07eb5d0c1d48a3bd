/* gpuspectrogram picture: a recording to a picture, or to a video with its sound. */

#include "cli/arguments.h"
#include "cli/options.h"
#include "cli/picture/analysis.h"
#include "cli/picture/input.h"
#include "cli/picture/output.h"
#include "cli/picture/sound.h"
#include "cli/terminal.h"
#include "engine/base/error.h"

/* As spectrogramview has them. */
#define SHORTEST_SIDE 16
#define LONGEST_SIDE 8192
#define DEFAULT_WIDTH 1280
#define DEFAULT_HEIGHT 720
#define SHORTEST_WATERFALL (10 * GST_MSECOND)

#define LONGEST_MARGIN GST_SECOND

static guint64 width; /* 0 without --size */
static guint64 height;
static const SpecPictureFormat *format;

static gboolean
parse_size (const char *option, const char *text, gpointer data, GError **error)
{
  g_auto (GStrv) sides = g_strsplit_set (text, "xX", -1);
  if (g_strv_length (sides) == 2 &&
      g_ascii_string_to_unsigned (sides[0], 10, SHORTEST_SIDE, LONGEST_SIDE, &width, NULL) &&
      g_ascii_string_to_unsigned (sides[1], 10, SHORTEST_SIDE, LONGEST_SIDE, &height, NULL))
    return TRUE;
  return spec_refuse_usage (error,
      "%s takes a width and a height from %d to %d pixels, such as 1920x1080, not \"%s\"", option,
      SHORTEST_SIDE, LONGEST_SIDE, text);
}

static const GOptionEntry options[] = {
    {"size", 0, 0, G_OPTION_ARG_CALLBACK, parse_size, "The size in pixels (default: 1280x720)",
        "WIDTHxHEIGHT"},
    {0},
};

/* Returns the length of the part that is drawn, or GST_CLOCK_TIME_NONE. */
static GstClockTime
find_length (SpecPipeline *pipeline)
{
  gint64 duration = -1;
  gst_element_query_duration (pipeline->source, GST_FORMAT_TIME, &duration);
  const GstClockTime end = MIN ((GstClockTime) duration, pipeline->end);
  return GST_CLOCK_TIME_IS_VALID (end) ? end - MIN (end, pipeline->start) : GST_CLOCK_TIME_NONE;
}

/* A waterfall shows no more time than there is. Returns the time that it shows. */
static GstClockTime
fit_waterfall (GstElement *view, GstClockTime length)
{
  guint64 shown = 0;
  g_object_get (view, "duration", &shown, NULL);
  if (length < shown && !spec_arguments_have_set (view, "duration")) {
    shown = MAX (length, SHORTEST_WATERFALL);
    g_object_set (view, "duration", shown, NULL);
  }
  return shown;
}

static gboolean
adapt_to_input (SpecPipeline *pipeline, gint rate, GError **error)
{
  GstClockTime length = find_length (pipeline);
  if (length == 0 && pipeline->start > 0)
    return spec_refuse_settings (error, "--start lies at or after the input's end.");
  GstElement *view = spec_pipeline_get (pipeline, "view");
  if (spec_picture_format_is_video (format))
    length = fit_waterfall (view, length);

  g_autofree char *location = NULL;
  g_object_get (pipeline->source, "location", &location, NULL);
  SpecPictureSubject subject = {rate, 1,
      GST_CLOCK_TIME_IS_VALID (length) ? (gdouble) length / GST_SECOND : 0,
      width ? width : DEFAULT_WIDTH, height ? height : DEFAULT_HEIGHT,
      g_file_test (location, G_FILE_TEST_IS_DIR)};
  g_autoptr (GstPad) pad = gst_element_get_static_pad (pipeline->source, "src");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  if (caps)
    gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", &subject.channels);
  const gint panels = spec_picture_count_panels (pipeline->analysis, subject.channels);
  if (subject.height < panels)
    return spec_refuse_settings (
        error, "--size needs a height of at least %d, a row for each channel.", panels);
  spec_picture_choose_analysis (pipeline->analysis, view, subject);

  /* I/Q samples are no sound. The tee has a second branch already if the caps come again. */
  const gboolean needs_sound = spec_picture_format_is_video (format) &&
      !spec_property_is (pipeline->analysis, "input", "iq") && pipeline->feed->numsrcpads == 1;
  return !needs_sound ||
      spec_picture_add_sound (format, pipeline->bin, pipeline->feed, subject.channels, error);
}

static GstPadProbeReturn
crop_segment (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const SpecPipeline *pipeline = data;
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT)
    return GST_PAD_PROBE_OK;
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  segment.start += pipeline->start - MIN (segment.time, pipeline->start);
  segment.time = MAX (segment.time, pipeline->start);
  if (GST_CLOCK_TIME_IS_VALID (pipeline->end))
    segment.stop = segment.start + pipeline->end - MIN (segment.time, pipeline->end);
  segment.position = segment.start;
  GST_PAD_PROBE_INFO_DATA (info) = gst_event_new_segment (&segment);
  gst_event_unref (event);
  return GST_PAD_PROBE_OK;
}

/* An excerpt is read with a margin at each end, which the view crops. Its outer frames then hold
 * the real audio, where padding would draw a bright line. */
static void
read_margins (SpecPipeline *pipeline)
{
  const gboolean has_end = GST_CLOCK_TIME_IS_VALID (pipeline->end);
  if (pipeline->start == 0 && !has_end)
    return;
  const GstClockTime margin = MIN ((pipeline->end - pipeline->start) / 4, LONGEST_MARGIN);
  spec_input_seek (pipeline, pipeline->start - MIN (pipeline->start, margin),
      has_end ? pipeline->end + margin : GST_CLOCK_TIME_NONE);
  g_autoptr (GstPad) pad =
      gst_element_get_static_pad (spec_pipeline_get (pipeline, "view"), "sink");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, crop_segment, pipeline, NULL);
}

static gboolean
prepare_still (SpecPipeline *pipeline, GstElement *view, GError **error)
{
  spec_arguments_set_default (view, "mode", "overview");
  if (spec_property_is (view, "mode", "waterfall"))
    return spec_refuse_settings (error, "A waterfall is a video: write .mp4 or .webm.");
  if (!g_str_equal (format->ending, ".png"))
    spec_arguments_set_default (view, "theme", "light");
  if (spec_property_is (view, "mode", "overview"))
    read_margins (pipeline);
  return TRUE;
}

static gboolean
prepare_video (SpecPipeline *pipeline, GstElement *view, GError **error)
{
  if (spec_property_is (view, "mode", "overview"))
    return spec_refuse_settings (error, "An overview is one picture: write .png, .svg or .pdf.");
  pipeline->feed = gst_element_factory_make ("tee", NULL);
  gst_bin_add (pipeline->bin, pipeline->feed);
  gst_element_link (pipeline->source, pipeline->feed);
  spec_picture_sign_video (pipeline->bin);

  /* A gap ends once it has emptied the waterfall, so that one picture never holds two dates. */
  guint64 shown = 0;
  g_object_get (view, "duration", &shown, NULL);
  spec_picture_shorten_gaps (pipeline->source->srcpads->data, shown);
  return TRUE;
}

/* Sees the source's events until its first buffer. */
static GstPadProbeReturn
refuse_no_audio (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const SpecPipeline *pipeline = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    return GST_PAD_PROBE_REMOVE;
  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  const gboolean is_excerpt = pipeline->start > 0 || GST_CLOCK_TIME_IS_VALID (pipeline->end);
  GST_ELEMENT_ERROR (pipeline->source, STREAM, FAILED,
      ("There is nothing to draw: the input holds no audio%s.",
          is_excerpt ? " between --start and --end" : ""),
      (NULL));
  return GST_PAD_PROBE_DROP;
}

static SpecPipeline *
make_pipeline (const char *input, char **settings, GError **error)
{
  const gboolean is_video = spec_picture_format_is_video (format);
  if (is_video && (width % 2 || height % 2)) {
    spec_refuse_usage (error, "A video's width and height must be even.");
    return NULL;
  }
  g_autofree char *output = spec_picture_describe_output (format, width, height, error);
  g_autoptr (SpecPipeline) pipeline =
      output ? spec_input_open (input, output, adapt_to_input, error) : NULL;
  if (!pipeline || !spec_arguments_apply (pipeline->bin, settings, error))
    return NULL;

  gst_pad_add_probe (pipeline->source->srcpads->data,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, refuse_no_audio, pipeline,
      NULL);

  GstElement *view = spec_pipeline_get (pipeline, "view");
  g_autofree char *path = g_canonicalize_filename (input, NULL);
  g_autofree char *name = g_filename_display_basename (path);
  if (!g_str_equal (input, "-") && !spec_arguments_have_set (view, "title"))
    g_object_set (view, "title", name, NULL);
  const gboolean ready = (is_video ? prepare_video : prepare_still) (pipeline, view, error);
  return ready ? g_steal_pointer (&pipeline) : NULL;
}

static void
report (SpecPipeline *pipeline, const char *path)
{
  guint fft_size = 0;
  guint window_size = 0;
  guint hop_size = 0;
  g_object_get (pipeline->analysis, "fft-size", &fft_size, "window-size", &window_size, "hop-size",
      &hop_size, NULL);
  spec_say ("back end: %s", pipeline->backend);
  spec_print_result (
      "wrote %s: fft-size=%u window-size=%u hop-size=%u", path, fft_size, window_size, hop_size);
}

/* An earlier picture stays until the new one is whole. */
static gboolean
write_picture (SpecPipeline *pipeline, SpecOutputFile *file, GError **error)
{
  g_object_set (spec_pipeline_get (pipeline, "sink"), "location", file->draft_path, NULL);
  if (!spec_pipeline_play (pipeline, error))
    return FALSE;
  if (pipeline->frames == 0)
    return spec_refuse_settings (error, "There is nothing to draw: the audio gave no frame.");
  return spec_output_file_publish (file, error);
}

static int
run (char **arguments, GError **error)
{
  const char *path = arguments[1];
  format = spec_picture_find_format (path, error);
  g_autoptr (SpecPipeline) pipeline =
      format ? make_pipeline (arguments[0], arguments + 2, error) : NULL;
  g_auto (SpecOutputFile) file = {0};
  if (!pipeline || !spec_picture_claim_output (&file, format, arguments[0], path, error) ||
      !write_picture (pipeline, &file, error))
    return EXIT_FAILURE;
  if (!spec_is_quiet ())
    report (pipeline, path);
  return EXIT_SUCCESS;
}

const SpecSubcommand spec_picture_subcommand = {
    .name = "picture",
    .usage = "INPUT OUT.png|svg|pdf|mp4|webm [NAME=VALUE...]",
    .summary = "Draws a recording's spectrogram, or makes a video of it with the sound",
    .details = SPEC_INPUT_HELP
    "Levels are in dBFS, and the window and the hop are chosen to suit the length and the size.\n"
    "NAME=VALUE sets a property of the element gpuspectrogram, such as max-frequency=8000.\n"
    "view.NAME=VALUE sets a property of spectrogramview, such as view.frequency-scale=log.\n\n"
    "Examples:\n"
    "  gpuspectrogram picture birds.wav birds.png\n"
    "  gpuspectrogram picture --start 2:10:00 --end 2:10:10 --size 800x400 night.flac call.pdf\n"
    "  gpuspectrogram picture deployment noise.svg view.mode=spectrum scaling=density\n"
    "  gpuspectrogram picture song.mp3 song.mp4 view.frequency-scale=log",
    .fewest_arguments = 2,
    .options = {options, SPEC_INPUT_OPTIONS, spec_quiet_options},
    .elements = {"analysis", "view"},
    .gstreamer = SPEC_PLAYS_PIPELINES,
    .run = run,
};
