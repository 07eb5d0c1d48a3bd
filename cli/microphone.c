#include "cli/microphone.h"

#include "cli/devices.h"
#include "cli/pulseaudio.h"

#define FILTER_NAME "gpuspectrogram-format"

/* Where there is no microphone, autoaudiosrc gives silence from a child with this name. */
static gboolean
has_microphone (void)
{
  GstElement *made = gst_element_factory_make ("autoaudiosrc", NULL);
  if (!made)
    return FALSE;
  g_autoptr (GstElement) source = gst_object_ref_sink (made);
  const gboolean opened =
      gst_element_set_state (source, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE;
  g_autoptr (GstElement) stand_in = gst_bin_get_by_name (GST_BIN (source), "fake-auto-audio-src");
  gst_element_set_state (source, GST_STATE_NULL);
  return opened && !stand_in;
}

/* When a device is unplugged, the sound server hands its listeners to another. pulsesrc tells that
 * one block later, and the EOS keeps any more of that audio out. */
static void
refuse_other_device (GstElement *source, GParamSpec *property, gpointer data)
{
  g_autofree char *chosen = NULL;
  g_autofree char *current = NULL;
  g_object_get (source, "device", &chosen, "current-device", &current, NULL);
  if (!chosen || !current || g_str_equal (chosen, current))
    return;
  GST_ELEMENT_ERROR (source, RESOURCE, NOT_FOUND,
      ("The input %s is lost: the sound server has put %s in its place.", chosen, current), (NULL));
  gst_pad_push_event (source->srcpads->data, gst_event_new_eos ());
}

static GstElement *
wrap_device (const char *device, GError **error)
{
  g_autoptr (GstElement) source = spec_devices_make_source (device, error);
  GstElement *bin = source ? gst_bin_new (NULL) : NULL;
  if (!bin)
    return NULL;
  g_signal_connect (source, "notify::current-device", G_CALLBACK (refuse_other_device), NULL);
  GstElement *filter = gst_element_factory_make ("capsfilter", FILTER_NAME);
  gst_bin_add_many (GST_BIN (bin), source, filter, NULL);
  gst_element_link (source, filter);
  gst_element_add_pad (bin, gst_ghost_pad_new ("src", filter->srcpads->data));
  return bin;
}

/* The user's text is a description here, because it is asked for as one. The identity lets it end
 * in caps. */
GstElement *
spec_microphone_new (const char *description, const char *device, GError **error)
{
  if (device && *device)
    return wrap_device (device, error);
  const gboolean is_default = !description || !*description;
  if (is_default && !has_microphone ()) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
        "Found no microphone. --source can name one, such as \"alsasrc device=hw:1\".");
    return NULL;
  }
  g_autofree char *whole = g_strconcat (is_default ? "autoaudiosrc" : description,
      " ! identity ! capsfilter name=" FILTER_NAME, NULL);
  return gst_parse_bin_from_description_full (
      whole, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
}

static GstElement *
find_element (GstElement *bin, const char *factory)
{
  g_autoptr (GstIterator) found =
      gst_bin_iterate_all_by_element_factory_name (GST_BIN (bin), factory);
  g_auto (GValue) first = G_VALUE_INIT;
  return gst_iterator_next (found, &first) == GST_ITERATOR_OK ? g_value_dup_object (&first) : NULL;
}

/* Returns what the source can give that is nearest to `channels`, and then to `rate`, in the most
 * precise sample format. It is NULL if nothing suits the analysis. */
static GstStructure *
find_nearest_format (GstElement *filter, GstElement *analysis, gint rate, gint channels)
{
  g_autoptr (GstCaps) wanted = gst_pad_query_caps (analysis->sinkpads->data, NULL);
  g_autoptr (GstCaps) offered = gst_pad_query_caps (filter->srcpads->data, NULL);
  g_autoptr (GstCaps) possible =
      gst_caps_intersect_full (wanted, offered, GST_CAPS_INTERSECT_FIRST);
  GstStructure *nearest = NULL;
  gint64 least_distance = G_MAXINT64;
  for (guint i = 0; i < gst_caps_get_size (possible); i++) {
    g_autoptr (GstStructure) format = gst_structure_copy (gst_caps_get_structure (possible, i));
    gst_structure_fixate_field (format, "format");
    gst_structure_fixate_field_nearest_int (format, "rate", rate);
    gst_structure_fixate_field_nearest_int (format, "channels", channels);
    gint its_rate, its_channels;
    gst_structure_get (
        format, "rate", G_TYPE_INT, &its_rate, "channels", G_TYPE_INT, &its_channels, NULL);
    const gint64 distance =
        (gint64) ABS (its_channels - channels) * G_MAXINT + ABS (its_rate - rate);
    if (distance < least_distance) {
      least_distance = distance;
      gst_clear_structure (&nearest);
      nearest = g_steal_pointer (&format);
    }
  }
  return nearest;
}

