#include "cli/batch/clipper.h"

#include "cli/terminal.h"
#include "gst/elements/clip/format.h"
#include "gst/elements/properties.h"
#include "gst/elements/spectrogram/private.h"
#include "gst/lib/internal.h"

struct SpecClipper {
  const SpecChoices *choices;
  GstElement *element;
  GstBus *bus;
  GstPad *to_element;
  GstPad *from_element;

  GstEvent *clip_event;
  SpecContents *contents; /* read from that when first needed */
  SpecBatchOutput *output;
  SpecPlan *plan;
};

static void
update_contents (SpecClipper *self)
{
  g_auto (SpecClipFormat) format = {0};
  g_autoptr (GstCaps) caps = !self->contents && self->clip_event
      ? spec_clip_event_parse (self->clip_event, &format)
      : NULL;
  if (caps) {
    format.mean = spec_table_ref (self->choices->values.clip.mean);
    format.std = spec_table_ref (self->choices->values.clip.std);
    self->contents = spec_contents_new_for_plan (self->plan, &format);
  }
  if (self->contents)
    spec_batch_output_set_contents (self->output, self->contents);
}

static gboolean
take_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  SpecClipper *self = gst_pad_get_element_private (pad);
  if (gst_event_has_name (event, SPEC_CLIP_EVENT)) {
    gst_event_replace (&self->clip_event, event);
    g_clear_pointer (&self->contents, spec_contents_unref);
  }
  gst_event_unref (event);
  return TRUE;
}

/* By default a pad would accept only the caps that it has. */
static gboolean
accept_any_caps (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_ACCEPT_CAPS)
    return FALSE;
  gst_query_set_accept_caps_result (query, TRUE);
  return TRUE;
}

static GstFlowReturn
take_clip (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  SpecClipper *self = gst_pad_get_element_private (pad);
  g_autoptr (GstBuffer) clip = buffer;
  GstMapInfo map;
  if (!gst_buffer_map (clip, &map, GST_MAP_READ))
    return GST_FLOW_ERROR;
  update_contents (self);
  spec_batch_output_append (self->output,
      (SpecRows){map.data, 1,
          .real_frames = GST_BUFFER_OFFSET_END (clip) - GST_BUFFER_OFFSET (clip),
          .audio_frames = gpu_spectrogram_buffer_get_audio_frames (clip)});
  gst_buffer_unmap (clip, &map);
  return GST_FLOW_OK;
}

static void
copy_settings (GstElement *to, const SpecChoices *from)
{
  SpecAllSettings settings;
  spec_choices_resolve_all (from, &settings);
  for (guint i = 0; i < SPEC_N_SETTINGS; i++) {
    g_auto (GValue) value = G_VALUE_INIT;
    if (spec_setting_group (i) != SPEC_GROUP_CLIP)
      continue;
    spec_setting_to_value (i, &settings, &value);
    g_object_set_property (
        G_OBJECT (to), spec_spell_as (spec_setting_name (i), SPEC_SPELLING_PROPERTY), &value);
  }
}

static void
start (SpecClipper *self)
{
  gst_pad_set_active (self->from_element, TRUE);
  gst_element_set_state (self->element, GST_STATE_PLAYING);
  gst_pad_set_active (self->to_element, TRUE);
  gst_pad_push_event (self->to_element, gst_event_new_stream_start ("batch"));
}

static void
stop (SpecClipper *self)
{
  gst_pad_set_active (self->to_element, FALSE);
  gst_element_set_state (self->element, GST_STATE_NULL);
  gst_pad_set_active (self->from_element, FALSE);
  g_clear_pointer (&self->plan, spec_plan_unref);
  gst_clear_event (&self->clip_event);
  g_clear_pointer (&self->contents, spec_contents_unref);
}

SpecClipper *
spec_clipper_new (const SpecChoices *model)
{
  SpecClipper *self = g_new0 (SpecClipper, 1);
  self->choices = model;
  self->element = gst_object_ref_sink (gst_element_factory_make ("spectrogramclip", NULL));
  self->bus = gst_bus_new ();
  self->to_element = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC));
  self->from_element = gst_object_ref_sink (gst_pad_new ("sink", GST_PAD_SINK));
  copy_settings (self->element, model);
  gst_element_set_bus (self->element, self->bus);
  gst_pad_set_element_private (self->from_element, self);
  gst_pad_set_event_function (self->from_element, take_event);
  gst_pad_set_query_function (self->from_element, accept_any_caps);
  gst_pad_set_chain_function (self->from_element, take_clip);

  g_autoptr (GstPad) sink = gst_element_get_static_pad (self->element, "sink");
  g_autoptr (GstPad) source = gst_element_get_static_pad (self->element, "src");
  gst_pad_link_full (self->to_element, sink, GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full (source, self->from_element, GST_PAD_LINK_CHECK_NOTHING);
  start (self);
  return self;
}

void
spec_clipper_free (SpecClipper *self)
{
  stop (self);
  gst_bus_set_flushing (self->bus, TRUE);
  gst_object_unref (self->element);
  gst_object_unref (self->to_element);
  gst_object_unref (self->from_element);
  gst_object_unref (self->bus);
  g_free (self);
}

static void
read_messages (SpecClipper *self)
{
  const GstMessageType types = GST_MESSAGE_ERROR | GST_MESSAGE_WARNING;
  for (GstMessage *message; (message = gst_bus_pop_filtered (self->bus, types));
       gst_message_unref (message)) {
    g_autoptr (GError) cause = NULL;
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error (message, &cause, NULL);
      spec_batch_output_fail (self->output, g_steal_pointer (&cause));
    } else {
      gst_message_parse_warning (message, &cause, NULL);
      spec_warn_once (cause->message);
    }
  }
}

/* A segment ends the element's run. */
static void
send_segment (SpecClipper *self)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (self->to_element, gst_event_new_segment (&segment));
}

void
spec_clipper_begin (SpecClipper *self, SpecPlan *plan, SpecBatchOutput *output)
{
  self->output = output;
  if (self->plan != plan) {
    g_autoptr (GstCaps) caps = spec_caps_describe_output (plan);
    g_clear_pointer (&self->plan, spec_plan_unref);
    g_clear_pointer (&self->contents, spec_contents_unref);
    self->plan = spec_plan_ref (plan);
    gst_pad_push_event (self->to_element, gst_event_new_caps (caps));
    send_segment (self);
    read_messages (self);
  }
}

void
spec_clipper_add (SpecClipper *self, const void *frames, gsize bytes, gint64 audio_frames)
{
  if (self->output->outcome.error)
    return;
  /* The element copies the frames before the push returns. */
  GstBuffer *buffer = gst_buffer_new_wrapped_full (
      GST_MEMORY_FLAG_READONLY, (gpointer) frames, bytes, 0, bytes, NULL, NULL);
  if (audio_frames >= 0)
    spec_buffer_add_audio_frames (buffer, audio_frames);
  const GstFlowReturn flow = gst_pad_push (self->to_element, buffer);
  if (flow == GST_FLOW_OK)
    return;
  read_messages (self);
  spec_batch_output_fail (self->output,
      g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
          "The frames could not be cut into clips: %s.", gst_flow_get_name (flow)));
}

void
spec_clipper_end (SpecClipper *self)
{
  send_segment (self);
  read_messages (self);
  update_contents (self); /* an empty array has a shape too */
  if (self->output->outcome.error) {
    stop (self);
    start (self);
  }
  self->output = NULL;
}
