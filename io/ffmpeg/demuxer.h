/* One pass through the packets of a file's first audio track. */
#pragma once

#include <libavformat/avformat.h>

#include "io/ffmpeg/container.h"

typedef struct {
  AVFormatContext *format;
  AVStream *stream; /* NULL if there is no audio track; it changes at a join in MPEG-TS */
  AVPacket *packet; /* the current one */
  /* Set when audio before or in the current packet was lost. The caller clears it. */
  gboolean has_lost;

  /* The rest is private. */
  SpecBytes *bytes;
  AVIOContext *io;
  gint64 offset;
  SpecScan *scan;
  SpecContainerState state;
  gint64 next_frame; /* the offset in bare AAC or AC-3, or -1 in other formats */
  gboolean holds_packet;
  gboolean lost_last;
  gint head_bytes;
} SpecDemuxer;

#define SPEC_WHOLE_PACKET (-1)

/* Returns FALSE if the format is unknown or its header is bad. Clear `self` in either case. */
gboolean spec_demuxer_open (SpecDemuxer *self, SpecBytes *bytes, gboolean ignores_edit_list);
void spec_demuxer_clear (SpecDemuxer *self);

/* Returns FALSE at the end. Only the packet's first `head_bytes` need be right, which spares
 * copying a large file where its packets are only counted. */
gboolean spec_demuxer_next (SpecDemuxer *self, gint head_bytes);

/* Notes that the current packet could not be decoded. */
void spec_demuxer_lose_packet (SpecDemuxer *self);

/* Says, once the packets have ended, whether that was the true end. */
SpecContainerState spec_demuxer_finish (SpecDemuxer *self);

/* The size that an ADTS, AC-3 or E-AC-3 frame states in these first bytes, or 0. */
#define SPEC_FRAME_HEADER_BYTES 8
gint spec_get_frame_size (const guint8 *header, enum AVCodecID codec);
