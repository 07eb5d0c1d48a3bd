/* The source of `gpuspectrogram live`. */
#pragma once

#include <gst/gst.h>

/* `description` is as for gst-launch-1.0, and `device` as for cli/devices.h. With neither, or with
 * "", it is the default microphone. */
GstElement *spec_microphone_new (const char *description, const char *device, GError **error);

/* Opens the sound card, if the source has one, and asks for its own rate and channels, as far as
 * the description and `analysis` leave those open. Left alone, it would give 44.1 kHz stereo. */
void spec_microphone_choose_format (GstElement *microphone, GstElement *analysis);
