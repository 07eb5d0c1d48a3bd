/* Decodes the Opus packets of WebM, MP4 and MPEG-TS files. GStreamer's opusdec gives only 16 bits,
 * and clips what the codec overshoots. */
#pragma once

#include <gst/gst.h>

#include "io/reader/lossy/codec.h"

/* `rate` is as for spec_opus_new(). Returns NULL if the caps are bad. */
SpecCodec *spec_opus_track_new (GstCaps *caps, guint rate);

/* Returns floats without the codec's delay and padding, or NULL if the packet is bad. `segment` is
 * in time. */
GstBuffer *spec_opus_track_decode (SpecCodec *codec, const GstSegment *segment, GstBuffer *packet);
