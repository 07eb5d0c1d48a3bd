#include "api/clips.h"

gboolean
spec_makes_clips (const SpecClipFormat *format)
{
  return format->frames || format->mfcc || format->normalize != SPEC_NORMALIZE_NONE ||
      format->layout != SPEC_LAYOUT_FRAMES_BINS;
}

gint64
spec_count_full_clips (const SpecClipFormat *format, gint64 frames)
{
  return frames < format->frames ? 0 : 1 + (frames - format->frames) / spec_clip_step (format);
}

/* One padded clip follows the full ones if it holds a frame that none of them has. */
static gint64
count_clips (const SpecClipFormat *format, gint64 frames)
{
  const gint64 full = spec_count_full_clips (format, frames), step = spec_clip_step (format);
  const gint64 covered = full ? (full - 1) * step + format->frames : 0;
  return full + (frames > MAX (covered, full * step));
}

void
spec_resize_output (GpuSpectrogramShape *shape, gint64 clips, gint64 frames)
{
  static const gsize value_bytes[] = {[GPU_SPECTROGRAM_VALUE_FLOAT32] = 4,
      [GPU_SPECTROGRAM_VALUE_COMPLEX64] = 8,
      [GPU_SPECTROGRAM_VALUE_FLOAT16] = 2};
  shape->clips = clips;
  shape->frames = frames;
  shape->bytes = value_bytes[shape->type] * shape->bins * shape->channels * frames * clips;
}

GpuSpectrogramShape
spec_describe_output (const SpecClipFormat *format, const SpecShape *frame, gint64 frames)
{
  GpuSpectrogramShape shape = {.type = (GpuSpectrogramValueType) frame->type,
      .channels = frame->channels,
      .bins = spec_clip_output_shape (format, frame).bins,
      .signal_frames = frames};
  if (spec_makes_clips (format))
    shape.order = format->layout == SPEC_LAYOUT_FRAMES_BINS
        ? GPU_SPECTROGRAM_ORDER_CLIPS
        : GPU_SPECTROGRAM_ORDER_CLIPS_BINS_FRAMES;
  if (format->frames)
    spec_resize_output (&shape, count_clips (format, frames), format->frames);
  else
    spec_resize_output (&shape, 1, frames);
  return shape;
}
