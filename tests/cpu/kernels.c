/* What is particular to the CPU back end, on every instruction set that this processor has. */
#include <gst/check/gstcheck.h>
#include <math.h>

#include "engine/cpu/kernel.h"
#include "engine/plan/choices.h"
#include "engine/synthesis/synthesizer.h"
#include "tests/support/suite.h"

#define MIB ((gsize) 1024 * 1024)

typedef struct {
  SpecPlan *plan;
  float *samples;
  gint64 length;
  guint frames;
} Signal;

static void
signal_free (Signal *signal)
{
  spec_plan_unref (signal->plan);
  g_free (signal->samples);
  g_free (signal);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Signal, signal_free)

static Signal *
noise_new (const char *text, guint channels, guint frames)
{
  const SpecInput input = {SPEC_FORMAT_F32, FALSE, FALSE, channels, .rate = 16000};
  SpecChoices choices = {0};
  SpecSettings settings;
  fail_unless (spec_choices_parse (&choices, text, NULL), "%s", text);
  spec_choices_resolve (&choices, &settings);

  Signal *signal = g_new0 (Signal, 1);
  signal->plan = spec_plan_new (&settings, &input, NULL);
  fail_unless (signal->plan != NULL, "%s", text);
  signal->length = (gint64) (frames - 1) * settings.hop_size + signal->plan->span;
  signal->frames = frames;
  signal->samples = g_new (float, signal->length *channels);
  g_autoptr (GRand) random = g_rand_new_with_seed (frames);
  for (gint64 i = 0; i < signal->length * channels; i++)
    signal->samples[i] = (float) g_rand_double_range (random, -1, 1);
  return signal;
}

/* The instruction sets that this processor can run, best first, and then NULL. */
static const char *
instruction_set (guint index)
{
  const SpecCpuKernelFamily family = spec_cpu_kernel_family (index);
  return family ? family[0]->name : NULL;
}

static SpecExecutor *
open_executor (const Signal *signal, guint set, guint threads, gsize limit, GError **error)
{
  const SpecOptions options = {.backend = SPEC_CHOOSE_CPU,
      .batch_frames = signal->frames,
      .memory_limit = limit,
      .threads = threads,
      .instruction_set = instruction_set (set)};
  const SpecWorkload workload = {.use = SPEC_USE_MEMORY};
  g_autoptr (SpecExecutor) executor = spec_executor_new ();
  if (!spec_executor_open (executor, signal->plan, &options, &workload, error))
    return NULL;
  return g_steal_pointer (&executor);
}

/* In jobs of `job_frames`. Frees the executor. */
static GBytes *
analyse (const Signal *signal, SpecExecutor *executor, guint job_frames)
{
  const SpecPlan *plan = signal->plan;
  GByteArray *output = g_byte_array_new ();
  fail_unless (executor != NULL);
  for (guint first = 0; first < signal->frames; first += job_frames) {
    SpecSegment segment = {.samples = (const guint8 *) signal->samples,
        .sample_count = signal->length,
        .run_samples = signal->length,
        .run_length = signal->length,
        .first_frame = first,
        .frames = MIN (job_frames, signal->frames - first)};
    const SpecJob job = {&segment, 1, .partial = plan->settings.average == 0};
    const gsize bytes = spec_segment_output_bytes (plan, &segment, job.partial);
    g_autofree float *rows = segment.output = g_malloc (bytes);
    spec_executor_start_job (executor, &job, NULL);
    fail_unless (spec_executor_finish_job (executor, NULL));
    g_byte_array_append (output, (const guint8 *) rows, bytes);
  }
  spec_executor_free (executor);
  return g_byte_array_free_to_bytes (output);
}

static GBytes *
analyse_whole (const Signal *signal, guint set, guint threads)
{
  return analyse (signal, open_executor (signal, set, threads, 256 * MIB, NULL), signal->frames);
}

