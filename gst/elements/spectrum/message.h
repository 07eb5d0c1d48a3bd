/* The bus message of GStreamer's spectrum element. */
#pragma once

#include "gst/elements/spectrum/meter.h"

/* Where one of the reading's arrays is NULL, the message lacks that field. */
GstMessage *spec_spectrum_message_new (GstElement *source, const GstSegment *segment,
    const SpecMeterShape *shape, const SpecReading *reading);
