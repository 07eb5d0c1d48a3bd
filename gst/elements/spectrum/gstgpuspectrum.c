/**
 * SECTION:element-gpuspectrum
 *
 * Takes the place of GStreamer's spectrum element. It has the same properties and caps, posts the
 * same messages at the same times, and passes the audio on untouched.
 *
 * As there, a magnitude is the mean of each transform's dB after the threshold, and a phase is the
 * mean of the angles. Bands over about 100 dB below the loudest hold each element's own rounding
 * noise, and an angle within rounding of pi may come out as -pi.
 *
 * |[
 * gst-launch-1.0 -m audiotestsrc num-buffers=10 ! gpuspectrum bands=16 ! fakesink
 * ]|
 */
#include "gst/elements/spectrum/gstgpuspectrum.h"

#include "gst/lib/internal.h"

GST_DEBUG_CATEGORY_STATIC (gpu_spectrum_debug);
#define GST_CAT_DEFAULT gpu_spectrum_debug

/* clang-format off */
#define FORMATS \
  "{ " GST_AUDIO_NE (S16) ", " GST_AUDIO_NE (S24) ", " GST_AUDIO_NE (S32) ", " \
  GST_AUDIO_NE (F32) ", " GST_AUDIO_NE (F64) " }"
/* clang-format on */

enum {
  PROP_POST_MESSAGES = 1,
  PROP_MESSAGE_MAGNITUDE,
  PROP_MESSAGE_PHASE,
  PROP_INTERVAL,
  PROP_BANDS,
  PROP_THRESHOLD,
  PROP_MULTI_CHANNEL,
};

typedef struct {
  SpecMeterShape shape;
  SpecMeterOptions options;
  gboolean post_messages;
  gboolean with_magnitudes;
} Settings;

static const Settings defaults = {
    .shape = {.bands = 128, .interval = 100 * GST_MSECOND},
    .options = {.threshold = -60},
    .post_messages = TRUE,
    .with_magnitudes = TRUE,
};

struct _GstGpuSpectrum {
  GstAudioFilter parent;
  Settings wanted; /* under the object's lock */

  /* Used by the streaming thread only. */
  Settings in_use;
  SpecMeter *meter; /* NULL until the next buffer */
};

G_DEFINE_TYPE (GstGpuSpectrum, gst_gpu_spectrum, GST_TYPE_AUDIO_FILTER)
GST_ELEMENT_REGISTER_DEFINE (gpuspectrum, "gpuspectrum", GST_RANK_NONE, GST_TYPE_GPU_SPECTRUM);

/* `container` is a list or an array, and `append` its function. */
static void
append_floats (GValue *container, void (*append) (GValue *container, GValue *value),
    const float *numbers, guint count)
{
  GValue prototype = G_VALUE_INIT;
  g_value_init (&prototype, G_TYPE_FLOAT);
  for (guint i = 0; i < count; i++) {
    /* A float's value owns nothing. This skips the type checks of g_value_init () and
     * g_value_set_float (), which would take longer than the transform. */
    GValue value = prototype;
    value.data[0].v_float = numbers[i];
    append (container, &value);
  }
}

/* Sets a list of the bands, or with multi-channel an array of the channels' arrays. */
static void
set_bands (GstStructure *fields, const char *name, const SpecMeterShape *shape,
    const float *numbers, guint channels)
{
  GValue all = G_VALUE_INIT;
  if (shape->separates_channels) {
    gst_value_array_init (&all, channels);
    for (gsize c = 0; c < channels; c++) {
      GValue channel = G_VALUE_INIT;
      append_floats (gst_value_array_init (&channel, shape->bands),
          gst_value_array_append_and_take_value, numbers + c * shape->bands, shape->bands);
      gst_value_array_append_and_take_value (&all, &channel);
    }
  } else {
    append_floats (gst_value_list_init (&all, shape->bands), gst_value_list_append_and_take_value,
        numbers, shape->bands);
  }
  gst_structure_take_value (fields, name, &all);
}

