/* Keeps the latest window's worth of audio as floats, and gives it out with the window applied.
 * The engine then only transforms, so the stock element's window and any number of channels work.
 */
#pragma once

#include <gst/audio/audio.h>

typedef struct SpecWindows SpecWindows;

/* With `mixes`, there is one channel: the mean of the input's. It starts as silence. */
SpecWindows *spec_windows_new (const GstAudioInfo *audio, gboolean mixes, guint size);
void spec_windows_free (SpecWindows *self);

/* Takes interleaved samples at any alignment. */
void spec_windows_add (SpecWindows *self, const guint8 *samples, gsize count);

/* Writes [channels][size], scaled so that the transform's power is |X|² / size². */
void spec_windows_get (const SpecWindows *self, float *windowed);

/* Writes the same for one whole window of interleaved samples, and keeps nothing of them. */
void spec_windows_convert (const SpecWindows *self, const guint8 *samples, float *windowed);
