#include "io/reader/pcm/layout.h"

#include <math.h>

#include "io/reader/lossy/tags.h"

#define GSM_BLOCK_BYTES 65
#define GSM_BLOCK_SAMPLES 320

static const struct {
  const char *magic; /* NULL for IRCAM, which has many */
  const char *form;  /* at offset 8, if it is not NULL */
  const char *name;
  gboolean (*parse) (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout);
} containers[] = {
    {"RIFF", "WAVE", "WAV", spec_wav_parse},
    {"RIFX", "WAVE", "WAV", spec_wav_parse},
    {"RF64", "WAVE", "WAV", spec_wav_parse},
    {"BW64", "WAVE", "WAV", spec_wav_parse},
    {"riff.\x91", NULL, "WAV", spec_wav_parse},
    {"FORM", "AIF", "AIFF", spec_aiff_parse},
    {"caff", NULL, "CAF", spec_caf_parse},
    {".snd", NULL, "AU", spec_au_parse},
    {"dns.", NULL, "AU", spec_au_parse},
    {"NIST_1A", NULL, "SPHERE", spec_sphere_parse},
    {NULL, NULL, "IRCAM", spec_ircam_parse},
};

static gint
find_container (SpecBytes *bytes, gint64 start)
{
  for (guint i = 0; i < G_N_ELEMENTS (containers); i++)
    if ((containers[i].magic ? spec_bytes_match (bytes, start, containers[i].magic)
                             : spec_is_ircam (bytes, start)) &&
        (!containers[i].form || spec_bytes_match (bytes, start + 8, containers[i].form)))
      return i;
  return -1;
}

gboolean
spec_pcm_layout_parse (SpecBytes *bytes, gint64 start, SpecPcmLayout *layout)
{
  const gint index = find_container (bytes, start);
  *layout = (SpecPcmLayout){.container = index < 0 ? NULL : containers[index].name};
  return index >= 0 && containers[index].parse (bytes, start, layout);
}

void
spec_pcm_layout_set_linear (SpecPcmLayout *layout, guint64 width, gboolean is_float)
{
  static const SpecFormat integers[] = {
      SPEC_FORMAT_S8, SPEC_FORMAT_S16, SPEC_FORMAT_S24, SPEC_FORMAT_S32};
  if (is_float ? width != 4 && width != 8 : width < 1 || width > 4)
    return;
  layout->coding = SPEC_CODING_LINEAR;
  layout->format = !is_float ? integers[width - 1] : width == 4 ? SPEC_FORMAT_F32 : SPEC_FORMAT_F64;
}

gboolean
spec_pcm_layout_set_datatype (SpecPcmLayout *layout, const char *datatype, guint64 channels)
{
  g_autofree char *name = g_ascii_strdown (datatype, -1);
  if ((name[0] != 'c' && name[0] != 'r') || !name[1] || !strchr ("fisu", name[1]) ||
      !g_ascii_isdigit (name[2]))
    return FALSE;
  char *order = NULL;
  const guint64 bits = g_ascii_strtoull (name + 2, &order, 10);
  if (bits % 8 != 0 || (*order && !g_str_equal (order, "_le") && !g_str_equal (order, "_be")))
    return FALSE;

  spec_pcm_layout_set_linear (layout, bits / 8, name[1] == 'f');
  if (name[1] == 'u' && bits == 8)
    layout->format = SPEC_FORMAT_U8;
  layout->offset_binary = name[1] == 'u' && bits > 8;
  layout->big_endian = g_str_equal (order, "_be");
  layout->channels = name[0] == 'c' ? 2 * channels : channels;
  return layout->coding == SPEC_CODING_LINEAR;
}

void
spec_pcm_layout_report_long_audio (SpecReader *reader)
{
  spec_reader_warn (reader,
      "holds more audio than its header says, as after a power cut or past 4 GiB. All of it is "
      "read.");
}

