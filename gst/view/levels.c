#include "gst/view/levels.h"

#include <math.h>

/* All in dB. */
#define MIN_RANGE 40
#define MAX_RANGE 90
#define STILL_STEP 5
#define MOVING_STEP 10
#define MOVING_TOLERANCE 10
#define LIMIT 1024 /* of a SpecLevel */

/* The noise floor is the level that this share of the picture stays below. */
#define FLOOR_SHARE 0.05
#define FLOOR_SAMPLES 8192

static SpecLevel
find_peak (const SpecHistory *history)
{
  SpecLevel peak = SPEC_LEVEL_NONE;
  for (guint i = 0; i < history->shape.capacity; i++)
    peak = MAX (peak, history->peaks[i]);
  return peak;
}

/* Digital silence is left out: a muted stretch says nothing about the rest. */
static gdouble
find_floor (const SpecHistory *history)
{
  const SpecHistoryShape *shape = &history->shape;
  const guint64 size = (guint64) shape->capacity * shape->channels * shape->rows;
  guint histogram[2 * LIMIT] = {0};
  guint total = 0;
  for (guint32 i = 0; i < FLOOR_SAMPLES; i++) {
    /* Steps of the golden ratio cover rows and slots evenly, whatever their numbers. */
    const guint32 place = i * 0x9e3779b9u;
    const SpecLevel level = history->levels[place * size >> 32];
    if (level > SPEC_LEVEL_SILENT) {
      histogram[(level - G_MININT16) / SPEC_LEVELS_PER_DB]++;
      total++;
    }
  }

  guint below = 0;
  for (gint db = -LIMIT; db < LIMIT; db++)
    if ((below += histogram[db + LIMIT]) > total * FLOOR_SHARE)
      return db;
  return -LIMIT;
}

static SpecRange
choose (const SpecHistory *history, const SpecStyle *style, gdouble step)
{
  SpecRange range = {style->min_level, style->max_level};
  const SpecLevel peak = find_peak (history);
  if (isinf (style->max_level))
    range.high = peak > SPEC_LEVEL_SILENT ? step * ceil (peak / (step * SPEC_LEVELS_PER_DB)) : 0;
  if (isinf (style->min_level))
    range.low = fmax (step * floor (find_floor (history) / step), range.high - MAX_RANGE);

  if (isinf (style->max_level))
    range.high = fmax (range.high, range.low + (isinf (style->min_level) ? MIN_RANGE : step));
  else if (isinf (style->min_level))
    range.low = fmin (range.low, range.high - MIN_RANGE);
  return range;
}

SpecRange
spec_levels_choose (const SpecHistory *history, const SpecStyle *style)
{
  return choose (history, style, STILL_STEP);
}

SpecRange
spec_levels_follow (const SpecHistory *history, const SpecStyle *style, const SpecRange *shown)
{
  const SpecRange wanted = choose (history, style, MOVING_STEP);
  if (!shown || fabs (wanted.low - shown->low) > MOVING_TOLERANCE ||
      wanted.high < shown->high - MOVING_TOLERANCE)
    return wanted;
  const gboolean clips =
      isinf (style->max_level) && find_peak (history) > shown->high * SPEC_LEVELS_PER_DB;
  return clips ? wanted : *shown;
}
