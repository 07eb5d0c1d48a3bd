/* What the boxes of an MP4 or QuickTime file say, where libavformat is silent or where its versions
 * disagree. */
#pragma once

#include "io/reader/bytes.h"

typedef struct {
  gint64 type;  /* the offset of its four letters */
  gint64 start; /* of its contents */
  gint64 end;
} SpecMp4Box;

/* The first audio track. Times are in its ticks. */
typedef struct {
  /* The track plays one stretch of its packets, so we trim it: `count` ticks from `first` on are
   * audio, or all that follow if `count` is 0. Several edits are left to libavformat. */
  gboolean is_one_stretch;
  guint ticks_per_second;
  gint64 first;
  gint64 count;
  gint64 duration; /* of all its packets; 0 if it is not stated */

  /* The decoder for ISO's kind of PCM, which FFmpeg knows only from version 6.1 on, or "". */
  char pcm_decoder[16];
} SpecMp4Track;

gboolean spec_is_mp4 (SpecBytes *bytes);

/* Returns FALSE if no box starts at `offset`, or if the box says that it ends with the file. */
gboolean spec_mp4_read_box (SpecBytes *bytes, gint64 offset, SpecMp4Box *box);

/* Whether the audio comes in fragments after a short header, and so can be read in order. */
gboolean spec_mp4_is_live (SpecBytes *bytes);

/* Returns all zeros for another format. */
SpecMp4Track spec_mp4_find_track (SpecBytes *bytes);
