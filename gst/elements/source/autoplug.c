#include "gst/elements/source/autoplug.h"

#include <gst/audio/audio.h>
#include <gst/base/gsttypefindhelper.h>
#include <gst/pbutils/pbutils.h>

#include "gst/elements/source/losses.h"

/* Keys of data on the bin, and on a demuxer. */
#define OUTPUT_KEY "spec-output"
#define ENTRY_KEY "spec-entry"
#define SCAN_KEY "spec-scan"
#define TRACK_KEY "spec-track" /* set while the current set of pads has its track */
#define HAD_TRACK_KEY "spec-had-track"

static void plug (GstBin *bin, GstPad *pad, GstCaps *caps, gboolean is_parsed);

static const char *
get_type (const GstCaps *caps)
{
  return caps && gst_caps_get_size (caps) > 0
      ? gst_structure_get_name (gst_caps_get_structure (caps, 0))
      : "";
}

static gboolean
is_of_class (GstElementFactory *factory, const char *word)
{
  return strstr (gst_element_factory_get_metadata (factory, GST_ELEMENT_METADATA_KLASS), word) !=
      NULL;
}

static gboolean
is_audio_decoder (GstElementFactory *factory)
{
  return is_of_class (factory, "Decoder") && is_of_class (factory, "Audio");
}

static gboolean
is_audio_parser (GstElementFactory *factory)
{
  return is_of_class (factory, "Parser") && is_of_class (factory, "Audio");
}

/* Adaptive demuxers are left out: they would fetch what a playlist names. So is sfdec, since what
 * comes here is what libsndfile refuses or misreads. */
static gboolean
is_useful (GstPluginFeature *feature, gpointer unused)
{
  if (!GST_IS_ELEMENT_FACTORY (feature) ||
      gst_plugin_feature_get_rank (feature) < GST_RANK_MARGINAL)
    return FALSE;
  GstElementFactory *factory = GST_ELEMENT_FACTORY (feature);
  if (g_str_equal (GST_OBJECT_NAME (factory), "sfdec"))
    return FALSE;
  return is_audio_decoder (factory) || is_audio_parser (factory) ||
      (is_of_class (factory, "Demux") && !is_of_class (factory, "Adaptive") &&
          !is_of_class (factory, "Network"));
}

static gint
get_preference (GstElementFactory *factory)
{
  static GstStaticCaps floats = GST_STATIC_CAPS ("audio/x-raw, format=" GST_AUDIO_NE (F32));
  if (is_audio_parser (factory))
    return 2;
  g_autoptr (GstCaps) caps = gst_static_caps_get (&floats);
  return is_audio_decoder (factory) && gst_element_factory_can_src_any_caps (factory, caps);
}

/* Parsers come first, and decoders that give floats before those that round and clip. */
static gint
compare_factories (gconstpointer a, gconstpointer b)
{
  const gint order = get_preference ((gpointer) b) - get_preference ((gpointer) a);
  return order ? order : gst_plugin_feature_rank_compare_func (a, b);
}

/* Searching the registry costs more than decoding a short file, so the result is kept until the
 * registry changes. */
static GList *
find_factories (GstCaps *caps)
{
  static GMutex lock;
  static GList *useful;
  static guint32 cookie;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GstRegistry *registry = gst_registry_get ();
  if (!useful || cookie != gst_registry_get_feature_list_cookie (registry)) {
    gst_plugin_feature_list_free (useful);
    cookie = gst_registry_get_feature_list_cookie (registry);
    useful = g_list_sort (
        gst_registry_feature_filter (registry, is_useful, FALSE, NULL), compare_factories);
  }
  return gst_element_factory_list_filter (useful, caps, GST_PAD_SINK, FALSE);
}

