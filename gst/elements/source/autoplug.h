/* Builds the chain of demuxers, a parser and a decoder for a file's first audio track.
 *
 * decodebin is not used, because it decodes every track, exposes them in an order of its own, and
 * lets decoders settle on 16 bits before they can see that floats are wanted. */
#pragma once

#include <gst/gst.h>

#include "gst/elements/source/entry.h"
#include "gst/elements/source/scan.h"

/* Returns the type of the data from `start` on, or NULL. */
GstCaps *spec_find_type (SpecBytes *bytes, gint64 start);

/* Adds the element for `type` after `source`, and the rest as their types become known. The chain
 * ends in `output`, with raw audio or Opus packets. A failure is posted as an error on the bus.
 * `entry` must outlive the bin, and so must `scan`, which may be NULL. */
void spec_autoplug (
    GstBin *bin, GstPad *source, GstCaps *type, GstPad *output, SpecEntry *entry, SpecScan *scan);
