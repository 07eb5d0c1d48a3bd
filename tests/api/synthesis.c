/* The inverse against its formula in float64, and gradients against differences of the analysis.
 * On a GPU, every value is also held to the CPU's. */
#include <math.h>

#include "tests/api/trials.h"
#include "tests/support/environment.h"

/* Every size with a fused synthesis, and some without. */
static const gint sizes[] = {2, 3, 16, 32, 64, 67, 90, 128, 256, 320, 400, 401, 480, 512, 640, 800,
    960, 1024, 1200, 1920, 2048, 4096, 6144, 8192};

static float *
new_noise (GRand *random, gsize count)
{
  float *values = g_new (float, count + 1);
  for (gsize i = 0; i < count; i++)
    values[i] = (float) g_rand_double_range (random, -1, 1);
  return values;
}

/* It starts as NaN, so that a value which is never written shows. */
static float *
new_output (gsize count)
{
  return memset (g_new (float, count + 1), 0xff, (count + 1) * sizeof (float));
}

static gdouble
dot (const float *a, const float *b, gsize count)
{
  gdouble sum = 0;
  for (gsize i = 0; i < count; i++)
    sum += (gdouble) a[i] * b[i];
  return sum;
}

static void
assert_near (const float *found, const float *expected, gsize count, gdouble tolerance)
{
  gdouble error = 0;
  for (gsize i = 0; i < count; i++)
    error += ((gdouble) found[i] - expected[i]) * ((gdouble) found[i] - expected[i]);
  g_assert_cmpfloat (sqrt (error), <=, tolerance * sqrt (dot (expected, expected, count)));
}

static GpuSpectrogramCuda
new_cuda (gsize workspace_size)
{
  return (GpuSpectrogramCuda){.workspace_size = workspace_size,
      .workspace =
          workspace_size ? spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, workspace_size, NULL) : NULL};
}

static void
finish (GpuSpectrogramCuda *cuda)
{
  g_assert_true (spec_gpu_wait_for_default_stream (0, NULL));
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, cuda->workspace);
}

typedef struct {
  gint size, window_size, hop;
  gboolean is_centred;
  const char *padding;
} Framing;

/* Each round takes the next size. */
static Framing
draw_framing (GRand *random, guint round, gboolean may_skip)
{
  Framing f = {sizes[round % G_N_ELEMENTS (sizes)], .is_centred = !one_in (random, 4),
      .padding = PICK (random, "none", "zero", "reflect", "reflect", "kaldi", "vocoder", "causal")};
  const gint unit = f.size % 8 == 0 && one_in (random, 2) ? 8 : 1;
  f.window_size = one_in (random, 2)
      ? f.size
      : unit * g_rand_int_range (random, f.size / unit / 2 + 1, f.size / unit + 1);
  const gint least = f.size <= 128 && one_in (random, 4) ? 1 : f.window_size / 9 + 1;
  f.hop = g_rand_int_range (
      random, least, (may_skip && one_in (random, 6) ? 3 : 1) * f.window_size + 1);
  if (f.hop > unit)
    f.hop -= f.hop % unit;
  return f;
}

static char *
describe (const Framing *f, GRand *random)
{
  return g_strdup_printf (
      " fft-size=%d window-size=%d hop-size=%d window-align=%s padding=%s window=hamming%s%s",
      f->size, f->window_size, f->hop, f->is_centred ? "center" : "left", f->padding,
      PICK (random, "", "", " batch-frames=1", " batch-frames=5", " batch-frames=23"),
      PICK (random, "", "", " drop-last-frame=true", " pad-to-multiple=50"));
}

/* The inverse. */

static gint
find_window_start (const Framing *f, gint frame)
{
  const gint span = f->is_centred ? f->size : f->window_size;
  const struct {
    const char *name;
    gint before;
  } paddings[] = {{"none", 0}, {"zero", span / 2}, {"reflect", span / 2},
      {"kaldi", span / 2 - f->hop / 2}, {"vocoder", (span - f->hop) / 2},
      {"causal", span - f->hop}};
  guint i = 0;
  while (!g_str_equal (paddings[i].name, f->padding))
    i++;
  return frame * f->hop - paddings[i].before + (span - f->window_size) / 2;
}

