/* The element's caps, and what they mean to the analysis. */
#include <gst/audio/audio.h>

#include "engine/plan/fields.h"
#include "gst/elements/refusal.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/gpuspectrogram.h"

/* Most precise first, which is what a converter upstream then picks. */
static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
        GST_STATIC_CAPS ("audio/x-raw, format = (string) { F32LE, F64LE, S32LE, S24_32LE, S24LE, "
                         "S16LE, F32BE, F64BE, S32BE, S24_32BE, S24BE, S16BE, "
                         "U16LE, U16BE, S8, U8 }, "
                         "rate = (int) [ 1, MAX ], channels = (int) [ 1, 256 ], "
                         "layout = (string) { interleaved, non-interleaved }"));

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE
            ", format = (string) { F32LE, F16LE }, rate = (int) [ 1, MAX ], "
            "channels = (int) [ 1, 32896 ], bins = (int) [ 1, MAX ], framerate = (fraction) [ 0/1, "
            "MAX ], "
            "axis = (string) { linear, mel, mfcc, bands, filterbank }"));

void
spec_caps_add_pad_templates (GstElementClass *element_class)
{
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
}

gint
spec_caps_get_required_rate (const SpecSettings *settings)
{
  return settings->resampler == SPEC_RESAMPLER_NONE ? settings->rate : 0;
}

/* Whoever cannot give the required rate is let in all the same. It then gets an error that names
 * the properties, where an empty answer would only give "not negotiated". */
GstCaps *
spec_caps_offer_input (GstPad *sinkpad, const SpecSettings *settings, GstCaps *filter)
{
  g_autoptr (GstCaps) any_rate = gst_pad_get_pad_template_caps (sinkpad);
  g_autoptr (GstCaps) required = gst_caps_copy (any_rate);
  if (spec_caps_get_required_rate (settings) != 0)
    gst_caps_set_simple (required, "rate", G_TYPE_INT, (gint) settings->rate, NULL);

  if (!filter)
    return g_steal_pointer (&required);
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
      return GST_AUDIO_FORMAT_INFO_IS_SIGNED (info) ? SPEC_FORMAT_S16 : SPEC_FORMAT_U16;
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

/* The frame rate is the one field of a type that only GStreamer has. */
static void
set_field (const char *name, const GValue *value, gpointer fields)
{
  g_auto (GValue) fraction = G_VALUE_INIT;
  const gboolean is_fraction = g_str_equal (name, "framerate") &&
      gst_value_deserialize (
          g_value_init (&fraction, GST_TYPE_FRACTION), g_value_get_string (value));
  gst_structure_set_value (fields, name, is_fraction ? &fraction : value);
}

guint64
spec_caps_get_kept_mask (const SpecPlan *plan, const GstCaps *input)
{
  guint64 mask = 0;
  if (plan->settings.output == SPEC_OUTPUT_COMPLEX && plan->output.channels > 2 &&
      plan->output.channels == plan->input.channels)
    gst_structure_get (
        gst_caps_get_structure (input, 0), "channel-mask", GST_TYPE_BITMASK, &mask, NULL);
  return mask;
}

GstCaps *
spec_caps_describe_output (const SpecPlan *plan, const GstCaps *input)
{
  GstStructure *fields = gst_structure_new_empty (GPU_SPECTROGRAM_MEDIA_TYPE);
  spec_plan_foreach_field (plan, set_field, fields);
  const guint64 mask = spec_caps_get_kept_mask (plan, input);
  if (mask)
    gst_structure_set (fields, "channel-mask", GST_TYPE_BITMASK, mask, NULL);
  return gst_caps_new_full (fields, NULL);
}

void
spec_caps_explain_refusal (GstPad *srcpad)
{
  static const SpecRemedy remedies[] = {
      {"format", "Set output-format."},
      {"channels",
          "Set channel-mode or reference-channel, or put audioconvert and those channels first."},
      {"bins", "Set fft-size, which gives half as many and one more, or mel-bands, bands or mfcc."},
      {"framerate", "Set hop-size, average or average-time."},
      {"axis", "Set or unset mel-bands, mfcc, bands or filterbank."},
      {"first-frequency", "Set min-frequency."},
      {"last-frequency", "Set max-frequency."},
      {"center-offset", "Set padding or window-align."},
      {"calibration-hash", "Set calibration."},
      {"filterbank-hash", "Set filterbank."},
      {NULL, "Change the input."},
  };
  spec_explain_refusal (srcpad, remedies);
}
