/* GStreamer's names for the engine's sample formats, in this machine's byte order. */
#pragma once

#include <gst/audio/audio.h>

#include "engine/plan/samples.h"

static inline GstAudioFormat
spec_format_to_gst (SpecFormat format)
{
  static const GstAudioFormat formats[] = {
      [SPEC_FORMAT_U8] = GST_AUDIO_FORMAT_U8,
      [SPEC_FORMAT_S8] = GST_AUDIO_FORMAT_S8,
      [SPEC_FORMAT_S16] = GST_AUDIO_FORMAT_S16,
      [SPEC_FORMAT_S24] = GST_AUDIO_FORMAT_S24,
      [SPEC_FORMAT_S24_32] = GST_AUDIO_FORMAT_S24_32,
      [SPEC_FORMAT_S32] = GST_AUDIO_FORMAT_S32,
      [SPEC_FORMAT_F32] = GST_AUDIO_FORMAT_F32,
      [SPEC_FORMAT_F64] = GST_AUDIO_FORMAT_F64,
  };
  return formats[format];
}