/* One sample of one channel, whose first spectrum is `bins`. */
static gdouble
invert_plainly (const Framing *f, const float *bins, gsize frame_floats, gint frames, gint sample)
{
  gdouble sum = 0, weights = 0;
  for (gint frame = 0; frame < frames; frame++, bins += frame_floats) {
    const gint n = sample - find_window_start (f, frame);
    if (n < 0 || n >= f->window_size)
      continue;
    const gint place = n + (f->is_centred ? (f->size - f->window_size) / 2 : 0);
    gdouble value = 0;
    for (gint64 k = 0; 2 * k <= f->size; k++) {
      const gdouble angle = 2 * G_PI * (gdouble) (k * place % f->size) / f->size;
      value += k == 0 || 2 * k == f->size
          ? bins[2 * k] * cos (angle)
          : 2 * (bins[2 * k] * cos (angle) - bins[2 * k + 1] * sin (angle));
    }
    const gdouble weight =
        f->window_size > 1 ? 0.54 - 0.46 * cos (2 * G_PI * n / f->window_size) : 1;
    sum += weight * value / f->size;
    weights += weight * weight;
  }
  return weights ? sum / weights : 0;
}

static gsize
count_spectrum_floats (const GpuSpectrogramInverse *inverse, gint size)
{
  return inverse->count * inverse->frames * inverse->channels * (size / 2 + 1) * 2;
}

static void
invert (const char *settings, const char *backend, gboolean on_device,
    const GpuSpectrogramInverse *inverse, gint size)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, backend);
  g_autoptr (GError) error = NULL;
  if (!on_device) {
    gpu_spectrogram_analyzer_invert (analyzer, inverse, NULL, &error);
    g_assert_no_error (error);
    return;
  }
  const gsize spectra_bytes = count_spectrum_floats (inverse, size) * sizeof (float);
  const gsize sample_bytes = inverse->count * inverse->length * inverse->channels * sizeof (float);
  GpuSpectrogramInverse there = *inverse;
  there.spectra = upload (inverse->spectra, spectra_bytes);
  there.samples = upload (inverse->samples, sample_bytes);
  gsize bytes = 0;
  gpu_spectrogram_analyzer_get_inverse_workspace_size (analyzer, &there, 0, &bytes, &error);
  g_assert_no_error (error);
  GpuSpectrogramCuda cuda = new_cuda (bytes);
  gpu_spectrogram_analyzer_invert (analyzer, &there, &cuda, &error);
  g_assert_no_error (error);
  finish (&cuda);
  download (inverse->spectra, there.spectra, spectra_bytes);
  download (inverse->samples, there.samples, sample_bytes);
}

/* The inverse is linear, so its gradient is its transpose. */
static void
check_inverse_gradient (
    GRand *random, const char *settings, GpuSpectrogramInverse inverse, gint size)
{
  const gsize floats = count_spectrum_floats (&inverse, size);
  const gsize samples = inverse.count * inverse.length * inverse.channels;
  g_autofree float *given = new_noise (random, samples), *found = new_output (floats);
  GpuSpectrogramInverse back = inverse;
  back.takes_gradient = TRUE;
  back.samples = given;
  back.spectra = found;
  invert (settings, spec_test_backend (), spec_test_on_gpu (), &back, size);
  g_assert_cmpfloat (
      fabs (dot (found, inverse.spectra, floats) - dot (given, inverse.samples, samples)), <=,
      1e-5 * sqrt (dot (found, found, floats)));
}

