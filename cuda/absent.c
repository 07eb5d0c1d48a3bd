#include "cuda/gpu.h"

static gboolean
fail (GError **error)
{
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU, "This build has no GPU back ends.");
  return FALSE;
}
static SpecBackend *
open_none (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  fail (error);
  return NULL;
}
const SpecBackendClass spec_backend_fused = {.name = "fused", .on_gpu = TRUE, .open = open_none};
const SpecBackendClass spec_backend_cufft = {.name = "cufft", .on_gpu = TRUE, .open = open_none};
gboolean
spec_gpu_start (gint device, GError **error)
{
  return fail (error);
}
void
spec_gpu_start_early (gint device)
{
}
void *
spec_gpu_alloc (gint device, SpecMemoryKind kind, gsize size, GError **error)
{
  fail (error);
  return NULL;
}
void
spec_gpu_free (gint device, SpecMemoryKind kind, void *memory)
{
}
gboolean
spec_gpu_copy (gint device, void *to, const void *from, gsize size, GError **error)
{
  return fail (error);
}
gboolean
spec_gpu_is_pinned (gint device, const void *memory, gsize size)
{
  return FALSE;
}
void
spec_gpu_get_versions (SpecGpuVersions *versions)
{
  *versions = (SpecGpuVersions){0};
}
guint
spec_gpu_count (GError **error)
{
  return fail (error);
}
gboolean
spec_gpu_describe (gint device, SpecGpuInfo *info, GError **error)
{
  return fail (error);
}
guint
spec_gpu_kernel_count (void)
{
  return 0;
}
gboolean
spec_gpu_describe_kernel (gint device, guint index, SpecKernelInfo *info, GError **error)
{
  return fail (error);
}
