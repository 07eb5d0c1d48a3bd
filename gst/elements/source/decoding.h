/* One pass of GStreamer's decoders over a file or a pipe. They run on threads of their own, and
 * hand over buffers through a short queue. If they hang, they are left behind. */
#pragma once

#include <gst/gst.h>

#include "gst/elements/source/container.h"
#include "gst/elements/source/entry.h"

typedef struct SpecDecoding SpecDecoding;

SpecDecoding *spec_decoding_start (SpecBytes *bytes, const SpecEntry *entry);

/* Returns within a few seconds. FALSE says that a decoder hangs, and may still use the bytes. */
gboolean spec_decoding_stop (SpecDecoding *self);

typedef enum {
  SPEC_DECODING_ITEM,
  SPEC_DECODING_NOT_YET, /* a short wait brought nothing; call again */
  SPEC_DECODING_HUNG,
} SpecDecodingResult;

/* Takes the next buffer, event (caps, segment, EOS), or message (error, warning, or an announced
 * packet). */
SpecDecodingResult spec_decoding_pop (SpecDecoding *self, GstMiniObject **item);

/* The container's idea of its duration, or GST_CLOCK_TIME_NONE. Known after the first buffer. */
GstClockTime spec_decoding_get_duration (SpecDecoding *self);

/* What the container has shown so far, if the input is a pipe. */
SpecContainerState spec_decoding_get_pipe_state (SpecDecoding *self);
