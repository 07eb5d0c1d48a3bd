/* A file that is only frames: AAC, AC-3 or WavPack. A pass can start at any of them. */
#include "gst/elements/source/jump/walk.h"
#include "io/reader/lossy/tags.h"

typedef struct {
  SpecWalk walk;
  SpecFrameParser parse;
  gint64 offset; /* of the next frame */
} Frames;

static gboolean
next (SpecWalk *walk)
{
  Frames *self = (Frames *) walk;
  const gint64 start = self->offset;
  SpecFrame frame;
  do {
    const guint8 *header = spec_bytes_peek (walk->bytes, self->offset, SPEC_WAVPACK_HEADER_BYTES);
    if (!header || !self->parse (header, &frame))
      return FALSE;
    self->offset += frame.size;
  } while (frame.goes_on);
  walk->packet = (SpecWalkPacket){.offset = start, .size = self->offset - start, .is_entry = TRUE};
  return self->offset <= spec_bytes_get_size (walk->bytes);
}

static void
enter (const SpecWalk *walk, SpecEntry *entry)
{
  entry->offset = walk->packet.offset;
}

SpecWalk *
spec_walk_frames_new (SpecBytes *bytes, SpecFrameParser parse)
{
  static const SpecWalkClass klass = {.size = sizeof (Frames), .next = next, .enter = enter};
  Frames *self = spec_walk_allocate (&klass, bytes);
  self->parse = parse;
  self->offset = spec_skip_id3v2 (bytes);
  return &self->walk;
}