static gboolean
starts_file (SpecBytes *bytes, gint64 offset)
{
  return find_container (bytes, offset) >= 0 || spec_bytes_match (bytes, offset, "RIFF") ||
      spec_bytes_match (bytes, offset, "fLaC") || spec_bytes_match (bytes, offset, "OggS") ||
      spec_bytes_match (bytes, offset + 4, "ftyp");
}

gint64
spec_pcm_layout_find_joined_file (SpecBytes *bytes, const SpecPcmLayout *layout, gint64 end)
{
  enum {
    MOST_STEPS = 1024,
    LONGEST_STEP_IN_PIPE = 1024 * 1024 /* what seems a chunk may be audio, to come back to */
  };
  gint64 at = end;
  for (guint i = 0; i < MOST_STEPS; i++) {
    const guint8 *byte = spec_bytes_peek (bytes, at, 1);
    const gboolean is_padding = byte && *byte == 0;
    SpecChunkHeader chunk;
    gint64 tag;
    if (!byte)
      break;
    if (starts_file (bytes, at))
      return at;
    if (is_padding)
      at++;
    else if ((tag = spec_tag_size (bytes, at)))
      at += tag;
    else if (layout->chunks && spec_chunk_read (bytes, layout->chunks, at, &chunk) &&
        chunk.size >= 0)
      at = chunk.start + chunk.size;
    else
      break;
    if (spec_bytes_get_size (bytes) < 0 && at - end > LONGEST_STEP_IN_PIPE)
      break;
  }
  return -1;
}

gint64
spec_pcm_layout_find_end (SpecBytes *bytes, const SpecPcmLayout *layout)
{
  const gint64 size = spec_bytes_get_size (bytes);
  if (size < 0)
    return -1;
  if (layout->stated_size >= 0) {
    const gint64 stated_end = layout->start + layout->stated_size;
    if (stated_end >= size || layout->size_is_certain ||
        spec_pcm_layout_find_joined_file (bytes, layout, stated_end) >= 0)
      return MIN (stated_end, size);
    for (gint64 end = stated_end; end <= size; end += SPEC_FOUR_GIB)
      if (spec_audio_ends_at (bytes, layout->chunks, end))
        return end;
  }
  return spec_find_closing_chunks (bytes, layout->chunks, layout->start);
}

static gboolean
has_packet_table (SpecBytes *bytes, const SpecPcmLayout *caf)
{
  for (SpecChunkHeader chunk = {.next = caf->chunks->first};
       spec_chunk_read (bytes, caf->chunks, chunk.next, &chunk) && chunk.size >= 0;)
    if (spec_chunk_is (&chunk, "pakt"))
      return chunk.next <= spec_bytes_get_size (bytes);
  return FALSE;
}

static SpecReader *
open_compressed (SpecBytes *bytes, const SpecPcmLayout *layout, gint64 end, GError **error)
{
  const gboolean is_cut = layout->start + layout->stated_size > end;
  /* The table of the packets' sizes often ends the file. */
  if (layout->is_alac && !has_packet_table (bytes, layout))
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_BAD_FILE,
        "is %s, and its ALAC packets cannot be found.", is_cut ? "cut short" : "cut or damaged");
  SpecSndfileInput input = {.end = layout->size_offset ? end : spec_bytes_get_size (bytes)};
  if (layout->size_offset) {
    const guint32 size = MIN (end - layout->start, G_MAXUINT32);
    const guint32 stored = layout->chunks->big_endian ? GUINT32_TO_BE (size) : GUINT32_TO_LE (size);
    input.patch_offset = layout->size_offset;
    input.patch_size = sizeof stored;
    memcpy (input.patch, &stored, sizeof stored);
  }
  if (layout->is_gsm)
    input.stated_length = (end - layout->start) / GSM_BLOCK_BYTES * GSM_BLOCK_SAMPLES;
  /* libsndfile garbles ALAC of more than 16 bits wherever a packet is not compressed. */
  SpecReader *reader = layout->is_alac     ? NULL
      : layout->coding == SPEC_CODING_MPEG ? spec_mpeg_open (bytes, layout->start, end, TRUE)
                                           : spec_sndfile_open (bytes, &input);
  if (!reader) {
    reader = spec_ffmpeg_open (bytes, error);
    /* The module checks a WAV file's end itself. */
    if (spec_bytes_match (bytes, 0, "RIFF"))
      return reader;
  }
  if (reader && is_cut && end >= 0)
    spec_reader_report_cut (reader, spec_reader_get_length (reader), -1);
  if (reader && end >= 0 && spec_pcm_layout_find_joined_file (bytes, layout, end) >= 0)
    spec_reader_report_joined_file (reader);
  return reader;
}

