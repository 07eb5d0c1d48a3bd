/* Chooses the ends of the colour bar, or of the level axis. */
#include "gst/view/scene.h"

/* All in dB. */
#define MIN_RANGE 40
#define MAX_COLOR_RANGE 90
#define MAX_TRACE_RANGE 120
#define STILL_STEP 5
#define MOVING_STEP 10
#define MOVING_TOLERANCE 10
#define LIMIT 1024 /* of a SpecLevel */

/* The noise floor is the level that this share of the picture stays below. */
#define FLOOR_SHARE 0.05
/* This share of the points of a spectrum's lines may fall below the plot. */
#define TRACE_FLOOR_SHARE 0.005
/* A band of frequencies that stays this many dB below the picture's median was emptied by a codec
 * or a resampler. Taking it for the floor would wash out the rest. */
#define EMPTY_BAND_DEPTH 20
#define BANDS 32
#define SAMPLES_PER_BAND 256

/* Counts of levels, in whole dB from -LIMIT up. */
typedef struct {
  guint counts[2 * LIMIT];
  guint total;
} Histogram;

/* Digital silence is left out: a muted stretch says nothing about the rest. */
static void
count_levels (Histogram *histogram, const SpecLevel *levels, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    if (levels[i] > SPEC_LEVEL_SILENT) {
      histogram->counts[(levels[i] - G_MININT16) / SPEC_LEVELS_PER_DB]++;
      histogram->total++;
    }
  }
}

static gint
find_quantile (const Histogram *histogram, gdouble share)
{
  guint below = 0;
  for (gint db = -LIMIT; db < LIMIT; db++)
    if ((below += histogram->counts[db + LIMIT]) > histogram->total * share)
      return db;
  return -LIMIT;
}

/* Returns the loudest of the samples. */
static SpecLevel
sample_band (const SpecHistory *history, guint band, SpecLevel samples[SAMPLES_PER_BAND])
{
  const SpecHistoryShape *shape = &history->shape;
  const guint64 panels = (guint64) shape->capacity * shape->channels;
  SpecLevel loudest = SPEC_LEVEL_NONE;
  for (guint i = 0; i < SAMPLES_PER_BAND; i++) {
    const guint number = band * SAMPLES_PER_BAND + i;
    const guint row = number * shape->rows / (BANDS * SAMPLES_PER_BAND);
    /* Steps of the golden ratio cover slots and channels evenly, whatever their numbers. */
    const guint32 place = number * 0x9e3779b9u;
    samples[i] = history->levels[(place * panels >> 32) * shape->rows + row];
    loudest = MAX (loudest, samples[i]);
  }
  return loudest;
}

static gdouble
find_floor (const SpecHistory *history)
{
  SpecLevel samples[BANDS][SAMPLES_PER_BAND];
  SpecLevel loudest[BANDS];
  Histogram all = {0};
  for (guint band = 0; band < BANDS; band++) {
    loudest[band] = sample_band (history, band, samples[band]);
    count_levels (&all, samples[band], SAMPLES_PER_BAND);
  }

  const gint empty_below = (find_quantile (&all, 0.5) - EMPTY_BAND_DEPTH) * SPEC_LEVELS_PER_DB;
  Histogram used = {0};
  for (guint band = 0; band < BANDS; band++)
    if (loudest[band] >= empty_below)
      count_levels (&used, samples[band], SAMPLES_PER_BAND);
  return find_quantile (&used, FLOOR_SHARE);
}

/* The levels that a picture has to show. */
typedef struct {
  SpecLevel peak;
  gdouble floor;  /* in dB */
  gdouble widest; /* the most dB that can be told apart */
} Survey;

static SpecRange
choose (Survey survey, const SpecScene *scene, const SpecRange *shown)
{
  const gdouble step = scene->still ? STILL_STEP : MOVING_STEP;
  const SpecStyle *style = &scene->style;
  SpecRange range = {style->min_level, style->max_level};
  if (scene->output == SPEC_OUTPUT_COHERENCE)
    return (SpecRange){fmax (range.low, 0), fmin (range.high, 1)};
  const SpecLevel peak = survey.peak;
  if (isinf (style->max_level))
    range.high = peak > SPEC_LEVEL_SILENT ? step * ceil (peak / (step * SPEC_LEVELS_PER_DB)) : 0;
  if (isinf (style->min_level))
    range.low = fmax (step * floor (survey.floor / step), range.high - survey.widest);

  /* A narrow range grows upwards, which keeps noise dark, but not past full scale. */
  const gdouble ceiling = scene->is_full_scale ? 0 : INFINITY;
  if (isinf (style->max_level))
    range.high = fmax (range.high,
        isinf (style->min_level) ? fmin (range.low + MIN_RANGE, ceiling) : range.low + step);
  if (isinf (style->min_level))
    range.low = fmin (range.low, range.high - MIN_RANGE);

  if (scene->still || !shown || fabs (range.low - shown->low) > MOVING_TOLERANCE ||
      range.high < shown->high - MOVING_TOLERANCE)
    return range;
  const gboolean clips = isinf (style->max_level) && peak > shown->high * SPEC_LEVELS_PER_DB;
  return clips ? range : *shown;
}

SpecRange
spec_range_for_history (const SpecHistory *history, const SpecScene *scene, const SpecRange *shown)
{
  const SpecLevel peak = spec_levels_find_peak (history->peaks, history->shape.capacity);
  return choose ((Survey){peak, find_floor (history), MAX_COLOR_RANGE}, scene, shown);
}

SpecRange
spec_range_for_traces (
    const SpecLevel *levels, gsize count, const SpecScene *scene, const SpecRange *shown)
{
  Histogram all = {0};
  count_levels (&all, levels, count);
  SpecLevel peak = spec_levels_find_peak (levels, count);
  /* One more dB keeps the highest line off the frame. */
  if (peak > SPEC_LEVEL_SILENT)
    peak = MIN (peak + SPEC_LEVELS_PER_DB, SPEC_LEVEL_INFINITE);
  return choose (
      (Survey){peak, find_quantile (&all, TRACE_FLOOR_SHARE), MAX_TRACE_RANGE}, scene, shown);
}
