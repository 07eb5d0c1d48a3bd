#include "api/periods.h"

#include <sys/stat.h>

#include "engine/run/row-cutter.h"
#include "io/series.h"

/* The row cutter may be 5 s off a recorder's drifting clock, and makes up for that within 40 s and
 * one row. */
#define MOST_LAG (5 * (gint64) SPEC_SECOND)
#define DRIFT_MARGIN (40 * (gint64) SPEC_SECOND + MOST_LAG)

/* So many take a fraction of a second to analyse. */
#define CHEAP_SAMPLES (1 << 23)

/* A stretch within the part that is analysed. */
typedef struct {
  gint64 first;
  gint64 end;
  gint64 clock;     /* of its first sample */
  gint64 run_first; /* where its run's frames start */
  gint64 run_clock;
  const char *path;
} Stretch;

static gint64
to_time (const SpecPlan *plan, gint64 samples)
{
  return spec_samples_to_time (samples, plan->input.rate);
}

static GArray *
cut_out_part (const SpecSurvey *survey)
{
  GArray *stretches = g_array_new (FALSE, FALSE, sizeof (Stretch));
  Stretch kept = {0};
  for (guint i = 0; i < survey->stretches->len; i++) {
    const SpecStretch *whole = &g_array_index (survey->stretches, SpecStretch, i);
    const SpecReaderPlace *place = &whole->place;
    kept.first = MAX (place->position, survey->first);
    kept.end = MIN (place->position + whole->count, survey->end);
    if (kept.first >= kept.end)
      continue;
    kept.clock = spec_is_clock_utc (place->utc)
        ? place->utc + to_time (survey->plan, kept.first - place->position)
        : to_time (survey->plan, kept.first);
    if (place->starts_run || stretches->len == 0) {
      kept.run_first = kept.first;
      kept.run_clock = kept.clock;
    }
    kept.path = whole->path ? whole->path : survey->location;
    g_array_append_val (stretches, kept);
  }
  return stretches;
}

/* Audio counts for the period in which its row starts. */
static void
share_out (GHashTable *periods, const Stretch *stretch, const SpecPlan *plan, gint64 split_time)
{
  const gint64 interval = (gint64) plan->settings.average_time;
  for (gint64 position = stretch->first; position < stretch->end;) {
    const gint64 clock = stretch->clock + to_time (plan, position - stretch->first);
    const gint64 number = spec_series_find_period (clock - clock % interval, split_time);
    const gint64 next_clock = spec_round_up ((number + 1) * split_time, interval);
    const gint64 next =
        stretch->first + spec_samples_in (next_clock - stretch->clock, plan->input.rate);

    SpecPeriod *period = g_hash_table_lookup (periods, &number);
    if (!period) {
      period = g_new (SpecPeriod, 1);
      *period = (SpecPeriod){number, .first = position};
      g_hash_table_insert (periods, &period->number, period);
    }
    position = period->end = CLAMP (next, position + 1, stretch->end);
  }
}

