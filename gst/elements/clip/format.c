#include "gst/elements/clip/format.h"

#include "engine/plan/fields.h"
#include "engine/plan/setting-table.h"
#include "gst/lib/internal.h"

SpecShape
spec_shape_from_info (const GpuSpectrogramInfo *info)
{
  SpecShape shape = {.channels = info->channels, .bins = info->bins};
  if (spec_info_is_complex (info))
    shape.type = SPEC_TYPE_COMPLEX64;
  else if (info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16)
    shape.type = SPEC_TYPE_FLOAT16;
  if (info->log != GPU_SPECTROGRAM_LOG_NONE)
    shape.unit = SPEC_UNIT_LOGARITHM;
  if (info->axis == GPU_SPECTROGRAM_AXIS_MFCC)
    shape.axis.kind = SPEC_AXIS_CEPSTRAL;
  return shape;
}

guint64
spec_clip_format_get_bytes (const SpecClipFormat *format, const GpuSpectrogramInfo *info)
{
  const SpecShape frame = spec_shape_from_info (info);
  const SpecShape output = spec_clip_output_shape (format, &frame);
  return (guint64) format->frames * spec_shape_frame_bytes (&output);
}

GstCaps *
spec_clip_format_to_caps (const SpecClipFormat *format, const GpuSpectrogramInfo *info)
{
  const gboolean frames_first = format->layout == SPEC_LAYOUT_FRAMES_BINS;
  const guint bins = format->mfcc ? format->mfcc : info->bins;
  /* NNStreamer lists the innermost size first. */
  g_autofree char *dimensions = g_strdup_printf ("%s%u:%u:%u",
      spec_info_is_complex (info) ? "2:" : "", frames_first ? bins : format->frames,
      frames_first ? format->frames : bins, info->channels);
  GstCaps *caps = gst_caps_from_string (SPEC_CLIP_CAPS);
  gst_caps_set_simple (caps, "types", G_TYPE_STRING,
      info->format == GPU_SPECTROGRAM_FORMAT_FLOAT16 ? "float16" : "float32", "dimensions",
      G_TYPE_STRING, dimensions, NULL);
  return caps;
}

static void
set_field (const char *name, const GValue *value, gpointer fields)
{
  gst_structure_set_value (fields, name, value);
}

GstEvent *
spec_clip_event_new (const SpecClipFormat *format, GstCaps *spectrogram)
{
  GstStructure *fields =
      gst_structure_new (SPEC_CLIP_EVENT, "caps", GST_TYPE_CAPS, spectrogram, NULL);
  spec_clip_format_foreach_field (format, set_field, fields);
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, fields);
}

/* -1 for a name that is missing or unknown. */
static gint
read_enum (const GstStructure *fields, const char *field, const char *setting)
{
  const char *name = gst_structure_get_string (fields, field);
  SpecNumber value;
  return name &&
          spec_setting_parse (&spec_setting_table[spec_setting_find (setting)], name, &value, NULL)
      ? (gint) value
      : -1;
}

GstCaps *
spec_clip_event_parse (GstEvent *event, SpecClipFormat *format)
{
  const GstStructure *fields = gst_event_get_structure (event);
  const gint normalize = read_enum (fields, "normalize", "clip.normalize");
  const gint layout = read_enum (fields, "layout", "clip.layout");
  gint frames = 0;
  gint step = 0;
  gint mfcc = 0;
  GstCaps *spectrogram = NULL;
  gst_structure_get (fields, "frames", G_TYPE_INT, &frames, "step", G_TYPE_INT, &step, NULL);
  gst_structure_get_int (fields, "mfcc", &mfcc);
  if (frames < 1 || step < 1 || mfcc < 0 || normalize < 0 || layout < 0 ||
      !gst_structure_get (fields, "caps", GST_TYPE_CAPS, &spectrogram, NULL))
    return NULL;
  *format = (SpecClipFormat){frames, step, normalize, layout, .mfcc = mfcc};
  return spectrogram;
}
