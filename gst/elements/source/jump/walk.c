#include "gst/elements/source/jump/walk.h"

#include "gst/elements/source/ebml.h"
#include "gst/elements/source/ts.h"

/* A demuxer ends a stream's id with the track's number. If this reads a wrong number, the
 * walk's packets differ from the demuxer's, and no jump is made. */
static guint
get_track_number (const char *stream_id, guint base)
{
  const char *slash = stream_id ? strrchr (stream_id, '/') : NULL;
  return slash ? g_ascii_strtoull (slash + 1, NULL, base) : 0;
}

SpecWalk *
spec_walk_new (
    SpecBytes *bytes, const SpecMp4Plan *mp4, const char *stream_id, SpecFrameParser parse)
{
  if (spec_is_mp4 (bytes))
    return spec_walk_mp4_new (bytes, mp4);
  if (spec_bytes_match (bytes, 0, SPEC_MATROSKA_MAGIC))
    return spec_walk_matroska_new (bytes, get_track_number (stream_id, 10));
  if (!parse)
    return NULL;
  if (spec_ts_get_stride (bytes) > 0)
    return spec_walk_ts_new (bytes, get_track_number (stream_id, 16), parse);
  return spec_walk_frames_new (bytes, parse);
}

gpointer
spec_walk_allocate (const SpecWalkClass *klass, SpecBytes *bytes)
{
  SpecWalk *self = g_malloc0 (klass->size);
  self->klass = klass;
  self->bytes = spec_bytes_ref (bytes);
  self->windows = g_ptr_array_new_with_free_func ((GDestroyNotify) spec_bytes_unref);
  return self;
}

void
spec_walk_free (SpecWalk *self)
{
  spec_bytes_unref (self->bytes);
  g_ptr_array_unref (self->windows);
  g_free (self);
}

const guint8 *
spec_walk_get_head (SpecWalk *self)
{
  SpecWalkPacket *packet = &self->packet;
  if (!packet->has_head) {
    const gsize size = MIN (packet->size, SPEC_PACKET_HEAD_BYTES);
    const guint8 *head = spec_bytes_peek (self->bytes, packet->offset, size);
    if (!head)
      return NULL;
    memcpy (packet->head, head, size);
    packet->has_head = TRUE;
  }
  return packet->head;
}
