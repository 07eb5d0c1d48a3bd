#include "gst/elements/source/losses.h"

#include "gst/elements/source/frames.h"
#include "io/reader/bytes.h"

typedef struct {
  SpecScan *scan;
  gboolean has_decoder;
  gboolean each_packet_gives_audio;
  gboolean even_the_first; /* no packet is only a header or the codec's delay */
  gboolean has_had_packet;
  gboolean has_given_audio;
  gboolean owes_audio;
  gboolean is_wavpack;
  gboolean owes_sound; /* the packet's checksum is not that of silence */
} Watch;

static void
report (GstPad *pad)
{
  GST_ELEMENT_WARNING (GST_PAD_PARENT (pad), STREAM, DECODE, ("A packet was lost."), (NULL));
}

/* A WavPack block's checksum starts with all bits set, and each value makes it 3 * sum + value. */
static guint32
get_checksum_of_zeros (guint64 count)
{
  guint32 sum = G_MAXUINT32;
  for (guint32 factor = 3; count > 0; count /= 2, factor *= factor)
    sum *= count % 2 ? factor : 1;
  return sum;
}

/* libwavpack mutes a packet in which a checksum fails, and wavpackdec does not tell. */
static gboolean
holds_sound (GstBuffer *packet)
{
  enum {
    FLAGS_OFFSET = 24,
    CHECKSUM_OFFSET = 28,
    STORES_ONE_CHANNEL = 0x4 | 0x40000000
  };
  guint8 header[SPEC_WAVPACK_HEADER_BYTES];
  SpecFrame block;
  for (gsize at = 0; at + sizeof header <= gst_buffer_get_size (packet); at += block.size) {
    gst_buffer_extract (packet, at, header, sizeof header);
    if (!spec_frame_parse_wavpack (header, &block))
      break;
    const guint channels =
        spec_load_uint (header + FLAGS_OFFSET, 4, FALSE) & STORES_ONE_CHANNEL ? 1 : 2;
    if (block.samples > 0 &&
        spec_load_uint (header + CHECKSUM_OFFSET, 4, FALSE) !=
            get_checksum_of_zeros ((guint64) channels * block.samples))
      return TRUE;
  }
  return FALSE;
}

static gboolean
is_silent (GstBuffer *audio)
{
  GstMapInfo map;
  if (!gst_buffer_map (audio, &map, GST_MAP_READ))
    return FALSE;
  gsize zeros = 0;
  while (zeros < map.size && map.data[zeros] == 0)
    zeros++;
  const gboolean silent = zeros == map.size;
  gst_buffer_unmap (audio, &map);
  return silent;
}

/* Whatever skips bytes marks its next packet as a discontinuity. A decoder's loss shows as two
 * packets in a row with no audio between them. */
static GstPadProbeReturn
on_packet (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  GstBuffer *packet = GST_PAD_PROBE_INFO_BUFFER (info);
  if (GST_BUFFER_FLAG_IS_SET (packet, GST_BUFFER_FLAG_HEADER))
    return GST_PAD_PROBE_OK;
  /* The audio runs on past a tag, so the decoder must not start afresh there. */
  if (watch->has_had_packet && GST_BUFFER_IS_DISCONT (packet) && watch->scan &&
      spec_scan_take_tag_gap (watch->scan)) {
    GST_PAD_PROBE_INFO_DATA (info) = packet = gst_buffer_make_writable (packet);
    GST_BUFFER_FLAG_UNSET (packet, GST_BUFFER_FLAG_DISCONT);
  }
  watch->has_had_packet = TRUE;
  if ((watch->has_given_audio && GST_BUFFER_IS_DISCONT (packet)) ||
      (watch->owes_audio && (watch->has_given_audio || watch->even_the_first)))
    report (pad);
  watch->owes_sound = watch->is_wavpack && holds_sound (packet);
  watch->owes_audio = watch->each_packet_gives_audio || watch->owes_sound;
  watch->has_given_audio |= !watch->has_decoder;
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
on_audio (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Watch *watch = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    if (watch->owes_sound && is_silent (GST_PAD_PROBE_INFO_BUFFER (info)))
      report (pad);
    watch->owes_audio = watch->owes_sound = FALSE;
    watch->has_given_audio = TRUE;
  } else if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_EOS &&
      watch->owes_audio && watch->even_the_first) {
    report (pad);
  }
  return GST_PAD_PROBE_OK;
}

void
spec_watch_for_losses (GstPad *packets, GstPad *audio, const char *type, SpecScan *scan)
{
  static const char *const steady[] = {"audio/mpeg", "audio/x-ac3", "audio/x-eac3", "audio/x-alac",
      "audio/x-flac", "audio/x-adpcm", "audio/x-tta", NULL};
  Watch *watch = g_rc_box_new0 (Watch);
  watch->scan = scan;
  watch->has_decoder = audio != NULL;
  watch->each_packet_gives_audio = audio && g_strv_contains (steady, type);
  watch->is_wavpack = g_str_equal (type, "audio/x-wavpack");
  watch->even_the_first =
      watch->is_wavpack || g_str_equal (type, "audio/x-alac") || g_str_equal (type, "audio/x-tta");
  if (audio)
    gst_pad_add_probe (audio, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
        on_audio, g_rc_box_acquire (watch), g_rc_box_release);
  gst_pad_add_probe (packets, GST_PAD_PROBE_TYPE_BUFFER, on_packet, watch, g_rc_box_release);
}
