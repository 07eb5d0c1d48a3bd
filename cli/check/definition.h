/* What the self-test expects, computed in float64 straight from the definitions. It shares no code
 * and no table with the engine, so a fault there cannot hide. */
#pragma once

#include <glib.h>

/* Whisper's features, before the steps that need a whole clip. */
#define SPEC_WHISPER_RATE 16000
#define SPEC_WHISPER_HOP 160
#define SPEC_WHISPER_BANDS 80

/* Writes the size / 2 + 1 bins of the power spectrum of `samples`, under a periodic Hann window. */
void spec_define_power (const gdouble *samples, gint size, gdouble *power);

/* Writes the SPEC_WHISPER_BANDS values of one frame of a signal that has `count` samples. */
void spec_define_whisper (const gdouble *signal, gint count, gint frame, gdouble *features);
