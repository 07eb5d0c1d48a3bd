/* The source pad's side: pushes what the stream gives, and keeps track of the flow. Any thread may
 * call these. */
#pragma once

#include "gst/elements/spectrogram/state.h"

/* The stream's callbacks. Their data is the element. */
void spec_output_take_frames (gpointer data, const SpecFrames *frames);
void spec_output_take_error (gpointer data, const GError *error);
gboolean spec_output_take_event (gpointer data, gpointer marker);
void spec_output_note_job (gpointer data, gboolean read_in_place);
void spec_output_note_gpu_failure (gpointer data);

/* Posts an error, and stops the flow until the next flush. */
void spec_output_fail (GstGpuSpectrogram *self, const GError *error);

/* Starts afresh after a flush. */
void spec_output_reset (GstGpuSpectrogram *self);

/* Lets output flow again after downstream has returned EOS. */
void spec_output_lift_eos (GstGpuSpectrogram *self);

GstFlowReturn spec_output_get_flow (GstGpuSpectrogram *self);

/* Whether output is still wanted. An unlinked pad may be linked again at any time. */
gboolean spec_output_is_flowing (GstGpuSpectrogram *self);

/* The flow, for the chain function to return. */
GstFlowReturn spec_output_tell_upstream (GstGpuSpectrogram *self);
