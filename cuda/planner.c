/* Tries every order of radices with every size of block, and keeps what a model of the kernel's
 * time likes best. The choice depends on the settings alone, so the results' bits do too. */
#include "cuda/planner.h"

#include "cuda/kernels/tuning.h"
#include "engine/base/arithmetic.h"

#define WARP 32
#define REGISTERS 65536 /* of a multiprocessor */

#define RADIX(value) value,
static const guint first_radices[] = {SPEC_FIRST_RADICES (RADIX)};
static const guint middle_radices[] = {1, SPEC_MIDDLE_RADICES (RADIX)};
static const guint last_radices[] = {SPEC_LAST_RADICES (RADIX)};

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

/* Threads that idle in a busy warp cost in full, and those of idle warps half. */
static gdouble
cost_of_step (guint tasks, guint threads, gdouble each)
{
  return each * (spec_round_up (tasks, WARP) + spec_round_up (tasks, threads)) / 2;
}

/* In instructions a point. Each pass has a cost for a butterfly and one for each of its points, and
 * short runs of loads or stores cost extra. So do the barriers of a large block, and the registers
 * that whole blocks leave unused. */
static gdouble
estimate_cost (const SpecPlannedShape *shape)
{
  const guint points = shape->frames * shape->points, last = shape->last;
  const guint pairs = shape->points / last / 2 + 1, stride = shape->points / shape->first;
  gdouble cost =
      cost_of_step (shape->frames * pairs, shape->threads, 60 + last * (56 + 100. / pairs));
  cost +=
      cost_of_step (points / shape->first, shape->threads, 90 + (20 + 50. / stride) * shape->first);
  if (shape->middle > 1)
    cost += cost_of_step (points / shape->middle, shape->threads, 25 + 22 * shape->middle);
  const guint room = REGISTERS / SPEC_PLANNED_REGISTERS (shape->first == SPEC_WIDE_RADIX);
  const guint resident = room / shape->threads * shape->threads;
  return cost / points * (1 + shape->threads / 2000.) * REGISTERS / SPEC_PLANNED_REGISTERS (FALSE) /
      resident;
}

static void
try_blocks (Search *search)
{
  SpecPlannedShape *trial = &search->trial;
  const gboolean is_wide = trial->first == SPEC_WIDE_RADIX;
  if (is_wide && (trial->last % 7 || (trial->middle > 1 && trial->middle % 7)))
    return;
  const guint most_threads = SPEC_PLANNED_MOST_THREADS (is_wide);
  /* Points a thread: more would leave too little of the shared memory to the L1 cache. */
  const guint most_held = (search->has_rows ? 26 : 36) * (is_wide ? 3 : 2) / 2;
  for (trial->threads = WARP; trial->threads <= most_threads; trial->threads += WARP) {
    const guint most_frames =
        MAX (trial->threads * most_held / trial->points, trial->threads == most_threads);
    for (trial->frames = most_frames / 2 + 1; trial->frames <= MIN (most_frames, WARP);
         trial->frames++) {
      const gdouble cost = estimate_cost (trial);
      if (cost < search->least_cost) {
        search->least_cost = cost;
        search->best = *trial;
      }
    }
  }
}

SpecPlannedShape
spec_planner_choose (guint fft_size, gboolean has_rows)
{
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
