#include "bench/measure.h"

#include <gst/gst.h>

#include "engine/backend/gpu.h"

/* Every workload is a beginning of the same noise, so one copy serves many subjects. */
typedef struct {
  char *noise;
  guint8 *samples;
  gsize bytes;
} Input;

static Input inputs[SPEC_MEMORY_DEVICE + 1];

SpecMemoryKind
measure_get_memory_kind (const Subject *subject, const char *name)
{
  const char *kind = subject_get_string (subject, name);
  if (g_str_equal (kind, "device"))
    return SPEC_MEMORY_DEVICE;
  return g_str_equal (kind, "pinned") ? SPEC_MEMORY_PINNED : SPEC_MEMORY_PLAIN;
}

void *
measure_alloc (SpecMemoryKind kind, gsize bytes, GError **error)
{
  return kind == SPEC_MEMORY_PLAIN ? g_malloc (bytes) : spec_gpu_alloc (0, kind, bytes, error);
}

void
measure_free (SpecMemoryKind kind, void *memory)
{
  if (kind == SPEC_MEMORY_PLAIN)
    g_free (memory);
  else if (memory)
    spec_gpu_free (0, kind, memory);
}

static void
clear_input (SpecMemoryKind kind)
{
  measure_free (kind, inputs[kind].samples);
  g_free (inputs[kind].noise);
  inputs[kind] = (Input){0};
}

static const guint8 *
get_input (const Subject *subject, SpecMemoryKind kind, GError **error)
{
  const char *noise = subject_get_string (subject, "noise");
  const gsize bytes = subject->samples * subject_sample_bytes (subject);
  Input *input = &inputs[kind];
  if (input->bytes >= bytes && g_strcmp0 (input->noise, noise) == 0)
    return input->samples;

  clear_input (kind);
  input->samples = measure_alloc (kind, bytes, error);
  if (!input->samples)
    return NULL;
  if (kind == SPEC_MEMORY_DEVICE) {
    const guint8 *plain = get_input (subject, SPEC_MEMORY_PLAIN, error);
    if (!plain || !spec_gpu_copy (0, input->samples, plain, bytes, error))
      return NULL;
  } else if (!subject_fill_noise (subject, input->samples, bytes, error)) {
    return NULL;
  }
  input->noise = g_strdup (noise);
  input->bytes = bytes;
  return input->samples;
}

const guint8 *
measure_get_input (const Subject *subject, GError **error)
{
  return get_input (subject, measure_get_memory_kind (subject, "memory"), error);
}

int
main (int argc, char **argv)
{
  static const SubjectClass *const classes[] = {
      &analyzer_subject, &backend_subject, &copy_subject, &element_subject, &live_subject, NULL};
  gst_init (&argc, &argv);
  return subject_serve (classes);
}
