/* The public C API, on data that is on the GPU. A measurement is the mean of `count` calls made
 * back to back. In a dry run, the data is on the host. */
#include "api/gpuspectrogram-analyzer.h"
#include "bench/measure.h"
#include "engine/backend/gpu.h"

typedef struct {
  Subject subject;
  GpuSpectrogramAnalyzer *analyzer;
  GpuSpectrogramLayout layout;
  GpuSpectrogramSignal signal;
  GpuSpectrogramCuda cuda;
  SpecMemoryKind memory;
} AnalyzerSubject;

static GpuSpectrogramAnalyzer *
make_analyzer (const Subject *subject, GError **error)
{
  g_autofree char *text = g_strdup_printf ("%s backend=%s memory-limit=%" G_GINT64_FORMAT,
      subject_get_string (subject, "settings"), subject_get_string (subject, "backend"),
      subject_get_int (subject, "memory_limit"));
  g_auto (GStrv) words = g_strsplit_set (text, " =", -1);
  g_autoptr (GpuSpectrogramSettings) settings = gpu_spectrogram_settings_new ();
  for (char **word = words; word[0] && word[1]; word += 2)
    if (!gpu_spectrogram_settings_set (settings, word[0], word[1], error))
      return NULL;
  return gpu_spectrogram_analyzer_new (settings, subject->plan->input.rate, error);
}

static gboolean
call (AnalyzerSubject *self, guint count, GError **error)
{
  const gboolean on_device = self->memory == SPEC_MEMORY_DEVICE;
  for (guint i = 0; i < count; i++)
    if (!(on_device ? gpu_spectrogram_analyzer_enqueue (
                          self->analyzer, &self->layout, &self->signal, 1, &self->cuda, error)
                    : gpu_spectrogram_analyzer_run (
                          self->analyzer, &self->layout, &self->signal, 1, error)))
      return FALSE;
  return !on_device || spec_gpu_wait_for_default_stream (0, error);
}

/* Clears the probed rows on the GPU, where an earlier subject may have left the right values, or
 * fetches them. */
static gboolean
visit_device_probes (AnalyzerSubject *self, gboolean fetch, GError **error)
{
  json_object *wanted = json_object_object_get (self->subject.request, "probes");
  const gsize bytes = subject_row_bytes (&self->subject);
  gboolean copied = TRUE;
  g_autofree guint8 *host = g_malloc0 (bytes);
  for (guint i = 0; copied && i < json_object_array_length (wanted); i++) {
    const gint64 row = json_object_get_int64 (json_object_array_get_idx (wanted, i));
    guint8 *device = (guint8 *) self->signal.output + row * bytes;
    copied = spec_gpu_copy (0, fetch ? host : device, fetch ? device : host, bytes, error);
    if (fetch)
      subject_probe (&self->subject, host, row, 1);
  }
  return copied;
}

static gboolean
take_workspace (AnalyzerSubject *self, GError **error)
{
  GpuSpectrogramCuda *cuda = &self->cuda;
  if (!gpu_spectrogram_analyzer_get_workspace_size (
          self->analyzer, &self->layout, &self->signal, 1, 0, &cuda->workspace_size, error))
    return FALSE;
  return cuda->workspace_size == 0 ||
      (cuda->workspace = measure_alloc (self->memory, cuda->workspace_size, error));
}

static gboolean
analyzer_open (Subject *subject, GError **error)
{
  AnalyzerSubject *self = (AnalyzerSubject *) subject;
  const SpecInput *input = &subject->plan->input;
  self->memory = measure_get_memory_kind (subject, "memory");
  self->layout.type = (GpuSpectrogramSampleType) input->format;
  self->layout.channels = input->channels;
  self->signal.length = subject->samples;
  if (!(self->analyzer = make_analyzer (subject, error)) ||
      !(self->signal.samples = measure_get_input (subject, error)))
    return FALSE;

  GpuSpectrogramShape shape;
  gpu_spectrogram_analyzer_get_shape (self->analyzer, input->channels, subject->samples, &shape);
  const gboolean on_device = self->memory == SPEC_MEMORY_DEVICE;
  if (!(self->signal.output = measure_alloc (self->memory, shape.bytes, error)) ||
      (on_device && !(take_workspace (self, error) && visit_device_probes (self, FALSE, error))) ||
      !call (self, 1, error))
    return FALSE;

  g_strlcpy (subject->variant, gpu_spectrogram_analyzer_get_backend (self->analyzer),
      sizeof subject->variant);
  if (!on_device)
    subject_probe (subject, self->signal.output, 0, shape.frames);
  return !on_device || visit_device_probes (self, TRUE, error);
}

static gboolean
analyzer_run (Subject *subject, guint count, GError **error)
{
  const gdouble start = subject_read_clock (subject);
  if (!call ((AnalyzerSubject *) subject, count, error))
    return FALSE;
  subject_add_seconds (subject, (subject_read_clock (subject) - start) / count);
  return TRUE;
}

static void
analyzer_close (Subject *subject)
{
  AnalyzerSubject *self = (AnalyzerSubject *) subject;
  gpu_spectrogram_analyzer_free (self->analyzer);
  measure_free (self->memory, self->cuda.workspace);
  measure_free (self->memory, self->signal.output);
}

const SubjectClass analyzer_subject = {
    "analyzer", sizeof (AnalyzerSubject), analyzer_open, analyzer_run, analyzer_close};