/* The relative error of up to `probes` bins of the last frame, against the DFT's definition. */
static gdouble
measure_dft_error (const Signal *signal, GBytes *output, guint probes)
{
  const SpecPlan *plan = signal->plan;
  const guint size = plan->settings.fft_size;
  const gsize frame = signal->frames - 1;
  const float *samples = signal->samples + frame * plan->settings.hop_size;
  const float *row =
      (const float *) g_bytes_get_data (output, NULL) + frame * spec_shape_values (&plan->output);
  gdouble error = 0;
  gdouble energy = 0;
  for (gint64 k = size / 2; k >= 0; k -= size / 2 / probes + 1) {
    const gdouble step_re = cos (2 * G_PI * k / size);
    const gdouble step_im = -sin (2 * G_PI * k / size);
    gdouble re = 0;
    gdouble im = 0;
    for (guint n = size; n-- > 0;) {
      const gdouble next_re =
          re * step_re - im * step_im + (gdouble) samples[n] * plan->frame->frame.window[n];
      im = re * step_im + im * step_re;
      re = next_re;
    }
    error += pow (row[2 * k] - re, 2) + pow (row[2 * k + 1] - im, 2);
    energy += re * re + im * im;
  }
  return sqrt (error / energy);
}

static void
check_dft (guint size, guint frames, guint probes, guint sets)
{
  g_autofree char *text = g_strdup_printf ("fft-size=%u output=complex window=hamming", size);
  g_autoptr (Signal) signal = noise_new (text, 1, frames);
  for (guint set = 0; set < sets && instruction_set (set); set++) {
    g_autoptr (GBytes) output = analyse_whole (signal, set, 1);
    const gdouble error = measure_dft_error (signal, output, probes);
    fail_unless (error < 2e-6, "%s on %s: %g", text, instruction_set (set), error);
  }
}

GST_START_TEST (sizes_equal_the_dft)
{
  static const guint sizes[] = {256, 400, 401, 512, 961, 1000, 1024, 1344, 1600, 1920, 2048, 2310,
      2560, 4096, 4374, 4800, 8192, 16384, 35467, 44100, 65536};
  for (guint size = 2; size <= 160; size++)
    check_dft (size, 19, size, G_MAXUINT);
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++)
    check_dft (sizes[i], 3, 64, G_MAXUINT);
}
GST_END_TEST

GST_START_TEST (largest_sizes_fit_the_default_limit)
{
  check_dft (1048576, 2, 8, 1);
  check_dft (1048573, 1, 8, 1);
}
GST_END_TEST

static const char *const recipes[] = {
    "fft-size=1024",
    "fft-size=1920 window-size=999 output=complex",
    "fft-size=1600 window-size=1200 output=magnitude scaling=density max-frequency=5000",
    "fft-size=401 hop-size=500 output=complex",
    "fft-size=166 output=complex",
    "fft-size=14 output=magnitude scaling=density log=db",
    "preset=whisper",
    "preset=nemo",
    "preset=kaldi mfcc=19",
    "preset=scipy min-frequency=300",
};

GST_START_TEST (bits_do_not_depend_on_jobs)
{
  static const guint cuts[] = {1, 2, 17};
  for (guint set = 0; instruction_set (set); set++) {
    g_autoptr (Signal) signal = noise_new (recipes[__i__ / 2], __i__ % 2 ? 3 : 1, 300);
    signal->samples[signal->length / 3] = -NAN;
    signal->samples[signal->length / 2] = INFINITY;
    g_autoptr (GBytes) whole = analyse_whole (signal, set, 0);
    for (guint i = 0; i < G_N_ELEMENTS (cuts); i++) {
      g_autoptr (GBytes) cut = analyse (signal, open_executor (signal, set, 1, MIB, NULL), cuts[i]);
      fail_unless (g_bytes_equal (whole, cut), "%s on %s in jobs of %u", recipes[__i__ / 2],
          instruction_set (set), cuts[i]);
    }
  }
}
GST_END_TEST

static gdouble
measure_difference (GBytes *a, GBytes *b)
{
  gsize bytes;
  const float *x = g_bytes_get_data (a, &bytes);
  const float *y = g_bytes_get_data (b, NULL);
  fail_unless_equals_uint64 (bytes, g_bytes_get_size (b));
  gdouble error = 0;
  gdouble energy = 0;
  for (gsize i = 0; i < bytes / sizeof (float); i++) {
    error += pow (x[i] - y[i], 2);
    energy += pow (x[i], 2);
  }
  return sqrt (error / energy);
}

