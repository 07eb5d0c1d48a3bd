#include "io/ffmpeg/container.h"

#include <ogg/ogg.h>

#include "io/ffmpeg/mp4.h"
#include "io/reader/lossy/tags.h"
#include "io/reader/pcm/chunks.h"

#define ASF_MAGIC "0&\xB2u"
#define MATROSKA_MAGIC "\x1A\x45\xDF\xA3"
#define TS_PACKET_BYTES 188
#define FINISHED G_MAXINT64 /* in place of an offset: what follows does not matter */

/* Most containers are one sequence of units. A step checks the unit at `at`, and moves past it. */
typedef SpecContainerState (*StepFunc) (SpecScan *self);

struct SpecScan {
  SpecBytes *bytes;
  StepFunc step;
  SpecContainerState state;
  gint64 at;
  gint64 stated_end;   /* the input is cut if it ends before this */
  gboolean needs_more; /* or if it ends while this is set */

  gboolean has_movie; /* MP4 */
  gboolean has_fragments;
  gint64 cluster_end;  /* Matroska */
  guint tag_size;      /* FLV: the last one's */
  ogg_sync_state sync; /* Ogg */
  gboolean has_skipped;
  guint stride; /* MPEG-TS */
  guint audio_pid;
  gint64 pes_bytes_left;
};