static void
test_inverse (void)
{
  for (guint round = 0; round < spec_test_rounds (2 * G_N_ELEMENTS (sizes)); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (round);
    const Framing f = draw_framing (random, round, FALSE);
    g_autofree char *framing = describe (&f, random);
    const gdouble gain = one_in (random, 3) ? -1e9 : 1;
    g_autofree char *settings = g_strdup_printf ("%s output=complex input-gain=%g", framing, gain);
    const gboolean is_small = f.size <= 1024;
    GpuSpectrogramInverse inverse = {g_rand_int_range (random, 1, is_small ? 4 : 2),
        one_in (random, 3) ? 2 : 1, g_rand_int_range (random, 0, is_small ? 90 : 12), .length = 0};
    const gint spare = g_rand_int_range (random, -f.size, 2 * f.size);
    inverse.length = MAX (inverse.frames * f.hop + spare, 0);
    g_test_message ("round %u:%s, %zu x %u of %d frames to %d", round, settings, inverse.count,
        inverse.channels, (gint) inverse.frames, (gint) inverse.length);

    const gsize samples = inverse.count * inverse.length * inverse.channels;
    g_autofree float *spectra = new_noise (random, count_spectrum_floats (&inverse, f.size));
    g_autofree float *expected = new_output (samples), *found = new_output (samples);
    inverse.spectra = spectra;
    inverse.samples = expected;
    g_autofree char *whole = g_strconcat (settings, " batch-frames=0", NULL);
    invert (whole, "cpu", FALSE, &inverse, f.size);
    const gsize row = (gsize) (f.size / 2 + 1) * 2, frame_floats = inverse.channels * row;
    for (guint probe = 0; probe < 30 && samples > 0; probe++) {
      const gsize i = g_rand_int_range (random, 0, (gint) samples), at = i / inverse.channels;
      const float *bins = spectra + at / inverse.length * inverse.frames * frame_floats +
          i % inverse.channels * row;
      g_assert_cmpfloat_with_epsilon (expected[i] * gain,
          invert_plainly (
              &f, bins, frame_floats, (gint) inverse.frames, (gint) (at % inverse.length)),
          4e-5 / sqrt (f.size));
    }

    inverse.samples = found;
    invert (settings, spec_test_backend (), spec_test_on_gpu () && round % 3, &inverse, f.size);
    assert_near (found, expected, samples, spec_test_on_gpu () ? 1e-6 : 0);
    check_inverse_gradient (random, settings, inverse, f.size);
  }
}

/* Gradients. */

typedef struct {
  GpuSpectrogramLayout layout;
  GpuSpectrogramGradient gradient;
  gsize samples; /* these two count the floats of all the signals */
  gsize values;
} Trial;

static float *
take_gradient (const Trial *trial, const char *settings, const char *backend, gboolean on_device)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, backend);
  g_autoptr (GError) error = NULL;
  GpuSpectrogramGradient gradient = trial->gradient;
  GpuSpectrogramArray *array = &gradient.array;
  float *found = gradient.samples = new_output (trial->samples);
  if (!on_device) {
    gpu_spectrogram_analyzer_take_gradient (analyzer, &trial->layout, &gradient, NULL, &error);
    g_assert_no_error (error);
    return found;
  }

  array->lengths_on_device = array->lengths && array->count % 2;
  void *inputs[] = {upload (array->samples, trial->samples * sizeof (float)),
      upload (array->output, trial->values * sizeof (float)),
      upload (array->lengths, array->lengths_on_device ? array->count * sizeof (gint64) : 0)};
  array->samples = inputs[0];
  array->output = inputs[1];
  array->lengths = inputs[2] ? inputs[2] : array->lengths;
  gradient.samples = upload (found, trial->samples * sizeof (float));
  gsize bytes = 0;
  gpu_spectrogram_analyzer_get_gradient_workspace_size (
      analyzer, &trial->layout, &gradient, 0, &bytes, &error);
  g_assert_no_error (error);
  GpuSpectrogramCuda cuda = new_cuda (bytes);
  gpu_spectrogram_analyzer_take_gradient (analyzer, &trial->layout, &gradient, &cuda, &error);
  g_assert_no_error (error);
  finish (&cuda);
  download (found, gradient.samples, trial->samples * sizeof (float));
  for (guint i = 0; i < G_N_ELEMENTS (inputs); i++)
    spec_gpu_free (0, SPEC_MEMORY_DEVICE, inputs[i]);
  return found;
}

/* The loss whose gradient the trial has, at the samples plus `step` times `direction`. This adds to
 * `rounding` what the output's float32 may have changed it by. */
static gdouble
find_loss (const Trial *trial, GpuSpectrogramAnalyzer *analyzer, const float *direction, float step,
    gdouble *rounding)
{
  GpuSpectrogramArray array = trial->gradient.array;
  g_autofree float *samples = new_output (trial->samples), *output = new_output (trial->values);
  for (gsize i = 0; i < trial->samples; i++)
    samples[i] = ((const float *) array.samples)[i] + step * direction[i];
  array.samples = samples;
  array.output = output;
  g_assert_true (gpu_spectrogram_analyzer_run_array (analyzer, &trial->layout, &array, NULL));
  *rounding += 1e-6 * sqrt (dot (output, output, trial->values));
  return dot (output, trial->gradient.array.output, trial->values);
}

/* Complex bins and powers are at most quadratic, so a central difference of any size is exact for
 * them. The other outputs have floors so high that they are smooth. */
