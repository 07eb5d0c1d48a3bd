#include "tests/element/stand-in.h"

#include <stdlib.h>

#include "gst/cpu/cpu.h"
#include "tests/support/environment.h"

typedef struct {
  guint8 *start;
  gsize size;
  SpecMemoryKind kind;
} Allocation;

typedef struct {
  SpecBackend backend;
  SpecPlan *plan;
  SpecBackend *cpu;
  SpecJob jobs[SPEC_MAX_LANES]; /* `frames` is 0 on an idle lane */
  guint lanes;
  gint in_flight;
  gboolean failed;
} Backend;

SpecStandIn spec_stand_in;

G_LOCK_DEFINE_STATIC (allocations);
static GList *allocations;
static gint open_backends;

void
spec_stand_in_reset (void)
{
  spec_stand_in = (SpecStandIn){.fused_refusal = -1, .cufft_refusal = -1, .gpus = 1};
}

guint
spec_stand_in_count_held (void)
{
  G_LOCK (allocations);
  const guint blocks = g_list_length (allocations);
  G_UNLOCK (allocations);
  return blocks + g_atomic_int_get (&open_backends);
}

static SpecMemoryKind
kind_of (const void *memory, gsize size)
{
  SpecMemoryKind kind = SPEC_MEMORY_PLAIN;
  G_LOCK (allocations);
  for (const GList *link = allocations; link; link = link->next) {
    const Allocation *block = link->data;
    const guintptr offset = (guintptr) memory - (guintptr) block->start;
    if (offset < block->size && size <= block->size - offset)
      kind = block->kind;
  }
  G_UNLOCK (allocations);
  return kind;
}

void *
spec_gpu_alloc (gint device, SpecMemoryKind kind, gsize size, GError **error)
{
  if (kind == SPEC_MEMORY_PINNED ? spec_stand_in.no_pinned_memory
                                 : spec_stand_in.no_device_memory) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY, "The stand-in has no memory.");
    return NULL;
  }
  Allocation *block = g_new (Allocation, 1);
  *block = (Allocation){.size = size, .kind = kind};
  g_assert_cmpint (posix_memalign ((void **) &block->start, 256, size), ==, 0);
  G_LOCK (allocations);
  allocations = g_list_prepend (allocations, block);
  G_UNLOCK (allocations);
  return block->start;
}

void
spec_gpu_free (gint device, SpecMemoryKind kind, void *memory)
{
  g_assert_cmpint (kind_of (memory, 1), ==, kind);
  G_LOCK (allocations);
  GList *link = allocations;
  while (((Allocation *) link->data)->start != memory)
    link = link->next;
  g_free (link->data);
  allocations = g_list_delete_link (allocations, link);
  G_UNLOCK (allocations);
  free (memory);
}

gboolean
spec_gpu_copy (gint device, void *to, const void *from, gsize size, GError **error)
{
  g_assert_cmpint (kind_of (from, size), ==, SPEC_MEMORY_DEVICE);
  g_atomic_int_inc (&spec_stand_in.downloads);
  memcpy (to, from, size);
  return TRUE;
}

gboolean
spec_gpu_is_pinned (gint device, const void *memory, gsize size)
{
  return kind_of (memory, size) == SPEC_MEMORY_PINNED;
}

GThread *
spec_gpu_start_early (gint device)
{
  return NULL;
}

guint
spec_gpu_count (GError **error)
{
  return spec_stand_in.gpus;
}

static SpecBackend *
open_as (const SpecBackendClass *klass, gint refusal, SpecPlan *plan,
    const SpecBackendConfig *config, GError **error)
{
  if (refusal >= 0) {
    g_set_error (error, SPEC_ERROR, refusal, "The stand-in refuses %s.", klass->name);
    return NULL;
  }
  const SpecBackendConfig roomy = {config->max_frames, 1, G_MAXSIZE, .threads = 1};
  const guint most = spec_stand_in.granted_frames ? spec_stand_in.granted_frames : G_MAXUINT;
  Backend *self = g_new0 (Backend, 1);
  self->backend = (SpecBackend){klass, MIN (config->max_frames, most),
      .device_bytes = MIN (config->memory_limit, 1000), .variant = "stand-in"};
  self->plan = plan;
  self->cpu = spec_backend_cpu.open (plan, &roomy, error);
  self->lanes = config->lanes;
  g_atomic_int_inc (&open_backends);
  return &self->backend;
}

static SpecBackend *
open_fused (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  return open_as (&spec_backend_fused, spec_stand_in.fused_refusal, plan, config, error);
}

static SpecBackend *
open_cufft (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  return open_as (&spec_backend_cufft, spec_stand_in.cufft_refusal, plan, config, error);
}

static gboolean
call_succeeds (Backend *self, GError **error)
{
  g_assert_false (self->failed);
  self->failed = g_atomic_int_add (&spec_stand_in.calls, 1) + 1 == spec_stand_in.failing_call;
  if (self->failed)
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_GPU_FAILED, "The stand-in has failed.");
  return !self->failed;
}

static gboolean
submit (SpecBackend *backend, guint lane, const SpecJob *job, GError **error)
{
  Backend *self = (Backend *) backend;
  const gsize output_bytes = spec_job_output_bytes (self->plan, job);
  g_assert_true (lane < self->lanes && self->jobs[lane].frames == 0);
  g_assert_cmpuint (job->frames, <=, backend->max_frames);
  g_assert_cmpint (kind_of (job->output, output_bytes), ==, job->output_memory);
  g_assert_true (job->samples_memory == SPEC_MEMORY_PLAIN ||
      kind_of (job->samples, job->sample_count) == job->samples_memory);

  memset (job->output, 0xff, output_bytes);
  self->jobs[lane] = *job;
  if (++self->in_flight > g_atomic_int_get (&spec_stand_in.most_in_flight))
    g_atomic_int_set (&spec_stand_in.most_in_flight, self->in_flight);
  return call_succeeds (self, error);
}

static gboolean
wait_for_lane (SpecBackend *backend, guint lane, GError **error)
{
  Backend *self = (Backend *) backend;
  const SpecJob job = self->jobs[lane];
  g_assert_cmpuint (job.frames, >, 0);
  self->jobs[lane].frames = 0;
  self->in_flight--;
  return call_succeeds (self, error) && spec_backend_cpu.submit (self->cpu, 0, &job, error);
}

static void
close_backend (SpecBackend *backend)
{
  spec_backend_cpu.close (((Backend *) backend)->cpu);
  g_atomic_int_add (&open_backends, -1);
  g_free (backend);
}

const SpecBackendClass spec_backend_fused = {
    "fused", TRUE, open_fused, submit, wait_for_lane, close_backend};
const SpecBackendClass spec_backend_cufft = {
    "cufft", TRUE, open_cufft, submit, wait_for_lane, close_backend};

void
spec_test_start (void)
{
  spec_stand_in_reset ();
}

const char *
spec_test_backend (void)
{
  return "gpu";
}

gboolean
spec_test_on_gpu (void)
{
  return TRUE;
}

gboolean
spec_test_on_double (void)
{
  return TRUE;
}