GstMessage *
spec_spectrum_message_new (GstElement *source, const GstSegment *segment,
    const SpecMeterShape *shape, const SpecReading *reading)
{
  const gboolean in_time = segment->format == GST_FORMAT_TIME;
  const GstClockTime timestamp = reading->timestamp;
  const GstClockTime stream_time = in_time
      ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, timestamp)
      : GST_CLOCK_TIME_NONE;
  const GstClockTime running_time = in_time
      ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, timestamp)
      : GST_CLOCK_TIME_NONE;
  /* clang-format off */
  GstStructure *fields = gst_structure_new ("spectrum",
      "endtime", GST_TYPE_CLOCK_TIME, stream_time + shape->interval,
      "timestamp", G_TYPE_UINT64, timestamp,
      "stream-time", G_TYPE_UINT64, stream_time,
      "running-time", G_TYPE_UINT64, running_time,
      "duration", G_TYPE_UINT64, shape->interval,
      NULL);
  /* clang-format on */
  if (reading->magnitudes)
    set_bands (fields, "magnitude", shape, reading->magnitudes, reading->channels);
  if (reading->phases)
    set_bands (fields, "phase", shape, reading->phases, reading->channels);
  return gst_message_new_element (GST_OBJECT (source), fields);
}

static void
post_reading (const SpecReading *reading, gpointer data)
{
  GstGpuSpectrum *self = data;
  const Settings *settings = &self->in_use;
  if (!settings->post_messages)
    return;

  SpecReading wanted = *reading;
  if (!settings->with_magnitudes)
    wanted.magnitudes = NULL;
  GST_LOG_OBJECT (
      self, "posting the interval from %" GST_TIME_FORMAT, GST_TIME_ARGS (reading->timestamp));
  gst_element_post_message (GST_ELEMENT (self),
      spec_spectrum_message_new (
          GST_ELEMENT (self), &GST_BASE_TRANSFORM (self)->segment, &settings->shape, &wanted));
}

/* New bands, a new interval or a change of multi-channel drop the interval that has begun. */
static gboolean
prepare_meter (GstGpuSpectrum *self, GError **error)
{
  const SpecMeterShape before = self->in_use.shape;
  GST_OBJECT_LOCK (self);
  self->in_use = self->wanted;
  GST_OBJECT_UNLOCK (self);
  const SpecMeterShape shape = self->in_use.shape;
  if (self->meter && shape.bands == before.bands && shape.interval == before.interval &&
      shape.separates_channels == before.separates_channels)
    return TRUE;

  GST_DEBUG_OBJECT (self, "starting afresh with %u bands", shape.bands);
  g_clear_pointer (&self->meter, spec_meter_free);
  self->meter = spec_meter_new (GST_AUDIO_FILTER_INFO (self), shape, post_reading, self, error);
  return self->meter != NULL;
}

static gboolean
measure (GstGpuSpectrum *self, GstBuffer *buffer, const GstMapInfo *map, GError **error)
{
  if (!prepare_meter (self, error))
    return FALSE;
  if (GST_BUFFER_IS_DISCONT (buffer)) {
    GST_DEBUG_OBJECT (self, "a discontinuity drops the interval that has begun");
    spec_meter_restart (self->meter);
  }
  return spec_meter_add (self->meter, map->data, map->size / GST_AUDIO_FILTER_BPF (self),
      GST_BUFFER_PTS (buffer), self->in_use.options, error);
}

static GstFlowReturn
gst_gpu_spectrum_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstGpuSpectrum *self = GST_GPU_SPECTRUM (transform);
  if (GST_AUDIO_FILTER_BPF (self) == 0)
    return GST_FLOW_NOT_NEGOTIATED;
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    GST_ELEMENT_ERROR (self, RESOURCE, READ, ("A buffer of audio cannot be read."), (NULL));
    return GST_FLOW_ERROR;
  }
  g_autoptr (GError) error = NULL;
  const gboolean measured = measure (self, buffer, &map, &error);
  gst_buffer_unmap (buffer, &map);
  if (measured)
    return GST_FLOW_OK;
  g_clear_pointer (&self->meter, spec_meter_free);
  GST_ELEMENT_ERROR (self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
  return GST_FLOW_ERROR;
}

static gboolean
gst_gpu_spectrum_stop (GstBaseTransform *transform)
{
  g_clear_pointer (&GST_GPU_SPECTRUM (transform)->meter, spec_meter_free);
  return TRUE;
}

static gboolean
gst_gpu_spectrum_setup (GstAudioFilter *filter, const GstAudioInfo *info)
{
  return gst_gpu_spectrum_stop (GST_BASE_TRANSFORM (filter));
}

