/* Opens the CPU back end on the best kernels that this processor can run, and estimates its speed.
 */
#include "engine/cpu/cpu.h"

#include "engine/base/workers.h"
#include "engine/cpu/state.h"

SpecCpuKernelFamily
spec_cpu_kernel_family (guint index)
{
  static const SpecCpuKernel *const baseline[] = {
      &spec_cpu_kernel_baseline, &spec_cpu_kernel_scalar, NULL};
  SpecCpuKernelFamily usable[3];
  guint count = 0;
#ifdef __x86_64__
  static const SpecCpuKernel *const fused[] = {
      &spec_cpu_kernel_avx512, &spec_cpu_kernel_avx2, &spec_cpu_kernel_fma, NULL};
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma")) {
    if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512dq"))
      usable[count++] = fused;
    usable[count++] = fused + 1;
  }
#endif
  usable[count++] = baseline;
  return index < count ? usable[index] : NULL;
}

/* A tile larger than this waits on memory, where AVX2 measured a fifth faster than AVX-512. */
#define CACHED_TILE_BYTES ((gsize) 1024 * 1024)

/* About how many scalar threads one vector thread is worth on such a tile. */
#define VECTOR_GAIN 3

/* The best family, or with a name the one whose widest kernel has it. */
static SpecCpuKernelFamily
find_family (const char *name)
{
  SpecCpuKernelFamily family;
  for (guint i = 0; (family = spec_cpu_kernel_family (i)); i++)
    if (!name || g_str_equal (name, family[0]->name))
      break;
  return family;
}

static gsize
lay_out_resampled (
    const SpecCpuResampler *resampler, guint lanes, guint8 *memory, SpecScratch *scratch)
{
  const SpecSettings *settings = &resampler->plan->settings;
  const guint frames = settings->hop_size <= settings->window_size ? lanes : 1;
  const guint count = resampler->plan->resampling ? spec_plan_components (resampler->plan) : 0;
  gsize used = 0;
  float *inputs = spec_cpu_carve (memory, &used, resampler->input_floats * sizeof (float));
  const gboolean widens = spec_plan_widens (resampler->plan);
  gdouble *wide_inputs =
      widens ? spec_cpu_carve (memory, &used, resampler->input_floats * sizeof (gdouble)) : NULL;
  for (guint i = 0; i < count; i++) {
    scratch->resampled[i] = spec_cpu_carve (memory, &used, sizeof (SpecResampled));
    const gsize values = spec_cpu_resampler_output_floats (resampler, frames);
    float *outputs = spec_cpu_carve (memory, &used, values * sizeof (float));
    gdouble *wide_outputs =
        widens ? spec_cpu_carve (memory, &used, values * sizeof (gdouble)) : NULL;
    if (memory)
      *scratch->resampled[i] = (SpecResampled){.inputs = inputs,
          .wide_inputs = wide_inputs,
          .outputs = outputs,
          .wide_outputs = wide_outputs};
  }
  return used;
}

static gsize
lay_out_scratch (const SpecCpuBackend *cpu, guint lanes, guint8 *memory, SpecScratch *scratch)
{
  const SpecTransform *transform = &cpu->transform;
  const SpecPlan *plan = transform->plan;
  const SpecSettings *settings = &plan->settings;
  const gsize vector = lanes * sizeof (float);
  const gsize values = spec_shape_values (&transform->last_fused->output);
  const gsize bins = (gsize) spec_settings_count_bins (settings) *
      (plan->spectrum->spectrum.output == SPEC_OUTPUT_COMPLEX ? 2 : 1);
  const gsize points = 2 * spec_transform_count_scratch_points (transform);
  const gsize samples = (gsize) settings->window_size * spec_plan_components (plan);
  const gsize bands = transform->last_fused == plan->spectrum ? 0 : values;
  const gsize totals = spec_cpu_count_totals (plan);

  gsize used = lay_out_resampled (&cpu->resampler, lanes, memory, scratch);
  scratch->work =
      spec_cpu_carve (memory, &used, spec_transform_count_work_floats (transform) * sizeof (float));
  scratch->points = spec_cpu_carve (memory, &used, MAX (points, values) * vector);
  scratch->bins = spec_cpu_carve (memory, &used, MAX (bins, samples) * vector);
  scratch->bands = spec_cpu_carve (memory, &used, bands * vector);
  if (plan->frame->frame.removes_trend && plan->frame->frame.subtracts_baseline)
    scratch->wide_window =
        spec_cpu_carve (memory, &used, (settings->window_size + 1) * sizeof (gdouble));
  for (guint i = 0; i < G_N_ELEMENTS (scratch->stages.rows); i++)
    scratch->stages.rows[i] = spec_cpu_carve (memory, &used,
        spec_cpu_row_scratch_floats (plan, transform->last_fused + 1, i) * sizeof (float));
  scratch->stages.frame = spec_cpu_carve (memory, &used, spec_cpu_count_frame_bytes (plan));
  if (plan->products) {
    scratch->spectra = spec_cpu_carve (memory, &used,
        spec_cpu_count_paired_frames (plan) * spec_cpu_spectra_pitch (plan) * sizeof (float));
    scratch->products =
        spec_cpu_carve (memory, &used, spec_cpu_spectrum_pitch (plan) * sizeof (float));
  }
  scratch->totals = spec_cpu_carve (memory, &used, totals * sizeof (gdouble));
  if (memory && plan->average)
    spec_average_reset (plan->average->average.takes_maximum, scratch->totals, totals);
  return used;
}

