/* Reads caps into a GpuSpectrogramInfo. Any element may have written them, so nothing is trusted.
 */
#include <math.h>

#include "engine/plan/setting-table.h"
#include "gst/lib/internal.h"

#define MAX_BINS SPEC_MAX_FFT_SIZE
#define MAX_CENTER_FREQUENCY 1e12
#define MAX_HOP_SIZE (1 << 24)

G_STATIC_ASSERT (2 * sizeof (float) * MAX_BINS <= G_MAXSIZE / SPEC_MAX_PAIRS);

/* The library's enums follow the engine's, whose axes start with one of time. */
#define FOLLOWS(name) G_STATIC_ASSERT ((gint) GPU_SPECTROGRAM_##name == (gint) SPEC_##name)
FOLLOWS (OUTPUT_COHERENCE);
FOLLOWS (SCALING_BAND);
FOLLOWS (LOG_LN);
FOLLOWS (MEL_KALDI);
FOLLOWS (BANDS_MILLIDECADE);
FOLLOWS (WEIGHTING_C);
FOLLOWS (INPUT_IQ);
G_STATIC_ASSERT (SPEC_AXIS_LINEAR + GPU_SPECTROGRAM_AXIS_FILTERBANK == SPEC_AXIS_FILTERBANK);

/* Keeps the first fault, so that the fields can be read in a row. */
typedef struct {
  const GstStructure *fields;
  GError *error;
} Reader;

static void
refuse (Reader *reader, const char *field, const char *wanted)
{
  if (reader->error)
    return;
  const GValue *value = gst_structure_get_value (reader->fields, field);
  g_autofree char *text = value ? gst_value_serialize (value) : NULL;
  g_autofree char *found = value
      ? g_strdup_printf ("%s=(%s)%s", field, G_VALUE_TYPE_NAME (value), text ? text : "?")
      : g_strdup_printf ("no %s", field);
  reader->error = g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "The spectrogram's caps have %s; it must be %s.", found, wanted);
}

static gboolean
has (const Reader *reader, const char *field)
{
  return gst_structure_has_field (reader->fields, field);
}

static gint
read_int (Reader *reader, const char *field, gint least, gint most)
{
  gint value = 0;
  if (gst_structure_get_int (reader->fields, field, &value) && value >= least && value <= most)
    return value;
  g_autofree char *wanted = g_strdup_printf ("an int from %d to %d", least, most);
  refuse (reader, field, wanted);
  return least;
}

static gdouble
read_frequency (Reader *reader, const char *field, gdouble least, gdouble most)
{
  gdouble value = 0;
  if (gst_structure_get_double (reader->fields, field, &value) && value >= least &&
      value <= most + 1e-12 * fabs (most))
    return value;
  g_autofree char *wanted = g_strdup_printf ("a double from %.10g to %.10g", least, most);
  refuse (reader, field, wanted);
  return least;
}

static guint
read_choice (Reader *reader, const char *field, const char *const *names)
{
  const char *value = gst_structure_get_string (reader->fields, field);
  for (guint i = 0; names[i]; i++)
    if (g_strcmp0 (value, names[i]) == 0)
      return i;
  g_autofree char *wanted = g_strjoinv (" or ", (char **) names);
  refuse (reader, field, wanted);
  return 0;
}

/* Reads a setting that is an enum. */
static guint
read_setting (Reader *reader, const char *field)
{
  const SpecSetting *setting = spec_setting_table;
  while (!g_str_equal (setting->name, field))
    setting++;
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  for (const GEnumValue *value = setting->enum_values; value->value_nick; value++)
    g_ptr_array_add (names, (gpointer) value->value_nick);
  g_ptr_array_add (names, NULL);
  return read_choice (reader, field, (const char *const *) names->pdata);
}

/* A step that the caps leave out has its default, the first value. */
static guint
read_optional_setting (Reader *reader, const char *field)
{
  return has (reader, field) ? read_setting (reader, field) : 0;
}

