/* Pools levels into slots of time. */
#include "gst/view/levels.h"

/* A tolerance, in seconds, so that rounding timestamps to 1 ns leaves no hole between frames. */
#define TIME_SLACK 2e-9
/* Slot numbers stay far enough below G_MAXINT64 that their sums cannot overflow. */
#define MAX_SLOT 1e18

static gsize
get_column_size (const SpecHistory *history)
{
  return (gsize) history->shape.channels * history->shape.rows;
}

static SpecLevel *
get_column (const SpecHistory *history, guint index)
{
  return history->levels + index * get_column_size (history);
}

const SpecLevel *
spec_history_get_column (const SpecHistory *history, gint64 slot)
{
  return get_column (history, spec_ring_index (slot, history->shape.capacity));
}

static void
clear_column (SpecHistory *history, guint index)
{
  SpecLevel *column = get_column (history, index);
  const gsize size = get_column_size (history);
  for (gsize i = 0; i < size; i++)
    column[i] = SPEC_LEVEL_NONE;
  history->peaks[index] = SPEC_LEVEL_NONE;
  history->weights[index] = 0;
  if (history->open_index == (gint) index)
    history->open_index = -1;
}

static inline SpecLevel
raise_peak (SpecLevel peak, SpecLevel level)
{
  const SpecLevel finite = level == SPEC_LEVEL_INFINITE ? SPEC_LEVEL_NONE : level;
  return MAX (peak, finite);
}

SpecLevel
spec_levels_find_peak (const SpecLevel *levels, gsize count)
{
  SpecLevel peak = SPEC_LEVEL_NONE;
  for (gsize i = 0; i < count; i++)
    peak = raise_peak (peak, levels[i]);
  return peak;
}

static void
raise_column (SpecHistory *history, guint index, const SpecLevel *restrict levels, gsize count)
{
  SpecLevel *restrict column = get_column (history, index);
  SpecLevel peak = history->peaks[index];
  for (gsize i = 0; i < count; i++) {
    column[i] = MAX (column[i], levels[i]);
    peak = raise_peak (peak, levels[i]);
  }
  history->peaks[index] = peak;
}

/* `share` is the part of the slot's whole weight that `levels` have. */
static void
blend_column (
    SpecHistory *history, guint index, const SpecLevel *levels, gsize count, gdouble share)
{
  SpecLevel *column = get_column (history, index);
  gdouble *means = history->open_means;
  const gboolean is_coherence = history->shape.pooling == SPEC_POOLING_MEAN_COHERENCE;
  if (history->open_index != (gint) index)
    for (gsize i = 0; i < get_column_size (history); i++)
      means[i] = spec_level_to_linear (column[i], is_coherence);
  history->open_index = index;

  for (gsize i = 0; i < count; i++) {
    if (levels[i] != SPEC_LEVEL_NONE) {
      const gdouble power = spec_level_to_linear (levels[i], is_coherence);
      means[i] = isnan (means[i]) ? power : means[i] * (1 - share) + power * share;
      column[i] = spec_level_from_linear (means[i], is_coherence);
    }
  }
  history->peaks[index] = spec_levels_find_peak (column, get_column_size (history));
}

static void
pool_column (
    SpecHistory *history, guint index, const SpecLevel *levels, gsize count, gdouble weight)
{
  const gdouble held = history->weights[index];
  if (weight <= 0)
    return;
  if (history->shape.pooling != SPEC_POOLING_MAX && held > 0)
    blend_column (history, index, levels, count, weight / (held + weight));
  else
    raise_column (history, index, levels, count);
  history->weights[index] += weight;
}

gint64
spec_history_find_slot (const SpecHistoryShape *shape, gdouble time)
{
  const gdouble slot = floor ((time - shape->origin) / shape->step);
  return CLAMP (slot, -MAX_SLOT, MAX_SLOT);
}

