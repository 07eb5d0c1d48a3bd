/* Round values along an axis, with their labels. */
#pragma once

#include "gst/view/axis.h"

#define SPEC_MAX_TICKS 96

typedef struct {
  gdouble position; /* 0 at the axis's low end, 1 at its high end */
  char label[32];   /* empty for a minor tick */
} SpecTick;

typedef struct {
  char name[32];    /* of what the axis measures */
  const char *unit; /* NULL if it has none */
  guint count;
  SpecTick ticks[SPEC_MAX_TICKS];
} SpecTicks;

/* In each, `length` is the axis's length in units of the text's height. Both are for
 * upright axes. */
void spec_ticks_for_frequency (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length);
void spec_ticks_for_levels (SpecTicks *ticks, gdouble low, gdouble high, gdouble length);

/* The characters in the longest label. */
gsize spec_ticks_measure_labels (const SpecTicks *ticks);

/* The rest serves time-ticks.c too. */

/* A tolerance, as a share of a step or an axis, so that rounding cannot lose the end ticks. */
#define SPEC_TICK_SLACK 1e-6

void spec_ticks_start (SpecTicks *ticks, const char *name, const char *unit);

/* The smallest of 1, 2 and 5 times a power of ten that reaches `least`. */
gdouble spec_ticks_round_step (gdouble least);

/* The decimals that tell the multiples of `step` apart. */
gint spec_ticks_count_decimals (gdouble step);

/* Lists the multiples of `step` from `low` to `high`, and returns how many there are. */
guint spec_ticks_list_multiples (
    gdouble values[SPEC_MAX_TICKS], gdouble low, gdouble high, gdouble step);

/* Writes the label with a true minus sign, and with a decimal point whatever the locale. */
void spec_tick_write_number (SpecTick *tick, gdouble value, gint decimals, const char *suffix);
