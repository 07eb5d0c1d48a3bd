/* Matroska and WebM. A pass can start at any cluster: the demuxer is shown one void element in
 * place of the clusters before it, so every offset in the file stays right. */
#include "gst/elements/source/ebml.h"
#include "gst/elements/source/jump/walk.h"

enum {
  EBML_HEADER = 0x1A45DFA3,
  TRACKS = 0x1654AE6B,
  BLOCK_GROUP = 0xA0,
  BLOCK = 0xA1,
  SIMPLE_BLOCK = 0xA3,
  DISCARD_PADDING = 0x75A2,
  VOID = 0xEC,
};

/* How a block that holds several packets states their sizes. */
typedef enum {
  NO_LACING,
  XIPH_LACING,
  FIXED_LACING,
  EBML_LACING,
} Lacing;

typedef struct {
  SpecWalk walk;
  guint track;
  gint64 at; /* the next element */
  gint64 first_cluster;
  gint64 cluster;
  gint64 cluster_end;
  gboolean cluster_has_audio;

  /* The block that is being read. */
  gint64 offset; /* of its next packet */
  gint64 padding;
  guint count;
  guint index;
  guint32 sizes[G_MAXUINT8 + 1];
} Matroska;

static gint
read_byte (SpecBytes *bytes, gint64 *offset)
{
  const guint8 *byte = spec_bytes_peek (bytes, (*offset)++, 1);
  return byte ? *byte : -1;
}

/* Returns a size that the lacing states, or a negative number. */
static gint64
read_laced_size (Matroska *self, Lacing lacing, guint index)
{
  SpecBytes *bytes = self->walk.bytes;
  gint64 size = 0;
  if (lacing == XIPH_LACING) {
    for (gint part = G_MAXUINT8; part == G_MAXUINT8; size += part)
      if ((part = read_byte (bytes, &self->offset)) < 0)
        return -1;
    return size;
  }
  const guint length = spec_ebml_read_number (bytes, self->offset, &size);
  self->offset += length;
  if (length == 0)
    return -1;
  /* After the first size come differences, which are biased by half their range. */
  return index == 0
      ? size
      : self->sizes[index - 1] + size - ((G_GINT64_CONSTANT (1) << (7 * length - 1)) - 1);
}

/* Leaves `count` 0 for a block of another track. */
static gboolean
read_block (Matroska *self, const SpecElement *block)
{
  enum {
    TIMESTAMP_BYTES = 2
  };
  SpecBytes *bytes = self->walk.bytes;
  gint64 track;
  const guint length = spec_ebml_read_number (bytes, block->start, &track);
  if (length == 0 || track != self->track)
    return length > 0;
  self->offset = block->start + length + TIMESTAMP_BYTES;
  const Lacing lacing = (guint) read_byte (bytes, &self->offset) >> 1 & 3;
  const guint count = lacing == NO_LACING ? 1 : read_byte (bytes, &self->offset) + 1;
  if (count == 0 || block->end - block->start > G_MAXINT32)
    return FALSE;

  gint64 total = 0;
  for (guint i = 0; i < count; i++) {
    const gint64 rest = block->end - self->offset;
    const gint64 size = i == count - 1 ? rest - total
        : lacing == FIXED_LACING       ? rest / count
                                       : read_laced_size (self, lacing, i);
    if (size <= 0 || size > rest)
      return FALSE;
    total += self->sizes[i] = size;
  }
  self->count = count;
  return TRUE;
}

static gboolean
read_group (Matroska *self, const SpecElement *group)
{
  SpecBytes *bytes = self->walk.bytes;
  SpecElement child;
  for (gint64 at = group->start; at < group->end; at = child.end) {
    if (!spec_ebml_read_element (bytes, at, &child) || child.end > group->end ||
        (child.id == BLOCK && !read_block (self, &child)))
      return FALSE;
    if (child.id == DISCARD_PADDING) {
      const gint64 size = child.end - child.start;
      const guint8 *field =
          size > 0 && size <= 8 ? spec_bytes_peek (bytes, child.start, size) : NULL;
      if (!field || field[0] >= 0x80)
        return FALSE;
      self->padding = spec_load_uint (field, size, TRUE);
    }
  }
  return self->padding == 0 || self->count <= 1;
}

static gboolean
read_element (Matroska *self)
{
  SpecBytes *bytes = self->walk.bytes;
  const gint64 at = self->at;
  SpecElement element;
  if (!spec_ebml_read_element (bytes, at, &element) || !spec_matroska_is_outer_id (element.id) ||
      (at < self->cluster_end && element.end > self->cluster_end))
    return FALSE;
  self->at = element.end;
  self->count = self->index = self->padding = 0;
  switch (element.id) {
    case SPEC_MATROSKA_CLUSTER:
      self->first_cluster = self->first_cluster ? self->first_cluster : at;
      self->cluster = at;
      self->cluster_end = element.end;
      self->cluster_has_audio = FALSE;
      self->at = element.start;
      return TRUE;
    case SPEC_MATROSKA_SEGMENT:
      self->at = element.start;
      return self->first_cluster == 0;
    case EBML_HEADER:
    case TRACKS:
      return self->first_cluster == 0;
    case SIMPLE_BLOCK:
      return read_block (self, &element);
    case BLOCK_GROUP:
      return read_group (self, &element);
    default:
      return TRUE;
  }
}

static gboolean
next (SpecWalk *walk)
{
  Matroska *self = (Matroska *) walk;
  while (self->index == self->count)
    if (!read_element (self))
      return FALSE;
  walk->packet = (SpecWalkPacket){.offset = self->offset,
      .size = self->sizes[self->index++],
      .is_entry = !self->cluster_has_audio && self->cluster > self->first_cluster,
      .stated_padding = self->padding};
  self->offset += walk->packet.size;
  self->cluster_has_audio = TRUE;
  return self->at <= spec_bytes_get_size (walk->bytes);
}

static void
enter (const SpecWalk *walk, SpecEntry *entry)
{
  const Matroska *self = (const Matroska *) walk;
  const gint64 start = self->first_cluster;
  const guint64 eight_bytes_long = G_GUINT64_CONSTANT (1) << 56;
  spec_patches_add_number (entry->patches, start, VOID, 1);
  spec_patches_add_number (
      entry->patches, start + 1, eight_bytes_long | (self->cluster - (start + 1 + 8)), 8);
}

SpecWalk *
spec_walk_matroska_new (SpecBytes *bytes, guint track)
{
  static const SpecWalkClass klass = {.size = sizeof (Matroska), .next = next, .enter = enter};
  Matroska *self = spec_walk_allocate (&klass, bytes);
  self->track = track;
  return &self->walk;
}
