/* spectrogramclip on frames that lie on a GPU. tests/clip holds the host's clips to the formulas.
 */
#include "engine/backend/gpu.h"
#include "gst/elements/elements.h"
#include "gst/lib/tensors.h"
#include "tests/cuda/double.h"
#include "tests/element/cases.h"
#include "tests/lib/caps.h"
#include "tests/support/environment.h"

#define FRAME_FLOATS 6
#define PERIOD (10 * GST_MSECOND)

static GstHarness *
start_clips (const char *properties, const char *caps_changes)
{
  g_autofree char *description = g_strconcat ("spectrogramclip ", properties, NULL);
  g_autoptr (GstElement) clip = gst_object_ref_sink (gst_parse_launch (description, NULL));
  GstHarness *harness = gst_harness_new_with_element (clip, "sink", "src");
  gst_harness_set_src_caps (harness, spec_test_caps (caps_changes));
  return harness;
}

static GstBuffer *
make_frames (gsize first, gsize count, gboolean on_gpu)
{
  GstBuffer *buffer =
      spec_test_counting_buffer (first * FRAME_FLOATS, count * FRAME_FLOATS, first * PERIOD);
  if (!on_gpu)
    return buffer;
  const gsize size = gst_buffer_get_size (buffer);
  g_autofree void *values = g_malloc (size);
  gst_buffer_extract (buffer, 0, values, size);
  SpecBlock *block = spec_block_new (SPEC_MEMORY_DEVICE, 0, size);
  fail_unless (spec_gpu_copy (0, block->data, values, size, NULL));
  gst_buffer_replace_all_memory (buffer, spec_block_to_memory (block, size));
  return buffer;
}

/* Compares all the clips that have come, and returns how many of them are in system memory. */
static guint
compare_clips (GstHarness *harness, GstHarness *on_host)
{
  guint in_system_memory = 0;
  assert_equals_int (
      gst_harness_buffers_in_queue (harness), gst_harness_buffers_in_queue (on_host));
  while (gst_harness_buffers_in_queue (harness) > 0) {
    g_autoptr (GstBuffer) clip = gst_harness_try_pull (harness);
    g_autoptr (GstBuffer) expected = gst_harness_try_pull (on_host);
    in_system_memory += !gpu_spectrogram_buffer_get_device_pointer (clip, NULL);
    assert_equals_uint64 (GST_BUFFER_PTS (clip), GST_BUFFER_PTS (expected));
    assert_equals_uint64 (GST_BUFFER_DURATION (clip), GST_BUFFER_DURATION (expected));
    assert_equals_int (GST_BUFFER_IS_DISCONT (clip), GST_BUFFER_IS_DISCONT (expected));
    const gsize size = gst_buffer_get_size (expected);
    g_autofree float *ours = g_malloc (size), *right = g_malloc (size);
    assert_equals_uint64 (gst_buffer_extract (clip, 0, ours, G_MAXSIZE), size);
    gst_buffer_extract (expected, 0, right, size);
    for (gsize i = 0; i < size / sizeof (float); i++)
      g_assert_cmpfloat_with_epsilon (ours[i], right[i], 1e-6);
  }
  return in_system_memory;
}

/* Every second trial mixes in buffers from the host. */
GST_START_TEST (test_clips_stay_on_the_gpu)
{
  static const char *const normalizations[] = {"none", "per-band", "mean-std mean=3"};
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint trial = 0; trial < 60; trial++) {
    const gint frames = trial % 5 ? g_rand_int_range (random, 1, 40) : 0;
    g_autofree char *properties = g_strdup_printf ("frames=%d step=%d normalize=%s layout=%s",
        frames, frames ? g_rand_int_range (random, 0, 50) : 0, normalizations[trial % 3],
        g_rand_boolean (random) ? "bins-frames" : "frames-bins");
    GstHarness *harness = start_clips (properties, NULL), *on_host = start_clips (properties, NULL);
    guint in_system_memory = 0;
    for (gint next = 0, count = 0; next < 300; next += count) {
      count = 1 + g_rand_int_range (random, 0, 100) / g_rand_int_range (random, 1, 9);
      GstBuffer *buffer = make_frames (next, count, trial % 2 == 0 || g_rand_boolean (random));
      GstBuffer *same = make_frames (next, count, FALSE);
      if (g_rand_int_range (random, 0, 9) == 0)
        GST_BUFFER_FLAGS (buffer) = GST_BUFFER_FLAGS (same) = GST_BUFFER_FLAG_DISCONT;
      assert_equals_int (gst_harness_push (harness, buffer), GST_FLOW_OK);
      assert_equals_int (gst_harness_push (on_host, same), GST_FLOW_OK);
      in_system_memory += compare_clips (harness, on_host);
    }
    gst_harness_push_event (harness, gst_event_new_eos ());
    gst_harness_push_event (on_host, gst_event_new_eos ());
    in_system_memory += compare_clips (harness, on_host);
    fail_unless (trial % 2 || in_system_memory == 0, "%s", properties);
    gst_harness_teardown (harness);
    gst_harness_teardown (on_host);
  }
}
GST_END_TEST

