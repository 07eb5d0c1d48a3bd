/* A short test of one back end's numbers. What it expects is computed in float64, straight from the
 * definitions. That shares no code and no table with the engine, so a fault there cannot hide. */
#include <math.h>

#include "cli/check/report.h"
#include "engine/plan/choices.h"
#include "engine/run/executor.h"

#define CHANNELS 2
#define FRAMES 3
#define TOLERANCE 1e-5

/* Whisper's features, before the steps that need a whole clip. */
#define WHISPER_RATE 16000
#define WHISPER_HOP 160
#define WHISPER_BANDS 80
#define WHISPER_SIZE 400
#define WHISPER_FLOOR 1e-10

/* Slaney's mel scale is linear up to this frequency, and logarithmic above. */
#define KNEE_HZ 1000.0
#define KNEE_MEL 15.0
#define MELS_AN_E_FOLD (27 / log (6.4))

typedef struct {
  const char *settings;
  gint samples; /* as many as give FRAMES frames */

  /* Writes the values of one frame of one output channel. */
  void (*define) (
      const SpecSettings *settings, const gdouble *signal, gint count, gint frame, gdouble *values);
  gboolean mixes;
} Case;

/* The size / 2 + 1 bins of the power spectrum, under a periodic Hann window. */
static void
transform (const gdouble *samples, gint size, gdouble *power)
{
  g_autofree gdouble *cosine = g_new (gdouble, size);
  g_autofree gdouble *sine = g_new (gdouble, size);
  for (gint n = 0; n < size; n++)
    sincos (2 * G_PI * n / size, &sine[n], &cosine[n]);

  for (gint bin = 0; bin <= size / 2; bin++) {
    gdouble real = 0;
    gdouble imaginary = 0;
    for (gint n = 0; n < size; n++) {
      const gdouble windowed = samples[n] * (1 - cosine[n]) / 2;
      real += windowed * cosine[n * bin % size];
      imaginary += windowed * sine[n * bin % size];
    }
    power[bin] = real * real + imaginary * imaginary;
  }
}

/* The corners of the triangles lie evenly in mel, from 0 Hz to half the rate. */
static gdouble
corner_frequency (gint corner)
{
  const gdouble top = KNEE_MEL + MELS_AN_E_FOLD * log (WHISPER_RATE / 2.0 / KNEE_HZ);
  const gdouble mel = top * corner / (WHISPER_BANDS + 1);
  return KNEE_HZ * (mel < KNEE_MEL ? mel / KNEE_MEL : exp ((mel - KNEE_MEL) / MELS_AN_E_FOLD));
}

static void
define_whisper (
    const SpecSettings *s, const gdouble *signal, gint count, gint frame, gdouble *features)
{
  /* A frame is centred on its hop, and the signal is mirrored at its ends. */
  gdouble samples[WHISPER_SIZE];
  for (gint n = 0; n < WHISPER_SIZE; n++) {
    const gint position = ABS (frame * WHISPER_HOP - WHISPER_SIZE / 2 + n);
    samples[n] = signal[MIN (position, 2 * (count - 1) - position)];
  }
  gdouble power[WHISPER_SIZE / 2 + 1];
  transform (samples, WHISPER_SIZE, power);

  for (gint band = 0; band < WHISPER_BANDS; band++) {
    const gdouble low = corner_frequency (band);
    const gdouble peak = corner_frequency (band + 1);
    const gdouble high = corner_frequency (band + 2);
    gdouble sum = 0;
    for (gint bin = 0; bin <= WHISPER_SIZE / 2; bin++) {
      const gdouble hz = (gdouble) bin * WHISPER_RATE / WHISPER_SIZE;
      sum += power[bin] * MAX (MIN ((hz - low) / (peak - low), (high - hz) / (high - peak)), 0);
    }
    features[band] = log10 (MAX (sum * 2 / (high - low), WHISPER_FLOOR));
  }
}

static void
define_power (const SpecSettings *s, const gdouble *signal, gint count, gint frame, gdouble *values)
{
  transform (signal + (gsize) frame * s->hop_size, s->fft_size, values);
}

static const Case cases[] = {
    {"fft-size=1024", 1024 + (FRAMES - 1) * 256, define_power, FALSE},
    {"fft-size=400", 400 + (FRAMES - 1) * 100, define_power, FALSE},
    {"fft-size=101", 101 + (FRAMES - 1) * 25, define_power, FALSE},
    {"preset=whisper", FRAMES *WHISPER_HOP, define_whisper, TRUE},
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
compute_by_definition (
    const Case *c, const SpecPlan *plan, const gint16 *samples, gdouble *expected)
{
  const gsize channels = plan->output.channels;
  g_autofree gdouble *signal = g_new (gdouble, c->samples);
  for (gsize channel = 0; channel < channels; channel++) {
    for (gint n = 0; n < c->samples; n++) {
      const gint16 *both = samples + (gsize) n * CHANNELS;
      signal[n] = (c->mixes ? (both[0] + both[1]) / 2.0 : both[channel]) / 32768.0;
    }
    for (gint frame = 0; frame < FRAMES; frame++)
      c->define (&plan->settings, signal, c->samples, frame,
          expected + (frame * channels + channel) * plan->output.bins);
  }
}

static gboolean
compute (
    const SpecBackendClass *klass, gint device, SpecPlan *plan, const SpecRun *run, GError **error)
{
  SpecOptions options = {.device = device, .batch_frames = FRAMES, .memory_limit = 64 << 20};
  spec_backend_choice_parse (klass->name, &options.backend);
  const SpecWorkload workload = {SPEC_USE_MEMORY, .segments = 1, .jobs_in_flight = 1};
  g_autoptr (SpecExecutor) executor = spec_executor_new ();
  return spec_executor_open (executor, plan, &options, &workload, error) &&
      spec_executor_analyse_runs (executor, run, 1, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, error);
}

static gdouble
relative_error (const float *actual, const gdouble *expected, gsize count)
{
  gdouble difference = 0;
  gdouble norm = 0;
  for (gsize i = 0; i < count; i++) {
    difference += pow ((gdouble) actual[i] - expected[i], 2);
    norm += pow (expected[i], 2);
  }
  return sqrt (difference / norm);
}

static gboolean
run_case (const SpecBackendClass *klass, gint device, guint index, gdouble *worst, GError **error)
{
  g_autoptr (SpecPlan) plan = make_plan (cases[index].settings, error);
  if (!plan)
    return FALSE;
  g_assert (spec_plan_count_output_frames (plan, cases[index].samples) == FRAMES);
  const gsize values = (gsize) FRAMES * plan->output.channels * plan->output.bins;
  g_autofree gint16 *samples = make_noise ((gsize) cases[index].samples * CHANNELS);
  g_autofree float *actual = g_new0 (float, values);
  g_autofree gdouble *expected = g_new0 (gdouble, values);
  const SpecRun run = {(const guint8 *) samples, cases[index].samples, .output = actual};
  if (!compute (klass, device, plan, &run, error))
    return FALSE;
  compute_by_definition (&cases[index], plan, samples, expected);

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
