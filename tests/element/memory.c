/* How much memory is taken, and whose memory the samples and the spectra lie in. */
#include <dlpack/dlpack.h>

#include "gst/lib/gpuspectrogram.h"
#include "tests/element/cases.h"
#include "tests/support/environment.h"

#define MIB (1 << 20)

static void
expect_within (const SpecRig *rig, guint64 limit)
{
  const guint64 host = spec_rig_stat (rig, "host-bytes");
  const guint64 device = spec_rig_stat (rig, "device-bytes");
  fail_unless (host > 0 && host <= limit && device <= limit,
      "%" G_GUINT64_FORMAT " host and %" G_GUINT64_FORMAT " device bytes", host, device);
}

static const char *const large_batches[] = {"batch-frames=70000", "batch-frames=0"};

GST_START_TEST (test_large_batches_are_split_to_fit)
{
  g_autoptr (SpecRig) rig = spec_rig_new (large_batches[__i__], NULL);
  spec_rig_set (rig, "memory-limit=1048576");
  rig->claimed_duration = GST_CLOCK_TIME_NONE;
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (60000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 60000);
  expect_within (rig, MIB);
  fail_unless (spec_rig_stat (rig, "batches") > 1);
}
GST_END_TEST

static guint64
follow_advice (SpecRig *rig)
{
  g_autofree char *text = spec_rig_take_message (rig, GST_MESSAGE_ERROR, "memory-limit=");
  const guint64 limit = g_ascii_strtoull (strrchr (text, '=') + 1, NULL, 10);
  g_object_set (rig->element, "memory-limit", limit, NULL);
  spec_rig_flush (rig, 0);
  return limit;
}

GST_START_TEST (test_the_limit_that_the_error_names_will_do)
{
  const SpecInput input = {.format = SPEC_FORMAT_F64, .channels = 8, .rate = 48000};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=2048", NULL);
  spec_rig_set (rig, "memory-limit=0");
  spec_rig_set_input (rig, &input);
  guint64 limit = follow_advice (rig);
  /* The GPU may need more than the host. */
  if (spec_test_on_gpu () && spec_rig_runs_on (rig, NULL))
    limit = follow_advice (rig);

  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (4000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 0);
  expect_within (rig, limit);
}
GST_END_TEST

GST_START_TEST (test_live_speech_takes_little)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("preset=whisper", NULL);
  gst_harness_set_live (rig->harness, TRUE);
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  /* cuFFT's own code counts too. */
  expect_within (rig, spec_rig_runs_on (rig, "cufft") ? 16 * MIB : MIB);
}
GST_END_TEST

GST_START_TEST (test_skipped_samples_take_no_memory)
{
  g_autoptr (SpecRig) rig = spec_rig_new (
      "fft-size=128 hop-size=300000 drop-last-frame=true memory-limit=262144", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1000000, 0.5, 1), 0);
  spec_rig_check (rig, &run, 4099);
  assert_equals_uint64 (spec_rig_stat (rig, "frames"), 3);
}
GST_END_TEST

static GstBuffer *
fill_from_pool (GstBufferPool *pool, const SpecRigRun *run, gint64 start, gint64 count)
{
  g_autoptr (GstBuffer) samples = spec_run_buffer (run, start, count);
  GstBuffer *buffer = NULL;
  GstMapInfo map;
  assert_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  assert_equals_uint64 (gst_buffer_extract (samples, 0, map.data, G_MAXSIZE), map.size);
  gst_buffer_unmap (buffer, &map);
  return buffer;
}

static const char *const in_place_settings[] = {
    "fft-size=1024 hop-size=1001 padding=reflect batch-frames=20",
    "fft-size=256 hop-size=2000 average=3 drop-last-frame=true",
    "fft-size=256 hop-size=2000 average=0 preemphasis=0.9 preemphasis-mode=stream",
};

