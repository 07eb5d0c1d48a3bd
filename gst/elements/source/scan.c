#include "gst/elements/source/scan.h"

#include <ogg/ogg.h>

#include "gst/elements/source/ebml.h"
#include "gst/elements/source/frames.h"
#include "gst/elements/source/mp4.h"
#include "gst/elements/source/ts.h"
#include "io/reader/lossy/tags.h"

#define FINISHED G_MAXINT64 /* in place of an offset: what follows does not matter */

/* Checks the unit at `at`, and moves past it. */
typedef SpecContainerState (*StepFunc) (SpecScan *self, gint64 limit);

struct SpecScan {
  SpecBytes *bytes;
  StepFunc step;
  SpecContainerState state;
  gint64 at;
  gint64 stated_end;   /* the input is cut if it ends before this */
  gboolean needs_more; /* or if it ends while this is set */

  gint64 cluster_end;     /* Matroska */
  guint tag_size;         /* FLV: the last one's */
  SpecFrameParser parse;  /* AAC and AC-3 */
  guint tag_gaps;         /* that have not been taken */
  guint frames_to_resync; /* that a parser still needs after a tag */
  ogg_sync_state sync;    /* Ogg */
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

static gboolean
skip_tag (SpecScan *self)
{
  const gint64 size = spec_tag_size (self->bytes, self->at);
  self->at += size;
  return size > 0;
}

/* qtdemux reads on through the fragments of a joined file, and ends at one that it cannot parse. */
static SpecContainerState
step_fragments (SpecScan *self, gint64 limit)
{
  SpecMp4Box box;
  if (spec_box_read (self->bytes, self->at, &box)) {
    self->needs_more = spec_bytes_match (self->bytes, box.type, "moof");
    self->at = box.end;
  } else if (spec_bytes_match (self->bytes, self->at + 4, "mdat") || skip_tag (self)) {
    self->at = FINISHED;
  } else {
    return judge_bad_header (self, 8);
  }
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* The segment and its clusters are entered, and other elements are passed over. */
static SpecContainerState
step_matroska (SpecScan *self, gint64 limit)
{
  if (self->at > 0 && spec_bytes_match (self->bytes, self->at, SPEC_MATROSKA_MAGIC))
    return SPEC_CONTAINER_JOINED;
  if (self->stated_end > 0 && self->at >= self->stated_end) {
    self->at = FINISHED;
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  SpecElement element;
  if (!spec_ebml_read_element (self->bytes, self->at, &element) ||
      !spec_matroska_is_outer_id (element.id))
    return judge_bad_header (self, SPEC_EBML_LONGEST_HEADER);
  if (self->at < self->cluster_end && element.end > self->cluster_end)
    return SPEC_CONTAINER_DAMAGED;
  const gboolean is_segment = element.id == SPEC_MATROSKA_SEGMENT;
  const gboolean is_cluster = element.id == SPEC_MATROSKA_CLUSTER;
  if (is_segment && element.end > element.start)
    self->stated_end = element.end;
  if (is_cluster)
    self->cluster_end = element.end;
  self->at = is_segment || is_cluster ? element.start : element.end;
  self->needs_more = self->at < self->cluster_end;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* Each tag is followed by its size again, which is a unit of its own here. */
static SpecContainerState
step_flv (SpecScan *self, gint64 limit)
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
step_ogg (SpecScan *self, gint64 limit)
{
  enum {
    BLOCK = 64 * 1024
  };
  const gsize size = MIN (limit - self->at, BLOCK);
  ogg_sync_wrote (&self->sync,
      spec_bytes_read (self->bytes, self->at, ogg_sync_buffer (&self->sync, size), size));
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

/* The first audio stream's PES packets state their size, so the last one shows a cut. */
static SpecContainerState
step_transport_stream (SpecScan *self, gint64 limit)
{
  enum {
    PRIVATE_STREAM = 0xBD, /* such as AC-3 */
    EXTENDED_STREAM = 0xFD,
    AUDIO_STREAMS = 0xC0,
    UNCOUNTED_BYTES = 6
  };
  SpecTsPacket packet;
  const guint8 *data = spec_bytes_peek (self->bytes, self->at, self->stride);
  if (!data || !spec_ts_parse_packet (data, self->stride, &packet))
    return judge_bad_header (self, self->stride);
  self->at += self->stride;

  const guint id = spec_ts_starts_pes (&packet) ? packet.payload[3] : 0;
  if (!self->audio_pid &&
      (id == PRIVATE_STREAM || id == EXTENDED_STREAM || (id & 0xE0) == AUDIO_STREAMS))
    self->audio_pid = packet.pid;
  if (!self->audio_pid || packet.pid != self->audio_pid)
    return SPEC_CONTAINER_SEEMS_WHOLE;
  if (id != 0)
    self->pes_bytes_left = UNCOUNTED_BYTES + spec_load_uint (packet.payload + 4, 2, TRUE);
  self->pes_bytes_left -= packet.size;
  self->needs_more = self->pes_bytes_left > 0;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

/* After a tag, a parser needs two frames in a row, so it loses one that stands between two tags. */
static SpecContainerState
step_frames (SpecScan *self, gint64 limit)
{
  enum {
    FRAMES_TO_RESYNC = 2
  };
  SpecFrame frame;
  const guint8 *header = spec_bytes_peek (self->bytes, self->at, SPEC_FRAME_HEADER_BYTES);
  if (header && self->parse (header, &frame)) {
    self->at += frame.size;
    self->tag_gaps += self->frames_to_resync == FRAMES_TO_RESYNC;
    self->frames_to_resync -= self->frames_to_resync > 0;
    return SPEC_CONTAINER_SEEMS_WHOLE;
  }
  if (!skip_tag (self))
    return judge_bad_header (self, SPEC_FRAME_HEADER_BYTES);
  if (self->frames_to_resync == 1)
    return SPEC_CONTAINER_DAMAGED;
  self->frames_to_resync = FRAMES_TO_RESYNC;
  return SPEC_CONTAINER_SEEMS_WHOLE;
}

static gboolean
starts_with_frame (SpecScan *self, SpecFrameParser parse)
{
  SpecFrame frame;
  const guint8 *header = spec_bytes_peek (self->bytes, self->at, SPEC_FRAME_HEADER_BYTES);
  self->parse = parse;
  return header && parse (header, &frame);
}

static StepFunc
choose_step (SpecScan *self)
{
  enum {
    FIRST_FLV_TAG = 13
  };
  SpecBytes *bytes = self->bytes;
  if (spec_is_mp4 (bytes))
    return spec_mp4_has_fragments (bytes) ? step_fragments : NULL;
  if (spec_bytes_match (bytes, 0, SPEC_MATROSKA_MAGIC))
    return step_matroska;
  if (spec_bytes_match (bytes, 0, "OggS"))
    return step_ogg;
  if (spec_bytes_match (bytes, 0, "FLV")) {
    self->at = FIRST_FLV_TAG;
    return step_flv;
  }
  if ((self->stride = spec_ts_get_stride (bytes)))
    return step_transport_stream;
  self->at = spec_skip_id3v2 (bytes);
  return starts_with_frame (self, spec_frame_parse_adts) ||
          starts_with_frame (self, spec_frame_parse_ac3)
      ? step_frames
      : NULL;
}

SpecScan *
spec_scan_new (SpecBytes *bytes)
{
  g_autoptr (SpecScan) self = g_new0 (SpecScan, 1);
  self->bytes = bytes;
  ogg_sync_init (&self->sync);
  self->step = choose_step (self);
  return self->step ? g_steal_pointer (&self) : NULL;
}

void
spec_scan_free (SpecScan *self)
{
  ogg_sync_clear (&self->sync);
  g_free (self);
}

SpecContainerState
spec_scan_advance (SpecScan *self, gint64 limit, gboolean is_end)
{
  while (self->state == SPEC_CONTAINER_SEEMS_WHOLE && self->at < limit)
    self->state = self->step (self, limit);
  if (self->state == SPEC_CONTAINER_SEEMS_WHOLE && is_end && self->at != FINISHED &&
      (self->needs_more || MAX (self->at, self->stated_end) > limit))
    self->state = SPEC_CONTAINER_CUT;
  return self->state;
}

gboolean
spec_scan_take_tag_gap (SpecScan *self)
{
  if (self->step != step_frames)
    return FALSE;
  const gint64 size = spec_bytes_get_size (self->bytes);
  while (self->tag_gaps == 0 && self->state == SPEC_CONTAINER_SEEMS_WHOLE && self->at < size)
    self->state = step_frames (self, size);
  if (self->tag_gaps == 0)
    return FALSE;
  self->tag_gaps--;
  return TRUE;
}
