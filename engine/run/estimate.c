/* The figures are those of a server with 16 cores and PCIe 5, from the sweep's cases in host.txt. A
 * GPU computes far faster than the bus brings it samples, so its kernels do not count. */
#include "engine/run/estimate.h"

#include "engine/backend/gpu.h"
#include "engine/base/workers.h"

/* In bytes a second. */
#define CORE_COPY_RATE 8e9
#define MEMORY_COPY_RATE 70e9
#define BUS_RATE 45e9

/* The least that a call takes on a GPU. */
#define GPU_LATENCY 25e-6

/* The CPU takes another thread for each of so many seconds. */
#define SECONDS_A_THREAD 100e-6

/* A job is copied, crosses the bus and is computed in turn. Only further jobs overlap with that. */
#define JOB_BYTES 8e6

static gdouble
estimate_copy (gdouble bytes, gdouble cores)
{
  const gdouble threads = CLAMP (bytes / CORE_COPY_RATE / SECONDS_A_THREAD * 2, 1, cores);
  return bytes / MIN (threads * CORE_COPY_RATE, MEMORY_COPY_RATE);
}

gboolean
spec_cpu_is_quicker (SpecHostWork work, const SpecOptions *options)
{
  const gdouble cores = MIN (options->threads ? options->threads : G_MAXUINT, spec_usable_cores ());
  const gdouble bytes = work.input_bytes + work.output_bytes;
  const gdouble copying = estimate_copy (bytes, cores);
  const gdouble on_cpu =
      work.core_seconds / CLAMP (work.core_seconds / SECONDS_A_THREAD, 1, cores) + copying / 2;

  const gdouble travelling = MAX (work.input_bytes, work.output_bytes) / BUS_RATE;
  const gdouble alone = MIN (JOB_BYTES / MAX (bytes, 1), 1);
  const gdouble on_gpu =
      GPU_LATENCY + MAX (copying, travelling) + alone * MIN (copying, travelling);
  return on_cpu <= on_gpu ||
      (on_cpu <= on_gpu + SPEC_CUDA_START_SECONDS && !spec_gpu_has_started (options->device));
}
