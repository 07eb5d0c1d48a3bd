/* DLPack tensors as the element's input, and versioned ones as its output. */
#include "gst/lib/tensors.h"
#include "engine/backend/gpu.h"
#include "gst/lib/gpuspectrogram.h"
#include "tests/element/cases.h"
#include "tests/support/environment.h"

#define CHANNELS 3
#define LENGTH 40000

static gint deletions; /* atomic */

static void
count_deletion (DLManagedTensor *tensor)
{
  g_atomic_int_inc (&deletions);
}

static void
count_versioned_deletion (struct DLManagedTensorVersioned *tensor)
{
  g_atomic_int_inc (&deletions);
}

static const struct {
  const char *properties;
  gboolean planar;
  gboolean is_read_in_place; /* by a GPU */
} inputs[] = {
    {"fft-size=128 hop-size=700 padding=reflect", TRUE, TRUE},
    {"fft-size=128 hop-size=700 batch-frames=9 preemphasis=0.9 preemphasis-mode=stream", FALSE,
        TRUE},
    {"fft-size=128 hop-size=700 average=0 rate=15000 resampler=torchaudio", FALSE, TRUE},
    {"fft-size=128 hop-size=700 backend=cpu", TRUE, FALSE},
};

/* The run lies in one array, on the GPU if there is one. Slices of it are pushed. */
GST_START_TEST (test_slices_of_an_array_make_one_run)
{
  static const gint64 ends[] = {50, 20001, 20001, 20300, LENGTH};
  const gboolean planar = inputs[__i__].planar;
  const SpecInput input = {SPEC_FORMAT_S16, .planar = planar, .channels = CHANNELS, .rate = 16000};
  g_autoptr (SpecRig) rig = spec_rig_new (inputs[__i__].properties, &input);
  const SpecRigRun run =
      spec_rig_run (rig, spec_signal_noise (LENGTH, 0.5, 1), GST_CLOCK_TIME_NONE);

  gsize size = 0;
  g_autofree guint8 *samples = spec_signal_encode (&run.signal, &input, 0, LENGTH, &size);
  void *on_gpu = spec_test_on_gpu () ? spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, size, NULL) : NULL;
  fail_unless (!on_gpu || spec_gpu_copy (0, on_gpu, samples, size, NULL));

  DLManagedTensor tensors[G_N_ELEMENTS (ends)];
  int64_t strides[] = {planar ? LENGTH : 1, planar ? 1 : CHANNELS};
  g_atomic_int_set (&deletions, 0);
  for (guint i = 0; i < G_N_ELEMENTS (ends); i++) {
    const gint64 start = i ? ends[i - 1] : 0;
    int64_t shape[] = {CHANNELS, ends[i] - start};
    tensors[i] = (DLManagedTensor){
        {on_gpu ? on_gpu : samples, {on_gpu ? kDLCUDA : kDLCPU, 0}, 2, {kDLInt, 16, 1}, shape,
            strides, start * strides[1] * sizeof (gint16)},
        NULL, count_deletion};
    g_autoptr (GstCaps) caps = NULL;
    GstBuffer *buffer = gpu_spectrogram_buffer_new_from_dlpack (&tensors[i], 16000, &caps, NULL);
    fail_unless (buffer);
    if (i == 0) {
      g_autoptr (GstCaps) expected = spec_rig_input_caps (&input);
      gst_structure_remove_field (gst_caps_get_structure (expected, 0), "channel-mask");
      fail_unless (gst_caps_is_subset (caps, expected));
      assert_equals_int (gst_buffer_memcmp (buffer, 0, samples, 100), 0);
    }
    spec_rig_push (rig, buffer);
  }
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);

  assert_equals_int (g_atomic_int_get (&deletions), G_N_ELEMENTS (ends));
  assert_equals_int (
      spec_rig_stat (rig, "batches-in-place") > 0, on_gpu && inputs[__i__].is_read_in_place);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, on_gpu);
}
GST_END_TEST

static const struct {
  DLDeviceType place;
  guint bits;
  int64_t shape[2], strides[2];
  guint version;
  const char *words;
} refusals[] = {
    {kDLCPU, 16, {1, 4}, {4, 1}, 1, "float32"},
    {kDLCPU, 32, {1000, 2}, {2, 1}, 1, "transpose"},
    {kDLCPU, 32, {1, 4}, {8, 2}, 1, "contiguous"},
    {kDLCPU, 32, {2, 4}, {0, 1}, 1, "contiguous"},
    {kDLCPU, 32, {2, 4}, {4, -1}, 1, "contiguous"},
    {kDLOpenCL, 32, {1, 4}, {4, 1}, 1, "neither in system memory"},
    {kDLCPU, 32, {1, 4}, {4, 1}, 2, "DLPack 2"},
};

GST_START_TEST (test_a_refused_tensor_stays_the_callers)
{
  float samples[8];
  struct DLManagedTensorVersioned tensor = {{refusals[__i__].version, 0}, NULL,
      count_versioned_deletion, 0,
      {samples, {refusals[__i__].place, 0}, 2, {kDLFloat, refusals[__i__].bits, 1},
          (int64_t *) refusals[__i__].shape, (int64_t *) refusals[__i__].strides, 0}};
  g_autoptr (GError) error = NULL;
  g_atomic_int_set (&deletions, 0);
  fail_if (gpu_spectrogram_buffer_new_from_dlpack_versioned (&tensor, 16000, NULL, &error));
  fail_unless (strstr (error->message, refusals[__i__].words), "%s", error->message);
  assert_equals_int (g_atomic_int_get (&deletions), 0);
}
GST_END_TEST

static gboolean
gives_read_only_tensor (GstBuffer *buffer, const GstCaps *caps)
{
  struct DLManagedTensorVersioned *tensor =
      gpu_spectrogram_buffer_to_dlpack_versioned (buffer, caps, NULL);
  const gboolean is_read_only = tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
  assert_equals_int (tensor->version.major, 1);
  assert_equals_int (tensor->dl_tensor.dtype.bits, 16);
  assert_equals_int64 (tensor->dl_tensor.shape[2], 65);
  tensor->deleter (tensor);
  return is_read_only;
}

/* A tee shares the buffer, and an element that changes its metadata shares the memory. */
GST_START_TEST (test_shared_spectra_are_read_only)
{
  g_autoptr (SpecRig) rig = spec_rig_new (
      "fft-size=128 log=db output-format=float16 output-memory=device", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (128, 0.5, 1), 0);
  spec_rig_push_run (rig, &run, 128);
  spec_rig_finish (rig);
  g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
  fail_if (gives_read_only_tensor (buffer, rig->caps));

  GstBuffer *other = gst_buffer_ref (buffer);
  fail_unless (gives_read_only_tensor (buffer, rig->caps));
  other = gst_buffer_make_writable (other);
  fail_unless (gives_read_only_tensor (buffer, rig->caps));
  gst_buffer_unref (other);
  fail_if (gives_read_only_tensor (buffer, rig->caps));
}
GST_END_TEST

void
add_tensor_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_slices_of_an_array_make_one_run, inputs);
  ADD_TABLE_TEST (tcase, test_a_refused_tensor_stays_the_callers, refusals);
  tcase_add_test (tcase, test_shared_spectra_are_read_only);
}
