#include "gst/elements/spectrum/message.h"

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
