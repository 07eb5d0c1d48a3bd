/* Choosing a back end, and leaving one that fails, on the CUDA test double. */
#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/tensors.h"
#include "tests/cuda/double.h"
#include "tests/element/rig.h"
#include "tests/support/suite.h"

#define SMALL "fft-size=128 batch-frames=4 "
#define NOT_FUSED "fft-size=27232 "

static const SpecCudaApi *plain_api;
static gint calls_until_failure; /* atomic, like the next; 0 is never */
static gint downloads;

static gboolean
is_time_to_fail (void)
{
  return g_atomic_int_add (&calls_until_failure, -1) == 1;
}

static SpecStatus
launch_or_fail (const SpecLaunch *launch, SpecCudaStream *stream)
{
  return is_time_to_fail () ? SPEC_STATUS_LAUNCH_FAILED : plain_api->launch (launch, stream);
}

static SpecStatus
finish_or_fail (SpecCudaStream *stream)
{
  return is_time_to_fail () ? SPEC_STATUS_LAUNCH_FAILED : plain_api->stream_sync (stream);
}

static SpecStatus
count_and_copy (const SpecCopy *copy, SpecCudaStream *stream)
{
  g_atomic_int_add (&downloads, stream == NULL);
  return plain_api->copy (copy, stream);
}

static void
install_double (void)
{
  static SpecCudaApi api;
  spec_double_install ();
  plain_api = spec_cuda;
  api = *plain_api;
  api.launch = launch_or_fail;
  api.stream_query = finish_or_fail;
  api.copy = count_and_copy;
  spec_cuda = &api;
  calls_until_failure = downloads = 0;
}

static void
check_nothing_is_held (void)
{
  const SpecDoubleUse use = spec_double_use ();
  assert_equals_uint64 (use.device_bytes + use.pinned_bytes + use.handles, 0);
}

static SpecRigRun
noise_run (const SpecRig *rig)
{
  return spec_rig_run (rig, spec_signal_noise (128 + 23 * 32, 0.5, 1), 0);
}

typedef enum {
  HEALTHY,
  NO_DRIVER,
  OLD_DRIVER,
  DRIVER_TOO_OLD_FOR_PTX,
  BUSY,
  NO_CUFFT,
  OTHER_CARD,
  LITTLE_SHARED_MEMORY,
  FULL,
  NO_ROOM_TO_START,
} Machine;

static void
pretend (Machine machine)
{
  static const SpecStatus starts[] = {[NO_DRIVER] = SPEC_STATUS_NO_DRIVER,
      [OLD_DRIVER] = SPEC_STATUS_OLD_DRIVER,
      [DRIVER_TOO_OLD_FOR_PTX] = SPEC_STATUS_NEW_PTX,
      [BUSY] = SPEC_STATUS_BUSY};
  spec_double_machine.start_status = machine <= BUSY ? starts[machine] : SPEC_STATUS_OK;
  spec_double_machine.has_cufft = machine != NO_CUFFT;
  spec_double_machine.has_kernels = machine != OTHER_CARD;
  spec_double_machine.has_room_for_context = machine != NO_ROOM_TO_START;
  if (machine == LITTLE_SHARED_MEMORY)
    spec_double_machine.shared_limit = 1024;
  if (machine == FULL)
    spec_double_machine.device_capacity = 0;
}