static void
report_no_decoder (GstBin *bin, GstCaps *caps)
{
  g_autoptr (GstCaps) fixed = gst_caps_fixate (gst_caps_copy (caps));
  g_autofree char *codec = gst_pb_utils_get_codec_description (fixed);
  const char *type = get_type (caps);
  /* matroskademux passes on neither the type nor the settings of a codec that it does not know. */
  const char *id = g_str_equal (type, "audio/x-unknown")
      ? gst_structure_get_string (gst_caps_get_structure (caps, 0), "codec-id")
      : NULL;
  if (id)
    GST_ELEMENT_ERROR (bin, CORE, MISSING_PLUGIN,
        ("holds audio of the codec %s, which GStreamer cannot take out of Matroska. Convert it to "
         "FLAC or WAV.",
            id),
        (NULL));
  else if (g_str_has_prefix (type, "audio/") || g_str_has_prefix (type, "video/"))
    GST_ELEMENT_ERROR (bin, CORE, MISSING_PLUGIN,
        ("needs a GStreamer plugin for %s, which is not installed. Most are in "
         "gstreamer1.0-libav and gstreamer1.0-plugins-bad.",
            codec ? codec : type),
        (NULL));
  else
    GST_ELEMENT_ERROR (bin, CORE, MISSING_PLUGIN, ("is not audio: it holds %s.", type), (NULL));
}

/* Caps are known once the element before has seen some data. */
static GstPadProbeReturn
plug_parsed (GstPad *pad, GstPadProbeInfo *info, gpointer bin)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  GstCaps *caps = NULL;
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    GST_ELEMENT_ERROR (bin, STREAM, DEMUX, ("It ends before its audio starts."), (NULL));
  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  gst_event_parse_caps (event, &caps);
  plug (bin, pad, caps, TRUE);
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn
drop_end (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  return GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_EOS ? GST_PAD_PROBE_DROP
                                                                           : GST_PAD_PROBE_OK;
}

/* Takes the first audio pad of each set. A chained file has a set for each link, which comes
 * before the last link's EOS. */
static void
on_pad_added (GstElement *demuxer, GstPad *pad, gpointer bin)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  if (!caps)
    caps = gst_pad_query_caps (pad, NULL);
  if (!g_str_has_prefix (get_type (caps), "audio/") ||
      g_object_get_data (G_OBJECT (demuxer), TRACK_KEY))
    return;
  g_autoptr (GstPad) last_track = gst_pad_get_peer (g_object_get_data (bin, OUTPUT_KEY));
  if (last_track)
    gst_pad_add_probe (last_track, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_end, NULL, NULL);
  g_object_set_data (G_OBJECT (demuxer), TRACK_KEY, pad);
  g_object_set_data (G_OBJECT (demuxer), HAD_TRACK_KEY, pad);
  spec_entry_steer_demuxer (g_object_get_data (bin, ENTRY_KEY), pad);
  plug (bin, pad, caps, FALSE);
}

static void
on_no_more_pads (GstElement *demuxer, gpointer bin)
{
  if (!g_object_get_data (G_OBJECT (demuxer), HAD_TRACK_KEY))
    GST_ELEMENT_ERROR (bin, CORE, MISSING_PLUGIN, ("has no audio track."), (NULL));
  g_object_set_data (G_OBJECT (demuxer), TRACK_KEY, NULL);
}

static void
link_output (GstBin *bin, GstPad *pad)
{
  GstPad *output = g_object_get_data (G_OBJECT (bin), OUTPUT_KEY);
  g_autoptr (GstPad) earlier = gst_pad_get_peer (output);
  if (earlier)
    gst_pad_unlink (earlier, output);
  gst_pad_link_full (pad, output, GST_PAD_LINK_CHECK_NOTHING);
}

static void
watch_packets (GstBin *bin, GstPad *packets, GstPad *audio, const char *type)
{
  spec_watch_for_losses (packets, audio, type, g_object_get_data (G_OBJECT (bin), SCAN_KEY));
  spec_entry_announce_packets (g_object_get_data (G_OBJECT (bin), ENTRY_KEY), packets);
}

