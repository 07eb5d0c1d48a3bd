/* Builds the chain of demuxers, a parser and a decoder for a file's first audio track.
 *
 * decodebin is not used, because it decodes every track, exposes them in an order of its own, and
 * lets decoders settle on 16 bits before they can see that floats are wanted. */
#pragma once

#include <gst/gst.h>

/* Adds a typefind element after `source`, and the rest as the types become known. The chain ends
 * in `output`, with raw audio or Opus packets. A failure is posted as an error on the bus. */
gboolean spec_autoplug (GstBin *bin, GstElement *source, GstPad *output);
