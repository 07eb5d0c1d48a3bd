/* The arithmetic of remove-trend. SpecTrendFit explains the terms. */
#pragma once

#include "engine/cpu/tile.h"

/* A window's least-squares line, for every frame of a tile. */
typedef struct {
  Vec mean;
  Vec slope;
} Line;

SPEC_FLAT Line
fit_line (const SpecTrendFit *fit, const Vec *samples, gsize count, gsize step)
{
  CarefulSum sum = {0}, moment = {0};
  for (gsize first = 0; first < count; first += PLAIN_TERMS) {
    /* Running sums weigh the block's last sample once, the one before it twice, and so on. */
    const gsize end = MIN (first + PLAIN_TERMS, count);
    Vec part = {0}, weighed = {0};
    for (gsize i = first; i < end; i++) {
      part += samples[i * step];
      weighed += part;
    }
    add_carefully (&sum, part);
    add_carefully (&moment, part * (fit->first + (float) end * fit->step) - weighed * fit->step);
  }
  return (Line){sum.total / (float) count, moment.total * (float) fit->by_squares};
}

/* So many sums run side by side at every vector width, which keeps their bits the same. */
#define WIDE_SUMS 16

static void
narrow_without_line (
    const SpecTrendFit *fit, const gdouble *samples, gint count, gdouble scale, float *output)
{
  /* Here too, running sums stand in for the products. */
  gdouble parts[WIDE_SUMS] = {0}, weighed[WIDE_SUMS] = {0};
  gint done = 0;
  for (; done + WIDE_SUMS <= count; done += WIDE_SUMS) {
    for (gint i = 0; i < WIDE_SUMS; i++) {
      parts[i] += samples[done + i] - samples[0];
      weighed[i] += parts[i];
    }
  }
  const gdouble first = fit->first, step = fit->step;
  gdouble sum = 0, moment = 0;
  for (gint i = 0; i < WIDE_SUMS; i++) {
    sum += parts[i];
    moment += parts[i] * (first + (done + i) * step) - weighed[i] * (WIDE_SUMS * step);
  }
  for (; done < count; done++) {
    sum += samples[done] - samples[0];
    moment += (samples[done] - samples[0]) * (first + done * step);
  }

  const gdouble slope = moment * fit->by_squares, rise = slope * step;
  const gdouble start = samples[0] + sum * fit->by_count + slope * first;
  for (gint i = 0; i < count; i++)
    output[i] = (float) ((samples[i] - start - rise * i) * scale);
}
