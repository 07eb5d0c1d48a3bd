/* Tries every order of radices with every size of block, and keeps what a model of the kernel's
 * time likes best, unless the tuning table knows better. The choice depends on the settings alone,
 * so the results' bits do too. */
#include "cuda/kernel-table.h"

#include <math.h>

#include "cuda/kernels/tuning.h"
#include "engine/base/arithmetic.h"

#define WARP 32
#define REGISTERS 65536 /* of a multiprocessor */

/* Frames with more points may fill a block of the most threads, and take a pass more than they
 * need. */
#define MOST_POINTS_OF_SMALL_BLOCKS 4000
#define MOST_POINTS_OF_FEWEST_PASSES 8192

#define RADIX(value) value,
static const guint first_radices[] = {SPEC_FIRST_RADICES (RADIX)};
static const guint middle_radices[] = {SPEC_MIDDLE_RADICES (RADIX)};
static const guint last_radices[] = {SPEC_LAST_RADICES (RADIX)};

#define MEASURED_PLAN(size, first, middle, last, threads, frames)                                  \
  {(size) / 2, first, last, threads, frames, (middle) > 1, .middles[0].radix = (middle)},
static const SpecPlannedShape measured_plans[] = {SPEC_MEASURED_PLANS (MEASURED_PLAN)};

typedef struct {
  gboolean has_rows;
  gboolean has_sums;
  SpecPlannedShape trial;
  SpecPlannedShape best;
  gdouble least_cost;
} Search;

gboolean
spec_planner_takes (guint fft_size, gboolean is_iq)
{
  const guint points = is_iq ? fft_size : fft_size / 2;
  if (fft_size % 2 || fft_size < SPEC_PLANNED_LEAST_SIZE || points > SPEC_PLANNED_MOST_POINTS)
    return FALSE;
  for (guint factor = 2; factor <= 7; factor++)
    while (fft_size % factor == 0)
      fft_size /= factor;
  return fft_size == 1;
}

/* Threads that idle in a busy warp cost in full, and those of idle warps less. */
static gdouble
cost_of_step (guint tasks, guint threads, gdouble each)
{
  return each * (0.7 * spec_round_up (tasks, WARP) + 0.3 * spec_round_up (tasks, threads));
}

/* Odd radices take more arithmetic for each point. */
static gdouble
cost_of_points (guint radix, gdouble each)
{
  return radix * (each + radix % 2);
}

/* In instructions a point, fitted to the times of 3,000 shapes on an H100, mostly to within 5%.
 * Each pass has a cost for a butterfly and one for each of its points, and short runs of loads and
 * stores cost extra. So does a multiprocessor that holds few blocks or threads, that runs much code
 * for many blocks at once, or that has little of its shared memory left for the L1 cache. */
static gdouble
estimate_cost (const Search *search, guint bytes)
{
  const SpecPlannedShape *shape = &search->trial;
  const guint points = shape->frames * shape->points, threads = shape->threads;
  const guint pairs = shape->points / shape->last / 2 + 1;
  const gdouble loading = 8. * shape->first / shape->points;
  const gdouble storing = search->has_rows ? 0 : 56. / pairs;
  gdouble cost = 147. * threads +
      cost_of_step (
          points / shape->first, threads, 104 + cost_of_points (shape->first, 22 + loading)) +
      cost_of_step (
          shape->frames * pairs, threads, 68 + 2 * cost_of_points (shape->last, 26 + storing));
  guint radices = shape->first + shape->last;
  for (guint i = 0; i < shape->middle_count; i++) {
    const guint radix = shape->middles[i].radix;
    cost += cost_of_step (points / radix, threads, cost_of_points (radix, 14.6));
    radices += radix;
  }

  const guint blocks =
      MIN (REGISTERS / SPEC_PLANNED_REGISTERS / threads, SPEC_MOST_SHARED_BYTES / bytes);
  const gdouble fullness = (gdouble) blocks * bytes / SPEC_MOST_SHARED_BYTES;
  return cost / points * (1 + 0.41 / blocks + 0.00027 * blocks * radices) /
      pow (blocks * threads, 0.36) * (1 + 0.08 * pow (fullness, 6));
}

/* This includes the most padding that a layout may add, and a filterbank's partial sums. */
static guint
count_most_bytes (const Search *search)
{
  const SpecPlannedShape *trial = &search->trial;
  guint floats = SPEC_NOTE_FLOATS + 2 * (trial->points + trial->first + 16);
  floats += search->has_rows ? trial->points + 4 + 2 * trial->threads / trial->frames : 0;
  floats += search->has_sums ? 2 * trial->points / trial->first : 0;
  return sizeof (float) * trial->frames * floats;
}

static void
try_blocks (Search *search)
{
  SpecPlannedShape *trial = &search->trial;
  /* Points a thread: more would leave too little of the shared memory to the L1 cache. */
  const guint most_held = search->has_rows ? 34 : 56;
  const guint most_threads =
      SPEC_PLANNED_MOST_THREADS / (trial->points > MOST_POINTS_OF_SMALL_BLOCKS ? 1 : 2);
  for (trial->threads = WARP; trial->threads <= most_threads; trial->threads += WARP) {
    /* A frame that no small block holds goes to any from this size on. */
    const guint least_frames = trial->threads >= 6 * WARP;
    const guint most_frames =
        CLAMP (trial->threads * most_held / trial->points, least_frames, trial->threads);
    for (trial->frames = most_frames / 3 + 1; trial->frames <= most_frames; trial->frames++) {
      const guint bytes = count_most_bytes (search);
      if (bytes > (trial->frames > 1 ? SPEC_LEAST_SHARED_BYTES : SPEC_MOST_SHARED_BYTES))
        break;
      const gdouble cost = estimate_cost (search, bytes);
      if (cost < search->least_cost) {
        search->least_cost = cost;
        search->best = *trial;
      }
    }
  }
}

/* Tries each way for up to `passes` more middle passes and the last one to take `rest` points. */
static void
try_later_passes (Search *search, guint rest, guint passes)
{
  SpecPlannedShape *trial = &search->trial;
  for (guint i = 0; i < G_N_ELEMENTS (last_radices); i++) {
    trial->last = last_radices[i];
    if (trial->last == rest)
      try_blocks (search);
  }
  for (guint i = 0; i < G_N_ELEMENTS (middle_radices) && passes > 0; i++) {
    if (rest % middle_radices[i] == 0) {
      trial->middles[trial->middle_count++].radix = middle_radices[i];
      try_later_passes (search, rest / middle_radices[i], passes - 1);
      trial->middle_count--;
    }
  }
}

SpecPlannedShape
spec_planner_choose (guint points, gboolean has_rows, gboolean has_sums)
{
  for (guint i = 0; i < G_N_ELEMENTS (measured_plans) && !has_rows; i++)
    if (measured_plans[i].points == points)
      return measured_plans[i];

  Search search = {has_rows, has_sums, .trial.points = points, .least_cost = G_MAXDOUBLE};
  for (guint passes = points > MOST_POINTS_OF_FEWEST_PASSES ? 2 : 1;
       passes <= SPEC_MOST_MIDDLE_PASSES && !search.best.points; passes++) {
    for (guint i = 0; i < G_N_ELEMENTS (first_radices); i++) {
      search.trial.first = first_radices[i];
      if (points % first_radices[i] == 0)
        try_later_passes (&search, points / first_radices[i], passes);
    }
  }
  return search.best;
}
