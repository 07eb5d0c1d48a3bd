/* Turns spectra into levels, and pools those over time and frequency. Nothing here draws. */
#pragma once

#include <math.h>

#include "gst/lib/gpuspectrogram.h"
#include "gst/view/style.h"

/* A level is a power in steps of 1/32 dB. That holds every finite float, as power or magnitude. */
typedef gint16 SpecLevel;
#define SPEC_LEVELS_PER_DB 32
#define SPEC_LEVEL_NONE G_MININT16 /* no data: below all others, so a maximum ignores it */
#define SPEC_LEVEL_SILENT (G_MININT16 + 1)
#define SPEC_LEVEL_INFINITE G_MAXINT16

/* Coherence is no power, and its levels are even steps from 0 to 1. */
#define SPEC_LEVELS_PER_COHERENCE 4096

#define SPEC_LEVELS_PER_DOUBLING (10 * SPEC_LEVELS_PER_DB * G_LN2 / G_LN10)

/* The nearest level. NaN is no data. */
static inline SpecLevel
spec_level_round (float level)
{
  float bounded = level > SPEC_LEVEL_SILENT ? level : SPEC_LEVEL_SILENT;
  bounded = bounded < SPEC_LEVEL_INFINITE ? bounded : SPEC_LEVEL_INFINITE;
  const gint32 rounded = (gint32) (bounded + copysignf (0.5f, bounded));
  return isnan (level) ? SPEC_LEVEL_NONE : rounded;
}

/* A linear value is what a mean is taken of: a power, or a coherence. */
static inline SpecLevel
spec_level_from_linear (gdouble value, gboolean is_coherence)
{
  return spec_level_round (
      is_coherence ? value * SPEC_LEVELS_PER_COHERENCE : log2 (value) * SPEC_LEVELS_PER_DOUBLING);
}

/* No data gives NaN. */
static inline gdouble
spec_level_to_linear (SpecLevel level, gboolean is_coherence)
{
  if (level <= SPEC_LEVEL_SILENT)
    return level == SPEC_LEVEL_NONE ? NAN : 0;
  if (is_coherence)
    return (gdouble) level / SPEC_LEVELS_PER_COHERENCE;
  return level == SPEC_LEVEL_INFINITE ? INFINITY : exp2 (level / SPEC_LEVELS_PER_DOUBLING);
}

/* The loudest level that is not infinite. */
SpecLevel spec_levels_find_peak (const SpecLevel *levels, gsize count);

/* What an axis shows and labels. */
typedef enum {
  SPEC_MARKS_FREQUENCIES,
  SPEC_MARKS_MILLIDECADES,
  SPEC_MARKS_THIRD_OCTAVES,
  SPEC_MARKS_OCTAVES,
  SPEC_MARKS_ROWS, /* of a user's filterbank; their numbers stand in for Hz */
} SpecMarks;

/* The frequency axis of one channel's panel. */
typedef struct {
  SpecScale scale; /* never auto */
  gboolean slaney; /* which mel scale */
  gdouble low;     /* Hz at the bottom edge */
  gdouble high;    /* Hz at the top edge, above `low` */
  SpecMarks marks;
} SpecPlotAxis;

/* The axis that shows these spectra. One that reaches below 0 Hz is linear, whatever `scale`. */
SpecPlotAxis spec_axis_for_spectra (const GpuSpectrogramInfo *info, SpecScale scale);

/* Widens `axis` to show what `other` shows too, as far as its scale can. */
void spec_axis_include (SpecPlotAxis *axis, const SpecPlotAxis *other);

/* A position is 0 at the bottom edge and 1 at the top. */
gdouble spec_axis_get_position (const SpecPlotAxis *axis, gdouble hz);
gdouble spec_axis_get_frequency (const SpecPlotAxis *axis, gdouble position);

/* Reads the values of spectra, in whatever unit their caps name, as levels and as power.
 * A cell is one bin of one channel, or of one pair of channels. The power of a cross-spectrum is
 * its magnitude, and a coherence stands in for a power. Frames may have any alignment. */

static inline gsize
spec_values_count_cells (const GpuSpectrogramInfo *info)
{
  return (gsize) info->channels * info->bins;
}

/* Whether levels of both have one unit, and their rows are channels or else the same pairs. */
gboolean spec_values_are_comparable (const GpuSpectrogramInfo *a, const GpuSpectrogramInfo *b);

/* Writes each cell's loudest level in `count` frames. `scratch` has a float for each cell. */
void spec_values_find_loudest (const GpuSpectrogramInfo *info, const guint8 *frames, gsize count,
    float *scratch, SpecLevel *levels);

/* One cell's power, added up over the frames in which it is not NaN. */
typedef struct {
  gdouble power;
  gdouble frames;
} SpecPowerSum;

void spec_values_add_power (
    const GpuSpectrogramInfo *info, const guint8 *frames, gsize count, SpecPowerSum *sums);

void spec_values_find_means (
    const GpuSpectrogramInfo *info, const SpecPowerSum *sums, SpecLevel *levels);

/* The unit of the levels, such as "dBFS" or "dB re 1 µPa²/Hz". That of coherence is empty.
 * `reference` may be NULL. */
char *spec_values_dup_unit (const GpuSpectrogramInfo *info, const char *reference);

/* How a column of levels becomes the pixel rows of a panel. */
typedef struct SpecRowMap SpecRowMap;

