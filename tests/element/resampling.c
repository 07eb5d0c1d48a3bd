/* Input that is not at `rate`. */
#include "tests/element/cases.h"

static const struct {
  const char *settings;
  SpecInput input;
} conversions[] = {
    {"preset=whisper", {SPEC_FORMAT_S16, .channels = 2, .rate = 44100}},
    {"preset=nemo resampler=ffmpeg", {SPEC_FORMAT_F32, .channels = 1, .rate = 8000}},
    {"rate=22050 resampler=torchaudio fft-size=256 padding=zero",
        {SPEC_FORMAT_S24, .planar = TRUE, .channels = 2, .rate = 35467}},
};

GST_START_TEST (test_resampled_frames_do_not_depend_on_the_buffers)
{
  static const struct {
    const char *options;
    gint64 step;
  } cuts[] = {{"batch-frames=0", 4000}, {"batch-frames=3", 0}, {"max-latency=0", 441}};
  g_autoptr (GBytes) first = NULL;
  for (guint i = 0; i < G_N_ELEMENTS (cuts); i++) {
    g_autofree char *properties =
        g_strdup_printf ("%s %s", conversions[__i__].settings, cuts[i].options);
    g_autoptr (SpecRig) rig = spec_rig_new (properties, &conversions[__i__].input);
    const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (4000, 0.5, 1), 7 * GST_SECOND);
    g_autoptr (GBytes) values = spec_rig_analyse (rig, &run, cuts[i].step);
    if (!first)
      first = g_bytes_ref (values);
    fail_unless (spec_rig_runs_on (rig, "cufft") || g_bytes_equal (first, values));
  }
}
GST_END_TEST

GST_START_TEST (test_the_most_channels_are_resampled)
{
  const SpecInput input = {SPEC_FORMAT_S16, .channels = 256, .rate = 48000};
  g_autoptr (SpecRig) rig = spec_rig_new ("preset=whisper resampler=torchaudio", &input);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1500, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
}
GST_END_TEST

/* Just above the new Nyquist frequency, at the edge of what a halving lets alias, and far above. */
static const gdouble removed_tones[] = {8050, 14100, 21000};

GST_START_TEST (test_what_would_alias_is_120_db_down)
{
  const SpecInput input = {SPEC_FORMAT_F32, .channels = 1, .rate = 44100};
  g_autoptr (SpecRig) rig = spec_rig_new ("rate=16000 fft-size=256 hop-size=256 scaling=full-scale "
                                          "log=db log-floor=1e-30 batch-frames=1",
      &input);
  const SpecRigRun run =
      spec_rig_run (rig, spec_signal_tone (2500, 1, removed_tones[__i__] / 44100), 0);
  spec_rig_push_run (rig, &run, 2500);

  /* The first frame holds the tone's start, which is a click. */
  gst_buffer_unref (spec_rig_pull (rig));
  g_autoptr (GstBuffer) frame = spec_rig_pull (rig);
  float levels[129];
  assert_equals_uint64 (gst_buffer_extract (frame, 0, levels, sizeof levels), sizeof levels);
  for (guint bin = 0; bin < G_N_ELEMENTS (levels); bin++)
    fail_unless (levels[bin] < -120, "bin %u reads %g dB", bin, levels[bin]);
}
GST_END_TEST

/* The filter reads 97 samples of the lower rate ahead, and a halving 31 of the input. The frame
 * leaves as soon as it has them.
 */
GST_START_TEST (test_latency_covers_the_filter)
{
  const SpecInput input = {SPEC_FORMAT_F32, .channels = 1, .rate = 48000};
  g_autoptr (SpecRig) rig = spec_rig_new ("rate=16000 fft-size=400 max-latency=0", &input);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (5000, 0.5, 1), 0);
  const gint64 needed = 3 * (399 + 97) + 31 + 1;
  const GstClockTime latency = gst_harness_query_latency (rig->harness) - 5 * GST_MSECOND;
  fail_unless (
      latency >= spec_run_time (&run, needed) && latency < spec_run_time (&run, needed + 9));

  spec_rig_push (rig, spec_run_buffer (&run, 0, needed - 1));
  spec_rig_drain (rig);
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), 0);
  spec_rig_push (rig, spec_run_buffer (&run, needed - 1, 1));
  g_bytes_unref (spec_rig_take_rows (rig, &run, 0, 1));
}
GST_END_TEST

/* Whether it is the input's rate or the property that changes, each run is resampled on its own. */
GST_START_TEST (test_rates_may_change_while_playing)
{
  g_autoptr (SpecRig) rig =
      spec_rig_new ("rate=16000 resampler=ffmpeg fft-size=256", &SPEC_RIG_MONO);
  const SpecRigRun same = spec_rig_run (rig, spec_signal_noise (1600, 0.5, 1), 0);
  spec_rig_push_run (rig, &same, 0);

  spec_rig_set_input (rig, &(SpecInput){SPEC_FORMAT_F32, .channels = 1, .rate = 22050});
  const SpecRigRun faster = spec_rig_run (rig, spec_signal_noise (2205, 0.5, 2), GST_SECOND / 10);
  spec_rig_push_run (rig, &faster, 0);

  spec_rig_set (rig, "rate=8000");
  const SpecRigRun lower = spec_rig_run (rig, spec_signal_noise (2205, 0.5, 3), GST_SECOND / 5);
  spec_rig_push_run (rig, &lower, 0);
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &same);
  spec_rig_expect_run (rig, &faster);
  spec_rig_expect_run (rig, &lower);
}
GST_END_TEST

void
add_resampling_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_resampled_frames_do_not_depend_on_the_buffers, conversions);
  tcase_add_test (tcase, test_the_most_channels_are_resampled);
  ADD_TABLE_TEST (tcase, test_what_would_alias_is_120_db_down, removed_tones);
  tcase_add_test (tcase, test_latency_covers_the_filter);
  tcase_add_test (tcase, test_rates_may_change_while_playing);
}
