/* gpuspectrogram picture: a recording or a stored result to a picture, or to a video. */
#include <math.h>

#include "cli/arguments.h"
#include "cli/options.h"
#include "cli/picture/analysis.h"
#include "cli/picture/any-rate.h"
#include "cli/picture/output.h"
#include "cli/picture/sound.h"
#include "cli/picture/writer.h"
#include "cli/pipeline.h"
#include "cli/terminal.h"
#include "gst/elements/elements.h"
#include "gst/lib/internal.h"
#include "io/folders.h"
#include "io/stored/stored.h"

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
static gboolean duration_is_given;
static gint input_rate;
static gboolean takes_any_rate; /* the recording is drawn by way of a temporary result */
static SpecTemporaryResult temporary;
static gdouble run_seconds; /* 0 until a first try has shown that the runs are short */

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

/* Whether an enum property of the view has the value with this name. */
static gboolean
view_has (GstElement *view, const char *property, const char *nick)
{
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (view), property);
  gint value = 0;
  g_object_get (view, property, &value, NULL);
  return g_enum_get_value_by_nick (G_PARAM_SPEC_ENUM (spec)->enum_class, nick)->value == value;
}

/* A waterfall shows no more time than there is. Returns the time that it shows. */
static GstClockTime
fit_waterfall (GstElement *view, GstClockTime length)
{
  guint64 shown = 0;
  g_object_get (view, "duration", &shown, NULL);
  if (length < shown && !duration_is_given) {
    shown = MAX (length, SHORTEST_WATERFALL);
    g_object_set (view, "duration", shown, NULL);
  }
  return shown;
}

/* All but what the recording itself tells. */
static SpecPictureSubject
describe_subject (GstElement *view, const char *location)
{
  return (SpecPictureSubject){
      .run_seconds = run_seconds,
      .width = width ? width : DEFAULT_WIDTH,
      .height = height ? height : DEFAULT_HEIGHT,
      .is_folder = g_file_test (location, G_FILE_TEST_IS_DIR),
      .is_spectrum = view_has (view, "mode", "spectrum"),
      .is_warped =
          view_has (view, "frequency-scale", "log") || view_has (view, "frequency-scale", "mel"),
      .pools_means = view_has (view, "pooling", "mean"),
  };
}

static gboolean
adapt_to_input (SpecPipeline *pipeline, const GstStructure *caps, GError **error)
{
  GstClockTime length = spec_pipeline_find_length (pipeline);
  if (length == 0 && pipeline->start > 0)
    return spec_refuse_settings (error, "--start lies at or after the input's end.");
  GstElement *view = spec_pipeline_get (pipeline, "view");
  if (spec_picture_format_is_video (format))
    length = fit_waterfall (view, length);

  g_autofree char *location = NULL;
  gboolean is_iq = FALSE;
  gdouble center = 0;
  g_object_get (
      pipeline->source, "location", &location, "iq", &is_iq, "center-frequency", &center, NULL);
  SpecPictureSubject subject = describe_subject (view, location);
  subject.seconds = GST_CLOCK_TIME_IS_VALID (length) ? (gdouble) length / GST_SECOND : 0;
  gst_structure_get_int (caps, "rate", &input_rate);
  gst_structure_get_int (caps, "channels", &subject.channels);
  subject.rate = input_rate;
  SpecChoices *choices = &pipeline->choices;
  if (is_iq)
    spec_choices_follow_iq (choices, center);
  if (!spec_picture_choose_analysis (choices, &subject, error))
    return FALSE;
  spec_arguments_set_properties (pipeline->analysis, choices, SPEC_GROUP_ANALYSIS);

  /* I/Q samples are no sound. The tee has a second branch already if the caps come again. */
  const gboolean needs_sound = spec_picture_format_is_video (format) &&
      choices->values.analysis.input != SPEC_INPUT_IQ && pipeline->feed->numsrcpads == 1;
  return !needs_sound ||
      spec_picture_add_sound (format, pipeline->bin, pipeline->feed, subject.channels, error);
}

