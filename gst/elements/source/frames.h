/* The headers of the codecs whose frames state their own size, and so need no container. */
#pragma once

#include <glib.h>

/* The bytes that a parser reads. WavPack's reads a whole block header. */
#define SPEC_FRAME_HEADER_BYTES 8
#define SPEC_WAVPACK_HEADER_BYTES 32

typedef struct {
  guint size;
  guint samples;
  guint32 format;   /* some bits that change if the rate or the channels do */
  gboolean goes_on; /* the next frame holds more channels of the same samples */
} SpecFrame;

/* Returns FALSE if no frame starts with these bytes. */
typedef gboolean (*SpecFrameParser) (const guint8 *header, SpecFrame *frame);

gboolean spec_frame_parse_adts (const guint8 *header, SpecFrame *frame);
/* Also E-AC-3. */
gboolean spec_frame_parse_ac3 (const guint8 *header, SpecFrame *frame);
gboolean spec_frame_parse_mpeg (const guint8 *header, SpecFrame *frame);
gboolean spec_frame_parse_wavpack (const guint8 *header, SpecFrame *frame);
