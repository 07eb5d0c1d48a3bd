/* Input buffers: where they lie in time, and whether they continue the run. */
#pragma once

#include "gst/elements/spectrogram/state.h"

/* Takes the buffer. */
GstFlowReturn spec_buffers_chain (GstGpuSpectrogram *self, GstBuffer *buffer);

/* After a flush the sinks preroll again, so the next frame counts as a first one. */
void spec_buffers_reset_locked (GstGpuSpectrogram *self);
