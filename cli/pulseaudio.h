/* Asks a PulseAudio or PipeWire server for a device's own format. GStreamer cannot tell it, since
 * the server offers to convert to any. */
#pragma once

#include <gst/audio/audio.h>

#define SPEC_PULSE_MOST_CHANNELS 32

typedef struct {
  gint rate; /* 0 if the server has no such device */
  gint channels;
  /* In the device's order. A channel that has no place in a room is at ..._POSITION_NONE. */
  GstAudioChannelPosition positions[SPEC_PULSE_MOST_CHANNELS];
} SpecPulseFormat;

/* For the device that this pulsesrc will record. */
SpecPulseFormat spec_pulse_ask_format (GstElement *pulsesrc);