static gboolean
fuses_multiply_adds (guint set)
{
  return g_str_has_prefix (instruction_set (set), "avx");
}

/* The back-end suite holds the best one to the reference. */
GST_START_TEST (instruction_sets_agree)
{
  g_autoptr (Signal) signal = noise_new (recipes[__i__], 2, 37);
  g_autoptr (GBytes) best = analyse_whole (signal, 0, 1);
  for (guint set = 0; instruction_set (set); set++) {
    SpecExecutor *executor = open_executor (signal, set, 1, MIB, NULL);
    fail_unless_equals_string (spec_executor_get_status (executor).variant, instruction_set (set));
    g_autoptr (GBytes) other = analyse (signal, executor, signal->frames);
    fail_unless (measure_difference (best, other) < 1e-5, "%s", recipes[__i__]);
    fail_unless (!fuses_multiply_adds (set) || g_bytes_equal (best, other), "%s", recipes[__i__]);
  }
}
GST_END_TEST

static const char *const averages[] = {"average=0", "average=0 average-mode=max", "average=3",
    "average=700 log=db", "average=500 average-mode=max mel-bands=20 log=ln mfcc=5"};

GST_START_TEST (averages_do_not_depend_on_threads)
{
  for (guint channels = 1; channels <= 3; channels += 2) {
    g_autoptr (Signal) signal = noise_new (averages[__i__], channels, 1000);
    g_autoptr (GBytes) alone = analyse_whole (signal, 0, 1);
    for (guint set = 0; instruction_set (set); set++) {
      g_autoptr (GBytes) shared = analyse_whole (signal, set, 0);
      fail_unless (measure_difference (alone, shared) < 1e-6, "%s", averages[__i__]);
    }
  }
}
GST_END_TEST

GST_START_TEST (memory_limit_narrows_the_kernel_and_keeps_the_bits)
{
  g_autoptr (Signal) signal = noise_new ("fft-size=4099 mel-bands=40 log=db", 1, 20);
  for (guint set = 0; instruction_set (set); set++) {
    g_autoptr (GError) error = NULL;
    fail_unless (open_executor (signal, set, 0, 1000, &error) == NULL);
    fail_unless (g_error_matches (error, SPEC_ERROR, SPEC_ERROR_SETTINGS));
    const gsize least = g_ascii_strtoull (strrchr (error->message, '=') + 1, NULL, 10);
    fail_unless (open_executor (signal, set, 0, least - 1, NULL) == NULL);

    g_autoptr (GBytes) roomy = analyse_whole (signal, set, 0);
    for (gsize limit = least; limit < 16 * least; limit *= 2) {
      SpecExecutor *executor = open_executor (signal, set, 0, limit, NULL);
      fail_unless (executor && spec_executor_get_status (executor).host_bytes <= limit);
      g_autoptr (GBytes) tight = analyse (signal, executor, signal->frames);
      fail_unless (g_bytes_equal (roomy, tight), "memory-limit=%zu", limit);
    }
  }
}
GST_END_TEST

static GBytes *
invert (const Signal *signal, GBytes *spectra, const SpecOptions *options)
{
  const guint channels = signal->plan->input.channels;
  const SpecWorkload workload = {.use = SPEC_USE_MEMORY, .duration = 1000.0 * SPEC_SECOND};
  g_autoptr (SpecSynthesizer) synthesizer =
      spec_synthesizer_new (SPEC_TASK_INVERSE, signal->plan, channels, options, &workload, NULL);
  fail_unless (synthesizer != NULL);
  const gsize bytes = signal->length * channels * sizeof (float);
  const SpecSynthesisJob job = {.inverse = {.signals = 1,
                                    .spectra = (float *) g_bytes_get_data (spectra, NULL),
                                    .frames = signal->frames,
                                    .samples = memset (g_malloc (bytes), 0xff, bytes),
                                    .length = signal->length}};
  fail_unless (spec_synthesizer_run (synthesizer, &job, NULL, NULL));
  return g_bytes_new_take (job.inverse.samples, bytes);
}