/* Sees the input's caps before gpuspectrogram does. */
static GstPadProbeReturn
follow_caps (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SpecPipeline *pipeline = data;
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;

  GstCaps *caps = NULL;
  g_autoptr (GError) error = NULL;
  gst_event_parse_caps (event, &caps);
  if (adapt_to_input (pipeline, gst_caps_get_structure (caps, 0), &error))
    return GST_PAD_PROBE_OK;
  gst_element_post_message (
      pipeline->source, gst_message_new_error (GST_OBJECT (pipeline->source), error, NULL));
  gst_event_unref (event);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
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

static gboolean
is_excerpt (const SpecPipeline *pipeline)
{
  return pipeline->start > 0 || GST_CLOCK_TIME_IS_VALID (pipeline->end);
}

/* An overview is read with a margin at each end, which the view crops. Its outer frames then hold
 * the real audio, where padding would draw a bright line. */
static GstClockTime
choose_margin (const SpecPipeline *pipeline, GstElement *view)
{
  return view_has (view, "mode", "overview")
      ? MIN ((pipeline->end - pipeline->start) / 4, LONGEST_MARGIN)
      : 0;
}

static void
seek_to_excerpt (SpecPipeline *pipeline, GstElement *view)
{
  const GstClockTime margin = choose_margin (pipeline, view);
  if (view_has (view, "mode", "overview"))
    gst_pad_add_probe (
        view->sinkpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, crop_segment, pipeline, NULL);

  /* A source in READY keeps a seek until it starts, so that a pipe can take one too. */
  const gboolean has_end = GST_CLOCK_TIME_IS_VALID (pipeline->end);
  gst_element_set_state (pipeline->source, GST_STATE_READY);
  gst_element_send_event (pipeline->source,
      gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
          GST_SEEK_TYPE_SET, (gint64) (pipeline->start - MIN (pipeline->start, margin)),
          has_end ? GST_SEEK_TYPE_SET : GST_SEEK_TYPE_NONE,
          has_end ? (gint64) (pipeline->end + margin) : -1));
}

static void
shorten_gaps (SpecPipeline *pipeline, GstElement *view)
{
  /* A gap ends once it has emptied the waterfall, so that one picture never holds two dates. */
  guint64 shown = 0;
  g_object_get (view, "duration", &shown, NULL);
  spec_picture_shorten_gaps (pipeline->source->srcpads->data, shown);
}

/* Sees the source's events until the first buffer that reaches past --start. */
static GstPadProbeReturn
refuse_no_audio (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const SpecPipeline *pipeline = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    const GstClockTime end = GST_BUFFER_PTS (info->data) + GST_BUFFER_DURATION (info->data);
    return end > pipeline->start ? GST_PAD_PROBE_REMOVE : GST_PAD_PROBE_OK;
  }
  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  GST_ELEMENT_ERROR (pipeline->source, STREAM, FAILED,
      ("There is nothing to draw: the input holds no audio%s.",
          is_excerpt (pipeline) ? " between --start and --end" : ""),
      (NULL));
  return GST_PAD_PROBE_DROP;
}

typedef struct {
  SpecPipeline *pipeline;
  gdouble center; /* of the I/Q samples that come next, in Hz; NaN until the source tells it */
  gdouble drawn;  /* that of the samples so far, or NaN */
} Tuning;

/* Gives the analysis a radio's frequency, as it is in the part that is drawn. By itself the
 * analysis would follow a retune in an excerpt's margin too. */
static GstPadProbeReturn
follow_tuning (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Tuning *tuning = data;
  const SpecPipeline *pipeline = tuning->pipeline;
  if (GST_IS_EVENT (info->data)) {
    if (!gst_event_has_name (info->data, SPEC_TUNING_EVENT))
      return GST_PAD_PROBE_OK;
    gst_structure_get_double (
        gst_event_get_structure (info->data), "center-frequency", &tuning->center);
    return GST_PAD_PROBE_DROP;
  }
  const GstClockTime time = GST_BUFFER_PTS (info->data);
  if (isnan (tuning->center) || tuning->center == tuning->drawn || time >= pipeline->end ||
      time + GST_BUFFER_DURATION (info->data) <= pipeline->start ||
      pipeline->choices.values.analysis.input != SPEC_INPUT_IQ)
    return GST_PAD_PROBE_OK;
  if (!isnan (tuning->drawn) && !spec_picture_format_is_video (format))
    GST_ELEMENT_ERROR (pipeline->source, STREAM, FAILED,
        ("The radio was retuned at %.9g s, and a picture has one frequency axis. Draw each part "
         "with --start and --end, or set center-frequency=0.",
            (gdouble) time / GST_SECOND),
        (NULL));
  g_object_set (pipeline->analysis, "center-frequency", tuning->center, NULL);
  tuning->drawn = tuning->center;
  return GST_PAD_PROBE_OK;
}

/* Returns the settings of the view, or all the others. It borrows their texts. */
static char **
pick_settings (char **settings, gboolean of_view)
{
  GPtrArray *picked = g_ptr_array_new ();
  for (char **setting = settings; *setting; setting++)
    if (g_str_has_prefix (*setting, "view.") == of_view)
      g_ptr_array_add (picked, *setting);
  g_ptr_array_add (picked, NULL);
  return (char **) g_ptr_array_free (picked, FALSE);
}

