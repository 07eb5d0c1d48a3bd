/* Watches for packets that demuxers, parsers and decoders drop without a word. Each loss is posted
 * as a GST_STREAM_ERROR_DECODE warning. */
#pragma once

#include <gst/gst.h>

#include "gst/elements/source/scan.h"

/* `packets` is the source pad that gives the track's packets, with the media type `type`. `audio`
 * is the source pad of their decoder, or NULL if there is none. `scan` is the input's, or NULL. */
void spec_watch_for_losses (GstPad *packets, GstPad *audio, const char *type, SpecScan *scan);