static char *
draw_gradient_settings (GRand *random, const Framing *f, gboolean *is_quadratic)
{
  g_autofree char *framing = describe (f, random);
  g_autofree char *floor = g_strdup_printf (" log-floor=%d log-floor-mode=add", f->size);
  g_autofree char *magnitude = g_strdup_printf (" output=magnitude power-floor=%d", f->size);
  const gint kind = g_rand_int_range (random, 0, 6);
  const char *bands = f->size < 16
      ? ""
      : PICK (random, "", " min-frequency=1500 max-frequency=6000", " min-frequency=2000",
            kind ? " mel-bands=6" : "", kind ? " mel-bands=40 max-frequency=7000" : "",
            kind ? " weighting=a" : "");
  *is_quadratic = kind < 3;
  return g_strconcat (framing, bands,
      PICK (random, "", "", "", " remove-dc=true", " preemphasis=0.9",
          " preemphasis=0.9 remove-dc=true", " preemphasis=0.9 preemphasis-mode=stream",
          " input-gain=-0.7"),
      PICK (random, "", " channel-mode=mix"), PICK (random, "", "", " memory-limit=60000000"),
      kind == 0                    ? " output=complex"
          : kind == 2              ? " scaling=density"
          : kind == 3 || kind == 4 ? magnitude
                                   : "",
      kind >= 4 ? PICK (random, " log=db", " log=ln") : "", kind >= 4 ? floor : "",
      kind >= 4 && strstr (bands, "mel") && one_in (random, 2) ? " mfcc=5" : "", NULL);
}

static void
check_gradient (
    GRand *random, const char *settings, gboolean is_quadratic, gsize count, gint64 length)
{
  g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (settings, "cpu");
  const guint channels = one_in (random, 3) ? 2 : 1;
  const gboolean is_planar = channels > 1 && one_in (random, 2);
  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (analyzer, channels, length, &shape);
  Trial trial = {
      {GPU_SPECTROGRAM_SAMPLE_FLOAT32, channels, is_planar ? 4 : 0, is_planar ? 4 * length : 0},
      .samples = count * length * channels, .values = count * shape.bytes / sizeof (float)};
  g_autofree float *samples = new_noise (random, trial.samples),
                   *given = new_noise (random, trial.values);
  g_autofree gint64 *lengths = one_in (random, 3) ? g_new (gint64, count) : NULL;
  for (gsize i = 0; lengths && i < count; i++)
    lengths[i] =
        g_rand_int_range (random, 0, (gint) (one_in (random, 4) ? MIN (length, 4) : length) + 1);
  trial.gradient.array = (GpuSpectrogramArray){
      samples, count, 4 * length * channels, length, given, .lengths = lengths};
  g_test_message ("%s, %zu x %u x %d%s", settings, count, channels, (gint) length,
      lengths ? " with lengths" : "");

  g_autofree char *whole = g_strconcat (settings, " batch-frames=0", NULL);
  g_autofree float *expected = take_gradient (&trial, whole, "cpu", FALSE);
  g_autofree float *direction = new_noise (random, trial.samples);
  const float step = is_quadratic ? 1 : 0.02F;
  gdouble rounding = 0;
  const gdouble difference = (find_loss (&trial, analyzer, direction, step, &rounding) -
                                 find_loss (&trial, analyzer, direction, -step, &rounding)) /
      (2 * step);
  g_assert_cmpfloat (fabs (dot (expected, direction, trial.samples) - difference), <=,
      (is_quadratic ? 1e-5 : 1e-2) * sqrt (dot (expected, expected, trial.samples)) +
          rounding / (2 * step));

  g_autofree float *found =
      take_gradient (&trial, settings, spec_test_backend (), spec_test_on_gpu ());
  assert_near (found, expected, trial.samples, spec_test_on_gpu () ? 5e-6 : 0);
}

static void
test_gradient (void)
{
  for (guint round = 0; round < spec_test_rounds (3 * G_N_ELEMENTS (sizes)); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (round);
    const Framing f = draw_framing (random, round, TRUE);
    gboolean is_quadratic;
    g_autofree char *settings = draw_gradient_settings (random, &f, &is_quadratic);
    const gboolean is_small = f.size <= 1024;
    const gint most = one_in (random, 5) ? f.size : f.size + (is_small ? 60 : 6) * f.hop;
    const gsize count = g_rand_int_range (random, 1, is_small ? 5 : 3);
    check_gradient (random, settings, is_quadratic, count, g_rand_int_range (random, 1, most + 1));
  }
}