/* The first that ends after `position`, or else the last. */
static const Stretch *
find_stretch (const GArray *stretches, gint64 position)
{
  const Stretch *low = (const Stretch *) stretches->data;
  for (const Stretch *high = low + stretches->len - 1; low < high;) {
    const Stretch *middle = low + (high - low) / 2;
    if (middle->end > position)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/* Reading starts more than a row early, so that the row cutter has followed the clock's latest
 * steps. Neither end may cut off a piece of a run that is too short for a frame. */
static void
add_margins (SpecPeriod *period, const GArray *stretches, const SpecSurvey *survey)
{
  const SpecPlan *plan = survey->plan;
  const gint64 frames = spec_segment_max_samples (plan, 3);
  const gint64 drift =
      spec_samples_in (DRIFT_MARGIN + (gint64) plan->settings.average_time, plan->input.rate);
  const gint64 first = period->first - 2 * frames - (stretches->len > 1 ? drift : 0);
  period->first = MAX (first - frames, find_stretch (stretches, first)->run_first);

  const gint64 end = period->end + 2 * frames + survey->piece_samples +
      (stretches->len > 1 ? spec_samples_in (MOST_LAG, plan->input.rate) : 0);
  const Stretch *last = find_stretch (stretches, end);
  /* Some formats only estimate their length, so the last period reads all that there is. */
  if (last->end <= end)
    period->end = survey->end;
  else
    period->end = last->first < end ? MIN (end + frames, last->end) : end;
}

/* A run that is entered a multiple of so many samples after its start has the same frames, in the
 * same groups of `frames`. */
static gint64
find_grid (const SpecPlan *plan, gint64 frames)
{
  const SpecFraming *framing = &plan->framing;
  const gint64 multiple = MAX (framing->multiple, 1);
  const gint64 group = framing->hop * frames;
  const gint64 step = group / (gint64) spec_greatest_common_divisor (group, multiple) * multiple;
  const unsigned __int128 positions =
      (unsigned __int128) step * spec_plan_count_repeat_steps (plan, step);
  return (gint64) MIN (positions / framing->up * framing->down, G_MAXINT64);
}

/* An average's last bit depends on where its batches and pieces start, so reading starts where a
 * batch of one pass does. That is given up if it would cost many times the period itself. */
static void
fall_in_step (
    SpecPeriod *period, const GArray *stretches, const SpecSurvey *survey, gint64 split_time)
{
  const SpecPlan *plan = survey->plan;
  gint64 grid = find_grid (plan, survey->batch_frames);
  if (grid > MAX (spec_samples_in (split_time, plan->input.rate), CHEAP_SAMPLES))
    grid = find_grid (plan, 1);
  period->first -= (period->first - find_stretch (stretches, period->first)->run_first) % grid;

  const Stretch *stretch = find_stretch (stretches, period->first);
  const gint64 drift =
      stretch->clock - stretch->run_clock - to_time (plan, stretch->first - stretch->run_first);
  period->lag = drift - spec_row_cutter_round_drift (plan, drift);
  period->first_piece =
      survey->piece_samples - (period->first - stretch->first) % survey->piece_samples;
}

static void
make_digest (SpecPeriod *period, const GArray *stretches)
{
  g_autoptr (GChecksum) sum = g_checksum_new (G_CHECKSUM_SHA1);
  const Stretch *end = (const Stretch *) stretches->data + stretches->len;
  for (const Stretch *stretch = find_stretch (stretches, period->first);
       stretch < end && stretch->first < period->end; stretch++) {
    struct stat file = {0};
    stat (stretch->path, &file);
    const gint64 facts[] = {MAX (stretch->first, period->first), MIN (stretch->end, period->end),
        stretch->clock, stretch->run_first, file.st_size, file.st_mtim.tv_sec,
        file.st_mtim.tv_nsec / 1000};
    g_checksum_update (sum, (const guchar *) facts, sizeof facts);
  }
  g_strlcpy (period->digest, g_checksum_get_string (sum), sizeof period->digest);
}

static gint
compare_numbers (gconstpointer a, gconstpointer b)
{
  const gint64 one = ((const SpecPeriod *) a)->number, other = ((const SpecPeriod *) b)->number;
  return (one > other) - (one < other);
}

GPtrArray *
spec_list_periods (const SpecSurvey *survey, guint64 split_time)
{
  g_autoptr (GArray) stretches = cut_out_part (survey);
  g_autoptr (GHashTable) by_number = g_hash_table_new (g_int64_hash, g_int64_equal);
  for (guint i = 0; i < stretches->len; i++)
    share_out (
        by_number, &g_array_index (stretches, Stretch, i), survey->plan, (gint64) split_time);

  GPtrArray *periods = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GList) sorted = g_list_sort (g_hash_table_get_values (by_number), compare_numbers);
  for (const GList *link = sorted; link; link = link->next) {
    SpecPeriod *period = link->data;
    period->first_number = link->prev ? period->number : G_MININT64;
    period->end_number = link->next ? ((SpecPeriod *) link->next->data)->number : G_MAXINT64;
    add_margins (period, stretches, survey);
    make_digest (period, stretches);
    fall_in_step (period, stretches, survey, (gint64) split_time);
    g_ptr_array_add (periods, period);
  }
  return periods;
}
