/* A reader of a stream of packets. It measures and seeks by counting the packets' samples without
 * decoding them, which is exact whatever the stream's own positions say, and needs no index. */
#pragma once

#include "io/reader/decoder.h"
#include "io/reader/lossy/codec.h"

typedef struct {
  const guint8 *data; /* valid until the next packet is asked for */
  gsize size;
  gint samples; /* that it decodes to */
  gint first;   /* those from `first` on are audio, */
  gint kept;    /* this many of them */
} SpecPacket;

typedef struct SpecPackets SpecPackets;

typedef struct {
  /* Returns FALSE at the end. It may replace the codec. */
  gboolean (*next) (SpecPackets *self, SpecPacket *packet);
  void (*rewind) (SpecPackets *self);
  /* Goes forward to a place at or before `position` that it has passed earlier, sets `counted`, and
   * returns TRUE. May be NULL. */
  gboolean (*go_to_bookmark) (SpecPackets *self, gint64 position);
  /* May be NULL. */
  void (*finalize) (SpecPackets *self);
} SpecPacketsClass;

struct SpecPackets {
  SpecReader reader;
  const SpecPacketsClass *klass;
  SpecCodec *codec;
  gint64 counted; /* the samples kept of the packets so far */
  /* Where faults are reported. While measuring it is a stand-in, since a fault matters only in the
   * part that is read. */
  SpecReader *faults;

  GArray *decoded; /* floats */
  gint next;       /* the next sample in `decoded` */
  gint left;
  gboolean warming_up; /* packets were skipped, and the codec has not yet decoded one */
};

gpointer spec_packets_new (const SpecPacketsClass *klass, gsize size, SpecBytes *bytes);

/* Takes `codec` in place of the last. The first codec sets the reader's rate and channels. If a
 * later one differs, that is reported and FALSE is returned. */
gboolean spec_packets_set_codec (SpecPackets *self, SpecCodec *codec);
