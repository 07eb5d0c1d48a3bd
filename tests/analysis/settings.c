/* The settings table, the presets, and settings as properties and as text. */

#include "io/tables/tables.h"
#include "tests/analysis/suites.h"

static void
assert_equivalent (const char *text, const char *spelled_out)
{
  SpecSettings actual = spec_test_settings (text), expected = spec_test_settings (spelled_out);
  actual.preset = expected.preset = SPEC_PRESET_NONE;
  g_autofree char *actual_text = spec_settings_to_string (&actual);
  g_autofree char *expected_text = spec_settings_to_string (&expected);
  g_assert_cmpstr (actual_text, ==, expected_text);
  g_assert_true (spec_settings_equal (&actual, &expected));
}

static void
test_defaults (void)
{
  const SpecSettings expected = {
      .input_gain = 1,
      .fft_size = 1024,
      .window_size = 1024,
      .hop_size = 256,
      .mel_normalize = TRUE,
      .average = 1,
      .reference_channel = -1,
      .log_floor = 1e-10,
  };
  const SpecSettings actual = spec_test_settings ("");
  g_assert_true (spec_settings_equal (&actual, &expected));
}

static void
test_a_scaling_lowers_the_default_floor (void)
{
  static const struct {
    const char *settings;
    gdouble floor;
  } cases[] = {{"scaling=band", 1e-30}, {"preset=welch", 1e-30},
      {"preset=welch scaling=none", 1e-10}, {"preset=welch log-floor=1e-10", 1e-10},
      {"preset=hifigan scaling=spectrum", 1e-5}};
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    g_assert_cmpfloat (spec_test_settings (cases[i].settings).log_floor, ==, cases[i].floor);
}

static void
test_a_presets_power_floor_is_only_for_magnitudes (void)
{
  g_assert_cmpfloat (spec_test_settings ("preset=hifigan").power_floor, ==, 1e-9);
  g_autoptr (SpecPlan) plan = spec_test_plan ("preset=hifigan output=power", &mono_16k);
  g_assert_cmpfloat (plan->settings.power_floor, ==, 0);
}

static void
test_presets (void)
{
  assert_equivalent ("preset=librosa", "fft-size=2048 hop-size=512 padding=zero mel-bands=128");
  assert_equivalent ("preset=torchaudio",
      "fft-size=400 hop-size=200 padding=reflect mel-bands=128 mel-scale=htk mel-normalize=false");
  assert_equivalent ("preset=scipy",
      "fft-size=256 hop-size=224 window=tukey window-parameter=0.25 window-align=left "
      "remove-dc=true scaling=density");
  assert_equivalent ("preset=welch",
      "fft-size=256 hop-size=128 window-align=left remove-dc=true scaling=density average=0");
  assert_equivalent ("preset=whisper",
      "rate=16000 channel-mode=mix fft-size=400 hop-size=160 padding=reflect drop-last-frame=true "
      "mel-bands=80 log=log10");
  assert_equivalent ("preset=kaldi",
      "rate=16000 channel-mode=mix input-gain=32768 fft-size=512 window-size=400 hop-size=160 "
      "window-align=left window=povey window-symmetric=true remove-dc=true preemphasis=0.97 "
      "mel-bands=23 mel-scale=kaldi min-frequency=20 mel-normalize=false log=ln "
      "log-floor=1.1920928955078125e-7");
  assert_equivalent ("preset=ast", "preset=kaldi input-gain=1 window=hann mel-bands=128");
  assert_equivalent ("preset=nemo",
      "rate=16000 channel-mode=mix fft-size=512 window-size=400 hop-size=160 window-symmetric=true "
      "padding=zero drop-last-frame=true preemphasis=0.97 preemphasis-mode=stream mel-bands=80 "
      "log=ln log-floor=5.9604644775390625e-8 log-floor-mode=add");
}

static void
test_user_wins (void)
{
  g_assert_cmpint (spec_test_settings ("mel-bands=128 preset=whisper").mel_bands, ==, 128);
  g_assert_cmpint (spec_test_settings ("preset=whisper mel-bands=128").mel_bands, ==, 128);
  g_assert_cmpint (spec_test_settings ("mel-bands=0 preset=whisper").mel_bands, ==, 0);
  assert_equivalent ("preset=kaldi preset=scipy", "preset=scipy");
}

static void
test_derived_values (void)
{
  static const struct {
    const char *text;
    gint window_size, hop_size;
  } cases[] = {
      {"fft-size=3", 3, 1},
      {"window-size=402", 402, 100},
      {"preset=librosa fft-size=1024 hop-size=0", 1024, 512},
      {"preset=torchaudio window-size=1", 1, 1},
      {"preset=torchaudio fft-size=1023", 1023, 511},
      {"preset=scipy fft-size=100", 100, 88},
      {"preset=welch window-size=101", 101, 51},
      {"preset=kaldi fft-size=1024", 400, 160},
      {"preset=kaldi window-size=0", 512, 160},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    const SpecSettings settings = spec_test_settings (cases[i].text);
    g_assert_cmpint (settings.window_size, ==, cases[i].window_size);
    g_assert_cmpint (settings.hop_size, ==, cases[i].hop_size);
  }
  g_assert_cmpfloat (spec_test_settings ("preset=scipy window=kaiser").window_parameter, ==, 8.6);
}

