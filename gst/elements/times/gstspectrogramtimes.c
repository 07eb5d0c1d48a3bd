/**
 * SECTION:element-spectrogramtimes
 *
 * Carries across gdppay and gdpdepay what those lose of spectra or clips: the metas with their UTC
 * and their audio's length, custom events, and whether the stream reached its end. Before the link,
 * it packs all that into plain events. After the link, it unpacks them.
 *
 * |[
 * gst-launch-1.0 -q autoaudiosrc ! gpuspectrogram ! spectrogramtimes ! gdppay ! fdsink |
 *     gst-launch-1.0 fdsrc ! gdpdepay ! spectrogramtimes ! spectrogramsink location=live.npy
 * ]|
 */
#include <gst/base/gstbasetransform.h>

#include "gst/elements/elements.h"
#include "gst/lib/internal.h"

#define TIMES_EVENT "spectrogram-times"
#define END_EVENT "spectrogram-end"

/* GDP cuts an event's type to 16 bits, too few for a custom one. So the type travels in this field,
 * which also marks an event as packed. */
#define TYPE_FIELD "spectrogram-event-type"

#define CAPS GPU_SPECTROGRAM_MEDIA_TYPE "; other/tensors"

static GstStaticPadTemplate templates[] = {
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CAPS)),
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CAPS)),
};

G_DECLARE_FINAL_TYPE (
    GstSpectrogramTimes, gst_spectrogram_times, GST, SPECTROGRAM_TIMES, GstBaseTransform)

struct _GstSpectrogramTimes {
  GstBaseTransform parent;

  /* Under the stream lock. */
  GstStructure *times; /* for the next buffer */
  gboolean is_receiver;
  gboolean sender_has_ended;
};

G_DEFINE_TYPE (GstSpectrogramTimes, gst_spectrogram_times, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (
    spectrogramtimes, "spectrogramtimes", GST_RANK_NONE, gst_spectrogram_times_get_type ());

static guint64
get_audio_frames (GstBuffer *buffer)
{
  return (guint64) gpu_spectrogram_buffer_get_audio_frames (buffer);
}

/* A meta that is missing reads as G_MAXUINT64. */
static const struct {
  const char *field;
  guint64 (*get) (GstBuffer *buffer);
  void (*add) (GstBuffer *buffer, guint64 value);
} metas[] = {
    {"utc", gpu_spectrogram_buffer_get_utc, spec_buffer_add_utc},
    {"audio-time", gpu_spectrogram_buffer_get_audio_time, spec_buffer_add_audio_time},
    {"audio-frames", get_audio_frames, spec_buffer_add_audio_frames},
};

static void
restore_metas (GstBuffer *buffer, const GstStructure *fields)
{
  guint64 value;
  for (guint i = 0; i < G_N_ELEMENTS (metas); i++)
    if (gst_structure_get_uint64 (fields, metas[i].field, &value) &&
        metas[i].get (buffer) == G_MAXUINT64)
      metas[i].add (buffer, value);
}

/* Takes the fields. */
static gboolean
send_packed (GstBaseTransform *base, GstEventType type, GstStructure *fields)
{
  gst_structure_set (fields, TYPE_FIELD, G_TYPE_UINT, type, NULL);
  return gst_pad_push_event (
      base->srcpad, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, fields));
}

static GstStructure *
describe_metas (GstBuffer *buffer)
{
  GstStructure *fields = gst_structure_new_empty (TIMES_EVENT);
  for (guint i = 0; i < G_N_ELEMENTS (metas); i++)
    if (metas[i].get (buffer) != G_MAXUINT64)
      gst_structure_set (fields, metas[i].field, G_TYPE_UINT64, metas[i].get (buffer), NULL);
  return fields;
}

static GstFlowReturn
transform_ip (GstBaseTransform *base, GstBuffer *buffer)
{
  GstSpectrogramTimes *self = GST_SPECTROGRAM_TIMES (base);
  g_autoptr (GstStructure) times = g_steal_pointer (&self->times);
  if (times)
    restore_metas (buffer, times);
  else if (!self->is_receiver)
    send_packed (base, GST_EVENT_CUSTOM_DOWNSTREAM, describe_metas (buffer));
  return GST_FLOW_OK;
}

static gboolean
unpack (GstSpectrogramTimes *self, const GstStructure *packed, GstEventType type)
{
  self->is_receiver = TRUE;
  self->sender_has_ended = gst_structure_has_name (packed, END_EVENT);
  if (self->sender_has_ended)
    return TRUE;

  GstStructure *fields = gst_structure_copy (packed);
  gst_structure_remove_field (fields, TYPE_FIELD);
  if (!gst_structure_has_name (fields, TIMES_EVENT))
    return gst_pad_push_event (self->parent.srcpad, gst_event_new_custom (type, fields));
  gst_clear_structure (&self->times);
  self->times = fields;
  return TRUE;
}

/* A link that breaks gives EOS too. */
static void
announce_end (GstSpectrogramTimes *self)
{
  const char *reason = "The link broke before the sender's stream had ended.";
  if (!self->is_receiver) {
    send_packed (&self->parent, GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty (END_EVENT));
  } else if (!self->sender_has_ended) {
    GST_ELEMENT_WARNING (self, STREAM, FAILED, ("%s", reason), (NULL));
    gst_pad_push_event (self->parent.srcpad, spec_incomplete_event_new (reason));
  }
}

static gboolean
is_custom (GstEventType type)
{
  return type == GST_EVENT_CUSTOM_DOWNSTREAM || type == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY;
}

static gboolean
sink_event (GstBaseTransform *base, GstEvent *event)
{
  GstSpectrogramTimes *self = GST_SPECTROGRAM_TIMES (base);
  g_autoptr (GstEvent) owned = event;
  const GstStructure *fields = gst_event_get_structure (event);
  guint type;
  if (fields && GST_EVENT_IS_SERIALIZED (event) &&
      gst_structure_get_uint (fields, TYPE_FIELD, &type) && is_custom (type))
    return unpack (self, fields, type);
  if (fields && is_custom (event->type))
    return send_packed (base, event->type, gst_structure_copy (fields));

  if (event->type == GST_EVENT_EOS)
    announce_end (self);
  return GST_BASE_TRANSFORM_CLASS (gst_spectrogram_times_parent_class)
      ->sink_event (base, g_steal_pointer (&owned));
}

static gboolean
stop (GstBaseTransform *base)
{
  GstSpectrogramTimes *self = GST_SPECTROGRAM_TIMES (base);
  gst_clear_structure (&self->times);
  self->is_receiver = self->sender_has_ended = FALSE;
  return TRUE;
}

static void
gst_spectrogram_times_class_init (GstSpectrogramTimesClass *klass)
{
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *base = GST_BASE_TRANSFORM_CLASS (klass);
  for (guint i = 0; i < G_N_ELEMENTS (templates); i++)
    gst_element_class_add_static_pad_template (element, &templates[i]);
  gst_element_class_set_static_metadata (element, "Spectrogram times", "Filter/Metadata",
      "Carries the dates of spectra across gdppay and gdpdepay", "The gpuspectrogram authors");
  base->transform_ip = transform_ip;
  base->sink_event = sink_event;
  base->stop = stop;
}

static void
gst_spectrogram_times_init (GstSpectrogramTimes *self)
{
}