static gsize
count_scratch_bytes (const SpecCpuBackend *cpu, const SpecCpuKernel *kernel)
{
  SpecScratch unused;
  const gsize bytes = lay_out_scratch (cpu, kernel->lanes, NULL, &unused);
  g_assert (bytes > 0);
  return bytes;
}

/* Returns the bytes that their tables will take. */
static gsize
init_stages (SpecCpuBackend *cpu, const SpecPlan *plan)
{
  spec_cpu_resampler_init (&cpu->resampler, plan);
  spec_transform_init (&cpu->transform, plan);
  return cpu->resampler.table_bytes + spec_transform_table_bytes (&cpu->transform);
}

gsize
spec_cpu_least_memory (const SpecPlan *plan)
{
  SpecCpuBackend cpu = {0};
  const gsize table_bytes = init_stages (&cpu, plan);
  const gsize scratch_bytes = count_scratch_bytes (&cpu, &spec_cpu_kernel_scalar);
  return table_bytes + scratch_bytes;
}

static guint
count_wanted_workers (const SpecCpuBackend *cpu, const SpecBackendConfig *config)
{
  const guint cores = spec_usable_cores ();
  const guint useful = spec_cpu_count_useful_threads (cpu, config->max_frames);
  return MIN (useful, config->threads ? MIN (config->threads, cores) : cores);
}

/* Leaves out the kernels that are too wide for the cache, or for `workers` to share `room`. */
static SpecCpuKernelFamily
narrow_family (const SpecCpuBackend *cpu, SpecCpuKernelFamily family, gsize room, guint workers)
{
  for (; family[1]; family++) {
    const gsize bytes = count_scratch_bytes (cpu, family[0]);
    const gboolean fits_cache = bytes <= CACHED_TILE_BYTES || family[1]->lanes == 1;
    if (fits_cache && room / bytes > (workers - 1) / VECTOR_GAIN)
      break;
  }
  return family;
}

/* Pages that no worker touches are never mapped. */
static void
allocate_scratch (SpecCpuBackend *cpu, gsize scratch_bytes)
{
  cpu->memory = g_malloc0 (cpu->workers * scratch_bytes + SPEC_CACHE_LINE);
  cpu->scratch = g_new0 (SpecScratch, cpu->workers);
  guint8 *memory = spec_cpu_align (cpu->memory);
  for (guint i = 0; i < cpu->workers; i++)
    memory += lay_out_scratch (cpu, cpu->kernels[0]->lanes, memory, &cpu->scratch[i]);
}

static void
cpu_close (SpecBackend *backend)
{
  SpecCpuBackend *cpu = (SpecCpuBackend *) backend;
  g_free (cpu->resampler.memory);
  g_bytes_unref (cpu->resampler.remainders);
  spec_transform_clear (&cpu->transform);
  g_free (cpu->scratch);
  g_free (cpu->memory);
  g_free (cpu);
}

