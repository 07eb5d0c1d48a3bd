/* Round values along an axis, with their labels. */
#pragma once

#include "gst/view/axis.h"

#define SPEC_MAX_TICKS 96

typedef struct {
  gdouble position; /* 0 at the axis's low end, 1 at its high end */
  char label[32];   /* empty for a minor tick */
} SpecTick;

typedef struct {
  const char *unit;
  guint count;
  SpecTick ticks[SPEC_MAX_TICKS];
} SpecTicks;

/* In each, `length` is the axis's length in units of the text's height. */
void spec_ticks_for_frequency (SpecTicks *ticks, const SpecAxis *axis, gdouble length);
void spec_ticks_for_time (SpecTicks *ticks, gdouble from, gdouble to, gdouble length);
void spec_ticks_for_levels (SpecTicks *ticks, gdouble low, gdouble high, gdouble length);
