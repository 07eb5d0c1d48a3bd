/* Test signals, and their encoding in every input format. A signal is a function of the position,
 * so any part of one that lasts days costs nothing to reach. Full scale is 1. */
#pragma once

#include "engine/plan/plan.h"

typedef struct SpecSignal SpecSignal;

/* A plain value: fill one in with a function of your own, or use the makers below. */
struct SpecSignal {
  gdouble (*at) (const SpecSignal *signal, gint64 position, guint channel);
  gint64 length; /* samples a channel */
  gdouble amplitude;
  gdouble cycles; /* a sample */
  guint seed;
  guint channels;
  gconstpointer data;
};

/* Uniform between -amplitude and amplitude; each channel and seed has its own. */
SpecSignal spec_signal_noise (gint64 length, gdouble amplitude, guint seed);

/* A cosine of `cycles` a sample (frequency / rate) in channel 0, twice that in channel 1, ... */
SpecSignal spec_signal_tone (gint64 length, gdouble amplitude, gdouble cycles);

/* Borrows `samples`, which is [length][channels]. */
SpecSignal spec_signal_from_samples (const gdouble *samples, gint64 length, guint channels);

/* What `value` becomes once stored in `format`: rounded, and for integers clipped. */
gdouble spec_signal_quantise (gdouble value, SpecFormat format);

/* Positions [first, first + count) in the input's format, byte order and layout, with planes back
 * to back. S24_32 gets rubbish in its unused byte. The result has exactly `size` bytes (which may
 * be NULL); free it with g_free (). */
guint8 *spec_signal_encode (
    const SpecSignal *signal, const SpecInput *input, gint64 first, gint64 count, gsize *size);

/* The format as caps name it, such as "S24_32BE". */
const char *spec_input_format_name (const SpecInput *input);