static const struct {
  Machine machine;
  const char *properties;
  const char *runs; /* or NULL for an error */
  gboolean warns;
  const char *cause;
} choices[] = {
    {HEALTHY, "backend=auto", "fused", FALSE, "fastest"},
    {HEALTHY, NOT_FUSED "backend=auto", "cufft", FALSE, "fft-size=27232"},
    {HEALTHY, NOT_FUSED "backend=gpu", "cufft", FALSE, "fft-size=27232"},
    {HEALTHY, NOT_FUSED "backend=fused", NULL, FALSE, "fft-size=27232"},
    {HEALTHY, "backend=cufft", "cufft", FALSE, "asks"},
    {HEALTHY, "backend=cpu", "cpu", FALSE, "asks"},
    {HEALTHY, "backend=auto device=99", "cpu", TRUE, "device=99"},
    {HEALTHY, "backend=gpu device=99", NULL, FALSE, "device=99"},
    {NO_DRIVER, "backend=auto", "cpu", FALSE, "No NVIDIA driver"},
    {NO_DRIVER, "backend=gpu", NULL, FALSE, "No NVIDIA driver"},
    {OLD_DRIVER, "backend=auto", "cpu", TRUE, "Install driver 580 or later"},
    {DRIVER_TOO_OLD_FOR_PTX, "backend=auto", "cpu", TRUE, "cannot compile the PTX"},
    {BUSY, "backend=auto", "cpu", TRUE, "compute mode"},
    {NO_CUFFT, "backend=auto", "fused", FALSE, "fastest"},
    {NO_CUFFT, "fft-size=110 backend=auto", "fused", FALSE, "fastest"},
    {NO_CUFFT, NOT_FUSED "backend=auto", "cpu", TRUE, "cuFFT could not be loaded"},
    {NO_CUFFT, NOT_FUSED "backend=gpu", NULL, FALSE, "cuFFT could not be loaded"},
    {OTHER_CARD, "backend=auto", "cpu", TRUE, "another card"},
    {OTHER_CARD, "backend=gpu", NULL, FALSE, "another card"},
    {LITTLE_SHARED_MEMORY, "backend=gpu", "cufft", FALSE, "cannot launch the kernel fused-1024"},
    {LITTLE_SHARED_MEMORY, "backend=fused", NULL, FALSE, "cannot launch the kernel fused-1024"},
    {FULL, "backend=auto", "cpu", TRUE, "out of memory"},
    {FULL, "backend=gpu", NULL, FALSE, "out of memory"},
    {NO_ROOM_TO_START, "backend=auto", "cpu", TRUE, "out of memory"},
};

GST_START_TEST (test_best_path_left)
{
  pretend (choices[__i__].machine);
  g_autoptr (SpecRig) rig = spec_rig_new (choices[__i__].properties, &SPEC_RIG_MONO);
  fail_unless (spec_rig_runs_on (rig, choices[__i__].runs));
  if (!choices[__i__].runs) {
    /* What is known before any input fails the change of state, and the rest fails the flow. */
    if (rig->harness)
      assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
    spec_rig_expect_message (rig, GST_MESSAGE_ERROR, choices[__i__].cause);
    return;
  }

  /* New settings choose again, but do not warn again. */
  spec_rig_set (rig, "padding=zero");
  const SpecRigRun run = noise_run (rig);
  spec_rig_check (rig, &run, 0);
  if (choices[__i__].warns)
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, choices[__i__].cause);
  g_autoptr (GstStructure) stats = NULL;
  g_object_get (rig->element, "stats", &stats, NULL);
  fail_unless (strstr (gst_structure_get_string (stats, "reason"), choices[__i__].cause));
}
GST_END_TEST

#define MINUTE (60 * GST_SECOND)
#define ONE_CORE "backend=auto threads=1 batch-frames=4 "

static const struct {
  const char *properties;
  GstClockTime duration;
  gboolean cuda_has_started;
  const char *runs;
} lengths[] = {
    {ONE_CORE, 10 * MINUTE, FALSE, "cpu"},
    {ONE_CORE, 10 * MINUTE, TRUE, "fused"},
    {ONE_CORE, 600 * MINUTE, FALSE, "fused"},
    {ONE_CORE, GST_CLOCK_TIME_NONE, FALSE, "fused"},
    {ONE_CORE "hop-size=8", 10 * MINUTE, FALSE, "fused"},
    {ONE_CORE "rate=96000 hop-size=1024", 20 * MINUTE, FALSE, "fused"},
    {ONE_CORE "output-memory=device", GST_SECOND, FALSE, "fused"},
};

