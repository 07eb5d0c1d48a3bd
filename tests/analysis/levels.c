/* Calibration, against physics rather than the reference. It runs on the CPU back end; the other
 * back ends take the same factors from the plan. */
#include <math.h>

#include "engine/run/executor.h"
#include "tests/analysis/suites.h"
#include "tests/support/signals.h"

static float *
first_frame (SpecPlan *plan, const SpecSignal *signal)
{
  SpecOptions options = spec_default_options;
  options.backend = SPEC_CHOOSE_CPU;
  g_autoptr (SpecExecutor) executor = spec_executor_new ();
  g_assert_true (
      spec_executor_open (executor, plan, &options, &(SpecWorkload){.use = SPEC_USE_MEMORY}, NULL));

  g_assert_cmpint (spec_plan_count_output_frames (plan, signal->length), ==, 1);
  g_autofree guint8 *samples = spec_signal_encode (signal, &plan->input, 0, signal->length, NULL);
  const SpecRun run = {
      samples, signal->length, .output = g_malloc (spec_shape_frame_bytes (&plan->output))};
  g_assert_true (
      spec_executor_analyse_runs (executor, &run, 1, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, NULL));
  return run.output;
}

/* The density, summed over frequency, is the mean square. That fails if DC or a true Nyquist bin
 * is doubled, or if the last bin of an odd size is not. */
static void
test_parseval (void)
{
  for (gint size = 7; size <= 8; size++) {
    g_autofree char *text =
        g_strdup_printf ("fft-size=%d window=rectangular scaling=density", size);
    g_autoptr (SpecPlan) plan = spec_test_plan (text, &mono_16k);
    const SpecSignal signals[] = {spec_signal_tone (size, 0.5, 0),
        spec_signal_tone (size, 0.5, 0.5), spec_signal_noise (size, 1, 1)};

    for (guint i = 0; i < G_N_ELEMENTS (signals); i++) {
      g_autofree float *density = first_frame (plan, &signals[i]);
      gdouble mean_square = 0, power = 0;
      for (gint n = 0; n < size; n++)
        mean_square += pow (signals[i].at (&signals[i], n, 0), 2) / size;
      for (guint bin = 0; bin < spec_shape_values (&plan->output); bin++)
        power += density[bin] * 16000.0 / size;
      g_assert_cmpfloat_with_epsilon (power, mean_square, 1e-6);
    }
  }
}

static void
test_tone_levels (void)
{
  static const struct {
    const char *text;
    gdouble bin, level, tolerance;
  } cases[] = {
      {"scaling=full-scale log=db", 100, 0, 1e-3},
      {"scaling=full-scale log=db output=magnitude window=kaiser window-size=800", 100, 0, 1e-3},
      {"scaling=full-scale log=db window=flat-top", 100.5, 0, 0.01},
      {"scaling=full-scale log=db input-gain=10", 100, 20, 1e-3},
      {"scaling=spectrum", 100, 0.5, 1e-4},
      {"scaling=spectrum output=magnitude", 100, G_SQRT2 / 2, 1e-4},
      {"scaling=band window=rectangular", 100, 0.5, 1e-4},
      {"scaling=spectrum output=magnitude power-floor=3.5", 100, 2, 1e-4},
      {"scaling=spectrum output=magnitude power-floor=4 power-floor-mode=clamp", 100, 2, 1e-4},
      /* The tone is at 1562.5 Hz, where the made-up sensor gives -170.492 dB. */
      {"scaling=full-scale log=db calibration=@curve", 100, 170.492, 1e-3},
      {"scaling=full-scale log=db weighting=a output=magnitude", 100, 0.962, 2e-3},
      /* Hann's noise bandwidth is 1.5 bins. */
      {"scaling=density", 100, 0.5 / (1.5 * 16000 / 1024), 1e-5},
  };
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 1, .rate = 16000};
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (SpecPlan) plan = spec_test_plan (cases[i].text, &input);
    const SpecSignal tone = spec_signal_tone (1024, 1, cases[i].bin / 1024);
    g_autofree float *spectrum = first_frame (plan, &tone);
    g_assert_cmpfloat_with_epsilon (spectrum[100], cases[i].level, cases[i].tolerance);
  }
}

/* The bands' levels add up to the tone's mean square, even where it lies on an edge. */
static void
test_band_levels (void)
{
  static const struct {
    const char *bands;
    guint count;
    gdouble first_centre;
  } cases[] = {{"octave", 9, 15.8489}, {"third-octave", 29, 10}, {"millidecade", 1700, 0}};
  const SpecSignal tone = spec_signal_tone (1024, 1, 1412.5 / 16000);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *text = g_strdup_printf (
        "preset=librosa fft-size=1024 padding=none scaling=band bands=%s", cases[i].bands);
    g_autoptr (SpecPlan) plan = spec_test_plan (text, &mono_16k);
    g_assert_cmpuint (plan->output.bins, ==, cases[i].count);
    g_assert_cmpfloat_with_epsilon (
        spec_axis_get_band (&plan->output.axis, 0).centre, cases[i].first_centre, 1e-4);

    g_autofree float *levels = first_frame (plan, &tone);
    gdouble sum = 0;
    for (guint band = 0; band < plan->output.bins; band++)
      sum += levels[band];
    g_assert_cmpfloat_with_epsilon (sum, 0.5, 1e-5);
  }
}

static gdouble
complex_tone_at (const SpecSignal *signal, gint64 position, guint channel)
{
  const gdouble phase = 2 * G_PI * signal->cycles * (gdouble) position;
  return channel == 0 ? cos (phase) : sin (phase);
}

static void
test_iq_tone_is_on_its_own_side (void)
{
  const SpecInput input = {SPEC_FORMAT_F32, .channels = 2, .rate = 2400000};
  const SpecSignal tone = {complex_tone_at, .length = 24, .cycles = -700.0 / 2400};
  g_autoptr (SpecPlan) plan = spec_test_plan (
      "input=iq center-frequency=100e6 fft-size=24 scaling=full-scale log=db", &input);
  g_autofree float *levels = first_frame (plan, &tone);
  g_assert_cmpuint (plan->output.bins, ==, 24);
  g_assert_cmpfloat (spec_axis_get_band (&plan->output.axis, 5).centre, ==, 99.3e6);
  g_assert_cmpfloat_with_epsilon (levels[5], 0, 1e-4);
  g_assert_cmpfloat (levels[19], <, -99);
}

void
add_level_tests (void)
{
  g_test_add_func ("/levels/parseval", test_parseval);
  g_test_add_func ("/levels/tones", test_tone_levels);
  g_test_add_func ("/levels/bands", test_band_levels);
  g_test_add_func ("/levels/iq-tone-is-on-its-own-side", test_iq_tone_is_on_its_own_side);
}