/* For a unit that cannot be parsed, whose header takes up to `size` bytes. */
static SpecContainerState
judge_bad_header (SpecScan *self, gsize size)
{
  const gboolean has_room = spec_bytes_peek (self->bytes, self->at, size) != NULL;
  const gboolean may_end = !self->needs_more && self->at >= self->stated_end;
  /* Fewer zeros than a header takes may be the start of one. */
  if (may_end && has_room && spec_only_padding_follows (self->bytes, self->at)) {
    self->at = FINISHED;
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  return has_room ? SPEC_CONTAINER_DAMAGED : SPEC_CONTAINER_CUT;
}

/* A file that is not in fragments states where its packets lie, so what follows its boxes does not
 * matter. */
static SpecContainerState
step_mp4 (SpecScan *self)
{
  SpecMp4Box box;
  if (!spec_mp4_read_box (self->bytes, self->at, &box)) {
    if (self->has_fragments && !spec_bytes_match (self->bytes, self->at + 4, "mdat") &&
        !spec_tag_size (self->bytes, self->at))
      return judge_bad_header (self, 8);
    self->at = FINISHED;
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  const gboolean is_movie = spec_bytes_match (self->bytes, box.type, "moov");
  if (is_movie && self->has_movie)
    return SPEC_CONTAINER_JOINED;
  self->has_movie |= is_movie;
  self->has_fragments |= self->needs_more = spec_bytes_match (self->bytes, box.type, "moof");
  self->at = box.end;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Reads one of EBML's numbers, whose first set bit marks its length, and moves `offset` past it.
 * Returns that length, or 0. The mark is left in `value`. */
static guint
read_ebml_number (SpecBytes *bytes, gint64 *offset, guint64 *value)
{
  const guint8 *first = spec_bytes_peek (bytes, *offset, 1);
  const guint length = first && *first ? 9 - g_bit_storage (*first) : 0;
  const guint8 *field = length ? spec_bytes_peek (bytes, *offset, length) : NULL;
  *value = field ? spec_load_uint (field, length, TRUE) : 0;
  *offset += length;
  return field ? length : 0;
}

/* The segment and its clusters are entered, and other elements are passed over. */
static SpecContainerState
step_matroska (SpecScan *self)
{
  enum {
    SEGMENT = 0x18538067,
    CLUSTER = 0x1F43B675,
    LONGEST_HEADER = 12
  };
  /* At these levels, an id has two or four bytes, or is one of these. */
  static const char short_ids[] = "\xA3\xA0\xE7\xA7\xAB\xAF\xEC\xBF";
  if (self->at > 0 && spec_bytes_match (self->bytes, self->at, MATROSKA_MAGIC))
    return SPEC_CONTAINER_JOINED;
  if (self->stated_end > 0 && self->at >= self->stated_end) {
    self->at = FINISHED;
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  guint64 id, size;
  gint64 start = self->at;
  const guint id_bytes = read_ebml_number (self->bytes, &start, &id);
  const guint size_bytes = read_ebml_number (self->bytes, &start, &size);
  if (size_bytes == 0 ||
      (id_bytes == 1 ? !strchr (short_ids, (int) id) : id_bytes != 2 && id_bytes != 4))
    return judge_bad_header (self, LONGEST_HEADER);

  /* A live stream states no size, by setting all its bits. */
  const guint64 all_bits = (G_GUINT64_CONSTANT (1) << 7 * size_bytes) - 1;
  const gint64 end = start + ((size & all_bits) == all_bits ? 0 : size & all_bits);
  if (self->at < self->cluster_end && end > self->cluster_end)
    return SPEC_CONTAINER_DAMAGED;
  if (id == SEGMENT && end > start)
    self->stated_end = end;
  if (id == CLUSTER)
    self->cluster_end = end;
  self->at = id == SEGMENT || id == CLUSTER ? start : end;
  self->needs_more = self->at < self->cluster_end;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Each tag is followed by its size again, which is a unit of its own here. */
static SpecContainerState
step_flv (SpecScan *self)
{
  enum {
    TAG_HEADER_BYTES = 11
  };
  const guint8 *field = spec_bytes_peek (self->bytes, self->at, 4);
  if (!field)
    return SPEC_CONTAINER_CUT;
  self->needs_more = !self->needs_more;
  if (self->needs_more) {
    self->at += self->tag_size = TAG_HEADER_BYTES + spec_load_uint (field + 1, 3, TRUE);
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  self->at += 4;
  return spec_load_uint (field, 4, TRUE) == self->tag_size ? SPEC_CONTAINER_SEEMS_WHOLE
                                                           : SPEC_CONTAINER_DAMAGED;
}

/* Pages have checksums, and the last one says that it is the last. Only after that one may other
 * bytes follow. */
static SpecContainerState
step_ogg (SpecScan *self)
{
  enum {
    BLOCK = 4096
  };
  const gsize size =
      spec_bytes_read_ready (self->bytes, self->at, ogg_sync_buffer (&self->sync, BLOCK), BLOCK, 1);
  ogg_sync_wrote (&self->sync, size);
  self->at += size;
  ogg_page page;
  for (long page_size; (page_size = ogg_sync_pageseek (&self->sync, &page));) {
    if (page_size < 0 ? self->needs_more : self->has_skipped)
      return SPEC_CONTAINER_DAMAGED;
    self->has_skipped = page_size < 0;
    self->needs_more = page_size > 0 && !ogg_page_eos (&page);
  }
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* ISO/IEC 13818-1. The first audio stream's PES packets state their size, so the last one shows a
 * cut. */
static SpecContainerState
step_transport_stream (SpecScan *self)
{
  enum {
    PRIVATE_STREAM = 0xBD, /* such as AC-3 */
    EXTENDED_STREAM = 0xFD,
    AUDIO_STREAMS = 0xC0,
    UNCOUNTED_BYTES = 6
  };
  const guint8 *packet = spec_bytes_peek (self->bytes, self->at, self->stride);
  if (!packet || *(packet += self->stride - TS_PACKET_BYTES) != 'G')
    return judge_bad_header (self, self->stride);
  self->at += self->stride;

  const guint pid = spec_load_uint (packet + 1, 2, TRUE) & 0x1FFF;
  const guint start = packet[3] & 0x20 ? 5 + packet[4] : 4;
  const guint size = packet[3] & 0x10 && start < TS_PACKET_BYTES ? TS_PACKET_BYTES - start : 0;
  const guint8 *payload = packet + TS_PACKET_BYTES - size;
  const guint id = packet[1] & 0x40 && size >= UNCOUNTED_BYTES && memcmp (payload, "\0\0\1", 3) == 0
      ? payload[3]
      : 0;
  if (!self->audio_pid &&
      (id == PRIVATE_STREAM || id == EXTENDED_STREAM || (id & 0xE0) == AUDIO_STREAMS))
    self->audio_pid = pid;
  if (!self->audio_pid || pid != self->audio_pid)
    return SPEC_CONTAINER_SEEMS_WHOLE;
  if (id != 0)
    self->pes_bytes_left = UNCOUNTED_BYTES + spec_load_uint (payload + 4, 2, TRUE);
  self->pes_bytes_left -= size;
  self->needs_more = self->pes_bytes_left > 0;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Each unit starts with 0, 0, 1 and its type. Video CDs have a few zeros between units. */
static SpecContainerState
step_program_stream (SpecScan *self)
{
  enum {
    END = 0xB9,
    PACK = 0xBA,
    MOST_ZEROS = 20
  };
  const guint8 *code;
  const gint64 start = self->at;
  while (self->at < start + MOST_ZEROS && (code = spec_bytes_peek (self->bytes, self->at, 3)) &&
      memcmp (code, "\0\0\0", 3) == 0)
    self->at++;
  code = spec_bytes_peek (self->bytes, self->at, 4);
  if (!code && self->at > start && spec_only_padding_follows (self->bytes, self->at))
    return judge_bad_header (self, 1);
  const guint type = code && memcmp (code, "\0\0\1", 3) == 0 ? code[3] : 0;
  const guint size = type == END ? 4 : type == PACK ? 14 : 6;
  const guint8 *header = type >= END ? spec_bytes_peek (self->bytes, self->at, size) : NULL;
  if (!header)
    return judge_bad_header (self, size);
  /* A pack's header is shorter in MPEG-1, and may be followed by stuffing in MPEG-2. */
  self->at += type == END ? size
      : type != PACK      ? size + spec_load_uint (header + 4, 2, TRUE)
      : header[4] & 0x40  ? size + (header[13] & 7)
                          : 12;
  self->needs_more = type == PACK;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* The checks below look at a whole file at once. */

static SpecContainerState
judge_end (SpecBytes *bytes, gint64 stated_end)
{
  return stated_end > spec_bytes_get_size (bytes) ? SPEC_CONTAINER_CUT : SPEC_CONTAINER_SEEMS_WHOLE;
}

/* The packets in ASF's data object have one size, and nearly always start with the same flags. */
static gboolean
has_broken_asf_packet (SpecBytes *bytes, gint64 start, gint64 end)
{
  enum {
    COUNT_OFFSET = 40,
    FIRST_PACKET = 50
  };
  const guint8 *field = spec_bytes_peek (bytes, start + COUNT_OFFSET, 8);
  const guint64 count = field ? spec_load_uint (field, 8, FALSE) : 0;
  const gint64 first = start + FIRST_PACKET;
  if (count == 0 || end <= first || (end - first) % count != 0 ||
      !spec_bytes_match (bytes, first, "\x82"))
    return FALSE;
  for (gint64 at = first; at < end; at += (end - first) / count)
    if (!spec_bytes_match (bytes, at, "\x82"))
      return TRUE;
  return FALSE;
}

/* A header object is followed by a data object, and perhaps by indexes. Each has a GUID, then its
 * size. */
static SpecContainerState
check_asf (SpecBytes *bytes)
{
  enum {
    OBJECT_HEADER_BYTES = 24,
    DATA_OBJECT = 1
  };
  gint64 at = 0;
  const guint8 *header;
  for (guint index = 0; (header = spec_bytes_peek (bytes, at, OBJECT_HEADER_BYTES)); index++) {
    const gint64 end = at + MIN (spec_load_uint (header + 16, 8, FALSE), G_MAXINT64 / 8);
    if (index > 0 && spec_bytes_match (bytes, at, ASF_MAGIC))
      return SPEC_CONTAINER_JOINED;
    if (index <= DATA_OBJECT && end > spec_bytes_get_size (bytes))
      return SPEC_CONTAINER_CUT;
    if (index == DATA_OBJECT && has_broken_asf_packet (bytes, at, end))
      return SPEC_CONTAINER_DAMAGED;
    if (end < at + OBJECT_HEADER_BYTES)
      break;
    at = end;
  }
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Walks the chunks, and those in lists. Each entry of the index starts with a chunk's id. */
static gboolean
has_broken_avi_chunk (SpecBytes *bytes, gint64 end)
{
  enum {
    ENTRY_BYTES = 16
  };
  static const SpecChunkStyle style = {.id_bytes = 4, .size_bytes = 4, .alignment = 2};
  for (SpecChunkHeader chunk = {0}; chunk.next + ENTRY_BYTES < end;) {
    if (!spec_chunk_read (bytes, &style, chunk.next, &chunk) || chunk.next > end + 1)
      return TRUE;
    if (spec_chunk_is (&chunk, "RIFF") || spec_chunk_is (&chunk, "LIST"))
      chunk.next = chunk.start + 4;
    const guint8 *entry;
    for (gint64 at = chunk.start; spec_chunk_is (&chunk, "idx1") && at < chunk.next &&
         (entry = spec_bytes_peek (bytes, at, ENTRY_BYTES));
         at += ENTRY_BYTES)
      if (!g_ascii_isalnum (entry[0]))
        return TRUE;
  }
  return FALSE;
}

/* A large AVI file goes on in further RIFF chunks of the form AVIX. */
static SpecContainerState
check_riff (SpecBytes *bytes)
{
  gint64 end = 0;
  for (const guint8 *field;
       spec_bytes_match (bytes, end, "RIFF") && (field = spec_bytes_peek (bytes, end + 4, 4));) {
    const gint64 size = spec_size_unless_placeholder (spec_load_uint (field, 4, FALSE));
    if (end > 0 && !spec_bytes_match (bytes, end + 8, "AVIX"))
      return SPEC_CONTAINER_JOINED;
    if (size < 0)
      return SPEC_CONTAINER_SEEMS_WHOLE;
    end += 8 + size;
    /* The size may count a byte of padding that is not there. */
    if (end - 1 > spec_bytes_get_size (bytes))
      return SPEC_CONTAINER_CUT;
    end += size % 2 != 0 && !spec_bytes_match (bytes, end, "RIFF");
  }
  return spec_bytes_match (bytes, 8, "AVI ") && has_broken_avi_chunk (bytes, end)
      ? SPEC_CONTAINER_DAMAGED
      : SPEC_CONTAINER_SEEMS_WHOLE;
}

/* The header is followed by the size of each frame, which lasts 256/245 s, and by a checksum. */
static SpecContainerState
check_tta (SpecBytes *bytes)
{
  enum {
    HEADER_BYTES = 22
  };
  const guint8 *field = spec_bytes_peek (bytes, 0, HEADER_BYTES);
  const gint64 frame_samples = field ? spec_load_uint (field + 10, 4, FALSE) * 256 / 245 : 0;
  if (frame_samples == 0)
    return SPEC_CONTAINER_CUT;
  const gint64 frames = (spec_load_uint (field + 14, 4, FALSE) + frame_samples - 1) / frame_samples;
  gint64 end = HEADER_BYTES + 4 * frames + 4;
  for (gint64 i = 0; i < frames && end <= spec_bytes_get_size (bytes) &&
       (field = spec_bytes_peek (bytes, HEADER_BYTES + 4 * i, 4));
       i++)
    end += spec_load_uint (field, 4, FALSE);
  return spec_bytes_match (bytes, end + spec_tag_size (bytes, end), "TTA1")
      ? SPEC_CONTAINER_JOINED
      : judge_end (bytes, end);
}

/* Blocks state their size and their samples, and tags may follow the last. The first block of a
 * file also states the file's samples, if its writer could go back. */
static SpecContainerState
check_wavpack (SpecBytes *bytes)
{
  enum {
    HEADER_BYTES = 32,
    TOTAL_OFFSET = 12,
    INDEX_OFFSET = 16,
    SAMPLES_OFFSET = 20,
    FLAGS_OFFSET = 24,
    HAS_LAST_CHANNELS = 0x1000
  };
  gint64 at = 0;
  gint64 samples_left = 0;
  for (const guint8 *header;
       (header = spec_bytes_peek (bytes, at, HEADER_BYTES)) && memcmp (header, "wvpk", 4) == 0;
       at += 8 + spec_load_uint (header + 4, 4, FALSE)) {
    const guint32 total = spec_load_uint (header + TOTAL_OFFSET, 4, FALSE);
    if (at == 0 && total != G_MAXUINT32 && spec_load_uint (header + INDEX_OFFSET, 4, FALSE) == 0)
      samples_left = total;
    if (spec_load_uint (header + FLAGS_OFFSET, 4, FALSE) & HAS_LAST_CHANNELS)
      samples_left -= (gint64) spec_load_uint (header + SAMPLES_OFFSET, 4, FALSE);
  }
  at = spec_skip_tags (bytes, at);
  if (spec_bytes_match (bytes, at, "wvpk") && spec_bytes_peek (bytes, at, HEADER_BYTES))
    return SPEC_CONTAINER_JOINED;
  if (!spec_only_padding_follows (bytes, at))
    return spec_bytes_peek (bytes, at, HEADER_BYTES) ? SPEC_CONTAINER_DAMAGED : SPEC_CONTAINER_CUT;
  return samples_left > 0 ? SPEC_CONTAINER_CUT : judge_end (bytes, at);
}

/* Blocks have a type and a size, and one of type 0 ends the file. */
static SpecContainerState
check_voc (SpecBytes *bytes)
{
  enum {
    FIRST_BLOCK = 26,
    LAST_TYPE = 9
  };
  gint64 at = FIRST_BLOCK;
  for (const guint8 *block; (block = spec_bytes_peek (bytes, at, 4));) {
    if (block[0] == 0 || block[0] > LAST_TYPE)
      return SPEC_CONTAINER_DAMAGED;
    at += 4 + spec_load_uint (block + 1, 3, FALSE);
  }
  return judge_end (bytes, at);
}

static const struct {
  const char *magic;
  SpecContainerState (*check) (SpecBytes *bytes); /* may be NULL */
} whole_files[] = {{ASF_MAGIC, check_asf}, {"RIFF", check_riff}, {"TTA1", check_tta},
    {"wvpk", check_wavpack}, {"Creative Voice", check_voc}, {"MAC ", NULL}};

gboolean
spec_container_needs_seeking (SpecBytes *bytes)
{
  for (guint i = 0; i < G_N_ELEMENTS (whole_files); i++)
    if (spec_bytes_match (bytes, 0, whole_files[i].magic))
      return TRUE;
  return spec_is_mp4 (bytes) && !spec_mp4_is_live (bytes);
}

static StepFunc
choose_step (SpecScan *self)
{
  enum {
    FIRST_FLV_TAG = 13,
    PACKETS_TO_TRUST = 3
  };
  SpecBytes *bytes = self->bytes;
  const guint8 *start = spec_bytes_peek (bytes, 0, 4);
  if (start && memcmp (start, "\0\0\1\xBA", 4) == 0)
    return step_program_stream;
  if (spec_is_mp4 (bytes))
    return step_mp4;
  if (spec_bytes_match (bytes, 0, MATROSKA_MAGIC))
    return step_matroska;
  if (spec_bytes_match (bytes, 0, "OggS"))
    return step_ogg;
  if (spec_bytes_match (bytes, 0, "FLV")) {
    self->at = FIRST_FLV_TAG;
    return step_flv;
  }
  /* In M2TS, each packet has a prefix of four bytes. */
  for (guint prefix = 0; prefix <= 4; prefix += 4) {
    guint found = 0;
    self->stride = prefix + TS_PACKET_BYTES;
    while (found < PACKETS_TO_TRUST && spec_bytes_match (bytes, found * self->stride + prefix, "G"))
      found++;
    if (found == PACKETS_TO_TRUST)
      return step_transport_stream;
  }
  self->at = FINISHED;
  return NULL;
}

SpecScan *
spec_scan_new (SpecBytes *bytes)
{
  SpecScan *self = g_new0 (SpecScan, 1);
  self->bytes = bytes;
  ogg_sync_init (&self->sync);
  self->step = choose_step (self);
  return self;
}

void
spec_scan_free (SpecScan *self)
{
  ogg_sync_clear (&self->sync);
  g_free (self);
}

SpecContainerState
spec_scan_advance (SpecScan *self, gint64 limit)
{
  while (self->step && self->state == SPEC_CONTAINER_SEEMS_WHOLE && self->at < limit &&
      !spec_bytes_has_error (self->bytes) && spec_bytes_peek (self->bytes, self->at, 1))
    self->state = self->step (self);
  return self->state;
}

SpecContainerState
spec_scan_finish (SpecScan *self)
{
  for (guint i = 0;
       !self->step && spec_bytes_get_size (self->bytes) >= 0 && i < G_N_ELEMENTS (whole_files); i++)
    if (whole_files[i].check && spec_bytes_match (self->bytes, 0, whole_files[i].magic))
      return whole_files[i].check (self->bytes);
  if (spec_scan_advance (self, FINISHED) == SPEC_CONTAINER_SEEMS_WHOLE && self->at != FINISHED &&
      (self->needs_more || !spec_bytes_peek (self->bytes, MAX (self->at, self->stated_end) - 1, 1)))
    self->state = SPEC_CONTAINER_CUT;
  return self->state;
}
