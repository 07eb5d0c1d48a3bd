/* Spectrogram caps for the suites that need no audio. */
#pragma once

#include <gst/gst.h>

/* 2 channels of 3 linear bins, a frame each 10 ms. `changes` is fields to set, or NULL. */
GstCaps *spec_test_caps (const char *changes);

/* The same with one field removed, or set to a value of any type, range or sense. */
GstCaps *spec_test_made_up_caps (GRand *random);

/* `floats` numbers that count up from `first`. */
GstBuffer *spec_test_counting_buffer (gsize first, gsize floats, GstClockTime pts);

/* The next error or warning must be there, and hold `words`. */
void spec_test_expect_message (GstBus *bus, GstMessageType type, const char *words);
