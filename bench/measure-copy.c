/* The time to copy a workload's samples: within the GPU, or on the host into a ring of slots. */
#include "bench/measure.h"
#include "engine/backend/gpu.h"
#include "engine/base/workers.h"

#define SLOTS 4

typedef struct {
  Subject subject;
  SpecMemoryKind kind;
  const guint8 *input;
  gsize bytes;
  guint8 *ring;
  gsize slot_bytes;
} CopySubject;

static gboolean
copy_once (CopySubject *self, GError **error)
{
  if (self->kind == SPEC_MEMORY_DEVICE)
    return spec_gpu_copy (0, self->ring, self->input, self->bytes, error);

  const guint threads = subject_get_int (&self->subject, "threads");
  for (gsize done = 0; done < self->bytes; done += self->slot_bytes) {
    spec_workers_copy (self->ring + done % (SLOTS * self->slot_bytes), self->input + done,
        MIN (self->slot_bytes, self->bytes - done), threads);
  }
  return TRUE;
}

static gboolean
copy_open (Subject *subject, GError **error)
{
  CopySubject *self = (CopySubject *) subject;
  self->kind = measure_get_memory_kind (subject, "to");
  self->bytes = subject->samples * subject_sample_bytes (subject);
  self->slot_bytes = subject_get_int (subject, "slot_bytes");
  self->input = measure_get_input (subject, error);
  if (!self->input)
    return FALSE;

  const gboolean on_device = self->kind == SPEC_MEMORY_DEVICE;
  self->ring =
      measure_alloc (self->kind, on_device ? self->bytes : SLOTS * self->slot_bytes, error);
  if (!self->ring || !copy_once (self, error))
    return FALSE;

  SpecGpuInfo info;
  if (on_device && spec_gpu_describe (0, &info, NULL))
    g_strlcpy (subject->variant, info.name, sizeof subject->variant);
  return TRUE;
}

static gboolean
copy_run (Subject *subject, guint count, GError **error)
{
  const gdouble start = subject_read_clock (subject);
  for (guint pass = 0; pass < count; pass++) {
    if (!copy_once ((CopySubject *) subject, error))
      return FALSE;
  }
  subject_add_seconds (subject, (subject_read_clock (subject) - start) / count);
  return TRUE;
}

static void
copy_close (Subject *subject)
{
  CopySubject *self = (CopySubject *) subject;
  measure_free (self->kind, self->ring);
}

const SubjectClass copy_subject = {"copy", sizeof (CopySubject), copy_open, copy_run, copy_close};
