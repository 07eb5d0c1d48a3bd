/* A walk goes through the packets of a file's audio track by the container's structure alone. That
 * is some twenty times as quick as a demuxer. It stops at whatever it does not expect, such as
 * damage, and need not reach the last packets. */
#pragma once

#include "gst/elements/source/entry.h"
#include "gst/elements/source/frames.h"
#include "gst/elements/source/mp4.h"

#define SPEC_PACKET_HEAD_BYTES 32

typedef struct {
  gint64 size;
  gint64 offset; /* of its first byte, unless `has_head` */
  gboolean has_head;
  guint8 head[SPEC_PACKET_HEAD_BYTES]; /* its first bytes, and zeros after them */
  gboolean is_entry;                   /* a pass can start with it */
  gint64 stated_duration;              /* in nanoseconds, if the container states it exactly */
  gint64 stated_padding;               /* nanoseconds at its end that are not audio */
} SpecWalkPacket;

typedef struct SpecWalk SpecWalk;

typedef struct {
  gsize size; /* of the kind's struct, which starts with a SpecWalk */
  /* Fills in `packet`, or returns FALSE. */
  gboolean (*next) (SpecWalk *self);
  /* Makes `entry` start a pass with the current packet. */
  void (*enter) (const SpecWalk *self, SpecEntry *entry);
} SpecWalkClass;

/* A walk's whole state is in its struct, so a copy of that is a bookmark. */
struct SpecWalk {
  const SpecWalkClass *klass;
  SpecBytes *bytes;
  GPtrArray *windows; /* duplicates of `bytes` that the kind has made */
  SpecWalkPacket packet;
};

/* Returns NULL for a container that has no walk. `stream_id` is the demuxer's name for the track,
 * and `parse` is its codec's parser or NULL. No other thread may use `bytes`. */
SpecWalk *spec_walk_new (
    SpecBytes *bytes, const SpecMp4Plan *mp4, const char *stream_id, SpecFrameParser parse);
void spec_walk_free (SpecWalk *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecWalk, spec_walk_free)

/* The current packet's head, which is read only when it is asked for. NULL if the file ends. */
const guint8 *spec_walk_get_head (SpecWalk *self);

/* The rest is for the kinds of walk. */

gpointer spec_walk_allocate (const SpecWalkClass *klass, SpecBytes *bytes);

SpecWalk *spec_walk_frames_new (SpecBytes *bytes, SpecFrameParser parse);
SpecWalk *spec_walk_matroska_new (SpecBytes *bytes, guint track);
SpecWalk *spec_walk_mp4_new (SpecBytes *bytes, const SpecMp4Plan *plan);
SpecWalk *spec_walk_ts_new (SpecBytes *bytes, guint pid, SpecFrameParser parse);
