/* Tells the length of a codec's packet from its first bytes, without decoding it.
 *
 * Lengths are in units that are in proportion to the decoded samples: a jump finds the factor. */
#pragma once

#include "gst/elements/source/jump/walk.h"

typedef struct SpecCounter SpecCounter;

/* `rate` is the decoded audio's. Returns NULL for a codec that cannot be counted. */
SpecCounter *spec_counter_new (GstCaps *caps, guint rate);
void spec_counter_free (SpecCounter *self);

/* Returns NULL if the codec's frames do not state their size. */
SpecFrameParser spec_counter_get_parser (const SpecCounter *self);

/* The length of the walk's packet, or -1 if it is bad or changes the format. Vorbis's depends on
 * the packet that was counted before it. */
gint64 spec_counter_count (SpecCounter *self, SpecWalk *walk);
