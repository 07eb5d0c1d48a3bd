/* Makes the tables that the kernels compute a plan's frames from. */

#include <math.h>

#include "engine/cpu/kernel.h"

/* exp (-2 pi i * step / period) */
static SpecPhasor
turn (guint64 step, guint64 period)
{
  const gdouble angle = -2 * G_PI * (gdouble) (step % period) / (gdouble) period;
  return (SpecPhasor){(float) cos (angle), (float) sin (angle)};
}

/* The radix to split `size` by first, or 0 if it has none. The last pass needs no twiddles, so the
 * largest power of two comes there. */
static guint
first_radix (guint size)
{
  for (guint radix = 3; radix <= SPEC_FFT_MAX_RADIX; radix += 2) {
    if (size % radix == 0)
      return radix;
  }
  if (size & (size - 1))
    return 0;
  if (size <= 16)
    return size;
  /* A radix of 4 comes late, so that the blocks soon fit the cache. */
  return size == 32 || size == 256 ? 4 : 8;
}

/* The same for rungs, where every pass has twiddles, and only the commonest radices have code.
 * A radix of 4 fits the registers of AVX2, where it measured up to a quarter quicker than 8. */
static guint
first_rung_radix (guint size)
{
  static const guint radices[] = {7, 5, 3, 4, 2};
  if (size == 8)
    return size;
  for (guint i = 0; i < G_N_ELEMENTS (radices); i++) {
    if (size % radices[i] == 0)
      return radices[i];
  }
  return 0;
}

/* Adds the passes for blocks of `size`. */
static gboolean
add_passes (SpecFft *fft, guint size, guint (*choose_radix) (guint))
{
  while (size > 1) {
    const guint radix = choose_radix (size);
    if (radix == 0)
      return FALSE;
    size /= radix;
    fft->passes[fft->pass_count++] = (SpecFftPass){.radix = radix, .stride = size};
  }
  return TRUE;
}

static gboolean
factorise (SpecFft *fft, guint size)
{
  fft->size = size;
  fft->pass_count = 0;
  return add_passes (fft, size, first_radix);
}

/* The smallest quick size that holds a linear convolution of `points`. */
static guint
convolution_size (guint points)
{
  static const guint odd_factors[] = {1, 3, 5, 9};
  guint best = G_MAXUINT;
  for (guint i = 0; i < G_N_ELEMENTS (odd_factors); i++) {
    guint size = odd_factors[i];
    while (size < 2 * points - 1)
      size *= 2;
    best = MIN (best, size);
  }
  return best;
}

static gboolean
is_prime (guint number)
{
  for (guint divisor = 2; divisor * divisor <= number; divisor++) {
    if (number % divisor == 0)
      return FALSE;
  }
  return TRUE;
}

/* Smaller sizes measured quicker in tiles, which then stay in the first-level cache. */
#define LEAST_LENGTHWISE_SIZE 1024
#define LEAST_LENGTHWISE_INVERSE_SIZE 512

/* The pass over halves of rungs comes first. For whole rungs it counts as one of radix 2. */
static gboolean
factorise_rungs (SpecFft *fft, guint size)
{
  /* A quarter of a strip must fill the widest vector. */
  G_STATIC_ASSERT (LEAST_LENGTHWISE_INVERSE_SIZE / 32 >= SPEC_CPU_MAX_LANES);
  fft->size = size / (2 * SPEC_RUNG_POINTS);
  fft->pass_count = 1;
  fft->passes[0] = (SpecFftPass){.radix = 2, .stride = fft->size / 2};
  return size % (4 * SPEC_RUNG_POINTS) == 0 && add_passes (fft, fft->size / 2, first_rung_radix);
}

gboolean
spec_cpu_can_invert (guint size)
{
  SpecFft fft;
  return size >= LEAST_LENGTHWISE_INVERSE_SIZE && factorise_rungs (&fft, size);
}

/* A filterbank, a gradient and the steps before the window all take frames side by side. */
static gboolean
prefers_lengthwise (const SpecPlan *plan)
{
  const SpecFrameStage *frame = &plan->frame->frame;
  if (plan->purpose == SPEC_FOR_INVERSE)
    return spec_cpu_can_invert (plan->settings.fft_size);
  return plan->purpose == SPEC_FOR_ANALYSIS && plan->settings.fft_size >= LEAST_LENGTHWISE_SIZE &&
      spec_plan_packs_frames (plan) && !spec_plan_leading_filterbank (plan) && !frame->removes_dc &&
      !frame->removes_trend && frame->frame_preemphasis == 0;
}

static SpecDftMethod
choose_method (SpecFft *fft, guint points)
{
  if (factorise (fft, points))
    return SPEC_DFT_DIRECT;
  if (is_prime (points) && factorise (fft, points - 1))
    return SPEC_DFT_RADER;
  factorise (fft, convolution_size (points));
  return SPEC_DFT_BLUESTEIN;
}