static void
read_chunks (SpecReader *reader, const SpecChunkStyle *style, gint64 from, gint64 to)
{
  SpecBytes *bytes = reader->bytes;
  SpecChunkHeader chunk;
  for (gboolean found = spec_chunk_read (bytes, style, from, &chunk); found && chunk.start < to;
       found = spec_chunk_next (bytes, style, &chunk))
    spec_metadata_read_chunk (&reader->metadata, bytes, &chunk, reader->stored_rate);
}

/* Reads what comes before the audio and, in a WAV file, the chunks from `end` on. */
static void
read_metadata (SpecReader *reader, const SpecPcmLayout *layout, gint64 end)
{
  enum {
    MOST_PIPE_HEADER = 1024 * 1024
  };
  const SpecChunkStyle *style = layout->chunks;
  if (end < 0 && layout->start >= MOST_PIPE_HEADER)
    return;
  if (!g_str_equal (layout->container, "WAV")) {
    spec_metadata_read_tags (&reader->metadata, reader->bytes, 0, layout->start);
    return;
  }
  read_chunks (reader, style, style->first, layout->start);
  if (end >= 0) {
    const guint8 *after = spec_bytes_peek (reader->bytes, end, 1);
    const gint64 padding = after && *after == 0 ? -end & (style->alignment - 1) : 0;
    read_chunks (reader, style, end + padding, G_MAXINT64);
  }
}

SpecReader *
spec_pcm_layout_open (SpecBytes *bytes, const SpecPcmLayout *layout, GError **error)
{
  const char *name = spec_bytes_get_name (bytes);
  if (!spec_rate_is_in_range (layout->rate) || layout->channels < 1 ||
      layout->channels > SPEC_READER_MOST_CHANNELS)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "states a rate of " SPEC_RATE_FORMAT " Hz and %" G_GUINT64_FORMAT
        " channels, which cannot be read.",
        layout->rate, layout->channels);

  if (layout->coding == SPEC_CODING_OTHER)
    spec_bytes_make_seekable (bytes);
  const gint64 end = spec_pcm_layout_find_end (bytes, layout);
  if (end >= 0 && end < layout->start)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE, "ends inside its header.");

  SpecReader *reader = layout->coding == SPEC_CODING_OTHER || layout->coding == SPEC_CODING_MPEG
      ? open_compressed (bytes, layout, end, error)
      : spec_pcm_new (bytes, layout, end);
  if (!reader)
    return NULL;
  /* The libraries that decode compressed audio know only whole rates. */
  if (fabs (layout->rate - reader->stored_rate) < 1)
    reader->metadata.exact_rate = layout->rate;
  if (layout->contradicts_itself)
    spec_reader_warn (reader,
        "has a header that contradicts itself. It is read as %u channels of %u bits.",
        reader->info.channels, 8 * spec_format_bytes (layout->format));
  if (layout->stated_size >= 0 && end > layout->start + layout->stated_size)
    spec_pcm_layout_report_long_audio (reader);
  read_metadata (reader, layout, end);
  return reader;
}
