/* cuFFT's part, on the reference transform. */
#include <complex.h>

#include "tests/cuda/double-parts.h"
#include "tests/support/dft.h"

#define MOST_PLANS 4096

/* Like cuFFT's, a plan holds device memory of its own, and long ones need a work area. */
#define PLAN_BYTES ((gsize) 2 << 20)
#define MOST_POINTS_WITHOUT_WORK 8192

typedef struct {
  guint points;
  guint batch;
  gsize work_bytes;
  void *memory;
} Plan;

typedef struct {
  Plan plan;
  float complex *rows;
  void *work;
} Run;

static Plan plans[MOST_PLANS];
static SpecCudaApi memory_api;

static SpecStatus
fft_plan (guint points, guint batch, int *handle, gsize *work_bytes)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  if (!spec_double_machine.has_cufft)
    return SPEC_STATUS_NO_CUFFT;
  for (*handle = 0; plans[*handle].points; ++*handle)
    g_assert_cmpint (*handle + 1, <, MOST_PLANS);

  void *memory = NULL;
  if (memory_api.alloc (SPEC_MEMORY_DEVICE, PLAN_BYTES, &memory) != SPEC_STATUS_OK)
    return SPEC_CUFFT_INTERNAL;
  *work_bytes = points > MOST_POINTS_WITHOUT_WORK ? sizeof (float complex) * points * batch : 0;
  plans[*handle] = (Plan){points, batch, *work_bytes, memory};
  spec_double_counts.handles++;
  spec_double_counts.plans++;
  return SPEC_STATUS_OK;
}

static void
run_fft (void *data)
{
  const Run *run = data;
  const guint points = run->plan.points;
  g_autoptr (SpecDft) dft = spec_dft_new (points);
  if (run->plan.work_bytes)
    memset (run->work, 0xff, run->plan.work_bytes);

  for (gsize i = 0; i < run->plan.batch; i++) {
    float complex *row = run->rows + i * points;
    guint zeros = 0;
    while (zeros < points && row[zeros] == 0)
      zeros++;
    if (zeros == points)
      continue; /* most rows of a warm-up or a roomy plan */
    spec_dft_run_complex (dft, row);
  }
}

static SpecStatus
fft_run (int handle, void *rows, void *work, SpecCudaStream *stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  g_assert_cmpuint (plans[handle].points, >, 0);
  const Run run = {plans[handle], rows, work};
  spec_double_enqueue (stream, run_fft, &run, sizeof run);
  return SPEC_STATUS_OK;
}

static void
fft_free (int handle)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  g_assert_cmpuint (plans[handle].points, >, 0);
  memory_api.release (SPEC_MEMORY_DEVICE, plans[handle].memory);
  plans[handle] = (Plan){0};
  spec_double_counts.handles--;
  spec_double_counts.plans--;
}

void
spec_double_add_fft (SpecCudaApi *api)
{
  spec_double_add_memory (&memory_api);
  api->fft_plan = fft_plan;
  api->fft_run = fft_run;
  api->fft_free = fft_free;
}
