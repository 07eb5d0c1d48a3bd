/* An input buffer, mapped and checked against the caps. */
#pragma once

#include <gst/gst.h>

#include "engine/run/framer.h"

typedef struct {
  GBytes *bytes; /* keeps the buffer alive and mapped */
  SpecChunk whole;
  gsize step_bytes;  /* from one sample to the next of the same channel */
  gsize stray_bytes; /* at the end, too few for a sample of each channel */
} SpecAudio;

/* `audio` starts zeroed, and is to be cleared even after a failure. */
gboolean spec_audio_read (
    SpecAudio *audio, GstBuffer *buffer, const SpecInput *input, GError **error);
void spec_audio_clear (SpecAudio *audio);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecAudio, spec_audio_clear)

SpecChunk spec_audio_cut (const SpecAudio *audio, gint64 first, gint64 count);
