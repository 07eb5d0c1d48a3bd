/* Where a number of clips lie. Kernels include this too, so it uses no GLib. */
#pragma once

#include "engine/plan/framing.h"

/* The same clips of each of several signals. Clip k of a signal starts at its frame k * step. */
typedef struct {
  uint32_t signals;
  uint32_t clips;  /* of each signal */
  uint32_t length; /* the frames of a tensor */
  uint32_t step;
  int64_t first_clip;

  /* [signals][held_frames][channels][bins], as a plan gives them, from the first clip's start. */
  const void *frames;
  int64_t held_frames;

  /* The frames of each whole signal, in the same kind of memory; or NULL if each has `run_frames`.
   * A clip that its signal is too short for is all zeros. A count of -1 gives NaN instead. */
  const int64_t *signal_frames;
  int64_t run_frames;

  void *tensors;        /* the first clip's; each is [channels] planes in the format's layout */
  int64_t signal_clips; /* tensors from one signal to the next */
  void *workspace;      /* on a GPU, spec_gpu_clipper_count_workspace () for each clip */
} SpecClipSet;

SPEC_INLINE int64_t
spec_clip_set_get_signal_frames (const SpecClipSet *set, uint32_t signal)
{
  return set->signal_frames ? set->signal_frames[signal] : set->run_frames;
}

/* The frames of a clip that are not padding. A signal has a later clip only if that holds a frame
 * which the one before it lacks. */
SPEC_INLINE uint32_t
spec_clip_set_count_real_frames (const SpecClipSet *set, int64_t signal_frames, uint32_t clip)
{
  const int64_t start = (set->first_clip + clip) * set->step;
  const int64_t shared = start > 0 && set->length > set->step ? set->length - set->step : 0;
  return signal_frames > start + shared
      ? (uint32_t) spec_lesser (signal_frames - start, set->length)
      : 0;
}

/* The number of a clip's first frame among `frames`. */
SPEC_INLINE int64_t
spec_clip_set_find_frame (const SpecClipSet *set, uint32_t signal, uint32_t clip)
{
  return signal * set->held_frames + (int64_t) clip * set->step;
}
