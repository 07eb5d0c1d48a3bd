/* Finds clipped samples, and keeps their places until it is known which row they count for.
 *
 * A value is clipped if its magnitude is at least the largest positive value of its format. For
 * 32-bit integers and floats, that of 24 bits takes its place, since no converter has more. A wider
 * format may also hold samples of 16 or 20 bits, so their largest values count too.
 *
 * A float beyond full scale was not clipped there. It is in volts or the like, whose limit is not
 * known, so its row has no count. */
#pragma once

#include "engine/plan/rows.h"
#include "engine/run/framer.h"

/* Starts from all zeros. One thread may add while another takes. Positions count samples from any
 * start, and never go back. */
typedef struct {
  GMutex lock;
  GQueue blocks; /* only those with a clipped value, in order */
} SpecClipping;

/* The chunk lies on the host, and starts at position `first`. */
void spec_clipping_add (
    SpecClipping *self, const SpecInput *input, const SpecChunk *chunk, gint64 first);

/* FALSE if it is sure that no clipped sample before `end` is kept. */
gboolean spec_clipping_may_have (SpecClipping *self, gint64 end);

/* Forgets the samples before `end`, and adds each channel's clipped ones to `counts`, unless that
 * is NULL. */
void spec_clipping_take (SpecClipping *self, gint64 end, guint64 *counts);

void spec_clipping_clear (SpecClipping *self);
