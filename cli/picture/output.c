#include "cli/picture/output.h"

#include <zlib.h>

#include "cli/picture/sound.h"

#define FRAMES_PER_SECOND 30

/* Our videos and PNG files name this as their maker, somewhere in the header. */
#define MAKER "gpuspectrogram-picture"
#define MOST_HEADER_BYTES (64 << 20)
#define A_VIDEO "a video that this command made"
#define A_PICTURE "a picture that this command made"

/* The signature and the header chunk, with which every PNG file starts. */
#define PNG_START_BYTES 33
#define PNG_MARK "tEXtSoftware\0" MAKER

/* An editor that saves the picture again changes this beginning. */
#define OUR_SVG                                                                                    \
  "^<\\?xml [^>]*>\\n<svg [^>]* font-family=\"sans-serif\" stroke-linejoin=\"bevel\">\\n"

/* A PDF must come straight from Cairo, since a paper that includes our picture holds its creator's
 * name too. */
#define OUR_PDF                                                                                    \
  "^%PDF-1\\.4\\n%\\xb5\\xed\\xae\\xfb(?:[^/]++|/(?!Producer))*+/Producer \\(cairo.*\\s+"          \
  "/Creator \\(gpuspectrogram\\)"

/* The muxer waits for both tracks, so either must be able to run ahead by an encoder's delay or a
 * buffer of the source. Neither can get further than that. */
#define MUXER_QUEUE "queue max-size-buffers=0 max-size-bytes=0 max-size-time=0"

/* Players ask for 4:2:0, and for the index at the file's start. */
#define TO_YUV "videoconvert ! video/x-raw,format=I420 ! "

#define FOR_PRINT "mode=overview theme=light ! "

static const SpecPictureFormat formats[] = {
    {".png", "mode=overview ! video/x-raw", {A_PICTURE, "^\\x89PNG(?s:.*)" MAKER, 1024},
        .picture_encoders = {"videoconvert ! video/x-raw,format=RGB ! pngenc name=png"}},
    {".svg", FOR_PRINT "image/svg+xml", {A_PICTURE, OUR_SVG, 1024},
        .picture_encoders = {"identity"}},
    {".pdf", FOR_PRINT "application/pdf", {A_PICTURE, OUR_PDF, MOST_HEADER_BYTES},
        .picture_encoders = {"identity"}},
    {".mp4", "! video/x-raw", {A_VIDEO, MAKER, MOST_HEADER_BYTES},
        {TO_YUV "x264enc pass=qual quantizer=23 bitrate=50000 speed-preset=veryfast",
            TO_YUV "openh264enc bitrate=6000000 ! h264parse"},
        {"avenc_aac bitrate=160000", "fdkaacenc bitrate=160000", "voaacenc bitrate=160000"},
        "mp4mux faststart=true"},
    {".webm", "! video/x-raw", {A_VIDEO, MAKER, MOST_HEADER_BYTES},
        {TO_YUV "vp8enc deadline=1 cpu-used=4 threads=4 end-usage=cq cq-level=10 "
                "target-bitrate=8000000"},
        {"opusenc bitrate=128000", "vorbisenc"}, "webmmux writing-app=" MAKER},
};

const SpecPictureFormat *
spec_picture_find_format (const char *path, GError **error)
{
  g_autofree char *lower = g_ascii_strdown (path, -1);
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    if (g_str_has_suffix (lower, formats[i].ending))
      return &formats[i];
  g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
      "The output's name must end in .png, .svg, .pdf, .mp4 or .webm: %s", path);
  return NULL;
}

static const char *
choose_installed (const SpecPictureFormat *format, const char *const *choices, GError **error)
{
  g_autoptr (GError) first_cause = NULL;
  for (const char *const *choice = choices; *choice; choice++) {
    g_autoptr (GError) cause = NULL;
    GstElement *trial = gst_parse_launch_full (*choice, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &cause);
    if (trial) {
      gst_object_unref (gst_object_ref_sink (trial));
      return *choice;
    }
    if (!first_cause)
      first_cause = g_steal_pointer (&cause);
  }
  g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
      "GStreamer lacks an encoder for %s: %s. %s", format->ending,
      first_cause ? first_cause->message : "none is known",
      g_str_equal (format->ending, ".mp4")
          ? "Install gstreamer1.0-plugins-ugly and gstreamer1.0-libav, or write .webm."
          : "Install gstreamer1.0-plugins-base and gstreamer1.0-plugins-good.");
  return NULL;
}

