/* Notices channels that cancel when they are mixed, as when one microphone is wired the wrong way
 * round. It looks at a few samples of each buffer. */
#pragma once

#include <glib.h>

#include "engine/plan/samples.h"

/* Start from all zeros. */
typedef struct {
  gdouble channels_energy;
  gdouble sum_energy;
} SpecCancellation;

/* `samples` are interleaved, in this machine's byte order. `count` counts each channel once. */
void spec_cancellation_add (
    SpecCancellation *self, const guint8 *samples, gsize count, guint channels, SpecFormat format);

/* Returns a static warning for the user, or NULL if the mix keeps the sound. */
const char *spec_cancellation_get_warning (const SpecCancellation *self);