GST_START_TEST (test_auto_starts_cuda_only_where_it_pays)
{
  spec_double_machine.has_started = lengths[__i__].cuda_has_started;
  g_autoptr (SpecRig) rig = spec_rig_new (lengths[__i__].properties, NULL);
  rig->claimed_duration = lengths[__i__].duration;
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  fail_unless (spec_rig_runs_on (rig, lengths[__i__].runs));

  g_autoptr (GstStructure) stats = NULL;
  g_object_get (rig->element, "stats", &stats, NULL);
  const gboolean on_cpu = spec_rig_runs_on (rig, "cpu");
  fail_unless (strstr (gst_structure_get_string (stats, "reason"), on_cpu ? "short" : "fastest"));
  assert_equals_int (spec_double_machine.has_started, !on_cpu);
  assert_equals_uint64 (spec_rig_stat (rig, "fall-backs"), 0);
}
GST_END_TEST

GST_START_TEST (test_auto_does_not_race_with_its_neighbours)
{
  spec_double_machine.has_started = FALSE;
  g_autoptr (SpecRig) brief = spec_rig_new (ONE_CORE, NULL);
  g_autoptr (SpecRig) endless = spec_rig_new (ONE_CORE, NULL);
  endless->claimed_duration = GST_CLOCK_TIME_NONE;
  spec_rig_set_input (endless, &SPEC_RIG_MONO);
  spec_rig_set_input (brief, &SPEC_RIG_MONO);
  fail_unless (spec_rig_runs_on (endless, "fused") && spec_rig_runs_on (brief, "cpu"));
}
GST_END_TEST

/* Each makes six jobs of the run, and so at least twelve calls. */
static const char *const failing_settings[] = {SMALL, SMALL "output-memory=device",
    SMALL "average=8 log=db", SMALL "max-latency=0", SMALL "rate=17000 resampler=torchaudio",
    SMALL "output=cross average=2 output-memory=device", SMALL "output=coherence average=12"};

/* Coherence needs two channels. */
static const SpecInput *
choose_input (const char *settings)
{
  static const SpecInput stereo = {.format = SPEC_FORMAT_F32, .channels = 2, .rate = 16000};
  static const SpecInput mono = {.format = SPEC_FORMAT_F32, .channels = 1, .rate = 16000};
  return strstr (settings, "output=c") ? &stereo : &mono;
}

/* Holds downstream back until the queue has filled, so that the failure meets every lane busy. */
static void
push_into_failure (SpecRig *rig, const SpecRigRun *run, gint call)
{
  g_atomic_int_set (&calls_until_failure, call);
  g_atomic_int_set (&rig->blocked, TRUE);
  gst_harness_push (rig->harness, spec_run_buffer (run, 0, 128 + 15 * 32));
  g_atomic_int_set (&rig->blocked, FALSE);
  gst_harness_push (rig->harness, spec_run_buffer (run, 128 + 15 * 32, 8 * 32));
  spec_rig_finish (rig);
}

GST_START_TEST (test_auto_loses_nothing_whichever_call_fails)
{
  for (gint call = 1; call <= 12; call++) {
    g_autoptr (SpecRig) rig = spec_rig_new ("backend=auto", NULL);
    spec_rig_set (rig, failing_settings[__i__]);
    spec_rig_set_input (rig, choose_input (failing_settings[__i__]));
    const SpecRigRun run = noise_run (rig);
    push_into_failure (rig, &run, call);

    spec_rig_expect_run (rig, &run);
    spec_rig_expect_message (rig, GST_MESSAGE_WARNING, "The GPU failed");
    fail_unless (spec_rig_runs_on (rig, "cpu"));
    assert_equals_uint64 (spec_rig_stat (rig, "fall-backs"), 1);
    assert_equals_uint64 (spec_rig_stat (rig, "device-bytes"), 0);
  }
}
GST_END_TEST

GST_START_TEST (test_forced_back_end_posts_one_error_and_recovers_after_a_flush)
{
  for (gint call = 1; call <= 12; call++) {
    g_autoptr (SpecRig) rig =
        spec_rig_new (failing_settings[__i__], choose_input (failing_settings[__i__]));
    const SpecRigRun run = noise_run (rig);
    push_into_failure (rig, &run, call);
    spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "The GPU failed");

    spec_rig_flush (rig, 0);
    spec_rig_expect_event (rig, GST_EVENT_EOS);
    spec_rig_check (rig, &run, 0);
  }
}
GST_END_TEST