static SpecPipeline *
make_pipeline (const char *input, char **settings, GError **error)
{
  if (spec_picture_format_is_video (format) && (width % 2 || height % 2)) {
    spec_refuse_usage (error, "A video's width and height must be even.");
    return NULL;
  }
  g_autofree char *output = spec_picture_describe_output (format, width, height, error);
  const gboolean is_result = spec_is_stored_result (input, spec_arguments_get_reading ());
  /* A video's sound needs a whole rate. */
  takes_any_rate =
      !is_result && !spec_picture_format_is_video (format) && spec_picture_needs_any_rate (input);
  g_autofree char **of_view = pick_settings (settings, TRUE);
  const char *factory = is_result || takes_any_rate ? "spectrogramsrc" : "recordingsrc";
  GstElement *source = output ? gst_parse_launch (factory, error) : NULL;
  return source ? spec_pipeline_new (source, output, takes_any_rate ? of_view : settings, error)
                : NULL;
}

static void
prepare_recording (SpecPipeline *pipeline)
{
  /* The analysis checks its settings before fft-size is chosen, and a long window must pass. */
  SpecSettings s;
  spec_choices_resolve (&pipeline->choices, &s);
  if (s.preset == SPEC_PRESET_NONE && !spec_choices_is_set (&pipeline->choices, "fft-size"))
    g_object_set (pipeline->analysis, "fft-size", MAX (s.fft_size, s.window_size), NULL);
  spec_picture_average_pairs (&pipeline->choices);
  spec_choices_resolve (&pipeline->choices, &s);
  if (spec_output_has_pairs (s.output))
    g_object_set (pipeline->analysis, "average", s.average, NULL);

  spec_arguments_set_properties (pipeline->source, &pipeline->choices, SPEC_GROUP_READING);
  GstPad *pad = pipeline->source->srcpads->data;
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, follow_caps, pipeline, NULL);
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      refuse_no_audio, pipeline, NULL);
  if (!spec_choices_is_set (&pipeline->choices, "center-frequency"))
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        follow_tuning, g_memdup2 (&(Tuning){pipeline, NAN, NAN}, sizeof (Tuning)), g_free);
  if (spec_picture_format_is_video (format)) {
    pipeline->feed = gst_element_factory_make ("tee", NULL);
    gst_bin_add (pipeline->bin, pipeline->feed);
    gst_element_link (pipeline->source, pipeline->feed);
  }
}

/* Counts the frames that reach into the part that is drawn. */
static GstPadProbeReturn
count_frames (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  SpecPipeline *pipeline = data;
  if (GST_IS_BUFFER (info->data)) {
    const GstClockTime time = GST_BUFFER_PTS (info->data);
    if (time < pipeline->end &&
        spec_time_add (time, GST_BUFFER_DURATION (info->data)) > pipeline->start)
      pipeline->frames += GST_BUFFER_OFFSET_END (info->data) - GST_BUFFER_OFFSET (info->data);
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_EOS && pipeline->frames == 0) {
    GST_ELEMENT_ERROR (pipeline->source, STREAM, FAILED,
        ("There is nothing to draw: the %s no frame%s.",
            takes_any_rate ? "audio gave" : "result holds",
            is_excerpt (pipeline) ? " between --start and --end" : ""),
        (NULL));
    return GST_PAD_PROBE_DROP;
  }
  return GST_PAD_PROBE_OK;
}

static void
link_result (SpecPipeline *pipeline, GstElement *view)
{
  gst_pad_add_probe (pipeline->source->srcpads->data,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, count_frames, pipeline,
      NULL);
  g_object_set (pipeline->source, "join-intervals", TRUE, NULL);
  gst_element_link (pipeline->source, view);
}

static gboolean
prepare_any_rate (SpecPipeline *pipeline, const char *input, char **settings, GError **error)
{
  GstElement *view = spec_pipeline_get (pipeline, "view");
  const SpecPictureSubject subject = describe_subject (view, input);
  g_autofree char **of_analysis = pick_settings (settings, FALSE);
  if (spec_arguments_mention (settings, "clip."))
    return spec_refuse_settings (error, "A setting of the clips has no use here.");
  if (!spec_temporary_result_write (
          &temporary, input, of_analysis, &subject, (gint64) choose_margin (pipeline, view), error))
    return FALSE;
  spec_choices_copy (&pipeline->choices, &temporary.choices);
  pipeline->backend = temporary.backend;
  g_object_set (pipeline->source, "location", temporary.path, NULL);
  link_result (pipeline, view);
  return TRUE;
}

