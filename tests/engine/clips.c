/* The GPU's clips against the host's, which tests/clip holds to the formulas. */
#include "cuda/api.h"
#include "engine/backend/gpu.h"
#include "engine/plan/half.h"
#include "tests/engine/suites.h"

#define SIGNALS 7

static void *
upload (const void *bytes, gsize size)
{
  void *memory = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, MAX (size, 1), NULL);
  g_assert_true (size == 0 || spec_gpu_copy (0, memory, bytes, size, NULL));
  return memory;
}

/* Some signals lie wholly below Whisper's padding, and some hold values that are not finite. */
static void
make_frames (GRand *random, guint signal, gsize count, float *frames)
{
  for (gsize i = 0; i < count; i++)
    frames[i] = (float) g_rand_double_range (random, -120, signal % 3 ? 10 : -30);
  if (signal % 5 == 1)
    frames[g_rand_int_range (random, 0, (gint) count)] = signal % 2 ? NAN : INFINITY;
}

static float
get_value (const SpecShape *shape, const void *values, gsize index)
{
  return shape->type == SPEC_TYPE_FLOAT16 ? spec_half_to_float (((const SpecHalf *) values)[index])
                                          : ((const float *) values)[index];
}

static void
assert_same_tensors (const SpecClipFormat *format, const SpecShape *output, gsize frames,
    const void *on_gpu, const void *expected)
{
  const gsize size = frames * spec_shape_frame_bytes (output);
  g_autofree void *actual = g_malloc (size);
  g_assert_true (spec_gpu_copy (0, actual, on_gpu, size, NULL));
  for (gsize i = 0; i < frames * output->channels * spec_shape_values (output); i++) {
    const float ours = get_value (output, actual, i), right = get_value (output, expected, i);
    /* A GPU fuses the DCT's multiplications and additions, and a half may round the other way. */
    const gdouble limit = (format->mfcc ? 1e-3 : 1e-6) +
        (output->type == SPEC_TYPE_FLOAT16 ? fabsf (right) / 1024 : 0);
    if (ours != right && !(isnan (ours) && isnan (right)))
      g_assert_cmpfloat_with_epsilon (ours, right, limit);
  }
}

/* Compares the sets, which are in host memory and have no tensors yet. */
static void
check_sets (const SpecClipFormat *format, const SpecShape *shape, SpecClipSet *sets, guint count)
{
  g_autoptr (SpecClipper) on_host = spec_clipper_new (format, shape);
  g_autoptr (SpecGpuClipper) clipper = spec_gpu_clipper_new (0, format, shape, NULL);
  g_assert_nonnull (clipper);
  const SpecShape output = spec_clip_output_shape (format, shape);
  g_autofree SpecClipSet *on_gpu = g_memdup2 (sets, count * sizeof *sets);
  for (guint i = 0; i < count; i++) {
    SpecClipSet *set = &on_gpu[i];
    const gsize clips = (gsize) set->signals * set->clips;
    const gsize bytes = clips * set->length * spec_shape_frame_bytes (&output);
    sets[i].tensors = g_malloc (bytes);
    spec_clipper_fill (on_host, &sets[i]);
    set->frames =
        upload (set->frames, set->signals * set->held_frames * spec_shape_frame_bytes (shape));
    set->signal_frames = upload (set->signal_frames, set->signals * sizeof (gint64));
    set->tensors = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, bytes, NULL);
    set->workspace = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE,
        MAX (clips * spec_gpu_clipper_count_workspace (clipper, set->length), 1), NULL);
  }

  g_assert_true (spec_gpu_clipper_enqueue (clipper, on_gpu, count, &(SpecCallerStream){0}, NULL));
  g_assert_cmpint (spec_cuda->stream_sync (SPEC_LEGACY_STREAM), ==, SPEC_STATUS_OK);
  for (guint i = 0; i < count; i++) {
    const SpecClipSet *set = &on_gpu[i];
    assert_same_tensors (format, &output, (gsize) set->signals * set->clips * set->length,
        set->tensors, sets[i].tensors);
    g_free (sets[i].tensors);
    const void *blocks[] = {set->frames, set->signal_frames, set->tensors, set->workspace};
    for (guint k = 0; k < G_N_ELEMENTS (blocks); k++)
      spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) blocks[k]);
  }
}

