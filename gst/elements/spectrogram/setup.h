/* Opens the stream for the caps and the properties, and opens it again when they change. */
#pragma once

#include "gst/elements/spectrogram/state.h"

/* Brings the stream into line with the caps and the properties. Returns whether it is open. If it
 * is not, there are no caps yet, or an error was posted, or a flush is under way. */
gboolean spec_setup_update_locked (GstGpuSpectrogram *self);

/* Stores the caps, and then updates the stream as above. Returns FALSE if they cannot be read. */
gboolean spec_setup_set_caps_locked (GstGpuSpectrogram *self, GstCaps *caps);

/* Whether the stream is open and nothing has changed since the last update. */
gboolean spec_setup_is_current_locked (GstGpuSpectrogram *self);

/* Closes the stream and forgets the caps. */
void spec_setup_reset_locked (GstGpuSpectrogram *self);