static gdouble
read_rate (Reader *reader, const char *field)
{
  return gst_structure_has_field_typed (reader->fields, field, G_TYPE_DOUBLE)
      ? read_frequency (reader, field, SPEC_MIN_RATE, SPEC_MAX_RATE)
      : read_int (reader, field, 1, G_MAXINT);
}

static void
read_timing (Reader *reader, GpuSpectrogramInfo *info)
{
  info->exact_rate = read_rate (reader, "rate");
  info->rate = spec_rate_to_int (info->exact_rate);
  info->input_rate =
      has (reader, "input-rate") ? spec_rate_to_int (read_rate (reader, "input-rate")) : info->rate;
  info->fft_size = read_int (reader, "fft-size", 2, SPEC_MAX_FFT_SIZE);
  info->hop_size = read_int (reader, "hop-size", 1, MAX_HOP_SIZE);
  info->average = has (reader, "average") ? read_int (reader, "average", 0, G_MAXINT) : 1;
  info->center_offset = read_int (reader, "center-offset", -MAX_HOP_SIZE, MAX_HOP_SIZE);
  if (!gst_structure_get_fraction (reader->fields, "framerate", &info->fps_n, &info->fps_d) ||
      info->fps_n < 0)
    refuse (reader, "framerate", "a fraction, 0/1 or more");
  if (has (reader, "average-time") &&
      !gst_structure_get_uint64 (reader->fields, "average-time", &info->average_time))
    refuse (reader, "average-time", "a guint64");
  if (info->average_time && info->average != 1)
    refuse (reader, "average", "1 where there is an average-time");
}

static void
check_bands (Reader *reader, const GpuSpectrogramInfo *info)
{
  if (info->bands == GPU_SPECTROGRAM_BANDS_NONE)
    refuse (reader, "bands", "octave or third-octave or millidecade on an axis of bands");
  else if (!(fabs (gpu_spectrogram_info_get_bin (info, info->first_frequency)) < 0.01))
    refuse (reader, "first-frequency", "the centre of a band");
  else if (fabs (gpu_spectrogram_info_get_bin (info, info->last_frequency) + 1 - info->bins) > 0.01)
    refuse (reader, "last-frequency", "the centre of the last band");
}

static void
read_axis (Reader *reader, GpuSpectrogramInfo *info)
{
  info->axis = read_choice (reader, "axis", spec_axis_names);
  info->mel_scale = read_optional_setting (reader, "mel-scale");
  info->bands = read_optional_setting (reader, "bands");
  info->input = read_optional_setting (reader, "input");

  const gboolean two_sided = info->input == GPU_SPECTROGRAM_INPUT_IQ;
  if (two_sided && has (reader, "center-frequency"))
    info->center_frequency =
        read_frequency (reader, "center-frequency", -MAX_CENTER_FREQUENCY, MAX_CENTER_FREQUENCY);
  const gdouble lowest = two_sided ? info->center_frequency - info->exact_rate / 2 : 0;
  const gdouble highest = info->center_frequency + info->exact_rate / 2;
  info->first_frequency = read_frequency (reader, "first-frequency", lowest, highest);
  info->last_frequency = read_frequency (reader, "last-frequency", info->first_frequency, highest);

  const gboolean linear = info->axis == GPU_SPECTROGRAM_AXIS_LINEAR;
  if (two_sided && !linear && info->axis != GPU_SPECTROGRAM_AXIS_FILTERBANK)
    refuse (reader, "axis", "linear or filterbank for I/Q input");
  else if (info->axis == GPU_SPECTROGRAM_AXIS_BANDS)
    check_bands (reader, info);
  else if (info->last_frequency == info->first_frequency &&
      (linear ? info->bins > 1 : info->axis == GPU_SPECTROGRAM_AXIS_MEL))
    refuse (reader, "last-frequency", "above first-frequency");
}

static guint
count_paired_channels (const GpuSpectrogramInfo *info)
{
  return spec_count_paired_channels (
      (SpecOutput) info->output, info->reference_channel, info->channels);
}

