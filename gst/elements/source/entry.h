/* Where a pass of GStreamer's decoders enters a file, and the probes that take it there. */
#pragma once

#include <gst/gst.h>

#include "gst/elements/source/patches.h"

/* With only the patches of a SpecMp4Plan set, the pass starts at the beginning. */
typedef struct {
  GArray *patches;   /* of SpecPatch; they may also hide a stretch of the file */
  gint64 offset;     /* the bytes before it are not shown */
  GstClockTime time; /* the demuxer seeks to the packet with this timestamp, unless it is 0 */
  gboolean is_midway;
  /* So many of the first packets are announced on the bus, each just before it is decoded. */
  guint announced_packets;
} SpecEntry;

/* `track` is the demuxer's source pad. A demuxer that must seek posts a message of this name, and
 * waits for another thread to call spec_entry_seek(). */
#define SPEC_ENTRY_WAITS_FOR_SEEK "spec-waits-for-seek"
void spec_entry_steer_demuxer (const SpecEntry *entry, GstPad *track);
void spec_entry_seek (const SpecEntry *entry, GstElement *demuxer);

/* `packets` is the source pad before the decoder. */
void spec_entry_announce_packets (const SpecEntry *entry, GstPad *packets);

/* Returns the packet with its caps, and with an info structure that holds its "stream-id". Returns
 * NULL for any other message. */
GstSample *spec_entry_parse_announcement (GstMessage *message);
