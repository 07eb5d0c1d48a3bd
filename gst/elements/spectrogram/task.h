/* The source pad's task, which is the stream's consumer, and the flushes that stop and start it. */
#pragma once

#include "gst/elements/spectrogram/state.h"

/* Starts or stops the task, as the source pad is activated or deactivated. */
gboolean spec_task_set_active (GstGpuSpectrogram *self, gboolean active);

/* Takes the flush-stop event, drops all that is pending, and starts the task again. */
gboolean spec_task_stop_flushing (GstGpuSpectrogram *self, GstEvent *event);

/* Drops all that is pending, and the memory and the caps too. No thread may be streaming. */
void spec_task_reset (GstGpuSpectrogram *self);

/* Call this before each change of state. */
void spec_task_set_playing (GstGpuSpectrogram *self, gboolean playing);
