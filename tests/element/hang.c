/* A GPU that hangs, on the CUDA test double. A process uses such a GPU no more, so each test has a
 * process of its own. */
#include "tests/cuda/double-parts.h"
#include "tests/element/rig.h"
#include "tests/support/suite.h"

#define SMALL "fft-size=128 batch-frames=4 gpu-timeout=20000000 "

static const SpecCudaApi *sound_api;
static gint batches_until_hang; /* atomic */

static gboolean
is_hanging (void)
{
  return g_atomic_int_get (&batches_until_hang) <= 0;
}

static SpecStatus
query_or_hang (SpecCudaStream *stream)
{
  if (is_hanging ())
    return SPEC_STATUS_NOT_READY;
  g_atomic_int_add (&batches_until_hang, -1);
  return sound_api->stream_sync (stream);
}

static SpecStatus
sync_unless_hanging (SpecCudaStream *stream)
{
  fail_if (is_hanging (), "this would wait for ever");
  return sound_api->stream_sync (stream);
}

static void
release_unless_hanging (SpecMemoryKind kind, void *memory)
{
  fail_if (is_hanging (), "this would wait for ever");
  sound_api->release (kind, memory);
}

static void
hang_after (gint batches)
{
  static SpecCudaApi api;
  spec_double_install ();
  sound_api = spec_cuda;
  api = *sound_api;
  api.stream_query = query_or_hang;
  api.stream_sync = sync_unless_hanging;
  api.release = release_unless_hanging;
  spec_cuda = &api;
  batches_until_hang = batches;
}

/* The work that was stuck now runs, on samples that have long been replaced. */
static GstPadProbeReturn
wake_the_gpu_late (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  if (GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info)) == GST_EVENT_EOS) {
    g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
    spec_double_finish_all ();
  }
  return GST_PAD_PROBE_OK;
}

static SpecRigRun
push_long_run (SpecRig *rig)
{
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (128 + 99 * 32, 0.5, 1), 0);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (rig->element, "src");
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, wake_the_gpu_late, NULL, NULL);
  gst_harness_push (rig->harness, spec_run_buffer (&run, 0, run.signal.length));
  spec_rig_finish (rig);
  return run;
}

static const char *const settings[] = {SMALL "backend=auto", SMALL "backend=auto average=8"};

GST_START_TEST (test_auto_loses_nothing)
{
  hang_after (1);
  g_autoptr (SpecRig) rig = spec_rig_new (settings[__i__], NULL);
  rig->claimed_duration = GST_CLOCK_TIME_NONE;
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  fail_unless (spec_rig_runs_on (rig, "fused"));
  const SpecRigRun run = push_long_run (rig);
  spec_rig_expect_run (rig, &run);
  spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "gpu-timeout");
  fail_unless (spec_rig_runs_on (rig, "cpu"));

  g_autoptr (SpecRig) later = spec_rig_new ("backend=gpu", NULL);
  spec_rig_expect_message (later, GST_MESSAGE_ERROR, "gpu-timeout");
}
GST_END_TEST

GST_START_TEST (test_forced_back_end_posts_an_error)
{
  hang_after (2);
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "backend=gpu", &SPEC_RIG_MONO);
  push_long_run (rig);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "gpu-timeout");
}
GST_END_TEST

static SpecStatus
hang_now (SpecCudaStream *stream)
{
  g_atomic_int_set (&batches_until_hang, 0);
  return SPEC_STATUS_NOT_READY;
}

GST_START_TEST (test_the_inverse_loses_nothing)
{
  hang_after (1);
  ((SpecCudaApi *) spec_cuda)->stream_query = hang_now;
  GstHarness *harness = gst_harness_new_parse (
      "gpuspectrogram backend=cpu output=complex "
      "padding=reflect ! gpuistft output-memory=device gpu-timeout=20000000");
  const SpecRigRun run = {.input = SPEC_RIG_MONO, .signal = spec_signal_noise (3000, 0.5, 1)};
  gst_harness_set_src_caps (harness, spec_rig_input_caps (&run.input));
  gst_harness_push (harness, spec_run_buffer (&run, 0, 3000));
  gst_harness_push_event (harness, gst_event_new_eos ());
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  gst_pad_peer_query (harness->srcpad, drain);

  gsize size = 0;
  g_autofree float *samples = (float *) gst_harness_take_all_data (harness, &size);
  fail_unless (is_hanging () && size == 3000 * sizeof (float));
  for (gint n = 0; n < 3000; n++)
    if (!(fabs (samples[n] - run.signal.at (&run.signal, n, 0)) < 1e-6))
      fail ("sample %d is wrong", n);
  gst_harness_teardown (harness);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  spec_rig_init_forking (&argc, &argv);

  Suite *suite = suite_create ("hang");
  TCase *tcase = spec_rig_add_tcase (suite, "hang");
  ADD_TABLE_TEST (tcase, test_auto_loses_nothing, settings);
  tcase_add_test (tcase, test_forced_back_end_posts_an_error);
  tcase_add_test (tcase, test_the_inverse_loses_nothing);
  return spec_run_suite (suite);
}
