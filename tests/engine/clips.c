/* The GPU's clips against the host's, which tests/clip holds to the formulas. */
#include "cuda/api.h"
#include "cuda/clip.h"
#include "tests/engine/suites.h"

#define CLIPS 35
#define FRAMES 70

static void *
upload (const void *bytes, gsize size)
{
  void *memory = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, MAX (size, 1), NULL);
  g_assert_true (size == 0 || spec_gpu_copy (0, memory, bytes, size, NULL));
  return memory;
}

/* Some clips lie wholly below Whisper's padding, and some hold values that are not finite. */
static float *
make_frames (GRand *random, guint clip, gsize count)
{
  float *frames = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    frames[i] = (float) g_rand_double_range (random, -120, clip % 3 ? 10 : -30);
  if (clip % 5 == 2 && count > 0)
    frames[g_rand_int_range (random, 0, (gint) count)] = clip % 2 ? NAN : INFINITY;
  return frames;
}

static void
assert_same_tensor (const float *on_gpu, const float *expected, gsize count)
{
  g_autofree float *actual = g_new (float, count);
  g_assert_true (spec_gpu_copy (0, actual, on_gpu, count * sizeof (float), NULL));
  for (gsize i = 0; i < count; i++)
    if (actual[i] != expected[i] && !(isnan (actual[i]) && isnan (expected[i])))
      g_assert_cmpfloat_with_epsilon (actual[i], expected[i], 1e-6);
}

static void
check_clips (const SpecGpuClipper *clipper, const SpecClipFormat *format, const SpecShape *shape)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const gsize frame_floats = spec_shape_frame_bytes (shape) / sizeof (float);
  g_autofree float *expected = g_new (float, CLIPS *FRAMES *frame_floats);
  SpecClip clips[CLIPS];
  for (guint i = 0; i < CLIPS; i++) {
    const guint real_frames = i % 4 == 3 ? FRAMES : i * i % FRAMES;
    g_autofree float *frames = make_frames (random, i, real_frames * frame_floats);
    spec_clip_fill (
        format, shape, &(SpecClip){frames, real_frames, expected + frame_floats * FRAMES * i});
    clips[i] = (SpecClip){upload (frames, real_frames * frame_floats * sizeof (float)), real_frames,
        spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, FRAMES * spec_shape_frame_bytes (shape), NULL)};
  }

  const gsize workspace_bytes = spec_gpu_clip_workspace_bytes (format, shape, CLIPS);
  const SpecCallerStream caller = {
      NULL, spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, MAX (workspace_bytes, 1), NULL)};
  g_assert_true (spec_gpu_clipper_enqueue (clipper, format, shape, clips, CLIPS, &caller, NULL));
  g_assert_cmpint (spec_cuda->stream_sync (SPEC_LEGACY_STREAM), ==, SPEC_STATUS_OK);

  spec_gpu_free (0, SPEC_MEMORY_DEVICE, caller.workspace);
  for (guint i = 0; i < CLIPS; i++) {
    assert_same_tensor (
        clips[i].tensor, expected + frame_floats * FRAMES * i, FRAMES * frame_floats);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) clips[i].frames);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, clips[i].tensor);
  }
}

static void
test_gpu_equals_host (void)
{
  g_autoptr (SpecGpuClipper) clipper = spec_gpu_clipper_new (0, NULL);
  g_assert_nonnull (clipper);
  for (SpecLayout layout = SPEC_LAYOUT_FRAMES_BINS; layout <= SPEC_LAYOUT_BINS_FRAMES; layout++) {
    SpecClipFormat format = {.frames = FRAMES, .layout = layout};
    check_clips (clipper, &format, &(SpecShape){SPEC_TYPE_COMPLEX64, .channels = 2, .bins = 5});
    for (; format.normalize <= SPEC_NORMALIZE_TOP_DB; format.normalize++) {
      check_clips (clipper, &format, &(SpecShape){.channels = 1, .bins = 300});
      check_clips (clipper, &format, &(SpecShape){.channels = 3, .bins = 7});
    }
  }
}

void
add_clip_tests (void)
{
  if (g_str_equal (spec_test_backend (), "fused"))
    g_test_add_func ("/clips/gpu-equals-host", test_gpu_equals_host);
}