void
spec_transform_init (SpecTransform *transform, const SpecPlan *plan)
{
  const guint size = plan->settings.fft_size;
  const SpecStage *filterbank = spec_plan_leading_filterbank (plan);
  const gboolean packed = spec_plan_packs_frames (plan);
  *transform = (SpecTransform){
      .plan = plan,
      .packed = packed,
      .points = packed ? size / 2 : size,
      .last_fused = filterbank ? filterbank : plan->spectrum,
  };
  if (prefers_lengthwise (plan) && factorise_rungs (&transform->fft, size))
    transform->method = SPEC_DFT_LENGTHWISE;
  else
    transform->method = choose_method (&transform->fft, transform->points);
}

/* A lengthwise transform's unpacker comes in whole rungs. */
static gsize
count_unpackers (const SpecTransform *transform)
{
  const gsize count = transform->packed ? transform->points / 2 + 1 : 0;
  return spec_transform_is_lengthwise (transform) ? spec_round_up (count, SPEC_RUNG_POINTS) : count;
}

static gsize
count_window_floats (const SpecTransform *transform)
{
  const SpecSettings *settings = &transform->plan->settings;
  return spec_transform_is_lengthwise (transform) ? settings->fft_size : settings->window_size;
}

/* Kernels load whole vectors from the twiddles, the unpacker and the window, so each of those
 * starts a cache line. Returns their bytes, and places them if there is `memory`. */
static gsize
lay_out_tables (SpecTransform *transform, guint8 *memory)
{
  gsize used = 0;
  transform->fft.twiddles = spec_cpu_carve (
      memory, &used, spec_transform_count_fft_points (transform) * sizeof (SpecPhasor));
  transform->unpacker =
      spec_cpu_carve (memory, &used, count_unpackers (transform) * sizeof (SpecPhasor));
  transform->window =
      spec_cpu_carve (memory, &used, count_window_floats (transform) * sizeof (float));
  return used;
}

gsize
spec_transform_table_bytes (const SpecTransform *transform)
{
  SpecTransform unplaced = *transform;
  gsize bytes = lay_out_tables (&unplaced, NULL) + transform->fft.size * sizeof (guint32);
  /* Rader's two tables of indices are as large as Bluestein's chirp. */
  if (spec_transform_convolves (transform))
    bytes += (transform->points + transform->fft.size) * sizeof (SpecPhasor);
  return bytes;
}

static void
put_in_rungs (SpecPhasor *table, gsize index, SpecPhasor phasor)
{
  float *rung = (float *) (table + index / SPEC_RUNG_POINTS * SPEC_RUNG_POINTS);
  rung[index % SPEC_RUNG_POINTS] = phasor.re;
  rung[index % SPEC_RUNG_POINTS + SPEC_RUNG_POINTS] = phasor.im;
}

/* These three fill in a pass's twiddles, and return how many there are. */

static gsize
fill_twiddles (const SpecFftPass *pass, SpecPhasor *twiddles)
{
  gsize count = 0;
  for (guint64 j = 0; j < pass->stride; j++) {
    for (guint q = 1; q < pass->radix; q++)
      twiddles[count++] = turn (j * q, (guint64) pass->radix * pass->stride);
  }
  return count;
}

static gsize
fill_half_rung_twiddles (SpecPhasor *twiddles)
{
  const gsize half = SPEC_RUNG_POINTS / 2, count = 4 * half;
  for (gsize i = 0; i < count; i++)
    put_in_rungs (twiddles, i, turn (i / half * (i % half), count));
  return count;
}

/* A lane of a block leads to the bins that leave one remainder when divided by 16 * blocks. The
 * block for the remainders from 16 m on starts at positions[m]. */
static gsize
fill_rung_twiddles (
    const SpecFftPass *pass, const guint32 *positions, gsize blocks, SpecPhasor *twiddles)
{
  const gsize radix = pass->radix, remainders = blocks * SPEC_RUNG_POINTS;
  for (gsize remainder = 0; remainder < remainders; remainder++) {
    const gsize block = positions[remainder / SPEC_RUNG_POINTS] / (radix * pass->stride);
    for (gsize q = 1; q < radix; q++)
      put_in_rungs (twiddles,
          (block * (radix - 1) + q - 1) * SPEC_RUNG_POINTS + remainder % SPEC_RUNG_POINTS,
          turn (remainder * q, remainders * radix));
  }
  return remainders * (radix - 1);
}

