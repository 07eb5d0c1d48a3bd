/* The reference judges every other suite, so it must be right and must be able to say no. */
#include <complex.h>
#include <math.h>

#include "tests/analysis/suites.h"
#include "tests/support/dft.h"
#include "tests/support/reference.h"

static void
test_dft (void)
{
  const SpecSignal noise = spec_signal_noise (64, 1, 1);
  gdouble samples[64];
  for (guint n = 0; n < G_N_ELEMENTS (samples); n++)
    samples[n] = noise.at (&noise, n, 0);

  for (guint size = 2; size <= G_N_ELEMENTS (samples); size++) {
    g_autoptr (SpecDft) dft = spec_dft_new (size);
    const complex double *bins = spec_dft_run (dft, samples);
    for (guint k = 0; k <= size / 2; k++) {
      complex double sum = 0;
      for (guint n = 0; n < size; n++)
        sum += samples[n] * cexp (-2 * G_PI * I * k * n / size);
      g_assert_cmpfloat (cabs (bins[k] - sum), <, 1e-12);
    }
  }
}

/* Whether the reference accepts its own first row with one value, or all of them, changed. */
static gboolean
accepts (const char *text, const SpecSignal *signal, gboolean all, gdouble factor, gdouble offset)
{
  const SpecSettings settings = spec_test_settings (text);
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &mono_16k, signal);
  const guint count = spec_reference_shape (reference).values;
  g_autofree gdouble *exact = spec_reference_compute (reference, 0, 1);
  g_autofree float *row = g_new (float, count);
  for (guint i = 0; i < count; i++)
    row[i] = (float) (all || i == count / 2 ? exact[i] * factor + offset : exact[i]);
  return spec_reference_check (reference, 0, 1, row, NULL);
}

static void
test_small_errors_are_found (void)
{
  static const char *const linear[] = {"", "output=complex", "preset=welch", "preset=librosa"};
  static const char *const logarithmic[] = {"preset=whisper", "preset=kaldi mfcc=13", "log=db"};
  const SpecSignal noise = spec_signal_noise (4000, 0.5, 1);
  g_assert_false (accepts ("", &noise, TRUE, 1 + 2e-5, 0));
  for (guint i = 0; i < G_N_ELEMENTS (linear); i++) {
    g_assert_true (accepts (linear[i], &noise, TRUE, 1 + 1e-6, 0));
    g_assert_false (accepts (linear[i], &noise, FALSE, 1 + 3e-4, 0));
    g_assert_false (accepts (linear[i], &noise, FALSE, NAN, 0));
  }
  for (guint i = 0; i < G_N_ELEMENTS (logarithmic); i++) {
    g_assert_true (accepts (logarithmic[i], &noise, TRUE, 1, 1e-6));
    g_assert_false (accepts (logarithmic[i], &noise, FALSE, 1, 2e-3));
  }
}

static void
test_nan_must_stay (void)
{
  const gdouble samples[] = {0, 1, NAN, 1};
  const SpecSignal signal = spec_signal_from_samples (samples, 4, 1);
  const SpecSettings settings = spec_test_settings ("fft-size=4 log=db");
  g_autoptr (SpecReference) reference = spec_reference_new (&settings, &mono_16k, &signal);
  g_assert_true (spec_reference_check (reference, 0, 1, (float[]){NAN, NAN, NAN}, NULL));
  g_assert_false (spec_reference_check (reference, 0, 1, (float[]){NAN, -100, NAN}, NULL));
}

void
add_reference_tests (void)
{
  g_test_add_func ("/reference/dft", test_dft);
  g_test_add_func ("/reference/small-errors-are-found", test_small_errors_are_found);
  g_test_add_func ("/reference/nan-must-stay", test_nan_must_stay);
}