/* --start and --end count from a result's first row, wherever that lay in its stream. */
static gboolean
prepare_result (SpecPipeline *pipeline, const char *input, GstElement *view, GError **error)
{
  for (guint i = 0; i < SPEC_N_SETTINGS; i++)
    if (pipeline->choices.chooser[i] != SPEC_CHOSEN_BY_NOBODY)
      return spec_refuse_settings (
          error, "%s has no use here, since the input is a stored result.", spec_setting_name (i));
  link_result (pipeline, view);

  /* Opening a folder a second time would add much to a picture's time. */
  if (g_file_test (input, G_FILE_TEST_IS_DIR) && !is_excerpt (pipeline) &&
      !spec_picture_format_is_video (format))
    return TRUE;
  g_autoptr (SpecStored) stored = spec_stored_open (input, error);
  if (!stored)
    return FALSE;
  const SpecStoredInfo *info = spec_stored_get_info (stored);
  if (info->format.clip.frames)
    return spec_refuse_settings (error, "%s holds clips, which cannot be drawn.", input);
  /* A whole run's average has no time axis. */
  if (info->format.period.ticks == 0 && !spec_picture_format_is_video (format))
    gst_util_set_object_arg (G_OBJECT (view), "mode", "spectrum");

  const GstClockTime origin = MAX (info->start, 0);
  const GstClockTime end = MIN (pipeline->end, MAX (info->end, 0) - origin);
  if (spec_picture_format_is_video (format))
    fit_waterfall (view, end - MIN (pipeline->start, end));
  if (is_excerpt (pipeline))
    pipeline->start += origin;
  if (GST_CLOCK_TIME_IS_VALID (pipeline->end))
    pipeline->end += origin;
  return TRUE;
}

static gboolean
prepare (SpecPipeline *pipeline, const char *input, char **settings, GError **error)
{
  GstElement *view = spec_pipeline_get (pipeline, "view");
  const gboolean is_video = spec_picture_format_is_video (format);
  if (is_video && view_has (view, "mode", "overview"))
    return spec_refuse_settings (error, "An overview is one picture: write .png, .svg or .pdf.");
  if (!is_video && view_has (view, "mode", "waterfall"))
    return spec_refuse_settings (error, "A waterfall is a video: write .mp4 or .webm.");
  g_autofree char *path = g_canonicalize_filename (input, NULL);
  g_autofree char *name = g_filename_display_basename (path);
  if (!g_str_equal (input, "-") && !spec_arguments_mention (settings, "view.title="))
    g_object_set (view, "title", name, NULL);
  duration_is_given = spec_arguments_mention (settings, "view.duration=");

  gint64 start, end;
  if (!spec_arguments_get_part (&start, &end, error))
    return FALSE;
  pipeline->start = start;
  pipeline->end = end ? (GstClockTime) end : GST_CLOCK_TIME_NONE;
  g_object_set (pipeline->source, "location", input, NULL);
  if (pipeline->analysis)
    prepare_recording (pipeline);
  else if (takes_any_rate ? !prepare_any_rate (pipeline, input, settings, error)
                          : !prepare_result (pipeline, input, view, error))
    return FALSE;
  if (is_excerpt (pipeline))
    seek_to_excerpt (pipeline, view);
  spec_picture_sign (pipeline->bin);
  if (is_video)
    shorten_gaps (pipeline, view);
  return TRUE;
}

static void
report (SpecPipeline *pipeline, const char *path)
{
  if (!pipeline->analysis && !takes_any_rate) {
    spec_print_result ("wrote %s: %" G_GUINT64_FORMAT " frames", path, pipeline->frames);
    return;
  }
  SpecSettings s;
  spec_choices_resolve (&pipeline->choices, &s);
  spec_say ("back end: %s", pipeline->backend);
  spec_print_result ("wrote %s: fft-size=%d window-size=%d hop-size=%d", path, s.fft_size,
      s.window_size, s.hop_size);
}

/* Adds each run's seconds to an array. */
static GstPadProbeReturn
measure_runs (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GArray *runs = data;
  if (runs->len == 0 || GST_BUFFER_IS_DISCONT (info->data))
    g_array_set_size (runs, runs->len + 1);
  g_array_index (runs, gdouble, runs->len - 1) +=
      (gdouble) GST_BUFFER_DURATION (info->data) / GST_SECOND;
  return GST_PAD_PROBE_OK;
}

static gint
compare_seconds (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
      (*(const gdouble *) a < *(const gdouble *) b);
}

