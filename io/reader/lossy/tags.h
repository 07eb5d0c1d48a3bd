/* The tags that are put before, between and after the frames of MP3 files, and some others. */
#pragma once

#include "io/reader/bytes.h"

#define SPEC_MOST_TRAILING_JUNK 2048 /* such as lyrics, or the rest of a sector */

/* The size of the ID3v2 tag at `offset`, or 0. */
gint64 spec_id3v2_size (SpecBytes *bytes, gint64 offset);

/* The size of the ID3v1, ID3v2 or APE tag at `offset`, or 0. */
gint64 spec_tag_size (SpecBytes *bytes, gint64 offset);

/* The offset after any such tags at `offset`. */
gint64 spec_skip_tags (SpecBytes *bytes, gint64 offset);

/* The offset after the ID3v2 tags at the start. */
gint64 spec_skip_id3v2 (SpecBytes *bytes);

/* Whether only tags follow `offset`, and then no more zeros than would fill a sector. A longer run
 * of zeros is more likely to be audio that was never written. */
gboolean spec_only_padding_follows (SpecBytes *bytes, gint64 offset);
