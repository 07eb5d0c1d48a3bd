/* Attaches the metas that gpu_spectrogram_buffer_get_utc () and its neighbours read. Not
 * installed. */
#pragma once

#include "engine/plan/description.h"
#include "gst/lib/gpuspectrogram.h"

SpecFrameDescription spec_info_describe_frames (const GpuSpectrogramInfo *info);

#define SPEC_UTC_REFERENCE "timestamp/x-unix"
#define SPEC_AVERAGE_META "GpuSpectrogramAverageMeta"
#define SPEC_AUDIO_TIME_FIELD "audio-time"
#define SPEC_PADDING_META "GpuSpectrogramPaddingMeta"
#define SPEC_AUDIO_FRAMES_FIELD "audio-frames"

/* `utc` counts nanoseconds from 1970. The buffer must be writable. */
void spec_buffer_add_utc (GstBuffer *buffer, GstClockTime utc);

/* `audio_time` is the nanoseconds of audio behind the buffer's one row. */
void spec_buffer_add_audio_time (GstBuffer *buffer, GstClockTime audio_time);

/* The buffer's first `frames` frames hold audio, and the rest is padding. */
void spec_buffer_add_audio_frames (GstBuffer *buffer, guint64 frames);
