/* MPEG-TS. The track's frames run on through the payloads of its transport
 * packets. A demuxer needs a program association table and then the program's map before it takes
 * any, so a pass can start at such a pair, if the track's next PES packet starts with a frame. */
#include "gst/elements/source/jump/walk.h"
#include "gst/elements/source/ts.h"

#define NONE (-1)
#define ASSOCIATION_PID 0

typedef struct {
  guint size; /* 0 until it has been seen */
  guint8 bytes[SPEC_TS_PACKET_BYTES];
} Table;

typedef struct {
  SpecWalk walk;
  SpecFrameParser parse;
  guint pid;
  guint stride;
  gint64 at; /* the next transport packet, with its prefix */

  Table association;
  Table map;
  guint map_pid;
  gint64 lone_association; /* the offset of one that no map has followed yet */
  gint64 tables;           /* the offset of a pair that no PES packet has followed yet */

  gint counter;   /* of the track's last transport packet */
  gint64 payload; /* the offset of what is left of that packet */
  guint left;
  gint64 payload_entry; /* the pair from which that packet is the demuxer's first */
  gint64 packet_entry;  /* the same for the walk's packet */
} Ts;

/* A table that changes may change the track. */
static gboolean
take_table (Table *table, const guint8 *payload, guint size)
{
  if (table->size == 0)
    memcpy (table->bytes, payload, table->size = size);
  return size == table->size && memcmp (table->bytes, payload, size) == 0;
}

/* Whether the payload holds a whole program map that lists the track. */
static gboolean
is_map_of_track (const Ts *self, const guint8 *payload, guint size)
{
  enum {
    MAP_ID = 2,
    HEADER_BYTES = 12,
    STREAM_BYTES = 5,
    CHECKSUM_BYTES = 4
  };
  const guint start = 1 + payload[0];
  if (start + HEADER_BYTES > size || payload[start] != MAP_ID)
    return FALSE;
  const guint end = start + 3 + (spec_load_uint (payload + start + 1, 2, TRUE) & 0xFFF);
  guint at = start + HEADER_BYTES + (spec_load_uint (payload + start + 10, 2, TRUE) & 0xFFF);
  for (; end <= size && at + STREAM_BYTES + CHECKSUM_BYTES <= end;
       at += STREAM_BYTES + (spec_load_uint (payload + at + 3, 2, TRUE) & 0xFFF))
    if ((spec_load_uint (payload + at + 1, 2, TRUE) & 0x1FFF) == self->pid)
      return TRUE;
  return FALSE;
}

static gboolean
take_other_start (Ts *self, guint pid, const guint8 *payload, guint size)
{
  if (pid == ASSOCIATION_PID) {
    self->lone_association = self->at;
    return take_table (&self->association, payload, size);
  }
  if (self->lone_association == NONE ||
      !(self->map.size ? pid == self->map_pid : is_map_of_track (self, payload, size)))
    return TRUE;
  self->map_pid = pid;
  self->tables = self->lone_association;
  self->lone_association = NONE;
  return take_table (&self->map, payload, size);
}

static gboolean
take_audio (Ts *self, const SpecTsPacket *packet)
{
  if (self->counter == NONE && (self->map.size == 0 || !packet->starts_unit))
    return TRUE;
  if (packet->is_unreadable ||
      (self->counter != NONE && (gint) packet->counter != (self->counter + 1) % 16))
    return FALSE;
  self->counter = packet->counter;
  self->payload_entry = NONE;
  guint header_size = 0;
  if (packet->starts_unit) {
    if (!spec_ts_starts_pes (packet))
      return FALSE;
    header_size = SPEC_PES_HEADER_BYTES + packet->payload[SPEC_PES_HEADER_BYTES - 1];
    self->payload_entry = self->tables;
    self->tables = NONE;
  }
  if (header_size > packet->size)
    return FALSE;
  self->left = packet->size - header_size;
  self->payload = self->at + self->stride - self->left;
  return TRUE;
}

/* Reads transport packets until some of the track's payload is at hand. */
static gboolean
find_payload (Ts *self)
{
  for (; self->left == 0; self->at += self->stride) {
    SpecTsPacket packet;
    const guint8 *data = spec_bytes_peek (self->walk.bytes, self->at, self->stride);
    if (!data || !spec_ts_parse_packet (data, self->stride, &packet))
      return FALSE;
    if (packet.size == 0 || (packet.pid != self->pid && !packet.starts_unit))
      continue;
    if (packet.pid == self->pid ? !take_audio (self, &packet)
                                : !take_other_start (self, packet.pid, packet.payload, packet.size))
      return FALSE;
  }
  return TRUE;
}

/* `out` is NULL to pass the bytes over. */
static gboolean
read_payload (Ts *self, guint8 *out, guint count)
{
  for (guint done = 0, part; done < count; done += part) {
    if (!find_payload (self))
      return FALSE;
    part = MIN (self->left, count - done);
    if (out && spec_bytes_read (self->walk.bytes, self->payload, out + done, part) < part)
      return FALSE;
    self->payload += part;
    self->left -= part;
    self->payload_entry = NONE;
  }
  return TRUE;
}

static gboolean
next (SpecWalk *walk)
{
  Ts *self = (Ts *) walk;
  SpecWalkPacket *packet = &walk->packet;
  SpecFrame frame;
  if (!find_payload (self))
    return FALSE;
  self->packet_entry = self->payload_entry;
  *packet = (SpecWalkPacket){.has_head = TRUE, .is_entry = self->packet_entry != NONE};
  if (!read_payload (self, packet->head, SPEC_FRAME_HEADER_BYTES) ||
      !self->parse (packet->head, &frame))
    return FALSE;
  packet->size = frame.size;
  const guint head_size = MIN (frame.size, SPEC_PACKET_HEAD_BYTES);
  return read_payload (
             self, packet->head + SPEC_FRAME_HEADER_BYTES, head_size - SPEC_FRAME_HEADER_BYTES) &&
      read_payload (self, NULL, frame.size - head_size);
}

static void
enter (const SpecWalk *walk, SpecEntry *entry)
{
  entry->offset = ((const Ts *) walk)->packet_entry;
}

SpecWalk *
spec_walk_ts_new (SpecBytes *bytes, guint pid, SpecFrameParser parse)
{
  static const SpecWalkClass klass = {.size = sizeof (Ts), .next = next, .enter = enter};
  Ts *self = spec_walk_allocate (&klass, bytes);
  self->parse = parse;
  self->pid = pid;
  self->stride = spec_ts_get_stride (bytes);
  self->lone_association = self->tables = self->counter = NONE;
  return &self->walk;
}