/* Returns the seconds of the median run if that was too short for a frame, or else 0. */
static gdouble
find_short_median (GArray *runs, const SpecPipeline *pipeline)
{
  SpecSettings s;
  spec_choices_resolve (&pipeline->choices, &s);
  if (runs->len == 0 || s.padding != SPEC_PADDING_NONE)
    return 0;
  g_array_sort (runs, compare_seconds);
  const gdouble median = g_array_index (runs, gdouble, (runs->len - 1) / 2);
  const gint span = s.window_align == SPEC_ALIGN_LEFT ? s.window_size : s.fft_size;
  return round (median * (s.rate ? s.rate : input_rate)) < span ? median : 0;
}

/* How long a folder's runs are shows only as they are read. This sets `run_seconds` if a second try
 * would do better, and then leaves the warnings to that. */
static gboolean
try_folder (SpecPipeline *pipeline, GError **error)
{
  g_autoptr (GArray) runs = g_array_new (FALSE, TRUE, sizeof (gdouble));
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
  pipeline->held_warnings = warnings;
  gst_pad_add_probe (
      pipeline->source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, measure_runs, runs, NULL);
  const gboolean played = spec_pipeline_play (pipeline, error);
  run_seconds = played ? find_short_median (runs, pipeline) : 0;
  for (guint i = 0; run_seconds == 0 && i < warnings->len; i++)
    spec_say ("WARNING: %s", (const char *) warnings->pdata[i]);
  return played;
}

/* An earlier picture stays until the new one is whole. */
static gboolean
write_picture (SpecPipeline *pipeline, const char *input, const char *path, GError **error)
{
  g_auto (SpecOutputFile) file = {0};
  spec_output_file_init (&file, path, SPEC_OUTPUT_NAMED);
  if (spec_is_same_file (input, path))
    return spec_output_file_refuse (&file, "another file than the input", error);
  spec_catch_signals ();
  if (!spec_output_file_claim (&file, &format->kind, error))
    return FALSE;
  spec_picture_write_to (spec_pipeline_get (pipeline, "sink"), &file);
  const gboolean is_trial =
      pipeline->analysis && run_seconds == 0 && g_file_test (input, G_FILE_TEST_IS_DIR);
  if (!(is_trial ? try_folder : spec_pipeline_play) (pipeline, error))
    return FALSE;
  if (is_trial && run_seconds > 0)
    return TRUE;

  if (pipeline->frames == 0)
    return spec_refuse_settings (error, "There is nothing to draw: the audio gave no frame.");
  if (!spec_output_file_flush (&file, error) || !spec_output_file_publish (&file, error))
    return FALSE;
  if (!spec_is_quiet ())
    report (pipeline, path);
  return TRUE;
}

static gboolean
draw (char **arguments, GError **error)
{
  g_autoptr (SpecPipeline) pipeline = make_pipeline (arguments[0], arguments + 2, error);
  return pipeline && prepare (pipeline, arguments[0], arguments + 2, error) &&
      write_picture (pipeline, arguments[0], arguments[1], error);
}

static int
run (char **arguments, GError **error)
{
  format = spec_picture_find_format (arguments[1], error);
  const gboolean done =
      format && draw (arguments, error) && (run_seconds == 0 || draw (arguments, error));
  spec_temporary_result_clear (&temporary);
  return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

const SpecSubcommand spec_picture_subcommand = {
    .name = "picture",
    .usage = "INPUT OUT.png|svg|pdf|mp4|webm [NAME=VALUE...]",
    .summary = "Draws a recording's spectrogram, or makes a video of it with the sound",
    .details = SPEC_INPUT_HELP
    "It may also be a stored result, or a folder of them, which is drawn as it is.\n"
    "Levels are in dBFS, and the window and the hop are chosen to suit the length and the size.\n"
    "NAME=VALUE sets a property of the element gpuspectrogram, such as max-frequency=8000.\n"
    "view.NAME=VALUE sets a property of spectrogramview, such as view.frequency-scale=log.\n\n"
    "Examples:\n"
    "  gpuspectrogram picture birds.wav birds.png\n"
    "  gpuspectrogram picture --start 2:10:00 --end 2:10:10 --size 800x400 night.flac call.pdf\n"
    "  gpuspectrogram picture deployment noise.svg view.mode=spectrum scaling=density\n"
    "  gpuspectrogram picture microphones.wav pairs.png output=coherence\n"
    "  gpuspectrogram picture song.mp3 song.mp4 view.frequency-scale=log",
    .fewest_arguments = 2,
    .options = {options, SPEC_INPUT_OPTIONS, spec_quiet_options},
    .elements = {"analysis", "view"},
    .gstreamer = SPEC_PLAYS_PIPELINES,
    .run = run,
};