static SpecBackend *
cpu_open (const SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  const SpecCpuKernelFamily family = find_family (config->instruction_set);
  if (!family) {
    spec_fail (error, SPEC_ERROR_UNSUPPORTED, "This processor has no %s.", config->instruction_set);
    return NULL;
  }

  SpecCpuBackend *cpu = g_new0 (SpecCpuBackend, 1);
  const gsize table_bytes = init_stages (cpu, plan);
  const gsize room = config->memory_limit - MIN (table_bytes, config->memory_limit);
  const guint wanted_workers = count_wanted_workers (cpu, config);
  cpu->kernels = narrow_family (cpu, family, room, wanted_workers);
  cpu->widest_kernel = family[0];

  const gsize scratch_bytes = count_scratch_bytes (cpu, cpu->kernels[0]);
  g_assert (scratch_bytes <= room);
  cpu->workers = MIN (wanted_workers, room / scratch_bytes);
  spec_cpu_resampler_fill_tables (&cpu->resampler);
  spec_transform_fill_tables (&cpu->transform);
  allocate_scratch (cpu, scratch_bytes);
  cpu->backend = (SpecBackend){
      .klass = &spec_backend_cpu,
      .max_frames = MAX (config->max_frames, 1),
      .host_bytes = table_bytes + cpu->workers * scratch_bytes,
      .variant = cpu->kernels[0]->name,
      .max_signals = MAX (G_MAXINT / plan->input.channels, 1),
  };
  return &cpu->backend;
}

const SpecBackendClass spec_backend_cpu = {
    .name = "cpu",
    .open = cpu_open,
    .close = cpu_close,
};

/* What an analysis costs on the CPU. The figures are those of one server core with AVX2, from the
 * benchmark's `cpu` and `resample` rows, and are good to a factor of about two. */

/* In ns: for each of a complex FFT's n log2 n, with the window and the power; and for each product
 * of a sample or a bin with a weight. */
#define FFT_COST 0.17
#define POLYPHASE_COST 0.025
#define MATRIX_COST 0.1
#define PRODUCT_COST 0.15 /* of two complex bins */

/* SSE2 and NEON take this many times as long. */
#define NARROW_VECTOR_COST 2.5

/* Further threads share cores and memory, so each adds this much of one core's speed. */
#define FURTHER_THREAD_GAIN 0.5

gdouble
spec_cpu_estimate_frame_seconds (const SpecPlan *plan)
{
  SpecCpuBackend cpu = {0};
  init_stages (&cpu, plan);
  const gdouble points = (gdouble) spec_transform_count_fft_points (&cpu.transform);
  gdouble cost =
      FFT_COST * points * log2 (points + 1) * (spec_transform_convolves (&cpu.transform) ? 2 : 1);
  cost += POLYPHASE_COST * (gdouble) spec_cpu_resampler_count_products (&cpu.resampler);

  gdouble share = 1; /* of the frames that reach the stage */
  for (const SpecStage *stage = plan->spectrum; stage < spec_plan_stages_end (plan); stage++) {
    if (stage->kind == SPEC_STAGE_AVERAGE)
      share = stage->average.frames ? 1.0 / stage->average.frames : 0;
    else if (stage->kind == SPEC_STAGE_FILTERBANK)
      cost += share * MATRIX_COST * stage->filterbank.weight_count;
    else if (stage->kind == SPEC_STAGE_DCT)
      cost += share * MATRIX_COST * stage->input.bins * stage->output.bins;
  }
  const gboolean is_narrow = spec_cpu_kernel_family (0)[0] == &spec_cpu_kernel_baseline;
  return 1e-9 * cost * (is_narrow ? NARROW_VECTOR_COST : 1);
}

gdouble
spec_cpu_estimate_pair_seconds (const SpecPlan *plan)
{
  return 1e-9 * PRODUCT_COST * plan->spectrum->output.bins;
}

gdouble
spec_cpu_estimate_seconds (const SpecPlan *plan, gdouble duration, guint threads)
{
  const SpecSettings *s = &plan->settings;
  const gdouble frames = duration * s->rate / s->hop_size;
  const guint pairs = plan->products ? plan->products->output.channels : 0;
  const gdouble frame_seconds =
      spec_plan_transformed_channels (plan) * spec_cpu_estimate_frame_seconds (plan) +
      pairs * spec_cpu_estimate_pair_seconds (plan);
  const guint cores = spec_usable_cores ();
  const gdouble speed = 1 + FURTHER_THREAD_GAIN * ((threads ? MIN (threads, cores) : cores) - 1);
  return frames * frame_seconds / speed;
}