GST_START_TEST (test_pool_buffers_are_read_in_place)
{
  const SpecInput input = {SPEC_FORMAT_F64, .planar = __i__ == 1, .channels = 2, .rate = 48000};
  const gint64 count = MIB / 16 + 1;
  g_autoptr (SpecRig) rig = spec_rig_new (in_place_settings[__i__], &input);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (3 * count, 0.5, 1), 0);
  g_autoptr (GstBufferPool) pool = NULL;
  g_signal_emit_by_name (rig->element, "create-input-pool", (guint) (16 * count), &pool);

  for (gint64 first = 0; first < run.signal.length; first += count)
    spec_rig_push (rig, fill_from_pool (pool, &run, first, count));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
  fail_unless (spec_rig_stat (rig, "batches-in-place") >= 3);
}
GST_END_TEST

GST_START_TEST (test_input_pool_reuses_shortened_buffers)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1000, 0.5, 1), 0);
  g_autoptr (GstBufferPool) pool = NULL;
  g_signal_emit_by_name (rig->element, "create-input-pool", 0u, &pool);
  fail_if (pool);
  g_signal_emit_by_name (rig->element, "create-input-pool", 4000u, &pool);

  const GQuark mark = g_quark_from_static_string ("mark");
  GstBuffer *buffer = fill_from_pool (pool, &run, 0, 1000);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (gst_buffer_peek_memory (buffer, 0)), mark, rig, NULL);
  gst_buffer_set_size (buffer, 400);
  spec_rig_push (rig, buffer);

  g_autoptr (GstBuffer) again = fill_from_pool (pool, &run, 0, 1000);
  fail_unless (
      gst_mini_object_get_qdata (GST_MINI_OBJECT (gst_buffer_peek_memory (again, 0)), mark));
}
GST_END_TEST

static const char *const kept_memories[] = {"output-memory=system", "output-memory=device"};

GST_START_TEST (test_kept_buffers_outlive_the_element)
{
  g_autoptr (SpecRig) rig = spec_rig_new (kept_memories[__i__], NULL);
  spec_rig_set (rig, "fft-size=128 batch-frames=2");
  spec_rig_set_input (rig, &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (4000, 0.5, 1), 0);
  spec_rig_push_run (rig, &run, 4000);
  spec_rig_finish (rig);
  gst_element_set_state (rig->element, GST_STATE_NULL);
  spec_rig_expect_run (rig, &run);
  gst_element_set_state (rig->element, GST_STATE_PLAYING);
}
GST_END_TEST

static gboolean
is_on_device (GstBuffer *buffer)
{
  gint device;
  const gboolean found = gpu_spectrogram_buffer_get_device_pointer (buffer, &device) != NULL;
  assert_equals_int (device, found ? 0 : -1);
  return found;
}

static GstBuffer *
compute_frame (SpecRig *rig)
{
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1024, 0.5, 1), GST_CLOCK_TIME_NONE);
  spec_rig_push_run (rig, &run, 1024);
  return spec_rig_pull (rig);
}

GST_START_TEST (test_device_pool_is_bounded_and_reused)
{
  g_autoptr (SpecRig) rig =
      spec_rig_new ("output-memory=device hop-size=1024 batch-frames=1", &SPEC_RIG_MONO);
  g_autoptr (GPtrArray) kept = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  for (guint i = 0; i < 40; i++)
    g_ptr_array_add (kept, compute_frame (rig));
  assert_equals_int (is_on_device (kept->pdata[0]), spec_test_on_gpu ());
  fail_if (is_on_device (kept->pdata[39]));

  g_ptr_array_set_size (kept, 0);
  g_autoptr (GstBuffer) next = compute_frame (rig);
  assert_equals_int (is_on_device (next), spec_test_on_gpu ());
}
GST_END_TEST