static void
read_pairs (Reader *reader, GpuSpectrogramInfo *info)
{
  info->reference_channel = has (reader, "reference-channel")
      ? read_int (reader, "reference-channel", -1, SPEC_MAX_CHANNELS - 1)
      : -1;
  if (!spec_output_has_pairs ((SpecOutput) info->output)) {
    read_int (reader, "channels", 1, SPEC_MAX_CHANNELS);
    return;
  }
  if (count_paired_channels (info) == 0)
    refuse (reader, "channels", "the number of pairs that some channels give");
  if (info->log != GPU_SPECTROGRAM_LOG_NONE)
    refuse (reader, "log", "none for pairs of channels");
}

static void
read_values (Reader *reader, GpuSpectrogramInfo *info)
{
  info->output = read_setting (reader, "output");
  info->scaling = read_optional_setting (reader, "scaling");
  info->weighting = read_optional_setting (reader, "weighting");
  info->calibrated = has (reader, "calibration-hash");
  info->log = read_optional_setting (reader, "log");
  info->unit = spec_name_unit (SPEC_AXIS_LINEAR + info->axis, (SpecOutput) info->output,
      (SpecScaling) info->scaling, (SpecWeighting) info->weighting, (SpecLog) info->log);

  read_pairs (reader, info);
  if (info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX &&
      (info->axis != GPU_SPECTROGRAM_AXIS_LINEAR || info->log != GPU_SPECTROGRAM_LOG_NONE))
    refuse (reader, "output", "power or magnitude where there are bands or a log");
  const gboolean half = info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16;
  if (half && info->log == GPU_SPECTROGRAM_LOG_NONE)
    refuse (reader, "format", "F32LE where there is no log");
  info->frame_bytes = (gsize) info->channels * info->bins * (spec_info_is_complex (info) ? 2 : 1) *
      (half ? sizeof (guint16) : sizeof (float));
}

static gboolean
check_media_type (const GstCaps *caps, GError **error)
{
  if (caps && gst_caps_get_size (caps) == 1 &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), GPU_SPECTROGRAM_MEDIA_TYPE))
    return TRUE;
  g_autofree char *text = gst_caps_to_string (caps);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "The caps must be one " GPU_SPECTROGRAM_MEDIA_TYPE ", not %s.", text);
  return FALSE;
}

gboolean
gpu_spectrogram_caps_get_window_values (
    const GstCaps *caps, gdouble **values, guint *count, GError **error)
{
  *values = NULL;
  *count = 0;
  if (!check_media_type (caps, error))
    return FALSE;
  Reader reader = {.fields = gst_caps_get_structure (caps, 0)};
  const gboolean is_custom = read_optional_setting (&reader, "window") == SPEC_WINDOW_CUSTOM;
  const guint size = is_custom ? read_int (&reader, "window-size", 1, SPEC_MAX_FFT_SIZE) : 0;
  if (reader.error) {
    g_propagate_error (error, reader.error);
    return FALSE;
  }
  if (!is_custom)
    return TRUE;

  *values =
      spec_decode_window (gst_structure_get_string (reader.fields, SPEC_WINDOW_VALUES_FIELD), size);
  if (!*values) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "The spectrogram's caps have window=custom, so " SPEC_WINDOW_VALUES_FIELD
        " must hold %u finite doubles.",
        size);
    return FALSE;
  }
  *count = size;
  return TRUE;
}

GpuSpectrogramInfo *
gpu_spectrogram_info_new_from_caps (const GstCaps *caps, GError **error)
{
  if (!check_media_type (caps, error))
    return NULL;

  Reader reader = {.fields = gst_caps_get_structure (caps, 0)};
  GpuSpectrogramInfo info = {0};
  info.format = read_choice (&reader, "format", (const char *const[]){"F32LE", "F16LE", NULL});
  info.channels = read_int (&reader, "channels", 1, SPEC_MAX_PAIRS);
  info.bins = read_int (&reader, "bins", 1, MAX_BINS);
  read_timing (&reader, &info);
  read_axis (&reader, &info);
  read_values (&reader, &info);
  if (reader.error) {
    g_propagate_error (error, reader.error);
    return NULL;
  }
  return gpu_spectrogram_info_copy (&info);
}