static const guint averages[] = {0, 1, 7, 1000};

GST_START_TEST (test_batches_shrink_to_a_nearly_full_card)
{
  spec_double_machine.device_capacity = 64 << 10;
  g_autofree char *properties =
      g_strdup_printf ("fft-size=128 batch-frames=2000 average=%u", averages[__i__]);
  g_autoptr (SpecRig) rig = spec_rig_new (properties, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (40000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 10000);
  fail_unless (spec_rig_stat (rig, "batch-frames") < 500);
}
GST_END_TEST

static const char *const limited_settings[] = {"", "output-memory=device", "backend=cufft",
    "backend=cpu", "backend=auto", "fft-size=8192 mel-bands=8", "fft-size=401", "fft-size=35467",
    "fft-size=65536 window-size=16 window-align=left max-frequency=10", "fft-size=192000",
    "output=cross", "output=coherence average=9 backend=cufft"};

/* Returns 0 if the limit is accepted, and otherwise the one that the error names. */
static guint64
try_limit (const char *properties, guint64 limit)
{
  const SpecInput input = {.format = SPEC_FORMAT_U8, .channels = 2, .rate = 16000};
  g_autoptr (SpecRig) rig = spec_rig_new (properties, NULL);
  g_object_set (rig->element, "memory-limit", limit, NULL);
  spec_rig_set_input (rig, &input);
  if (!spec_rig_runs_on (rig, NULL)) {
    /* backend=auto warns where only the CPU fits. */
    g_autoptr (GstMessage) warning = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_WARNING);
    return 0;
  }
  g_autofree char *text = spec_rig_take_message (rig, GST_MESSAGE_ERROR, "needs memory-limit=");
  return g_ascii_strtoull (strrchr (text, '=') + 1, NULL, 10);
}

GST_START_TEST (test_the_limit_that_an_error_names_will_do)
{
  const char *properties = limited_settings[__i__];
  guint64 named;
  guint64 limit = 1000;
  for (; (named = try_limit (properties, limit)) != 0; limit *= 4)
    assert_equals_uint64 (try_limit (properties, named), 0);
  fail_unless (limit > 1000);
  assert_equals_uint64 (try_limit (properties, 2 * limit), 0);
}
GST_END_TEST

GST_START_TEST (test_gpu_runs_without_pinned_memory)
{
  spec_double_machine.pinned_capacity = __i__ * 4096;
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL, &SPEC_RIG_MONO);
  const SpecRigRun run = noise_run (rig);
  spec_rig_check (rig, &run, 0);
  assert_equals_uint64 (spec_double_use ().pinned_bytes, 0);
}
GST_END_TEST

GST_START_TEST (test_stats_tell_what_is_held_and_streaming_takes_no_more)
{
  g_autoptr (SpecRig) rig =
      spec_rig_new ("output-memory=device memory-limit=1000000", &SPEC_RIG_MONO);
  const SpecDoubleUse use = spec_double_use ();
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (40000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);

  assert_equals_uint64 (spec_double_use ().device_allocations, use.device_allocations);
  assert_equals_uint64 (spec_rig_stat (rig, "device-bytes"), use.device_bytes);
  assert_equals_uint64 (spec_rig_stat (rig, "host-bytes"), use.pinned_bytes);
  fail_unless (use.device_bytes <= 1000000 && use.pinned_bytes <= 1000000);
}
GST_END_TEST

GST_START_TEST (test_large_plain_input_is_copied)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=128 hop-size=9000", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (300000, 0.5, 1), 0);
  spec_rig_check (rig, &run, run.signal.length);
  assert_equals_uint64 (spec_rig_stat (rig, "batches-in-place"), 0);
}
GST_END_TEST

