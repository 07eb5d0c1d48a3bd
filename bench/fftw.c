/* The CPU back end's peer: a tuned FFTW loop over the same steps, for mono F32 without padding.
 * FFTW is GPL, so this program holds no CUDA code and is never installed. */
#include <fftw3.h>
#include <math.h>

#include "bench/subject.h"

#define TRIAL_FRAMES 2048

/* Compiled for each instruction set, and vectorised with -ffast-math and glibc's vector log. */
#ifdef __x86_64__
#define TUNED __attribute__ ((target_clones ("avx512f", "avx2", "default")))
#else
#define TUNED
#endif

typedef struct {
  Subject subject;
  float *input;
  float *output; /* one job's, as in a stream */
  gint64 job_frames;

  gint batch;
  fftwf_plan fft;
  float *frames;
  fftwf_complex *spectra;
  float *power;

  /* Each band is widened with zeros to whole vectors, which spares the loops their remainders. */
  SpecFilter *bands;
  float *weights;
} FftwSubject;

#define VECTOR 16

static gsize
round_up (gsize count)
{
  return (count + VECTOR - 1) / VECTOR * VECTOR;
}

/* Rows start on a cache line. */
static gsize
spectrum_stride (const SpecPlan *plan)
{
  return round_up (plan->settings.fft_size / 2 + 1);
}

TUNED static void
apply_window (const float *restrict in, const float *restrict window, float *restrict out, gsize n)
{
  for (gsize i = 0; i < n; i++)
    out[i] = in[i] * window[i];
}

TUNED static void
take_power (const float *restrict pairs, float *restrict power, gsize n)
{
  for (gsize i = 0; i < n; i++)
    power[i] = pairs[2 * i] * pairs[2 * i] + pairs[2 * i + 1] * pairs[2 * i + 1];
}

TUNED static void
take_log_mel (const FftwSubject *self, float *restrict out)
{
  const SpecPlan *plan = self->subject.plan;
  const gsize count = plan->settings.mel_bands;
  for (gsize b = 0; b < count; b++) {
    const float *power = self->power + self->bands[b].first_bin;
    const float *weights = self->weights + self->bands[b].first_weight;
    float sum = 0;
    for (gsize i = 0; i < (gsize) self->bands[b].count / VECTOR * VECTOR; i++)
      sum += power[i] * weights[i];
    out[b] = sum;
  }

  const float lowest = (float) plan->settings.log_floor;
  for (gsize b = 0; b < count; b++)
    out[b] = logf (fmaxf (out[b], lowest)) * (float) M_LOG10E;
}

static void
run_job (const FftwSubject *self, gint64 first, gint64 count)
{
  const SpecPlan *plan = self->subject.plan;
  const gsize size = plan->settings.fft_size;
  for (gint64 done = 0; done < count; done += self->batch) {
    const gint64 frames = MIN (self->batch, count - done);
    for (gint64 i = 0; i < frames; i++) {
      apply_window (self->input + (first + done + i) * plan->settings.hop_size,
          plan->frame->frame.window, self->frames + i * size, size);
    }
    fftwf_execute (self->fft);
    for (gint64 i = 0; i < frames; i++) {
      float *row = self->output + (done + i) * spec_shape_values (&plan->output);
      take_power (
          self->spectra[i * spectrum_stride (plan)], self->bands ? self->power : row, size / 2 + 1);
      if (self->bands)
        take_log_mel (self, row);
    }
  }
}

static gdouble
time_frames (FftwSubject *self, gint64 frames, gboolean probe)
{
  const gdouble start = subject_read_clock (&self->subject);
  for (gint64 first = 0; first < frames; first += self->job_frames) {
    const gint64 count = MIN (self->job_frames, frames - first);
    run_job (self, first, count);
    if (probe)
      subject_probe (&self->subject, self->output, first, count);
  }
  return subject_read_clock (&self->subject) - start;
}