static const struct {
  const char *properties;
  guint buffers, frames;
  gsize spare_bytes; /* on the double's card, or 0 for plenty */
  guint in_system_memory, most_launches;
} loads[] = {
    {"frames=4 normalize=per-band", 1, 4000, 0, 0, 2},
    {"frames=30000 step=29000", 1, 100000, 0, 0, 3},
    {"frames=0", 3, 70000, 0, 0, 1},
    {"frames=4", 20, 4, 0, 4, 16},
    {"frames=4", 2, 6, 1 << 20, 3, 0},
    {"frames=0 memory-limit=5100000", 3, 70000, 12 << 20, 1, 0},
};

/* No clip is let go before the end, so the pool may run out. */
GST_START_TEST (test_clips_share_launches_and_bear_a_lack_of_memory)
{
  if (loads[__i__].spare_bytes && !spec_test_on_double ())
    return;
  const SpecDoubleUse before = spec_double_use ();
  const gsize capacity = spec_double_machine.device_capacity;
  if (loads[__i__].spare_bytes)
    spec_double_machine.device_capacity = before.device_bytes + loads[__i__].spare_bytes;
  GstHarness *harnesses[2];
  for (guint on_gpu = 0; on_gpu < 2; on_gpu++) {
    GstHarness *harness = harnesses[on_gpu] = start_clips (loads[__i__].properties, NULL);
    const gsize frames = loads[__i__].frames;
    for (guint i = 0; i < loads[__i__].buffers; i++)
      assert_equals_int (
          gst_harness_push (harness, make_frames (i * frames, frames, on_gpu)), GST_FLOW_OK);
    gst_harness_push_event (harness, gst_event_new_eos ());
  }
  assert_equals_int (compare_clips (harnesses[1], harnesses[0]), loads[__i__].in_system_memory);
  gst_harness_teardown (harnesses[0]);
  gst_harness_teardown (harnesses[1]);
  spec_double_machine.device_capacity = capacity;
  fail_unless (spec_double_use ().launches - before.launches <= loads[__i__].most_launches);
  assert_equals_uint64 (spec_double_use ().device_bytes, before.device_bytes);
}
GST_END_TEST

static const struct {
  const char *properties, *caps;
  int64_t shape[3];
  guint code, bits;
} tensors[] = {
    {"frames=4", NULL, {2, 4, 3}, kDLFloat, 32},
    {"frames=4 layout=bins-frames", "format=F16LE, log=db", {2, 3, 4}, kDLFloat, 16},
    {"frames=2", "output=complex", {2, 2, 3}, kDLComplex, 64},
};

GST_START_TEST (test_a_clip_is_a_tensor)
{
  GstHarness *harness = start_clips (tensors[__i__].properties, tensors[__i__].caps);
  gst_harness_push (harness, make_frames (0, 8, spec_test_on_gpu ()));
  g_autoptr (GstBuffer) earlier = gst_harness_try_pull (harness);
  g_autoptr (GstBuffer) clip = gst_harness_try_pull (harness);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);
  gst_harness_teardown (harness);

  DLManagedTensor *managed = gpu_spectrogram_buffer_to_dlpack (clip, caps, NULL);
  const DLTensor *tensor = &managed->dl_tensor;
  g_assert_cmpmem (tensor->shape, tensor->ndim * sizeof (int64_t), tensors[__i__].shape,
      sizeof tensors[__i__].shape);
  assert_equals_int64 (tensor->strides[0], tensor->shape[1] * tensor->shape[2]);
  assert_equals_int (tensor->dtype.code, tensors[__i__].code);
  assert_equals_int (tensor->dtype.bits, tensors[__i__].bits);
  assert_equals_int (tensor->device.device_type, spec_test_on_gpu () ? kDLCUDA : kDLCPU);
  gpu_spectrogram_tensor_free (managed);

  g_autoptr (GError) error = NULL;
  gst_buffer_resize (earlier, 0, 8);
  fail_if (gpu_spectrogram_buffer_to_dlpack (earlier, caps, &error));
  fail_unless (strstr (error->message, "8 bytes"), "%s", error->message);
}
GST_END_TEST

void
add_clip_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_a_clip_is_a_tensor, tensors);
  if (!spec_test_on_gpu ())
    return;
  tcase_add_test (tcase, test_clips_stay_on_the_gpu);
  ADD_TABLE_TEST (tcase, test_clips_share_launches_and_bear_a_lack_of_memory, loads);
}
