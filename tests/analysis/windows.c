/* The plan's windows: their shapes, and the factors folded into them. */
#include <float.h>
#include <math.h>

#include "tests/analysis/suites.h"

/* The first five of nine samples from SciPy 1.17's get_window (); Povey is its Hann^0.85. */
static const struct {
  const char *window;
  gdouble periodic[5];
  gdouble symmetric[5];
} scipy_windows[] = {
    {"hann", {0, 0.11697778, 0.41317591, 0.75, 0.96984631}, {0, 0.14644661, 0.5, 0.85355339, 1}},
    {"hamming", {0.08, 0.18761956, 0.46012184, 0.77, 0.97225861},
        {0.08, 0.21473088, 0.54, 0.86526912, 1}},
    {"blackman", {0, 0.050869633, 0.2580005, 0.63, 0.95112987},
        {0, 0.066446609, 0.34, 0.77355339, 1}},
    {"blackman-harris", {6e-05, 0.015071173, 0.14703956, 0.520575, 0.93165927},
        {6e-05, 0.021735837, 0.21747, 0.69576416, 1}},
    {"flat-top", {-0.000421051, -0.020172032, -0.070199042, 0.19821053, 0.86247634},
        {-0.000421051, -0.026872193, -0.05473684, 0.44413536, 1}},
    {"rectangular", {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}},
    {"kaiser", {0.001332514, 0.052235357, 0.25831617, 0.63041193, 0.95118957},
        {0.001332514, 0.067472079, 0.34039362, 0.77382938, 1}},
    {"kaiser window-parameter=0", {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}},
    {"kaiser window-parameter=33", {6.7e-14, 6.0003648e-06, 0.0042191988, 0.1560438, 0.81774368},
        {6.7e-14, 1.7316261e-05, 0.012924443, 0.35642747, 1}},
    {"tukey", {0, 0.96984631, 1, 1, 1}, {0, 1, 1, 1, 1}},
    {"tukey window-parameter=0.8", {0, 0.1786062, 0.58682409, 0.9330127, 1},
        {0, 0.22221488, 0.69134172, 0.99039264, 1}},
    {"tukey window-parameter=0", {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}},
    {"tukey window-parameter=2", {0, 0.11697778, 0.41317591, 0.75, 0.96984631},
        {0, 0.14644661, 0.5, 0.85355339, 1}},
    {"povey", {0, 0.16139418, 0.47175308, 0.78307268, 0.97431072},
        {0, 0.1953563, 0.55478474, 0.87406975, 1}},
};

static void
assert_window (const char *window, gboolean symmetric, const gdouble *first_half)
{
  g_autofree char *text =
      g_strdup_printf ("fft-size=9 window-symmetric=%d window=%s", symmetric, window);
  g_test_message ("%s", text);
  g_autoptr (SpecPlan) plan = spec_test_plan (text, &mono_16k);
  for (gint i = 0; i < 9; i++) {
    const gdouble expected = first_half[i < 5 ? i : (symmetric ? 8 : 9) - i];
    g_assert_cmpfloat_with_epsilon (
        plan->frame->frame.window[i], expected, 1e-7 * fabs (expected) + 1e-14);
  }
}

static void
test_scipy (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (scipy_windows); i++) {
    assert_window (scipy_windows[i].window, FALSE, scipy_windows[i].periodic);
    assert_window (scipy_windows[i].window, TRUE, scipy_windows[i].symmetric);
  }
}

/* Each tiny window is refused, or can be scaled without dividing by next to nothing. */
static void
test_tiny (void)
{
  for (gint window = SPEC_WINDOW_HANN; window <= SPEC_WINDOW_POVEY; window++) {
    for (gint variant = 0; variant < 2 * 12; variant++) {
      const gint size = variant / 2 + 1, symmetric = variant % 2;
      g_autofree char *text = g_strdup_printf (
          "window=%d window-size=%d window-symmetric=%d scaling=spectrum", window, size, symmetric);
      const SpecSettings settings = spec_test_settings (text);
      g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &mono_16k, NULL);
      if (!plan) {
        g_assert_true (size == 2 && symmetric);
        continue;
      }
      gdouble sum = 0;
      for (gint i = 0; i < size; i++)
        sum += plan->frame->frame.window[i];
      g_assert_cmpfloat_with_epsilon (fabs (sum), G_SQRT2, 1e-6);
    }
  }
}

/* SciPy gives NaN here, since I0 overflows. Near its centre the window is a Gaussian. */
static void
test_huge_beta (void)
{
  g_autoptr (SpecPlan) plan = spec_test_plan ("window=kaiser window-parameter=1e6", &mono_16k);
  g_assert_cmpfloat (plan->frame->frame.window[512], ==, 1);
  g_assert_cmpfloat_with_epsilon (plan->frame->frame.window[513], exp (-1e6 / 2 / 512 / 512), 1e-6);
  for (gint i = 0; i < 1024; i++)
    g_assert_true (plan->frame->frame.window[i] == 0 ||
        (plan->frame->frame.window[i] >= FLT_MIN && plan->frame->frame.window[i] <= 1));
}

static void
test_factors (void)
{
  const SpecInput input = {SPEC_FORMAT_S24_32, .channels = 4, .rate = 8000};
  g_autoptr (SpecPlan) plan =
      spec_test_plan ("window=rectangular channel-mode=mix input-gain=-6", &input);
  g_assert_cmpfloat (plan->frame->frame.window[0], ==, -6.0 / 4 / (1 << 23));
  g_assert_false (plan->spectrum->spectrum.halves_edge_bins);
}

void
add_window_tests (void)
{
  g_test_add_func ("/windows/scipy", test_scipy);
  g_test_add_func ("/windows/tiny", test_tiny);
  g_test_add_func ("/windows/huge-beta", test_huge_beta);
  g_test_add_func ("/windows/factors", test_factors);
}
