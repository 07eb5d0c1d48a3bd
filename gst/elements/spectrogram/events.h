/* Serialized events: which of them end a run, and what goes downstream in their place. */
#pragma once

#include "gst/elements/spectrogram/state.h"

/* Takes the event. */
gboolean spec_events_take (GstGpuSpectrogram *self, GstEvent *event);

/* Waits until every frame that is ready has gone downstream. Returns FALSE when flushing. */
gboolean spec_events_drain (GstGpuSpectrogram *self);
