/* Merges the partial jobs of an average that is longer than a batch, in float64. */
#pragma once

#include "engine/plan/plan.h"

typedef struct {
  const SpecPlan *plan;
  gdouble *totals; /* one frame of the average stage */
  guint64 frames;  /* of the group so far */
} SpecAverager;

void spec_averager_init (SpecAverager *self, const SpecPlan *plan);
void spec_averager_clear (SpecAverager *self);

/* `frame` is the output of a partial job of `frames` frames. Returns whether that completes a
 * group. */
gboolean spec_averager_add (SpecAverager *self, const float *frame, guint frames);

/* Writes the group's frame of the plan's output, and starts the next group. Something must have
 * been added. */
void spec_averager_finish (SpecAverager *self, float *output);

void spec_averager_drop_group (SpecAverager *self);
