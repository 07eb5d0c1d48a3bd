#include "gst/elements/spectrogram/caps.h"

#include <gst/audio/audio.h>

#include "gst/lib/gpuspectrogram.h"

/* Most precise first, which is what a converter upstream then picks. */
static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
        GST_STATIC_CAPS ("audio/x-raw, format = (string) { F32LE, F64LE, S32LE, S24_32LE, S24LE, "
                         "S16LE, F32BE, F64BE, S32BE, S24_32BE, S24BE, S16BE, S8, U8 }, "
                         "rate = (int) [ 1, MAX ], channels = (int) [ 1, 256 ], "
                         "layout = (string) { interleaved, non-interleaved }"));

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE
            ", format = (string) { F32LE, F16LE }, rate = (int) [ 1, MAX ], "
            "channels = (int) [ 1, 256 ], bins = (int) [ 1, MAX ], framerate = (fraction) [ 0/1, "
            "MAX ], "
            "axis = (string) { linear, mel, mfcc, bands, filterbank }"));

void
spec_caps_add_pad_templates (GstElementClass *element_class)
{
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
}

/* Whoever can convert to the required rate is offered only that. Whoever cannot is let in, and
 * is resampled or gets an error that names the property. */
GstCaps *
spec_caps_offer_input (GstPad *sinkpad, gint rate, GstCaps *filter)
{
  g_autoptr (GstCaps) any_rate = gst_pad_get_pad_template_caps (sinkpad);
  g_autoptr (GstCaps) required = gst_caps_copy (any_rate);
  if (rate != 0)
    gst_caps_set_simple (required, "rate", G_TYPE_INT, rate, NULL);

  if (!filter)
    return gst_caps_merge (g_steal_pointer (&required), g_steal_pointer (&any_rate));
  GstCaps *offer = gst_caps_can_intersect (filter, required) ? required : any_rate;
  return gst_caps_intersect_full (filter, offer, GST_CAPS_INTERSECT_FIRST);
}

static SpecFormat
get_format (const GstAudioFormatInfo *info)
{
  if (GST_AUDIO_FORMAT_INFO_IS_FLOAT (info))
    return info->width == 64 ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32;
  switch (info->width) {
    case 8:
      return GST_AUDIO_FORMAT_INFO_IS_SIGNED (info) ? SPEC_FORMAT_S8 : SPEC_FORMAT_U8;
    case 16:
      return SPEC_FORMAT_S16;
    case 24:
      return SPEC_FORMAT_S24;
    default:
      return info->depth == 24 ? SPEC_FORMAT_S24_32 : SPEC_FORMAT_S32;
  }
}

/* Not by GstAudioInfo, which refuses three or more channels without a mask. */
gboolean
spec_caps_read_input (const GstCaps *caps, SpecInput *input, GError **error)
{
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  const char *format = gst_structure_get_string (fields, "format");
  const char *layout = gst_structure_get_string (fields, "layout");
  gint rate = 0;
  gint channels = 0;
  if (!format || !gst_structure_get_int (fields, "rate", &rate) ||
      !gst_structure_get_int (fields, "channels", &channels)) {
    g_autofree char *text = gst_caps_to_string (caps);
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "The input's caps must give format, rate and channels, but they are %s.", text);
    return FALSE;
  }

  const GstAudioFormatInfo *info =
      gst_audio_format_get_info (gst_audio_format_from_string (format));
  *input = (SpecInput){
      .format = get_format (info),
      .big_endian = info->endianness == G_BIG_ENDIAN,
      .planar = g_strcmp0 (layout, "non-interleaved") == 0,
      .channels = channels,
      .rate = rate,
  };
  return TRUE;
}

static void
set_framerate (GstStructure *fields, const SpecPlan *plan)
{
  /* Frames are `step` ticks apart, which are nanoseconds or samples. */
  const SpecSettings *s = &plan->settings;
  const gint64 step =
      s->average_time ? (gint64) s->average_time : (gint64) s->hop_size * s->average;
  const gint64 tick_rate = s->average_time ? GST_SECOND : s->rate;
  const gint64 common = step ? gst_util_greatest_common_divisor_int64 (tick_rate, step) : 1;
  gint64 frames = step ? tick_rate / common : 0;
  gint64 seconds = step ? step / common : 1;
  if (seconds > G_MAXINT) {
    /* No fraction of ints is exact here. Timestamps still are. */
    frames = MAX (gst_util_uint64_scale (frames, G_MAXINT, seconds), 1);
    seconds = MIN (gst_util_uint64_scale_round (frames, step, tick_rate), G_MAXINT);
  }
  gst_structure_set (fields, "framerate", GST_TYPE_FRACTION, (gint) frames, (gint) seconds, NULL);
}

/* Caps hold only UTF-8, and a NULL string would not survive their text form. */
static void
set_table (GstStructure *fields, const char *name, const SpecTable *table)
{
  g_autofree char *path = g_filename_display_name (table && table->path ? table->path : "");
  g_autofree char *hash_name = g_strconcat (name, "-hash", NULL);
  gst_structure_set (fields, name, G_TYPE_STRING, path, NULL);
  if (table)
    gst_structure_set (fields, hash_name, G_TYPE_STRING, table->hash, NULL);
}

static void
set_setting (GstStructure *fields, const SpecSettings *settings, guint index)
{
  g_auto (GValue) value = G_VALUE_INIT;
  spec_settings_get (settings, index, &value);
  if (spec_setting_is_table (index)) {
    set_table (fields, spec_setting_name (index), spec_settings_get_table (settings, index));
  } else if (G_VALUE_HOLDS_ENUM (&value)) {
    g_autoptr (GTypeClass) klass = g_type_class_ref (G_VALUE_TYPE (&value));
    const GEnumValue *choice = g_enum_get_value (G_ENUM_CLASS (klass), g_value_get_enum (&value));
    gst_structure_set (fields, spec_setting_name (index), G_TYPE_STRING, choice->value_nick, NULL);
  } else {
    gst_structure_set_value (fields, spec_setting_name (index), &value);
  }
}

GstCaps *
spec_caps_describe_output (const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  static const char *const axis_names[] = {[SPEC_AXIS_LINEAR] = "linear",
      [SPEC_AXIS_MEL] = "mel",
      [SPEC_AXIS_BANDS] = "bands",
      [SPEC_AXIS_CEPSTRAL] = "mfcc",
      [SPEC_AXIS_FILTERBANK] = "filterbank"};
  gdouble first_frequency, last_frequency;
  spec_plan_get_frequency_range (plan, &first_frequency, &last_frequency);
  GstStructure *fields = gst_structure_new (GPU_SPECTROGRAM_MEDIA_TYPE, "format", G_TYPE_STRING,
      plan->output.type == SPEC_TYPE_FLOAT16 ? "F16LE" : "F32LE", "rate", G_TYPE_INT, s->rate,
      "input-rate", G_TYPE_INT, (gint) plan->input.rate, "channels", G_TYPE_INT,
      (gint) plan->output.channels, "bins", G_TYPE_INT, (gint) plan->output.bins, NULL);
  set_framerate (fields, plan);
  gst_structure_set (fields, "axis", G_TYPE_STRING, axis_names[plan->output.axis.kind],
      "first-frequency", G_TYPE_DOUBLE, first_frequency, "last-frequency", G_TYPE_DOUBLE,
      last_frequency, "center-offset", G_TYPE_INT, (gint) plan->center_offset, NULL);
  for (guint i = 0; i < SPEC_SETTING_COUNT; i++)
    set_setting (fields, s, i);
  return gst_caps_new_full (fields, NULL);
}