/* FFTW remembers its plans, so a batch size costs time only once. */
static void
plan_batch (FftwSubject *self, gint batch)
{
  const gint size = self->subject.plan->settings.fft_size;
  g_clear_pointer (&self->fft, fftwf_destroy_plan);
  self->batch = batch;
  self->fft = fftwf_plan_many_dft_r2c (1, &size, batch, self->frames, NULL, 1, size, self->spectra,
      NULL, 1, (gint) spectrum_stride (self->subject.plan), FFTW_PATIENT | FFTW_DESTROY_INPUT);
}

static void
choose_batch (FftwSubject *self)
{
  static const gint batches[] = {1, 4, 16};
  const SpecPlan *plan = self->subject.plan;
  const gsize most = batches[G_N_ELEMENTS (batches) - 1];
  self->frames = fftwf_alloc_real (most * plan->settings.fft_size);
  self->spectra = fftwf_alloc_complex (most * spectrum_stride (plan));

  gint best = 1;
  gdouble best_seconds = G_MAXDOUBLE;
  for (guint i = 0; i < G_N_ELEMENTS (batches); i++) {
    plan_batch (self, batches[i]);
    for (guint trial = 0; trial < 10; trial++) {
      const gdouble seconds = time_frames (self, MIN (TRIAL_FRAMES, self->subject.frames), FALSE);
      best = seconds < best_seconds ? batches[i] : best;
      best_seconds = MIN (seconds, best_seconds);
    }
  }
  plan_batch (self, best);
}

static void
widen_bands (FftwSubject *self)
{
  const SpecPlan *plan = self->subject.plan;
  const gsize count = plan->settings.mel_bands;
  const SpecStage *mel = spec_plan_leading_filterbank (plan);
  self->power = g_new0 (float, spectrum_stride (plan) + VECTOR);
  self->bands = g_new (SpecFilter, count);
  self->weights = g_new0 (float, mel->filterbank.weight_count + count * VECTOR);
  for (gsize b = 0, used = 0; b < count; used += self->bands[b++].count) {
    const SpecFilter band = mel->filterbank.filters[b];
    self->bands[b] =
        (SpecFilter){mel->input.axis.first_bin + band.first_bin, round_up (band.count), used};
    memcpy (self->weights + used, mel->filterbank.weights + band.first_weight,
        band.count * sizeof (float));
  }
}

static gboolean
peer_open (Subject *subject, GError **error)
{
  FftwSubject *self = (FftwSubject *) subject;
  const gsize bytes = subject->samples * sizeof (float);
  self->input = g_malloc (bytes);
  if (!subject_fill_noise (subject, (guint8 *) self->input, bytes, error))
    return FALSE;
  self->job_frames = subject_get_int (subject, "job_frames");
  self->output = g_malloc (self->job_frames * subject_row_bytes (subject));
  if (subject->plan->settings.mel_bands)
    widen_bands (self);

  fftwf_set_timelimit ((gdouble) subject_get_int (subject, "planning_ms") / 1000);
  choose_batch (self);
  g_snprintf (
      subject->variant, sizeof subject->variant, "%s, batches of %d", fftwf_version, self->batch);
  time_frames (self, subject->frames, TRUE);
  return TRUE;
}

static gboolean
peer_run (Subject *subject, guint count, GError **error)
{
  for (guint pass = 0; pass < count; pass++)
    subject_add_seconds (subject, time_frames ((FftwSubject *) subject, subject->frames, FALSE));
  return TRUE;
}

static void
peer_close (Subject *subject)
{
  FftwSubject *self = (FftwSubject *) subject;
  g_clear_pointer (&self->fft, fftwf_destroy_plan);
  fftwf_free (self->frames);
  fftwf_free (self->spectra);
  g_free (self->input);
  g_free (self->output);
  g_free (self->power);
  g_free (self->bands);
  g_free (self->weights);
}

int
main (void)
{
  static const SubjectClass peer = {"fftw", sizeof (FftwSubject), peer_open, peer_run, peer_close};
  static const SubjectClass *const classes[] = {&peer, NULL};
  return subject_serve (classes);
}