static const glong offsets[] = {
    [PROP_POST_MESSAGES] = G_STRUCT_OFFSET (Settings, post_messages),
    [PROP_MESSAGE_MAGNITUDE] = G_STRUCT_OFFSET (Settings, with_magnitudes),
    [PROP_MESSAGE_PHASE] = G_STRUCT_OFFSET (Settings, options.with_phases),
    [PROP_INTERVAL] = G_STRUCT_OFFSET (Settings, shape.interval),
    [PROP_BANDS] = G_STRUCT_OFFSET (Settings, shape.bands),
    [PROP_THRESHOLD] = G_STRUCT_OFFSET (Settings, options.threshold),
    [PROP_MULTI_CHANNEL] = G_STRUCT_OFFSET (Settings, shape.separates_channels),
};

static void
gst_gpu_spectrum_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  spec_field_from_value (
      G_STRUCT_MEMBER_P (&GST_GPU_SPECTRUM (object)->wanted, offsets[id]), value);
  GST_OBJECT_UNLOCK (object);
}

static void
gst_gpu_spectrum_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  spec_field_to_value (G_STRUCT_MEMBER_P (&GST_GPU_SPECTRUM (object)->wanted, offsets[id]), value);
  GST_OBJECT_UNLOCK (object);
}

static void
install_properties (GObjectClass *object_class)
{
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
  GParamSpec *properties[] = {
      [PROP_POST_MESSAGES] = g_param_spec_boolean ("post-messages", "Post messages",
          "Post an element message named spectrum after each interval", defaults.post_messages,
          flags),
      [PROP_MESSAGE_MAGNITUDE] = g_param_spec_boolean ("message-magnitude", "Magnitudes",
          "Put each band's mean level in dB into the messages", defaults.with_magnitudes, flags),
      [PROP_MESSAGE_PHASE] = g_param_spec_boolean ("message-phase", "Phases",
          "Put each band's mean phase in radians into the messages", defaults.options.with_phases,
          flags),
      [PROP_INTERVAL] =
          g_param_spec_uint64 ("interval", "Interval", "The audio that each message covers, in ns",
              1, G_MAXUINT64, defaults.shape.interval, flags),
      [PROP_BANDS] = g_param_spec_uint ("bands", "Bands",
          "The bands from 0 Hz to half the rate; the FFT's size is 2 * bands - 2", 2, 1 << 30,
          defaults.shape.bands, flags),
      [PROP_THRESHOLD] =
          g_param_spec_int ("threshold", "Threshold", "Lower levels are raised to this many dB",
              G_MININT, 0, defaults.options.threshold, flags),
      [PROP_MULTI_CHANNEL] = g_param_spec_boolean ("multi-channel", "Multi-channel",
          "Analyse each channel, instead of their mean", defaults.shape.separates_channels, flags),
  };
  object_class->set_property = gst_gpu_spectrum_set_property;
  object_class->get_property = gst_gpu_spectrum_get_property;
  g_object_class_install_properties (object_class, G_N_ELEMENTS (properties), properties);
}

static void
gst_gpu_spectrum_class_init (GstGpuSpectrumClass *klass)
{
  GST_DEBUG_CATEGORY_INIT (gpu_spectrum_debug, "gpuspectrum", 0, "Spectrum messages");
  install_properties (G_OBJECT_CLASS (klass));
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  transform_class->stop = gst_gpu_spectrum_stop;
  transform_class->transform_ip = gst_gpu_spectrum_transform_ip;
  transform_class->passthrough_on_same_caps = TRUE;
  GST_AUDIO_FILTER_CLASS (klass)->setup = gst_gpu_spectrum_setup;

  g_autoptr (GstCaps) caps =
      gst_caps_from_string (GST_AUDIO_CAPS_MAKE (FORMATS) ", layout = (string) interleaved");
  gst_audio_filter_class_add_pad_templates (GST_AUDIO_FILTER_CLASS (klass), caps);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Spectrum messages",
      "Filter/Analyzer/Audio", "Posts the messages of the spectrum element, and is faster",
      "The gpuspectrogram authors");
}

static void
gst_gpu_spectrum_init (GstGpuSpectrum *self)
{
  self->wanted = defaults;
}
