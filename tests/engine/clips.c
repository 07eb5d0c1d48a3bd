/* The GPU's clips against the host's, which tests/clip holds to the formulas. */
#include "cuda/api.h"
#include "engine/backend/gpu.h"
#include "engine/plan/half.h"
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

static float
get_value (const SpecShape *shape, const void *values, gsize index)
{
  return shape->type == SPEC_TYPE_FLOAT16 ? spec_half_to_float (((const SpecHalf *) values)[index])
                                          : ((const float *) values)[index];
}

static void
assert_same_tensor (
    const SpecClipFormat *format, const SpecShape *output, const void *on_gpu, const void *expected)
{
  const gsize size = FRAMES * spec_shape_frame_bytes (output);
  g_autofree void *actual = g_malloc (size);
  g_assert_true (spec_gpu_copy (0, actual, on_gpu, size, NULL));
  for (gsize i = 0; i < (gsize) FRAMES * output->channels * spec_shape_values (output); i++) {
    const float ours = get_value (output, actual, i), right = get_value (output, expected, i);
    /* A GPU fuses the DCT's multiplications and additions, and a half may round the other way. */
    const gdouble limit = (format->mfcc ? 1e-3 : 1e-6) +
        (output->type == SPEC_TYPE_FLOAT16 ? fabsf (right) / 1024 : 0);
    if (ours != right && !(isnan (ours) && isnan (right)))
      g_assert_cmpfloat_with_epsilon (ours, right, limit);
  }
}

static void
check_clips (const SpecClipFormat *format, const SpecShape *shape)
{
  g_autoptr (SpecGpuClipper) clipper = spec_gpu_clipper_new (0, format, shape, NULL);
  g_assert_nonnull (clipper);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const SpecShape output = spec_clip_output_shape (format, shape);
  const gsize tensor_bytes = FRAMES * spec_shape_frame_bytes (&output);
  g_autofree guint8 *expected = g_malloc_n (CLIPS, tensor_bytes);
  SpecClip clips[CLIPS];
  for (guint i = 0; i < CLIPS; i++) {
    const guint real_frames = i % 4 == 3 ? FRAMES : i * i % FRAMES;
    const gsize count = (gsize) real_frames * shape->channels * spec_shape_values (shape);
    g_autofree float *frames = make_frames (random, i, count);
    if (shape->type == SPEC_TYPE_FLOAT16)
      spec_halves_from_floats (frames, count, frames);
    spec_clip_fill (format, shape, &(SpecClip){frames, real_frames, expected + tensor_bytes * i});
    clips[i] = (SpecClip){upload (frames, real_frames * spec_shape_frame_bytes (shape)),
        real_frames, spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, tensor_bytes, NULL)};
  }

  const gsize workspace_bytes = spec_gpu_clip_workspace_bytes (format, shape, CLIPS);
  const SpecCallerStream caller = {
      NULL, spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, MAX (workspace_bytes, 1), NULL)};
  g_assert_true (spec_gpu_clipper_enqueue (clipper, format, shape, clips, CLIPS, &caller, NULL));
  g_assert_cmpint (spec_cuda->stream_sync (SPEC_LEGACY_STREAM), ==, SPEC_STATUS_OK);

  spec_gpu_free (0, SPEC_MEMORY_DEVICE, caller.workspace);
  for (guint i = 0; i < CLIPS; i++) {
    assert_same_tensor (format, &output, clips[i].tensor, expected + tensor_bytes * i);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) clips[i].frames);
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, clips[i].tensor);
  }
}

static void
test_gpu_equals_host (void)
{
  static const gdouble means[] = {-3, 1, 4, -1, 5, -9, 2};
  g_autoptr (SpecTable) mean = spec_table_new (1, G_N_ELEMENTS (means), means, NULL);
  g_autoptr (SpecTable) std = spec_table_new (1, 1, &(gdouble){4.5}, NULL);
  for (SpecClipLayout layout = SPEC_LAYOUT_FRAMES_BINS; layout <= SPEC_LAYOUT_BINS_FRAMES;
       layout++) {
    SpecClipFormat format = {.frames = FRAMES, .layout = layout, .std = std};
    check_clips (&format, &(SpecShape){SPEC_TYPE_COMPLEX64, .channels = 2, .bins = 5});
    for (; format.normalize <= SPEC_NORMALIZE_MEAN_STD; format.normalize++) {
      check_clips (&format, &(SpecShape){.channels = 1, .bins = 300});
      SpecClipFormat varied = format;
      varied.mean = mean;
      for (guint options = 0; options < 4; options++) {
        varied.mfcc = options & 1 ? 5 : 0;
        varied.masks_padding = options == 1 || options == 2;
        const SpecValueType type = options & 2 ? SPEC_TYPE_FLOAT16 : SPEC_TYPE_FLOAT32;
        check_clips (&varied, &(SpecShape){type, .channels = 3, .bins = 7});
      }
    }
  }
}

/* Whisper's padding would otherwise be the maximum of these quiet frames. */
static void
test_masked_padding_is_zero_and_changes_no_frame (void)
{
  static const float frames[] = {-20, -30, -21, -22};
  static const float expected[] = {-4, -6, -4.25F, -4.5F, 0, 0};
  const SpecClipFormat format = {3, .normalize = SPEC_NORMALIZE_WHISPER, .masks_padding = TRUE};
  float tensor[G_N_ELEMENTS (expected)];
  spec_clip_fill (&format, &(SpecShape){.channels = 1, .bins = 2}, &(SpecClip){frames, 2, tensor});
  g_assert_cmpmem (tensor, sizeof tensor, expected, sizeof expected);
}

/* Between each finite half and the next, the midpoint goes to the even one. */
static void
test_halves_round_to_nearest (void)
{
  for (guint half = 0; half < 0x7c00; half++) {
    const gint exponent = (gint) half >> 10;
    const float step = ldexpf (1, MAX (exponent, 1) - 25);
    const float value = step * (float) (half % 1024 + (exponent ? 1024 : 0));
    const float midpoint = value + step / 2;
    g_assert_cmpfloat (spec_half_to_float (half | 0x8000), ==, -value);
    g_assert_cmpuint (spec_half_from_float (-value), ==, half | 0x8000);
    g_assert_cmpuint (spec_half_from_float (nextafterf (midpoint, 0)), ==, half);
    g_assert_cmpuint (spec_half_from_float (midpoint), ==, half + half % 2);
    g_assert_cmpuint (spec_half_from_float (nextafterf (midpoint, INFINITY)), ==, half + 1);
  }
  g_assert_cmpfloat (spec_half_to_float (spec_half_from_float (-1e30F)), ==, -INFINITY);
  g_assert_true (isnan (spec_half_to_float (spec_half_from_float (NAN))));
}

void
add_clip_tests (void)
{
  g_test_add_func ("/clips/masked-padding", test_masked_padding_is_zero_and_changes_no_frame);
  g_test_add_func ("/clips/halves", test_halves_round_to_nearest);
  if (g_str_equal (spec_test_backend (), "fused"))
    g_test_add_func ("/clips/gpu-equals-host", test_gpu_equals_host);
}