static void
test_round_trips (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint round = 0; round < 100; round++) {
    g_autofree char *text = spec_test_random_settings (random, &mono_16k, 512);
    const SpecSettings original = spec_test_settings (text);
    g_autofree char *again = spec_settings_to_string (&original);
    g_assert_cmpstr (again, ==, text);

    SpecChoices choices = {0};
    for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
      g_autofree char *value = spec_setting_to_text (&spec_setting_table[i], &original);
      g_assert_true (spec_choices_read (&choices, i, value, NULL));
    }
    SpecSettings copy;
    spec_choices_resolve (&choices, &copy);
    g_assert_true (spec_settings_equal (&copy, &original));
    copy.mfcc++;
    g_assert_false (spec_settings_equal (&copy, &original));
  }
}

static void
test_find_unset_and_copy (void)
{
  g_assert_cmpint (spec_setting_find ("no-such-setting"), ==, -1);
  for (gint i = 0; i < SPEC_N_SETTINGS; i++)
    g_assert_cmpint (spec_setting_find (spec_setting_name (i)), ==, i);

  g_auto (SpecChoices) choices = {0}, copy = {0};
  g_assert_true (spec_choices_parse (&choices, "preset=whisper mel-bands=128", NULL));
  spec_choices_copy (&copy, &choices);
  spec_choices_unset (&choices, spec_setting_find ("mel-bands"));

  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);
  g_assert_cmpint (settings.mel_bands, ==, 80);
  spec_choices_resolve (&copy, &settings);
  g_assert_cmpint (settings.mel_bands, ==, 128);
  spec_choices_clear (&copy);
  spec_choices_resolve (&copy, &settings);
  g_assert_cmpint (settings.mel_bands, ==, 0);
}

static void
test_defaults_rank_between_preset_and_user (void)
{
  g_auto (SpecChoices) choices = {0};
  g_assert_true (spec_choices_parse (&choices, "preset=whisper mel-bands=128 clip.frames=0", NULL));
  spec_choices_set_default (&choices, "mel-bands", "40");
  spec_choices_set_default (&choices, "log", "db");
  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);
  g_assert_cmpint (settings.mel_bands, ==, 128);
  g_assert_cmpint (settings.log, ==, SPEC_LOG_DB);
  g_assert_false (spec_choices_is_set (&choices, "log"));
  g_assert_true (spec_choices_is_any_set (&choices, SPEC_GROUP_CLIP));
  g_assert_false (spec_choices_is_any_set (&choices, SPEC_GROUP_READING));
}

static void
test_check_allows_for_iq_files (void)
{
  g_auto (SpecChoices) choices = {0};
  g_assert_true (spec_choices_parse (&choices, "min-frequency=-1000", NULL));
  g_assert_true (spec_choices_check (&choices, NULL));
  g_assert_true (spec_choices_parse (&choices, "input=real", NULL));
  g_assert_false (spec_choices_check (&choices, NULL));
}

static void
test_table_hash (void)
{
  const gdouble values[] = {1, 2, 3, 4}, others[] = {1, 2, 3, 5};
  g_autoptr (SpecTable) square = spec_table_new (2, 2, values, "a.npy");
  g_autoptr (SpecTable) same = spec_table_new (2, 2, values, NULL);
  g_autoptr (SpecTable) row = spec_table_new (1, 4, values, "a.npy");
  g_autoptr (SpecTable) changed = spec_table_new (2, 2, others, "a.npy");
  g_assert_true (spec_table_equal (square, same));
  g_assert_false (spec_table_equal (square, row));
  g_assert_false (spec_table_equal (square, changed));
  g_assert_false (spec_table_equal (square, NULL));
  /* From Python: hashlib.sha256(struct.pack("<2I4d", 2, 2, 1, 2, 3, 4)) */
  g_assert_cmpstr (
      square->hash, ==, "sha256:676f6667e61576087d3335afb7a77334f1d07d7795b9737786f5252a1fa9997d");
}

void
add_settings_tests (void)
{
  g_test_add_func ("/settings/defaults", test_defaults);
  g_test_add_func ("/settings/a-presets-power-floor-is-only-for-magnitudes",
      test_a_presets_power_floor_is_only_for_magnitudes);
  g_test_add_func ("/settings/presets", test_presets);
  g_test_add_func ("/settings/floor", test_a_scaling_lowers_the_default_floor);
  g_test_add_func ("/settings/user-wins", test_user_wins);
  g_test_add_func ("/settings/derived-values", test_derived_values);
  g_test_add_func ("/settings/find-unset-and-copy", test_find_unset_and_copy);
  g_test_add_func ("/settings/defaults-rank-between-preset-and-user",
      test_defaults_rank_between_preset_and_user);
  g_test_add_func ("/settings/check-allows-for-iq-files", test_check_allows_for_iq_files);
  g_test_add_func ("/settings/table-hash", test_table_hash);
  g_test_add_func ("/settings/round-trips", test_round_trips);
}