/* The fractional index of the source's cell at `hz`; whole numbers are the cells' centres. */
typedef gdouble (*SpecLocateFunc) (gconstpointer source, gdouble hz);

/* Maps `cells` levels to `rows`, both from low frequencies to high. A row pools the cells whose
 * centres it holds. One that holds none lies on the line between its neighbours, or on an axis of
 * bands takes the band that it lies in. g_free () frees the map. */
SpecRowMap *spec_row_map_new (const SpecPlotAxis *axis, guint rows, SpecPooling pooling,
    guint cells, SpecLocateFunc locate, gconstpointer source);
/* The same for the bins of one channel of these spectra. */
SpecRowMap *spec_row_map_new_for_bins (
    const SpecPlotAxis *axis, guint rows, SpecPooling pooling, const GpuSpectrogramInfo *info);

void spec_row_map_apply (const SpecRowMap *map, const SpecLevel *cells, SpecLevel *rows);

/* Turns spectra into columns of pixel rows. */
typedef struct SpecColumns SpecColumns;

SpecColumns *spec_columns_new (
    const GpuSpectrogramInfo *info, const SpecPlotAxis *axis, guint rows, SpecPooling pooling);
void spec_columns_free (SpecColumns *columns);

/* Pools `count` frames into [channels][rows]. The result is valid until the next call. */
const SpecLevel *spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count);

/* The pooled level in each pixel row and slot of time, for a fixed number of slots.
 * Slot i starts at origin + i * step. Times are in seconds. */

typedef struct {
  gdouble from;
  gdouble to;
} SpecSpan;

typedef struct {
  SpecPlotAxis axis;
  guint channels;
  guint rows;
  guint capacity; /* it holds the slots from `first` to first + capacity - 1 */
  gint64 first;
  gdouble origin;
  gdouble step;
  SpecPooling pooling;
} SpecHistoryShape;

typedef struct {
  SpecHistoryShape shape;
  gint64 first_painted; /* the lowest slot painted since its reader set this to G_MAXINT64 */
  SpecLevel *levels;    /* a ring: [capacity][channels][rows] */
  SpecLevel *peaks;     /* [capacity]: each slot's loudest finite level */
  gdouble *weights;     /* [capacity]: the seconds of audio behind each slot */

  /* The mean power of the slot that was last added to. Levels are too coarse to collect the
   * thousands of small parts that one slot of a long stream gets. NULL unless pooling is mean. */
  gdouble *open_means; /* [channels][rows] */
  gint open_index;     /* in the ring, or -1 */
} SpecHistory;

/* Starts with what `old` holds, moved to the new shape, or empty where that is NULL. */
SpecHistory *spec_history_new (const SpecHistoryShape *shape, const SpecHistory *old);
void spec_history_free (SpecHistory *history);

gint64 spec_history_find_slot (const SpecHistoryShape *shape, gdouble time);

static inline gdouble
spec_history_get_time (const SpecHistoryShape *shape, gint64 slot)
{
  return shape->origin + slot * shape->step;
}

static inline SpecSpan
spec_history_get_span (const SpecHistoryShape *shape, gint64 first, guint slots)
{
  return (SpecSpan){
      spec_history_get_time (shape, first), spec_history_get_time (shape, first + slots)};
}

/* [channels][rows] of a slot that the history holds. */
const SpecLevel *spec_history_get_column (const SpecHistory *history, gint64 slot);

/* Pools `column` into the first `channels`, in the slot at the middle of `span` and in every slot
 * whose own middle lies in it. Slots that the history does not hold are left out. `weight` is the
 * seconds of audio behind the column. */
void spec_history_paint (
    SpecHistory *history, SpecSpan span, const SpecLevel *column, guint channels, gdouble weight);

/* Forgets the slots before `first`, to hold as many later ones. Never goes back. */
void spec_history_scroll (SpecHistory *history, gint64 first);

/* Merges pairs of slots, to hold twice the time. Needs an even capacity and a `first` of 0. */
void spec_history_double_step (SpecHistory *history);

/* `slot` modulo `size`, never negative. */
static inline guint
spec_ring_index (gint64 slot, guint size)
{
  const gint64 index = slot % (gint64) size;
  return index < 0 ? index + size : index;
}

/* Each bin's mean, maximum and percentiles over any number of frames, in bounded memory. */
typedef struct SpecStatistics SpecStatistics;

/* Percentiles need a histogram for each cell, which is refused for more cells than this. */
#define SPEC_MAX_PERCENTILE_CELLS (1 << 20)

SpecStatistics *spec_statistics_new (const GpuSpectrogramInfo *info);
void spec_statistics_free (SpecStatistics *self);

/* Whether these spectra have the same cells, in the same unit, as those that it was made for. */
gboolean spec_statistics_fit (const SpecStatistics *self, const GpuSpectrogramInfo *info);

/* Adds one frame. It counts towards the percentiles only `with_percentiles`. */
void spec_statistics_add (SpecStatistics *self, const GpuSpectrogramInfo *info, const guint8 *frame,
    gboolean with_percentiles);

guint64 spec_statistics_count_frames (const SpecStatistics *self);

/* Each of these writes [channels][bins]. The mean is that of the power. */
void spec_statistics_get_mean (const SpecStatistics *self, SpecLevel *levels);
void spec_statistics_get_maximum (const SpecStatistics *self, SpecLevel *levels);
/* The level that `percent` of the frames stay below. */
void spec_statistics_get_percentile (
    const SpecStatistics *self, gdouble percent, SpecLevel *levels);
