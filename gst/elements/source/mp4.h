/* Prepares an MP4 file for qtdemux. In GStreamer 1.22 that loses the last packet of a track with an
 * edit list, skips a track that is much shorter than the movie, and reads the data of every track.
 * So it is shown a movie of no stated duration with one track, and the encoder's delay is trimmed
 * by the reader. */
#pragma once

#include "gst/elements/source/boxes.h"
#include "gst/elements/source/patches.h"

typedef struct {
  GArray *patches; /* of SpecPatch */

  /* The part of the track that is audio, in ticks. All are 0 if there is nothing to trim. */
  guint ticks_per_second;
  gint64 first;
  gint64 count;    /* 0 for all that follows */
  gint64 duration; /* of the whole track; 0 if qtdemux is to be asked */

  /* The audio track's trak and stbl boxes, if its packets are played once and in order. Otherwise
   * they are empty. */
  SpecMp4Box track;
  SpecMp4Box tables;
} SpecMp4Plan;

gint64 spec_mp4_to_samples (const SpecMp4Plan *plan, gint64 ticks, guint rate);

gboolean spec_is_mp4 (SpecBytes *bytes);

/* The end of the last box at the top level, which is past the end of a cut file. */
gint64 spec_mp4_find_end (SpecBytes *bytes);

gboolean spec_mp4_has_fragments (SpecBytes *bytes);

/* Whether two files were joined. */
gboolean spec_mp4_has_second_movie (SpecBytes *bytes);

/* Also makes a pipe seekable, unless the file is in fragments, as a live stream is. For other
 * formats, the plan changes and trims nothing. Free `patches` afterwards. */
SpecMp4Plan spec_mp4_plan (SpecBytes *bytes);