char *
spec_picture_describe_output (
    const SpecPictureFormat *format, gint width, gint height, GError **error)
{
  const char *encoder = choose_installed (format, format->picture_encoders, error);
  if (!encoder)
    return NULL;
  GString *text = g_string_new ("spectrogramview name=view ");
  g_string_append (text, format->view);
  if (width > 0)
    g_string_append_printf (text, ",width=%d,height=%d", width, height);
  if (spec_picture_format_is_video (format))
    g_string_append_printf (text, ",framerate=%d/1 ! %s ! " MUXER_QUEUE " ! %s name=muxer",
        FRAMES_PER_SECOND, encoder, format->muxer);
  else
    g_string_append_printf (text, " ! %s", encoder);
  g_string_append (text, " ! fakesink name=sink");
  return g_string_free (text, FALSE);
}

gboolean
spec_picture_add_sound (
    const SpecPictureFormat *format, GstBin *bin, GstElement *tee, gint channels, GError **error)
{
  const char *encoder = choose_installed (format, format->sound_encoders, error);
  if (!encoder)
    return FALSE;
  /* audiorate fills gaps with silence. Players that ignore a hole would lose the picture's time. */
  g_autofree char *description =
      g_strdup_printf ("queue name=sound ! audioconvert ! audioresample ! audio/x-raw,rate=48000 ! "
                       "audiorate ! audioconvert ! %s ! " MUXER_QUEUE,
          encoder);
  GstElement *sound = gst_parse_bin_from_description (description, TRUE, error);
  if (!sound)
    return FALSE;
  /* The channels of an array have no places in a room, so more than two are mixed to one. */
  g_autoptr (GstElement) queue = gst_bin_get_by_name (GST_BIN (sound), "sound");
  if (channels > 2)
    spec_picture_mix_to_mono (queue->srcpads->data);

  g_autoptr (GstElement) muxer = gst_bin_get_by_name (bin, "muxer");
  gst_bin_add (bin, sound);
  if (gst_element_link_pads (sound, NULL, muxer, "audio_%u") && gst_element_link (tee, sound) &&
      gst_element_sync_state_with_parent (sound))
    return TRUE;
  g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
      "The sound cannot be put into a %s file.", format->ending);
  return FALSE;
}

/* pngenc writes no text, so this puts a chunk behind the header of its one buffer. */
static GstPadProbeReturn
sign_png (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  /* A chunk is the length of its data, a type of four letters, the data, and a checksum. */
  const gsize mark_bytes = sizeof PNG_MARK - 1;
  guint8 chunk[4 + sizeof PNG_MARK - 1 + 4];
  memcpy (chunk, &(guint32){GUINT32_TO_BE (mark_bytes - 4)}, 4);
  memcpy (chunk + 4, PNG_MARK, mark_bytes);
  const guint32 sum = crc32 (0, chunk + 4, mark_bytes);
  memcpy (chunk + 4 + mark_bytes, &(guint32){GUINT32_TO_BE (sum)}, 4);

  GstBuffer *png = info->data;
  GstBuffer *start = gst_buffer_copy_region (png, GST_BUFFER_COPY_MEMORY, 0, PNG_START_BYTES);
  start = gst_buffer_append (start, gst_buffer_new_memdup (chunk, sizeof chunk));
  info->data = gst_buffer_append_region (start, png, PNG_START_BYTES, -1);
  return GST_PAD_PROBE_OK;
}

void
spec_picture_sign (GstBin *bin)
{
  g_autoptr (GstElement) muxer = gst_bin_get_by_name (bin, "muxer");
  g_autoptr (GstElement) png = gst_bin_get_by_name (bin, "png");
  if (muxer)
    gst_tag_setter_add_tags (
        GST_TAG_SETTER (muxer), GST_TAG_MERGE_REPLACE, GST_TAG_ENCODER, MAKER, NULL);
  if (png)
    gst_pad_add_probe (png->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, sign_png, NULL, NULL);
}