static gboolean
try_factory (GstBin *bin, GstPad *pad, const char *type, GstElementFactory *factory)
{
  GstElement *element = gst_element_factory_create (factory, NULL);
  if (!element)
    return FALSE;
  gst_bin_add (bin, element);
  g_autoptr (GstPad) sink = gst_element_get_static_pad (element, "sink");
  g_autoptr (GstPad) source = gst_element_get_static_pad (element, "src");
  if (!sink || gst_element_set_state (element, GST_STATE_READY) == GST_STATE_CHANGE_FAILURE ||
      gst_pad_link_full (pad, sink, GST_PAD_LINK_CHECK_NOTHING) != GST_PAD_LINK_OK) {
    gst_element_set_state (element, GST_STATE_NULL);
    gst_bin_remove (bin, element);
    return FALSE;
  }

  if (!source) {
    g_signal_connect (element, "pad-added", G_CALLBACK (on_pad_added), bin);
    g_signal_connect (element, "no-more-pads", G_CALLBACK (on_no_more_pads), bin);
  } else if (is_audio_decoder (factory)) {
    watch_packets (bin, pad, source, type);
    link_output (bin, source);
  } else {
    gst_pad_add_probe (source, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, plug_parsed, bin, NULL);
  }
  /* The first element starts with the pipeline, and the others while it runs. */
  if (GST_STATE_TARGET (bin) == GST_STATE_PAUSED)
    gst_element_set_state (element, GST_STATE_PAUSED);
  return TRUE;
}

/* GStreamer 1.22's flacdec takes seven and eight channels for another layout than FLAC's. */
static gboolean
shuffles_channels (GstElementFactory *factory, const GstCaps *caps)
{
  gint channels = 0;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", &channels);
  return channels > 6 && g_str_equal (GST_OBJECT_NAME (factory), "flacdec");
}

static void
plug (GstBin *bin, GstPad *pad, GstCaps *caps, gboolean is_parsed)
{
  const char *type = get_type (caps);
  if (g_str_equal (type, "audio/x-raw") || g_str_equal (type, "audio/x-opus")) {
    watch_packets (bin, pad, NULL, type);
    link_output (bin, pad);
    return;
  }
  GList *factories = find_factories (caps);
  gboolean plugged = FALSE;
  for (GList *item = factories; item && !plugged; item = item->next)
    if ((!is_parsed || is_audio_decoder (item->data)) && !shuffles_channels (item->data, caps))
      plugged = try_factory (bin, pad, type, item->data);
  gst_plugin_feature_list_free (factories);
  if (!plugged)
    report_no_decoder (bin, caps);
}

/* The typefind element is not used: it can deadlock with a demuxer that is added while the pipeline
 * is starting. */
GstCaps *
spec_find_type (SpecBytes *bytes, gint64 start)
{
  static const gsize sizes[] = {16 * 1024, 1024 * 1024};
  /* WavPack's own finder gives up on large blocks. */
  if (spec_bytes_match (bytes, start, "wvpk"))
    return gst_caps_from_string ("audio/x-wavpack, framed=false");
  GstCaps *type = NULL;
  GstTypeFindProbability probability = GST_TYPE_FIND_NONE;
  for (guint i = 0; i < G_N_ELEMENTS (sizes) && probability < GST_TYPE_FIND_LIKELY; i++) {
    g_autofree guint8 *data = g_malloc (sizes[i]);
    gsize size = spec_bytes_read (bytes, start, data, sizes[i]);
    /* A tag at the end must not be taken for the type. */
    const guint8 *tag = memmem (data, size, "APETAGEX", 8);
    size = tag ? (gsize) (tag - data) : size;
    gst_clear_caps (&type);
    type = size > 0 ? gst_type_find_helper_for_data (NULL, data, size, &probability) : NULL;
  }
  return type;
}

void
spec_autoplug (
    GstBin *bin, GstPad *source, GstCaps *type, GstPad *output, SpecEntry *entry, SpecScan *scan)
{
  gst_pb_utils_init ();
  g_object_set_data_full (G_OBJECT (bin), OUTPUT_KEY, gst_object_ref (output), gst_object_unref);
  g_object_set_data (G_OBJECT (bin), ENTRY_KEY, entry);
  g_object_set_data (G_OBJECT (bin), SCAN_KEY, scan);
  plug (bin, source, type, FALSE);
}