void
spec_history_paint (
    SpecHistory *history, SpecSpan span, const SpecLevel *column, guint channels, gdouble weight)
{
  const SpecHistoryShape *shape = &history->shape;
  const gint64 middle = spec_history_find_slot (shape, (span.from + span.to) / 2);
  gint64 first = spec_history_find_slot (shape, span.from - TIME_SLACK + shape->step / 2);
  gint64 last = spec_history_find_slot (shape, span.to - shape->step / 2);
  first = MIN (first, middle);
  last = MAX (last, middle);
  const gdouble weight_per_slot = weight / (last - first + 1);
  first = MAX (first, shape->first);
  last = MIN (last, shape->first + shape->capacity - 1);

  for (gint64 slot = first; slot <= last; slot++)
    pool_column (history, spec_ring_index (slot, shape->capacity), column,
        (gsize) channels * shape->rows, weight_per_slot);
  if (first <= last)
    history->first_painted = MIN (history->first_painted, first);
}

void
spec_history_scroll (SpecHistory *history, gint64 first)
{
  SpecHistoryShape *shape = &history->shape;
  const gint64 end = MIN (first, shape->first + shape->capacity);
  for (gint64 slot = shape->first; slot < end; slot++)
    clear_column (history, spec_ring_index (slot, shape->capacity));
  shape->first = MAX (shape->first, first);
}

void
spec_history_double_step (SpecHistory *history)
{
  const guint capacity = history->shape.capacity;
  const gsize size = get_column_size (history);
  for (guint index = 1; index < capacity; index++) {
    pool_column (history, index / 2, get_column (history, index), size, history->weights[index]);
    clear_column (history, index);
  }
  history->shape.step *= 2;
}

static gdouble
locate_row (gconstpointer source, gdouble hz)
{
  const SpecHistoryShape *shape = source;
  return spec_axis_get_position (&shape->axis, hz) * shape->rows - 0.5;
}

static void
copy_from_old (SpecHistory *history, const SpecHistory *old)
{
  const SpecHistoryShape *to = &history->shape;
  const SpecHistoryShape *from = &old->shape;
  const guint channels = MIN (to->channels, from->channels);
  SpecRowMap *map =
      spec_row_map_new (&to->axis, to->rows, to->pooling, from->rows, locate_row, from);
  SpecLevel *column = g_new (SpecLevel, get_column_size (history));
  const SpecSpan whole = spec_history_get_span (to, to->first, to->capacity);

  for (gint64 slot = from->first; slot < from->first + from->capacity; slot++) {
    /* A slot that hangs over an end of the new history still counts, with the part that is in it.
     */
    const SpecSpan span = {fmax (spec_history_get_time (from, slot), whole.from),
        fmin (spec_history_get_time (from, slot + 1), whole.to)};
    if (span.to <= span.from)
      continue;
    const SpecLevel *levels = spec_history_get_column (old, slot);
    for (guint c = 0; c < channels; c++)
      spec_row_map_apply (map, levels + c * from->rows, column + c * to->rows);
    spec_history_paint (
        history, span, column, channels, old->weights[spec_ring_index (slot, from->capacity)]);
  }
  g_free (column);
  g_free (map);
}

SpecHistory *
spec_history_new (const SpecHistoryShape *shape, const SpecHistory *old)
{
  SpecHistory *history = g_new (SpecHistory, 1);
  history->shape = *shape;
  history->first_painted = shape->first;
  history->levels = g_new (SpecLevel, get_column_size (history) * shape->capacity);
  history->peaks = g_new (SpecLevel, shape->capacity);
  history->weights = g_new (gdouble, shape->capacity);
  history->open_means =
      shape->pooling != SPEC_POOLING_MAX ? g_new (gdouble, get_column_size (history)) : NULL;
  history->open_index = -1;
  for (guint index = 0; index < shape->capacity; index++)
    clear_column (history, index);
  if (old)
    copy_from_old (history, old);
  return history;
}

void
spec_history_free (SpecHistory *history)
{
  g_free (history->levels);
  g_free (history->peaks);
  g_free (history->weights);
  g_free (history->open_means);
  g_free (history);
}