static void
fill_fft (SpecFft *fft, gboolean is_lengthwise)
{
  SpecPhasor *twiddles = fft->twiddles;
  fft->positions = g_new0 (guint32, fft->size);

  guint placed = 1;
  for (guint s = 0; s < fft->pass_count; s++) {
    SpecFftPass *pass = &fft->passes[s];
    const guint radix = pass->radix;
    for (guint q = 0; q < radix; q++)
      pass->roots[q] = turn (q, radix);

    pass->twiddles = twiddles;
    if (!is_lengthwise)
      twiddles += fill_twiddles (pass, twiddles);
    else if (s == 0)
      twiddles += fill_half_rung_twiddles (twiddles);
    else
      twiddles += fill_rung_twiddles (pass, fft->positions, placed, twiddles);

    for (guint k = placed; k < placed * radix; k++)
      fft->positions[k] = fft->positions[k - placed] + pass->stride;
    placed *= radix;
  }
}

/* The filter is the spectrum of `taps`, which must hold the inverse transform's 1 / size. */
static void
fill_filter (SpecTransform *transform, SpecPhasor *taps)
{
  const SpecFft *fft = &transform->fft;
  spec_cpu_kernel_scalar.fft (fft, taps, &(SpecCpuPrefetch){0});
  transform->filter = g_new (SpecPhasor, fft->size);
  for (guint k = 0; k < fft->size; k++)
    transform->filter[k] = taps[fft->positions[k]];
}

/* The taps are the conjugate chirp. */
static void
fill_bluestein (SpecTransform *transform)
{
  const guint points = transform->points;
  const guint size = transform->fft.size;
  g_autofree SpecPhasor *taps = g_new0 (SpecPhasor, size);
  transform->chirp = g_new (SpecPhasor, points);
  for (guint64 n = 0; n < points; n++) {
    const SpecPhasor chirp = transform->chirp[n] = turn (n * n, 2 * (guint64) points);
    taps[n] = taps[(size - n) % size] =
        (SpecPhasor){chirp.re / (float) size, -chirp.im / (float) size};
  }
  fill_filter (transform, taps);
}

/* Lists the powers of `root`. Returns whether it is primitive: whether they are all different. */
static gboolean
list_powers (guint32 *powers, guint64 root, guint prime)
{
  powers[0] = 1;
  for (guint n = 1; n < prime - 1; n++) {
    if ((powers[n] = powers[n - 1] * root % prime) == 1)
      return FALSE;
  }
  return TRUE;
}

/* The taps are the roots of unity, in the order of the primitive root's falling powers. */
static void
fill_rader (SpecTransform *transform)
{
  const guint size = transform->fft.size;
  guint32 *powers = transform->powers = g_new0 (guint32, size);
  guint root = 2;
  while (!list_powers (powers, root, transform->points))
    root++;

  g_autofree SpecPhasor *taps = g_new (SpecPhasor, size);
  transform->rader_positions = g_new0 (guint32, transform->points);
  for (guint n = 0; n < size; n++) {
    const SpecPhasor tap = turn (powers[n], transform->points);
    taps[(size - n) % size] = (SpecPhasor){tap.re / (float) size, tap.im / (float) size};
    transform->rader_positions[powers[n]] = 1 + transform->fft.positions[n];
  }
  fill_filter (transform, taps);
}

static void
fill_unpacker (SpecTransform *transform)
{
  const gsize count = count_unpackers (transform);
  for (gsize k = 0; k < count; k++) {
    const SpecPhasor phasor = turn (k, transform->plan->settings.fft_size);
    if (spec_transform_is_lengthwise (transform))
      put_in_rungs (transform->unpacker, k, phasor);
    else
      transform->unpacker[k] = phasor;
  }
}

void
spec_transform_fill_tables (SpecTransform *transform)
{
  const SpecPlan *plan = transform->plan;
  const gboolean is_lengthwise = spec_transform_is_lengthwise (transform);
  transform->memory = g_malloc0 (lay_out_tables (transform, NULL) + SPEC_CACHE_LINE);
  lay_out_tables (transform, spec_cpu_align (transform->memory));

  float *window = transform->window + (is_lengthwise ? plan->window_offset : 0);
  for (gint i = 0; i < plan->settings.window_size; i++)
    window[i] = plan->frame->frame.window[i] * (transform->packed ? 0.5F : 1);

  fill_unpacker (transform);
  fill_fft (&transform->fft, is_lengthwise);
  if (transform->method == SPEC_DFT_RADER)
    fill_rader (transform);
  else if (transform->method == SPEC_DFT_BLUESTEIN)
    fill_bluestein (transform);
}

void
spec_transform_clear (SpecTransform *transform)
{
  g_free (transform->memory);
  g_free (transform->fft.positions);
  g_free (transform->chirp);
  g_free (transform->filter);
  g_free (transform->powers);
  g_free (transform->rader_positions);
}
