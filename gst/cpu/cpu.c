#include "gst/cpu/cpu.h"

#include "gst/analysis/workers.h"
#include "gst/cpu/engine.h"

/* A tile larger than this waits on memory, where AVX2 measured a fifth faster than AVX-512. */
#define CACHED_TILE_BYTES ((gsize) 1024 * 1024)

/* About how many scalar threads one vector thread is worth on such a tile. */
#define VECTOR_GAIN 3

static SpecKernelFamily
get_family (guint index)
{
  static const SpecKernel *const baseline[] = {&spec_kernel_baseline, &spec_kernel_scalar, NULL};
  SpecKernelFamily usable[3];
  guint count = 0;
#ifdef __x86_64__
  static const SpecKernel *const fused[] = {
      &spec_kernel_avx512, &spec_kernel_avx2, &spec_kernel_fma, NULL};
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma")) {
    if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512dq"))
      usable[count++] = fused;
    usable[count++] = fused + 1;
  }
#endif
  usable[count++] = baseline;
  return index < count ? usable[index] : NULL;
}

const char *
spec_cpu_instruction_set (guint index)
{
  const SpecKernelFamily family = get_family (index);
  return family ? family[0]->name : NULL;
}

/* Takes the next piece of `memory`, or with no memory only counts it. */
static void *
carve (guint8 *memory, gsize *used, gsize bytes)
{
  void *piece = memory ? memory + *used : NULL;
  *used += (bytes + SPEC_CACHE_LINE - 1) / SPEC_CACHE_LINE * SPEC_CACHE_LINE;
  return piece;
}

static gsize
lay_out_scratch (const SpecTransform *transform, guint lanes, guint8 *memory, SpecScratch *scratch)
{
  const SpecSettings *settings = &transform->plan->settings;
  const gsize vector = lanes * sizeof (float);
  const gsize values = transform->plan->linear_values;
  const gsize points = (gsize) transform->fft.size * (spec_transform_convolves (transform) ? 4 : 2);
  const gsize bins =
      (gsize) (settings->fft_size / 2 + 1) * (settings->output == SPEC_OUTPUT_COMPLEX ? 2 : 1);
  const gsize averaged = settings->average == 1 ? 0 : values;

  gsize used = 0;
  scratch->points = carve (memory, &used, MAX (points, values) * vector);
  scratch->bins = carve (memory, &used, MAX (bins, (gsize) settings->window_size) * vector);
  scratch->bands = carve (memory, &used, settings->mel_bands * vector);
  scratch->average = carve (memory, &used, averaged * sizeof (float));
  scratch->totals = carve (memory, &used, averaged * sizeof (gdouble));
  return used;
}

static gsize
count_scratch_bytes (const SpecTransform *transform, const SpecKernel *kernel)
{
  SpecScratch unused;
  const gsize bytes = lay_out_scratch (transform, kernel->lanes, NULL, &unused);
  g_assert (bytes > 0);
  return bytes;
}

gsize
spec_cpu_least_memory (SpecPlan *plan)
{
  SpecTransform transform = {0};
  spec_transform_init (&transform, plan);
  const gsize bytes = spec_transform_table_bytes (&transform) +
      count_scratch_bytes (&transform, &spec_kernel_scalar);
  spec_transform_clear (&transform);
  return bytes;
}

static guint
count_wanted_workers (const SpecEngine *engine, const SpecBackendConfig *config)
{
  const guint cores = spec_usable_cores ();
  const guint useful = spec_engine_count_useful_threads (engine, config->max_frames);
  return MIN (useful, config->threads ? MIN (config->threads, cores) : cores);
}

/* Leaves out the kernels that are too wide for the cache, or for `workers` to share `room`. */
static SpecKernelFamily
narrow_family (const SpecTransform *transform, SpecKernelFamily family, gsize room, guint workers)
{
  for (; family[1]; family++) {
    const gsize bytes = count_scratch_bytes (transform, family[0]);
    const gboolean fits_cache = bytes <= CACHED_TILE_BYTES || family[1]->lanes == 1;
    if (fits_cache && room / bytes > (workers - 1) / VECTOR_GAIN)
      break;
  }
  return family;
}

/* Zeroed, as the totals must be. Pages that no worker touches are never mapped. */
static void
allocate_scratch (SpecEngine *engine, gsize scratch_bytes)
{
  engine->memory = g_malloc0 (engine->workers * scratch_bytes + SPEC_CACHE_LINE);
  engine->scratch = g_new (SpecScratch, engine->workers);
  guint8 *memory = (guint8 *) engine->memory + -(guintptr) engine->memory % SPEC_CACHE_LINE;
  for (guint i = 0; i < engine->workers; i++)
    memory += lay_out_scratch (
        &engine->transform, engine->kernels[0]->lanes, memory, &engine->scratch[i]);
}

static void
cpu_close (SpecBackend *backend)
{
  SpecEngine *engine = (SpecEngine *) backend;
  spec_transform_clear (&engine->transform);
  g_free (engine->scratch);
  g_free (engine->memory);
  g_free (engine);
}

SpecBackend *
spec_cpu_open_with (
    guint instruction_set, SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  const SpecKernelFamily family = get_family (instruction_set);
  g_return_val_if_fail (family, NULL);

  SpecEngine *engine = g_new0 (SpecEngine, 1);
  spec_transform_init (&engine->transform, plan);
  const gsize table_bytes = spec_transform_table_bytes (&engine->transform);
  const gsize room = config->memory_limit - MIN (table_bytes, config->memory_limit);
  const guint wanted_workers = count_wanted_workers (engine, config);
  engine->kernels = narrow_family (&engine->transform, family, room, wanted_workers);

  const gsize scratch_bytes = count_scratch_bytes (&engine->transform, engine->kernels[0]);
  if (scratch_bytes > room) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS,
        "memory-limit=%zu is too small for fft-size=%d on the CPU: one frame needs "
        "memory-limit=%zu.",
        config->memory_limit, plan->settings.fft_size, table_bytes + scratch_bytes);
    cpu_close (&engine->backend);
    return NULL;
  }

  engine->workers = MIN (wanted_workers, room / scratch_bytes);
  spec_transform_fill_tables (&engine->transform);
  allocate_scratch (engine, scratch_bytes);
  engine->backend = (SpecBackend){
      .klass = &spec_backend_cpu,
      .max_frames = MAX (config->max_frames, 1),
      .host_bytes = table_bytes + engine->workers * scratch_bytes,
      .variant = engine->kernels[0]->name,
  };
  return &engine->backend;
}

static SpecBackend *
cpu_open (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  return spec_cpu_open_with (0, plan, config, error);
}

static gboolean
cpu_submit (SpecBackend *backend, guint lane, const SpecJob *job, GError **error)
{
  spec_engine_run_job ((SpecEngine *) backend, job);
  return TRUE;
}

static gboolean
cpu_wait (SpecBackend *backend, guint lane, GError **error)
{
  return TRUE;
}

const SpecBackendClass spec_backend_cpu = {
    .name = "cpu",
    .on_gpu = FALSE,
    .open = cpu_open,
    .submit = cpu_submit,
    .wait = cpu_wait,
    .close = cpu_close,
};
