/* An input buffer, mapped and checked against the caps. */
#pragma once

#include <gst/gst.h>

#include "engine/run/framer.h"

typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  SpecChunk whole;
  gsize step_bytes;  /* from one sample to the next of the same channel */
  gsize stray_bytes; /* at the end, too few for a sample of each channel */
} SpecAudio;

/* Takes the buffer, even if it fails. */
SpecAudio *spec_audio_new (GstBuffer *buffer, const SpecInput *input, GError **error);
SpecAudio *spec_audio_ref (SpecAudio *audio);
void spec_audio_unref (SpecAudio *audio);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecAudio, spec_audio_unref)

SpecChunk spec_audio_cut (const SpecAudio *audio, gint64 first, gint64 count);

/* Whether it is laid out as a job's samples must be. */
gboolean spec_audio_suits_jobs (const SpecAudio *audio, const SpecInput *input);
