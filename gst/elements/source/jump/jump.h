/* Lets a pass of GStreamer's decoders start in the middle of a file, at a known sample.
 *
 * Timestamps cannot say which sample that is: they are rounded, and may have holes. So a walk
 * counts the packets before it. The walk is trusted only where it agrees with the decoders, which
 * is checked twice:
 *
 * 1. In a pass from the start. It must be given the walk's packets, and decode each to the counted
 *    length. That also ties the count to the samples, whatever delay the pass has trimmed.
 * 2. In the pass that has jumped, in the same way, while its decoder warms up. */
#pragma once

#include "gst/elements/source/entry.h"
#include "gst/elements/source/mp4.h"
#include "io/reader/decoder.h"

typedef struct SpecJump SpecJump;

typedef enum {
  SPEC_JUMP_UNDECIDED,
  SPEC_JUMP_AGREES,
  SPEC_JUMP_DISAGREES, /* the jump is of no further use */
} SpecJumpVerdict;

/* The new jump expects to check a pass from the start. The arguments must outlive it. */
SpecJump *spec_jump_new (const SpecReader *reader, const SpecMp4Plan *mp4);
void spec_jump_free (SpecJump *self);

/* Takes each packet that a pass announces, with the samples that the pass has decoded before it. */
SpecJumpVerdict spec_jump_check (SpecJump *self, GstSample *packet, gint64 decoded);

/* Fills in `entry` for a pass that is to be checked next. Returns the sample at which that pass
 * will stand when the jump agrees, after `earliest` and not after `latest`, or -1 if there is none.
 * Samples count as a pass from the start decodes them. */
gint64 spec_jump_plan (SpecJump *self, gint64 earliest, gint64 latest, SpecEntry *entry);
