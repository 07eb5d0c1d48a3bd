/* The header of an MP3 or MP2 frame, as in ISO/IEC 11172-3 and 13818-3. */
#pragma once

#include <glib.h>

#define SPEC_MPEG_HEADER_BYTES 4

typedef struct {
  guint layer;
  guint rate;
  guint channels;
  guint samples;
  guint size;
  guint xing_offset;
} SpecMpegFrame;

/* Returns FALSE also for a frame of free bit rate, which states no size. */
gboolean spec_mpeg_parse_header (const guint8 *header, SpecMpegFrame *frame);
