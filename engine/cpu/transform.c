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

static gboolean
factorise (SpecFft *fft, guint size)
{
  fft->size = size;
  fft->pass_count = 0;
  while (size > 1) {
    const guint radix = first_radix (size);
    if (radix == 0)
      return FALSE;
    size /= radix;
    fft->passes[fft->pass_count++] = (SpecFftPass){.radix = radix, .stride = size};
  }
  return TRUE;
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
  transform->method = choose_method (&transform->fft, transform->points);
}

gsize
spec_transform_table_bytes (const SpecTransform *transform)
{
  const SpecSettings *settings = &transform->plan->settings;
  gsize phasors = transform->fft.size;
  if (transform->packed)
    phasors += transform->points / 2 + 1;
  /* Rader's two tables of indices are as large as Bluestein's chirp. */
  if (spec_transform_convolves (transform))
    phasors += transform->points + transform->fft.size;
  return phasors * sizeof (SpecPhasor) + settings->window_size * sizeof (float) +
      transform->fft.size * sizeof (guint32);
}

static void
fill_fft (SpecFft *fft)
{
  SpecPhasor *twiddle = fft->twiddles = g_new (SpecPhasor, fft->size);
  fft->positions = g_new0 (guint32, fft->size);

  guint placed = 1;
  for (guint s = 0; s < fft->pass_count; s++) {
    SpecFftPass *pass = &fft->passes[s];
    const guint radix = pass->radix;
    for (guint q = 0; q < radix; q++)
      pass->roots[q] = turn (q, radix);

    pass->twiddles = twiddle;
    for (guint64 j = 0; j < pass->stride; j++) {
      for (guint q = 1; q < radix; q++)
        *twiddle++ = turn (j * q, (guint64) radix * pass->stride);
    }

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

void
spec_transform_fill_tables (SpecTransform *transform)
{
  const SpecPlan *plan = transform->plan;
  transform->window = g_new (float, plan->settings.window_size);
  for (gint i = 0; i < plan->settings.window_size; i++)
    transform->window[i] = plan->frame->frame.window[i] * (transform->packed ? 0.5F : 1);

  if (transform->packed) {
    transform->unpacker = g_new (SpecPhasor, transform->points / 2 + 1);
    for (guint k = 0; k <= transform->points / 2; k++)
      transform->unpacker[k] = turn (k, plan->settings.fft_size);
  }
  fill_fft (&transform->fft);
  if (transform->method == SPEC_DFT_RADER)
    fill_rader (transform);
  else if (transform->method == SPEC_DFT_BLUESTEIN)
    fill_bluestein (transform);
}

void
spec_transform_clear (SpecTransform *transform)
{
  g_free (transform->fft.twiddles);
  g_free (transform->fft.positions);
  g_free (transform->chirp);
  g_free (transform->filter);
  g_free (transform->powers);
  g_free (transform->rader_positions);
  g_free (transform->window);
  g_free (transform->unpacker);
}
