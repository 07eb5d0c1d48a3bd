/* Each bin's mean, maximum and percentiles. */
#include <string.h>

#include "gst/view/levels.h"

/* A histogram's classes are 2^shift levels wide: 1/4 dB at the finest. They are as narrow as lets
 * the USUAL_RANGE fit in HISTOGRAM_BYTES. */
#define FINEST_SHIFT 3
#define COARSEST_SHIFT 7
#define USUAL_RANGE (160 * SPEC_LEVELS_PER_DB)
#define HISTOGRAM_BYTES (64 << 20)
#define LEVEL_COUNT (1 << 16)
G_STATIC_ASSERT (SPEC_LEVELS_PER_COHERENCE < USUAL_RANGE);

struct SpecStatistics {
  GpuSpectrogramInfo info;
  gsize cells;
  guint64 frames;

  /* Each has one item for each cell. */
  SpecPowerSum *sums;
  SpecLevel *maxima;
  SpecLevel *minima;
  SpecLevel *levels; /* of the latest frame */
  float *scratch;

  /* classes[k][cell] counts the frames whose level was in class k. A class gets its memory when the
   * first level falls in it. */
  guint32 **classes;
  guint shift;
  guint32 *totals; /* of each cell's classes */
};

static guint
count_classes (const SpecStatistics *self)
{
  return LEVEL_COUNT >> self->shift;
}

SpecStatistics *
spec_statistics_new (const GpuSpectrogramInfo *info)
{
  const gsize cells = spec_values_count_cells (info);
  SpecStatistics *self = g_new (SpecStatistics, 1);
  *self = (SpecStatistics){
      .info = *info,
      .cells = cells,
      .sums = g_new0 (SpecPowerSum, cells),
      .maxima = g_new (SpecLevel, cells),
      .minima = g_new (SpecLevel, cells),
      .levels = g_new (SpecLevel, cells),
      .scratch = g_new (float, cells),
      .shift = FINEST_SHIFT,
  };
  for (gsize i = 0; i < cells; i++) {
    self->maxima[i] = SPEC_LEVEL_NONE;
    self->minima[i] = SPEC_LEVEL_INFINITE;
  }
  while (self->shift < COARSEST_SHIFT &&
      (USUAL_RANGE >> self->shift) * cells * sizeof (guint32) > HISTOGRAM_BYTES)
    self->shift++;
  return self;
}

void
spec_statistics_free (SpecStatistics *self)
{
  for (guint k = 0; self->classes && k < count_classes (self); k++)
    g_free (self->classes[k]);
  g_free (self->classes);
  g_free (self->totals);
  g_free (self->sums);
  g_free (self->maxima);
  g_free (self->minima);
  g_free (self->levels);
  g_free (self->scratch);
  g_free (self);
}

gboolean
spec_statistics_fit (const SpecStatistics *self, const GpuSpectrogramInfo *info)
{
  const GpuSpectrogramInfo *own = &self->info;
  return own->channels == info->channels && own->bins == info->bins && own->axis == info->axis &&
      own->first_frequency == info->first_frequency &&
      own->last_frequency == info->last_frequency && spec_values_are_comparable (own, info);
}

/* Keeps a cell's counts from overflowing, which takes months of a live stream. */
static void
halve_counts (SpecStatistics *self, gsize cell)
{
  self->totals[cell] = 0;
  for (guint k = 0; k < count_classes (self); k++)
    if (self->classes[k])
      self->totals[cell] += self->classes[k][cell] /= 2;
}

static void
count_levels (SpecStatistics *self)
{
  if (!self->classes) {
    self->classes = g_new0 (guint32 *, count_classes (self));
    self->totals = g_new0 (guint32, self->cells);
  }
  for (gsize i = 0; i < self->cells; i++) {
    if (self->levels[i] == SPEC_LEVEL_NONE)
      continue;
    guint32 **counts = &self->classes[(self->levels[i] - G_MININT16) >> self->shift];
    if (!*counts)
      *counts = g_new0 (guint32, self->cells);
    (*counts)[i]++;
    if (++self->totals[i] == G_MAXUINT32)
      halve_counts (self, i);
  }
}

void
spec_statistics_add (SpecStatistics *self, const GpuSpectrogramInfo *info, const guint8 *frame,
    gboolean with_percentiles)
{
  spec_values_add_power (info, frame, 1, self->sums);
  spec_values_find_loudest (info, frame, 1, self->scratch, self->levels);
  const SpecLevel *restrict levels = self->levels;
  SpecLevel *restrict maxima = self->maxima;
  SpecLevel *restrict minima = self->minima;
  for (gsize i = 0; i < self->cells; i++) {
    const SpecLevel known = levels[i] == SPEC_LEVEL_NONE ? SPEC_LEVEL_INFINITE : levels[i];
    maxima[i] = MAX (maxima[i], levels[i]);
    minima[i] = MIN (minima[i], known);
  }
  if (with_percentiles)
    count_levels (self);
  self->frames++;
}

guint64
spec_statistics_count_frames (const SpecStatistics *self)
{
  return self->frames;
}

void
spec_statistics_get_mean (const SpecStatistics *self, SpecLevel *levels)
{
  spec_values_find_means (&self->info, self->sums, levels);
}

void
spec_statistics_get_maximum (const SpecStatistics *self, SpecLevel *levels)
{
  memcpy (levels, self->maxima, self->cells * sizeof *levels);
}

/* The levels of a class are taken to be spread evenly over it. */
void
spec_statistics_get_percentile (const SpecStatistics *self, gdouble percent, SpecLevel *levels)
{
  /* The frames that each cell has still to pass. Once it has its level, they never run out. */
  g_autofree gdouble *remaining = g_new (gdouble, self->cells);
  for (gsize i = 0; i < self->cells; i++) {
    levels[i] = SPEC_LEVEL_NONE;
    remaining[i] = self->totals ? fmax (self->totals[i] * percent / 100, G_MINDOUBLE) : 0;
  }
  for (guint k = 0; self->classes && k < count_classes (self); k++) {
    const guint32 *counts = self->classes[k];
    for (gsize i = 0; counts && i < self->cells; i++) {
      if (G_LIKELY (remaining[i] > counts[i])) {
        remaining[i] -= counts[i];
      } else {
        const gint level =
            G_MININT16 + (gint) ((k + remaining[i] / counts[i]) * (1 << self->shift));
        levels[i] = CLAMP (level, self->minima[i], self->maxima[i]);
        remaining[i] = INFINITY;
      }
    }
  }
}
