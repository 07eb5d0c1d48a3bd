/* A plan's framing, shape and tables. */
#include <math.h>

#include "engine/cpu/cpu.h"
#include "tests/analysis/suites.h"

static void
test_framing (void)
{
  static const struct {
    const char *more;
    gint64 samples, frames, center_offset;
  } cases[] = {
      {"window-align=left", 10160, 62, 200},
      {"", 10160, 61, 256},
      {"padding=zero", 10160, 64, 0},
      {"padding=reflect drop-last-frame=true", 10160, 63, 0},
      {"padding=kaldi window-align=left", 10160, 64, 80},
      {"padding=vocoder", 10240, 64, 80},
      {"padding=vocoder", 159, 0, 80},
      {"padding=vocoder hop-size=600", 1112, 2, 256},
      {"padding=causal", 159, 0, -96},
      {"padding=causal", 160, 1, -96},
      {"padding=causal window-align=left", 10399, 64, -40},
      {"padding=causal hop-size=600", 1199, 1, 344},
      {"padding=kaldi", 79, 0, 80},
      {"padding=kaldi", 80, 1, 80},
      {"", 511, 0, 256},
      {"drop-last-frame=true", 511, 0, 256},
      {"padding=reflect", 1, 1, 0},
      {"padding=zero fft-size=401", 160, 1, 0},
      {"padding=reflect pad-to-multiple=480000", 0, 0, 0},
      {"preset=whisper pad-to-multiple=480000 fft-size=400", 1, 3000, 0},
      {"preset=whisper pad-to-multiple=480000 fft-size=400", 480001, 6000, 0},
      {"hop-size=1", G_GINT64_CONSTANT (1) << 40, (G_GINT64_CONSTANT (1) << 40) - 511, 256},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree char *text =
        g_strconcat ("fft-size=512 window-size=400 hop-size=160 ", cases[i].more, NULL);
    g_autoptr (SpecPlan) plan = spec_test_plan (text, &mono_16k);
    g_assert_cmpint (spec_plan_count_frames (plan, cases[i].samples), ==, cases[i].frames);
    g_assert_cmpint (plan->center_offset, ==, cases[i].center_offset);
  }
}

static void
test_shapes (void)
{
  static const struct {
    const char *text;
    guint bins, values;
    gdouble first_frequency, last_frequency;
  } cases[] = {
      {"", 513, 513, 0, 8000},
      {"fft-size=5 output=complex", 3, 6, 0, 6400},
      {"min-frequency=1000 max-frequency=2000", 65, 65, 1000, 2000},
      {"min-frequency=1000.1 max-frequency=1999.9", 63, 63, 1015.625, 1984.375},
      {"min-frequency=8000", 1, 1, 8000, 8000},
      {"fft-size=6 min-frequency=2666.666667 max-frequency=5333.333333", 2, 2, 8000 / 3.0,
          16000 / 3.0},
      {"preset=kaldi mfcc=13", 13, 13, 20, 8000},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (SpecPlan) plan = spec_test_plan (cases[i].text, &mono_16k);
    g_assert_cmpuint (plan->output.bins, ==, cases[i].bins);
    g_assert_cmpuint (spec_shape_values (&plan->output), ==, cases[i].values);
    gdouble first, last;
    spec_plan_get_frequency_range (plan, &first, &last);
    g_assert_cmpfloat_with_epsilon (first, cases[i].first_frequency, 1e-9);
    g_assert_cmpfloat_with_epsilon (last, cases[i].last_frequency, 1e-9);
  }
}

/* Back ends rely on this layout. */
static void
assert_mel_layout (const SpecPlan *plan)
{
  const SpecStage *mel = spec_plan_leading_filterbank (plan);
  guint next_weight = 0, previous_bin = 0;
  for (gint i = 0; i < plan->settings.mel_bands; i++) {
    const SpecFilter *band = &mel->filterbank.filters[i];
    g_assert_cmpuint (band->count, >=, 1);
    g_assert_cmpuint (band->first_weight, ==, next_weight);
    g_assert_cmpuint (band->first_bin, >=, previous_bin);
    g_assert_cmpuint (band->first_bin + band->count, <=, mel->input.bins);
    next_weight += band->count;
    previous_bin = band->first_bin;
  }
  g_assert_cmpuint (next_weight, ==, mel->filterbank.weight_count);
}

static void
test_mel_layout (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint round = 0; round < 300; round++) {
    const gint size = g_rand_int_range (random, 2, round % 2 ? 20 : 3000);
    const gint bands = g_rand_int_range (random, 1, SPEC_MAX_MEL_BANDS + 1);
    g_autofree char *text = g_strdup_printf (
        "fft-size=%d mel-bands=%d mel-scale=%u min-frequency=%u", size, bands, round % 3, round);
    g_autoptr (SpecPlan) plan = spec_test_plan (text, &mono_16k);
    assert_mel_layout (plan);
  }
}

static void
assert_finishes (const char *text, const gdouble *linear, const gdouble *expected)
{
  g_autofree char *settings = g_strconcat (text, " average=0", NULL);
  g_autoptr (SpecPlan) plan = spec_test_plan (settings, &mono_16k);
  const float frame[] = {(float) linear[0], (float) linear[1], (float) linear[2]};
  float output[3];
  SpecAverager averager;
  spec_averager_init (&averager, plan);
  spec_averager_add (&averager, frame, 7, (SpecTrim){0});
  spec_averager_finish (&averager, output);
  spec_averager_clear (&averager);
  for (guint i = 0; i < spec_shape_values (&plan->output); i++) {
    if (isnan (expected[i]))
      g_assert_true (isnan (output[i]));
    else
      g_assert_cmpfloat_with_epsilon (output[i], expected[i], 1e-5);
  }
}

static void
test_finish (void)
{
  const gdouble linear[] = {100, 0, NAN};
  assert_finishes ("fft-size=4", linear, linear);
  assert_finishes ("fft-size=4 log=db", linear, (gdouble[]){20, -100, NAN});
  assert_finishes ("fft-size=4 log=db output=magnitude", linear, (gdouble[]){40, -200, NAN});
  assert_finishes (
      "fft-size=4 log=ln log-floor=1 log-floor-mode=add", linear, (gdouble[]){log (101), 0, NAN});
  assert_finishes ("mel-bands=3 log=log10 mfcc=2", linear, (gdouble[]){NAN, NAN, 0});
  assert_finishes ("mel-bands=3 log=log10 mfcc=2", (gdouble[]){1000, 100, 10},
      (gdouble[]){6 / sqrt (3), G_SQRT2, 0});
}

void
add_plan_tests (void)
{
  g_test_add_func ("/plan/framing", test_framing);
  g_test_add_func ("/plan/shapes", test_shapes);
  g_test_add_func ("/plan/mel-layout", test_mel_layout);
  g_test_add_func ("/plan/finish", test_finish);
}
