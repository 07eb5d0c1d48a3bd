/* Radix 2 for powers of two, and Bluestein's chirp convolution for every other size. */
#include "tests/support/dft.h"

#include <complex.h>
#include <math.h>

struct SpecDft {
  gsize size;
  gsize padded;             /* the power of two that is transformed */
  complex double *twiddles; /* a stage whose butterflies are `half` apart starts at [half] */
  complex double *chirp;    /* NULL for a power of two */
  complex double *chirp_spectrum;
  complex double *work;
};

/* Without the operator's slow care for infinities. */
static inline complex double
times (complex double a, complex double b)
{
  return __builtin_complex (
      creal (a) * creal (b) - cimag (a) * cimag (b), creal (a) * cimag (b) + cimag (a) * creal (b));
}

static void
radix2 (const SpecDft *dft, complex double *x)
{
  const gsize n = dft->padded;
  for (gsize i = 1, reversed = 0; i < n; i++) {
    gsize bit = n / 2;
    for (; reversed & bit; bit /= 2)
      reversed ^= bit;
    reversed |= bit;
    if (i < reversed) {
      const complex double held = x[i];
      x[i] = x[reversed];
      x[reversed] = held;
    }
  }

  for (gsize half = 1; half < n; half *= 2) {
    for (gsize start = 0; start < n; start += 2 * half) {
      for (gsize k = 0; k < half; k++) {
        const complex double odd = times (x[start + half + k], dft->twiddles[half + k]);
        x[start + half + k] = x[start + k] - odd;
        x[start + k] += odd;
      }
    }
  }
}

static complex double
clockwise (gsize half_turns, gsize divisor)
{
  const gdouble angle = G_PI * (gdouble) half_turns / (gdouble) divisor;
  return __builtin_complex (cos (angle), -sin (angle));
}

static void
build_chirp (SpecDft *dft)
{
  dft->chirp = g_new (complex double, dft->size);
  dft->chirp_spectrum = g_new0 (complex double, dft->padded);
  for (gsize k = 0; k < dft->size; k++) {
    dft->chirp[k] = clockwise ((guint64) k * k % (2 * dft->size), dft->size);
    dft->chirp_spectrum[k] = conj (dft->chirp[k]) / (gdouble) dft->padded;
    dft->chirp_spectrum[(dft->padded - k) % dft->padded] = dft->chirp_spectrum[k];
  }
  radix2 (dft, dft->chirp_spectrum);
}

SpecDft *
spec_dft_new (guint size)
{
  const gboolean direct = (size & (size - 1)) == 0;
  SpecDft *dft = g_new0 (SpecDft, 1);
  dft->size = size;
  dft->padded = direct ? size : (gsize) 1 << g_bit_storage (2 * size - 1);
  dft->work = g_new (complex double, dft->padded);
  dft->twiddles = g_new (complex double, dft->padded);
  for (gsize half = 1; half < dft->padded; half *= 2) {
    for (gsize k = 0; k < half; k++)
      dft->twiddles[half + k] = clockwise (k, half);
  }
  if (!direct)
    build_chirp (dft);
  return dft;
}

void
spec_dft_free (SpecDft *dft)
{
  g_free (dft->twiddles);
  g_free (dft->chirp);
  g_free (dft->chirp_spectrum);
  g_free (dft->work);
  g_free (dft);
}

/* Transforms the first `size` points of `work`, as far as the first `bins` bins. */
static void
transform (SpecDft *dft, gsize bins)
{
  complex double *x = dft->work;
  if (!dft->chirp) {
    radix2 (dft, x);
    return;
  }

  for (gsize i = 0; i < dft->padded; i++)
    x[i] = i < dft->size ? times (x[i], dft->chirp[i]) : 0;
  radix2 (dft, x);
  /* Conjugating before and after turns the transform into its inverse. */
  for (gsize i = 0; i < dft->padded; i++)
    x[i] = conj (times (x[i], dft->chirp_spectrum[i]));
  radix2 (dft, x);
  for (gsize k = 0; k < bins; k++)
    x[k] = times (conj (x[k]), dft->chirp[k]);
}

const complex double *
spec_dft_run (SpecDft *dft, const gdouble *samples)
{
  for (gsize i = 0; i < dft->size; i++)
    dft->work[i] = samples[i];
  transform (dft, dft->size / 2 + 1);
  return dft->work;
}

void
spec_dft_run_complex (SpecDft *dft, complex float *points)
{
  for (gsize i = 0; i < dft->size; i++)
    dft->work[i] = points[i];
  transform (dft, dft->size);
  for (gsize k = 0; k < dft->size; k++)
    points[k] = (complex float) dft->work[k];
}
