/* The frames of one run, however it is cut into buffers and batches. */
#include <math.h>

#include "tests/element/cases.h"
#include "tests/support/environment.h"
#include "tests/support/settings.h"

#define SPEECH "fft-size=512 window-size=400 hop-size=160 "

static GBytes *
analyse (const char *properties, SpecSignal signal, gint64 step)
{
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, signal, 0);
  return spec_rig_analyse (rig, &run, step);
}

static gsize
count_rows (const char *properties, gint64 samples, guint bins)
{
  g_autoptr (GBytes) values = analyse (properties, spec_signal_noise (samples, 0.5, 1), 0);
  return g_bytes_get_size (values) / sizeof (float) / bins;
}

GST_START_TEST (test_frame_counts)
{
  assert_equals_int (count_rows (SPEECH "window-align=left", 10160, 257), 62);
  assert_equals_int (count_rows (SPEECH, 10160, 257), 61);
  assert_equals_int (count_rows (SPEECH "padding=reflect", 10160, 257), 64);
}
GST_END_TEST

static gdouble
impulse_at_1000 (const SpecSignal *signal, gint64 position, guint channel)
{
  return position == 1000;
}

GST_START_TEST (test_impulse_has_the_predicted_weight_and_phase)
{
  const SpecSignal impulse = {.at = impulse_at_1000, .length = 10160};
  g_autoptr (GBytes) bytes = analyse (SPEECH "output=complex", impulse, 333);
  const float (*bins)[257][2] = g_bytes_get_data (bytes, NULL);

  for (gint frame = 0; frame < 61; frame++) {
    const gint in_frame = 1000 - frame * 160;
    const gint in_window = in_frame - 56;
    const gdouble weight =
        in_window >= 0 && in_window < 400 ? 0.5 - 0.5 * cos (2 * G_PI * in_window / 400) : 0;
    const gdouble phase = -2 * G_PI * 7 * in_frame / 512;
    fail_unless (hypot (bins[frame][7][0] - weight * cos (phase),
                     bins[frame][7][1] - weight * sin (phase)) <= 1e-5 * weight,
        "frame %d", frame);
  }
}
GST_END_TEST

GST_START_TEST (test_whisper_gives_3000_frames)
{
  assert_equals_int (count_rows ("preset=whisper", 480000, 80), 3000);
  assert_equals_int (count_rows ("preset=whisper pad-to-multiple=48000", 5000, 80), 300);
}
GST_END_TEST

static const char *const cut_settings[] = {
    SPEECH "padding=reflect",
    "fft-size=256 hop-size=1000",
    "fft-size=256 hop-size=1000 padding=kaldi drop-last-frame=true",
    "preset=nemo",
};

GST_START_TEST (test_cuts_change_no_bit)
{
  static const struct {
    gint64 step;
    const char *running;
  } cuts[] = {{6001, ""}, {1, ""}, {159, "batch-frames=1"}, {160, "max-latency=0"},
      {161, "batch-frames=3"}, {0, "batch-frames=7 threads=1"}};
  g_autoptr (GBytes) first = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (cuts); i++) {
    g_autofree char *properties = g_strjoin (" ", cut_settings[__i__], cuts[i].running, NULL);
    g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
    const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (6001, 0.5, 2), GST_SECOND);
    g_autoptr (GBytes) values = spec_rig_analyse (rig, &run, cuts[i].step);
    if (!first)
      first = g_bytes_ref (values);
    fail_unless (spec_rig_runs_on (rig, "cufft") || g_bytes_equal (values, first), "cut %u", i);
  }
}
GST_END_TEST

static const struct {
  const char *padding;
  gsize frames[6];
} short_runs[] = {
    {"none", {0, 0, 0, 0, 0, 1}},
    {"zero", {0, 1, 2, 2, 3, 3}},
    {"reflect", {0, 1, 2, 2, 3, 3}},
    {"kaldi", {0, 0, 1, 1, 2, 3}},
};

GST_START_TEST (test_short_runs)
{
  static const gint64 lengths[] = {0, 1, 200, 201, 399, 400};
  g_autofree char *properties =
      g_strconcat ("fft-size=400 hop-size=160 padding=", short_runs[__i__].padding, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (lengths); i++)
    assert_equals_int (count_rows (properties, lengths[i], 201), short_runs[__i__].frames[i]);
}
GST_END_TEST

static const char *const averages[] = {
    "average=4",
    "average=4 batch-frames=10",
    "average=4 max-latency=0",
    "average=25 batch-frames=10 log=db",
    "average=25 batch-frames=10 average-mode=max",
    "average=31 batch-frames=1",
    "average=0 batch-frames=16 mel-bands=20 log=ln mfcc=5",
    "average=0 average-mode=max output=magnitude",
    "average=1000 drop-last-frame=true",
};

GST_START_TEST (test_averages)
{
  g_autofree char *properties = g_strconcat ("fft-size=128 ", averages[__i__], NULL);
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRigRun runs[] = {spec_rig_run (rig, spec_signal_noise (128 + 61 * 32, 0.5, 1), 0),
      spec_rig_run (rig, spec_signal_noise (128 + 49 * 32, 0.01, 2), 5 * GST_SECOND)};
  spec_rig_push_run (rig, &runs[0], 100);
  spec_rig_push_run (rig, &runs[1], 0);
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &runs[0]);
  spec_rig_expect_run (rig, &runs[1]);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