GpuSpectrogramInfo *
gpu_spectrogram_info_copy (const GpuSpectrogramInfo *info)
{
  return g_memdup2 (info, sizeof *info);
}

void
gpu_spectrogram_info_free (GpuSpectrogramInfo *info)
{
  g_free (info);
}

gboolean
gpu_spectrogram_info_count_frames (
    const GpuSpectrogramInfo *info, gsize bytes, gsize *frames, GError **error)
{
  if (bytes % info->frame_bytes != 0) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A buffer of %zu bytes is no whole number of frames: the caps make a frame %zu bytes.",
        bytes, info->frame_bytes);
    return FALSE;
  }
  *frames = bytes / info->frame_bytes;
  return TRUE;
}

static SpecFrequencyGrid
get_grid (const GpuSpectrogramInfo *info)
{
  return (SpecFrequencyGrid){SPEC_AXIS_LINEAR + info->axis, (SpecMelScale) info->mel_scale,
      (SpecBands) info->bands, info->bins, info->first_frequency, info->last_frequency,
      info->exact_rate / info->fft_size};
}

static SpecFramePeriod
get_period (const GpuSpectrogramInfo *info)
{
  return spec_frame_period (info->exact_rate, info->hop_size, info->average, info->average_time);
}

SpecFrameDescription
spec_info_describe_frames (const GpuSpectrogramInfo *info)
{
  const SpecValueType real_type =
      info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16 ? SPEC_TYPE_FLOAT16 : SPEC_TYPE_FLOAT32;
  return (SpecFrameDescription){spec_info_is_complex (info) ? SPEC_TYPE_COMPLEX64 : real_type,
      info->channels, get_grid (info), info->unit, get_period (info), info->average_time != 0,
      (SpecOutput) info->output, info->reference_channel};
}

gboolean
gpu_spectrogram_info_get_pair (
    const GpuSpectrogramInfo *info, guint channel, guint *first, guint *second)
{
  if (!spec_output_has_pairs ((SpecOutput) info->output) || channel >= info->channels)
    return FALSE;
  const SpecPair pair = spec_find_pair (
      (SpecOutput) info->output, info->reference_channel, count_paired_channels (info), channel);
  *first = pair.first;
  *second = pair.second;
  return TRUE;
}

gboolean
gpu_spectrogram_info_has_frequencies (const GpuSpectrogramInfo *info)
{
  const SpecFrequencyGrid grid = get_grid (info);
  return spec_grid_has_frequencies (&grid);
}

gdouble
gpu_spectrogram_info_get_frequency (const GpuSpectrogramInfo *info, gdouble bin)
{
  const SpecFrequencyGrid grid = get_grid (info);
  return spec_grid_get_frequency (&grid, bin);
}

gdouble
gpu_spectrogram_info_get_bin (const GpuSpectrogramInfo *info, gdouble frequency)
{
  const SpecFrequencyGrid grid = get_grid (info);
  return spec_grid_get_bin (&grid, frequency);
}

void
gpu_spectrogram_info_get_edges (
    const GpuSpectrogramInfo *info, guint bin, gdouble *lower, gdouble *upper)
{
  const SpecFrequencyGrid grid = get_grid (info);
  spec_grid_get_edges (&grid, bin, lower, upper);
}

GstClockTime
gpu_spectrogram_info_get_frame_time (
    const GpuSpectrogramInfo *info, GstClockTime pts, guint64 frame)
{
  guint64 time = 0;
  return g_uint64_checked_add (&time, pts, spec_frame_period_times (get_period (info), frame))
      ? time
      : GST_CLOCK_TIME_NONE;
}