/* With so low a limit, a signal falls into several pieces, and any of them may hold its end. */
static void
test_long_gradient (void)
{
  for (guint round = 0; round < spec_test_rounds (8); round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (round);
    g_autofree char *settings = g_strconcat (" fft-size=256 hop-size=120",
        spec_test_on_gpu () ? " memory-limit=3000000" : " memory-limit=100000",
        PICK (random, " padding=reflect", " padding=kaldi", " padding=none"),
        PICK (random, "", " preemphasis=0.9 preemphasis-mode=stream"), NULL);
    check_gradient (random, settings, TRUE, 2, g_rand_int_range (random, 130000, 150000));
  }
}

static void
test_refusals (void)
{
  static const struct {
    gboolean is_inverse;
    const char *settings, *named;
  } cases[] = {
      {TRUE, "", "output=complex"},
      {TRUE, " output=complex remove-dc=true preemphasis=0.5", "remove-dc=true preemphasis=0.5"},
      {TRUE, " output=complex remove-trend=true", "remove-trend=true"},
      {TRUE, " output=complex input=iq", "input=iq"},
      {TRUE, " output=complex max-frequency=4000", "max-frequency=4000"},
      {TRUE, " output=complex input-gain=0", "input-gain=0"},
      {TRUE, " output=complex fft-size=64 hop-size=64", "hop-size=64"},
      {TRUE, " output=complex fft-size=64 hop-size=65 window=rectangular", "hop-size=65"},
      {TRUE, " output=complex clip-frames=3", "clip-frames"},
      {FALSE, " input=iq", "input=iq"},
      {FALSE, " remove-trend=true", "remove-trend=true"},
      {FALSE, " rate=8000", "rate=8000"},
      {FALSE, " average=2", "average=2"},
      {FALSE, " average-time=1000000000", "average-time="},
      {FALSE, " log=db output-format=float16", "output-format=float16"},
      {FALSE, " log=db clip-normalize=whisper", "clip-normalize"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GpuSpectrogramAnalyzer) analyzer = make_analyzer (cases[i].settings, "cpu");
    g_autoptr (GError) error = NULL, of_call = NULL;
    const GpuSpectrogramLayout layout = {GPU_SPECTROGRAM_SAMPLE_FLOAT32, .channels = 2};
    if (cases[i].is_inverse) {
      gpu_spectrogram_analyzer_check_inverse (analyzer, &error);
      gpu_spectrogram_analyzer_invert (
          analyzer, &(GpuSpectrogramInverse){.channels = 1}, NULL, &of_call);
    } else {
      gpu_spectrogram_analyzer_check_gradient (analyzer, &error);
      gpu_spectrogram_analyzer_take_gradient (
          analyzer, &layout, &(GpuSpectrogramGradient){0}, NULL, &of_call);
    }
    g_assert_error (error, GPU_SPECTROGRAM_ERROR, GPU_SPECTROGRAM_ERROR_SETTINGS);
    g_assert_nonnull (strstr (error->message, cases[i].named));
    g_assert_nonnull (of_call);
    g_assert_cmpstr (of_call->message, ==, error->message);
  }
}

static void
test_silence_has_no_gradient (void)
{
  static const char *const uses[] = {" fft-size=64 output=magnitude",
      " fft-size=67 output=magnitude log=db",
      " fft-size=64 output=magnitude mel-bands=5 log=ln log-floor-mode=add"};
  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  g_autofree float *silence = g_new0 (float, 500), *given = new_noise (random, 2000);
  const Trial trial = {{GPU_SPECTROGRAM_SAMPLE_FLOAT32, .channels = 1},
      {.array = {silence, 1, .length = 500, .output = given}}, 500, 2000};
  for (guint i = 0; i < G_N_ELEMENTS (uses); i++) {
    g_autofree float *found =
        take_gradient (&trial, uses[i], spec_test_backend (), spec_test_on_gpu ());
    assert_near (found, silence, 500, 0);
  }
}

int
main (int argc, char **argv)
{
  spec_test_start ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/synthesis/inverse", test_inverse);
  g_test_add_func ("/synthesis/gradient", test_gradient);
  g_test_add_func ("/synthesis/long-gradient", test_long_gradient);
  g_test_add_func ("/synthesis/refusals", test_refusals);
  g_test_add_func ("/synthesis/silence", test_silence_has_no_gradient);
  return g_test_run ();
}