GST_START_TEST (test_download_happens_once_and_on_demand)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "output-memory=device", &SPEC_RIG_MONO);
  const SpecRigRun run = noise_run (rig);
  spec_rig_push_run (rig, &run, 0);
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  gpu_spectrogram_tensor_free (gpu_spectrogram_buffer_to_dlpack (buffer, rig->caps, NULL));
  assert_equals_int (g_atomic_int_get (&downloads), 0);

  float value;
  for (gsize offset = 0; offset < 8; offset += 4)
    assert_equals_int (gst_buffer_extract (buffer, offset, &value, 4), 4);
  assert_equals_int (g_atomic_int_get (&downloads), 1);
}
GST_END_TEST

static SpecStatus
fail_to_copy (const SpecCopy *copy, SpecCudaStream *stream)
{
  return SPEC_STATUS_LAUNCH_FAILED;
}

GST_START_TEST (test_input_that_is_lost_with_the_gpu_is_an_error)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "backend=auto", &SPEC_RIG_MONO);
  float samples[1000];
  int64_t shape[] = {G_N_ELEMENTS (samples)};
  DLManagedTensor tensor = {
      .dl_tensor = {samples, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, .shape = shape}};
  ((SpecCudaApi *) spec_cuda)->copy = fail_to_copy;
  GstBuffer *buffer = gpu_spectrogram_buffer_new_from_dlpack (&tensor, 16000, NULL, NULL);
  assert_equals_int (gst_harness_push (rig->harness, buffer), GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "Samples on GPU 0 cannot be read");
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), 0);
}
GST_END_TEST

GST_START_TEST (test_new_settings_release_before_they_reserve)
{
  g_autoptr (SpecRig) rig = spec_rig_new (SMALL "output-memory=device", &SPEC_RIG_MONO);
  const SpecDoubleUse use = spec_double_use ();
  for (gint gain = 2; gain < 50; gain++) {
    g_object_set (rig->element, "input-gain", (gdouble) gain, NULL);
    spec_rig_push (rig, gst_buffer_new ());
  }
  fail_unless (spec_double_use ().device_allocations > use.device_allocations);
  assert_equals_uint64 (spec_double_use ().peak_device_bytes, use.peak_device_bytes);
  assert_equals_uint64 (spec_double_use ().pinned_bytes, use.pinned_bytes);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  g_setenv ("GPUSPECTROGRAM_TEST_BACKEND", "gpu", TRUE);
  g_setenv ("GPUSPECTROGRAM_TEST_DOUBLE", "1", TRUE);
  spec_rig_init (&argc, &argv);

  Suite *suite = suite_create ("fall-back");
  TCase *tcase = spec_rig_add_tcase (suite, "fall-back");
  tcase_add_checked_fixture (tcase, install_double, check_nothing_is_held);
  ADD_TABLE_TEST (tcase, test_best_path_left, choices);
  ADD_TABLE_TEST (tcase, test_auto_starts_cuda_only_where_it_pays, lengths);
  tcase_add_test (tcase, test_auto_does_not_race_with_its_neighbours);
  ADD_TABLE_TEST (tcase, test_auto_loses_nothing_whichever_call_fails, failing_settings);
  ADD_TABLE_TEST (
      tcase, test_forced_back_end_posts_one_error_and_recovers_after_a_flush, failing_settings);
  ADD_TABLE_TEST (tcase, test_batches_shrink_to_a_nearly_full_card, averages);
  ADD_TABLE_TEST (tcase, test_the_limit_that_an_error_names_will_do, limited_settings);
  tcase_add_loop_test (tcase, test_gpu_runs_without_pinned_memory, 0, 2);
  tcase_add_test (tcase, test_stats_tell_what_is_held_and_streaming_takes_no_more);
  tcase_add_test (tcase, test_large_plain_input_is_copied);
  tcase_add_test (tcase, test_download_happens_once_and_on_demand);
  tcase_add_test (tcase, test_input_that_is_lost_with_the_gpu_is_an_error);
  tcase_add_test (tcase, test_new_settings_release_before_they_reserve);
  return spec_run_suite (suite);
}