/* The sets of a launch differ in their signals, their clips and the depth of their trees. */
static void
check_clips (const SpecClipFormat *format, const SpecShape *shape)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const gsize values = (gsize) shape->channels * spec_shape_values (shape);
  SpecClipSet sets[] = {
      {SIGNALS, 3, 70, .step = 45}, {5, 4, 3, 5, .first_clip = 2}, {2, 1, 1, .step = 1}};
  gint64 counts[G_N_ELEMENTS (sets)][SIGNALS];
  g_autoptr (GPtrArray) all_frames = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < G_N_ELEMENTS (sets); i++) {
    SpecClipSet *set = &sets[i];
    set->signal_clips = set->clips;
    set->held_frames = (set->clips - 1) * set->step + set->length;
    const gint most = (gint) (set->first_clip * set->step + set->held_frames);
    const gsize count = set->held_frames * values;
    float *frames = g_new (float, set->signals *count);
    for (guint signal = 0; signal < set->signals; signal++) {
      counts[i][signal] = signal % 3 == 1 ? most : g_rand_int_range (random, 0, most);
      make_frames (random, signal, count, frames + signal * count);
    }
    if (shape->type == SPEC_TYPE_FLOAT16)
      spec_halves_from_floats (frames, set->signals * count, frames);
    g_ptr_array_add (all_frames, frames);
    set->frames = frames;
    set->signal_frames = counts[i];
  }
  check_sets (format, shape, sets, G_N_ELEMENTS (sets));
}

static void
test_gpu_equals_host (void)
{
  static const gdouble means[] = {-3, 1, 4, -1, 5, -9, 2};
  g_autoptr (SpecTable) mean = spec_table_new (1, G_N_ELEMENTS (means), means, NULL);
  g_autoptr (SpecTable) std = spec_table_new (1, 1, &(gdouble){4.5}, NULL);
  for (SpecClipLayout layout = SPEC_LAYOUT_FRAMES_BINS; layout <= SPEC_LAYOUT_BINS_FRAMES;
       layout++) {
    SpecClipFormat format = {.frames = 70, .layout = layout, .std = std};
    check_clips (&format, &(SpecShape){SPEC_TYPE_COMPLEX64, .channels = 2, .bins = 21});
    for (; format.normalize <= SPEC_NORMALIZE_MEAN_STD; format.normalize++) {
      check_clips (&format, &(SpecShape){.channels = 1, .bins = 131});
      SpecClipFormat varied = format;
      varied.mfcc = 35;
      check_clips (&varied, &(SpecShape){.channels = 1, .bins = 41});
      varied.mean = mean;
      for (guint options = 0; options < 4; options++) {
        varied.mfcc = options & 1 ? 5 : 0;
        varied.frames = options == 1 || options == 2 ? 0 : format.frames;
        const SpecValueType type = options & 2 ? SPEC_TYPE_FLOAT16 : SPEC_TYPE_FLOAT32;
        check_clips (&varied, &(SpecShape){type, .channels = 3, .bins = 7});
      }
    }
  }
}

/* The trees have three and four levels. Of the bands, one is plain, one hardly
 * varies, one has squares that overflow a float, and the last is silent but for the largest value.
 */
static void
test_long_and_awkward_bands (void)
{
  enum {
    BANDS = 4,
    FRAMES = 270000
  };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree float *frames = g_new (float, BANDS *FRAMES);
  for (guint i = 0; i < BANDS * FRAMES; i++) {
    const gdouble noise = g_rand_double_range (random, -1, 1);
    const gdouble bands[] = {noise, noise / 1000 - 50, noise * 1e25, -100};
    frames[i] = (float) bands[i % BANDS];
  }
  const gint64 count = FRAMES;
  SpecClipSet set = {1, 1, FRAMES, FRAMES, 0, frames, FRAMES, .signal_frames = &count};
  const SpecShape shape = {.channels = 1, .bins = BANDS};
  check_sets (&(SpecClipFormat){.normalize = SPEC_NORMALIZE_PER_BAND}, &shape, &set, 1);
  frames[BANDS * FRAMES - 1] = 1e26F;
  check_sets (&(SpecClipFormat){.normalize = SPEC_NORMALIZE_TOP_DB}, &shape, &set, 1);
}

/* Whisper's padding would otherwise be the maximum of these quiet frames. */
static void
test_masked_padding_is_zero_and_changes_no_frame (void)
{
  static const float frames[] = {-20, -30, -21, -22};
  static const float expected[] = {-4, -6, -4.25F, -4.5F, 0, 0};
  g_autoptr (SpecClipper) clipper =
      spec_clipper_new (&(SpecClipFormat){.normalize = SPEC_NORMALIZE_WHISPER},
          &(SpecShape){.channels = 1, .bins = 2});
  float tensor[G_N_ELEMENTS (expected)];
  spec_clipper_fill (
      clipper, &(SpecClipSet){1, 1, 3, 3, .frames = frames, .run_frames = 2, .tensors = tensor});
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
  if (g_str_equal (spec_test_backend (), "fused")) {
    g_test_add_func ("/clips/gpu-equals-host", test_gpu_equals_host);
    g_test_add_func ("/clips/long-and-awkward", test_long_and_awkward_bands);
  }
}