/* Channel 0 is at -120 dBFS for its first half; channel 1 is always at full scale. */
static gdouble
quiet_beside_loud (const SpecSignal *signal, gint64 position, guint channel)
{
  const gboolean quiet = channel == 0 && position < signal->length / 2;
  const SpecSignal noise = spec_signal_noise (signal->length, quiet ? 1e-6 : 1, 3);
  return noise.at (&noise, position, channel);
}

static const char *const neighbour_sizes[] = {"fft-size=401", "fft-size=1024"};

GST_START_TEST (test_loud_neighbours_leave_quiet_frames_right)
{
  const SpecInput stereo = {.format = SPEC_FORMAT_F32, .channels = 2, .rate = 8000};
  g_autoptr (SpecRig) rig = spec_rig_new (neighbour_sizes[__i__], &stereo);
  const SpecRigRun run =
      spec_rig_run (rig, (SpecSignal){.at = quiet_beside_loud, .length = 16000}, 0);
  spec_rig_check (rig, &run, 16000);
}
GST_END_TEST

GST_START_TEST (test_silence_and_denormals_give_the_floor)
{
  static const gdouble amplitudes[] = {0, 1e-30, 1e-41};
  for (guint i = 0; i < G_N_ELEMENTS (amplitudes); i++) {
    g_autoptr (SpecRig) rig = spec_rig_new ("log=db", &SPEC_RIG_MONO);
    const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1024, amplitudes[i], 1), 0);
    g_autoptr (GBytes) bytes = spec_rig_analyse (rig, &run, 0);
    if (amplitudes[i] >= FLT_MIN)
      spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "input-gain by 1e+30");
    const float *values = g_bytes_get_data (bytes, NULL);
    for (guint bin = 0; bin < 513; bin++)
      assert_equals_float (values[bin], -100);
  }
}
GST_END_TEST

static gdouble
tone_with_nan (const SpecSignal *signal, gint64 position, guint channel)
{
  return position == 1000 ? NAN : sin (0.3 * position);
}

static GBytes *
analyse_nan (const char *properties, const char *warning)
{
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, (SpecSignal){.at = tone_with_nan, .length = 3000}, 0);
  GBytes *values = spec_rig_analyse (rig, &run, 0);
  spec_rig_expect_message (rig, GST_MESSAGE_WARNING, warning);
  return values;
}

GST_START_TEST (test_nan_stays_in_its_frames)
{
  g_autoptr (GBytes) frames = analyse_nan ("fft-size=256 hop-size=100 log=db", "starts 50 ms in");
  const float (*rows)[129] = g_bytes_get_data (frames, NULL);
  for (guint row = 0; row < 28; row++)
    assert_equals_int (isnan (rows[row][5]) != 0, row >= 8 && row <= 10);

  g_autoptr (GBytes) peak =
      analyse_nan ("fft-size=256 average=0 average-mode=max batch-frames=4 log=db", "NaN");
  fail_unless (isnan (*(const float *) g_bytes_get_data (peak, NULL)));
}
GST_END_TEST

GST_START_TEST (test_random_settings_and_inputs)
{
  static const gint sizes[] = {128, 256, 400, 45};
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  const SpecInput input = spec_test_random_input (random);
  g_autofree char *settings = spec_test_random_settings (random, &input, sizes[__i__ % 4]);
  g_autofree char *properties = g_strdup_printf ("%s batch-frames=%d", settings, __i__ % 9);

  g_autoptr (SpecRig) rig = spec_rig_new (properties, &input);
  SpecRigRun run = spec_rig_run (rig, spec_signal_noise (0, 0.5, __i__), 0);
  run.signal.length = g_rand_int_range (random, 1, 30 * run.settings.hop_size + 500);
  spec_rig_check (rig, &run, 0);

  g_autoptr (SpecPlan) plan = spec_test_plan (settings, &input);
  if (plan->warning)
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, plan->warning);
}
GST_END_TEST

void
add_framing_tests (TCase *tcase)
{
  tcase_add_test (tcase, test_frame_counts);
  tcase_add_test (tcase, test_impulse_has_the_predicted_weight_and_phase);
  tcase_add_test (tcase, test_whisper_gives_3000_frames);
  ADD_TABLE_TEST (tcase, test_cuts_change_no_bit, cut_settings);
  ADD_TABLE_TEST (tcase, test_short_runs, short_runs);
  ADD_TABLE_TEST (tcase, test_averages, averages);
  ADD_TABLE_TEST (tcase, test_loud_neighbours_leave_quiet_frames_right, neighbour_sizes);
  tcase_add_test (tcase, test_silence_and_denormals_give_the_floor);
  tcase_add_test (tcase, test_nan_stays_in_its_frames);
  tcase_add_loop_test (tcase, test_random_settings_and_inputs, 0, spec_test_on_double () ? 8 : 40);
}
