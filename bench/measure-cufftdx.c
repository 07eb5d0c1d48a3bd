/* Serves the cuFFTDx peer, in whichever of its shapes is fastest here. */
#include "bench/cufftdx.h"
#include "bench/subject.h"
#include "engine/backend/gpu.h"

#define TRIAL_PASSES 10

typedef struct {
  Subject subject;
  CufftdxJob job;
  const CufftdxKernel *kernel;
} CufftdxSubject;

static float *
upload (const void *host, gsize bytes, GError **error)
{
  float *device = spec_gpu_alloc (0, SPEC_MEMORY_DEVICE, bytes, error);
  if (!device || spec_gpu_copy (0, device, host, bytes, error))
    return device;
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, device);
  return NULL;
}

/* Seconds a pass, or a negative number. */
static gdouble
time_kernel (CufftdxSubject *self, const CufftdxKernel *kernel, guint count, GError **error)
{
  const gdouble start = subject_read_clock (&self->subject);
  const char *failure = kernel->run (&self->job, count);
  if (failure)
    g_set_error_literal (error, SPEC_ERROR, SPEC_ERROR_GPU_FAILED, failure);
  return failure ? -1 : (subject_read_clock (&self->subject) - start) / count;
}

static gboolean
choose_kernel (CufftdxSubject *self, GError **error)
{
  const SpecPlan *plan = self->subject.plan;
  gdouble best = G_MAXDOUBLE;
  for (const CufftdxKernel *kernel = cufftdx_kernels; kernel->fft_size; kernel++) {
    if (kernel->fft_size != (guint) plan->settings.fft_size || plan->settings.mel_bands)
      continue;
    if (time_kernel (self, kernel, 1, error) < 0)
      return FALSE;
    const gdouble seconds = time_kernel (self, kernel, TRIAL_PASSES, NULL);
    if (seconds < best) {
      best = seconds;
      self->kernel = kernel;
    }
  }
  if (!self->kernel) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED, "It has no kernel for this workload.");
    return FALSE;
  }
  g_snprintf (self->subject.variant, sizeof self->subject.variant, "%u a thread, %u frames a block",
      self->kernel->points_per_thread, self->kernel->frames_per_block);
  return TRUE;
}

static gboolean
cufftdx_open (Subject *subject, GError **error)
{
  CufftdxSubject *self = (CufftdxSubject *) subject;
  const SpecPlan *plan = subject->plan;
  const gsize input_bytes = subject->samples * sizeof (float);
  const gsize output_bytes = subject->frames * subject_row_bytes (subject);
  g_autofree guint8 *host = g_malloc0 (MAX (input_bytes, output_bytes));
  CufftdxJob *job = &self->job;
  job->frames = subject->frames;
  job->hop = plan->settings.hop_size;
  job->power = upload (host, output_bytes, error);
  if (!job->power || !subject_fill_noise (subject, host, input_bytes, error))
    return FALSE;
  job->samples = upload (host, input_bytes, error);
  if (job->samples)
    job->window =
        upload (plan->frame->frame.window, plan->settings.window_size * sizeof (float), error);

  if (!job->window || !choose_kernel (self, error) ||
      time_kernel (self, self->kernel, 1, error) < 0 ||
      !spec_gpu_copy (0, host, job->power, output_bytes, error))
    return FALSE;
  subject_probe (subject, host, 0, subject->frames);
  return TRUE;
}

static gboolean
cufftdx_run (Subject *subject, guint count, GError **error)
{
  CufftdxSubject *self = (CufftdxSubject *) subject;
  const gdouble seconds = time_kernel (self, self->kernel, count, error);
  subject_add_seconds (subject, seconds);
  return seconds >= 0;
}

static void
cufftdx_close (Subject *subject)
{
  const CufftdxJob *job = &((CufftdxSubject *) subject)->job;
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) job->samples);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, (void *) job->window);
  spec_gpu_free (0, SPEC_MEMORY_DEVICE, job->power);
}

int
main (void)
{
  static const SubjectClass cufftdx_subject = {
      "cufftdx", sizeof (CufftdxSubject), cufftdx_open, cufftdx_run, cufftdx_close};
  static const SubjectClass *const classes[] = {&cufftdx_subject, NULL};
  return subject_serve (classes);
}
