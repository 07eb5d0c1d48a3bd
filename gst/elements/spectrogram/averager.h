/* Merges the partial jobs of an average that is longer than a batch, in float64. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/plan.h"

typedef struct {
  const SpecPlan *plan;
  gdouble *totals; /* [output_channels][linear_values] */
  guint64 frames;
} SpecAverager;

void spec_averager_init (SpecAverager *self, const SpecPlan *plan);
void spec_averager_clear (SpecAverager *self);

/* `row` is a partial job's output. Returns whether that completes a group. */
gboolean spec_averager_add (SpecAverager *self, const float *row, guint frames);

/* The finished frame of what was added, which must be something. Starts the next group. */
GstMemory *spec_averager_finish (SpecAverager *self);
