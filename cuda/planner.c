/* Tries every order of radices with every size of block, and keeps what a model of the kernel's
 * time likes best, unless the tuning table knows better. The choice depends on the settings alone,
 * so the results' bits do too. */
#include "cuda/kernel-table.h"

#include <math.h>

#include "cuda/kernels/tuning.h"
#include "engine/base/arithmetic.h"

#define WARP 32
#define REGISTERS 65536 /* of a multiprocessor */

#define RADIX(value) value,
static const guint first_radices[] = {SPEC_FIRST_RADICES (RADIX)};
static const guint middle_radices[] = {1, SPEC_MIDDLE_RADICES (RADIX)};
static const guint last_radices[] = {SPEC_LAST_RADICES (RADIX)};

#define MEASURED_PLAN(size, first, middle, last, threads, frames)                                  \
  {first, middle, last, threads, frames, .points = (size) / 2},
static const SpecPlannedShape measured_plans[] = {SPEC_MEASURED_PLANS (MEASURED_PLAN)};

typedef struct {
  gboolean has_rows;
  SpecPlannedShape trial;
  SpecPlannedShape best;
  gdouble least_cost;
} Search;

gboolean
spec_planner_takes (guint fft_size)
{
  if (fft_size % 2 || fft_size < SPEC_PLANNED_LEAST_SIZE || fft_size > SPEC_PLANNED_MOST_SIZE)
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
  return radix * (each + (radix % 2 ? 2 : 0));
}

/* In instructions a point, fitted to the times of 2,000 shapes on an H200, mostly to within 5%.
 * Each pass has a cost for a butterfly and one for each of its points, and short runs of stores
 * cost extra. So does a multiprocessor that holds few blocks or threads, or that has little of its
 * shared memory left for the L1 cache. */
static gdouble
estimate_cost (const SpecPlannedShape *shape)
{
  const guint points = shape->frames * shape->points, threads = shape->threads;
  const guint pairs = shape->points / shape->last / 2 + 1;
  gdouble cost = cost_of_step (
      shape->frames * pairs, threads, 24 + 2 * cost_of_points (shape->last, 28 + 37. / pairs));
  cost += cost_of_step (points / shape->first, threads, 110 + cost_of_points (shape->first, 22));
  if (shape->middle > 1)
    cost += cost_of_step (points / shape->middle, threads, cost_of_points (shape->middle, 20));

  const guint blocks = REGISTERS / SPEC_PLANNED_REGISTERS / threads;
  const gdouble exchanges_kib = blocks * points * 8 / 1024.;
  return cost / points * (1 + 0.11 / blocks) / pow (blocks * threads, 0.37) *
      (1 + pow (exchanges_kib / 270, 8));
}

/* The sizes include the most padding that a layout may add, and a filterbank's partial sums. */
static gboolean
fits_every_card (const Search *search)
{
  const SpecPlannedShape *trial = &search->trial;
  const guint exchange_floats = 2 * (trial->points + trial->first + 16);
  const guint row_floats = search->has_rows ? trial->points + 4 : 0;
  const guint floats = trial->frames * (exchange_floats + row_floats) + 3 * trial->threads;
  return sizeof (float) * floats <= SPEC_LEAST_SHARED_BYTES;
}

static void
try_blocks (Search *search)
{
  SpecPlannedShape *trial = &search->trial;
  const gboolean is_wide = trial->first == SPEC_WIDE_RADIX;
  if (is_wide && (trial->last % 7 || (trial->middle > 1 && trial->middle % 7)))
    return;
  /* Points a thread: more would leave too little of the shared memory to the L1 cache. */
  const guint most_held = search->has_rows ? 26 : 48;
  for (trial->threads = WARP; trial->threads <= SPEC_PLANNED_MOST_THREADS; trial->threads += WARP) {
    const guint most_frames = MAX (
        trial->threads * most_held / trial->points, trial->threads == SPEC_PLANNED_MOST_THREADS);
    for (trial->frames = most_frames / 3 + 1; trial->frames <= MIN (most_frames, WARP);
         trial->frames++) {
      const gdouble cost = estimate_cost (trial);
      if (cost < search->least_cost && (trial->frames == 1 || fits_every_card (search))) {
        search->least_cost = cost;
        search->best = *trial;
      }
    }
  }
}

SpecPlannedShape
spec_planner_choose (guint fft_size, gboolean has_rows)
{
  for (guint i = 0; i < G_N_ELEMENTS (measured_plans) && !has_rows; i++)
    if (measured_plans[i].points == fft_size / 2)
      return measured_plans[i];

  Search search = {has_rows, .trial.points = fft_size / 2, .least_cost = G_MAXDOUBLE};
  SpecPlannedShape *trial = &search.trial;
  for (guint f = 0; f < G_N_ELEMENTS (first_radices); f++) {
    for (guint m = 0; m < G_N_ELEMENTS (middle_radices); m++) {
      for (guint l = 0; l < G_N_ELEMENTS (last_radices); l++) {
        trial->first = first_radices[f];
        trial->middle = middle_radices[m];
        trial->last = last_radices[l];
        if (trial->first * trial->middle * trial->last == trial->points)
          try_blocks (&search);
      }
    }
  }
  return search.best;
}