/* All but the last are lengthwise. Those with many frames are shared among threads. */
static const struct {
  const char *settings;
  guint channels;
  guint frames;
} inverses[] = {
    {"fft-size=512 hop-size=512", 1, 35},
    {"fft-size=1024 hop-size=255", 1, 401},
    {"fft-size=1344 hop-size=300", 3, 37},
    {"fft-size=960 window-size=501 hop-size=77", 2, 211},
    {"fft-size=16384 hop-size=7000", 1, 19},
    {"fft-size=400 hop-size=160", 3, 67},
};

GST_START_TEST (the_inverse_keeps_its_bits)
{
  g_autofree char *text =
      g_strdup_printf ("output=complex window=hamming %s", inverses[__i__].settings);
  g_autoptr (Signal) signal = noise_new (text, inverses[__i__].channels, inverses[__i__].frames);
  const SpecPlan *plan = signal->plan;
  const gsize channels = plan->input.channels;
  g_autoptr (GBytes) spectra = analyse_whole (signal, 0, 1);

  /* No window reaches the samples at the two ends of the frames' span. */
  const gsize before = plan->window_offset,
              after = plan->span - before - plan->settings.window_size;
  memset (signal->samples, 0, before * channels * sizeof (float));
  memset (
      signal->samples + (signal->length - after) * channels, 0, after * channels * sizeof (float));
  g_autoptr (GBytes) samples =
      g_bytes_new (signal->samples, signal->length * channels * sizeof (float));

  g_autoptr (GBytes) best = NULL;
  for (guint set = 0; instruction_set (set); set++) {
    const SpecOptions plain = {
        .memory_limit = 256 * MIB, .threads = 1, .instruction_set = instruction_set (set)};
    g_autoptr (GBytes) whole = invert (signal, spectra, &plain);
    fail_unless (
        measure_difference (samples, whole) < 1e-6, "%s on %s", text, instruction_set (set));
    best = best ? best : g_bytes_ref (whole);
    fail_unless (!fuses_multiply_adds (set) || g_bytes_equal (best, whole), "%s", text);

    SpecOptions others[] = {plain, plain, plain};
    others[0].threads = 0;
    others[1].batch_frames = 3;
    others[2].memory_limit = spec_count_least_inverse_memory (plan, channels);
    for (guint i = 0; i < G_N_ELEMENTS (others); i++) {
      g_autoptr (GBytes) other = invert (signal, spectra, &others[i]);
      fail_unless (
          g_bytes_equal (whole, other), "%s on %s, way %u", text, instruction_set (set), i);
    }
  }
}
GST_END_TEST

GST_START_TEST (denormals_are_flushed_only_within_a_job)
{
  g_autoptr (Signal) signal = noise_new ("window=rectangular output=complex", 1, 500);
  for (gint64 i = 0; i < signal->length; i++)
    signal->samples[i] = FLT_MIN / 2;
  g_autoptr (GBytes) output = analyse_whole (signal, 0, 0);
  gsize bytes;
  const float *values = g_bytes_get_data (output, &bytes);
  gsize nonzero = 0;
  for (gsize i = 0; i < bytes / sizeof (float); i++)
    nonzero += values[i] != 0;
  fail_unless_equals_uint64 (nonzero, 0);

  volatile float smallest = FLT_MIN;
  fail_unless (smallest / 2 > 0);
}
GST_END_TEST

static Suite *
kernels_suite (void)
{
  Suite *suite = suite_create ("cpu-kernels");
  TCase *tests = tcase_create ("general");
  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 300);
  tcase_add_test (tests, sizes_equal_the_dft);
  tcase_add_test (tests, largest_sizes_fit_the_default_limit);
  tcase_add_loop_test (tests, bits_do_not_depend_on_jobs, 0, 2 * G_N_ELEMENTS (recipes));
  tcase_add_loop_test (tests, instruction_sets_agree, 0, G_N_ELEMENTS (recipes));
  tcase_add_loop_test (tests, averages_do_not_depend_on_threads, 0, G_N_ELEMENTS (averages));
  tcase_add_test (tests, memory_limit_narrows_the_kernel_and_keeps_the_bits);
  tcase_add_loop_test (tests, the_inverse_keeps_its_bits, 0, G_N_ELEMENTS (inverses));
  tcase_add_test (tests, denormals_are_flushed_only_within_a_job);
  return suite;
}

SPEC_CHECK_MAIN (kernels)
