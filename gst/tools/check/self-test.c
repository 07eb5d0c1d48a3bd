#include "gst/tools/check/self-test.h"

#include <math.h>

#include "engine/cpu/cpu.h"

#define CHANNELS 2
#define FRAMES 3
#define TOLERANCE 1e-5

/* Plain power spectra are held to the transform's definition. The steps after it are held to the
 * CPU back end, which has passed the rest by then. */
static const struct {
  const char *settings;
  gboolean plain;
} cases[] = {
    {"fft-size=1024", TRUE},
    {"fft-size=400", TRUE},
    {"fft-size=101", TRUE},
    {"preset=whisper", FALSE},
};

static SpecPlan *
make_plan (const char *text, GError **error)
{
  static const SpecInput input = {.format = SPEC_FORMAT_S16,
      .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
      .channels = CHANNELS,
      .rate = 16000};
  SpecChoices choices = {0};
  SpecSettings settings;
  if (!spec_choices_parse (&choices, text, error))
    return NULL;
  spec_choices_resolve (&choices, &settings);
  return spec_plan_new (&settings, &input, error);
}

static gint16 *
make_noise (gsize count)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint16 *samples = g_new (gint16, count);
  for (gsize i = 0; i < count; i++)
    samples[i] = (gint16) g_rand_int_range (random, G_MININT16, G_MAXINT16);
  return samples;
}

static void
compute_by_definition (const SpecPlan *plan, const gint16 *samples, float *power)
{
  const gint size = plan->settings.fft_size;
  g_autofree gdouble *cosine = g_new (gdouble, size);
  g_autofree gdouble *sine = g_new (gdouble, size);
  for (gint n = 0; n < size; n++)
    sincos (2 * G_PI * n / size, &sine[n], &cosine[n]);

  for (gint row = 0; row < FRAMES * CHANNELS; row++) {
    const gint16 *first =
        samples + row / CHANNELS * plan->settings.hop_size * CHANNELS + row % CHANNELS;
    for (gint bin = 0; bin <= size / 2; bin++) {
      gdouble real = 0;
      gdouble imaginary = 0;
      for (gint n = 0; n < size; n++) {
        const gdouble windowed = first[n * CHANNELS] / 32768.0 * (1 - cosine[n]) / 2;
        real += windowed * cosine[n * bin % size];
        imaginary += windowed * sine[n * bin % size];
      }
      *power++ = (float) (real * real + imaginary * imaginary);
    }
  }
}

static gboolean
compute (const SpecBackendClass *klass, gint device, SpecPlan *plan, const gint16 *samples,
    float *output, GError **error)
{
  const SpecBackendConfig config = {
      .max_frames = FRAMES, .lanes = 1, .memory_limit = 64 << 20, .device = device};
  SpecBackend *backend = klass->open (plan, &config, error);
  if (!backend)
    return FALSE;
  const SpecJob job = {
      .samples = (const guint8 *) samples,
      .sample_count = spec_job_max_samples (plan, FRAMES),
      .run_samples = SPEC_RUN_OPEN,
      .run_length = SPEC_RUN_OPEN,
      .frames = FRAMES,
      .output = output,
  };
  gboolean done = FALSE;
  if (backend->max_frames < FRAMES)
    g_set_error (
        error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY, "There is no room for %d frames.", FRAMES);
  else
    done = klass->submit (backend, 0, &job, error) && klass->wait (backend, 0, error);
  klass->close (backend);
  return done;
}

static gdouble
relative_error (const float *actual, const float *expected, gsize count)
{
  gdouble difference = 0;
  gdouble norm = 0;
  for (gsize i = 0; i < count; i++) {
    difference += pow ((gdouble) actual[i] - expected[i], 2);
    norm += pow ((gdouble) expected[i], 2);
  }
  return sqrt (difference / norm);
}

static gboolean
run_case (const SpecBackendClass *klass, gint device, guint index, gdouble *worst, GError **error)
{
  g_autoptr (SpecPlan) plan = make_plan (cases[index].settings, error);
  if (!plan)
    return FALSE;
  const gsize values = (gsize) FRAMES * plan->output_channels * plan->output_values;
  g_autofree gint16 *samples = make_noise (spec_job_max_samples (plan, FRAMES) * CHANNELS);
  g_autofree float *actual = g_new0 (float, values);
  g_autofree float *expected = g_new0 (float, values);
  if (!compute (klass, device, plan, samples, actual, error))
    return FALSE;
  if (cases[index].plain)
    compute_by_definition (plan, samples, expected);
  else if (!compute (&spec_backend_cpu, 0, plan, samples, expected, error))
    return FALSE;

  const gdouble found = relative_error (actual, expected, values);
  if (found <= TOLERANCE) {
    *worst = MAX (*worst, found);
    return TRUE;
  }
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_GPU_FAILED,
      "The numbers for %s are wrong: the relative error is %.1e, and may be %.0e.",
      cases[index].settings, found, TOLERANCE);
  return FALSE;
}

gboolean
spec_self_test (const SpecBackendClass *klass, gint device, gdouble *worst, GError **error)
{
  *worst = 0;
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) cause = NULL;
    /* Every back end has the default size; the others it may leave to the next. */
    if (!run_case (klass, device, i, worst, &cause) &&
        (i == 0 || !g_error_matches (cause, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED))) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
  }
  return TRUE;
}