/* GStreamer sorts channels by their positions. This gives them the device's order again, which is
 * that of its sockets. */
static GstPadProbeReturn
restore_order (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const SpecPulseFormat *device = data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstAudioInfo audio;
  if (caps && gst_audio_info_from_caps (&audio, caps)) {
    info->data = gst_buffer_make_writable (info->data);
    gst_audio_buffer_reorder_channels (
        info->data, audio.finfo->format, audio.channels, audio.position, device->positions);
  }
  return GST_PAD_PROBE_OK;
}

/* A warning that comes with the audio reaches the result's JSON too. */
static GstPadProbeReturn
post_warning (GstPad *pad, GstPadProbeInfo *info, gpointer text)
{
  GST_ELEMENT_WARNING (GST_PAD_PARENT (pad), STREAM, FORMAT, ("%s", (char *) text), (NULL));
  return GST_PAD_PROBE_REMOVE;
}

/* pulsesrc can ask for a channel only by its position. */
static void
keep_placed_channels (SpecPulseFormat *device, GstElement *filter)
{
  const gint all = device->channels;
  device->channels = 0;
  for (gint i = 0; i < all; i++)
    if (device->positions[i] != GST_AUDIO_CHANNEL_POSITION_NONE)
      device->positions[device->channels++] = device->positions[i];
  if (device->channels < all)
    gst_pad_add_probe (filter->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, post_warning,
        g_strdup_printf (
            "%d of the device's %d channels are auxiliary ones, which pulsesrc cannot "
            "ask for%s. A source such as --source \"alsasrc device=hw:1\" reads them all.",
            all - device->channels, all, device->channels ? "" : " except as a mix"),
        g_free);
}

/* The server mixes the channels anew, unless it is asked for the device's own positions. */
static GstStructure *
choose_for_server (GstElement *pulsesrc, GstElement *filter, GstElement *analysis)
{
  SpecPulseFormat device = spec_pulse_ask_format (pulsesrc);
  if (device.rate == 0)
    return NULL;
  keep_placed_channels (&device, filter);
  /* Auxiliary channels reach a mono mix, but leave a stereo one silent. */
  GstStructure *format =
      find_nearest_format (filter, analysis, device.rate, MAX (device.channels, 1));

  gint channels = 0;
  guint64 mask = 0;
  if (format && gst_structure_get_int (format, "channels", &channels) && channels > 1 &&
      channels == device.channels && !gst_structure_has_field (format, "channel-mask") &&
      gst_audio_channel_positions_to_mask (device.positions, channels, FALSE, &mask)) {
    gst_structure_set (format, "channel-mask", GST_TYPE_BITMASK, mask, NULL);
    gst_pad_add_probe (filter->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, restore_order,
        g_memdup2 (&device, sizeof device), g_free);
  }
  return format;
}

/* A bare card offers only what it can do, and the most of that counts as its own format. ALSA's
 * other devices convert, and hide what is behind them. */
static GstStructure *
choose_for_card (GstElement *alsasrc, GstElement *filter, GstElement *analysis)
{
  g_autofree char *device = NULL;
  g_object_get (alsasrc, "device", &device, NULL);
  return device && g_str_has_prefix (device, "hw:")
      ? find_nearest_format (filter, analysis, G_MAXINT, G_MAXINT)
      : NULL;
}

void
spec_microphone_choose_format (GstElement *microphone, GstElement *analysis)
{
  /* A source that fails has posted its error, and will fail again when the pipeline starts. */
  if (gst_element_set_state (microphone, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE)
    return;
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (microphone), FILTER_NAME);
  g_autoptr (GstElement) pulsesrc = find_element (microphone, "pulsesrc");
  g_autoptr (GstElement) alsasrc = find_element (microphone, "alsasrc");
  GstStructure *format = pulsesrc ? choose_for_server (pulsesrc, filter, analysis)
      : alsasrc                   ? choose_for_card (alsasrc, filter, analysis)
                                  : NULL;
  if (format) {
    g_autoptr (GstCaps) caps = gst_caps_new_full (format, NULL);
    g_object_set (filter, "caps", caps, NULL);
  }
}
