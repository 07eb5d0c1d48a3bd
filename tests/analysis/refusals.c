/* Settings that cannot work, and settings at their limits. */
#include <math.h>

#include "io/tables/tables.h"
#include "tests/analysis/suites.h"

static SpecPlan *
try_plan (const char *text, const SpecInput *input, GError **error)
{
  g_auto (SpecChoices) choices = {0};
  if (!spec_choices_parse (&choices, text, error))
    return NULL;
  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);
  return spec_plan_new (&settings, input, error);
}

static void
assert_says (const char *message, const char *part)
{
  if (!message || !strstr (message, part))
    g_test_fail_printf ("\"%s\" is not in: %s", part, message ? message : "(no message)");
}

static void
assert_refused (const char *text, const SpecInput *input, const char *cause, const char *remedy)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecPlan) plan = try_plan (text, input, &error);
  g_assert_null (plan);
  g_assert_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS);
  assert_says (error ? error->message : NULL, cause);
  assert_says (error ? error->message : NULL, remedy);
}

static void
test_messages (void)
{
  static const char *const cases[][3] = {
      {"fft-size=1", "fft-size=1 ", "from 2 to 1048576"},
      {"fft-size=512.5", "fft-size=512.5", "whole number"},
      {"fft-size=", "fft-size=", "whole number"},
      {"input-gain=nan", "input-gain=nan", "a number from"},
      {"window=custom", "window=custom", "needs window-values"},
      {"padding=wrap", "padding=wrap", "none, zero, reflect, kaldi, vocoder or causal"},
      {"remove-dc=2", "remove-dc=2", "false or true"},
      {"fft_size=512", "fft_size=512", "gst-inspect-1.0"},
      {"whisper", "whisper", "name=value"},
      {"output=coherence", "output=coherence needs an average", "average-time"},
      {"output=coherence average=0", "output=coherence", "only one"},
      {"output=cross reference-channel=1", "reference-channel=1", "channels=1"},
      {"reference-channel=0", "reference-channel=0", "use output=cross"},
      {"output=cross preset=whisper", "channel-mode=mix log=log10", "log=none"},
      {"output=cross average=4 average-mode=max", "average-mode=max", "average-mode=mean"},
      {"window-size=2048", "window-size=2048", "at most 1024"},
      {"preset=kaldi fft-size=256", "window-size=400", "at least 400"},
      {"preset=whisper output=complex", "mel-bands=80 log=log10", "mel-bands=0 log=none"},
      {"preset=welch output=complex", "scaling=density average=0", "scaling=none average=1"},
      {"mfcc=13", "mfcc=13", "mel-bands to at least 13"},
      {"mfcc=41 mel-bands=40 log=db", "mfcc=41", "at most 40"},
      {"mfcc=13 mel-bands=40", "log=none", "db, log10 or ln"},
      {"max-frequency=14000", "max-frequency=14000", "at most 8000"},
      {"min-frequency=8000.5", "min-frequency=8000.5", "at most 8000"},
      {"min-frequency=500 max-frequency=400", "min-frequency=500", "max-frequency=400"},
      {"min-frequency=101 max-frequency=102", "min-frequency=101", "93 or less"},
      {"fft-size=5 min-frequency=8000", "min-frequency=8000", "6400 or less"},
      {"min-frequency=8000 mel-bands=2", "mel-bands=2", "0.01 Hz apart"},
      {"log=db log-floor=0", "log-floor=0", "1.2e-38"},
      {"log=ln log-floor=1e-40", "log-floor=1e-40", "1.2e-38"},
      {"input-gain=1e-40", "input-gain=1e-40", "at least 1e-30"},
      {"input-gain=-1e31", "input-gain=-1e+31", "at most 1e+30"},
      {"power-floor=0.5", "power-floor=0.5", "output=magnitude"},
      {"preset=hifigan output=power power-floor=1e-9", "output=power", "power-floor=0"},
      {"output=magnitude power-floor=1e-40", "power-floor=1e-40", "1.2e-38"},
      {"window-size=2 window-symmetric=true", "window-size=2", "at least 3"},
      {"window=kaiser window-parameter=1e6 fft-size=9", "window-parameter=1000000", "8.6"},
      {"average-time=60", "average-time=60 ", "at least 16000000"},
      {"average-time=79e6 average-align=inside", "a window and a hop", "at least 80000000"},
      {"average-time=1e9 average-align=share average-mode=max", "average-mode=mean", "=center"},
      {"average-time=1e9 average-align=share hop-size=1023", "overlap", "Lower hop-size"},
      {"average-time=1e9 average=2", "average=2", "average=1, or average-time=0"},
      {"average-time=0.5", "average-time=0.5", "whole number from 0 to 9000000000000000"},
      {"min-frequency=-5", "min-frequency=-5", "input=iq"},
      {"input=iq", "channels=1", "input=real"},
      {"input=iq preset=librosa", "input=iq", "mel-bands=0"},
      {"input=iq bands=octave", "bands=octave", "bands=none"},
      {"bands=octave output=magnitude", "output=magnitude", "output=power"},
      {"bands=octave mel-bands=40", "mel-bands=40", "mel-bands=0"},
      {"bands=octave min-frequency=5000", "No band", "Lower min-frequency"},
      {"weighting=a output=complex", "weighting=a", "weighting=none"},
      {"rate=8000 resampler=none", "rate=8000", "resampler=none"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    assert_refused (cases[i][0], &mono_16k, cases[i][1], cases[i][2]);
}

static void
test_missing_file (void)
{
  g_auto (SpecChoices) choices = {0};
  g_autoptr (GError) error = NULL;
  g_assert_true (
      spec_choices_read (&choices, spec_setting_find ("calibration"), "/no/such.csv", NULL));
  g_assert_false (spec_choices_check (&choices, &error));
  assert_says (error->message, "calibration=/no/such.csv");
  assert_says (error->message, "cannot be opened");
}

static void
test_inputs (void)
{
  const SpecInput fast = {SPEC_FORMAT_S16, .channels = 256, .rate = 48000};
  g_autoptr (SpecPlan) plan = spec_test_plan ("max-frequency=14000", &fast);
  g_assert_cmpuint (plan->output.channels, ==, 256);
  assert_refused ("preset=whisper resampler=none", &fast, "rate=16000", "48000 Hz");
  assert_refused ("input-gain=1e13", &fast, "input-gain=1e+13", "at most 1e+12");
  assert_refused ("rate=47", &fast, "48000 Hz", "at most 1000");
  assert_refused ("rate=48000001", &fast, "48000 Hz", "at most 1000");
  assert_refused ("", &(SpecInput){.channels = 257, .rate = 8000}, "channels=257", "256");
  assert_refused ("", &(SpecInput){.channels = 1}, "rate=0", "from 1");
}

static void
test_tables (void)
{
  static const struct {
    const char *name;
    guint rows, columns;
    gdouble values[6];
    const char *words;
  } cases[] = {
      {"filterbank", 3, 2, {1}, "Transpose it"},
      {"filterbank", 1, 4, {1}, "(1, 4), but fft-size=4 gives 3 bins"},
      {"filterbank", 1, 4, {1}, "or change fft-size."},
      {"filterbank", 1, 3, {1, 1e39}, "1e+39"},
      {"filterbank", 1, 3, {1, NAN}, "nan"},
      {"calibration", 2, 3, {1}, "(2, 3)"},
      {"calibration", 2, 2, {20, 0, 10, 0}, "Row 1"},
      {"calibration", 1, 2, {20, NAN}, "Row 0"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (SpecTable) table =
        spec_table_new (cases[i].rows, cases[i].columns, cases[i].values, NULL);
    SpecSettings settings = spec_test_settings ("fft-size=4");
    *(g_str_equal (cases[i].name, "filterbank") ? &settings.filterbank : &settings.calibration) =
        table;
    g_autoptr (GError) error = NULL;
    g_assert_null (spec_plan_new (&settings, &mono_16k, &error));
    assert_says (error ? error->message : NULL, cases[i].words);
  }
}

static void
test_window_values (void)
{
  static const struct {
    const char *others;
    guint rows, columns;
    gdouble values[4];
    const char *words; /* or NULL if the window is taken */
  } cases[] = {
      {"preset=kaldi", 1, 3, {1, 2, 3}, NULL},
      {"window-size=0", 3, 1, {1, 2, 3}, NULL},
      {"window=custom window-size=3 scaling=density", 1, 3, {1, 0, -1}, NULL},
      {"", 2, 2, {1}, "(2, 2). It must be a vector"},
      {"window-size=4", 1, 3, {1}, "3 numbers, but window-size=4"},
      {"fft-size=2", 1, 3, {1}, "Set fft-size to at least 3"},
      {"window=hann", 1, 3, {1}, "window=hann and window-values"},
      {"", 1, 3, {1, NAN}, "nan at index 1"},
      {"", 1, 3, {1, 1, -INFINITY}, "inf at index 2"},
      {"", 1, 3, {0}, "only zeros"},
      {"", 1, 3, {1e-13}, "peaks at 1e-13"},
      {"", 1, 3, {1, -1e300}, "peaks at 1e+300"},
      {"input-gain=1e30", 1, 3, {1e6}, "input-gain=1e+30 is too large"},
      {"scaling=spectrum", 1, 3, {0.1, 0.2, -0.3}, "scaling=spectrum divides"},
      {"scaling=full-scale", 1, 3, {1, 0, -1}, "scaling=full-scale divides"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (SpecTable) table =
        spec_table_new (cases[i].rows, cases[i].columns, cases[i].values, NULL);
    g_auto (SpecChoices) choices = {0};
    g_assert_true (spec_choices_parse (&choices, cases[i].others, NULL));
    spec_choices_set_table (&choices, spec_setting_find ("window-values"), table);
    SpecSettings settings;
    spec_choices_resolve (&choices, &settings);
    g_autoptr (GError) error = NULL;
    g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &mono_16k, &error);
    if (cases[i].words) {
      assert_says (error ? error->message : NULL, cases[i].words);
    } else {
      g_assert_no_error (error);
      g_assert_cmpint (plan->settings.window_size, ==, 3);
    }
  }
}

static void
test_narrow_bands (void)
{
  g_autoptr (SpecPlan) coarse = spec_test_plan ("bands=third-octave", &mono_16k);
  assert_says (coarse->warning, "the lowest 9 of the 29 bands");
  assert_says (coarse->warning, "fft-size to 6934 ");
  static const char *const quiet[] = {
      "bands=third-octave fft-size=6934", "bands=millidecade fft-size=16000"};
  for (guint i = 0; i < G_N_ELEMENTS (quiet); i++) {
    g_autoptr (SpecPlan) plan = spec_test_plan (quiet[i], &mono_16k);
    g_assert_cmpstr (plan->warning, ==, NULL);
  }
}

static void
test_failed_parse_changes_nothing (void)
{
  g_auto (SpecChoices) choices = {0};
  g_assert_false (spec_choices_parse (&choices, "fft-size=512 window=square", NULL));
  g_assert_false (spec_choices_is_any_set (&choices, SPEC_GROUP_ANALYSIS));
}

/* A GObject property lets NaN through to here. */
static void
test_nan_property (void)
{
  SpecSettings settings = spec_test_settings ("");
  settings.preemphasis = NAN;
  g_autoptr (GError) error = NULL;
  g_assert_false (spec_settings_check (&settings, &error));
  assert_says (error ? error->message : NULL, "preemphasis=nan");
}

static void
test_empty_bands (void)
{
  g_autoptr (SpecPlan) sparse = spec_test_plan ("fft-size=256 mel-bands=128", &mono_16k);
  assert_says (sparse->warning, "mel-bands=128");
  assert_says (sparse->warning, "fft-size to 343 ");

  static const char *const quiet[] = {
      "fft-size=343 mel-bands=128", "preset=ast", "preset=whisper mel-bands=128", "preset=nemo"};
  for (guint i = 0; i < G_N_ELEMENTS (quiet); i++) {
    g_autoptr (SpecPlan) plan = spec_test_plan (quiet[i], &mono_16k);
    g_assert_cmpstr (plan->warning, ==, NULL);
  }
  g_autoptr (SpecPlan) changed = spec_test_plan ("preset=ast mel-bands=256", &mono_16k);
  assert_says (changed->warning, "mel-bands=256");
}

static const SpecStage *
find_stage (const SpecPlan *plan, SpecStageKind kind)
{
  for (const SpecStage *stage = plan->stages; stage < spec_plan_stages_end (plan); stage++)
    if (stage->kind == kind)
      return stage;
  return NULL;
}

static void
assert_sound (const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  g_assert_cmpuint (plan->spectrum->output.bins, >, 0);
  g_assert_cmpuint (
      plan->spectrum->output.axis.first_bin + plan->spectrum->output.bins, <=, s->fft_size / 2 + 1);
  g_assert_cmpint (spec_plan_count_frames (plan, G_GINT64_CONSTANT (1) << 50), >, 0);
  const SpecStage *log = find_stage (plan, SPEC_STAGE_LOG);
  const SpecStage *mel = find_stage (plan, SPEC_STAGE_FILTERBANK);
  gdouble sum = log ? log->log.of_floor : 0;
  for (gint i = 0; i < s->window_size; i++)
    sum += plan->frame->frame.window[i];
  for (guint i = 0; mel && i < mel->filterbank.weight_count; i++)
    sum += mel->filterbank.weights[i];
  g_assert_true (isfinite (sum));
}

static void
try_limit (const char *base, const char *name, gdouble value)
{
  g_autofree char *text = g_strdup_printf ("%s %s=%.17g", base, name, value);
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecPlan) plan = try_plan (text, &mono_16k, &error);
  if (plan)
    assert_sound (plan);
  else
    assert_says (error->message, name);
}

static void
test_limits (void)
{
  static const char *const bases[] = {
      "", "preset=kaldi mfcc=13", "preset=welch window=kaiser", "bands=octave weighting=a"};
  for (guint b = 0; b < G_N_ELEMENTS (bases); b++) {
    for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
      const SpecSetting *setting = &spec_setting_table[i];
      if (setting->kind == SPEC_SETTING_INT || spec_setting_is_real (setting)) {
        try_limit (bases[b], setting->name, (gdouble) setting->minimum);
        try_limit (bases[b], setting->name, (gdouble) setting->maximum);
      }
    }
  }
}

static void
test_extreme_rates (void)
{
  static const char *const texts[] = {"fft-size=2 mel-bands=1024", "fft-size=3 scaling=density",
      "fft-size=1048576 window-size=1 mel-bands=1024 mel-scale=kaldi max-frequency=0.4"};
  for (guint i = 0; i < 2 * G_N_ELEMENTS (texts); i++) {
    const SpecInput input = {SPEC_FORMAT_S32, .channels = 1, .rate = i % 2 ? G_MAXINT : 1};
    g_autoptr (SpecPlan) plan = spec_test_plan (texts[i / 2], &input);
    assert_sound (plan);
  }
}

void
add_refusal_tests (void)
{
  g_test_add_func ("/refusals/messages", test_messages);
  g_test_add_func ("/refusals/inputs", test_inputs);
  g_test_add_func ("/refusals/missing-file", test_missing_file);
  g_test_add_func ("/refusals/tables", test_tables);
  g_test_add_func ("/refusals/window-values", test_window_values);
  g_test_add_func ("/refusals/narrow-bands", test_narrow_bands);
  g_test_add_func ("/refusals/failed-parse-changes-nothing", test_failed_parse_changes_nothing);
  g_test_add_func ("/refusals/nan-property", test_nan_property);
  g_test_add_func ("/refusals/empty-bands", test_empty_bands);
  g_test_add_func ("/refusals/limits", test_limits);
  g_test_add_func ("/refusals/extreme-rates", test_extreme_rates);
}
