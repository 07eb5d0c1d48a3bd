/* Raw audio as GStreamer describes it, and as the reader does. */
#pragma once

#include <gst/audio/audio.h>

#include "io/reader/reader.h"

/* In this machine's byte order. */
GstAudioFormat spec_format_to_gst (SpecFormat format);

/* The same format if the engine has it, and else the one that GStreamer unpacks it to. */
SpecFormat spec_format_from_gst (const GstAudioFormatInfo *stored);

GstCaps *spec_make_audio_caps (const SpecReaderInfo *info);

/* Sets only the format, layout, rate, channels and bytes per sample, or else leaves `stored`
 * zeroed. gst_audio_info_from_caps() would refuse many channels without a mask. */
void spec_parse_audio_caps (const GstCaps *caps, GstAudioInfo *stored);

/* Returns the buffer's samples interleaved, or NULL if its planes do not lie within it. */
GstBuffer *spec_interleave (const GstAudioInfo *stored, GstBuffer *buffer);