GST_START_TEST (test_device_buffer_can_be_cut_and_written)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("output-memory=device", &SPEC_RIG_MONO);
  g_autoptr (GstBuffer) whole = compute_frame (rig);
  g_autoptr (GstBuffer) part = gst_buffer_copy_region (whole, GST_BUFFER_COPY_MEMORY, 400, 40);
  const char *pointer = gpu_spectrogram_buffer_get_device_pointer (whole, NULL);
  assert_equals_uint64 (
      gpu_spectrogram_buffer_get_device_address (whole, NULL), (guintptr) pointer);
  fail_unless (gpu_spectrogram_buffer_get_device_pointer (part, NULL) ==
      (spec_test_on_gpu () ? pointer + 400 : NULL));

  guint8 bytes[40];
  assert_equals_int (gst_buffer_extract (part, 0, bytes, sizeof bytes), sizeof bytes);
  assert_equals_int (gst_buffer_memcmp (whole, 400, bytes, sizeof bytes), 0);
  assert_equals_int (gst_buffer_memset (part, 0, 0, sizeof bytes), sizeof bytes);
  fail_if (is_on_device (part));
  assert_equals_int (gst_buffer_memcmp (whole, 400, bytes, sizeof bytes), 0);
}
GST_END_TEST

GST_START_TEST (test_dlpack_tensor_holds_the_buffer)
{
  const SpecInput stereo = {.format = SPEC_FORMAT_F32, .channels = 2, .rate = 16000};
  const gboolean complex = __i__;
  g_autoptr (SpecRig) rig = spec_rig_new (
      complex ? "output-memory=device output=complex" : "output-memory=system", &stereo);
  g_autoptr (GstBuffer) buffer = compute_frame (rig);
  DLManagedTensor *managed = gpu_spectrogram_buffer_to_dlpack (buffer, rig->caps, NULL);
  const DLTensor *tensor = &managed->dl_tensor;

  fail_unless (tensor->ndim == 3 && tensor->shape[0] == 1 && tensor->shape[1] == 2 &&
      tensor->shape[2] == 513 && tensor->strides[0] == 1026);
  assert_equals_int (tensor->dtype.code, complex ? kDLComplex : kDLFloat);
  assert_equals_int (tensor->dtype.bits, complex ? 64 : 32);
  assert_equals_int (tensor->device.device_type, complex && spec_test_on_gpu () ? kDLCUDA : kDLCPU);
  if (tensor->device.device_type == kDLCUDA)
    fail_unless (tensor->data == gpu_spectrogram_buffer_get_device_pointer (buffer, NULL));
  else
    assert_equals_int (
        gst_buffer_memcmp (buffer, 0, tensor->data, gst_buffer_get_size (buffer)), 0);
  ASSERT_BUFFER_REFCOUNT (buffer, "buffer", 2);
  managed->deleter (managed);
  ASSERT_BUFFER_REFCOUNT (buffer, "buffer", 1);

  g_autoptr (GError) error = NULL;
  gst_buffer_resize (buffer, 0, 100);
  fail_if (gpu_spectrogram_buffer_to_dlpack (buffer, rig->caps, &error));
  fail_unless (g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT));
}
GST_END_TEST

void
add_memory_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_large_batches_are_split_to_fit, large_batches);
  tcase_add_test (tcase, test_the_limit_that_the_error_names_will_do);
  tcase_add_test (tcase, test_live_speech_takes_little);
  tcase_add_test (tcase, test_skipped_samples_take_no_memory);
  ADD_TABLE_TEST (tcase, test_pool_buffers_are_read_in_place, in_place_settings);
  tcase_add_test (tcase, test_input_pool_reuses_shortened_buffers);
  ADD_TABLE_TEST (tcase, test_kept_buffers_outlive_the_element, kept_memories);
  tcase_add_test (tcase, test_device_pool_is_bounded_and_reused);
  tcase_add_test (tcase, test_device_buffer_can_be_cut_and_written);
  tcase_add_loop_test (tcase, test_dlpack_tensor_holds_the_buffer, FALSE, TRUE + 1);
}
